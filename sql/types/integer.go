package types

import (
	"math"
	"math/bits"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// ErrDivisionByZero is the error of dividing any kind of number by zero.
var ErrDivisionByZero = sqlerr.New(sqlerr.DivisionByZero, "division by zero")

// MaxInt returns the largest value of an integer kind. The smallest is its
// complement.
func MaxInt(k Kind) int64 {
	switch k {
	case Int2:
		return math.MaxInt16
	case Int4:
		return math.MaxInt32
	default:
		return math.MaxInt64
	}
}

// ParseInt reads a decimal integer of kind Int2, Int4 or Int8.
func ParseInt(text []byte, k Kind) (int64, error) {
	if len(text) == 0 || len(text) > int(maxSmallDigits) {
		return parseAnyInt(text, k)
	}
	var n int64
	for _, c := range text {
		if !isDigit(c) {
			return parseAnyInt(text, k)
		}
		n = n*10 + int64(c-'0')
	}
	if n > MaxInt(k) {
		return 0, errIntRange(k, text)
	}
	return n, nil
}

// parseAnyInt also deals with signs, spaces and lengths that could overflow.
func parseAnyInt(text []byte, k Kind) (int64, error) {
	digits, negative := cutSign(trimSpace(text))
	if len(digits) == 0 {
		return 0, errSyntax(k, text)
	}
	limit := uint64(MaxInt(k))
	var n uint64
	for _, c := range digits {
		if !isDigit(c) {
			return 0, errSyntax(k, text)
		}
		if n > math.MaxInt64/10 {
			return 0, errIntRange(k, text)
		}
		if n = n*10 + uint64(c-'0'); n > limit+1 {
			return 0, errIntRange(k, text)
		}
	}
	if negative {
		return -int64(n), nil
	}
	if n > limit {
		return 0, errIntRange(k, text)
	}
	return int64(n), nil
}

func errIntRange(k Kind, text []byte) error {
	return sqlerr.New(sqlerr.NumericOutOfRange, `value "%s" is out of range for type %s`, excerpt(text), k)
}

// AddInts returns a+b and whether it fits.
func AddInts(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (a^sum)&(b^sum) >= 0
}

// SubInts returns a-b and whether it fits.
func SubInts(a, b int64) (int64, bool) {
	difference := a - b
	return difference, (a^b)&(a^difference) >= 0
}

// MulInts returns a*b and whether it fits.
func MulInts(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return int64(low), int64(high)-(a>>63&b)-(b>>63&a) == int64(low)>>63
}

// FloorDiv divides a by a positive b, so that the remainder is never negative.
func FloorDiv(a, b int64) (quotient, remainder int64) {
	quotient, remainder = a/b, a%b
	if remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

func magnitude(x int64) uint64 {
	if x < 0 {
		return -uint64(x)
	}
	return uint64(x)
}

func fitsInt32(x int64) bool { return x == int64(int32(x)) }

// powersOfTen are those that an int64 holds.
var powersOfTen = [...]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

const maxSmallDigits = int32(len(powersOfTen) - 1)
