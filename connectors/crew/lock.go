package crew

import (
	"sync"
	"sync/atomic"
	"time"
)

// briefly is a few times what it costs to put a goroutine to sleep and to wake it.
const briefly = 200 * time.Microsecond

// briefLock is a mutex for which one goroutine stays awake, for as long as the work under it is brief.
// More of them would only burn cores once that work is what limits the crew.
type briefLock struct {
	mu           sync.Mutex
	brief, awake atomic.Bool
}

func (l *briefLock) lock() {
	if !l.mu.TryLock() && !l.spin() {
		l.mu.Lock()
	}
}

func (l *briefLock) spin() (locked bool) {
	if !l.brief.Load() || !l.awake.CompareAndSwap(false, true) {
		return false
	}
	defer l.awake.Store(false)
	for began := time.Now(); !locked && time.Since(began) < briefly; {
		locked = l.mu.TryLock()
	}
	return locked
}

// took notes how long the latest work has taken.
func (l *briefLock) took(d time.Duration) { l.brief.Store(d < briefly) }

func (l *briefLock) unlock() { l.mu.Unlock() }
