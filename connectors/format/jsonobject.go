package format

import (
	"bytes"
	"slices"
	"unicode/utf16"
)

// objectScanner finds the values in records, or in the objects at one path within them.
type objectScanner struct {
	walk
	paths
	inner  []*objectScanner // by branch
	height int

	// keys counts those in known, and objects those since the scanner began to learn.
	objects, keys int
	// end is where a record ends that the walk has been in.
	end int
	key []byte // unescaped
}

// match ranks how well a key fits a column.
type match uint8

const (
	noMatch match = iota
	foldedMatch
	exactMatch
)

const (
	// maxMembers bounds the members that a decoder remembers.
	maxMembers = 1024
	// Habits change, so a scanner learns afresh after habitObjects for each key that it knows.
	habitObjects = 256
)

func newObjectScanner(p paths, height int) *objectScanner {
	d := &objectScanner{paths: p, height: height}
	d.values, d.known = make([]value, (p.slots+1)*height), make([]member, 64)
	for _, b := range p.branches {
		d.inner = append(d.inner, newObjectScanner(b.paths, 1))
	}
	return d
}

// start puts the walk at a place in a text, with an empty table.
func (d *objectScanner) start(text []byte, stops []int32, at int) {
	if rows := min(d.row+1, d.height); rows == d.height {
		clear(d.values)
	} else {
		for slot := range d.slots {
			clear(d.values[slot*d.height:][:rows])
		}
	}
	if d.objects += max(d.row, 1); d.objects > habitObjects*max(d.keys, 1) {
		clear(d.known)
		d.expected, d.keys, d.objects = d.expected[:0], 0, 0
	}
	d.text, d.stops, d.at, d.stop, d.position, d.row, d.led = text, stops, at, 0, 0, 0, false
	if at > 0 {
		d.stop, _ = slices.BinarySearch(stops, int32(at))
	}
}

// scanObject fills one row from the object at a place. It returns the index after that, or a fault.
func (d *objectScanner) scanObject(text []byte, stops []int32, at int) (end int) {
	d.start(text, stops, at)
	d.ends, d.end = nil, len(text)
	for closed := false; !closed; {
		d.run()
		if closed = d.step(); d.at < 0 {
			return d.at
		}
	}
	d.descend(0)
	return d.at
}

// scanLines fills a row from each line that starts before until, for as long as those are
// objects and there is room in ends. It returns the ends that it has noted.
func (d *objectScanner) scanLines(lines []byte, stops []int32, until int, ends []Extent) []Extent {
	d.start(lines, stops, 0)
	d.ends, d.until, d.end = ends, until, -1
	finished := func() bool { return d.position == 0 && !d.led && (d.at >= until || d.row == len(ends)) }
	for d.at >= 0 && !finished() {
		if d.run(); finished() {
			break
		}
		if d.led && d.text[d.at] == '"' {
			d.stepOverString() // which needs no d.end
			continue
		}
		if d.end < d.at {
			d.end = d.at + bytes.IndexByte(lines[d.at:], d.lineEnd)
		}
		if closed := d.step(); !closed {
			continue
		} else if skipSpace(lines[:d.end], d.at) < d.end {
			break
		}
		ends[d.row] = Extent{Bytes: d.end + 1, Lines: d.row + 1}
		d.moveTo(d.end + 1)
		d.position, d.row = 0, d.row+1
	}
	for row := 0; row < d.row && len(d.branches) > 0; row++ {
		d.descend(row)
	}
	return ends[:d.row]
}

func (d *objectScanner) moveTo(i int) {
	for d.at = i; int(d.stops[d.stop]) < i; {
		d.stop++
	}
}

// step takes the walk past any lead, value or end of an object. A fault is left in at.
func (d *objectScanner) step() (closed bool) {
	s := d.text[:d.end]
	i := skipSpace(s, d.at)
	switch {
	case d.led && i < len(s) && s[i] == '"':
		d.moveTo(i)
		d.stepOverString()
		return false
	case d.led:
		d.moveTo(skipValue(s, i, 1))
		d.note(i, d.at, opaque, false)
		return false
	case i < len(s) && d.position == 0 && s[i] == '{':
		i = skipSpace(s, i+1)
		closed = i < len(s) && s[i] == '}'
	case i < len(s) && d.position > 0 && s[i] == ',':
		i = skipSpace(s, i+1)
	case i < len(s) && d.position > 0 && s[i] == '}':
		closed = true
	default:
		d.at = ^i
		return false
	}
	if closed {
		d.at = i + 1
		return true
	}
	lead, stop := d.at, d.stop
	keyEnd, next := skipKey(s, i)
	if d.moveTo(next); next < 0 {
		return false
	}
	d.pending, d.led = d.meet(i, keyEnd-1), true
	if d.position == len(d.expected) && d.position < maxMembers && next-lead <= glance {
		d.expected = append(d.expected, newMember(s[lead:next], d.stop-stop, d.pending))
	}
	return false
}

// stepOverString is step for a string. The end of a line is a fault like any control character.
func (d *objectScanner) stepOverString() {
	s, start := d.text, d.at+1
	for i := start; ; {
		d.moveTo(i)
		if i = int(d.stops[d.stop]); i < len(s) && s[i] == '"' {
			d.at, d.stop = i+1, d.stop+1
			d.note(start, i, escaped, true)
			return
		}
		code, size := escapeAt(s, i)
		if code == 0 || utf16.IsSurrogate(code) {
			d.moveTo(skipString(s, i))
			d.note(start, d.at-1, opaque, true)
			return
		}
		i += size
	}
}

func newMember(text []byte, stops int, to target) member {
	m := member{mask: 1<<len(text) - 1, size: uint32(len(text)), stops: uint32(stops), target: to}
	copy(m.text[:], text)
	return m
}

// meet returns the target of the key between two quotes.
func (d *objectScanner) meet(open, shut int) target {
	key := d.text[open+1 : shut+1]
	if !knowable(open, shut) {
		return d.lookUp(key)
	}
	m := d.place(open, shut)
	if m.size > 0 {
		return m.target
	}
	if d.keys++; 4*d.keys > len(d.known) {
		// The keys that still matter will be met again.
		if clear(d.known); d.keys <= maxMembers {
			d.known = make([]member, 2*len(d.known))
		}
		d.keys, m = 1, d.place(open, shut)
	}
	*m = newMember(key, 0, d.lookUp(key))
	return m.target
}

func (d *objectScanner) lookUp(key []byte) target {
	var err error
	if d.key, err = appendUnescaped(d.key[:0], key[:len(key)-1]); err == nil {
		if slot, match := d.find(d.key); match != noMatch {
			return target{column: uint32(slot * d.height), match: match}
		}
	}
	return target{column: uint32(d.slots * d.height)}
}

// descend fills in a row the values of columns that lie within its members.
func (d *objectScanner) descend(row int) {
	for i, b := range d.branches {
		outer, inner := d.values[b.slot*d.height+row], d.inner[i]
		if outer.form != opaque || outer.quoted || d.text[outer.start] != '{' {
			continue
		}
		inner.scanObject(d.text, d.stops, int(outer.start))
		for from, to := range b.columns {
			if val := &d.values[to*d.height+row]; val.match == noMatch {
				*val = inner.values[from]
			}
		}
	}
}
