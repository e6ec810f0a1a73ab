package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/internal/simd"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/tests/child"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestSuites runs each at a tiny size. A suite fails by itself on a wrong result.
func TestSuites(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the benchmark needs Linux")
	}
	dir := t.TempDir()
	tiny := bench{
		program: filepath.Join(dir, "headwater"), peers: dir, cache: dir, flink: true, duckDB: true, check: true, runs: 1,
		events: 4000, views: 2 * len(kinds), soakRate: 1000, bound: 16 << 20, spilled: 8 << 20, state: 1 << 20, latencyFor: 100 * time.Millisecond, soakFor: time.Second,
	}
	must(t, child.Build(tiny.program))
	run := func(t *testing.T, b bench, names ...string) string {
		t.Helper()
		var out strings.Builder
		b.out = &out
		must(t, b.run(t.Context(), names))
		return out.String()
	}

	// Each has its arguments, and the beginning of its last row.
	cases := map[string][]string{
		"nexmark": {"Geometric mean"}, "untidy": {"q3", "q7", "Geometric mean"}, "memory": {"q2", "q2"}, "workers": {"q5", "Geometric mean"},
		"yahoo": {"integers | copies | 80,000"}, "kernels": {"Gathering and comparing strings"},
		"kafka": {"Kafka JSON into a windowed view | 3,680"}, "latency": {"Generator, a total"}, "scale": {"q11", "q11"},
		"spill": {"Join | 8 MiB"}, "restart": {"A clean stop"}, "soak": {"Rows in views"},
	}
	for _, s := range suites {
		t.Run(s.name, func(t *testing.T) {
			if s.name == "workers" && runtime.NumCPU() < 2 {
				t.Skip("this machine has one core")
			}
			if s.name == "kernels" && !simd.AVX2 {
				t.Skip("this processor or build has no AVX2")
			}
			c := cases[s.name]
			if out := run(t, tiny, append([]string{s.name}, c[:len(c)-1]...)...); !strings.Contains(out, "\n| "+c[len(c)-1]) {
				t.Errorf("the row %q is missing from:\n%s", c[len(c)-1], out)
			}
		})
	}

	t.Run("profile without peers", func(t *testing.T) {
		b := tiny
		b.profiles = t.TempDir()
		if out := run(t, b, "q2"); !strings.Contains(out, "Left out: flink (there is no ") {
			t.Errorf("no reason is given for leaving Flink out:\n%s", out)
		}
		if info, err := os.Stat(filepath.Join(b.profiles, "nexmark-q2-1.pprof")); err != nil || info.Size() == 0 {
			t.Errorf("no profile was written: %v", err)
		}
	})

	t.Run("one wrong value", func(t *testing.T) {
		run(t, tiny, "q0")
		path := filepath.Join(dir, "data-4000-100000", "bid", "part-1.jsonl")
		rows, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, []byte(strings.Replace(string(rows), `"price":`, `"price":1`, 1)), 0o644))
		b := tiny
		b.out = new(strings.Builder)
		if err := b.run(t.Context(), []string{"q0"}); err == nil || !strings.Contains(err.Error(), "wrong result: 3680 rows") {
			t.Errorf("got %v, want a wrong result", err)
		}
	})
}

func TestUntidyRowsMeanTheSame(t *testing.T) {
	const events, stringsPerBid = 5000, 4
	dice, firstKeys := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
	var rows, escaped int
	must(t, eachRow(t.Context(), bidTable, events, func(b *column.Batch, row int) error {
		line := spellUntidily(bidTable, nil, b, row, dice)
		var got, want map[string]any
		if err := errors.Join(json.Unmarshal(line, &got), json.Unmarshal(bidTable.AppendJSON(nil, b, row), &want)); err != nil || !maps.Equal(got, want) {
			return errors.Join(err, fmt.Errorf("%s is not %v", line, want))
		}
		parts := strings.Split(string(line), `"`)
		rows, firstKeys[parts[1]] = rows+1, true
		escaped += len(slices.DeleteFunc(parts, func(part string) bool { return !strings.Contains(part, `\u`) }))
		return nil
	}))
	if share := float64(escaped) / float64(rows*stringsPerBid); share < 0.04 || share > 0.06 || len(firstKeys) != len(bidTable.Fields) {
		t.Errorf("%.3f of the strings have escapes, and rows begin with %d different keys", share, len(firstKeys))
	}
}

func TestSmallestHeap(t *testing.T) {
	for enough := range len(heaps) + 1 {
		for noted := -1; noted < len(heaps); noted++ {
			tries, note := 0, ""
			if noted >= 0 {
				note = heaps[noted]
			}
			heap, m, err := smallestHeap(note, func(heap string) (measurement, error) {
				if tries++; slices.Index(heaps, heap) < enough {
					return measurement{}, context.DeadlineExceeded
				}
				return measurement{peak: int64(slices.Index(heaps, heap))}, nil
			})
			switch want := max(enough, noted); {
			case enough == len(heaps):
				if !errors.Is(err, context.DeadlineExceeded) {
					t.Errorf("no heap is enough, yet got %q, %v", heap, err)
				}
			case err != nil || heap != heaps[want] || m.peak != int64(want) || noted >= enough && tries != 1:
				t.Errorf("with %q noted and %s enough: got %q in %d tries, %v", note, heaps[enough], heap, tries, err)
			}
		}
	}
}

// TestFlinkIsStarved has a script stand in for the peers', which prints a line of that one's form.
func TestFlinkIsStarved(t *testing.T) {
	b := &bench{peers: t.TempDir(), cache: t.TempDir(), events: 1000}
	must(t, os.WriteFile(b.peerScript(), []byte(`
		echo $HEAP >> "$PEERS_DIR/tried"
		case $HEAP in 48m|64m|96m) exit 1;; endless) sleep 600 & wait;; esac
		printf 'engine query\nflink %s 920 4.1 2.0 1.5 2.250 613 408 666 300 7 ok\n' $1`), 0o644))
	for range 2 {
		heap, m, err := b.leanestFlink(t.Context(), queries[0])
		want := measurement{rowsIn: 920, rowsOut: 7, wall: 1500 * time.Millisecond, cpu: 2250 * time.Millisecond, peak: 300 << 20}
		if err != nil || heap != "128m" || m != want {
			t.Fatalf("got %q, %+v, %v", heap, m, err)
		}
	}
	if tried, _ := os.ReadFile(filepath.Join(b.cache, "tried")); string(tried) != "512m\n128m\n64m\n96m\n128m\n" {
		t.Errorf("tried %q", tried)
	}

	// This returns only once the script's child has gone too, since that holds the output open.
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := b.runPeer(ctx, flink, queries[0], b.events, 1, "HEAP=endless"); err == nil {
		t.Error("a run that never ends has succeeded")
	}
}
