package sqltest

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/edge"
)

var shuffles = flag.Uint64("shuffles", 1, "how many fleets TestMovesKeepViewsExact runs")

// movableQueries read the sources {l} and {r}.
var movableQueries = map[string]string{
	"totals":   "SELECT k, count(*), sum(v), min(v), avg(v / 7::float8), count(DISTINCT v) AS kinds FROM {l} GROUP BY k",
	"tumbling": "SELECT window_start, region, sum(v), percentile_disc(0.5) WITHIN GROUP (ORDER BY v) FROM tumble({l}, ts, INTERVAL '10 s') GROUP BY 1, 2",
	"hopping":  "SELECT window_end, count(*) FROM hop({r}, ts, INTERVAL '5 s', INTERVAL '15 s') WHERE v > 2 GROUP BY 1 EMIT ON WINDOW CLOSE",
	"filtered": "SELECT ts, k, v FROM {r} WHERE v < 20",
	"windowed": `SELECT l.ts, r.ts AS other, l.k, l.v + r.v AS v FROM tumble({l}, ts, INTERVAL '10 s') l JOIN tumble({r}, ts, INTERVAL '10 s') r
		ON l.window_start = r.window_start AND l.k = r.k`,
	"regional": `SELECT l.region, l.ts, r.ts AS other, 100 / (l.v - r.v) AS ratio FROM {l} l JOIN {r} r
		ON l.region = r.region AND l.k = r.k AND r.ts BETWEEN l.ts - INTERVAL '3 s' AND l.ts + INTERVAL '12 s'`,
	"summed": `SELECT l.window_start, l.region, count(*), sum(l.v * r.v) FROM tumble({l}, ts, INTERVAL '10 s') l JOIN tumble({r}, ts, INTERVAL '10 s') r
		ON l.window_start = r.window_start AND l.region = r.region GROUP BY 1, 2 EMIT ON WINDOW CLOSE`,
	"itself": "SELECT a.k, count(*) FROM {l} a JOIN {l} b ON a.k = b.k AND b.ts > a.ts AND b.ts <= a.ts + INTERVAL '4 s' GROUP BY 1",
	"padded": "SELECT l.ts, l.k, r.v FROM {l} l LEFT JOIN {r} r ON l.k = r.k AND r.ts BETWEEN l.ts AND l.ts + INTERVAL '1 s'",
}

// mirrored is nodes whose files the server reads too.
type mirrored struct {
	*Cluster
	*rand.Rand
	labels map[string]map[string]string
	clock  time.Time
	// learns is set if nodes also train a model, which gives each FLUSH a second round.
	learns bool
}

// write gives each node some rows, a little out of order.
func (f *mirrored) write() {
	for _, name := range slices.Sorted(maps.Keys(f.labels)) {
		for _, side := range []string{"l", "r"} {
			if f.labels[name][side] == "" {
				continue
			}
			var lines strings.Builder
			for range 1 + f.IntN(12) {
				ts := f.clock.Add(time.Duration(f.IntN(4000)) * time.Millisecond).Format("2006-01-02 15:04:05.000")
				fmt.Fprintf(&lines, `{"ts":%q,"k":%d,"v":%d,"region":%q}`+"\n", ts, f.IntN(9), f.IntN(40), f.labels[name]["region"])
			}
			for _, path := range []string{filepath.Join(f.FileRoot(name), side+".jsonl"), filepath.Join(f.FileRoot(""), side+"-"+name+".jsonl")} {
				file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
				f.check(err)
				_, err = file.WriteString(lines.String())
				f.check(errors.Join(err, file.Close()))
			}
		}
	}
	f.clock = f.clock.Add(3 * time.Second)
}

// disturb writes rows while work moves, and while a node or the server may go and come back. It returns once all have arrived.
func (f *mirrored) disturb() {
	names := slices.Sorted(maps.Keys(f.labels))
	away := names[f.IntN(len(names))]
	switch f.write(); f.IntN(4) {
	case 0:
		f.StopNode(away)
		f.write()
		f.Run("FLUSH")
		f.write()
		f.StartNode(away, f.labels[away])
	case 1:
		f.Restart()
	}
	for range 3 { // each statement has the work laid anew, while rows are on their way
		f.write()
		f.Run("ALTER NODE fog RESUME")
	}
	f.Run("FLUSH")
}

// same demands that a query gives the same rows of name_nodes as of name_server, and some if needsRows is set.
func (f *mirrored) same(round int, name, query string, needsRows bool) {
	f.t.Helper()
	results := f.Run(fmt.Sprintf(query, name+"_nodes"), fmt.Sprintf(query, name+"_server"))
	if got, want := sorted(results[0].Lines()), sorted(results[1].Lines()); !slices.Equal(got, want) || needsRows && len(want) == 0 {
		f.t.Fatalf("round %d: %s has %d rows over nodes, and %d in the server:\n%s\nagainst\n%s", round, name, len(got), len(want), indented(got), indented(want))
	}
}

// TestMovesKeepViewsExact compares views over nodes with the same views in the server, while
// their work moves at random and nodes and the server come and go.
func TestMovesKeepViewsExact(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*shuffles; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			f := startMirrored(t, seed)
			roles := map[string]bool{}
			for round := range 12 {
				f.disturb()
				f.compareViews(round)
				for _, row := range f.Run("SELECT role FROM hw.placements WHERE node <> 'server' AND rows_sent > 0")[0].Rows {
					roles[row[0]] = true
				}
			}
			if !roles["merge"] || !roles["join"] {
				t.Errorf("nodes had only the roles %v", roles)
			}
		})
	}
}

func startMirrored(t *testing.T, seed uint64) *mirrored {
	f := &mirrored{Rand: rand.New(rand.NewPCG(seed, 1)), clock: time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC), labels: map[string]map[string]string{
		"n1": {"region": "north", "l": "y"}, "n2": {"region": "north", "l": "y", "r": "y"}, "s1": {"region": "south", "l": "y"},
		"s2": {"region": "south", "r": "y"}, "w1": {"region": "west", "r": "y"}, "fog": {},
	}}
	f.learns = seed%2 == 0
	f.Cluster = Start(t, Config{Planner: NewShuffler(seed), Node: func(c *edge.Config) {
		if c.Listen = "127.0.0.1:0"; c.Name == "fog" {
			c.Memory = 1 // its joins go to disk
		}
	}})
	f.write()
	for name, labels := range f.labels {
		f.StartNode(name, labels)
	}
	const create = `CREATE SOURCE %s (ts timestamp, k int, v int, region text %s, WATERMARK FOR ts AS ts - INTERVAL '4 s')
		WITH (connector = 'file', follow = true, idle_after = 'never', %s)`
	for _, side := range []string{"l", "r"} {
		f.Run(fmt.Sprintf(create, side+"_nodes", "FROM NODE LABEL 'region'", fmt.Sprintf("path = '%s.jsonl', nodes = '%[1]s=y'", side)),
			fmt.Sprintf(create, side+"_server", "", fmt.Sprintf("path = '%s-*.jsonl'", side)))
	}
	for name, query := range movableQueries {
		for _, where := range []string{"_nodes", "_server"} {
			f.Run("CREATE MATERIALIZED VIEW " + name + where + " AS " + strings.NewReplacer("{l}", "l"+where, "{r}", "r"+where).Replace(query))
		}
	}
	for _, where := range []string{"_nodes", "_server"} {
		if f.learns {
			f.Run("CREATE MODEL network" + where + " AS SELECT k, train('mlp', k, label => v::float8, hidden => '2') FROM l" + where + " GROUP BY k")
		}
	}
	return f
}

func (f *mirrored) compareViews(round int) {
	f.t.Helper()
	for name := range movableQueries {
		f.same(round, name, "SELECT * FROM %s", round > 3)
	}
	if f.learns {
		f.same(round, "network", "SELECT key, rows FROM hw.models WHERE model = '%s'", round > 3)
	}
	f.same(round, "regional", "SELECT count(*) FROM hw.dead_letters WHERE source = '%s'", round > 3)
}
