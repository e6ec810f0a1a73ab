package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/planner"
	"github.com/headwater-sql/headwater/planner/placement"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/session"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// createRunning creates an object that runs from then on, and so cannot be rolled back.
func (s *sqlSession) createRunning(ctx context.Context, command string, stmt ast.Definition) (*session.Result, error) {
	if err := cmp.Or(s.requireWritable(command), s.standAlone(ctx, command)); err != nil {
		return nil, err
	}
	p, head := s.planner(nil), stmt.Head()
	p.Prepare = func(source connectors.FullSource) (connectors.Preparation, error) {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		found, err := source.Prepare(ctx)
		return found, connectors.Failure(err)
	}
	twins := &releaser{sqlSession: s}
	p.Release = func(twin planner.Twin) (key, model []byte, err error) { return twins.release(ctx, twin) }
	if home, err := p.Home(head.Name); err == nil {
		switch o := p.Catalog.At(catalog.Address{Space: catalog.Table, Schema: home, Name: head.Name.Name}); {
		case o == nil:
		case head.IfNotExists:
			return done(command), s.unlessExists(head, o, o.Duplicate())
		default:
			p.Replacing = o.ID
		}
	}
	o, err := p.Define(stmt, s.host)
	if err != nil {
		return nil, err
	}
	o.MySQL = s.settings.values[dialectSetting] == "mysql"
	if err := cmp.Or(s.mayPin(o), s.warnOfOverload(p, o)); err != nil {
		return nil, err
	}
	if o.Privacy != nil && mixesRows(p.Catalog.Upstream(o)) {
		s.warnOfMixing("train", o)
	}
	if err := s.noteModel(p, o); err != nil {
		return nil, err
	}
	old := p.Catalog.At(o.Address())
	if err := twins.pay(ctx, command, o, old); err != nil {
		return nil, err
	}
	if old != nil && head.OrReplace {
		return done(command), s.replace(ctx, old, o)
	}
	if old == nil {
		if err := s.probe(ctx, o); err != nil {
			return nil, err
		}
		if err := s.payForNoise(ctx, o); err != nil {
			return nil, err
		}
	} else if o.Plan != nil && o.Plan.Noise != nil { // or it might yet run, unpaid, if the other were dropped just now
		return done(command), s.unlessExists(head, o, o.Duplicate())
	}
	grantDefaults(p.Catalog, o)
	return done(command), s.unlessExists(head, o, s.launch(ctx, o))
}

// mayPin keeps just any role from holding back the output of all sinks.
func (s *sqlSession) mayPin(o *catalog.Object) error {
	if o.SharedInterval() == 0 || s.catalog().ActsAs(s.role(), catalog.AdminID) {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to set checkpoint_interval").
		WithHint("All views and sinks share the server's checkpoints, so only superusers and members of hw_admin may. max_latency shortens them.")
}

// warnOfOverload says so if no placement keeps a new object within the nodes' capacity.
func (s *sqlSession) warnOfOverload(p *planner.Planner, o *catalog.Object) error {
	limited := func(site planner.Site) bool { return site.Capacity != placement.Load{} }
	if !o.ReadsNodes() || p.Observer == nil || !slices.ContainsFunc(p.Observer.Sites(0), limited) {
		return nil
	}
	placed, err := p.Place(o, p.Replacing)
	for _, shortfall := range placed.Shortfalls {
		s.warn(sqlerr.New(sqlerr.Warning, "%s", shortfall).WithHint("The node would fall behind. EXPLAIN VIEW shows the estimates, and which rates are only assumed."))
	}
	return err
}

// unlessExists passes on the error of a CREATE, unless IF NOT EXISTS excuses it.
func (s *sqlSession) unlessExists(head ast.Create, o *catalog.Object, err error) error {
	if duplicate := sqlerr.From(o.Duplicate()); head.IfNotExists && sqlerr.Is(err, duplicate.Code) {
		s.notice("%s, skipping", duplicate.Message)
		return nil
	}
	return err
}

// launch creates an object, and tells the client what it may not expect.
func (s *sqlSession) launch(ctx context.Context, o *catalog.Object) error {
	backfilled, err := s.runtime.Create(ctx, o)
	if err != nil {
		return err
	}
	if backfilled {
		s.noteBackfill(o)
	}
	return s.startJob(ctx, o)
}

func (s *sqlSession) noteBackfill(o *catalog.Object) {
	if slices.ContainsFunc(o.Plan.Nodes, func(n plan.Node) bool { return n.Predict != nil }) {
		s.notice("predict judged the rows that had already arrived with the present model, which may have learned from them")
	}
}

// inherit gives a view that is to replace another all that belongs to the name.
func inherit(old, next *catalog.Object) error {
	if old.Kind != next.Kind {
		return sqlerr.New(sqlerr.WrongObjectType, "%q is not a %s", old.Name, next.Kind)
	}
	next.Owner, next.Grants, next.Comments = old.Owner, old.Grants, maps.Clone(old.Comments)
	maps.DeleteFunc(next.Comments, func(c int, _ string) bool {
		return c > 0 && (c > len(next.Fields) || next.Fields[c-1].Name != old.Fields[c-1].Name)
	})
	return nil
}

// inputsOf returns what the server reads for a view: itself or, for its job, through feeds.
func inputsOf(view *catalog.Object) []plan.Input {
	inputs := slices.Clone(view.Plan.Inputs)
	for _, part := range view.NewParts {
		if part.Plan != nil {
			inputs = append(inputs, part.Plan.Inputs...)
		}
	}
	return slices.DeleteFunc(inputs, func(in plan.Input) bool { return in.Relation == catalog.GivenID })
}

// checkHistory keeps a replacement from silently lacking the rows that cannot be read again.
func checkHistory(c *catalog.Catalog, view *catalog.Object) error {
	for _, in := range inputsOf(view) {
		if o := c.Get(in.Relation); !view.FromNow && o.Kind == catalog.Source && o.Connector.Fleeting && !o.Stored() {
			return sqlerr.New(sqlerr.ObjectNotInRequiredState, "cannot replace %q: the history of source %q cannot be read again", view.Name, o.Name).
				WithHint("Give backfill = false to start from now.")
		}
	}
	return nil
}

// replace puts a new materialized view in the place of an old one.
func (s *sqlSession) replace(ctx context.Context, old, next *catalog.Object) error {
	if err := cmp.Or(inherit(old, next), s.catalog().RequireOwner(s.role(), old), checkHistory(s.catalog(), next)); err != nil {
		return err
	}
	if err := s.payForNoise(ctx, next); err != nil {
		return err
	}
	inputs := inputsOf(next)
	backfilled, err := s.runtime.Replace(ctx, old, next, func() error {
		if slices.ContainsFunc(inputs, func(in plan.Input) bool { return in.Fragment != nil }) {
			if err := s.awaitNodes(ctx, next, inputs); err != nil {
				return err
			}
		}
		return s.awaitJob(ctx, old, next)
	})
	if err != nil {
		return err
	}
	if s.noteChoice(next); backfilled {
		s.noteBackfill(next)
	}
	if next.Job != nil && next.Job.Unsettled {
		s.notice("nothing tells when a job has caught up with Kafka, so %q may lack rows until it has", next.Name)
	}
	return nil
}

// awaitNodes returns once every edge node that feeds a view has sent what it holds. A
// node must be online both before and after the flush, which passes over the others.
func (s *sqlSession) awaitNodes(ctx context.Context, view *catalog.Object, inputs []plan.Input) error {
	before := s.hub.Online()
	if err := s.hub.Flush(ctx); err != nil {
		return err
	}
	status, err := s.runtime.Status(ctx)
	after := s.hub.Online()
	for _, node := range status.Nodes {
		_, was := before[node.Name]
		_, is := after[node.Name]
		if (!was || !is) && slices.ContainsFunc(inputs, func(in plan.Input) bool { return slices.Contains(node.Sources, in.Relation) }) {
			return sqlerr.New(sqlerr.ObjectNotInRequiredState, "cannot replace %q while edge node %q is offline", view.Name, node.Name).
				WithHint("The new view needs the node's history.")
		}
	}
	return err
}
