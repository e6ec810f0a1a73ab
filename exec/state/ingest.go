package state

import (
	"bufio"
	"errors"
	"fmt"
	"runtime"

	"github.com/cockroachdb/pebble/sstable"
	"github.com/cockroachdb/pebble/vfs"
	"golang.org/x/sync/errgroup"
)

// Through Pebble's log a record is written twice, and a restart has to read it again. So a large batch is
// written as tables, on all cores, and Pebble takes those in with one atomic change of its manifest.

const incomingFolder = "incoming"

// leastIngested returns the size from which a batch would not share a memtable with many others anyway.
func (s *Store) leastIngested() int { return int(s.options.MemTableSize / 4) }

// ingest has no effect unless it succeeds, or severs the disk.
func (s *Store) ingest(all ordered) (err error) {
	defer func() {
		if err != nil && !isNoSpace(err) {
			s.disk.sever(err)
		}
	}()
	if err := s.disk.MkdirAll(s.incoming, 0o700); err != nil {
		return err
	}
	// Later commits wait while Pebble flushes what the tables overlap. This leaves little of that.
	if _, err := s.db.AsyncFlush(); err != nil {
		return err
	}
	var paths []string
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, part := range all.tables(s.leastIngested()/4, 2*s.leastIngested()) {
		path := s.disk.PathJoin(s.incoming, fmt.Sprintf("%d.sst", s.tables.Add(1)))
		paths = append(paths, path)
		group.Go(func() error { return s.writeTable(path, part) })
	}
	if err = group.Wait(); err == nil {
		err = s.takeIn(paths)
	}
	for i := 0; err != nil && i < len(paths); i++ {
		_ = s.disk.Remove(paths[i]) // or else the next Open does
	}
	return err
}

func (s *Store) takeIn(paths []string) error {
	s.ingestMu.Lock()
	defer s.ingestMu.Unlock()
	s.disk.space.ingesting.Store(true)
	defer s.disk.space.ingesting.Store(false)
	return s.db.Ingest(paths)
}

// tables cuts a batch into parts of about most bytes. A family of at least least bytes gets parts of
// its own: a new slice of time then overlaps nothing, so no compaction need touch it before it is dropped.
func (o ordered) tables(least, most int) (parts []ordered) {
	perRecord := o.batch.size/max(o.batch.count, 1) + 1
	fewest, longest := least/perRecord+1, most/perRecord+1
	cutAt := func(key Key) {
		var part ordered
		if part, o = o.cut(key); len(part.places)+len(part.ranges) > 0 {
			parts = append(parts, part)
		}
	}
	for all, from := o, 0; from < len(all.places); {
		family := familyOf(all.batch.key(all.places[from]))
		to := all.search(family.end())
		if large := to-from >= fewest; large || len(o.places)-len(all.places[from:]) >= longest {
			cutAt(family)
			for pieces, i := (to-from)/longest+1, 1; i < pieces; i++ {
				cutAt(all.batch.key(all.places[from+(to-from)*i/pieces]))
			}
			if large {
				cutAt(family.end())
			}
		}
		from = to
	}
	cutAt(afterAll)
	return parts
}

func (s *Store) writeTable(path string, part ordered) error {
	f, err := s.disk.Create(path)
	if err != nil {
		return err
	}
	options := s.options.MakeWriterOptions(0, s.db.FormatMajorVersion().MaxTableFormat())
	if len(part.places) > 0 && isOperatorKey(part.batch.key(part.places[len(part.places)/2])) {
		options.Compression = sstable.NoCompression // it soon expires, or else is compacted
	}
	const bufferBytes = 256 << 10
	f = vfs.NewSyncingFile(f, vfs.SyncingFileOptions{BytesPerSync: 4 * bufferBytes}) // so the disk works meanwhile
	w := sstable.NewWriter(tableFile{f, bufio.NewWriterSize(f, bufferBytes)}, options)
	return errors.Join(part.writeTo(w), w.Close())
}

// tableFile is Pebble's own writer of files, but for a larger buffer.
type tableFile struct {
	file   vfs.File
	buffer *bufio.Writer
}

func (t tableFile) Write(p []byte) error {
	_, err := t.buffer.Write(p)
	return err
}

func (t tableFile) Finish() error {
	err := t.buffer.Flush()
	if err == nil {
		err = t.file.Sync()
	}
	return errors.Join(err, t.file.Close())
}

func (t tableFile) Abort() { _ = t.file.Close() } // ingest removes it
