package planner

import (
	"slices"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
)

// aggregateEarly has a source's rows counted and summed before they join stored rows, where the aggregate
// above would do that anyway. The join then meets, and keeps, one row for each key and epoch.
//
// It is done only where nothing that moves can fail, so the same rows become dead letters, and where
// no result depends on how rows fall into epochs. It reports whether it has changed anything.
func (b *binder) aggregateEarly(n *node) (changed bool) {
	for _, input := range n.inputs {
		changed = b.aggregateEarly(input) || changed
	}
	op, ok := n.op.(*aggregate)
	if !ok || op.repeat || len(op.calls) == 0 {
		return changed
	}
	joins, stream := joinsAboveStream(&n.inputs[0])
	if len(joins) == 0 {
		return changed
	}
	keys, ok := earlyKeys(op, joins, *stream)
	if !ok || slices.ContainsFunc(op.calls, func(c aggregateCall) bool { return !addsUpExactly(c, *stream) }) {
		return changed
	}
	averages := b.splitAverages(op)
	parts, whole, results := b.splitCalls(op.calls)
	for _, id := range keys {
		parts.keys = append(parts.keys, computed{id, b.ref(id)})
	}
	whole.keys = op.keys
	*stream = b.newNode(parts, []*node{*stream}, parts.columns()...)
	for _, j := range slices.Backward(joins) {
		*j = *b.newNode(j.op, j.inputs)
	}
	*n = *b.projected(b.projected(b.newNode(whole, n.inputs, whole.columns()...), results), averages)
	return true
}

// joinsAboveStream returns the joins, from a place down, in which the rows of one source meet stored rows
// and are never padded, and the place of those rows. There are none unless that is all there is.
func joinsAboveStream(stream **node) ([]*node, **node) {
	readsSource := func(n *node) bool { return n.reads(func(o *catalog.Object) bool { return !o.Stored() }) }
	var joins []*node
	for {
		n := *stream
		if p, ok := n.op.(*project); ok && len(p.computed) == 0 { // as USING leaves behind
			*stream = n.inputs[0]
			continue
		}
		j, ok := n.op.(*join)
		if !ok {
			break
		}
		side := slices.IndexFunc(n.inputs, readsSource)
		if side < 0 || readsSource(n.inputs[1-side]) || j.outer[1-side] || j.mark != 0 || len(j.same) > 0 {
			return nil, nil
		}
		joins, stream = append(joins, n), &n.inputs[side]
	}
	if !givesSourceRows(*stream) {
		return nil, nil
	}
	return joins, stream
}

// givesSourceRows reports whether n only filters the rows of an append-only source, and adds columns and windows.
func givesSourceRows(n *node) bool {
	switch op := n.op.(type) {
	case *scan:
		return op.object.Kind == catalog.Source && op.object.AppendOnly()
	case *filter, *project, *window:
		return givesSourceRows(n.inputs[0])
	}
	return false
}

// earlyKeys returns the stream's columns that the joins and the aggregate's keys read. They must
// read them as they are, and a time is of no use as a key unless it is a window's.
func earlyKeys(op *aggregate, joins []*node, stream *node) (keys []columnID, ok bool) {
	var read []*plan.Expr
	for _, key := range op.keys {
		read = append(read, key.expr)
	}
	for _, j := range joins {
		for _, c := range j.op.(*join).conditions {
			if !isCall(c, "=") {
				return nil, false
			}
			read = append(read, withoutWidening(c.Args[0]), withoutWidening(c.Args[1]))
		}
	}
	for _, e := range read {
		if e.Op != plan.OpColumn {
			return nil, false
		}
		if !slices.Contains(stream.columns, e.Column) || slices.Contains(keys, e.Column) {
			continue
		}
		isBound := stream.contains(func(n *node) bool {
			w, ok := n.op.(*window)
			return ok && (e.Column == w.start || e.Column == w.end)
		})
		if kind := e.Type.Kind; kind.HasVariants() || kind.IsTimestamp() && !isBound {
			return nil, false
		}
		keys = append(keys, e.Column)
	}
	return keys, len(keys) > 0
}

// addsUpExactly reports whether a call reads only a column of the stream, and its parts add up without rounding.
func addsUpExactly(c aggregateCall, stream *node) bool {
	isAverage := c.isPlain() && !c.distinct && c.function.Name == "avg"
	if !addsUp(c) && !isAverage || c.filter != nil {
		return false
	}
	if len(c.args) == 0 {
		return true
	}
	arg := c.args[0]
	rounds := (isAverage || c.function.Name == "sum") && !arg.Type.Kind.IsInteger()
	return !rounds && arg.Op == plan.OpColumn && slices.Contains(stream.columns, arg.Column)
}
