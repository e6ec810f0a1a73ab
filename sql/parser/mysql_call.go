package parser

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	tidb "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// levelsPerCall is as many levels as the spelling of a function puts above an argument.
const levelsPerCall = 5

// call converts the functions that have syntax of their own, and looks the rest up.
func (l *lowerer) call(b builder, f *tidb.FuncCallExpr) ast.Expr {
	l.depth += levelsPerCall
	defer func() { l.depth -= levelsPerCall }()
	name, args := f.FnName.L, f.Args
	switch {
	case f.Schema.L == "pg_catalog":
		return b.call(name, l.exprs(args)...)
	case f.Schema.L != "":
		l.failf(ast.Pos(b), sqlerr.UndefinedFunction, "function %s.%s does not exist", f.Schema.L, name)
	case len(args) == 3 && unitOf(args[2]) != tidb.TimeUnitInvalid:
		return l.shiftTime(b, args[0], name == "date_sub" || name == "subdate", args[1], unitOf(args[2]))
	case len(args) > 0 && unitOf(args[0]) != tidb.TimeUnitInvalid:
		return l.callWithUnit(b, name, unitOf(args[0]), args[1:])
	case name == "trim" && len(args) > 1:
		return l.trim(b, args)
	case name == "json_extract" && len(args) == 2:
		return l.jsonExtract(b, args[0], args[1])
	case name == "grouping" && len(args) > 0:
		return &ast.GroupingCall{Pos: ast.Pos(b), Args: l.exprs(args)}
	}
	function, ok := mysqlFunctions[name]
	if !ok {
		l.refuseFunction(b, name)
		return nil
	}
	if len(args) < function.least || len(args) > function.most {
		l.failf(ast.Pos(b), sqlerr.UndefinedFunction, "function %s does not take %d arguments", name, len(args))
	}
	uses := 1
	if function.repeats {
		uses = 2
	}
	converted := make([]ast.Expr, len(args))
	for i, arg := range args {
		converted[i] = l.operand(arg, uses)
	}
	if l.err != nil {
		return nil
	}
	return function.spell(b, converted)
}

// refuseFunction keeps an unlisted name from reaching a PostgreSQL function that
// has the name and not the meaning.
func (l *lowerer) refuseFunction(b builder, name string) {
	l.refuse(ast.Pos(b), "function "+name+" in the MySQL dialect",
		"The manual lists the functions of the dialect. To call one of the SQL reference, write pg_catalog.name(...).")
}

func unitOf(node tidb.ExprNode) tidb.TimeUnitType {
	if unit, ok := node.(*tidb.TimeUnitExpr); ok {
		return unit.Unit
	}
	return tidb.TimeUnitInvalid
}

// unitName refuses the compound units, such as DAY_HOUR.
func (l *lowerer) unitName(b builder, unit tidb.TimeUnitType) string {
	if unit > tidb.TimeUnitYear {
		l.refuse(ast.Pos(b), "unit "+unit.String(), "Use one unit at a time, from MICROSECOND to YEAR.")
	}
	return strings.ToLower(unit.String())
}

// interval converts INTERVAL amount unit. Only seconds may have a fraction.
func (l *lowerer) interval(node tidb.ExprNode, unit tidb.TimeUnitType) ast.Expr {
	b := builder(l.pos(node))
	amount, name, each := l.expr(node), l.unitName(b, unit), int64(1)
	if unit == tidb.TimeUnitQuarter {
		name, each = "month", 3
	}
	span := func(n int64) ast.Expr { return b.cast(b.string(strconv.FormatInt(n*each, 10)+" "+name), "interval") }
	if literal, ok := amount.(*ast.Literal); ok {
		if n, err := strconv.ParseInt(literal.Text, 10, 32); err == nil {
			return span(n)
		}
	}
	if unit != tidb.TimeUnitSecond {
		amount = b.bigint(amount)
	}
	return b.operator(span(1), "*", b.double(amount))
}

func (l *lowerer) shiftTime(b builder, node tidb.ExprNode, backwards bool, amount tidb.ExprNode, unit tidb.TimeUnitType) ast.Expr {
	start, symbol := b.moment(l.expr(node)), "+"
	if backwards {
		symbol = "-"
	}
	shifted := b.operator(start, symbol, l.interval(amount, unit))
	if isDate(start) && unit >= tidb.TimeUnitDay {
		return b.date(shifted)
	}
	return shifted
}

// callWithUnit converts TIMESTAMPADD, TIMESTAMPDIFF and EXTRACT.
func (l *lowerer) callWithUnit(b builder, name string, unit tidb.TimeUnitType, args []tidb.ExprNode) ast.Expr {
	switch name {
	case "timestampadd":
		return l.shiftTime(b, args[1], false, args[0], unit)
	case "timestampdiff":
		return b.call("mysql_timestampdiff", b.string(l.unitName(b, unit)), b.clock(l.expr(args[0])), b.clock(l.expr(args[1])))
	}
	field, arg := mysqlFunctions[l.unitName(b, unit)], l.exprs(args)
	if l.err != nil {
		return nil
	}
	return field.spell(b, arg)
}

// trim converts TRIM(side text FROM x). MySQL removes whole repetitions of the text
// and PostgreSQL any of its characters, which is the same for one character.
func (l *lowerer) trim(b builder, args []tidb.ExprNode) ast.Expr {
	cut := stringValue(args[1])
	if utf8.RuneCountInString(cut) != 1 {
		l.refuse(ast.Pos(b), "TRIM of anything but one constant character", "Use pg_catalog.regexp_replace.")
	}
	name := "btrim"
	if side, ok := args[len(args)-1].(*tidb.TrimDirectionExpr); ok && side.Direction == tidb.TrimLeading {
		name = "ltrim"
	} else if ok && side.Direction == tidb.TrimTrailing {
		name = "rtrim"
	}
	return b.call(name, b.text(l.expr(args[0])), l.expr(args[1]))
}

// jsonStep matches .key, ."key" or [index] at the start of a path.
var jsonStep = regexp.MustCompile(`^(?:\.([\pL_$][\pL\pN_$]*)|\."([^"\\\x00]*)"|\[([0-9]{1,9})\])`)

// maxJSONSteps bounds a path, each of whose steps is a level that checkNesting has not seen.
const maxJSONSteps = 32

func (l *lowerer) jsonExtract(b builder, document, pathNode tidb.ExprNode) ast.Expr {
	text := stringValue(pathNode)
	path, valid := strings.CutPrefix(text, "$")
	l.depth += maxJSONSteps
	e := b.json(l.expr(document))
	l.depth -= maxJSONSteps
	for steps := 0; valid && path != ""; steps++ {
		step := jsonStep.FindStringSubmatch(path)
		if valid = step != nil && steps < maxJSONSteps; !valid {
			break
		}
		key := b.string(step[1] + step[2])
		if step[3] != "" {
			key = b.literal(ast.NumberLiteral, step[3])
		}
		l.nodes++
		e, path = b.operator(e, "->", key), path[len(step[0]):]
	}
	if !valid {
		l.refuse(ast.Pos(b), "this JSON path", `Write a constant path of keys and indexes, such as '$.a[0]."b c"'.`)
	}
	return e
}

// mysqlAggregates gives PostgreSQL's names for the aggregates and window functions.
var mysqlAggregates = map[string]string{
	"count": "count", "sum": "sum", "avg": "avg", "min": "min", "max": "max",
	"stddev_pop": "stddev_pop", "stddev_samp": "stddev_samp", "var_pop": "var_pop", "var_samp": "var_samp",
	"approx_count_distinct": "approx_count_distinct",

	"row_number": "row_number", "rank": "rank", "dense_rank": "dense_rank", "percent_rank": "percent_rank",
	"cume_dist": "cume_dist", "ntile": "ntile", "lag": "lag", "lead": "lead",
	"first_value": "first_value", "last_value": "last_value", "nth_value": "nth_value",
}

func (l *lowerer) aggregateCall(b builder, name string, args []tidb.ExprNode, distinct bool) *ast.Call {
	name = strings.ToLower(name)
	call := b.call(mysqlAggregates[name], l.exprs(args)...)
	call.Distinct = distinct
	switch name {
	case "count":
		if len(args) > 1 {
			l.refuse(call.Pos, "COUNT(DISTINCT) of several values", "Count the rows of a subquery with SELECT DISTINCT.")
		}
		// The grammar has made COUNT(*) into COUNT(1).
		if !distinct && isLiteral(call.Args[0], ast.NumberLiteral) {
			call.Args, call.Star = nil, true
		}
	case "sum", "avg", "min", "max":
		call.Args[0] = b.number(call.Args[0])
	}
	if call.Name == "" {
		l.refuseFunction(b, name)
	}
	return call
}

func (l *lowerer) aggregate(b builder, f *tidb.AggregateFuncExpr) ast.Expr {
	aliases := l.names.aliases
	defer func() { l.names.aliases = aliases }()
	l.names.aliases = nil // an aggregate reads the rows, even in HAVING

	if strings.EqualFold(f.F, "group_concat") {
		return l.groupConcat(b, f)
	}
	return l.aggregateCall(b, f.F, f.Args, f.Distinct)
}

func (l *lowerer) groupConcat(b builder, f *tidb.AggregateFuncExpr) ast.Expr {
	values, separator := f.Args[:len(f.Args)-1], l.expr(f.Args[len(f.Args)-1])
	order := l.orderKeys(f.Order)
	for _, key := range order {
		if isLiteral(key.Expr, ast.NumberLiteral) {
			l.refuse(ast.Pos(b), "ordering GROUP_CONCAT by a position", "Repeat the expression in ORDER BY.")
		}
	}
	if f.Distinct && len(values) > 1 {
		l.refuse(ast.Pos(b), "GROUP_CONCAT(DISTINCT) of several values", "Join the values with CONCAT first.")
	}
	if f.Distinct && order != nil {
		// DISTINCT sorts only by its argument, so that has to keep its type until then.
		value := l.operand(values[0], 2)
		list := b.call("array_agg", value)
		list.Distinct, list.OrderBy, list.Filter = true, order, b.notIf(true, b.isNull(value))
		return b.call("array_to_string", list, separator)
	}
	call := b.call("string_agg", mysqlFunctions["concat"].spell(b, l.exprs(values)), separator)
	call.Distinct, call.OrderBy = f.Distinct, order
	return call
}

func (l *lowerer) windowCall(b builder, f *tidb.WindowFuncExpr) ast.Expr {
	if f.IgnoreNull || f.FromLast {
		l.refuse(ast.Pos(b), "IGNORE NULLS or FROM LAST", "Filter the rows in a subquery, or reverse the window's order.")
	}
	call := l.aggregateCall(b, f.Name, f.Args, f.Distinct)
	call.Over = l.over(call.Pos, &f.Spec)
	return call
}
