package state

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"testing"
)

func TestOutboxKeepsEachEntryUntilItIsAcknowledged(t *testing.T) {
	d, rng := newDisk(t), rand.New(rand.NewPCG(4, 4))
	o, err := OpenOutbox(d.Store, 1)
	check(t, err)
	var entries [][]byte
	var trimmed, acked, durable uint64
	size := func(after, last uint64) int { return len(bytes.Join(entries[after:last], nil)) }
	appendOne := func() {
		entries = append(entries, bytes.Repeat([]byte{byte(rng.Uint32())}, 1+rng.IntN(30)))
		o.Append(entries[len(entries)-1])
	}
	for step := range 2000 {
		switch n := rng.IntN(100); {
		case n < 55:
			appendOne()
		case n < 75:
			d.commit(o.Save)
			trimmed, durable = acked, uint64(len(entries))
			appendOne() // while the checkpoint is being written
			o.EndSave()
		case n < 98:
			number := max(acked+rng.Uint64N(10), 2) - 2
			o.Ack(number)
			acked = max(acked, min(number, durable))
		default:
			d.losePower()
			o, err = OpenOutbox(d.Store, 1)
			check(t, err)
			entries, acked = entries[:durable], trimmed
		}
		last := uint64(len(entries))
		want := OutboxStatus{
			Acked: acked, Durable: durable, Last: last,
			Backlog: int64(size(acked, last)), Unsaved: int64(size(durable, last)), Dirty: durable < last || trimmed < acked,
		}
		if got := o.Status(); got != want {
			t.Fatalf("step %d: got %+v, want %+v", step, got, want)
		}
		limit, span := rng.IntN(80), min(acked+1, durable)
		for span < durable && size(acked, span+1) <= limit {
			span++
		}
		if got := o.Span(limit); got != span {
			t.Fatalf("step %d: %d bytes reach entry %d, want %d", step, limit, got, span)
		}
		for number := acked + 1; number <= span; number++ {
			if entry, err := o.Read(number); err != nil || !bytes.Equal(entry, entries[number-1]) {
				t.Fatalf("step %d: entry %d is %x, %v", step, number, entry, err)
			}
		}
	}
	if records := d.count(outboxPrefix(1)); records != 1+int(durable-trimmed) {
		t.Errorf("the store has %d records for entries %d to %d", records, trimmed+1, durable)
	}
}

func TestAwaitEndsWithACheckpointOrItsContext(t *testing.T) {
	d := newDisk(t)
	o, err := OpenOutbox(d.Store, 1)
	check(t, err)
	o.Append([]byte("x"))
	d.commit(o.Save)
	readable := func(s OutboxStatus) bool { return s.Durable > 0 }

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if s, err := o.Await(ctx, readable); !errors.Is(err, context.Canceled) {
		t.Errorf("before the checkpoint ended: %+v, %v", s, err)
	}
	go o.EndSave()
	if s, err := o.Await(t.Context(), readable); err != nil || s.Durable != 1 {
		t.Errorf("after it: %+v, %v", s, err)
	}
}
