package column

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/sql/types"
)

func TestBatchAgreesWithAListOfRows(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	b := NewBatch(sampleTypes)
	var want []plainRow
	for step := range 1000 {
		src := sampleBatch(rng, sampleTypes, 1+rng.IntN(140))
		rows := plainRows(src)
		switch rng.IntN(6) {
		case 0:
			b.Reset()
			want = nil
		case 1:
			from := rng.IntN(src.Rows)
			to := from + rng.IntN(src.Rows-from+1)
			b.AppendRange(src, from, to)
			want = append(want, rows[from:to]...)
		case 2:
			picked := make([]int32, rng.IntN(100))
			for i := range picked {
				picked[i] = rng.Int32N(int32(src.Rows))
				want = append(want, rows[picked[i]])
			}
			b.AppendRows(src, picked)
		case 3:
			b.Rows = rng.IntN(b.Rows + 1)
			b.Weights, want = b.Weights[:min(b.Rows, len(b.Weights))], want[:b.Rows]
			for _, v := range b.Columns {
				v.Truncate(b.Rows)
			}
		case 4:
			original := b
			b = b.Clone()
			original.Reset()
			original.Append(src)
		default:
			b.Append(src)
			want = append(want, rows...)
		}
		if !slices.Equal(plainRows(b), want) || slices.ContainsFunc(b.Columns, func(v *Vector) bool { return v.Len() != b.Rows }) {
			t.Fatalf("step %d: got %v, want %v", step, plainRows(b), want)
		}
	}
}

func TestResizeGivesValidRowsAndInheritNullsAddsToThem(t *testing.T) {
	for _, kept := range []int{0, 1, 63, 64, 65, 128} {
		v, src := NewVector(types.Int8.Type()), NewVector(types.Bool.Type())
		for range 200 {
			v.AppendNull()
		}
		v.Resize(kept)
		v.Resize(200)
		src.Resize(200)
		src.SetNull(150)
		v.InheritNulls(src)
		for i := range 200 {
			if want := i < kept || i == 150; v.IsNull(i) != want {
				t.Fatalf("with %d rows kept, row %d is NULL: %v", kept, i, !want)
			}
		}
	}
}

func TestUnreadColumnsArePassedOver(t *testing.T) {
	src := sampleBatch(rand.New(rand.NewPCG(5, 5)), sampleTypes, 10)
	b := src.NewLike()
	b.Columns[1] = nil
	b.Append(src)
	b.AppendRows(src, []int32{3})
	if c := b.Clone(); c.Rows != 11 || c.Columns[1] != nil || c.Columns[3].Len() != 11 || c.Size() != b.Size() {
		t.Errorf("the clone is %+v", c)
	}
}

func TestAVectorThatIsReusedShrinksAfterABurst(t *testing.T) {
	v := NewVector(types.Text.Type())
	v.AppendBytes(make([]byte, 1<<20))
	for range 40 * scratch.Patience {
		v.Reset()
		v.AppendNull()
		if v.AppendString("x"); v.Len() != 2 || !v.IsNull(0) || v.IsNull(1) || string(v.Bytes(1)) != "x" {
			t.Fatalf("got %+v", v)
		}
	}
	if cap(v.Data) > 1<<10 {
		t.Errorf("it still has room for %d bytes", cap(v.Data))
	}
}

// A Kafka sink tells an empty key from none by that.
func TestAnEmptyValueIsNotNilAfterAVectorHasShrunk(t *testing.T) {
	v := NewVector(types.Text.Type())
	v.AppendBytes(make([]byte, 1<<20))
	for range 40 * scratch.Patience {
		v.Reset()
	}
	if v.AppendString(""); v.Bytes(0) == nil || cap(v.Data) > 0 {
		t.Errorf("got %#v, with room for %d bytes", v.Bytes(0), cap(v.Data))
	}
}
