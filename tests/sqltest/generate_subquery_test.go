package sqltest

import (
	"fmt"
	"slices"
	"strings"
)

// within makes a query that may read some more outer columns.
func (g *generator) within(outer scope, body func() query) query {
	before := g.outer
	g.outer, g.nested = slices.Concat(before, outer), true
	defer func() { g.outer = before }()
	return body()
}

// visible at times adds the outer columns to a scope. Aggregates get none, since one
// that read only those would belong to the outer query.
func (g *generator) visible(s scope) scope {
	if g.oneIn(3) {
		return slices.Concat(s, g.outer)
	}
	return s
}

// correlations returns conditions that tie some columns to the outer ones.
func (g *generator) correlations(s scope) (conditions []string) {
	if len(g.outer) == 0 {
		return nil
	}
	for range pick(g, 0, 1, 1, 1, 2, 3) {
		key := pick(g, s...)
		if others := g.outer.of(key.kind); len(others) > 0 && !g.oneIn(5) {
			conditions = append(conditions, key.sql+pick(g, " = ", " = ", " = ", " < ", " >= ", " <> ", " IS NOT DISTINCT FROM ")+pick(g, others...).sql)
		} else if g.oneIn(2) {
			conditions = append(conditions, g.condition(slices.Concat(s, g.outer)))
		}
	}
	return conditions
}

func (g *generator) where(s scope, depth int) string {
	return g.clause(" WHERE ", g.correlations(s), s, s, depth)
}

func (g *generator) having(results, keys scope, depth int) string {
	return g.clause(" HAVING ", nil, g.visible(results), keys, depth)
}

// clause at times adds to some conditions over s. Its subqueries may read shared.
func (g *generator) clause(keyword string, conditions []string, s, shared scope, depth int) string {
	if g.oneIn(4) {
		conditions = append(conditions, g.condition(s))
	}
	for depth > 0 && g.scans > 0 && g.oneIn(3) {
		test := g.predicate(s, shared, depth-1)
		conditions = append(conditions, pick(g, test, test, test, "NOT "+test, "("+test+" OR "+g.condition(s)+")", test+" IS NULL"))
	}
	if len(conditions) == 0 {
		return ""
	}
	return keyword + strings.Join(conditions, " AND ")
}

// subqueryItems returns a few subqueries for a select list, or more often none.
func (g *generator) subqueryItems(s, shared scope, depth int) (items scope) {
	for depth > 0 && g.scans > 0 && g.oneIn(3) {
		if g.oneIn(2) {
			items = append(items, value{g.predicate(s, shared, depth-1), boolean})
		} else {
			items = append(items, g.scalar(shared, depth-1))
		}
	}
	return items
}

// predicate tests values of s against a subquery, which may read shared.
func (g *generator) predicate(s, shared scope, depth int) string {
	comparison := pick(g, "=", "<>", "<", ">=")
	switch g.IntN(6) {
	case 0, 1:
		q := g.within(shared, func() query { return g.narrow(1, depth) })
		return "(" + pick(g, "", "NOT ") + "EXISTS (" + q.sql + "))"
	case 2:
		v := g.scalar(shared, depth)
		return fmt.Sprintf("(%s %s %s)", g.expr(s, v.kind, g.IntN(2)), comparison, v.sql)
	}
	q := g.within(shared, func() query { return g.narrow(pick(g, 1, 1, 1, 2), depth) })
	var operands scope
	for _, c := range q.columns {
		operands = append(operands, value{g.expr(s, c.kind, g.IntN(2)), c.kind})
	}
	operator := pick(g, "IN", "NOT IN")
	if len(operands) == 1 && g.oneIn(2) {
		operator = comparison + pick(g, " ANY", " ALL")
	}
	return fmt.Sprintf("((%s) %s (%s))", operands.list(), operator, q.sql)
}

// narrow makes a query with at most n columns.
func (g *generator) narrow(n, depth int) query {
	if g.oneIn(3) {
		q := g.query(depth)
		if len(q.columns) <= n {
			return q
		}
		from := g.aliased("("+q.sql+")", q.columns, false)
		return selecting("SELECT", g.some(from.columns, n), from.sql, false)
	}
	from := g.from(depth)
	return selecting("SELECT", g.values(g.visible(from.columns), n), from.sql+g.where(from.columns, depth), false)
}

// scalar makes a subquery that has at most one row.
func (g *generator) scalar(shared scope, depth int) value {
	q := g.within(shared, func() query {
		if g.oneIn(3) {
			q := g.narrow(1, depth)
			from := g.aliased("("+q.sql+")", q.columns, false)
			return selecting("SELECT", from.columns, from.sql+" ORDER BY "+g.directed("1")+" LIMIT 1"+pick(g, "", "", " OFFSET 1"), false)
		}
		from := g.from(depth)
		call, key := scope{g.aggregate(from.columns)}, pick(g, from.columns...)
		if others := g.outer.of(key.kind); len(others) > 0 && g.oneIn(4) {
			// One group at most, though the planner cannot tell.
			return selecting("SELECT", call, fmt.Sprintf("%s WHERE %s = %s GROUP BY %[2]s", from.sql, key.sql, pick(g, others...).sql), false)
		}
		return selecting("SELECT", call, from.sql+g.where(from.columns, depth)+g.having(call, nil, 0), false)
	})
	return value{"(" + q.sql + ")", q.columns[0].kind}
}

// asOf looks up the row that is nearest to an outer one.
func (g *generator) asOf(outer scope) query {
	r, at := g.withTime()
	from := g.scan(r)
	if g.oneIn(4) {
		at = g.IntN(len(from.columns))
	}
	key, comparison := from.columns[at], pick(g, "<=", "<=", "<", ">=", ">")
	conditions := []string{key.sql + " " + comparison + " " + g.expr(outer, key.kind, 0)}
	if match := pick(g, from.columns...); !g.oneIn(3) {
		conditions = append(conditions, match.sql+" = "+g.expr(outer, match.kind, 0))
	}
	items := slices.Concat(scope{key}, g.some(from.columns, 2))
	order := "1"
	if (comparison[0] == '<') != g.oneIn(8) {
		order += " DESC"
	}
	for _, position := range positions(len(items))[1:] {
		order += ", " + g.directed(position)
	}
	return selecting("SELECT", items, from.sql+g.clause(" WHERE ", conditions, from.columns, nil, 0)+" ORDER BY "+order+" LIMIT 1", false)
}
