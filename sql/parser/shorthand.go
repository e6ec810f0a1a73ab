package parser

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func negateIf(negate bool, e ast.Expr) ast.Expr {
	if !negate {
		return e
	}
	return &ast.Logic{Pos: ast.Pos(e.Position()), Op: ast.Not, Args: []ast.Expr{e}}
}

// operand converts an expression that the tree will point to several times, and
// charges the statement for each use after the first.
func (c *converter) operand(pos ast.Pos, node *pg.Node, uses int) ast.Expr {
	before := c.nodes
	e := c.expr(node)
	c.repeat(pos, c.nodes-before, uses-1)
	return e
}

// repeat charges the statement for further uses of a tree of the given size.
func (p *parser) repeat(pos ast.Pos, nodes, times int) {
	extra := int64(nodes) * int64(times)
	if extra > int64(MaxRepeatedNodes-p.repeated) {
		p.fail(pos, sqlerr.New(sqlerr.StatementTooComplex, "statement is too large once its shorthand is spelled out").
			WithHint("Compute the operand in a subquery, and refer to it by name."))
		return
	}
	p.nodes += int(extra)
	p.repeated += int(extra)
}

// between spells out BETWEEN with the same comparisons as PostgreSQL.
func (c *converter) between(e *pg.A_Expr) ast.Expr {
	pos := c.pos(e.Location)
	symmetric := e.Kind == pg.A_Expr_Kind_AEXPR_BETWEEN_SYM || e.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM
	ranges := 1
	if symmetric {
		ranges = 2
	}
	bounds := e.Rexpr.GetList().GetItems()
	x, low, high := c.operand(pos, e.Lexpr, 2*ranges), c.operand(pos, bounds[0], ranges), c.operand(pos, bounds[1], ranges)

	toLow, toHigh, within, across := ">=", "<=", ast.And, ast.Or
	if e.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN || e.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM {
		toLow, toHigh, within, across = "<", ">", ast.Or, ast.And
	}
	test := func(low, high ast.Expr) ast.Expr {
		return &ast.Logic{Pos: pos, Op: within, Args: []ast.Expr{
			&ast.Operator{Pos: pos, Symbol: toLow, Left: x, Right: low},
			&ast.Operator{Pos: pos, Symbol: toHigh, Left: x, Right: high},
		}}
	}
	if !symmetric {
		return test(low, high)
	}
	return &ast.Logic{Pos: pos, Op: across, Args: []ast.Expr{test(low, high), test(high, low)}}
}

func (c *converter) caseExpr(e *pg.CaseExpr) *ast.Case {
	result := &ast.Case{Pos: c.pos(e.Location)}
	operand := c.operand(result.Pos, e.Arg, len(e.Args))
	for _, node := range e.Args {
		when := node.GetCaseWhen()
		condition := c.expr(when.Expr)
		if operand != nil {
			condition = &ast.Operator{Pos: c.pos(when.Location), Symbol: "=", Left: operand, Right: condition}
		}
		result.Whens = append(result.Whens, ast.When{Condition: condition, Result: c.expr(when.Result)})
	}
	result.Else = c.expr(e.Defresult)
	return result
}

// booleanTest spells out IS [NOT] TRUE, FALSE and UNKNOWN.
func (c *converter) booleanTest(test *pg.BooleanTest) ast.Expr {
	pos, kind := c.pos(test.Location), test.Booltesttype
	// NOT NOT x demands a boolean, where a cast would let an integer through.
	not := func(e ast.Expr) ast.Expr { return &ast.Logic{Pos: pos, Op: ast.Not, Args: []ast.Expr{e}} }
	arg := not(not(c.expr(test.Arg)))
	differsFrom := func(value string) ast.Expr {
		return &ast.IsDistinct{Pos: pos, Left: arg, Right: &ast.Literal{Pos: pos, Kind: ast.BoolLiteral, Text: value}}
	}
	switch kind {
	case pg.BoolTestType_IS_TRUE, pg.BoolTestType_IS_NOT_TRUE:
		return negateIf(kind == pg.BoolTestType_IS_TRUE, differsFrom("true"))
	case pg.BoolTestType_IS_FALSE, pg.BoolTestType_IS_NOT_FALSE:
		return negateIf(kind == pg.BoolTestType_IS_FALSE, differsFrom("false"))
	default:
		return negateIf(kind == pg.BoolTestType_IS_NOT_UNKNOWN, &ast.IsNull{Pos: pos, Arg: arg})
	}
}
