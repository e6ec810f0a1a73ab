// Package state keeps what must survive a crash: operator state as a write-back
// cache over Pebble, the rows of tables and views versioned by epoch, and
// outboxes. It is not offered as a Go API.
//
// A data directory holds a file FORMAT with the format version, a file BALLAST
// (see space.go), and a Pebble database in store/. Numbers in keys are big-endian. The keys are:
//
//	'c' object                          its catalog entry
//	'd' object 'o' entry                output not yet delivered
//	'd' object 'p' part                 how far it has read, and what it has promised
//	'd' object 'r' key row              a stored row; the value is its weight. In an index,
//	                                    row is the key and row of the indexed relation
//	'd' object 's' operator side slice shard length key suffix
//	                                    one record of an operator's state
//	'l' entry                           table writes since the last checkpoint
//	'm' name                            a setting or counter
//	'n' name                            an edge node, and what it has delivered
//
// Everything under 'c', 'd' and 'n' changes only in checkpoints, each one atomic,
// synced batch. At most one checkpoint is under way at a time.
package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/cockroachdb/pebble"
	"github.com/cockroachdb/pebble/bloom"
	"github.com/cockroachdb/pebble/vfs"

	"github.com/headwater-sql/headwater/internal/fsync"
)

// FormatVersion is the layout of the data directory and of everything in it.
const FormatVersion = 1

const (
	formatFile   = "FORMAT"
	formatPrefix = "headwater data format "
)

// Options configures a store.
type Options struct {
	// FS replaces the operating system's file system, to simulate faults.
	FS vfs.FS
	// Memory is the bytes that Pebble may use for its own caches and buffers.
	Memory int64
	// Reserve lowers the room that is kept free on a large disk, unless it is 0.
	Reserve int64
	Log     *slog.Logger
}

// Store is an open data directory. It is safe for concurrent use.
type Store struct {
	db   *pebble.DB
	disk *guardedFS

	closing  chan struct{}
	watchers sync.WaitGroup
	// erased has the prefixes that were deleted from a full disk, and are yet to be compacted.
	erasedMu sync.Mutex
	erased   []Key
}

// Open opens a data directory, and creates it if it is missing or empty.
func Open(dir string, opts Options) (*Store, error) {
	if opts.FS == nil {
		opts.FS = vfs.Default
	}
	var s *Store
	err := checkFormat(opts.FS, dir)
	if err == nil {
		s, err = openStore(dir, opts)
	}
	if err != nil {
		return nil, fmt.Errorf("data directory %s: %w", dir, err)
	}
	return s, nil
}

func openStore(dir string, opts Options) (*Store, error) {
	disk := &guardedFS{FS: opts.FS, space: newSpace(dir, opts), memory: vfs.NewMem()}
	memTable := min(opts.Memory/8, 32<<20)
	if disk.space.total > 0 {
		memTable = min(memTable, disk.space.reserve/4) // a flush, and the logs that are kept for reuse, fit in the reserve
	}
	cache := pebble.NewCache(max(opts.Memory, 1<<20)) // memtables take their room from it
	defer cache.Unref()
	db, err := pebble.Open(opts.FS.PathJoin(dir, "store"), &pebble.Options{
		FS:                    disk,
		Cache:                 cache,
		Comparer:              comparer(),
		FormatMajorVersion:    pebble.FormatVirtualSSTables,
		MemTableSize:          uint64(max(memTable, 1<<20)),
		L0StopWritesThreshold: 64,
		LBaseMaxBytes:         256 << 20,
		Levels:                levels(),
		Logger:                pebbleLog{opts.Log, disk},
	})
	if errors.Is(err, syscall.EAGAIN) {
		err = errors.New("another Headwater process is using it")
	}
	if failure := disk.err(); failure != nil {
		if err == nil {
			_ = db.Close() // the failure says more
		}
		err = failure
	}
	if err != nil {
		return nil, err
	}
	return &Store{db: db, disk: disk, closing: make(chan struct{})}, nil
}

// levels are made for reading one key of evicted state: blocks are small, and filters pass over the upper levels.
// The last has most keys, so filters for it would seldom help, and would crowd the cache.
func levels() []pebble.LevelOptions {
	const count = 7
	upper := pebble.LevelOptions{BlockSize: 8 << 10, TargetFileSize: 16 << 20, FilterPolicy: bloom.FilterPolicy(10)}
	all := slices.Repeat([]pebble.LevelOptions{upper}, count)
	all[count-1].FilterPolicy = nil
	return all
}

// comparer is Pebble's own, but has all records of one key of state share an entry in the filters.
func comparer() *pebble.Comparer {
	c := *pebble.DefaultComparer
	c.Split = withoutSuffix
	return &c
}

func checkFormat(fs vfs.FS, dir string) error {
	f, err := fs.Open(fs.PathJoin(dir, formatFile))
	if errors.Is(err, os.ErrNotExist) {
		return createDirectory(fs, dir)
	}
	if err != nil {
		return err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, 256))
	if err != nil {
		return err
	}
	if bytes.HasPrefix(text, []byte(restoringText)) {
		return errors.New("a restore into it has not finished; if that was interrupted, empty it and restore again")
	}
	number, found := strings.CutPrefix(strings.TrimSpace(string(text)), formatPrefix)
	version, err := strconv.Atoi(number)
	if !found || err != nil {
		return fmt.Errorf("its file %s is not Headwater's", formatFile)
	}
	if version != FormatVersion {
		return otherVersion(version)
	}
	return nil
}

func otherVersion(version int) error {
	return fmt.Errorf("it has format version %d, and this program reads version %d", version, FormatVersion)
}

func createDirectory(fs vfs.FS, dir string) error {
	if err := fs.MkdirAll(fs.PathJoin(dir, "store"), 0o700); err != nil {
		return err
	}
	temp := fs.PathJoin(dir, formatFile+".new")
	f, err := fs.Create(temp)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(f, "%s%d\n", formatPrefix, FormatVersion)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := fs.Rename(temp, fs.PathJoin(dir, formatFile)); err != nil {
		return err
	}
	return errors.Join(fsync.Folder(fs.OpenDir(dir)), fsync.Folder(fs.OpenDir(fs.PathJoin(dir, ".."))))
}

// Close closes the store. Nothing may be using it.
func (s *Store) Close() error {
	s.StopWaiting()
	close(s.closing)
	s.watchers.Wait()
	return s.db.Close()
}

// Get returns the value of a key, or nil if it has none.
func (s *Store) Get(key Key) ([]byte, error) {
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer closer.Close()
	return bytes.Clone(value), nil
}

// Scan visits, in order, the records whose keys start with prefix. It passes
// the rest of each key. Neither slice outlives the visit.
func (s *Store) Scan(prefix Key, visit func(rest, value []byte) error) error {
	return scan(s.db, prefix, prefix.end(), func(key, value []byte) error { return visit(key[len(prefix):], value) })
}

// load is Scan for the records of one key of an operator's state.
func (s *Store) load(key Key, visit func(suffix, value []byte) error) error {
	it, err := s.db.NewIter(nil)
	if err != nil {
		return err
	}
	return visitAll(it, it.SeekPrefixGE(key), func(full, value []byte) error { return visit(full[len(key):], value) })
}

// errStop ends a scan early and successfully.
var errStop = errors.New("stop")

func scan(r pebble.Reader, from, until Key, visit func(key, value []byte) error) error {
	it, err := r.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: until})
	if err != nil {
		return err
	}
	return visitAll(it, it.First(), visit)
}

// visitAll goes on from where an iterator stands, if that is at a record, and closes it.
func visitAll(it *pebble.Iterator, ok bool, visit func(key, value []byte) error) (err error) {
	for ok && err == nil {
		if err = visit(it.Key(), it.Value()); err == nil {
			ok = it.Next()
		}
	}
	if errors.Is(err, errStop) {
		err = nil
	}
	return errors.Join(err, it.Close())
}

// Batch is a set of writes that take effect together.
type Batch struct {
	store  *Store
	batch  *pebble.Batch
	erased []Key
	err    error
}

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch { return &Batch{store: s, batch: s.db.NewBatch()} }

// NewBatchOf returns an empty batch with room for about so many bytes.
func (s *Store) NewBatchOf(bytes int64) *Batch {
	return &Batch{store: s, batch: s.db.NewBatchWithSize(int(bytes))}
}

// Set gives a key a value.
func (b *Batch) Set(key Key, value []byte) { b.note(b.batch.Set(key, value, nil)) }

// SetJSON gives a key a value in JSON.
func (b *Batch) SetJSON(key Key, value any) {
	text, err := json.Marshal(value)
	b.note(err)
	b.Set(key, text)
}

// Delete removes a key.
func (b *Batch) Delete(key Key) { b.note(b.batch.Delete(key, nil)) }

// DeleteRange removes the keys from one up to, but not including, another.
func (b *Batch) DeleteRange(from, until Key) { b.note(b.batch.DeleteRange(from, until, nil)) }

// DeletePrefix removes the keys that start with prefix.
func (b *Batch) DeletePrefix(prefix Key) {
	b.DeleteRange(prefix, prefix.end())
	b.erased = append(b.erased, slices.Clone(prefix))
}

func (b *Batch) note(err error) {
	if b.err == nil {
		b.err = err
	}
}

// Commit applies the writes, returns once they are on disk, and ends the batch. On a disk
// without any room it waits. Once it has failed to write, so does every later one.
func (b *Batch) Commit() error {
	s, size := b.store, b.batch.Len()
	if b.note(s.disk.err()); b.err == nil && b.batch.Count() >= leastOrdered {
		b.order()
	}
	if b.err == nil {
		b.note(b.batch.Commit(pebble.Sync))
		b.note(s.disk.err())
	}
	s.disk.space.wrote(size)
	if b.err == nil && s.disk.space.full.Load() {
		s.erasedMu.Lock()
		s.erased = append(s.erased, b.erased...)
		s.erasedMu.Unlock()
	}
	return errors.Join(b.err, b.batch.Close())
}

type pebbleLog struct {
	log  *slog.Logger
	disk *guardedFS
}

func (l pebbleLog) Infof(format string, args ...any) {
	l.log.Debug("pebble: " + fmt.Sprintf(format, args...))
}

// Fatalf is called when Pebble finds its own state damaged. Nothing more may reach the disk then.
func (l pebbleLog) Fatalf(format string, args ...any) {
	l.disk.sever(fmt.Errorf(format, args...))
}
