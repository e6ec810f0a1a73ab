package format

import "math"

// maxSafeDigits is how many decimal digits always fit an int64.
const maxSafeDigits = 18

// number is a decimal number in text, taken apart.
type number struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

// splitNumber reads the forms 12, -1.5, +.5 and 1e3.
func splitNumber(text []byte) (n number, ok bool) {
	n.negative, text = cutSign(text)
	n.whole, text = cutDigits(text)
	if len(text) > 0 && text[0] == '.' {
		n.fraction, text = cutDigits(text[1:])
	}
	if len(text) > 0 && text[0]|0x20 == 'e' {
		negative, rest := cutSign(text[1:])
		var digits []byte
		if digits, text = cutDigits(rest); len(digits) == 0 {
			return n, false
		}
		const beyondAnyText = 100_000_000
		for _, c := range digits {
			n.exponent = min(n.exponent*10+int(c-'0'), beyondAnyText)
		}
		if negative {
			n.exponent = -n.exponent
		}
	}
	return n, len(text) == 0 && len(n.whole)+len(n.fraction) > 0
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := max(skipDigits(text, 0), 0)
	return text[:n], text[n:]
}

func isNumber(text []byte) bool {
	_, ok := splitNumber(text)
	return ok
}

// scaleNumber returns text times ten to the power shift, rounded down, and
// whether that lost nothing. It fails if text is no number or the result is no int64.
func scaleNumber(text []byte, shift int) (value int64, exact, ok bool) {
	n, ok := splitNumber(text)
	if !ok {
		return 0, false, false
	}
	const limit = 1 << 63
	var size uint64
	exact = true
	places := len(n.whole) + n.exponent + shift // digits before the point
	for _, digits := range [...][]byte{n.whole, n.fraction} {
		for _, c := range digits {
			switch places--; {
			case places < 0:
				exact = exact && c == '0'
			case size > limit/10:
				return 0, false, false
			default:
				size = size*10 + uint64(c-'0')
			}
		}
	}
	for ; places > 0 && size != 0; places-- {
		if size > limit/10 {
			return 0, false, false
		}
		size *= 10
	}
	if !n.negative {
		return int64(size), exact, size <= math.MaxInt64
	}
	if !exact {
		size++
	}
	return -int64(size), exact, size <= limit
}

// shortInteger reads up to maxSafeDigits digits, which may follow a minus.
func shortInteger(text []byte) (n int64, ok bool) {
	digits := text
	if len(text) > 0 && text[0] == '-' {
		digits = text[1:]
	}
	if len(digits) == 0 || len(digits) > maxSafeDigits {
		return 0, false
	}
	for _, c := range digits {
		if !isDigit(c) {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	if len(digits) < len(text) {
		n = -n
	}
	return n, true
}

// nonDigits takes the distances of eight bytes from '0'. It sets the high bit of the first that
// is no digit, and of none before it.
func nonDigits(w uint64) uint64 { return (w | (w + (0x80-10)*eachByte)) & highBits }

// lastDigits returns the number that the last 1 to 8 bytes of a word spell, if they are digits.
func lastDigits(w uint64, count int) (n int64, ok bool) {
	// Join neighbours into twos, fours and an eight.
	digits := (w ^ '0'*eachByte) & (math.MaxUint64 << (uint(-8*count) & 63))
	w = (digits * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	w = (w * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return int64(w * (10000<<32 + 1) >> 32), nonDigits(digits) == 0
}

// HalfFloat returns the value of a float of 16 bits.
func HalfFloat(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	x := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		x = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction == 0:
		x = math.Inf(1)
	case exponent == 0x1f:
		x = math.NaN()
	}
	if bits>>15 != 0 {
		return -x
	}
	return x
}
