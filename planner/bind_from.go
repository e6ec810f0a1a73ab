package planner

import (
	"cmp"
	"slices"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// item is a bound part of a FROM clause.
type item struct {
	node *node
	scope
}

func (b *binder) from(list []ast.TableExpr) item {
	if len(list) == 0 {
		return item{node: b.newNode(&values{rows: [][]*plan.Expr{nil}}, nil)}
	}
	all := b.tableExpr(list[0])
	for _, next := range list[1:] {
		all = b.crossJoin(all, b.tableExpr(next))
	}
	return all
}

func (b *binder) tableExpr(e ast.TableExpr) item {
	switch e := e.(type) {
	case *ast.TableRef:
		return b.tableRef(e)
	case *ast.Subquery:
		return aliased(nowhere, b.typedQuery(e.Query), "", "", e.Alias)
	case *ast.TableFunction:
		return aliased(e.Call, b.tableFunction(e), "", e.Call.Name, e.Alias)
	default:
		return b.join(e.(*ast.Join))
	}
}

func aliased(at positioned, r relation, schema, name string, alias ast.Alias) item {
	if alias.Name != "" {
		schema, name = "", alias.Name
	}
	return item{node: r.node, scope: scopeOf(schema, name, renamed(at, name, r.outputs, alias.Columns))}
}

func (b *binder) tableRef(ref *ast.TableRef) item {
	return aliased(ref.Name, b.relation(ref.Name), cmp.Or(ref.Name.Schema, catalog.PublicSchema), ref.Name.Name, ref.Alias)
}

// relation binds the name of a CTE or a stored object. A CTE is bound anew for
// each use; lowering makes one operator of those that come out equal.
func (b *binder) relation(name ast.Name) relation {
	for cte := b.ctes; cte != nil && name.Schema == ""; cte = cte.outer {
		if cte.Name == name.Name {
			defer func(inner *cteScope) { b.ctes = inner }(b.ctes)
			b.ctes = cte.outer
			r := b.typedQuery(cte.Query)
			r.outputs = renamed(cte, cte.Name, r.outputs, cte.Columns)
			return r
		}
	}
	o := b.object(name)
	switch {
	case o.Kind == catalog.Sink:
		refusef(name, sqlerr.WrongObjectType, "%q is a sink, and has no rows to read", o.Name)
	case o.Kind == catalog.Model:
		refuse(name, sqlerr.New(sqlerr.WrongObjectType, "%q is a model, and has no rows to read", o.Name).
			WithHint("Call predict, or read hw.models and hw.model_metrics."))
	case o.Kind == catalog.System && b.continuous:
		unsupported(name, "a continuous query on "+name.String(), "Read it with a plain SELECT.")
	case o.Nodes != nil && !b.continuous:
		unsupported(name, "a plain SELECT from a source that edge nodes read", "Create a materialized view on it, and select from that.")
	}
	return b.scan(o)
}

// Find returns the object that a name refers to.
func (p *Planner) Find(name ast.Name) (o *catalog.Object, err error) {
	defer catch(&err)
	return p.object(name), nil
}

func (p *Planner) object(name ast.Name) *catalog.Object {
	o := p.Catalog.Find(name.Schema, name.Name)
	if o == nil && (name.Schema == "pg_catalog" || name.Schema == "information_schema") {
		unsupported(name, "schema "+name.Schema, "hw.sources, hw.views, hw.sinks and hw.models list what exists.")
	}
	if o == nil {
		refusef(name, sqlerr.UndefinedTable, "relation %q does not exist", name.String())
	}
	return o
}

func (b *binder) scan(o *catalog.Object) relation {
	op := &scan{object: o}
	var r relation
	for i, f := range o.Fields {
		if op.fields = append(op.fields, b.newColumn(f.Name, f.Type)); i < len(o.Visible()) {
			r.outputs = append(r.outputs, output{name: f.Name, id: op.fields[i]})
		}
	}
	var key []columnID
	for _, k := range o.Key {
		key = append(key, op.fields[k])
	}
	for _, id := range op.fields {
		b.keyOf[id] = key
	}
	r.node = b.newNode(op, nil, op.fields...)
	return r
}

func (b *binder) crossJoin(left, right item) item {
	for _, t := range right.tables {
		if t.name != "" && slices.ContainsFunc(left.tables, func(other table) bool { return other.name == t.name }) {
			refusef(nowhere, sqlerr.DuplicateAlias, "table name %q specified more than once", t.name)
		}
	}
	return item{
		node:  b.newNode(&join{}, []*node{left.node, right.node}),
		scope: scope{tables: slices.Concat(left.tables, right.tables), columns: slices.Concat(left.columns, right.columns)},
	}
}

// join binds an inner join as a filter over a cross join. Pushdown then gives
// the join its conditions, whether they stood in ON or in WHERE.
func (b *binder) join(e *ast.Join) item {
	if e.Kind != ast.InnerJoin {
		at := nowhere
		if e.On != nil {
			at = ast.Pos(e.On.Position())
		}
		unsupported(at, "an outer join", "Use an inner join.")
	}
	left, right := b.tableExpr(e.Left), b.tableExpr(e.Right)
	joined := b.crossJoin(left, right)
	if e.On != nil {
		joined.node = b.filter(joined.node, b.condition(e.On, exprContext{scope: joined.scope, clause: "JOIN/ON"}))
	}
	using := e.Using
	for _, c := range left.columns {
		if e.Natural && len(named(right.columns, c.name)) > 0 {
			using = append(using, c.name)
		}
	}
	var merged []output
	for _, name := range using {
		if len(named(merged, name)) > 0 {
			refusef(nowhere, sqlerr.DuplicateColumn, "column name %q appears more than once in USING clause", name)
		}
		pair := []*plan.Expr{b.ref(usingColumn(left, name, "left")), b.ref(usingColumn(right, name, "right"))}
		joined.node = b.filter(joined.node, b.operator(nowhere, "=", pair...))
		b.unify(nowhere, "JOIN/USING", pair)
		var ids []columnID
		joined.node, ids = b.project(joined.node, []string{name}, pair[:1])
		merged = append(merged, output{name: name, id: ids[0]})
	}
	joined.columns = append(merged, slices.DeleteFunc(joined.columns, func(c output) bool { return slices.Contains(using, c.name) })...) //nolint:gocritic // the merged columns come first
	return joined
}

func usingColumn(side item, name, which string) columnID {
	found := named(side.columns, name)
	if len(found) == 0 {
		refusef(nowhere, sqlerr.UndefinedColumn, "column %q specified in USING clause does not exist in %s table", name, which)
	}
	if len(found) > 1 {
		refusef(nowhere, sqlerr.AmbiguousColumn, "common column name %q appears more than once in %s table", name, which)
	}
	return found[0].id
}

func (b *binder) filter(input *node, condition *plan.Expr) *node {
	return b.newNode(&filter{conditions: []*plan.Expr{condition}}, []*node{input})
}

// project returns a column for each expression, and computes those that are not one already.
func (b *binder) project(input *node, names []string, exprs []*plan.Expr) (*node, []columnID) {
	op, ids := new(project), make([]columnID, len(exprs))
	var added []columnID
	for i, e := range exprs {
		if ids[i] = e.Column; e.Op != plan.OpColumn {
			ids[i] = b.newColumn(names[i], e.Type)
			op.computed, added = append(op.computed, computed{id: ids[i], expr: e}), append(added, ids[i])
		}
	}
	if len(added) == 0 {
		return input, ids
	}
	return b.newNode(op, []*node{input}, added...), ids
}
