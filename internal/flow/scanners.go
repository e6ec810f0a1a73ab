package flow

import (
	"context"
	"maps"
	"math"

	"github.com/headwater-sql/headwater/exec"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// storedScanner reads a table or view.
type storedScanner struct {
	rowReader
	wanted    []bool
	batchRows int
	// lent, the batches in use, grows by one with each call, so that a query with a LIMIT reads little.
	batches []*column.Batch
	lent    int
	closed  bool
}

// start makes the scanner read some rows, perhaps after others.
func (s *storedScanner) start(rows rowReader) { s.rowReader, s.closed, s.lent = rows, false, 0 }

func (s *storedScanner) next(context.Context) (exec.Input, bool, error) {
	if s.lent = min(s.lent+1, backfillBatches); len(s.batches) < s.lent {
		s.batches = append(s.batches, newBatch(s.object, s.wanted))
	}
	for i, b := range s.batches {
		if b.Reset(); !s.fill(b, s.batchRows) {
			s.closed = true
			return exec.Input{Batches: s.batches[:i+1], Watermarks: watermarks(s.object, plan.End)}, false, s.cursor.Close()
		}
	}
	return exec.Input{Batches: s.batches}, true, nil
}

func (s *storedScanner) close() {
	if !s.closed {
		_ = s.cursor.Close() // the rest of the rows are not wanted
	}
}

// systemScanner reads a system relation, all at once.
type systemScanner func(context.Context) (*column.Batch, error)

func (s systemScanner) next(ctx context.Context) (exec.Input, bool, error) {
	b, err := s(ctx)
	return exec.Input{Batches: []*column.Batch{b}}, false, err
}

func (systemScanner) close() {}

// sourceScanner reads a source from its start to its present end. It leaves out
// the records that a view would, and makes no dead letters of them. It warns of the malformed ones.
type sourceScanner struct {
	reader *reader
	// at and err are set by the reader's goroutine, before its first chunk and
	// before it closes the queue.
	at       partitions
	err      error
	borrowed []chunk
	warn     func(*sqlerr.Error)
	// malformed counts records, of which first is the first.
	malformed int
	first     letter
}

func scanSource(s *edition, d demand, warn func(*sqlerr.Error)) *sourceScanner {
	scan := &sourceScanner{warn: warn}
	scan.reader = s.newReader(d, false, func(ctx context.Context, rd *reader) {
		listed, err := s.connector.Partitions(ctx)
		at, ends := partitions{}, map[string]int64{}
		scan.at = partitions{}
		for _, p := range listed {
			start := partition{Watermark: plan.Beginning, Ended: p.End == 0}
			at[p.Name], scan.at[p.Name], ends[p.Name] = start, start, p.End
		}
		var shared partitions
		if err == nil {
			err = s.source.runtime.do(ctx, func() error {
				shared = maps.Clone(s.source.progress.value.Partitions)
				return nil
			})
		}
		if err == nil {
			err = rd.reread(ctx, at, shared, func(name string) int64 { return ends[name] })
		}
		scan.err = err
	})
	return scan
}

func (s *sourceScanner) next(ctx context.Context) (in exec.Input, more bool, err error) {
	for _, c := range s.borrowed {
		c.giveBack()
	}
	s.borrowed = s.borrowed[:0]
	take := func(c chunk) {
		if s.malformed == 0 && len(c.letters) > 0 {
			s.first = c.letters[0]
		}
		s.at[c.partition], s.malformed = c.reached, s.malformed+len(c.letters)
		s.borrowed, in.Batches = append(s.borrowed, c), append(in.Batches, c.batch)
	}
	select {
	case c, open := <-s.reader.chunks:
		if open {
			s.reader.dequeued(c)
			take(c)
		}
	case <-ctx.Done():
		return in, false, ctx.Err()
	}
	source := s.reader.edition
	if more, _ := s.reader.drain(math.MaxInt, take); more {
		in.Watermarks = watermarks(source.object, s.at.watermark(true))
		return in, true, nil
	}
	if in.Watermarks = watermarks(source.object, plan.End); s.err != nil {
		err = source.failure(s.err)
	}
	return in, false, err
}

func (s *sourceScanner) close() {
	if s.reader.stop(); s.malformed > 0 && s.warn != nil {
		s.warn(sqlerr.New(sqlerr.Warning, "malformed records of source %q were left out: %d, such as %s: %s",
			s.reader.object.Name, s.malformed, printable([]byte(s.first.Position)), printable([]byte(s.first.detail))))
	}
}
