package flow

import (
	"bytes"
	"context"
	"maps"
	"time"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
)

// A new dataflow reads the history of its inputs in ordinary epochs, a piece at
// a time, so other views go on and a checkpoint records how far it has come.

// backfillBatches is how many batches of stored rows one epoch reads.
const backfillBatches = 16

// backfill reads the next stored rows of a table or view, in their order and as
// of this epoch. Of the epoch's own changes it passes on those to rows that it
// has been past; the rest it will meet later.
func (in *input) backfill(changes []*column.Batch) ([]*column.Batch, error) {
	r, o, progress := in.dataflow.runtime, in.relation.object, in.progress()
	var batches []*column.Batch
	if passed := in.behindScan(changes); passed.Rows > 0 {
		batches = append(batches, passed)
	}
	snapshot := r.rows.Snapshot(r.epoch)
	defer snapshot.Release()
	cursor, err := snapshot.Scan(o.Home(), progress.Scanned)
	if err != nil {
		return nil, err
	}
	rows := rowReader{object: o, cursor: cursor}
	whole := in.dataflow.object.Plan.Inputs[in.index].Whole
	most := min(in.dataflow.historyRows(), r.epochRows, backfillBatches*r.config.BatchRows)
	size := r.chunkOf(most)
	for n := size; (n <= most || whole) && !progress.Live; n += size {
		b := newBatch(o, in.wanted)
		progress.Live = !rows.fill(b, size)
		progress.Scanned = bytes.Clone(rows.current.Row)
		if b.Rows > 0 {
			in.countHistory(b)
			batches = append(batches, b)
		}
	}
	return batches, cursor.Close()
}

func (in *input) behindScan(changes []*column.Batch) *column.Batch {
	o := in.relation.object
	passed := newBatch(o, in.wanted)
	if counted(o) && o.Retain == nil {
		return passed // new rows come last
	}
	var buf []byte
	for _, b := range changes {
		for i := range b.Rows {
			if counted(o) {
				buf = column.EncodeInt(encodeTime(buf[:0], o, b, i), plan.End) // last among those of its time
			} else {
				change, _ := encodeKeyed(buf[:0], o, b, i)
				buf = change.Row
			}
			if bytes.Compare(buf, in.progress().Scanned) <= 0 {
				passed.AppendRange(b, i, i+1)
			}
		}
	}
	return passed
}

func (in *input) countHistory(b *column.Batch) {
	in.progress().Rows += int64(b.Rows)
	in.dataflow.runtime.checkpoints.unmeasuredRows += b.Rows
	in.dataflow.backfilled = in.dataflow.backfilled || b.Rows > 0
}

const (
	// After a round of replay shorter than shortRound, or after mostRounds, the
	// source waits for the next, which is therefore the last.
	shortRound = time.Second
	mostRounds = 8
)

// replay reads a source's history again for one input, in rounds. Each round runs
// up to where the shared read stood when it began. The input so sees every
// partition in order, and joins the shared read exactly where that stands.
type replay struct {
	reader *reader
	target partitions
	began  time.Time
	round  int
	last   bool
}

// holding reports whether the shared read must wait for the replay.
func (rp *replay) holding() bool { return rp != nil && rp.last && rp.reader.err() == nil }

// takeReplay moves what the replay has ready into an epoch, and reports whether
// the epoch is needed.
func (in *input) takeReplay(w *work) bool {
	progress := in.progress()
	if progress.Replayed == nil {
		progress.Replayed = partitions{}
	}
	if in.replay != nil {
		more, _ := in.replay.reader.drain(min(in.dataflow.historyRows(), in.dataflow.runtime.epochRows), func(c chunk) {
			progress.Replayed[c.partition] = c.reached
			in.countHistory(c.batch)
			w.history[in] = append(w.history[in], c.batch)
			w.borrowed = append(w.borrowed, c)
		})
		// A round ends in an epoch of its own, after the one that takes its last rows.
		if _, took := w.history[in]; more || took || in.replay.reader.err() != nil || in.dataflow.runtime.life.Err() != nil {
			return took
		}
		maps.Copy(progress.Replayed, in.replay.target)
	}
	in.dataflow.progress.change()
	if in.behind() {
		in.startRound()
		return false
	}
	in.stopReplay()
	progress.Live, progress.Replayed, in.lost = true, nil, in.source.progress.value.Rows-progress.Rows
	w.add(in.changes())
	return true
}

func (in *input) behind() bool {
	for name, p := range in.source.progress.value.Partitions {
		if in.progress().Replayed[name].Offset < p.Offset {
			return true
		}
	}
	return false
}

func (in *input) startRound() {
	next := &replay{target: maps.Clone(in.source.progress.value.Partitions), began: time.Now()}
	if previous := in.replay; previous != nil {
		next.round = previous.round + 1
		next.last = next.round >= mostRounds || time.Since(previous.began) < shortRound
	}
	in.stopReplay()
	at := partitions{}
	for name, p := range next.target {
		at[name] = in.replayed(name, p)
	}
	next.reader = in.source.newReader(in.demand, false, func(ctx context.Context, rd *reader) {
		rd.replays = true
		retry(ctx, func() error {
			return rd.reread(ctx, at, next.target, func(name string) int64 { return next.target[name].Offset })
		}, rd.report)
	})
	in.replay = next
	in.dataflow.runtime.enterRaces()
}

// replayed returns how far the replay has read a partition of the shared read.
func (in *input) replayed(name string, shared partition) partition {
	if p, ok := in.progress().Replayed[name]; ok {
		return p
	}
	return partition{Watermark: shared.Start, Start: shared.Start}
}

func (in *input) replayedWatermark() int64 {
	least := plan.End
	for name, shared := range in.source.progress.value.Partitions {
		if p := in.replayed(name, shared); p.Offset < shared.Offset {
			least = min(least, p.Watermark)
		}
	}
	return least
}

func (in *input) stopReplay() {
	if in.replay != nil {
		in.replay.reader.stop()
		in.replay = nil
	}
}
