package format

import (
	"encoding/binary"
	"math/bits"
)

// A walk is the way of a scanner through JSON objects. It runs over the members that are
// routine: those with a key that it has met, and a plain string, a number without an exponent or
// a literal. At anything else it halts, and the scanner takes one step by the full grammar. So a
// walk refuses nothing, and gives no message.
//
// The assembly knows this layout.
type walk struct {
	// text is followed by walkAhead bytes that may be read. Its last record ends in a stop that
	// is no quote.
	text  []byte
	stops []int32

	// expected are the members of an earlier object, in order, each known by all the text that
	// leads to it from the value before, such as `,"price":`. Producers mostly repeat themselves.
	expected []member
	// known is a hash table of members by their key and its closing quote. It is never full.
	known []member
	// values is a table's, with one more slot for the members that nothing wants.
	values []value

	// The walk stands at a place in the text, before a stop, and at a position among the members
	// of a row's object. If it has passed that member's lead, led is set, and pending is where the
	// value goes.
	at, stop, position, row int
	led                     bool
	pending                 target

	// It notes the end of each line in ends, and goes on to the next while there is room and it
	// is before until.
	ends    []Extent
	until   int
	lineEnd byte
}

// A walk looks at glance bytes at a time, and up to walkAhead beyond a record.
const glance, walkAhead = 32, 64

// member is some text by which a member of an object is known, and where its values go.
type member struct {
	text [glance]byte
	// mask has a bit for each of the size bytes of text. Some of those are stops.
	mask, size, stops uint32
	target            target
	_                 [12]byte // to a cache line
}

// target is where the values of a member go.
type target struct {
	// column is where its slot begins among the values.
	column uint32
	match  match
}

func wordAt(s []byte, i int) uint64 { return binary.LittleEndian.Uint64(s[i : i+8 : i+8]) }

// begins reports whether the member's text begins s.
func (m *member) begins(s *[glance]byte) bool {
	size := int(m.size)
	for i := 0; i < glance; i += 8 {
		if differs := wordAt(s[:], i) ^ wordAt(m.text[:], i); differs != 0 {
			return i+bits.TrailingZeros64(differs)/8 >= size
		}
	}
	return true
}

// keyHashFactor is 2⁶⁴ over the golden ratio.
const keyHashFactor = 0x9e3779b97f4a7c15

// place returns where a knowable key between two quotes is or belongs in known. Its first eight
// bytes and its last two tell most keys apart.
func (w *walk) place(open, shut int) *member {
	s := w.glanceAt(open + 1)
	first, last := wordAt(s[:], 0)&(1<<(8*(shut-open))-1), binary.LittleEndian.Uint16(w.text[shut-2:])
	for i := int((first + uint64(last)) * keyHashFactor >> 48); ; i++ {
		if m := &w.known[i&(len(w.known)-1)]; m.size == 0 || m.begins(s) {
			return m
		}
	}
}

func knowable(open, shut int) bool { return 1 < shut-open && shut-open < glance }

func (w *walk) glanceAt(i int) *[glance]byte { return (*[glance]byte)(w.text[i : i+glance : i+glance]) }

// runPortable is the twin of the assembly.
func (w *walk) runPortable() {
	s := w.text[:len(w.text)+walkAhead]
	for {
		switch {
		case w.led:
		case w.position < len(w.expected) && w.expected[w.position].begins(w.glanceAt(w.at)):
			m := &w.expected[w.position]
			w.at, w.stop, w.pending = w.at+int(m.size), w.stop+int(m.stops), m.target
		case w.passLead():
		case w.endLine() && w.row < len(w.ends) && w.at < w.until:
			continue
		default:
			return
		}
		for s[w.at] == ' ' {
			w.at++
		}
		start, end, form, quoted := w.at, 0, plain, s[w.at] == '"'
		if quoted {
			if end = int(w.stops[w.stop+1]); s[end] != '"' {
				break
			}
			start, w.at, w.stop = start+1, end+1, w.stop+2
		} else if end, form = routineScalar(s, start); end > start {
			w.at = end
		} else {
			break
		}
		w.note(start, end, form, quoted)
	}
	w.led = true
}

// note enters the value of the pending member, unless one whose key fits better has come before.
func (w *walk) note(start, end int, form form, quoted bool) {
	if val := &w.values[int(w.pending.column)+w.row]; w.pending.match >= val.match {
		// A struct literal would be copied from the stack, which stalls the processor.
		val.start, val.end, val.form, val.match, val.quoted = int32(start), int32(end), form, w.pending.match, quoted
	}
	w.position, w.led = w.position+1, false
}

// signAt returns the first byte from i on that is no space, and the place of the second. Unless
// both are within a glance, it returns 0.
func (w *walk) signAt(i int) (sign byte, next int) {
	for j, c := range w.glanceAt(i) {
		switch {
		case c == ' ':
		case sign != 0:
			return sign, i + j
		case c == 0:
			return 0, 0
		default:
			sign = c
		}
	}
	return 0, 0
}

// endLine passes the end of an object and of its line, if they come next.
func (w *walk) endLine() bool {
	sign, end := w.signAt(w.at)
	if sign != '}' || w.position == 0 || w.row >= len(w.ends) {
		return false
	}
	s, stops := w.text[:end+2], 1
	if s[end] != w.lineEnd && s[end] == '\r' {
		end, stops = end+1, 2
	}
	if s[end] != w.lineEnd {
		return false
	}
	w.ends[w.row] = Extent{Bytes: end + 1, Lines: w.row + 1}
	w.at, w.stop, w.position, w.row = end+1, w.stop+stops, 0, w.row+1
	return true
}

// passLead passes the lead of a known member, if one comes next.
func (w *walk) passLead() bool {
	s, opener := w.text[:len(w.text)+walkAhead], byte(',')
	if w.position == 0 {
		opener = '{'
	}
	sign, open := w.signAt(w.at)
	if sign != opener || s[open] != '"' {
		return false
	}
	shut := int(w.stops[w.stop+1])
	if s[shut] != '"' || !knowable(open, shut) {
		return false
	}
	sign, next := w.signAt(shut + 1)
	m := w.place(open, shut)
	if sign != ':' || m.size == 0 {
		return false
	}
	w.at, w.stop, w.pending = next, w.stop+2, m.target
	return true
}

// routineScalar returns the end of the literal or short number at i, or else i.
func routineScalar(s []byte, i int) (end int, _ form) {
	digits := func(from int) (n int) {
		for n = 0; n < glance; n += 8 {
			if others := nonDigits(wordAt(s, from+n) ^ '0'*eachByte); others != 0 {
				return n + bits.TrailingZeros64(others)/8
			}
		}
		return n
	}
	first, kind := i, integer
	switch {
	case s[i] == '-':
		first++
	case isDigit(s[i]):
	case string(s[i:i+4]) == "null":
		return i + 4, absent
	case string(s[i:i+4]) == "true":
		return i + 4, bare
	case string(s[i:i+5]) == "false":
		return i + 5, bare
	}
	n := digits(first)
	if n == 0 || n > maxSafeDigits || s[first] == '0' && n > 1 {
		return i, opaque
	}
	if end = first + n; s[end] == '.' {
		if n = digits(end + 1); n == 0 || n == glance {
			return i, opaque
		}
		end, kind = end+1+n, bare
	}
	if s[end]|0x20 == 'e' {
		return i, opaque
	}
	return end, kind
}
