package kafka

import (
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// metadata is something about a record that a column can take with FROM METADATA.
type metadata struct {
	kinds  []types.Kind
	append func(*metadataWriter, *column.Vector, *kgo.Record)
}

var metadataByName = map[string]metadata{
	"key":       {[]types.Kind{types.Text, types.Bytea}, (*metadataWriter).key},
	"topic":     {[]types.Kind{types.Text}, (*metadataWriter).topic},
	"partition": {[]types.Kind{types.Int4, types.Int8}, (*metadataWriter).partition},
	"offset":    {[]types.Kind{types.Int8}, (*metadataWriter).offset},
	"timestamp": {[]types.Kind{types.Timestamptz}, (*metadataWriter).timestamp},
	"headers":   {[]types.Kind{types.JSONB}, (*metadataWriter).headers},
}

func (*source) Metadata() map[string][]types.Kind {
	kinds := make(map[string][]types.Kind, len(metadataByName))
	for name, m := range metadataByName {
		kinds[name] = m.kinds
	}
	return kinds
}

type metadataColumn struct {
	metadata
	place int
	field types.Field
	// isTextKey marks the one kind of column that cannot take every record.
	isTextKey bool
}

// metadataColumns trusts the names and types, which the registry checks before any use.
func metadataColumns(c connectors.Config) (columns []metadataColumn) {
	for _, place := range slices.Sorted(maps.Keys(c.Metadata)) {
		name, field := c.Metadata[place], c.Fields[place]
		columns = append(columns, metadataColumn{metadataByName[name], place, field, name == "key" && field.Type.Kind == types.Text})
	}
	return columns
}

// metadataWriter fills the metadata columns, for one goroutine.
type metadataWriter struct {
	columns    []metadataColumn
	topicName  string
	json, text []byte
}

// check reports a record that a column cannot take.
func (w *metadataWriter) check(r *kgo.Record) error {
	for i := range w.columns {
		if c := &w.columns[i]; c.isTextKey && types.CheckText(r.Key) != nil {
			return &format.MalformedError{Detail: fmt.Sprintf("column %q: the message's key is not text; a column of type bytea takes any key", c.field.Name)}
		}
	}
	return nil
}

// append completes the rows that have come from some records, one from each.
func (w *metadataWriter) append(b *column.Batch, origins []*kgo.Record) {
	for i := range w.columns {
		if c := &w.columns[i]; b.Columns[c.place] != nil {
			for _, r := range origins {
				c.append(w, b.Columns[c.place], r)
			}
		}
	}
}

func (*metadataWriter) key(v *column.Vector, r *kgo.Record) {
	if r.Key == nil {
		v.AppendNull()
	} else {
		v.AppendBytes(r.Key)
	}
}

func (w *metadataWriter) topic(v *column.Vector, _ *kgo.Record)   { v.AppendString(w.topicName) }
func (*metadataWriter) partition(v *column.Vector, r *kgo.Record) { v.AppendInt(int64(r.Partition)) }
func (*metadataWriter) offset(v *column.Vector, r *kgo.Record)    { v.AppendInt(r.Offset) }

// timestamp is NULL for a record without one, which Kafka spells as -1.
func (*metadataWriter) timestamp(v *column.Vector, r *kgo.Record) {
	if micros := r.Timestamp.UnixMicro(); micros >= 0 && types.TimestampInRange(micros) {
		v.AppendInt(micros)
	} else {
		v.AppendNull()
	}
}

// headers is an object, in which the last of several headers with one name wins.
func (w *metadataWriter) headers(v *column.Vector, r *kgo.Record) {
	w.json = append(w.json[:0], '{')
	for i, h := range r.Headers {
		if i > 0 {
			w.json = append(w.json, ',')
		}
		w.appendString([]byte(h.Key))
		if w.json = append(w.json, ':'); h.Value == nil {
			w.json = append(w.json, "null"...)
		} else {
			w.appendString(h.Value)
		}
	}
	w.json = append(w.json, '}')
	if v.AppendText(w.json, nil) != nil {
		v.AppendNull()
	}
}

// appendString spells bytes that are not text as a bytea is spelled.
func (w *metadataWriter) appendString(s []byte) {
	if types.CheckText(s) != nil {
		w.text = types.AppendBytea(w.text[:0], s)
		s = w.text
	}
	w.json = types.AppendJSONString(w.json, s)
}
