package udf

import (
	"fmt"
	"regexp/syntax"
	"strings"
	"unicode"
)

// regexClasses are the insides of brackets for the named classes, which follow
// Unicode as in the locale C.UTF-8.
var regexClasses = map[string]string{
	"alpha": `\pL`, "digit": `0-9`, "alnum": `\pL\p{Nd}`, "word": `\pL\p{Nd}_`,
	"upper": `\p{Lu}\p{Lt}`, "lower": `\p{Ll}`, "xdigit": `0-9A-Fa-f`, "ascii": `\x00-\x7f`,
	"space": `\t-\r \x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{2028}\x{2029}\x{205f}\x{3000}`,
	"blank": `\t `, "cntrl": `\p{Cc}`, "punct": `\pP\pS`, "graph": `\pL\pM\pN\pP\pS`, "print": `\pL\pM\pN\pP\pS\p{Zs}`,
}

var regexClassEscapes = map[rune]string{'d': "digit", 's': "space", 'w': "word"}

// classEscape reads the letter of \d, \W and the like, if one is next, and
// returns the inside of brackets for it.
func (t *regexTranslator) classEscape() (set string, ok bool) {
	if t.rest == "" {
		return "", false
	}
	name, ok := regexClassEscapes[unicode.ToLower(rune(t.rest[0]))]
	if !ok {
		return "", false
	}
	if unicode.IsLower(t.next()) {
		return regexClasses[name], true
	}
	complement, _ := syntax.Parse("[^"+regexClasses[name]+"]", syntax.Perl) // the classes are well formed
	var ranges []byte
	for i := 0; i < len(complement.Rune); i += 2 {
		ranges = fmt.Appendf(ranges, `\x{%x}-\x{%x}`, complement.Rune[i], complement.Rune[i+1])
	}
	return string(ranges), true
}

// escape reads what follows a backslash outside brackets.
func (t *regexTranslator) escape() (regexPart, error) {
	for letter, name := range regexClassEscapes {
		if t.accept(string(letter)) {
			return regexPart{source: "[" + regexClasses[name] + "]", inWord: letter != 's'}, nil
		} else if t.accept(string(unicode.ToUpper(letter))) {
			return regexPart{source: "[^" + regexClasses[name] + "]"}, nil
		}
	}
	constraint := ""
	switch {
	case t.accept("A"):
		constraint, t.looksBack = `\A`, true
	case t.accept("Z"):
		constraint = `\z`
	case t.accept("y"), t.accept("m"), t.accept("M"):
		constraint, t.looksBack, t.wordBoundaries = `\b`, true, true
	case t.accept("Y"):
		constraint, t.looksBack, t.wordBoundaries = `\B`, true, true
	default:
		c, err := t.characterEscape()
		return regexLiteral(c), err
	}
	return regexPart{source: constraint, isConstraint: true}, nil
}

// characterEscape reads what follows a backslash and stands for one character.
func (t *regexTranslator) characterEscape() (rune, error) {
	if t.rest == "" {
		return 0, errRegexEscape
	}
	c := t.next()
	if i := strings.IndexRune("abBefnrtv", c); i >= 0 {
		return rune("\a\b\\\x1b\f\n\r\t\v"[i]), nil
	}
	switch {
	case c == 'c' && t.rest != "":
		return t.next() & 0x1f, nil
	case c == '0':
		return t.number(8, 2), nil
	case '1' <= c && c <= '9':
		return 0, unsupportedInRegex("a back reference")
	case c == 'x', c == 'u', c == 'U':
		least, most := 1, maxRegexBound
		switch c {
		case 'u':
			least, most = 4, 4
		case 'U':
			least, most = 8, 8
		}
		before := len(t.rest)
		if code := t.number(16, most); before-len(t.rest) >= least && code <= unicode.MaxRune {
			return code, nil
		}
		return 0, errRegexEscape
	case c <= unicode.MaxASCII && isAlphanumeric(c):
		return 0, errRegexEscape
	default:
		return c, nil
	}
}

// bracket reads what follows an opening bracket.
func (t *regexTranslator) bracket() (regexPart, error) {
	if t.accept("[:<:]]") || t.accept("[:>:]]") {
		return regexPart{}, errRegexWordEdge
	}
	source := []byte("[")
	if t.accept("^") {
		if source = append(source, '^'); t.stopsAtNewline {
			source = append(source, `\n`...)
		}
	}
	atRange := func() bool { return strings.HasPrefix(t.rest, "-") && !strings.HasPrefix(t.rest, "-]") }
	for first := true; first || !t.accept("]"); first = false {
		if !first && atRange() {
			return regexPart{}, errRegexRange
		}
		low, set, err := t.bracketItem()
		high := low
		if err == nil && set == "" && atRange() {
			t.accept("-")
			if high, set, err = t.bracketItem(); err == nil && (set != "" || high < low) {
				err = errRegexRange
			}
		}
		switch {
		case err != nil:
			return regexPart{}, err
		case len(source) > 16*maxRegexLength:
			return regexPart{}, errRegexComplex
		case set != "":
			source = append(source, set...)
		default:
			source = fmt.Appendf(source, `\x{%x}-\x{%x}`, low, high)
		}
	}
	return regexPart{source: string(source) + "]"}, nil
}

// bracketItem reads a character or a set of them.
func (t *regexTranslator) bracketItem() (c rune, set string, err error) {
	switch {
	case t.rest == "":
		return 0, "", errRegexBrackets
	case t.accept("[."), t.accept("[="):
		return 0, "", unsupportedInRegex("a collating element")
	case t.accept("[:"):
		name, rest, closed := strings.Cut(t.rest, ":]")
		if t.rest = rest; !closed {
			return 0, "", errRegexBrackets
		}
		if t.ignoreCase && (name == "upper" || name == "lower") {
			name = "alpha"
		}
		if set = regexClasses[name]; set == "" {
			err = invalidRegex("invalid character class")
		}
		return 0, set, err
	case t.accept(`\`):
		if class, ok := t.classEscape(); ok {
			return 0, class, nil
		}
		c, err = t.characterEscape()
		return c, "", err
	default:
		return t.next(), "", nil
	}
}
