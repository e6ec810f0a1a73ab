package state

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/cockroachdb/pebble"
	"github.com/klauspost/compress/zstd"

	"github.com/headwater-sql/headwater/internal/fsync"
)

// A backup is a folder with two files. records.zst is a Zstandard stream of every record
// of one snapshot of the store, in order:
//
//	length of key (uvarint) | key | length of value (uvarint) | value
//
// The small files beside the store, such as the join token, come first, under keys of
// filePrefix. BACKUP.json has the size and checksum of that stream. It gets its name only when
// all else is on disk, so a folder without it is no backup.
const (
	recordsFile  = "records.zst"
	manifestFile = "BACKUP.json"
	// filePrefix starts no key of the store.
	filePrefix = '/'
	// largestSideFile keeps what somebody else has put in the data directory out of its backups.
	largestSideFile = 1 << 20
)

// Manifest describes a backup.
type Manifest struct {
	// Format is the FormatVersion of the data directory.
	Format int
	Taken  time.Time
	// Bytes and SHA256 are those of the file of records.
	Bytes  int64
	SHA256 string
}

// Backup writes all that has been committed to an empty folder, while commits go on.
// If it fails, it leaves the folder empty.
func (s *Store) Backup(ctx context.Context, folder *os.Root) (m Manifest, err error) {
	// Of two backups to one folder, only one gets this far.
	records, err := folder.OpenFile(recordsFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return m, err
	}
	defer func() {
		records.Close()
		if err != nil {
			for _, name := range [...]string{manifestFile, manifestFile + ".new", recordsFile} {
				_ = folder.Remove(name) // it may not have been made
			}
		}
	}()
	m = Manifest{Format: FormatVersion, Taken: time.Now().UTC()}
	sum := sha256.New()
	if err := s.writeRecords(ctx, io.MultiWriter(records, sum)); err != nil {
		return m, err
	}
	if m.Bytes, err = records.Seek(0, io.SeekCurrent); err != nil {
		return m, err
	}
	if err := cmp.Or(records.Sync(), fsync.Folder(folder.Open("."))); err != nil {
		return m, err
	}
	m.SHA256 = hex.EncodeToString(sum.Sum(nil))
	return m, m.publish(folder)
}

func (s *Store) writeRecords(ctx context.Context, to io.Writer) error {
	s.ingestMu.Lock()
	snapshot := s.db.NewSnapshot()
	s.ingestMu.Unlock()
	defer snapshot.Close()
	// A snapshot can show a commit before its sync, and a backup must hold none that a crash undoes.
	if err := cmp.Or(s.db.LogData(nil, pebble.Sync), s.disk.err()); err != nil {
		return err
	}
	packed, err := zstd.NewWriter(to, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(packed, 1<<16)
	write := func(key, value []byte) (err error) {
		for _, part := range [...][]byte{key, value} {
			_, _ = out.Write(binary.AppendUvarint(out.AvailableBuffer(), uint64(len(part)))) // the next write repeats any error
			_, err = out.Write(part)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		default:
			return err
		}
	}
	if err = eachSideFile(s.disk.space.dir, write); err == nil {
		err = scan(snapshot, nil, nil, write)
	}
	return cmp.Or(err, out.Flush(), packed.Close())
}

// eachSideFile visits the files that others than the store keep in a data directory. Those
// are always on the system's own file system.
func eachSideFile(dir string, visit func(key, content []byte) error) error {
	files := os.DirFS(dir)
	entries, err := fs.ReadDir(files, ".")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		name := entry.Name()
		if info, err := entry.Info(); err != nil || !info.Mode().IsRegular() || info.Size() > largestSideFile || name == formatFile || name == ballastFile {
			continue
		}
		content, err := fs.ReadFile(files, name)
		if err == nil {
			err = visit(append([]byte{filePrefix}, name...), content)
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (m Manifest) publish(folder *os.Root) error {
	f, err := folder.OpenFile(manifestFile+".new", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := cmp.Or(json.NewEncoder(f).Encode(m), f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := folder.Rename(manifestFile+".new", manifestFile); err != nil {
		return err
	}
	return fsync.Folder(folder.Open("."))
}
