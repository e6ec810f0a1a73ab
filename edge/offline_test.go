package edge_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/edge"
)

func TestANodeBootsAndActsWithoutTheServer(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE SOURCE readings (machine text, load float8, celsius float8) WITH (connector = 'push', nodes = 'role=gateway')",
		"CREATE TABLE limits (machine text PRIMARY KEY, most float8)", "INSERT INTO limits VALUES ('press', 50)",
		"CREATE MODEL heat WITH (placement = 'edge') AS SELECT machine, train('knn', load, label => celsius, k => 1) FROM readings GROUP BY machine",
		`CREATE SINK alarms WITH (connector = 'program', nodes = 'role=gateway') AS
			SELECT most, predict('heat', load, key => machine) AS usual FROM readings JOIN limits USING (machine) WHERE celsius > most`,
		"CREATE MATERIALIZED VIEW total AS SELECT count(*), sum(celsius) FROM readings")
	type reading struct {
		Machine       string
		Load, Celsius float64
	}
	type alarm struct{ Most, Usual float64 }
	n := s.start(edge.Config{Name: "north"})
	s.flush(1)
	check(must(edge.NewWriter[reading](s.ctx, n, "readings")).Push(s.ctx, reading{"press", 1, 30}, reading{"press", 9, 40}))
	s.run("UPDATE limits SET most = 60", "FLUSH")
	s.interrupt()
	check(n.Close())

	n = s.start(edge.Config{Name: "north"})
	alarms := must(edge.Subscribe[alarm](s.ctx, n, "alarms"))
	defer alarms.Close()
	check(must(edge.NewWriter[reading](s.ctx, n, "readings")).Push(s.ctx, reading{"press", 1, 55}, reading{"press", 8, 70}))
	if got := must(alarms.Next(s.ctx)).Row; got != (alarm{60, 40}) || n.Connected() {
		t.Errorf("got %+v, and connected is %v", got, n.Connected())
	}
	check(n.Close())

	s.resume()
	s.start(edge.Config{Name: "north"})
	s.flush(1)
	s.want("SELECT count, sum, rows FROM total, hw.models", "4 195 4")
}

type note struct {
	N    int
	Text string
}

// startSpooling returns a writer to a node with a small spool, whose server is down.
func startSpooling(t *testing.T, drop bool) (testSite, *edge.Node, *edge.Writer[note]) {
	t.Parallel()
	s := newSite(t, "CREATE SOURCE notes (n int, text text) WITH (connector = 'push', nodes = 'role=gateway')",
		"CREATE MATERIALIZED VIEW kept AS SELECT * FROM notes")
	n := s.start(edge.Config{Name: "north", Spool: 8 << 10, DropWhenFull: drop})
	w := must(edge.NewWriter[note](s.ctx, n, "notes"))
	s.interrupt()
	return s, n, w
}

// noise is text that compression cannot make much of.
func noise() (text string) {
	for range 50 {
		text += rand.Text()
	}
	return text
}

func TestAFullSpoolPushesBack(t *testing.T) {
	s, n, w := startSpooling(t, false)
	pushed := 0
	for ; ; pushed++ {
		soon, cancel := context.WithTimeout(s.ctx, 2*time.Second)
		err := w.Push(soon, note{pushed, noise()})
		if cancel(); errors.Is(err, context.DeadlineExceeded) {
			break
		}
		if check(errors.Join(err, n.Sync(s.ctx))); pushed > 20 {
			t.Fatal("the spool has no end")
		}
	}
	s.resume()
	check(w.Push(s.ctx, note{pushed, ""}))
	s.flush(1)
	s.want("SELECT count(*), count(DISTINCT n), max(dropped_rows) FROM kept, hw.nodes", fmt.Sprint(pushed+1, pushed+1, 0))
}

func TestAFullSpoolDropsAndCounts(t *testing.T) {
	s, n, w := startSpooling(t, true)
	for i := range 40 {
		check(errors.Join(w.Push(s.ctx, note{i, noise()}), n.Sync(s.ctx)))
	}
	s.resume()
	s.flush(1)
	s.want("SELECT count(*) < 20, count(*) = max(n) + 1, count(*) + max(dropped_rows) FROM kept, hw.nodes", "t t 40")
	s.await("SELECT detail = dropped_rows || ' rows were dropped while the spool was full' FROM hw.dead_letters, hw.nodes", "t")
}

func (s testSite) pushTicks(n *edge.Node, seconds ...int64) {
	type tick struct{ TS time.Time }
	for _, second := range seconds {
		check(must(edge.NewWriter[tick](s.ctx, n, "ticks")).Push(s.ctx, tick{time.Unix(second, 0)}))
	}
}

func TestNodeWaitClosesWindowsWithoutANode(t *testing.T) {
	t.Parallel()
	const query = " AS SELECT extract(epoch FROM window_start)::int, count(*) FROM tumble(ticks, ts, INTERVAL '10 seconds') GROUP BY window_start EMIT ON WINDOW CLOSE"
	s := newSite(t, "CREATE SOURCE ticks (ts timestamptz, WATERMARK FOR ts AS ts) WITH (connector = 'push', nodes = 'role=gateway')",
		"CREATE MATERIALIZED VIEW patient"+query, "CREATE MATERIALIZED VIEW prompt WITH (node_wait = '1 second')"+query)
	north, south := s.start(edge.Config{Name: "north"}), s.start(edge.Config{Name: "south"})
	s.flush(2)
	s.pushTicks(south, 1)
	s.run("FLUSH")
	check(south.Close())
	s.pushTicks(north, 2, 12)
	s.await("SELECT * FROM prompt", "0 2")
	s.want("SELECT * FROM patient", "")
	s.await("SELECT DISTINCT view, action FROM hw.decisions WHERE action LIKE '%south' AND reason LIKE '%node_wait%'", "prompt close windows without south")

	s.pushTicks(s.start(edge.Config{Name: "south"}), 3, 13, 21)
	s.flush(2)
	s.pushTicks(north, 22)
	s.run("FLUSH")
	s.want("SELECT * FROM patient ORDER BY 1", "0 3\n10 2")
	s.want("SELECT * FROM prompt ORDER BY 1", "0 2\n10 2")
	s.want("SELECT source, reason FROM hw.dead_letters", "prompt late")
}

func TestNodeWaitLetsNoSessionsOverlap(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE SOURCE ticks (ts timestamptz, WATERMARK FOR ts AS ts) WITH (connector = 'push', nodes = 'role=gateway')",
		`CREATE MATERIALIZED VIEW visits WITH (node_wait = '1 second') AS
			SELECT extract(epoch FROM window_start)::int AS began, extract(epoch FROM window_end)::int AS ended, count(*)
			FROM session(ticks, ts, INTERVAL '10 seconds') GROUP BY window_start, window_end EMIT ON WINDOW CLOSE`)
	north, south := s.start(edge.Config{Name: "north"}), s.start(edge.Config{Name: "south"})
	s.flush(2)
	s.pushTicks(south, 1)
	s.run("FLUSH")
	check(south.Close())
	s.pushTicks(north, 2, 15)
	s.await("SELECT * FROM visits", "1 12 2")

	s.pushTicks(s.start(edge.Config{Name: "south"}), 11, 40)
	s.flush(2)
	s.pushTicks(north, 40)
	s.run("FLUSH")
	s.want("SELECT * FROM visits ORDER BY 1", "1 12 2\n15 25 1")
	s.want("SELECT source, reason FROM hw.dead_letters", "visits late")
}

func TestANodeHoldsOnlyItsOwnPlansAndSecrets(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE SOURCE ticks (n int) WITH (connector = 'push', nodes = 'role=gateway')")
	for _, name := range []string{"north", "south"} {
		s.run(fmt.Sprintf("CREATE SECRET %s AS 'password-of-%[1]s'", name),
			fmt.Sprintf(`CREATE SINK sink_of_%s FROM ticks
				WITH (connector = 'mqtt', url = 'mqtt://%s', topic = 't', username = 'u', password = SECRET %[1]s, nodes = 'name=%[1]s')`, name, s.server.HTTP))
	}
	n := s.start(edge.Config{Name: "north"})
	s.await("SELECT sink FROM hw.sinks WHERE node = 'north' AND status NOT IN ('starting', 'offline')", "sink_of_north")
	check(n.Close())
	var disk []byte
	check(filepath.WalkDir(s.folder("north"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			disk = append(disk, must(os.ReadFile(path))...)
		}
		return err
	}))
	for _, prefix := range []string{"password-of-", "sink_of_"} {
		if own, other := bytes.Contains(disk, []byte(prefix+"north")), bytes.Contains(disk, []byte(prefix+"south")); !own || other {
			t.Errorf("%s: the node has its own: %v; another's: %v", prefix, own, other)
		}
	}
}
