package udf

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// sizeUnits each hold 1,024 of the one before.
var sizeUnits = []string{"bytes", "kB", "MB", "GB", "TB", "PB"}

func init() {
	builtin("pg_size_pretty", kindList{types.Int8}, types.Text, perRow(func(r *kernelRow) error { return r.putSize(types.DecimalFromInt(r.int(0))) }))
	builtin("pg_size_pretty", kindList{types.Numeric}, types.Text, perRow(func(r *kernelRow) error { return r.putSize(r.decimal(0)) }))
	builtin("pg_size_bytes", kindList{types.Text}, types.Int8, perRow(func(r *kernelRow) error { return r.putInt(parseSize(r.bytes(0))) }))
}

// putSize shows a size in the first unit that brings it below 10,240.
func (r *kernelRow) putSize(size types.Decimal) (err error) {
	limit, shown, unit := types.DecimalFromInt(10*1024), size, 0
	for ; shown.Abs().Cmp(limit) >= 0 && unit < len(sizeUnits)-1; unit++ {
		// Ten halvings have ten decimal places, so this is exact.
		if size, err = size.Trunc(0).Mul(types.DecimalFromSmall(9765625, 10)); err != nil {
			return err
		}
		shown = size.Round(0)
	}
	return r.putAppended(append(append(shown.AppendText(r.out.Data), ' '), sizeUnits[unit]...))
}

var sizeSyntax = regexp.MustCompile(`^\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)`)

func parseSize(text []byte) (int64, error) {
	invalid := func() *sqlerr.Error { return sqlerr.Invalid(`invalid size: "%.256s"`, text) }
	number := sizeSyntax.Find(text)
	if number == nil {
		return 0, invalid()
	}
	size, err := types.ParseDecimal(number)
	if err != nil {
		return 0, err
	}
	name := string(bytes.TrimSpace(text[len(number):]))
	for i, unit := range sizeUnits {
		if name == "" || strings.EqualFold(name, unit) {
			if size, err = size.Mul(types.DecimalFromInt(1 << (10 * i))); err != nil {
				return 0, err
			}
			return intWidthOf(types.Int8).check(size.Int64())
		}
	}
	return 0, invalid().WithHint("The units are %s.", strings.Join(sizeUnits, ", "))
}
