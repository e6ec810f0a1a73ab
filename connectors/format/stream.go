package format

import (
	"bytes"
	"time"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// Extent is the length of some text.
type Extent struct{ Bytes, Lines int }

// Plus returns the extent of a text and the one that follows it.
func (e Extent) Plus(next Extent) Extent { return Extent{e.Bytes + next.Bytes, e.Lines + next.Lines} }

// Stream decodes records that follow one another in a text, such as a file.
// Once begun it carries nothing from record to record, so the caller may start
// at any record. In each method, final says that no more text will follow.
type Stream interface {
	// Begin looks at the start of the text and returns the extent of what comes
	// before the first record. An error condemns the whole text.
	Begin(head []byte, final bool) (Extent, error)
	// Next decodes the record that text starts with, and returns its extent,
	// line end included. That is zero if the record may be incomplete. A blank
	// record adds no row. A malformed one leaves b as it was, and the error's
	// text is the Detail to report.
	Next(text []byte, final bool, b *column.Batch) (Extent, error)
	// Rows does what a number of calls of Next would, at a far lower cost. It takes up to most
	// records that start before until, and lends the extent from the start of text to the end of
	// each. It takes only records that give a row and have a line end, and may take none.
	Rows(text []byte, until, most int, b *column.Batch) []Extent
	// Screen lets Rows use a screen, which may be nil. metadata is Config.Metadata.
	Screen(s *connectors.Screen, metadata map[int]string)
	// Whole returns the length of the records in text that no more text can change.
	Whole(text []byte) int
	// LineEnd returns the length of text's first line with its line end, or 0
	// if more text may be needed to tell.
	LineEnd(text []byte) int
	// Fork returns a Stream for another goroutine, which has begun as this one has and has no
	// screen. This one may be decoding meanwhile.
	Fork() Stream
}

// NewStream returns a decoder of JSON Lines or CSV. A time that names no zone
// is taken to be in the given one.
func NewStream(name Name, fields []types.Field, zone *time.Location, o DecodeOptions) Stream {
	if name == CSV {
		return newCSVDecoder(layout{fields, zone, o})
	}
	return newJSONLines(layout{fields, zone, o}, '\n')
}

// layout is what a decoder is made from.
type layout struct {
	declared []types.Field
	zone     *time.Location
	options  DecodeOptions
}

// jsonLines is a Stream with a JSON object on each line.
type jsonLines struct {
	layout
	decoder *JSONDecoder
	lineEnd byte
	runs
	recoded []byte // a record in UTF-8
}

func newJSONLines(l layout, lineEnd byte) *jsonLines {
	return &jsonLines{layout: l, decoder: newJSONDecoder(l, heightFor(len(l.declared))), lineEnd: lineEnd}
}

func (j *jsonLines) Fork() Stream { return newJSONLines(j.layout, j.lineEnd) }

func (j *jsonLines) Begin(head []byte, final bool) (Extent, error) {
	if bytes.IndexByte(head, '\n') < 0 && bytes.Contains(head, []byte("}\r{")) {
		j.lineEnd = '\r'
	}
	head = head[skipSpace(head, 0):]
	if len(head) == 0 || head[0] != '[' && head[0] != '{' {
		return Extent{}, nil
	}
	// One bad record at the start must not condemn the rest, so the first value
	// counts only if it is valid, or still valid where the head stops.
	end := skipValue(head, 0, 0)
	if !final && end < 0 && ^end > len(head)-len(`\u0000`) {
		end = len(head)
	}
	if end < 0 {
		return Extent{}, nil
	}
	spansLines := bytes.IndexByte(bytes.TrimSpace(head[:end]), j.lineEnd) >= 0
	switch {
	case head[0] == '[' && (spansLines || skipSpace(head, end) == len(head)):
		return Extent{}, sqlerr.New(sqlerr.BadFileFormat, "it is one JSON array, not one object on each line").
			WithHint("Convert it to JSON Lines, for example with: jq -c '.[]'")
	case spansLines:
		return Extent{}, sqlerr.New(sqlerr.BadFileFormat, "its JSON is pretty-printed over several lines, not one object on each line").
			WithHint("Convert it to JSON Lines, for example with: jq -c .")
	}
	return Extent{}, nil
}

func (j *jsonLines) Next(text []byte, final bool, b *column.Batch) (Extent, error) {
	n := j.LineEnd(text)
	line := text
	switch {
	case n > 0:
		line = text[:n-1]
		if n > 1 && text[n-2] == '\r' {
			line = text[:n-2]
		}
	case final && len(text) > 0:
		n = len(text)
	default:
		return Extent{}, nil
	}
	if j.took(n); skipSpace(line, 0) == len(line) {
		return Extent{Bytes: n, Lines: 1}, nil
	}
	err := j.decoder.Decode(line, b)
	if err != nil {
		err = j.decodeOdd(line, b, err)
	}
	return Extent{Bytes: n, Lines: 1}, err
}

func (j *jsonLines) Rows(text []byte, until, most int, b *column.Batch) []Extent {
	d, size := j.decoder, bytes.LastIndexByte(text[:min(len(text), j.reach)], j.lineEnd)+1
	text, most, d.scanner.lineEnd = d.prepare(text, size), min(most, d.height), j.lineEnd
	j.ends = d.scanner.scanLines(text, d.stops.places, min(until, size), scratch.Sized(j.ends, most))
	return j.convertRun(&d.table, text, b)
}

// decodeOdd tries the rarer readings of a line that has failed with err.
func (j *jsonLines) decodeOdd(line []byte, b *column.Batch, err error) error {
	// Files that have been joined have a byte order mark within, and RFC 7464 a separator.
	if bare := bytes.TrimLeft(line, "\ufeff\x1e\x1a"); len(bare) < len(line) {
		if line = bare; skipSpace(line, 0) == len(line) {
			return nil
		}
		err = j.decoder.Decode(line, b)
	}
	if err == nil || j.options.OnlyUTF8 || utf8.Valid(line) {
		return err
	}
	if j.recoded, err = fromWindows1252(j.recoded[:0], line); err != nil {
		return err
	}
	return j.decoder.Decode(j.recoded, b)
}

// Whole counts a last line without its line end if that is a closed object.
func (j *jsonLines) Whole(text []byte) int {
	n := bytes.LastIndexByte(text, j.lineEnd) + 1
	if start := skipSpace(text, n); start < len(text) && text[start] == '{' && skipValue(text, start, 0) == len(text) {
		return len(text)
	}
	return n
}

func (j *jsonLines) LineEnd(text []byte) int { return bytes.IndexByte(text, j.lineEnd) + 1 }
