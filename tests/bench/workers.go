package main

import (
	"context"
	"fmt"
	"runtime"
)

var inOneFile = layout{"single", 1, usual.spell}

// workers holds the throughput of a server with two cores against that of one with one. --workers
// alone would not do, since sources decode and checkpoints are written beside the workers. So the
// whole process is confined, and both GOMAXPROCS and --workers follow from that.
func (b *bench) workers(ctx context.Context) error {
	if runtime.NumCPU() < 2 {
		b.note("Left out: this machine has one core.")
		return nil
	}
	const target = "at least 1.7"
	b.table("Query", "Two files a table: one worker, rows a second", "Two workers", "Ratio", "One file a table: one worker", "Two workers", "Ratio", "Target")
	var gains [2]mean
	for _, q := range b.queries {
		cells := []string{q.name}
		for i, files := range []layout{usual, inOneFile} {
			var throughput [2]float64
			for n := range throughput {
				m, err := b.time(ctx, q, files, b.events, launch{profile: fmt.Sprintf("workers%d-files%d", n+1, files.filesPerTable), cores: n + 1})
				if err != nil {
					return err
				}
				throughput[n] = m.throughput()
			}
			cells = append(cells, rate(throughput[0]), rate(throughput[1]), ratio(gains[i].of(throughput[1]/throughput[0])))
		}
		b.row(append(cells, target)...)
	}
	b.row("Geometric mean", "", "", ratio(gains[0].value()), "", "", ratio(gains[1].value()), target)
	return nil
}
