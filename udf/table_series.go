package udf

import (
	"cmp"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

var (
	errZeroStep      = sqlerr.Invalid("step size cannot equal zero")
	errInfiniteStart = sqlerr.Invalid("start value cannot be infinity")
	errWaveringStep  = sqlerr.Unsupported("a step whose parts nearly cancel out",
		"Its direction would depend on the calendar. Give its months, days and time one sign.")
)

// A series ends where its next value would overflow.
func init() {
	for k, expand := range map[types.Kind]rowsFunc{types.Int4: intSeries, types.Int8: intSeries, types.Numeric: numericSeries} {
		oneColumnTable("generate_series", kindList{k, k}, k, expand)
		oneColumnTable("generate_series", kindList{k, k, k}, k, expand)
	}
	for _, k := range (kindList{types.Timestamp, types.Timestamptz}) {
		oneColumnTable("generate_series", kindList{k, k, types.Interval}, k, timestampSeries)
	}
}

func intSeries(r *kernelRow, out []*column.Vector, added func() bool) error {
	step := int64(1)
	if len(r.args) > 2 {
		step = r.int(2)
	}
	if step == 0 {
		return errZeroStep
	}
	countInts(r.int(0), r.int(1), step, out[0], added)
	return nil
}

func countInts(start, stop, step int64, out *column.Vector, added func() bool) {
	direction := cmp.Compare(step, 0)
	for x, fits := start, true; fits && cmp.Compare(x, stop) != direction; x, fits = types.AddInts(x, step) {
		if out.AppendInt(x); !added() {
			return
		}
	}
}

func numericSeries(r *kernelRow, out []*column.Vector, added func() bool) error {
	values := [3]types.Decimal{2: types.DecimalFromInt(1)}
	for i := range r.args {
		name := [...]string{"start value", "stop value", "step size"}[i]
		switch values[i] = r.decimal(i); {
		case values[i].IsNaN():
			return sqlerr.Invalid("%s cannot be NaN", name)
		case !values[i].IsFinite():
			return sqlerr.Invalid("%s cannot be infinity", name)
		}
	}
	x, stop, step := values[0], values[1], values[2]
	if step.Sign() == 0 {
		return errZeroStep
	}
	for fits := true; fits && x.Cmp(stop) != step.Sign(); {
		out[0].Data = x.Encode(out[0].Data)
		if out[0].EndBytes(); !added() {
			break
		}
		next, overflow := x.Add(step)
		x, fits = next, overflow == nil
	}
	return nil
}

func timestampSeries(r *kernelRow, out []*column.Vector, added func() bool) error {
	x, stop, step := r.int(0), r.int(1), r.span(2)
	direction := step.Cmp(types.Span{})
	switch {
	case direction == 0:
		return errZeroStep
	case cmp.Compare(x, stop) == direction:
		return nil
	case types.IsInfinite(x):
		return errInfiniteStart
	case mayWaver(step, int64(direction)):
		return errWaveringStep
	}
	zone := r.zoneFor(r.out.Type.Kind)
	for advances := true; advances && cmp.Compare(x, stop) != direction; {
		if out[0].AppendInt(x); !added() {
			break
		}
		next, overflow := types.AddSpan(x, step, zone)
		x, advances = next, overflow == nil && cmp.Compare(next, x) == direction
	}
	return nil
}

// mayWaver reports whether a step has a part against its direction that might
// outweigh the others in a short month, or on a day when the clocks change.
func mayWaver(step types.Span, direction int64) bool {
	const shortMonth, longMonth, clockChange = 28, 31, 2.0 / 24 // in days
	sign := float64(direction)
	months, days, clock := sign*float64(step.Months), sign*float64(step.Days), sign*float64(step.Micros)/types.MicrosPerDay
	return min(months, days, clock) < 0 && min(months*shortMonth, months*longMonth)+days+clock <= clockChange
}
