package format

import (
	"bytes"
	"cmp"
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
	// Key is a JSON object of the key columns, or nil if there are none.
	Key []byte
	// Value has no line end. It is nil only in a tombstone, which deletes Key.
	Value []byte
}

// Encoder turns batches of changes into messages: plain rows, upserts and
// tombstones, or Debezium's change events.
type Encoder struct {
	row        rowEncoder
	key        rowEncoder // nil without a key
	header     []byte
	debezium   bool
	appendOnly bool

	value []byte
	keys  *column.Vector // the encoded key of each row of the batch
	order []int          // the batch's rows by key
}

// rowEncoder writes some columns of a row as one record.
type rowEncoder interface {
	appendRow(dst []byte, b *column.Batch, row int) []byte
}

// noRow stands for the missing side of an insertion or a deletion.
const noRow = -1

// NewEncoder returns the encoder of a sink. It fails if the options cannot
// express the changes that the sink will get.
func NewEncoder(c connectors.Config, o EncodeOptions) (*Encoder, error) {
	key, err := keyColumns(c.Fields, o.Key)
	if err != nil {
		return nil, err
	}
	if o.Debezium && o.Format == CSV {
		return nil, invalidOption("envelope = 'debezium' cannot be written as CSV").WithHint("Use format = 'json'.")
	}
	if !c.AppendOnly && !o.Debezium && key == nil {
		return nil, invalidOption("the sink's rows can be updated or deleted, and it has no way to say so").
			WithHint("Give key = 'a, b' to send upserts and tombstones, or envelope = 'debezium' to send change events.")
	}
	e := &Encoder{debezium: o.Debezium, appendOnly: c.AppendOnly, value: []byte{}, keys: column.NewVector(types.Text.Type())}
	if key != nil {
		e.key = newJSONEncoder(c.Fields, key)
	}
	if o.Format == CSV {
		csv, err := newCSVEncoder(c.Fields, o)
		if err != nil {
			return nil, err
		}
		e.row, e.header = csv, csv.header(c.Fields)
		return e, nil
	}
	all := make([]int, len(c.Fields))
	for i := range all {
		all[i] = i
	}
	e.row = newJSONEncoder(c.Fields, all)
	return e, nil
}

func keyColumns(fields []types.Field, list string) ([]int, error) {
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
		for row := range b.Rows {
			e.keys.Data = e.key.appendRow(e.keys.Data, b, row)
			e.keys.EndBytes()
		}
	}
	if !slices.ContainsFunc(b.Weights, func(w int64) bool { return w < 0 }) {
		return e.insertions(b, emit)
	}
	if !e.debezium && (e.appendOnly || e.key == nil) {
		return sqlerr.New(sqlerr.Internal, "an append-only sink was given a deletion")
	}
	e.sortByKey(b)
	if !e.debezium {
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
		if err := e.send(b, noRow, row, b.Weight(row), emit); err != nil {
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
		if err := emit(Message{Key: e.keyOf(deleted[0])}); err != nil {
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
		if (after == noRow) == deletions {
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
			return noRow, 0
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
	if e.debezium {
		e.value = e.appendEvent(e.value[:0], b, before, after)
	} else {
		e.value = e.row.appendRow(e.value[:0], b, after)
	}
	// The two rows of an update have the same key.
	m := Message{Key: e.keyOf(max(before, after)), Value: e.value}
	for range n {
		if err := emit(m); err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) appendEvent(dst []byte, b *column.Batch, before, after int) []byte {
	switch {
	case before == noRow:
		dst = e.row.appendRow(append(dst, `{"before":null,"after":`...), b, after)
		return append(dst, `,"op":"c"}`...)
	case after == noRow:
		dst = e.row.appendRow(append(dst, `{"before":`...), b, before)
		return append(dst, `,"after":null,"op":"d"}`...)
	default:
		dst = e.row.appendRow(append(dst, `{"before":`...), b, before)
		dst = e.row.appendRow(append(dst, `,"after":`...), b, after)
		return append(dst, `,"op":"u"}`...)
	}
}
