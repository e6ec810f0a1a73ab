package format

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// csvDecoder is a Stream of RFC 4180 records.
type csvDecoder struct {
	layout
	table
	runs

	// Begin sets these.
	splitter *splitter
	csvShape

	number  []byte // a number as SQL writes it
	recoded []byte // a record in UTF-8
}

// csvShape is what the start of a text says about its records.
type csvShape struct {
	// A record has width cells, but for empty ones after the first needed.
	width, needed int
	cellOf        []int // by column
	header        []byte
	style         numberStyle
}

func newCSVDecoder(l layout) *csvDecoder {
	d, height := &csvDecoder{layout: l}, heightFor(len(l.declared))
	d.table = table{fields: newFields(l.declared, l.zone, l.options), values: make([]value, len(l.declared)*height), height: height, convertOdd: d.convertCell}
	return d
}

func (d *csvDecoder) Fork() Stream {
	twin := newCSVDecoder(d.layout)
	twin.csvShape, twin.splitter = d.csvShape, newSplitter(d.splitter.delimiter)
	twin.splitter.padded = d.splitter.padded
	for i := range d.fields {
		twin.fields[i].dateOrder = d.fields[i].dateOrder
	}
	return twin
}

func (d *csvDecoder) LineEnd(text []byte) int { return csvLineEnd(text) }

// Whole splits only the records that hold a quote. Elsewhere each line feed ends one.
func (d *csvDecoder) Whole(text []byte) int {
	for n := 0; ; {
		unquoted := text[n:]
		if quote := bytes.IndexByte(unquoted, '"'); quote >= 0 {
			unquoted = unquoted[:quote]
		}
		for n += bytes.LastIndexByte(unquoted, '\n') + 1; ; {
			extent, _ := d.splitter.split(text[n:], false)
			if extent.Bytes == 0 {
				return n
			}
			if n += extent.Bytes; text[n-1] == '\n' {
				break
			}
		}
	}
}

func (d *csvDecoder) Next(text []byte, final bool, b *column.Batch) (Extent, error) {
	extent, err := d.splitter.split(text, final)
	if d.took(extent.Bytes); err != nil || extent.Bytes == 0 || d.splitter.blank {
		return extent, err
	}
	if d.note(text, 0) {
		d.doubt(text, 1)
		_, err = d.convert(text, 1, b)
	} else {
		err = d.widthError(extent)
	}
	if err != nil {
		err = d.decodeOdd(text[:extent.Bytes], b, err)
	}
	return extent, err
}

func (d *csvDecoder) Rows(text []byte, until, most int, b *column.Batch) []Extent {
	s := d.splitter
	text = text[:min(len(text), d.reach)]
	s.mark(text)
	d.ends, most = d.ends[:0], min(most, d.height)
	for at := (Extent{}); at.Bytes < until && len(d.ends) < most; {
		extent, err := s.splitAt(text, at.Bytes, false)
		if err != nil || extent.Bytes == 0 || s.blank || !d.note(text, len(d.ends)) {
			break
		}
		at = at.Plus(extent)
		d.ends = append(d.ends, at)
	}
	d.doubt(text, len(d.ends))
	return d.convertRun(&d.table, text, b)
}

// note enters the record that was last split in a row of the table, unless its width is wrong.
func (d *csvDecoder) note(text []byte, row int) bool {
	s := d.splitter
	if s.count != d.width && (s.count < d.needed || s.filled(text) > d.width) {
		return false
	}
	cells, values, height := s.cells, d.values, d.height
	for _, cell := range d.cellOf {
		c, val := &cells[cell], &values[row]
		val.start, val.end, val.form, val.quoted = c.start, c.end, c.form, c.quoted
		row += height
	}
	return true
}

// doubt finds the cells in some rows that look plain, and may not stand for themselves.
func (d *csvDecoder) doubt(text []byte, rows int) {
	for i := range d.fields {
		class, null := d.fields[i].class, d.options.Null
		otherMarks := class == floatClass && d.style.decimal != '.'
		if class != timeClass && !otherMarks && null == "" {
			continue
		}
		values := d.slot(i, rows)
		for row := range values {
			c := &values[row]
			if content := text[c.start:c.end]; c.form == plain && (otherMarks || len(content) == 0 || string(content) == null ||
				content[0] == ' ' || content[len(content)-1] == ' ') {
				c.form = opaque
			}
		}
	}
}

func (d *csvDecoder) convertCell(f *field, v *column.Vector, text []byte, c value) error {
	content := d.splitter.content(text, c)
	if err := d.appendCell(f, v, content, c.quoted); err != nil {
		return f.reject(content, err)
	}
	return nil
}

// decodeOdd tries the rarer readings of a record that has failed with err.
func (d *csvDecoder) decodeOdd(record []byte, b *column.Batch, err error) error {
	switch {
	case d.isFiller(record):
		return nil
	case d.options.OnlyUTF8 || utf8.Valid(record):
		return err
	}
	if d.recoded, err = fromWindows1252(d.recoded[:0], record); err == nil {
		_, err = d.Next(d.recoded, true, b)
	}
	return err
}

// isFiller reports whether a record that gave no row is the header once more, as where
// files have been joined, or the mark with which DOS ends a file.
func (d *csvDecoder) isFiller(record []byte) bool {
	record = bytes.TrimRight(bytes.TrimPrefix(record, []byte("\ufeff")), "\r\n")
	return len(record) > 0 && bytes.Equal(record, d.header) || string(record) == "\x1a"
}

func (d *csvDecoder) widthError(extent Extent) error {
	detail := fmt.Sprintf("expected %d cells with %q between them, found %d", d.width, d.splitter.delimiter, d.splitter.count)
	if extent.Lines > 1 {
		detail += fmt.Sprintf(" in a row whose quotes span %d lines", extent.Lines)
	}
	if d.splitter.count > d.width {
		detail += "; a value that holds the delimiter needs quotes"
	}
	return errors.New(detail)
}

func (d *csvDecoder) appendCell(f *field, v *column.Vector, text []byte, quoted bool) (err error) {
	kind := f.Type.Kind
	if f.class == textClass || f.class == otherClass && kind.IsTextual() {
		if !quoted && (len(text) == 0 || string(text) == d.options.Null) {
			f.target(v).AppendNull()
			return nil
		}
		return f.appendText(v, text)
	}
	text = trimSpaces(text)
	switch {
	case quoted && isJSON(kind) && string(text) == "null":
		return f.appendText(v, text)
	case meansNull(text), !quoted && string(text) == d.options.Null:
		f.target(v).AppendNull()
		return nil
	case f.class == floatClass || f.class == intClass || kind == types.Numeric:
		err = d.appendNumber(f, v, text)
	default:
		err = f.appendText(v, text)
	}
	if err != nil {
		return d.appendOddCell(f, v, text, err)
	}
	return nil
}

// appendOddCell tries the rarer readings of a cell that has failed with err.
func (d *csvDecoder) appendOddCell(f *field, v *column.Vector, text []byte, err error) error {
	trimmed := bytes.TrimSpace(text)
	switch string(trimmed) {
	case "", "na", "Null", "None", "#N/A", "NaN", "nan", "NaT", "<NA>":
		f.target(v).AppendNull()
		return nil
	}
	switch {
	case len(trimmed) < len(text):
		return d.appendCell(f, v, trimmed, true)
	case f.class == timeClass && d.options.EpochUnit != "":
		if plain, bad := d.plainNumber(text); bad == nil && isNumber(plain) {
			return f.appendText(v, plain)
		}
	}
	return err
}

func meansNull(text []byte) bool {
	switch string(text) {
	case "", "NA", "N/A", "n/a", "NULL", "null", `\N`:
		return true
	}
	return false
}
