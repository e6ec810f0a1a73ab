package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// restart builds a GROUP BY with large state, ends the server, and times the next one.
func (b *bench) restart(ctx context.Context) error {
	groups := int64(b.state) / groupBytes
	want := groupingAnswer(groups)
	return b.withFolder(func(data string) error {
		p, err := b.start(ctx, data, launch{})
		if err != nil {
			return err
		}
		defer func() { p.Kill() }()
		if _, err := grouping(groups).build(ctx, p, want); err != nil {
			return err
		}
		// change adds a row to one more of the oldest groups. A write is acknowledged once it shows in the views.
		changed := int64(0)
		change := func() error {
			n := changed
			changed, want.sum = n+1, want.sum+group(n, groups, 1).sum-group(n, groups, 0).sum
			if err := p.exec(ctx, fmt.Sprintf("INSERT INTO extra VALUES (%d)", n)); err != nil {
				return err
			}
			return p.want(ctx, readResult, want)
		}

		b.table("After", "State", "On disk", "Until a query is answered", "Until a new row shows", "Target")
		for _, ending := range []struct {
			name, profile string
			end           func() error
		}{
			{"`kill -9`", "restart-killed", func() error { p.Kill(); return nil }},
			{"A clean stop", "restart-stopped", func() error { return p.Stop() }},
		} {
			// No checkpoint is waited for, so recovery may have to repeat this write.
			if err := errors.Join(change(), ending.end()); err != nil {
				return err
			}
			_ = p.conn.Close(ctx) // the server has gone
			disk, err := p.diskBytes()
			if err != nil {
				return err
			}
			started := time.Now()
			next, err := b.start(ctx, data, launch{profile: ending.profile})
			if err != nil {
				return err
			}
			p = next
			if err := p.want(ctx, readResult, want); err != nil {
				return err
			}
			answered := time.Since(started)
			if err := change(); err != nil {
				return err
			}
			b.row(ending.name, mebibytes(groups*groupBytes), mebibytes(disk), seconds(answered), seconds(time.Since(started)), "within 5 s")
		}
		return p.stop(ctx)
	})
}
