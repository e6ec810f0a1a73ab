package state

import (
	"runtime"
	"sync/atomic"
	"time"
)

// Go looks for network input only on a core that has nothing to run, or every 10 ms. On two cores, a checkpoint
// beside a compaction would therefore hold up every row. So Pebble's work pauses often while one is being written.

// courtesy is shared by all that Pebble does in the background.
type courtesy struct {
	// asking counts those who want room. One checkpoint may begin before the last has left GiveWay.
	asking atomic.Int32
	// resumed is when the last pause ended, in nanoseconds since 1970.
	resumed atomic.Int64
}

// GiveWay runs work, and meanwhile has flushes and compactions leave half their time to others, if cores are few.
func (s *Store) GiveWay(work func()) {
	const few = 2
	if runtime.GOMAXPROCS(0) <= few {
		s.disk.courtesy.asking.Add(1)
		defer s.disk.courtesy.asking.Add(-1)
	}
	work()
}

// pause is called for each block of a table that Pebble writes.
func (c *courtesy) pause() {
	const turn = time.Millisecond
	if c.asking.Load() > 0 && time.Duration(time.Now().UnixNano()-c.resumed.Load()).Abs() > turn {
		time.Sleep(turn)
		c.resumed.Store(time.Now().UnixNano())
	}
}
