package udf

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// The functions named mysql_* are what the MySQL dialect is lowered to where no
// function of PostgreSQL has MySQL's meaning. Stored plans refer to them by name.

var (
	errMySQLQuotient = sqlerr.New(sqlerr.NumericOutOfRange, "bigint out of range")
	errMySQLOverflow = sqlerr.New(sqlerr.NumericOutOfRange, "value out of range: overflow")
	errMySQLBits     = sqlerr.Unsupported("a bit operation on a negative number", "Use numbers from 0 to 2^63 - 1.")
	errMySQLBytes    = sqlerr.New(sqlerr.InvalidEncoding, `invalid byte sequence for encoding "UTF8"`)
	errMySQLQuoted   = sqlerr.New(sqlerr.InvalidText, "invalid JSON string")
)

func init() {
	const text, bigint = types.Text, types.Int8
	builtin("mysql_truth", kindList{types.Bool}, types.Bool, copyColumn)
	builtin("mysql_truth", kindList{types.Float8}, types.Bool, perRow(func(r *kernelRow) error { return r.putBool(r.float(0) != 0, nil) }))
	builtin("mysql_truth", kindList{types.Numeric}, types.Bool, perRow(func(r *kernelRow) error { return r.putBool(r.decimal(0).Sign() != 0, nil) }))
	registerMySQLDivisions()
	for name, f := range map[string]func(a, b int64) int64{
		"mysql_bit_and": func(a, b int64) int64 { return a & b },
		"mysql_bit_or":  func(a, b int64) int64 { return a | b },
		"mysql_bit_xor": func(a, b int64) int64 { return a ^ b },
	} {
		builtin(name, kindList{bigint, bigint}, bigint, perRow(func(r *kernelRow) error {
			if r.int(0)|r.int(1) < 0 {
				return errMySQLBits // MySQL's result is unsigned
			}
			return r.putInt(f(r.int(0), r.int(1)), nil)
		}))
	}

	builtin("mysql_text", kindList{types.Unknown}, text, perRow(mysqlText))
	RegisterScalar(Scalar{Name: "mysql_concat", Args: kindList{text}, Variadic: true, Result: text, New: perRow(mysqlConcat)})
	builtin("mysql_substring", kindList{text, bigint}, text, perRow(mysqlSubstring))
	builtin("mysql_substring", kindList{text, bigint, bigint}, text, perRow(mysqlSubstring))
	builtin("mysql_substring_index", kindList{text, text, bigint}, text, perRow(mysqlSubstringIndex))
	builtin("mysql_locate", kindList{text, text}, bigint, perRow(mysqlLocate))
	builtin("mysql_locate", kindList{text, text, bigint}, bigint, perRow(mysqlLocate))
	builtin("mysql_right", kindList{text, bigint}, text, perRow(func(r *kernelRow) error {
		s := r.bytes(0)
		return r.putBytes(s[types.CharOffset(s, countChars(s)-max(r.int(1), 0)):], nil)
	}))
	builtin("mysql_json_unquote", kindList{text}, text, perRow(mysqlUnquote))
}

// registerMySQLDivisions adds /, DIV and %, which give NULL for a divisor of zero.
func registerMySQLDivisions() {
	register := func(name string, k, result types.Kind, f rowFunc) {
		builtin(name, kindList{k, k}, result, perRow(func(r *kernelRow) error {
			if k == types.Float8 && r.float(1) == 0 ||
				k == types.Numeric && r.decimal(1).IsFinite() && r.decimal(1).Sign() == 0 ||
				k != types.Float8 && k != types.Numeric && r.int(1) == 0 {
				r.out.AppendNull()
				return nil
			}
			return f(r)
		}))
	}
	// Each kind of integer has overloads of its own, or it would be taken for a double.
	for _, k := range (kindList{types.Int2, types.Int4, types.Int8}) {
		builtin("mysql_truth", kindList{k}, types.Bool, perRow(func(r *kernelRow) error { return r.putBool(r.int(0) != 0, nil) }))
		register("mysql_divide", k, types.Numeric, func(r *kernelRow) error {
			return r.putDecimal(types.DecimalFromInt(r.int(0)).Div(types.DecimalFromInt(r.int(1))))
		})
		register("mysql_div", k, types.Int8, func(r *kernelRow) error {
			if r.int(0) == math.MinInt64 && r.int(1) == -1 {
				return errMySQLQuotient
			}
			return r.putInt(r.int(0)/r.int(1), nil)
		})
		register("mysql_mod", k, k, func(r *kernelRow) error { return r.putInt(r.int(0)%r.int(1), nil) })
	}

	register("mysql_divide", types.Numeric, types.Numeric, func(r *kernelRow) error { return r.putDecimal(r.decimal(0).Div(r.decimal(1))) })
	register("mysql_div", types.Numeric, types.Int8, func(r *kernelRow) error { return r.putInt(mysqlWholeQuotient(r.decimal(0), r.decimal(1))) })
	register("mysql_mod", types.Numeric, types.Numeric, func(r *kernelRow) error { return r.putDecimal(r.decimal(0).Mod(r.decimal(1))) })

	register("mysql_divide", types.Float8, types.Float8, func(r *kernelRow) error {
		quotient := r.float(0) / r.float(1)
		if math.IsInf(quotient, 0) && !math.IsInf(r.float(0), 0) {
			return errMySQLOverflow
		}
		return r.putFloat(quotient, nil)
	})
	register("mysql_div", types.Float8, types.Int8, func(r *kernelRow) error {
		return r.putInt(mysqlWholeQuotient(types.DecimalFromFloat(r.float(0), types.Float8), types.DecimalFromFloat(r.float(1), types.Float8)))
	})
	register("mysql_mod", types.Float8, types.Float8, func(r *kernelRow) error { return r.putFloat(math.Mod(r.float(0), r.float(1)), nil) })
}

// mysqlWholeQuotient takes off the remainder first, so that the division does not round.
func mysqlWholeQuotient(a, b types.Decimal) (int64, error) {
	d, err := a.Mod(b)
	if err == nil {
		d, err = a.Sub(d)
	}
	if err == nil {
		d, err = d.Div(b)
	}
	if err != nil {
		return 0, err
	}
	if quotient, ok := d.Int64(); ok {
		return quotient, nil
	}
	return 0, errMySQLQuotient
}

// mysqlText is the conversion that MySQL makes where it wants a string.
func mysqlText(r *kernelRow) error {
	switch arg := r.args[0]; arg.Type.Kind {
	case types.Bool:
		if arg.Bools[r.i] {
			return r.putAppended(append(r.out.Data, '1'))
		}
		return r.putAppended(append(r.out.Data, '0'))
	case types.Bytea:
		if !utf8.Valid(r.bytes(0)) || bytes.IndexByte(r.bytes(0), 0) >= 0 {
			return errMySQLBytes
		}
		return r.putBytes(r.bytes(0), nil)
	case types.Timestamptz:
		text := arg.FormatText(r.out.Data, r.i, r.Zone)
		if start := len(r.out.Data); !types.IsInfinite(r.int(0)) {
			text = text[:start+bytes.LastIndexAny(text[start:], "+-")] // without the offset
		}
		return r.putAppended(text)
	default:
		return r.putAppended(arg.FormatText(r.out.Data, r.i, r.Zone))
	}
}

func mysqlConcat(r *kernelRow) error {
	var size int64
	for arg := range r.args {
		size += int64(len(r.bytes(arg)))
	}
	if err := checkRoom(r.out, size); err != nil {
		return err
	}
	data := r.out.Data
	for arg := range r.args {
		data = append(data, r.bytes(arg)...)
	}
	return r.putAppended(data)
}

// mysqlSubstring counts a negative position from the end. One outside the text,
// or zero, gives the empty string.
func mysqlSubstring(r *kernelRow) error {
	text, from := r.bytes(0), r.int(1)
	if from < 0 {
		from += countChars(text) + 1
	}
	if from <= 0 {
		return r.putBytes(nil, nil)
	}
	text = text[types.CharOffset(text, from-1):]
	if len(r.args) > 2 {
		text = text[:types.CharOffset(text, r.int(2))]
	}
	return r.putBytes(text, nil)
}

// mysqlSubstringIndex keeps the first fields of a text or, for a negative count, the last.
func mysqlSubstringIndex(r *kernelRow) error {
	text, delimiter, count := r.bytes(0), r.bytes(1), r.int(2)
	if count == 0 || len(delimiter) == 0 {
		return r.putBytes(nil, nil)
	}
	if count > 0 {
		end := -len(delimiter)
		for ; count > 0; count-- {
			next := bytes.Index(text[end+len(delimiter):], delimiter)
			if next < 0 {
				return r.putBytes(text, nil)
			}
			end += len(delimiter) + next
		}
		return r.putBytes(text[:end], nil)
	}
	start := len(text)
	for ; count < 0; count++ {
		if start = bytes.LastIndex(text[:start], delimiter); start < 0 {
			return r.putBytes(text, nil)
		}
	}
	return r.putBytes(text[start+len(delimiter):], nil)
}

func mysqlLocate(r *kernelRow) error {
	wanted, text, from := r.bytes(0), r.bytes(1), int64(1)
	if len(r.args) > 2 {
		from = r.int(2)
	}
	if from < 1 || from > countChars(text)+1 {
		return r.putInt(0, nil)
	}
	before, _, found := bytes.Cut(text[types.CharOffset(text, from-1):], wanted)
	if !found {
		return r.putInt(0, nil)
	}
	return r.putInt(from+countChars(before), nil)
}

// mysqlUnquote reads a JSON string, and leaves any other text as it is.
func mysqlUnquote(r *kernelRow) error {
	text := r.bytes(0)
	switch {
	case len(text) < 2 || text[0] != '"' || text[len(text)-1] != '"':
		return r.putBytes(text, nil)
	case bytes.IndexByte(text, '\\') < 0:
		return r.putBytes(text[1:len(text)-1], nil)
	}
	var unquoted string
	if json.Unmarshal(text, &unquoted) != nil || strings.IndexByte(unquoted, 0) >= 0 {
		return errMySQLQuoted
	}
	return r.putAppended(append(r.out.Data, unquoted...))
}
