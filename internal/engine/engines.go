package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/engines"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// market implements planner.Market for one statement.
type market struct {
	*Engine
	ctx context.Context
}

func (m market) Offer(o *catalog.Object, p *plan.Plan) planner.Offer {
	offer := planner.Offer{Object: o, Spare: math.Inf(1)}
	if o == nil {
		offer.Engine = engines.Native{Workers: m.runtime.Workers()}
		offer.Slots, offer.Err = offer.Probe(m.ctx)
		if spare, known := m.tuner.Spare(p); known {
			offer.Spare = spare
		}
		return offer
	}
	var err error
	offer.Engine, offer.Terms, err = engines.New(m.host, o.EngineOptions)
	probe := m.jobs.Probe(m.ctx, o)
	if offer.Slots, offer.Err = probe.Slots, cmp.Or(err, probe.Err); offer.Capacity > 0 {
		offer.Spare = offer.Capacity * float64(probe.Free) / float64(max(probe.All, 1))
	}
	return offer
}

func (m market) RoundTrip(o *catalog.Object) time.Duration {
	if probe, _ := m.jobs.LastProbe(o.ID); probe.Err == nil {
		return probe.RoundTrip
	}
	return 0
}

func (e editor) createEngine(stmt *ast.CreateEngine) error {
	o, err := e.define(stmt)
	if o == nil || err != nil {
		return err
	}
	if err := e.jobs.Probe(context.Background(), o).Err; err != nil {
		e.warn(sqlerr.New(sqlerr.Warning, "%s", sqlerr.From(err).Message).WithHint("No view can be created on the engine until it answers; hw.engines shows how it is."))
	}
	return nil
}

func (e *Engine) noteChoice(view *catalog.Object) {
	if choice := view.Choice; choice.Action != "" {
		e.runtime.Decide(flow.Decision{View: e.runtime.Catalog().Label(view), Action: choice.Action, Reason: choice.Reason})
	}
}

// startJob waits until a new view's engine has taken its job, and drops the view if it does not.
func (s *sqlSession) startJob(ctx context.Context, view *catalog.Object) error {
	if s.noteChoice(view); view.Job == nil {
		return nil
	}
	r, err := s.jobs.Await(ctx, view, func(engines.Status) bool { return true })
	if err = cmp.Or(err, r.Err); err != nil {
		return errors.Join(err, s.runtime.Abandon(view.ID))
	}
	return nil
}

// flushJobs waits, view by view, until the results of what the server has fed other engines are in.
// A job that is in trouble is passed over with a warning.
func (s *sqlSession) flushJobs(ctx context.Context) error {
	c, fed := s.runtime.Catalog(), time.Now()
	hasJob := func(o *catalog.Object) bool { return o.Job != nil }
	for _, o := range c.Objects() {
		if !hasJob(o) || o.Transient {
			continue
		}
		if slices.ContainsFunc(c.Upstream(o)[1:], hasJob) { // whose results it has only just been fed
			fed = time.Now()
		}
		r, err := s.jobs.Await(ctx, o, func(job engines.Status) bool { return job.Settled.After(fed) })
		if trouble := troubleOf(r.Status, r.Err); err == nil && trouble != "" && c.Allows(s.role(), o, catalog.Select) {
			s.warn(sqlerr.New(sqlerr.Warning, "FLUSH did not wait for the job of %q: %s", c.Label(o), trouble))
		}
		if err == nil {
			err = s.runtime.Flush(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func troubleOf(job engines.Status, err error) string {
	if err != nil {
		return sqlerr.From(err).Message
	}
	return job.Error
}

// view adds a row of hw.views.
func (r report) view(d flow.DataflowStatus, troubles map[plan.ID]string) {
	o := d.Object
	engine, status, failure := engines.NativeName, string(d.Condition), cmp.Or(d.Error, failureOnNodes(&r.cluster, o))
	var job engines.Status
	if o.Job != nil {
		latest := r.jobs.Report(o.Job)
		if engine, job = r.catalog.Label(r.catalog.Get(o.Job.Engine)), latest.Status; d.Condition != flow.Failed {
			status, failure = string(job.State), cmp.Or(troubleOf(job, latest.Err), r.troubleOfParts(o.Job, troubles))
		}
	}
	r.add(r.name(o), text(engine), text(status), float(d.Progress), integer(d.Rows), optional(failure), optional(job.ID), r.readsOf(o.Job))
}

// readsOf names the feeds of a job, and the sources that its engine reads itself.
func (r report) readsOf(job *plan.Job) cell {
	if job == nil {
		return null
	}
	var names []string
	for _, id := range slices.Concat(job.Parts[1:], job.Reads) {
		if o := r.catalog.Get(id); !r.hidden(o) && !slices.Contains(names, r.catalog.Label(o)) {
			names = append(names, r.catalog.Label(o))
		}
	}
	return array(types.Text, len(names), func(i int) cell { return text(names[i]) })
}

func (r report) troubleOfParts(job *plan.Job, troubles map[plan.ID]string) (trouble string) {
	for _, id := range job.Parts {
		trouble = cmp.Or(trouble, troubles[id], failureOnNodes(&r.cluster, r.catalog.Get(id)))
	}
	return trouble
}

// troublesOf returns the error of each source and dataflow.
func troublesOf(status *flow.Status) map[plan.ID]string {
	all := map[plan.ID]string{}
	for _, s := range status.Sources {
		all[s.ID] = s.Error
	}
	for _, d := range status.Dataflows {
		all[d.Object.ID] = d.Error
	}
	return all
}

func (r report) engines(workers int, nodes []planner.Site) {
	r.add(text(engines.NativeName), text(engines.NativeName), text("online"), null, null, null, integer(int64(workers)), null, float(0), null, null)
	for _, o := range r.catalog.Objects() {
		if o.Kind != catalog.Engine || !r.catalog.Allows(r.role, o, catalog.Usage) && !r.catalog.ActsAs(r.role, catalog.MonitorID) {
			continue
		}
		_, terms, _ := engines.New(r.host, o.EngineOptions) // a probe has the error
		probe, known := r.jobs.LastProbe(o.ID)
		status, away := "online", !known || probe.Err != nil
		if away {
			status, probe.RoundTrip = "offline", 0
		}
		r.add(r.name(o), text(terms.Type), text(status), optional(terms.Region), nullIf(terms.Capacity == 0, float(terms.Capacity)), float(terms.Price),
			nullIf(away, integer(int64(probe.All))), nullIf(away, integer(int64(probe.Free))), milliseconds(probe.RoundTrip),
			coordinate(planner.Locate(o.Name, terms.Region, probe.RoundTrip, nodes).Coord), optional(troubleOf(engines.Status{}, probe.Err)))
	}
}
