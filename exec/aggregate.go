package exec

import (
	"bytes"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
)

// aggregate maintains a GROUP BY. Groups with one value of the expiring key, which
// is to say one window, form a slice of the state.
//
// It stores no results. A result is a function of the state, so the one to
// retract is computed just before an epoch first changes the group.
type aggregate struct {
	*site
	spec  *plan.Aggregate
	state *state.Slices[*groups]

	changed []changedGroup
	befores state.Arena
	slicer  slicer
	slots   []int32
	found   memo[int32]
	result  *column.Batch
	encoded []byte
	out     *column.Batch
}

type groupTable = state.Table[*groups]

type changedGroup struct {
	table *groupTable
	slot  int32
	// before is the encoded result that readers now see, if existed is set.
	before  state.Ref
	existed bool
}

func newAggregate(s *site) (*aggregate, error) {
	spec := s.node.Aggregate
	g, err := newGrouping(spec.Grouping, s.flow.scope.Zone)
	if err != nil {
		return nil, err
	}
	a := &aggregate{site: s, spec: spec, out: s.newBatch(), result: s.newBatch()}
	a.result.Columns = a.result.Columns[spec.Keys:]
	a.state, err = openState(s, 0, g.newGroups)
	return a, err
}

func (a *aggregate) push(_ int, b *column.Batch) error {
	if a.spec.Expiry == nil {
		return a.fold(0, b)
	}
	return a.slicer.split(b, a.spec.Expiry.Time, a.fold)
}

func (a *aggregate) fold(slice int64, b *column.Batch) error {
	table := a.state.At(slice)
	keys := table.Contents.keysOf(b)
	table.Warm(keys.hashes)
	a.slots = scratch.Sized(a.slots, b.Rows)
	a.found.start(keys)
	for i, number := range keys.numbers {
		slot, known := a.found.get(number)
		if !known {
			var err error
			if slot, err = a.touch(table, keys.key(i), keys.hashes[i]); err != nil {
				return err
			}
			a.found.set(number, slot)
		}
		a.slots[i] = slot
	}
	if a.spec.Merge {
		return table.Contents.merge(a.slots, b)
	}
	table.Contents.add(a.slots, b)
	return nil
}

// touch returns the slot of a group that is about to change.
func (a *aggregate) touch(table *groupTable, key []byte, hash uint64) (int32, error) {
	slot, err := table.Modify(key, hash)
	g := table.Contents
	if err != nil || g.touched[slot] {
		return slot, err
	}
	if !a.spec.Final {
		g.touched[slot] = true
		change := changedGroup{table: table, slot: slot}
		if change.existed = !g.Empty(slot) && a.encodeResult(g, slot) == nil; change.existed {
			change.before = a.befores.Add(a.encoded)
		}
		a.changed = append(a.changed, change)
	}
	if a.spec.Keys == 0 && !a.spec.Repeat && g.Empty(slot) {
		g.counts[slot] = 1 // without GROUP BY there is a result even for no rows
	}
	return slot, nil
}

// encodeResult leaves the results of a group's calls in a.encoded.
func (a *aggregate) encodeResult(g *groups, slot int32) error {
	a.result.Reset()
	for c, acc := range g.accumulators {
		if err := acc.Result(a.result.Columns[c], slot); err != nil {
			return err
		}
	}
	a.encoded = column.EncodeRow(a.encoded[:0], a.result.Columns, 0)
	return nil
}

func (a *aggregate) finish() error {
	if a.flow.epoch.First && a.spec.Keys == 0 && a.share.Owns(state.Hash(nil)) {
		if _, err := a.touch(a.state.At(0), nil, state.Hash(nil)); err != nil {
			return err
		}
	}
	for _, change := range a.changed {
		if err := a.emitChange(change); err != nil {
			return err
		}
	}
	a.changed = scratch.Emptied(a.changed)
	a.befores.Reset()
	if err := a.expire(); err != nil {
		return err
	}
	return a.flush(a.out)
}

func (a *aggregate) emitChange(c changedGroup) error {
	g := c.table.Contents
	g.touched[c.slot] = false
	exists := false
	if g.Empty(c.slot) {
		g.clear(c.slot)
	} else {
		var err error
		if exists, err = a.compute(c.table, c.slot); err != nil {
			return err
		}
	}
	if c.existed {
		before := a.befores.Get(c.before)
		if exists && bytes.Equal(before, a.encoded) {
			return nil
		}
		a.appendRow(c.table.Key(c.slot), before, -1)
	}
	if exists {
		a.appendRow(c.table.Key(c.slot), a.encoded, 1)
	}
	return a.flushIfFull(a.out)
}

// compute is encodeResult for a result that is to be emitted. If the group has
// none, as when its sum overflows, that is reported.
func (a *aggregate) compute(table *groupTable, slot int32) (ok bool, err error) {
	cause := a.encodeResult(table.Contents, slot)
	if cause == nil {
		return true, nil
	}
	return false, a.failGroup(table.Key(slot), cause)
}

// failGroup is fail for a group of an aggregate.
func (s *site) failGroup(key []byte, cause error) error {
	row, keys := s.newBatch(), s.node.Aggregate.Keys
	row.Columns = row.Columns[:keys]
	column.DecodeRow(row.Columns, key)
	row.EndRow(1)
	return s.fail(s.node.Fields[:keys], row, 0, cause)
}

func (a *aggregate) appendRow(key, result []byte, weight int64) {
	column.DecodeRow(a.out.Columns[:a.spec.Keys], key)
	column.DecodeRow(a.out.Columns[a.spec.Keys:], result)
	a.out.EndRow(weight)
}

// expire frees the groups that can change no more, and emits them if they were held back.
func (a *aggregate) expire() error {
	horizon := a.read(a.node.Clock())
	if a.spec.Final {
		for _, table := range a.state.Before(horizon) {
			if err := table.Drain(func(slot int32) error { return a.emitFinal(table, slot) }); err != nil {
				return err
			}
		}
	}
	a.state.Expire(horizon)
	return nil
}

func (a *aggregate) emitFinal(table *groupTable, slot int32) error {
	copies := int64(1)
	if a.spec.Repeat {
		copies = table.Contents.counts[slot]
	}
	for range copies {
		if cause := table.Contents.appendRow(a.out, table.Key(slot), slot, 1); cause != nil {
			return a.failGroup(table.Key(slot), cause)
		}
		if err := a.flushIfFull(a.out); err != nil {
			return err
		}
	}
	return nil
}
