// Package protobuf registers the format of messages "protobuf". It is not offered as a Go API.
//
// After a registry's five bytes, a message says which of its schema's messages it is: a
// count, then so many indexes into ever deeper declarations, all as zigzag varints. A count
// of 0 means the first message.
package protobuf

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/connectors/format/registry"
	"github.com/headwater-sql/headwater/connectors/format/tree"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func init() {
	format.RegisterMessageFormat("protobuf", format.MessageFormat{NewReader: newPartReader, NewWriter: newPartWriter})
}

// compileMessage returns the named message of a schema.
func compileMessage(s registry.Schema, name string) (protoreflect.MessageDescriptor, error) {
	file, err := compile(s)
	if err != nil {
		return nil, err
	}
	return findMessage(file, name)
}

func newPartReader(p format.Part) (*format.PartReader, error) {
	name := p.Config.Options.String(p.Option("message"), "")
	origin, err := registry.ReadOrigin(p, registry.Protobuf)
	if err != nil {
		return nil, err
	}
	var chosen protoreflect.MessageDescriptor
	var reader protoreflect.FileDescriptor
	s, err := origin.ReaderSchema()
	if err == nil && s.Text != "" {
		if chosen, err = compileMessage(s, name); err == nil {
			reader = chosen.ParentFile()
		}
	}
	if err != nil {
		return nil, origin.BadSchema(err)
	}
	wanted := format.WantedBy(p.Fields)
	writers := registry.NewCache(origin, func(s registry.Schema) ([]*message, error) {
		if !origin.Framed() {
			return []*message{newLayouts(nil, wanted).message(chosen)}, nil
		}
		file, err := compile(s)
		if err != nil {
			return nil, err
		}
		return newLayouts(reader, wanted).declared(file.Messages()), nil
	})
	return &format.PartReader{
		Describe:  func(ctx context.Context) (format.Description, error) { return describe(ctx, origin, name, p.Debezium) },
		NewParser: func() format.Parser { return &parser{writers: writers, framed: origin.Framed()} },
	}, nil
}

func describe(ctx context.Context, origin *registry.Origin, name string, debezium bool) (d format.Description, err error) {
	s, memo, err := origin.FindReaderSchema(ctx)
	if err != nil || s.Text == "" {
		return d, err
	}
	m, err := compileMessage(s, name)
	if err == nil {
		d.Fields, err = columns(m, debezium)
	}
	if err != nil {
		return d, origin.BadSchema(err)
	}
	d.Memo = memo
	return d, nil
}

type parser struct {
	writers *registry.Cache[[]*message]
	framed  bool
	reader  reader
}

func (p *parser) Parse(ctx context.Context, data []byte, t *tree.Tree, use func() error) error {
	messages, data, err := p.writers.Writer(ctx, data)
	if err != nil {
		return err
	}
	var m *message
	switch {
	case p.framed:
		m, data, err = followIndexes(messages, data)
	case len(data) > 0 && data[0] == 0: // no field has the number 0
		err = fmt.Errorf(`%w; if its producer uses a schema registry, give the option "registry"`, errDamaged)
	default:
		m = messages[0]
	}
	if err != nil {
		return err
	}
	t.Reset()
	p.reader.tree = t
	if p.reader.message(nil, m, data); t.Err() != nil {
		return t.Err()
	}
	return use()
}

var errIndexes = errors.New("the indexes after the schema's ID name no message of that schema")

func followIndexes(messages []*message, data []byte) (m *message, rest []byte, err error) {
	count, size := binary.Varint(data)
	if size <= 0 || count < 0 || len(messages) == 0 {
		return nil, nil, errIndexes
	}
	for m, data = messages[0], data[size:]; count > 0; count-- {
		index, size := binary.Varint(data)
		if size <= 0 || index < 0 || index >= int64(len(messages)) {
			return nil, nil, errIndexes
		}
		m, messages, data = messages[index], messages[index].nested, data[size:]
	}
	return m, data, nil
}

// appendIndexes says which message of its file m is.
func appendIndexes(dst []byte, m protoreflect.MessageDescriptor) []byte {
	var indexes []byte
	depth := int64(0)
	for ok := true; ok; m, ok = m.Parent().(protoreflect.MessageDescriptor) {
		index := int64(m.Index())
		if parent, nested := m.Parent().(protoreflect.MessageDescriptor); nested {
			for i := range m.Index() {
				if parent.Messages().Get(i).IsMapEntry() {
					index--
				}
			}
		}
		indexes, depth = append(binary.AppendVarint(nil, index), indexes...), depth+1
	}
	if depth == 1 && indexes[0] == 0 {
		return append(dst, 0)
	}
	return append(binary.AppendVarint(dst, depth), indexes...)
}

type partWriter struct {
	origin *registry.Origin
	schema string
	// outermost is the type of the messages: that of rows, or the envelope of change events.
	outermost protoreflect.MessageDescriptor
	rows      *rowWriter
	frame     []byte
	row       []byte
}

func newPartWriter(p format.Part) (format.PartWriter, error) {
	name := p.Config.Options.String(p.Option("message"), "")
	origin, err := registry.ReadOrigin(p, registry.Protobuf)
	if err != nil {
		return nil, err
	}
	w := &partWriter{origin: origin, schema: origin.Inline}
	switch {
	case w.schema != "" && p.Debezium:
		err = sqlerr.Unsupported(`envelope = 'debezium' in a sink with the option "schema"`, "Give a registry, and let the sink make the schema.")
	case w.schema == "" && name != "":
		err = sqlerr.Invalid("option %q needs the option %q", p.Option("message"), p.Option("schema"))
	case w.schema == "" && p.IsKey:
		w.schema, err = schemaFor("Key", p.Fields, false)
	case w.schema == "":
		w.schema, err = schemaFor("Value", p.Fields, p.Debezium)
	}
	if err != nil {
		return nil, err
	}
	if w.outermost, err = compileMessage(registry.Schema{Text: w.schema}, name); err != nil {
		return nil, origin.BadSchema(err)
	}
	row := w.outermost
	if p.Debezium {
		row = row.Fields().ByName("after").Message()
	}
	if w.rows, err = newRowWriter(row, p.Fields); err != nil {
		return nil, err
	}
	return w, origin.CheckSink()
}

func (w *partWriter) Open(ctx context.Context) (err error) {
	if w.frame, err = w.origin.Register(ctx, w.schema); w.frame != nil {
		w.frame = appendIndexes(w.frame, w.outermost)
	}
	return err
}

func (w *partWriter) AppendRow(dst []byte, vectors []*column.Vector, row int) ([]byte, error) {
	return w.rows.appendRow(append(dst, w.frame...), vectors, row)
}

func (w *partWriter) AppendEvent(dst []byte, vectors []*column.Vector, before, after int) (_ []byte, err error) {
	dst = append(dst, w.frame...)
	for i, row := range [...]int{before, after} {
		if row == format.NoRow {
			continue
		}
		if w.row, err = w.rows.appendRow(w.row[:0], vectors, row); err != nil {
			return nil, err
		}
		dst = protowire.AppendBytes(protowire.AppendTag(dst, protowire.Number(i+1), protowire.BytesType), w.row)
	}
	return append(protowire.AppendTag(dst, 3, protowire.BytesType), 1, format.Operation(before, after)), nil
}
