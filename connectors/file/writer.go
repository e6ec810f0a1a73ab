package file

import (
	"bufio"
	"io"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// fileEncoding is how a sink's files are written.
type fileEncoding struct {
	extension string
	create    func(io.Writer) (format.ContainerWriter, error)
}

const noCompression = "none"

// newFileEncoding reads the last of a sink's options, and checks them all.
func newFileEncoding(c connectors.Config) (*fileEncoding, error) {
	name := readFormat(c.Options, format.JSON)
	if container := containerNamed(name); container != nil {
		return containerEncoding(c, container)
	}
	o := format.ReadEncodeOptions(c.Options)
	compressions := []string{noCompression}
	for _, codec := range codecs {
		compressions = append(compressions, codec.name)
	}
	compression := c.Options.Choice("compression", noCompression, compressions...)
	if err := c.Options.Err(); err != nil {
		return nil, err
	}
	if !c.AppendOnly && !o.Debezium {
		return nil, errChanges
	}
	encoder, err := format.NewEncoder(c, o)
	if err != nil {
		return nil, err
	}
	extension := ".jsonl"
	if name == format.CSV {
		extension = ".csv"
	}
	var pack func(io.Writer) (io.WriteCloser, error)
	for _, codec := range codecs {
		if codec.name == compression {
			extension, pack = extension+codec.extensions[0], codec.pack
		}
	}
	return &fileEncoding{extension: extension, create: func(file io.Writer) (_ format.ContainerWriter, err error) {
		w := &lineWriter{encoder: encoder}
		if pack != nil {
			if w.packer, err = pack(file); err != nil {
				return nil, err
			}
			file = w.packer
		}
		if w.out = bufio.NewWriter(file); encoder.Header() != nil {
			err = w.writeLine(format.Message{Value: encoder.Header()})
		}
		return w, err
	}}, nil
}

var errChanges = sqlerr.Invalid("the sink's rows can be updated or deleted, which a file of plain rows cannot express").
	WithHint("A file has no tombstones, so a key is not enough. Give envelope = 'debezium' with format = 'json', or use an append-only view.")

// lineWriter writes a file of CSV or JSON Lines.
type lineWriter struct {
	encoder *format.Encoder
	out     *bufio.Writer
	packer  io.WriteCloser // nil without compression
}

func (w *lineWriter) Write(b *column.Batch) error { return w.encoder.Encode(b, w.writeLine) }

func (w *lineWriter) writeLine(m format.Message) error {
	_, _ = w.out.Write(m.Value) // a bufio.Writer repeats its first error
	return w.out.WriteByte('\n')
}

func (w *lineWriter) Close() error {
	if err := w.out.Flush(); err != nil || w.packer == nil {
		return err
	}
	return w.packer.Close()
}

func containerEncoding(c connectors.Config, container *format.Container) (*fileEncoding, error) {
	var compression string
	if len(container.Compressions) > 0 {
		compression = c.Options.Choice("compression", container.Compressions[0], container.Compressions...)
	}
	switch err := c.Options.Err(); {
	case err != nil:
		return nil, err
	case container.Create == nil:
		return nil, sqlerr.Unsupported("writing "+string(container.Name)+" files", "Choose another format.")
	case !c.AppendOnly:
		return nil, errChanges
	}
	create := func(file io.Writer) (format.ContainerWriter, error) {
		w, err := container.Create(file, c.Fields, compression)
		return &unweighted{ContainerWriter: w}, err
	}
	trial, err := create(io.Discard)
	if err != nil {
		return nil, err
	}
	return &fileEncoding{extension: container.Extensions[0], create: create}, trial.Close()
}

// unweighted writes a row of weight n as n rows.
type unweighted struct {
	format.ContainerWriter
	rows []int32
}

func (w *unweighted) Write(b *column.Batch) error {
	if len(b.Weights) == 0 {
		return w.ContainerWriter.Write(b)
	}
	const atOnce = 4096
	plain, copies := &column.Batch{Columns: b.Columns, Rows: b.Rows}, b.NewLike()
	flush := func() error {
		copies.Reset()
		copies.AppendRows(plain, w.rows)
		w.rows = w.rows[:0]
		return w.ContainerWriter.Write(copies)
	}
	for row, weight := range b.Weights {
		if weight < 0 {
			return sqlerr.New(sqlerr.Internal, "an append-only sink was given a deletion")
		}
		for range weight {
			if w.rows = append(w.rows, int32(row)); len(w.rows) == atOnce {
				if err := flush(); err != nil {
					return err
				}
			}
		}
	}
	return flush()
}
