package format

import (
	"errors"
	"fmt"
	"time"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// JSONDecoder makes a row of each JSON object.
//
// Keys match columns ignoring case. Where several keys match one column, one
// in the same case wins over the others, and the last wins among equals. Other
// keys are skipped, and a column without a key is NULL. A column's name may be a
// path through nested objects, such as "user.id".
type JSONDecoder struct {
	table
	scanner   *objectScanner
	stops     stops
	padded    []byte
	unescaped []byte
}

// NewJSONDecoder returns a decoder for the declared columns. A time that names
// no zone is taken to be in the given one.
func NewJSONDecoder(fields []types.Field, zone *time.Location, o DecodeOptions) *JSONDecoder {
	return newJSONDecoder(layout{fields, zone, o}, 1)
}

func newJSONDecoder(l layout, height int) *JSONDecoder {
	d := &JSONDecoder{scanner: newObjectScanner(newPaths(l.declared), height)}
	d.table = table{fields: newFields(l.declared, l.zone, l.options), values: d.scanner.values, height: height, convertOdd: d.convertValue}
	return d
}

// Decode appends one record to b. If the record is malformed, b stays as it was
// and the error's text is the Detail to report. The value for a nil vector is
// checked like any other, and dropped.
func (d *JSONDecoder) Decode(record []byte, b *column.Batch) error {
	if len(record) > maxText {
		return errTooLong
	}
	text := d.prepare(record, len(record))
	end := d.scanner.scanObject(text, d.stops.places, 0)
	if end >= 0 {
		end = skipSpace(text, end)
	}
	if end != len(text) {
		return syntaxError(text, end)
	}
	_, err := d.convert(text, 1, b)
	return err
}

// prepare finds the stops in the first bytes of a text, and returns those bytes fit for a walk.
func (d *JSONDecoder) prepare(text []byte, size int) []byte {
	d.stops.find(text[:size], '"', '\\')
	if cap(d.padded) > keptText && size < keptText {
		d.padded = nil
	}
	if len(text) < size+walkAhead {
		d.padded = append(append(d.padded[:0], text[:size]...), make([]byte, walkAhead)...)
		text = d.padded
	}
	return text[:size]
}

func (d *JSONDecoder) convertValue(f *field, v *column.Vector, text []byte, val value) error {
	switch content := text[val.start:val.end]; {
	case val.form == escaped && f.class == textClass && v == nil:
		return nil
	case val.form == escaped && f.class == textClass:
		v.Data, _ = appendUnescaped(v.Data, content)
		v.EndBytes()
		return nil
	case val.quoted:
		val.start, val.end = val.start-1, val.end+1
	}
	return d.appendWhole(f, v, text[val.start:val.end])
}

// appendWhole appends any JSON value to v, which may be nil.
func (d *JSONDecoder) appendWhole(f *field, v *column.Vector, text []byte) error {
	if refused, err := d.appendValue(f, v, text); err != nil {
		return f.reject(refused, err)
	}
	return nil
}

// appendValue also returns the part of the value that an error is about.
func (d *JSONDecoder) appendValue(f *field, v *column.Vector, text []byte) (part []byte, err error) {
	kind := f.Type.Kind
	switch c := text[0]; {
	case c == 'n':
		f.target(v).AppendNull()
	case isJSON(kind):
		err = f.appendText(v, text)
	case c == '"':
		text = text[1 : len(text)-1]
		if d.unescaped, err = appendUnescaped(d.unescaped[:0], text); err == nil {
			err = f.appendText(v, d.unescaped)
		}
	case kind.IsTextual():
		err = f.appendText(v, text)
	case kind.IsArray() && c == '[':
		return d.appendArray(f, v, text)
	case kind.IsArray():
		err = errors.New("it is not an array")
	case c == '{' || c == '[':
		err = errors.New("an object or an array needs a text or jsonb column")
	case kind == types.Bool:
		err = f.appendText(v, text)
	case c == 't' || c == 'f':
		err = errors.New("it is a boolean")
	case f.class == timeClass && f.epochUnit == "":
		err = errBareEpoch
	case f.class == timeClass:
		err = f.appendText(v, text)
	case !kind.IsNumber():
		err = errors.New("it is a number, and this type is written as a string")
	default:
		err = f.appendText(v, text)
	}
	return text, err
}

// appendArray converts each element of a scanned array as a column of its type would.
func (d *JSONDecoder) appendArray(f *field, v *column.Vector, text []byte) (part []byte, err error) {
	elements := f.element.target(nil)
	for i := skipSpace(text, 1); text[i] != ']'; {
		end := skipValue(text, i, 1)
		if part, err = d.appendValue(f.element, elements, text[i:end]); err != nil {
			return part, err
		}
		if i = skipSpace(text, end); text[i] == ',' {
			i = skipSpace(text, i+1)
		}
	}
	f.target(v).AppendArray(elements, 0, elements.Len())
	return text, nil
}

// syntaxError explains what scan returned.
func syntaxError(record []byte, end int) error {
	first := skipSpace(record, 0)
	switch {
	case end == tooDeep:
		return fmt.Errorf("the JSON nests more than %d levels deep", maxDepth)
	case end >= 0:
		return fmt.Errorf("invalid JSON: text follows the object at byte %d: %s", end+1, quote(record[end:]))
	case first == len(record):
		return errors.New("the record is empty, and must be a JSON object")
	case record[first] != '{':
		return fmt.Errorf("the record is not a JSON object: %s", quote(record[first:]))
	case ^end == len(record):
		return errors.New("invalid JSON: the record ends before its object is closed")
	default:
		return fmt.Errorf("invalid JSON at byte %d: %s", ^end+1, quote(record[^end:]))
	}
}
