// Command bench times Nexmark queries through the real server, each right after
// Flink has run it on the same files. It needs Linux, and for Flink the scripts that
// are kept beside the repository. It is not offered as a Go API.
//
//	go run ./tests/bench [flags] [q0 q1 ...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"

	"github.com/headwater-sql/headwater/tests/nexmark"
)

var nine = []string{"q0", "q1", "q2", "q3", "q4", "q5", "q7", "q8", "q11"}

type settings struct {
	server, peers, cache, profiles string
	events, runs                   int
	flink                          bool
}

// measurement is the best of one engine's runs of one query.
type measurement struct {
	rowsIn, rowsOut int64
	// wall and cpu are in seconds.
	wall, cpu float64
	peakMiB   int64
}

func (m measurement) rate() float64 { return float64(m.rowsIn) / m.cpu }

func main() {
	var s settings
	flag.StringVar(&s.server, "server", "bin/headwater", "the server program")
	flag.StringVar(&s.peers, "peers", "../shared/peers", "folder with flink_nexmark.sh")
	flag.StringVar(&s.cache, "cache", ".cache/peers", "folder for Flink, DuckDB and the data; PEERS_DIR overrides it")
	flag.IntVar(&s.events, "events", 5_000_000, "Nexmark events")
	flag.IntVar(&s.runs, "runs", 3, "timed runs of each query, of which the best counts")
	flag.BoolVar(&s.flink, "flink", true, "run Flink too, which needs a JDK 17 and micromamba")
	flag.StringVar(&s.profiles, "profile", "", "folder for a CPU profile of the server in each timed run")
	flag.Parse()
	if dir := os.Getenv("PEERS_DIR"); dir != "" {
		s.cache = dir
	}
	if err := run(context.Background(), s, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, wanted []string) error {
	if len(wanted) == 0 {
		wanted = nine
	}
	setup := nexmark.Sections[0]
	queries := slices.DeleteFunc(slices.Clone(nexmark.Sections), func(q nexmark.Section) bool {
		return !slices.Contains(wanted, q.Name) || q.Marks == "postgres"
	})
	if len(queries) < len(wanted) || s.runs < 1 {
		return errors.New("name only queries from nexmark.sql, and ask for at least one run")
	}
	data, err := generate(ctx, s)
	if err != nil {
		return err
	}
	const layout = "%-5s %9s %9s %7s %7s %6s %8s %12s %12s %6s\n"
	fmt.Printf(layout, "query", "rows_in", "rows_out", "wall_s", "cpu_s", "cores", "peak_mib", "rows/cpu_s", "flink", "ratio")
	for _, q := range queries {
		if q.Marks == "windowed" {
			q.SQL += " EMIT ON WINDOW CLOSE"
		}
		var flink measurement
		if s.flink {
			if flink, err = runFlink(ctx, s, q.Name); err != nil {
				return err
			}
		}
		ours, err := bestOf(s.runs, func() (measurement, error) { return runHeadwater(ctx, s, q.Name, data, setup.SQL, q.SQL) })
		if err != nil {
			return fmt.Errorf("%s: %w", q.Name, err)
		}
		flinkRate, ratio := "-", "-"
		if s.flink {
			if ours.rowsIn != flink.rowsIn || ours.rowsOut != flink.rowsOut && q.Name != "q4" {
				return fmt.Errorf("%s: Headwater read %d rows and gave %d; Flink read %d and gave %d", q.Name, ours.rowsIn, ours.rowsOut, flink.rowsIn, flink.rowsOut)
			}
			flinkRate, ratio = fmt.Sprintf("%.0f", flink.rate()), fmt.Sprintf("%.1f", ours.rate()/flink.rate())
		}
		fmt.Printf(layout, q.Name, fmt.Sprint(ours.rowsIn), fmt.Sprint(ours.rowsOut), fmt.Sprintf("%.2f", ours.wall), fmt.Sprintf("%.2f", ours.cpu),
			fmt.Sprintf("%.2f", ours.cpu/ours.wall), fmt.Sprint(ours.peakMiB), fmt.Sprintf("%.0f", ours.rate()), flinkRate, ratio)
	}
	return nil
}

func bestOf(runs int, run func() (measurement, error)) (best measurement, err error) {
	for i := range runs {
		m, err := run()
		if err != nil {
			return best, err
		}
		if i == 0 || m.cpu < best.cpu {
			best = m
		}
	}
	return best, nil
}
