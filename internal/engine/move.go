package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/internal/tune"
	"github.com/headwater-sql/headwater/planner"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// KeepMoving moves the views that outgrow the server to other engines, one at a time, until ctx ends.
func (e *Engine) KeepMoving(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case grown := <-e.tuner.Outgrown():
			if view := e.runtime.Catalog().Get(grown.View); view != nil && view.AutoEngine && view.Job == nil {
				e.move(ctx, view, grown)
			}
		}
	}
}

func (e *Engine) move(ctx context.Context, old *catalog.Object, grown tune.Outgrowth) {
	c := e.runtime.Catalog()
	say := func(action, format string, args ...any) {
		e.runtime.Decide(flow.Decision{View: c.Label(old), Action: action, Reason: fmt.Sprintf(format, args...)})
	}
	const stay = "stay in the server"
	p := &planner.Planner{Catalog: c, Observer: observer{e, ctx, map[string]bool{}}, Market: market{e, ctx}}
	m, err := p.Move(old, grown.Rate, e.host)
	switch {
	case err != nil:
		say(stay, "%s; but %s", grown.Reason, sqlerr.From(err).Message)
		return
	case m.Obstacle != "":
		say(stay, "%s; but a move might not be exact, since %s. For a second view, run: %s", grown.Reason, m.Obstacle, m.Beside)
		return
	}
	next, engine := m.View, c.Label(c.Get(m.View.Job.Engine))
	check := func() error { return cmp.Or(e.runtime.CheckSeamless(ctx, old, next), e.checkRelief(next, grown)) }
	if err = cmp.Or(inherit(old, next), check()); err == nil {
		say("begin to move to engine "+engine, "%s; %s", grown.Reason, next.Choice.Reason)
		_, err = e.runtime.Replace(ctx, old, next, func() error {
			if err := check(); err != nil {
				return err
			}
			return cmp.Or(e.awaitJob(ctx, old, next), check())
		})
	}
	if err == nil {
		say("run on engine "+engine, "its job has caught up, and has taken over")
	} else if ctx.Err() == nil {
		say(stay, "%s; but the move to engine %s was given up: %s. To move it all the same, run: %s", grown.Reason, engine, sqlerr.From(err).Message, m.Instead)
	}
}

// checkRelief demands that to feed a job has shown itself to be much cheaper than to do its work.
func (e *Engine) checkRelief(view *catalog.Object, grown tune.Outgrowth) error {
	const worthwhile = 0.5
	for i := 1; i < len(view.Parts()); i++ {
		if cost := e.tuner.Status(view.Parts()[i]).RowCost; cost > worthwhile*grown.RowCost {
			return sqlerr.New(sqlerr.InsufficientResources, "to feed the job would still cost the server %v a row", time.Duration(cost*float64(time.Second)))
		}
	}
	return nil
}

const (
	// A job has caught up once it takes no longer than shortLag, or than some of its checkpoints, to give
	// the results of all that it has been fed. After mostLaps it is taken as it is.
	shortLag, lagCheckpoints, mostLaps = 15 * time.Second, 6, 8
	// troublePatience is how long a new job may be in trouble before it is given up.
	troublePatience = 30 * time.Second
)

// awaitJob returns once a view that is to replace another has the results of its job, if it has one.
func (e *Engine) awaitJob(ctx context.Context, old, view *catalog.Object) error {
	for lap := 0; view.Job != nil && lap < mostLaps; lap++ {
		began := time.Now()
		if err := e.runtime.FlushOnly(ctx, view.Parts()[1:]...); err != nil {
			return err
		}
		interval, err := e.awaitSettling(ctx, old, view)
		if err == nil {
			err = e.runtime.FlushOnly(ctx, view.Parts()[0], view.ID)
		}
		if err != nil || time.Since(began) < max(shortLag, lagCheckpoints*interval) {
			return err
		}
	}
	return nil
}

// awaitSettling waits for the results of what a job has been fed so far, and returns its checkpoint interval.
func (e *Engine) awaitSettling(ctx context.Context, old, view *catalog.Object) (time.Duration, error) {
	for fed, well := time.Now(), time.Now(); ; {
		r, err := e.jobs.Next(ctx, view)
		switch {
		case err != nil || r.Err != nil:
			return 0, cmp.Or(err, r.Err)
		case r.At.IsZero() || e.runtime.Catalog().Get(old.ID) != old:
			return 0, sqlerr.New(sqlerr.SerializationFailure, "materialized view %q, or something that it needs, has just been changed or dropped", old.Name)
		case r.Settled.After(fed):
			return r.Settings.CheckpointInterval, nil
		case r.Error == "":
			well = r.At
		case r.At.Sub(well) > troublePatience:
			return 0, sqlerr.New(sqlerr.IOError, "%s", r.Error)
		}
	}
}
