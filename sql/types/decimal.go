package types

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"strconv"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// The most digits that a numeric has before and after the point.
const (
	MaxDecimalDigits = 131072
	MaxDecimalScale  = 16383
)

var errDecimalOverflow = sqlerr.New(sqlerr.NumericOutOfRange, "value overflows numeric format")

// Decimal is a value of type numeric: a coefficient divided by ten to the power
// of a scale, or NaN, or an infinity. The scale is the number of digits shown
// after the point. Decimals are immutable, and the zero value is 0.
type Decimal struct {
	small int64    // the coefficient, if large is nil
	large *big.Int // set only when the coefficient does not fit in an int64
	scale int32    // never negative
	class decimalClass
}

// decimalClass is numbered in sorting order.
type decimalClass int8

const (
	minusInfinity decimalClass = iota - 1
	finite
	plusInfinity
	notANumber
)

// DecimalFromInt returns x with scale 0.
func DecimalFromInt(x int64) Decimal { return Decimal{small: x} }

// DecimalFromSmall returns coefficient / 10^scale.
func DecimalFromSmall(coefficient int64, scale int32) Decimal {
	if scale < 0 {
		return DecimalFromBig(big.NewInt(coefficient), scale)
	}
	return Decimal{small: coefficient, scale: scale}
}

// DecimalFromBig returns coefficient / 10^scale, and keeps no reference to
// coefficient. A negative scale gives a result of scale 0. Where the arguments
// come from outside, bound the scale first and call Check on the result.
func DecimalFromBig(coefficient *big.Int, scale int32) Decimal {
	return adoptBig(shiftBig(coefficient, max(-scale, 0)), max(scale, 0))
}

// adoptBig takes ownership of coefficient.
func adoptBig(coefficient *big.Int, scale int32) Decimal {
	if coefficient.IsInt64() {
		return Decimal{small: coefficient.Int64(), scale: scale}
	}
	return Decimal{large: coefficient, scale: scale}
}

// DecimalFromFloat converts as a cast does, keeping 6 significant digits of a
// Float4 and 15 of a Float8.
func DecimalFromFloat(x float64, k Kind) Decimal {
	digits := 15
	if k == Float4 {
		digits = 6
	}
	var buffer [32]byte
	d, _ := ParseDecimal(strconv.AppendFloat(buffer[:0], x, 'g', digits, 64)) // every float is in range
	return d
}

// DecimalNaN returns NaN.
func DecimalNaN() Decimal { return Decimal{class: notANumber} }

// DecimalInf returns -Infinity if sign is negative, and otherwise Infinity.
func DecimalInf(sign int) Decimal {
	if sign < 0 {
		return Decimal{class: minusInfinity}
	}
	return Decimal{class: plusInfinity}
}

// IsNaN reports whether d is NaN.
func (d Decimal) IsNaN() bool { return d.class == notANumber }

// IsInf returns 1 for Infinity, -1 for -Infinity and 0 for anything else.
func (d Decimal) IsInf() int {
	if d.IsNaN() {
		return 0
	}
	return int(d.class)
}

// IsFinite reports whether d is neither NaN nor an infinity.
func (d Decimal) IsFinite() bool { return d.class == finite }

func (d Decimal) isSmall() bool { return d.class == finite && d.large == nil }
func (d Decimal) isZero() bool  { return d.isSmall() && d.small == 0 }

// Sign returns -1, 0 or 1. It is 0 for NaN.
func (d Decimal) Sign() int {
	switch {
	case !d.IsFinite():
		return d.IsInf()
	case d.large != nil:
		return d.large.Sign()
	default:
		return cmp.Compare(d.small, 0)
	}
}

// Scale returns the number of digits shown after the point.
func (d Decimal) Scale() int32 { return d.scale }

// Big returns a copy of the coefficient, and the scale. Both are 0 unless d is finite.
func (d Decimal) Big() (coefficient *big.Int, scale int32) {
	return new(big.Int).Set(d.coefficient()), d.scale
}

// Small returns the coefficient and scale, if d is finite and they fit.
func (d Decimal) Small() (coefficient int64, scale int32, ok bool) {
	return d.small, d.scale, d.isSmall()
}

// coefficient returns a number that the caller must not change.
func (d Decimal) coefficient() *big.Int {
	if d.large != nil {
		return d.large
	}
	return big.NewInt(d.small)
}

// Int64 returns d rounded to a whole number, if that is finite and fits.
func (d Decimal) Int64() (int64, bool) {
	whole := d.Round(0)
	return whole.small, whole.isSmall()
}

// Float64 returns the nearest float, which may be an infinity or zero.
func (d Decimal) Float64() float64 {
	switch {
	case d.IsNaN():
		return math.NaN()
	case !d.IsFinite():
		return math.Inf(d.IsInf())
	case d.isSmall() && magnitude(d.small) < 1<<53 && d.scale <= maxSmallDigits:
		return float64(d.small) / float64(powersOfTen[d.scale])
	}
	var buffer [32]byte
	x, _ := strconv.ParseFloat(string(d.AppendText(buffer[:0])), 64) // an infinity when out of range
	return x
}

// Check returns an error if d has more digits than a numeric may.
func (d Decimal) Check() error {
	if d.scale > MaxDecimalScale {
		return errDecimalOverflow
	}
	// A digit takes more than three bits, which spares most values the count.
	if d.large != nil && d.large.BitLen() > 3*MaxDecimalDigits && d.digits()-d.scale > MaxDecimalDigits {
		return errDecimalOverflow
	}
	return nil
}

func (d Decimal) checked() (Decimal, error) {
	if err := d.Check(); err != nil {
		return Decimal{}, err
	}
	return d, nil
}

// digits returns the length of the coefficient, which is 0 for zero.
func (d Decimal) digits() int32 {
	if d.large == nil {
		var n int32
		for size := magnitude(d.small); n <= maxSmallDigits && size >= uint64(powersOfTen[n]); {
			n++
		}
		return n
	}
	n := int32(float64(d.large.BitLen()-1)*(math.Ln2/math.Ln10)) + 1
	if d.large.CmpAbs(bigPowerOfTen(n)) >= 0 {
		n++
	}
	return n
}

func bigPowerOfTen(n int32) *big.Int {
	if n <= maxSmallDigits {
		return big.NewInt(powersOfTen[n])
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// shiftBig returns a new number, x * 10^n.
func shiftBig(x *big.Int, n int32) *big.Int {
	power := bigPowerOfTen(n)
	return power.Mul(power, x)
}

// shiftSmall returns x * 10^n and whether it fits.
func shiftSmall(x int64, n int32) (int64, bool) {
	if n > maxSmallDigits {
		return 0, x == 0
	}
	return MulInts(x, powersOfTen[n])
}

// The first byte of an encoded Decimal. These values are on disk.
const (
	tagSmall = iota
	tagLargePositive
	tagLargeNegative
	tagNaN
	tagPlusInfinity
	tagMinusInfinity
)

// Encode appends the form in which columns and files hold d. A value of a given
// scale has exactly one encoding. The bytes do not sort as the values do.
//
//	0, scale, coefficient   the coefficient is a little-endian int64
//	1, scale, magnitude     positive and beyond an int64; big-endian, no leading zeros
//	2, scale, magnitude     the same, but negative
//	3, 4 or 5               NaN, Infinity or -Infinity
//
// The scale is a little-endian uint16.
func (d Decimal) Encode(dst []byte) []byte {
	switch {
	case d.isSmall():
		dst = append(dst, tagSmall, byte(d.scale), byte(d.scale>>8))
		return binary.LittleEndian.AppendUint64(dst, uint64(d.small))
	case d.class == notANumber:
		return append(dst, tagNaN)
	case d.class == plusInfinity:
		return append(dst, tagPlusInfinity)
	case d.class == minusInfinity:
		return append(dst, tagMinusInfinity)
	}
	tag := byte(tagLargePositive)
	if d.large.Sign() < 0 {
		tag = tagLargeNegative
	}
	return append(append(dst, tag, byte(d.scale), byte(d.scale>>8)), d.large.Bytes()...)
}

// DecodeDecimal reverses Encode. Empty input, such as lies under a NULL, gives
// 0, and damaged input gives some value.
func DecodeDecimal(encoded []byte) Decimal {
	const header = 3
	if len(encoded) <= header {
		switch string(encoded) {
		case string(rune(tagNaN)):
			return DecimalNaN()
		case string(rune(tagPlusInfinity)):
			return DecimalInf(1)
		case string(rune(tagMinusInfinity)):
			return DecimalInf(-1)
		}
		return Decimal{}
	}
	scale := min(int32(binary.LittleEndian.Uint16(encoded[1:])), MaxDecimalScale)
	if encoded[0] == tagSmall && len(encoded) == header+8 {
		return Decimal{small: int64(binary.LittleEndian.Uint64(encoded[header:])), scale: scale}
	}
	coefficient := new(big.Int).SetBytes(encoded[header:])
	if encoded[0] == tagLargeNegative {
		coefficient.Neg(coefficient)
	}
	return adoptBig(coefficient, scale)
}
