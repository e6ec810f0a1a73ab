package exec

import (
	"math"
	"slices"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// over maintains window functions, the top rows of each partition, or sessions.
//
// It stores no results. After a change it finds the rows whose frames reach the
// changed place, computes them as they were and as they are, and emits the difference.
type over struct {
	*site
	spec      *plan.Over
	functions []*windowFunction
	state     *state.Slices[*partitions]
	// timers has, for each second in which a session may end, the keys of the
	// partitions to look at then. sessionsClosed is when that was last done.
	timers         *state.Slices[*rowSet]
	sessionsClosed int64
	// trims is set if rows beyond the top can never return to it, nor affect it.
	trims bool
	// maxGap is how far apart two changes may be and still be worked out as one.
	maxGap int

	keys     keyList
	row      []byte
	changed  []partitionRef
	failures []udf.Failure
	rows     []int32
	computed *column.Batch
	changes  netBuffer
}

type partitionRef struct {
	table *state.Table[*partitions]
	slot  int32
}

func newOver(s *site) (_ *over, err error) {
	spec := s.node.Over
	o := &over{
		site: s, spec: spec, computed: s.newBatch(), changes: netBuffer{rows: s.newBatch()}, sessionsClosed: plan.Beginning,
		trims: spec.Top != nil && spec.Top.Count >= 0 && !spec.Retracts, maxGap: 64,
	}
	for i := range spec.Functions {
		f, err := newWindowFunction(s, &spec.Functions[i], i)
		if err != nil {
			return nil, err
		}
		o.functions = append(o.functions, f)
		o.trims = o.trims && f.End.Kind == plan.ByRows && f.End.Rows <= 0
		if f.Start.Kind == plan.Unbounded || f.End.Kind == plan.Unbounded {
			o.maxGap = math.MaxInt
		}
	}
	if spec.Top != nil || spec.Gap > 0 {
		o.maxGap = math.MaxInt
	}
	o.state, err = openState(s, 0, func() *partitions {
		return &partitions{keys: spec.Order, decoded: column.NewBatch(types.Of(s.inputFields(0)))}
	})
	if err == nil && spec.Gap > 0 && spec.Expiry != nil {
		o.timers, err = openState(s, 1, func() *rowSet { return new(rowSet) })
	}
	return o, err
}

func (o *over) push(_ int, b *column.Batch) error {
	o.keys.fillLeading(b, o.spec.Keys)
	// A partition that is emitted once can be sorted once, unless it must be cut down.
	keepsOrder := !o.spec.Final || o.trims || o.timers != nil
	for i, hash := range o.keys.hashes {
		slice := int64(0)
		if o.timers != nil {
			if err := o.setTimer(b, i); err != nil {
				return err
			}
		} else if o.spec.Expiry != nil {
			slice = b.Columns[o.spec.Expiry.Time].Ints[i]
		}
		table := o.state.At(slice)
		slot, err := table.Modify(o.keys.key(i), hash)
		if err != nil {
			return err
		}
		o.row = column.EncodeRow(o.row[:0], b.Columns, i)
		if !keepsOrder || o.note(partitionRef{table, slot}, b.Weight(i)) {
			table.Contents.add(slot, o.row, b.Weight(i))
		}
	}
	return nil
}

// note records a change to o.row for the end of the epoch. It reports false if
// the row is of no use, because it sorts after a full top.
func (o *over) note(ref partitionRef, weight int64) bool {
	p := ref.table.Contents
	s := p.inOrder(ref.slot)
	row := p.decode(o.row)
	if top, n := o.spec.Top, len(s.order); o.trims && n > 0 && int64(n) >= plan.Add(top.Count, top.Offset) &&
		compareRows(p.decoded, p.keys, int(row), int(s.order[n-1])) > 0 {
		p.decoded.Rows--
		for _, v := range p.decoded.Columns {
			v.Truncate(p.decoded.Rows)
		}
		return false
	}
	if s.pending == nil {
		o.changed = append(o.changed, ref)
	}
	s.pending = append(s.pending, rowChange{row: row, weight: weight})
	return true
}

func (o *over) finish() error {
	for _, ref := range o.changed {
		if err := o.update(ref); err != nil {
			return err
		}
	}
	for _, ref := range o.changed {
		ref.table.Contents.tidy()
	}
	o.changed = scratch.Emptied(o.changed)
	if err := o.changes.drain(o.emit); err != nil {
		return err
	}
	horizon := o.read(o.node.Clock())
	if o.timers != nil {
		return o.closeSessions(horizon)
	}
	for _, table := range o.state.Before(horizon) {
		if !o.spec.Final {
			break
		}
		err := table.Drain(func(slot int32) error {
			now := ordering{partitions: table.Contents, sortedRows: table.Contents.inOrder(slot)}
			return o.send(now, 0, now.len(), 1)
		})
		if err != nil {
			return err
		}
	}
	o.state.Expire(horizon)
	return o.flush(o.computed)
}

func (o *over) update(ref partitionRef) error {
	p := ref.table.Contents
	now := ordering{partitions: p, sortedRows: p.sorted[ref.slot]}
	for changes := p.netPending(now.sortedRows); len(changes) > 0; {
		var made splice
		if made, changes = p.apply(now.sortedRows, changes, o.maxGap); o.spec.Final {
			continue
		}
		before := ordering{partitions: p, sortedRows: now.sortedRows, undone: &made}
		head, tail := o.untouched(made.from, now.len()-made.to, before, now)
		if err := o.send(before, head, before.len()-tail, -1); err != nil {
			return err
		}
		if err := o.send(now, head, now.len()-tail, 1); err != nil {
			return err
		}
	}
	if o.trims {
		_, end := now.top(o.spec.Top)
		p.remove(ref.slot, end, now.len())
	}
	return nil
}

// untouched returns how many rows at the start and at the end of a partition keep
// their results, when its first head and last tail rows are the same in both orderings.
func (o *over) untouched(head, tail int, orderings ...ordering) (keptHead, keptTail int) {
	keptHead, keptTail = head, tail
	for _, each := range orderings {
		for _, f := range o.functions {
			h, t := each.untouched(f.WindowFunction, head, tail)
			keptHead, keptTail = min(keptHead, h), min(keptTail, t)
		}
		if o.spec.Gap > 0 && head > 0 {
			from, _ := each.session(head-1, o.spec.Gap)
			keptHead = min(keptHead, from)
		}
		if o.spec.Gap > 0 && tail > 0 {
			_, to := each.session(each.len()-tail, o.spec.Gap)
			keptTail = min(keptTail, each.len()-to)
		}
	}
	if o.spec.Top != nil {
		keptTail = 0 // every later row has moved, into the top or out of it
	}
	return keptHead, keptTail
}

// send emits the rows between two places that lie within the top, with their results.
func (o *over) send(rows ordering, from, to int, weight int64) error {
	first, end := rows.top(o.spec.Top)
	if from, to = max(from, first), min(to, end); from >= to {
		return nil
	}
	if err := o.flow.ctx.Err(); err != nil {
		return err
	}
	out, width := o.computed, len(rows.decoded.Columns)
	base := out.Rows
	o.rows, o.failures = o.rows[:0], o.failures[:0]
	for place := from; place < to; place++ {
		o.rows = append(o.rows, int32(rows.at(place)))
		out.EndRow(weight)
	}
	for c, v := range rows.decoded.Columns {
		out.Columns[c].AppendRows(v, o.rows)
	}
	if o.spec.Gap > 0 {
		o.appendSessions(rows, from, to, out.Columns[width], out.Columns[width+1])
	}
	for i, f := range o.functions {
		if err := f.compute(rows, from, to, out.Columns[width+i], &o.failures); err != nil {
			return err
		}
	}
	if len(o.failures) > 0 {
		if err := o.dropFailures(base - from); err != nil {
			return err
		}
	}
	if o.spec.Final {
		return o.flushIfFull(o.computed)
	}
	o.changes.rows.Append(o.computed)
	o.computed.Reset()
	return o.changes.spill(o.worker)
}

// dropFailures removes the computed rows that lack a result. Adding shift to a
// failure's place gives its row.
func (o *over) dropFailures(shift int) error {
	slices.SortStableFunc(o.failures, func(x, y udf.Failure) int { return x.Row - y.Row })
	kept, from := o.newBatch(), 0
	for _, f := range slices.CompactFunc(o.failures, func(x, y udf.Failure) bool { return x.Row == y.Row }) {
		if err := o.fail(o.node.Fields, o.computed, f.Row+shift, f.Err); err != nil {
			return err
		}
		kept.AppendRange(o.computed, from, f.Row+shift)
		from = f.Row + shift + 1
	}
	kept.AppendRange(o.computed, from, o.computed.Rows)
	o.computed = kept
	return nil
}
