package crew

import (
	"context"
	"slices"
	"sync"
)

// piece is a hand from its Take until its Deliver.
type piece struct {
	hand Hand
	// err is that of its Take, and is returned in its turn.
	err       error
	decoded   bool
	delivered chan struct{}
}

// line has the pieces that are under way, in their order. One goroutine at a time may admit and join.
type line struct {
	mu     sync.Mutex
	pieces []*piece
	// resting has the hands without a piece. The last is the likeliest to be in a cache still.
	resting []Hand
}

// roomAmong returns a channel that is closed once fewer than most pieces are under way, or nil if that is so now.
func (l *line) roomAmong(most int) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pieces) < most {
		return nil
	}
	return l.pieces[len(l.pieces)-most].delivered
}

// admit returns a resting hand, if there is one, and reports whether no piece is under way.
func (l *line) admit() (hand Hand, first bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if last := len(l.resting) - 1; last >= 0 {
		hand, l.resting = l.resting[last], l.resting[:last]
	}
	return hand, len(l.pieces) == 0
}

func (l *line) join(hand Hand, err error) *piece {
	p := &piece{hand: hand, err: err, delivered: make(chan struct{})}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pieces = append(l.pieces, p)
	return p
}

// finish takes a piece that has been decoded. If it is the first, finish delivers it and all that are
// ready behind it. One that fails stays first, so none is delivered after it.
func (l *line) finish(ctx context.Context, p *piece) error {
	l.mu.Lock()
	p.decoded = true
	first := l.pieces[0] == p
	l.mu.Unlock()
	for ; first && p != nil; p = l.leave() {
		if p.err == nil {
			p.err = p.hand.Deliver(ctx)
		}
		if p.err != nil {
			return p.err
		}
	}
	return nil
}

// leave removes the first piece, and returns the next if that has been decoded.
func (l *line) leave() *piece {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.pieces[0].delivered)
	l.resting, l.pieces = append(l.resting, l.pieces[0].hand), slices.Delete(l.pieces, 0, 1)
	if len(l.pieces) == 0 || !l.pieces[0].decoded {
		return nil
	}
	return l.pieces[0]
}
