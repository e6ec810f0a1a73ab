package flow

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/planner/plan"
)

const (
	shortestListingPause = 50 * time.Millisecond
	idleListingPause     = 500 * time.Millisecond
)

// idleness is where the loop and a source's shared reader agree on which partitions are
// idle. The reader wakes a partition before it judges its rows, and learns in the same
// step what has been promised without it. None of this is stored: after a restart every
// partition counts, until it has been silent again.
type idleness struct {
	mu sync.Mutex
	// heard is when each partition last gave records, or was first listed.
	heard map[string]time.Time
	idle  map[string]bool
	// starts has the offset before which each partition has lost its records.
	starts map[string]int64
	// promised is the source's watermark, which the next epoch publishes if changed is set.
	promised int64
	changed  bool
}

// raise says that from Offset on, a partition's watermark was at least Watermark. It is
// recorded only where that made a row late, which is all that a replay needs.
type raise struct{ Offset, Watermark int64 }

// wake makes a partition count again, and returns the watermark at which it starts.
func (id *idleness) wake(name string) int64 {
	id.mu.Lock()
	defer id.mu.Unlock()
	id.heard[name] = time.Now()
	delete(id.idle, name)
	return id.promised
}

func (id *idleness) forget(name string) {
	id.mu.Lock()
	defer id.mu.Unlock()
	delete(id.heard, name)
	delete(id.starts, name)
}

func (id *idleness) startOf(name string) int64 {
	id.mu.Lock()
	defer id.mu.Unlock()
	return id.starts[name]
}

func (id *idleness) isIdle(name string) bool {
	id.mu.Lock()
	defer id.mu.Unlock()
	return id.idle[name]
}

func (id *idleness) stale() bool {
	id.mu.Lock()
	defer id.mu.Unlock()
	return id.changed
}

// watermark returns what can be promised, given the watermark of all partitions.
func (id *idleness) watermark(ofAll int64) int64 {
	id.mu.Lock()
	defer id.mu.Unlock()
	id.promised, id.changed = max(id.promised, ofAll), false
	return id.promised
}

// idleAfter returns the silence after which a partition is idle, or 0 if none ever is.
func (e *edition) idleAfter() time.Duration {
	if e.object.EventTime == nil || e.connector.Bounded() {
		return 0
	}
	return time.Duration(min(e.object.EventTime.IdleAfter, plan.End/1000)) * time.Microsecond
}

// listingPause is the time between two listings. Time moves past idle partitions only
// with a listing, so they are frequent while there are any.
func (s *source) listingPause() time.Duration {
	after, id := s.latest.Load().idleAfter(), &s.idleness
	id.mu.Lock()
	defer id.mu.Unlock()
	switch {
	case after == 0:
		return listEvery
	case len(id.idle) > 0:
		return min(max(after/4, shortestListingPause), idleListingPause)
	}
	return min(max(after/4, shortestListingPause), listEvery)
}

// passIdle takes in a listing that began at asked, when the partitions stood at before.
// One is idle if it had been silent for long enough, and the listing shows nothing more
// in it. The promise rises to the least watermark of the others or, if there are none,
// to the greatest of the idle ones.
//
// Only watermarks from before the listing count. So a burst that is written to all
// partitions is not late in those that the reader happens to reach last.
func (s *source) passIdle(before partitions, ends []connectors.Partition, asked time.Time) {
	id, after := &s.idleness, s.idleAfter()
	id.mu.Lock()
	defer id.mu.Unlock()
	clear(id.idle)
	for _, end := range ends {
		id.starts[end.Name] = end.Start
		heard, known := id.heard[end.Name]
		if !known {
			id.heard[end.Name] = asked
		} else if p, listed := before[end.Name]; listed && after > 0 && !p.Ended && asked.Sub(heard) >= after && p.Offset >= end.End {
			id.idle[end.Name] = true
		}
	}
	if len(id.idle) == 0 || len(before) < len(s.progress.value.Partitions) {
		return
	}
	watermark, greatest := plan.End, plan.Beginning
	for name, p := range before {
		if id.idle[name] {
			greatest = max(greatest, p.Watermark)
		} else if !p.Ended {
			watermark = min(watermark, p.Watermark)
		}
	}
	if watermark == plan.End {
		watermark = greatest
	}
	if watermark > id.promised {
		id.promised, id.changed = watermark, true
	}
}

// noteLate records the raise that was in force when a chunk, read from the given place,
// had a late row. It forgets those that held only for records before an offset, which are gone.
func (p *partition) noteLate(from partition, gone int64) {
	for len(p.Raises) > 1 && p.Raises[1].Offset <= gone {
		p.Raises = p.Raises[1:]
	}
	last := len(p.Raises) - 1
	if from.Raised != nil && *from.Raised == from.Watermark && (last < 0 || p.Raises[last].Watermark < from.Watermark) {
		p.Raises = append(slices.Clip(p.Raises), raise{Offset: from.Offset, Watermark: from.Watermark})
	}
}

// reread is read for history. It stops wherever the shared read raised a partition's
// watermark, and raises it likewise, so that the same rows are late.
func (rd *reader) reread(ctx context.Context, at, shared partitions, until func(name string) int64) error {
	for {
		stops, last := map[string]int64{}, true
		for name, p := range at {
			stops[name] = until(name)
			for _, r := range shared[name].Raises {
				if r.Offset <= p.Offset {
					p.Watermark = max(p.Watermark, r.Watermark)
				} else if r.Offset < stops[name] && !p.Ended {
					stops[name], last = r.Offset, false
				}
			}
			at[name] = p
		}
		if err := rd.read(ctx, at, func(name string) int64 { return stops[name] }); err != nil || last {
			return err
		}
		for name, p := range at {
			if p.Offset < stops[name] && stops[name] < until(name) {
				p.Offset = stops[name] // no records were left before it
				at[name] = p
			}
		}
	}
}
