package udf

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/headwater-sql/headwater/internal/simd"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

var orderedKinds = kindList{
	types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric,
	types.Text, types.Bytea, types.Date, types.Timestamp, types.Timestamptz, types.Interval,
	types.Time, types.UUID, types.JSONB, types.Bpchar, types.Name, types.Char, types.OID, types.Timetz,
}

func init() {
	for _, k := range orderedKinds {
		registerOrder(k)
		registerOrder(k.Array())
	}
	registerComparisons(types.Int2Vector, types.Int2Vector)
	registerComparisons(types.OIDVector, types.OIDVector)
	registerComparisons(types.XID, types.XID, "=", "<>")
	registerComparisons(types.XID, types.Int4, "=", "<>")
	registerComparisons(types.ACLItem, types.ACLItem, "=")
	registerComparisons(types.ACLItem.Array(), types.ACLItem.Array(), "=", "<>")
	// Without these, an integer compared with a real would be rounded to a real.
	registerComparisons(types.Float4, types.Float8)
	registerComparisons(types.Float8, types.Float4)
}

func registerOrder(k types.Kind) {
	registerComparisons(k, k)
	RegisterScalar(Scalar{Name: "greatest", Args: kindList{k}, Variadic: true, Result: k, New: pickExtreme(1)})
	RegisterScalar(Scalar{Name: "least", Args: kindList{k}, Variadic: true, Result: k, New: pickExtreme(-1)})
}

// comparisonLoop sets out[i] to whether a relation holds between a and b in row
// i, or to the opposite.
type comparisonLoop func(a, b *column.Vector, out []bool, opposite bool)

// registerComparisons derives all six operators, or only those given, from two
// loops, as every order is total.
func registerComparisons(left, right types.Kind, only ...string) {
	var equal, less comparisonLoop = equalValues, lessValues
	switch {
	case left.Layout() == types.IntLayout:
		equal, less = equalInts, lessInts
	case left.Layout() == types.FloatLayout:
		equal, less = equalFloats, lessFloats
	case left.Layout() == types.BytesLayout && !left.HasVariants():
		equal = equalBytes
	}
	register := func(name string, loop comparisonLoop, first int, opposite bool) {
		if only != nil && !slices.Contains(only, name) {
			return
		}
		builtin(name, kindList{left, right}, types.Bool, wholeColumns(func(args []*column.Vector, out *column.Vector) {
			loop(args[first], args[1-first], out.Bools, opposite)
		}))
	}
	register("=", equal, 0, false)
	register("<>", equal, 0, true)
	register("<", less, 0, false)
	register(">=", less, 0, true)
	register(">", less, 1, false)
	register("<=", less, 1, true)
}

func equalInts(a, b *column.Vector, out []bool, opposite bool) {
	simd.EqualInts(out, a.Ints, b.Ints, opposite)
}

func lessInts(a, b *column.Vector, out []bool, opposite bool) {
	simd.LessInts(out, a.Ints, b.Ints, opposite)
}

func equalFloats(a, b *column.Vector, out []bool, opposite bool) {
	simd.EqualFloats(out, a.Floats, b.Floats, opposite)
}

func lessFloats(a, b *column.Vector, out []bool, opposite bool) {
	simd.LessFloats(out, a.Floats, b.Floats, opposite)
}

func equalBytes(a, b *column.Vector, out []bool, opposite bool) {
	if a.Constant {
		a, b = b, a
	}
	if b.Constant && len(out) > 0 && len(b.Bytes(0)) <= wordBytes {
		equalsShort(a, b.Bytes(0), out, opposite)
		return
	}
	for i := range out {
		out[i] = bytes.Equal(a.Bytes(i), b.Bytes(i)) != opposite
	}
}

const wordBytes = 8

// equalsShort compares each row with a value that fits in a word. It has no branch that depends on the outcome.
func equalsShort(v *column.Vector, value []byte, out []bool, opposite bool) {
	var padded [wordBytes]byte
	length := int64(copy(padded[:], value))
	word, mask := binary.LittleEndian.Uint64(padded[:]), uint64(1)<<(8*length)-1
	data, ends, start := v.Data, v.Offsets[1:len(out)+1], v.Offsets[0]
	i := 0
	for ; i < len(ends) && start+wordBytes <= int64(len(data)); i++ {
		differs := (binary.LittleEndian.Uint64(data[start:start+wordBytes])^word)&mask | uint64(ends[i]-start-length)
		out[i], start = (differs == 0) != opposite, ends[i]
	}
	for ; i < len(ends); i++ {
		out[i] = bytes.Equal(v.Bytes(i), value) != opposite
	}
}

func equalValues(a, b *column.Vector, out []bool, opposite bool) {
	for i := range out {
		out[i] = !a.IsNull(i) && !b.IsNull(i) && (column.Compare(a, i, b, i) == 0) != opposite
	}
}

func lessValues(a, b *column.Vector, out []bool, opposite bool) {
	for i := range out {
		out[i] = !a.IsNull(i) && !b.IsNull(i) && (column.Compare(a, i, b, i) < 0) != opposite
	}
}

// pickExtreme is greatest for direction 1 and least for -1. Both pass over
// NULLs and keep the first of equals.
func pickExtreme(direction int) func() Kernel {
	return sharedKernel(func(call *Call, args []*column.Vector, out *column.Vector) {
		for i := range call.Rows {
			best := args[0]
			for _, arg := range args[1:] {
				if !arg.IsNull(i) && (best.IsNull(i) || column.Compare(arg, i, best, i) == direction) {
					best = arg
				}
			}
			out.AppendRow(best, i)
		}
	})
}
