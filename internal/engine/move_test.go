package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/engines"
	_ "github.com/headwater-sql/headwater/engines/flink"
	"github.com/headwater-sql/headwater/internal/tune"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/options"
)

// standIn compiles as Flink does. Its jobs compute nothing, and settle at once unless it is stuck.
type standIn struct {
	engines.Remote
	stuck atomic.Bool
	// jobs has the UIDs of those that run.
	jobs sync.Map
}

// standIns has that of each server, by its data directory.
var standIns sync.Map

func init() {
	engines.Register("stand-in", func(host connectors.Host, _ *options.Reader) (engines.Remote, error) {
		flink, _, err := engines.New(host, map[string]string{"type": "flink", "url": "http://flink.invalid", "exchange": "exchange"})
		s, _ := standIns.LoadOrStore(host.DataDir, &standIn{Remote: flink})
		return s.(*standIn), err
	})
}

func (*standIn) Probe(context.Context) (engines.Slots, error) {
	return engines.Slots{All: 4, Free: 4}, nil
}

func (s *standIn) Attach(job plan.Job, _ engines.Memo) engines.Runner { return idleJob{s, job.UID} }

type idleJob struct {
	*standIn
	uid string
}

func (j idleJob) Tend(_ context.Context, want engines.Settings) (engines.Status, error) {
	j.jobs.Store(j.uid, true)
	status := engines.Status{State: engines.Running, ID: j.uid, Settings: want}
	if !j.stuck.Load() {
		status.Settled = time.Now()
	}
	return status, nil
}

func (idleJob) Settings() engines.Settings { return engines.Settings{} }

func (j idleJob) Halt(ctx context.Context) error { return j.Remove(ctx) }

func (j idleJob) Remove(context.Context) error {
	j.jobs.Delete(j.uid)
	return nil
}

func withStandIn(t *testing.T) (client, *standIn) {
	c := newClient(t)
	c.run("CREATE TABLE t (k int, v int); INSERT INTO t VALUES (1, 2); CREATE ENGINE big WITH (type = 'stand-in', capacity = 1e6, price = 1)")
	s, _ := standIns.Load(c.engine.host.DataDir)
	return c, s.(*standIn)
}

func (c client) await(sql, pattern string) string {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if got := c.run(sql); regexp.MustCompile(pattern).MatchString(got) {
			return got
		} else if time.Now().After(deadline) {
			c.t.Fatalf("%s gives %q, which does not match %s", sql, got, pattern)
		}
	}
}

func (c client) awaitJobs(s *standIn, want int) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		got := 0
		for range s.jobs.Range {
			got++
		}
		if got == want {
			return
		} else if time.Now().After(deadline) {
			c.t.Fatalf("%d jobs run, want %d", got, want)
		}
	}
}

// outgrow does what follows when the tuner finds that a view has outgrown the server.
func (c client) outgrow(name string) {
	view := c.engine.runtime.Catalog().At(catalog.Address{Space: catalog.Table, Schema: catalog.PublicID, Name: name})
	c.engine.move(c.t.Context(), view, tune.Outgrowth{View: view.ID, Rate: 400_000, RowCost: 1e-5, Reason: "it is heavy"})
}

const parts = "SELECT source FROM hw.sources WHERE source LIKE '%(%' UNION ALL SELECT sink FROM hw.sinks ORDER BY 1"

func TestAViewMovesAsItIsNow(t *testing.T) {
	c, s := withStandIn(t)
	c.run(`SET sql_dialect = 'mysql'`)
	c.run("CREATE MATERIALIZED VIEW v WITH (engine = 'auto', max_latency = '1 ms') AS SELECT `k`, count(*) AS n FROM t WHERE v || 0 GROUP BY k")
	c.run(`SET sql_dialect = 'postgres'`)
	c.run(`ALTER TABLE t RENAME TO old; ALTER TABLE old RENAME k TO key; CREATE TABLE t (other text); CREATE ROLE reader; GRANT SELECT ON v TO reader;
		ALTER MATERIALIZED VIEW v RENAME TO w; ALTER MATERIALIZED VIEW w RENAME COLUMN n TO total; CREATE MATERIALIZED VIEW above AS SELECT sum(total) FROM w`)
	c.outgrow("w")
	c.await("SELECT action || reason FROM hw.decisions", "stay in the server.*no other engine will do: big: a row would take .* max_latency is 1ms")

	c.run("ALTER MATERIALIZED VIEW w SET (max_latency = '8 s')")
	c.outgrow("w")
	c.await("SELECT action || reason FROM hw.decisions", "begin to move to engine big.*400k rows/s, at 2 an hour\nrun on engine big")
	c.await("SELECT concat_ws(' ', view, max_latency_ms, parallelism, checkpoint_interval_ms) FROM hw.tuning WHERE view = 'w'", "^w 8000 2 1880$")
	c.await("EXPLAIN VIEW w", `(?s)Job on engine big.*Scan old.*Slowest way.* ms from the server to engine big`)
	c.await("SELECT has_table_privilege('reader', 'w', 'SELECT') AND count(total) = 0 AND (TABLE above) IS NULL FROM w", "^t$") // the job gives no row

	c.run("ALTER MATERIALIZED VIEW w SET (max_latency = '4 s', batch_rows = 99)")
	c.await("SELECT concat_ws(' ', max_latency_ms, batch_rows) FROM hw.tuning WHERE view = 'w (feed 1)'", "^4000 99$")
	c.await("SELECT action FROM hw.decisions", "set the job's checkpoint_interval to 650ms")

	const replace = "CREATE OR REPLACE MATERIALIZED VIEW w WITH (engine = '%s') AS SELECT key AS k, count(*) AS total FROM old GROUP BY 1"
	c.run(fmt.Sprintf(replace, "big"))
	c.await(parts, `^w \(feed 1\)\nw \(results\)$`)
	c.awaitJobs(s, 1)
	c.run(fmt.Sprintf(replace, "native"))
	c.await(parts, "^$")
	c.await("TABLE above", "^1$")
	c.awaitJobs(s, 0)
}

func TestAViewStaysIfAMoveMightChangeIt(t *testing.T) {
	c, s := withStandIn(t)
	log := filepath.Join(c.engine.host.FileRoots[0], "log")
	for _, err := range []error{os.Mkdir(log, 0o700), os.WriteFile(log+"/a.jsonl", []byte("{\"k\":1}\n"), 0o600), os.WriteFile(log+"/b.jsonl", []byte("{\"k\":2}\n"), 0o600)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	c.run(`CREATE SOURCE pushed (k int) WITH (connector = 'push'); CREATE SOURCE rotated (k int) WITH (connector = 'file', path = 'log/*.jsonl', follow = true);
		CREATE SOURCE steady (seq bigint) WITH (connector = 'generator', rows = 3); CREATE MODEL m AS SELECT train('linear_regression', k, label => v) FROM t;
		CREATE ROLE guest; GRANT SELECT ON t TO guest; GRANT CREATE ON SCHEMA public TO guest`)
	for i, test := range []struct{ options, query, then, want string }{
		{"", "SELECT count(*) FROM pushed", "", "history of source pushed cannot be read again. For a second view, run: CREATE MAT"},
		{"", "SELECT sum(predict('m', k)) FROM t", "", "model m would judge"},
		{"", "SELECT a.seq FROM steady a JOIN steady b USING (seq)", "CREATE MATERIALIZED VIEW above AS SELECT count(*) FROM %s", "view above may count on"},
		{"", "SELECT count(*) FROM rotated", "FLUSH", `source "rotated" no longer has 1 of the rows.*all the same, run: CREATE OR REPLACE`},
		{", budget = 1.5", "SELECT count(*) FROM t", "", "would cost 2 an hour"},
		{"", "SELECT count(*) FROM t", "ALTER MATERIALIZED VIEW %s OWNER TO guest", "there is none that its owner may use"},
		{"", "SELECT k FROM t", "", "running this query on Flink"},
	} {
		name := fmt.Sprint("v", i)
		c.run(fmt.Sprintf("CREATE MATERIALIZED VIEW %s WITH (engine = 'auto'%s) AS %s; %s", name, test.options, test.query, strings.ReplaceAll(test.then, "%s", name)))
		if strings.Contains(test.query, "rotated") {
			if err := os.Remove(log + "/a.jsonl"); err != nil {
				t.Fatal(err)
			}
		}
		c.outgrow(name)
		reason := c.await("SELECT reason FROM hw.decisions WHERE action = 'stay in the server' AND view = '"+name+"'", test.want)
		c.await("SELECT engine FROM hw.views WHERE view = '"+name+"'", "^native$")
		if _, statement, advised := strings.Cut(reason, "run: "); advised {
			c.run(statement + "; DROP MATERIALIZED VIEW IF EXISTS " + name + ", " + name + "_on_big CASCADE")
		}
		c.await(parts, "^$")
	}
	c.awaitJobs(s, 0)
}

func TestAMoveThatIsCutShortLeavesNothing(t *testing.T) {
	c, s := withStandIn(t)
	s.stuck.Store(true)
	for _, cut := range []string{"COMMENT ON MATERIALIZED VIEW v IS 'changed'", "DROP MATERIALIZED VIEW v", "DROP TABLE u CASCADE", "DROP ENGINE big CASCADE"} {
		c.run("CREATE TABLE IF NOT EXISTS u (n int); CREATE MATERIALIZED VIEW IF NOT EXISTS v WITH (engine = 'auto') AS SELECT count(*) FROM u")
		var moving sync.WaitGroup
		moving.Go(func() { c.outgrow("v") })
		c.awaitJobs(s, 1)
		c.run(cut)
		moving.Wait()
		c.await(parts, "^$")
		c.awaitJobs(s, 0)
	}
	c.await("SELECT engine FROM hw.views", "^native$")
}

func TestAViewStaysForItsDurableSubscribers(t *testing.T) {
	c, _ := withStandIn(t)
	c.run("CREATE MATERIALIZED VIEW v WITH (engine = 'auto') AS SELECT count(*) FROM t")
	statements, err := c.Parse("SUBSCRIBE TO v WITH (durable = true)")
	if err != nil {
		t.Fatal(err)
	}
	ctx, end := c.Begin(t.Context(), statements[0], "")
	defer end()
	result, err := c.Run(ctx, statements[0])
	if err != nil {
		t.Fatal(err)
	}
	result.Rows.Close()
	c.outgrow("v")
	c.another().await("SELECT reason FROM hw.decisions WHERE action = 'stay in the server'", "durable subscribers would have to start again")
}
