package flow

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headwater-sql/headwater/planner/plan"
)

// State is freed by the least of several watermarks. Were backlogs read each at its own speed, the quickest
// would fill memory with windows that the slowest keeps open. So they are kept abreast in event time.
// That only ever delays a backlog, and changes no result.

const (
	// A partition may lead by between one and two strides of rows, so that all can be decoded at once.
	strideRows = 8192
	// patience is how long a partition that gives nothing is still waited for.
	patience = 250 * time.Millisecond
)

// race is how far the partitions of one read have come through their backlog. It is safe for concurrent use.
type race struct {
	// rivals are the races whose slowest partition this one's wait for. It may be among them.
	rivals atomic.Pointer[[]*race]

	mu      sync.Mutex
	runners map[string]runner
	// least is their least watermark, as it was when measured.
	least    int64
	measured time.Time
}

type runner struct {
	// watermark is the present one. It was recent so many rows ago, and earlier a stride before that.
	watermark, recent, earlier int64
	rows                       int
	heard                      time.Time
}

// advance notes a chunk that has been queued, and whether the backlog goes on after it.
func (r *race) advance(name string, watermark int64, rows int, more bool, now time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !more {
		delete(r.runners, name)
		return
	}
	p, running := r.runners[name]
	if !running {
		p.recent, p.earlier = plan.Beginning, plan.Beginning
	}
	if p.watermark, p.rows, p.heard = watermark, p.rows+rows, now; p.rows >= strideRows {
		p.recent, p.earlier, p.rows = p.watermark, p.recent, 0
	}
	if r.runners == nil {
		r.runners = map[string]runner{}
	}
	r.runners[name] = p
}

// slowest returns the least watermark of the partitions that are under way.
func (r *race) slowest(now time.Time) int64 {
	const few = 16 // beyond which a recent answer has to do
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.runners) <= few || now.Sub(r.measured) > time.Millisecond {
		r.least, r.measured = plan.End, now
		for _, p := range r.runners {
			if now.Sub(p.heard) < patience {
				r.least = min(r.least, p.watermark)
			}
		}
	}
	return r.least
}

// ahead reports whether a partition should wait.
func (r *race) ahead(name string, now time.Time) bool {
	rivals := r.rivals.Load()
	r.mu.Lock()
	p, running := r.runners[name]
	r.mu.Unlock()
	return running && rivals != nil && slices.ContainsFunc(*rivals, func(rival *race) bool { return rival.slowest(now) < p.earlier })
}

// enterRaces decides who waits for whom, after the readers or the dataflows have changed. A source's partitions wait
// for one another if any dataflow minds its time. They wait for another source only if every one minds the time of both.
func (r *Runtime) enterRaces() {
	rivals, minded := map[*reader][]*race{}, map[*reader]bool{}
	for _, d := range r.dataflows {
		var shared, replayed []*race
		timed := d.object.Plan.TimedInputs()
		for i, in := range d.inputs {
			if timed[i] && in.source != nil && in.source.reader != nil {
				shared, minded[in.source.reader] = append(shared, &in.source.reader.race), true
			}
			if timed[i] && in.replay != nil {
				replayed = append(replayed, &in.replay.reader.race)
			}
		}
		for i, in := range d.inputs {
			if timed[i] && in.replay != nil {
				in.replay.reader.race.rivals.Store(&replayed)
			}
			if in.source == nil || in.source.reader == nil {
				continue
			}
			rd := in.source.reader
			agreed, asked := rivals[rd]
			if !asked {
				agreed = slices.Clone(shared)
			}
			rivals[rd] = slices.DeleteFunc(agreed, func(rival *race) bool { return !timed[i] || !slices.Contains(shared, rival) })
		}
	}
	for rd, agreed := range rivals {
		if minded[rd] {
			agreed = append(agreed, &rd.race)
		}
		rd.race.rivals.Store(&agreed)
	}
}
