package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/headwater-sql/headwater/tests/child"
)

// The soak is cut into stretches. The first is left for windows and caches to fill, and the second is held against the last.
const stretches, samplesPerStretch = 6, 30

// Between those two, the server is stopped for this part of the time. What it needs to catch up, it must give back.
const stalledPart = 600

// gauge is something whose growth is watched.
type gauge struct {
	name, target string
	read         func(context.Context, *process) (int64, error)
	spell        func(int64) string
}

var gauges = []gauge{
	{"Resident memory", "no growth", func(_ context.Context, p *process) (int64, error) { return child.Memory(p.pid, "VmRSS"), nil }, mebibytes},
	{"Goroutines", "no growth", goroutines, count},
	{"Data directory", "no growth", func(_ context.Context, p *process) (int64, error) { return p.diskBytes() }, mebibytes},
	{"State of operators", "", number("SELECT sum(state_bytes)::int8 FROM hw.operators"), mebibytes},
	{"Rows in views", "", number("SELECT sum(rows)::int8 FROM hw.views"), count},
}

// soak keeps many views of one paced source running, and then checks the latest rows of each.
func (b *bench) soak(ctx context.Context) error {
	return b.withServer(ctx, launch{profile: "soak"}, func(p *process) error {
		rate := int64(b.soakRate)
		// The rows begin when the views should have been made. Any that is later reads their history.
		lead := (time.Second + time.Duration(b.views)*25*time.Millisecond).Truncate(time.Second)
		length := b.soakFor.Truncate(time.Second)
		input := stream{rate: rate, rows: rate * int64(length/time.Second)}
		if err := p.exec(ctx, input.create(lead)); err != nil {
			return err
		}
		start := time.Now().Add(lead)
		for i := range b.views {
			if err := p.exec(ctx, variedView(i).create(input)); err != nil {
				return fmt.Errorf("%s: %w", variedView(i), err)
			}
		}
		before := child.CPU(p.pid)
		samples, err := watch(ctx, p, start, length)
		if err != nil {
			return err
		}
		if err := p.exec(ctx, "FLUSH"); err != nil {
			return err
		}
		elapsed, cpu := time.Since(start), child.CPU(p.pid)-before
		if err := p.wantRead(ctx, input.rows); err != nil {
			return err
		}
		for i := range b.views {
			if err := variedView(i).check(ctx, p, input); err != nil {
				return fmt.Errorf("%s: %w", variedView(i), err)
			}
		}

		b.table("Median of each sixth", "1", "2", "3", "4", "5", "6", "Last over second", "Target")
		for i, g := range gauges {
			b.row(g.cells(samples[i])...)
		}
		b.note("%d views took %s rows a second for %v, on %s cores. The last row was checkpointed %s after it was due.",
			b.views, count(rate), length, ratio(cpu.Seconds()/elapsed.Seconds()), seconds(elapsed-length))
		return nil
	})
}

// cells returns the gauge's row of the table.
func (g gauge) cells(readings [stretches][]int64) []string {
	cells, growth := []string{g.name}, absent
	for _, stretch := range readings {
		if len(stretch) == 0 { // the server was too far behind to answer
			cells = append(cells, absent)
		} else {
			cells = append(cells, g.spell(median(stretch)))
		}
	}
	if early, late := readings[1], readings[stretches-1]; len(early) > 0 && len(late) > 0 {
		growth = ratio(float64(median(late)) / float64(median(early)))
	}
	return append(cells, growth, g.target)
}

// watch returns each gauge's readings, by the stretch in which they came. It ends with the last stretch.
func watch(ctx context.Context, p *process, start time.Time, length time.Duration) ([][stretches][]int64, error) {
	samples := make([][stretches][]int64, len(gauges))
	ticks := time.NewTicker(max(length/(stretches*samplesPerStretch), 100*time.Millisecond))
	defer ticks.Stop()
	stall := time.After(time.Until(start.Add(length / 2)))
	for end := time.After(time.Until(start.Add(length))); ; {
		select {
		case <-ticks.C:
		case <-stall:
			err := p.Cmd.Process.Signal(syscall.SIGSTOP)
			time.Sleep(length / stalledPart)
			if err := errors.Join(err, p.Cmd.Process.Signal(syscall.SIGCONT)); err != nil {
				return nil, err
			}
		case <-end:
			return samples, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		for i, g := range gauges {
			x, err := g.read(ctx, p)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", g.name, err)
			}
			if elapsed := time.Since(start); elapsed >= 0 && elapsed < length {
				stretch := &samples[i][elapsed*stretches/length]
				*stretch = append(*stretch, x)
			}
		}
	}
}

func median(x []int64) int64 { return slices.Sorted(slices.Values(x))[len(x)/2] }

func number(query string) func(context.Context, *process) (int64, error) {
	return func(ctx context.Context, p *process) (n int64, err error) {
		err = p.conn.QueryRow(ctx, query).Scan(&n)
		return n, err
	}
}

func goroutines(ctx context.Context, p *process) (n int64, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.WebURL+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	_, line, _ := strings.Cut(string(metrics), "\ngo_goroutines ")
	_, failure := fmt.Sscan(line, &n)
	return n, errors.Join(err, failure)
}
