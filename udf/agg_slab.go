package udf

import (
	"slices"
	"unsafe"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/sql/types"
)

// registerUnary registers a built-in aggregate of one argument.
func registerUnary(name string, arg, result types.Kind, create func(Setup) Accumulator) {
	RegisterAggregate(Aggregate{
		Name: name, Args: []types.Kind{arg}, Result: result,
		New: func(setup Setup) (Accumulator, error) { return create(setup), nil },
	})
}

// rowWeight returns the weight of a row of a batch.
func rowWeight(weights []int64, row int) int64 {
	if len(weights) == 0 {
		return 1
	}
	return weights[row]
}

// resizeSlab sets the length of a slice of slots. New slots are zero.
func resizeSlab[T any](slab []T, slots int) []T {
	if slots <= len(slab) {
		clear(slab[slots:])
		return slab[:slots]
	}
	return slices.Grow(slab, slots-len(slab))[:slots]
}

// resizeOwning is resizeSlab for slots that hold something which release frees.
func resizeOwning[T any](slab []T, slots int, release func(slot int32)) []T {
	for slot := slots; slot < len(slab); slot++ {
		release(int32(slot))
	}
	return resizeSlab(slab, slots)
}

func slabBytes[T any](slab []T) int {
	var element T
	return cap(slab) * int(unsafe.Sizeof(element))
}

// plainSlots gives Resize, Clear and Size to an accumulator whose slots are
// self-contained and empty when zero.
type plainSlots[T any] struct{ slots []T }

func (p *plainSlots[T]) Resize(slots int) { p.slots = resizeSlab(p.slots, slots) }
func (p *plainSlots[T]) Clear(slot int32) { clear(p.slots[slot : slot+1]) }
func (p *plainSlots[T]) Size() int        { return slabBytes(p.slots) }

// arena hands out items by number, so that slots can refer to them without
// pointers. The number 0 means none.
type arena[T any] struct {
	items []T
	free  []int32
}

// take returns the number of a zero item. It may move all the others.
func (a *arena[T]) take() int32 {
	if last := len(a.free) - 1; last >= 0 {
		id := a.free[last]
		a.free = a.free[:last]
		return id
	}
	a.items = resizeSlab(a.items, max(len(a.items), 1)+1)
	return int32(len(a.items) - 1)
}

func (a *arena[T]) release(id int32) {
	clear(a.items[id : id+1])
	a.free = append(a.free, id)
	// A large arena gives its memory back once nothing is in use, and a smaller one does in time.
	const large = 4096
	if len(a.free) == len(a.items)-1 && (len(a.free) >= large || scratch.Surplus(len(a.free), 0)) {
		*a = arena[T]{}
	}
}

// used returns the number of items that are taken.
func (a *arena[T]) used() int { return max(len(a.items)-1, 0) - len(a.free) }

func (a *arena[T]) size() int { return slabBytes(a.items) + slabBytes(a.free) }

// valueKinds returns the kinds of element and their arrays.
func valueKinds() []types.Kind {
	kinds := types.Elements()
	for _, element := range types.Elements() {
		kinds = append(kinds, element.Array())
	}
	return kinds
}
