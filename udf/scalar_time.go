package udf

import (
	"math"
	"time"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

var (
	errInfiniteTimestamps = sqlerr.New(sqlerr.DatetimeOverflow, "cannot subtract infinite timestamps")
	errInfiniteDates      = sqlerr.New(sqlerr.DatetimeOverflow, "cannot subtract infinite dates")
	errDateAsTimestamp    = sqlerr.New(sqlerr.DatetimeOverflow, "date out of range for timestamp")
	errTimestampNaN       = sqlerr.New(sqlerr.DatetimeOverflow, "timestamp cannot be NaN")
)

func init() {
	const date, interval = types.Date, types.Interval
	commutative := func(name string, a, b, result types.Kind, f rowFunc) {
		builtin(name, kindList{a, b}, result, perRow(f))
		builtin(name, kindList{b, a}, result, swapOperands(perRow(f)))
	}
	for k, result := range map[types.Kind]types.Kind{date: types.Timestamp, types.Timestamp: types.Timestamp, types.Timestamptz: types.Timestamptz} {
		commutative("+", k, interval, result, shiftByInterval(k, false))
		builtin("-", kindList{k, interval}, result, perRow(shiftByInterval(k, true)))
	}
	for _, k := range (kindList{types.Timestamp, types.Timestamptz}) {
		builtin("-", kindList{k, k}, interval, perRow(timestampDifference))
	}

	commutative("+", date, types.Int4, date, func(r *kernelRow) error { return r.putInt(shiftDate(r.int(0), r.int(1))) })
	builtin("-", kindList{date, types.Int4}, date, perRow(func(r *kernelRow) error { return r.putInt(shiftDate(r.int(0), -r.int(1))) }))
	builtin("-", kindList{date, date}, types.Int4, perRow(dateDifference))

	builtin("+", kindList{interval, interval}, interval, perRow(func(r *kernelRow) error { return r.putSpan(r.span(0).Add(r.span(1))) }))
	builtin("-", kindList{interval, interval}, interval, perRow(func(r *kernelRow) error { return r.putSpan(r.span(0).Sub(r.span(1))) }))
	builtin("-", kindList{interval}, interval, perRow(func(r *kernelRow) error { return r.putSpan(types.Span{}.Sub(r.span(0))) }))
	commutative("*", interval, types.Float8, interval, func(r *kernelRow) error { return r.putSpan(r.span(0).Mul(r.float(1))) })
	builtin("/", kindList{interval, types.Float8}, interval, perRow(func(r *kernelRow) error { return r.putSpan(r.span(0).Div(r.float(1))) }))

	builtin("to_timestamp", kindList{types.Float8}, types.Timestamptz, perRow(func(r *kernelRow) error { return r.putInt(timestampFromEpoch(r.float(0))) }))
	builtin("timezone", kindList{types.Text, types.Timestamp}, types.Timestamptz, atTimeZone(instantOfClock))
	builtin("timezone", kindList{types.Text, types.Timestamptz}, types.Timestamp, atTimeZone(clockAtInstant))
}

// zoneFor returns the zone whose calendar values of kind k follow.
func (r *kernelRow) zoneFor(k types.Kind) *time.Location {
	if k == types.Timestamptz {
		return r.Zone
	}
	return nil
}

func shiftByInterval(k types.Kind, backwards bool) rowFunc {
	return func(r *kernelRow) (err error) {
		start, span := r.int(0), r.span(1)
		if k == types.Date {
			if start, err = startOfDate(start, nil); err != nil {
				return err
			}
		}
		if backwards && !types.IsInfinite(start) {
			if span, err = (types.Span{}).Sub(span); err != nil {
				return types.ErrTimestampRange
			}
		}
		return r.putInt(types.AddSpan(start, span, r.zoneFor(k)))
	}
}

func timestampDifference(r *kernelRow) error {
	if types.IsInfinite(r.int(0)) || types.IsInfinite(r.int(1)) {
		return errInfiniteTimestamps
	}
	micros, ok := types.SubInts(r.int(0), r.int(1))
	if !ok {
		return types.ErrIntervalRange
	}
	return r.putSpan(types.Span{Days: int32(micros / types.MicrosPerDay), Micros: micros % types.MicrosPerDay}, nil)
}

func shiftDate(date, days int64) (int64, error) {
	switch {
	case types.IsInfinite(date):
		return date, nil
	case types.DateInRange(date + days):
		return date + days, nil
	default:
		return 0, types.ErrDateRange
	}
}

func dateDifference(r *kernelRow) error {
	if types.IsInfinite(r.int(0)) || types.IsInfinite(r.int(1)) {
		return errInfiniteDates
	}
	return r.putInt(r.int(0)-r.int(1), nil)
}

func timestampFromEpoch(seconds float64) (int64, error) {
	// Counting from 2000 rounds the last microsecond as PostgreSQL does.
	const year2000 = 946684800
	switch {
	case math.IsNaN(seconds):
		return 0, errTimestampNaN
	case math.IsInf(seconds, 1):
		return types.Infinity, nil
	case math.IsInf(seconds, -1):
		return types.NegativeInfinity, nil
	case seconds < float64(types.MinTimestamp/types.MicrosPerSecond), seconds >= float64(types.MaxTimestamp/types.MicrosPerSecond+1):
		return 0, sqlerr.New(sqlerr.DatetimeOverflow, `timestamp out of range: "%.6g"`, seconds)
	}
	return int64(math.RoundToEven((seconds-year2000)*types.MicrosPerSecond)) + year2000*types.MicrosPerSecond, nil
}

// zoneConversion turns a date or timestamp into another, by the clocks of a zone.
type zoneConversion func(x int64, zone *time.Location) (int64, error)

// atTimeZone applies convert to the second argument, in the zone that the first names.
func atTimeZone(convert zoneConversion) func() Kernel {
	return perRowWithState(func() rowFunc {
		named := preparedArg[*time.Location]{prepare: types.FindZone}
		return func(r *kernelRow) error {
			zone, err := named.get(r, 0)
			if err != nil && !types.IsInfinite(r.int(1)) {
				return err
			}
			return r.putInt(convert(r.int(1), zone))
		}
	})
}

func checkTimestampRange(micros int64) (int64, error) {
	if !types.TimestampInRange(micros) {
		return 0, types.ErrTimestampRange
	}
	return micros, nil
}

func instantOfClock(local int64, zone *time.Location) (int64, error) {
	if types.IsInfinite(local) {
		return local, nil
	}
	return checkTimestampRange(local - types.LocalOffset(local, zone))
}

func clockAtInstant(instant int64, zone *time.Location) (int64, error) {
	if types.IsInfinite(instant) {
		return instant, nil
	}
	return checkTimestampRange(instant + types.ZoneOffset(instant, zone))
}

func startOfDate(date int64, zone *time.Location) (int64, error) {
	if types.IsInfinite(date) {
		return date, nil
	}
	start, ok := types.LocalTimestamp(date, 0, zone)
	if !ok {
		return 0, errDateAsTimestamp
	}
	return start, nil
}

func dateAtInstant(instant int64, zone *time.Location) (int64, error) {
	if types.IsInfinite(instant) {
		return instant, nil
	}
	date, _ := types.FloorDiv(instant+types.ZoneOffset(instant, zone), types.MicrosPerDay)
	return date, nil
}
