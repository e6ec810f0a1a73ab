package udf

import (
	"encoding/binary"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	RegisterAggregate(Aggregate{
		Name: "count", Result: types.Int8,
		New: func(Setup) (Accumulator, error) { return new(rowCounter), nil },
	})
	registerUnary("count", types.Unknown, types.Int8, func(Setup) Accumulator { return new(rowCounter) })
	for name, all := range map[string]bool{"bool_and": true, "every": true, "min": true, "bool_or": false, "max": false} {
		registerUnary(name, types.Bool, types.Bool, func(Setup) Accumulator { return &truthCounter{all: all} })
	}
}

// rowCounter is count. Its state is the count.
type rowCounter struct{ plainSlots[int64] }

func (c *rowCounter) Add(slots []int32, args []*column.Vector, weights []int64) {
	counts := c.slots
	switch {
	case len(args) > 0 && args[0].MayHaveNulls():
		for row, slot := range slots {
			if !args[0].IsNull(row) {
				counts[slot] += rowWeight(weights, row)
			}
		}
	case len(weights) > 0:
		for row, slot := range slots {
			counts[slot] += weights[row]
		}
	case len(counts) == 1:
		counts[0] += int64(len(slots))
	default:
		for _, slot := range slots {
			counts[slot]++
		}
	}
}

func (c *rowCounter) Export(dst []byte, slot int32) []byte {
	return binary.AppendVarint(dst, c.slots[slot])
}

func (c *rowCounter) Merge(slot int32, state []byte) error {
	r := stateReader{rest: state}
	count := r.int()
	if err := r.finish(); err != nil {
		return err
	}
	c.slots[slot] += count
	return nil
}

func (c *rowCounter) Result(out *column.Vector, slot int32) error {
	out.AppendInt(c.slots[slot])
	return nil
}

// truthCounter tells whether all values are true, or else whether any is. Its
// state is the count of false values, then that of true ones.
type truthCounter struct {
	plainSlots[truthCounts]
	all bool
}

type truthCounts struct{ no, yes int64 }

func (c *truthCounter) Add(slots []int32, args []*column.Vector, weights []int64) {
	v := args[0]
	for row, slot := range slots {
		switch {
		case v.IsNull(row):
		case v.Bools[row]:
			c.slots[slot].yes += rowWeight(weights, row)
		default:
			c.slots[slot].no += rowWeight(weights, row)
		}
	}
}

func (c *truthCounter) Export(dst []byte, slot int32) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, c.slots[slot].no), c.slots[slot].yes)
}

func (c *truthCounter) Merge(slot int32, state []byte) error {
	r := stateReader{rest: state}
	no, yes := r.int(), r.int()
	if err := r.finish(); err != nil {
		return err
	}
	c.slots[slot].no += no
	c.slots[slot].yes += yes
	return nil
}

func (c *truthCounter) Result(out *column.Vector, slot int32) error {
	switch s := c.slots[slot]; {
	case s.no <= 0 && s.yes <= 0:
		out.AppendNull()
	case c.all:
		out.AppendBool(s.no <= 0)
	default:
		out.AppendBool(s.yes > 0)
	}
	return nil
}
