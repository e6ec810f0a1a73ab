package parser

import (
	"math"

	tidb "github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/headwater-sql/headwater/sql/ast"
)

// A mysqlFunction says how a call is spelled with PostgreSQL's meaning.
type mysqlFunction struct {
	least, most int // arguments
	// repeats is set if the spelling has an argument twice.
	repeats bool
	spell   func(b builder, args []ast.Expr) ast.Expr
}

// A conversion prepares one argument.
type conversion = func(builder, ast.Expr) ast.Expr

var (
	asIs      conversion = func(_ builder, e ast.Expr) ast.Expr { return e }
	asText    conversion = builder.text
	asNumber  conversion = builder.number
	asBigint  conversion = builder.bigint
	asInteger conversion = builder.integer
	asDouble  conversion = builder.double
	asDecimal conversion = builder.decimal
	asClock   conversion = builder.clock
)

// mapped is a call of the named function with each argument converted.
func mapped(name string, conversions ...conversion) mysqlFunction {
	return mysqlFunction{least: len(conversions), most: len(conversions), spell: func(b builder, args []ast.Expr) ast.Expr {
		call := b.call(name)
		for i, arg := range args {
			call.Args = append(call.Args, conversions[min(i, len(conversions)-1)](b, arg))
		}
		return call
	}}
}

// optional lets the last argument be left out.
func (f mysqlFunction) optional() mysqlFunction { f.least--; return f }

// variadic lets the last argument repeat.
func (f mysqlFunction) variadic() mysqlFunction { f.most = math.MaxInt; return f }

func spelled(least, most int, spell func(builder, []ast.Expr) ast.Expr) mysqlFunction {
	return mysqlFunction{least: least, most: most, spell: spell}
}

func unaryFunction(spell conversion) mysqlFunction {
	return spelled(1, 1, func(b builder, args []ast.Expr) ast.Expr { return spell(b, args[0]) })
}

// mysqlFunctions are the scalar functions that have no syntax of their own.
var mysqlFunctions = map[string]mysqlFunction{
	"if":       spelled(3, 3, func(b builder, a []ast.Expr) ast.Expr { return b.choose(b.truth(a[0]), a[1], a[2]) }),
	"ifnull":   mapped("coalesce", asIs, asIs),
	"coalesce": mapped("coalesce", asIs).variadic(),
	"nullif":   mapped("nullif", asIs, asIs),
	"isnull":   unaryFunction(builder.isNull),
	"greatest": nullIfAnyNull("greatest"),
	"least":    nullIfAnyNull("least"),

	"abs":      mapped("abs", asNumber),
	"sign":     mapped("sign", asDecimal),
	"floor":    mapped("floor", asNumber),
	"ceil":     mapped("ceil", asNumber),
	"ceiling":  mapped("ceil", asNumber),
	"round":    spelled(1, 2, spellRound),
	"truncate": mapped("trunc", asDecimal, asInteger),
	"pow":      mapped("power", asDouble, asDouble),
	"power":    mapped("power", asDouble, asDouble),
	"exp":      mapped("exp", asDouble),
	"sqrt":     nullOutside("sqrt", ">="),
	"ln":       nullOutside("ln", ">"),
	"log10":    nullOutside("log10", ">"),
	"log2":     {least: 1, most: 1, repeats: true, spell: func(b builder, a []ast.Expr) ast.Expr { return spellLog(b, []ast.Expr{b.int(2), a[0]}) }},
	"log":      {least: 1, most: 2, repeats: true, spell: spellLog},
	"pi":       mapped("pi"),
	"sin":      mapped("sin", asDouble),
	"cos":      mapped("cos", asDouble),
	"tan":      mapped("tan", asDouble),
	"atan2":    mapped("atan2", asDouble, asDouble),
	"radians":  mapped("radians", asDouble),
	"degrees":  mapped("degrees", asDouble),
	"rand":     mapped("random"),

	"concat":           mapped("mysql_concat", asText).variadic(),
	"concat_ws":        mapped("concat_ws", asText, asText).variadic(),
	"length":           mapped("octet_length", asText),
	"octet_length":     mapped("octet_length", asText),
	"char_length":      mapped("char_length", asText),
	"character_length": mapped("char_length", asText),
	"lower":            mapped("lower", asText),
	"lcase":            mapped("lower", asText),
	"upper":            mapped("upper", asText),
	"ucase":            mapped("upper", asText),
	"substring":        mapped("mysql_substring", asText, asBigint, asBigint).optional(),
	"substr":           mapped("mysql_substring", asText, asBigint, asBigint).optional(),
	"mid":              mapped("mysql_substring", asText, asBigint, asBigint).optional(),
	"left": spelled(2, 2, func(b builder, a []ast.Expr) ast.Expr {
		return b.call("mysql_substring", b.text(a[0]), b.int(1), b.bigint(a[1]))
	}),
	"right":           mapped("mysql_right", asText, asBigint),
	"substring_index": mapped("mysql_substring_index", asText, asText, asBigint),
	"locate":          mapped("mysql_locate", asText, asText, asBigint).optional(),
	"position":        mapped("mysql_locate", asText, asText),
	"instr":           mapped("strpos", asText, asText),
	"replace":         mapped("replace", asText, asText, asText),
	"repeat":          mapped("repeat", asText, asInteger),
	"reverse":         mapped("reverse", asText),
	"trim":            mapped("btrim", asText),
	"ltrim":           mapped("ltrim", asText),
	"rtrim":           mapped("rtrim", asText),
	"lpad":            padded("lpad"),
	"rpad":            padded("rpad"),
	"md5":             mapped("md5", asText),
	"regexp_like":     spelled(2, 2, func(b builder, a []ast.Expr) ast.Expr { return b.operator(b.text(a[0]), "~", b.text(a[1])) }),
	"json_unquote":    mapped("mysql_json_unquote", asText),

	"now":               spelled(0, 1, spellNow),
	"current_timestamp": spelled(0, 1, spellNow),
	"localtimestamp":    spelled(0, 1, spellNow),
	"utc_timestamp":     spelled(0, 1, func(b builder, _ []ast.Expr) ast.Expr { return b.call("timezone", b.string("UTC"), b.call("now")) }),
	"curdate":           mapped("current_date"),
	"current_date":      mapped("current_date"),
	"date":              unaryFunction(builder.date),
	"timestamp":         unaryFunction(builder.clock),
	"year":              calendarField("year", 0),
	"quarter":           calendarField("quarter", 0),
	"month":             calendarField("month", 0),
	"day":               calendarField("day", 0),
	"dayofmonth":        calendarField("day", 0),
	"dayofyear":         calendarField("doy", 0),
	"dayofweek":         calendarField("dow", 1),
	"weekday":           calendarField("isodow", -1),
	"weekofyear":        calendarField("week", 0),
	"hour":              clockField("hour"),
	"minute":            clockField("minute"),
	"second":            clockField("second"),
	"microsecond":       unaryFunction(func(b builder, e ast.Expr) ast.Expr { return b.integer(formatted(b, e, "%f")) }),
	"week":              unaryFunction(func(b builder, e ast.Expr) ast.Expr { return b.integer(formatted(b, e, "%U")) }),
	"dayname":           unaryFunction(func(b builder, e ast.Expr) ast.Expr { return formatted(b, e, "%W") }),
	"monthname":         unaryFunction(func(b builder, e ast.Expr) ast.Expr { return formatted(b, e, "%M") }),
	"last_day":          unaryFunction(spellLastDay),
	"date_format":       mapped("mysql_date_format", asClock, asText),
	"datediff":          spelled(2, 2, func(b builder, a []ast.Expr) ast.Expr { return b.operator(b.date(a[0]), "-", b.date(a[1])) }),
	"unix_timestamp":    spelled(0, 1, spellUnixTimestamp),
	"from_unixtime":     spelled(1, 2, spellFromUnixTime),

	tidb.DateLiteral:      unaryFunction(builder.date),
	tidb.TimestampLiteral: unaryFunction(builder.clock),
	tidb.TimeLiteral:      unaryFunction(func(b builder, e ast.Expr) ast.Expr { return b.cast(e, "time") }),

	"database":     mapped("current_database"),
	"user":         mapped("current_user"),
	"current_user": mapped("current_user"),
	"version":      mapped("version"),
	"predict":      mapped("predict", asIs).variadic(),
}

// nullIfAnyNull is for a function that skips NULLs in PostgreSQL.
func nullIfAnyNull(name string) mysqlFunction {
	return mysqlFunction{least: 2, most: math.MaxInt, repeats: true, spell: func(b builder, args []ast.Expr) ast.Expr {
		tests := make([]ast.Expr, len(args))
		for i, arg := range args {
			tests[i] = b.isNull(arg)
		}
		return b.choose(b.notIf(true, connect(ast.Pos(b), ast.Or, tests)), b.call(name, args...), nil)
	}}
}

// nullOutside is for a function that fails in PostgreSQL unless its argument
// compares with zero as the symbol says.
func nullOutside(name, symbol string) mysqlFunction {
	return mysqlFunction{least: 1, most: 1, repeats: true, spell: func(b builder, args []ast.Expr) ast.Expr {
		x := b.double(args[0])
		return b.call(name, b.choose(b.operator(x, symbol, b.int(0)), x, nil))
	}}
}

// padded gives NULL for a negative length.
func padded(name string) mysqlFunction {
	return mysqlFunction{least: 3, most: 3, repeats: true, spell: func(b builder, args []ast.Expr) ast.Expr {
		length := b.integer(args[1])
		return b.call(name, b.text(args[0]), b.choose(b.operator(length, ">=", b.int(0)), length, nil), b.text(args[2]))
	}}
}

func spellRound(b builder, args []ast.Expr) ast.Expr {
	if len(args) == 1 {
		return b.call("round", b.number(args[0]))
	}
	return b.call("round", b.decimal(args[0]), b.integer(args[1]))
}

// spellLog is the natural logarithm, unless a base comes first.
func spellLog(b builder, args []ast.Expr) ast.Expr {
	ln := nullOutside("ln", ">").spell
	if len(args) == 1 {
		return ln(b, args)
	}
	return b.call("mysql_divide", ln(b, args[1:]), ln(b, args[:1]))
}

// spellNow ignores the precision, so that the planner knows the call in a filter on time.
func spellNow(b builder, _ []ast.Expr) ast.Expr { return b.call("now") }

func calendarField(field string, offset int) mysqlFunction {
	return unaryFunction(func(b builder, e ast.Expr) ast.Expr {
		value := b.integer(b.call("date_part", b.string(field), b.clock(e)))
		if offset == 0 {
			return value
		}
		return b.operator(value, "+", b.int(offset))
	})
}

// clockField takes a time of day as well as a timestamp.
func clockField(field string) mysqlFunction {
	return unaryFunction(func(b builder, e ast.Expr) ast.Expr {
		return b.integer(b.call("floor", b.call("date_part", b.string(field), b.moment(e))))
	})
}

func formatted(b builder, e ast.Expr, format string) ast.Expr {
	return b.call("mysql_date_format", b.clock(e), b.string(format))
}

func spellLastDay(b builder, e ast.Expr) ast.Expr {
	first := b.call("date_trunc", b.string("month"), b.clock(e))
	return b.date(b.operator(first, "+", b.cast(b.string("1 month -1 day"), "interval")))
}

func spellUnixTimestamp(b builder, args []ast.Expr) ast.Expr {
	var instant ast.Expr = b.call("now")
	if len(args) == 1 {
		instant = b.cast(args[0], "timestamptz")
	}
	return b.bigint(b.call("floor", b.call("extract", b.string("epoch"), instant)))
}

func spellFromUnixTime(b builder, args []ast.Expr) ast.Expr {
	clock := b.clock(b.call("to_timestamp", b.double(args[0])))
	if len(args) == 1 {
		return clock
	}
	return b.call("mysql_date_format", clock, b.text(args[1]))
}
