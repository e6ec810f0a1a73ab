package parser

import (
	"strconv"

	"github.com/headwater-sql/headwater/sql/ast"
)

// A builder makes the nodes that one MySQL expression is spelled out as, all at its position.
type builder ast.Pos

func (b builder) call(name string, args ...ast.Expr) *ast.Call {
	return &ast.Call{Pos: ast.Pos(b), Name: name, Args: args}
}

func (b builder) operator(left ast.Expr, symbol string, right ast.Expr) ast.Expr {
	return &ast.Operator{Pos: ast.Pos(b), Symbol: symbol, Left: left, Right: right}
}

func (b builder) cast(e ast.Expr, to string, modifiers ...int32) ast.Expr {
	return &ast.Cast{Pos: ast.Pos(b), Arg: e, Type: ast.TypeName{Pos: ast.Pos(b), Name: to, Modifiers: modifiers}}
}

func (b builder) literal(kind ast.LiteralKind, text string) ast.Expr {
	return &ast.Literal{Pos: ast.Pos(b), Kind: kind, Text: text}
}

func (b builder) string(text string) ast.Expr { return b.literal(ast.StringLiteral, text) }
func (b builder) int(n int) ast.Expr          { return b.literal(ast.NumberLiteral, strconv.Itoa(n)) }
func (b builder) isNull(e ast.Expr) ast.Expr  { return &ast.IsNull{Pos: ast.Pos(b), Arg: e} }

func (b builder) notIf(negate bool, e ast.Expr) ast.Expr {
	if !negate {
		return e
	}
	return &ast.Logic{Pos: ast.Pos(b), Op: ast.Not, Args: []ast.Expr{e}}
}

// choose is CASE with one branch. otherwise may be nil.
func (b builder) choose(condition, result, otherwise ast.Expr) ast.Expr {
	return &ast.Case{Pos: ast.Pos(b), Whens: []ast.When{{Condition: condition, Result: result}}, Else: otherwise}
}

// The methods below are the conversions that MySQL makes unasked.

// truth reads a number as true unless it is zero.
func (b builder) truth(e ast.Expr) ast.Expr {
	if isPredicate(e) || isLiteral(e, ast.NullLiteral) {
		return e
	}
	return b.call("mysql_truth", e)
}

// number reads a condition as 1 or 0.
func (b builder) number(e ast.Expr) ast.Expr {
	if isPredicate(e) {
		return b.cast(e, "int4")
	}
	return e
}

func (b builder) text(e ast.Expr) ast.Expr {
	if isLiteral(e, ast.StringLiteral) {
		return e
	}
	return b.call("mysql_text", e)
}

func (b builder) bigint(e ast.Expr) ast.Expr  { return b.cast(b.number(e), "int8") }
func (b builder) integer(e ast.Expr) ast.Expr { return b.cast(e, "int4") }
func (b builder) double(e ast.Expr) ast.Expr  { return b.cast(b.number(e), "float8") }
func (b builder) decimal(e ast.Expr) ast.Expr { return b.cast(b.number(e), "numeric") }
func (b builder) date(e ast.Expr) ast.Expr    { return b.cast(e, "date") }
func (b builder) clock(e ast.Expr) ast.Expr   { return b.cast(e, "timestamp") }
func (b builder) json(e ast.Expr) ast.Expr    { return b.cast(e, "jsonb") }

// moment gives a type to a string or parameter that stands for a date or a time,
// and leaves any other value the type that it has.
func (b builder) moment(e ast.Expr) ast.Expr {
	if literal, ok := e.(*ast.Literal); ok && len(literal.Text) == len("2006-01-02") {
		return b.date(e)
	}
	switch e.(type) {
	case *ast.Literal, *ast.Parameter:
		return b.clock(e)
	}
	return e
}

func isLiteral(e ast.Expr, kind ast.LiteralKind) bool {
	literal, ok := e.(*ast.Literal)
	return ok && literal.Kind == kind
}

// isPredicate reports whether an expression is a boolean whatever its operands are.
func isPredicate(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.Logic, *ast.IsNull, *ast.IsDistinct, *ast.In:
		return true
	case *ast.SubqueryExpr:
		return e.Kind != ast.ScalarSubquery
	case *ast.Operator:
		switch e.Symbol {
		case "=", "<>", "<", "<=", ">", ">=", "~", "~~", "~~*":
			return true
		}
	}
	return isLiteral(e, ast.BoolLiteral)
}

// isDate reports whether an expression is a date whatever its operands are.
func isDate(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.Cast:
		return e.Type.Name == "date"
	case *ast.Call:
		return e.Name == "current_date"
	}
	return false
}
