package planner

import (
	"slices"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/types"
)

func (l *lowering) window(s stream, passed []columnID, op *window) stream {
	spec := &plan.Window{Time: slices.Index(passed, op.time), Size: op.size, Slide: op.slide, Origin: op.origin, Step: op.step}
	s = l.then(s, plan.Node{Window: spec}, append(slices.Clone(passed), op.start, op.end), l.materialise(s, l.refs(passed)))
	s.times[op.start], s.times[op.end] = l.windowTimes(s.times[op.time], op)
	return s
}

func (l *lowering) predict(n *node, op *predict) stream {
	passed := n.inputs[0].columns
	s := l.step(n.inputs[0])
	if !l.atOrigin(s) {
		s = l.toServer(s, passed)
	}
	keys, width := op.model.Training.Keys, len(passed)+len(op.args)
	spec := &plan.Predict{
		Model: op.model.ID, Name: op.model.Name, Question: op.question, OwnStream: op.ownStream, Remember: !s.appendOnly,
		Keys: span(len(passed), len(passed)+keys), Features: span(len(passed)+keys, width),
	}
	identity := span(0, width)
	if at := slices.Index(passed, op.ordinal); at >= 0 {
		spec.Ordinal, identity = &at, slices.Delete(identity, at, at+1)
	}
	from := l.materialise(s, append(l.refs(passed), op.args...))
	if spec.Remember {
		from = s.graph.exchange(from, identity)
	}
	return l.then(s, plan.Node{Predict: spec}, append(l.idsOf(append(l.refs(passed), op.args...)), op.result), from)
}

// idsOf returns a column for each expression: its own if it is one, or else a new one.
func (l *lowering) idsOf(exprs []*plan.Expr) []columnID {
	ids := make([]columnID, len(exprs))
	for i, field := range l.fieldsOf(exprs) {
		if ids[i] = exprs[i].Column; exprs[i].Op != plan.OpColumn {
			ids[i] = l.newColumn(field.Name, field.Type)
		}
	}
	return ids
}

// columnList is the columns that an operator's input is to have.
type columnList []*plan.Expr

// place returns the column that has an expression, and adds one if there is none.
func (c *columnList) place(e *plan.Expr) int {
	if i := slices.IndexFunc(*c, func(have *plan.Expr) bool { return have == e || have.Equal(e) && movable(e) }); i >= 0 {
		return i
	}
	*c = append(*c, e)
	return len(*c) - 1
}

func (l *lowering) expand(n *node, op *expand) stream {
	s, columns := l.step(n.inputs[0]), columnList(l.refs(n.inputs[0].columns))
	var calls []plan.TableCall
	for _, x := range append([]*expand{op}, op.beside...) {
		var call plan.TableCall
		if x.function != nil {
			call.Name, call.Signature = x.function.Name, x.function.Args
		}
		for _, arg := range x.args {
			call.Args = append(call.Args, columns.place(arg))
		}
		calls = append(calls, call)
	}
	// A long argument has many rows to give, and a copy in each would cost the square of its length.
	ids := l.idsOf(columns)
	var unread []int
	for i, id := range ids {
		if l.fields[id].Type.Kind.Layout() == types.BytesLayout && !slices.Contains(n.columns, id) {
			unread = append(unread, i)
		}
	}
	spec := plan.Node{Zip: &plan.Zip{Calls: calls, Ordinality: op.ordinality != 0, Unread: unread}}
	if len(calls) == 1 && op.function != nil {
		spec = plan.Node{Expand: &plan.Expand{TableCall: calls[0], Ordinality: op.ordinality != 0, Unread: unread}}
	}
	return l.then(s, spec, append(ids, op.columns()...), l.materialise(s, columns))
}

func (l *lowering) lifetime(n *node, op *lifetime) stream {
	columns, spec := columnList(l.refs(n.inputs[0].columns)), new(plan.Lifetime)
	if op.from != nil {
		spec.From = new(columns.place(op.from))
	}
	if op.until != nil {
		spec.Until = new(columns.place(op.until))
	}
	return l.timed(l.toServer(l.step(n.inputs[0]), n.inputs[0].columns), spec, columns)
}

func (l *lowering) timed(s stream, spec *plan.Lifetime, columns []*plan.Expr) stream {
	// A retraction must meet the insertion that it cancels.
	from := l.server.exchange(l.materialise(s, columns), span(0, len(columns)))
	s.appendOnly, s.single, s.times, l.server.Timed = false, false, map[columnID]plan.Time{}, true
	return l.then(s, plan.Node{Lifetime: spec}, l.idsOf(columns), from)
}

// mortal applies state_ttl to a stream whose rows an operator would keep for good.
func (l *lowering) mortal(s stream, ids []columnID) stream {
	if l.ttl == 0 || !s.appendOnly || s.constant {
		return s
	}
	return l.timed(l.toServer(s, ids), &plan.Lifetime{TTL: l.ttl}, l.refs(ids))
}

func (l *lowering) union(n *node, op *union) stream {
	all := stream{graph: l.server, appendOnly: true, stored: true, constant: true, times: map[columnID]plan.Time{}}
	var from []int
	var times [2][]plan.Time
	for i, input := range n.inputs {
		s := l.toServer(l.step(input), input.columns)
		var ids []columnID
		for _, id := range n.columns {
			source := op.from[i][slices.Index(op.fields, id)]
			ids, times[i] = append(ids, source), append(times[i], s.times[source])
		}
		from = append(from, l.materialise(s, l.refs(ids)))
		all.appendOnly, all.stored, all.constant = all.appendOnly && s.appendOnly, all.stored && s.stored, all.constant && s.constant
	}
	for c, t := range l.unionTimes(times[0], times[1]) {
		all.times[n.columns[c]] = t
	}
	return l.then(all, plan.Node{Union: &plan.Union{}}, n.columns, from...)
}

func (l *lowering) sort(n *node, op *sorting) stream {
	spec := &plan.Sort{Keep: op.keep}
	for _, key := range op.keys {
		at := slices.Index(n.inputs[0].columns, key.column.Column)
		spec.Keys = append(spec.Keys, plan.SortKey{Column: at, Descending: key.descending, NullsFirst: key.nullsFirst})
	}
	s := l.gathered(n.inputs[0], plan.Node{Sort: spec})
	clear(s.times) // all rows come at the end, whatever their time
	return s
}

// gathered adds an operator that must see all rows of its input in one worker.
func (l *lowering) gathered(input *node, n plan.Node) stream {
	s := l.step(input)
	from := l.materialise(s, l.refs(input.columns))
	if !s.single {
		from, s.single = s.graph.exchange(from, nil), true
	}
	return l.then(s, n, input.columns, from)
}
