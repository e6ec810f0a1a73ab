package flow

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/tests/disktest"
)

func TestSlowSubscriberIsCutOff(t *testing.T) {
	h, s := newHarness(t, Config{BatchRows: 1}), newTopic(1, 0)
	view := h.create(viewOf("v", copyOf(h.source(s))))
	slow, err := h.Subscribe(h.ctx, view)
	h.check(err)
	defer slow.Close()
	fast, err := h.Subscribe(h.ctx, view)
	h.check(err)
	defer fast.Close()

	var rows []pair
	for bytes := 0; bytes < subscriberBytes*11/10; {
		for goal := int(s.length.Add(1000)); len(rows) < goal; {
			u, err := fast.Next(h.ctx)
			h.check(err)
			rows, bytes = append(rows, pairs(u.Rows)...), bytes+weigh(u)
		}
	}
	h.wantTopic(rows, s)
	_, err = slow.Next(h.ctx)
	h.wantCode(err, sqlerr.InsufficientResources)
}

func TestDeadSinkStallsNoView(t *testing.T) {
	h, s, out := newHarness(t, Config{BatchRows: 16}), newTopic(2, 100), new(broker)
	out.down.Store(true)
	source := h.source(s)
	h.create(h.connected(catalog.Sink, out, copyOf(source)))
	counts := h.create(viewOf("counts", groupsOf(source, 0, "count")))
	s.length.Store(500)
	if err := h.Flush(h.ctx); err == nil || !strings.Contains(err.Error(), errBrokerDown.Error()) {
		t.Fatalf("FLUSH with a dead sink: %v", err)
	}
	h.wantRows(counts, pair{0, 500}, pair{1, 500})
	if sink := h.status().Dataflows[0]; sink.Condition != Retrying || sink.Backlog == 0 {
		t.Errorf("the sink's status is %+v", sink)
	}

	out.down.Store(false)
	h.losePower()
	h.check(h.Flush(h.ctx))
	h.wantTopic(out.received(), s)
}

// fillOutbox writes to a table until that is refused, and returns what was accepted.
func (h *harness) fillOutbox(table *catalog.Object) (accepted []pair) {
	for i := range h.config.OutboxBytes {
		if err := h.write(table, nil, pair{i, i}); err != nil {
			h.wantCode(err, sqlerr.InsufficientResources)
			return accepted
		}
		accepted = append(accepted, pair{i, i})
	}
	h.check(errors.New("no write was refused"))
	return nil
}

func TestFullOutboxRefusesWritesUntilItDrains(t *testing.T) {
	h, out := newHarness(t, Config{OutboxBytes: 100}), new(broker)
	out.down.Store(true)
	table := h.table()
	h.create(h.connected(catalog.Sink, out, copyOf(table)))
	want := h.fillOutbox(table)
	h.losePower()
	h.wantRows(table, want...)
	h.wantCode(h.write(table, nil, pair{1000, 0}), sqlerr.InsufficientResources)

	out.down.Store(false)
	h.eventually(func() bool { return h.write(table, nil, pair{1000, 0}) == nil })
	h.check(h.Flush(h.ctx))
	if want = append(want, pair{1000, 0}); !slices.Equal(out.received(), want) {
		t.Errorf("the sink got %v, want %v", out.received(), want)
	}
}

func TestDroppingAFullSinkLetsSourcesGoOn(t *testing.T) {
	h, s, out := newHarness(t, Config{OutboxBytes: 100}), newTopic(1, 0), new(broker)
	out.down.Store(true)
	table, counts := h.table(), h.create(viewOf("counts", groupsOf(h.source(s), 0, "count")))
	sink := h.create(h.connected(catalog.Sink, out, copyOf(table)))
	h.fillOutbox(table)
	s.length.Store(10)
	h.wantCode(h.Flush(h.ctx), sqlerr.InsufficientResources)
	h.wantRows(counts)

	h.drop(sink.ID)
	h.check(h.Flush(h.ctx))
	h.wantRows(counts, pair{0, 10})
}

func TestStateBeyondTheBudgetIsEvictedAndStaysExact(t *testing.T) {
	const keys, memory = 2 * measureEvery, 256 << 10
	h, s := newHarness(t, Config{Memory: memory}), newTopic(2, keys)
	perOffset := h.create(viewOf("per_offset", groupsOf(h.source(s), 1, "count")))
	histogram := h.create(viewOf("histogram", groupsOf(perOffset, 1, "count")))
	h.check(h.Flush(h.ctx))
	h.wantRows(histogram, pair{2, keys})
	h.eventually(func() bool { return h.status().Dataflows[0].Operators[2].StateBytes <= memory })
	s.partitions.Add(1)
	h.losePower()
	h.check(h.Flush(h.ctx))
	h.wantRows(histogram, pair{3, keys})
}

// Memory would allow one checkpoint of everything, and none is due.
func TestACheckpointBeginsWhileItStillFitsOnTheDisk(t *testing.T) {
	const free, keys = 4 << 20, 200_000
	h, s := newHarness(t, Config{CheckpointPause: time.Hour}), newTopic(1, 0)
	disk, err := disktest.New(16<<20, "/data")
	h.check(err)
	h.check(h.Close())
	config := h.config
	config.FS = disk
	disk.Fill(free)
	h.open(config)
	perOffset := h.create(viewOf("per_offset", groupsOf(h.source(s), 1, "count")))
	histogram := h.create(viewOf("histogram", groupsOf(perOffset, 1, "count")))
	h.check(h.Flush(h.ctx))
	before := h.status().Checkpoints.Count
	s.length.Store(keys)
	h.eventually(func() bool {
		rows, _ := h.read(histogram)
		return h.store.Full() != nil || slices.Equal(rows, []pair{{1, keys}})
	})
	if err := h.store.Stalled(); err != nil || h.status().Checkpoints.Count == before {
		t.Errorf("after %d checkpoints: %v", h.status().Checkpoints.Count-before, err)
	}
	disk.Clear()
	h.eventually(func() bool { return h.Flush(h.ctx) == nil })
	h.wantRows(histogram, pair{1, keys})
}
