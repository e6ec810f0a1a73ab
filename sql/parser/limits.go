package parser

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// The limits past which a statement is refused with 54001.
const (
	// MaxDepth bounds nesting. Each bracket, SELECT, CASE, operator, cast, JOIN
	// and set operation adds a level, and so does a whole chain of ANDs or of ORs.
	// The terms of such a chain, the items of a list and the branches of a CASE
	// lie side by side, so their number is free. The grammar's WebAssembly build
	// has room for little more than this.
	MaxDepth = 1000

	// MaxRepeatedNodes bounds what a statement grows by when BETWEEN, CASE x WHEN,
	// lists of rows and named windows are spelled out. Nested, they double its size at each level.
	MaxRepeatedNodes = 250_000

	// MaxGroupingSets bounds the sets of one GROUP BY, once multiplied out.
	MaxGroupingSets = 64

	// MaxMySQLTokens bounds a statement of the MySQL dialect, whose grammar
	// recurses even along a chain of ANDs or a list of tables.
	MaxMySQLTokens = 1_000_000
)

func tooDeep() *sqlerr.Error {
	return sqlerr.New(sqlerr.StatementTooComplex, "statement is nested too deeply").
		WithHint("Brackets, CASE, and chains of operators, joins or UNIONs may be at most %d levels deep. Split the statement into smaller ones.", MaxDepth)
}

// A level measures the tokens directly inside one pair of brackets or one CASE.
// They form terms, which end at a comma, AND, OR, WHEN, THEN or ELSE.
type level struct {
	isCase    bool
	operators int // in the current term
	inner     int // depth of the deepest brackets in the current term
	betweens  int // in the current term, still waiting for their AND
	deepest   int // depth of the deepest finished term
	joins     int // in the current item of FROM
	mostJoins int
	setOps    int
	// Each of these is 1 once its keyword has been seen.
	selects, ands, ors int
}

// depth is an upper bound: it supposes that every chain lies above the deepest term.
func (l *level) depth() int {
	return l.setOps + l.selects + l.ands + l.ors + max(l.joins, l.mostJoins) + max(l.deepest, l.operators+l.inner)
}

func (l *level) endTerm() {
	l.deepest = max(l.deepest, l.operators+l.inner)
	l.operators, l.inner, l.betweens = 0, 0, 0
}

func (l *level) endItem() {
	l.endTerm()
	l.mostJoins, l.joins = max(l.mostJoins, l.joins), 0
}

// levels is the stack of open levels. The first is the statement itself.
type levels []level

func (s levels) top() *level { return &s[len(s)-1] }

func (s *levels) pop() {
	if len(*s) > 1 {
		depth := s.top().depth() + 1
		*s = (*s)[:len(*s)-1]
		s.top().inner = max(s.top().inner, depth)
	}
}

// leaveCases is called on a token that cannot lie directly inside a CASE. Any
// that is still open was a column label, as in SELECT 1 AS case.
func (s *levels) leaveCases() {
	for s.top().isCase {
		s.pop()
	}
}

// checkNesting bounds the depth of the tree that a statement's tokens can yield.
func checkNesting(tokens []token) *sqlerr.Error {
	open := make(levels, 1, 8)
	for i, t := range tokens {
		switch t.kind {
		case openParen, openBracket, pg.Token_CASE:
			open = append(open, level{isCase: t.kind == pg.Token_CASE})
		case closeParen, closeBracket:
			open.leaveCases()
			open.pop()
		case pg.Token_END_P:
			if open.top().isCase {
				open.pop()
			}
		case comma:
			open.leaveCases()
			open.top().endItem()
		case pg.Token_UNION, pg.Token_INTERSECT, pg.Token_EXCEPT:
			open.leaveCases()
			open.top().endItem()
			open.top().setOps++
		case pg.Token_JOIN:
			open.leaveCases()
			open.top().endTerm()
			open.top().joins++
		case pg.Token_AND:
			if open.top().betweens > 0 {
				open.top().betweens--
			} else {
				open.top().endTerm()
				open.top().ands = 1
			}
		case pg.Token_OR:
			open.top().endTerm()
			open.top().ors = 1
		case pg.Token_SELECT:
			open.top().selects = 1
		case pg.Token_WHEN, pg.Token_THEN, pg.Token_ELSE:
			open.top().endTerm()
		case pg.Token_BETWEEN:
			open.top().betweens++
			open.top().operators++
		case '*':
			if i > 0 && tokens[i-1].kind != pg.Token_SELECT && tokens[i-1].kind != dot {
				open.top().operators++
			}
		case '+', '-', '/', '%', '^', '<', '>', '=',
			pg.Token_Op, pg.Token_OPERATOR, pg.Token_TYPECAST,
			pg.Token_LESS_EQUALS, pg.Token_GREATER_EQUALS, pg.Token_NOT_EQUALS,
			pg.Token_NOT, pg.Token_IS, pg.Token_ISNULL, pg.Token_NOTNULL, pg.Token_IN_P,
			pg.Token_LIKE, pg.Token_ILIKE, pg.Token_SIMILAR, pg.Token_ESCAPE,
			pg.Token_AT, pg.Token_COLLATE, pg.Token_OVERLAPS, pg.Token_ATOMIC:
			open.top().operators++
		}
		if len(open)-1+open.top().depth() > MaxDepth {
			return tooDeep().At(t.pos().Position())
		}
	}
	return nil
}
