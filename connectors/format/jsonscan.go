package format

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The scanning functions take a text and the index at which a piece of JSON
// starts, and return the index after it. At a fault they return the complement
// of the fault's index, which is negative.

// maxDepth bounds how deeply a record nests objects and arrays.
const maxDepth = 1000

// The escapes of one letter, and the bytes that they stand for.
const (
	escapeLetters = `"\/bfnrt`
	escapedBytes  = "\"\\/\b\f\n\r\t"
)

// byLetter has those bytes by their letters. hexDigits has each digit's value, and -1 for other bytes.
var byLetter, hexDigits = func() (byLetter [256]byte, hexDigits [256]int8) {
	for i := range len(escapeLetters) {
		byLetter[escapeLetters[i]] = escapedBytes[i]
	}
	for c := range hexDigits {
		hexDigits[c] = int8(max(strings.IndexByte("0123456789abcdef", byte(c)), strings.IndexByte("0123456789ABCDEF", byte(c))))
	}
	return byLetter, hexDigits
}()

// Eight copies of a byte b are b * eachByte.
const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

func isDigit(c byte) bool { return c-'0' <= 9 }

func skipSpace(s []byte, i int) int {
	for i < len(s) && s[i] <= ' ' && (s[i] == ' ' || s[i] == '\t' || s[i] == '\r' || s[i] == '\n') {
		i++
	}
	return i
}

// skipPlain finds the next quote, backslash or control character, or the end,
// and reports whether all before it is ASCII.
func skipPlain(s []byte, i int) (end int, ascii bool) {
	var seen uint64
	for ; i+8 <= len(s); i += 8 {
		w := binary.LittleEndian.Uint64(s[i : i+8])
		// Flipping bit 1 moves the quote to just above the control characters.
		// A borrow can mark a byte wrongly, but only after the first true mark.
		stops := (((w ^ 0x02*eachByte) - 0x21*eachByte) | ((w ^ '\\'*eachByte) - eachByte)) &^ w & highBits
		if stops != 0 {
			seen |= w & (stops ^ (stops - 1))
			return i + bits.TrailingZeros64(stops)/8, seen&highBits == 0
		}
		seen |= w
	}
	for ; i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\'; i++ {
		seen |= uint64(s[i])
	}
	return i, seen&highBits == 0
}

// skipString scans from inside a string to after its closing quote.
func skipString(s []byte, i int) int {
	for {
		i, _ = skipPlain(s, i)
		switch {
		case i == len(s) || s[i] < ' ':
			return ^i
		case s[i] == '"':
			return i + 1
		}
		_, size := escapeAt(s, i)
		if size == 0 {
			return ^i
		}
		i += size
	}
}

// escapeAt returns the code and the length of the escape at i, or two zeros if there is none.
func escapeAt(s []byte, i int) (code rune, size int) {
	switch s = s[i:]; {
	case len(s) < 2 || s[0] != '\\':
	case byLetter[s[1]] != 0:
		return rune(byLetter[s[1]]), 2
	case s[1] == 'u' && len(s) >= 6:
		if code = rune(hexDigits[s[2]])<<12 | rune(hexDigits[s[3]])<<8 | rune(hexDigits[s[4]])<<4 | rune(hexDigits[s[5]]); code >= 0 {
			return code, 6
		}
	}
	return 0, 0
}

var errLoneSurrogate = errors.New("it holds half of a UTF-16 surrogate pair")

// appendUnescaped appends the content of a string that has been scanned.
func appendUnescaped(dst, s []byte) ([]byte, error) {
	for {
		n, _ := skipPlain(s, 0)
		if dst, s = append(dst, s[:n]...), s[n:]; len(s) == 0 {
			return dst, nil
		}
		r, size := escapeAt(s, 0)
		if s = s[size:]; utf16.IsSurrogate(r) {
			low, size := escapeAt(s, 0)
			if r, s = utf16.DecodeRune(r, low), s[size:]; r == utf8.RuneError {
				return dst, errLoneSurrogate
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}

func skipDigits(s []byte, i int) int {
	start := i
	for i < len(s) && isDigit(s[i]) {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}

func skipNumber(s []byte, i int) int {
	if s[i] == '-' {
		i++
	}
	if i < len(s) && s[i] == '0' {
		i++
	} else if i = skipDigits(s, i); i < 0 {
		return i
	}
	if i < len(s) && s[i] == '.' {
		if i = skipDigits(s, i+1); i < 0 {
			return i
		}
	}
	if i < len(s) && s[i]|0x20 == 'e' {
		if i++; i < len(s) && (s[i] == '+' || s[i] == '-') {
			i++
		}
		return skipDigits(s, i)
	}
	return i
}

func skipWord(s []byte, i int, word string) int {
	if len(s)-i < len(word) || string(s[i:i+len(word)]) != word {
		return ^i
	}
	return i + len(word)
}

// skipKey scans a key, its colon and the space after that. The key's closing
// quote is before keyEnd.
func skipKey(s []byte, i int) (keyEnd, next int) {
	if i == len(s) || s[i] != '"' {
		return 0, ^i
	}
	if keyEnd = skipString(s, i+1); keyEnd < 0 {
		return 0, keyEnd
	}
	if i = skipSpace(s, keyEnd); i == len(s) || s[i] != ':' {
		return 0, ^i
	}
	return keyEnd, skipSpace(s, i+1)
}

// tooDeep is the fault of a value that nests deeper than maxDepth.
const tooDeep = -1 << (bits.UintSize - 1)

// skipValue scans any value that lies within depth objects and arrays.
func skipValue(s []byte, i, depth int) int {
	if i == len(s) {
		return ^i
	}
	switch s[i] {
	case '"':
		return skipString(s, i+1)
	case '{':
		return skipMembers(s, i+1, '}', depth+1)
	case '[':
		return skipMembers(s, i+1, ']', depth+1)
	case 't':
		return skipWord(s, i, "true")
	case 'f':
		return skipWord(s, i, "false")
	case 'n':
		return skipWord(s, i, "null")
	default:
		return skipNumber(s, i)
	}
}

// skipMembers scans from inside an object or array to after its closer.
func skipMembers(s []byte, i int, closer byte, depth int) int {
	if depth > maxDepth {
		return tooDeep
	}
	if i = skipSpace(s, i); i < len(s) && s[i] == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if _, i = skipKey(s, i); i < 0 {
				return i
			}
		}
		if i = skipValue(s, i, depth); i < 0 {
			return i
		}
		switch i = skipSpace(s, i); {
		case i < len(s) && s[i] == ',':
			i = skipSpace(s, i+1)
		case i < len(s) && s[i] == closer:
			return i + 1
		default:
			return ^i
		}
	}
}
