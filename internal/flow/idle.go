package flow

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/planner/plan"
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
	// promised is the source's published watermark.
	promised int64
	// changed is set if a partition has become idle since the watermark was worked out.
	changed bool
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

// watermark raises the promise to the least watermark of the partitions that are neither
// idle nor ended or, if there are only idle ones, to the greatest of theirs.
func (id *idleness) watermark(ps partitions) int64 {
	id.mu.Lock()
	defer id.mu.Unlock()
	watermark := ps.watermark()
	if len(id.idle) > 0 {
		least, greatest := plan.End, plan.Beginning
		for name, p := range ps {
			if id.idle[name] {
				greatest = max(greatest, p.Watermark)
			} else if !p.Ended {
				least = min(least, p.Watermark)
			}
		}
		if watermark = least; least == plan.End {
			watermark = greatest
		}
	}
	id.promised, id.changed = max(id.promised, watermark), false
	return id.promised
}

// idleAfter returns the silence after which a partition is idle, or 0 if none ever is.
func (e *edition) idleAfter() time.Duration {
	if e.object.EventTime == nil || e.connector.Bounded() {
		return 0
	}
	return time.Duration(min(e.object.EventTime.IdleAfter, plan.End/1000)) * time.Microsecond
}

// listingPause is the time between two listings, which are what confirms idleness.
func (e *edition) listingPause() time.Duration {
	if after := e.idleAfter(); after > 0 {
		return min(listEvery, max(after/4, 50*time.Millisecond))
	}
	return listEvery
}

// noteIdle marks the partitions that a listing, begun at asked, shows to be read to
// their ends, and that had been silent for long enough by then.
func (s *source) noteIdle(ends []connectors.Partition, asked time.Time) {
	id, after := &s.idleness, s.idleAfter()
	id.mu.Lock()
	defer id.mu.Unlock()
	for _, end := range ends {
		heard, known := id.heard[end.Name]
		if !known {
			id.heard[end.Name] = asked
		} else if after > 0 && !id.idle[end.Name] && asked.Sub(heard) >= after && s.progress.value.Partitions[end.Name].Offset >= end.End {
			id.idle[end.Name], id.changed = true, true
		}
	}
}

// noteLate records the raise that was in force when a chunk, read from the given place,
// had a late row.
func (p *partition) noteLate(from partition) {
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
