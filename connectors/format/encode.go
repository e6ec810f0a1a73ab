package format

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// AppendPlainText writes a value that is not NULL as plain text: PostgreSQL's,
// except that booleans are spelled out and timestamps follow ISO 8601, in UTC.
func AppendPlainText(dst []byte, v *column.Vector, row int) []byte {
	// ISO 8601 needs a prior agreement for years outside 1 to 9999.
	switch kind := v.Type.Kind; {
	case kind.IsInteger():
		return strconv.AppendInt(dst, v.Ints[row], 10)
	case kind == types.Bool:
		return strconv.AppendBool(dst, v.Bools[row])
	case kind.IsTimestamp() && year1 <= v.Ints[row] && v.Ints[row] < year10000:
		dst = time.UnixMicro(v.Ints[row]).UTC().AppendFormat(dst, time.RFC3339Nano)
		if kind == types.Timestamp {
			dst = dst[:len(dst)-len("Z")]
		}
		return dst
	default:
		return v.FormatText(dst, row, time.UTC)
	}
}

// jsonEncoder writes rows as JSON objects.
type jsonEncoder struct {
	keys [][]byte // the text before each value
	text []byte
}

func newJSONEncoder(fields []types.Field) *jsonEncoder {
	e := &jsonEncoder{}
	for i, f := range fields {
		var key []byte
		if i > 0 {
			key = []byte{','}
		}
		e.keys = append(e.keys, append(appendJSONString(key, []byte(f.Name)), ':'))
	}
	return e
}

func (*jsonEncoder) Open(context.Context) error { return nil }

func (e *jsonEncoder) AppendRow(dst []byte, vectors []*column.Vector, row int) ([]byte, error) {
	return e.appendObject(dst, vectors, row), nil
}

func (e *jsonEncoder) AppendEvent(dst []byte, vectors []*column.Vector, before, after int) ([]byte, error) {
	dst = e.appendObject(append(dst, `{"before":`...), vectors, before)
	dst = e.appendObject(append(dst, `,"after":`...), vectors, after)
	return append(append(dst, `,"op":"`...), Operation(before, after), '"', '}'), nil
}

func (e *jsonEncoder) appendObject(dst []byte, vectors []*column.Vector, row int) []byte {
	if row == NoRow {
		return append(dst, "null"...)
	}
	dst = append(dst, '{')
	for i, key := range e.keys {
		dst = e.appendJSON(append(dst, key...), vectors[i], row)
	}
	return append(dst, '}')
}

func (e *jsonEncoder) appendJSON(dst []byte, v *column.Vector, row int) []byte {
	switch kind := v.Type.Kind; {
	case v.IsNull(row):
		return append(dst, "null"...)
	case kind.IsTextual():
		return appendJSONString(dst, v.Bytes(row))
	case isJSON(kind):
		return appendOnOneLine(dst, v.Bytes(row))
	case kind.IsArray():
		return e.appendArray(dst, v, row)
	default:
		e.text = AppendPlainText(e.text[:0], v, row)
		// NaN and the infinities, which JSON lacks, end in a letter.
		if kind == types.Bool || kind.IsNumber() && isDigit(e.text[len(e.text)-1]) {
			return append(dst, e.text...)
		}
		return appendJSONString(dst, e.text)
	}
}

func (e *jsonEncoder) appendArray(dst []byte, v *column.Vector, row int) []byte {
	dst = append(dst, '[')
	v.LendElements(row, func(elements *column.Vector) {
		for i := range elements.Len() {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = e.appendJSON(dst, elements, i)
		}
	})
	return append(dst, ']')
}

// appendOnOneLine drops the line breaks of a JSON text, which lie between its
// tokens and would end the record.
func appendOnOneLine(dst, text []byte) []byte {
	for _, c := range text {
		if c != '\n' && c != '\r' {
			dst = append(dst, c)
		}
	}
	return dst
}

func appendJSONString(dst, s []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for {
		n, _ := skipPlain(s, 0)
		dst = append(dst, s[:n]...)
		if n == len(s) {
			return append(dst, '"')
		}
		if i := strings.IndexByte(escapedBytes, s[n]); i >= 0 {
			dst = append(dst, '\\', escapeLetters[i])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[s[n]>>4], hex[s[n]&15])
		}
		s = s[n+1:]
	}
}

// csvEncoder writes rows as RFC 4180 records.
type csvEncoder struct {
	delimiter byte
	special   string // the bytes that call for quotes
	null      string
	// marked is the column that spells out its NULL when the whole row is NULL,
	// so that the row is not taken for a blank one. Text columns cannot.
	marked int
	text   []byte
}

func newCSVEncoder(fields []types.Field, o EncodeOptions) (*csvEncoder, error) {
	e := &csvEncoder{delimiter: cmp.Or(o.Delimiter, ','), null: o.Null, marked: noColumn}
	e.special = string(e.delimiter) + "\"\r\n"
	if strings.ContainsAny(o.Null, e.special) {
		return nil, sqlerr.Invalid(`option "null" cannot hold the delimiter, a quote or a line break`)
	}
	if o.Null == "" {
		e.marked = slices.IndexFunc(fields, func(f types.Field) bool { return !f.Type.Kind.IsTextual() })
	}
	return e, nil
}

func (e *csvEncoder) header(fields []types.Field) []byte {
	dst := []byte{}
	for i, f := range fields {
		if i > 0 {
			dst = append(dst, e.delimiter)
		}
		dst = e.appendCell(dst, []byte(f.Name))
	}
	return dst
}

func (*csvEncoder) Open(context.Context) error { return nil }

func (e *csvEncoder) AppendRow(dst []byte, vectors []*column.Vector, row int) ([]byte, error) {
	allNull := !slices.ContainsFunc(vectors, func(v *column.Vector) bool { return !v.IsNull(row) })
	for i, v := range vectors {
		if i > 0 {
			dst = append(dst, e.delimiter)
		}
		switch {
		case allNull && i == e.marked:
			dst = append(dst, "NULL"...)
		case v.IsNull(row):
			dst = append(dst, e.null...)
		case v.Type.Kind.IsTextual():
			dst = e.appendCell(dst, v.Bytes(row))
		case isJSON(v.Type.Kind) && string(trimSpaces(v.Bytes(row))) == "null":
			dst = append(dst, `"null"`...)
		default:
			e.text = AppendPlainText(e.text[:0], v, row)
			dst = e.appendCell(dst, e.text)
		}
	}
	return dst, nil
}

// appendCell quotes a value if it could be read as anything else.
func (e *csvEncoder) appendCell(dst, s []byte) []byte {
	if len(s) > 0 && len(trimSpaces(s)) == len(s) && string(s) != e.null && !bytes.ContainsAny(s, e.special) {
		return append(dst, s...)
	}
	dst = append(dst, '"')
	for _, c := range s {
		if c == '"' {
			dst = append(dst, '"')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}

// RowAsJSON returns one row as an object with the given fields, which are the
// first columns of b.
func RowAsJSON(fields []types.Field, b *column.Batch, row int) []byte {
	return newJSONEncoder(fields).appendObject(nil, b.Columns, row)
}
