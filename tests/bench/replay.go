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
var held atomic.Pointer[column.Batch]

func init() {
	connectors.RegisterSource("held", func(c connectors.Config) (connectors.Source, error) {
		return replay{held.Load()}, c.Options.Err()
	})
}

// replay is a source that gives a batch over and over, each time a second later in its first column.
type replay struct{ events *column.Batch }

func (replay) Bounded() bool { return true }

func (r replay) end() int64 { return int64(r.events.Rows) * yahooSeconds }

func (r replay) Partitions(context.Context) ([]connectors.Partition, error) {
	return []connectors.Partition{{Name: "events", End: r.end()}}, nil
}

func (r replay) Read(ctx context.Context, req connectors.ReadRequest, emit func(*connectors.Chunk) error) error {
	rows := int64(r.events.Rows)
	for _, part := range req.Ranges {
		for at, until := part.From.Offset, min(part.Until, r.end()); at < until; {
			first, n, b := at, min(int64(req.MaxRows), until-at, rows-at%rows), req.NewBatch()
			b.AppendRange(r.events, int(at%rows), int(at%rows+n))
			if times, shift := b.Columns[0], at/rows*second; times != nil {
				for i := range times.Ints {
					times.Ints[i] += shift
				}
			}
			at += n
			err := emit(&connectors.Chunk{
				Partition: part.Partition, Batch: b, Next: connectors.Position{Offset: at}, Last: at == r.end(),
				Record: func(row int) connectors.Record { return connectors.Record{Position: fmt.Sprint(first + int64(row))} },
			})
			if err := cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}
