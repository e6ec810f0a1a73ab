package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/tests/child"
	"github.com/headwater-sql/headwater/tests/pgtest"
)

var outage = flag.Duration("outage", 3*time.Second, "how long the broker stays down in TestBrokerOutage")

// till rings up sales, and knows what each window must come to.
type till struct {
	kafka  kafkaClient
	random *rand.Rand
	// second is where the next burst begins.
	second  int
	windows map[shopWindow]takings
}

type (
	shopWindow struct{ shop, start int }
	takings    struct{ sales, total int }
)

const burstSeconds, windowSeconds = 10, 3

func saleTime(second int) string { return time.Unix(int64(second), 0).UTC().Format(time.RFC3339) }

// burst sends to every partition sales that are out of order, and never late.
func (s *till) burst() {
	for p := range partitions {
		sales := make([]string, 200)
		for i := range sales {
			second, shop, amount := s.second+s.random.IntN(burstSeconds), s.random.IntN(20), s.random.IntN(1000)
			sales[i] = fmt.Sprintf(`{"ts":%q,"shop":%d,"amount":%d}`, saleTime(second), shop, amount)
			w := shopWindow{shop, second - second%windowSeconds}
			s.windows[w] = takings{s.windows[w].sales + 1, s.windows[w].total + amount}
		}
		s.kafka.produce("in", p, sales...)
	}
	s.second += burstSeconds
}

// closeWindows moves time past all sales, and returns the records that they must have given.
func (s *till) closeWindows() (records []string) {
	for p := range partitions {
		s.kafka.produce("in", p, fmt.Sprintf(`{"ts":%q}`, saleTime(s.second+3*burstSeconds)))
	}
	for w, t := range s.windows {
		records = append(records, fmt.Sprintf(`{"window_start":%q,"shop":%d,"sales":%d,"total":%d}`, saleTime(w.start), w.shop, t.sales, t.total))
	}
	return records
}

// awaitFlush repeats FLUSH, which fails while a source or sink has yet to find its broker again.
func (c *client) awaitFlush() {
	c.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if _, err := c.try("FLUSH"); err == nil || time.Now().After(deadline) {
			must(c.t, err)
			return
		}
	}
}

func TestWindowsExactlyOnceThroughCrashes(t *testing.T) {
	t.Parallel()
	program, random := pgtest.Require(t, "kcat"), rand.New(rand.NewPCG(*seed, 1))
	var own *brokerProcess // brokers of the user's are left running
	var b *broker
	if os.Getenv("HEADWATER_TEST_KAFKA") == "" {
		own = startBrokerProcess(t)
		b = &own.broker
	} else {
		b = startBroker(t)
	}
	kafka, s := kcat{t, program, b}, startServer(t)
	sales := &till{kafka: kafka, random: random, windows: map[shopWindow]takings{}}
	const query = "SELECT window_start, shop, count(*) AS sales, sum(amount) AS total" +
		" FROM tumble(sales, ts, INTERVAL '3 seconds') WHERE shop IS NOT NULL GROUP BY window_start, shop"
	s.connect().run(
		"CREATE SOURCE sales (ts timestamptz, shop int, amount int, WATERMARK FOR ts AS ts - INTERVAL '10 seconds') WITH ("+b.options("in")+")",
		"CREATE MATERIALIZED VIEW closed AS "+query+" EMIT ON WINDOW CLOSE",
		"CREATE MATERIALIZED VIEW running AS "+query,
		"CREATE SINK closed_out FROM closed WITH ("+b.options("out")+")",
		"CREATE SINK running_out FROM running WITH ("+b.options("totals")+", key = 'window_start, shop')")

	restarts := 0
	for kill := range *kills {
		// A FLUSH hurries the checkpoint and the transactions, so the blow often lands within them.
		hurry := func() (wait func()) {
			flush := s.connect().PgConn().Exec(t.Context(), "FLUSH")
			time.Sleep(time.Duration(random.Int64N(1 << (20 + random.IntN(9)))))
			return func() { _ = flush.Close() } // it may or may not have finished
		}
		sales.burst()
		wait := hurry()
		if own == nil || kill%4 != 1 {
			s.kill()
		} else {
			switch restarts++; restarts % 3 {
			case 0:
				own.terminate()
			case 1:
				own.crash()
			case 2:
				wait()
				s.connect().awaitFlush()
				must(t, s.cmd.Process.Signal(syscall.SIGSTOP)) // until the broker has taken the burst
				own.arm(crashAtCommit)
				sales.burst()
				must(t, s.cmd.Process.Signal(syscall.SIGCONT))
				own.wantExit(-1)
			}
			if random.IntN(2) == 0 {
				s.kill()
				own.start()
			} else {
				own.start()
				sales.burst()
				s.connect().awaitFlush()
				s.kill()
			}
		}
		wait()
		sales.burst()
		restartDifferently(s, random)
	}

	want, c := sales.closeWindows(), s.connect()
	c.awaitFlush()
	c.want("SELECT * FROM hw.dead_letters")
	wantRows(t, "topic out", values(kafka.consume("out")), want)
	wantRows(t, "topic totals", compacted(kafka.consume("totals")), want)
	t.Logf("%d records, each once, after %d kills and %d restarts of the broker", len(want), *kills, restarts)
}

// residentMiB returns the memory that a process occupies, or 0 where the system does not tell.
func (p *process) residentMiB() int {
	return int(child.Memory(p.cmd.Process.Pid, "VmRSS") >> 20)
}

func TestBrokerOutage(t *testing.T) {
	t.Parallel()
	const tick, rowsPerTick, rowBytes, mostMiB = 100 * time.Millisecond, 200, 2000, 256
	b := startBrokerProcess(t)
	kafka := kcat{t, pgtest.Require(t, "kcat"), &b.broker}
	s, c := startPipeline(t, &b.broker, "--memory", "64MiB") // or the store may cache the whole outbox
	c.run("CREATE TABLE numbers (n int)", fmt.Sprintf(
		"CREATE SINK wide WITH (%s, key = 'n') AS SELECT n, repeat(md5(n::text), %d) AS filler FROM numbers", b.options("totals"), rowBytes/32))
	kafka.produce("in", 0, order(1, "north", 1))
	c.run("FLUSH")
	before := s.residentMiB()

	b.crash()
	_, err := c.try("FLUSH")
	wantText(t, fmt.Sprint(err), `source "orders"`, `Kafka topic "in"`, b.address, "SQLSTATE 08006")
	c.await("SELECT status FROM hw.sources", "retrying")
	wantText(t, c.run("SELECT error FROM hw.sources")[0], `Kafka topic "in"`, b.address, "refused")

	// Output piles up meanwhile, and everything else goes on.
	var keys []string
	var resident []int
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for range *outage / tick {
		c.run(fmt.Sprintf("INSERT INTO numbers SELECT generate_series(%d, %d)", len(keys), len(keys)+rowsPerTick-1))
		for range rowsPerTick {
			keys = append(keys, fmt.Sprintf(`{"n":%d}`, len(keys)))
		}
		<-ticker.C
		resident = append(resident, s.residentMiB())
	}
	var peaks []int
	for part := range slices.Chunk(resident, int(10*time.Second/tick)) {
		peaks = append(peaks, slices.Max(part))
	}
	if slices.Max(peaks) > mostMiB {
		t.Errorf("the server has occupied over %d MiB", mostMiB)
	}
	c.want("SELECT * FROM doubled", "1|2")
	t.Logf("%d MiB wait for the broker; resident MiB before: %d, and the most in each 10 s since: %v",
		c.number("SELECT sum(backlog_bytes) FROM hw.sinks")>>20, before, peaks)

	b.start()
	kafka.produce("in", 0, order(2, "north", 2))
	c.await("SELECT status, error FROM hw.sources", "running|")
	c.await("SELECT count(*) FROM doubled", "2")
	c.await("SELECT sink, status, error FROM hw.sinks WHERE backlog_bytes > 0")
	c.run("FLUSH")
	wantRows(t, "topic out", values(kafka.consume("out")), []string{doubled(1, 1), doubled(2, 2)})
	wantRows(t, "the keys of topic totals", splitLines(kafka.print("totals", `%k\n`)), keys)
}
