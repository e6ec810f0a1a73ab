package udf

import (
	"encoding/binary"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	for _, kind := range []types.Kind{
		types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric, types.Text,
		types.Bytea, types.Date, types.Timestamp, types.Timestamptz, types.Interval,
	} {
		for name, direction := range map[string]int{"min": 1, "max": -1} {
			registerUnary(name, kind, kind, func(setup Setup) Accumulator {
				return newExtreme(kind, direction, setup.Retracts)
			})
		}
	}
}

// newExtreme returns min if direction is 1 and max if it is -1.
//
// With or without retractions, the state is a number of entries, each of which
// is a value and its count.
func newExtreme(kind types.Kind, direction int, retracts bool) Accumulator {
	if kind.Layout() == types.BytesLayout {
		order := bytesOrdering{kind, direction}
		if retracts {
			return &countedExtreme[[]byte]{forest: countForest[[]byte]{order: order}}
		}
		return &runningExtreme[[]byte]{order: order}
	}
	order := wordOrdering{kind: kind, floats: kind.Layout() == types.FloatLayout, flip: int64(min(direction, 0))}
	if retracts {
		return &countedExtreme[int64]{forest: countForest[int64]{order: order}}
	}
	return &runningWordExtreme{runningExtreme[int64]{order: order}, order}
}

// mergeEntries checks all of the state of min or max, and then hands each entry
// to add. Counts below zero are damage unless there are retractions.
func mergeEntries[K any](r *stateReader, state []byte, order ordering[K], retracts bool, add func(key K, count int64)) error {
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

// runningExtreme is min or max of rows that are never retracted.
type runningExtreme[K any] struct {
	order ordering[K]
	slots []bestKey[K]
	// heapBytes is what the keys hold beyond the slab.
	heapBytes int
	reader    stateReader
}

type bestKey[K any] struct {
	key     K
	present bool
}

func (a *runningExtreme[K]) Add(slots []int32, args []*column.Vector, weights []int64) {
	for row, slot := range slots {
		if !args[0].IsNull(row) && rowWeight(weights, row) > 0 {
			a.offer(slot, a.order.key(args[0], row))
		}
	}
}

func (a *runningExtreme[K]) offer(slot int32, key K) {
	if s := &a.slots[slot]; !s.present || a.order.compare(key, s.key) < 0 {
		a.heapBytes -= a.order.heapBytes(s.key)
		*s = bestKey[K]{a.order.keep(s.key, key), true}
		a.heapBytes += a.order.heapBytes(s.key)
	}
}

func (a *runningExtreme[K]) Resize(slots int) { a.slots = resizeOwning(a.slots, slots, a.Clear) }

func (a *runningExtreme[K]) Clear(slot int32) {
	a.heapBytes -= a.order.heapBytes(a.slots[slot].key)
	a.slots[slot] = bestKey[K]{}
}

func (a *runningExtreme[K]) Export(dst []byte, slot int32) []byte {
	s := &a.slots[slot]
	if !s.present {
		return binary.AppendVarint(dst, 0)
	}
	return binary.AppendVarint(a.order.export(binary.AppendVarint(dst, 1), s.key), 1)
}

func (a *runningExtreme[K]) Merge(slot int32, state []byte) error {
	return mergeEntries(&a.reader, state, a.order, false, func(key K, _ int64) { a.offer(slot, key) })
}

func (a *runningExtreme[K]) Result(out *column.Vector, slot int32) error {
	if s := &a.slots[slot]; s.present {
		a.order.appendValue(out, s.key)
	} else {
		out.AppendNull()
	}
	return nil
}

func (a *runningExtreme[K]) Size() int { return slabBytes(a.slots) + a.heapBytes }

// runningWordExtreme spares integers and floats an indirect call for each row.
type runningWordExtreme struct {
	runningExtreme[int64]
	words wordOrdering
}

func (a *runningWordExtreme) Add(slots []int32, args []*column.Vector, weights []int64) {
	v, best, order := args[0], a.slots, a.words
	plain := len(weights) == 0 && !v.MayHaveNulls()
	for row, slot := range slots {
		if !plain && (v.IsNull(row) || rowWeight(weights, row) <= 0) {
			continue
		}
		if key, s := order.key(v, row), &best[slot]; key < s.key || !s.present {
			*s = bestKey[int64]{key, true}
		}
	}
}

// countedExtreme is min or max of rows that may be retracted, so it keeps every
// distinct value with its count.
type countedExtreme[K any] struct {
	slots  []multiset
	forest countForest[K]
	reader stateReader
}

// multiset has the roots of two trees with no key in common. owed holds the
// values that were retracted more often than inserted, apart from the others so
// that Result need not step over them.
type multiset struct{ held, owed int32 }

func (a *countedExtreme[K]) Add(slots []int32, args []*column.Vector, weights []int64) {
	for row, slot := range slots {
		if !args[0].IsNull(row) {
			a.add(slot, a.forest.order.key(args[0], row), rowWeight(weights, row))
		}
	}
}

func (a *countedExtreme[K]) add(slot int32, key K, weight int64) {
	grows, shrinks := &a.slots[slot].held, &a.slots[slot].owed
	if weight < 0 {
		grows, shrinks, weight = shrinks, grows, -weight
	}
	if weight = a.forest.remove(shrinks, key, weight); weight > 0 {
		*grows = a.forest.insert(*grows, key, weight)
	}
}

func (a *countedExtreme[K]) Resize(slots int) { a.slots = resizeOwning(a.slots, slots, a.Clear) }

func (a *countedExtreme[K]) Clear(slot int32) {
	a.forest.fell(a.slots[slot].held)
	a.forest.fell(a.slots[slot].owed)
	a.slots[slot] = multiset{}
}

func (a *countedExtreme[K]) Export(dst []byte, slot int32) []byte {
	s := a.slots[slot]
	dst = binary.AppendVarint(dst, a.forest.len(s.held)+a.forest.len(s.owed))
	return a.forest.export(a.forest.export(dst, s.held, 1), s.owed, -1)
}

func (a *countedExtreme[K]) Merge(slot int32, state []byte) error {
	return mergeEntries(&a.reader, state, a.forest.order, true, func(key K, count int64) { a.add(slot, key, count) })
}

func (a *countedExtreme[K]) Result(out *column.Vector, slot int32) error {
	if root := a.slots[slot].held; root != 0 {
		a.forest.order.appendValue(out, a.forest.least(root))
	} else {
		out.AppendNull()
	}
	return nil
}

func (a *countedExtreme[K]) Size() int { return slabBytes(a.slots) + a.forest.size() }
