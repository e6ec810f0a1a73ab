package planner

import (
	"cmp"
	"slices"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/types"
)

// lookUp is a subquery of the form
//
//	SELECT ... FROM rows WHERE key = $1 AND ts <= $2 ORDER BY ts DESC LIMIT 1
type lookUp struct {
	rows *node
	// keys pairs each expression over rows with the parameter that it equals.
	keys [][2]*plan.Expr
	// until is where the order is cut, and strict whether a row just there is left out.
	until  *plan.Expr
	strict bool
}

// asOf decorrelates a look-up, or returns nil. Ranking the rows for every argument
// would cost the product of their numbers. Instead the arguments are sorted in among
// the rows, and each takes the values of the last row before it.
func (c *correlation) asOf(n *node, op *over) *node {
	l, ok := c.matchLookUp(n, op)
	if !ok {
		return nil
	}
	var ids []columnID
	var sides [2][]*plan.Expr
	// column adds a column to the union of rows and arguments. nil stands for NULL.
	column := func(name string, ofRow, ofArgument *plan.Expr) *plan.Expr {
		t := cmp.Or(ofRow, ofArgument).Type
		ids = append(ids, c.newColumn(name, t))
		sides[0], sides[1] = append(sides[0], cmp.Or(ofRow, plan.Null(t))), append(sides[1], cmp.Or(ofArgument, plan.Null(t)))
		return c.ref(ids[len(ids)-1])
	}
	merged, usable := new(over), []*plan.Expr{c.notNull(l.until)}
	for _, pair := range l.keys {
		merged.partition, usable = append(merged.partition, column("key", pair[0], pair[1])), append(usable, c.notNull(pair[1]))
	}
	at, isRow := column("as of", op.order[0].column, l.until), column("is a row", truth(true), nil)
	merged.order = []sortKey{{column: at, descending: !op.order[0].descending}, {column: isRow, nullsFirst: l.strict}}
	for _, key := range op.order[1:] {
		merged.order = append(merged.order, sortKey{column("tie", key.column, nil), !key.descending, !key.nullsFirst})
	}
	found := c.newColumn("found", types.Bool.Type())
	results := append(slices.Clone(l.rows.columns), found)
	for _, id := range results {
		carry := windowCall{name: "first_value", n: 1, start: frameBound{kind: plan.ByMarker, key: isRow}, end: frameBound{kind: plan.ByRows}}
		if carry.id, carry.args = id, []*plan.Expr{isRow}; id != found {
			carry.args[0] = column(c.fields[id].Name, c.ref(id), nil)
		}
		merged.functions = append(merged.functions, carry)
	}
	params := make([]*plan.Expr, len(c.params))
	for i, param := range c.params {
		if params[i] = at; !c.ref(param).Equal(l.until) { // which keeps its watermark
			params[i] = column(c.fields[param].Name, nil, c.ref(param))
		}
	}
	all := c.unionOf([]*node{c.define(l.rows, ids, sides[0]), c.define(filtered(c.domain(), usable), ids, sides[1])}, ids)
	answered := filtered(c.newNode(merged, []*node{all}, results...), []*plan.Expr{c.boolean(plan.OpIsNull, isRow), c.ref(found)})
	return c.define(answered, c.params, params)
}

func (c *correlation) matchLookUp(n *node, op *over) (l lookUp, ok bool) {
	f, isFilter := n.inputs[0].op.(*filter)
	if !isFilter || len(op.partition)+len(op.functions) > 0 || len(op.order) == 0 || op.top == nil || *op.top != (plan.Top{Limit: plan.Limit{Count: 1}}) {
		return l, false
	}
	input, key := n.inputs[0].inputs[0], op.order[0]
	plain := []*plan.Expr{c.notNull(key.column)}
	for _, condition := range conjuncts(nil, f.conditions) {
		param, value := c.equated(condition, input.columns)
		switch {
		case !c.reads(condition):
			plain = append(plain, condition)
		case value != nil:
			l.keys = append(l.keys, [2]*plan.Expr{value, c.ref(param)})
		case l.until != nil || !c.cutOrder(&l, condition, key):
			return l, false
		}
	}
	l.rows = filtered(input, plain)
	return l, l.until != nil && !c.readsAnywhere(input) && !slices.ContainsFunc(op.order, func(k sortKey) bool { return c.reads(k.column) })
}

// cutOrder reports whether a condition passes the rows from some point of an order
// on, where that point depends on the parameters alone. If so it notes the point.
func (c *correlation) cutOrder(l *lookUp, condition *plan.Expr, key sortKey) bool {
	if condition.Op != plan.OpCall || condition.Name == "=" || mirrored[condition.Name] == "" {
		return false
	}
	for i, side := range condition.Args {
		if other := condition.Args[1-i]; side.Equal(key.column) && readsOnly(other, c.params) && other.Type.Kind == side.Type.Kind {
			l.until, l.strict = other, len(condition.Name) == 1
			return (condition.Name[0] == '<') == (i == 0) == key.descending
		}
	}
	return false
}
