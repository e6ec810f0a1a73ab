package udf

import (
	"bytes"
	"math"
	"unicode"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

var (
	errNegativeSubstring = sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
	errFieldZero         = sqlerr.Invalid("field position must not be zero")
)

func init() {
	const text, integer = types.Text, types.Int4
	one, two := kindList{text}, kindList{text, text}

	for _, name := range []string{"length", "char_length", "character_length"} {
		builtin(name, one, integer, perRow(func(r *kernelRow) error { return r.putInt(countChars(r.bytes(0)), nil) }))
		builtin(name, kindList{types.Bpchar}, integer, perRow(func(r *kernelRow) error { return r.putInt(countChars(types.Unpadded(r.bytes(0))), nil) }))
	}
	byteLength := perRow(func(r *kernelRow) error { return r.putInt(int64(len(r.bytes(0))), nil) })
	builtin("octet_length", one, integer, byteLength)
	builtin("octet_length", kindList{types.Bpchar}, integer, byteLength)
	builtin("octet_length", kindList{types.Bytea}, integer, byteLength)
	builtin("length", kindList{types.Bytea}, integer, byteLength)

	builtin("lower", one, text, perRow(func(r *kernelRow) error {
		return r.putAppended(appendInCase(r.out.Data, r.bytes(0), unicode.LowerCase))
	}))
	builtin("upper", one, text, perRow(func(r *kernelRow) error {
		return r.putAppended(appendInCase(r.out.Data, r.bytes(0), unicode.UpperCase))
	}))

	for _, name := range []string{"substring", "substr"} {
		for _, k := range (kindList{text, types.Bytea}) {
			builtin(name, kindList{k, integer}, k, perRow(textSubstring))
			builtin(name, kindList{k, integer, integer}, k, perRow(textSubstring))
		}
	}

	for name, trim := range map[string]func([]byte, string) []byte{"btrim": bytes.Trim, "ltrim": bytes.TrimLeft, "rtrim": bytes.TrimRight} {
		builtin(name, one, text, perRow(func(r *kernelRow) error { return r.putBytes(trim(r.bytes(0), " "), nil) }))
		builtin(name, two, text, perRowWithState(func() rowFunc {
			cutset := preparedArg[string]{prepare: func(set []byte) (string, error) { return string(set), nil }}
			return func(r *kernelRow) error {
				set, err := cutset.get(r, 1)
				return r.putBytes(trim(r.bytes(0), set), err)
			}
		}))
	}

	builtin("left", kindList{text, integer}, text, perRow(textLeft))
	builtin("right", kindList{text, integer}, text, perRow(textRight))
	builtin("position", two, integer, perRow(textPosition))
	builtin("strpos", two, integer, perRow(textPosition))
	builtin("starts_with", two, types.Bool, perRow(func(r *kernelRow) error { return r.putBool(bytes.HasPrefix(r.bytes(0), r.bytes(1)), nil) }))
	builtin("replace", kindList{text, text, text}, text, perRow(textReplace))
	builtin("split_part", kindList{text, text, integer}, text, perRow(textSplitPart))
	builtin("repeat", kindList{text, integer}, text, perRow(textRepeat))

	builtin("||", two, text, perRow(joinBytes))
	builtin("||", kindList{types.Bytea, types.Bytea}, types.Bytea, perRow(joinBytes))
	builtin("||", kindList{text, types.Unknown}, text, perRow(joinAsText))
	builtin("||", kindList{types.Unknown, text}, text, perRow(joinAsText))
	RegisterScalar(Scalar{Name: "concat", Args: kindList{types.Unknown}, Variadic: true, Result: text, New: sharedKernel(concatColumns)})
}

func countChars(text []byte) int64 {
	var n int64
	for _, c := range text {
		if utf8.RuneStart(c) {
			n++
		}
	}
	return n
}

// appendInCase maps each character by Unicode's simple rules, as the locale C.UTF-8 does.
func appendInCase(dst, text []byte, to int) []byte {
	changed := byte('A')
	if to == unicode.UpperCase {
		changed = 'a'
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c-changed < 26:
			dst = append(dst, c^('a'-'A'))
		case c < utf8.RuneSelf:
			dst = append(dst, c)
		default:
			r, size := utf8.DecodeRune(text[i:])
			dst = utf8.AppendRune(dst, unicode.To(to, r))
			i += size - 1
		}
	}
	return dst
}

func textSubstring(r *kernelRow) error {
	text, from, to := r.bytes(0), r.int(1), int64(math.MaxInt64)
	if len(r.args) > 2 {
		if r.int(2) < 0 {
			return errNegativeSubstring
		}
		to = from + r.int(2)
	}
	from = max(from, 1)
	text = text[offsetIn(r.out.Type.Kind, text, from-1):]
	return r.putBytes(text[:offsetIn(r.out.Type.Kind, text, to-from)], nil)
}

func textLeft(r *kernelRow) error {
	text, keep := r.bytes(0), r.int(1)
	if keep < 0 {
		keep += countChars(text)
	}
	return r.putBytes(text[:types.CharOffset(text, keep)], nil)
}

func textRight(r *kernelRow) error {
	text, skip := r.bytes(0), -r.int(1)
	if skip <= 0 {
		skip += countChars(text)
	}
	return r.putBytes(text[types.CharOffset(text, skip):], nil)
}

func textPosition(r *kernelRow) error {
	before, _, found := bytes.Cut(r.bytes(0), r.bytes(1))
	if !found {
		return r.putInt(0, nil)
	}
	return r.putInt(countChars(before)+1, nil)
}

func textReplace(r *kernelRow) error {
	text, from, to := r.bytes(0), r.bytes(1), r.bytes(2)
	if len(from) == 0 {
		return r.putBytes(text, nil)
	}
	count := bytes.Count(text, from)
	if err := checkRoom(r.out, int64(len(text))+int64(count)*int64(len(to)-len(from))); err != nil {
		return err
	}
	data := r.out.Data
	for range count {
		var before []byte
		before, text, _ = bytes.Cut(text, from)
		data = append(append(data, before...), to...)
	}
	return r.putAppended(append(data, text...))
}

func textSplitPart(r *kernelRow) error {
	text, delimiter, field := r.bytes(0), r.bytes(1), r.int(2)
	switch {
	case field == 0:
		return errFieldZero
	case len(delimiter) == 0 && (field == 1 || field == -1):
		return r.putBytes(text, nil)
	case len(delimiter) == 0:
		return r.putBytes(nil, nil)
	case field < 0:
		field += int64(bytes.Count(text, delimiter)) + 2
	}
	var part []byte
	for ; field > 0 && len(text) > 0; field-- {
		part, text, _ = bytes.Cut(text, delimiter)
	}
	if field != 0 {
		part = nil
	}
	return r.putBytes(part, nil)
}

func textRepeat(r *kernelRow) error {
	text := r.bytes(0)
	size := int64(len(text)) * max(r.int(1), 0)
	if err := checkRoom(r.out, size); err != nil {
		return err
	}
	data := r.out.Data
	for ; size > 0; size -= int64(len(text)) {
		data = append(data, text...)
	}
	return r.putAppended(data)
}

func joinBytes(r *kernelRow) error {
	a, b := r.bytes(0), r.bytes(1)
	if err := checkRoom(r.out, int64(len(a))+int64(len(b))); err != nil {
		return err
	}
	return r.putAppended(append(append(r.out.Data, a...), b...))
}

func joinAsText(r *kernelRow) error {
	r.out.Data = r.appendAsText(r.appendAsText(r.out.Data, 0), 1)
	if err := checkRoom(r.out, 0); err != nil {
		return err
	}
	return r.putAppended(r.out.Data)
}

// concatColumns joins the text forms of the arguments that are not NULL.
func concatColumns(call *Call, args []*column.Vector, out *column.Vector) {
	for i := range call.Rows {
		var err error
		for _, arg := range args {
			if err == nil && !arg.IsNull(i) {
				out.Data = arg.FormatText(out.Data, i, call.Zone)
				err = checkRoom(out, 0)
			}
		}
		if err != nil {
			failRow(call, out, err)
		} else {
			out.EndBytes()
		}
	}
}
