package e2e

import (
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/internal/server"
	"github.com/headwater-sql/headwater/tests/child"
)

// machine is a server in this process, on a disk that forgets what was not synced.
// A killed process cannot show a missing sync, since the system still has its writes.
type machine struct {
	*server.Server
	t      testing.TB
	disk   *vfs.MemFS
	config server.Config
}

func startMachine(t testing.TB, files string) *machine {
	t.Helper()
	m := &machine{t: t, disk: vfs.NewStrictMem()}
	host, err := connectors.NewHost("", filepath.Join(t.TempDir(), "data"), []string{files})
	must(t, err)
	// The folders above the data directory have long been on the disk.
	must(t, m.disk.MkdirAll(filepath.Dir(host.DataDir), 0o700))
	for path := host.DataDir; path != filepath.Dir(path); path = filepath.Dir(path) {
		dir, err := m.disk.OpenDir(filepath.Dir(path))
		must(t, err)
		must(t, dir.Sync())
		must(t, dir.Close())
	}
	m.config = server.Config{Listen: child.Address(), JoinToken: joinToken}
	m.config.Host, m.config.FS = host, m.disk
	m.boot()
	t.Cleanup(func() {
		if m.Server != nil {
			must(t, m.Close())
		}
	})
	return m
}

func (m *machine) boot() {
	m.t.Helper()
	var err error
	m.Server, err = server.Start(m.config)
	must(m.t, err)
}

func (m *machine) url() string { return m.URL() + "?sslmode=disable" }

func (m *machine) losePower() {
	m.t.Helper()
	m.disk.SetIgnoreSyncs(true)
	must(m.t, m.Close())
	m.disk.ResetToSyncedState()
	m.disk.SetIgnoreSyncs(false)
}

func TestPowerFailures(t *testing.T) {
	t.Parallel()
	// It has no sinks or nodes, which would hear from the server after the power has gone.
	w, files := combine(ticks, tickViews, clicks, view("revisits", revisits), clickViews), t.TempDir()
	writeClicks(t, files, serverClicks/2)
	c := connect(t, startMachine(t, files).url())
	c.run(w.statements...)
	want := w.finish(c, files)

	inRounds(t, []string{"amid DDL", "amid ticks"}, func(t *testing.T, _ int, random *rand.Rand, landed hits) {
		m := startMachine(t, files)
		clients := startTraffic(t, m.url(), w)
		for crash := range crashesPerRound {
			// Lives are short at first, while the statements run.
			time.Sleep(time.Duration(random.IntN(40+crash*80)) * time.Millisecond)
			landed["amid ticks"] += connect(t, m.url()).number("SELECT count(*) FROM hw.sources WHERE source = 'ticks' AND rows_read > 0 AND status = 'running'")
			// That answer came between two epochs, and the power should fail within them too.
			time.Sleep(time.Duration(random.IntN(10_000)) * time.Microsecond)
			clients.outages.Add(1)
			m.losePower()
			clients.outages.Add(1)
			if int(clients.defined.Load()) < len(w.statements) {
				landed["amid DDL"]++
			}
			m.config.Workers, m.config.BatchRows = 1+random.IntN(5), 256<<random.IntN(5)
			m.config.Memory = []int64{8 << 20, 1 << 30}[random.IntN(2)]
			m.config.CheckpointPause = time.Duration(1+random.IntN(200)) * time.Millisecond
			m.boot()
		}
		c := connect(t, m.url())
		clients.finish(c)
		w.finish(c, files).mustEqual(t, want)
	})
}
