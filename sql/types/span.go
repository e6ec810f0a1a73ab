package types

import (
	"cmp"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// DaysPerMonth is the length of a month where no calendar says otherwise.
const DaysPerMonth = 30

// ErrIntervalRange is the error of an interval that overflows.
var ErrIntervalRange = sqlerr.New(sqlerr.DatetimeOverflow, "interval out of range")

// Span is a value of type interval. Its parts are kept apart because months
// and days vary in length.
type Span struct {
	Months, Days int32
	Micros       int64
}

// Encode appends the form in which columns and files hold s: 16 bytes, which
// are Months, Days and Micros in little-endian order.
func (s Span) Encode(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(s.Months))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(s.Days))
	return binary.LittleEndian.AppendUint64(dst, uint64(s.Micros))
}

// DecodeSpan reverses Encode. Input that is too short gives zero.
func DecodeSpan(encoded []byte) Span {
	if len(encoded) < 16 {
		return Span{}
	}
	return Span{
		Months: int32(binary.LittleEndian.Uint32(encoded)),
		Days:   int32(binary.LittleEndian.Uint32(encoded[4:])),
		Micros: int64(binary.LittleEndian.Uint64(encoded[8:])),
	}
}

// length returns s as whole days and a remainder that is not negative.
func (s Span) length() (days, micros int64) {
	days, micros = FloorDiv(s.Micros, MicrosPerDay)
	return days + int64(s.Days) + int64(s.Months)*DaysPerMonth, micros
}

// Cmp orders intervals, taking a month as 30 days and a day as 24 hours.
func (s Span) Cmp(t Span) int {
	sDays, sMicros := s.length()
	tDays, tMicros := t.length()
	return cmp.Or(cmp.Compare(sDays, tDays), cmp.Compare(sMicros, tMicros))
}

// Canonical returns the one interval that stands for all that equal s. It is
// for keys: added to a timestamp, it need not give what s gives.
func (s Span) Canonical() Span {
	clamp := func(x int64) int64 { return min(max(x, math.MinInt32), math.MaxInt32) }
	total, micros := s.length()
	var months int64
	if !fitsInt32(total) {
		months = clamp(total / DaysPerMonth)
		total -= months * DaysPerMonth
	}
	days := clamp(total)
	return Span{Months: int32(months), Days: int32(days), Micros: (total-days)*MicrosPerDay + micros}
}

// Fixed returns the length of s, taking a day as 24 hours. It fails if s has
// months or the length overflows.
func (s Span) Fixed() (micros int64, ok bool) {
	days, daysFit := MulInts(int64(s.Days), MicrosPerDay)
	micros, ok = AddInts(days, s.Micros)
	if !ok || !daysFit || s.Months != 0 {
		return 0, false
	}
	return micros, true
}

// AppendText appends s in the interval style "postgres".
func (s Span) AppendText(dst []byte) []byte {
	start, afterNegative := len(dst), false
	// A part that follows a negative one spells out its sign.
	begin := func(negative bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if negative {
			dst = append(dst, '-')
		} else if afterNegative {
			dst = append(dst, '+')
		}
		afterNegative = negative
	}
	part := func(n int32, unit string) {
		if n == 0 {
			return
		}
		begin(n < 0)
		dst = append(strconv.AppendUint(dst, magnitude(int64(n)), 10), unit...)
		if n != 1 {
			dst = append(dst, 's')
		}
	}
	part(s.Months/12, " year")
	part(s.Months%12, " mon")
	part(s.Days, " day")
	if s.Micros != 0 || len(dst) == start {
		begin(s.Micros < 0)
		dst = appendClock(dst, magnitude(s.Micros))
	}
	return dst
}

// String returns the text form of s.
func (s Span) String() string { return string(s.AppendText(nil)) }
