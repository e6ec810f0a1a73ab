// Package state keeps what must survive a crash: operator state as a write-back
// cache over Pebble, the rows of tables and views versioned by epoch, and
// outboxes. It is not offered as a Go API.
//
// A data directory holds a file FORMAT with the format version, a file BALLAST
// (see space.go), tables on their way to the store in incoming/, and a Pebble database in store/.
// Numbers in keys are big-endian. The keys are:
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
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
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
	// options are Pebble's. incoming is the folder in which tables are written, and tables counts those.
	options  *pebble.Options
	incoming string
	tables   atomic.Uint64
	// ingestMu is held while Pebble takes tables in. It compacts them before it shows them, so a snapshot
	// from that moment could lack both them and what they delete.
	ingestMu sync.Mutex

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
	options := &pebble.Options{
		FS:                    disk,
		Cache:                 cache,
		Comparer:              comparer(),
		FormatMajorVersion:    pebble.FormatVirtualSSTables,
		MemTableSize:          uint64(max(memTable, 1<<20)),
		L0StopWritesThreshold: 64,
		LBaseMaxBytes:         256 << 20,
		MaxManifestFileSize:   1 << 20, // it grows with every flush, and a restart reads it all
		Levels:                levels(),
		Logger:                pebbleLog{opts.Log, disk},
	}
	options.Experimental.DisableIngestAsFlushable = func() bool { return true } // so the log never names a table
	db, err := pebble.Open(opts.FS.PathJoin(dir, "store"), options)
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
	s := &Store{db: db, disk: disk, options: options.EnsureDefaults(), incoming: opts.FS.PathJoin(dir, incomingFolder), closing: make(chan struct{})}
	if err := opts.FS.RemoveAll(s.incoming); err != nil { // what a crash has left
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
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
