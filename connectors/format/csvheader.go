package format

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// maxTitleLines is how many lines may stand above the header, blank ones aside.
const maxTitleLines = 100

// header is one reading of a line as the names of the columns.
type header struct {
	names   []string
	cellOf  []int // by column; noColumn where the line lacks it
	matched int
	// twice is the name of a column that two cells fit equally well.
	twice string
}

func (d *csvDecoder) Begin(head []byte, final bool) (Extent, error) {
	at, err := d.findHeader(head, final)
	if err == nil {
		d.settleStyle(head[at.Bytes:], final)
	}
	return at, err
}

// findHeader looks for the first line that, cut at some delimiter, names every declared column.
func (d *csvDecoder) findHeader(head []byte, final bool) (Extent, error) {
	at, splitters := d.splitters(head, final)
	if d.options.NoHeader {
		d.matchByPosition(head[at.Bytes:], final, splitters)
		return at, nil
	}
	d.splitter = splitters[0]
	names := newNameIndex(d.declared)
	var closest header
	titles := 0
	for at.Bytes < len(head) && titles <= maxTitleLines {
		text, blank := head[at.Bytes:], false
		for _, s := range splitters {
			extent, err := s.split(text, final)
			if err != nil || extent.Bytes == 0 {
				continue
			}
			if s.blank {
				blank = true
				break
			}
			h := d.readHeader(s, text, names)
			if h.matched == len(d.fields) {
				return at.Plus(extent), d.adopt(s, text[:extent.Bytes], h)
			}
			if h.matched > closest.matched || titles == 0 && h.matched == closest.matched && len(h.names) > len(closest.names) {
				closest = h
			}
		}
		if !blank {
			titles++
		}
		n := csvLineEnd(text)
		if n == 0 {
			n = len(text)
		}
		at = Extent{Bytes: at.Bytes + n, Lines: at.Lines + 1}
	}
	if titles == 0 && final {
		return at, nil
	}
	return Extent{}, d.missingColumns(closest)
}

// splitters returns one for each delimiter that the text may use, the likeliest
// first, and the extent of the line with which Excel names the delimiter.
func (d *csvDecoder) splitters(head []byte, final bool) (sepLine Extent, splitters []*splitter) {
	delimiters := []byte(",;\t|")
	if d.options.Decimal == ',' {
		delimiters = []byte(";\t|,")
	}
	n := csvLineEnd(head)
	if n == 0 && final {
		n = len(head)
	}
	line := bytes.Trim(head[:n], "\"\r\n")
	if len(line) == len("sep=;") && bytes.EqualFold(line[:4], []byte("sep=")) && canDelimit(line[4]) {
		sepLine, delimiters = Extent{Bytes: n, Lines: 1}, line[4:]
	}
	if d.options.Delimiter != 0 {
		delimiters = []byte{d.options.Delimiter}
	}
	for _, delimiter := range delimiters {
		splitters = append(splitters, newSplitter(delimiter))
	}
	return sepLine, splitters
}

// matchByPosition picks the delimiter that first cuts a line into as many cells
// as there are columns. A single column gives nothing to go by.
func (d *csvDecoder) matchByPosition(text []byte, final bool, splitters []*splitter) {
	d.splitter, d.width, d.cellOf = splitters[0], len(d.fields), make([]int, len(d.fields))
	d.needed = d.width
	for i := range d.cellOf {
		d.cellOf[i] = i
	}
	for line := 0; line < maxTitleLines && d.width > 1; line++ {
		for _, s := range splitters {
			if extent, err := s.split(text, final); err == nil && extent.Bytes > 0 && s.count >= d.width && s.filled(text) <= d.width {
				d.splitter = s
				return
			}
		}
		text = text[csvLineEnd(text):]
	}
}

func (d *csvDecoder) readHeader(s *splitter, text []byte, names *nameIndex) header {
	h := header{cellOf: slices.Repeat([]int{noColumn}, len(d.fields))}
	best := make([]int, len(d.fields))
	tied := make([]bool, len(d.fields))
	for i, c := range s.cells {
		name := s.content(text, c)
		if !d.options.OnlyUTF8 && !utf8.Valid(name) {
			if recoded, err := fromWindows1252(nil, name); err == nil {
				name = recoded
			}
		}
		column, m := findHeading(names, name)
		h.names = append(h.names, string(name))
		if column == noColumn {
			continue
		}
		if best[column] == 0 {
			h.matched++
		}
		if m >= best[column] {
			h.cellOf[column], best[column], tied[column] = i, m, m == best[column]
		}
	}
	if column := slices.Index(tied, true); column >= 0 {
		h.twice = d.fields[column].Name
	}
	return h
}

// findHeading returns the column that a cell of the header names, and a rank from 1 for how
// closely: "Wind speed" names wind_speed, unless another cell comes closer.
func findHeading(names *nameIndex, name []byte) (column, rank int) {
	trimmed := bytes.TrimFunc(name, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
	for _, name := range [...][]byte{name, trimmed} {
		if column, exact := names.find(name); exact {
			return column, 3
		} else if column != noColumn {
			return column, 2
		}
	}
	words := bytes.FieldsFunc(bytes.TrimPrefix(trimmed, []byte("#")), func(r rune) bool { return unicode.IsSpace(r) || r == '-' })
	column, _ = names.find(bytes.Join(words, []byte("_")))
	return column, 1
}

// adopt takes h, which s has just cut from text, as the header.
func (d *csvDecoder) adopt(s *splitter, text []byte, h header) error {
	if h.twice != "" {
		return sqlerr.New(sqlerr.BadFileFormat, "its header names column %q twice: %s", h.twice, h.list())
	}
	if s.count > maxCells {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "its header has more than %d cells", maxCells)
	}
	d.splitter, d.width, d.needed, d.cellOf = s, s.count, s.filled(text), h.cellOf
	for _, cell := range h.cellOf {
		d.needed = max(d.needed, cell+1)
	}
	d.header = append(d.header[:0], bytes.TrimRight(text, "\r\n")...)
	// Whoever typed "a, b, c" went on in the same way. A header that starts with
	// a space is aligned instead, and its rows may be too.
	s.padded = s.count > 1 && text[0] != ' ' && s.delimiter != ' ' && !slices.ContainsFunc(s.cells[1:], func(c value) bool {
		if c.quoted {
			return text[int(c.start)-len(` "`)] != ' '
		}
		return c.start == c.end || text[c.start] != ' '
	})
	return nil
}

func (d *csvDecoder) missingColumns(closest header) error {
	const hint = "Columns match the header by name. Set header = false if there is none, or delimiter if it is not one of , ; | and tab."
	if closest.names == nil {
		return sqlerr.New(sqlerr.BadFileFormat, "it starts with no header that can be read: the line is too long, or its quotes are wrong").WithHint(hint)
	}
	var missing []types.Field
	for i, f := range d.declared {
		if closest.cellOf[i] == noColumn {
			missing = append(missing, f)
		}
	}
	return sqlerr.New(sqlerr.BadFileFormat, "its header lacks %s; the header found is: %s", joinNames(missing), closest.list()).WithHint(hint)
}

func (h header) list() string {
	const most = 100
	var names []string
	for _, name := range h.names[:min(len(h.names), most)] {
		names = append(names, quote([]byte(name)))
	}
	if len(h.names) > most {
		names = append(names, "...")
	}
	return strings.Join(names, ", ")
}
