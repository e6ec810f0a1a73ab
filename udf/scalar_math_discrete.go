package udf

import (
	"math"
	"math/big"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

var (
	errBucketCount    = sqlerr.New(sqlerr.InvalidWidthBucket, "count must be greater than zero")
	errBucketNaN      = sqlerr.New(sqlerr.InvalidWidthBucket, "operand, lower bound, and upper bound cannot be NaN")
	errBucketInfinite = sqlerr.New(sqlerr.InvalidWidthBucket, "lower and upper bounds must be finite")
	errBucketEmpty    = sqlerr.New(sqlerr.InvalidWidthBucket, "lower bound cannot equal upper bound")
)

func init() {
	const numeric, double, integer = types.Numeric, types.Float8, types.Int4
	for k, bits := range map[types.Kind]int64{types.Int2: 16, integer: 32, types.Int8: 64} {
		one, two, shift := kindList{k}, kindList{k, k}, kindList{k, integer}
		// As processors do, a shift takes only the low bits of its count.
		spare, countMask := 64-bits, max(bits, 32)-1
		builtin("&", two, k, combineInts(func(a, b int64) int64 { return a & b }))
		builtin("|", two, k, combineInts(func(a, b int64) int64 { return a | b }))
		builtin("#", two, k, combineInts(func(a, b int64) int64 { return a ^ b }))
		builtin("<<", shift, k, combineInts(func(a, n int64) int64 { return a << (n & countMask) << spare >> spare }))
		builtin(">>", shift, k, combineInts(func(a, n int64) int64 { return a >> (n & countMask) }))
		builtin("~", one, k, perRow(func(r *kernelRow) error { return r.putInt(^r.int(0), nil) }))
	}
	for _, k := range (kindList{types.Int2, integer, types.Int8, types.Float4, double, numeric}) {
		// abs is looked up late, because it may not be registered yet.
		builtin("@", kindList{k}, k, func() Kernel { return FindScalar("abs", kindList{k}).New() })
	}
	for _, k := range (kindList{integer, types.Int8}) {
		width := intWidthOf(k)
		builtin("gcd", kindList{k, k}, k, perRow(func(r *kernelRow) error {
			divisor := greatestCommonDivisor(r.int(0), r.int(1))
			return r.putInt(width.check(divisor, divisor >= 0))
		}))
		builtin("lcm", kindList{k, k}, k, perRow(func(r *kernelRow) error {
			if r.int(0) == 0 || r.int(1) == 0 {
				return r.putInt(0, nil)
			}
			multiple, fits := types.MulInts(r.int(0)/greatestCommonDivisor(r.int(0), r.int(1)), r.int(1))
			return r.putInt(width.check(max(multiple, -multiple), fits && multiple != math.MinInt64))
		}))
	}
	for name, f := range map[string]func(a, b types.Decimal) (types.Decimal, error){"div": numericDiv, "gcd": numericGCD, "lcm": numericLCM} {
		builtin(name, kindList{numeric, numeric}, numeric, perRow(func(r *kernelRow) error { return r.putDecimal(f(r.decimal(0), r.decimal(1))) }))
	}
	builtin("trim_scale", kindList{numeric}, numeric, perRow(func(r *kernelRow) error { return r.putDecimal(r.decimal(0).Canonical(), nil) }))
	builtin("scale", kindList{numeric}, integer, perRow(func(r *kernelRow) error {
		if d := r.decimal(0); d.IsFinite() {
			return r.putInt(int64(d.Scale()), nil)
		}
		return r.putNoValue()
	}))
	width := intWidthOf(integer)
	for k, bucket := range map[types.Kind]func(*kernelRow) (int64, error){double: floatBucket, numeric: numericBucket} {
		builtin("width_bucket", kindList{k, k, k, integer}, integer, perRow(func(r *kernelRow) error {
			if r.int(3) <= 0 {
				return errBucketCount
			}
			n, err := bucket(r)
			if err != nil {
				return err
			}
			return r.putInt(width.check(n, true))
		}))
	}
	for name, null := range map[string]bool{"num_nulls": true, "num_nonnulls": false} {
		RegisterScalar(Scalar{Name: name, Args: kindList{types.Unknown}, Variadic: true, Result: integer, New: sharedKernel(countArguments(null))})
	}
}

func combineInts(f func(a, b int64) int64) func() Kernel {
	return wholeColumns(func(args []*column.Vector, out *column.Vector) {
		for i := range out.Ints {
			out.Ints[i] = f(args[0].Ints[i], args[1].Ints[i])
		}
	})
}

func countArguments(null bool) Kernel {
	return func(call *Call, args []*column.Vector, out *column.Vector) {
		for i := range call.Rows {
			var n int64
			for _, arg := range args {
				if arg.IsNull(i) == null {
					n++
				}
			}
			out.AppendInt(n)
		}
	}
}

// greatestCommonDivisor is negative only if the result does not fit.
func greatestCommonDivisor(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}

// commonScale returns the coefficients of two finite numerics at the larger of their scales.
func commonScale(a, b types.Decimal) (x, y *big.Int, scale int32) {
	scale = max(a.Scale(), b.Scale())
	x, _ = a.Round(scale).Big()
	y, _ = b.Round(scale).Big()
	return x, y, scale
}

func numericDiv(a, b types.Decimal) (types.Decimal, error) {
	if !a.IsFinite() || !b.IsFinite() || b.Sign() == 0 {
		return a.Div(b)
	}
	x, y, _ := commonScale(a, b)
	quotient := types.DecimalFromBig(new(big.Int).Quo(x, y), 0)
	return quotient, quotient.Check()
}

func numericGCD(a, b types.Decimal) (types.Decimal, error) {
	if !a.IsFinite() || !b.IsFinite() {
		return types.DecimalNaN(), nil
	}
	x, y, scale := commonScale(a, b)
	return types.DecimalFromBig(new(big.Int).GCD(nil, nil, x, y), scale), nil
}

func numericLCM(a, b types.Decimal) (types.Decimal, error) {
	if !a.IsFinite() || !b.IsFinite() {
		return types.DecimalNaN(), nil
	}
	x, y, scale := commonScale(a, b)
	multiple := new(big.Int).Mul(x, y)
	if multiple.Sign() != 0 {
		multiple.Abs(multiple).Quo(multiple, new(big.Int).GCD(nil, nil, x, y))
	}
	result := types.DecimalFromBig(multiple, scale)
	return result, result.Check()
}

func floatBucket(r *kernelRow) (int64, error) {
	x, low, high, count := r.float(0), r.float(1), r.float(2), r.int(3)
	if low > high {
		x, low, high = -x, -low, -high
	}
	switch {
	case math.IsNaN(x), math.IsNaN(low), math.IsNaN(high):
		return 0, errBucketNaN
	case isFloatInf(low), isFloatInf(high):
		return 0, errBucketInfinite
	case low == high:
		return 0, errBucketEmpty
	case x < low:
		return 0, nil
	case x >= high:
		return count + 1, nil
	}
	if isFloatInf(float64(count) * (high - low)) {
		x, low, high = x*0x1p-33, low*0x1p-33, high*0x1p-33
	}
	// As in PostgreSQL 15, a value within rounding of the upper bound counts as beyond it.
	return int64(float64(count)*(x-low)/(high-low) + 1), nil
}

func numericBucket(r *kernelRow) (int64, error) {
	x, low, high, count := r.decimal(0), r.decimal(1), r.decimal(2), r.int(3)
	direction := high.Cmp(low)
	switch {
	case x.IsNaN(), low.IsNaN(), high.IsNaN():
		return 0, errBucketNaN
	case !low.IsFinite(), !high.IsFinite():
		return 0, errBucketInfinite
	case direction == 0:
		return 0, errBucketEmpty
	case x.Cmp(low) == -direction:
		return 0, nil
	case x.Cmp(high) != -direction:
		return count + 1, nil
	}
	offset, err := x.Sub(low)
	if err != nil {
		return 0, err
	}
	extent, err := high.Sub(low)
	if err != nil {
		return 0, err
	}
	part, whole, _ := commonScale(offset, extent)
	scaled := new(big.Int).Mul(part, big.NewInt(count))
	return scaled.Quo(scaled, whole).Int64() + 1, nil
}
