package udf

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// ordering holds the values of one kind as keys, such that the least key is the
// answer of min or of max. Values that are equal but written differently have
// different keys, so the answer never depends on which came first.
type ordering[K any] interface {
	key(v *column.Vector, row int) K
	compare(a, b K) int
	// keep returns a key that outlives its source, and may reuse old to hold it.
	keep(old, key K) K
	// heapBytes returns what a kept key holds beyond itself.
	heapBytes(key K) int
	appendValue(out *column.Vector, key K)
	export(dst []byte, key K) []byte
	read(r *stateReader) K
}

// wordOrdering orders the kinds of the int and float layouts. It exports an
// integer as itself and a float as its floatRank.
type wordOrdering struct {
	kind   types.Kind
	floats bool
	// flip has all bits set for max, and none for min.
	flip int64
}

// floatRank returns an integer that sorts as x does, with -0 just below 0.
func floatRank(x float64) int64 {
	if math.IsNaN(x) {
		x = math.NaN()
	}
	return reflectNegative(int64(math.Float64bits(x)))
}

func floatOfRank(rank int64) float64 { return math.Float64frombits(uint64(reflectNegative(rank))) }

// reflectNegative turns sign and magnitude into two's complement order, and back.
func reflectNegative(b int64) int64 { return b ^ (b>>63)&math.MaxInt64 }

func (o wordOrdering) key(v *column.Vector, row int) int64 {
	if o.floats {
		return floatRank(v.Floats[row]) ^ o.flip
	}
	return v.Ints[row] ^ o.flip
}

func (o wordOrdering) appendValue(out *column.Vector, key int64) {
	if o.floats {
		out.AppendFloat(floatOfRank(key ^ o.flip))
	} else {
		out.AppendInt(key ^ o.flip)
	}
}

func (o wordOrdering) compare(a, b int64) int  { return cmp.Compare(a, b) }
func (o wordOrdering) keep(_, key int64) int64 { return key }
func (o wordOrdering) heapBytes(int64) int     { return 0 }

// read refuses what is not a value of the kind.
func (o wordOrdering) read(r *stateReader) int64 {
	word := r.int()
	switch x := floatOfRank(word); {
	case o.kind == types.Float4:
		r.require(floatRank(float64(float32(x))) == word)
	case o.kind == types.Float8:
		r.require(floatRank(x) == word)
	case o.kind == types.Bool:
		r.require(word == 0 || word == 1)
	case o.kind == types.Time:
		r.require(0 <= word && word <= types.MicrosPerDay)
	case o.kind == types.Date:
		r.require(types.IsInfinite(word) || types.DateInRange(word))
	case o.kind.IsTimestamp():
		r.require(types.IsInfinite(word) || types.TimestampInRange(word))
	default:
		r.require(^types.MaxInt(o.kind) <= word && word <= types.MaxInt(o.kind))
	}
	return word ^ o.flip
}

func (o wordOrdering) export(dst []byte, key int64) []byte {
	return binary.AppendVarint(dst, key^o.flip)
}

// bytesOrdering orders the kinds of the bytes layout, breaking ties by bytes.
type bytesOrdering struct {
	kind types.Kind
	// direction is 1 for min and -1 for max.
	direction int
}

func (o bytesOrdering) compare(a, b []byte) int {
	order := 0
	switch o.kind {
	case types.Numeric:
		order = types.DecodeDecimal(a).Cmp(types.DecodeDecimal(b))
	case types.Interval:
		order = types.DecodeSpan(a).Cmp(types.DecodeSpan(b))
	}
	if order == 0 {
		order = bytes.Compare(a, b)
	}
	return order * o.direction
}

func (o bytesOrdering) read(r *stateReader) []byte {
	key := r.bytes()
	var buffer [32]byte
	switch o.kind {
	case types.Numeric:
		r.require(bytes.Equal(key, types.DecodeDecimal(key).Encode(buffer[:0])))
	case types.Interval:
		r.require(bytes.Equal(key, types.DecodeSpan(key).Encode(buffer[:0])))
	}
	return key
}

func (o bytesOrdering) key(v *column.Vector, row int) []byte       { return v.Bytes(row) }
func (o bytesOrdering) keep(old, key []byte) []byte                { return append(old[:0], key...) }
func (o bytesOrdering) heapBytes(key []byte) int                   { return cap(key) }
func (o bytesOrdering) appendValue(out *column.Vector, key []byte) { out.AppendBytes(key) }
func (o bytesOrdering) export(dst, key []byte) []byte              { return appendStateBytes(dst, key) }
