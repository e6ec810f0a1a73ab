package file

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/internal/fsync"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/options"
)

// sink publishes one file for each Write. With P for part-<sink>-, N for the last entry and
// W for the writer, which is new at each Open, it
//
//	writes and syncs     .PN.W.tmp
//	renames its marker   .PN.W.last    which commits the entries
//	renames the file     PN.<extension>
//
// After a crash the marker says where to resume, and which file is yet to be renamed. So
// it does not matter what consumers do with the published ones.
type sink struct {
	host      connectors.Host
	path      string
	prefix    string
	encoding  *fileEncoding
	rollSize  int
	rollAfter time.Duration
	out       *bufio.Writer

	// folder is nil unless the sink is open.
	folder *os.Root
	marker marker
}

var _ connectors.Gatherer = (*sink)(nil)

// marker is the empty file whose name records the progress.
type marker struct {
	last   uint64
	writer string
}

const (
	temporarySuffix = ".tmp"
	markerSuffix    = ".last"
)

func (s *sink) hidden(m marker, suffix string) string {
	return fmt.Sprintf(".%s%020d.%s%s", s.prefix, m.last, m.writer, suffix)
}

// What one of roll_size and roll_after is when only the other is given.
const (
	defaultRollSize  = 128 << 20
	defaultRollAfter = 5 * time.Minute
)

func newSink(c connectors.Config) (_ connectors.Sink, err error) {
	const writeSize = 64 << 10
	s := &sink{
		host:      c.Host,
		path:      c.Options.Required("path"),
		prefix:    fmt.Sprintf("part-%012x-", xxh3.HashString(c.UID)>>16),
		rollSize:  options.Parse(c.Options, "roll_size", 0, "a size from 1 kB to 512 MiB, such as '64 MiB'", parseRollSize),
		rollAfter: readDuration(c.Options, "roll_after"),
		out:       bufio.NewWriterSize(nil, writeSize),
	}
	if s.rollSize > 0 || s.rollAfter > 0 {
		s.rollSize, s.rollAfter = cmp.Or(s.rollSize, defaultRollSize), cmp.Or(s.rollAfter, defaultRollAfter)
	}
	if s.encoding, err = newFileEncoding(c); err != nil {
		return nil, err
	}
	return s, nil
}

var sizeUnits = map[string]int64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "kib": 1 << 10, "mib": 1 << 20}

// parseRollSize allows up to half of what an outbox holds.
func parseRollSize(text string) (int, bool) {
	unit := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(text[:len(text)-len(unit)], 10, 32)
	n *= sizeUnits[strings.ToLower(strings.TrimSpace(unit))]
	return int(n), err == nil && 1e3 <= n && n <= 512<<20
}

// Gather says how many rows, and for how long, should wait in the outbox for one file.
func (s *sink) Gather() (bytes int, wait time.Duration) { return s.rollSize, s.rollAfter }

func (s *sink) Open(context.Context) (last uint64, err error) {
	box, err := newSandbox(s.host)
	if err != nil {
		return 0, err
	}
	if s.folder, err = box.openFolder(s.path, true); err != nil {
		return 0, writeError(s.path, err)
	}
	if err := s.takeOver(); err != nil {
		s.Close()
		return 0, writeError(s.path, err)
	}
	return s.marker.last, nil
}

// takeOver completes what an earlier writer committed, and renames the marker so that
// it can commit nothing more.
func (s *sink) takeOver() error {
	entries, err := fs.ReadDir(s.folder.FS(), ".")
	if err != nil {
		return err
	}
	var earlier marker
	var leftovers []string
	next := marker{writer: rand.Text()[:10]}
	for _, entry := range entries {
		name, isHidden := strings.CutPrefix(entry.Name(), ".")
		rest, ours := strings.CutPrefix(name, s.prefix)
		digits, rest, _ := strings.Cut(rest, ".")
		n, err := strconv.ParseUint(digits, 10, 64)
		if !ours || err != nil {
			continue
		}
		writer, isMarker := strings.CutSuffix(rest, markerSuffix)
		if isHidden && (isMarker || strings.HasSuffix(rest, temporarySuffix)) {
			leftovers = append(leftovers, entry.Name())
		}
		if isHidden && isMarker {
			earlier = marker{last: n, writer: writer}
		}
		// Published files count too, in case the marker has been removed.
		if !isHidden || isMarker {
			next.last = max(next.last, n)
		}
	}
	if earlier.writer == "" {
		err = s.folder.WriteFile(s.hidden(next, markerSuffix), nil, 0o666)
	} else if err = s.publish(earlier); err == nil {
		err = s.folder.Rename(s.hidden(earlier, markerSuffix), s.hidden(next, markerSuffix))
	}
	if err != nil {
		return err
	}
	s.marker = next
	for _, name := range leftovers {
		if err := s.folder.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return fsync.Folder(s.folder.Open("."))
}

// publish makes the file of a durable marker visible, unless that has been done.
func (s *sink) publish(m marker) error {
	if err := fsync.Folder(s.folder.Open(".")); err != nil {
		return err
	}
	err := s.folder.Rename(s.hidden(m, temporarySuffix), fmt.Sprintf("%s%020d%s", s.prefix, m.last, s.encoding.extension))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fsync.Folder(s.folder.Open("."))
}

func (s *sink) Write(ctx context.Context, last uint64, entries iter.Seq2[*column.Batch, error]) error {
	next := marker{last: last, writer: s.marker.writer}
	temporary := s.hidden(next, temporarySuffix)
	err := s.writeFile(ctx, temporary, entries)
	if err == nil {
		err = s.failed(s.commit(next))
	}
	if err != nil {
		if s.marker != next {
			_ = s.folder.Remove(temporary) // or else the next Open does
		}
		return err
	}
	return s.failed(s.publish(next))
}

// commit moves the marker. It fails if the file, which nobody else should touch, is gone.
func (s *sink) commit(next marker) error {
	if err := fsync.Folder(s.folder.Open(".")); err != nil {
		return err
	}
	if _, err := s.folder.Lstat(s.hidden(next, temporarySuffix)); err != nil {
		return err
	}
	err := s.folder.Rename(s.hidden(s.marker, markerSuffix), s.hidden(next, markerSuffix))
	if !errors.Is(err, fs.ErrNotExist) {
		s.marker = next // after any other failure the rename may yet have happened
	}
	return err
}

func (s *sink) writeFile(ctx context.Context, name string, entries iter.Seq2[*column.Batch, error]) error {
	file, err := s.folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return s.failed(err)
	}
	defer file.Close()
	s.out.Reset(file)
	w, err := s.encoding.create(s.out)
	if err != nil {
		return s.failed(err)
	}
	for batch, err := range entries {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if err := w.Write(batch); err != nil {
			return s.failed(err)
		}
	}
	for _, step := range []func() error{w.Close, s.out.Flush, file.Sync, file.Close} {
		if err := step(); err != nil {
			return s.failed(err)
		}
	}
	return nil
}

func (s *sink) failed(err error) error {
	if err == nil {
		return nil
	}
	return writeError(s.path, err)
}

func (s *sink) Close() error {
	if s.folder == nil {
		return nil
	}
	folder := s.folder
	s.folder = nil
	return folder.Close()
}
