package flow

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/types"
)

func TestLoggedWritesSurviveAddColumn(t *testing.T) {
	h := newHarness(t, Config{CheckpointPause: time.Hour})
	table := h.table()
	view := h.create(viewOf("v", copyOf(table)))
	h.check(h.write(table, nil, pair{1, 10}))
	wide := *table
	wide.Fields, wide.Rules, wide.Revision = append(slices.Clone(pairFields), types.Field{Name: "c", Type: integer}), make([]catalog.Rule, 3), 1
	h.check(h.Widen(h.ctx, table, &wide))

	tx, err := h.Begin()
	h.check(err)
	rows := batchOf(pair{2, 20})
	rows.Columns = append(rows.Columns, rows.Columns[0])
	h.check(tx.Insert(&wide, rows))
	_, err = tx.Commit(h.ctx)
	tx.Release()
	h.check(err)

	h.losePower()
	h.wantRows(&wide, pair{1, 10}, pair{2, 20})
	h.wantRows(view, pair{1, 10}, pair{2, 20})
}

func TestReplacementIsAllOrNothingAcrossACrash(t *testing.T) {
	h := newHarness(t, Config{})
	s := newTopic(1, 3)
	stuck := make(chan struct{})
	s.beforeChunk = func(ctx context.Context, r connectors.Range) error {
		if r.Until == connectors.NoEnd {
			return nil
		}
		select {
		case <-stuck:
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	table, source := h.table(), h.source(s)
	h.create(viewOf("reader", copyOf(source)))
	h.check(h.write(table, nil, pair{7, 7}))
	old := h.create(viewOf("v", copyOf(table)))
	dependant := h.create(viewOf("dependant", copyOf(old)))
	h.check(h.Flush(h.ctx))

	interrupted, first := make(chan error), h.Runtime
	go func() {
		_, err := first.Replace(h.ctx, old, viewOf("v", copyOf(source)), nil)
		interrupted <- err
	}()
	h.eventually(func() bool { return len(h.Catalog().Dependants(source.ID)) == 2 })
	h.check(h.Checkpoint(h.ctx))
	h.losePower()
	if err := <-interrupted; err == nil || len(h.Catalog().Dependants(source.ID)) != 1 {
		t.Fatalf("the replacement outlived the crash: %v", err)
	}
	h.wantRows(dependant, pair{7, 7})

	close(stuck)
	_, err := h.Replace(h.ctx, h.Catalog().Get(old.ID), viewOf("v", copyOf(source)), nil)
	h.check(err)
	h.losePower()
	s.length.Store(4)
	h.check(h.Flush(h.ctx))
	for _, o := range []*catalog.Object{old, dependant} {
		h.wantRows(o, pair{0, 0}, pair{0, 1}, pair{0, 2}, pair{0, 3})
	}
}

func TestTimePassesForTimedPlansOnly(t *testing.T) {
	h := newHarness(t, Config{})
	table := h.table()
	p := copyOf(table)
	p.Timed = true
	timed, still := h.create(viewOf("timed", p)), h.create(viewOf("still", copyOf(table)))
	now := func(o *catalog.Object) (now int64) {
		h.check(h.do(h.ctx, func() error {
			now = h.dataflow(o.ID).progress.value.Now
			return nil
		}))
		return now
	}
	timedBefore, stillBefore := now(timed), now(still)
	// Reading a snapshot does not wake the loop, so only its timer can bring these epochs.
	epoch := func() uint64 {
		s, err := h.Snapshot()
		h.check(err)
		defer s.Release()
		return s.rows.Epoch
	}
	before := epoch()
	h.eventually(func() bool { return epoch() > before })
	if now(timed) <= timedBefore || now(still) != stillBefore {
		t.Error("time passed for the wrong view")
	}
}

func TestACrashDropsThePartsOfAnUnfinishedReplacement(t *testing.T) {
	h := newHarness(t, Config{})
	table := h.table()
	old, results := h.create(viewOf("v", copyOf(table))), h.connected(catalog.Source, new(topic), nil)
	results.ID, results.Part = catalog.GivenID, true
	next := viewOf("v", copyOf(results))
	next.Job, next.NewParts, next.Transient, next.Successor = &plan.Job{Engine: table.ID}, []*catalog.Object{results}, true, true
	h.create(next)
	h.check(h.Checkpoint(h.ctx))
	for range 2 {
		if h.losePower(); h.Catalog().Get(results.ID) != nil || h.Catalog().Get(old.ID) == nil {
			t.Fatalf("after a crash the catalog has %v", h.Catalog().Objects())
		}
		h.check(h.write(table, nil))
		h.check(h.Checkpoint(h.ctx))
	}
}
