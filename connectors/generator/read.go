package generator

import (
	"context"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

const (
	// chunkRows and chunkValues keep a chunk in the processor's cache.
	chunkRows, chunkValues = 4096, 64 << 10
	// A reader that has caught up waits a tick for more, or until tickRows are due, but at least shortestTick.
	tick, shortestTick = 10 * time.Millisecond, time.Millisecond
	tickRows           = 128
)

func (s *source) Partitions(context.Context) ([]connectors.Partition, error) {
	parts, due := make([]connectors.Partition, s.partitions), s.due()
	for i := range parts {
		parts[i] = connectors.Partition{Name: s.kind, End: s.dealt(due, int64(i))}
		if s.partitions > 1 {
			parts[i].Name += "/" + strconv.Itoa(i)
		}
	}
	return parts, nil
}

// dealt returns how many of the first slots go to a partition.
func (s *source) dealt(slots, partition int64) int64 {
	return slots/s.partitions + flagOf(partition < slots%s.partitions)
}

func (s *source) Read(ctx context.Context, req connectors.ReadRequest, emit func(*connectors.Chunk) error) error {
	parts, err := s.Partitions(ctx)
	if err != nil {
		return err
	}
	readers, ctx := errgroup.WithContext(ctx)
	for _, r := range req.Ranges {
		readers.Go(func() (err error) {
			defer sqlerr.Contain(&err)
			at := slices.IndexFunc(parts, func(p connectors.Partition) bool { return p.Name == r.Partition })
			if at < 0 {
				return sqlerr.New(sqlerr.UndefinedObject, "the generator has no partition %q", r.Partition)
			}
			return s.readRange(ctx, int64(at), r, req, emit)
		})
	}
	return readers.Wait()
}

func (s *source) readRange(ctx context.Context, partition int64, r connectors.Range, req connectors.ReadRequest, emit func(*connectors.Chunk) error) error {
	all := s.dealt(s.slots(), partition)
	next, end := r.From.Offset, min(r.Until, all)
	if next >= all {
		return emit(&connectors.Chunk{Partition: r.Partition, Batch: req.NewBatch(), Next: r.From, Last: true})
	}
	most := int64(min(max(req.MaxRows, 1), chunkRows, chunkValues/len(s.offered)))
	rows, values := make([]int64, 0, most), make([][]int64, len(s.offered))
	for i := range values {
		values[i] = make([]int64, most)
	}
	maker := s
	record := func(row int) connectors.Record {
		return connectors.Record{Position: s.kind + ":" + strconv.FormatInt(rows[row], 10), Payload: payload(maker.offered, values, row)}
	}

	for due := s.dealt(s.due(), partition); next < end; {
		if err := ctx.Err(); err != nil {
			return err
		}
		slot := next*s.partitions + partition
		if next >= due {
			s.waitFor(ctx, slot)
			due = s.dealt(s.due(), partition)
			continue
		}
		n := min(most, due-next, end-next)
		rows = s.appendRows(rows[:0], slot, s.partitions, n)
		for i := range values {
			values[i] = values[i][:len(rows)]
		}
		if s.latest != nil {
			var err error
			if maker, err = s.latest(); err != nil {
				return err
			}
		}
		maker.fill(values, rows)
		batch := req.NewBatch()
		for i, v := range batch.Columns {
			if v != nil {
				maker.columns[i].write(v, values[maker.columns[i].series])
			}
		}
		batch.Rows = len(rows)
		next += n
		chunk := &connectors.Chunk{Partition: r.Partition, Batch: batch, Record: record, Next: connectors.Position{Offset: next}, Last: next == all}
		if err := emit(chunk); err != nil {
			return err
		}
	}
	return nil
}

// waitFor sleeps until a slot is due and the present tick is over. A reader that
// has fallen behind does not sleep at all.
func (s *source) waitFor(ctx context.Context, slot int64) {
	early := time.Duration(s.dueAfter(slot))*time.Microsecond - time.Since(s.created)
	gather := time.Duration(s.dueAfter(min(slot+tickRows*s.partitions, s.slots()-1))-s.dueAfter(slot)) * time.Microsecond
	if gather = min(max(gather, shortestTick), tick); early <= -gather {
		return
	}
	select {
	case <-ctx.Done():
	case <-time.After(max(early, gather+min(early, 0))):
	}
}
