// Command bench measures the real server against its targets, checks each result, and prints
// tables in Markdown. docs/benchmarks.md has the methods. It needs Linux, and for Flink and DuckDB
// the scripts that are kept beside the repository. It is not offered as a Go API.
//
//	go run ./tests/bench [flags] [suite ...] [query ...]
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/headwater-sql/headwater/internal/cli"
)

// bench is the settings of a run, and what its suites share.
type bench struct {
	program, peers, cache, profiles string
	flink, duckDB, check            bool
	runs                            int

	// The sizes.
	events, views, soakRate int
	bound, spilled, state   cli.Size
	latencyFor, soakFor     time.Duration

	queries []query
	out     io.Writer
	answers map[question]digest
}

type suite struct {
	name string
	run  func(*bench, context.Context) error
}

var suites = []suite{
	{"nexmark", (*bench).nexmark}, {"untidy", (*bench).untidy}, {"memory", (*bench).memory}, {"workers", (*bench).workers},
	{"yahoo", (*bench).yahoo}, {"kernels", (*bench).kernels}, {"kafka", (*bench).kafka}, {"latency", (*bench).latency}, {"scale", (*bench).scale},
	{"spill", (*bench).spill}, {"restart", (*bench).restart}, {"soak", (*bench).soak},
}

func main() {
	b := &bench{out: os.Stdout, bound: 256 << 20, state: 2e9}
	flag.StringVar(&b.program, "server", "bin/headwater", "the server `program`")
	flag.StringVar(&b.peers, "peers", "../shared/peers", "`folder` with flink_nexmark.sh")
	flag.StringVar(&b.cache, "cache", cmp.Or(os.Getenv("PEERS_DIR"), ".cache/peers"), "`folder` for Flink, DuckDB and all data; PEERS_DIR sets it too")
	flag.StringVar(&b.profiles, "profile", "", "`folder` for a CPU profile of the server in each timed run")
	flag.BoolVar(&b.flink, "flink", true, "run Flink too, if it can be")
	flag.BoolVar(&b.duckDB, "duckdb", true, "run DuckDB too, if it can be")
	flag.BoolVar(&b.check, "check", true, "check the values of each Nexmark query, in a run of its own")
	flag.IntVar(&b.runs, "runs", 3, "timed runs of each rate, of which the best counts, or the mean where settings take turns")
	flag.IntVar(&b.events, "events", 5_000_000, "the size of nexmark, untidy, memory, workers, yahoo, kernels, kafka and scale")
	flag.DurationVar(&b.latencyFor, "latency", 20*time.Second, "how long latency times each view")
	flag.Var(&b.bound, "memory", "the server's --memory in spill, whose state is 8 times this `size`")
	flag.Var(&b.state, "state", "the `size` of the state in restart")
	flag.DurationVar(&b.soakFor, "soak", 30*time.Minute, "how long soak lasts")
	flag.IntVar(&b.views, "views", 200, "views in soak")
	flag.IntVar(&b.soakRate, "rate", 10_000, "rows a second in soak: 100, 1000, 10000 or 100000")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, "Usage: bench [flags] [suite ...] [query ...]\nSuites:")
		for _, s := range suites {
			fmt.Fprint(os.Stderr, " ", s.name)
		}
		fmt.Fprintln(os.Stderr, "\nWithout a suite, all run; or nexmark alone, if a query such as q5 is named.")
		flag.PrintDefaults()
	}
	flag.Parse()
	b.spilled = 8 * b.bound
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx, flag.Args())
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run goes on after a suite has failed, since the rest may have been left to run for hours.
func (b *bench) run(ctx context.Context, names []string) error {
	chosen, err := b.choose(names)
	if err == nil {
		err = b.prepare()
	}
	if err != nil {
		return err
	}
	for _, s := range chosen {
		fmt.Fprintf(b.out, "\n### %s\n", s.name)
		if failure := s.run(b, ctx); failure != nil {
			b.note("Failed: %v", failure)
			err = errors.Join(err, fmt.Errorf("%s: %w", s.name, failure))
		}
		if ctx.Err() != nil {
			break
		}
	}
	return err
}

// choose finds the suites and queries that are named.
func (b *bench) choose(names []string) (chosen []suite, err error) {
	for _, name := range names {
		if i := slices.IndexFunc(suites, func(s suite) bool { return s.name == name }); i >= 0 {
			chosen = append(chosen, suites[i])
		} else if i := slices.IndexFunc(queries, func(q query) bool { return q.name == name }); i >= 0 {
			b.queries = append(b.queries, queries[i])
		} else {
			return nil, fmt.Errorf("%q is no suite or query; flags go first, and -h lists the suites", name)
		}
	}
	switch {
	case len(names) == 0:
		chosen = suites
	case len(chosen) == 0:
		chosen = suites[:1]
	}
	if len(b.queries) == 0 {
		b.queries = queries
	}
	return chosen, nil
}

func (b *bench) prepare() (err error) {
	switch {
	case runtime.GOOS != "linux":
		return errors.New("only Linux tells a running server's time and memory")
	case b.runs < 1 || b.views < 1 || b.events < 1000 || b.state < 1<<20:
		return errors.New("-runs and -views must be positive, -events at least 1000, and -state at least 1MiB")
	case b.latencyFor < time.Millisecond || b.soakFor < time.Second:
		return errors.New("-latency must be at least 1ms, and -soak at least 1s")
	case !slices.Contains([]int{100, 1000, 10_000, 100_000}, b.soakRate):
		return errors.New("-rate must be 100, 1000, 10000 or 100000")
	}
	b.answers = map[question]digest{}
	if b.cache, err = filepath.Abs(b.cache); err == nil && b.profiles != "" {
		err = os.MkdirAll(b.profiles, 0o755)
	}
	return errors.Join(err, os.MkdirAll(b.cache, 0o755))
}
