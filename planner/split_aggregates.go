package planner

import (
	"slices"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// splitAggregates prepares a plan for another engine, which knows nothing of our partial states.
// An average becomes a sum and a count. An aggregate that edge nodes feed becomes two: one that
// passes on plain partial results, and one that adds those up.
func (b *binder) splitAggregates(n *node) *node {
	for i, input := range n.inputs {
		n.inputs[i] = b.splitAggregates(input)
	}
	op, ok := n.op.(*aggregate)
	if !ok || op.repeat {
		return n
	}
	averages := b.splitAverages(op)
	n.columns = op.columns()
	if !b.onClose && !b.inCloud && staysOnNodes(n.inputs[0]) && !slices.ContainsFunc(op.calls, func(c aggregateCall) bool { return !addsUp(c) }) {
		n = b.splitPartial(n, op)
	}
	return b.projected(n, averages)
}

func (a *aggregate) columns() (ids []columnID) {
	for _, key := range a.keys {
		ids = append(ids, key.id)
	}
	for _, c := range a.calls {
		ids = append(ids, c.id)
	}
	return ids
}

func (b *binder) projected(n *node, more []computed) *node {
	if len(more) == 0 {
		return n
	}
	return b.newNode(&project{computed: more}, []*node{n}, (&aggregate{keys: more}).columns()...)
}

// splitAverages returns what gives their columns.
func (b *binder) splitAverages(op *aggregate) (averages []computed) {
	calls := op.calls
	op.calls = nil
	for _, c := range calls {
		t := b.fields[c.id].Type
		if !c.isPlain() || c.distinct || c.function.Name != "avg" || t.Kind != types.Numeric && t.Kind != types.Float8 {
			op.calls = append(op.calls, c)
			continue
		}
		arg := c.args[0]
		if t.Kind == types.Float8 {
			arg = b.convert(arg, t, udf.Explicit)
		}
		sum, count := b.addCall(op, "sum", c.filter, arg), b.addCall(op, "count", c.filter, arg)
		averages = append(averages, computed{c.id, b.operator(nowhere, "/", b.convert(sum, t, udf.Explicit), b.convert(count, t, udf.Explicit))})
	}
	return averages
}

func staysOnNodes(n *node) bool {
	switch op := n.op.(type) {
	case *scan:
		return op.object.Kind == catalog.Source && op.object.Nodes != nil
	case *filter, *project, *window, *expand, *predict:
		return staysOnNodes(n.inputs[0])
	}
	return false
}

// addsUp reports whether a call's results for parts of a group give that for the whole.
func addsUp(c aggregateCall) bool {
	return c.isPlain() && !c.distinct && slices.Contains([]string{"count", "sum", "min", "max", "bool_and", "bool_or"}, c.function.Name)
}

func (b *binder) splitPartial(n *node, op *aggregate) *node {
	parts, whole, results := b.splitCalls(op.calls)
	for _, key := range op.keys {
		id := b.newColumn(b.fields[key.id].Name, b.fields[key.id].Type)
		parts.keys, whole.keys = append(parts.keys, computed{id, key.expr}), append(whole.keys, computed{key.id, b.ref(id)})
	}
	return b.projected(b.newNode(whole, []*node{b.newNode(parts, n.inputs, parts.columns()...)}, whole.columns()...), results)
}

// splitCalls returns an aggregate that passes on the calls' results for parts of a group, one that
// adds those up, and what then gives the calls' own columns. Neither has keys yet.
func (b *binder) splitCalls(calls []aggregateCall) (parts, whole *aggregate, results []computed) {
	parts, whole = &aggregate{passing: true}, &aggregate{}
	for _, c := range calls {
		id, name, t := c.id, c.function.Name, b.fields[c.id].Type
		c.id = b.newColumn(name, partialType(c, t))
		if name == "count" {
			name = "sum"
		}
		result := b.convert(b.addCall(whole, name, nil, b.ref(c.id)), t, udf.Explicit)
		if c.function.Name == "count" {
			result = &plan.Expr{Op: plan.OpCoalesce, Type: t, Args: []*plan.Expr{result, integer(t.Kind, 0)}}
		}
		parts.calls, results = append(parts.calls, c), append(results, computed{id, result})
	}
	return parts, whole, results
}

// partialType gives a numeric result its digits where they are known, which is what another engine needs of one.
func partialType(c aggregateCall, t types.Type) types.Type {
	const digits = 28 // a bigint's 19, for each of up to a thousand million rows in a part
	if t.Kind != types.Numeric {
		return t
	}
	if arg := c.args[0].Type; arg.Kind.IsInteger() || arg.Limited && arg.Precision <= 19 {
		return types.Type{Kind: types.Numeric, Limited: true, Precision: digits, Scale: arg.Scale}
	}
	return t
}
