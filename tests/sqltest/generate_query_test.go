package sqltest

import (
	"fmt"
	"slices"
	"strings"
)

// relation is a table or a view.
type relation struct {
	name    string
	columns scope
	// timed is set if the first column is a time with a watermark.
	timed bool
}

// query is a SELECT whose columns are named c0, c1 and so on.
type query struct {
	sql     string
	columns scope
	timed   bool
}

// source is what follows FROM.
type source struct {
	sql     string
	columns scope
	// times are those of the columns that have watermarks.
	times scope
}

// shapes lists the ways to make a query, whose subqueries nest at most depth deep.
func (g *generator) shapes() []func(depth int) query {
	return []func(int) query{
		g.projection, g.projection, g.projection, g.projection, g.grouping, g.grouping, g.windowGrouping, g.groupingSets,
		g.setOperation, g.commonTable, g.limited, g.distinctOn, g.topPerGroup, g.analytic, g.analytic,
	}
}

// statement makes a whole query.
func (g *generator) statement() query {
	g.scans, g.nested = 2+g.IntN(4), false
	return g.query(2)
}

func (g *generator) query(depth int) query { return pick(g, g.shapes()...)(depth) }

// selecting names the items, of which the first has a watermark if timed is set.
func selecting(head string, items scope, tail string, timed bool) query {
	q, named := query{timed: timed}, slices.Clone(items)
	for i, item := range items {
		q.columns = append(q.columns, value{fmt.Sprint("c", i), item.kind})
		named[i].sql += " AS " + q.columns[i].sql
	}
	q.sql = head + " " + named.list() + " FROM " + tail
	return q
}

func (g *generator) projection(depth int) query { return g.project(g.from(depth), depth) }

func (g *generator) project(from source, depth int) query {
	var items scope
	if len(from.times) > 0 && !g.oneIn(3) {
		items = append(items, pick(g, from.times...))
	}
	timed := len(items) > 0
	items = append(items, g.values(g.visible(from.columns), 1+g.IntN(3))...)
	items = append(items, g.subqueryItems(from.columns, from.columns, depth)...)
	return selecting(pick(g, "SELECT", "SELECT", "SELECT DISTINCT"), items, from.sql+g.where(from.columns, depth), timed)
}

func (g *generator) values(s scope, n int) (items scope) {
	for range n {
		item := pick(g, s...)
		if g.oneIn(2) {
			item.sql = g.expr(s, item.kind, 2)
		}
		items = append(items, item)
	}
	return items
}

func (g *generator) grouping(depth int) query { return g.group(g.from(depth), nil, depth) }

func (g *generator) windowGrouping(depth int) query {
	from := g.windowed(g.window())
	return g.group(from, from.columns[len(from.columns)-1-g.IntN(2):][:1], depth)
}

// group aggregates by some keys, which start with the given ones.
func (g *generator) group(from source, keys scope, depth int) query {
	keys = slices.Concat(keys, g.values(from.columns, g.IntN(3)))
	calls, tail := g.calls(from.columns), from.sql+g.where(from.columns, depth)
	if len(keys) > 0 {
		tail += " GROUP BY " + strings.Join(positions(len(keys)), ", ")
	}
	// A subquery may read only those keys that are plain columns.
	plain := slices.DeleteFunc(slices.Clone(keys), func(key value) bool { return !slices.Contains(from.columns, key) })
	results := slices.Concat(plain, calls)
	items := slices.Concat(keys, calls, g.subqueryItems(results, plain, depth))
	if g.oneIn(8) {
		items = append(items, value{"rank() OVER (ORDER BY " + g.directed(pick(g, results...).sql) + ")", bigint})
	}
	return selecting("SELECT", items, tail+g.having(results, plain, depth), len(keys) > 0 && slices.Contains(from.times, keys[0]))
}

func (g *generator) calls(s scope) (calls scope) {
	for range 1 + g.IntN(3) {
		calls = append(calls, g.aggregate(s))
	}
	return calls
}

func positions(n int) (numbers []string) {
	for i := range n {
		numbers = append(numbers, fmt.Sprint(i+1))
	}
	return numbers
}

// some picks up to n different columns, and at least one.
func (g *generator) some(s scope, n int) (picked scope) {
	for _, i := range g.Perm(len(s))[:1+g.IntN(min(n, len(s)))] {
		picked = append(picked, s[i])
	}
	return picked
}

func (g *generator) groupingSets(depth int) query {
	from := g.from(depth)
	keys := g.some(from.columns, 3)
	if len(from.times) > 0 && !slices.Contains(keys, from.times[0]) && g.oneIn(2) {
		keys[0] = pick(g, from.times...)
	}
	sets := pick(g,
		"ROLLUP ("+keys.list()+")", "CUBE ("+keys.list()+")", keys[0].sql+", ROLLUP ("+keys[min(1, len(keys)-1):].list()+")",
		fmt.Sprintf("GROUPING SETS ((%s), (%s), %s)", keys.list(), g.some(keys, 2).list(), pick(g, "()", keys[0].sql)),
	)
	items := slices.Concat(keys, g.calls(from.columns))
	if g.oneIn(2) {
		items = append(items, value{"GROUPING(" + g.some(keys, 3).list() + ")", integer})
	}
	tail := from.sql + g.where(from.columns, depth) + " GROUP BY " + sets + g.having(items, keys, depth)
	return selecting("SELECT", items, tail, slices.Contains(from.times, keys[0]))
}

func (g *generator) setOperation(depth int) query {
	left, from := g.projection(depth), g.from(depth)
	items := make(scope, len(left.columns))
	for i, c := range left.columns {
		items[i] = value{g.expr(from.columns, c.kind, 1), c.kind}
	}
	if left.timed = left.timed && len(from.times) > 0; left.timed {
		items[0] = pick(g, from.times...)
	}
	operator := pick(g, " UNION", " UNION", " INTERSECT", " EXCEPT") + pick(g, " ", " ALL ")
	left.sql += operator + selecting("SELECT", items, from.sql+g.where(from.columns, 0), false).sql
	return left
}

func (g *generator) commonTable(depth int) query {
	if depth == 0 {
		return g.projection(0)
	}
	inner := g.query(depth - 1)
	r := &relation{g.alias(), inner.columns, inner.timed}
	// Twice in the list, so that it is often read by two paths.
	g.relations = append(g.relations, r, r)
	outer := g.project(g.join(g.scan(r), g.single(0)), depth)
	g.relations = g.relations[:len(g.relations)-2]
	outer.sql = fmt.Sprintf("WITH %s AS (%s) %s", r.name, inner.sql, outer.sql)
	return outer
}
