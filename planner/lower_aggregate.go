package planner

import (
	"cmp"
	"slices"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func (l *lowering) aggregate(n *node, op *aggregate) stream {
	input := n.inputs[0]
	if w, ok := input.op.(*window); ok && sharesPanes(op, w) {
		return l.paneAggregate(op, w, input.inputs[0])
	}
	var s stream
	if sessions, ok := input.op.(*over); ok && l.continuous && groupsSessions(op, sessions) {
		s = l.step(input.inputs[0])
		// After node_wait only a row's own time tells whether it is late for a session. Its pane's does not.
		mayBeLate := s.graph != l.server && l.delivery.NodeWait > 0
		if s.appendOnly && !mayBeLate && len(l.timeOf(sessions.order[0].column, s).Clock) > 0 {
			return l.sessionAggregate(s, op, sessions, input.inputs[0].columns)
		}
		s = l.overStream(s, input, sessions)
	} else {
		s = l.step(input)
	}
	if len(op.keys) > 0 && !slices.ContainsFunc(op.keys, func(key computed) bool { return len(l.timeOf(key.expr, s).Clock) > 0 }) {
		s = l.mortal(s, input.columns)
	}
	return l.aggregateStream(s, op)
}

// aggregateStream aggregates in two phases where every call can be merged, and keys repeat. The
// first runs where the rows are, which may be an edge node.
func (l *lowering) aggregateStream(s stream, op *aggregate) stream {
	grouping, columns := l.grouping(op.keys, op.calls, s)
	from := l.materialise(s, columns)
	merge := !slices.ContainsFunc(op.calls, func(c aggregateCall) bool { return c.sequential(s.graph != l.server) })
	if merge = merge && (s.graph != l.server || op.passing || !l.neverRepeats(from, grouping)); merge {
		from = s.graph.partial(from, grouping)
	}
	from = l.ship(&s, from)
	return l.finalAggregate(s, op, from, plan.Aggregate{Grouping: grouping, Merge: merge})
}

// grouping returns the physical form of keys and calls, and the columns that it reads.
func (l *lowering) grouping(keys []computed, calls []aggregateCall, s stream) (plan.Grouping, []*plan.Expr) {
	g := plan.Grouping{Keys: len(keys), Retracts: !s.appendOnly}
	var columns columnList
	for _, key := range keys {
		columns = append(columns, key.expr)
	}
	for _, c := range calls {
		g.Calls = append(g.Calls, l.physicalCall(c, &columns))
	}
	return g, columns
}

func (b *binder) physicalCall(c aggregateCall, columns *columnList) plan.Call {
	call := plan.Call{
		Name: c.function.Name, Signature: c.function.Args, Result: b.fields[c.id].Type, Config: c.config, Distinct: c.distinct, Order: c.order, Fold: c.fold,
	}
	for _, at := range c.function.Fixed {
		call.Fixed = append(call.Fixed, c.args[at])
	}
	for _, arg := range c.args {
		if c.filter != nil && len(arg.Args) > 0 { // a row that FILTER leaves out must not fail
			arg = when(c.filter, arg, plan.Null(arg.Type))
		}
		call.Args = append(call.Args, plan.Argument{Column: columns.place(arg), Type: arg.Type})
	}
	if c.filter != nil {
		call.Filter = new(columns.place(c.filter))
	}
	return call
}

func (g *graph) partial(from int, grouping plan.Grouping) int {
	fields := append(slices.Clone(g.Nodes[from].Fields[:grouping.Keys]), types.Field{Name: "rows", Type: types.Int8.Type()})
	for _, call := range grouping.Calls {
		fields = append(fields, types.Field{Name: call.Name, Type: types.Bytea.Type()})
	}
	return g.add(plan.Node{From: []int{from}, Fields: fields, Partial: &plan.Partial{Grouping: grouping}}, true)
}

// finalAggregate adds the operator that keeps the groups. s is the aggregate's
// input, for what is known of it, and from is the node to read.
func (l *lowering) finalAggregate(s stream, op *aggregate, from int, spec plan.Aggregate) stream {
	var ids []columnID
	times := map[columnID]plan.Time{}
	for _, key := range op.keys {
		ids, times[key.id] = append(ids, key.id), l.timeOf(key.expr, s)
	}
	if op.passing {
		s.times = times
		return l.then(s, plan.Node{Partial: &plan.Partial{Grouping: spec.Grouping, Results: true}}, op.columns(), from)
	}
	if closing := closingColumn(ids, times); closing >= 0 {
		spec.Expiry = &plan.Expiry{Time: closing, Clock: times[ids[closing]].Clock}
	}
	spec.Repeat, spec.Final = op.repeat, !l.continuous || l.onClose && spec.Expiry != nil
	if spec.Final && spec.Expiry != nil {
		times = tiedTo(times, ids[spec.Expiry.Time], spec.Expiry.Clock)
	}
	for _, call := range op.calls {
		ids = append(ids, call.id)
	}
	s.appendOnly = spec.Final || s.appendOnly && len(op.calls) == 0
	s.times, s.single = times, len(op.keys) == 0
	return l.then(s, plan.Node{Aggregate: &spec}, ids, s.graph.exchange(from, span(0, spec.Keys)))
}

// sharesPanes reports whether an aggregate over overlapping windows uses their
// bounds only as keys.
func sharesPanes(op *aggregate, w *window) bool {
	return w.size > cmp.Or(w.step, w.slide) &&
		mergesPanes(op, func(e *plan.Expr) bool { return e.Op == plan.OpColumn && (e.Column == w.start || e.Column == w.end) })
}

// mergesPanes reports whether an aggregate's calls can be worked out before its windows' bounds are known.
func mergesPanes(op *aggregate, isBound func(*plan.Expr) bool) bool {
	if slices.ContainsFunc(op.calls, func(c aggregateCall) bool { return c.function.Sequential }) {
		return false
	}
	if slices.ContainsFunc(op.calls, func(c aggregateCall) bool { return isNoisy(c.function.Name) }) {
		return false // windows with the same panes would have the same noise, and so show that the others are empty
	}
	for i, e := range op.expressions() {
		if immovable(*e) || (*e).Contains(isBound) && (i >= len(op.keys) || !isBound(*e)) {
			return false
		}
	}
	return true
}

// paneAggregate aggregates each row once, into the pane that its windows share,
// and repeats the partial results, rather than the rows, for each window.
func (l *lowering) paneAggregate(op *aggregate, w *window, input *node) stream {
	pane := l.newPane(w.time, gcd(w.size, cmp.Or(w.step, w.slide)), w.origin)
	s := l.window(l.step(input), input.columns, pane)
	s.times[w.start], s.times[w.end] = l.windowTimes(s.times[w.time], w)
	paneKeys := slices.DeleteFunc(slices.Clone(op.keys), func(key computed) bool { return !readsOnly(key.expr, input.columns) })
	grouping, partial, ids := l.paneResults(&s, pane, paneKeys, op.calls)

	// Add the windows, and put the keys in their order.
	panes := *w
	panes.time = ids[0]
	windows := l.window(l.on(s, partial, ids), ids, &panes)
	var merged []*plan.Expr
	for _, key := range op.keys {
		if i := slices.Index(paneKeys, key); i >= 0 {
			merged = append(merged, l.ref(ids[1+i]))
		} else {
			merged = append(merged, key.expr)
		}
	}
	grouping.Keys = len(op.keys)
	from := l.materialise(windows, append(merged, l.refs(ids[1+len(paneKeys):])...))
	return l.finalAggregate(s, op, from, plan.Aggregate{Grouping: grouping, Merge: true})
}

func (l *lowering) newPane(time columnID, width, origin int64) *window {
	t := l.fields[time].Type.Kind.Type()
	return &window{time: time, size: width, slide: width, origin: origin, start: l.newColumn("pane_start", t), end: l.newColumn("pane_end", t)}
}

// paneResults adds a partial aggregate by a pane's start and some keys, and moves s to the server.
// It returns the node there that gives the partial results, and a column for each of its fields.
func (l *lowering) paneResults(s *stream, pane *window, keys []computed, calls []aggregateCall) (_ plan.Grouping, partial int, ids []columnID) {
	grouping, columns := l.grouping(append([]computed{{expr: l.ref(pane.start)}}, keys...), calls, *s)
	partial = l.ship(s, s.graph.partial(l.materialise(*s, columns), grouping))
	for _, field := range l.server.Nodes[partial].Fields {
		ids = append(ids, l.newColumn(field.Name, field.Type))
	}
	return grouping, partial, ids
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// holdUntilClosed makes a changing result append-only: it keeps each row until
// the watermark passes its time, and emits it if it is still there.
func (l *lowering) holdUntilClosed(s stream, root *node, r relation) (stream, []columnID) {
	op, results := &aggregate{repeat: true}, l.refs(r.ids())
	for i, e := range results {
		l.addKey(op, r.outputs[i].name, e)
	}
	closing := closingColumn(root.columns, s.times)
	if closing < 0 {
		refuse(nowhere, sqlerr.New(sqlerr.InvalidObjectDefinition, "EMIT ON WINDOW CLOSE needs windows that a watermark closes").WithHint(
			"Declare a WATERMARK on the time column of every stream that the query reads. Group by window_start or window_end, "+
				"join streams on their windows or times, and keep a window bound in the result. "+
				"The start of a session, the padded side of an outer join, and rows that look ahead with OVER have no watermark."))
	}
	l.group(root, op, places(results))
	s = l.aggregateStream(s, op)
	ids := make([]columnID, len(results))
	for i, e := range results {
		if ids[i] = e.Column; e.Op != plan.OpColumn { // a key that is spelled as text
			ids[i] = l.newColumn(r.outputs[i].name, e.Type)
			s.columns[ids[i]] = s.restate(e)
		}
	}
	return s, ids
}
