package flow

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/planner/plan"
)

// Delays counts rows by how long they took. Each count stands for delays up to 9% longer than
// the one before, from 100 µs to about two hours. The zero value is empty.
type Delays struct {
	counts [26 * stepsPerDoubling]int64
	rows   int64
}

const stepsPerDoubling, shortestDelay = 8, 100 * time.Microsecond

// Add counts rows that took a time.
func (d *Delays) Add(took time.Duration, rows int) {
	step := math.Ceil(stepsPerDoubling * math.Log2(float64(max(took, shortestDelay))/float64(shortestDelay)))
	d.counts[min(int(step), len(d.counts)-1)] += int64(rows)
	d.rows += int64(rows)
}

// Merge adds the rows of another.
func (d *Delays) Merge(other *Delays) {
	for i, n := range other.counts {
		d.counts[i] += n
	}
	d.rows += other.rows
}

// P99 returns the time within which 99% of the rows came, rounded up, or 0 if there are none.
func (d *Delays) P99() time.Duration {
	slower := int64(0)
	for step, n := range slices.Backward(d.counts[:]) {
		if slower += n; slower > d.rows/100 {
			return time.Duration(float64(shortestDelay) * math.Exp2(float64(step)/stepsPerDoubling))
		}
	}
	return 0
}

// arrival is rows that entered the process at about one time.
type arrival struct {
	root plan.ID
	at   time.Time
	rows int
}

// arrive notes when rows of the epoch reached a table, source or intake.
func (w *work) arrive(root plan.ID, at time.Time, rows int) {
	if n := len(w.arrivals); n > 0 && w.arrivals[n-1].root == root && at.Sub(w.arrivals[n-1].at).Abs() < shortestDelay {
		w.arrivals[n-1].rows += rows
	} else if rows > 0 {
		w.arrivals = append(w.arrivals, arrival{root, at, rows})
	}
}

// listing is where a source's partitions ended at one time. The rows before those ends have
// been waiting since then at least, however lately they were read.
type listing struct {
	at   time.Time
	ends map[string]int64
}

// noteEnds keeps the oldest listing that the read has yet to pass.
func (s *source) noteEnds(ends []connectors.Partition) {
	if s.backlog == nil && s.reader != nil && !s.connector.Bounded() {
		s.backlog = knownEnds(ends)
	}
	for name, end := range s.owed.ends {
		if p, known := s.progress.value.Partitions[name]; known && !p.Ended && p.Offset < end {
			return
		}
	}
	s.owed = listing{at: time.Now(), ends: knownEnds(ends)}
}

func knownEnds(ends []connectors.Partition) map[string]int64 {
	known := map[string]int64{}
	for _, end := range ends {
		if end.End != connectors.NoEnd {
			known[end.Name] = end.End
		}
	}
	return known
}

// arrivalOf returns when the rows of a chunk are first known to have been there.
func (s *source) arrivalOf(c chunk) time.Time {
	if c.reached.Offset <= s.owed.ends[c.partition] && s.owed.at.Before(c.read) {
		return s.owed.at
	}
	return c.read
}

// transit follows a sink's rows from their arrival to their delivery. It is safe for concurrent use.
type transit struct {
	mu sync.Mutex
	// waiting is in the order of the outbox's entries.
	waiting   []undelivered
	delivered Delays
}

type undelivered struct {
	entry uint64
	arrival
}

// mostUndelivered bounds what is remembered of a sink that is stuck. Later rows count as older than they are.
const mostUndelivered = 4096

func (t *transit) enter(entry uint64, a arrival) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if n := len(t.waiting); n > 0 && (n >= mostUndelivered || a.at.Sub(t.waiting[n-1].at).Abs() < time.Millisecond) {
		t.waiting[n-1].entry, t.waiting[n-1].rows = entry, t.waiting[n-1].rows+a.rows
		return
	}
	t.waiting = append(t.waiting, undelivered{entry, a})
}

// deliver says that the entries up to one have been written.
func (t *transit) deliver(entry uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	for ; len(t.waiting) > 0 && t.waiting[0].entry <= entry; t.waiting = t.waiting[1:] {
		t.delivered.Add(now.Sub(t.waiting[0].at), t.waiting[0].rows)
	}
}

// take returns the delays since the last call, and how long the first undelivered row has waited.
func (t *transit) take() (delivered Delays, waited time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.waiting) > 0 {
		waited = time.Since(t.waiting[0].at)
	}
	delivered, t.delivered = t.delivered, Delays{}
	return delivered, waited
}
