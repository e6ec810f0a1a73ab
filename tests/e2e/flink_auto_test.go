package e2e

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

// testOutgrowingOnFlink fills the server with the work of one view, which then moves, is tuned, and is taken back.
func testOutgrowingOnFlink(t *testing.T, f *onFlink) {
	const query = "SELECT a.k, count(*) AS pairs, sum(b.n) AS total FROM t a JOIN t b ON a.k = b.k AND a.n < b.n GROUP BY 1"
	const decided = "SELECT count(*) FROM hw.decisions WHERE view = '%s' AND action LIKE '%s'"
	f.run("CREATE TABLE t (k int, n int)", "INSERT INTO t SELECT n % 7, n FROM generate_series(1, 100) AS n",
		"CREATE MATERIALIZED VIEW v WITH (engine = 'auto', max_latency = '5 s') AS "+query, "CREATE MATERIALIZED VIEW above AS SELECT sum(pairs) FROM v")
	exact := func(engine string) {
		t.Helper()
		f.want("SELECT engine FROM hw.views WHERE view = 'v'", engine)
		f.want("SELECT * FROM v", f.run(query)...)
		f.want("SELECT * FROM above", f.run("SELECT sum(pairs) FROM ("+query+") AS q")...)
	}
	exact("native")
	// Several writers keep the server from ever waiting for one. Their rows pass, and leave Flink little history.
	var writers sync.WaitGroup
	var enough atomic.Bool
	stop := func() { enough.Store(true); writers.Wait() }
	defer stop()
	for k := -4; k < 0; k++ {
		c := f.server.connect()
		writers.Go(func() {
			for i := 0; i%2 == 1 || !enough.Load(); i++ {
				change := [...]string{"INSERT INTO t SELECT %d, n FROM generate_series(1, 2400) AS n", "DELETE FROM t WHERE k = %d"}[i%2]
				if _, err := c.try(fmt.Sprintf(change, k)); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	f.await("SELECT action FROM hw.decisions WHERE view = 'v' AND action ~ '^(begin|stay)'", "begin to move to engine big")
	stop()
	f.run("UPDATE t SET k = 8 WHERE n < 10")
	f.await("SELECT action FROM hw.decisions WHERE view = 'v' AND (action LIKE 'stay%' OR action = 'run on engine big')", "run on engine big")
	f.want("SELECT count(*) >= 7 FROM v", "t") // the job's rows were there at the switch
	f.run("DELETE FROM t WHERE n > 90", "FLUSH")
	exact("big")
	_, job := f.job("v")

	// What the server has learned now keeps a new view out of it.
	f.run("CREATE MATERIALIZED VIEW w WITH (engine = 'auto', expected_rate = 1e9) AS SELECT count(*) FROM t",
		"ALTER MATERIALIZED VIEW v SET (max_latency = '3 s')")
	f.await(fmt.Sprintf(decided, "w", "run on engine big"), "1")
	f.await(fmt.Sprintf(decided, "v", "set the job''s checkpoint_interval to %"), "1")
	f.await(fmt.Sprintf(decided, "v", "start job %"), "1")
	f.run("INSERT INTO t VALUES (1, 1000)", "FLUSH")
	exact("big")
	f.want("SELECT * FROM w", "91")

	f.run("CREATE OR REPLACE MATERIALIZED VIEW v AS " + query)
	exact("native")
	eventually(t, "the job to be cancelled", func() bool { return !slices.ContainsFunc(f.flink.States(job.Name), isLive) })
}
