package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/headwater-sql/headwater/tests/child"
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
	b.table("Query", "Files a table", "One worker, rows a second", "Two workers", "Ratio", "Target", "Cores in use", "Two servers, over one")
	for _, files := range []layout{usual, inOneFile} {
		var gain, ceiling mean
		for _, q := range b.queries {
			on := func(cores child.Cores) timer {
				profile := fmt.Sprintf("workers%d-from%d-files%d", cores.Count, cores.Skip, files.filesPerTable)
				return b.timer(ctx, q, files, q.enough(b.events), launch{profile: profile, cores: cores})
			}
			first, second := on(child.Cores{Count: 1}), on(child.Cores{Skip: 1, Count: 1})
			means, err := b.inTurns(first, on(child.Cores{Count: 2}), second, sideBySide(first, second))
			if err != nil {
				return err
			}
			one, two, pair := (means[0].throughput()+means[2].throughput())/2, means[1], means[3]
			b.row(q.name, count(int64(files.filesPerTable)), rate(one), rate(two.throughput()), ratio(gain.of(two.throughput()/one)), target,
				ratio(two.cpu.Seconds()/two.wall.Seconds()), ratio(ceiling.of(pair.throughput()/one)))
		}
		b.row("Geometric mean", count(int64(files.filesPerTable)), "", "", ratio(gain.value()), target, "", ratio(ceiling.value()))
	}
	return nil
}

// sideBySide runs two servers that share nothing but the machine, which shows the most that its second core can give.
func sideBySide(first, second timer) timer {
	return func() (measurement, error) {
		var other measurement
		var beside errgroup.Group
		beside.Go(func() (err error) {
			other, err = second()
			return err
		})
		m, err := first()
		err = errors.Join(err, beside.Wait())
		return measurement{rowsIn: m.rowsIn + other.rowsIn, wall: (m.wall + other.wall) / 2}, err
	}
}
