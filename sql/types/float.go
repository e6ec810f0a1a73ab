package types

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"strconv"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// CompareFloats orders floats as PostgreSQL does: NaN equals itself and is
// greater than every other value.
func CompareFloats(a, b float64) int {
	switch {
	case a < b:
		return -1
	case a > b:
		return 1
	case a == b, math.IsNaN(a) && math.IsNaN(b):
		return 0
	case math.IsNaN(a):
		return 1
	default:
		return -1
	}
}

func floatBits(k Kind) int {
	if k == Float4 {
		return 32
	}
	return 64
}

// ParseFloat reads a value of kind Float4 or Float8.
func ParseFloat(text []byte, k Kind) (float64, error) {
	if x, ok := parseShortFloat(text, k); ok {
		return x, nil
	}
	number := trimSpace(text)
	unsigned, _ := cutSign(number)
	if isWord(unsigned, "nan") {
		return math.NaN(), nil
	}
	exponentMarks := "eE"
	if len(unsigned) > 2 && isWord(unsigned[:2], "0x") {
		if exponentMarks = "pP"; !bytes.ContainsAny(number, exponentMarks) {
			number = append(bytes.Clone(number), "p0"...) // optional in C, but not in Go
		}
	}
	x, err := strconv.ParseFloat(string(number), floatBits(k))
	if errors.Is(err, strconv.ErrSyntax) || bytes.IndexByte(number, '_') >= 0 {
		return 0, errSyntax(k, text)
	}
	underflow := false
	if x == 0 {
		significant := bytes.TrimLeft(unsigned, "0.xX")
		underflow = len(significant) > 0 && !bytes.ContainsAny(significant[:1], exponentMarks)
	}
	if err != nil || underflow {
		return 0, sqlerr.New(sqlerr.NumericOutOfRange, `"%s" is out of range for type %s`, excerpt(number), k)
	}
	return x, nil
}

// parseShortFloat reads plain decimals whose digits and power of ten are both
// exact floats, so that one division rounds correctly.
func parseShortFloat(text []byte, k Kind) (float64, bool) {
	digits, negative := cutSign(text)
	if len(digits) > int(maxSmallDigits) {
		return 0, false
	}
	var n int64
	count, scale := len(digits), 0
	for i, c := range digits {
		switch {
		case isDigit(c):
			n = n*10 + int64(c-'0')
		case c == '.' && count == len(digits):
			count--
			scale = count - i
		default:
			return 0, false
		}
	}
	var x float64
	switch {
	case count > 0 && k != Float4 && n < 1<<53:
		x = float64(n) / float64(powersOfTen[scale])
	case count > 0 && k == Float4 && n < 1<<24 && scale <= 10:
		x = float64(float32(n) / float32(powersOfTen[scale]))
	default:
		return 0, false
	}
	if negative {
		x = -x
	}
	return x, true
}

// AppendFloat appends the shortest text that reads back as x, a value of kind
// Float4 or Float8.
func AppendFloat(dst []byte, x float64, k Kind) []byte {
	smallestPlain, plainLimit, wholeLimit := 1e-4, 1e15, float64(1<<53)
	if k == Float4 {
		smallestPlain, plainLimit, wholeLimit = float64(float32(1e-4)), 1e6, 1<<24
	}
	switch size := math.Abs(x); {
	case math.IsNaN(x):
		return append(dst, "NaN"...)
	case math.IsInf(x, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(x, -1):
		return append(dst, "-Infinity"...)
	case size == 0, size >= smallestPlain && size < plainLimit:
		return strconv.AppendFloat(dst, x, 'f', -1, floatBits(k))
	case size < wholeLimit, size > largestShortTie:
		return strconv.AppendFloat(dst, x, 'e', -1, floatBits(k))
	default:
		return appendLargeFloat(dst, x, k)
	}
}

// largestShortTie bounds the numbers of 17 digits or fewer that lie exactly
// halfway between two floats.
const largestShortTie = 1e41

// appendLargeFloat writes a float whose neighbours are whole numbers. Go's
// shortest text may be the very midpoint between x and one of them, as 1e23 is.
// PostgreSQL does not trust readers to break that tie, and writes more digits.
func appendLargeFloat(dst []byte, x float64, k Kind) []byte {
	out := strconv.AppendFloat(dst, x, 'e', -1, floatBits(k))
	shortest, _ := cutSign(out[len(dst):])
	precision := max(bytes.IndexByte(shortest, 'e')-len("1."), 0)
	const enough = 16 // digits after the point, which tell any two floats apart
	for precision < enough && !identifies(out[len(dst):], x, k) {
		precision++
		out = strconv.AppendFloat(dst, x, 'e', precision, floatBits(k))
	}
	return out
}

// identifies reports whether the whole number in text is nearer to x than to
// any other float.
func identifies(text []byte, x float64, k Kind) bool {
	const exact = 256
	written, _, _ := big.ParseFloat(string(text), 10, exact, big.ToNearestEven)
	for _, nudge := range [...]float64{-0.25, 0.25} {
		nearby := new(big.Float).Add(written, big.NewFloat(nudge))
		rounded, _ := nearby.Float64()
		if k == Float4 {
			narrow, _ := nearby.Float32()
			rounded = float64(narrow)
		}
		if rounded != x {
			return false
		}
	}
	return true
}
