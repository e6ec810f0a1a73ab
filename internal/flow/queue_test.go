package flow

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

func TestQueueIsBoundedByBytes(t *testing.T) {
	h := newHarness(t, Config{})
	const producers, each, chunkBytes = 3, 20, mostQueuedBytes / 4
	wide := &column.Batch{Rows: 1, Columns: []*column.Vector{{Type: types.Text.Type(), Data: make([]byte, chunkBytes)}}}
	rd := (&edition{source: &source{runtime: h.Runtime}}).newReader(demand{}, false, func(ctx context.Context, rd *reader) {
		errs := make(chan error)
		for range producers {
			go func() {
				var err error
				for n := 0; n < each && err == nil; n++ {
					err = rd.enqueue(ctx, chunk{batch: wide})
				}
				errs <- err
			}()
		}
		for range producers {
			if err := <-errs; err != nil {
				t.Error(err)
			}
		}
	})
	h.eventually(func() bool { return rd.fullness() == 1 })
	taken := 0
	h.eventually(func() bool {
		queued, before := len(rd.chunks), taken
		more, _ := rd.drain(queuedChunks, func(chunk) { taken++ })
		if queued >= 4+producers || taken-before > 4 {
			t.Errorf("%d chunks were queued, and %d taken at once", queued, taken-before)
		}
		return !more
	})
	if taken != producers*each {
		t.Errorf("took %d chunks", taken)
	}
}

func TestOnlyABacklogLingers(t *testing.T) {
	h := newHarness(t, Config{})
	var q queue
	q.openQueue(h.Runtime)
	taken := func(rows int, more ...bool) (n int) {
		for _, m := range more {
			h.check(q.enqueue(h.ctx, chunk{batch: batchOf(pair{1, 2}), more: m}))
		}
		q.drain(rows, func(chunk) { n++ })
		return n
	}
	got := []int{taken(100, true)}
	q.lingerUntil = time.Now().Add(time.Hour)
	got = append(got, taken(100, true), taken(100, false), taken(2, true, true), taken(1000, slices.Repeat([]bool{true}, queuedChunks)...), taken(100, true))
	if want := []int{0, 0, 3, 2, queuedChunks, 0}; !slices.Equal(got, want) {
		t.Errorf("took %v chunks, want %v", got, want)
	}
	h.eventually(func() bool { return taken(100) == 1 })
}

func TestAShutGateHoldsUpABacklogButNoQuery(t *testing.T) {
	h, s := newHarness(t, Config{BatchRows: 10}), newTopic(1, 0)
	s.saysMore = true
	source := h.source(s)
	counts := h.create(viewOf("counts", groupsOf(source, 0, "count")))
	h.check(h.Flush(h.ctx))
	h.gate.Shut()
	s.length.Store(100)
	h.eventually(func() bool { rows, _ := h.read(counts); return len(rows) > 0 })
	h.wantRows(counts, pair{0, 10})

	h.gate.Open()
	h.check(h.Flush(h.ctx))
	h.wantRows(counts, pair{0, 100})
	h.gate.Shut()
	rows, err := h.read(source)
	h.check(err)
	h.wantTopic(rows, s)
}
