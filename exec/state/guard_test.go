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
