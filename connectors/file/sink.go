package file

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// sink publishes one file for each Write, named
//
//	part-<sink>-<last entry>.<extension>
//
// The rename that makes a file visible thus also records the progress.
type sink struct {
	host           connectors.Host
	path           string
	prefix, suffix string
	encoder        *format.Encoder
	out            *bufio.Writer

	folder *os.Root // nil unless the sink is open
}

func newSink(c connectors.Config) (connectors.Sink, error) {
	path := c.Options.Required("path")
	o := format.ReadEncodeOptions(c.Options)
	if err := c.Options.Err(); err != nil {
		return nil, err
	}
	if !c.AppendOnly && !o.Debezium {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "the sink's rows can be updated or deleted, which a file of plain rows cannot express").
			WithHint("A file has no tombstones, so a key is not enough. Give envelope = 'debezium' with format = 'json', or use an append-only view.")
	}
	encoder, err := format.NewEncoder(c, o)
	if err != nil {
		return nil, err
	}
	const writeSize = 64 << 10
	s := &sink{
		host:    c.Host,
		path:    path,
		prefix:  fmt.Sprintf("part-%012x-", xxh3.HashString(c.UID)>>16),
		suffix:  ".jsonl",
		encoder: encoder,
		out:     bufio.NewWriterSize(nil, writeSize),
	}
	if o.Format == format.CSV {
		s.suffix = ".csv"
	}
	return s, nil
}

func (s *sink) Open(context.Context) (last uint64, err error) {
	box, err := newSandbox(s.host)
	if err != nil {
		return 0, err
	}
	folder, err := box.openFolder(s.path, true)
	if err != nil {
		return 0, writeError(s.path, err)
	}
	if last, err = s.takeOver(folder); err != nil {
		folder.Close()
		return 0, writeError(s.path, err)
	}
	s.folder = folder
	return last, nil
}

// takeOver removes this sink's temporary files, so that an earlier writer
// cannot publish the one it is at. Only then does it look for the last entry.
func (s *sink) takeOver(folder *os.Root) (last uint64, err error) {
	entries, err := fs.ReadDir(folder.FS(), ".")
	if err != nil {
		return 0, err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "."+s.prefix) {
			continue
		}
		if err := folder.Remove(entry.Name()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
	}
	if entries, err = fs.ReadDir(folder.FS(), "."); err != nil {
		return 0, err
	}
	for _, entry := range entries {
		// Whatever follows the number is ignored, so files may be compressed in place.
		rest, ours := strings.CutPrefix(entry.Name(), s.prefix)
		digits, _, _ := strings.Cut(rest, ".")
		if n, err := strconv.ParseUint(digits, 10, 64); ours && err == nil {
			last = max(last, n)
		}
	}
	// An earlier writer may have stopped between its rename and its sync.
	return last, syncFolder(folder, ".")
}

func (s *sink) Write(ctx context.Context, last uint64, entries iter.Seq2[*column.Batch, error]) error {
	name := fmt.Sprintf("%s%020d%s", s.prefix, last, s.suffix)
	temporary := "." + name + "." + rand.Text() + ".tmp"
	file, err := s.folder.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return writeError(s.path, err)
	}
	s.out.Reset(file)
	if err = s.writeEntries(ctx, entries); err == nil {
		err = s.publish(file, temporary, name)
	}
	if err != nil {
		file.Close()
		_ = s.folder.Remove(temporary) // or else the next Open does
	}
	return err
}

func (s *sink) writeEntries(ctx context.Context, entries iter.Seq2[*column.Batch, error]) error {
	if header := s.encoder.Header(); header != nil {
		if err := s.writeLine(format.Message{Value: header}); err != nil {
			return err
		}
	}
	for batch, err := range entries {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.encoder.Encode(batch, s.writeLine); err != nil {
			return err
		}
	}
	return nil
}

func (s *sink) writeLine(m format.Message) error {
	_, _ = s.out.Write(m.Value) // a bufio.Writer repeats its first error
	if err := s.out.WriteByte('\n'); err != nil {
		return writeError(s.path, err)
	}
	return nil
}

func (s *sink) publish(file *os.File, temporary, name string) error {
	for _, step := range []func() error{
		s.out.Flush,
		file.Sync,
		file.Close,
		func() error { return s.folder.Rename(temporary, name) },
		func() error { return syncFolder(s.folder, ".") },
	} {
		if err := step(); err != nil {
			return writeError(s.path, err)
		}
	}
	return nil
}

func (s *sink) Close() error {
	if s.folder == nil {
		return nil
	}
	folder := s.folder
	s.folder = nil
	return folder.Close()
}
