package udf

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	for _, k := range (kindList{types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric}) {
		builtin("to_char", kindList{k, types.Text}, types.Text, perRowWithState(func() rowFunc {
			prepared := preparedArg[*numberTemplate]{prepare: parseNumberTemplate}
			var digits []byte
			return func(r *kernelRow) error {
				template, err := prepared.get(r, 1)
				if err != nil {
					return err
				}
				var places int
				if digits, places = template.round(digits[:0], r, k); !isASCIIDigit(digits[len(digits)-1]) {
					return sqlerr.Unsupported("to_char of NaN or an infinity", "Cast the value to text.")
				}
				return r.putBuilt(template.appendNumber(r.out.Data, digits, places))
			}
		}))
	}
}

// numberTemplate is a template of to_char for numbers. The locale is C.
type numberTemplate struct {
	items []numberItem
	// The places for digits before and after the point.
	whole, fraction int
	// firstZero is the first place with a 0, and lastZero is one past the last.
	// They count the places from the left, and are 0 and 0 if there is none.
	firstZero, lastZero int

	hasPoint, unpadded bool
	// sign is how the sign is shown: 0 for a minus before the first digit, S for a
	// sign there, T for one after the last, and M for MI or SG at their places.
	sign byte
}

// numberItem is a pattern in upper case, or else text to copy.
type numberItem struct{ pattern, text string }

var numberPatterns = strings.Fields("9 0 . , D G FM SG SP S MI PL PR L B C EEEE RN TH V")

func parseNumberTemplate(text []byte) (*numberTemplate, error) {
	if len(text) > maxTemplateLength {
		return nil, errLongTemplate
	}
	t, quoted := new(numberTemplate), false
	for rest := string(text); rest != ""; {
		pattern := ""
		for _, p := range numberPatterns {
			if pattern == "" && !quoted && (strings.HasPrefix(rest, p) || strings.HasPrefix(rest, strings.ToLower(p))) {
				pattern = p
			}
		}
		switch {
		case pattern != "":
			if err := t.add(pattern); err != nil {
				return nil, err
			}
			rest = rest[len(pattern):]
		case rest[0] == '"':
			rest, quoted = rest[1:], !quoted
		default:
			if len(rest) > 1 && rest[0] == '\\' && (quoted || rest[1] == '"') {
				rest = rest[1:]
			}
			_, size := utf8.DecodeRuneInString(rest)
			t.items, rest = append(t.items, numberItem{text: rest[:size]}), rest[size:]
		}
	}
	return t, nil
}

func (t *numberTemplate) add(pattern string) error {
	places := t.whole + t.fraction
	switch pattern {
	case "9", "0":
		if t.sign == 'T' {
			return unsupportedPattern("S", "among the digits")
		}
		if pattern == "0" {
			t.firstZero, t.lastZero = either(t.lastZero == 0, places, t.firstZero), places+1
		}
		if pattern = "9"; t.hasPoint {
			t.fraction++
		} else {
			t.whole++
		}
	case ".", "D":
		switch {
		case t.hasPoint:
			return sqlerr.New(sqlerr.SyntaxError, "multiple decimal points")
		case t.sign == 'T':
			return unsupportedPattern("S", "among the digits")
		case t.sign == 'S' && t.whole == 0:
			return unsupportedPattern("S", "right before the point")
		}
		pattern, t.hasPoint = ".", true
	case ",", "G":
		if pattern = ","; t.hasPoint {
			return unsupportedPattern(`"," or G`, "after the point")
		}
	case "FM":
		t.unpadded = true
	case "S", "MI", "SG":
		if t.sign != 0 {
			return unsupportedPattern(pattern, "after another sign")
		}
		t.sign = either[byte](pattern != "S", 'M', either[byte](places > 0 || t.hasPoint, 'T', 'S'))
	default:
		return unsupportedPattern(pattern, "for a number")
	}
	t.items = append(t.items, numberItem{pattern: pattern})
	return nil
}

// round appends the first argument with the template's places after the point,
// or as many as a float has to give, and returns their number.
func (t *numberTemplate) round(dst []byte, r *kernelRow, k types.Kind) (digits []byte, places int) {
	switch k {
	case types.Numeric:
		places = min(t.fraction, types.MaxDecimalScale)
		return r.decimal(0).Round(int32(places)).AppendText(dst), places
	case types.Float4, types.Float8:
		whole := len(strconv.AppendFloat(dst, math.Abs(r.float(0)), 'f', 0, 64))
		places = min(t.fraction, max(either(k == types.Float4, 6, 15)-whole, 0))
		return strconv.AppendFloat(dst, r.float(0), 'f', places, 64), places
	default:
		return appendRepeated(append(strconv.AppendInt(dst, r.int(0), 10), '.'), '0', max(t.fraction, 1)), t.fraction
	}
}

// appendNumber lays out a number that has so many places after its point.
func (t *numberTemplate) appendNumber(dst, number []byte, places int) []byte {
	number, negative := bytes.CutPrefix(number, []byte("-"))
	whole, fraction, _ := bytes.Cut(number, []byte("."))
	overflows := len(whole) > t.whole
	// A lone zero before the point is left out if there are places after it.
	if places > 0 && string(whole) == "0" && (t.lastZero == 0 || t.firstZero >= t.whole) && !overflows {
		whole = nil
	}
	blanks := max(t.whole-len(whole), 0)
	start, end := blanks, t.whole+places // the places that show digits
	if t.lastZero > 0 {
		start = min(start, t.firstZero)
	}
	if t.unpadded && !overflows {
		end = min(end, max(t.whole+len(bytes.TrimRight(fraction[:places], "0")), t.lastZero))
		if whole == nil && end == t.whole { // or nothing would be left
			start--
		}
	}

	place, begun, pointed := 0, false, false
	begin := func() {
		if !begun {
			dst, begun = append(dst, t.leadingSign(negative)...), true
		}
	}
	for _, item := range t.items {
		switch item.pattern {
		case "9":
			switch {
			case place < start:
				dst = append(dst, either(t.unpadded, "", " ")...)
			case place >= end:
			case overflows:
				begin()
				dst = append(dst, '#')
			case place >= t.whole:
				dst = append(dst, fraction[place-t.whole])
			case place < blanks:
				begin()
				dst = append(dst, '0')
			default:
				begin()
				dst = append(dst, whole[place-blanks])
			}
			place++
		case ".":
			if pointed = true; places > 0 || overflows {
				begin()
				dst = append(dst, '.')
			}
		case ",":
			dst = append(dst, either(begun && whole != nil, ",", either(t.unpadded, "", " "))...)
		case "MI":
			dst = append(dst, either(negative, "-", either(t.unpadded, "", " "))...)
		case "SG":
			dst = append(dst, either(negative, "-", "+")...)
		default:
			dst = append(dst, item.text...)
		}
		if t.sign == 'T' && place == t.whole+t.fraction && pointed == t.hasPoint && (item.pattern == "9" || item.pattern == ".") {
			dst = append(dst, either(negative, "-", "+")...)
		}
	}
	return dst
}

func (t *numberTemplate) leadingSign(negative bool) string {
	switch {
	case t.sign != 0 && t.sign != 'S':
		return ""
	case negative:
		return "-"
	case t.sign == 'S':
		return "+"
	default:
		return either(t.unpadded, "", " ")
	}
}
