package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headwater-sql/headwater/edge"
	"github.com/headwater-sql/headwater/edge/link"
	"github.com/headwater-sql/headwater/tests/fleet"
)

// The nodes are embedded in the test, and the server is a process. It is killed while they all send.
// They read on to the end of their rows, and then all find a restarted server at the same moment.
func TestManyNodesReconnectAtOnce(t *testing.T) {
	const nodes, rate, seconds = 200, 20, 6
	f := startFleet(t, nil)
	dir, started := t.TempDir(), make([]*edge.Node, nodes)
	each := func(do func(i int) error) {
		var all errgroup.Group
		all.SetLimit(16)
		for i := range nodes {
			all.Go(func() error { return do(i) })
		}
		must(t, all.Wait())
	}
	t.Cleanup(func() {
		each(func(i int) error {
			if started[i] == nil {
				return nil
			}
			return started[i].Close()
		})
	})
	each(func(i int) (err error) {
		name := fmt.Sprint("meter-", i)
		started[i], err = edge.Start(edge.Config{
			Server: f.Server.Address, Token: fleet.Token, Name: name, DataDir: filepath.Join(dir, name), Labels: map[string]string{"role": "meter"},
		})
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		// Each node sets room aside for a full disk, which for so many would come to gigabytes.
		return os.Remove(filepath.Join(dir, name, "BALLAST"))
	})
	awaitFleet(t, f, nodes)

	c := connect(t, f.URL())
	c.run(fmt.Sprintf(`CREATE SOURCE ticks (ts timestamptz, site text, seq bigint, WATERMARK FOR ts AS ts)
		WITH (connector = 'generator', rate = %d, rows = %d, start = '2025-01-01', nodes = 'role=meter')`, rate, rate*seconds),
		"CREATE MATERIALIZED VIEW copied AS SELECT site, seq FROM ticks",
		`CREATE MATERIALIZED VIEW closed AS
			SELECT window_start, count(*) AS n FROM tumble(ticks, ts, INTERVAL '1 second') GROUP BY window_start EMIT ON WINDOW CLOSE`)
	end := time.Now().Add(seconds * time.Second)
	c.await("SELECT count(DISTINCT site) FROM copied", fmt.Sprint(nodes))
	arrived, network := c.number("SELECT count(*) FROM copied"), f.Link(fleet.Outside, f.Server)
	network.Change(func(s *fleet.Shape) { s.Cut = true })
	f.Server.Kill()
	time.Sleep(time.Until(end))
	must(t, f.Server.Start())
	awaitFleet(t, f, 0)

	back := time.Now()
	network.Change(func(s *fleet.Shape) { s.Cut = false })
	awaitFleet(t, f, nodes)
	online := time.Since(back)
	c = connect(t, f.URL())
	c.drain()
	t.Logf("%d of %d rows had arrived; all nodes were back after %s, and had caught up after %s", arrived, nodes*rate*seconds, online, time.Since(back))
	c.want("SELECT count(*), count(DISTINCT (site, seq)) FROM copied", fmt.Sprintf("%d|%[1]d", nodes*rate*seconds))
	c.want("SELECT count(*), min(n), max(n) FROM closed", fmt.Sprintf("%d|%d|%[2]d", seconds, nodes*rate))
	c.want("SELECT DISTINCT status, link_version FROM hw.nodes", fmt.Sprint("online|", link.Version))
	c.want("SELECT * FROM hw.dead_letters")
}
