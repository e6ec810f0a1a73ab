package format

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// The formats of messages that need no schema.
func init() {
	RegisterMessageFormat(string(JSON), MessageFormat{NewReader: newJSONReader, NewWriter: newJSONWriter})
	RegisterMessageFormat(string(CSV), MessageFormat{NewReader: newCSVReader, NewWriter: newCSVWriter})
	RegisterMessageFormat("raw", MessageFormat{NewReader: newRawReader, NewWriter: newRawWriter})
}

func newJSONReader(p Part) (*PartReader, error) {
	o := ReadDecodeOptions(p.Config.Options, JSON)
	return &PartReader{
		NewParser: func() Parser { return &connectParser{} },
		newRows: func() rowDecoder {
			if p.IsKey {
				return jsonKeys{NewJSONDecoder(p.Fields, p.Config.Zone, o)}
			}
			return &jsonValues{lines: newJSONLines(layout{p.Fields, p.Config.Zone, o}, 0)}
		},
	}, nil
}

var errFramed = errors.New("the message is not JSON: it starts with a zero byte, as those with a schema in a registry do; " +
	"if it is one, set the options format and registry")

// jsonValues reads a run of messages as lines that end in a zero byte, which JSON cannot hold.
type jsonValues struct {
	lines  *jsonLines
	joined []byte
}

func (d *jsonValues) decode(_ context.Context, data []byte, b *column.Batch) error {
	if d.lines.took(len(data) + 1); len(data) > 0 && data[0] == 0 {
		return errFramed
	}
	return d.lines.decoder.Decode(data, b)
}

func (d *jsonValues) rows(messages [][]byte, b *column.Batch) int {
	text, n := d.joined[:0], 0
	for ; n < min(len(messages), d.lines.decoder.height) && len(text)+len(messages[n]) < d.lines.reach; n++ {
		text = append(append(text, messages[n]...), 0)
	}
	if d.joined = text; n == 0 || bytes.Count(text, []byte{0}) != n {
		return 0
	}
	for len(d.joined) < len(text)+walkAhead {
		d.joined = append(d.joined, "                "...) // which spares Rows a copy
	}
	return len(d.lines.Rows(d.joined, len(text), n, b))
}

// jsonKeys reads objects. The key of a single column may also be its bare value, with or
// without quotes.
type jsonKeys struct{ *JSONDecoder }

func (d jsonKeys) decode(_ context.Context, data []byte, b *column.Batch) (err error) {
	if len(d.fields) > 1 || len(data) > 0 && data[0] == '{' {
		return d.Decode(data, b)
	}
	f := &d.fields[0]
	if len(data) > 0 && data[0] == '"' && skipString(data, 1) == len(data) {
		err = d.appendWhole(f, b.Columns[0], data)
	} else if err = f.appendText(b.Columns[0], data); err != nil {
		err = f.reject(data, err)
	}
	if err == nil {
		b.EndRow(1)
	}
	return err
}

func newJSONWriter(p Part) (PartWriter, error) { return newJSONEncoder(p.Fields), nil }

func newCSVReader(p Part) (*PartReader, error) {
	o := ReadDecodeOptions(p.Config.Options, CSV)
	o.NoHeader = !p.Config.Options.Bool("header", false) || p.IsKey
	if o.NoHeader {
		// Guessing would let one message decide how the later ones are read.
		o.Delimiter = cmp.Or(o.Delimiter, ',')
	}
	return &PartReader{newRows: func() rowDecoder {
		return &csvMessages{stream: NewStream(CSV, p.Fields, p.Config.Zone, o), header: !o.NoHeader}
	}}, nil
}

// csvMessages reads messages of any number of rows.
type csvMessages struct {
	stream        Stream
	header, begun bool
}

func (d *csvMessages) decode(_ context.Context, data []byte, b *column.Batch) error {
	if d.header || !d.begun {
		var head []byte
		if d.header {
			head = data
		}
		extent, err := d.stream.Begin(head, true)
		if err != nil {
			return err
		}
		data, d.begun = data[extent.Bytes:], true
	}
	for len(data) > 0 {
		extent, err := d.stream.Next(data, true, b)
		if err != nil {
			return err
		}
		data = data[extent.Bytes:]
	}
	return nil
}

func newCSVWriter(p Part) (PartWriter, error) {
	r := p.Config.Options
	return newCSVEncoder(p.Fields, EncodeOptions{Delimiter: readDelimiter(r), Null: r.String("null", "")})
}

// The format "raw" holds one column: the bytes of a bytea, or the text of any other type.
func checkRaw(p Part) error {
	if len(p.Fields) > 1 {
		return sqlerr.Invalid("%s = 'raw' holds one column, and there are %d: %s", p.Option("format"), len(p.Fields), joinNames(p.Fields))
	}
	return nil
}

func newRawReader(p Part) (*PartReader, error) {
	o := ReadDecodeOptions(p.Config.Options, JSON)
	return &PartReader{newRows: func() rowDecoder { return rawDecoder{&newFields(p.Fields, p.Config.Zone, o)[0]} }}, checkRaw(p)
}

type rawDecoder struct{ *field }

func (d rawDecoder) decode(_ context.Context, data []byte, b *column.Batch) error {
	if d.Type.Kind == types.Bytea {
		d.target(b.Columns[0]).AppendBytes(data)
	} else if err := d.appendText(b.Columns[0], data); err != nil {
		return d.reject(data, err)
	}
	b.EndRow(1)
	return nil
}

func newRawWriter(p Part) (PartWriter, error) { return rawEncoder{}, checkRaw(p) }

type rawEncoder struct{}

var errRawNull = errors.New("the format 'raw' cannot write NULL")

func (rawEncoder) Open(context.Context) error { return nil }

func (rawEncoder) AppendRow(dst []byte, vectors []*column.Vector, row int) ([]byte, error) {
	switch v := vectors[0]; {
	case v.IsNull(row):
		return dst, errRawNull
	case v.Type.Kind == types.Bytea:
		return append(dst, v.Bytes(row)...), nil
	default:
		return AppendPlainText(dst, v, row), nil
	}
}
