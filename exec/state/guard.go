package state

import (
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// guardedFS stands between Pebble and the disk. Pebble ends the process if it cannot write
// its log or its manifest, so it is never told that:
//
//   - A write that finds no room gives back the ballast, and then waits for room.
//   - Any other failure severs the disk, which from then on stays as a power failure would have
//     left it. Pebble goes on in memory until it is closed, and every Commit fails with the cause.
//
// A failed sync severs the disk too, even for lack of room: the system may have dropped
// the pages, and would then report the next sync as a success.
//
// Tables are the exception. Pebble copes with a failure there: it deletes what it has written of
// them, which gives the room back, and begins again. The pause comes before the next attempt: a large
// table that paused with the room in its hands would starve the small one that is to free more.
type guardedFS struct {
	vfs.FS
	space   *space
	patient atomic.Bool
	failure atomic.Pointer[sqlerr.Error]
	// memory has the files that were made after the disk was severed.
	memory   *vfs.MemFS
	courtesy courtesy
}

var errSevered = errors.New("the disk has failed")

func (g *guardedFS) sever(cause error) {
	code := sqlerr.IOError
	if isNoSpace(cause) {
		code = sqlerr.DiskFull
	}
	g.failure.CompareAndSwap(nil, sqlerr.New(code, "the data directory cannot be written: %v", cause))
}

// err returns why the disk was severed, if it was.
func (g *guardedFS) err() error {
	if failure := g.failure.Load(); failure != nil {
		return failure
	}
	return nil
}

func isTable(name string) bool { return strings.HasSuffix(name, ".sst") }

// change makes a change to the named file, which may be tried repeatedly. It returns nil,
// errSevered, or the lack of room for a table.
func (g *guardedFS) change(name string, attempt func() error) error {
	for tries := 0; g.err() == nil; tries++ {
		err := attempt()
		switch {
		case err == nil:
			return nil
		case !isNoSpace(err) || tries > 0 && !g.patient.Load():
			g.sever(err)
			return errSevered
		}
		g.space.ranOut()
		if tries == 0 {
			continue
		}
		if isTable(name) {
			return err
		}
		if tries == 1 {
			g.space.waiting.Add(1)
			defer g.space.waiting.Add(-1)
		}
		time.Sleep(lookEvery)
	}
	return errSevered
}

func (g *guardedFS) create(name string, open func() (vfs.File, error)) (vfs.File, error) {
	if isTable(name) && g.patient.Load() && g.space.ranOutWithin(lookEvery) {
		time.Sleep(lookEvery)
	}
	var f vfs.File
	err := g.change(name, func() (err error) {
		f, err = open()
		return err
	})
	if err == nil {
		return &guardedFile{File: f, fs: g, name: name, background: isTable(name) && g.PathBase(g.PathDir(name)) != incomingFolder}, nil
	}
	if errors.Is(err, errSevered) {
		return g.memory.Create(g.PathBase(name))
	}
	return nil, err
}

func (g *guardedFS) Create(name string) (vfs.File, error) {
	return g.create(name, func() (vfs.File, error) { return g.FS.Create(name) })
}

func (g *guardedFS) ReuseForWrite(old, name string) (vfs.File, error) {
	return g.create(name, func() (vfs.File, error) {
		f, err := g.FS.ReuseForWrite(old, name)
		if errors.Is(err, os.ErrNotExist) { // an earlier attempt has renamed it
			return g.FS.Create(name)
		}
		return f, err
	})
}

func (g *guardedFS) OpenDir(name string) (vfs.File, error) {
	f, err := g.FS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return &guardedFile{File: f, fs: g, name: name}, nil
}

func (g *guardedFS) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	if g.err() != nil {
		if f, err := g.memory.Open(g.PathBase(name)); err == nil {
			return f, nil
		}
	}
	return g.FS.Open(name, opts...)
}

func (g *guardedFS) Rename(old, name string) error {
	_ = g.change(name, func() error { return g.FS.Rename(old, name) }) // only a later Open reads what Pebble renames
	return nil
}

func (g *guardedFS) Link(old, name string) error {
	if g.err() != nil {
		return errSevered
	}
	return g.FS.Link(old, name) // where that fails, Pebble copies
}

func (g *guardedFS) Remove(name string) error {
	if g.err() == nil {
		return g.FS.Remove(name)
	}
	_ = g.memory.Remove(g.PathBase(name)) // one on the disk stays, for recovery
	return nil
}

// guardedFile is a file of the disk that Pebble writes or syncs.
type guardedFile struct {
	vfs.File
	fs   *guardedFS
	name string
	// background is set for a table of a flush or a compaction.
	background bool
}

// tell returns what Pebble may learn of an error.
func (f *guardedFile) tell(err error) error {
	if isTable(f.name) {
		return err
	}
	return nil
}

func (f *guardedFile) Write(p []byte) (int, error) {
	if f.background {
		f.fs.courtesy.pause()
	}
	written := 0
	err := f.fs.change(f.name, func() error {
		n, err := f.File.Write(p[written:])
		written += n
		return err
	})
	if err = f.tell(err); err != nil {
		return written, err
	}
	return len(p), nil
}

// Preallocate is only advice, and is not taken where it would eat into the reserve.
func (f *guardedFile) Preallocate(offset, length int64) error {
	if space := f.fs.space; f.fs.failure.Load() == nil && !space.full.Load() && space.has(4*space.reserve+length) {
		return f.File.Preallocate(offset, length)
	}
	return nil
}

// once does something that must not be tried again.
func (f *guardedFile) once(do func() error) error {
	if f.fs.err() != nil {
		return f.tell(errSevered)
	}
	err := do()
	if isNoSpace(err) {
		f.fs.space.ranOut()
		if isTable(f.name) && f.fs.patient.Load() {
			return err
		}
	}
	if err != nil {
		f.fs.sever(err)
	}
	return f.tell(err)
}

func (f *guardedFile) Sync() error     { return f.once(f.File.Sync) }
func (f *guardedFile) SyncData() error { return f.once(f.File.SyncData) }

func (f *guardedFile) SyncTo(length int64) (whole bool, err error) {
	err = f.once(func() (err error) {
		whole, err = f.File.SyncTo(length)
		return err
	})
	return whole, err
}

func (f *guardedFile) Close() error {
	err := f.File.Close()
	return f.once(func() error { return err })
}
