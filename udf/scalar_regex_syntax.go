package udf

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// The limits of a regular expression.
const (
	maxRegexLength = 32 << 10
	maxRegexDepth  = 200
	maxRegexBound  = 255
)

func invalidRegex(reason string) error {
	return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", reason)
}

func unsupportedInRegex(what string) error {
	return sqlerr.Unsupported(what+" in a regular expression", "Patterns are matched in linear time. Use capturing groups, or several conditions.")
}

var (
	errRegexComplex     = invalidRegex("regular expression is too complex")
	errRegexParentheses = invalidRegex("parentheses () not balanced")
	errRegexBrackets    = invalidRegex("brackets [] not balanced")
	errRegexBraces      = invalidRegex("braces {} not balanced")
	errRegexOperand     = invalidRegex("quantifier operand invalid")
	errRegexBound       = invalidRegex("invalid repetition count(s)")
	errRegexEscape      = invalidRegex(`invalid escape \ sequence`)
	errRegexRange       = invalidRegex("invalid character range")
)

// regexOptions are what flags and embedded options choose.
type regexOptions struct {
	global, ignoreCase, literal, expanded bool
	// stopsAtNewline keeps . and [^a] from matching a newline.
	stopsAtNewline bool
	// multiline lets ^ and $ match at newlines.
	multiline bool
}

func (o *regexOptions) set(flag rune) error {
	switch flag {
	case 'g':
		o.global = true
	case 'i', 'c':
		o.ignoreCase = flag == 'i'
	case 'x', 't':
		o.expanded = flag == 'x'
	case 'q':
		o.literal = true
	case 'n', 'm', 'p', 'w', 's':
		o.stopsAtNewline, o.multiline = flag != 's' && flag != 'w', flag != 's' && flag != 'p'
	case 'b', 'e':
		return sqlerr.Unsupported(fmt.Sprintf(`regular expression option "%c"`, flag), "Use the default syntax.")
	default:
		return sqlerr.Invalid(`invalid regular expression option: "%c"`, flag)
	}
	return nil
}

// regexPreference is which match a part of a pattern wants where there are several.
type regexPreference uint8

const (
	prefersNothing regexPreference = iota
	prefersLongest
	prefersShortest
)

// regexPart is a part of a pattern in the syntax of package regexp.
type regexPart struct {
	source     string
	preference regexPreference
	// isConstraint is set for what matches a place, and cannot be repeated.
	isConstraint bool
	// inWord is set for what matches only characters of words, and at least one.
	inWord bool
}

// regexTranslator turns PostgreSQL's advanced regular expressions into Go's.
type regexTranslator struct {
	regexOptions
	rest string
	// What the pattern turned out to contain.
	looksBack, wordBoundaries bool
}

func (t *regexTranslator) accept(prefix string) (ok bool) {
	t.rest, ok = strings.CutPrefix(t.rest, prefix)
	return ok
}

func (t *regexTranslator) next() rune {
	c, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return c
}

func (t *regexTranslator) translate() (regexPart, error) {
	if err := t.readPrefixes(); err != nil {
		return regexPart{}, err
	}
	part := regexPart{source: regexp.QuoteMeta(t.rest)}
	if !t.literal {
		var err error
		if part, err = t.alternatives(0); err != nil {
			return part, err
		} else if t.rest != "" {
			return part, errRegexParentheses
		}
	}
	if t.ignoreCase {
		part.source = "(?i)" + part.source
	}
	return part, nil
}

func (t *regexTranslator) readPrefixes() error {
	if t.literal = t.literal || t.accept("***="); t.literal {
		return nil
	}
	t.accept("***:")
	if len(t.rest) > 2 && unicode.IsLetter(rune(t.rest[2])) && t.accept("(?") {
		for !t.accept(")") {
			flag := t.next()
			if err := t.set(flag); sqlerr.Is(err, sqlerr.FeatureNotSupported) {
				return err
			} else if err != nil || flag == 'g' {
				return invalidRegex("invalid embedded option")
			}
		}
	}
	return nil
}

func (t *regexTranslator) skipComments() {
	for {
		if t.expanded {
			t.rest = strings.TrimLeftFunc(t.rest, unicode.IsSpace)
		}
		switch {
		case t.expanded && t.accept("#"):
			_, t.rest, _ = strings.Cut(t.rest, "\n")
		case t.accept("(?#"):
			_, t.rest, _ = strings.Cut(t.rest, ")")
		default:
			return
		}
	}
}

// alternatives reads up to a closing parenthesis or the end.
func (t *regexTranslator) alternatives(depth int) (whole regexPart, err error) {
	if depth > maxRegexDepth {
		return whole, errRegexComplex
	}
	var source strings.Builder
	var previous regexPart
	atWordStart := false
	for t.skipComments(); t.rest != "" && t.rest[0] != ')'; t.skipComments() {
		// Go knows only boundaries, so the neighbouring atom must tell which end of a word is meant.
		startsWord, endsWord := strings.HasPrefix(t.rest, `\m`), strings.HasPrefix(t.rest, `\M`)
		part := regexPart{source: "|"}
		if t.accept("|") {
			whole.preference = prefersLongest
		} else if part, err = t.quantified(depth); err != nil {
			return whole, err
		}
		if atWordStart && !part.inWord || endsWord && !previous.inWord {
			return whole, errRegexWordEdge
		}
		if whole.preference == prefersNothing {
			whole.preference = part.preference
		}
		source.WriteString(part.source)
		previous, atWordStart = part, startsWord
	}
	if atWordStart {
		return whole, errRegexWordEdge
	}
	whole.source = source.String()
	return whole, nil
}

var errRegexWordEdge = sqlerr.Unsupported(`\m or \M that is not next to a letter, a digit or \w`, `Use \y.`)

func (t *regexTranslator) atBound() bool {
	return len(t.rest) > 1 && t.rest[0] == '{' && isASCIIDigit(t.rest[1])
}

func (t *regexTranslator) quantified(depth int) (regexPart, error) {
	part, err := t.atom(depth)
	if t.skipComments(); err != nil || part.isConstraint {
		return part, err
	}
	quantifier, exact := "", false
	switch {
	case t.atBound():
		if quantifier, exact, err = t.bound(); err != nil {
			return part, err
		}
	case t.rest != "" && strings.ContainsAny(t.rest[:1], "*+?"):
		quantifier = string(t.next())
	default:
		return part, nil
	}
	part.inWord = part.inWord && (quantifier == "+" || quantifier[0] == '{' && quantifier[1] != '0')
	switch lazy := t.accept("?"); {
	case exact:
	case !lazy:
		part.preference = prefersLongest
	case quantifier == "{1,1}" && part.preference == prefersLongest: // only there to turn the preference
		part.source, part.preference = "(?U:"+part.source+")", prefersShortest
	default:
		quantifier, part.preference = quantifier+"?", prefersShortest
	}
	part.source += quantifier
	return part, nil
}

// bound reads {m}, which is exact, or {m,} or {m,n}.
func (t *regexTranslator) bound() (quantifier string, exact bool, err error) {
	t.accept("{")
	least := t.number(10, maxRegexLength)
	most := least
	switch exact = !t.accept(","); {
	case exact:
		quantifier = fmt.Sprintf("{%d}", least)
	case t.rest != "" && isASCIIDigit(t.rest[0]):
		most = t.number(10, maxRegexLength)
		quantifier = fmt.Sprintf("{%d,%d}", least, most)
	default:
		quantifier = fmt.Sprintf("{%d,}", least)
	}
	switch {
	case t.rest == "":
		return "", false, errRegexBraces
	case !t.accept("}") || least > most || most > maxRegexBound:
		return "", false, errRegexBound
	}
	return quantifier, exact, nil
}

// number reads up to the given number of digits. Anything too large for a
// character comes out as just that.
func (t *regexTranslator) number(base, digits int) (n rune) {
	for ; digits > 0 && t.rest != ""; digits-- {
		digit, err := strconv.ParseInt(t.rest[:1], base, 8)
		if err != nil {
			break
		}
		n, t.rest = min(n*rune(base)+rune(digit), unicode.MaxRune+1), t.rest[1:]
	}
	return n
}

func (t *regexTranslator) atom(depth int) (regexPart, error) {
	if t.atBound() {
		return regexPart{}, errRegexOperand
	}
	switch c := t.next(); c {
	case '*', '+', '?':
		return regexPart{}, errRegexOperand
	case '(':
		return t.group(depth + 1)
	case '[':
		return t.bracket()
	case '\\':
		return t.escape()
	case '.':
		if t.stopsAtNewline {
			return regexPart{source: "."}, nil
		}
		return regexPart{source: anyCharacter}, nil
	case '^', '$':
		if t.looksBack = t.looksBack || c == '^'; t.multiline {
			return regexPart{source: "(?m:" + string(c) + ")", isConstraint: true}, nil
		}
		return regexPart{source: string(c), isConstraint: true}, nil
	default:
		return regexLiteral(c), nil
	}
}

const anyCharacter = "(?s:.)"

func regexLiteral(c rune) regexPart {
	return regexPart{source: fmt.Sprintf(`\x{%x}`, c), inWord: c == '_' || isAlphanumeric(c)}
}

func isAlphanumeric(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }

func (t *regexTranslator) group(depth int) (regexPart, error) {
	opening := "("
	switch {
	case t.accept("?:"):
		opening = "(?:"
	case t.accept("?="), t.accept("?!"), t.accept("?<="), t.accept("?<!"):
		return regexPart{}, unsupportedInRegex("lookahead or lookbehind")
	}
	part, err := t.alternatives(depth)
	if err == nil && !t.accept(")") {
		err = errRegexParentheses
	}
	part.source = opening + part.source + ")"
	return part, err
}
