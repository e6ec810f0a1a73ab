package format

import (
	"context"
	"errors"
	"fmt"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// MalformedError says why a message can never give a row.
type MalformedError struct {
	// Detail is that of the connectors.Malformed to report.
	Detail string
}

func (e *MalformedError) Error() string { return e.Detail }

var (
	errTombstone  = errors.New("the message is a tombstone: it has no value")
	errEmptyValue = errors.New("the message is empty")
)

// Decoder makes rows of messages, for one goroutine.
type Decoder struct {
	// SkipLost is ReadRequest.SkipLost. A message that would stop the source is then malformed.
	SkipLost bool

	*Decoding
	values rowDecoder
	keys   rowDecoder
	// view has the vectors that messages fill, of the batch being decoded into.
	view column.Batch
	// oneKey holds a key on its way to the view, and spare stands in for key columns that no
	// query reads.
	oneKey, spare *column.Batch
	// messageKey is that of the message being decoded.
	messageKey []byte
}

// NewDecoder returns a decoder of its own for a goroutine.
func (d *Decoding) NewDecoder() *Decoder {
	m := &Decoder{Decoding: d, view: column.Batch{Columns: make([]*column.Vector, len(d.columns))}}
	switch {
	case d.envelope == debeziumEnvelope:
		m.values = newEventDecoder(m)
	case len(d.fields) > 0:
		m.values = d.newRowDecoder(d.value, d.fields)
	}
	if len(d.keyFields) > 0 {
		m.keys = d.newRowDecoder(d.key, d.keyFields)
		m.oneKey, m.spare = column.NewBatch(types.Of(d.keyFields)), column.NewBatch(types.Of(d.keyFields))
	}
	return m
}

func (d *Decoding) newRowDecoder(r *PartReader, fields []types.Field) rowDecoder {
	if r.NewParser == nil || r.newRows != nil && d.envelope != debeziumEnvelope {
		return r.newRows()
	}
	return newParsedRows(r.NewParser(), d.newTreeDecoder(fields))
}

func (d *Decoding) newTreeDecoder(fields []types.Field) *TreeDecoder {
	t := NewTreeDecoder(fields, d.config.Zone, d.text)
	t.debezium, t.decimals = d.envelope == debeziumEnvelope, d.decimals
	return t
}

// Decode appends to b the rows of one message, which may be none or several, and returns
// their number. b has all the source's columns: the connector must then append that many
// values to each column of Config.Metadata. A nil value is a tombstone.
//
// On error b is as it was. A *MalformedError is for a dead letter. Any other error is not the
// message's fault: Read must return it, and come back to the same message.
func (d *Decoder) Decode(ctx context.Context, key, value []byte, b *column.Batch) (rows int, err error) {
	before, weights := b.Rows, len(b.Weights)
	if len(d.columns) == len(b.Columns) && d.envelope == "" {
		err = d.decodeValue(ctx, value, b)
	} else {
		d.look(b)
		d.messageKey = key
		err = d.decodeEnvelope(ctx, value)
		b.Rows, b.Weights = d.view.Rows, d.view.Weights
	}
	if err == nil {
		return b.Rows - before, nil
	}
	b.Rows, b.Weights = before, b.Weights[:weights]
	for _, c := range d.columns {
		if v := b.Columns[c]; v != nil {
			v.Truncate(before)
		}
	}
	return 0, judge(err)
}

// Rows does what a number of calls of Decode would, at a far lower cost. It takes leading values
// that each give one row, whatever their keys, and returns their number. It may take none.
func (d *Decoder) Rows(values [][]byte, b *column.Batch) int {
	json, ok := d.values.(*jsonValues)
	if !ok || d.envelope != "" {
		return 0
	}
	d.look(b)
	rows := json.rows(values, &d.view)
	b.Rows, b.Weights = d.view.Rows, d.view.Weights
	return rows
}

// Screen lets Rows use a screen, which may be nil.
func (d *Decoder) Screen(s *connectors.Screen) {
	if json, ok := d.values.(*jsonValues); ok {
		json.lines.Screen(s, d.config.Metadata)
	}
}

// look points the view at b.
func (d *Decoder) look(b *column.Batch) {
	d.view.Rows, d.view.Weights = b.Rows, b.Weights
	for i, c := range d.columns {
		d.view.Columns[i] = b.Columns[c]
	}
	for i, c := range d.keyColumns {
		if d.view.Columns[c] != nil {
			continue
		}
		v := d.spare.Columns[i]
		for v.Truncate(min(v.Len(), b.Rows)); v.Len() < b.Rows; {
			v.AppendNull()
		}
		d.view.Columns[c] = v
	}
}

// judge tells the message's faults from all others.
func judge(err error) error {
	if e, ok := errors.AsType[*unavailableError](err); ok {
		return e.error
	}
	if _, ok := errors.AsType[*connectors.StopError](err); ok {
		return err
	}
	return &MalformedError{Detail: detailOf(err)}
}

// detailOf returns an error with its hint, as text that can be stored.
func detailOf(err error) string {
	detail := err.Error()
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && e.Hint != "" {
		detail += ". " + e.Hint
	}
	if types.CheckText([]byte(detail)) != nil {
		detail = fmt.Sprintf("%+q", detail)
	}
	return detail
}

func (d *Decoder) decodeValue(ctx context.Context, value []byte, b *column.Batch) error {
	switch {
	case d.values == nil: // every column is metadata
		b.EndRow(1)
		return nil
	case value == nil:
		return errTombstone
	case len(value) == 0 && (d.formatName == string(JSON) || d.formatName == string(CSV)):
		return errEmptyValue
	}
	return d.values.decode(ctx, value, b)
}

func (d *Decoder) decodeEnvelope(ctx context.Context, value []byte) error {
	// MQTT has no null, and some tools that feed Kafka cannot send one.
	tombstone := value == nil || len(value) == 0 && d.value.newRows != nil && d.formatName != "raw"
	switch {
	case d.envelope == "":
		return d.decodeValue(ctx, value, &d.view)
	case tombstone && d.envelope == debeziumEnvelope && d.messageKey == nil:
		return nil // the event before it has deleted the row
	case tombstone:
		return d.deleteMessageKey(ctx)
	case d.envelope == debeziumEnvelope:
		return d.values.decode(ctx, value, &d.view)
	}
	first := d.view.Rows
	if err := d.values.decode(ctx, value, &d.view); err != nil {
		return err
	}
	return d.completeKeys(ctx, first)
}

// completeKeys makes sure that the rows from first on have keys. The message's key can
// serve only if there is one row.
func (d *Decoder) completeKeys(ctx context.Context, first int) error {
	if d.view.Rows == first+1 && d.messageKey != nil && (d.keyFirst || d.nullKeyColumn(first) != noColumn) {
		if err := d.decodeMessageKey(ctx); err != nil {
			return err
		}
		for i, c := range d.keyColumns {
			if key := d.oneKey.Columns[i]; !key.IsNull(0) {
				d.view.Columns[c].Truncate(first)
				d.view.Columns[c].AppendRow(key, 0)
			}
		}
	}
	for row := first; row < d.view.Rows; row++ {
		if c := d.nullKeyColumn(row); c != noColumn {
			return fmt.Errorf("the message gives no value for key column %q", d.fields[c].Name)
		}
	}
	return nil
}

func (d *Decoder) nullKeyColumn(row int) int {
	for _, c := range d.keyColumns {
		if d.view.Columns[c].IsNull(row) {
			return c
		}
	}
	return noColumn
}

// decodeMessageKey fills oneKey.
func (d *Decoder) decodeMessageKey(ctx context.Context) error {
	d.oneKey.Reset()
	err := d.keys.decode(ctx, d.messageKey, d.oneKey)
	if err == nil && d.oneKey.Rows != 1 {
		err = fmt.Errorf("it holds %d rows", d.oneKey.Rows)
	}
	if err != nil {
		return fmt.Errorf("the message's key cannot be read (the option key_format says how it is written): %w", err)
	}
	return nil
}

func (d *Decoder) deleteMessageKey(ctx context.Context) error {
	if d.messageKey == nil {
		return errors.New("the message deletes a row, and has no key to say which")
	}
	if err := d.decodeMessageKey(ctx); err != nil {
		return err
	}
	for i, v := range d.oneKey.Columns {
		if v.IsNull(0) {
			return fmt.Errorf("the message's key gives no value for column %q", d.keyFields[i].Name)
		}
	}
	d.appendDeletion(d.oneKey)
	return nil
}

// appendDeletion adds a row of weight -1 that holds only the given key.
func (d *Decoder) appendDeletion(key *column.Batch) {
	for i, c := range d.keyColumns {
		d.view.Columns[c].AppendRow(key.Columns[i], 0)
	}
	for _, v := range d.view.Columns {
		if v != nil && v.Len() == d.view.Rows {
			v.AppendNull()
		}
	}
	d.view.EndRow(-1)
}
