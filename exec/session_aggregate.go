package exec

import (
	"slices"
	"sort"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
)

// sessionAggregate aggregates sessions without keeping their rows. It is given partial results for
// stretches of time that have no gap, and merges each with the sessions that it comes close to.
type sessionAggregate struct {
	*site
	spec  *plan.Aggregate
	state *state.Slices[*openSessions]
	// timers has, for each key, a time that is no later than the end of its first session.
	timers *waitingRoom

	// arrived has the groups of the pushed batch's rows, and changed those that readers are yet to be told of.
	arrived, changed []int32
	out              netBuffer
}

type sessionTable = state.Table[*openSessions]

func newSessionAggregate(s *site) (*sessionAggregate, error) {
	a := &sessionAggregate{site: s, spec: s.node.Aggregate, out: netBuffer{rows: s.newBatch()}}
	g, err := newGrouping(a.spec.Grouping, s.flow.scope.Zone)
	if err != nil {
		return nil, err
	}
	times := column.NewVector(s.node.Fields[len(s.node.Fields)-1].Type)
	if a.state, err = openState(s, 0, func() *openSessions { return &openSessions{groups: g.newGroups(), times: times} }); err != nil {
		return nil, err
	}
	a.timers, err = openWaitingRoom(s, 1)
	return a, err
}

func (a *sessionAggregate) push(_ int, b *column.Batch) error {
	table := a.state.At(0)
	open := table.Contents
	a.arrived = scratch.Emptied(a.arrived)
	for range b.Rows {
		a.arrived = append(a.arrived, open.newGroup())
	}
	if err := open.groups.merge(a.arrived, b); err != nil {
		return err
	}
	keys := open.groups.keysOf(b)
	for i, group := range a.arrived {
		slot, err := table.Modify(keys.key(i), keys.hashes[i])
		if err == nil {
			err = open.measure(group, slot)
		}
		if err == nil {
			err = a.place(table, slot, group)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// place makes a group one of its key's sessions, or part of one.
func (a *sessionAggregate) place(table *sessionTable, slot, group int32) error {
	open := table.Contents
	list, span := open.lists[slot], open.spans[group]
	from := sort.Search(len(list), func(i int) bool { return a.end(open, list[i]) >= span.first })
	to := from
	for ; to < len(list) && open.spans[list[to]].first <= a.end(open, group); to++ {
		if !a.spec.Final && !open.groups.touched[list[to]] {
			if err := a.send(table, list[to], -1); err != nil {
				return err
			}
		}
	}
	// The oldest takes in the others, since it is likely to be the largest.
	for _, other := range slices.Backward(list[from:to]) {
		if err := open.absorb(other, group); err != nil {
			return err
		}
		group = other
	}
	open.lists[slot] = slices.Replace(list, from, to, group)
	if !a.spec.Final && !open.groups.touched[group] {
		open.groups.touched[group], a.changed = true, append(a.changed, group)
	}
	if to > 0 {
		return nil
	}
	return a.setTimer(table, slot)
}

func (a *sessionAggregate) end(open *openSessions, group int32) int64 {
	return plan.Add(open.spans[group].last, a.spec.Gap)
}

func (a *sessionAggregate) setTimer(table *sessionTable, slot int32) error {
	key := table.Key(slot)
	return a.timers.add(key, state.Hash(key), a.end(table.Contents, table.Contents.lists[slot][0]), nil, 1)
}

// send gives a session's result. If it has none, that is reported when it would have appeared.
func (a *sessionAggregate) send(table *sessionTable, group int32, weight int64) error {
	open, out := table.Contents, a.out.rows
	key := table.Key(open.spans[group].slot)
	if cause := open.groups.appendRow(out, key, group, weight); cause != nil && weight > 0 {
		return a.failGroup(key, cause)
	}
	if a.spec.Final {
		return a.flushIfFull(out)
	}
	return a.out.spill(a.worker)
}

func (a *sessionAggregate) finish() error {
	table := a.state.At(0)
	for _, group := range a.changed {
		if touched := table.Contents.groups.touched; touched[group] { // or else another has taken it in
			touched[group] = false
			if err := a.send(table, group, 1); err != nil {
				return err
			}
		}
	}
	a.changed = scratch.Emptied(a.changed)
	watermark := a.read(a.node.Clock())
	err := a.timers.release(watermark, func(key, _ []byte, _ int64) error {
		slot, err := table.Modify(key, state.Hash(key))
		if err != nil {
			return err
		}
		return a.close(table, slot, watermark)
	})
	if err != nil {
		return err
	}
	if a.timers.expire(watermark); a.spec.Final {
		return a.flush(a.out.rows)
	}
	return a.out.drain(a.emit)
}

// close frees a key's sessions that end before the watermark, and emits them if they were held back.
func (a *sessionAggregate) close(table *sessionTable, slot int32, watermark int64) error {
	open := table.Contents
	for len(open.lists[slot]) > 0 {
		group := open.lists[slot][0]
		if !passed(a.end(open, group), watermark) {
			return a.setTimer(table, slot)
		}
		if a.spec.Final {
			if err := a.send(table, group, 1); err != nil {
				return err
			}
		}
		open.lists[slot] = open.lists[slot][1:]
		open.release(group)
	}
	open.lists[slot] = nil
	table.Release(slot)
	return nil
}

// openSessions has a list of sessions for each slot, in order of time. Each is a group, whose last
// two calls are its first and last time. On disk a slot is one record, with each group's after its length.
type openSessions struct {
	lists  [][]int32
	groups *groups
	spans  []sessionSpan // by group
	free   []int32

	times  *column.Vector
	record []byte
}

type sessionSpan struct {
	first, last int64
	slot        int32
}

func (o *openSessions) newGroup() int32 {
	if len(o.free) == 0 {
		n := len(o.spans)
		o.spans = resized(o.spans, n+4+min(n/4, 1024))
		o.groups.Resize(len(o.spans))
		for group := len(o.spans) - 1; group >= n; group-- {
			o.free = append(o.free, int32(group))
		}
	}
	group := o.free[len(o.free)-1]
	o.free = o.free[:len(o.free)-1]
	return group
}

func (o *openSessions) release(group int32) {
	o.groups.clear(group)
	o.groups.counts[group], o.groups.touched[group] = 0, false
	o.free = append(o.free, group)
}

// measure notes the span of a group that has been filled.
func (o *openSessions) measure(group, slot int32) error {
	o.times.Reset()
	for _, acc := range o.groups.accumulators[len(o.groups.accumulators)-2:] {
		if err := acc.Result(o.times, group); err != nil {
			return err
		}
	}
	o.spans[group] = sessionSpan{first: o.times.Ints[0], last: o.times.Ints[1], slot: slot}
	return nil
}

// absorb merges one group into another, and frees it.
func (o *openSessions) absorb(into, group int32) error {
	defer o.release(group)
	span, other := &o.spans[into], o.spans[group]
	span.first, span.last = min(span.first, other.first), max(span.last, other.last)
	return o.groups.mergeRecord(into, o.groups.encode(group))
}

func (o *openSessions) Resize(slots int) {
	if o.lists = resized(o.lists, slots); slots == 0 {
		o.groups.Resize(0)
		o.spans, o.free = o.spans[:0], o.free[:0]
	}
}

func (o *openSessions) Empty(slot int32) bool { return len(o.lists[slot]) == 0 }

func (o *openSessions) Size() int { return 24*len(o.lists) + 32*len(o.spans) + o.groups.Size() }

func (o *openSessions) Save(slot int32, w *state.Writer) {
	if o.Empty(slot) {
		w.Delete(nil)
		return
	}
	o.record = o.record[:0]
	for _, group := range o.lists[slot] {
		o.record = state.AppendSized(o.record, o.groups.encode(group))
	}
	w.Set(nil, o.record)
}

func (o *openSessions) Load(slot int32, _, records []byte) error {
	for len(records) > 0 {
		var record []byte
		record, records, _ = state.CutSized(records)
		group := o.newGroup()
		if err := o.groups.mergeRecord(group, record); err != nil {
			return err
		}
		if err := o.measure(group, slot); err != nil {
			return err
		}
		o.lists[slot] = append(o.lists[slot], group)
	}
	return nil
}
