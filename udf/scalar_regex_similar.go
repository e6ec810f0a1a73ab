package udf

import (
	"bytes"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

var errSimilarSeparators = sqlerr.New(sqlerr.InvalidEscapeCharacter,
	"SQL regular expression may not contain more than two escape-double-quote separators")

// similarSeparators mark off the part that substring returns. What comes before
// it takes as little as it can.
var similarSeparators = []string{"){1,1}?(", "){1,1}(?:"}

var similarSpellings = map[rune]string{'%': ".*", '_': ".", '(': "(?:", '\\': `\\`, '.': `\.`, '^': `\^`, '$': `\$`}

// appendSimilarAsRegex translates a pattern of SIMILAR TO.
func appendSimilarAsRegex(dst, pattern, escape []byte) ([]byte, error) {
	if countChars(escape) > 1 {
		return dst, errLongEscape
	}
	dst = append(dst, "^(?:"...)
	separators, escaped := similarSeparators, false
	brackets := 0 // how many are open
	members := 0  // where the members of the outermost start in dst
	for len(pattern) > 0 {
		c, size := utf8.DecodeRune(pattern)
		char := pattern[:size]
		pattern = pattern[size:]
		switch {
		case escaped && c == '"' && brackets == 0:
			if len(separators) == 0 {
				return dst, errSimilarSeparators
			}
			dst, separators, escaped = append(dst, separators[0]...), separators[1:], false
		case escaped:
			dst, escaped = append(append(dst, '\\'), char...), false
		case bytes.Equal(char, escape):
			escaped = true
		case c == '[':
			if dst, brackets = append(dst, '['), brackets+1; brackets == 1 {
				members = len(dst)
			}
		case brackets > 0 && c != '\\':
			// A closing bracket that comes first, after any caret, is a member.
			if c == ']' && len(dst) > members && string(dst[members:]) != "^" {
				brackets--
			}
			dst = append(dst, char...)
		case similarSpellings[c] != "":
			dst = append(dst, similarSpellings[c]...)
		default:
			dst = append(dst, char...)
		}
	}
	return append(dst, ")$"...), nil
}
