package udf

import (
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	for name, descending := range map[string]bool{"first": false, "last": true} {
		create := func(setup Setup) (Accumulator, error) {
			order := newRowOrdering(setup.Args, []OrderKey{{Arg: 1, Descending: descending}, {Arg: 0, Descending: descending}})
			if setup.Retracts {
				return &firstRow{rowKeeper: new(newMultisets[[]byte](order, true)), order: order}, nil
			}
			return &firstRow{rowKeeper: &leastKeys[[]byte]{order: order}, order: order}, nil
		}
		for _, value := range valueKinds() {
			for _, time := range []types.Kind{types.Timestamptz, types.Timestamp, types.Date, types.Int8, types.Float8} {
				RegisterAggregate(Aggregate{Name: name, Args: []types.Kind{value, time}, Result: value, New: create})
			}
		}
	}
}

// rowKeeper holds enough rows of each slot to know the least.
type rowKeeper interface {
	add(slot int32, key []byte, weight int64)
	least(slot int32) ([]byte, bool)
	Resize(slots int)
	Clear(slot int32)
	Export(dst []byte, slot int32) []byte
	Merge(slot int32, state []byte) error
	Size() int
}

// firstRow is first and last: the value of the row with the least or greatest
// time. Of such rows it takes the least or greatest value, and NULL only if
// there is no other.
type firstRow struct {
	rowKeeper
	order *rowOrdering
	key   []byte
}

func (a *firstRow) Add(slots []int32, args []*column.Vector, weights []int64) {
	for row, slot := range slots {
		if !args[1].IsNull(row) {
			a.key = a.order.appendKey(a.key[:0], args, row)
			a.add(slot, a.key, rowWeight(weights, row))
		}
	}
}

func (a *firstRow) Result(out *column.Vector, slot int32) error {
	if key, present := a.least(slot); present {
		a.order.decode([]*column.Vector{out}, key)
	} else {
		out.AppendNull()
	}
	return nil
}
