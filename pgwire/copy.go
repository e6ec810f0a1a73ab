package pgwire

import (
	"bytes"
	"time"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// copyEncoder writes the CopyData messages of COPY TO STDOUT, one for each row.
type copyEncoder struct {
	format ast.CopyFormat
	zone   *time.Location
	// escapes has, for each byte that the text format escapes, what follows the
	// backslash.
	escapes [256]byte
	value   []byte
}

func newCopyEncoder(format ast.CopyFormat, zone *time.Location) *copyEncoder {
	e := &copyEncoder{
		format:  format,
		zone:    zone,
		escapes: [256]byte{'\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '\v': 'v'},
	}
	if e.escapes[format.Delimiter] == 0 {
		e.escapes[format.Delimiter] = format.Delimiter
	}
	return e
}

func (e *copyEncoder) appendHeader(dst []byte, fields []types.Field) []byte {
	names := make([]*column.Vector, len(fields))
	for i, f := range fields {
		names[i] = column.NewVector(types.Text.Type())
		names[i].AppendString(f.Name)
	}
	return e.appendRow(dst, names, 0)
}

func (e *copyEncoder) appendRow(dst []byte, columns []*column.Vector, row int) []byte {
	dst, message := beginMessage(dst, 'd')
	for i, v := range columns {
		if i > 0 {
			dst = append(dst, e.format.Delimiter)
		}
		if v.IsNull(row) {
			dst = append(dst, e.format.Null...)
			continue
		}
		e.value = v.FormatText(e.value[:0], row, e.zone)
		switch {
		case !e.format.CSV:
			dst = e.appendEscaped(dst, e.value)
		case e.needsQuotes(e.value, len(columns) == 1):
			dst = appendQuoted(dst, e.value)
		default:
			dst = append(dst, e.value...)
		}
	}
	return endMessage(append(dst, '\n'), message)
}

func (e *copyEncoder) appendEscaped(dst, value []byte) []byte {
	for _, b := range value {
		if escape := e.escapes[b]; escape != 0 {
			dst = append(dst, '\\', escape)
		} else {
			dst = append(dst, b)
		}
	}
	return dst
}

// needsQuotes reports whether a bare CSV value would be read as something else:
// as several values, as NULL or, alone on its line, as the end of the data.
func (e *copyEncoder) needsQuotes(value []byte, alone bool) bool {
	return bytes.ContainsAny(value, "\"\r\n") || bytes.IndexByte(value, e.format.Delimiter) >= 0 ||
		string(value) == e.format.Null || alone && string(value) == `\.`
}

func appendQuoted(dst, value []byte) []byte {
	dst = append(dst, '"')
	for _, b := range value {
		if b == '"' {
			dst = append(dst, '"')
		}
		dst = append(dst, b)
	}
	return append(dst, '"')
}
