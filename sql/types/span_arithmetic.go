package types

import (
	"math"
	"time"
)

func makeSpan(months, days, micros int64, microsFit bool) (Span, error) {
	if !microsFit || !fitsInt32(months) || !fitsInt32(days) {
		return Span{}, ErrIntervalRange
	}
	return Span{Months: int32(months), Days: int32(days), Micros: micros}, nil
}

// Add returns s+t, part by part.
func (s Span) Add(t Span) (Span, error) {
	micros, ok := AddInts(s.Micros, t.Micros)
	return makeSpan(int64(s.Months)+int64(t.Months), int64(s.Days)+int64(t.Days), micros, ok)
}

// Sub returns s-t, part by part.
func (s Span) Sub(t Span) (Span, error) {
	micros, ok := SubInts(s.Micros, t.Micros)
	return makeSpan(int64(s.Months)-int64(t.Months), int64(s.Days)-int64(t.Days), micros, ok)
}

// Mul returns s*factor. Fractions of months and days spill into shorter parts.
func (s Span) Mul(factor float64) (Span, error) {
	return spillSpan(float64(s.Months)*factor, float64(s.Days)*factor, float64(s.Micros)*factor)
}

// Div returns s/divisor. Fractions of months and days spill into shorter parts.
func (s Span) Div(divisor float64) (Span, error) {
	if divisor == 0 {
		return Span{}, ErrDivisionByZero
	}
	return spillSpan(float64(s.Months)/divisor, float64(s.Days)/divisor, float64(s.Micros)/divisor)
}

// spillSpan makes whole parts of fractional ones. The order of the operations
// decides the last microsecond, and the conversions to float64 keep the
// compiler from fusing them on some processors and not on others.
func spillSpan(months, days, micros float64) (Span, error) {
	const secondsPerDay = MicrosPerDay / MicrosPerSecond
	inRange := func(x float64) bool { return x >= -1<<31 && x < 1<<31 }
	sixDigits := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	if !inRange(months) || !inRange(days) {
		return Span{}, ErrIntervalRange
	}
	months, monthFraction := math.Modf(months)
	days, dayFraction := math.Modf(days)
	spilled := sixDigits(monthFraction * DaysPerMonth)
	seconds := sixDigits((dayFraction + spilled - math.Trunc(spilled)) * secondsPerDay)
	carried := math.Trunc(seconds / secondsPerDay)
	seconds -= float64(carried * secondsPerDay)
	micros = math.RoundToEven(float64(micros) + float64(seconds*MicrosPerSecond))
	return makeSpan(int64(months), int64(days+math.Trunc(spilled)+carried), int64(micros), micros >= -1<<63 && micros < 1<<63)
}

// AddSpan returns a timestamp moved by s. Months and days follow the calendar
// and the clocks of zone, which is nil for a timestamp without time zone.
func AddSpan(micros int64, s Span, zone *time.Location) (int64, error) {
	if IsInfinite(micros) {
		return micros, nil
	}
	ok := true
	if s.Months != 0 {
		date, clock := FloorDiv(micros+ZoneOffset(micros, zone), MicrosPerDay)
		year, month, day := SplitDate(date)
		year, month = FloorDiv(year*12+month-1+int64(s.Months), 12)
		month++
		micros, ok = LocalTimestamp(DateOf(year, month, min(day, DaysInMonth(year, month))), clock, zone)
	}
	if ok && s.Days != 0 {
		date, clock := FloorDiv(micros+ZoneOffset(micros, zone), MicrosPerDay)
		micros, ok = LocalTimestamp(date+int64(s.Days), clock, zone)
	}
	micros, fits := AddInts(micros, s.Micros)
	if !ok || !fits || !TimestampInRange(micros) {
		return 0, ErrTimestampRange
	}
	return micros, nil
}
