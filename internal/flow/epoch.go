package flow

import (
	"cmp"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
)

// work is the input of one epoch.
type work struct {
	// changes has the batches of each table, source and fragment, and, as the
	// epoch goes on, of each view.
	changes map[plan.ID][]*column.Batch
	// moved marks the relations and fragments whose watermarks may have risen.
	moved map[plan.ID]bool
	// history has what backfilling inputs have read again from their sources.
	history map[*input][]*column.Batch
	// backlogged has the sources and views whose changes are, in part, from before they were being read.
	backlogged map[plan.ID]bool
	letters    *column.Batch
	commits    []*commit
	// borrowed holds batches to give back to their readers afterwards.
	borrowed []chunk
	arrivals []arrival
	// replaced is a view whose changes are the difference from its predecessor. Its rows are stored already.
	replaced plan.ID
	// now is the wall clock, which all dataflows of the epoch share.
	now int64
	// took is the most rows that a dataflow has had of one source or history, and bytes what all have handled.
	took  int
	bytes int64
}

func newWork() *work {
	return &work{
		changes: map[plan.ID][]*column.Batch{}, moved: map[plan.ID]bool{}, history: map[*input][]*column.Batch{},
		backlogged: map[plan.ID]bool{}, now: time.Now().UnixMicro(),
	}
}

// add gives the epoch changes to a relation or fragment.
func (w *work) add(id plan.ID, batches ...*column.Batch) {
	w.moved[id] = true
	for _, b := range batches {
		if id == catalog.DeadLetters.ID {
			w.deadLetters().Append(b)
		} else if b.Rows > 0 {
			w.changes[id] = append(w.changes[id], b)
		}
	}
}

// gather takes what input is waiting. It returns nil if there is nothing to do.
func (r *Runtime) gather() (*work, error) {
	w := newWork()
	full := r.full()
	if err := r.takeCommits(w, full); err != nil {
		return nil, err
	}
	pending := false
	if full == nil {
		// Replays come first: one that catches up must do so before the source moves on.
		for _, d := range r.dataflows {
			pending = d.takeHistory(w) || pending
		}
		for _, s := range r.sources {
			if err := s.take(w); err != nil {
				return nil, err
			}
		}
		if err := r.takeParcels(w); err != nil {
			return nil, err
		}
		r.takeDecisions(w)
	}
	if !pending && len(w.moved) == 0 && len(w.commits) == 0 {
		return nil, nil
	}
	return w, nil
}

// full returns why no input may be taken, if none may.
func (r *Runtime) full() error { return cmp.Or(r.store.Full(), r.fullOutbox()) }

// runBetween runs an epoch for a request. If that fails, so does the runtime.
func (r *Runtime) runBetween(w *work) error {
	err := r.runEpoch(w)
	if err != nil {
		r.stop(err)
	}
	return err
}

// runEpoch pushes work through every dataflow that it affects, and then shows
// the results to readers all at once.
func (r *Runtime) runEpoch(w *work) (err error) {
	if r.epoch, err = r.epochs.Take(1); err != nil {
		return err
	}
	r.share()
	for id, batches := range w.changes {
		if table := r.relations[id]; table != nil && id != w.replaced {
			table.apply(batches)
			table.count(batches)
		}
	}
	for _, d := range r.dataflows {
		if err := d.run(w); err != nil {
			return err
		}
	}
	if err := r.commons.Settle(); err != nil {
		return err
	}
	for _, d := range r.dataflows {
		if err := d.learn(); err != nil {
			return err
		}
	}
	if err := r.fileLetters(w); err != nil {
		return err
	}
	r.publish()
	r.account(w)
	for id, batches := range w.changes {
		if rel := r.relations[id]; rel != nil {
			rel.notify(batches)
		}
		for _, b := range batches {
			r.checkpoints.unmeasuredRows += b.Rows
		}
	}
	r.ration(w.took, w.bytes)
	for _, c := range w.commits {
		c.result <- nil
	}
	for _, c := range w.borrowed {
		c.giveBack()
	}
	r.checkpoints.dirty = true
	return nil
}

// fileLetters stores the epoch's dead letters, or sends them to the server.
func (r *Runtime) fileLetters(w *work) error {
	if w.letters == nil {
		return nil
	}
	if r.uplink != nil {
		return r.uplink.shipments[catalog.DeadLetters.ID].add([]*column.Batch{w.letters}, plan.Beginning)
	}
	w.changes[catalog.DeadLetters.ID] = []*column.Batch{w.letters}
	r.relations[catalog.DeadLetters.ID].apply(w.changes[catalog.DeadLetters.ID])
	return nil
}
