package state

import (
	"runtime"
	"testing"
)

func TestAFlushGivesWayOnlyWhenAskedAndCoresAreFew(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	d := newDisk(t)
	flushPauses := func() bool {
		d.disk.courtesy.resumed.Store(0)
		d.commit(func(b *Batch) { b.Set(LogPrefix, []byte("x")) })
		check(t, d.db.Flush())
		return d.disk.courtesy.resumed.Load() != 0
	}
	for cores, want := range map[int]bool{2: true, 3: false} {
		runtime.GOMAXPROCS(cores)
		d.GiveWay(func() {
			d.GiveWay(func() {}) // the checkpoint before, which ends late
			if got := flushPauses(); got != want {
				t.Errorf("on %d cores, pausing is %v", cores, got)
			}
		})
	}
	check(t, d.Close()) // which ends any compaction
	d.open()
	if flushPauses() {
		t.Error("a flush paused unasked")
	}
}
