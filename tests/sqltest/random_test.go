package sqltest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/headwater-sql/headwater/tests/pgtest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first random case")
	cases     = flag.Uint64("cases", 10, "the number of random cases")
	afresh    = flag.Bool("afresh", true, "run each query afresh after every step, and not only after the last; this is most of the cost")
)

const (
	// A case makes viewsPerStep views before each of its first stepsWithViews steps.
	stepsPerCase   = 8
	stepsWithViews = 4
	viewsPerStep   = 5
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
	var total tally
	t.Cleanup(func() {
		matched, unsupported, tooComplex := total.matched.Load(), total.unsupported.Load(), total.tooComplex.Load()
		t.Logf("%d queries matched throughout, %d of them with some rows; refused were %d more (%.2f%%) as unsupported and %d as too complex",
			matched, total.withRows.Load(), unsupported, 100*float64(unsupported)/float64(matched+unsupported+tooComplex), tooComplex)
		if unsupported+tooComplex > 5+matched/20 {
			t.Error("too many queries were refused")
		}
	})
	for seed := *firstSeed; seed < *firstSeed+*cases; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			g := &generator{Rand: rand.New(rand.NewPCG(seed, family))}
			config := Config{
				Workers: 1 + g.IntN(maxWorkers), BatchRows: pick(g, 1, 3, 0), Memory: pick[int64](g, 0, 1),
				Extended: g.oneIn(2),
			}
			c := &randomCase{t: t, generator: g, cluster: new(Cluster), total: &total}
			// Package testing keeps a finished case's cleanups, and so its server, until all end.
			t.Cleanup(func() { *c.cluster = Cluster{} })
			c.cluster = Start(t, config)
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

// tally counts the queries of all cases.
type tally struct{ matched, withRows, unsupported, tooComplex atomic.Int64 }

// randomCase is one random history of tables and views.
type randomCase struct {
	t *testing.T
	*generator
	cluster *Cluster
	oracle  *postgres // may be nil
	tables  []*table
	views   []*view
	total   *tally
	history []string
	// onNodes is set if edge nodes read the source.
	onNodes bool
}

type view struct {
	name, query string
	// onClose is set if the view holds only the query's rows for closed windows.
	onClose bool
	// hadRows is set once the answer was not empty, and wrong once it was not given.
	hadRows, wrong bool
}

func (c *randomCase) run() {
	for i, timed := range []bool{false, true, c.oneIn(2)} {
		t, create := c.createTable(fmt.Sprint("t", i), timed)
		c.tables = append(c.tables, t)
		c.apply(create)
	}
	for _, t := range c.tables {
		for range c.IntN(4) {
			c.apply(c.insert(t))
		}
	}
	if c.oneIn(2) {
		c.createSource()
	}
	for i := range stepsPerCase {
		for i < stepsWithViews && len(c.views) < (i+1)*viewsPerStep {
			c.createView()
		}
		c.step()
		for _, v := range c.views {
			c.check(v, *afresh)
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
		for i, cell := range row {
			if cell != "NULL" {
				row[i] = `"` + strings.NewReplacer(`"`, `""`, "(empty)", "").Replace(cell) + `"`
			}
		}
		files[c.IntN(len(files))] += strings.Join(row, ",") + "\n"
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

// step changes some tables, at times after a restart or a checkpoint.
func (c *randomCase) step() {
	switch {
	case c.oneIn(16):
		c.cluster.config.Workers = 1 + c.IntN(maxWorkers)
		c.history = append(c.history, fmt.Sprintf("/* restart with %d workers */", c.cluster.config.Workers))
		c.cluster.Restart()
	case c.oneIn(5):
		c.apply("FLUSH") // after which state may be evicted
	}
	if c.oneIn(2) {
		c.apply("BEGIN")
		for _, i := range c.Perm(len(c.tables)) {
			c.apply(c.write(c.tables[i]))
		}
		c.apply(c.write(pick(c.generator, c.tables...)))
		c.apply("COMMIT")
	} else {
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

// createView tries to make one more view.
func (c *randomCase) createView() {
	q := c.statement()
	v := &view{name: fmt.Sprint("v", len(c.views)), query: c.oneShot(q)}
	trial := c.reference(v.query)
	// Random conditions often let nothing through, which would test little.
	if rows := len(trial.Rows); c.oracle != nil && isUnsupported(trial) || trial.Err == nil && (rows > 5*mostRows || rows == 0 && !c.oneIn(4)) {
		return
	}
	create := "CREATE MATERIALIZED VIEW " + v.name + " AS " + q.sql
	// A closed window ignores later changes to what its subqueries read, as PostgreSQL does not.
	if v.onClose = q.timed && !c.nested && c.oneIn(2) && c.closes(q.sql); v.onClose {
		create += " EMIT ON WINDOW CLOSE"
	}
	switch made := c.cluster.Exec(create); {
	case isUnsupported(made):
		c.total.unsupported.Add(1)
		c.t.Log("refused:", made.Err.Message)
		return
	case made.Err != nil && made.Err.Code == "54001":
		c.total.tooComplex.Add(1)
		return
	case made.Err != nil:
		c.t.Errorf("%s\n%v", create, made.Err)
		return
	}
	c.history, c.views = append(c.history, create), append(c.views, v)
	if strings.Contains(q.sql, "stream") {
		c.apply("FLUSH")
	}
	if c.oracle != nil {
		c.ask("PREPARE " + v.name + " AS " + v.query)
	}
	c.check(v, *afresh)
	if !v.onClose && !v.wrong && strings.Count(q.sql, " AS x") < 3 && len(trial.Rows) <= mostRows && c.oneIn(2) {
		c.relations = append(c.relations, &relation{v.name, q.columns, q.timed && c.closes("SELECT c0 FROM "+v.name)})
		if c.oracle != nil {
			c.ask(create)
		}
	}
}

// closes asks the planner whether a watermark ever closes a query's rows.
func (c *randomCase) closes(sql string) bool {
	return c.cluster.Exec("EXPLAIN CREATE MATERIALIZED VIEW trial AS "+sql+" EMIT ON WINDOW CLOSE").Err == nil
}

func isUnsupported(r Result) bool { return r.Err != nil && r.Err.Code == "0A000" }

// reference runs a query on PostgreSQL, if there is one.
func (c *randomCase) reference(sql string) Result {
	if c.oracle == nil {
		return c.cluster.Exec(sql)
	}
	return c.oracle.exec(mainConnection, sql)
}

// oneShot spells a query for a plain SELECT, which cannot reach the nodes.
func (c *randomCase) oneShot(q query) string {
	if c.onNodes {
		return strings.ReplaceAll(q.sql, "stream", "original")
	}
	return q.sql
}

// check compares a view, and perhaps its query, with the right answer. It returns the
// rows of that answer that the view has yet to emit, and reports each view only once.
func (c *randomCase) check(v *view, withQuery bool) (pending []string) {
	if v.wrong {
		return nil
	}
	results := []Result{c.cluster.Exec("SELECT * FROM " + v.name)}
	if withQuery || c.oracle == nil {
		results = append(results, c.cluster.Exec(v.query))
	}
	want := results[len(results)-1]
	if c.oracle != nil {
		want = c.ask("EXECUTE " + v.name)
	}
	wanted := want.Lines()
	v.hadRows = v.hadRows || len(wanted) > 0
	for i, got := range results {
		lines, fault := got.Lines(), ""
		extra := without(lines, wanted)
		pending = without(wanted, lines)
		switch mayLack := i == 0 && v.onClose; {
		case got.Err != nil:
			fault = "fails: " + got.Err.Error() + "\n" + got.Err.Detail
		case !slices.Equal(got.Types, want.Types):
			fault = fmt.Sprintf("has the types %s, want %s", got.Types, want.Types)
		case len(extra) > 0 || len(pending) > 0 && !mayLack:
			fault = fmt.Sprintf("has these rows too many:\n%sand lacks these:\n%s", indented(extra), indented(pending))
		default:
			continue
		}
		v.wrong = true
		c.t.Errorf("%s\nafter %d statements, %s %s %s", v.query, len(c.history), []string{"view", "the query of"}[i], v.name, fault)
		return nil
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
		if pending := c.check(v, true); len(pending) > 0 {
			c.t.Errorf("%s\nview %s never emitted:\n%s", v.query, v.name, indented(pending))
		} else if !v.wrong {
			c.total.matched.Add(1)
			if v.hadRows {
				c.total.withRows.Add(1)
			}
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
