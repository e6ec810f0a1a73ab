package udf

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// The most that frequent_itemsets keeps in a slot, unless it must allow for retractions.
const (
	maxBaskets     = 1 << 16
	maxBasketBytes = 8 << 20
)

func init() {
	for _, item := range (kindList{types.Text, types.Int4, types.Int8}) {
		for _, fixed := range [][]int{{1}, {1, 2}} {
			RegisterAggregate(Aggregate{
				Name: "frequent_itemsets", Args: kindList{item.Array(), types.Float8, types.Int4}[:1+len(fixed)],
				Result: types.JSONB, Fixed: fixed, KeepsValues: true, New: newItemsets,
			})
		}
	}
}

// itemsets is frequent_itemsets. It counts the distinct baskets, each a sorted
// array without NULLs and repeats, and mines them when asked. Without
// retractions, a slot that outgrows its bounds becomes a weighted sample.
type itemsets struct {
	multisets[[]byte]
	// minSupport is negative if it, or the size, was given as NULL.
	minSupport float64
	maxItems   int
	// held measures each slot, if there are no retractions.
	held []basketTotals

	// Scratch space.
	items  [][]byte
	basket []byte
	item   *column.Vector
}

type basketTotals struct{ baskets, bytes int }

// basketOrdering compares arrays by their encoding, which for the kinds of item
// gives their own order sooner.
type basketOrdering struct{ bytesOrdering }

func (basketOrdering) compare(a, b []byte) int { return bytes.Compare(a, b) }

func newItemsets(setup Setup) (Accumulator, error) {
	kind := setup.Args[0].Kind
	a := &itemsets{
		multisets:  newMultisets[[]byte](basketOrdering{bytesOrdering{kind: kind}}, setup.Retracts),
		minSupport: -1,
		maxItems:   maxItemsetSize + 1,
		item:       column.NewVector(kind.Element().Type()),
	}
	if slices.ContainsFunc(setup.Fixed, func(v *column.Vector) bool { return v.IsNull(0) }) {
		return a, nil
	}
	if a.minSupport = setup.Fixed[0].Floats[0]; !(0 <= a.minSupport && a.minSupport <= 1) {
		return nil, sqlerr.Invalid("the support for frequent_itemsets must be between 0 and 1").
			WithHint("It is a share of the baskets: 0.01 asks for the itemsets in 1%% of them or more.")
	}
	if len(setup.Fixed) > 1 {
		if a.maxItems = int(setup.Fixed[1].Ints[0]); a.maxItems < 1 {
			return nil, sqlerr.Invalid("the size of an itemset for frequent_itemsets must be at least 1")
		}
	}
	return a, nil
}

func (a *itemsets) Add(slots []int32, args []*column.Vector, weights []int64) {
	for row, slot := range slots {
		if args[0].IsNull(row) {
			continue
		}
		a.items, a.basket = appendItems(a.items[:0], args[0].Bytes(row)), a.basket[:0]
		slices.SortFunc(a.items, bytes.Compare)
		for _, item := range slices.CompactFunc(a.items, bytes.Equal) {
			a.basket = append(a.basket, item...)
		}
		a.count(slot, a.basket, rowWeight(weights, row))
	}
	clear(a.items[:cap(a.items)])
}

// appendItems appends the encodings of an array's elements that are not NULL.
func appendItems(items [][]byte, array []byte) [][]byte {
	for len(array) > 0 {
		var item []byte
		if item, array = column.CutArray(array, 1); !column.StartsWithNull(item) {
			items = append(items, item)
		}
	}
	return items
}

func (a *itemsets) count(slot int32, basket []byte, weight int64) {
	before := a.forest.nodes.used()
	if a.add(slot, basket, weight); a.retracts || a.forest.nodes.used() == before {
		return
	}
	held := &a.held[slot]
	held.baskets++
	held.bytes += len(basket)
	for held.baskets > maxBaskets || held.bytes > maxBasketBytes && held.baskets > 1 {
		a.thin(slot)
	}
}

// baskets returns those of a slot with their counts, in order.
func (a *itemsets) baskets(slot int32) []countedKey[[]byte] {
	var baskets []countedKey[[]byte]
	for basket, count := range a.forest.all(a.slots[slot].held) {
		baskets = append(baskets, countedKey[[]byte]{basket, count})
	}
	return baskets
}

// thin pairs off the rarer half of a slot's baskets. One of each pair, drawn in
// proportion to its count, takes the count of both. So the total stays exact
// and the count of every itemset stays unbiased. As no pair outweighs four
// average baskets, the error is at most that of a sample a quarter the size.
func (a *itemsets) thin(slot int32) {
	baskets, root := a.baskets(slot), &a.slots[slot].held
	slices.SortStableFunc(baskets, func(x, y countedKey[[]byte]) int { return cmp.Compare(x.count, y.count) })
	for i := 0; i < len(baskets)/2; i += 2 {
		kept, dropped := baskets[i], baskets[i+1]
		draw := xxh3.HashSeed(kept.key, xxh3.HashSeed(dropped.key, uint64(kept.count)))
		if float64(draw>>11)/(1<<53)*(float64(kept.count)+float64(dropped.count)) < float64(dropped.count) {
			kept, dropped = dropped, kept
		}
		a.held[slot].baskets--
		a.held[slot].bytes -= len(dropped.key)
		a.add(slot, kept.key, dropped.count)
		a.forest.remove(root, dropped.key, dropped.count)
	}
}

func (a *itemsets) Resize(slots int) {
	a.multisets.Resize(slots)
	a.held = resizeSlab(a.held, slots)
}

func (a *itemsets) Clear(slot int32) {
	a.multisets.Clear(slot)
	a.held[slot] = basketTotals{}
}

func (a *itemsets) Merge(slot int32, state []byte) error {
	return mergeEntries(&a.reader, state, a.forest.order, a.retracts, func(basket []byte, count int64) { a.count(slot, basket, count) })
}

func (a *itemsets) Result(out *column.Vector, slot int32) error {
	baskets := a.baskets(slot)
	if len(baskets) == 0 || a.minSupport < 0 {
		out.AppendNull()
		return nil
	}
	m := newMiner(baskets, a.minSupport, a.maxItems)
	found, err := m.mine()
	if err != nil {
		return err
	}
	a.item.Reset()
	for _, item := range m.items {
		column.AppendElements(a.item, item)
	}
	text := []byte{'['}
	for i, set := range found {
		if i > 0 {
			text = append(text, ", "...)
		}
		text = strconv.AppendInt(append(text, `{"count": `...), set.count, 10)
		text = append(text, `, "items": [`...)
		for j, item := range set.items {
			if j > 0 {
				text = append(text, ", "...)
			}
			text = appendJSON(text, a.item, int(item), nil)
		}
		text = strconv.AppendFloat(append(text, `], "support": `...), m.support(set.count), 'f', -1, 64)
		text = append(text, '}')
		if err := checkRoom(out, int64(len(text))+1); err != nil {
			return err
		}
	}
	out.AppendBytes(append(text, ']'))
	return nil
}

func (a *itemsets) Size() int { return a.multisets.Size() + slabBytes(a.held) }
