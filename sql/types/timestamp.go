package types

import (
	"math"
	"strconv"
	"time"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// The timestamps and dates -infinity and infinity.
const (
	NegativeInfinity int64 = math.MinInt64
	Infinity         int64 = math.MaxInt64
)

// Lengths of time in microseconds.
const (
	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	MicrosPerDay    = 24 * MicrosPerHour
)

// The finite dates and timestamps. They are PostgreSQL's, except that
// timestamps end 30 years sooner, because they count from 1970 and not 2000.
const (
	MinDate      int64 = -2440588   // 4714-11-24 BC
	MaxDate      int64 = 2145042905 // 5874897-12-31
	MinTimestamp       = MinDate * MicrosPerDay
	MaxTimestamp       = timestampEndDate*MicrosPerDay - 1

	timestampEndDate int64 = 106751982 // 294247-01-01
)

// The errors of arithmetic that leaves the range of a type.
var (
	ErrTimestampRange = sqlerr.New(sqlerr.DatetimeOverflow, "timestamp out of range")
	ErrDateRange      = sqlerr.New(sqlerr.DatetimeOverflow, "date out of range")
)

// IsInfinite reports whether a timestamp or date is infinity or -infinity.
func IsInfinite(x int64) bool { return x == Infinity || x == NegativeInfinity }

// TimestampInRange reports whether micros is a finite timestamp.
func TimestampInRange(micros int64) bool { return micros >= MinTimestamp && micros <= MaxTimestamp }

// DateInRange reports whether days is a finite date.
func DateInRange(days int64) bool { return days >= MinDate && days <= MaxDate }

// LocalTimestamp returns the instant at which zone's clocks show a date and a
// time of day, and whether it is in range. The time may run a day over or under.
func LocalTimestamp(date, clock int64, zone *time.Location) (int64, bool) {
	const margin = 10 // days, more than any offset
	if date < MinDate-margin || date > timestampEndDate {
		return 0, false
	}
	local := date*MicrosPerDay + clock
	instant := local - LocalOffset(local, zone)
	return instant, TimestampInRange(instant)
}

// RoundTimestamp keeps the given number of fractional digits. As in PostgreSQL,
// halves go away from the year 2000.
func RoundTimestamp(micros int64, precision int32) int64 {
	const year2000 = 10957 * MicrosPerDay
	if IsInfinite(micros) || precision < 0 || precision >= 6 {
		return micros
	}
	unit := powersOfTen[6-precision]
	offset := micros - year2000
	rounded := year2000 + (offset/unit+offset%unit*2/unit)*unit
	if rounded > MaxTimestamp {
		return rounded - unit
	}
	return rounded
}

// DaysInMonth returns the length of a month, from 1 to 12, in the Gregorian
// calendar. Year 0 is 1 BC.
func DaysInMonth(year, month int64) int64 {
	if month != 2 {
		return 30 + (month+month>>3)&1
	}
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return 28
}

// DateOf returns the date of a day in the Gregorian calendar. Year 0 is 1 BC,
// and the year must lie within a billion of it.
func DateOf(year, month, day int64) int64 {
	// Years that start in March end with their leap day. Adding whole cycles of
	// 400 years keeps the divisions unsigned.
	const cycles, daysPerCycle, marchOfYearZero = 2_500_001, 146097, -719468
	if month <= 2 {
		year, month = year-1, month+12
	}
	y := uint64(year + 400*cycles)
	days := y*365 + y/4 - y/100 + y/400 + (153*uint64(month-3)+2)/5
	return int64(days) + day - 1 - cycles*daysPerCycle + marchOfYearZero
}

// SplitDate reverses DateOf.
func SplitDate(date int64) (year, month, day int64) {
	y, m, d := time.Unix(date*(MicrosPerDay/MicrosPerSecond), 0).UTC().Date()
	return int64(y), int64(m), int64(d)
}

// AppendDate appends a date in the ISO style.
func AppendDate(dst []byte, days int64) []byte {
	if IsInfinite(days) {
		return appendInfinity(dst, days)
	}
	dst, era := appendDay(dst, days)
	return append(dst, era...)
}

// AppendTimestamp appends a value of kind Timestamp or Timestamptz in the ISO
// style. The latter is shown in zone, where nil means UTC.
func AppendTimestamp(dst []byte, micros int64, k Kind, zone *time.Location) []byte {
	if IsInfinite(micros) {
		return appendInfinity(dst, micros)
	}
	var offset int64
	if k == Timestamptz {
		offset = ZoneOffset(micros, zone)
	}
	days, sinceMidnight := FloorDiv(micros+offset, MicrosPerDay)
	dst, era := appendDay(dst, days)
	dst = appendClock(append(dst, ' '), uint64(sinceMidnight))
	if k == Timestamptz {
		dst = appendOffset(dst, offset/MicrosPerSecond)
	}
	return append(dst, era...)
}

func appendInfinity(dst []byte, x int64) []byte {
	if x < 0 {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

// appendDay also returns the suffix that belongs at the end of the whole value.
func appendDay(dst []byte, days int64) (_ []byte, era string) {
	year, month, day := SplitDate(days)
	if year <= 0 {
		year, era = 1-year, " BC"
	}
	dst = appendPadded(dst, uint64(year), 4)
	dst = appendPadded(append(dst, '-'), uint64(month), 2)
	return appendPadded(append(dst, '-'), uint64(day), 2), era
}

func appendClock(dst []byte, micros uint64) []byte {
	dst = appendPadded(dst, micros/MicrosPerHour, 2)
	dst = appendPadded(append(dst, ':'), micros/MicrosPerMinute%60, 2)
	dst = appendPadded(append(dst, ':'), micros/MicrosPerSecond%60, 2)
	if fraction := micros % MicrosPerSecond; fraction != 0 {
		dst = appendPadded(append(dst, '.'), fraction, 6)
		for dst[len(dst)-1] == '0' {
			dst = dst[:len(dst)-1]
		}
	}
	return dst
}

func appendOffset(dst []byte, seconds int64) []byte {
	sign, size := byte('+'), magnitude(seconds)
	if seconds < 0 {
		sign = '-'
	}
	dst = appendPadded(append(dst, sign), size/3600, 2)
	if size%3600 != 0 {
		dst = appendPadded(append(dst, ':'), size/60%60, 2)
	}
	if size%60 != 0 {
		dst = appendPadded(append(dst, ':'), size%60, 2)
	}
	return dst
}

func appendPadded(dst []byte, n uint64, width int) []byte {
	for ; width > 1 && n < uint64(powersOfTen[width-1]); width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendUint(dst, n, 10)
}
