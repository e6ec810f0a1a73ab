package pgwire

import (
	"bytes"
	"encoding/binary"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// A binary numeric is a series of 16-bit words:
//
//	count   how many groups follow
//	weight  the power of 10,000 by which the first group is multiplied
//	sign    one of the constants below
//	scale   the decimal digits shown after the point
//	groups  each from 0 to 9999
//
// Both directions go by way of the text form, whose digits line up with the
// groups. Unlike pgtype's codec, that needs no big.Int for each value.
const (
	numericPositive         = 0x0000
	numericNegative         = 0x4000
	numericNaN              = 0xc000
	numericInfinity         = 0xd000
	numericNegativeInfinity = 0xf000

	numericHeaderBytes = 8
)

var errBinaryNumeric = sqlerr.New(sqlerr.InvalidBinary, "incorrect binary data format for type numeric")

func appendNumericHeader(dst []byte, count, weight, sign, scale int) []byte {
	for _, word := range [...]int{count, weight, sign, scale} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(word))
	}
	return dst
}

func appendNumeric(dst []byte, d types.Decimal) []byte {
	sign := numericPositive
	switch {
	case d.IsNaN():
		return appendNumericHeader(dst, 0, 0, numericNaN, 0)
	case d.IsInf() > 0:
		return appendNumericHeader(dst, 0, 0, numericInfinity, 0)
	case d.IsInf() < 0:
		return appendNumericHeader(dst, 0, 0, numericNegativeInfinity, 0)
	case d.Sign() == 0:
		return appendNumericHeader(dst, 0, 0, sign, int(d.Scale()))
	case d.Sign() < 0:
		sign = numericNegative
	}
	// The text goes at the end of dst and the value after it, and then the value
	// is moved down over the text.
	start := len(dst)
	dst = d.AppendText(dst)
	textEnd := len(dst)
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(dst[start:], []byte("-")), []byte("."))
	group := func(weight int) (g uint16) {
		for power := 4*weight + 3; power >= 4*weight; power-- {
			g *= 10
			if power >= 0 && power < len(whole) {
				g += uint16(whole[len(whole)-1-power] - '0')
			} else if power < 0 && -power <= len(fraction) {
				g += uint16(fraction[-power-1] - '0')
			}
		}
		return g
	}
	high, low := (len(whole)-1)/4, -(len(fraction)+3)/4
	for group(high) == 0 {
		high--
	}
	for group(low) == 0 {
		low++
	}
	dst = appendNumericHeader(dst, high-low+1, high, sign, len(fraction))
	for weight := high; weight >= low; weight-- {
		dst = binary.BigEndian.AppendUint16(dst, group(weight))
	}
	return append(dst[:start], dst[textEnd:]...)
}

// numericText spells out a binary numeric. As in PostgreSQL, digits beyond the
// scale are dropped.
func numericText(value []byte) ([]byte, error) {
	if len(value) < numericHeaderBytes {
		return nil, errBinaryNumeric
	}
	word := func(i int) int { return int(binary.BigEndian.Uint16(value[2*i:])) }
	count, weight, sign, scale := word(0), int(int16(word(1))), word(2), word(3)
	if len(value) != numericHeaderBytes+2*count || scale > types.MaxDecimalScale {
		return nil, errBinaryNumeric
	}
	for i := range count {
		if word(4+i) > 9999 {
			return nil, errBinaryNumeric
		}
	}
	var text []byte
	switch sign {
	case numericPositive:
	case numericNegative:
		text = append(text, '-')
	case numericNaN:
		return []byte("NaN"), nil
	case numericInfinity:
		return []byte("Infinity"), nil
	case numericNegativeInfinity:
		return []byte("-Infinity"), nil
	default:
		return nil, errBinaryNumeric
	}
	for power := 4*max(weight, 0) + 3; power >= -scale; power-- {
		if power == -1 {
			text = append(text, '.')
		}
		digit := 0
		if i := weight - power>>2; 0 <= i && i < count {
			digit = word(4+i) / [...]int{1, 10, 100, 1000}[power&3] % 10
		}
		text = append(text, byte('0'+digit))
	}
	return text, nil
}
