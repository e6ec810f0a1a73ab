package types

import (
	"bytes"
	"encoding/hex"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

var (
	errJSONZero = sqlerr.New(sqlerr.UntranslatableCharacter, "unsupported Unicode escape sequence").
			WithDetail(`\u0000 cannot be converted to text.`)
	errJSONSurrogate = errJSONSyntax.WithDetail("Unicode surrogates must come in pairs, the high one first.")
)

// The characters that have short escapes, and the letters of those.
const (
	jsonEscaped       = "\"\\\b\f\n\r\t/"
	jsonEscapeLetters = `"\bfnrt/`
)

// decodeJSONEscape reads the escape that text starts with. Its size is 0 if it
// is malformed. The error is for one that is well formed but has no place in text.
func decodeJSONEscape(text []byte) (c rune, size int, err error) {
	if len(text) > 1 {
		if i := strings.IndexByte(jsonEscapeLetters, text[1]); i >= 0 {
			return rune(jsonEscaped[i]), 2, nil
		}
	}
	c, ok := decodeCodeUnit(text)
	switch {
	case !ok:
		return 0, 0, nil
	case c == 0:
		return utf8.RuneError, codeUnitSize, errJSONZero
	case !utf16.IsSurrogate(c):
		return c, codeUnitSize, nil
	}
	low, _ := decodeCodeUnit(text[codeUnitSize:])
	if c = utf16.DecodeRune(c, low); c == utf8.RuneError {
		return c, codeUnitSize, errJSONSurrogate
	}
	return c, 2 * codeUnitSize, nil
}

const codeUnitSize = len(`\u0000`)

func decodeCodeUnit(text []byte) (rune, bool) {
	if len(text) < codeUnitSize || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	var unit [2]byte
	_, err := hex.Decode(unit[:], text[2:codeUnitSize])
	return rune(unit[0])<<8 | rune(unit[1]), err == nil
}

// Unquoted returns the characters of a string, and the text of any other value.
// It allocates only for a string with escapes.
func (v JSONValue) Unquoted() []byte {
	if text := v.Text(); text[0] != '"' {
		return text
	} else if bytes.IndexByte(text, '\\') < 0 {
		return text[1 : len(text)-1]
	}
	return v.AppendUnquoted(nil)
}

// AppendUnquoted appends what Unquoted returns.
func (v JSONValue) AppendUnquoted(dst []byte) []byte {
	text := v.Text()
	if text[0] != '"' {
		return append(dst, text...)
	}
	text = text[1 : len(text)-1]
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(dst, text...)
		}
		c, size, _ := decodeJSONEscape(text[i:]) // the parser has seen it
		dst, text = utf8.AppendRune(append(dst, text[:i]...), c), text[i+size:]
	}
}

// AppendJSONString appends text as a JSON string, escaped as PostgreSQL does it.
func AppendJSONString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for i, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if short := strings.IndexByte(jsonEscaped, c); short >= 0 {
			dst = append(dst, '\\', jsonEscapeLetters[short])
		} else {
			dst = hex.AppendEncode(append(dst, `\u00`...), text[i:i+1])
		}
	}
	return append(dst, '"')
}
