package udf

import (
	"encoding/binary"

	"github.com/headwater-sql/headwater/sql/column"
)

// multisets holds the distinct keys of each slot in order, with their net
// counts. Its state is a number of entries, each of which is a key and its count.
type multisets[K any] struct {
	slots    []multiset
	forest   countForest[K]
	retracts bool
	reader   stateReader
}

// multiset has the roots of two trees with no key in common. owed holds the
// keys that were retracted more often than inserted, apart from the others so
// that a result need not step over them.
type multiset struct{ held, owed int32 }

func newMultisets[K any](order keyOrdering[K], retracts bool) multisets[K] {
	return multisets[K]{forest: countForest[K]{order: order}, retracts: retracts}
}

func (a *multisets[K]) add(slot int32, key K, weight int64) {
	grows, shrinks := &a.slots[slot].held, &a.slots[slot].owed
	if weight < 0 {
		grows, shrinks, weight = shrinks, grows, -weight
	}
	if weight = a.forest.remove(shrinks, key, weight); weight > 0 {
		*grows = a.forest.insert(*grows, key, weight)
	}
}

func (a *multisets[K]) least(slot int32) (key K, present bool) {
	if root := a.slots[slot].held; root != 0 {
		return a.forest.least(root), true
	}
	return key, false
}

func (a *multisets[K]) Resize(slots int) { a.slots = resizeOwning(a.slots, slots, a.Clear) }

func (a *multisets[K]) Clear(slot int32) {
	a.forest.fell(a.slots[slot].held)
	a.forest.fell(a.slots[slot].owed)
	a.slots[slot] = multiset{}
}

func (a *multisets[K]) Export(dst []byte, slot int32) []byte {
	s := a.slots[slot]
	dst = binary.AppendVarint(dst, a.forest.len(s.held)+a.forest.len(s.owed))
	return a.forest.export(a.forest.export(dst, s.held, 1), s.owed, -1)
}

func (a *multisets[K]) Merge(slot int32, state []byte) error {
	return mergeEntries(&a.reader, state, a.forest.order, a.retracts, func(key K, count int64) { a.add(slot, key, count) })
}

func (a *multisets[K]) Size() int { return slabBytes(a.slots) + a.forest.size() }

// mergeEntries checks all of the state of a multiset, and then hands each entry
// to add. Counts below zero are damage unless there are retractions.
func mergeEntries[K any](r *stateReader, state []byte, order keyOrdering[K], retracts bool, add func(key K, count int64)) error {
	*r = stateReader{rest: state}
	for n := r.length(); n > 0 && !r.damaged; n-- {
		order.read(r)
		count := r.int()
		r.require(count > 0 || retracts && count < 0)
	}
	if err := r.finish(); err != nil {
		return err
	}
	r.rest = state
	for range r.length() {
		add(order.read(r), r.int())
	}
	r.rest = nil
	return nil
}

// valueSets is multisets of the values of one argument, without its NULLs.
type valueSets[K any] struct {
	multisets[K]
	values ordering[K]
	arg    int
}

func newValueSets[K any](order ordering[K], arg int, retracts bool) valueSets[K] {
	return valueSets[K]{newMultisets[K](order, retracts), order, arg}
}

func (a *valueSets[K]) Add(slots []int32, args []*column.Vector, weights []int64) {
	v := args[a.arg]
	for row, slot := range slots {
		if !v.IsNull(row) {
			a.add(slot, a.values.key(v, row), rowWeight(weights, row))
		}
	}
}
