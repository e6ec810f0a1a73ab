package main

import "context"

// scale runs each query on some events and on ten times as many. The more are those that the suite nexmark also needs.
func (b *bench) scale(ctx context.Context) error {
	few, many := b.events*longer/10, b.events*longer
	b.table("Query", "Time, "+count(int64(few))+" events", count(int64(many)), "Ratio", "Target", "Ratio of CPU time",
		"Peak memory, "+count(int64(few))+" events", count(int64(many)), "Ratio", "Target")
	for _, q := range b.queries {
		means, err := b.inTurns(b.timer(ctx, q, usual, few, launch{profile: "scale1"}), b.timer(ctx, q, usual, many, launch{profile: "scale10"}))
		if err != nil {
			return err
		}
		small, large := means[0], means[1]
		memoryTarget := ""
		if q.windowed() {
			memoryTarget = "flat"
		}
		b.row(q.name, seconds(small.wall), seconds(large.wall), ratio(large.wall.Seconds()/small.wall.Seconds()), "at most 11",
			ratio(large.cpu.Seconds()/small.cpu.Seconds()), mebibytes(small.peak), mebibytes(large.peak), ratio(float64(large.peak)/float64(small.peak)), memoryTarget)
	}
	return nil
}
