package main

import (
	"context"
	"errors"
	"slices"
)

// longer is how many times the events are given to queries that read no bids, which are 92% of them.
// Over fewer rows, the fixed cost of a job would understate a rate.
const longer = 5

func (q query) enough(events int) int {
	if slices.Contains(q.tables, "bid") {
		return events
	}
	return events * longer
}

// nexmark runs each query in Flink, DuckDB and Headwater, one right after the other.
func (b *bench) nexmark(ctx context.Context) error {
	withFlink, withDuckDB := b.usable(flink, b.flink), b.usable(duckDB, b.duckDB)
	b.table("Query", "Rows read", "Rows per CPU-second", "Flink", "DuckDB", "Over Flink", "Target", "Over DuckDB", "Cores in use", "Peak memory")
	var all, allFlink, allDuck mean
	for _, q := range b.queries {
		events := b.events
		if withFlink {
			events = q.enough(events)
		}
		var ours, onFlink, onDuck measurement
		var err error
		if withFlink {
			onFlink, err = b.runPeer(ctx, flink, q, events, b.runs)
		}
		if withDuckDB && err == nil {
			onDuck, err = b.runPeer(ctx, duckDB, q, events, b.runs)
		}
		if err == nil {
			ours, err = b.time(ctx, q, usual, events, launch{profile: "nexmark"})
		}
		if err == nil {
			err = errors.Join(agree(q, ours, onFlink), agree(q, ours, onDuck))
		}
		if err != nil {
			return err
		}
		b.row(q.name, count(ours.rowsIn), rate(all.of(ours.rate())), rate(allFlink.of(onFlink.rate())), rate(allDuck.of(onDuck.rate())),
			ratio(ours.rate()/onFlink.rate()), "at least 3.5", ratio(ours.rate()/onDuck.rate()), ratio(ours.cpu.Seconds()/ours.wall.Seconds()), mebibytes(ours.peak))
	}
	b.row("Geometric mean", "", rate(all.value()), rate(allFlink.value()), rate(allDuck.value()),
		ratio(all.value()/allFlink.value()), "at least 7", ratio(all.value()/allDuck.value()), "", "")
	return nil
}
