package e2e

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/tests/child"
)

// megabytes reads a line such as VmRSS from what Linux says of a process.
func (p *process) megabytes(measure string) float64 {
	return float64(child.Memory(p.cmd.Process.Pid, measure)) / 1e6
}

// BenchmarkEdgeFootprint measures a node's whole process: idle, and on a tumbling group-by over JSON Lines.
func BenchmarkEdgeFootprint(b *testing.B) {
	const rows, sensors = 5_000_000, 1000
	for b.Loop() {
		s := startServer(b)
		c, node := s.connect(), s.startNodes(1)[0]
		file, err := os.Create(filepath.Join(node.files, "readings.jsonl"))
		must(b, err)
		w, random, start := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 1)), time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
		for i := range rows {
			fmt.Fprintf(w, `{"ts":%q,"sensor":"sensor-%d","temperature":%.2f,"humidity":%.1f,"ok":true}`+"\n",
				start.Add(time.Duration(i)*100*time.Microsecond).Format(time.RFC3339Nano), random.IntN(sensors), 20+5*random.NormFloat64(), 100*random.Float64())
		}
		must(b, w.Flush())
		must(b, file.Close())
		time.Sleep(10 * time.Second)
		b.ReportMetric(node.megabytes("VmRSS"), "idle-MB")
		b.ReportMetric(node.megabytes("RssAnon"), "idle-private-MB")

		c.run(`CREATE SOURCE readings (ts timestamptz, sensor text, temperature float8, humidity float8, WATERMARK FOR ts AS ts - INTERVAL '1 second')
				WITH (connector = 'file', path = 'readings.jsonl', nodes = 'role=gateway')`,
			`CREATE MATERIALIZED VIEW summary AS SELECT window_start, sensor, count(*), avg(temperature), max(humidity)
				FROM tumble(readings, ts, INTERVAL '10 seconds') GROUP BY 1, 2`)
		c.drain()
		c.want("SELECT sum(count), count(*) FROM summary", fmt.Sprint(rows, "|", 50*sensors))
		b.ReportMetric(node.megabytes("VmHWM"), "peak-MB")
		node.terminate()
		b.ReportMetric(rows/(node.cmd.ProcessState.UserTime()+node.cmd.ProcessState.SystemTime()).Seconds(), "rows/CPU-s")
	}
}
