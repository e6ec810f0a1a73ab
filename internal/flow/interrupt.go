package flow

import (
	"context"
	"sync"
	"time"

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

// interrupters ends the epochs of single dataflows from outside the loop. An
// interrupted dataflow fails, so this is only for one that is to be dropped.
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
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, id := range ids {
		if cancel := in.byID[id]; cancel != nil {
			cancel(sqlerr.New(sqlerr.QueryCanceled, "it was interrupted in order to be dropped"))
			delete(in.byID, id)
		}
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
