package udf

import (
	"bytes"
	"io"
	"iter"
	"regexp"
	"regexp/syntax"
	"sort"
	"unicode"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// The limits of a pattern once its classes and counts are spelled out. Matching
// takes memory in proportion to the product of the last two.
const (
	maxRegexSource       = 1 << 20
	maxRegexInstructions = 1 << 16
	maxRegexGroups       = 100
)

// Each search is linear, but may read far past its match, and the next one reads
// that again. So a long text is read through a meter.
const (
	longRegexText      = 4 << 10
	maxRegexReadings   = 32
	regexReadAllowance = 1 << 22
)

var errRegexTooCostly = sqlerr.New(sqlerr.ProgramLimitExceeded, "regular expression is too costly to match repeatedly in a text of this length").
	WithHint("Avoid parts such as .* that read far ahead and then fail.")

// meteredText is an io.RuneReader that ends early once its allowance is spent.
type meteredText struct {
	rest      []byte
	allowance int64
}

func (m *meteredText) ReadRune() (rune, int, error) {
	if m.allowance--; m.allowance < 0 || len(m.rest) == 0 {
		return 0, 0, io.EOF
	}
	c, size := utf8.DecodeRune(m.rest)
	m.rest = m.rest[size:]
	return c, size, nil
}

var errRegexWordBoundary = sqlerr.Unsupported("a word boundary in text with letters beyond ASCII", `Write (^|\W) or (\W|$) instead.`)

// regexPattern is a compiled regular expression. A match is as package regexp
// gives it: the offsets of its start and end, and then those of each group.
type regexPattern struct {
	regexOptions
	shortest, looksBack, wordBoundaries bool

	// Package regexp takes the ends of the slice it is given for those of the
	// text. So that constraints see the truth in a part of a text, the variants
	// resumed, cut and resumedCut match one more character before it, after it,
	// or both. In all variants, the first group is the match proper.
	variants [4]*regexp.Regexp

	meter meteredText
}

const (
	regexResumed = 1 << iota
	regexCut
)

func compileRegex(pattern, flags []byte) (*regexPattern, error) {
	t := regexTranslator{rest: string(pattern)}
	for _, flag := range string(flags) {
		if err := t.set(flag); err != nil {
			return nil, err
		}
	}
	if len(pattern) > maxRegexLength {
		return nil, errRegexComplex
	}
	part, err := t.translate()
	if err != nil {
		return nil, err
	}
	if !isModestRegex(part.source) {
		return nil, errRegexComplex
	}
	p := &regexPattern{regexOptions: t.regexOptions, shortest: part.preference == prefersShortest, looksBack: t.looksBack, wordBoundaries: t.wordBoundaries}
	for variant := range p.variants {
		source := "(" + part.source + ")"
		if variant&regexResumed != 0 {
			source = anyCharacter + source
		}
		if variant&regexCut != 0 {
			source += anyCharacter
		}
		if variant&regexResumed != 0 && !p.looksBack || variant&regexCut != 0 && !p.shortest {
			continue
		}
		if p.variants[variant], err = regexp.Compile(source); err != nil {
			return nil, errRegexComplex // the translator has checked the syntax
		}
		if !p.shortest {
			p.variants[variant].Longest()
		}
	}
	return p, nil
}

func isModestRegex(source string) bool {
	if len(source) > maxRegexSource {
		return false
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil || tree.MaxCap() > maxRegexGroups {
		return false
	}
	program, err := syntax.Compile(tree.Simplify())
	return err == nil && len(program.Inst) <= maxRegexInstructions
}

// overspent reports whether searches since begin were cut short, which voids their results.
func (p *regexPattern) overspent() bool { return p.meter.allowance < 0 }

// begin prepares for searches in a text. It refuses one in which package regexp
// would see other words than PostgreSQL.
func (p *regexPattern) begin(text []byte) error {
	p.meter.allowance = maxRegexReadings*int64(len(text)) + regexReadAllowance
	if p.wordBoundaries && bytes.ContainsFunc(text, func(c rune) bool { return c > unicode.MaxASCII && isAlphanumeric(c) }) {
		return errRegexWordBoundary
	}
	return nil
}

func (p *regexPattern) groups() int { return p.variants[0].NumSubexp() - 1 }

func (p *regexPattern) occursIn(text []byte) bool { return p.variants[0].Match(text) }

// find returns the first match that starts at or after an offset, or nil.
func (p *regexPattern) find(text []byte, from int) []int {
	match := p.findVariant(0, text, from)
	if match == nil || !p.shortest {
		return match
	}
	// Lazy quantifiers alone do not make the whole match the shortest.
	start, end := match[0], match[1]
	endingBefore := func(limit int) []int {
		for limit < len(text) && !utf8.RuneStart(text[limit]) {
			limit++
		}
		if shorter := p.findVariant(regexCut, text[:limit], start); shorter != nil && shorter[0] == start {
			return shorter
		}
		return nil
	}
	if endingBefore(end) == nil {
		return match
	}
	return endingBefore(start + sort.Search(end-start, func(n int) bool { return endingBefore(start+n) != nil }))
}

func (p *regexPattern) findVariant(variant int, text []byte, from int) []int {
	if from > 0 && p.looksBack {
		_, size := utf8.DecodeLastRune(text[:from])
		variant, from = variant|regexResumed, from-size
	}
	var match []int
	if len(text)-from > longRegexText {
		p.meter.rest = text[from:]
		match = p.variants[variant].FindReaderSubmatchIndex(&p.meter)
	} else {
		match = p.variants[variant].FindSubmatchIndex(text[from:])
	}
	if match == nil || p.overspent() {
		return nil
	}
	for i, offset := range match {
		if offset >= 0 {
			match[i] += from
		}
	}
	return match[2:]
}

// all yields the matches from an offset on. Unlike package regexp, PostgreSQL
// allows an empty match right after another match.
func (p *regexPattern) all(text []byte, from int) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		for from <= len(text) {
			match := p.find(text, from)
			if match == nil || !yield(match) {
				return
			}
			if from = match[1]; match[0] == from {
				_, size := utf8.DecodeRune(text[from:])
				from += max(size, 1)
			}
		}
	}
}

// split yields what lies between matches. Empty matches at the ends of the text
// and next to other matches do not count.
func (p *regexPattern) split(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		start := 0
		for match := range p.all(text, 0) {
			if match[0] < len(text) && match[1] > start && !yield(text[start:match[0]]) {
				return
			}
			if match[0] < len(text) {
				start = match[1]
			}
		}
		yield(text[start:])
	}
}

// regexCache keeps a kernel's last few patterns, so that a small table of them
// is not compiled again for every row.
type regexCache struct {
	entries [16]regexCacheEntry
	used    int
}

type regexCacheEntry struct {
	pattern, flags string
	compiled       *regexPattern
	err            error
}

func (c *regexCache) get(pattern, flags []byte) (*regexPattern, error) {
	for i := range min(c.used, len(c.entries)) {
		if e := &c.entries[i]; e.pattern == string(pattern) && e.flags == string(flags) {
			return e.compiled, e.err
		}
	}
	compiled, err := compileRegex(pattern, flags)
	c.entries[c.used%len(c.entries)] = regexCacheEntry{string(pattern), string(flags), compiled, err}
	if c.used++; c.used == 2*len(c.entries) {
		c.used = len(c.entries)
	}
	return compiled, err
}
