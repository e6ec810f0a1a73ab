// Package disktest is a disk in memory that can fill up, fail and lose power.
// It is not offered as a Go API.
package disktest

import (
	"io/fs"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/vfs"
)

// Disk is a file system of a fixed size.
type Disk struct {
	*vfs.MemFS
	// Broken makes every write and sync fail with EIO.
	Broken atomic.Bool
	// Quota keeps the free space from showing what is used, as a user's quota does.
	Quota atomic.Bool

	mu sync.Mutex
	// others is what other programs have taken.
	size, others int64
	files        map[string]*extent
}

// extent is the room that a file has been given.
type extent struct{ bytes int64 }

// New returns an empty disk on which a folder, and those above it, have long existed.
func New(size int64, folder string) (*Disk, error) {
	d := &Disk{MemFS: vfs.NewStrictMem(), size: size, files: map[string]*extent{}}
	err := d.MkdirAll(folder, 0o700)
	for path := folder; err == nil && path != filepath.Dir(path); path = filepath.Dir(path) {
		var dir vfs.File
		if dir, err = d.OpenDir(filepath.Dir(path)); err == nil {
			err = dir.Sync()
			dir.Close()
		}
	}
	return d, err
}

// Fill has other programs take all the room but so many bytes.
func (d *Disk) Fill(leave int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.others += d.free() - leave
}

// Hog has other programs take all the room, also any that is freed from now on.
func (d *Disk) Hog() { d.Fill(-d.size) }

// Clear gives back what Fill and Hog took.
func (d *Disk) Clear() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.others = 0
}

func (d *Disk) free() int64 {
	free := d.size - d.others
	for _, e := range d.files {
		free -= e.bytes
	}
	return free
}

// GetDiskUsage implements vfs.FS.
func (d *Disk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	free := max(d.free(), 0)
	if d.Quota.Load() {
		free = d.size
	}
	return vfs.DiskUsage{AvailBytes: uint64(free), TotalBytes: uint64(d.size), UsedBytes: uint64(d.size - free)}, nil
}

// Create implements vfs.FS.
func (d *Disk) Create(name string) (vfs.File, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.free() <= 0 {
		return nil, &fs.PathError{Op: "open", Path: name, Err: syscall.ENOSPC}
	}
	f, err := d.MemFS.Create(name)
	if err != nil {
		return nil, err
	}
	d.files[name] = new(extent)
	return &file{File: f, disk: d, name: name, extent: d.files[name]}, nil
}

// ReuseForWrite implements vfs.FS.
func (d *Disk) ReuseForWrite(old, name string) (vfs.File, error) {
	f, err := d.MemFS.ReuseForWrite(old, name)
	if err != nil {
		return nil, err
	}
	return &file{File: f, disk: d, name: name, extent: d.move(old, name)}, nil
}

// Link implements vfs.FS. The room goes with the new name, since Pebble removes the old one.
func (d *Disk) Link(old, name string) error {
	d.move(old, name)
	return d.MemFS.Link(old, name)
}

// Rename implements vfs.FS.
func (d *Disk) Rename(old, name string) error {
	d.move(old, name)
	return d.MemFS.Rename(old, name)
}

func (d *Disk) move(old, name string) *extent {
	d.mu.Lock()
	defer d.mu.Unlock()
	e := d.files[old]
	if delete(d.files, old); e == nil {
		e = new(extent)
	}
	d.files[name] = e
	return e
}

// Remove implements vfs.FS.
func (d *Disk) Remove(name string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.files, name)
	return d.MemFS.Remove(name)
}

type file struct {
	vfs.File
	disk   *Disk
	name   string
	extent *extent
	offset int64
}

// grow gives the file as much of a size as there is room for, and returns that.
func (f *file) grow(size int64) (int64, error) {
	if f.disk.Broken.Load() {
		return f.offset, &fs.PathError{Op: "write", Path: f.name, Err: syscall.EIO}
	}
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	f.extent.bytes += max(0, min(size-f.extent.bytes, f.disk.free()))
	if f.extent.bytes < size {
		return f.extent.bytes, &fs.PathError{Op: "write", Path: f.name, Err: syscall.ENOSPC}
	}
	return size, nil
}

func (f *file) Write(p []byte) (int, error) {
	end, lack := f.grow(f.offset + int64(len(p)))
	n, err := f.File.Write(p[:end-f.offset])
	if f.offset += int64(n); err == nil {
		err = lack
	}
	return n, err
}

func (f *file) Preallocate(offset, length int64) error {
	_, err := f.grow(offset + length)
	return err
}

func (f *file) Sync() error {
	if _, err := f.grow(0); err != nil {
		return err
	}
	return f.File.Sync()
}

func (f *file) SyncData() error { return f.Sync() }
