package planner

import (
	"slices"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

func (b *binder) selectClause(q *ast.Select, orderBy []ast.OrderKey) (selection, []sortKey) {
	from := b.from(q.From)
	if q.Where != nil {
		from.node = b.filter(from.node, b.condition(q.Where, exprContext{scope: from.scope, clause: "WHERE"}))
	}
	grouping := new(aggregate)
	c := exprContext{scope: from.scope, grouping: grouping}
	s := b.targets(from.node, q, c)
	order := b.orderKeys(s, orderBy, c)
	var having *plan.Expr
	if c.clause = "HAVING"; q.Having != nil {
		having = b.condition(q.Having, c)
	}
	if len(q.GroupBy) > 0 || len(grouping.calls) > 0 || having != nil {
		b.groupBy(grouping, q.GroupBy, s, from)
		above := append(places(s.exprs), (&sorting{keys: order}).expressions()...)
		if having != nil {
			above = append(above, &having)
		}
		if s.node = b.group(from.node, grouping, above); having != nil {
			s.node = b.filter(s.node, having)
		}
	}
	if q.Distinct {
		s = b.distinct(s, order)
	}
	return s, order
}

func (b *binder) targets(input *node, q *ast.Select, c exprContext) selection {
	s := selection{node: input}
	for _, target := range q.Targets {
		star, isStar := target.Expr.(*ast.Star)
		if !isStar {
			s.names, s.exprs = append(s.names, target.Name), append(s.exprs, b.expr(target.Expr, c))
		} else if len(q.From) == 0 {
			refusef(star, sqlerr.SyntaxError, "SELECT * with no tables specified is not valid")
		} else {
			for _, o := range c.visible(star.Pos, star.Schema, star.Relation) {
				s.names, s.exprs = append(s.names, o.name), append(s.exprs, b.at(star.Pos, b.ref(o.id)))
			}
		}
		if len(s.exprs) > maxColumns {
			refusef(target.Expr, sqlerr.ProgramLimitExceeded, "target lists can have at most %d entries", maxColumns)
		}
	}
	return s
}

func (b *binder) groupBy(grouping *aggregate, list []ast.Expr, s selection, from item) {
	for _, entry := range list {
		var e *plan.Expr
		// Unlike ORDER BY, a name means an input column first.
		if ref, ok := entry.(*ast.ColumnRef); !ok || len(named(from.columns, ref.Name)) == 0 {
			e = b.selectedColumn(s, entry, "GROUP BY")
		}
		if e == nil {
			e = b.typed(b.expr(entry, exprContext{scope: from.scope, clause: "GROUP BY"}))
		}
		if !readsOnly(e, from.node.columns) {
			refusef(entry, sqlerr.GroupingError, "aggregate functions are not allowed in GROUP BY")
		}
		requireComparable(entry, e)
		name := "key"
		if i := slices.IndexFunc(s.exprs, e.Equal); i >= 0 {
			name = s.names[i]
		}
		b.addKey(grouping, name, e)
	}
}

// addKey makes an expression a key, unless it is one, and returns the key's column.
func (b *binder) addKey(grouping *aggregate, name string, e *plan.Expr) columnID {
	if id := grouping.keyFor(e); id != 0 {
		return id
	}
	if e.Op == plan.OpColumn {
		name = b.fields[e.Column].Name
	}
	grouping.keys = append(grouping.keys, computed{id: b.newColumn(name, e.Type), expr: e})
	return len(b.fields) - 1
}

func (a *aggregate) keyFor(e *plan.Expr) columnID {
	if i := slices.IndexFunc(a.keys, func(key computed) bool { return key.expr.Equal(e) }); i >= 0 {
		return a.keys[i].id
	}
	return 0
}

// group makes the aggregate step, and restates the expressions above it in terms
// of its columns.
func (b *binder) group(input *node, grouping *aggregate, above []**plan.Expr) *node {
	for _, place := range above {
		*place = (*place).Replace(func(e *plan.Expr) *plan.Expr {
			id := grouping.keyFor(e)
			if id == 0 && e.Op == plan.OpColumn && slices.Contains(input.columns, e.Column) {
				id = b.dependentKey(grouping, e)
			}
			if id == 0 || e.Op == plan.OpConstant {
				return nil
			}
			return b.spelling(grouping, id)
		})
	}
	var ids []columnID
	for _, key := range grouping.keys {
		ids = append(ids, key.id)
	}
	for _, call := range grouping.calls {
		ids = append(ids, call.id)
	}
	return b.newNode(grouping, []*node{input}, ids...)
}

// dependentKey admits a column of a table whose primary key is grouped by.
func (b *binder) dependentKey(grouping *aggregate, column *plan.Expr) columnID {
	key := b.keyOf[column.Column]
	if len(key) == 0 || slices.ContainsFunc(key, func(id columnID) bool { return grouping.keyFor(b.ref(id)) == 0 }) {
		refusef(b.positions[column], sqlerr.GroupingError,
			"column %q must appear in the GROUP BY clause or be used in an aggregate function", b.fields[column.Column].Name)
	}
	return b.addKey(grouping, "", column)
}

// spelling returns a key's value for output. The executor keeps keys in a
// canonical form, 1.5 for 1.50, so where that differs min picks one of the
// spellings that the group really holds.
func (b *binder) spelling(grouping *aggregate, id columnID) *plan.Expr {
	field := b.fields[id]
	if !field.Type.Kind.HasVariants() {
		return b.ref(id)
	}
	key := grouping.keys[slices.IndexFunc(grouping.keys, func(key computed) bool { return key.id == id })]
	call := aggregateCall{function: udf.FindAggregate("min", []types.Kind{field.Type.Kind}), args: []*plan.Expr{key.expr}}
	if i := slices.IndexFunc(grouping.calls, call.same); i >= 0 && b.fields[grouping.calls[i].id].Type == field.Type {
		return b.ref(grouping.calls[i].id)
	}
	call.id = b.newColumn(field.Name, field.Type)
	grouping.calls = append(grouping.calls, call)
	return b.ref(call.id)
}

// distinct groups by the whole select list.
func (b *binder) distinct(s selection, order []sortKey) selection {
	grouping := new(aggregate)
	for i, e := range s.exprs {
		s.exprs[i] = b.typed(e)
		requireComparable(nowhere, e)
		b.addKey(grouping, s.names[i], s.exprs[i])
	}
	for _, key := range order {
		if grouping.keyFor(key.column) == 0 {
			refusef(b.positions[key.column], sqlerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
	}
	s.node = b.group(s.node, grouping, append(places(s.exprs), (&sorting{keys: order}).expressions()...))
	return s
}
