package main

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/column"
)

// held has the events that the connector of that name gives.
var held atomic.Pointer[[]*column.Batch]

func init() {
	connectors.RegisterSource("held", func(c connectors.Config) (connectors.Source, error) {
		return replay{*held.Load(), c.Options.Bool("copies", false)}, c.Options.Err()
	})
}

// replay is a source that lends some batches over and over, each time a second later in their first column.
// An offset counts batches.
type replay struct {
	events []*column.Batch
	// copies is set if it copies them instead.
	copies bool
}

func (replay) Bounded() bool { return true }

func (r replay) end() int64 { return int64(len(r.events)) * yahooSeconds }

func (r replay) Partitions(context.Context) ([]connectors.Partition, error) {
	return []connectors.Partition{{Name: "events", End: r.end()}}, nil
}

func (r replay) Read(ctx context.Context, req connectors.ReadRequest, emit func(*connectors.Chunk) error) error {
	for _, part := range req.Ranges {
		for at := part.From.Offset; at < min(part.Until, r.end()); at++ {
			events, b := r.events[at%int64(len(r.events))], req.NewBatch()
			if events.Rows > req.MaxRows {
				return connectors.Stop(fmt.Errorf("a batch of %d rows is more than the %d that are asked for", events.Rows, req.MaxRows))
			}
			var lent []*column.Vector
			if r.copies {
				b.Append(events)
			} else {
				b.Rows, lent = events.Rows, append([]*column.Vector{nil}, events.Columns[1:]...)
				b.Columns[0].Resize(b.Rows)
			}
			times, shift := b.Columns[0].Ints, at/int64(len(r.events))*second
			for i, t := range events.Columns[0].Ints {
				times[i] = t + shift
			}
			err := emit(&connectors.Chunk{
				Partition: part.Partition, Batch: b, Lent: lent,
				Next: connectors.Position{Offset: at + 1}, Last: at+1 == r.end(),
				Record: func(row int) connectors.Record { return connectors.Record{Position: fmt.Sprintf("%d:%d", at, row)} },
			})
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}
