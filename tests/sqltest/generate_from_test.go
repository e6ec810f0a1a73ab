package sqltest

import (
	"fmt"
	"slices"
	"strings"
)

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

func (g *generator) scan(r *relation) source {
	g.scans--
	return g.aliased(r.name, r.columns, r.timed)
}

func (g *generator) from(depth int) source {
	if g.scans < 2 {
		return g.single(depth)
	}
	switch g.IntN(14) {
	case 0, 1:
		return g.join(g.single(depth), g.single(depth))
	case 2:
		pair := g.join(g.single(0), g.single(0))
		if pair.sql = "(" + pair.sql + ")"; g.oneIn(3) {
			return g.join(g.single(0), pair)
		}
		return g.join(pair, g.single(0))
	case 3:
		return g.windowJoin()
	case 4:
		return g.intervalJoin()
	case 5:
		return g.lateral(g.single(0), func() query { return g.query(max(depth-1, 0)) })
	case 6:
		left := g.single(0)
		return g.lateral(left, func() query { return g.asOf(left.columns) })
	case 7:
		return g.expanded(g.single(depth))
	}
	return g.single(depth)
}

func (g *generator) single(depth int) source {
	switch {
	case depth > 0 && g.scans > 0 && g.oneIn(3):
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
	kinds := []string{" JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN "}
	// PostgreSQL has no full join without an equality.
	if slices.ContainsFunc(conditions, func(c string) bool { return strings.Contains(c, " = ") }) {
		kinds = append(kinds, " FULL JOIN ", " FULL JOIN ")
	}
	if len(conditions) == 0 || g.oneIn(3) {
		conditions = append(conditions, g.condition(g.visible(joined.columns)))
	}
	if side := pick(g, left, right); g.scans > 0 && g.oneIn(12) {
		conditions = append(conditions, g.predicate(side.columns, side.columns, 0))
	}
	joined.sql = left.sql + pick(g, kinds...) + right.sql + " ON " + strings.Join(conditions, " AND ")
	return joined
}

// lateral joins a query that may read the left side.
func (g *generator) lateral(left source, body func() query) source {
	q := g.within(left.columns, body)
	right := g.aliased("LATERAL ("+q.sql+")", q.columns, false)
	joined := source{columns: slices.Concat(left.columns, right.columns), times: left.times}
	joined.sql = left.sql + pick(g,
		" CROSS JOIN "+right.sql, " LEFT JOIN "+right.sql+" ON true", " LEFT JOIN "+right.sql+" ON "+g.condition(joined.columns))
	return joined
}

// expanded joins a function that gives several rows.
func (g *generator) expanded(left source) source {
	call := pick(g, value{"unnest({int[]})", integer}, value{"generate_series({int} % 3, {int} % 4)", integer},
		value{"generate_series({bigint} % 5, 0, -2)", bigint}, value{"jsonb_array_elements(jsonb_build_array({int}, {jsonb}))", jsonb})
	sql, columns, names := g.fill(call.sql, g.visible(left.columns), integer, 1), scope{{"e", call.kind}}, "(e)"
	if g.oneIn(3) {
		sql, columns, names = sql+" WITH ORDINALITY", append(columns, value{"n", bigint}), "(e, n)"
	}
	right := g.aliased(sql, columns, false)
	right.sql += names
	left.sql += pick(g, " CROSS JOIN "+right.sql, " LEFT JOIN "+right.sql+" ON true")
	left.columns = slices.Concat(left.columns, right.columns)
	return left
}

// window returns a call of a window function of FROM, with verbs for the relation and its time.
func (g *generator) window() string {
	slide, origin := 2+g.IntN(5), pick(g, "", "", ", origin => '2001-02-03 04:05'")
	switch g.IntN(7) {
	case 0, 1:
		return "tumble(%s, %s, " + interval(slide) + origin + ")"
	case 2, 3:
		return "hop(%s, %s, " + interval(slide) + ", " + interval(1+g.IntN(3*slide)) + origin + ")"
	case 4:
		return "cumulate(%s, %s, " + interval(slide) + ", " + interval(slide*(1+g.IntN(3))) + origin + ")"
	}
	return "session(%s, %s, " + interval(slide-1) + pick(g, "", ", partition_by => @") + ")"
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
	g.scans--
	window = strings.Replace(window, "@", pick(g, r.columns...).sql, 1)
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
