package state

import (
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/vfs"
)

var quiet = slog.New(slog.DiscardHandler)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// disk is a store on a file system that can lose power.
type disk struct {
	*Store
	t  *testing.T
	fs *vfs.MemFS
}

func newDisk(t *testing.T) *disk {
	d := &disk{t: t, fs: vfs.NewStrictMem()}
	d.open()
	t.Cleanup(func() { check(t, d.Close()) }) // which reports leaked snapshots and iterators
	return d
}

func (d *disk) open() {
	var err error
	d.Store, err = Open("/data", Options{FS: d.fs, Log: quiet})
	check(d.t, err)
}

// losePower forgets all that was not synced, and opens the store again.
func (d *disk) losePower() {
	d.fs.SetIgnoreSyncs(true)
	check(d.t, d.Close())
	d.fs.ResetToSyncedState()
	d.fs.SetIgnoreSyncs(false)
	d.open()
}

func (d *disk) commit(save func(*Batch)) {
	b := d.NewBatch()
	save(b)
	check(d.t, b.Commit())
}

func (d *disk) count(prefix Key) (records int) {
	check(d.t, d.Scan(prefix, func(_, _ []byte) error {
		records++
		return nil
	}))
	return records
}

func TestFormatVersionIsChecked(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "data")
	for range 2 {
		s, err := Open(dir, Options{Log: quiet})
		check(t, err)
		check(t, s.Close())
	}
	for text, want := range map[string]string{
		formatPrefix + "2\n": "it has format version 2, and this program reads version 1",
		formatPrefix + "x\n": "is not Headwater's",
		"1\n":                "is not Headwater's",
		"":                   "is not Headwater's",
	} {
		path := filepath.Join(dir, formatFile)
		check(t, os.WriteFile(path, []byte(text), 0o600))
		if _, err := Open(dir, Options{Log: quiet}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %q: got %v, want %q", text, err, want)
		}
		if left, err := os.ReadFile(path); err != nil || string(left) != text {
			t.Errorf("%q was changed to %q, %v", text, left, err)
		}
	}
}

func TestManifestStaysSmall(t *testing.T) {
	d := newDisk(t)
	const keyBytes = 16 << 10 // each table is listed with its first and last key
	for range 200 {
		d.commit(func(b *Batch) { b.Set(append(slices.Clone(NodePrefix), make([]byte, keyBytes)...), nil) })
		check(t, d.db.Flush())
	}
	names, err := d.fs.List("/data/store")
	check(t, err)
	var largest int64
	for _, name := range names {
		if info, err := d.fs.Stat("/data/store/" + name); err == nil && strings.HasPrefix(name, "MANIFEST") {
			largest = max(largest, info.Size())
		}
	}
	if largest == 0 || largest > 2<<20 {
		t.Errorf("the largest manifest has %d bytes", largest)
	}
}

func TestPrefixesEndingInTheLastByteStayApart(t *testing.T) {
	d := newDisk(t)
	d.commit(func(b *Batch) {
		for _, key := range []Key{ProgressKey(0xfffe, "a"), ProgressKey(0xffff, "a"), ProgressKey(0xffff, "\xff"), ObjectPrefix(0x10000)} {
			b.Set(key, []byte("x"))
		}
	})
	if n := d.count(ObjectPrefix(0xffff)); n != 2 {
		t.Errorf("the object has %d records, want 2", n)
	}
	d.commit(func(b *Batch) { b.DeletePrefix(ObjectPrefix(0xffff)) })
	if n := d.count(Key{'d'}); n != 2 {
		t.Errorf("its neighbours have %d records left, want 2", n)
	}
}

func TestSequenceNeverRepeatsAfterPowerLoss(t *testing.T) {
	d, rng, last := newDisk(t), rand.New(rand.NewPCG(1, 1)), uint64(0)
	for range 25 {
		s, err := OpenSequence(d.Store, "test", 8)
		check(t, err)
		for i := range rng.IntN(12) {
			n := 1 + rng.Uint64N(12)
			first, err := s.Take(n)
			check(t, err)
			if first <= last || (i > 0 || last == 0) && first != last+1 {
				t.Fatalf("got %d after %d", first, last)
			}
			last = first + n - 1
		}
		d.losePower()
	}
}
