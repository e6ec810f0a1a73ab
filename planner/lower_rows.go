package planner

import (
	"slices"

	"github.com/headwater-sql/headwater/planner/plan"
)

func (l *lowering) window(s stream, passed []columnID, op *window) stream {
	spec := &plan.Window{Time: slices.Index(passed, op.time), Size: op.size, Slide: op.slide, Origin: op.origin}
	s = l.then(s, plan.Node{Window: spec}, append(slices.Clone(passed), op.start, op.end), l.materialise(s, l.refs(passed)))
	s.times[op.start], s.times[op.end] = l.windowTimes(s.times[op.time], op)
	return s
}

func (l *lowering) predict(n *node, op *predict) stream {
	passed := n.inputs[0].columns
	s := l.toServer(l.step(n.inputs[0]), passed)
	keys, width := op.model.Training.Keys, len(passed)+len(op.args)
	spec := &plan.Predict{
		Model: op.model.ID, Name: op.model.Name, OwnStream: op.ownStream, Remember: !s.appendOnly,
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
	ids := slices.Clone(passed)
	for _, field := range s.graph.Nodes[from].Fields[len(passed):] {
		ids = append(ids, l.newColumn(field.Name, field.Type))
	}
	return l.then(s, plan.Node{Predict: spec}, append(ids, op.result), from)
}

func (l *lowering) union(n *node, op *union) stream {
	all := stream{graph: l.server, appendOnly: true, stored: true, times: map[columnID]plan.Time{}}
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
		all.appendOnly, all.stored = all.appendOnly && s.appendOnly, all.stored && s.stored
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
