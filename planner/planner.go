// Package planner turns statements into plans. It is not offered as a Go API.
//
// It works in three steps. The binder resolves names and types, and builds a
// logical plan in which every column has a number of its own. Rewrites improve
// that plan and keep its meaning. Lowering then chooses operators, works out
// watermarks, and cuts off the fragments that edge nodes run.
package planner

import (
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// Planner plans one statement.
type Planner struct {
	Catalog *catalog.Catalog
	// Viewpoint decides what names mean, and what the statement may use.
	Viewpoint catalog.Viewpoint
	Zone      *time.Location
	// Parameters has the type of $1, $2 and so on.
	Parameters []types.Type
	// Arguments has their values. Without them the statement is only being
	// described, and planning fills in the Parameters that are missing or Unknown.
	Arguments []*column.Vector
	// Describing is set when there are no Arguments yet.
	Describing bool

	// Observer may be nil. Replacing is the view whose place the statement's is to take, if any.
	Observer  Observer
	Replacing plan.ID
	// Market is needed for a view that is not to run in the server.
	Market Market
	// Prepare calls a new source's method of that name. Without it, no source is asked.
	Prepare func(connectors.FullSource) (connectors.Preparation, error)
	// Release returns a twin's encoded key, and its model in the form that a source may replay.
	Release func(Twin) (key, model []byte, err error)

	// uses has the objects that the statement has named so far.
	uses []catalog.Use
	// open is set while a plan is made that takes its arguments when it runs.
	open bool
	// view is set while the query of a plain view, or a part of a routine, is bound.
	view *catalog.Object
	// leaving is set while a view is planned that has outgrown the server.
	leaving bool
	// frame is set while the body of a function is bound.
	frame *frame
	// keepsText is set while a plain view or a function is defined, whose query will be planned at each use.
	keepsText bool
}

// mode is the way a plan will run.
type mode struct {
	// continuous is set for a view, sink, model or subscription.
	continuous bool
	// onClose is EMIT ON WINDOW CLOSE.
	onClose bool
	// inCloud keeps edge nodes from doing more than read.
	inCloud bool
	// onNodes has them run the whole plan.
	onNodes bool
	// lookups makes each row of a stream meet stored rows only once.
	lookups  bool
	delivery catalog.Delivery
	// ttl is state_ttl in microseconds, or 0.
	ttl int64
}

// Query plans a one-shot query.
func (p *Planner) Query(q *ast.Query) (_ *plan.Plan, err error) {
	defer catch(&err)
	b := p.newBinder(mode{})
	r := b.typedQuery(q)
	physical := b.finish(r)
	for _, out := range r.outputs {
		physical.Origins = append(physical.Origins, b.origins[out.id])
	}
	return physical, nil
}

// Reusable plans a query for any arguments of its Parameters, which must all have types. It
// returns nil unless the plan only looks rows up: any other may gain from knowing the values,
// and takes long enough to be planned each time.
func (p *Planner) Reusable(q *ast.Query) *plan.Plan {
	p.open = true
	physical, err := p.Query(q)
	if err != nil || slices.ContainsFunc(physical.Inputs, func(in plan.Input) bool { return in.Lookup == nil || len(in.Lookup.Keys[0]) == 0 }) {
		return nil
	}
	return physical
}

// Types resolves the names of types.
func Types(names []ast.TypeName) (resolved []types.Type, err error) {
	defer catch(&err)
	for _, name := range names {
		resolved = append(resolved, resolveType(name))
	}
	return resolved, nil
}

// Values plans a row of expressions, each assigned to a type, as the arguments of EXECUTE are.
func (p *Planner) Values(list []ast.Expr, to []types.Type) (_ *plan.Plan, err error) {
	defer catch(&err)
	b := p.newBinder(mode{})
	s := selection{node: b.from(nil).node}
	for i, e := range list {
		bound := b.expr(e, exprContext{clause: "EXECUTE parameters"})
		converted := b.convert(bound, to[i], udf.Assignment)
		if converted == nil {
			refusef(e, sqlerr.DatatypeMismatch, "parameter $%d of type %s cannot be coerced to the expected type %s", i+1, bound.Type.Kind, to[i].Kind)
		}
		s.exprs = append(s.exprs, converted)
	}
	return b.finishPart(s), nil
}

// Subscribe returns the table or view that a subscription follows. For a query or
// a source, that is a transient view which the caller is to create.
func (p *Planner) Subscribe(s *ast.Subscribe) (o *catalog.Object, err error) {
	defer catch(&err)
	d := definition{binder: p.newBinder(mode{continuous: true, onClose: s.EmitOnClose}), given: s.Options}
	durable, err := DurableOptions(s)
	check(nowhere, err)
	var r relation
	if s.Query != nil {
		r = d.typedQuery(s.Query)
	} else if o = p.permitted(s.Relation, catalog.Select); o.Stored() {
		return o, nil
	} else {
		r = d.relation(s.Relation)
	}
	if durable != nil {
		unsupported(nowhere, "a durable subscription to rows that are not stored", "Create a materialized view, and subscribe to that.")
	}
	physical := d.finish(r)
	database := p.Catalog.Get(catalog.DatabaseID)
	if err := p.Catalog.Require(p.Viewpoint.Role, database, catalog.Temporary); err != nil {
		refuse(nowhere, sqlerr.From(err).WithHint("Subscribing to a query or a source makes a temporary view, and so takes the privilege TEMPORARY."))
	}
	return &catalog.Object{
		Brief: !p.Catalog.ActsAs(p.Viewpoint.Role, catalog.AdminID), Kind: catalog.View, Name: "subscription", Transient: true,
		Fields: physical.Fields(), Plan: physical, Uses: p.uses,
	}, nil
}

// finish rewrites and lowers a bound query.
func (b *binder) finish(r relation) *plan.Plan {
	if b.Describing {
		for i, t := range b.Parameters {
			if t.Kind == types.Unknown {
				b.Parameters[i] = types.Text.Type()
			}
		}
	}
	root := b.rewrite(r)
	noise := b.priceNoise(root)
	if b.continuous && !b.lookups && !b.onNodes && b.ttl == 0 && b.aggregateEarly(root) {
		pruneColumns(root, r.ids())
	}
	physical := b.lower(root, r)
	physical.Shares, physical.Noise = b.Shares(), noise
	return physical
}

func (b *binder) rewrite(r relation) *node {
	root := b.unnestSubqueries(r.node)
	b.spendOnPushdown(root)
	root = pushDownFilters(root, nil)
	root = b.orderJoins(root)
	root = b.hoistPredictions(root)
	pruneColumns(root, r.ids())
	return root
}
