package sqltest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// This file and the two beside it make up SQL. To cover more of it, add a line to
// forms, aggregates or shapes.
//
// Nothing that they make may fail, or have an answer that SQL leaves open. So
// divisors go through nullif, values are folded into a small range before they
// are used again, floats are multiples of a quarter, whose sums are exact in any
// order, and numerics have one scale, so that equal ones are spelled alike.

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
)

var kinds = []kind{integer, integer, bigint, float, numeric, text, boolean, timestamp}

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
	},
	bigint:    {"({bigint} + {int})", "({int})::bigint", "(-{bigint})"},
	float:     {"({float8} + {float8})", "({float8} - {int})", "abs({float8})", "({numeric})::float8"},
	numeric:   {"({numeric} + {numeric})", "({numeric} - {bigint})", "round({numeric} * {numeric} % 10, 2)"},
	text:      {"left({text} || {text}, 3)", "upper({text})", "({int})::text", "substr({text}, 2)"},
	timestamp: {"({timestamp} + INTERVAL '3 minutes')", "date_trunc('hour', {timestamp})"},
	boolean: {
		"({T} = {T})", "({T} <> {T})", "({T} < {T})", "({T} >= {T})", "({int} <= {bigint})", "({numeric} > {float8})",
		"({T} IS NULL)", "({T} IS NOT NULL)", "({T} IS DISTINCT FROM {T})", "({T} IN ({T}, {T}))", "({T} BETWEEN {T} AND {T})",
		"({boolean} AND {boolean})", "({boolean} OR {boolean})", "({boolean} OR {boolean})", "(NOT {boolean})",
		"({boolean} IS NOT FALSE)", "({text} LIKE 'a%')",
	},
}

// formsOfAnyKind have the kind T.
var formsOfAnyKind = []string{"CASE WHEN {boolean} THEN {T} ELSE {T} END", "coalesce({T}, {T})", "nullif({T}, {T})", "greatest({T}, {T})"}

// aggregates lists the calls that give each kind, besides min and max.
var aggregates = map[kind][]string{
	bigint:  {"count(*)", "count({T})", "sum({int})"},
	float:   {"sum({float8})"},
	numeric: {"sum({numeric})", "avg({int})", "avg({bigint})", "avg({numeric})", "var_pop({int})"},
	boolean: {"bool_and({boolean})", "bool_or({boolean})"},
}

// folds bring an aggregate's result back into a small range, and to one scale.
var folds = map[kind]string{bigint: "(%s %% 1000)", numeric: "round(%s %% 1000, 2)"}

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

// clause returns a keyword with a condition, or more often nothing.
func (g *generator) clause(keyword string, s scope) string {
	if !g.oneIn(3) {
		return ""
	}
	return " " + keyword + " " + g.condition(s)
}

func (g *generator) aggregate(s scope) value {
	k := pick(g, kinds...)
	choices := aggregates[k]
	if k != boolean {
		choices = append(slices.Clone(choices), "min({"+string(k)+"})", "max({"+string(k)+"})")
	}
	call := g.fill(pick(g, choices...), s, pick(g, s...).kind, g.IntN(2))
	if g.oneIn(4) {
		call += " FILTER (WHERE " + g.condition(s) + ")"
	}
	if fold, ok := folds[k]; ok {
		call = fmt.Sprintf(fold, call)
	}
	return value{call, k}
}
