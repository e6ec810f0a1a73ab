package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// partition is how far one partition of a source has been read.
type partition struct {
	connectors.Position
	// Watermark began at Start.
	Watermark, Start int64
	Ended            bool `json:",omitempty"`
	// Raised is the watermark with which the partition last woke from idleness.
	Raised *int64  `json:",omitempty"`
	Raises []raise `json:",omitempty"`
}

// partitions is how far a source has been read.
type partitions map[string]partition

// watermark returns the least watermark of the partitions that have not ended. If all have, and
// they are not all that there will be, it is the greatest.
func (ps partitions) watermark(all bool) int64 {
	least, greatest := plan.End, plan.Beginning
	for _, p := range ps {
		if greatest = max(greatest, p.Watermark); !p.Ended {
			least = min(least, p.Watermark)
		}
	}
	if least == plan.End && (!all || len(ps) == 0) {
		return greatest
	}
	return least
}

// positions returns the place in each partition that has not ended.
func (ps partitions) positions() map[string]connectors.Position {
	positions := make(map[string]connectors.Position, len(ps))
	for name, p := range ps {
		if !p.Ended {
			positions[name] = p.Position
		}
	}
	return positions
}

// chunk is the rows of one partition that are on time, and where they lead.
type chunk struct {
	reader    *reader
	partition string
	reached   partition
	batch     *column.Batch
	letters   []letter
	read      time.Time
	// more is set if the next is on its way.
	more bool
	// bytes is the size of the batch and of the letters.
	bytes int64
	// own is what may be reused, if batch has vectors of the connector's.
	own *column.Batch
}

func (c chunk) giveBack() {
	b := cmp.Or(c.own, c.batch)
	b.Reset()
	c.reader.spare.Put(b)
}

// withLent returns a chunk's rows, with the connector's own vectors in the places that are read.
func withLent(raw *connectors.Chunk) *column.Batch {
	b := *raw.Batch
	b.Columns = slices.Clone(b.Columns)
	for c, v := range raw.Lent {
		if v != nil && b.Columns[c] != nil {
			b.Columns[c] = v
		}
	}
	return &b
}

// reader decodes a source on goroutines of its own, and queues the chunks. It
// serves the shared read of a source, a replay, or a query.
type reader struct {
	*edition
	demand
	// shared is set for the shared read, which alone wakes partitions, and whose letters alone are kept.
	shared bool
	// replays is set for one that reads history for a dataflow.
	replays bool
	queue
	spare  sync.Pool
	stop   context.CancelFunc
	done   chan struct{}
	pardon pardon
	race   race
	// trouble is the last failure, until a read makes progress again.
	trouble atomic.Pointer[error]
}

// newReader starts a goroutine that runs work, and closes the queue after it.
func (e *edition) newReader(d demand, shared bool, work func(context.Context, *reader)) *reader {
	s := e.source
	ctx, stop := context.WithCancel(s.runtime.life)
	rd := &reader{edition: e, demand: d, shared: shared, stop: stop, done: make(chan struct{})}
	rd.openQueue(s.runtime)
	rd.spare.New = func() any { return newBatch(e.object, d.wanted) }
	s.runtime.background.Go(func() {
		defer s.runtime.wake()
		defer close(rd.done)
		defer close(rd.chunks)
		work(ctx, rd)
	})
	return rd
}

// fault is a chunk that holds a malformed record, in a source with on_error = 'stop'.
type fault struct {
	chunk
	letter
}

func (f *fault) Error() string {
	return fmt.Sprintf("the record at %s is malformed: %s", f.Position, f.detail)
}

// faultIn returns the fault in a chunk that was read from a place, or nil.
func (rd *reader) faultIn(c chunk, from partition) *fault {
	at := slices.IndexFunc(c.letters, func(l letter) bool { return l.reason == malformed })
	if at < 0 || !rd.shared || !rd.object.Connector.StopOnError || rd.pardon.covers(partitions{c.partition: from}) {
		return nil
	}
	return &fault{c, c.letters[at]}
}

// read queues the records of each partition from its place up to until, and
// leaves in at the places that it has queued.
//
// A source that stops at a malformed record takes exactly the rows before it, whatever the
// size of its chunks: it reads the chunk again, a record at a time.
func (rd *reader) read(ctx context.Context, at partitions, until func(name string) int64) error {
	f, err := rd.readChunks(ctx, at, until, rd.chunkRows)
	for f == nil && errors.Is(err, errResized) {
		f, err = rd.readChunks(ctx, at, until, rd.chunkRows)
	}
	if f != nil && f.batch.Rows+len(f.letters) > 1 {
		chunk := f.chunk
		f, err = rd.readChunks(ctx, at, func(name string) int64 {
			if name != chunk.partition {
				return 0
			}
			return chunk.reached.Offset
		}, func() int { return 1 })
		if f == nil && err == nil {
			return errReadAgain // it has been mended meanwhile
		}
	}
	if f != nil {
		return connectors.Stop(sqlerr.New(sqlerr.BadFileFormat, "%v", f).
			WithHint("The source has on_error = 'stop'. ALTER SOURCE ... RESUME tries again, and RESUME WITH (skip = true) goes on without it."))
	}
	return err
}

// chunkRows returns the size that chunks should now have.
func (rd *reader) chunkRows() int {
	if rd.shared || rd.replays {
		return int(rd.source.chunkRows.Load())
	}
	return rd.source.runtime.config.BatchRows
}

var errResized = errors.New("chunks are to have another size")

func (rd *reader) readChunks(ctx context.Context, at partitions, until func(name string) int64, rows func() int) (first *fault, err error) {
	req := connectors.ReadRequest{
		MaxRows:  rows(),
		NewBatch: func() *column.Batch { return withoutLabels(rd.object, rd.spare.Get().(*column.Batch)) },
		// History is read for what is left of it.
		SkipLost: !rd.shared || rd.pardon.coversLoss(at),
		Screen:   rd.screenFor(rd.object),
		Ahead:    func(name string) bool { return rd.race.ahead(name, time.Now()) },
	}
	for _, name := range slices.Sorted(maps.Keys(at)) {
		if p := at[name]; !p.Ended && p.Offset < until(name) {
			req.Ranges = append(req.Ranges, connectors.Range{Partition: name, From: p.Position, Until: until(name)})
		}
	}
	if len(req.Ranges) == 0 {
		return nil, nil
	}
	var mu sync.Mutex
	resized := false
	err = rd.connector.Read(ctx, req, func(raw *connectors.Chunk) error {
		mu.Lock()
		from := at[raw.Partition]
		mu.Unlock()
		c := rd.judge(raw, from)
		if f := rd.faultIn(c, from); f != nil {
			mu.Lock()
			defer mu.Unlock()
			first = cmp.Or(first, f)
			return f
		}
		count := c.batch.Rows
		if err := rd.enqueue(ctx, c); err != nil {
			return err
		}
		rd.race.advance(c.partition, c.reached.Watermark, count, c.more, time.Now())
		rd.trouble.Store(nil)
		if c.more && (rd.shared || rd.replays) { // a query's rows do not wait for an epoch
			rd.runtime.gate.Pass(ctx)
		}
		mu.Lock()
		defer mu.Unlock()
		at[raw.Partition] = c.reached
		// A source that cannot be read again might lose rows between two reads.
		if resized = resized || rows() != req.MaxRows && !rd.object.Connector.Fleeting; resized {
			return errResized
		}
		return nil
	})
	if resized && err != nil && ctx.Err() == nil {
		err = errResized // whatever the connector has made of it
	}
	return first, err
}

func (rd *reader) judge(raw *connectors.Chunk, from partition) chunk {
	o := rd.object
	var own *column.Batch
	if raw.Lent != nil {
		own, raw.Batch = withLabels(o, rd.wanted, raw.Batch), withLent(raw)
	}
	raw.Batch = withLabels(o, rd.wanted, raw.Batch)
	if rd.shared && o.EventTime != nil && raw.Next.Offset > from.Offset {
		if promised := rd.source.idleness.wake(raw.Partition); promised > from.Watermark {
			from.Watermark, from.Raised = promised, new(promised)
		}
	}
	c := chunk{reader: rd, partition: raw.Partition, reached: from, batch: raw.Batch, own: own, more: raw.More && !raw.Last, read: time.Now()}
	c.reached.Position, c.reached.Ended = raw.Next, raw.Last
	reject := func(record connectors.Record, why reason, detail string) {
		if rd.shared || why == malformed {
			record.Payload = slices.Clone(record.Payload)
			c.letters = append(c.letters, letter{source: o, Record: record, reason: why, detail: detail}.discreet())
		}
	}
	for _, m := range raw.Malformed {
		reject(m.Record, malformed, m.Detail)
	}
	rejectRow := func(row int, why reason, detail string) { reject(raw.Record(row), why, detail) }
	if len(o.Key) > 0 {
		c.batch = withKeys(o, raw.Batch, rejectRow)
	}
	if o.EventTime != nil {
		j := judge{EventTime: o.EventTime, arrival: time.Now().UnixMicro(), watermark: from.Watermark}
		c.batch = j.sift(o, raw.Batch, rejectRow)
		c.reached.Watermark = j.watermark
	}
	if slices.ContainsFunc(c.letters, func(l letter) bool { return l.reason == late }) {
		c.reached.noteLate(from, rd.source.idleness.startOf(raw.Partition))
	}
	return c
}

// report records a failure for hw.sources and for those who wait on the reader.
func (rd *reader) report(err error) {
	rd.source.lastFailure.Store(&Failure{Error: rd.failure(err).Error(), At: time.Now()})
	if previous := rd.trouble.Swap(&err); previous == nil || (*previous).Error() != err.Error() {
		rd.source.runtime.config.Log.Warn("cannot read a source", "source", rd.object.Name, "cause", err, "trying_again", !isStop(err))
	}
	rd.source.runtime.wake()
}

// err returns the failure that the reader is stuck on, if any.
func (rd *reader) err() error {
	if rd == nil {
		return nil
	}
	if err := rd.trouble.Load(); err != nil {
		return rd.failure(*err)
	}
	return nil
}
