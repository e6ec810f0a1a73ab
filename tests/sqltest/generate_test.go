package sqltest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// This file and the others named generate_* make up SQL. To cover more of it, add a line to
// forms, aggregates or shapes.
//
// Nothing that they make may fail, or have an answer that SQL leaves open. So
// divisors go through nullif, values are folded into a small range before they
// are used again, floats are multiples of a quarter, whose sums are exact in any
// order, and numerics have one scale, so that equal ones are spelled alike.
// Wherever the order of rows shows, only rows that look the same are tied.

// kind is a type, as a cast spells it.
type kind string

const (
	integer   kind = "int"
	bigint    kind = "bigint"
	float     kind = "float8"
	numeric   kind = "numeric"
	text      kind = "text"
	boolean   kind = "boolean"
	timestamp kind = "timestamp"
	date      kind = "date"
	array     kind = "int[]"
	jsonb     kind = "jsonb"
)

var kinds = []kind{integer, integer, integer, bigint, float, numeric, text, text, boolean, timestamp, date, array, jsonb}

// value is an expression or a column.
type value struct {
	sql  string
	kind kind
}

// scope is what an expression may refer to.
type scope []value

func (s scope) of(k kind) scope {
	return slices.DeleteFunc(slices.Clone(s), func(v value) bool { return v.kind != k })
}

func (s scope) list() string {
	items := make([]string, len(s))
	for i, v := range s {
		items[i] = v.sql
	}
	return strings.Join(items, ", ")
}

// generator makes random SQL over the relations that it knows.
type generator struct {
	*rand.Rand
	relations []*relation
	aliases   int
	// outer has the columns of the queries around the one being made.
	outer scope
	// scans is how many more relations the query should read. It may read a few more.
	scans int
	// nested is set if the query has a subquery in an expression, or a lateral one.
	nested bool
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// literal draws from few values, so that rows often match.
func (g *generator) literal(k kind) string {
	if g.oneIn(7) {
		return "NULL::" + string(k)
	}
	spelled := ""
	switch n := g.IntN(5) - 1; k {
	case integer, bigint:
		spelled = fmt.Sprint(n)
	case float, numeric:
		spelled = fmt.Sprintf("%.2f", float64(n)*pick(g, 1, 0.25))
	case text:
		spelled = pick(g, "", "a", "A", "ab", "b")
	case boolean:
		spelled = fmt.Sprint(g.oneIn(2))
	case date:
		spelled = fmt.Sprint("1970-01-0", n+2)
	case array:
		spelled = pick(g, "{}", "{1}", "{1,2}", "{2,NULL}", "{0,0,3}")
	case jsonb:
		spelled = pick(g, `1`, `"a"`, `null`, `[1, 2]`, `{"a": 1}`, `{"a": [1], "b": "a"}`)
	case timestamp:
		return instant(g.IntN(30))
	}
	return fmt.Sprintf("'%s'::%s", spelled, k)
}

// instant returns a time that is some minutes after a start just before 1970.
func instant(minutes int) string {
	return fmt.Sprintf("(TIMESTAMP '1969-12-31 23:45' + %s)", interval(minutes))
}

func interval(minutes int) string { return fmt.Sprintf("INTERVAL '%d minutes'", minutes) }

// forms lists the expressions of each kind. {kind} stands for an expression of that
// kind, and {T} for one of a kind that is the same throughout the form.
var forms = map[kind][]string{
	integer: {
		"({int} + {int})", "({int} - {int})", "({int} * {int} % 7)", "({int} / nullif({int}, 0))",
		"abs({int})", "length({text})", "({bigint} % 5)::int", "({boolean})::int",
		"({date} - {date})", "cardinality({int[]})", "({int[]})[{int}]",
	},
	bigint:    {"({bigint} + {int})", "({int})::bigint", "(-{bigint})"},
	float:     {"({float8} + {float8})", "({float8} - {int})", "abs({float8})", "({numeric})::float8"},
	numeric:   {"({numeric} + {numeric})", "({numeric} - {bigint})", "round({numeric} * {numeric} % 10, 2)"},
	text:      {"left({text} || {text}, 3)", "upper({text})", "({int})::text", "substr({text}, 2)", "({jsonb} ->> 'a')", "jsonb_typeof({jsonb})"},
	timestamp: {"({timestamp} + INTERVAL '3 minutes')", "date_trunc('hour', {timestamp})"},
	date:      {"({date} + {int} % 3)", "({timestamp})::date"},
	array:     {"ARRAY[{int}, {int}]", "({int[]} || {int})[1:3]", "array_remove({int[]}, {int})"},
	jsonb:     {"to_jsonb({int})", "({jsonb} -> 'a')", "({jsonb} -> 0)", "jsonb_build_object('a', {text})"},
	boolean: {
		"({T} = {T})", "({T} <> {T})", "({T} < {T})", "({T} >= {T})", "({int} <= {bigint})", "({numeric} > {float8})",
		"({T} IS NULL)", "({T} IS NOT NULL)", "({T} IS DISTINCT FROM {T})", "({T} IN ({T}, {T}))", "({T} BETWEEN {T} AND {T})",
		"({boolean} AND {boolean})", "({boolean} OR {boolean})", "({boolean} OR {boolean})", "(NOT {boolean})",
		"({boolean} IS NOT FALSE)", "({text} LIKE 'a%')", "({int} = ANY ({int[]}))", "({jsonb} @> {jsonb})", "({date} < {timestamp})",
	},
}

// formsOfAnyKind have the kind T.
var formsOfAnyKind = []string{"CASE WHEN {boolean} THEN {T} ELSE {T} END", "coalesce({T}, {T})", "nullif({T}, {T})", "greatest({T}, {T})"}

// aggregates lists the calls that give each kind, and take their input in any order.
var aggregates = map[kind][]string{
	integer:   {"min({int})", "max({int})"},
	bigint:    {"count(*)", "count({T})", "sum({int})", "min({bigint})"},
	float:     {"sum({float8})", "min({float8})", "max({float8})"},
	numeric:   {"sum({numeric})", "avg({int})", "avg({bigint})", "avg({numeric})", "var_pop({int})", "max({numeric})"},
	text:      {"min({text})", "max({text})"},
	boolean:   {"bool_and({boolean})", "bool_or({boolean})"},
	timestamp: {"min({timestamp})", "max({timestamp})"},
	date:      {"min({date})", "max({date})"},
	array:     {"min({int[]})", "max({int[]})"},
}

// sortingAggregates lists the calls that cannot stand before OVER. @ stands for one
// expression, of the kind that is the key.
var sortingAggregates = map[kind][]value{
	integer: {
		{"array_agg(@ ORDER BY {T} DESC, @)", array}, {"array_agg(DISTINCT @ ORDER BY @ DESC)", array},
		{"jsonb_agg(@ ORDER BY @ NULLS FIRST)", jsonb}, {"sum(DISTINCT @)", bigint}, {"avg(DISTINCT @)", numeric},
	},
	float: {{"percentile_cont(0.25) WITHIN GROUP (ORDER BY @)", float}, {"percentile_cont(0.5) WITHIN GROUP (ORDER BY @ DESC)", float}},
	text:  {{"string_agg(@, '-' ORDER BY {T}, @)", text}, {"string_agg(DISTINCT @, '' ORDER BY @)", text}},
}

// folds bring an aggregate's result back into a small range, and to one scale.
var folds = map[kind]string{bigint: "(%s %% 1000)", numeric: "round(%s %% 1000, 2)", array: "(%s)[1:6]"}

// expr returns an expression that nests at most depth deep.
func (g *generator) expr(s scope, k kind, depth int) string {
	if depth > 0 && !g.oneIn(3) {
		if g.oneIn(5) {
			return g.fill(pick(g, formsOfAnyKind...), s, k, depth-1)
		}
		return g.fill(pick(g, forms[k]...), s, pick(g, s...).kind, depth-1)
	}
	if columns := s.of(k); len(columns) > 0 && !g.oneIn(5) {
		return pick(g, columns...).sql
	}
	return g.literal(k)
}

// fill replaces the holes of a form.
func (g *generator) fill(form string, s scope, t kind, depth int) string {
	before, rest, found := strings.Cut(form, "{")
	if !found {
		return form
	}
	hole, after, _ := strings.Cut(rest, "}")
	if hole == "T" {
		hole = string(t)
	}
	return before + g.expr(s, kind(hole), depth) + g.fill(after, s, t, depth)
}

func (g *generator) condition(s scope) string {
	return g.fill(pick(g, forms[boolean]...), s, pick(g, s...).kind, g.IntN(2))
}

func (g *generator) aggregate(s scope) value {
	if !g.oneIn(3) {
		return folded(g.plainAggregate(s))
	}
	k := pick(g, s...).kind
	call := pick(g, append([]value{
		{"count(DISTINCT @)", bigint}, {"mode() WITHIN GROUP (ORDER BY @)", k},
		{"percentile_disc(" + pick(g, "0", "0.3", "0.5", "1") + ") WITHIN GROUP (ORDER BY @" + pick(g, "", " DESC") + ")", k},
	}, sortingAggregates[k]...)...)
	call.sql = strings.ReplaceAll(g.fill(call.sql, s, pick(g, s...).kind, 0), "@", g.expr(s, k, g.IntN(2)))
	return folded(g.filtered(call, s))
}

func (g *generator) plainAggregate(s scope) value {
	k := pick(g, s...).kind
	if aggregates[k] == nil || g.oneIn(2) {
		k = pick(g, bigint, bigint, numeric, float, boolean)
	}
	return g.filtered(value{g.fill(pick(g, aggregates[k]...), s, pick(g, s...).kind, g.IntN(2)), k}, s)
}

func (g *generator) filtered(call value, s scope) value {
	if g.oneIn(4) {
		call.sql += " FILTER (WHERE " + g.condition(s) + ")"
	}
	return call
}

func folded(call value) value {
	if fold, ok := folds[call.kind]; ok {
		call.sql = fmt.Sprintf(fold, call.sql)
	}
	return call
}
