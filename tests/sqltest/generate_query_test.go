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
	return []func(int) query{g.projection, g.projection, g.grouping, g.grouping, g.windowGrouping, g.union, g.commonTable}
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

func (g *generator) projection(depth int) query { return g.project(g.from(depth)) }

func (g *generator) project(from source) query {
	var items scope
	if len(from.times) > 0 && !g.oneIn(3) {
		items = append(items, pick(g, from.times...))
	}
	timed := len(items) > 0
	items = append(items, g.values(from.columns, 1+g.IntN(3))...)
	return selecting(pick(g, "SELECT", "SELECT", "SELECT DISTINCT"), items, from.sql+g.clause("WHERE", from.columns), timed)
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

func (g *generator) grouping(depth int) query { return g.group(g.from(depth), nil) }

func (g *generator) windowGrouping(int) query {
	from := g.windowed(g.window())
	return g.group(from, from.columns[len(from.columns)-1-g.IntN(2):][:1])
}

// group aggregates by some keys, which start with the given ones.
func (g *generator) group(from source, keys scope) query {
	keys = slices.Concat(keys, g.values(from.columns, g.IntN(3)))
	var calls scope
	for range 1 + g.IntN(3) {
		calls = append(calls, g.aggregate(from.columns))
	}
	tail := from.sql + g.clause("WHERE", from.columns)
	for i := range keys {
		if i == 0 {
			tail += " GROUP BY 1"
		} else {
			tail += fmt.Sprint(", ", i+1)
		}
	}
	items := slices.Concat(keys, calls)
	return selecting("SELECT", items, tail+g.clause("HAVING", calls), len(keys) > 0 && slices.Contains(from.times, keys[0]))
}

func (g *generator) union(depth int) query {
	left, from := g.projection(depth), g.from(depth)
	items := make(scope, len(left.columns))
	for i, c := range left.columns {
		items[i] = value{g.expr(from.columns, c.kind, 1), c.kind}
	}
	if left.timed = left.timed && len(from.times) > 0; left.timed {
		items[0] = pick(g, from.times...)
	}
	left.sql += pick(g, " UNION ALL ", " UNION ALL ", " UNION ") + selecting("SELECT", items, from.sql, false).sql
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
	outer := g.project(g.join(g.scan(r), g.single(0)))
	g.relations = g.relations[:len(g.relations)-2]
	outer.sql = fmt.Sprintf("WITH %s AS (%s) %s", r.name, inner.sql, outer.sql)
	return outer
}

func (g *generator) alias() string {
	g.aliases++
	return fmt.Sprint("x", g.aliases)
}

func (g *generator) aliased(sql string, columns scope, timed bool) source {
	alias := g.alias()
	s := source{sql: sql + " AS " + alias}
	for _, c := range columns {
		s.columns = append(s.columns, value{alias + "." + c.sql, c.kind})
	}
	if timed {
		s.times = s.columns[:1:1]
	}
	return s
}

func (g *generator) scan(r *relation) source { return g.aliased(r.name, r.columns, r.timed) }

func (g *generator) from(depth int) source {
	switch g.IntN(10) {
	case 0, 1:
		return g.join(g.single(depth), g.single(depth))
	case 2:
		return g.join(g.join(g.single(0), g.single(0)), g.single(0))
	case 3:
		return g.windowJoin()
	case 4:
		return g.intervalJoin()
	}
	return g.single(depth)
}

func (g *generator) single(depth int) source {
	switch {
	case depth > 0 && g.oneIn(2):
		q := g.query(depth - 1)
		return g.aliased("("+q.sql+")", q.columns, q.timed)
	case g.oneIn(8):
		return g.windowed(g.window())
	}
	return g.scan(pick(g, g.relations...))
}

// join matches on the given conditions, and on some of its own.
func (g *generator) join(left, right source, conditions ...string) source {
	joined := source{columns: slices.Concat(left.columns, right.columns)}
	for tries := 0; tries < 3 && (len(conditions) == 0 || g.oneIn(3)); tries++ {
		key := pick(g, left.columns...)
		if others := right.columns.of(key.kind); len(others) > 0 {
			conditions = append(conditions, key.sql+" = "+pick(g, others...).sql)
		}
	}
	if len(conditions) == 0 || g.oneIn(4) {
		conditions = append(conditions, g.condition(joined.columns))
	}
	joined.sql = left.sql + " JOIN " + right.sql + " ON " + strings.Join(conditions, " AND ")
	return joined
}

// window returns a call of tumble or hop, with verbs for the relation and its time.
func (g *generator) window() string {
	slide, origin := 2+g.IntN(5), pick(g, "", "", ", origin => '2001-02-03 04:05'")
	if g.oneIn(2) {
		return "tumble(%s, %s, " + interval(slide) + origin + ")"
	}
	return "hop(%s, %s, " + interval(slide) + ", " + interval(1+g.IntN(3*slide)) + origin + ")"
}

// withTime picks a relation that has a timestamp, and returns the place of that column.
func (g *generator) withTime() (*relation, int) {
	for {
		r := pick(g, g.relations...)
		at := slices.IndexFunc(r.columns, func(c value) bool { return c.kind == timestamp })
		if at >= 0 && (r.timed || g.oneIn(3)) {
			return r, at
		}
	}
}

// windowed applies a window. Its bounds are the last two columns.
func (g *generator) windowed(window string) source {
	r, at := g.withTime()
	columns := slices.Concat(r.columns, scope{{"window_start", timestamp}, {"window_end", timestamp}})
	s := g.aliased(fmt.Sprintf(window, r.name, r.columns[at].sql), columns, r.timed)
	if r.timed {
		s.times = append(s.times, s.columns[len(r.columns):]...)
	}
	return s
}

func (g *generator) windowJoin() source {
	window := g.window()
	left, right := g.windowed(window), g.windowed(window)
	l, r := left.columns[len(left.columns)-2:], right.columns[len(right.columns)-2:]
	joined := g.join(left, right, l[0].sql+" = "+r[0].sql, l[1].sql+" = "+r[1].sql)
	if len(left.times) > 0 && len(right.times) > 0 {
		joined.times = slices.Concat(l, r)
	}
	return joined
}

func (g *generator) intervalJoin() source {
	a, i := g.withTime()
	b, j := g.withTime()
	left, right := g.scan(a), g.scan(b)
	l, r, low := left.columns[i].sql, right.columns[j].sql, g.IntN(8)-5
	high := low + g.IntN(7)
	joined := g.join(left, right, pick(g,
		fmt.Sprintf("%s BETWEEN %s + %s AND %[2]s + %[4]s", r, l, interval(low), interval(high)),
		fmt.Sprintf("%s - %s > %s AND %[3]s + %[4]s > %[1]s", r, interval(low), l, interval(high)),
	))
	if a.timed && b.timed {
		joined.times = slices.Concat(left.times, right.times)
	}
	return joined
}
