package types

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// CheckText reports whether text can be stored as a string: it must be valid
// UTF-8 and hold no NUL.
func CheckText(text []byte) error {
	if utf8.Valid(text) && bytes.IndexByte(text, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRune(text)
		if r == 0 || r == utf8.RuneError && size <= 1 {
			break
		}
		text = text[size:]
	}
	claimed := 1
	switch lead := text[0]; {
	case lead&0xe0 == 0xc0:
		claimed = 2
	case lead&0xf0 == 0xe0:
		claimed = 3
	case lead&0xf8 == 0xf0:
		claimed = 4
	}
	sequence := fmt.Sprintf("% #x", text[:min(claimed, len(text))])
	return sqlerr.New(sqlerr.InvalidEncoding, `invalid byte sequence for encoding "UTF8": %s`, sequence)
}

// CharOffset returns the offset in text at which its first n characters end.
func CharOffset(text []byte, n int64) int {
	if n >= int64(len(text)) {
		return len(text)
	}
	for i, c := range text {
		if utf8.RuneStart(c) {
			if n <= 0 {
				return i
			}
			n--
		}
	}
	return len(text)
}

// FitVarchar returns text as an assignment to varchar(limit) stores it: only
// spaces may be cut off.
func FitVarchar(text []byte, limit int32) ([]byte, error) {
	end := CharOffset(text, int64(limit))
	for _, c := range text[end:] {
		if c != ' ' {
			return nil, sqlerr.New(sqlerr.StringTruncation, "value too long for type character varying(%d)", limit)
		}
	}
	return text[:end], nil
}

// ParseBool reads true, yes, on or 1, their opposites, or a prefix that is
// enough to tell which is meant.
func ParseBool(text []byte) (bool, error) {
	word := trimSpace(text)
	abbreviates := func(full string, least int) bool {
		return len(word) >= least && len(word) <= len(full) && isWord(word, full[:len(word)])
	}
	switch {
	case abbreviates("true", 1), abbreviates("1", 1), abbreviates("yes", 1), abbreviates("on", 2):
		return true, nil
	case abbreviates("false", 1), abbreviates("0", 1), abbreviates("no", 1), abbreviates("off", 2):
		return false, nil
	}
	return false, errSyntax(Bool, text)
}

// ParseBytea appends the bytes that text spells, in the hex or the escape
// format. On error it returns dst at its old length.
func ParseBytea(dst, text []byte) ([]byte, error) {
	if digits, ok := bytes.CutPrefix(text, []byte(`\x`)); ok {
		return parseHex(dst, digits)
	}
	start := len(dst)
	for len(text) > 0 {
		switch {
		case text[0] != '\\':
			dst, text = append(dst, text[0]), text[1:]
		case len(text) >= 2 && text[1] == '\\':
			dst, text = append(dst, '\\'), text[2:]
		case len(text) >= 4 && text[1]-'0' < 4 && text[2]-'0' < 8 && text[3]-'0' < 8:
			dst, text = append(dst, (text[1]-'0')<<6|(text[2]-'0')<<3|(text[3]-'0')), text[4:]
		default:
			return dst[:start], sqlerr.New(sqlerr.InvalidText, "invalid input syntax for type bytea")
		}
	}
	return dst, nil
}

func parseHex(dst, digits []byte) ([]byte, error) {
	start, half := len(dst), false
	for i, c := range digits {
		nibble := strings.IndexByte("0123456789abcdef", toLower(c))
		switch {
		case !half && (c == ' ' || c == '\t' || c == '\n' || c == '\r'):
			continue
		case nibble < 0:
			r, _ := utf8.DecodeRune(digits[i:])
			return dst[:start], sqlerr.Invalid(`invalid hexadecimal digit: "%s"`, excerpt([]byte(string(r))))
		case half:
			dst[len(dst)-1] |= byte(nibble)
		default:
			dst = append(dst, byte(nibble)<<4)
		}
		half = !half
	}
	if half {
		return dst[:start], sqlerr.Invalid("invalid hexadecimal data: odd number of digits")
	}
	return dst, nil
}

// AppendBytea appends value in the hex format.
func AppendBytea(dst, value []byte) []byte {
	return hex.AppendEncode(append(dst, `\x`...), value)
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isSpace(c byte) bool  { return c == ' ' || c-'\t' <= '\r'-'\t' }

func toLower(c byte) byte {
	if c-'A' < 26 {
		return c | 0x20
	}
	return c
}

func trimSpace(text []byte) []byte {
	for len(text) > 0 && isSpace(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// isWord reports whether text is the given lower-case word, in any case.
func isWord(text []byte, word string) bool {
	if len(text) != len(word) {
		return false
	}
	for i, c := range text {
		if toLower(c) != word[i] {
			return false
		}
	}
	return true
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// excerpt makes input fit to quote in a message, which must be valid text and
// should be short.
func excerpt(text []byte) string {
	const limit = 256
	if len(text) > limit {
		return excerpt(text[:limit]) + "..."
	}
	return strings.ReplaceAll(strings.ToValidUTF8(string(text), "\uFFFD"), "\x00", "\uFFFD")
}

func errSyntax(k Kind, text []byte) *sqlerr.Error {
	code, name := sqlerr.InvalidText, k.String()
	switch k {
	case Timestamp, Time:
		code, name = sqlerr.InvalidDatetimeFormat, k.Name()
	case Date, Timestamptz, Timetz, Interval:
		code = sqlerr.InvalidDatetimeFormat
	}
	return sqlerr.New(code, `invalid input syntax for type %s: "%s"`, name, excerpt(text))
}
