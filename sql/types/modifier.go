package types

import (
	"fmt"
	"strings"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// The modifier of a string or a numeric counts the header of a value in PostgreSQL.
const modifierHeader = 4

// maxFraction is the most digits that a second has after the point.
const maxFraction = 6

// String returns the type as PostgreSQL's format_type writes it.
func (t Type) String() string {
	switch {
	case t.Kind.IsArray():
		return t.Element().String() + "[]"
	case t.Kind == Bpchar && !t.Limited: // character alone would mean character(1)
		return t.Kind.Name()
	case !t.Limited:
		return t.Kind.String()
	case t.Kind == Numeric:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision, t.Scale)
	case t.Kind.hasClock():
		return strings.Replace(t.Kind.String(), " ", fmt.Sprintf("(%d) ", t.Precision), 1)
	case t.Kind == Interval && t.Precision == noPrecision:
		return "interval" + spanRanges[t.Scale].words
	case t.Kind == Interval:
		return fmt.Sprintf("interval%s(%d)", spanRanges[t.Scale].words, t.Precision)
	default:
		return fmt.Sprintf("%s(%d)", t.Kind, t.Precision)
	}
}

func (k Kind) hasClock() bool { return k.IsTimestamp() || k == Time || k == Timetz }

// Modifier returns PostgreSQL's atttypmod for the type.
func (t Type) Modifier() int32 {
	switch k := t.Kind.Element(); {
	case !t.Limited:
		return -1
	case k == Numeric:
		return (t.Precision<<16 | t.Scale&0x7ff) + modifierHeader
	case k == Varchar, k == Bpchar:
		return t.Precision + modifierHeader
	case k == Interval:
		return t.Scale<<16 | t.Precision&0xffff
	default:
		return t.Precision
	}
}

// WithModifier reverses Type.Modifier. It ignores a modifier that the kind cannot have.
func (k Kind) WithModifier(modifier int32) Type {
	t := Type{Kind: k, Limited: true, Precision: modifier}
	switch element := k.Element(); {
	case element == Numeric && modifier >= modifierHeader:
		t.Precision, t.Scale = (modifier-modifierHeader)>>16, (modifier-modifierHeader)<<21>>21
	case (element == Varchar || element == Bpchar) && modifier > modifierHeader:
		t.Precision -= modifierHeader
	case element == Interval && spanRanges[modifier>>16].last != 0:
		t.Precision, t.Scale = int32(int16(modifier)), modifier>>16
	case !element.hasClock() || modifier < 0:
		return k.Type()
	}
	return t
}

// Limit returns the type that a kind's name followed by numbers stands for, as in
// numeric(5,2). Those of an interval are as PostgreSQL's grammar gives them: a mask
// of its fields, then any precision.
func (k Kind) Limit(numbers ...int32) (Type, error) {
	const maxDigits, maxCharacters = 1000, 10 << 20
	if len(numbers) == 0 {
		return k.Type(), nil
	}
	t, valid := Type{Kind: k, Limited: true, Precision: numbers[0]}, len(numbers) == 1
	switch element := k.Element(); {
	case element == Numeric:
		if len(numbers) == 2 {
			t.Scale, valid = numbers[1], true
		}
		valid = valid && t.Precision >= 1 && t.Precision <= maxDigits && t.Scale >= -maxDigits && t.Scale <= maxDigits
	case element == Varchar, element == Bpchar:
		valid = valid && t.Precision >= 1 && t.Precision <= maxCharacters
	case element.hasClock():
		valid, t.Precision = valid && t.Precision >= 0, min(t.Precision, maxFraction)
	case element == Interval:
		if t.Scale, t.Precision = numbers[0], noPrecision; len(numbers) == 2 {
			valid, t.Precision = numbers[1] >= 0, min(numbers[1], maxFraction)
		}
		valid = valid && spanRanges[t.Scale].last != 0
	default:
		return Type{}, sqlerr.New(sqlerr.SyntaxError, `type modifier is not allowed for type "%s"`, k.Name())
	}
	if !valid {
		return Type{}, sqlerr.Invalid("invalid modifier for type %s", k)
	}
	return t, nil
}
