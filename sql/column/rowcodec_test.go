package column

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/headwater-sql/headwater/sql/types"
)

var sampleTypes = []types.Type{types.Bool.Type(), types.Int8.Type(), types.Float8.Type(), types.Bytea.Type()}

// appendSample adds a value that is often NULL, repeated or at a boundary of the encoding.
func appendSample(rng *rand.Rand, v *Vector) {
	if rng.IntN(6) == 0 {
		v.AppendNull()
		return
	}
	switch v.Type.Kind.Layout() {
	case types.BoolLayout:
		v.AppendBool(rng.IntN(2) == 0)
	case types.IntLayout:
		v.AppendInt(int64(1-2*rng.IntN(2))<<rng.IntN(64) + rng.Int64N(3) - 1)
	case types.FloatLayout:
		special := []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), -math.NaN(), 5e-324, -math.MaxFloat64, rng.NormFloat64()}
		v.AppendFloat(special[rng.IntN(len(special))])
	case types.BytesLayout:
		for range rng.IntN(5) {
			v.Data = append(v.Data, []byte{0, 1, 0xff, tagBytes, 'a'}[rng.IntN(5)])
		}
		v.EndBytes()
	}
}

func sampleBatch(rng *rand.Rand, ts []types.Type, rows int) *Batch {
	b, weighted := NewBatch(ts), rng.IntN(2) == 0
	for range rows {
		for _, v := range b.Columns {
			appendSample(rng, v)
		}
		if weighted {
			b.EndRow(rng.Int64N(5) - 2)
		} else {
			b.EndRow(1)
		}
	}
	return b
}

// plainRow is a row of sampleTypes, read without the codec. Floats are kept as bits.
type plainRow struct {
	null    [4]bool
	boolean bool
	integer int64
	float   uint64
	bytes   string
	weight  int64
}

func plainRows(b *Batch) []plainRow {
	rows := make([]plainRow, b.Rows)
	for i := range rows {
		row := &rows[i]
		row.weight = b.Weight(i)
		for c, v := range b.Columns {
			switch row.null[c] = v.IsNull(i); {
			case row.null[c]:
			case c == 0:
				row.boolean = v.Bools[i]
			case c == 1:
				row.integer = v.Ints[i]
			case c == 2:
				row.float = math.Float64bits(v.Floats[i])
			default:
				row.bytes = string(v.Bytes(i))
			}
		}
	}
	return rows
}

func TestBatchSurvivesEncoding(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		b, decoded := sampleBatch(rng, sampleTypes, rng.IntN(150)), NewBatch(sampleTypes)
		DecodeBatch(decoded, EncodeBatch(nil, b))
		if got, want := plainRows(decoded), plainRows(b); !slices.Equal(got, want) {
			t.Fatalf("decoded %v, want %v", got, want)
		}
	}
}

func TestSkippingFindsTheEndOfEachValue(t *testing.T) {
	ts := slices.Concat(sampleTypes, sampleTypes)
	b := sampleBatch(rand.New(rand.NewPCG(2, 2)), ts, 500)
	for i := range b.Rows {
		row := EncodeRow(nil, b.Columns, i)
		for n := range len(ts) + 1 {
			want := EncodeRow(nil, b.Columns[n:], i)
			if got := SkipValues(row, n); !bytes.Equal(got, want) {
				t.Fatalf("skipping %d values of %x leaves %x, want %x", n, row, got, want)
			}
			if got := DecodeRow(make([]*Vector, n), row); !bytes.Equal(got, want) {
				t.Fatalf("decoding %x into %d nil vectors leaves %x, want %x", row, n, got, want)
			}
		}
	}
}

// sqlOrder compares two rows as ORDER BY does, with NULLs last.
func sqlOrder(b *Batch, i, j int) int {
	for _, v := range b.Columns {
		order := compareBools(v.IsNull(i), v.IsNull(j))
		if !v.IsNull(i) && !v.IsNull(j) {
			order = Compare(v, i, v, j)
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

func TestKeysSortAsInSQLAndNoneIsAPrefix(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, first := range sampleTypes {
		for _, second := range sampleTypes {
			b := sampleBatch(rng, []types.Type{first, second}, 120)
			for i := range b.Rows {
				for j := range b.Rows {
					x, y := EncodeKey(nil, b.Columns, i), EncodeKey(nil, b.Columns, j)
					if got, want := bytes.Compare(x, y), sqlOrder(b, i, j); got != want {
						t.Fatalf("(%s, %s): %x and %x compare as %d, want %d", first, second, x, y, got, want)
					}
					if len(x) < len(y) && bytes.HasPrefix(y, x) {
						t.Fatalf("(%s, %s): %x is a prefix of %x", first, second, x, y)
					}
				}
			}
		}
	}
}

func TestEqualValuesShareAKeyAndKeepTheirSpelling(t *testing.T) {
	parse := func(kind types.Kind, text string) []*Vector {
		v := NewVector(kind.Type())
		var err error
		if kind == types.Numeric {
			var d types.Decimal
			d, err = types.ParseDecimal([]byte(text))
			v.AppendBytes(d.Encode(nil))
		} else {
			var s types.Span
			s, err = types.ParseSpan([]byte(text))
			v.AppendBytes(s.Encode(nil))
		}
		if err != nil {
			t.Fatal(err)
		}
		return []*Vector{v}
	}
	for _, c := range []struct {
		kind  types.Kind
		a, b  string
		equal bool
	}{
		{types.Numeric, "1.5", "1.500", true},
		{types.Numeric, "0", "-0.00", true},
		{types.Numeric, "100", "100.000000000000000000000000000000", true},
		{types.Numeric, "1e40", "10000000000000000000000000000000000000000.0", true},
		{types.Numeric, "1.5", "15", false},
		{types.Numeric, "NaN", "Infinity", false},
		{types.Interval, "1 day", "24 hours", true},
		{types.Interval, "1 month", "30 days", true},
		{types.Interval, "1 day -1 hour", "23 hours", true},
		{types.Interval, "1 year", "365 days", false},
	} {
		a, b := parse(c.kind, c.a), parse(c.kind, c.b)
		if got := bytes.Equal(EncodeKey(nil, a, 0), EncodeKey(nil, b, 0)); got != c.equal {
			t.Errorf("keys of %q and %q are equal: %v, want %v", c.a, c.b, got, c.equal)
		}
		if bytes.Equal(EncodeRow(nil, a, 0), EncodeRow(nil, b, 0)) {
			t.Errorf("%q and %q are stored alike", c.a, c.b)
		}
	}
}

// Data directories hold these bytes, so they may change only with the format version.
func TestStoredFormOfARow(t *testing.T) {
	b := NewBatch(append(slices.Clone(sampleTypes), types.Int8.Type()))
	b.Columns[0].AppendBool(true)
	b.Columns[1].AppendInt(-257)
	b.Columns[2].AppendFloat(1)
	b.Columns[3].AppendString("a\x00")
	b.Columns[4].AppendNull()
	want := "\x81\x01" + "\x7d\xfe\xff" + "\x20\xbf\xf0\x00\x00\x00\x00\x00\x00" + "\x10a\x00\xff\x00\x01" + "\xff"
	if got := EncodeRow(nil, b.Columns, 0); string(got) != want {
		t.Errorf("got %x, want %x", got, want)
	}
}
