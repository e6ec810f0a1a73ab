package udf

import (
	"bytes"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	const text = types.Text
	for _, k := range arrayElementKinds {
		builtin("array_to_string", kindList{k.Array(), text}, text, overElements(k, arrayToString))
		builtin("array_to_string", kindList{k.Array(), text, text}, text, overElements(k, arrayToString))
	}
	builtin("string_to_array", kindList{text, text}, text.Array(), perRowWithNulls(stringToArray))
	builtin("string_to_array", kindList{text, text, text}, text.Array(), perRowWithNulls(stringToArray))
}

// spellsNull reports whether a third argument gives the text that stands for NULL.
func (r *kernelRow) spellsNull() bool { return len(r.args) > 2 && !r.argIsNull(2) }

func arrayToString(r *kernelRow, elements *decodedArray) error {
	if r.argIsNull(1) {
		return r.putNoValue()
	}
	var separator []byte
	for i := range elements.Len() {
		switch {
		case !elements.IsNull(i):
			r.out.Data = elements.FormatText(append(r.out.Data, separator...), i, r.Zone)
		case r.spellsNull():
			r.out.Data = append(append(r.out.Data, separator...), r.bytes(2)...)
		default:
			continue
		}
		if err := checkRoom(r.out, 0); err != nil {
			return err
		}
		separator = r.bytes(1)
	}
	return r.putAppended(r.out.Data)
}

// stringToArray splits at a delimiter. An empty one splits nowhere, and NULL
// splits after every character.
func stringToArray() rowFunc {
	element := column.NewVector(types.Text.Type())
	return func(r *kernelRow) error {
		if r.argIsNull(0) {
			return r.putNoValue()
		}
		rest := r.bytes(0)
		for more := len(rest) > 0; more; {
			var piece []byte
			switch {
			case r.argIsNull(1):
				end := types.CharOffset(rest, 1)
				piece, rest, more = rest[:end], rest[end:], end < len(rest)
			case len(r.bytes(1)) == 0:
				piece, more = rest, false
			default:
				piece, rest, more = bytes.Cut(rest, r.bytes(1))
			}
			element.Reset()
			if r.spellsNull() && bytes.Equal(piece, r.bytes(2)) {
				element.AppendNull()
			} else {
				element.AppendBytes(piece)
			}
			r.out.AppendElement(element, 0)
		}
		return r.endArray()
	}
}
