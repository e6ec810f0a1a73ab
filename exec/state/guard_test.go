package state

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/tests/disktest"
)

// The disk fails, or fills for good, amid the flushes, compactions, new logs and new tables of a busy store.
func TestFailureAtAnyMomentLosesNoCommit(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	for round := range 18 {
		fs, err := disktest.New(256<<20, "/data")
		check(t, err)
		s, err := Open("/data", Options{FS: fs, Log: quiet})
		check(t, err)
		s.Watch(func() {})
		goal, value := 5+random.Uint64()%60, make([]byte, 100<<10)
		var committed atomic.Uint64
		failed := make(chan struct{})
		go func() {
			defer close(failed)
			for committed.Load() < goal {
				time.Sleep(100 * time.Microsecond)
			}
			if round%2 == 0 {
				fs.Broken.Store(true)
				return
			}
			fs.Hog()
			s.StopWaiting()
		}()
		for err == nil {
			_, _ = random.Read(value)
			b := s.NewBatch()
			b.Set(LogPrefix.Numbered(committed.Load()), value)
			for part := range uint64(8 * (round % 3 / 2)) { // which makes several tables
				b.Set(NodePrefix.Numbered(part).Numbered(committed.Load()), value)
			}
			if err = b.Commit(); err == nil {
				committed.Add(1)
			}
		}
		<-failed
		if s.NewBatch().Commit() == nil {
			t.Error("a commit succeeded after one had failed")
		}
		check(t, s.Close())

		fs.Broken.Store(false)
		fs.Clear()
		fs.ResetToSyncedState()
		d := &disk{t: t}
		d.Store, err = Open("/data", Options{FS: fs, Log: quiet})
		check(t, err)
		if got, want := uint64(d.count(LogPrefix)), committed.Load(); got < want || got > want+1 {
			t.Errorf("round %d: found %d records after %d commits", round, got, want)
		}
		if parts, want := d.count(NodePrefix), 8*(round%3/2)*d.count(LogPrefix); parts != want {
			t.Errorf("round %d: found %d further parts of the commits, want %d", round, parts, want)
		}
		check(t, d.Close())
	}
}

// Under a quota the lack of room shows only as tables are written, or as Pebble flushes what they overlap.
func TestALargeCommitWaitsForRoom(t *testing.T) {
	for _, room := range []int64{0, 1 << 20, 4<<20 + 100<<10} {
		fs, err := disktest.New(64<<20, "/data")
		check(t, err)
		fs.Quota.Store(true)
		d := &disk{t: t}
		d.Store, err = Open("/data", Options{FS: fs, Log: quiet})
		check(t, err)
		d.Watch(func() {})
		random, value, done := rand.NewChaCha8([32]byte{2}), make([]byte, 1<<10), make(chan error)
		const records, commits = 4 << 10, 3
		fs.Fill(room)
		go func() {
			var err error
			for commit := uint64(0); commit < commits && err == nil; commit++ {
				b := d.NewBatch()
				for i := range uint64(records) {
					_, _ = random.Read(value)
					b.Set(NodePrefix.Numbered(i).Numbered(commit), value)
				}
				err = b.Commit()
			}
			done <- err
		}()
		for d.Stalled() == nil {
			select {
			case err := <-done:
				t.Fatalf("with room for %d bytes the commits ended: %v", room, err)
			case <-time.After(time.Millisecond):
			}
		}
		fs.Clear()
		check(t, <-done)
		if left, _ := fs.List(d.incoming); d.count(NodePrefix) != records*commits || len(left) > 0 {
			t.Errorf("with room for %d bytes: found %d records, and the files %v", room, d.count(NodePrefix), left)
		}
		check(t, d.Close())
	}
}
