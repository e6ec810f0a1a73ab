package engine

import (
	"context"
	"slices"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/session"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

var explainFields = textFields("QUERY PLAN")

func (s *sqlSession) explain(ctx context.Context, stmt *ast.Explain, args []*column.Vector) (*session.Result, error) {
	p := s.planner(args)
	o, continuous, err := s.explained(p, stmt)
	if err != nil {
		return nil, err
	}
	lines := append(p.Explain(o.Plan, continuous, o.Nodes), p.ExplainJob(o, func(feed *plan.Plan) *plan.Plan { return withPresentNames(feed, p.Catalog) })...)
	if o.Kind == catalog.Model {
		if lines, err = p.ExplainModel(o, lines); err != nil {
			return nil, err
		}
	}
	switch {
	case stmt.Analyze:
		lines, err = s.analyze(ctx, stmt.View)
	case continuous && !stmt.NoCosts && p.Observer != nil:
		lines, err = appendPlacement(lines, p, o)
	}
	if err != nil {
		return nil, err
	}
	rows := newRows(explainFields)
	for _, line := range lines {
		rows.add(text(line))
	}
	return rows.result("EXPLAIN"), nil
}

// appendPlacement adds where an object's fragments and sub-joins run.
func appendPlacement(lines []string, p *planner.Planner, o *catalog.Object) ([]string, error) {
	placed, err := p.Place(o, o.ID)
	if err != nil {
		return nil, err
	}
	joins, err := p.PlaceJoins(o, o.ID)
	return slices.Concat(lines, placed.Lines, joins, planner.ExplainEngine(o)), err
}

// explained returns the object that an EXPLAIN is about. For a query, it has only the plan.
func (s *sqlSession) explained(p *planner.Planner, stmt *ast.Explain) (o *catalog.Object, continuous bool, err error) {
	switch inner := stmt.Statement.(type) {
	case *ast.Query:
		physical, err := p.Query(inner)
		return &catalog.Object{Plan: physical}, false, err
	case *ast.Subscribe:
		o, err = p.Subscribe(inner)
	case ast.Definition:
		o, err = p.Define(inner, s.host)
	default:
		o, err = p.Find(stmt.View, catalog.Select)
	}
	if err != nil {
		return nil, false, err
	}
	if stmt.Statement == nil && (stmt.Analyze || !stmt.NoCosts) && concealsCounts(p.Catalog, s.role(), o) {
		return nil, false, sqlerr.New(sqlerr.InsufficientPrivilege, "only the owner of %s %q may see how many rows it takes in, since it adds noise to them", o.Kind, o.Name).
			WithHint("EXPLAIN (COSTS OFF) shows its plan.")
	}
	if o.Plan == nil {
		return nil, false, sqlerr.New(sqlerr.WrongObjectType, "%s %q has no plan", o.Kind, o.Name)
	}
	o = new(*o)
	o.Plan = withPresentNames(o.Plan, p.Catalog)
	return o, true, nil
}
