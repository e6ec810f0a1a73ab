package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// A workload is statements whose outcome does not depend on when they run, so a
// run with crashes must end exactly as an undisturbed one does. Each statement may
// be repeated, since a crash can leave it in doubt.
type workload struct {
	statements []string
	// queries show the outcome, along with the folders of the file sinks.
	queries, sinks []string
}

func source(name, definition string) workload {
	return workload{statements: []string{"CREATE SOURCE IF NOT EXISTS " + name + " " + definition}}
}

func view(name, query string) workload {
	return workload{
		statements: []string{"CREATE MATERIALIZED VIEW IF NOT EXISTS " + name + " AS " + query},
		queries:    []string{"SELECT * FROM " + name},
	}
}

func fileSink(name, query string) workload {
	return workload{
		statements: []string{fmt.Sprintf("CREATE SINK IF NOT EXISTS %s WITH (connector = 'file', path = '%[1]s', format = 'json') AS %s", name, query)},
		sinks:      []string{name},
	}
}

func combine(parts ...workload) (w workload) {
	for _, part := range parts {
		w.statements = append(w.statements, part.statements...)
		w.queries = append(w.queries, part.queries...)
		w.sinks = append(w.sinks, part.sinks...)
	}
	return w
}

const (
	// tickRows take four seconds to arrive, with event times that are the same in every run.
	tickRows   = 12000
	tickSource = `(ts timestamptz, seq bigint, site text, sensor text, temperature float8, vibration float8, power float8, faulty bool,
		WATERMARK FOR ts AS ts - INTERVAL '10 milliseconds'
	) WITH (connector = 'generator', rate = 3000, rows = 12000, start = '2025-01-01 00:00:00+00'`

	clickSource = `(ts timestamp, id bigint, visitor text, amount numeric, WATERMARK FOR ts AS ts - INTERVAL '2 seconds')
		WITH (connector = 'file', path = 'clicks-*'`

	revisits = `SELECT a.id, b.id AS next, a.visitor, a.amount + b.amount AS amount FROM clicks a JOIN clicks b
		ON a.visitor = b.visitor AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '1 minute' AND a.id < b.id`
)

var (
	ticks  = source("ticks", tickSource+")")
	clicks = source("clicks", clickSource+")")

	// Views that come after the first on their source have history to backfill.
	tickViews = combine(
		view("tumbling", `SELECT window_start, sensor, count(*) AS n, sum(seq) AS seqs, avg(power) AS power, max(vibration) AS peak
			FROM tumble(ticks, ts, INTERVAL '100 milliseconds') GROUP BY window_start, sensor`),
		view("hopping", `SELECT window_end, sensor, count(*) AS n, sum(temperature) AS heat
			FROM hop(ticks, ts, INTERVAL '100 milliseconds', INTERVAL '500 milliseconds') GROUP BY window_end, sensor EMIT ON WINDOW CLOSE`),
		view("on_tumbling", "SELECT sensor, sum(n) AS n, min(power) AS least, max(power) AS most FROM tumbling GROUP BY sensor"),
		workload{
			statements: []string{
				"CREATE MODEL IF NOT EXISTS load AS SELECT sensor, train('linear_regression', temperature, vibration, label => power) FROM ticks GROUP BY sensor",
				"CREATE MODEL IF NOT EXISTS fault AS SELECT train('hoeffding_tree', temperature, vibration, label => faulty) FROM ticks",
			},
			queries: []string{"SELECT model, key, metric, value FROM hw.model_metrics"},
		},
		view("shaking_together", `SELECT a.seq, b.seq AS other
			FROM tumble(ticks, ts, INTERVAL '50 milliseconds') a JOIN tumble(ticks, ts, INTERVAL '50 milliseconds') b
			ON a.window_start = b.window_start AND a.window_end = b.window_end AND a.sensor = b.sensor
			WHERE a.faulty AND b.faulty`),
	)

	clickViews = combine(
		view("visitors", "SELECT visitor, count(*) AS n, sum(amount) AS amount, max(id) AS last FROM clicks GROUP BY visitor"),
		view("by_visits", "SELECT n, count(*) AS visitors, max(amount) AS most FROM visitors GROUP BY n"),
		// The equi-join keeps every row, which is more than a small --memory holds.
		view("echoes", `SELECT a.id % 100 AS bucket, count(*) AS n, sum(a.amount - b.amount) AS gap, min(a.visitor || b.visitor) AS first
			FROM clicks a JOIN clicks b ON a.id = b.id + 1000 GROUP BY 1`),
		workload{queries: []string{"SELECT source, node, position, reason, detail, payload FROM hw.dead_letters"}},
	)

	edgeViews = combine(
		source("remote_ticks", tickSource+", nodes = 'role=gateway')"),
		fileSink("remote_out", `SELECT window_end, site, sensor, count(*) AS n, sum(seq) AS seqs, avg(power) AS power
			FROM tumble(remote_ticks, ts, INTERVAL '100 milliseconds') GROUP BY window_end, site, sensor EMIT ON WINDOW CLOSE`),
		view("remote_hopping", `SELECT window_end, sensor, count(*) AS n, max(power) AS peak
			FROM hop(remote_ticks, ts, INTERVAL '100 milliseconds', INTERVAL '300 milliseconds') GROUP BY window_end, sensor`),
		view("here_and_there", "SELECT r.site, r.seq, r.power - t.power AS gap FROM remote_ticks r JOIN ticks t ON r.seq = t.seq WHERE r.faulty"),
		source("remote_clicks", clickSource+", nodes = 'role=gateway')"),
		view("remote_minutes", `SELECT window_start, count(*) AS n, sum(amount) AS amount
			FROM tumble(remote_clicks, ts, INTERVAL '1 minute') GROUP BY window_start EMIT ON WINDOW CLOSE`),
	)
)

// Every badEvery-th click is malformed, and as many are late.
const badEvery = 1000

// writeClicks writes two files of so many clicks each, one CSV and one compressed JSON Lines.
func writeClicks(t testing.TB, dir string, rows int) {
	t.Helper()
	random := rand.New(rand.NewPCG(2, 2))
	csv, json := bytes.NewBufferString("ts,id,visitor,amount\n"), new(bytes.Buffer)
	zipped, err := gzip.NewWriterLevel(json, gzip.BestSpeed)
	must(t, err)
	for id := range 2 * rows {
		ts := time.Date(2025, 1, 1, 0, 0, id/20-random.IntN(2), 0, time.UTC)
		visitor, amount := fmt.Sprintf("visitor-%08d", random.IntN(10000)), fmt.Sprintf("%d.%02d", random.IntN(100), random.IntN(100))
		switch id / 2 % badEvery {
		case 500:
			amount = "lots"
		case 700:
			ts = ts.Add(-time.Hour)
		}
		if id%2 == 0 {
			fmt.Fprintf(csv, "%s,%d,%s,%s\n", ts.Format(time.DateTime), id, visitor, amount)
		} else {
			fmt.Fprintf(zipped, `{"ts":%q,"id":%d,"visitor":%q,"amount":%s}`+"\n", ts.Format(time.DateTime), id, visitor, amount)
		}
	}
	must(t, zipped.Close())
	must(t, os.WriteFile(filepath.Join(dir, "clicks-1.csv"), csv.Bytes(), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "clicks-2.jsonl.gz"), json.Bytes(), 0o600))
}

// outcome has the rows of each query and sink of a workload.
type outcome map[string][]string

// finish waits for the sources to end, and collects the outcome.
func (w workload) finish(c *client, fileRoot string) outcome {
	c.t.Helper()
	c.drain()
	c.want("SELECT view, status, error FROM hw.views WHERE status <> 'running'")
	o := outcome{}
	for _, query := range w.queries {
		o[query] = c.run(query)
	}
	for _, sink := range w.sinks {
		o[sink] = sinkLines(c.t, fileRoot, sink)
	}
	return o
}

func (o outcome) mustEqual(t testing.TB, want outcome) {
	t.Helper()
	for name, rows := range want {
		if len(rows) == 0 {
			t.Errorf("%s: the undisturbed run gave no rows to compare", name)
		}
		wantRows(t, name, o[name], rows)
	}
}

func sinkFiles(t testing.TB, fileRoot, sink string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(fileRoot, sink, "part-*"))
	must(t, err)
	return paths
}

// sinkLines returns all that a file sink has published.
func sinkLines(t testing.TB, fileRoot, sink string) []string {
	t.Helper()
	var text strings.Builder
	for _, path := range sinkFiles(t, fileRoot, sink) {
		part, err := os.ReadFile(path)
		must(t, err)
		text.Write(part)
	}
	return splitLines(text.String())
}
