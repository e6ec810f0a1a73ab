package server_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/internal/server"
)

// insertNoise adds 100 rows, and a quarter of a MiB that does not compress.
func insertNoise(table string, batch int) string {
	random, rows := rand.New(rand.NewPCG(1, uint64(batch))), make([]string, 100)
	for i := range rows {
		noise := make([]byte, 2500)
		for at := range noise {
			noise[at] = byte('0' + random.IntN(43))
		}
		rows[i] = fmt.Sprintf("(%d, '%s')", batch, noise)
	}
	return "INSERT INTO " + table + " VALUES " + strings.Join(rows, ",")
}

// fill inserts until that is refused, and returns the rows that were acknowledged.
func (m *machine) fill(table string) int {
	for batch := range 400 {
		if _, err := m.try(insertNoise(table, batch)); codeOf(err) == "53100" {
			return 100 * batch
		} else if err != nil {
			m.Fatal(err)
		}
	}
	m.Fatal("the disk never filled")
	return 0
}

func TestFullDiskRefusesInputUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.run(`CREATE TABLE t (n int, noise text); CREATE TABLE spare (n int);
		CREATE SOURCE pushed (n int) WITH (connector = 'push'); CREATE MATERIALIZED VIEW pushes AS SELECT count(*) FROM pushed;
		CREATE SOURCE ticks (seq bigint) WITH (connector = 'generator', rate = 200);
		CREATE MATERIALIZED VIEW seen AS SELECT count(*) AS n, max(seq) AS last FROM ticks`)
	m.disk.Fill(7 << 20)
	rows := strconv.Itoa(m.fill("t"))
	m.disk.Fill(2 << 20) // whatever a compaction gives back
	m.await("SELECT status, error FROM hw.sources WHERE source = 'ticks'", "paused|no input is taken while the disk of the data directory is full")
	for _, sql := range []string{"INSERT INTO spare VALUES (1)", "DELETE FROM t WHERE n = 0", "CREATE INDEX ON t (n)", "CREATE MATERIALIZED VIEW v AS SELECT * FROM t"} {
		m.wantRefusal(sql, "53100", "is full")
	}
	if status := m.push("pushed", `{"n": 1}`); status != http.StatusInsufficientStorage {
		t.Errorf("a push got %d", status)
	}
	m.want("SELECT count(*) FROM t", rows)
	m.run("DROP TABLE spare")
	ticks := m.run("SELECT n FROM seen")

	m.disk.Clear()
	m.await("INSERT INTO t VALUES (-1, '')", "")
	m.await("SELECT n > "+ticks+", n = last + 1 FROM seen", "t|t")
	m.losePower()
	m.want("SELECT count(*) - 1 FROM t", rows)
}

// settle waits until the room on the disk has stayed the same for a second.
func (m *machine) settle() {
	var free uint64
	var since time.Time
	m.eventually("a quiet disk", func() bool {
		if usage, _ := m.disk.GetDiskUsage(""); usage.AvailBytes != free {
			free, since = usage.AvailBytes, time.Now()
		}
		return time.Since(since) > time.Second
	})
}

func TestDropMakesRoom(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.run("CREATE TABLE big (n int, noise text); CREATE TABLE small (n int)")
	for batch := range 32 {
		m.run(insertNoise("big", batch))
	}
	m.run("FLUSH")
	m.settle() // or Pebble's own work would free room, or use up the ballast, before the DROP
	m.disk.Fill(2 << 20)
	m.eventually("a refusal", func() bool { _, err := m.try("INSERT INTO small VALUES (0)"); return codeOf(err) == "53100" })
	m.disk.Fill(0) // so that it needs the ballast
	m.run("DROP TABLE big")
	m.await("INSERT INTO small VALUES (1)", "")
}

// stall returns once a write of the row 2 is waiting for room, with where its outcome will come.
func (m *machine) stall() <-chan error {
	m.run("CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t VALUES (1); FLUSH")
	m.disk.Quota.Store(true)
	m.disk.Hog()
	outcome, url := make(chan error, 1), m.server.URL()
	go func() {
		_, err := query(m.Context(), url, "INSERT INTO t VALUES (2)")
		outcome <- err
	}()
	m.eventually("a refusal", func() bool {
		_, err := m.try("BEGIN; INSERT INTO t VALUES (3); ROLLBACK")
		return codeOf(err) == "53100"
	})
	return outcome
}

func TestWriteWithoutAnyRoomWaitsForSome(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	outcome := m.stall()
	m.wantRefusal("INSERT INTO t VALUES (3)", "53100", "is full")
	m.want("SELECT * FROM t", "1")
	m.disk.Clear()
	m.check(<-outcome)
	m.await("INSERT INTO t VALUES (4)", "")
	m.losePower()
	m.want("SELECT * FROM t ORDER BY n", "1\n2\n4")
}

func TestServerWithoutAnyRoomCanBeStopped(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	outcome := m.stall()
	if err := m.server.Close(); err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("Close gave %v", err)
	}
	if m.server = nil; <-outcome == nil {
		t.Error("the write was acknowledged")
	}
	if _, err := server.Start(m.config); err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Fatalf("Start gave %v", err)
	}
	m.disk.Clear()
	m.start()
	m.want("INSERT INTO t VALUES (4); SELECT * FROM t ORDER BY n", "1\n4")
}

func TestQuotaLosesNothing(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.run("CREATE TABLE t (n int, noise text)")
	m.disk.Quota.Store(true)
	m.disk.Fill(3 << 20)
	rows := 0
	for batch := range 24 {
		rescue := time.AfterFunc(2*time.Second, m.disk.Clear) // in case the write comes to wait
		_, err := m.try(insertNoise("t", batch))
		if rescue.Stop(); err == nil {
			rows += 100
		} else if codeOf(err) != "53100" {
			t.Fatal(err)
		}
	}
	m.disk.Clear()
	m.await("INSERT INTO t VALUES (-1, '')", "")
	m.losePower()
	m.want("SELECT count(*) - 1 FROM t", strconv.Itoa(rows))
}

func TestBrokenDiskStopsTheServerAndNotTheProcess(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.run("CREATE TABLE t (n int, noise text); INSERT INTO t VALUES (1, '')")
	m.disk.Broken.Store(true)
	if _, err := m.try(insertNoise("t", 2)); err == nil {
		t.Error("the write was acknowledged")
	}
	<-m.server.Done()
	if err := m.server.Close(); err == nil || !strings.Contains(err.Error(), "input/output error") {
		t.Errorf("Close gave %v", err)
	}
	m.disk.Broken.Store(false)
	m.start()
	m.want("SELECT n FROM t", "1")
}

// Each step is a transaction that makes a table of 50 rows, and also changes an indexed table.
func TestDefinitionsAndIndexesSurvivePowerFailures(t *testing.T) {
	t.Parallel()
	m, random := newMachine(t), rand.New(rand.NewPCG(1, 2))
	m.run(`CREATE TABLE steps (step int PRIMARY KEY, colour int); CREATE INDEX ON steps (colour);
		CREATE MATERIALIZED VIEW shades AS SELECT step, colour + 1 AS shade FROM steps; CREATE INDEX ON shades (shade)`)
	forms := []string{
		"BEGIN; CREATE TABLE t# (n int); INSERT INTO t# SELECT generate_series(1, 50); INSERT INTO steps VALUES (#, 0); COMMIT",
		"BEGIN; CREATE TABLE t# AS SELECT generate_series(1, 50) AS n; CREATE INDEX ON t# (n); INSERT INTO steps VALUES (#, 1); COMMIT",
		"CREATE TABLE t# AS SELECT generate_series(1, 50) AS n; INSERT INTO steps VALUES (#, 2)",
	}
	var steps atomic.Int64
	var acknowledged sync.Map
	for range 8 {
		var failed atomic.Bool
		var clients sync.WaitGroup
		before, url := steps.Load(), m.server.URL()
		clients.Go(func() {
			for !failed.Load() {
				step := strconv.FormatInt(steps.Add(1), 10)
				if _, err := query(t.Context(), url, strings.ReplaceAll(forms[steps.Load()%3], "#", step)); err == nil && !failed.Load() {
					acknowledged.Store(step, true)
				}
			}
		})
		clients.Go(func() {
			for !failed.Load() {
				_, _ = query(t.Context(), url, "UPDATE steps SET colour = (colour + step) % 3") // it may lose a conflict
			}
		})
		m.eventually("some steps", func() bool { return steps.Load() > before+3 })
		time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
		failed.Store(true)
		m.disk.SetIgnoreSyncs(true)
		clients.Wait()
		m.losePower()

		done := m.run("SELECT step FROM steps ORDER BY 1")
		m.want("SELECT substr(tablename, 2)::int FROM pg_tables WHERE tablename ~ '^t[0-9]' ORDER BY 1", done)
		acknowledged.Range(func(step, _ any) bool {
			m.want(fmt.Sprintf("SELECT count(*), (SELECT count(*) FROM t%s WHERE n = 7) FROM t%[1]s", step), "50|1")
			return true
		})
		for colour := range 3 {
			scanned := m.run(fmt.Sprint("SELECT step FROM steps WHERE colour + 0 = ", colour, " ORDER BY 1"))
			m.want(fmt.Sprint("SELECT step FROM steps WHERE colour = ", colour, " ORDER BY 1"), scanned)
			m.want(fmt.Sprint("SELECT step FROM shades WHERE shade = ", colour+1, " ORDER BY 1"), scanned)
		}
	}
	if plan := m.run("EXPLAIN SELECT step FROM steps WHERE colour = 1"); !strings.Contains(plan, "steps_colour_idx") {
		t.Errorf("the index was not what was read:\n%s", plan)
	}
	if steps := m.run("SELECT count(*) FROM steps"); len(steps) < 2 {
		t.Errorf("only %s steps were committed", steps)
	}
}
