package format

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// The values of a source's option "envelope".
const (
	upsertEnvelope   = "upsert"
	debeziumEnvelope = "debezium"
)

// Decoding is how the messages of one source become rows. Goroutines may share it.
type Decoding struct {
	config     connectors.Config
	formatName string
	envelope   string
	text       DecodeOptions
	// decimals is the option "decimal_encoding".
	decimals string

	// columns are the places in Config.Fields of those that messages fill.
	columns []int
	fields  []types.Field
	value   *PartReader

	// keyColumns are places in fields. With keyFirst, the message's key outranks its value.
	keyColumns []int
	keyFields  []types.Field
	key        *PartReader
	keyFirst   bool
}

// memo is what a Decoding keeps in Config.Memo.
type memo struct {
	Value string `json:",omitempty"`
}

// NewDecoding reads the options that say how a source's messages are written. It checks
// c.Options.Err(), so the connector asks for its own options first. topic gives the
// default subjects in a schema registry, and may be empty.
func NewDecoding(c connectors.Config, topic string) (_ *Decoding, err error) {
	r := c.Options
	d := &Decoding{config: c, text: ReadDecodeOptions(r, JSON)}
	if d.formatName, err = readMessageFormat(r, "format", string(JSON)); err != nil {
		return nil, err
	}
	if d.envelope = r.Choice("envelope", "", upsertEnvelope, debeziumEnvelope); d.envelope == debeziumEnvelope {
		d.decimals = r.Choice("decimal_encoding", "", "base64", "string")
	}
	var remembered memo
	if len(c.Memo) > 0 {
		if err := json.Unmarshal(c.Memo, &remembered); err != nil {
			return nil, sqlerr.New(sqlerr.DataCorrupted, "the schema that the source has stored cannot be read: %v", err)
		}
	}
	columnsErr := d.pickColumns()
	var valueErr, keyErr error
	d.value, valueErr = messageFormats[d.formatName].NewReader(Part{
		Config: c, Topic: topic, Debezium: d.envelope == debeziumEnvelope, Fields: d.fields, Memo: remembered.Value,
	})
	if d.envelope != "" {
		_, d.keyFirst = r.Lookup("key_format")
		name, err := readMessageFormat(r, "key_format", defaultKeyFormat(r, d.formatName))
		if err != nil {
			return nil, err
		}
		d.key, keyErr = messageFormats[name].NewReader(Part{Config: c, Topic: topic, IsKey: true, Fields: d.keyFields})
	}
	if err := cmp.Or(r.Err(), columnsErr, valueErr, keyErr); err != nil {
		return nil, err
	}
	return d, d.checkEnvelope()
}

func (d *Decoding) pickColumns() error {
	for i, f := range d.config.Fields {
		if _, isMetadata := d.config.Metadata[i]; !isMetadata {
			d.columns, d.fields = append(d.columns, i), append(d.fields, f)
		}
	}
	for _, i := range d.config.Key {
		at := slices.Index(d.columns, i)
		if at < 0 {
			return sqlerr.Unsupported("a PRIMARY KEY on a column FROM METADATA",
				"Declare it as a plain column. With key_format = 'raw' the message's key fills it.")
		}
		d.keyColumns, d.keyFields = append(d.keyColumns, at), append(d.keyFields, d.fields[at])
	}
	return nil
}

func (d *Decoding) checkEnvelope() error {
	switch keyed := len(d.config.Key) > 0; {
	case d.envelope == debeziumEnvelope && d.value.NewParser == nil:
		return sqlerr.Invalid("envelope = 'debezium' cannot be read from format = '%s'", d.formatName).
			WithHint("Debezium writes JSON, Avro or Protobuf.")
	case keyed && d.envelope == "":
		return sqlerr.Invalid("a source with a PRIMARY KEY needs an envelope, which says how messages replace and delete rows").
			WithHint("Give envelope = 'upsert' or envelope = 'debezium', or leave the key out.")
	case !keyed && d.envelope != "" && len(d.fields) > 0: // without columns, Prepare is yet to come
		return sqlerr.Invalid("envelope = '%s' needs a PRIMARY KEY, which says what row a message replaces or deletes", d.envelope).
			WithHint("Add PRIMARY KEY (...) to the source's columns.")
	}
	return nil
}

// Prepare implements connectors.Preparer for the source. It finds the columns if the
// statement declared none, and the schema that later messages are resolved against.
func (d *Decoding) Prepare(ctx context.Context) (p connectors.Preparation, err error) {
	if d.value.Describe == nil {
		if len(d.config.Fields) == 0 {
			err = sqlerr.New(sqlerr.InvalidTableDefinition, "format = '%s' has no schema to take the columns from", d.formatName).
				WithHint("Declare the source's columns.")
		}
		return p, err
	}
	value, err := d.value.Describe(ctx)
	if err != nil {
		return p, err
	}
	if len(d.fields) == 0 {
		p.Fields = ColumnsOfSchema(value.Fields)
	}
	p.Memo, err = json.Marshal(memo{Value: value.Memo})
	return p, err
}

// ColumnsOfSchema names columns after a schema's fields: in lower case, so that SQL needs
// no quotes for them, unless only their case tells two apart.
func ColumnsOfSchema(fields []types.Field) []types.Field {
	uses := map[string]int{}
	for _, f := range fields {
		uses[strings.ToLower(f.Name)]++
	}
	columns := slices.Clone(fields)
	for i, f := range columns {
		if lower := strings.ToLower(f.Name); uses[lower] == 1 {
			columns[i].Name = lower
		}
	}
	return columns
}
