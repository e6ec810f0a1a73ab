package state

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/klauspost/compress/zstd"

	"github.com/headwater-sql/headwater/internal/fsync"
)

const (
	// restoringText is what the file FORMAT holds until a restore is complete.
	restoringText = "headwater restore under way"
	// restoreBatchBytes is how much a restore commits at once.
	restoreBatchBytes = 4 << 20
)

// CheckBackup reads a whole backup, and returns its manifest if it is complete and undamaged.
func CheckBackup(from string) (m Manifest, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("backup %s: %w", from, err)
		}
	}()
	if _, err := os.ReadDir(from); err != nil {
		return m, err
	}
	text, err := os.ReadFile(filepath.Join(from, manifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return m, fmt.Errorf("it has no file %s, so it is not a backup, or one that was never finished", manifestFile)
	} else if err != nil {
		return m, err
	}
	if err := json.Unmarshal(text, &m); err != nil {
		return m, fmt.Errorf("its file %s is damaged: %w", manifestFile, err)
	}
	if m.Format != FormatVersion {
		return m, otherVersion(m.Format)
	}
	records, err := os.Open(filepath.Join(from, recordsFile))
	if err != nil {
		return m, err
	}
	defer records.Close()
	sum := sha256.New()
	switch size, err := io.Copy(sum, records); {
	case err != nil:
		return m, err
	case size != m.Bytes:
		return m, fmt.Errorf("its file %s has %d bytes, and should have %d", recordsFile, size, m.Bytes)
	case hex.EncodeToString(sum.Sum(nil)) != m.SHA256:
		return m, fmt.Errorf("its file %s is damaged: the checksum differs", recordsFile)
	}
	return m, nil
}

// Restore makes a data directory, which must be new or empty, from a backup. It calls amend
// before the directory can be opened by others. If it fails, it leaves the directory empty.
func Restore(ctx context.Context, from, dir string, amend func(*Store) error) (m Manifest, err error) {
	if m, err = CheckBackup(from); err != nil {
		return m, err
	}
	if err = claim(dir); err == nil {
		if err = fill(ctx, from, dir, amend); err != nil {
			err = errors.Join(err, empty(dir))
		}
	}
	if err != nil {
		return m, fmt.Errorf("data directory %s: %w", dir, err)
	}
	return m, nil
}

// lostAndFound is in the top folder of many a file system that has just been made.
const lostAndFound = "lost+found"

// claim marks an empty directory as one that is being restored.
func claim(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(entries) > 1 || len(entries) == 1 && entries[0].Name() != lostAndFound {
		return errors.New("it is not empty, and a restore overwrites nothing")
	}
	return cmp.Or(writeNewFile(filepath.Join(dir, formatFile), []byte(restoringText+"\n")), os.Chmod(dir, 0o700), fsync.Folder(os.Open(dir)))
}

// empty undoes a restore. The mark goes last.
func empty(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); name != lostAndFound && name != formatFile {
			err = cmp.Or(err, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	if err != nil {
		return err
	}
	return os.Remove(filepath.Join(dir, formatFile))
}

func writeNewFile(path string, content []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return cmp.Or(err, f.Sync(), f.Close())
}

func fill(ctx context.Context, from, dir string, amend func(*Store) error) error {
	records, err := os.Open(filepath.Join(from, recordsFile))
	if err != nil {
		return err
	}
	defer records.Close()
	unpacked, err := zstd.NewReader(records)
	if err != nil {
		return err
	}
	defer unpacked.Close()
	s, err := openStore(dir, Options{FS: vfs.Default, Memory: 128 << 20, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	b := s.NewBatch()
	err = readRecords(unpacked, func(key, value []byte) error {
		if name, isFile := bytes.CutPrefix(key, []byte{filePrefix}); isFile {
			return writeNewFile(filepath.Join(dir, filepath.Base(string(name))), value)
		}
		if len(key) == 0 || key[0] >= afterAll[0] {
			return fmt.Errorf("the records of the backup are damaged: one has the key %q", key)
		}
		b.Set(key, value)
		if b.size < restoreBatchBytes {
			return nil
		}
		full := b
		b = s.NewBatch()
		return cmp.Or(full.Commit(), ctx.Err())
	})
	if err = cmp.Or(err, b.Commit()); err == nil {
		err = amend(s)
	}
	if err := cmp.Or(err, s.Close()); err != nil {
		return err
	}
	return createDirectory(vfs.Default, dir)
}

func readRecords(from io.Reader, visit func(key, value []byte) error) error {
	in := bufio.NewReaderSize(from, 1<<16)
	var parts [2]bytes.Buffer
	limited := &io.LimitedReader{R: in}
	for {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		for i := range parts {
			size, err := binary.ReadUvarint(in)
			parts[i].Reset()
			if err == nil {
				limited.N = int64(min(size, math.MaxInt64))
				_, err = parts[i].ReadFrom(limited)
			}
			if err != nil || limited.N > 0 {
				return fmt.Errorf("the records of the backup are damaged: %w", cmp.Or(err, io.ErrUnexpectedEOF))
			}
		}
		if err := visit(parts[0].Bytes(), parts[1].Bytes()); err != nil {
			return err
		}
	}
}
