package udf

import "github.com/headwater-sql/headwater/sql/types"

func init() {
	type decimal = types.Decimal
	const k = types.Numeric
	for name, f := range map[string]func(a, b decimal) (decimal, error){
		"+": decimal.Add, "-": decimal.Sub, "*": decimal.Mul, "/": decimal.Div, "%": decimal.Mod, "mod": decimal.Mod,
		"^": decimal.Pow, "power": decimal.Pow, "pow": decimal.Pow,
		"log": func(base, x decimal) (decimal, error) { return x.Log(base) },
	} {
		builtin(name, kindList{k, k}, k, perRow(func(r *kernelRow) error { return r.putDecimal(f(r.decimal(0), r.decimal(1))) }))
	}
	for name, f := range map[string]func(decimal) (decimal, error){
		"-":     func(d decimal) (decimal, error) { return d.Neg(), nil },
		"abs":   func(d decimal) (decimal, error) { return d.Abs(), nil },
		"floor": numericToWhole(-1), "ceil": numericToWhole(1), "ceiling": numericToWhole(1),
		"sign": numericSign, "sqrt": decimal.Sqrt, "exp": decimal.Exp,
		"ln": decimal.Ln, "log": numericLog10, "log10": numericLog10,
	} {
		builtin(name, kindList{k}, k, perRow(func(r *kernelRow) error { return r.putDecimal(f(r.decimal(0))) }))
	}
	for name, f := range map[string]func(decimal, int32) decimal{"round": decimal.Round, "trunc": decimal.Trunc} {
		rescale := perRow(func(r *kernelRow) error {
			var scale int32
			if len(r.args) > 1 {
				scale = int32(r.int(1))
			}
			d := f(r.decimal(0), scale)
			return r.putDecimal(d, d.Check())
		})
		builtin(name, kindList{k}, k, rescale)
		builtin(name, kindList{k, types.Int4}, k, rescale)
	}
	builtin("+", kindList{k}, k, copyColumn)
}

// numericToWhole is ceil for direction 1 and floor for -1.
func numericToWhole(direction int) func(types.Decimal) (types.Decimal, error) {
	return func(d types.Decimal) (types.Decimal, error) {
		whole := d.Trunc(0)
		if d.Cmp(whole) == direction {
			return whole.Add(types.DecimalFromInt(int64(direction)))
		}
		return whole, nil
	}
}

func numericSign(d types.Decimal) (types.Decimal, error) {
	if d.IsNaN() {
		return d, nil
	}
	return types.DecimalFromInt(int64(d.Sign())), nil
}

func numericLog10(d types.Decimal) (types.Decimal, error) { return d.Log(types.DecimalFromInt(10)) }
