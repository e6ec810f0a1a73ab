package format

import (
	"bytes"
	"fmt"
)

// splitter cuts CSV records into cells.
type splitter struct {
	delimiter byte
	ends      [256]bool // the bytes that end a run of unquoted text
	stops     stops
	// padded is set when a space follows each delimiter, and is no part of the cell.
	padded bool
	// cells are those of the last record, up to maxCells. count includes the rest.
	cells []value
	count int
	blank bool // the last record held only delimiters and spaces
	text  []byte
	// lastSize is a guess at how much text the next record needs marked.
	lastSize int
}

// maxCells bounds the width of a file.
const maxCells = 1 << 16

func newSplitter(delimiter byte) *splitter {
	s := &splitter{delimiter: delimiter}
	for _, c := range [...]byte{delimiter, '"', '\r', '\n'} {
		s.ends[c] = true
	}
	return s
}

// split cuts up the record that text starts with. Its extent is zero if more
// text is needed. Where quotes are wrong, nothing tells where the record was
// meant to end. It is then taken to be one line, so that the next is still read.
func (s *splitter) split(text []byte, final bool) (Extent, error) {
	for reach := s.lastSize + 64; ; reach = 4 * min(reach, maxText/4) {
		part := text[:min(reach, len(text))]
		s.mark(part)
		extent, err := s.splitAt(part, 0, final && len(part) == len(text))
		switch {
		case extent.Bytes > 0 || len(part) == len(text):
			s.lastSize = min(extent.Bytes, 4<<10)
			return extent, err
		case reach >= maxText:
			return Extent{Bytes: len(text), Lines: 1}, errTooLong
		}
	}
}

func (s *splitter) mark(text []byte) { s.stops.find(text, '"', s.delimiter) }

// splitAt is split for a record within a text that has been marked.
func (s *splitter) splitAt(text []byte, at int, final bool) (Extent, error) {
	s.cells, s.count, s.blank = s.cells[:0], 0, true
	i, lines := at, 1
	for ; ; i++ {
		if !s.padded {
			if i = s.splitPlain(text, i); s.count > 0 && text[i-1] == '\n' {
				s.blank = s.blank && s.allEmpty(text)
				return Extent{Bytes: i - at, Lines: lines}, nil
			}
		} else if s.count > 0 && i < len(text) && text[i] == ' ' {
			i++
		}
		var c value
		switch c, i = s.scanCell(text, i); {
		case i < 0 && !final:
			return Extent{}, nil
		case i < 0:
			return s.badQuote(text[at:], final, "opens a quote that is never closed")
		case i < len(text) && (!s.ends[text[i]] || text[i] == '"'):
			return s.badQuote(text[at:], final, "opens a quote that is not closed at the end of a cell")
		case c.quoted && c.form != plain:
			lines += countLineEnds(text[c.start:c.end])
		}
		if s.count++; s.count <= maxCells {
			s.cells = append(s.cells, c)
		} else {
			s.blank = s.blank && isEmpty(text, &c)
		}
		if i == len(text) || text[i] != s.delimiter {
			break
		}
	}
	s.blank = s.blank && s.allEmpty(text)
	if n := csvLineEnd(text[i:]); n > 0 {
		return Extent{Bytes: i + n - at, Lines: lines}, nil
	}
	if !final || len(text) == at {
		return Extent{}, nil
	}
	return Extent{Bytes: len(text) - at, Lines: lines}, nil
}

// splitPlain takes the cells from start on that end at their first stop, in a delimiter or a
// line feed. It returns the place after the last of those.
func (s *splitter) splitPlain(text []byte, start int) int {
	s.stops.next(start)
	places, delimiter := s.stops.places[s.stops.cursor:], s.delimiter
	room := s.cells[len(s.cells):min(cap(s.cells), maxCells, len(s.cells)+len(places))]
	n := 0
	for stop := delimiter; n < len(room) && stop == delimiter; n++ {
		end := int(places[n])
		if uint(end) >= uint(len(text)) {
			break
		}
		if stop = text[end]; stop != delimiter && stop != '\n' {
			break
		}
		c := &room[n]
		if c.start, c.end, c.form, c.quoted = int32(start), int32(end), plain, false; end == start {
			c.form = opaque
		}
		start = end + 1
	}
	s.cells, s.count, s.stops.cursor = s.cells[:len(s.cells)+n], s.count+n, s.stops.cursor+n
	return start
}

func isEmpty(text []byte, c *value) bool {
	return !c.quoted && len(trimSpaces(text[c.start:c.end])) == 0
}

func (s *splitter) allEmpty(text []byte) bool {
	for i := range s.cells {
		if !isEmpty(text, &s.cells[i]) {
			return false
		}
	}
	return true
}

// scanCell scans any cell. next is -1 if its quote is not closed.
func (s *splitter) scanCell(text []byte, start int) (c value, next int) {
	stop := s.stops.next(start)
	i := stop
	for i < len(text) && !s.ends[text[i]] {
		i++
	}
	if i < len(text) && text[i] == '"' && len(trimSpaces(text[start:i])) == 0 {
		c, i = s.quotedCell(text, i)
		for i >= 0 && i < len(text) && text[i] == ' ' && s.delimiter != ' ' {
			i++
		}
		return c, i
	}
	// Within a cell, as in 5" pipe, a quote is a character like any other.
	for i < len(text) && (!s.ends[text[i]] || text[i] == '"') {
		i++
	}
	if c = (value{start: int32(start), end: int32(i), form: opaque}); i == stop && i > start {
		c.form = plain
	}
	return c, i
}

// filled returns how many cells the last record has, not counting empty ones at its end.
func (s *splitter) filled(record []byte) int {
	n := s.count
	for n > 0 && n <= len(s.cells) && len(trimSpaces(record[s.cells[n-1].start:s.cells[n-1].end])) == 0 {
		n--
	}
	return n
}

// quotedCell scans from an opening quote to after the closing one, or returns -1.
func (s *splitter) quotedCell(text []byte, open int) (c value, next int) {
	c = value{start: int32(open + 1), form: plain, quoted: true}
	i := s.stops.next(open + 1)
	for i < len(text) && text[i] == s.delimiter && s.delimiter >= ' ' {
		i = s.stops.next(i + 1)
	}
	for ; ; i += len(`""`) {
		if i == len(text) || text[i] != '"' {
			n := bytes.IndexByte(text[i:], '"')
			if n < 0 {
				return c, -1
			}
			if i += n; c.form == plain {
				c.form = opaque
			}
		}
		if i+1 == len(text) || text[i+1] != '"' {
			c.end = int32(i)
			return c, i + 1
		}
		c.form = escaped
	}
}

func (s *splitter) badQuote(text []byte, final bool, fault string) (Extent, error) {
	n := csvLineEnd(text)
	if n == 0 && !final {
		return Extent{}, nil
	}
	if n == 0 {
		n = len(text)
	}
	return Extent{Bytes: n, Lines: 1}, fmt.Errorf("cell %d %s", s.count+1, fault)
}

// content returns a cell's text, which is valid until the next call.
func (s *splitter) content(record []byte, c value) []byte {
	raw := record[c.start:c.end]
	if c.form != escaped {
		return raw
	}
	s.text = s.text[:0]
	for i := 0; i < len(raw); i++ {
		if s.text = append(s.text, raw[i]); raw[i] == '"' {
			i++
		}
	}
	return s.text
}

// csvLineEnd is Stream.LineEnd for lines that end in LF, CRLF or CR.
func csvLineEnd(text []byte) int {
	for i, c := range text {
		switch {
		case c == '\n':
			return i + 1
		case c != '\r' || i+1 == len(text):
		case text[i+1] != '\n':
			return i + 1
		}
	}
	return 0
}

func countLineEnds(text []byte) int {
	n := 0
	for i, c := range text {
		if c == '\n' || c == '\r' && (i+1 == len(text) || text[i+1] != '\n') {
			n++
		}
	}
	return n
}

func trimSpaces(s []byte) []byte {
	for len(s) > 0 && (s[0] == ' ' || s[0] == '\t') {
		s = s[1:]
	}
	for len(s) > 0 && (s[len(s)-1] == ' ' || s[len(s)-1] == '\t') {
		s = s[:len(s)-1]
	}
	return s
}
