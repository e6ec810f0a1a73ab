package udf

import (
	"bytes"
	"math"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	const text, bytea, integer = types.Text, types.Bytea, types.Int4
	one := kindList{text}
	for _, args := range []kindList{{text, integer}, {text, integer, text}} {
		builtin("lpad", args, text, perRow(textPad(true)))
		builtin("rpad", args, text, perRow(textPad(false)))
	}
	builtin("initcap", one, text, perRow(textInitcap))
	builtin("reverse", one, text, perRow(textReverse))
	builtin("translate", kindList{text, text, text}, text, perRowWithState(textTranslate))
	builtin("chr", kindList{integer}, text, perRow(textOfCode))
	builtin("ascii", one, integer, perRow(func(r *kernelRow) error {
		c, size := utf8.DecodeRune(r.bytes(0))
		if size == 0 {
			c = 0
		}
		return r.putInt(int64(c), nil)
	}))
	width := intWidthOf(integer)
	for _, k := range (kindList{text, bytea}) {
		builtin("overlay", kindList{k, k, integer}, k, perRow(overlay(width)))
		builtin("overlay", kindList{k, k, integer, integer}, k, perRow(overlay(width)))
		builtin("bit_length", kindList{k}, integer, perRow(func(r *kernelRow) error {
			return r.putInt(width.check(8*int64(len(r.bytes(0))), true))
		}))
	}
	for k, mask := range map[types.Kind]uint64{integer: math.MaxUint32, types.Int8: math.MaxUint64} {
		builtin("to_hex", kindList{k}, text, perRow(func(r *kernelRow) error {
			return r.putAppended(strconv.AppendUint(r.out.Data, uint64(r.int(0))&mask, 16))
		}))
	}
	RegisterScalar(Scalar{
		Name: "concat_ws", Args: kindList{text, types.Unknown}, Variadic: true, Result: text,
		New: perRowWithNulls(func() rowFunc { return concatWithSeparator }),
	})
}

// offsetIn returns where the first n characters of a text end, or the first n
// bytes of a bytea.
func offsetIn(k types.Kind, value []byte, n int64) int {
	if k == types.Bytea {
		return int(min(max(n, 0), int64(len(value))))
	}
	return types.CharOffset(value, n)
}

func textPad(left bool) rowFunc {
	space := []byte(" ")
	return func(r *kernelRow) error {
		text, fill := r.bytes(0), r.optionalBytes(2, space)
		missing := r.int(1) - countChars(text)
		if missing <= 0 || len(fill) == 0 {
			return r.putBytes(text[:types.CharOffset(text, r.int(1))], nil)
		}
		times, part := missing/countChars(fill), fill[:types.CharOffset(fill, missing%countChars(fill))]
		if err := checkRoom(r.out, int64(len(text)+len(part))+times*int64(len(fill))); err != nil {
			return err
		}
		data := r.out.Data
		if !left {
			data, text = append(data, text...), nil
		}
		for range times {
			data = append(data, fill...)
		}
		return r.putAppended(append(append(data, part...), text...))
	}
}

func textInitcap(r *kernelRow) error {
	data, to := r.out.Data, unicode.UpperCase
	for _, c := range string(r.bytes(0)) {
		if data, to = utf8.AppendRune(data, unicode.To(to, c)), unicode.UpperCase; isAlphanumeric(c) {
			to = unicode.LowerCase
		}
	}
	return r.putAppended(data)
}

func textReverse(r *kernelRow) error {
	data := r.out.Data
	for text := r.bytes(0); len(text) > 0; {
		_, size := utf8.DecodeLastRune(text)
		data, text = append(data, text[len(text)-size:]...), text[:len(text)-size]
	}
	return r.putAppended(data)
}

func textTranslate() rowFunc {
	from := preparedArg[map[rune]int]{prepare: func(set []byte) (map[rune]int, error) {
		places := map[rune]int{}
		for i, c := range bytes.Runes(set) {
			if _, seen := places[c]; !seen {
				places[c] = i
			}
		}
		return places, nil
	}}
	to := preparedArg[[]rune]{prepare: func(set []byte) ([]rune, error) { return bytes.Runes(set), nil }}
	return func(r *kernelRow) error {
		places, _ := from.get(r, 1) // neither can fail
		replacements, _ := to.get(r, 2)
		data := r.out.Data
		for _, c := range string(r.bytes(0)) {
			if place, found := places[c]; !found {
				data = utf8.AppendRune(data, c)
			} else if place < len(replacements) {
				data = utf8.AppendRune(data, replacements[place])
			}
		}
		return r.putBuilt(data)
	}
}

func textOfCode(r *kernelRow) error {
	switch code := r.int(0); {
	case code < 0:
		return sqlerr.Invalid("character number must be positive")
	case code == 0:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "null character not permitted")
	case code > unicode.MaxRune:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character too large for encoding: %d", code)
	case !utf8.ValidRune(rune(code)):
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", code)
	default:
		return r.putAppended(utf8.AppendRune(r.out.Data, rune(code)))
	}
}

func overlay(width intWidth) rowFunc {
	return func(r *kernelRow) error {
		k, value, patch, start := r.out.Type.Kind, r.bytes(0), r.bytes(1), r.int(2)
		length := int64(len(patch))
		if len(r.args) > 3 {
			length = r.int(3)
		} else if k == types.Text {
			length = countChars(patch)
		}
		if start <= 0 {
			return errNegativeSubstring
		}
		end, err := width.check(start+length, true)
		if err != nil {
			return err
		}
		data := append(append(r.out.Data, value[:offsetIn(k, value, start-1)]...), patch...)
		return r.putBuilt(append(data, value[offsetIn(k, value, end-1):]...))
	}
}

func concatWithSeparator(r *kernelRow) error {
	if r.args[0].IsNull(r.i) {
		return r.putNoValue()
	}
	var separator []byte
	for _, arg := range r.args[1:] {
		if arg.IsNull(r.i) {
			continue
		}
		r.out.Data, separator = arg.FormatText(append(r.out.Data, separator...), r.i, r.Zone), r.bytes(0)
		if err := checkRoom(r.out, 0); err != nil {
			return err
		}
	}
	return r.putAppended(r.out.Data)
}
