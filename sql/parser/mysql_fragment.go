package parser

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	tidbparser "github.com/pingcap/tidb/pkg/parser"
	tidb "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

type tidbNode = tidb.Node

// A lowerer turns the nodes that TiDB's grammar made of one fragment into ours.
type lowerer struct {
	*parser
	fragment []token
	// shift is what to add to an offset in the fragment to get one in the text.
	shift int
	// parameters has the number of each ? by its offset in the fragment.
	parameters map[int]int
	// functions has the table functions by the names that stand in for them.
	functions map[string]*ast.TableFunction
	names     mysqlScope
	depth     int
	// rightJoins and withClauses count down from what the tokens hold.
	rightJoins, withClauses int
}

// lower parses tokens that were just consumed as a statement, and has convert
// read the result. Our table functions are lifted out for the grammar.
func (p *parser) lower(tokens []token, convert func(*lowerer, tidbNode)) {
	p.lowerAfter("", tokens, true, convert)
}

func (p *parser) lowerAfter(prefix string, tokens []token, lift bool, convert func(*lowerer, tidbNode)) {
	if len(tokens) == 0 {
		p.unexpected("")
	}
	if p.checkJoinWords(tokens); p.err != nil {
		return
	}
	l := &lowerer{
		parser: p, fragment: tokens, shift: tokens[0].start - len(prefix),
		parameters: map[int]int{}, functions: map[string]*ast.TableFunction{},
	}
	text := l.grammarText(prefix, lift)
	if p.err != nil {
		return
	}
	node := l.parse(text)
	if p.err != nil {
		return
	}
	defer func() {
		// The grammar has far more forms than we know, and may build one in a shape that we do not expect.
		if r := recover(); r != nil {
			l.fail(l.start(), sqlerr.New(sqlerr.Internal, "the SQL parser failed").WithDetail("%v", r))
		}
	}()
	convert(l, node)
	// The grammar turns some right joins around, which moves their columns, and
	// keeps only the outer of two WITH clauses on one query.
	if l.rightJoins > 0 {
		l.refuse(l.start(), "a RIGHT JOIN in parentheses after a join without a condition", "Write it as a LEFT JOIN.")
	}
	if l.withClauses > 0 {
		l.refuse(l.start(), "a second WITH clause on one query", "Put all the common tables in one clause.")
	}
}

func (l *lowerer) start() ast.Pos { return l.fragment[0].pos() }

// grammarText writes the fragment out with each token at its distance, and
// spaces for whatever lay between them.
func (l *lowerer) grammarText(prefix string, lift bool) string {
	tokens := l.fragment
	text := bytes.Repeat([]byte{' '}, tokens[len(tokens)-1].end-l.shift)
	copy(text, prefix)
	for i := 0; i < len(tokens) && l.err == nil; i++ {
		t, spelling := tokens[i], l.spelling(tokens[i])
		next := l.terminator
		if i+1 < len(tokens) {
			next = tokens[i+1]
		}
		switch {
		case t.kind == pg.Token_PARAM:
			l.parameters[t.start-l.shift], spelling = l.parameterNumber(t), "?"
		case t.kind == pg.Token_WITH && !l.is(next, "rollup"):
			l.withClauses++
		case l.is(t, "right") && (next.kind == pg.Token_JOIN || l.is(next, "outer")) && (i == 0 || tokens[i-1].kind != dot):
			l.rightJoins++
		case lift && i > 0 && (tokens[i-1].kind == pg.Token_FROM || tokens[i-1].kind == pg.Token_JOIN) &&
			next.kind == openParen && l.isWindowFunction(t):
			function, length := l.windowFunction(tokens[i:])
			// Outside backticks no name of this form is left, since it is a parameter.
			spelling = "$" + strconv.Itoa(len(l.functions))
			l.functions[spelling] = function
			i += length - 1
		}
		copy(text[t.start-l.shift:], spelling)
	}
	return string(text)
}

// parameterNumber numbers each ? in turn. $1 is accepted too, for the drivers
// that know no other form.
func (p *parser) parameterNumber(t token) int {
	number := p.markers + 1
	if digits, ok := strings.CutPrefix(p.spelling(t), "$"); ok {
		number, _ = strconv.Atoi(digits) // too large a number comes back as the largest
	} else {
		p.markers++
	}
	if number < 1 || number > math.MaxUint16 {
		p.failf(t.pos(), sqlerr.UndefinedParameter, "there is no parameter %s", p.spelling(t))
	}
	return number
}

func (l *lowerer) parse(text string) tidbNode {
	defer func() {
		if recover() != nil {
			l.refuse(l.start(), "this statement in the MySQL dialect", dialectHint)
		}
	}()
	statements, _, err := tidbparser.New().ParseSQL(text)
	switch {
	case err != nil:
		l.fail(l.start(), l.grammarError(err.Error(), len(text)))
	case len(statements) != 1:
		l.fail(0, l.syntaxError(l.fragment[0]))
	default:
		return statements[0]
	}
	return nil
}

// unreadText matches the grammar's syntax errors, which quote the text that was
// left or, if that is long, give its length.
var unreadText = regexp.MustCompile(`(?s)^line \d+ column \d+ near "(.*)"(?:\(total length (\d+)\))?[^"]*$`)

func (l *lowerer) grammarError(message string, length int) *sqlerr.Error {
	message = strings.ToValidUTF8(message, "?")
	match := unreadText.FindStringSubmatch(message)
	if match == nil {
		return sqlerr.New(sqlerr.SyntaxError, "%s", message)
	}
	unread, err := strconv.Atoi(match[2])
	if err != nil {
		unread = len(match[1])
	}
	fault := l.peek(0)
	for _, t := range l.fragment {
		if t.end > l.shift+length-unread {
			fault = t
			break
		}
	}
	return l.syntaxError(fault).WithHint("The session reads MySQL's syntax. SET sql_dialect = 'postgres' switches back.")
}

// mysqlExpr parses tokens as one expression, or as INTERVAL n unit.
func (p *parser) mysqlExpr(tokens []token) ast.Expr {
	prefix := "DO "
	interval := len(tokens) > 0 && p.is(tokens[0], "interval")
	if interval {
		prefix = "DO 0 + "
	}
	var e ast.Expr
	p.lowerAfter(prefix, tokens, false, func(l *lowerer, node tidbNode) {
		parsed := node.(*tidb.DoStmt).Exprs[0]
		sum, _ := parsed.(*tidb.FuncCallExpr)
		switch {
		case !interval:
			e = l.expr(parsed)
		case sum != nil && sum.FnName.L == "date_add" && isConstant(sum.Args[0]):
			e = l.interval(sum.Args[1], unitOf(sum.Args[2]))
		default:
			l.refuse(l.start(), "arithmetic on an interval", "Write INTERVAL, a number and a unit.")
		}
	})
	return e
}

// windowFunction reads the call of tumble or its like with which the tokens
// begin, and says how many of them it takes.
func (l *lowerer) windowFunction(tokens []token) (*ast.TableFunction, int) {
	p := &parser{text: l.text, tokens: tokens, terminator: l.peek(0), mysql: true, markers: l.markers, repeated: l.repeated}
	call := &ast.Call{Pos: tokens[0].pos(), Name: p.word()}
	function := &ast.TableFunction{Call: call}
	value := func() ast.Expr { return p.mysqlExpr(p.takeUntil(func() bool { return p.at(",") })) }
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		if !p.is(p.peek(1), "=") || !p.is(p.peek(2), ">") {
			call.Args = append(call.Args, value())
			continue
		}
		named := ast.NamedArg{Pos: p.peek(0).pos(), Name: p.word()}
		p.take(2)
		list := named.Name == "partition_by" && p.accept("(")
		for more := true; more; more = list && p.accept(",") {
			named.Value = value()
			call.Named = append(call.Named, named)
		}
		if list {
			p.expect(")")
		}
	}
	p.expect(")")
	if p.err != nil {
		l.fail(0, p.err)
	} else if len(call.Args) > 0 {
		if input, ok := call.Args[0].(*ast.SubqueryExpr); ok && input.Kind == ast.ScalarSubquery {
			function.Input, call.Args = input.Query, call.Args[1:]
		}
	}
	l.markers, l.repeated = p.markers, p.repeated
	return function, p.next
}

// pos returns the position of an expression.
func (l *lowerer) pos(node tidbNode) ast.Pos {
	return max(ast.Pos(node.OriginTextPosition()+l.shift+1), l.start())
}

// descend guards a recursion that checkNesting cannot bound, because MySQL does
// not reserve END, makes joins of commas and has its functions spelled out.
// The caller decrements l.depth.
func (l *lowerer) descend() bool {
	if l.depth++; l.depth > 2*MaxDepth {
		l.fail(l.start(), tooDeep())
	}
	return l.err == nil
}
