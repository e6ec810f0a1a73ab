// Package backoff spaces out the attempts at something that keeps failing. It is not offered as a Go API.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// Pauses double from First up to Longest. One goroutine at a time uses them.
type Pauses struct {
	First, Longest time.Duration
	// last is the length of the latest, before chance has changed it, and ended when that was over.
	last  time.Duration
	ended time.Time
}

// Reset makes the next pause the first again.
func (p *Pauses) Reset() { p.last = 0 }

// Exhausted reports whether the latest pause was the longest.
func (p *Pauses) Exhausted() bool { return p.last == p.Longest }

// Next returns the pause that is to begin now. It is from a half to one and a half times its length, so
// that a fleet does not knock all at once. An attempt that has lasted for two of the longest pauses
// has worked for a while, and so is followed by the first.
func (p *Pauses) Next() time.Duration {
	if time.Since(p.ended) > 2*p.Longest {
		p.Reset()
	}
	p.last = min(max(2*p.last, p.First), p.Longest)
	pause := p.last/2 + rand.N(p.last)
	p.ended = time.Now().Add(pause)
	return pause
}

// Wait takes the next pause, and reports false if ctx ends first.
func (p *Pauses) Wait(ctx context.Context) bool {
	select {
	case <-time.After(p.Next()):
		return true
	case <-ctx.Done():
		return false
	}
}
