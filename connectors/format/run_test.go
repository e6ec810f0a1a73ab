package format

import (
	"slices"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/column"
)

func TestScreenSparesOnlyThePlainTextsOfStoppedRows(t *testing.T) {
	// The source's first column is metadata, and the screen keeps the rows whose a is 1.
	screen := &connectors.Screen{Reads: []bool{false, false, true}, NewTest: func() func(*column.Batch, int, []bool) {
		return func(b *column.Batch, first int, stops []bool) {
			for i := range stops {
				stops[i] = b.Columns[2].Ints[first+i] != 1
			}
		}
	}}
	first := strings.Repeat("x", 100)
	for name, text := range map[Name]string{
		CSV: "b,a\n" + first + ",0\nno,0\nyes,1\n,0\né,0\nno,0\n\x00,0\n",
		JSON: `{"b":"` + first + `","a":0}
			{"b":"no","a":0}
			{"b":"yes","a":1}
			{"a":0}
			{"b":"é","a":0}
			{"b":"no","a":0}
			{"b":"\u0000","a":0}
			`,
	} {
		fields := schema("b:text a:int8")
		stream, b, rest := NewStream(name, fields, nil, DecodeOptions{}), newBatch(fields), []byte(text)
		stream.Screen(screen, map[int]string{0: "line"})
		preamble, _ := stream.Begin(rest, true)
		rest = rest[preamble.Bytes:]
		extent, _ := stream.Next(rest, true, b)
		stream.Rows(rest[extent.Bytes:], len(rest), 100, b)
		var got []string
		for row := range b.Rows {
			got = append(got, outcome(t, b, row, nil, nil))
		}
		if want := []string{first + "|0", "|0", "yes|1", "∅|0", "é|0", "|0"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
