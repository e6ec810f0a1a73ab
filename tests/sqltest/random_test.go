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
	cases     = flag.Uint64("cases", 40, "the number of random cases")
)

const (
	stepsPerCase = 24
	viewsPerCase = 5
	// mostRows is the size beyond which a view is not built on, lest joins explode.
	mostRows = 40
)

// After every step, each view and its query run afresh give PostgreSQL's answer.
func TestRandomViewsMatchPostgres(t *testing.T) {
	url := pgtest.Start(t)
	eachSeed(t, func(c *randomCase) { c.oracle = openPostgres(c.t, url) })
}

// This needs no PostgreSQL: each view equals its query run afresh.
func TestRandomViewsMatchQueries(t *testing.T) {
	eachSeed(t, func(*randomCase) {})
}

func eachSeed(t *testing.T, prepare func(*randomCase)) {
	for seed := *firstSeed; seed < *firstSeed+*cases; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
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
	for range stepsPerCase {
		c.step()
		for _, v := range c.views {
			c.check(v)
		}
	}
	c.closeWindows()
}

func (c *randomCase) step() {
	switch {
	case len(c.views) < viewsPerCase && c.oneIn(3):
		c.createView()
	case c.oneIn(10):
		c.history = append(c.history, "-- restart")
		c.cluster.Restart()
	case c.oneIn(10):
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

// apply runs a statement on both servers. Writes must count the same rows.
func (c *randomCase) apply(sql string) {
	c.history = append(c.history, sql)
	got := c.cluster.Run(sql)[0]
	if len(got.Notices) > 0 {
		c.t.Fatalf("%s\n%s", sql, got.Notices)
	}
	if c.oracle != nil {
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
	q := c.query(2)
	v := view{name: fmt.Sprint("v", len(c.views)), query: q.sql}
	create := "CREATE MATERIALIZED VIEW " + v.name + " AS " + q.sql
	// The planner decides whether a query's windows ever close.
	if v.onClose = q.timed && c.oneIn(2) && c.cluster.Exec("EXPLAIN "+create+" EMIT ON WINDOW CLOSE").Err == nil; v.onClose {
		c.history = append(c.history, create+" EMIT ON WINDOW CLOSE")
		c.cluster.Run(create + " EMIT ON WINDOW CLOSE")
	} else {
		c.apply(create)
	}
	c.views = append(c.views, v)
	if !v.onClose && strings.Count(q.sql, " JOIN ") < 2 && len(c.cluster.Run(q.sql)[0].Rows) <= mostRows {
		c.relations = append(c.relations, &relation{v.name, q.columns, q.timed})
	}
}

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
