package flow

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
)

// Settings are what a tuner has chosen. They change no result, and are not durable. What is zero
// stays as usual, and what an owner has pinned goes first.
type Settings struct {
	// Dataflows has no CheckpointInterval in it, since checkpoints are shared.
	Dataflows map[plan.ID]catalog.Tuning
	// NewBatchRows is for a dataflow that is not among those.
	NewBatchRows       int
	CheckpointInterval time.Duration
}

// Tune replaces the settings. The caller must not change them afterwards.
func (r *Runtime) Tune(ctx context.Context, s Settings) error {
	return r.do(ctx, func() error {
		r.settings = s
		r.retune()
		return nil
	})
}

// choice is a setting that several dataflows share. The least pin wins, and else the least tuned value.
type choice[T int | time.Duration] struct{ pinned, tuned T }

func (c *choice[T]) offer(pinned, tuned T) {
	c.pinned, c.tuned = min(cmp.Or(c.pinned, pinned), cmp.Or(pinned, c.pinned)), min(cmp.Or(c.tuned, tuned), cmp.Or(tuned, c.tuned))
}

func (c choice[T]) or(usual T) T { return cmp.Or(c.pinned, c.tuned, usual) }

// retune puts the settings and the pins in force, after either has changed.
func (r *Runtime) retune() {
	batches, roots := map[plan.ID]choice[int]{}, map[plan.ID][]plan.ID{}
	interval := choice[time.Duration]{tuned: r.settings.CheckpointInterval}
	for _, d := range r.dataflows {
		pinned := d.object.Tuning
		tuned, known := r.settings.Dataflows[d.object.ID]
		if !known {
			tuned.BatchRows = r.settings.NewBatchRows
		}
		d.tuning = catalog.Tuning{
			BatchRows:     cmp.Or(pinned.BatchRows, tuned.BatchRows),
			Parallelism:   min(cmp.Or(pinned.Parallelism, tuned.Parallelism, r.config.Workers), r.config.Workers),
			FlushInterval: cmp.Or(pinned.FlushInterval, tuned.FlushInterval, d.object.Delivery.Pace()),
		}
		d.findRoots(roots)
		for _, id := range d.roots {
			batch := batches[id]
			batch.offer(pinned.BatchRows, tuned.BatchRows)
			batches[id] = batch
		}
		interval.offer(d.object.SharedInterval(), 0)
	}
	for id, s := range r.sources {
		s.batchRows = min(batches[id].or(r.usualBatch()), r.usualBatch())
		s.chunkRows.Store(int64(r.chunkOf(s.batchRows)))
	}
	if c := &r.checkpoints; c.interval != interval.or(0) {
		c.interval = interval.or(0)
		c.due = c.ended.Add(r.checkpointPause())
	}
}

// findRoots notes where the dataflow's rows enter the process. known has that of earlier dataflows.
func (d *dataflow) findRoots(known map[plan.ID][]plan.ID) {
	var roots []plan.ID
	for _, in := range d.inputs {
		if further, isView := known[in.changes()]; isView {
			roots = append(roots, further...)
		} else {
			roots = append(roots, in.changes())
		}
	}
	slices.Sort(roots)
	d.roots = slices.Compact(roots)
	known[d.object.ID] = d.roots
}

// usualBatch is the most rows that an epoch can take of a source.
func (r *Runtime) usualBatch() int { return usualChunks * r.config.BatchRows }

// chunkOf returns the size of the chunks that make up a batch. There are two or more, for the workers
// to share. Another size means another read, so it moves in powers of two.
func (r *Runtime) chunkOf(batch int) int {
	if batch >= 2*r.config.BatchRows {
		return r.config.BatchRows
	}
	return 1 << (bits.Len(uint(max(batch/2, 1))) - 1)
}

// historyRows is the most rows of history that an epoch reads for an input.
func (d *dataflow) historyRows() int { return cmp.Or(d.tuning.BatchRows, d.runtime.usualBatch()) }

// usualPause is the time between checkpoints when no interval is set.
func (r *Runtime) usualPause() time.Duration {
	return max(r.config.CheckpointPause, min(pauseFactor*r.checkpoints.took, longestPause))
}

func (r *Runtime) checkpointPause() time.Duration {
	return cmp.Or(r.checkpoints.interval, r.usualPause())
}

// inForce returns the settings by which the dataflow runs, those that it shares included.
func (d *dataflow) inForce() catalog.Tuning {
	r, t := d.runtime, d.tuning
	var batch choice[int]
	for _, id := range d.roots {
		if s := r.sources[id]; s != nil {
			batch.offer(0, s.batchRows)
		}
	}
	t.BatchRows, t.CheckpointInterval = batch.or(min(d.historyRows(), r.usualBatch())), r.checkpointPause()
	return t
}
