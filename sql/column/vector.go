// Package column holds data in memory: vectors in Apache Arrow's layout, and
// batches of vectors with a weight for each row.
//
// A batch that is passed to a function is lent: the callee neither changes it
// nor keeps it after returning, unless the function says otherwise. That lets
// every producer reuse its buffers.
//
// The package is offered as far as the registration APIs of udf, ml and
// connectors use it.
package column

import (
	"slices"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/internal/simd"
	"github.com/headwater-sql/headwater/sql/types"
)

// Vector is a column of values of one type. The buffers that the type's layout
// names are in use and the others are empty. Kernels and decoders read them and
// append to them directly. The value under a NULL is arbitrary.
//
// The buffers are those of Arrow's bool8, int64, float64 and large binary
// arrays, and none holds a pointer.
type Vector struct {
	Type types.Type

	Bools  []bool
	Ints   []int64
	Floats []float64
	// Value i of the bytes layout is Data[Offsets[i]:Offsets[i+1]].
	Offsets []int64
	Data    []byte

	// Constant promises that all rows are equal, so that a kernel may prepare
	// a pattern or a unit once. The buffers still hold every row.
	Constant bool

	// validity is Arrow's bitmap, in which a cleared bit is a NULL. It may stop
	// short: rows beyond it are valid, so appending a value need not touch it.
	validity []uint64
}

// NewVector returns an empty vector.
func NewVector(t types.Type) *Vector {
	v := &Vector{Type: t}
	if t.Kind.Layout() == types.BytesLayout {
		v.Offsets = []int64{0}
	}
	return v
}

// Len returns the number of rows.
func (v *Vector) Len() int {
	switch v.Type.Kind.Layout() {
	case types.BoolLayout:
		return len(v.Bools)
	case types.IntLayout:
		return len(v.Ints)
	case types.FloatLayout:
		return len(v.Floats)
	default:
		return len(v.Offsets) - 1
	}
}

// Size returns the bytes that the rows occupy.
func (v *Vector) Size() int {
	return len(v.Bools) + len(v.Data) + 8*(len(v.Ints)+len(v.Floats)+len(v.Offsets)+len(v.validity))
}

// Reset empties the vector. It keeps its buffers, unless those have long been too large.
func (v *Vector) Reset() {
	if words := (cap(v.Bools)+cap(v.Data))/8 + cap(v.Ints) + cap(v.Floats) + cap(v.Offsets); scratch.Surplus(words, v.Size()/8) {
		*v = Vector{
			Type: v.Type, Bools: scratch.Dropped(v.Bools), Ints: scratch.Dropped(v.Ints), Floats: scratch.Dropped(v.Floats),
			Offsets: make([]int64, min(len(v.Offsets), 1)), Data: scratch.Dropped(v.Data),
		}
	}
	v.Constant = false
	v.Truncate(0)
}

// Truncate keeps the first n rows.
func (v *Vector) Truncate(n int) {
	switch v.Type.Kind.Layout() {
	case types.BoolLayout:
		v.Bools = v.Bools[:n]
	case types.IntLayout:
		v.Ints = v.Ints[:n]
	case types.FloatLayout:
		v.Floats = v.Floats[:n]
	case types.BytesLayout:
		v.Offsets = v.Offsets[:n+1]
		v.Data = v.Data[:v.Offsets[n]]
	}
	if words := (n + 63) / 64; words <= len(v.validity) {
		v.validity = v.validity[:words]
		if n%64 != 0 {
			v.validity[words-1] |= ^uint64(0) << (n % 64)
		}
	}
}

// Resize sets the length of a vector of a fixed-width layout, for a kernel that
// will then write every row. New rows are valid and hold arbitrary values.
func (v *Vector) Resize(n int) {
	v.Truncate(min(n, v.Len()))
	switch v.Type.Kind.Layout() {
	case types.BoolLayout:
		v.Bools = resize(v.Bools, n)
	case types.IntLayout:
		v.Ints = resize(v.Ints, n)
	case types.FloatLayout:
		v.Floats = resize(v.Floats, n)
	case types.BytesLayout:
		panic("column: Resize on a vector of bytes")
	}
}

func resize[T bool | int64 | float64](s []T, n int) []T {
	return slices.Grow(s, n-len(s))[:n]
}

// MayHaveNulls is false when no row is NULL.
func (v *Vector) MayHaveNulls() bool { return len(v.validity) > 0 }

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool {
	word := uint(i) / 64
	return word < uint(len(v.validity)) && v.validity[word]&(1<<(uint(i)%64)) == 0
}

// SetNull makes row i NULL.
func (v *Vector) SetNull(i int) {
	v.coverWords(i/64 + 1)
	v.validity[i/64] &^= 1 << (i % 64)
}

// InheritNulls makes NULL every row that is NULL in src, which has v's length.
func (v *Vector) InheritNulls(src *Vector) {
	v.coverWords(len(src.validity))
	for i, word := range src.validity {
		v.validity[i] &= word
	}
}

func (v *Vector) coverWords(n int) {
	for len(v.validity) < n {
		v.validity = append(v.validity, ^uint64(0))
	}
}

// Bytes returns row i of a vector of the bytes layout, without copying it.
func (v *Vector) Bytes(i int) []byte {
	return v.Data[v.Offsets[i]:v.Offsets[i+1]:v.Offsets[i+1]]
}

// AppendBool adds a row to a vector of the bool layout.
func (v *Vector) AppendBool(x bool) { v.Bools = append(v.Bools, x) }

// AppendInt adds a row to a vector of the int layout.
func (v *Vector) AppendInt(x int64) { v.Ints = append(v.Ints, x) }

// AppendFloat adds a row to a vector of the float layout.
func (v *Vector) AppendFloat(x float64) { v.Floats = append(v.Floats, x) }

// AppendBytes adds a row to a vector of the bytes layout.
func (v *Vector) AppendBytes(x []byte) {
	v.Data = append(v.Data, x...)
	v.EndBytes()
}

// AppendString adds a row to a vector of the bytes layout.
func (v *Vector) AppendString(x string) {
	v.Data = append(v.Data, x...)
	v.EndBytes()
}

// EndBytes makes a row of what was appended to Data since the last row.
func (v *Vector) EndBytes() { v.Offsets = append(v.Offsets, int64(len(v.Data))) }

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	v.SetNull(v.Len())
	switch v.Type.Kind.Layout() {
	case types.BoolLayout:
		v.AppendBool(false)
	case types.IntLayout:
		v.AppendInt(0)
	case types.FloatLayout:
		v.AppendFloat(0)
	case types.BytesLayout:
		v.EndBytes()
	}
}

// AppendRow adds row i of src.
func (v *Vector) AppendRow(src *Vector, i int) { v.AppendRange(src, i, i+1) }

// AppendRange adds rows from up to, but not including, to of src.
func (v *Vector) AppendRange(src *Vector, from, to int) {
	if src.MayHaveNulls() {
		shift := v.Len() - from
		for i := from; i < to; i++ {
			if src.IsNull(i) {
				v.SetNull(i + shift)
			}
		}
	}
	switch v.Type.Kind.Layout() {
	case types.BoolLayout:
		v.Bools = append(v.Bools, src.Bools[from:to]...)
	case types.IntLayout:
		v.Ints = append(v.Ints, src.Ints[from:to]...)
	case types.FloatLayout:
		v.Floats = append(v.Floats, src.Floats[from:to]...)
	case types.BytesLayout:
		shift := int64(len(v.Data)) - src.Offsets[from]
		v.Data = append(v.Data, src.Data[src.Offsets[from]:src.Offsets[to]]...)
		base := len(v.Offsets)
		v.Offsets = append(v.Offsets, src.Offsets[from+1:to+1]...)
		for i, ends := 0, v.Offsets[base:]; shift != 0 && i < len(ends); i++ {
			ends[i] += shift
		}
	}
}

// AppendRows adds the given rows of src, in the given order.
func (v *Vector) AppendRows(src *Vector, rows []int32) {
	if src.MayHaveNulls() {
		base := v.Len()
		for i, row := range rows {
			if src.IsNull(int(row)) {
				v.SetNull(base + i)
			}
		}
	}
	switch v.Type.Kind.Layout() {
	case types.BoolLayout:
		v.Bools = gather(v.Bools, src.Bools, rows)
	case types.IntLayout:
		v.Ints = gather(v.Ints, src.Ints, rows)
	case types.FloatLayout:
		v.Floats = gather(v.Floats, src.Floats, rows)
	case types.BytesLayout:
		v.gatherBytes(src, rows)
	}
}

// gatherBytes sizes the result first, so that copying a short value takes no call.
func (v *Vector) gatherBytes(src *Vector, rows []int32) {
	base := len(v.Offsets)
	v.Offsets = resize(v.Offsets, base+len(rows))
	v.Data = simd.GatherStrings(v.Data, v.Offsets[base:], src.Data, src.Offsets, rows)
}

func gather[T bool | int64 | float64](dst, src []T, rows []int32) []T {
	base := len(dst)
	dst = resize(dst, base+len(rows))
	out := dst[base:]
	for i, row := range rows {
		out[i] = src[row]
	}
	return dst
}
