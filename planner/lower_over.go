package planner

import (
	"slices"

	"github.com/headwater-sql/headwater/planner/plan"
)

func (l *lowering) over(n *node, op *over) stream {
	if op.machine != nil {
		return l.machine(n, op)
	}
	return l.overStream(l.step(n.inputs[0]), n, op)
}

func (l *lowering) overStream(s stream, n *node, op *over) stream {
	if len(op.functions) == 0 && op.top == nil && op.gap == 0 {
		return s
	}
	s, passed, functions := l.runningFunctions(l.toServer(s, n.inputs[0].columns), n, op)
	if len(functions) == 0 && op.top == nil && op.gap == 0 {
		return s
	}
	columns := columnList(slices.Clone(op.partition))
	spec := &plan.Over{Keys: len(op.partition), Top: op.top, Gap: op.gap}
	for _, key := range op.order {
		spec.Order = append(spec.Order, plan.SortKey{Column: columns.place(key.column), Descending: key.descending, NullsFirst: key.nullsFirst})
	}
	for _, id := range passed {
		columns.place(l.ref(id))
	}
	var results []columnID
	for _, f := range functions {
		spec.Functions, results = append(spec.Functions, l.windowFunction(f, &columns)), append(results, f.id)
	}
	ids, known := l.idsOf(columns), map[columnID]plan.Time{}
	for i, id := range ids {
		known[id] = l.timeOf(columns[i], s)
	}
	var times map[columnID]plan.Time
	if op.gap > 0 {
		times, results = l.sessionTimes(spec, op, known[ids[spec.Order[0].Column]]), []columnID{op.start, op.end}
	} else {
		times = l.overTimes(spec, ids, known)
	}
	if spec.Expiry == nil && !l.onClose {
		if mortal := l.mortal(s, passed); mortal.appendOnly != s.appendOnly {
			s, times = mortal, map[columnID]plan.Time{}
		}
	}
	from := l.server.exchange(l.materialise(s, columns), span(0, spec.Keys))
	spec.Retracts = !s.appendOnly
	s.appendOnly, s.times, s.single = spec.Final, times, spec.Keys == 0
	return l.then(s, plan.Node{Over: spec}, append(ids, results...), from)
}

func (l *lowering) windowFunction(f windowCall, columns *columnList) plan.WindowFunction {
	bound := func(b frameBound) plan.Bound {
		if b.kind == plan.ByValue {
			return plan.Bound{Kind: b.kind, Key: columns.place(b.key), Limit: columns.place(b.limit)}
		}
		if b.kind == plan.ByMarker {
			return plan.Bound{Kind: b.kind, Key: columns.place(b.key)}
		}
		return plan.Bound{Kind: b.kind, Rows: b.rows}
	}
	physical := plan.WindowFunction{Name: f.name, N: f.n, Result: l.fields[f.id].Type, Start: bound(f.start), End: bound(f.end), Running: f.running}
	if f.function != nil {
		physical.Call = new(l.physicalCall(f.aggregateCall, columns))
		return physical
	}
	for _, arg := range f.args {
		physical.Args = append(physical.Args, columns.place(arg))
	}
	return physical
}

// overTimes lets a watermark finish partitions where one can, and returns the
// watermarks of the result.
func (l *lowering) overTimes(spec *plan.Over, ids []columnID, known map[columnID]plan.Time) map[columnID]plan.Time {
	times := map[columnID]plan.Time{}
	if at := closingColumn(ids[:spec.Keys], known); at >= 0 {
		spec.Expiry = &plan.Expiry{Time: at, Clock: known[ids[at]].Clock}
		times = tiedTo(known, ids[at], spec.Expiry.Clock)
	}
	if spec.Final = !l.continuous || l.onClose && spec.Expiry != nil; spec.Final || len(spec.Order) == 0 {
		return times
	}
	// If rows are in order of time and look only back, a change reaches no earlier row.
	first := spec.Order[0]
	looksAhead := func(f plan.WindowFunction) bool {
		return f.End.Kind != plan.ByPeers && (f.End.Kind != plan.ByRows || f.End.Rows > 0)
	}
	if t := known[ids[first.Column]]; len(t.Clock) > 0 && !first.Descending && !slices.ContainsFunc(spec.Functions, looksAhead) {
		times[ids[first.Column]] = t
	}
	return times
}

// sessionTimes is overTimes for sessions. Only their ends have a watermark.
func (l *lowering) sessionTimes(spec *plan.Over, op *over, t plan.Time) map[columnID]plan.Time {
	times := map[columnID]plan.Time{}
	if len(t.Clock) > 0 {
		spec.Expiry = &plan.Expiry{Time: spec.Order[0].Column, Clock: t.Clock}
		times[op.end] = plan.Time{Clock: t.Clock, Base: l.newBase(), Window: true}
	}
	spec.Final = !l.continuous || l.onClose && spec.Expiry != nil
	return times
}
