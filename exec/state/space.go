package state

import (
	"cmp"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

const (
	// ballastFile holds room that is given back when the disk has no other, so that a
	// checkpoint or a DROP can still be written.
	ballastFile = "BALLAST"
	// mostReserve is the reserve of a large disk. A small one keeps a sixteenth of itself.
	mostReserve = 256 << 20
	// lookEvery is how often free space is measured, and a write that lacks it is tried again.
	lookEvery = 200 * time.Millisecond
)

// space decides whether the disk is full. It is from when less than the reserve is free, or
// a write finds no room, until there is a quarter more than the reserve and a ballast too.
// Making the ballast is also the only test of a quota, which the free space does not show.
type space struct {
	fs  vfs.FS
	dir string
	log *slog.Logger
	// total is the size of the disk, or 0 if that is unknown.
	total, reserve int64

	full atomic.Bool
	// waiting counts the writes that are waiting for room.
	waiting atomic.Int32
	// ingesting is set while a commit may be waiting for a flush, which fails rather than waits.
	ingesting atomic.Bool
	// free is the bytes that were free when that was last measured, or 0 if it cannot be told.
	free atomic.Int64
	// unmeasured is the bytes committed since the last look.
	unmeasured atomic.Int64

	mu         sync.Mutex
	hasBallast bool
	ranOutAt   time.Time
}

func newSpace(dir string, opts Options) *space {
	s := &space{fs: opts.FS, dir: dir, log: opts.Log, reserve: min(cmp.Or(opts.Reserve, mostReserve), mostReserve)}
	if usage, err := s.fs.GetDiskUsage(dir); err == nil && usage.TotalBytes > 0 {
		s.total = int64(usage.TotalBytes)
		s.reserve = min(s.total/16, s.reserve)
	}
	_, err := s.fs.Stat(s.ballast())
	s.hasBallast = err == nil
	return s
}

func (s *space) ballast() string { return s.fs.PathJoin(s.dir, ballastFile) }

func isNoSpace(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// has reports whether so many bytes are free, or that cannot be told.
func (s *space) has(bytes int64) bool {
	usage, err := s.fs.GetDiskUsage(s.dir)
	if err != nil || usage.TotalBytes == 0 {
		return true
	}
	s.free.Store(max(int64(usage.AvailBytes), 1))
	return usage.AvailBytes >= uint64(bytes)
}

// look measures the disk, and makes the ballast if that is missing and fits.
func (s *space) look() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unmeasured.Store(0)
	size, wanted := s.reserve/4, s.reserve
	if s.full.Load() {
		wanted += s.reserve / 4
	}
	// A flush that has failed is tried again at once, and has the first claim on any room.
	settled := s.waiting.Load() == 0 && time.Since(s.ranOutAt) > 3*lookEvery
	if !s.hasBallast && settled && s.has(wanted+size) {
		s.hasBallast = !isNoSpace(s.makeBallast(size))
	}
	s.setFull(!s.hasBallast || !s.has(wanted))
}

// makeBallast allocates without writing. Where a file system cannot do that, the ballast is empty.
func (s *space) makeBallast(size int64) error {
	f, err := s.fs.Create(s.ballast())
	if err != nil {
		return err
	}
	if err = errors.Join(f.Preallocate(0, size), f.Close()); isNoSpace(err) {
		_ = s.fs.Remove(s.ballast()) // at worst, the next attempt empties it
	}
	return err
}

// wrote looks again as soon as a fair part of the reserve may have gone.
func (s *space) wrote(bytes int) {
	if s.unmeasured.Add(int64(bytes)) > s.reserve/8 && !s.has(s.reserve) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.setFull(true)
	}
}

// ranOut notes that a write found no room, and gives the ballast back.
func (s *space) ranOut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.fs.Remove(s.ballast()) // it may have gone already
	s.hasBallast, s.ranOutAt = false, time.Now()
	s.setFull(true)
}

func (s *space) ranOutWithin(d time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Since(s.ranOutAt) < d
}

func (s *space) setFull(full bool) {
	switch was := s.full.Swap(full); {
	case full && !was:
		s.log.Error("the disk is full; no input is taken until there is room", "directory", s.dir, "needs_free_mib", s.needsMiB())
	case was && !full:
		s.log.Info("the disk has room again", "directory", s.dir)
	}
}

func (s *space) needsMiB() int64 { return (s.reserve+s.reserve/2)>>20 + 1 }

func (s *space) fullError() error {
	return sqlerr.New(sqlerr.DiskFull, "no input is taken while the disk of the data directory is full").
		WithHint("Free space on it, or drop a table, view or sink. Work resumes by itself once %d MiB are free.", s.needsMiB())
}

// Full returns an error with SQLSTATE 53100 while the disk is too full to take input. What
// has been taken already can usually still be written.
func (s *Store) Full() error {
	if !s.disk.space.full.Load() {
		return nil
	}
	return s.disk.space.fullError()
}

// Room returns how large a checkpoint may grow, so that it will still find room on the disk.
func (s *Store) Room() int64 {
	const most = 1 << 30
	space := s.disk.space
	return min(max(cmp.Or(space.free.Load(), 2*most)/2, space.reserve), most)
}

// Stalled returns such an error while the disk has no room at all, so that a commit would wait.
func (s *Store) Stalled() error {
	if space := s.disk.space; space.waiting.Load() == 0 && (!space.ingesting.Load() || !space.ranOutWithin(3*lookEvery)) {
		return nil
	}
	return sqlerr.New(sqlerr.DiskFull, "nothing can be written, since the disk of the data directory is full").
		WithHint("Free space on it. Work resumes by itself once %d MiB are free.", s.disk.space.needsMiB())
}

// Watch keeps Full up to date until the store is closed, and calls changed when its answer
// changes. From now on, a write that finds no room waits for some. Until now, it failed the store.
func (s *Store) Watch(changed func()) {
	space := s.disk.space
	space.look()
	s.disk.patient.Store(true)
	told := space.full.Load()
	s.everyLook(func() {
		space.look()
		if told != space.full.Load() {
			told = !told
			changed()
		}
	})
	s.everyLook(s.reclaim)
}

func (s *Store) everyLook(f func()) {
	s.watchers.Go(func() {
		for tick := time.Tick(lookEvery); ; f() {
			select {
			case <-tick:
			case <-s.closing:
				return
			}
		}
	})
}

// StopWaiting makes a write that finds no room fail the store, so that its owner can stop.
func (s *Store) StopWaiting() { s.disk.patient.Store(false) }

// reclaim compacts what has been dropped from a full disk. Pebble would otherwise leave that
// until more is written.
func (s *Store) reclaim() {
	s.erasedMu.Lock()
	erased := s.erased
	s.erased = nil
	s.erasedMu.Unlock()
	if len(erased) > 0 {
		time.Sleep(lookEvery) // for the snapshots from before the checkpoint to be released
	}
	for _, prefix := range erased {
		if err := s.db.Compact(prefix, prefix.end(), false); err != nil {
			s.disk.space.log.Warn("cannot yet free the space of a dropped object", "cause", err)
		}
	}
}
