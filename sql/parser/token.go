package parser

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// The scanner gives a token of one character that character as its kind.
const (
	endOfText    pg.Token = 0
	openParen    pg.Token = '('
	closeParen   pg.Token = ')'
	openBracket  pg.Token = '['
	closeBracket pg.Token = ']'
	comma        pg.Token = ','
	dot          pg.Token = '.'
	semicolon    pg.Token = ';'
)

// A token is a word, constant or symbol at text[start:end].
type token struct {
	kind       pg.Token
	keyword    pg.KeywordKind
	start, end int
}

func (t token) pos() ast.Pos { return ast.Pos(t.start + 1) }

// nesting is +1 for an opening bracket, -1 for a closing one, and otherwise 0.
func (t token) nesting() int {
	switch t.kind {
	case openParen, openBracket:
		return 1
	case closeParen, closeBracket:
		return -1
	}
	return 0
}

func (t token) isString() bool { return t.kind == pg.Token_SCONST || t.kind == pg.Token_USCONST }

// isWord reports whether t is an identifier or any keyword.
func (t token) isWord() bool {
	return t.kind == pg.Token_IDENT || t.kind == pg.Token_UIDENT || t.keyword != pg.KeywordKind_NO_KEYWORD
}

// isName reports whether t may name a relation or a column.
func (t token) isName() bool {
	return t.isWord() && t.keyword != pg.KeywordKind_RESERVED_KEYWORD && t.keyword != pg.KeywordKind_TYPE_FUNC_NAME_KEYWORD
}

func (t token) startsQuery() bool {
	switch t.kind {
	case pg.Token_SELECT, pg.Token_VALUES, pg.Token_WITH, pg.Token_TABLE, openParen:
		return true
	}
	return false
}

// locate returns the position of the first run of tokens of the given kinds, or 0.
func locate(tokens []token, kinds ...pg.Token) ast.Pos {
	for i := 0; i+len(kinds) <= len(tokens); i++ {
		if slices.EqualFunc(tokens[i:i+len(kinds)], kinds, func(t token, kind pg.Token) bool { return t.kind == kind }) {
			return tokens[i].pos()
		}
	}
	return 0
}

// scan returns the tokens of text without its comments, and then endOfText.
func scan(text string) ([]token, *sqlerr.Error) {
	masked, runs := maskOperatorRuns(text)
	var result pg.ScanResult
	if err := callBackend(backendScan, masked, &result); err != nil {
		if len(runs) > 0 && err.Position <= runs[len(runs)-1] {
			return nil, operatorRunTooLong(runs[0])
		}
		return nil, err
	}
	tokens := make([]token, 0, len(result.Tokens)+1)
	for _, scanned := range result.Tokens {
		t := token{kind: scanned.Token, keyword: scanned.KeywordKind, start: int(scanned.Start), end: int(scanned.End)}
		for t.kind != pg.Token_C_COMMENT && len(runs) > 0 && t.start < runs[0] && runs[0] < t.end {
			runs = runs[1:]
		}
		if t.kind == pg.Token_SQL_COMMENT || t.kind == pg.Token_C_COMMENT {
			continue
		}
		if t.keyword != pg.KeywordKind_NO_KEYWORD && len(tokens) > 0 && tokens[len(tokens)-1].kind == dot {
			// After a dot even a reserved word is only a name.
			t.kind, t.keyword = pg.Token_IDENT, pg.KeywordKind_NO_KEYWORD
		}
		tokens = append(tokens, t)
	}
	if len(runs) > 0 {
		return nil, operatorRunTooLong(runs[0])
	}
	return append(tokens, token{kind: endOfText, start: len(text), end: len(text)}), nil
}

// maskOperatorRuns protects the scanner, which takes quadratic time over a run
// of operator characters such as +-+-+ or /*/*/*. It replaces what lies past the
// first MaxDepth characters of each run with spaces, and returns the offsets at
// which it began to. If each falls inside quotes or a line comment, masking has
// changed no token's bounds.
func maskOperatorRuns(text string) (masked string, runs []int) {
	var buffer []byte
	length := 0
	for i := range len(text) {
		if strings.IndexByte("+-*/<>=~!@#%^&|`?", text[i]) < 0 {
			length = 0
			continue
		}
		if length++; length <= MaxDepth {
			continue
		}
		if buffer == nil {
			buffer = []byte(text)
		}
		if length == MaxDepth+1 {
			runs = append(runs, i)
		}
		buffer[i] = ' '
	}
	if buffer == nil {
		return text, nil
	}
	return string(buffer), runs
}

func operatorRunTooLong(offset int) *sqlerr.Error {
	return sqlerr.New(sqlerr.StatementTooComplex, "more than %d operator characters in a row", MaxDepth).At(offset + 1)
}
