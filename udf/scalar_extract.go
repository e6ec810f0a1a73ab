package udf

import (
	"bytes"
	"math"

	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	for _, k := range (kindList{types.Date, types.Timestamp, types.Timestamptz, types.Interval}) {
		builtin("extract", kindList{types.Text, k}, types.Numeric, extractField(k, types.Numeric))
		builtin("date_part", kindList{types.Text, k}, types.Float8, extractField(k, types.Float8))
	}
}

// timeField is a types.Unit or one of the constants below. Zero is no field.
type timeField uint8

const (
	fieldEpoch timeField = timeField(types.Millennium) + 1 + iota
	fieldJulian
	fieldISOYear
	fieldDayOfYear
	fieldDayOfWeek
	fieldISODayOfWeek
	fieldZone
	fieldZoneHour
	fieldZoneMinute
)

var timeFieldsByName = map[string]timeField{
	"epoch": fieldEpoch, "julian": fieldJulian, "j": fieldJulian, "jd": fieldJulian, "isoyear": fieldISOYear,
	"doy": fieldDayOfYear, "dow": fieldDayOfWeek, "isodow": fieldISODayOfWeek,
	"timezone": fieldZone, "timezone_hour": fieldZoneHour, "timezone_minute": fieldZoneMinute,
}

func timeFieldByName(name []byte) timeField {
	if unit, ok := types.UnitByName(name); ok {
		return timeField(unit)
	}
	return timeFieldsByName[string(bytes.ToLower(name))]
}

func (f timeField) isZone() bool { return f >= fieldZone }

// grows reports whether the field is unbounded, and so infinite at infinity.
func (f timeField) grows() bool { return f >= timeField(types.Year) && f <= fieldISOYear }

func (f timeField) check(name []byte, k types.Kind) error {
	switch {
	case f == 0:
		return errUnitUnknown(name, k)
	case f.isZone() && k != types.Timestamptz,
		f < timeField(types.Day) && k == types.Date,
		(f == timeField(types.Week) || f > fieldEpoch) && k == types.Interval:
		return errUnitUnsupported(name, k)
	default:
		return nil
	}
}

// extractField is extract for a numeric result and date_part for a float. Only
// the latter reads a date as its midnight.
func extractField(k, result types.Kind) func() Kernel {
	readAs := k
	if k == types.Date && result == types.Float8 {
		readAs = types.Timestamp
	}
	return perRowWithState(func() rowFunc {
		named := preparedArg[timeField]{prepare: func(name []byte) (timeField, error) {
			field := timeFieldByName(name)
			return field, field.check(name, readAs)
		}}
		return func(r *kernelRow) (err error) {
			field, fieldErr := named.get(r, 0)
			if k == types.Interval {
				if fieldErr != nil {
					return fieldErr
				}
				return r.putIntervalField(field, r.span(1))
			}
			x := r.int(1)
			if k != readAs {
				if x, err = startOfDate(x, nil); err != nil {
					return err
				}
			}
			switch {
			case types.IsInfinite(x) && (fieldErr == nil || field.isZone() && readAs != types.Date):
				return r.putInfiniteField(field, x)
			case fieldErr != nil:
				return fieldErr
			case readAs == types.Date:
				return r.putWhole(calendarField(field, x))
			default:
				return r.putTimestampField(field, x, types.ZoneOffset(x, r.zoneFor(k)))
			}
		}
	})
}

func (r *kernelRow) wantsFloat() bool { return r.out.Type.Kind == types.Float8 }

func (r *kernelRow) putWhole(n int64) error {
	if r.wantsFloat() {
		return r.putFloat(float64(n), nil)
	}
	return r.putDecimal(types.DecimalFromInt(n), nil)
}

func (r *kernelRow) putInfiniteField(field timeField, infinity int64) error {
	sign := int(max(min(infinity, 1), -1))
	switch {
	case !field.grows():
		r.out.AppendNull()
		return nil
	case r.wantsFloat():
		return r.putFloat(math.Inf(sign), nil)
	default:
		return r.putDecimal(types.DecimalInf(sign), nil)
	}
}

// putClockField takes a unit shorter than a day.
func (r *kernelRow) putClockField(unit types.Unit, clock int64) error {
	micros := clock % types.MicrosPerMinute
	switch {
	case unit == types.Hour:
		return r.putWhole(clock / types.MicrosPerHour)
	case unit == types.Minute:
		return r.putWhole(clock / types.MicrosPerMinute % 60)
	case unit == types.Microsecond:
		return r.putWhole(micros)
	case r.wantsFloat():
		fraction := micros % types.MicrosPerSecond
		return r.putFloat(float64((micros-fraction)/unit.Micros())+float64(fraction)/float64(unit.Micros()), nil)
	case unit == types.Millisecond:
		return r.putDecimal(types.DecimalFromSmall(micros, 3), nil)
	default:
		return r.putDecimal(types.DecimalFromSmall(micros, 6), nil)
	}
}

func (r *kernelRow) putTimestampField(field timeField, micros, offset int64) error {
	date, clock := types.FloorDiv(micros+offset, types.MicrosPerDay)
	switch {
	case field < timeField(types.Day):
		return r.putClockField(types.Unit(field), clock)
	case field == fieldZone:
		return r.putWhole(offset / types.MicrosPerSecond)
	case field == fieldZoneHour:
		return r.putWhole(offset / types.MicrosPerHour)
	case field == fieldZoneMinute:
		return r.putWhole(offset / types.MicrosPerMinute % 60)
	case field == fieldEpoch && r.wantsFloat():
		return r.putFloat(float64(micros)/types.MicrosPerSecond, nil)
	case field == fieldEpoch:
		return r.putDecimal(types.DecimalFromSmall(micros, 6), nil)
	case field == fieldJulian && r.wantsFloat():
		seconds := float64(clock/types.MicrosPerSecond) + float64(clock%types.MicrosPerSecond)/types.MicrosPerSecond
		return r.putFloat(float64(calendarField(field, date))+seconds/epochSecondsPerDay, nil)
	case field == fieldJulian:
		fraction, err := types.DecimalFromInt(clock).Div(types.DecimalFromInt(types.MicrosPerDay))
		if err != nil {
			return err
		}
		return r.putDecimal(fraction.Add(types.DecimalFromInt(calendarField(field, date))))
	default:
		return r.putWhole(calendarField(field, date))
	}
}

// Lengths that an interval's epoch assumes.
const (
	epochSecondsPerDay   = 86400
	epochSecondsPerMonth = types.DaysPerMonth * epochSecondsPerDay
	epochSecondsPerYear  = 36525 * epochSecondsPerDay / 100
)

func (r *kernelRow) putIntervalField(field timeField, s types.Span) error {
	months, days := int64(s.Months), int64(s.Days)
	switch unit := types.Unit(field); {
	case field == fieldEpoch:
		ofYears, ofMonths, ofDays := months/12*epochSecondsPerYear, months%12*epochSecondsPerMonth, days*epochSecondsPerDay
		if r.wantsFloat() {
			return r.putFloat(float64(s.Micros)/types.MicrosPerSecond+float64(ofYears)+float64(ofMonths)+float64(ofDays), nil)
		}
		return r.putDecimal(types.DecimalFromSmall(s.Micros, 6).Add(types.DecimalFromInt(ofYears + ofMonths + ofDays)))
	case unit < types.Day:
		return r.putClockField(unit, s.Micros)
	case unit == types.Day:
		return r.putWhole(days)
	case unit == types.Month:
		return r.putWhole(months % 12)
	case unit == types.Quarter:
		return r.putWhole(months%12/3 + 1)
	default:
		return r.putWhole(months / unit.Months())
	}
}

// isoWeekday counts from 1 on Monday.
func isoWeekday(date int64) int64 {
	_, sinceMonday := types.FloorDiv(date+3, 7) // 1970 began on a Thursday
	return sinceMonday + 1
}

// calendarField returns a field that depends on the date alone.
func calendarField(field timeField, date int64) int64 {
	switch field {
	case fieldEpoch:
		return date * epochSecondsPerDay
	case fieldJulian:
		return date - types.MinDate
	case fieldDayOfWeek:
		return isoWeekday(date) % 7
	case fieldISODayOfWeek:
		return isoWeekday(date)
	case fieldISOYear, timeField(types.Week):
		date += 4 - isoWeekday(date) // a week belongs to the year of its Thursday
	}
	year, month, day := types.SplitDate(date)
	switch field {
	case fieldDayOfYear:
		return date - types.DateOf(year, 1, 1) + 1
	case timeField(types.Week):
		return (date-types.DateOf(year, 1, 1))/7 + 1
	case timeField(types.Day):
		return day
	case timeField(types.Month):
		return month
	case timeField(types.Quarter):
		return (month + 2) / 3
	case timeField(types.Decade):
		decade, _ := types.FloorDiv(year, 10)
		return decade
	case fieldISOYear:
		field = timeField(types.Year)
	}
	// Years, centuries and millennia count from 1 and -1. None is 0.
	ordinal, _ := types.FloorDiv(year-1, types.Unit(field).Months()/12)
	if ordinal >= 0 {
		ordinal++
	}
	return ordinal
}
