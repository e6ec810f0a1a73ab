package udf

import (
	"time"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// The functions of type time with time zone.
func init() {
	const timetz, interval = types.Timetz, types.Interval
	shift := func(direction int64) func() Kernel {
		return perRow(func(r *kernelRow) error {
			clock, offset := types.SplitTimetz(r.int(0))
			return r.putInt(types.MakeTimetz(timeOfDay(clock+direction*timeOfDay(r.span(1).Micros)), offset))
		})
	}
	builtin("+", kindList{timetz, interval}, timetz, shift(1))
	builtin("+", kindList{interval, timetz}, timetz, swapOperands(shift(1)))
	builtin("-", kindList{timetz, interval}, timetz, shift(-1))
	builtin("+", kindList{types.Date, timetz}, types.Timestamptz, perRow(dateAtTimetz))
	builtin("+", kindList{timetz, types.Date}, types.Timestamptz, swapOperands(perRow(dateAtTimetz)))
	builtin("extract", kindList{types.Text, timetz}, types.Numeric, perRowWithState(extractFromTimetz))
	builtin("date_part", kindList{types.Text, timetz}, types.Float8, perRowWithState(extractFromTimetz))
	RegisterScalar(Scalar{Name: "current_time", Result: timetz, Volatile: true, New: perRow(func(r *kernelRow) error {
		return r.putInt(timetzAtInstant(r.Now, r.Zone))
	})})

	builtin("timezone", kindList{interval, types.Timestamp}, types.Timestamptz, perRow(atOffset(-1)))
	builtin("timezone", kindList{interval, types.Timestamptz}, types.Timestamp, perRow(atOffset(1)))
}

func timetzAtInstant(instant int64, zone *time.Location) (int64, error) {
	offset := types.ZoneOffset(instant, zone)
	return types.MakeTimetz(timeOfDay(instant+offset), offset/types.MicrosPerSecond)
}

func castTimestampToTimetz(r *kernelRow) error {
	if types.IsInfinite(r.int(0)) {
		return r.putNoValue()
	}
	return r.putInt(timetzAtInstant(r.int(0), r.Zone))
}

func castTimetzToTime(r *kernelRow) error {
	clock, _ := types.SplitTimetz(r.int(0))
	return r.putInt(clock, nil)
}

func dateAtTimetz(r *kernelRow) error {
	start, err := startOfDate(r.int(0), nil)
	if err != nil || types.IsInfinite(start) {
		return r.putInt(start, err)
	}
	clock, offset := types.SplitTimetz(r.int(1))
	instant, fits := types.AddInts(start, clock-offset*types.MicrosPerSecond)
	if !fits || !types.TimestampInRange(instant) {
		return errDateAsTimestamp
	}
	return r.putInt(instant, nil)
}

func extractFromTimetz() rowFunc {
	named := preparedArg[timeField]{prepare: func(name []byte) (timeField, error) { return clockField(name, types.Timetz) }}
	return func(r *kernelRow) error {
		field, err := named.get(r, 0)
		clock, offset := types.SplitTimetz(r.int(1))
		switch {
		case err != nil:
			return err
		case field.isZone():
			return r.putTimestampField(field, 0, offset*types.MicrosPerSecond)
		case field == fieldEpoch:
			clock -= offset * types.MicrosPerSecond
		}
		return r.putIntervalField(field, types.Span{Micros: clock})
	}
}

// atOffset is AT TIME ZONE with an interval, which counts eastwards and in whole seconds.
func atOffset(direction int64) rowFunc {
	return func(r *kernelRow) error {
		offset, moment := r.span(0), r.int(1)
		switch {
		case types.IsInfinite(moment):
			return r.putInt(moment, nil)
		case offset.Months != 0 || offset.Days != 0:
			return sqlerr.Invalid(`interval time zone "%s" must not include months or days`, offset.AppendText(nil))
		}
		shifted, fits := types.AddInts(moment, direction*(offset.Micros-offset.Micros%types.MicrosPerSecond))
		if !fits {
			return types.ErrTimestampRange
		}
		return r.putInt(checkTimestampRange(shifted))
	}
}
