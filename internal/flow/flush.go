package flow

import (
	"context"
	"slices"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/planner/plan"
)

// Flush returns once all that the sources now hold is in every view and durable,
// and the sinks have delivered it. It fails, rather than wait, if a source or
// sink cannot be reached.
func (r *Runtime) Flush(ctx context.Context) error {
	return r.flush(ctx, func(plan.ID) bool { return true })
}

// FlushOnly is Flush for some sources, views and sinks. It does not wait for the sources that those read.
func (r *Runtime) FlushOnly(ctx context.Context, ids ...plan.ID) error {
	return r.flush(ctx, func(id plan.ID) bool { return slices.Contains(ids, id) })
}

func (r *Runtime) flush(ctx context.Context, chosen func(plan.ID) bool) error {
	if err := r.CatchUp(ctx, chosen); err != nil {
		return err
	}
	if err := r.Checkpoint(ctx); err != nil {
		return err
	}
	return r.awaitSinks(ctx, chosen)
}

// CatchUp returns once the chosen dataflows have their history, and all that the chosen sources now hold.
func (r *Runtime) CatchUp(ctx context.Context, chosen func(plan.ID) bool) error {
	if err := r.store.Stalled(); err != nil {
		return err
	}
	var sources []*source
	err := r.do(ctx, func() error {
		for id, s := range r.sources {
			if chosen(id) && s.reader != nil && !s.ended() {
				sources = append(sources, s)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, s := range sources {
		if err := s.flush(ctx); err != nil {
			return err
		}
		// Another listing takes what has just been read past the idle partitions.
		if e := s.latest.Load(); e.idleAfter() > 0 {
			if _, _, err := s.list(ctx); err != nil {
				return e.failure(err)
			}
		}
	}
	return r.awaitInput(ctx, func() (bool, error) { return r.caughtUp(chosen) })
}

// awaitInput is await for something that needs input to be read. It fails if the disk is full,
// or a sink that cannot deliver has filled its outbox, since none is read then.
func (r *Runtime) awaitInput(ctx context.Context, ready func() (bool, error)) error {
	return r.await(ctx, func() (bool, error) {
		done, err := ready()
		if !done && err == nil {
			err = r.store.Full()
		}
		for _, d := range r.dataflows {
			if !done && err == nil && d.sink != nil && r.isFull(d.sink.outbox) && d.sink.trouble.Load() != nil {
				err = d.sink.fullError()
			}
		}
		return done, err
	})
}

func (s *source) flush(ctx context.Context) error {
	if _, _, err := s.list(ctx); err != nil {
		return s.latest.Load().failure(err)
	}
	var ends []connectors.Partition
	// A failure from before the listing, which has just succeeded, may be over.
	var stale *error
	first := true
	return s.runtime.awaitInput(ctx, func() (bool, error) {
		if s.reader == nil {
			return true, nil
		}
		if first {
			ends, stale, first = s.ends, s.reader.trouble.Load(), false
		}
		if s.reached(ends) {
			return true, nil
		}
		if trouble := s.reader.trouble.Load(); trouble != nil && (trouble != stale || isStop(*trouble)) && len(s.reader.chunks) == 0 && s.reader.held == nil {
			return false, s.reader.err()
		}
		return false, nil
	})
}

// caughtUp reports whether each chosen dataflow has read its history. One that has failed
// says so to its own readers, unless it is a fragment, which has none.
func (r *Runtime) caughtUp(chosen func(plan.ID) bool) (bool, error) {
	for _, d := range r.dataflows {
		if d.exec == nil && d.shipment == nil || !chosen(d.object.ID) {
			continue
		}
		if live, err := d.caughtUp(); !live {
			return false, err
		}
	}
	return true, nil
}

func (r *Runtime) awaitSinks(ctx context.Context, chosen func(plan.ID) bool) error {
	type goal struct {
		entry uint64
		stale error
	}
	var goals map[*sink]goal
	return r.await(ctx, func() (bool, error) {
		if goals == nil {
			goals = map[*sink]goal{}
			for _, d := range r.dataflows {
				if d.sink != nil && chosen(d.object.ID) {
					goals[d.sink] = goal{entry: d.sink.outbox.Status().Durable, stale: d.sink.trouble.Load()}
					d.sink.hurry(goals[d.sink].entry)
				}
			}
		}
		for s, g := range goals {
			if s.life.Err() != nil || s.outbox.Status().Acked >= g.entry {
				delete(goals, s)
			} else if err := s.trouble.Load(); err != nil && (error(err) != g.stale || s.stopped.Load()) { //nolint:errorlint // the very same failure
				return false, err
			}
		}
		return len(goals) == 0, nil
	})
}
