package crew

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// job counts up to pieces. Its hands call trouble in each phase.
type job struct {
	t                   *testing.T
	pieces, next, hands int
	delivered           []int
	early               atomic.Bool
	trouble             func(phase string, piece int) error
}

type hand struct {
	*job
	piece int
}

func (h *hand) Take(_ context.Context, alone bool) (bool, error) {
	if alone && len(h.delivered) != h.next {
		h.t.Errorf("piece %d is taken alone after %d deliveries", h.next, len(h.delivered))
	}
	h.piece, h.next = h.next, h.next+1
	return h.piece < h.pieces, h.trouble("take", h.piece)
}

func (h *hand) Decode(context.Context) {
	for range rand.IntN(5) {
		runtime.Gosched()
	}
	if err := h.trouble("decode", h.piece); err != nil {
		panic(err)
	}
}

func (h *hand) Deliver(context.Context) error {
	err := h.trouble("deliver", h.piece)
	if err == nil {
		h.delivered = append(h.delivered, h.piece)
	}
	return err
}

func (j *job) run(cores *Cores) error {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	err := cores.Run(j.t.Context(), j.early.Load, func() Hand {
		j.hands++
		return &hand{job: j}
	})
	if !slices.IsSorted(j.delivered) || len(j.delivered) > 0 && j.delivered[len(j.delivered)-1] != len(j.delivered)-1 {
		j.t.Errorf("delivered %v", j.delivered)
	}
	return err
}

func TestHandsFollowTheIdleCores(t *testing.T) {
	for _, c := range []struct{ pieces, busy, hands int }{{0, 0, 1}, {1, 0, 1}, {500, 0, 4}, {500, 2, 2}, {500, 9, 1}} {
		var cores Cores
		cores.busy.Store(int32(c.busy))
		var together sync.WaitGroup
		together.Add(c.hands)
		j := job{t: t, pieces: c.pieces, trouble: func(phase string, piece int) error {
			// So many pieces are decoded at once, even after other partitions have had the cores.
			if phase == "decode" && piece >= 300 && piece < 300+c.hands {
				together.Done()
				together.Wait()
			}
			// Other partitions come and go meanwhile.
			if change := map[int]int32{100: 9, 200: -9}[piece]; phase == "take" {
				cores.busy.Add(change)
			}
			return nil
		}}
		if err := j.run(&cores); err != nil || len(j.delivered) != c.pieces || j.hands < c.hands || j.hands > 4+slack || c.hands == 1 && j.hands > 1 {
			t.Errorf("%+v: %d hands delivered %d pieces: %v", c, j.hands, len(j.delivered), err)
		}
		if busy := int(cores.busy.Load()); busy != c.busy {
			t.Errorf("%+v: %d cores are left busy", c, busy)
		}
	}
}

func TestAnErrorComesInItsTurn(t *testing.T) {
	errBad := errors.New("bad")
	for _, failing := range []string{"take", "deliver", "decode"} {
		j := job{t: t, pieces: 100, trouble: func(phase string, piece int) error {
			if phase == failing && piece == 50 {
				return errBad
			}
			return nil
		}}
		var cores Cores
		err := j.run(&cores)
		if busy := cores.busy.Load(); busy != 0 {
			t.Errorf("%s: %d cores are left busy", failing, busy)
		}
		if failing == "decode" && (!sqlerr.Is(err, sqlerr.Internal) || len(j.delivered) > 50) ||
			failing != "decode" && (!errors.Is(err, errBad) || len(j.delivered) != 50) {
			t.Errorf("%s: got %v after %d pieces", failing, err, len(j.delivered))
		}
	}
}

// Piece 10 ends only once the three other goroutines have decoded four, so one of them has gone on.
func TestASlowPieceHoldsUpOnlyDelivery(t *testing.T) {
	var behind atomic.Int32
	overtaken := make(chan struct{})
	j := job{t: t, pieces: 100, trouble: func(phase string, piece int) error {
		if phase == "decode" && piece == 10 {
			<-overtaken
		} else if phase == "decode" && piece > 10 && behind.Add(1) == 4 {
			close(overtaken)
		}
		return nil
	}}
	if err := j.run(new(Cores)); err != nil || len(j.delivered) != j.pieces || j.hands > 4+slack {
		t.Errorf("%d hands delivered %d pieces: %v", j.hands, len(j.delivered), err)
	}
}

func TestAFullLineWaitsForRoomOrForTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		w := crew{ctx: ctx, working: 1}
		j := &job{t: t, trouble: func(string, int) error { return nil }}
		oldest := w.line.join(&hand{job: j}, nil)
		results := make(chan error, 1)
		for _, c := range []struct {
			release func()
			want    error
		}{{func() { _ = w.line.finish(ctx, oldest) }, nil}, {cancel, context.Canceled}} {
			w.line.join(&hand{job: j}, nil)
			w.taking.expectBrief(true)
			go func() { results <- w.awaitRoom() }()
			if synctest.Wait(); len(results) > 0 || w.taking.brief.Load() {
				t.Fatal("it does not wait, or has another stay awake meanwhile")
			}
			c.release()
			if err := <-results; !errors.Is(err, c.want) {
				t.Errorf("got %v, want %v", err, c.want)
			}
		}
	})
}

func TestPaceIsBriefOnlyIfSlowTakesAreRare(t *testing.T) {
	for every, want := range map[int]bool{1: false, 2: false, 8: false, 20: true} {
		var p pace
		for i := range 400 {
			if p.note(map[bool]time.Duration{true: time.Second}[i%every == 0]); i > 200 && p.brief() != want {
				t.Fatalf("with one slow in %d, it is brief after %d: %v", every, i, !want)
			}
		}
	}
}

func TestAnEarlyPartitionLeavesItsCore(t *testing.T) {
	var cores Cores
	j := job{t: t, pieces: 100}
	j.trouble = func(phase string, piece int) error {
		if phase == "take" && piece == 50 {
			j.early.Store(true)
			go func() {
				for cores.busy.Load() > 0 {
					runtime.Gosched()
				}
				if len(j.delivered) > 60 {
					t.Errorf("%d pieces were delivered before it paused", len(j.delivered))
				}
				j.early.Store(false)
			}()
		}
		return nil
	}
	if err := j.run(&cores); err != nil || len(j.delivered) != j.pieces || j.early.Load() {
		t.Errorf("delivered %d pieces, and is early: %v: %v", len(j.delivered), j.early.Load(), err)
	}
}
