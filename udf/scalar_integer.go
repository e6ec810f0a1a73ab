package udf

import (
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	for _, k := range (kindList{types.Int2, types.Int4, types.Int8}) {
		width, one, two := intWidthOf(k), kindList{k}, kindList{k, k}
		builtin("+", two, k, width.operator(addIntColumns, types.AddInts))
		builtin("-", two, k, width.operator(subIntColumns, types.SubInts))
		builtin("*", two, k, width.operator(mulIntColumns, types.MulInts))
		builtin("/", two, k, width.division(divIntColumns, intQuotient))
		builtin("%", two, k, width.division(modIntColumns, intRemainder))
		builtin("mod", two, k, width.division(modIntColumns, intRemainder))
		builtin("+", one, k, copyColumn)
		builtin("-", one, k, perRow(func(r *kernelRow) error {
			return r.putInt(width.check(types.SubInts(0, r.int(0))))
		}))
		builtin("abs", one, k, perRow(func(r *kernelRow) error {
			size := max(r.int(0), -r.int(0))
			return r.putInt(width.check(size, size >= 0))
		}))
	}
}

// intWidth is the range of an integer kind. Columns hold all of them in 64 bits.
type intWidth struct {
	largest  int64
	errRange error
}

func intWidthOf(k types.Kind) intWidth {
	return intWidth{types.MaxInt(k), sqlerr.New(sqlerr.NumericOutOfRange, "%s out of range", k)}
}

// check takes a result and whether it fits in 64 bits.
func (w intWidth) check(x int64, fits bool) (int64, error) {
	if !fits || x > w.largest || x < ^w.largest {
		return 0, w.errRange
	}
	return x, nil
}

// intColumnLoop applies an operator to whole columns. It returns the union of
// the bits that the results need, or a negative number if one has no result.
type intColumnLoop func(a, b, out []int64) (used int64)

func (w intWidth) fastPath(loop intColumnLoop, careful rowFunc) func() Kernel {
	return withFastPath(func(args []*column.Vector, out *column.Vector) bool {
		return loop(args[0].Ints, args[1].Ints, out.Ints)&^w.largest == 0
	}, perRow(careful))
}

func (w intWidth) operator(loop intColumnLoop, op func(a, b int64) (int64, bool)) func() Kernel {
	return w.fastPath(loop, func(r *kernelRow) error { return r.putInt(w.check(op(r.int(0), r.int(1)))) })
}

func (w intWidth) division(loop intColumnLoop, op func(a, b int64) (int64, bool)) func() Kernel {
	return w.fastPath(loop, func(r *kernelRow) error {
		if r.int(1) == 0 {
			return types.ErrDivisionByZero
		}
		return r.putInt(w.check(op(r.int(0), r.int(1))))
	})
}

func intQuotient(a, b int64) (int64, bool) {
	if b == -1 {
		return types.SubInts(0, a)
	}
	return a / b, true
}

func intRemainder(a, b int64) (int64, bool) { return a % b, true }

// bitsUsed returns x without the copies of its sign.
func bitsUsed(x int64) int64 { return x ^ x>>63 }

func addIntColumns(a, b, out []int64) (used int64) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		sum, ok := types.AddInts(a[i], b[i])
		if !ok {
			return -1
		}
		out[i], used = sum, used|bitsUsed(sum)
	}
	return used
}

func subIntColumns(a, b, out []int64) (used int64) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		difference, ok := types.SubInts(a[i], b[i])
		if !ok {
			return -1
		}
		out[i], used = difference, used|bitsUsed(difference)
	}
	return used
}

func mulIntColumns(a, b, out []int64) (used int64) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		product, ok := types.MulInts(a[i], b[i])
		if !ok {
			return -1
		}
		out[i], used = product, used|bitsUsed(product)
	}
	return used
}

func divIntColumns(a, b, out []int64) (used int64) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		if b[i] == 0 || b[i] == -1 {
			return -1
		}
		out[i] = a[i] / b[i]
	}
	return 0 // no quotient is larger than its dividend
}

func modIntColumns(a, b, out []int64) (used int64) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		if b[i] == 0 {
			return -1
		}
		out[i] = a[i] % b[i]
	}
	return 0
}
