// Package crew decodes consecutive pieces of one partition on several cores, and delivers them
// in order. It is not offered as a Go API.
//
// Waking a goroutine can take as long as decoding a piece. So none waits for its turn to deliver:
// a piece that is done early is left for whoever delivers the one before.
package crew

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// Hand holds one piece after another. The goroutine that reads a piece also decodes it, while
// it is in that core's cache.
type Hand interface {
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

// slack is how many pieces may be under way beyond one for each goroutine. It lets the others go on while
// one is held up. Pieces that are slow to take may be large, and get a slack of one.
const slack = 4

// Cores is shared by the partitions of one read. A partition gets more goroutines than one only
// while cores would otherwise be idle. The zero value is ready for use.
type Cores struct{ busy atomic.Int32 }

func (c *Cores) spare() int { return runtime.GOMAXPROCS(0) - int(c.busy.Load()) }

// Run works through a partition until it has no more pieces, or until the first error in their
// order. It pauses for as long as early reports that the next piece is not wanted yet. It calls
// hire, never beside a Take, whenever it needs another hand.
func (c *Cores) Run(ctx context.Context, early func() bool, hire func() Hand) error {
	w := &crew{cores: c, early: early, hire: hire}
	w.group, w.ctx = errgroup.WithContext(ctx)
	w.addGoroutine()
	defer func() { w.count(-w.working) }() // those that an error has ended
	return w.group.Wait()
}

type crew struct {
	cores *Cores
	early func() bool
	hire  func() Hand
	group *errgroup.Group
	ctx   context.Context
	line  line

	// taking is held while a hand takes, and guards the rest.
	taking          briefLock
	pace            pace
	working         int
	begun, finished bool
}

// count notes goroutines that come or go.
func (w *crew) count(change int) {
	w.working += change
	w.cores.busy.Add(int32(change))
}

func (w *crew) addGoroutine() {
	w.count(1)
	w.group.Go(func() (err error) {
		defer sqlerr.Contain(&err)
		return w.work()
	})
}

func (w *crew) work() error {
	for {
		w.pause()
		p, err := w.take()
		if p == nil {
			return err
		}
		if p.err == nil {
			p.hand.Decode(w.ctx)
		}
		if err := w.line.finish(w.ctx, p); err != nil {
			return err
		}
	}
}

// pause leaves a core to other partitions for as long as this one is early.
func (w *crew) pause() {
	if !w.early() {
		return
	}
	w.cores.busy.Add(-1)
	defer w.cores.busy.Add(1)
	for early := true; early && w.ctx.Err() == nil; early = w.early() {
		time.Sleep(time.Millisecond)
	}
}

// take returns the next piece, or nil if the goroutine has nothing more to do.
func (w *crew) take() (*piece, error) {
	w.taking.lock()
	defer w.taking.unlock()
	if w.finished || w.cores.spare() < 0 && w.working > 1 {
		w.count(-1)
		return nil, nil
	}
	if err := w.awaitRoom(); err != nil {
		return nil, err
	}
	w.taking.expectBrief(w.pace.brief())
	hand, first := w.line.admit()
	if hand == nil {
		hand = w.hire()
	}
	// Many reads have only one piece.
	growing, began := w.cores.spare() > 0 && w.begun, time.Now()
	found, err := hand.Take(w.ctx, first && w.working == 1 && !growing)
	w.pace.note(time.Since(began))
	if w.begun, w.finished = true, !found || err != nil; !found && err == nil {
		w.count(-1)
		return nil, nil
	}
	if growing && !w.finished {
		w.addGoroutine()
	}
	return w.line.join(hand, err), nil
}

// awaitRoom waits until another piece may be under way.
func (w *crew) awaitRoom() error {
	most := w.working + 1
	if w.pace.brief() {
		most = w.working + slack
	}
	if room := w.line.roomAmong(most); room != nil {
		w.taking.expectBrief(false)
		select {
		case <-room:
		case <-w.ctx.Done():
		}
	}
	return w.ctx.Err()
}
