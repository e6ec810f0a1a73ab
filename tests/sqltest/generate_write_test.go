package sqltest

import (
	"fmt"
	"strings"
)

// table is a relation that can be written to.
type table struct {
	relation
	// keyed is set if the last column is the primary key. keys counts those used.
	keyed bool
	keys  int
	// For a timed table, the watermark is delay minutes before latest.
	latest, delay int
}

// createTable makes a table whose first column is a time.
func (g *generator) createTable(name string, timed bool) (*table, string) {
	t := &table{relation: relation{name: name, timed: timed}, keyed: g.oneIn(2), delay: g.IntN(5)}
	t.columns = scope{{"ts", timestamp}, {"a", integer}, {"b", pick(g, kinds...)}, {"c", pick(g, kinds...)}}
	var definitions []string
	for _, c := range t.columns {
		definitions = append(definitions, c.sql+" "+string(c.kind))
	}
	if t.keyed {
		t.columns, definitions = append(t.columns, value{"id", integer}), append(definitions, "id int PRIMARY KEY")
	}
	if timed {
		definitions = append(definitions, "WATERMARK FOR ts AS ts - "+interval(t.delay))
	}
	g.relations = append(g.relations, &t.relation)
	return t, fmt.Sprintf("CREATE TABLE %s (%s)", name, strings.Join(definitions, ", "))
}

// write changes a table. It touches no row that is behind a watermark.
func (g *generator) write(t *table) string {
	if !g.oneIn(3) {
		return g.insert(t)
	}
	where := " WHERE " + g.condition(t.columns)
	if t.timed {
		where += " AND ts >= " + instant(t.latest-t.delay)
	}
	if g.oneIn(3) {
		return "DELETE FROM " + t.name + where
	}
	target := pick(g, t.columns[:4]...)
	if t.timed {
		target = pick(g, t.columns[1:4]...)
	}
	return fmt.Sprintf("UPDATE %s SET %s = %s%s", t.name, target.sql, g.expr(t.columns, target.kind, 1), where)
}

func (g *generator) insert(t *table) string {
	var rows []string
	row := make(scope, len(t.columns))
	for i := range 1 + g.IntN(4) {
		if repeat := i > 0 && g.oneIn(4); !repeat {
			for at, c := range t.columns {
				row[at].sql = g.literal(c.kind)
			}
			if t.timed {
				minutes := t.latest - t.delay + g.IntN(t.delay+5)
				row[0].sql, t.latest = instant(minutes), max(t.latest, minutes)
			}
		}
		if t.keyed {
			row[len(row)-1].sql = fmt.Sprint(t.keys)
			t.keys++
		}
		rows = append(rows, "("+row.list()+")")
	}
	return fmt.Sprintf("INSERT INTO %s VALUES %s", t.name, strings.Join(rows, ", "))
}
