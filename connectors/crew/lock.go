package crew

import (
	"sync"
	"sync/atomic"
	"time"
)

// briefly is a few times what it costs to put a goroutine to sleep and to wake it.
const briefly = 200 * time.Microsecond

// briefLock is a mutex for which one goroutine stays awake, while its holder expects to be brief.
// More of them would only burn cores once the work under it is what limits the crew.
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
	if !l.awake.CompareAndSwap(false, true) {
		return false
	}
	defer l.awake.Store(false)
	for began := time.Now(); !locked && l.brief.Load() && time.Since(began) < briefly; {
		locked = l.mu.TryLock()
	}
	return locked
}

func (l *briefLock) expectBrief(brief bool) { l.brief.Store(brief) }

func (l *briefLock) unlock() { l.mu.Unlock() }

// pace tells from the latest Takes whether the next will be brief. A slow one outweighs eight
// that were, so a source that waits for each few pieces is not brief, and one hiccup changes nothing.
type pace int

func (p *pace) note(took time.Duration) {
	if took < briefly {
		*p = min(*p+1, 32)
	} else {
		*p = max(*p-8, 0)
	}
}

func (p pace) brief() bool { return p >= 16 }
