package udf

import (
	"encoding/binary"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// spanSummer is sum and avg of intervals. Its state is the count, then the sums
// of the months, the days and the microseconds.
type spanSummer struct {
	plainSlots[spanSum]
	stat statistic
}

type spanSum struct {
	count                int64
	months, days, micros int128
}

func (s *spanSum) add(t spanSum) {
	*s = spanSum{s.count + t.count, s.months.add(t.months), s.days.add(t.days), s.micros.add(t.micros)}
}

func (a *spanSummer) Add(slots []int32, args []*column.Vector, weights []int64) {
	v := args[0]
	for row, slot := range slots {
		if v.IsNull(row) {
			continue
		}
		span, weight := types.DecodeSpan(v.Bytes(row)), rowWeight(weights, row)
		a.slots[slot].add(spanSum{
			count:  weight,
			months: int128Product(int64(span.Months), weight),
			days:   int128Product(int64(span.Days), weight),
			micros: int128Product(span.Micros, weight),
		})
	}
}

func (a *spanSummer) Export(dst []byte, slot int32) []byte {
	s := &a.slots[slot]
	return s.micros.export(s.days.export(s.months.export(binary.AppendVarint(dst, s.count))))
}

func (a *spanSummer) Merge(slot int32, state []byte) error {
	r := stateReader{rest: state}
	part := spanSum{r.int(), r.int128(), r.int128(), r.int128()}
	if err := r.finish(); err != nil {
		return err
	}
	a.slots[slot].add(part)
	return nil
}

func (a *spanSummer) Result(out *column.Vector, slot int32) error {
	s := &a.slots[slot]
	if s.count <= 0 {
		out.AppendNull()
		return nil
	}
	sum := types.Span{Months: int32(s.months.lo), Days: int32(s.days.lo), Micros: int64(s.micros.lo)}
	if int128Of(int64(sum.Months)) != s.months || int128Of(int64(sum.Days)) != s.days || int128Of(sum.Micros) != s.micros {
		return types.ErrIntervalRange
	}
	if a.stat.mean {
		var err error
		if sum, err = sum.Div(float64(s.count)); err != nil {
			return err
		}
	}
	out.Data = sum.Encode(out.Data)
	out.EndBytes()
	return nil
}
