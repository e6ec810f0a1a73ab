package main

import (
	"context"
	"fmt"
)

// spill runs a GROUP BY and a join whose state is many times the server's --memory.
func (b *bench) spill(ctx context.Context) error {
	bound, state := int64(b.bound), int64(b.spilled)
	b.table("With --memory "+mebibytes(bound), "State", "On disk", "Rows read", "Answer", "Peak memory", "Over the bound", "Target", "Time")
	for _, c := range []struct {
		name, profile string
		stateful
		want digest
	}{
		{"`GROUP BY`", "spill-group", grouping(state / groupBytes), groupingAnswer(state / groupBytes)},
		{"Join", "spill-join", joining(state / pairBytes), joiningAnswer(state / pairBytes)},
	} {
		err := b.withServer(ctx, launch{profile: c.profile, flags: []string{"--memory", fmt.Sprint(bound)}}, func(p *process) error {
			m, err := c.build(ctx, p, c.want)
			if err != nil {
				return err
			}
			disk, err := p.diskBytes()
			b.row(c.name, mebibytes(state), mebibytes(disk), count(m.rowsIn), "right", mebibytes(m.peak), ratio(float64(m.peak)/float64(bound)), "at most 1.5", seconds(m.wall))
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return nil
}
