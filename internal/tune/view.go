package tune

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner/plan"
)

const (
	// window is the rounds with rows over which latency is judged. A miss is reported after patience of them.
	window, patience = 5, 3
	// A latency above the share tight of its target calls for action, and one below easy leaves room.
	tight, easy = 0.8, 0.5
	// leastAllowance bounds the harm when smaller epochs do not cure a miss.
	leastAllowance = 0.25
	// An epoch tells what a row costs once it has tellingRows, or takes tellingTime.
	tellingRows, tellingTime = 256, 5 * time.Millisecond
)

// view is what is remembered of a view, sink, model or subscription.
type view struct {
	object *catalog.Object
	label  string
	// sources are those of its roots whose batches can be set.
	sources []plan.ID
	// batched is set if it has a batch of its own to set, and outbox if it delivers after checkpoints.
	batched, outbox bool

	// These are of the last round. load is a share of the loop's time.
	work       flow.Spell
	rate, load float64
	// behind is set if rows waited for it that the epochs had no room for.
	behind bool
	// passing is set if those, or the rows that it took, were history or files, which come to an end.
	passing bool
	// here and fromNodes are the two parts of the 99th percentile, or 0 if there were no rows.
	here, fromNodes time.Duration

	// stuck is set for a sink that has delivered nothing, although rows are long overdue. No setting cures that.
	stuck bool

	// cost has the seconds of an epoch by its rows. It is fitted once epochs have been large enough to tell.
	cost line
	// amplification is the rows that it takes in for each that comes to its roots.
	amplification float64
	// sharing has the time that its workers take side by side, by the sum of their own times.
	sharing line
	recent  []latency

	// allowance scales the time that the epochs and checkpoints may take of its target.
	allowance float64
	// missed is set while a missed target stands reported.
	missed bool
	// cramped is how long the server has lacked room for it, and rest how long that is not to be told again.
	cramped, rest time.Duration

	tuned catalog.Tuning
	// claimed is the time for which the batch was chosen. guessed is set if that rested on no learned cost.
	claimed              time.Duration
	guessed              bool
	batchFor, flushFor   streak
	parallelFor          streak
	parallelismChangedAt int
}

// latency is that of one round.
type latency struct {
	here flow.Delays
	// waited is the age of a sink's oldest undelivered row, if that is already too late.
	waited, fromNodes time.Duration
}

func (l *latency) p99() time.Duration { return max(l.here.P99(), l.waited) + l.fromNodes }

// streak counts the rounds in a row that have pointed one way.
type streak int

// holds takes a round's direction, which is -1, 0 or 1, and reports whether it has been so for some rounds.
// It then begins again.
func (s *streak) holds(direction, rounds int) bool {
	if int(*s)*direction <= 0 {
		*s = 0
	}
	if *s += streak(direction); int(*s)*direction < rounds {
		return false
	}
	*s = 0
	return true
}

func (v *view) target() time.Duration { return v.object.Delivery.MaxLatency }

// share returns a part of the target.
func (v *view) share(part float64) time.Duration { return seconds(v.target().Seconds() * part) }

func (v *view) observe(d *flow.DataflowReading, m *measurement) {
	if v.object != nil && v.target() != d.Object.Delivery.MaxLatency {
		v.allowance, v.recent, v.missed, v.tuned.FlushInterval = 1, nil, false, 0
	}
	v.object, v.label, v.batched, v.outbox = d.Object, d.Label, d.Direct || d.Backfilling, d.Outbox
	v.sources, v.behind, v.passing = v.sources[:0], d.Backfilling, d.Backfilling || d.CatchingUp
	for _, id := range d.Roots {
		if s, read := m.Sources[id]; read {
			v.sources, v.behind = append(v.sources, id), v.behind || 2*s.Full > s.Epochs
			v.passing = v.passing || s.Outstanding
		}
	}
	v.learn(d.Spells)
	v.rate, v.load = float64(v.work.Rows)/m.span.Seconds(), v.work.Busy.Seconds()/m.span.Seconds()
	if d.Direct || d.Backfilling {
		v.amplification = 1
	} else if d.Arrived > 0 {
		v.amplification = float64(v.work.Rows) / float64(d.Arrived)
	}

	l := latency{here: d.Delays}
	v.stuck = d.Waited > max(v.target(), period) && d.Delays.P99() == 0
	if d.Waited > v.target() && v.target() > 0 {
		l.waited = d.Waited
	}
	if nodes := m.fromNodes[v.object.ID]; nodes != nil && d.Arrived > 0 {
		l.fromNodes = nodes.P99()
	}
	if v.here, v.fromNodes = l.p99()-l.fromNodes, l.fromNodes; v.here > 0 {
		v.recent = append(slices.Delete(v.recent, 0, max(len(v.recent)+1-window, 0)), l)
	}
}

func (v *view) learn(spells []flow.Spell) {
	v.work = flow.Spell{}
	typical := 0.0 // the size of the epoch in which the average row was
	for _, s := range spells {
		epochs := float64(s.Epochs)
		v.work.Add(s)
		v.cost.learn(float64(s.Rows)/epochs, s.Busy.Seconds()/epochs)
		if typical += float64(s.Rows) * float64(s.Rows) / epochs; s.Worked > 0 {
			v.sharing.learn(s.Worked.Seconds(), s.Elapsed.Seconds())
		}
	}
	if v.work.Worked > 0 {
		v.sharing.fit(v.sharing.xs[len(v.sharing.xs)-1])
	}
	if v.work.Rows == 0 {
		return
	}
	typical /= float64(v.work.Rows)
	// A trickle says little of what a flood would cost, so what a flood has taught is kept.
	telling := typical >= tellingRows || typical >= 2 && v.work.Busy/time.Duration(v.work.Epochs) >= tellingTime
	if telling {
		v.cost.fit(typical)
	}
}

// speedup returns what running side by side gains, or 0 if the workers have not.
func (v *view) speedup() float64 {
	if !v.sharing.fitted() {
		return 0
	}
	return v.sharing.x / v.sharing.at(v.sharing.x)
}

func (v *view) p99() time.Duration {
	var all latency
	for i := range v.recent {
		all.here.Merge(&v.recent[i].here)
		all.waited, all.fromNodes = v.recent[i].waited, max(all.fromNodes, v.recent[i].fromNodes)
	}
	return all.p99()
}

// pressed reports whether the last round came near to missing the target within the server.
func (v *view) pressed() bool { return v.target() > 0 && v.here > v.share(tight) && !v.stuck }

// judge holds a view's latency against its target. It corrects for what the costs do not explain,
// and reports a miss.
func (r *round) judge(v *view) {
	if v.target() == 0 || v.here == 0 {
		return
	}
	switch {
	case v.pressed():
		v.allowance = max(0.75*v.allowance, leastAllowance)
	case v.here < v.share(easy):
		v.allowance = min(v.allowance*min(max(float64(v.share(easy))/float64(v.here), 1.25), 2), 1)
	}
	late := 0
	for i := range v.recent {
		if v.recent[i].p99() > v.target() {
			late++
		}
	}
	took := func() string { return fmt.Sprintf("p99 is %v, and max_latency is %v", shown(v.p99()), v.target()) }
	switch {
	case late >= patience && !v.missed:
		v.missed = true
		r.say(v, "target missed", took()+": "+r.cause(v))
	case late == 0 && v.missed:
		v.missed = false
		r.say(v, "target met", took())
	}
}

// cause names the likeliest reason for a miss.
func (r *round) cause(v *view) string {
	busiest := slices.MaxFunc(r.all, func(a, b *view) int { return cmp.Compare(a.epoch(), b.epoch()) })
	switch c := &r.checkpoints; {
	case v.stuck:
		return "it has delivered nothing for a while; hw.sinks has any error"
	case v.behind:
		return fmt.Sprintf("its input comes faster than the %.0f rows a second that it takes in", v.rate)
	case v.fromNodes > v.here:
		return fmt.Sprintf("rows take %v to come from its nodes", shown(v.fromNodes))
	case busiest.epoch() > v.share(1.0/4):
		return fmt.Sprintf("%s works for %v on each epoch", busiest.label, shown(busiest.epoch()))
	case c.stall > v.share(1.0/4):
		return fmt.Sprintf("a checkpoint holds up the epochs for %v", shown(c.stall))
	case v.outbox && c.pause+2*c.took > v.share(tight):
		return fmt.Sprintf("its output waits for checkpoints, which take %v and come %v apart", shown(c.took), shown(c.pause))
	case v.outbox:
		return "its destination is slow, or gathers rows for longer"
	}
	return "no view's work explains it; the machine or its disk may be busy, or the source slow to read"
}

// epoch returns the mean time that it has worked on one, in the last round.
func (v *view) epoch() time.Duration { return v.work.Busy / time.Duration(max(v.work.Epochs, 1)) }
