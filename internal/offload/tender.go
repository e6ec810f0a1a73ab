package offload

import (
	"errors"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/engines"
	"github.com/headwater-sql/headwater/internal/backoff"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/internal/tune"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func retries() backoff.Pauses { return backoff.Pauses{First: tendEvery, Longest: 10 * time.Second} }

// tender looks after one job, from its start to its removal. It is the job's engines.Memo.
type tender struct {
	*Supervisor
	entry entry
	tuner tune.Job
	// hurry cuts a pause short.
	hurry chan struct{}
	// report is guarded by the supervisor's lock.
	report Report
}

func (t *tender) Load() []byte { return t.entry.Memo }

func (t *tender) Store(memo []byte) error {
	t.entry.Memo = memo
	return t.enter(t.entry.Job.UID, &t.entry)
}

// view returns the one that has the job, or nil. It has the ID that it had, unless it has just replaced another.
func (t *tender) view(had plan.ID) *catalog.Object {
	c := t.runtime.Catalog()
	if view := c.Get(had); hasJob(view, &t.entry.Job) {
		return view
	}
	objects := c.Objects()
	if at := slices.IndexFunc(objects, func(o *catalog.Object) bool { return hasJob(o, &t.entry.Job) }); at >= 0 {
		return objects[at]
	}
	return nil
}

func (t *tender) run() {
	view := t.view(0)
	if view != nil {
		t.entry.Job = *view.Job
	}
	engine, terms, err := engines.New(t.host, t.entry.Engine)
	for err != nil { // the server's file roots have changed, which only a restart can mend
		if t.publish(Report{Status: engines.Status{State: engines.Retrying}, Err: err, At: time.Now()}); !t.pause(tendEvery) {
			return
		}
	}
	runner := engine.Attach(t.entry.Job, t)
	// No job starts or ends for a change of the catalog that a crash could undo.
	if t.runtime.Checkpoint(t.life) != nil {
		return
	}
	for pauses := retries(); view != nil; view = t.view(view.ID) {
		if t.tend(runner, view, terms) {
			pauses.Reset()
		}
		select {
		case <-time.After(pauses.Next()):
		case <-t.hurry:
		case <-t.life.Done():
			return
		}
	}
	if t.runtime.Checkpoint(t.life) == nil {
		t.remove(runner)
	}
}

// tend reports whether all is well.
func (t *tender) tend(runner engines.Runner, view *catalog.Object, terms engines.Terms) bool {
	r, before := Report{At: time.Now()}, t.Report(view.Job)
	if cause, err := t.runtime.Failure(t.life, view.ID); err != nil {
		return false
	} else if cause != nil { // nothing would take its results
		if t.runtime.Checkpoint(t.life) == nil {
			_ = runner.Halt(t.life) // it is tried again, for as long as the view exists
		}
		r.ID, r.Err = before.ID, cause
		t.publish(r)
		return false
	}
	probe, known := t.LastProbe(view.Job.Engine)
	if engine := t.runtime.Catalog().Get(view.Job.Engine); !known && engine != nil {
		probe = t.Probe(t.life, engine)
	}
	before.Settings = runner.Settings()
	label := t.runtime.Catalog().Label(view)
	decide := func(action, reason string) {
		t.runtime.Decide(flow.Decision{View: label, Action: action, Reason: reason})
	}
	fed, err := t.runtime.Given(t.life, view.Parts()[1:]...)
	if err != nil {
		return false
	}
	want := t.tuner.Step(tune.JobReading{
		View: view, At: r.At, Status: before.Status, Fed: fed,
		First: min(terms.SlotsFor(view.Job.Rate, probe.Slots), max(probe.Free, 1)), Free: probe.Free, Affordable: affordable(view.Job, terms),
	}, decide)
	r.Status, r.Err = runner.Tend(t.life, want)
	r.Tuning = t.tuner.Status()
	if t.life.Err() != nil {
		return false
	}
	if r.Did != "" {
		decide(r.Did, r.Why)
	}
	if r.Err != nil {
		r.State = engines.Retrying
		if before.Err == nil || before.Err.Error() != r.Err.Error() {
			t.log.Warn("cannot run the job of a view", "view", label, "cause", r.Err)
		}
	}
	if _, final := errors.AsType[*connectors.StopError](r.Err); final && hasJob(t.runtime.Catalog().Get(view.ID), view.Job) {
		_ = t.runtime.Fail(t.life, view.ID, sqlerr.From(r.Err)) // it fails only if the server is stopping
	}
	t.publish(r)
	return r.Err == nil
}

// affordable returns how many slots a job's budget pays for, and at least one.
func affordable(job *plan.Job, terms engines.Terms) int {
	if job.Budget == 0 || terms.Price == 0 {
		return catalog.MostParallelism
	}
	const rounding = 1e-9
	return int(max(min(job.Budget/terms.Price+rounding, catalog.MostParallelism), 1))
}

func (t *tender) publish(r Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.changed)
	t.report, t.changed = r, make(chan struct{})
}

// remove keeps trying, also after a restart, until the engine says that the job is gone.
func (t *tender) remove(runner engines.Runner) {
	for pauses, warned := retries(), false; ; {
		err := runner.Remove(t.life)
		if err == nil {
			if err = t.enter(t.entry.Job.UID, nil); err == nil {
				break
			}
		}
		if pauses.Exhausted() && !warned {
			warned = true
			t.log.Warn("cannot end the job of a view that was dropped; trying on", "job", t.entry.Job.UID, "cause", err)
		}
		if !pauses.Wait(t.life) {
			return
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.tenders, t.entry.Job.UID)
}
