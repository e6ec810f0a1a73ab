package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/tests/flinktest"
)

// testFaultsOnFlink keeps rows flowing through one job, whose sums would show any that is lost or repeated.
func testFaultsOnFlink(t *testing.T, f *onFlink) {
	f.run("CREATE SOURCE ticks (seq bigint, sensor text) WITH (connector = 'generator', rate = 500)", "CREATE TABLE kept (n int)")
	f.both("v", "SELECT sensor, count(*), sum(seq), max(seq) FROM ticks GROUP BY 1", "parallelism = 2")
	moves := func() {
		t.Helper()
		f.await("SELECT status, error FROM hw.views WHERE view = 'v'", "running|")
		f.await("SELECT coalesce(max(max), 0) > "+f.run("SELECT coalesce(max(max), 0) FROM v_native")[0]+" FROM v", "t")
	}
	exact := func() {
		t.Helper()
		moves()
		f.run("ALTER SOURCE ticks PAUSE")
		f.wantSame("v")
		f.run("ALTER SOURCE ticks RESUME")
	}
	moves()
	// FLUSH waits for what has been fed so far, although more keeps coming.
	before := f.run("SELECT max(max) FROM v_native")[0]
	f.run("FLUSH")
	f.want("SELECT max(max) >= "+before+" FROM v", "t")
	f.await("SELECT rows_per_second BETWEEN 250 AND 1000, row_cost_us > 0, checkpoint_interval_ms FROM hw.tuning WHERE view = 'v'", "t|t|300")
	first, job := f.job("v")
	wantAttempts := func(want ...string) {
		t.Helper()
		wantRows(t, "the jobs of the view", f.flink.States(job.Name), want)
	}

	f.flink.KillTaskManager()
	eventually(t, "Flink to restore the job", func() bool { return f.flink.Restores(first) > 0 })
	f.flink.Restart()
	exact()

	f.server.kill()
	f.server.start()
	f.client = f.server.connect()
	exact()
	if id, _ := f.job("v"); id != first {
		t.Errorf("after a restart of the server, the job is %s and not %s", id, first)
	}
	wantAttempts("RUNNING")

	f.run("ALTER MATERIALIZED VIEW v SET (parallelism = 3)")
	f.await("SELECT count(*) FROM hw.decisions WHERE view = 'v' AND action LIKE '%with parallelism 3' AND reason LIKE '%/savepoints/%'", "1")
	exact()
	if _, job := f.job("v"); !slices.ContainsFunc(job.Vertices, func(v flinktest.Vertex) bool { return v.Parallelism == 3 }) {
		t.Errorf("the job was not rescaled: %v", job.Vertices)
	}
	wantAttempts("FINISHED", "RUNNING")

	// Without the cluster, all else goes on.
	f.flink.Kill()
	f.await("SELECT status, error LIKE 'cannot reach Flink at http://127.0.0.1:%' FROM hw.views WHERE view = 'v'", "retrying|t")
	f.run("INSERT INTO kept VALUES (1)", "FLUSH", "SELECT * FROM v")
	f.await("SELECT (SELECT max(max) FROM v_native) > max(max) + 500 FROM v", "t")
	if _, err := f.try("CREATE MATERIALIZED VIEW w WITH (engine = 'flink') AS SELECT count(*) FROM kept"); sqlState(err) != "08006" || !strings.Contains(err.Error(), "cannot reach Flink") {
		t.Errorf("a view on the lost cluster gave %v", err)
	}
	f.flink.Restart()
	exact()
	f.want("SELECT count(*) FROM hw.decisions WHERE view = 'v' AND reason LIKE '%/checkpoints/%/chk-%'", "1")
	wantAttempts("RUNNING")
}
