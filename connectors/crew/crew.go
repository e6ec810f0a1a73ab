// Package crew decodes consecutive pieces of one partition on several cores, and delivers them
// in order. It is not offered as a Go API.
package crew

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// Hand works on one piece after another. The goroutine that reads a piece also decodes it, while
// it is in that core's cache.
type Hand interface {
	// Early reports that the next piece is not wanted yet. It runs beside any calls of other hands.
	Early() bool
	// Take reads the next piece, or reports that there is none. Hands take one at a time. If alone
	// is set, all earlier pieces have been delivered, and so will this be before the next is taken.
	Take(ctx context.Context, alone bool) (bool, error)
	// Decode runs beside any calls of other hands. It may leave work for Deliver.
	Decode(ctx context.Context)
	// Deliver is called once all earlier pieces have been delivered.
	Deliver(ctx context.Context) error
}

// Ahead bounds the chunks that a hand should hold while it waits for its turn.
const Ahead = 16

// Cores is shared by the partitions of one read. A partition gets more hands than one only
// while cores would otherwise be idle. The zero value is ready for use.
type Cores struct{ busy atomic.Int32 }

func (c *Cores) spare() int { return runtime.GOMAXPROCS(0) - int(c.busy.Load()) }

// Run works through a partition until it has no more pieces, or until the first error in their
// order. It calls hire, never beside a Take, whenever it needs another hand.
func (c *Cores) Run(ctx context.Context, hire func() Hand) error {
	w := &crew{cores: c, hire: hire, turn: make(chan struct{})}
	close(w.turn)
	w.group, w.ctx = errgroup.WithContext(ctx)
	w.mu.Lock()
	w.addHand()
	w.mu.Unlock()
	return w.group.Wait()
}

type crew struct {
	cores *Cores
	hire  func() Hand
	group *errgroup.Group
	ctx   context.Context

	// mu is held while a hand takes.
	mu              sync.Mutex
	working         int
	resting         []Hand
	begun, finished bool
	// turn is closed once every piece that has been taken is delivered.
	turn chan struct{}
}

func (w *crew) addHand() {
	if len(w.resting) == 0 {
		w.resting = append(w.resting, w.hire())
	}
	h := w.resting[0]
	w.resting, w.working = w.resting[1:], w.working+1
	w.cores.busy.Add(1)
	w.group.Go(func() (err error) {
		defer sqlerr.Contain(&err)
		return w.work(h)
	})
}

func (w *crew) work(h Hand) error {
	defer w.cores.busy.Add(-1)
	for {
		w.pause(h)
		turn, next, err := w.take(h)
		if turn == nil {
			return nil
		}
		if err == nil {
			h.Decode(w.ctx)
		}
		select {
		case <-turn:
		case <-w.ctx.Done():
			return w.ctx.Err()
		}
		if err == nil {
			err = h.Deliver(w.ctx)
		}
		if err != nil {
			return err
		}
		close(next)
	}
}

// pause leaves a hand's core to other partitions for as long as it is early.
func (w *crew) pause(h Hand) {
	if !h.Early() {
		return
	}
	w.cores.busy.Add(-1)
	defer w.cores.busy.Add(1)
	for early := true; early && w.ctx.Err() == nil; early = h.Early() {
		time.Sleep(time.Millisecond)
	}
}

// take returns what to wait for before delivering, and what to close after. Those are nil if
// the hand has nothing more to do.
func (w *crew) take(h Hand) (turn, next chan struct{}, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// Hands that share a partition wait for one another. One more keeps their cores busy meanwhile.
	spare := w.cores.spare()
	if w.working > 1 && runtime.GOMAXPROCS(0) > 1 && int(w.cores.busy.Load()) == w.working {
		spare++
	}
	if w.finished || spare < 0 && w.working > 1 {
		w.working, w.resting = w.working-1, append(w.resting, h)
		return nil, nil, nil
	}
	// Many reads have only one piece.
	hiring, found := spare > 0 && w.begun, false
	if err = w.ctx.Err(); err == nil {
		found, err = h.Take(w.ctx, w.working == 1 && !hiring)
	}
	if w.begun, w.finished = true, !found || err != nil; !found && err == nil {
		return nil, nil, nil
	}
	if hiring && !w.finished {
		w.addHand()
	}
	turn, w.turn = w.turn, make(chan struct{})
	return turn, w.turn, err
}
