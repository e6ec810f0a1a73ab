package udf

import (
	"encoding/binary"
	"math/big"

	"github.com/headwater-sql/headwater/internal/simd"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// intSummer is sum and avg of integers. Its state is the count, then the sum.
// The sum may wrap on the way, but not in the end, since the count is an int64.
type intSummer struct {
	plainSlots[intSum]
	stat   statistic
	result types.Kind
}

type intSum struct {
	count int64
	sum   int128
}

func (a *intSummer) Add(slots []int32, args []*column.Vector, weights []int64) {
	v, sums := args[0], a.slots
	values := v.Ints[:len(slots)]
	if len(weights) == 0 && !v.MayHaveNulls() {
		if len(sums) == 1 { // as where a batch lies in one window, and there is no other key
			hi, lo := simd.Sum(values)
			sums[0] = intSum{sums[0].count + int64(len(values)), sums[0].sum.add(int128{lo, hi})}
			return
		}
		for row, slot := range slots {
			s := &sums[slot]
			s.count++
			s.sum = s.sum.add(int128Of(values[row]))
		}
		return
	}
	for row, slot := range slots {
		if !v.IsNull(row) {
			s, weight := &sums[slot], rowWeight(weights, row)
			s.count += weight
			s.sum = s.sum.add(int128Product(values[row], weight))
		}
	}
}

func (a *intSummer) Export(dst []byte, slot int32) []byte {
	s := &a.slots[slot]
	return s.sum.export(binary.AppendVarint(dst, s.count))
}

func (a *intSummer) Merge(slot int32, state []byte) error {
	r := stateReader{rest: state}
	count, sum := r.int(), r.int128()
	if err := r.finish(); err != nil {
		return err
	}
	s := &a.slots[slot]
	s.count += count
	s.sum = s.sum.add(sum)
	return nil
}

func (a *intSummer) Result(out *column.Vector, slot int32) error {
	s := &a.slots[slot]
	switch small, fits := s.sum.int64(); {
	case s.count <= 0:
		out.AppendNull()
	case a.result == types.Numeric && fits:
		return appendDecimalSum(out, a.stat, types.DecimalFromInt(small), s.count)
	case a.result == types.Numeric:
		return appendDecimalSum(out, a.stat, types.DecimalFromBig(s.sum.big(new(big.Int)), 0), s.count)
	case fits:
		out.AppendInt(small)
	default:
		return sqlerr.New(sqlerr.NumericOutOfRange, "bigint out of range")
	}
	return nil
}
