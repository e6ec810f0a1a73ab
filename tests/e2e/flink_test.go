package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/tests/flinktest"
	"github.com/headwater-sql/headwater/tests/nexmark"
	"github.com/headwater-sql/headwater/tests/sqltest"
)

// onFlink is a server with an engine.
type onFlink struct {
	*client
	server *serverProcess
	flink  *flinktest.Cluster
}

// TestFlink shares one cluster, and so runs its cases in turn.
func TestFlink(t *testing.T) {
	t.Parallel()
	flink := flinktest.Start(t)
	for _, c := range []struct {
		name string
		run  func(*testing.T, *onFlink)
	}{
		{"Nexmark", testNexmarkOnFlink}, {"Meaning", testMeaningOnFlink}, {"Quoting", testQuotingOnFlink}, {"EdgeFed", testEdgeFedOnFlink},
		{"BadRecords", testBadRecordsOnFlink}, {"Outgrowing", testOutgrowingOnFlink}, {"Faults", testFaultsOnFlink},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newServer(t)
			s.start("--outgrow-after", "2s")
			f := &onFlink{client: s.connect(), server: s, flink: flink}
			f.run(fmt.Sprintf("CREATE ENGINE big WITH (type = 'flink', url = '%s', exchange = 'exchange')", flink.URL))
			c.run(t, f)
			f.dropViews()
		})
	}
}

// both creates the view name on Flink, and name_native in the server.
func (f *onFlink) both(name, query string, options ...string) {
	f.t.Helper()
	f.run(fmt.Sprintf("CREATE MATERIALIZED VIEW %s_native AS %s", name, query),
		fmt.Sprintf("CREATE MATERIALIZED VIEW %s WITH (%s) AS %s", name, strings.Join(append(options, "engine = 'flink'", "checkpoint_interval = '300 ms'"), ", "), query))
}

// wantSame waits until the jobs are well, and compares the two.
func (f *onFlink) wantSame(name string) {
	f.t.Helper()
	f.await("SELECT view, status, error FROM hw.views WHERE status NOT IN ('running', 'finished') OR error IS NOT NULL")
	want := f.run("FLUSH", "SELECT * FROM "+name+"_native")
	if f.want("SELECT * FROM "+name, want...); len(want) == 0 {
		f.t.Errorf("%s has no rows to compare", name)
	}
}

// wantWhole demands that the server runs no more of a view than projections, and that it feeds the job so many inputs.
func (f *onFlink) wantWhole(name string, feeds int) {
	f.t.Helper()
	plan := strings.Join(f.run("EXPLAIN (COSTS OFF) VIEW "+name), "\n")
	if !regexp.MustCompile(`^Server[^\n]*\n( +Project [^\n]*\n)* +Scan \w+ \(results\)`).MatchString(plan) || strings.Count(plan, "\nFeed ") != feeds {
		f.t.Errorf("Flink does not run all of %s, with %d feeds:\n%.3000s", name, feeds, plan)
	}
}

func (f *onFlink) job(view string) (id string, job flinktest.Job) {
	id = f.run("SELECT job FROM hw.views WHERE view = '" + view + "'")[0]
	return id, f.flink.Job(id)
}

func isLive(state string) bool {
	return !slices.Contains([]string{"FINISHED", "CANCELED", "FAILED"}, state)
}

// dropViews demands that no job, file or hidden object is left of them.
func (f *onFlink) dropViews() {
	f.t.Helper()
	var jobs []string
	for _, view := range f.run("SELECT view FROM hw.views WHERE job IS NOT NULL") {
		_, job := f.job(view)
		jobs = append(jobs, job.Name)
	}
	f.run("DROP ENGINE big CASCADE")
	eventually(f.t, "the exchange to be emptied", func() bool {
		left, _ := os.ReadDir(filepath.Join(f.server.files, "exchange"))
		return len(left) == 0
	})
	for _, name := range jobs {
		if states := f.flink.States(name); slices.ContainsFunc(states, isLive) {
			f.t.Errorf("after DROP, job %s is %v", name, states)
		}
	}
	f.want("SELECT source FROM hw.sources WHERE source LIKE '%(results)' UNION ALL SELECT sink FROM hw.sinks")
}

func testNexmarkOnFlink(t *testing.T, f *onFlink) {
	for _, table := range nexmark.Tables {
		var files [3][]string // which overlap in time
		must(t, table.Read(t.Context(), map[string]string{"rows": "20000", "rate": "400"}, func(b *column.Batch) error {
			for row := range b.Rows {
				files[row%len(files)] = append(files[row%len(files)], string(table.AppendJSON(nil, b, row)))
			}
			return nil
		}))
		must(t, os.Mkdir(filepath.Join(f.server.files, table.Name), 0o700))
		for i, lines := range files {
			writeLines(t, filepath.Join(f.server.files, table.Name, fmt.Sprint(i, ".jsonl")), lines)
		}
	}
	for _, s := range nexmark.Sections {
		if s.Name == "sources" {
			f.run(sqltest.Split(s.SQL + ";")...)
		} else if slices.Contains([]string{"q1", "q3", "q4", "q5", "q7", "q8"}, s.Name) {
			variants := map[string]string{s.Name: s.SQL}
			if s.Marks == "windowed" {
				variants[s.Name+"_closed"] = s.SQL + " EMIT ON WINDOW CLOSE"
			}
			for name, query := range variants {
				f.both(name, query, "parallelism = 2")
				f.wantWhole(name, 0)
				f.wantSame(name)
			}
		}
	}
	f.want("SELECT DISTINCT status FROM hw.views WHERE engine = 'big'", "finished")
}

func testMeaningOnFlink(t *testing.T, f *onFlink) {
	rows, err := os.ReadFile("testdata/odd.jsonl")
	must(t, err)
	writeLines(t, filepath.Join(f.server.files, "odd.jsonl"), splitLines(string(rows)))
	script, err := os.ReadFile("testdata/flink_meaning.sql")
	must(t, err)
	sections := nexmark.ParseSections(string(script))
	f.run(sqltest.Split(sections[0].SQL + ";")...)
	for _, s := range sections[1:] {
		if f.both("v_"+s.Name, s.SQL, "parallelism = 1"); s.Marks != "shared" {
			f.wantWhole("v_"+s.Name, strings.Count(s.SQL, "JOIN notes")+strings.Count(s.SQL, "FROM notes"))
		}
	}
	f.run("DELETE FROM notes WHERE id = 3", "UPDATE notes SET note = 'changed' WHERE id = 2")
	for _, s := range sections[1:] {
		f.wantSame("v_" + s.Name)
	}

	// The calendar of another time zone stays in the server.
	f.run("SET TimeZone = 'America/St_Johns'")
	f.both("v_zoned", "SELECT tz::date, tz + INTERVAL '180 days' AS later, n FROM (SELECT tz, count(*) AS n FROM odd GROUP BY 1) AS counts")
	wantText(t, strings.Join(f.run("EXPLAIN (COSTS OFF) VIEW v_zoned"), "\n"), "since Flink cannot take the calendar of time zone America/St_Johns")
	f.wantSame("v_zoned")
}

func testQuotingOnFlink(t *testing.T, f *onFlink) {
	const name = "a`b'c\"d\\ */ ; -- $1 `) WITH (x"
	const constant = "'); DROP TABLE `x`; -- \" \\u000a */ ${y} %s \n é\t😀"
	folder := "it's `here` #1 %20"
	must(t, os.Mkdir(filepath.Join(f.server.files, folder), 0o700))
	for i, value := range []string{constant, "it's `plain`; -- a)"} {
		writeLines(t, filepath.Join(f.server.files, folder, fmt.Sprint("(", i, ").json")), []string{fmt.Sprintf(`{%q:%q,"select":%d}`, name, value, i)})
	}
	quote := func(mark, s string) string { return mark + strings.ReplaceAll(s, mark, mark+mark) + mark }
	column := quote(`"`, name)
	f.run(fmt.Sprintf(`CREATE SOURCE %s (%[1]s text, "select" int) WITH (connector = 'file', path = %s)`, column, quote("'", folder)))
	f.both("v", fmt.Sprintf(`SELECT %[1]s, %[1]s = %[2]s AS same, max(%[2]s || "select" || 'it''s `+"`plain`"+`; -- a)') AS "`+"`"+`" FROM %[1]s GROUP BY 1`, column, quote("'", constant)))
	f.wantWhole("v", 0)
	f.wantSame("v")
	f.want("SELECT "+column+" FROM v WHERE same", constant)
}

func testEdgeFedOnFlink(t *testing.T, f *onFlink) {
	f.server.startNodes(2)
	f.run(`CREATE SOURCE ticks (ts timestamptz, sensor text, seq bigint, power float8, WATERMARK FOR ts AS ts)
		WITH (connector = 'generator', rows = 50000, nodes = 'role=gateway', residency = 'edge')`)
	f.both("v", `SELECT window_start, sensor, count(*), sum(seq), avg(seq) AS mean, max(power), round(avg(power)::numeric, 6) AS power
		FROM hop(ticks, ts, INTERVAL '10 seconds', INTERVAL '20 seconds') GROUP BY 1, 2`)
	f.wantWhole("v", 1)
	f.wantSame("v")
	f.want("SELECT role, count(*), sum(rows_sent) < 5000 FROM hw.placements WHERE view = 'v (feed 1)' AND node <> 'server' GROUP BY 1", "partial|2|t")

	// A receipt counts only if the task that read it has read the rows too.
	_, job := f.job("v")
	if sources := strings.Count(fmt.Sprint(job.Vertices), "Source: feed_1"); sources != 1 {
		t.Errorf("the feed is read by %d tasks: %v", sources, job.Vertices)
	}
	if unread, _ := filepath.Glob(filepath.Join(f.server.files, "exchange", "*", "feed-1", "0*")); len(unread) > 0 {
		t.Errorf("the feed still has the files %v", unread)
	}
}

func testBadRecordsOnFlink(t *testing.T, f *onFlink) {
	writeLines(t, filepath.Join(f.server.files, "n.jsonl"), []string{`{"n":1}`, `{"n":"many"}`, `{"n":2}`})
	f.run("CREATE SOURCE numbers (n int) WITH (connector = 'file', path = 'n.jsonl')",
		"CREATE MATERIALIZED VIEW stuck WITH (engine = 'big') AS SELECT sum(n) FROM numbers")
	f.await("SELECT status, error LIKE 'Flink: %many%' FROM hw.views WHERE view = 'stuck'", "retrying|t")
	f.run("FLUSH", "DROP MATERIALIZED VIEW stuck")
	f.both("v", "SELECT sum(n) FROM numbers", "direct = false")
	f.wantWhole("v", 1)
	f.wantSame("v")
	f.want("SELECT payload FROM hw.dead_letters", `{"n":"many"}`)
}
