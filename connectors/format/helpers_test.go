package format

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// TestMain fixes the seed of the property tests, unless -rapid.seed gives another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// schema reads columns written as "a:int8 b:text".
func schema(text string) []types.Field {
	limited := map[string]types.Type{
		"varchar(3)":   {Kind: types.Varchar, Limited: true, Precision: 3},
		"numeric(4,2)": {Kind: types.Numeric, Limited: true, Precision: 4, Scale: 2},
		"timestamp(0)": {Kind: types.Timestamp, Limited: true},
	}
	var fields []types.Field
	for _, word := range strings.Fields(text) {
		name, typeName, _ := strings.Cut(word, ":")
		t := limited[typeName]
		if kind, ok := types.KindByName(typeName); ok {
			t = kind.Type()
		}
		fields = append(fields, types.Field{Name: name, Type: t})
	}
	return fields
}

func newBatch(fields []types.Field) *column.Batch { return column.NewBatch(types.Of(fields)) }

func unreadBatch(fields []types.Field) *column.Batch {
	return &column.Batch{Columns: make([]*column.Vector, len(fields))}
}

// showRow writes a row as "1|x|∅".
func showRow(b *column.Batch, row int) string {
	values := make([]string, len(b.Columns))
	for i, v := range b.Columns {
		if values[i] = "∅"; !v.IsNull(row) {
			values[i] = string(v.FormatText(nil, row, time.UTC))
		}
	}
	return strings.Join(values, "|")
}

// outcome shows the row that a record has added to b, or "!" and its detail.
// It checks what must hold for every record.
func outcome(t testing.TB, b *column.Batch, rowsBefore int, err, unreadErr error) string {
	t.Helper()
	if fmt.Sprint(err) != fmt.Sprint(unreadErr) {
		t.Fatalf("stored columns give %v, unread ones %v", err, unreadErr)
	}
	for i, v := range b.Columns {
		if v.Len() != b.Rows {
			t.Fatalf("column %d has %d values in %d rows", i, v.Len(), b.Rows)
		}
	}
	if err == nil {
		return showRow(b, rowsBefore)
	}
	if b.Rows != rowsBefore || types.CheckText([]byte(err.Error())) != nil {
		t.Fatalf("%q added a row, or is not fit to store", err)
	}
	return "!" + err.Error()
}

// decodeAll returns the outcome of each record, or "!!" and the error of the
// whole text. The decoder is given step more bytes whenever it asks. It
// checks that neither Stream.Rows nor the kernels make a difference.
func decodeAll(t testing.TB, name Name, fields []types.Field, o DecodeOptions, input string, step int) []string {
	t.Helper()
	want, wantEnds := decodeStream(t, name, fields, o, input, step, 0)
	check := func() {
		for _, most := range []int{3, 1000} {
			if got, ends := decodeStream(t, name, fields, o, input, step, most); !slices.Equal(got, want) || !slices.Equal(ends, wantEnds) {
				t.Fatalf("%q gives %q up to %v, and in runs of %d %q up to %v", input, want, wantEnds, most, got, ends)
			}
		}
	}
	check()
	portably(check)
	return want
}

// decodeStream takes up to most rows in a run. It also returns where each outcome's record ends.
func decodeStream(t testing.TB, name Name, fields []types.Field, o DecodeOptions, input string, step, most int) (outcomes []string, ends []Extent) {
	t.Helper()
	text := []byte(input)
	stream := NewStream(name, fields, nil, o)
	preamble, err := stream.Begin(text, true)
	if err != nil {
		return []string{"!!" + err.Error()}, nil
	}
	b, unread := newBatch(fields), unreadBatch(fields)
	for at, end := preamble, preamble.Bytes; at.Bytes < len(text); {
		rows, final, seen := b.Rows, end == len(text), text[at.Bytes:end:end]
		if run := stream.Rows(seen, len(seen), most, b); len(run) > 0 {
			for i, extent := range run {
				outcomes, ends = append(outcomes, outcome(t, b, rows+i, nil, nil)), append(ends, at.Plus(extent))
			}
			at = ends[len(ends)-1]
			continue
		}
		extent, err := stream.Next(seen, final, b)
		_, unreadErr := stream.Next(seen, final, unread)
		switch at = at.Plus(extent); {
		case extent.Bytes == 0 && final:
			t.Fatalf("no progress at byte %d", at.Bytes)
		case extent.Bytes == 0:
			end = min(end+step, len(text))
		case err != nil || b.Rows > rows:
			outcomes, ends = append(outcomes, outcome(t, b, rows, err, unreadErr)), append(ends, at)
		}
	}
	return outcomes, ends
}

// agrees compares outcomes. Of an error, a part is enough.
func agrees(got, want string) bool {
	if part, isError := strings.CutPrefix(want, "!"); isError {
		part, whole := strings.CutPrefix(part, "!")
		return strings.HasPrefix(got, "!") && strings.HasPrefix(got, "!!") == whole && strings.Contains(got, part)
	}
	return got == want
}
