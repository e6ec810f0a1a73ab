package udf

import (
	"cmp"
	"slices"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

const (
	// maxTopK is the greatest k of approx_top_k.
	maxTopK = 1000
	// summaryValues is how many values approx_top_k counts in a slot, unless it
	// must allow for retractions.
	summaryValues = 4096
)

func init() {
	for _, kind := range valueKinds() {
		if !kind.Comparable() {
			continue
		}
		RegisterAggregate(Aggregate{
			KeepsValues: true,
			Name:        "mode", Args: []types.Kind{kind}, Result: kind, WithinGroup: true,
			New: func(setup Setup) (Accumulator, error) {
				return withOrdering(kind, directionOf(setup),
					func(order ordering[int64]) Accumulator { return new(newMode(order, setup)) },
					func(order ordering[[]byte]) Accumulator { return new(newMode(order, setup)) }), nil
			},
		})
		if kind.IsArray() {
			continue
		}
		RegisterAggregate(Aggregate{
			KeepsValues: true,
			Name:        "approx_top_k", Args: []types.Kind{kind, types.Int4}, Result: kind.Array(), Fixed: []int{1},
			New: func(setup Setup) (Accumulator, error) {
				k := setup.Fixed[0]
				if k.IsNull(0) || k.Ints[0] < 1 || k.Ints[0] > maxTopK {
					return nil, sqlerr.Invalid("the number of values for approx_top_k must be between 1 and %d", maxTopK)
				}
				return withOrdering(kind, 1,
					func(order ordering[int64]) Accumulator { return newTopValues(order, setup, int(k.Ints[0])) },
					func(order ordering[[]byte]) Accumulator { return newTopValues(order, setup, int(k.Ints[0])) }), nil
			},
		})
	}
}

// mode finds the most frequent value, or the first in order of several.
type mode[K any] struct {
	valueSets[K]
	ranked []countedKey[K] // scratch space
}

type countedKey[K any] struct {
	key   K
	count int64
}

func newMode[K any](order ordering[K], setup Setup) mode[K] {
	return mode[K]{valueSets: newValueSets(order, 0, setup.Retracts)}
}

// mostFrequent returns up to k values of a slot, valid until the next call.
// Equal values count together, under their first spelling.
func (a *mode[K]) mostFrequent(slot int32, k int) []countedKey[K] {
	a.ranked = a.ranked[:0]
	// floor is the count that a value must exceed, once k have reached it.
	var floor int64
	var class countedKey[K]
	endClass := func() {
		if class.count <= floor {
			return
		}
		if a.ranked = append(a.ranked, class); len(a.ranked) == 2*k {
			a.sortRanked()
			a.ranked, floor = a.ranked[:k], a.ranked[k-1].count
		}
	}
	for key, count := range a.forest.all(a.slots[slot].held) {
		if class.count == 0 || !a.values.equal(class.key, key) {
			endClass()
			class = countedKey[K]{key: key}
		}
		class.count += count
	}
	endClass()
	a.sortRanked()
	return a.ranked[:min(k, len(a.ranked))]
}

// sortRanked puts the most frequent first, and keeps the order of ties.
func (a *mode[K]) sortRanked() {
	slices.SortStableFunc(a.ranked, func(x, y countedKey[K]) int { return cmp.Compare(y.count, x.count) })
}

func (a *mode[K]) Result(out *column.Vector, slot int32) error {
	if top := a.mostFrequent(slot, 1); len(top) > 0 {
		a.values.appendValue(out, top[0].key)
	} else {
		out.AppendNull()
	}
	return nil
}

// topValues is approx_top_k. With retractions it counts every value. Without, a
// slot that outgrows summaryValues becomes a Misra-Gries summary, which may be
// merged as in "Mergeable Summaries" (Agarwal and others, 2012).
type topValues[K any] struct {
	mode[K]
	k int
	// sizes has the number of keys of each slot, if there are no retractions.
	sizes    []int32
	elements *column.Vector // scratch space
}

func newTopValues[K any](order ordering[K], setup Setup, k int) *topValues[K] {
	return &topValues[K]{mode: newMode(order, setup), k: k, elements: column.NewVector(setup.Args[0])}
}

func (a *topValues[K]) Add(slots []int32, args []*column.Vector, weights []int64) {
	for row, slot := range slots {
		if !args[0].IsNull(row) {
			a.count(slot, a.values.key(args[0], row), rowWeight(weights, row))
		}
	}
}

func (a *topValues[K]) count(slot int32, key K, weight int64) {
	before := a.forest.nodes.used()
	if a.add(slot, key, weight); a.retracts {
		return
	}
	if a.sizes[slot] += int32(a.forest.nodes.used() - before); a.sizes[slot] > summaryValues {
		a.halve(slot)
	}
}

// halve lowers all counts of a slot by their median, which drops half the keys
// or more. The k greatest stay, with 1 if need be, so that the result is never
// short. No count falls by more than the median, and over a thousand fall by
// just that much, so in all a count loses less than a thousandth of the rows.
func (a *topValues[K]) halve(slot int32) {
	root := &a.slots[slot].held
	a.ranked = a.ranked[:0]
	for key, count := range a.forest.all(*root) {
		a.ranked = append(a.ranked, countedKey[K]{key, count})
	}
	a.sortRanked()
	median, before := a.ranked[len(a.ranked)/2].count, a.forest.nodes.used()
	for i, value := range a.ranked {
		loss := median
		if i < a.k {
			loss = min(median, value.count-1)
		}
		a.forest.remove(root, value.key, loss)
	}
	a.sizes[slot] -= int32(before - a.forest.nodes.used())
	clear(a.ranked)
}

func (a *topValues[K]) Resize(slots int) {
	a.mode.Resize(slots)
	a.sizes = resizeSlab(a.sizes, slots)
}

func (a *topValues[K]) Clear(slot int32) {
	a.mode.Clear(slot)
	a.sizes[slot] = 0
}

func (a *topValues[K]) Merge(slot int32, state []byte) error {
	return mergeEntries(&a.reader, state, a.forest.order, a.retracts, func(key K, count int64) { a.count(slot, key, count) })
}

func (a *topValues[K]) Result(out *column.Vector, slot int32) error {
	top := a.mostFrequent(slot, a.k)
	if len(top) == 0 {
		out.AppendNull()
		return nil
	}
	a.elements.Reset()
	for _, value := range top {
		a.values.appendValue(a.elements, value.key)
	}
	return appendWholeArray(out, a.elements)
}

func (a *topValues[K]) Size() int { return a.mode.Size() + slabBytes(a.sizes) }
