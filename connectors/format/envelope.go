package format

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// Message is one change as a sink sends it. Its bytes are lent until the
// function that receives it returns.
type Message struct {
	// Key holds the key columns, or is nil if there are none.
	Key []byte
	// Value has no line end. It is nil only in a tombstone, which deletes Key.
	Value []byte
	// Row is the row of the batch that the message is about: the new one, if there is one.
	Row int
}

// Encoder turns batches of changes into messages: plain rows, upserts and
// tombstones, or Debezium's change events.
type Encoder struct {
	row        PartWriter
	event      EventWriter // nil without the envelope
	key        PartWriter  // nil without a key
	keyColumns []int
	header     []byte
	appendOnly bool

	value      []byte
	keyVectors []*column.Vector
	keys       *column.Vector // the encoded key of each row of the batch
	order      []int          // the batch's rows by key
}

// NewMessageEncoder reads the options that say how a sink's messages are written, and
// returns its encoder. It checks c.Options.Err(), so the connector asks for its own options
// first. topic gives the default subjects in a schema registry, and may be empty.
func NewMessageEncoder(c connectors.Config, topic string) (*Encoder, error) {
	r := c.Options
	name, err := readMessageFormat(r, "format", string(JSON))
	if err != nil {
		return nil, err
	}
	envelope := r.Choice("envelope", "", debeziumEnvelope, upsertEnvelope)
	keyList := r.String("key", "")
	key, columnsErr := KeyColumns(c.Fields, keyList)
	row, rowErr := messageFormats[name].NewWriter(Part{Config: c, Topic: topic, Debezium: envelope == debeziumEnvelope, Fields: c.Fields})
	var keyWriter PartWriter
	var keyErr error
	if keyList != "" {
		keyFormat, err := readMessageFormat(r, "key_format", defaultKeyFormat(r, name))
		if err != nil {
			return nil, err
		}
		keyWriter, keyErr = messageFormats[keyFormat].NewWriter(Part{Config: c, Topic: topic, IsKey: true, Fields: pick(c.Fields, key)})
	} else if envelope == upsertEnvelope {
		keyErr = sqlerr.Invalid("envelope = 'upsert' needs the option \"key\"")
	}
	if err := cmp.Or(r.Err(), columnsErr, rowErr, keyErr); err != nil {
		return nil, err
	}
	e := &Encoder{row: row, key: keyWriter, keyColumns: key, appendOnly: c.AppendOnly}
	return e.withEnvelope(name, envelope == debeziumEnvelope)
}

// NewEncoder returns the encoder of a sink that writes lines of JSON or CSV. It fails if
// the options cannot express the changes that the sink will get.
func NewEncoder(c connectors.Config, o EncodeOptions) (*Encoder, error) {
	key, err := KeyColumns(c.Fields, o.Key)
	if err != nil {
		return nil, err
	}
	e := &Encoder{row: newJSONEncoder(c.Fields), keyColumns: key, appendOnly: c.AppendOnly}
	if key != nil {
		e.key = newJSONEncoder(pick(c.Fields, key))
	}
	if o.Format == CSV {
		csv, err := newCSVEncoder(c.Fields, o)
		if err != nil {
			return nil, err
		}
		e.row, e.header = csv, csv.header(c.Fields)
	}
	return e.withEnvelope(string(o.Format), o.Debezium)
}

// withEnvelope completes an encoder that has its writers.
func (e *Encoder) withEnvelope(formatName string, debezium bool) (*Encoder, error) {
	if debezium {
		var ok bool
		if e.event, ok = e.row.(EventWriter); !ok {
			return nil, sqlerr.Invalid("envelope = 'debezium' cannot be written as %s", strings.ToUpper(formatName)).WithHint("Use format = 'json'.")
		}
	}
	if !e.appendOnly && !debezium && e.key == nil {
		return nil, sqlerr.Invalid("the sink's rows can be updated or deleted, and it has no way to say so").
			WithHint("Give key = 'a, b' to send upserts and tombstones, or envelope = 'debezium' to send change events.")
	}
	// Neither may be nil, which would make a tombstone of an empty value, or lose an empty key.
	e.value, e.keys = []byte{}, column.NewVector(types.Text.Type())
	e.keys.Data = []byte{}
	return e, nil
}

// Open must succeed before Encode is called. It registers schemas, where the format has them.
func (e *Encoder) Open(ctx context.Context) error {
	if e.key != nil {
		if err := e.key.Open(ctx); err != nil {
			return err
		}
	}
	return e.row.Open(ctx)
}

// Keyed reports whether messages have keys.
func (e *Encoder) Keyed() bool { return e.key != nil }

func pick(fields []types.Field, columns []int) []types.Field {
	picked := make([]types.Field, len(columns))
	for i, c := range columns {
		picked[i] = fields[c]
	}
	return picked
}

// KeyColumns finds the columns that the option "key" lists.
func KeyColumns(fields []types.Field, list string) ([]int, error) {
	if list == "" {
		return nil, nil
	}
	var columns []int
	names := newNameIndex(fields)
	for name := range strings.SplitSeq(list, ",") {
		name = strings.Trim(strings.TrimSpace(name), `"`)
		i, _ := names.find([]byte(name))
		if i == noColumn {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "key column %q does not exist", name).
				WithHint("The columns are: %s.", joinNames(fields))
		}
		if slices.Contains(columns, i) {
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "key column %q is named twice", name)
		}
		columns = append(columns, i)
	}
	return columns, nil
}

// Header returns the line that starts a file of these messages, without a line
// end, or nil if the format has none.
func (e *Encoder) Header() []byte { return e.header }

// Encode passes the messages for one batch to emit, and stops at its first
// error. Deletions come first, so a consumer that applies the messages in order
// ends with the right rows. A row of weight n is sent n times.
func (e *Encoder) Encode(b *column.Batch, emit func(Message) error) error {
	e.keys.Reset()
	if e.key != nil {
		e.keyVectors = b.Pick(e.keyVectors[:0], e.keyColumns)
		for row := range b.Rows {
			data, err := e.key.AppendRow(e.keys.Data, e.keyVectors, row)
			if err != nil {
				return err
			}
			e.keys.Data = data
			e.keys.EndBytes()
		}
	}
	if !slices.ContainsFunc(b.Weights, func(w int64) bool { return w < 0 }) {
		return e.insertions(b, emit)
	}
	if e.event == nil && (e.appendOnly || e.key == nil) {
		return sqlerr.New(sqlerr.Internal, "an append-only sink was given a deletion")
	}
	e.sortByKey(b)
	if e.event == nil {
		if err := e.tombstones(b, emit); err != nil {
			return err
		}
		return e.insertions(b, emit)
	}
	for _, deletions := range [...]bool{true, false} {
		for rest := e.order; len(rest) > 0; {
			var deleted, inserted []int
			deleted, inserted, rest = e.cutKey(b, rest)
			if err := e.events(b, deleted, inserted, deletions, emit); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Encoder) keyOf(row int) []byte {
	if e.key == nil {
		return nil
	}
	return e.keys.Bytes(row)
}

// sortByKey brings the rows of each key together, deletions first.
func (e *Encoder) sortByKey(b *column.Batch) {
	e.order = e.order[:0]
	for row, weight := range b.Weights {
		if weight != 0 {
			e.order = append(e.order, row)
		}
	}
	if e.key == nil {
		return
	}
	slices.SortFunc(e.order, func(i, j int) int {
		return cmp.Or(bytes.Compare(e.keys.Bytes(i), e.keys.Bytes(j)), cmp.Compare(b.Weights[i], b.Weights[j]), i-j)
	})
}

// cutKey takes the rows of the first key from sorted rows. Without a key, each
// row stands alone.
func (e *Encoder) cutKey(b *column.Batch, rows []int) (deleted, inserted, rest []int) {
	end := 1
	for e.key != nil && end < len(rows) && bytes.Equal(e.keyOf(rows[0]), e.keyOf(rows[end])) {
		end++
	}
	split := 0
	for split < end && b.Weights[rows[split]] < 0 {
		split++
	}
	return rows[:split], rows[split:end], rows[end:]
}

func (e *Encoder) insertions(b *column.Batch, emit func(Message) error) error {
	for row := range b.Rows {
		if err := e.send(b, NoRow, row, b.Weight(row), emit); err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) tombstones(b *column.Batch, emit func(Message) error) error {
	for rest := e.order; len(rest) > 0; {
		var deleted, inserted []int
		if deleted, inserted, rest = e.cutKey(b, rest); len(inserted) > 0 {
			continue
		}
		if err := emit(Message{Key: e.keyOf(deleted[0]), Row: deleted[0]}); err != nil {
			return err
		}
	}
	return nil
}

// events pairs the deleted and inserted rows of one key into updates. It sends
// either the deletions that are left over, or all the rest.
func (e *Encoder) events(b *column.Batch, deleted, inserted []int, deletions bool, emit func(Message) error) error {
	old, fresh := copies{b: b, rows: deleted}, copies{b: b, rows: inserted}
	for {
		before, olds := old.peek()
		after, news := fresh.peek()
		n := min(olds, news)
		if n == 0 {
			n = max(olds, news)
		}
		if n == 0 {
			return nil
		}
		if (after == NoRow) == deletions {
			if err := e.send(b, before, after, n, emit); err != nil {
				return err
			}
		}
		old.left, fresh.left = max(olds-n, 0), max(news-n, 0)
	}
}

// copies walks over rows as if each were repeated as often as its weight says.
type copies struct {
	b    *column.Batch
	rows []int
	row  int
	left int64
}

// peek returns the present row and how many of its copies are left.
func (c *copies) peek() (row int, left int64) {
	if c.left == 0 {
		if len(c.rows) == 0 {
			return NoRow, 0
		}
		c.row, c.rows = c.rows[0], c.rows[1:]
		c.left = max(c.b.Weights[c.row], -c.b.Weights[c.row])
	}
	return c.row, c.left
}

// send emits the change from one row to another n times.
func (e *Encoder) send(b *column.Batch, before, after int, n int64, emit func(Message) error) error {
	if n <= 0 {
		return nil
	}
	var m Message
	var err error
	if e.event != nil {
		m.Value, err = e.event.AppendEvent(e.value[:0], b.Columns, before, after)
	} else {
		m.Value, err = e.row.AppendRow(e.value[:0], b.Columns, after)
	}
	if err != nil {
		return err
	}
	if m.Row = after; after == NoRow {
		m.Row = before
	}
	e.value, m.Key = m.Value, e.keyOf(m.Row)
	for range n {
		if err := emit(m); err != nil {
			return err
		}
	}
	return nil
}
