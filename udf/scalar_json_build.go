package udf

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

var (
	errJSONOddArguments = sqlerr.Invalid("argument list must have even number of elements").
				WithHint("The arguments are keys and values in turn.")
	errJSONKeyNotScalar = sqlerr.Invalid("key value must be scalar, not array, composite, or json")
)

func init() {
	anything := kindList{types.Unknown}
	toJSON := perRowWithState(func() rowFunc {
		return buildingJSON(func(dst []byte, r *kernelRow) ([]byte, error) { return appendJSON(dst, r.args[0], r.i, r.Zone), nil })
	})
	builtin("row_to_json", kindList{types.Record}, types.JSON, toJSON)
	for _, k := range arrayElementKinds {
		builtin("array_to_json", kindList{k.Array()}, types.JSON, toJSON)
	}
	for _, k := range (kindList{types.JSON, types.JSONB}) {
		builtin("to_"+k.Name(), anything, k, toJSON)
		for suffix, build := range map[string]jsonBuilder{"_build_array": buildJSONArray, "_build_object": buildJSONObject} {
			newKernel := perRowWithNulls(func() rowFunc { return buildingJSON(build) })
			builtin(k.Name()+suffix, nil, k, newKernel)
			RegisterScalar(Scalar{Name: k.Name() + suffix, Args: anything, Variadic: true, Result: k, New: newKernel})
		}
	}
}

// jsonBuilder appends a row's result as JSON in any layout.
type jsonBuilder func(dst []byte, r *kernelRow) ([]byte, error)

func buildingJSON(build jsonBuilder) rowFunc {
	var text []byte
	return func(r *kernelRow) (err error) {
		if text, err = build(text[:0], r); err != nil {
			return err
		}
		return r.putJSON(text)
	}
}

// putJSON appends a result of type json or jsonb that was put together from parts.
func (r *kernelRow) putJSON(text []byte) error {
	if err := checkRoom(r.out, int64(len(text))); err != nil {
		return err
	}
	if r.out.Type.Kind == types.JSON {
		return r.putBytes(text, nil)
	}
	data, err := types.NormalizeJSONB(r.out.Data, text)
	if err != nil {
		return err
	}
	return r.putBuilt(data)
}

func buildJSONArray(dst []byte, r *kernelRow) ([]byte, error) {
	dst = append(dst, '[')
	for i, arg := range r.args {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		if dst = appendJSON(dst, arg, r.i, r.Zone); len(dst) > maxBuiltValue {
			return dst, errBuiltTooLarge
		}
	}
	return append(dst, ']'), nil
}

func buildJSONObject(dst []byte, r *kernelRow) ([]byte, error) {
	if len(r.args)%2 != 0 {
		return dst, errJSONOddArguments
	}
	dst = append(dst, '{')
	for i := 0; i < len(r.args); i += 2 {
		key := r.args[i]
		switch k := key.Type.Kind; {
		case key.IsNull(r.i) && r.out.Type.Kind == types.JSON:
			return dst, sqlerr.Invalid("argument %d cannot be null", i+1)
		case key.IsNull(r.i):
			return dst, sqlerr.Invalid("argument %d: key must not be null", i+1)
		case k.AsArray().IsArray(), k == types.Record, k == types.JSON, k == types.JSONB:
			return dst, errJSONKeyNotScalar
		case i > 0:
			dst = append(dst, ", "...)
		}
		start := len(dst)
		if dst = appendJSON(dst, key, r.i, r.Zone); dst[start] != '"' {
			dst = quoteJSONTail(dst, start)
		}
		if dst = appendJSON(append(dst, " : "...), r.args[i+1], r.i, r.Zone); len(dst) > maxBuiltValue {
			return dst, errBuiltTooLarge
		}
	}
	return append(dst, '}'), nil
}

// appendJSON appends a value of any type as to_json writes it, and null for a NULL.
func appendJSON(dst []byte, v *column.Vector, row int, zone *time.Location) []byte {
	start := len(dst)
	switch k := v.Type.Kind; {
	case v.IsNull(row):
		return append(dst, "null"...)
	case k == types.JSON, k == types.JSONB:
		return append(dst, v.Bytes(row)...)
	case k == types.Bool:
		return strconv.AppendBool(dst, v.Bools[row])
	case k.IsTextual():
		return types.AppendJSONString(dst, v.Bytes(row))
	case k.AsArray().IsArray():
		dst = append(dst, '[')
		v.LendElements(row, func(elements *column.Vector) {
			for i := range elements.Len() {
				if i > 0 {
					dst = append(dst, ',')
				}
				dst = appendJSON(dst, elements, i, zone)
			}
		})
		return append(dst, ']')
	case k == types.Record:
		return appendJSONRecord(dst, v.Type.Fields, v.Bytes(row), zone)
	case k.IsNumber():
		if dst = v.FormatText(dst, row, zone); isASCIIDigit(dst[len(dst)-1]) { // not NaN or an infinity
			return dst
		}
	case k.IsTimestamp() && !types.IsInfinite(v.Ints[row]):
		dst = v.FormatText(dst, row, zone)
		dst[start+bytes.IndexByte(dst[start:], ' ')] = 'T'
		end := len(bytes.TrimSuffix(dst, []byte(" BC")))
		if sign := dst[end-len("+00")]; sign == '+' || sign == '-' {
			dst = slices.Insert(dst, end, ':', '0', '0')
		}
	default:
		dst = v.FormatText(dst, row, zone)
	}
	return quoteJSONTail(dst, start)
}

func appendJSONRecord(dst []byte, fields types.FieldList, record []byte, zone *time.Location) []byte {
	dst = append(dst, '{')
	for i, value := range column.Fields(record) {
		if i > 0 {
			dst = append(dst, ',')
		}
		start := len(dst)
		if f, others, known := fields.Cut(); known {
			dst, value.Type.Fields, fields = append(dst, f.Name...), f.Type.Fields, others
		} else {
			dst = types.AppendFieldName(dst, i)
		}
		dst = appendJSON(append(quoteJSONTail(dst, start), ':'), value, 0, zone)
	}
	return append(dst, '}')
}

// quoteJSONTail turns dst[start:] into a JSON string.
func quoteJSONTail(dst []byte, start int) []byte {
	end := len(dst)
	return slices.Delete(types.AppendJSONString(dst, dst[start:]), start, end)
}
