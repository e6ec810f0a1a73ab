package sqltest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/tests/pgtest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first random case")
	cases     = flag.Uint64("cases", 30, "the number of random cases")
)

const (
	stepsPerCase = 20
	viewsPerCase = 5
	// mostRows is the size beyond which a view is not built on, lest joins explode.
	mostRows = 40
)

// After every step, each view and its query run afresh give PostgreSQL's answer.
func TestRandomViewsMatchPostgres(t *testing.T) {
	url := pgtest.Start(t)
	eachSeed(t, 0, func(c *randomCase) { c.oracle = openPostgres(c.t, url) })
}

// This needs no PostgreSQL: each view equals its query run afresh.
func TestRandomViewsMatchQueries(t *testing.T) {
	eachSeed(t, 1, func(*randomCase) {})
}

// eachSeed runs the cases of one family.
func eachSeed(t *testing.T, family uint64, prepare func(*randomCase)) {
	for seed := *firstSeed; seed < *firstSeed+*cases; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			g := &generator{Rand: rand.New(rand.NewPCG(seed, family))}
			config := Config{
				Workers: 1 + g.IntN(maxWorkers), BatchRows: pick(g, 1, 3, 0), Memory: pick[int64](g, 0, 1),
				Extended: g.oneIn(2), Restarts: g.oneIn(6),
			}
			c := &randomCase{t: t, generator: g, cluster: Start(t, config)}
			defer func() {
				if t.Failed() {
					t.Logf("repeat with -seed %d -cases 1; under %+v, after:\n%s;", seed, config, strings.Join(c.history, ";\n"))
				}
			}()
			prepare(c)
			c.run()
		})
	}
}

// randomCase is one random history of tables and views.
type randomCase struct {
	t *testing.T
	*generator
	cluster *Cluster
	oracle  *postgres // may be nil
	tables  []*table
	views   []view
	history []string
	// onNodes is set if edge nodes read the source.
	onNodes bool
}

type view struct {
	name, query string
	// onClose is set if the view holds only the query's rows for closed windows.
	onClose bool
}

func (c *randomCase) run() {
	for i, timed := range []bool{false, true, c.oneIn(2)} {
		t, create := c.createTable(fmt.Sprint("t", i), timed)
		c.tables = append(c.tables, t)
		c.apply(create)
	}
	for _, t := range c.tables {
		if !c.oneIn(4) {
			c.apply(c.insert(t))
		}
	}
	if c.oneIn(2) {
		c.createSource()
	}
	for range stepsPerCase {
		c.step()
		for _, v := range c.views {
			c.check(v)
		}
	}
	c.closeWindows()
}

// createSource makes a source of two files, which is append-only where a table is
// not. The table "original" has the same rows.
func (c *randomCase) createSource() {
	original, create := c.createTable("original", true)
	c.apply(create)
	for range 5 {
		c.apply(c.insert(original))
	}
	dump := c.cluster.Run("SELECT * FROM original ORDER BY ts")[0]
	header := strings.Join(dump.Names, ",") + "\n"
	files := []string{header, header}
	for _, row := range dump.Rows {
		files[c.IntN(len(files))] += strings.ReplaceAll(strings.Join(row, ","), "(empty)", `""`) + "\n"
	}
	options := ""
	c.onNodes = c.oneIn(3)
	for i, text := range files {
		node := ""
		if c.onNodes {
			node, options = fmt.Sprint("node", i), ", nodes = 'role=reader'"
			c.cluster.StartNode(node, map[string]string{"role": "reader"})
		}
		c.cluster.WriteFile(node, fmt.Sprint(i, ".csv"), text)
		c.history = append(c.history, fmt.Sprintf("/* %d.csv %s\n%s*/", i, node, text))
	}
	c.applyHere(strings.NewReplacer("TABLE original", "SOURCE stream", " PRIMARY KEY", "").Replace(create) +
		" WITH (connector = 'file', path = '*.csv', null = 'NULL'" + options + ")")
	if c.oracle != nil {
		c.ask("CREATE VIEW stream AS SELECT * FROM original")
	}
	// From now on queries read the source instead, and often.
	original.name = "stream"
	c.relations = append(c.relations, &original.relation, &original.relation)
}

func (c *randomCase) step() {
	switch {
	case len(c.views) < viewsPerCase && c.oneIn(2):
		c.createView()
	case c.oneIn(10):
		c.history = append(c.history, "-- restart")
		c.cluster.Restart()
	case c.oneIn(8):
		c.apply("FLUSH") // a checkpoint, after which state may be evicted
	case c.oneIn(5):
		c.apply("BEGIN")
		for _, i := range c.Perm(len(c.tables))[:2] {
			c.apply(c.write(c.tables[i]))
		}
		c.apply(c.write(c.tables[0]))
		c.apply("COMMIT")
	default:
		c.apply(c.write(pick(c.generator, c.tables...)))
	}
}

// applyHere runs a statement on Headwater alone.
func (c *randomCase) applyHere(sql string) Result {
	c.history = append(c.history, sql)
	got := c.cluster.Run(sql)[0]
	if len(got.Notices) > 0 {
		c.t.Fatalf("%s\n%s", sql, got.Notices)
	}
	return got
}

// apply runs a statement on both servers. Writes must count the same rows.
func (c *randomCase) apply(sql string) {
	if got := c.applyHere(sql); c.oracle != nil {
		if want := c.ask(sql); got.Tag != want.Tag && !strings.HasPrefix(got.Tag, "CREATE") {
			c.t.Fatalf("%s\ngot %s, want %s", sql, got.Tag, want.Tag)
		}
	}
}

func (c *randomCase) ask(sql string) Result {
	r := c.oracle.exec(mainConnection, sql)
	if r.Err != nil {
		c.t.Fatalf("%s\non PostgreSQL: %v", ForPostgres(sql), r.Err)
	}
	return r
}

func (c *randomCase) createView() {
	// Random conditions often let nothing through, which would test little.
	q := c.query(2)
	for tries := 0; tries < 2 && c.rowsOf(q) == 0; tries++ {
		q = c.query(2)
	}
	v := view{name: fmt.Sprint("v", len(c.views)), query: c.oneShot(q)}
	create := "CREATE MATERIALIZED VIEW " + v.name + " AS " + q.sql
	// The planner decides whether a query's windows ever close.
	if v.onClose = q.timed && c.oneIn(2) && c.cluster.Exec("EXPLAIN "+create+" EMIT ON WINDOW CLOSE").Err == nil; v.onClose {
		c.applyHere(create + " EMIT ON WINDOW CLOSE")
	} else {
		c.apply(create)
	}
	if strings.Contains(q.sql, "stream") {
		c.apply("FLUSH")
	}
	c.views = append(c.views, v)
	if !v.onClose && strings.Count(q.sql, " JOIN ") < 2 && c.rowsOf(q) <= mostRows {
		c.relations = append(c.relations, &relation{v.name, q.columns, q.timed})
	}
}

// oneShot spells a query for a plain SELECT, which cannot reach the nodes.
func (c *randomCase) oneShot(q query) string {
	if c.onNodes {
		return strings.ReplaceAll(q.sql, "stream", "original")
	}
	return q.sql
}

func (c *randomCase) rowsOf(q query) int { return len(c.cluster.Run(c.oneShot(q))[0].Rows) }

// check compares a view and its query with the right answer, and returns the rows
// of that answer that the view has yet to emit.
func (c *randomCase) check(v view) (pending []string) {
	results := c.cluster.Run(v.query, "SELECT * FROM "+v.name)
	fresh, stored := results[0], results[1]
	want := fresh
	if c.oracle != nil {
		want = c.ask(v.query)
	}
	for i, got := range []Result{fresh, stored} {
		what := []string{"the query of " + v.name, "view " + v.name}[i]
		if !slices.Equal(got.Types, want.Types) {
			c.t.Fatalf("%s has the types %s, want %s", what, got.Types, want.Types)
		}
		extra := without(got.Lines(), want.Lines())
		pending = without(want.Lines(), got.Lines())
		if mayLack := i == 1 && v.onClose; len(extra) > 0 || len(pending) > 0 && !mayLack {
			c.t.Fatalf("%s has these rows too many:\n%sand lacks these:\n%s", what, indented(extra), indented(pending))
		}
	}
	return pending
}

// closeWindows moves every watermark far ahead, with rows that it then deletes.
// By then a view that waits for its windows must have emitted them all.
func (c *randomCase) closeWindows() {
	const far = 100_000
	for _, t := range c.tables {
		if t.timed {
			columns, values := "ts", instant(far)
			if t.keyed {
				columns, values = "ts, id", values+", -1"
			}
			c.apply(fmt.Sprintf("INSERT INTO %s (%s) VALUES (%s)", t.name, columns, values))
			c.apply(fmt.Sprintf("DELETE FROM %s WHERE ts = %s", t.name, instant(far)))
		}
	}
	for _, v := range c.views {
		if pending := c.check(v); len(pending) > 0 {
			c.t.Fatalf("view %s never emitted:\n%s", v.name, indented(pending))
		}
		c.t.Logf("%s ends with %s rows (on close: %t)", v.name, c.cluster.Run("SELECT count(*) FROM " + v.name)[0].Rows[0][0], v.onClose)
	}
	if letters := c.cluster.Run("SELECT * FROM hw.dead_letters")[0].Lines(); len(letters) > 0 {
		c.t.Fatalf("there are dead letters:\n%s", indented(letters))
	}
}

// without takes one bag of lines from another.
func without(lines, others []string) (left []string) {
	counts := map[string]int{}
	for _, line := range others {
		counts[line]++
	}
	for _, line := range sorted(lines) {
		if counts[line]--; counts[line] < 0 {
			left = append(left, line)
		}
	}
	return left
}
