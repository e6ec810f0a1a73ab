package types

import (
	"math"
	"strconv"
)

// scanner is the unread part of a value's text.
type scanner struct{ rest []byte }

func (s *scanner) done() bool { return len(s.rest) == 0 }

// peek returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	if s.done() {
		return 0
	}
	return s.rest[0]
}

// accept reads c if it comes next.
func (s *scanner) accept(c byte) bool {
	if s.done() || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// take reads the longest run of bytes of a class.
func (s *scanner) take(class func(byte) bool) []byte {
	n := 0
	for n < len(s.rest) && class(s.rest[n]) {
		n++
	}
	run := s.rest[:n]
	s.rest = s.rest[n:]
	return run
}

// sign reads an optional sign and reports whether it is a minus.
func (s *scanner) sign() (negative bool) {
	s.rest, negative = cutSign(s.rest)
	return negative
}

// number reads digits and says how many. A value too large for the result
// reads as the largest that fits.
func (s *scanner) number() (value int64, digits int) {
	run := s.take(isDigit)
	for _, c := range run {
		digit := int64(c - '0')
		if value > (math.MaxInt64-digit)/10 {
			return math.MaxInt64, len(run)
		}
		value = value*10 + digit
	}
	return value, len(run)
}

// fraction reads a point and the digits after it, if they come next.
func (s *scanner) fraction() (value float64, found bool) {
	start := s.rest
	if !s.accept('.') {
		return 0, false
	}
	if n := len(s.take(isDigit)); n > 0 {
		value, _ = strconv.ParseFloat(string(start[:n+1]), 64) // well formed, and at most 1
	}
	return value, true
}

// clock is a time as written: hours:minutes[:seconds[.fraction]] or
// minutes:seconds.fraction. Its fields have not been checked.
type clock struct{ hour, minute, second, micros int64 }

func (s *scanner) clock() (c clock, ok bool) {
	var digits int
	if c.hour, digits = s.number(); digits == 0 || !s.accept(':') {
		return c, false
	}
	if c.minute, digits = s.number(); digits == 0 {
		return c, false
	}
	if s.accept(':') {
		if c.second, digits = s.number(); digits == 0 {
			return c, false
		}
	} else if s.peek() == '.' {
		c = clock{minute: c.hour, second: c.minute}
	}
	fraction, _ := s.fraction()
	c.micros = int64(math.RoundToEven(fraction * MicrosPerSecond))
	return c, true
}

// valid checks all but the hour. It allows a leap second.
func (c clock) valid() bool { return c.minute < 60 && c.second <= 60 }

// pastHour returns the microseconds since the start of the hour.
func (c clock) pastHour() int64 {
	return c.minute*MicrosPerMinute + c.second*MicrosPerSecond + c.micros
}
