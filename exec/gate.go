package exec

import (
	"context"
	"sync/atomic"
)

// Gate is shut while the workers of a stage want every core. Work that can wait passes through it, and so
// runs in the gaps that stages leave. Otherwise it would delay a worker's start, and then be finished by the
// time that the others wait for that one. One dataflow at a time may use a gate. The zero value is open.
type Gate struct{ opened atomic.Pointer[chan struct{}] }

// Pass returns once the gate is open, or ctx has ended.
func (g *Gate) Pass(ctx context.Context) {
	if opened := g.opened.Load(); opened != nil {
		select {
		case <-*opened:
		case <-ctx.Done():
		}
	}
}

// Shut holds up those who come to the gate.
func (g *Gate) Shut() { g.opened.Store(new(make(chan struct{}))) }

// Open lets them go on.
func (g *Gate) Open() {
	if opened := g.opened.Swap(nil); opened != nil {
		close(*opened)
	}
}
