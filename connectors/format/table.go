package format

import (
	"errors"
	"math"
	"slices"

	"github.com/headwater-sql/headwater/sql/column"
)

// JSON and CSV are decoded in three passes over a piece of text that fits a core's nearest cache.
// Vector instructions mark where a scanner must stop. The format's scanner hops from stop to
// stop, checks the syntax, and notes in a table where each value lies. Then the table is
// converted, a column at a time. A record by itself is a table of one row.

// value is where a value lies in a text. The zero value is one that is absent.
type value struct {
	start, end int32
	form       form
	// match is how well the key of a JSON value fits its column.
	match match
	// quoted is set if quotes stand just before start and at end.
	quoted bool
}

// maxText bounds a text in which values lie.
const maxText = math.MaxInt32 - 1<<10

var errTooLong = errors.New("the record is longer than 2 GB")

// form is what a scanner has learnt about a value.
type form uint8

const (
	absent form = iota
	// Only its format can say what an opaque value means.
	opaque
	// An escaped one is a CSV cell that holds a doubled quote, or a JSON string that is ASCII and
	// whose escapes all give valid text.
	escaped
	// A plain one is printable ASCII that stands for itself, if it is valid for its type at all.
	plain
	// A bare one is a JSON number or boolean.
	bare
	// An integer is a JSON number of up to maxSafeDigits digits and no point.
	integer
)

// table holds the values of some records between scanning and converting.
type table struct {
	fields []field
	// values has a stretch of height rows for each slot. The first slots are the fields.
	values []value
	height int
	// convertOdd appends to a vector, which may be nil, any value that is present.
	convertOdd func(f *field, v *column.Vector, text []byte, val value) error
	// ragged is set when a value has been refused, after earlier columns have gone beyond its row.
	ragged bool
}

// heightFor returns how many rows of a width are worth converting together.
func heightFor(slots int) int {
	const mostRows, mostValues = 128, 4096
	return max(min(mostValues/max(slots, 1), mostRows), 1)
}

func (t *table) slot(slot, rows int) []value { return t.values[slot*t.height:][:rows] }

// convert appends to b the first rows of the table, up to one that cannot be converted. It
// returns their number, and what is wrong with that one.
func (t *table) convert(text []byte, rows int, b *column.Batch) (_ int, err error) {
	for i := range t.fields {
		if good, refusal := t.convertColumn(i, text, rows, b); refusal != nil {
			rows, err = good, refusal
		}
	}
	t.endRows(b, rows)
	return rows, err
}

func (t *table) convertColumn(i int, text []byte, rows int, b *column.Batch) (int, error) {
	f, v, values := &t.fields[i], b.Columns[i], t.slot(i, rows)
	for row := f.appendPlain(v, text, values); row < rows; row += 1 + f.appendPlain(v, text, values[row+1:]) {
		if values[row].form == absent {
			f.target(v).AppendNull()
		} else if err := t.convertOdd(f, v, text, values[row]); err != nil {
			t.ragged = true
			return row, err
		}
	}
	return rows, nil
}

// endRows counts the rows that every column has been given.
func (t *table) endRows(b *column.Batch, rows int) {
	if len(b.Weights) > 0 {
		b.Weights = append(b.Weights, slices.Repeat([]int64{1}, rows)...)
	}
	if b.Rows += rows; t.ragged {
		dropPartialRow(b)
		t.ragged = false
	}
}
