package sqltest

import (
	"fmt"
	"slices"
	"strings"
)

func (g *generator) directed(key string) string {
	return key + pick(g, "", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST")
}

// order sorts by all of some columns, in turn.
func (g *generator) order(s scope) string {
	keys := make([]string, len(s))
	for i, c := range s {
		keys[i] = g.directed(c.sql)
	}
	return "ORDER BY " + strings.Join(keys, ", ")
}

func (g *generator) shuffled(s scope) scope {
	s = slices.Clone(s)
	g.Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
	return s
}

func (g *generator) limited(depth int) query {
	q := pick(g, g.projection, g.projection, g.grouping, g.setOperation)(depth)
	limit := fmt.Sprint(" LIMIT ", g.IntN(5))
	clause := pick(g,
		g.order(g.shuffled(q.columns))+pick(g, limit, limit, limit+" OFFSET 1", " OFFSET 2"),
		g.order(g.some(q.columns, 2))+" FETCH FIRST 2 ROWS WITH TIES")
	// PostgreSQL 15 applies WITH TIES to its own look-up of a lone min or max, and fails.
	if strings.Contains(q.sql, "min(") || strings.Contains(q.sql, "max(") {
		clause = strings.Replace(clause, " FETCH FIRST 2 ROWS WITH TIES", "", 1)
	}
	q.sql += " " + clause
	return q
}

// ranked picks the columns of a query in which order shows. It often starts with a time.
func (g *generator) ranked(from source) (columns scope, timed bool) {
	columns = g.some(from.columns, 4)
	if len(from.times) == 0 || g.oneIn(3) {
		return columns, false
	}
	time := pick(g, from.times...)
	return slices.Concat(scope{time}, slices.DeleteFunc(columns, func(c value) bool { return c == time })), true
}

func (g *generator) distinctOn(depth int) query {
	from := g.from(depth)
	items, timed := g.ranked(from)
	order := g.shuffled(items)
	head := "SELECT DISTINCT ON (" + order[:min(len(order), pick(g, 1, 1, 2))].list() + ")"
	return selecting(head, items, from.sql+g.where(from.columns, depth)+" "+g.order(order), timed)
}

func (g *generator) partition(s scope) string {
	if g.oneIn(3) {
		return ""
	}
	return "PARTITION BY " + g.values(s, pick(g, 1, 1, 2)).list() + " "
}

func (g *generator) topPerGroup(depth int) query {
	from := g.from(depth)
	items, timed := g.ranked(from)
	function, order := "row_number", g.shuffled(items)
	if g.oneIn(3) {
		function, order = pick(g, "rank", "dense_rank"), g.some(items, 2)
	}
	items = append(items, value{function + "() OVER (" + g.partition(items) + g.order(order) + ")", bigint})
	inner := selecting("SELECT", items, from.sql+g.where(from.columns, depth), timed)
	top, last := g.aliased("("+inner.sql+")", inner.columns, timed), len(items)-1
	bound := top.columns[last].sql + pick(g, " = 1", " <= 1", " <= 2", " < 4", " = 2", " BETWEEN 2 AND 3")
	return selecting("SELECT", top.columns[:last+g.IntN(2)], top.sql+g.clause(" WHERE ", []string{bound}, top.columns, nil, 0), timed)
}

// analytic calls window functions. Those that tell equal rows apart share one order,
// since two orders might number such rows differently.
func (g *generator) analytic(depth int) query {
	from := g.from(depth)
	columns, timed := g.ranked(from)
	total := g.partition(columns) + g.order(g.shuffled(columns))
	if timed && g.oneIn(2) {
		total = g.partition(columns) + strings.Replace(g.order(columns), "BY ", "BY "+columns[0].sql+", ", 1)
	}
	items := slices.Clone(columns)
	for range 1 + g.IntN(3) {
		if g.oneIn(2) {
			items = append(items, g.overRows(columns, total))
		} else {
			items = append(items, g.overPeers(columns))
		}
	}
	return selecting("SELECT", items, from.sql+g.where(from.columns, depth), timed)
}

// overRows makes a call whose result depends on a row's place in a total order.
func (g *generator) overRows(s scope, window string) value {
	k, frame := pick(g, s...).kind, g.frame("ROWS", func(n int) string { return fmt.Sprint(n) })
	call := pick(g,
		value{"row_number()", bigint}, value{fmt.Sprintf("ntile(%d)", 1+g.IntN(4)), integer},
		value{"lag({T})", k}, value{"lead({T})", k}, value{fmt.Sprintf("%s({T}, %d, {T})", pick(g, "lag", "lead"), g.IntN(5)-1), k},
		value{"first_value({T})", k}, value{"last_value({T})", k}, value{fmt.Sprintf("nth_value({T}, %d)", 1+g.IntN(3)), k},
		value{"array_agg({int})", array}, value{"string_agg({text}, '-')", text},
	)
	if call.sql = g.fill(call.sql, s, k, g.IntN(2)); g.oneIn(3) {
		call = g.plainAggregate(s)
	}
	call.sql += " OVER (" + window + frame + ")"
	return folded(call)
}

// overPeers makes a call that gives the same for rows that its order ties.
func (g *generator) overPeers(s scope) value {
	window, keys := g.partition(s), g.some(s, 2)
	if g.oneIn(3) {
		over := "() OVER (" + window + g.order(keys) + ")"
		return pick(g, value{"rank" + over, bigint}, value{"dense_rank" + over, bigint},
			value{"floor(percent_rank" + over + " * 16)", float}, value{"floor(cume_dist" + over + " * 16)", float})
	}
	switch keys[0].kind {
	case integer, bigint, float, numeric:
		window += g.order(keys[:1]) + g.frame("RANGE", func(n int) string { return fmt.Sprint(n) })
	case timestamp:
		window += g.order(keys[:1]) + g.frame("RANGE", func(n int) string { return interval(2 * n) })
	case date:
		window += g.order(keys[:1]) + g.frame("RANGE", func(n int) string { return interval(24 * 60 * n) })
	default:
		window += pick(g, "", g.order(keys), g.order(keys)+" RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING")
	}
	call := g.plainAggregate(s)
	call.sql += " OVER (" + window + ")"
	return folded(call)
}

// frame returns a frame clause, or at times none.
func (g *generator) frame(unit string, offset func(int) string) string {
	if g.oneIn(4) {
		return ""
	}
	bound := func(i int) string {
		n := offset(g.IntN(4))
		return []string{"UNBOUNDED PRECEDING", n + " PRECEDING", "CURRENT ROW", n + " FOLLOWING", "UNBOUNDED FOLLOWING"}[i]
	}
	start := pick(g, 0, 1, 1, 1, 2, 3)
	return fmt.Sprintf(" %s BETWEEN %s AND %s", unit, bound(start), bound(max(start, 1+g.IntN(4))))
}
