package udf

import (
	"math"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

var (
	errResultOverflow  = sqlerr.New(sqlerr.NumericOutOfRange, "value out of range: overflow")
	errResultUnderflow = sqlerr.New(sqlerr.NumericOutOfRange, "value out of range: underflow")
)

func init() {
	const single, double = types.Float4, types.Float8
	for _, signature := range [][3]types.Kind{
		{single, single, single}, {single, double, double}, {double, single, double}, {double, double, double},
	} {
		args, result := signature[:2], signature[2]
		builtin("+", args, result, floatOperator(result, addFloatColumns, floatSumOf))
		builtin("-", args, result, floatOperator(result, subFloatColumns, floatDifference))
		builtin("*", args, result, floatOperator(result, mulFloatColumns, floatProduct))
		builtin("/", args, result, floatOperator(result, divFloatColumns, floatQuotient))
	}
	for _, k := range (kindList{single, double}) {
		builtin("+", kindList{k}, k, copyColumn)
		builtin("-", kindList{k}, k, mapFloats(func(x float64) float64 { return -x }))
		builtin("abs", kindList{k}, k, mapFloats(math.Abs))
	}
}

// floatOperator builds an operator from a loop over columns, which reports
// whether all its results are plainly right, and a function for doubtful rows.
// A real is computed as a double and then rounded. For these four operators
// that gives the same as computing in single precision.
func floatOperator(result types.Kind, loop func(a, b, out []float64) bool, op func(a, b float64) (float64, error)) func() Kernel {
	return withFastPath(func(args []*column.Vector, out *column.Vector) bool {
		return loop(args[0].Floats, args[1].Floats, out.Floats) && (result == types.Float8 || narrowFloatColumn(out.Floats))
	}, perRow(func(r *kernelRow) error {
		x, err := op(r.float(0), r.float(1))
		if err == nil && result == types.Float4 {
			x, err = narrowToReal(x)
		}
		return r.putFloat(x, err)
	}))
}

// mapFloats makes kernels from a function that cannot fail.
func mapFloats(f func(float64) float64) func() Kernel {
	return wholeColumns(func(args []*column.Vector, out *column.Vector) {
		for i, x := range args[0].Floats[:len(out.Floats)] {
			out.Floats[i] = f(x)
		}
	})
}

func isFloatInf(x float64) bool { return math.Abs(x) > math.MaxFloat64 }

// checkFloatRange refuses an infinity or a zero that the operands do not account for.
func checkFloatRange(x float64, mayBeInf, mayBeZero bool) (float64, error) {
	switch {
	case isFloatInf(x) && !mayBeInf:
		return 0, errResultOverflow
	case x == 0 && !mayBeZero:
		return 0, errResultUnderflow
	default:
		return x, nil
	}
}

func narrowToReal(x float64) (float64, error) {
	return checkFloatRange(float64(float32(x)), isFloatInf(x), x == 0)
}

func floatSumOf(a, b float64) (float64, error) {
	return checkFloatRange(a+b, isFloatInf(a) || isFloatInf(b), true)
}

func floatDifference(a, b float64) (float64, error) { return floatSumOf(a, -b) }

func floatProduct(a, b float64) (float64, error) {
	return checkFloatRange(a*b, isFloatInf(a) || isFloatInf(b), a == 0 || b == 0)
}

func floatQuotient(a, b float64) (float64, error) {
	if b == 0 && !math.IsNaN(a) {
		return 0, types.ErrDivisionByZero
	}
	return checkFloatRange(a/b, isFloatInf(a), a == 0 || isFloatInf(b))
}

func narrowFloatColumn(values []float64) bool {
	for i, x := range values {
		narrow := float64(float32(x))
		if isFloatInf(narrow) || narrow == 0 && x != 0 {
			return false
		}
		values[i] = narrow
	}
	return true
}

func addFloatColumns(a, b, out []float64) bool {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		if out[i] = a[i] + b[i]; isFloatInf(out[i]) {
			return false
		}
	}
	return true
}

func subFloatColumns(a, b, out []float64) bool {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		if out[i] = a[i] - b[i]; isFloatInf(out[i]) {
			return false
		}
	}
	return true
}

func mulFloatColumns(a, b, out []float64) bool {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		if out[i] = a[i] * b[i]; isFloatInf(out[i]) || out[i] == 0 && a[i] != 0 && b[i] != 0 {
			return false
		}
	}
	return true
}

func divFloatColumns(a, b, out []float64) bool {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		if out[i] = a[i] / b[i]; b[i] == 0 || isFloatInf(out[i]) || out[i] == 0 && a[i] != 0 {
			return false
		}
	}
	return true
}
