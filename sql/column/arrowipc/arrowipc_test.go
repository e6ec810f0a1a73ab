package arrowipc

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

var layouts = []types.Type{types.Bool.Type(), types.Int8.Type(), types.Float8.Type(), types.Text.Type()}

func sample(t testing.TB, rows int, nulls bool) (*column.Batch, []byte) {
	t.Helper()
	rng, b := rand.New(rand.NewPCG(1, uint64(rows))), column.NewBatch(layouts)
	for i := range rows {
		b.Columns[0].AppendBool(rng.IntN(2) == 0)
		b.Columns[1].AppendInt(int64(rng.Uint64()))
		b.Columns[2].AppendFloat(rng.NormFloat64())
		b.Columns[3].AppendString(strings.Repeat("é", rng.IntN(4)))
		if nulls {
			b.Columns[rng.IntN(len(layouts))].SetNull(i)
		}
		b.EndRow(1)
	}
	stream, err := Encode(b)
	if err != nil {
		t.Fatal(err)
	}
	return b, stream
}

func TestRoundTrip(t *testing.T) {
	for _, rows := range []int{0, 1, 7, 8, 64, 65, 1000} {
		for _, nulls := range []bool{false, true} {
			b, stream := sample(t, rows, nulls)
			got, err := Decode(stream, layouts)
			if err != nil {
				t.Fatalf("%d rows: %v", rows, err)
			}
			clear(stream)
			if !bytes.Equal(column.EncodeBatch(nil, got), column.EncodeBatch(nil, b)) {
				t.Errorf("%d rows, NULLs %v: the batch changed on its way", rows, nulls)
			}
		}
	}
}

func TestRowsWithoutColumnsKeepTheirCount(t *testing.T) {
	stream, err := Encode(&column.Batch{Rows: 5})
	if err != nil {
		t.Fatal(err)
	}
	if b, err := Decode(stream, nil); err != nil || b.Rows != 5 {
		t.Errorf("got %+v, %v", b, err)
	}
}

func TestOtherColumnsAreRefused(t *testing.T) {
	_, stream := sample(t, 3, true)
	if _, err := Decode(stream, layouts[:3]); err == nil {
		t.Error("a stream with an extra column was accepted")
	}
	for c := range layouts {
		for _, other := range layouts {
			ts := slices.Clone(layouts)
			ts[c] = other
			if _, err := Decode(stream, ts); (err == nil) != (other == layouts[c]) {
				t.Errorf("reading %s as %s: %v", layouts[c], other, err)
			}
		}
	}
}

func TestTruncatedStreamsAreRefused(t *testing.T) {
	const endMarker = 8
	_, stream := sample(t, 9, true)
	for n := range len(stream) - endMarker {
		if _, err := Decode(stream[:n], layouts); err == nil {
			t.Fatalf("%d of %d bytes were accepted", n, len(stream))
		}
	}
}

// checkDecode demands an error or a sound batch, at a cost in proportion to the stream.
func checkDecode(t *testing.T, stream []byte) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	b, err := Decode(stream, layouts)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20+256*uint64(len(stream)) {
		t.Fatalf("a stream of %d bytes took %d MiB", len(stream), used>>20)
	}
	if err != nil {
		return
	}
	again := column.NewBatch(layouts)
	if column.DecodeBatch(again, column.EncodeBatch(nil, b)); again.Rows != b.Rows {
		t.Fatalf("a batch of %d rows holds %d", b.Rows, again.Rows)
	}
}

// Setting the third byte of a length or count makes it about a million.
func TestDamagedLengthsAllocateLittle(t *testing.T) {
	_, stream := sample(t, 9, true)
	for at := 2; at < len(stream); at += 4 {
		damaged := slices.Clone(stream)
		damaged[at] = 0x20
		checkDecode(t, damaged)
	}
}

func FuzzDecode(f *testing.F) {
	for _, rows := range []int{0, 1, 9} {
		_, stream := sample(f, rows, true)
		f.Add(stream)
	}
	f.Fuzz(checkDecode)
}
