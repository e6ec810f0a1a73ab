package flow

import (
	"math"
	"sync"
	"time"
)

// meter measures a rate over the last half minute or so. It is safe for concurrent use.
type meter struct {
	mu sync.Mutex
	// Of all the rows since the process started, those that were skipped count for no rate.
	added, skipped int64
	// faded is what was added, with each part of it decayed by its age at last.
	faded       float64
	first, last time.Time
}

const meterMemory = 30 * time.Second

func fade(age time.Duration) float64 { return math.Exp(-age.Seconds() / meterMemory.Seconds()) }

func (m *meter) add(n int, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.first.IsZero() {
		m.first = now
	}
	m.added, m.faded, m.last = m.added+int64(n), m.faded*fade(now.Sub(m.last))+float64(n), now
}

// stop says that nothing more will come.
func (m *meter) stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.faded = 0
}

func (m *meter) skip(n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.skipped += int64(n)
}

func (m *meter) total() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.added + m.skipped
}

// rate is for each second.
func (m *meter) rate(now time.Time) (rate float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// A young meter divides by the time that it has seen, and by at least a second.
	seen := meterMemory.Seconds() * (1 - fade(max(now.Sub(m.first), time.Second)))
	if rate = m.faded * fade(now.Sub(m.last)) / seen; rate < 0.01 {
		rate = 0
	}
	return rate
}
