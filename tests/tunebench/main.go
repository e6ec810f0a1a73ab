// Command tunebench holds the tuner against fixed settings, on a real server whose input rate steps up
// tenfold and back. It is not offered as a Go API.
//
//	make build && go run ./tests/tunebench [flags]
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"
)

type config struct {
	server string
	// rate is the rows a second before and after the surge. Each of the three lasts for phase.
	rate             int
	phase, target    time.Duration
	backlog, verbose bool
}

// setting is a point of the grid, or the tuner if it is zero. A parallelism of 720 means all workers.
type setting struct {
	batchRows, parallelism int
	checkpoints            time.Duration
}

var grid = []setting{
	{4096, 720, 200 * time.Millisecond}, {16384, 720, 200 * time.Millisecond}, {131072, 720, 200 * time.Millisecond},
	{4096, 720, 5 * time.Second}, {16384, 720, 5 * time.Second}, {131072, 720, 5 * time.Second},
	{16384, 1, 5 * time.Second},
}

func (s setting) String() string {
	if s == (setting{}) {
		return "tuned"
	}
	workers := "all workers"
	if s.parallelism == 1 {
		workers = "1 worker"
	}
	return fmt.Sprintf("%d rows, %s, %v", s.batchRows, workers, s.checkpoints)
}

func main() {
	var c config
	flag.IntVar(&c.rate, "rate", 20_000, "rows a second before and after the surge")
	flag.DurationVar(&c.phase, "phase", 5*time.Second, "how long each of the three rates lasts")
	flag.DurationVar(&c.target, "max-latency", 200*time.Millisecond, "the target")
	flag.BoolVar(&c.backlog, "backlog", true, "have another view catch up with a backlog meanwhile")
	flag.BoolVar(&c.verbose, "v", false, "show each second's p99, and the tuner's decisions")
	fixed := flag.Bool("grid", true, "run the fixed settings too")
	flag.StringVar(&c.server, "server", "bin/headwater", "the server program")
	flag.Parse()
	var err error
	switch {
	case c.rate < 1 || c.phase < time.Second:
		err = fmt.Errorf("the rate must be positive, and a phase at least %v long", time.Second)
	case *fixed:
		err = compare(context.Background(), c, grid)
	default:
		err = compare(context.Background(), c, nil)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "tunebench:", err)
		os.Exit(1)
	}
}

// compare runs the tuner first and last, lest a change in the machine's load favour one side.
func compare(ctx context.Context, c config, grid []setting) error {
	const layout = "%-32s %8v %10v %10v %12v\n"
	fmt.Printf(layout, "setting", "on_time", "worst_p99", "rows/s", "rows/cpu_s")
	var tuned outcome
	var fixed []outcome
	for _, s := range slices.Concat([]setting{{}}, grid, []setting{{}}) {
		o, err := run(ctx, c, s)
		if err != nil {
			return fmt.Errorf("%v: %w", s, err)
		}
		fmt.Printf(layout, s, percent(o.onTime(c.target)), slices.Max(o.p99s).Round(time.Millisecond), int(o.throughput()), int(o.efficiency()))
		if c.verbose {
			fmt.Printf("  p99: %v\n%s", o.p99s, o.decisions)
		}
		if s != (setting{}) {
			fixed = append(fixed, o)
			continue
		}
		tuned = outcome{p99s: append(tuned.p99s, o.p99s...), rows: tuned.rows + o.rows, wall: tuned.wall + o.wall, cpu: tuned.cpu + o.cpu}
	}
	fmt.Printf("\nThe tuner kept p99 within %v in %s of %d seconds.\n", c.target, percent(tuned.onTime(c.target)), len(tuned.p99s))
	against := func(rivals []outcome, which string) {
		share := func(of func(outcome) float64) string {
			return percent(of(tuned) / of(slices.MaxFunc(rivals, func(a, b outcome) int { return cmp.Compare(of(a), of(b)) })))
		}
		if len(rivals) > 0 {
			fmt.Printf("Against the best %s, it took %s of the rows a second, and %s of the rows a CPU second.\n", which, share(outcome.throughput), share(outcome.efficiency))
		}
	}
	against(fixed, "fixed setting")
	against(slices.DeleteFunc(fixed, func(o outcome) bool { return o.onTime(c.target) < 0.95 }), "of those that were on time for 95%")
	if load, err := os.ReadFile("/proc/loadavg"); err == nil {
		fmt.Printf("Load: %s", load)
	}
	return nil
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }
