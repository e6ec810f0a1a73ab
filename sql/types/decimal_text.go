package types

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
)

// ParseDecimal reads a numeric. Its scale is the one written.
func ParseDecimal(text []byte) (Decimal, error) {
	number := trimSpace(text)
	s := scanner{number}
	negative := s.sign()
	if isLetter(s.peek()) {
		switch {
		case isWord(number, "nan"):
			return DecimalNaN(), nil
		case !isWord(s.rest, "inf") && !isWord(s.rest, "infinity"):
			return Decimal{}, errSyntax(Numeric, text)
		case negative:
			return DecimalInf(-1), nil
		default:
			return DecimalInf(1), nil
		}
	}
	whole := s.take(isDigit)
	var fraction []byte
	if s.accept('.') {
		fraction = s.take(isDigit)
	}
	if len(whole)+len(fraction) == 0 {
		return Decimal{}, errSyntax(Numeric, text)
	}
	scale := int64(len(fraction))
	if s.accept('e') || s.accept('E') {
		shrinks := s.sign()
		exponent, digits := s.number()
		switch {
		case digits == 0:
			return Decimal{}, errSyntax(Numeric, text)
		case exponent >= math.MaxInt32/2:
			return Decimal{}, errDecimalOverflow
		case shrinks:
			scale += exponent
		default:
			scale -= exponent
		}
	}
	if !s.done() {
		return Decimal{}, errSyntax(Numeric, text)
	}
	return decimalFromDigits(negative, whole, fraction, scale)
}

// decimalFromDigits joins two runs of digits into a coefficient. It checks the
// limits before it does any work that depends on the scale.
func decimalFromDigits(negative bool, high, low []byte, scale int64) (Decimal, error) {
	if high = bytes.TrimLeft(high, "0"); len(high) == 0 {
		low = bytes.TrimLeft(low, "0")
	}
	digits := int64(len(high) + len(low))
	if digits == 0 {
		scale = max(scale, 0)
	}
	if scale > MaxDecimalScale || digits-scale > MaxDecimalDigits {
		return Decimal{}, errDecimalOverflow
	}
	if zeros := max(-scale, 0); digits+zeros <= int64(maxSmallDigits) {
		var n int64
		for _, c := range high {
			n = n*10 + int64(c-'0')
		}
		for _, c := range low {
			n = n*10 + int64(c-'0')
		}
		if negative {
			n = -n
		}
		return Decimal{small: n * powersOfTen[zeros], scale: int32(scale + zeros)}, nil
	}
	coefficient, _ := new(big.Int).SetString(string(high)+string(low), 10) // digits only
	if negative {
		coefficient.Neg(coefficient)
	}
	return DecimalFromBig(coefficient, int32(scale)), nil
}

// AppendText appends d with every digit of its scale, and no exponent.
func (d Decimal) AppendText(dst []byte) []byte {
	if !d.IsFinite() {
		return AppendFloat(dst, d.Float64(), Float8)
	}
	var buffer [20]byte
	var digits []byte
	if d.large != nil {
		digits = d.large.Append(nil, 10)
	} else {
		digits = strconv.AppendInt(buffer[:0], d.small, 10)
	}
	digits, negative := cutSign(digits)
	if negative {
		dst = append(dst, '-')
	}
	whole := len(digits) - int(d.scale)
	if whole > 0 {
		dst, digits = append(dst, digits[:whole]...), digits[whole:]
	} else {
		dst = append(dst, '0')
	}
	if d.scale > 0 {
		dst = append(dst, '.')
	}
	for ; whole < 0; whole++ {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

// String returns the text form of d.
func (d Decimal) String() string { return string(d.AppendText(nil)) }
