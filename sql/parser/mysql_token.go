package parser

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// mysqlWords gives the words that shape a statement the kinds under which the
// cursor and checkNesting know them.
var mysqlWords = map[string]pg.Token{
	"select": pg.Token_SELECT, "values": pg.Token_VALUES, "with": pg.Token_WITH, "table": pg.Token_TABLE,
	"union": pg.Token_UNION, "intersect": pg.Token_INTERSECT, "except": pg.Token_EXCEPT,
	"from": pg.Token_FROM, "join": pg.Token_JOIN, "straight_join": pg.Token_JOIN,
	"case": pg.Token_CASE, "when": pg.Token_WHEN, "then": pg.Token_THEN, "else": pg.Token_ELSE, "end": pg.Token_END_P,
	"and": pg.Token_AND, "or": pg.Token_OR, "between": pg.Token_BETWEEN,
	"not": pg.Token_Op, "is": pg.Token_Op, "in": pg.Token_Op, "like": pg.Token_Op, "ilike": pg.Token_Op,
	"regexp": pg.Token_Op, "rlike": pg.Token_Op, "div": pg.Token_Op, "mod": pg.Token_Op, "xor": pg.Token_Op,
	"binary": pg.Token_Op, "collate": pg.Token_Op,
}

// maxNumberLength is the digits of MySQL's longest decimal, and a point.
const maxNumberLength = 66

// scanMySQL is scan for the MySQL dialect. It need not tell all tokens apart,
// but must agree with TiDB's scanner on where quotes and comments end.
func scanMySQL(text string) ([]token, *sqlerr.Error) {
	var tokens []token
	inStatement := 0
	for i := 0; i < len(text); {
		skipped, err := mysqlSpace(text, i)
		if err != nil {
			return nil, err.At(i + 1)
		}
		if skipped > 0 {
			i += skipped
			continue
		}
		var previous token
		if len(tokens) > 0 {
			previous = tokens[len(tokens)-1]
		}
		t, err := mysqlToken(text, i, previous)
		if err != nil {
			return nil, err.At(i + 1)
		}
		if inStatement++; t.kind == semicolon {
			inStatement = 0
		} else if inStatement > MaxMySQLTokens {
			return nil, sqlerr.New(sqlerr.StatementTooComplex, "statement has more than %d tokens", MaxMySQLTokens).
				WithHint("Split it into smaller ones.").At(i + 1)
		}
		tokens, i = append(tokens, t), t.end
	}
	return append(tokens, token{kind: endOfText, start: len(text), end: len(text)}), nil
}

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }

// mysqlSpace measures the space or comment at text[i], if there is one.
func mysqlSpace(text string, i int) (int, *sqlerr.Error) {
	rest := text[i:]
	switch block := strings.HasPrefix(rest, "/*"); {
	case isSpace(rest[0]):
		return 1, nil
	case (block || rest[0] == '#') && strings.HasSuffix(text[:i], "--"):
		// The grammar is given spaces for comments, which would make one of the signs.
		return 0, sqlerr.Unsupported("a comment directly after two minus signs", "Put a space between the signs.")
	case strings.HasPrefix(rest, "/*!"):
		return 0, sqlerr.Unsupported("an executable comment", "Write its contents without /*! and */.")
	case block:
		end := strings.Index(rest[2:], "*/")
		if end < 0 {
			return 0, sqlerr.New(sqlerr.SyntaxError, "unterminated /* comment")
		}
		return end + 4, nil
	case rest[0] == '#', strings.HasPrefix(rest, "--") && (len(rest) == 2 || isSpace(rest[2])):
		line, _, _ := strings.Cut(rest, "\n")
		return len(line), nil
	}
	return 0, nil
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func mysqlToken(text string, start int, previous token) (token, *sqlerr.Error) {
	c := text[start]
	t := token{kind: pg.Token(c), start: start, end: start + 1}
	switch {
	case c == '\'', c == '"', c == '`':
		if t.end = quoteEnd(text, start); t.end < 0 {
			return t, sqlerr.New(sqlerr.SyntaxError, "unterminated quoted string or name")
		}
		switch {
		case c == '`':
			t.kind = pg.Token_IDENT
		case previous.kind == pg.Token_SCONST, previous.kind == pg.Token_Op && strings.IndexByte(`'"`, text[previous.start]) >= 0:
			// Strings side by side are joined, at a cost like that of an operator.
			t.kind = pg.Token_Op
		default:
			t.kind = pg.Token_SCONST
		}
	case isWordByte(c):
		return mysqlWordToken(text, start, previous)
	case c == '?':
		t.kind = pg.Token_PARAM
	case strings.HasPrefix(text[start:], "&&"):
		t.kind, t.end = pg.Token_AND, start+2
	case strings.HasPrefix(text[start:], "||"):
		t.kind, t.end = pg.Token_OR, start+2
	case c == '{':
		t.kind = openBracket
	case c == '}':
		t.kind = closeBracket
	case strings.IndexByte("!~&|", c) >= 0:
		t.kind = pg.Token_Op
	}
	return t, nil
}

// mysqlWordToken scans a name, keyword, number or $n.
func mysqlWordToken(text string, start int, previous token) (token, *sqlerr.Error) {
	t := token{kind: pg.Token_IDENT, start: start, end: start}
	for t.end < len(text) && (isWordByte(text[t.end]) || text[t.end] == '.' && isDigits(text[start:t.end])) {
		t.end++
	}
	word := text[start:t.end]
	switch {
	case isDigits(strings.Replace(word, ".", "", 1)):
		if t.kind = pg.Token_FCONST; len(word) > maxNumberLength {
			return t, sqlerr.New(sqlerr.NumericOutOfRange, "a number may have at most %d characters", maxNumberLength)
		}
	case previous.kind == dot:
	case word[0] == '$' && isDigits(word[1:]):
		t.kind = pg.Token_PARAM
	default:
		if kind, ok := mysqlWords[strings.ToLower(word)]; ok {
			t.kind, t.keyword = kind, pg.KeywordKind_RESERVED_KEYWORD
		}
	}
	return t, nil
}

// quoteEnd returns the offset after the quotes that open at start, or -1.
func quoteEnd(text string, start int) int {
	quote := text[start]
	for i := start + 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && quote != '`', text[i] == quote && i+1 < len(text) && text[i+1] == quote:
			i++
		case text[i] == quote:
			return i + 1
		}
	}
	return -1
}
