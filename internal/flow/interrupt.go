package flow

import (
	"context"
	"sync"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// One dataflow can keep the loop in an epoch for minutes, as a join that
// multiplies rows does. These are how long others wait before they cut it short.
const (
	dropPatience  = time.Second
	closePatience = 10 * time.Second
)

// DefaultEpochLimit is the default of Config.EpochLimit.
const DefaultEpochLimit = 5 * time.Minute

// briefEpoch is the limit for a subscription that any role may have made.
const briefEpoch = 500 * time.Millisecond

// slowEpoch is how long a dataflow works on one epoch before the log names it.
const slowEpoch = 10 * time.Second

// StopSoon stops the runtime if it has not been closed in a while, and so frees
// whoever waits for a long epoch. Stopping without a checkpoint is as safe as a crash.
func (r *Runtime) StopSoon() *time.Timer {
	r.store.StopWaiting()
	return time.AfterFunc(closePatience, func() { r.end(errClosed) })
}

// watchdog fails a dataflow that stays in one epoch beyond the limit. That holds in recovery too, where
// a logged write would bring the same epoch again. Its timer runs only while epochs do, and no epoch sets it anew.
type watchdog struct {
	mu sync.Mutex
	// watched is the dataflow that is at work, if any is.
	watched *catalog.Object
	since   time.Time
	// looking is set while the timer runs.
	warned, looking bool
}

// watchEvery is how often the watchdog looks.
const watchEvery = 100 * time.Millisecond

// watch has the watchdog time an object's work from now on, or nothing if o is nil.
func (r *Runtime) watch(o *catalog.Object, since time.Time) {
	w := &r.watchdog
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watched, w.since, w.warned = o, since, false; o != nil && !w.looking {
		w.looking = true
		time.AfterFunc(watchEvery, r.lookAtEpoch)
	}
}

func (r *Runtime) lookAtEpoch() {
	w := &r.watchdog
	w.mu.Lock()
	defer w.mu.Unlock()
	o, spent := w.watched, time.Since(w.since)
	if w.looking = o != nil; o == nil {
		return
	}
	time.AfterFunc(watchEvery, r.lookAtEpoch)
	limit, hint := r.config.EpochLimit, "Look for a join or function that multiplies rows, or raise --epoch-limit."
	if o.Brief && briefEpoch < limit {
		limit, hint = briefEpoch, "Writes wait for a subscription's query. Create a materialized view, and subscribe to that."
	}
	if spent >= slowEpoch && !w.warned {
		w.warned = true
		r.config.Log.Warn("one epoch is holding up all writes and views; DROP ends that", "name", o.Name, "for", slowEpoch, "limit", limit)
	}
	if spent >= limit {
		r.interrupters.cancel(o.ID, sqlerr.New(sqlerr.ProgramLimitExceeded, "one epoch took more than %s", limit).WithHint("%s", hint))
	}
}

// interrupters ends the epochs of single dataflows from outside the loop. An
// interrupted dataflow fails.
type interrupters struct {
	mu   sync.Mutex
	byID map[plan.ID]context.CancelCauseFunc
}

// register returns the context in which an object's epochs run.
func (in *interrupters) register(parent context.Context, id plan.ID) context.Context {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.byID == nil {
		in.byID = map[plan.ID]context.CancelCauseFunc{}
	}
	ctx, cancel := context.WithCancelCause(parent)
	in.byID[id] = cancel
	return ctx
}

func (in *interrupters) interrupt(ids ...plan.ID) {
	for _, id := range ids {
		in.cancel(id, sqlerr.New(sqlerr.QueryCanceled, "it was interrupted in order to be dropped"))
	}
}

func (in *interrupters) cancel(id plan.ID, cause error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if cancel := in.byID[id]; cancel != nil {
		cancel(cause)
		delete(in.byID, id)
	}
}

// guard runs something that calls a dataflow's functions outside an epoch, and
// fails the dataflow if one panics.
func (d *dataflow) guard(f func()) {
	err := func() (err error) {
		defer sqlerr.Contain(&err)
		f()
		return nil
	}()
	if err != nil {
		_ = d.fail(err) // the fault is the dataflow's own
	}
}

// guardedCache is a dataflow's state under guard.
type guardedCache struct {
	owner *dataflow
	cache state.Cache
}

func (c guardedCache) Save(b *state.Batch) { c.owner.guard(func() { c.cache.Save(b) }) }
func (c guardedCache) Evict()              { c.owner.guard(c.cache.Evict) }

func (c guardedCache) Usage() (u state.Usage) {
	c.owner.guard(func() { u = c.cache.Usage() })
	return u
}
