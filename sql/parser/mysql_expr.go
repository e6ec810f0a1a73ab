package parser

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	tidb "github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	driver "github.com/pingcap/tidb/pkg/parser/test_driver" // despite its name, the values for use outside TiDB

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// expr converts an expression. An absent one stays nil.
func (l *lowerer) expr(node tidb.ExprNode) ast.Expr {
	defer func() { l.depth-- }()
	if !l.descend() || node == nil {
		return nil
	}
	l.nodes++
	pos := l.pos(node)
	b := builder(pos)
	switch n := node.(type) {
	case *driver.ValueExpr:
		return l.literal(b, n)
	case *driver.ParamMarkerExpr:
		return &ast.Parameter{Pos: ast.Pos(n.Offset + l.shift + 1), Number: l.parameters[n.Offset]}
	case *tidb.PositionExpr:
		return b.int(n.N)
	case *tidb.ParenthesesExpr:
		return l.expr(n.Expr)
	case *tidb.ColumnNameExpr:
		return l.columnRef(pos, n.Name)
	case *tidb.ValuesExpr:
		if l.names.upserted == "" {
			l.refuse(pos, "VALUES() here", "Use it in ON DUPLICATE KEY UPDATE, outside any subquery.")
		}
		return &ast.ColumnRef{Pos: pos, Relation: "excluded", Name: foldName(n.Column.Name.Name.O)}
	case *tidb.UnaryOperationExpr:
		return l.unary(b, n)
	case *tidb.BinaryOperationExpr:
		return l.binary(b, n)
	case *tidb.CaseExpr:
		return l.caseExpr(b, n)
	case *tidb.FuncCastExpr:
		return l.cast(b, n)
	case *tidb.FuncCallExpr:
		return l.call(b, n)
	case *tidb.AggregateFuncExpr:
		return l.aggregate(b, n)
	case *tidb.WindowFuncExpr:
		return l.windowCall(b, n)
	case *tidb.SubqueryExpr:
		return &ast.SubqueryExpr{Pos: pos, Query: l.query(n)}
	}
	return l.predicate(b, node)
}

func (l *lowerer) predicate(b builder, node tidb.ExprNode) ast.Expr {
	pos := ast.Pos(b)
	switch n := node.(type) {
	case *tidb.IsNullExpr:
		return b.notIf(n.Not, b.isNull(l.expr(n.Expr)))
	case *tidb.IsTruthExpr:
		value := b.literal(ast.BoolLiteral, strconv.FormatBool(n.True != 0))
		return b.notIf(!n.Not, &ast.IsDistinct{Pos: pos, Left: l.condition(n.Expr), Right: value})
	case *tidb.BetweenExpr:
		x := l.operand(n.Expr, 2)
		return b.notIf(n.Not, connect(pos, ast.And, []ast.Expr{b.operator(x, ">=", l.expr(n.Left)), b.operator(x, "<=", l.expr(n.Right))}))
	case *tidb.PatternInExpr:
		return b.notIf(n.Not, l.in(pos, n))
	case *tidb.PatternLikeOrIlikeExpr:
		return b.notIf(n.Not, l.like(b, n))
	case *tidb.PatternRegexpExpr:
		return b.notIf(n.Not, b.operator(b.text(l.expr(n.Expr)), "~", b.text(l.expr(n.Pattern))))
	case *tidb.ExistsSubqueryExpr:
		return b.notIf(n.Not, &ast.SubqueryExpr{Pos: pos, Kind: ast.ExistsSubquery, Query: l.query(n.Sel)})
	case *tidb.CompareSubqueryExpr:
		e := &ast.SubqueryExpr{Pos: pos, Kind: ast.AnySubquery, Symbol: mysqlComparisons[n.Op], Left: l.row(n.L, 1), Query: l.query(n.R)}
		if n.All {
			e.Kind = ast.AllSubquery
		}
		if e.Symbol == "" {
			l.refuse(pos, "<=> with ANY or ALL", "Use EXISTS.")
		}
		return e
	case *tidb.RowExpr:
		l.refuse(pos, "a row constructor", rowHint)
	case *tidb.VariableExpr:
		l.refuse(pos, "a variable", "Use a parameter or a window function. SHOW reads a setting.")
	case *tidb.SetCollationExpr:
		l.refuse(pos, "COLLATE", collateHint)
	default:
		l.refuse(pos, "this expression in the MySQL dialect", dialectHint)
	}
	return nil
}

func (l *lowerer) exprs(nodes []tidb.ExprNode) []ast.Expr {
	list := make([]ast.Expr, len(nodes))
	for i, node := range nodes {
		list[i] = l.expr(node)
	}
	return list
}

// condition converts an expression whose truth is asked for. An absent one stays nil.
func (l *lowerer) condition(node tidb.ExprNode) ast.Expr {
	if node == nil {
		return nil
	}
	return builder(l.pos(node)).truth(l.expr(node))
}

// operand converts an expression that the tree will point to several times.
func (l *lowerer) operand(node tidb.ExprNode, uses int) ast.Expr {
	before := l.nodes
	e := l.expr(node)
	l.repeat(l.pos(node), l.nodes-before, uses-1)
	return e
}

// row converts the fields of a row. Any other expression is a row of one.
func (l *lowerer) row(node tidb.ExprNode, uses int) []ast.Expr {
	row, ok := unwrap(node).(*tidb.RowExpr)
	if !ok {
		return []ast.Expr{l.operand(node, uses)}
	}
	fields := make([]ast.Expr, len(row.Values))
	for i, field := range row.Values {
		fields[i] = l.operand(field, uses)
	}
	return fields
}

func unwrap(node tidb.ExprNode) tidb.ExprNode {
	for {
		parentheses, ok := node.(*tidb.ParenthesesExpr)
		if !ok {
			return node
		}
		node = parentheses.Expr
	}
}

func isRow(node tidb.ExprNode) bool      { _, ok := unwrap(node).(*tidb.RowExpr); return ok }
func isConstant(node tidb.ExprNode) bool { _, ok := node.(*driver.ValueExpr); return ok }

// stringValue returns the text of a string constant, or "" for anything else.
func stringValue(node tidb.ExprNode) string {
	if value, ok := unwrap(node).(*driver.ValueExpr); ok && value.Kind() == driver.KindString {
		return value.GetString()
	}
	return ""
}

func (l *lowerer) literal(b builder, value *driver.ValueExpr) ast.Expr {
	switch v := value.GetValue().(type) {
	case nil:
		return b.literal(ast.NullLiteral, "")
	case int64:
		if mysql.HasIsBooleanFlag(value.Type.GetFlag()) {
			return b.literal(ast.BoolLiteral, strconv.FormatBool(v != 0))
		}
		return b.literal(ast.NumberLiteral, strconv.FormatInt(v, 10))
	case uint64:
		return b.literal(ast.NumberLiteral, strconv.FormatUint(v, 10))
	case *driver.MyDecimal:
		return b.literal(ast.NumberLiteral, v.String())
	case float64:
		return b.cast(b.literal(ast.NumberLiteral, strconv.FormatFloat(v, 'g', -1, 64)), "float8")
	case string:
		if charset := value.Type.GetCharset(); charset != "" && !strings.HasPrefix(charset, "utf8") {
			l.refuse(ast.Pos(b), "character set "+charset, "Write the string alone, in UTF-8.")
		}
		if strings.IndexByte(v, 0) >= 0 || !utf8.ValidString(v) {
			l.failf(ast.Pos(b), sqlerr.InvalidEncoding, `invalid byte sequence for encoding "UTF8"`)
		}
		l.nodes += len(v) / bytesPerNode
		return b.string(v)
	}
	l.refuse(ast.Pos(b), "a hexadecimal or bit literal", "Write a decimal number, or a string.")
	return nil
}

func (l *lowerer) columnRef(pos ast.Pos, name *tidb.ColumnName) ast.Expr {
	column := &ast.ColumnRef{Pos: pos, Schema: foldName(name.Schema.O), Relation: foldName(name.Table.O), Name: foldName(name.Name.O)}
	if l.names.assigned[column.Name] {
		l.refuse(pos, "reading a column after assigning to it in the same SET",
			"MySQL would read the new value. Repeat its expression or, for the old value, put this assignment first.")
	}
	if column.Relation != "" {
		return column
	}
	if aliased := l.names.aliases[column.Name]; aliased != nil {
		aliases, nodes, withClauses, rightJoins := l.names.aliases, l.nodes, l.withClauses, l.rightJoins
		l.names.aliases = nil
		e := l.expr(aliased)
		l.names.aliases, l.withClauses, l.rightJoins = aliases, withClauses, rightJoins
		l.repeat(pos, l.nodes-nodes, 1)
		return e
	}
	column.Relation = l.names.upserted
	return column
}

const bitHint = "Use &, | and ^ on numbers that are not negative, or multiply and DIV by a power of two."

func (l *lowerer) unary(b builder, e *tidb.UnaryOperationExpr) ast.Expr {
	switch e.Op {
	case opcode.Not, opcode.Not2:
		return b.notIf(true, l.condition(e.V))
	case opcode.Plus:
		return l.expr(e.V)
	case opcode.Minus:
		arg := l.expr(e.V)
		if number, ok := arg.(*ast.Literal); ok && number.Kind == ast.NumberLiteral && number.Text[0] != '-' {
			return b.literal(ast.NumberLiteral, "-"+number.Text)
		}
		return b.operator(nil, "-", b.number(arg))
	}
	l.refuse(ast.Pos(b), "operator ~", bitHint)
	return nil
}

var (
	mysqlComparisons = map[opcode.Op]string{opcode.EQ: "=", opcode.NE: "<>", opcode.LT: "<", opcode.LE: "<=", opcode.GT: ">", opcode.GE: ">="}
	mysqlArithmetic  = map[opcode.Op]string{opcode.Plus: "+", opcode.Minus: "-", opcode.Mul: "*"}
	mysqlDivisions   = map[opcode.Op]string{opcode.Div: "mysql_divide", opcode.IntDiv: "mysql_div", opcode.Mod: "mysql_mod"}
	mysqlBitwise     = map[opcode.Op]string{opcode.And: "mysql_bit_and", opcode.Or: "mysql_bit_or", opcode.Xor: "mysql_bit_xor"}
)

func (l *lowerer) binary(b builder, e *tidb.BinaryOperationExpr) ast.Expr {
	pos := ast.Pos(b)
	switch {
	case e.Op == opcode.LogicAnd:
		return connect(pos, ast.And, l.chain(e))
	case e.Op == opcode.LogicOr:
		return connect(pos, ast.Or, l.chain(e))
	case (e.Op == opcode.EQ || e.Op == opcode.NE) && isRow(e.L) && isRow(e.R):
		return l.compareRows(pos, mysqlComparisons[e.Op], l.row(e.L, 1), [][]ast.Expr{l.row(e.R, 1)})
	}
	left, right := l.expr(e.L), l.expr(e.R)
	switch {
	case e.Op == opcode.LogicXor:
		return b.operator(b.truth(left), "<>", b.truth(right))
	case e.Op == opcode.NullEQ:
		return b.notIf(true, &ast.IsDistinct{Pos: pos, Left: left, Right: right})
	case mysqlComparisons[e.Op] != "":
		if isLiteral(left, ast.NumberLiteral) || isLiteral(right, ast.NumberLiteral) {
			left, right = b.number(left), b.number(right)
		}
		return b.operator(left, mysqlComparisons[e.Op], right)
	case mysqlArithmetic[e.Op] != "":
		return b.operator(b.number(left), mysqlArithmetic[e.Op], b.number(right))
	case mysqlDivisions[e.Op] != "":
		return b.call(mysqlDivisions[e.Op], b.number(left), b.number(right))
	case mysqlBitwise[e.Op] != "":
		return b.call(mysqlBitwise[e.Op], b.bigint(left), b.bigint(right))
	}
	l.refuse(pos, "shifting bits", bitHint)
	return nil
}

// chain lays the terms of a run of ANDs or of ORs side by side. The grammar nests
// them as deep as the run is long.
func (l *lowerer) chain(e *tidb.BinaryOperationExpr) []ast.Expr {
	terms := []tidb.ExprNode{e.R}
	for {
		left, ok := e.L.(*tidb.BinaryOperationExpr)
		if !ok || left.Op != e.Op {
			break
		}
		e, terms = left, append(terms, left.R)
	}
	conditions := []ast.Expr{l.condition(e.L)}
	for _, term := range slices.Backward(terms) {
		conditions = append(conditions, l.condition(term))
	}
	return conditions
}

func (l *lowerer) in(pos ast.Pos, e *tidb.PatternInExpr) ast.Expr {
	switch {
	case e.Sel != nil:
		return &ast.SubqueryExpr{Pos: pos, Kind: ast.AnySubquery, Symbol: "=", Left: l.row(e.Expr, 1), Query: l.query(e.Sel)}
	case !isRow(e.Expr):
		return &ast.In{Pos: pos, Arg: l.expr(e.Expr), List: l.exprs(e.List)}
	}
	left, rows := l.row(e.Expr, len(e.List)), make([][]ast.Expr, len(e.List))
	for i, item := range e.List {
		rows[i] = l.row(item, 1)
	}
	return l.compareRows(pos, "=", left, rows)
}

func (l *lowerer) like(b builder, e *tidb.PatternLikeOrIlikeExpr) ast.Expr {
	symbol, pattern := "~~", b.text(l.expr(e.Pattern))
	if !e.IsLike {
		symbol = "~~*"
	}
	if e.Escape != '\\' {
		pattern = b.call("like_escape", pattern, b.string(strings.Trim(string(rune(e.Escape)), "\x00")))
	}
	return b.operator(b.text(l.expr(e.Expr)), symbol, pattern)
}

func (l *lowerer) caseExpr(b builder, e *tidb.CaseExpr) ast.Expr {
	result := &ast.Case{Pos: ast.Pos(b)}
	var operand ast.Expr
	if e.Value != nil {
		operand = l.operand(e.Value, len(e.WhenClauses))
	}
	for _, when := range e.WhenClauses {
		condition := l.expr(when.Expr)
		if operand != nil {
			condition = b.operator(operand, "=", condition)
		}
		result.Whens = append(result.Whens, ast.When{Condition: b.truth(condition), Result: l.expr(when.Result)})
	}
	result.Else = l.expr(e.ElseClause)
	return result
}

func (l *lowerer) cast(b builder, e *tidb.FuncCastExpr) ast.Expr {
	arg, to := l.expr(e.Expr), e.Tp
	length, scale := int32(min(to.GetFlen(), 1<<30)), int32(min(max(to.GetDecimal(), 0), 1<<30))
	switch kind := to.GetType(); {
	case to.IsArray(), mysql.HasUnsignedFlag(to.GetFlag()):
	case kind == mysql.TypeVarString && !mysql.HasBinaryFlag(to.GetFlag()) && (!e.ExplicitCharSet || strings.HasPrefix(to.GetCharset(), "utf8")):
		if length < 0 {
			return b.cast(b.text(arg), "text")
		}
		return b.call("left", b.text(arg), b.int(int(length)))
	case kind == mysql.TypeLonglong:
		return b.bigint(arg)
	case kind == mysql.TypeNewDecimal:
		return b.cast(b.number(arg), "numeric", length, scale)
	case kind == mysql.TypeDouble:
		return b.double(arg)
	case kind == mysql.TypeFloat:
		return b.cast(b.number(arg), "float4")
	case kind == mysql.TypeDate:
		return b.date(arg)
	case kind == mysql.TypeDatetime:
		return b.cast(arg, "timestamp", scale)
	case kind == mysql.TypeDuration:
		return b.cast(arg, "time", scale)
	case kind == mysql.TypeJSON:
		return b.json(arg)
	}
	l.refuse(ast.Pos(b), "a cast to this type", "Cast to CHAR, SIGNED, DECIMAL, DOUBLE, FLOAT, DATE, DATETIME, TIME or JSON.")
	return nil
}
