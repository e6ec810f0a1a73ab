package udf

import (
	"math"
	"time"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	const integer, double, interval = types.Int4, types.Float8, types.Interval
	for _, k := range (kindList{types.Timestamp, types.Timestamptz}) {
		builtin("age", kindList{k, k}, interval, perRow(func(r *kernelRow) error { return r.putSpan(age(r.int(0), r.int(1), r.zoneFor(k))) }))
		RegisterScalar(Scalar{Name: "age", Args: kindList{k}, Result: interval, Volatile: true, New: perRow(func(r *kernelRow) error {
			today, err := dateAtInstant(r.Now, r.Zone)
			if err == nil {
				today, err = startOfDate(today, r.zoneFor(k))
			}
			if err != nil {
				return err
			}
			return r.putSpan(age(today, r.int(0), r.zoneFor(k)))
		})})
		builtin("date", kindList{k}, types.Date, perRow(func(r *kernelRow) error { return r.putInt(dateAtInstant(r.int(0), r.zoneFor(k))) }))
	}
	for _, k := range (kindList{types.Date, types.Timestamp, types.Timestamptz, interval}) {
		builtin("isfinite", kindList{k}, types.Bool, perRow(func(r *kernelRow) error { return r.putBool(k == interval || !types.IsInfinite(r.int(0)), nil) }))
	}

	builtin("make_date", kindList{integer, integer, integer}, types.Date, perRow(func(r *kernelRow) error { return r.putInt(makeDate(r)) }))
	fields := kindList{integer, integer, integer, integer, integer, double}
	builtin("make_timestamp", fields, types.Timestamp, perRow(func(r *kernelRow) error { return r.putInt(makeTimestamp(r, nil)) }))
	builtin("make_timestamptz", fields, types.Timestamptz, perRow(func(r *kernelRow) error { return r.putInt(makeTimestamp(r, r.Zone)) }))
	builtin("make_timestamptz", append(fields[:6:6], types.Text), types.Timestamptz, perRowWithState(func() rowFunc {
		named := preparedArg[*time.Location]{prepare: zoneOrOffset}
		return func(r *kernelRow) error {
			local, err := makeTimestamp(r, nil)
			if err != nil {
				return err
			}
			zone, err := named.get(r, 6)
			if err != nil {
				return err
			}
			return r.putInt(instantOfClock(local, zone))
		}
	}))
	parts := append(kindList{integer}, fields...)
	for n := range len(parts) + 1 {
		builtin("make_interval", parts[:n:n], interval, perRow(makeInterval))
	}

	for name, f := range map[string]func(wideSpan) wideSpan{"justify_hours": justifyHours, "justify_days": justifyDays, "justify_interval": justifyInterval} {
		builtin(name, kindList{interval}, interval, perRow(func(r *kernelRow) error {
			s := r.span(0)
			return r.putSpan(f(wideSpan{int64(s.Months), int64(s.Days), s.Micros}).narrow())
		}))
	}
}

// wideSpan is an interval with room to overflow.
type wideSpan struct{ months, days, micros int64 }

func (s wideSpan) narrow() (types.Span, error) {
	narrow := types.Span{Months: int32(s.months), Days: int32(s.days), Micros: s.micros}
	if int64(narrow.Months) != s.months || int64(narrow.Days) != s.days {
		return narrow, types.ErrIntervalRange
	}
	return narrow, nil
}

// carry moves whole units from small to large, and leaves both with one sign.
func carry(large, small, unit int64) (int64, int64) {
	large, small = large+small/unit, small%unit
	switch {
	case large > 0 && small < 0:
		return large - 1, small + unit
	case large < 0 && small > 0:
		return large + 1, small - unit
	default:
		return large, small
	}
}

func justifyHours(s wideSpan) wideSpan {
	s.days, s.micros = carry(s.days, s.micros, types.MicrosPerDay)
	return s
}

func justifyDays(s wideSpan) wideSpan {
	s.months, s.days = carry(s.months, s.days, types.DaysPerMonth)
	return s
}

func justifyInterval(s wideSpan) wideSpan {
	return justifyDays(justifyHours(wideSpan{days: s.months*types.DaysPerMonth + s.days, micros: s.micros}))
}

// age subtracts field by field, and borrows days from the month of the earlier time.
func age(a, b int64, zone *time.Location) (types.Span, error) {
	if types.IsInfinite(a) || types.IsInfinite(b) {
		return types.Span{}, types.ErrTimestampRange
	}
	sign := int64(1)
	if a < b {
		a, b, sign = b, a, -1
	}
	dateA, clockA := types.FloorDiv(a+types.ZoneOffset(a, zone), types.MicrosPerDay)
	dateB, clockB := types.FloorDiv(b+types.ZoneOffset(b, zone), types.MicrosPerDay)
	yearA, monthA, dayA := types.SplitDate(dateA)
	yearB, monthB, dayB := types.SplitDate(dateB)
	s := wideSpan{(yearA-yearB)*12 + monthA - monthB, dayA - dayB, clockA - clockB}
	if s.micros < 0 {
		s.days, s.micros = s.days-1, s.micros+types.MicrosPerDay
	}
	for s.days < 0 {
		s.months, s.days = s.months-1, s.days+types.DaysInMonth(yearB, monthB)
	}
	return wideSpan{sign * s.months, sign * s.days, sign * s.micros}.narrow()
}

// makeDate reads the first three arguments. A negative year is one BC.
func makeDate(r *kernelRow) (int64, error) {
	year, month, day := r.int(0), r.int(1), r.int(2)
	if year < 0 {
		year++
	}
	if r.int(0) == 0 || month < 1 || month > 12 || day < 1 || day > types.DaysInMonth(year, month) {
		return 0, sqlerr.New(sqlerr.DatetimeOverflow, "date field value out of range: %d-%02d-%02d", r.int(0), month, day)
	}
	if date, ok := checkedDate(year, month, day); ok {
		return date, nil
	}
	return 0, sqlerr.New(sqlerr.DatetimeOverflow, "date out of range: %d-%02d-%02d", r.int(0), month, day)
}

// checkedDate is types.DateOf for any year.
func checkedDate(year, month, day int64) (int64, bool) {
	const beyondAnyDate = 10_000_000
	date := types.DateOf(min(max(year, -beyondAnyDate), beyondAnyDate), month, day)
	return date, types.DateInRange(date)
}

func makeTimestamp(r *kernelRow, zone *time.Location) (int64, error) {
	date, err := makeDate(r)
	if err != nil {
		return 0, err
	}
	hour, minute, micros := r.int(3), r.int(4), math.RoundToEven(r.float(5)*types.MicrosPerSecond)
	clock := hour*types.MicrosPerHour + minute*types.MicrosPerMinute + int64(micros)
	if hour < 0 || hour > 24 || minute < 0 || minute > 59 || math.IsNaN(micros) || micros < 0 || micros > types.MicrosPerMinute || clock > types.MicrosPerDay {
		return 0, sqlerr.New(sqlerr.DatetimeOverflow, "time field value out of range: %d:%02d:%02.6g", hour, minute, r.float(5))
	}
	instant, ok := types.LocalTimestamp(date, clock, zone)
	if !ok {
		return 0, types.ErrTimestampRange
	}
	return instant, nil
}

// zoneOrOffset reads +02 as a timestamp does, east of Greenwich, where AT TIME ZONE goes west.
func zoneOrOffset(name []byte) (*time.Location, error) {
	switch {
	case len(name) > 0 && isASCIIDigit(name[0]):
		return nil, sqlerr.Invalid(`invalid input syntax for type numeric time zone: "%s"`, name)
	case len(name) == 0 || name[0] != '+' && name[0] != '-':
		return types.FindZone(name)
	}
	instant, err := types.ParseTimestamp(append([]byte("1970-01-01 00:00:00"), name...), types.Timestamptz, time.UTC)
	if err != nil {
		return nil, sqlerr.Invalid(`numeric time zone "%s" out of range`, name)
	}
	return time.FixedZone(string(name), int(-instant/types.MicrosPerSecond)), nil
}

func makeInterval(r *kernelRow) error {
	var whole [6]int64 // years, months, weeks, days, hours and minutes
	var fraction float64
	for i := range r.args {
		if i < len(whole) {
			whole[i] = r.int(i)
		} else {
			fraction = math.RoundToEven(r.float(i) * types.MicrosPerSecond)
		}
	}
	micros, fits := types.AddInts(whole[4]*types.MicrosPerHour+whole[5]*types.MicrosPerMinute, int64(fraction))
	if !fits || math.IsNaN(fraction) || math.Abs(fraction) >= 1<<63 {
		return types.ErrIntervalRange
	}
	return r.putSpan(wideSpan{whole[0]*12 + whole[1], whole[2]*7 + whole[3], micros}.narrow())
}
