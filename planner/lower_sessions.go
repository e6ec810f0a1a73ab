package planner

import (
	"slices"

	"github.com/headwater-sql/headwater/planner/plan"
)

// groupsSessions reports whether each group of an aggregate is one whole session, and can be merged from parts.
func groupsSessions(op *aggregate, sessions *over) bool {
	isBound := func(e *plan.Expr) bool {
		return e.Op == plan.OpColumn && (e.Column == sessions.start || e.Column == sessions.end)
	}
	isKey := func(e *plan.Expr) bool {
		return slices.ContainsFunc(op.keys, func(key computed) bool { return key.expr.Equal(e) })
	}
	return sessions.gap > 0 && mergesPanes(op, isBound) &&
		slices.ContainsFunc(op.keys, func(key computed) bool { return isBound(key.expr) }) &&
		!slices.ContainsFunc(sessions.partition, func(e *plan.Expr) bool { return !isKey(e) }) &&
		!slices.ContainsFunc(op.keys, func(key computed) bool {
			return !isBound(key.expr) && !slices.ContainsFunc(sessions.partition, key.expr.Equal)
		})
}

// sessionAggregate aggregates the sessions of s, whose rows only come and whose time has a watermark.
// Rows of a pane as long as the gap are in one session, so they are first aggregated by pane, where they are.
func (l *lowering) sessionAggregate(s stream, op *aggregate, sessions *over, passed []columnID) stream {
	time := sessions.order[0].column
	clock := s.times[time.Column].Clock
	pane := l.newPane(time.Column, sessions.gap, 0)
	s = l.window(s, passed, pane)

	whole := &aggregate{calls: slices.Clone(op.calls)}
	for _, e := range sessions.partition {
		whole.keys = append(whole.keys, computed{l.idsOf([]*plan.Expr{e})[0], e})
	}
	first, last := l.addCall(whole, "min", nil, time), l.addCall(whole, "max", nil, time)
	grouping, partial, ids := l.paneResults(&s, pane, whole.keys, whole.calls)
	grouping.Keys--
	from := l.server.exchange(l.materialise(l.on(s, partial, ids), l.refs(ids[1:])), span(0, grouping.Keys))

	spec := &plan.Aggregate{Grouping: grouping, Merge: true, Gap: sessions.gap, Expiry: &plan.Expiry{Clock: clock}, Final: l.onClose}
	s.appendOnly, s.single, s.times = spec.Final, spec.Keys == 0, map[columnID]plan.Time{}
	s = l.then(s, plan.Node{Aggregate: spec}, whole.columns(), from)
	ends := plan.Time{Clock: clock, Base: l.newBase(), Window: true}
	for _, key := range op.keys {
		switch at := slices.IndexFunc(sessions.partition, key.expr.Equal); {
		case at >= 0:
			s.columns[key.id] = s.columns[whole.keys[at].id]
		case key.expr.Column == sessions.start:
			s.columns[key.id] = s.restate(first)
		default:
			s.columns[key.id], s.times[key.id] = s.restate(l.operator(nowhere, "+", last, microseconds(sessions.gap))), ends
		}
	}
	return s
}
