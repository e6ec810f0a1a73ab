package steer

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/edge/link"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner/placement/space"
	"github.com/headwater-sql/headwater/planner/plan"
)

const (
	// memory is about how long a rate takes to follow a change.
	memory = 2 * time.Second
	// A node that is busy for more than saturated of its time is given work for easy of it.
	saturated, easy = 0.8, 0.6
	// Rows may miss max_latency for patience before a fog node on their way is relieved, to relief of its load.
	patience = 3 * time.Second
	relief   = 0.7
	// limitLife is how long a capacity that was found out is believed.
	limitLife = 30 * time.Second
)

// gauge turns a count that grows into a rate.
type gauge struct {
	total, rate float64
	at          time.Time
	known       bool
}

func (g *gauge) update(total float64, at time.Time) {
	elapsed := at.Sub(g.at)
	if total >= g.total && !g.at.IsZero() && elapsed >= 0 {
		if elapsed < memory/8 {
			return
		}
		weight := 1 - math.Exp(-elapsed.Seconds()/memory.Seconds())
		if !g.known {
			weight, g.known = 1, true
		}
		g.rate += weight * ((total-g.total)/elapsed.Seconds() - g.rate)
	}
	g.total, g.at = total, at
}

// node is what has been measured of one.
type node struct {
	identity string
	coord    space.Coord
	lanes    map[plan.ID]*lane
	tasks    map[plan.ID]*task
	// busy has that of each task, by generation.
	busy map[uint64]*gauge
	// strainedSince is when it became saturated, if it is. Until spared, that is no reason to relieve it.
	strainedSince, spared time.Time
	// load is the rows a second that it aggregates, merges or joins. plainBytes is what it sends
	// each second for views that need none of that.
	load, plainBytes float64
	// use is the share of its time that its load takes.
	use   float64
	limit limit
}

// limit is a capacity that was found out.
type limit struct {
	rows  float64
	until time.Time
	why   string
}

type lane struct {
	rows, combined, busy, sent, bytes gauge
	// groups is what its rows shrank to each second, when the node last aggregated them.
	groups               float64
	rowBytes, groupBytes float64
	// backfills is the last count of those. flushing is set for one more report, since their rows may yet be sent.
	backfills int64
	flushing  bool
}

type task struct{ in, out gauge }

func ensure[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}

// measure takes in the nodes' reports.
func (r *round) measure() {
	maps.DeleteFunc(r.nodes, func(name string, n *node) bool { m := r.Member(name); return m == nil || m.Identity != n.identity })
	intakes := map[plan.ID]flow.Intake{}
	for _, in := range r.Intakes {
		for _, s := range in.Supplies {
			intakes[s.Lane] = in
		}
	}
	var strained []*node
	for _, m := range r.Members {
		if r.nodes[m.Name] == nil {
			r.nodes[m.Name] = &node{identity: m.Identity, lanes: map[plan.ID]*lane{}, tasks: map[plan.ID]*task{}, busy: map[uint64]*gauge{}}
		}
		n := r.nodes[m.Name]
		if n.load, n.plainBytes = 0, 0; m.Online && m.Report.Clock != 0 {
			n.use = n.take(m.Report, intakes)
		}
		if n.use > saturated && n.load > 0 && !r.at.Before(n.spared) {
			strained = append(strained, n)
		} else {
			n.strainedSince = time.Time{}
		}
	}
	r.relieve(strained)
}

// relieve limits the nodes that are saturated, once any has been so for a while. A surge often
// comes to several, and the first to report it must not pass its work on to the next.
func (r *round) relieve(strained []*node) {
	due := false
	for _, n := range strained {
		n.strainedSince = cmp.Or(n.strainedSince, r.at)
		due = due || r.at.Sub(n.strainedSince) >= patience
	}
	if !due {
		return
	}
	for _, n := range strained {
		n.limit = limit{n.load * easy / n.use, r.at.Add(limitLife), fmt.Sprintf("it was busy %.0f%% of the time", 100*min(n.use, 1))}
	}
}

// take returns the share of its time that the node spends on work which could move: of all its
// cores together or, if that is more, of the one that a task or the lanes can use.
func (n *node) take(report link.Report, intakes map[plan.ID]flow.Intake) (busy float64) {
	at := time.UnixMicro(report.Clock)
	maps.DeleteFunc(n.lanes, func(id plan.ID, _ *lane) bool { _, open := report.Spool.Lanes[id]; return !open })
	maps.DeleteFunc(n.tasks, func(id plan.ID, _ *task) bool { _, open := report.Sent.Tasks[id]; return !open })
	for id, status := range report.Spool.Lanes {
		l, sent := ensure(n.lanes, id), report.Sent.Lanes[id]
		backfilled := status.Backfills != l.backfills
		if backfilled || l.flushing { // the rates go on from here, as they were
			l.rows.at, l.combined.at, l.busy.at, l.sent.at, l.bytes.at = time.Time{}, time.Time{}, time.Time{}, time.Time{}, time.Time{}
		}
		l.backfills, l.flushing = status.Backfills, backfilled
		l.rows.update(float64(status.RawRows), at)
		l.combined.update(float64(status.Combined), at)
		l.busy.update(status.Busy.Seconds(), at)
		l.sent.update(float64(sent.Rows), at)
		l.bytes.update(float64(sent.Bytes), at)
		l.rowBytes, l.groupBytes = float64(status.RawBytes)/float64(max(status.RawRows, 1)), float64(status.GroupBytes)/float64(max(status.Groups, 1))
		switch in := intakes[id]; {
		case in.Join != nil:
		case in.Partial == nil:
			n.plainBytes += l.bytes.rate
		default:
			if n.load, busy = n.load+l.combined.rate, busy+l.busy.rate; l.combined.rate >= 0.99*l.rows.rate {
				l.groups = l.sent.rate
			}
		}
	}
	for id, labour := range report.Sent.Tasks {
		t := ensure(n.tasks, id)
		t.in.update(float64(labour.RowsIn), at)
		t.out.update(float64(labour.Rows), at)
		n.load += t.in.rate
	}
	maps.DeleteFunc(n.busy, func(generation uint64, _ *gauge) bool { _, open := report.Sent.Busy[generation]; return !open })
	all := busy
	for generation, worked := range report.Sent.Busy {
		g := ensure(n.busy, generation)
		g.update(worked.Seconds(), at)
		busy, all = max(busy, g.rate), all+g.rate
	}
	return max(busy, all/float64(max(report.Cores, 1)))
}

// watchLatency relieves the fog nodes through which rows keep missing max_latency. If they miss it
// without any, it says so.
func (r *round) watchLatency(in flow.Intake, v *view) {
	target := in.Owner.Delivery.MaxLatency
	delays := map[string][]time.Duration{}
	for _, s := range in.Supplies {
		if delay, known := r.Delays[in.ID][s.Node]; known && target > 0 {
			for _, via := range way(v.layout, s) {
				delays[via] = append(delays[via], delay)
			}
		}
	}
	if byHost := r.CellDelays[in.ID]; byHost != nil && target > 0 {
		delays = byHost // one slow cell is no fault of the others
	}
	maps.DeleteFunc(v.lateSince, func(via string, _ time.Time) bool { return len(delays[via]) == 0 || median(delays[via]) <= target })
	if _, late := v.lateSince[""]; !late {
		v.missed = false
	}
	for via, all := range delays {
		since, late := v.lateSince[via]
		took := fmt.Sprintf("took %v, and max_latency is %v", median(all).Round(time.Millisecond), target)
		switch n := r.nodes[via]; {
		case median(all) <= target:
		case !late:
			v.lateSince[via] = r.at
		case r.at.Sub(since) < patience:
		case n != nil:
			n.limit, v.lateSince[via] = limit{max(n.load*relief, 1), r.at.Add(limitLife), "rows through it " + took}, r.at
		case !v.missed:
			v.missed = true
			r.decide(flow.Decision{View: in.Label, Action: "none", Reason: "rows sent straight to the server " + took + "; no move would help"})
		}
	}
}

// way returns the nodes that work on a supply's rows, or only "" if the server does it all.
func way(l link.Layout, s flow.Supply) (nodes []string) {
	for _, c := range l.Cells[s.Label] {
		nodes = append(nodes, c.Host)
	}
	for at := l.First[s.Node]; at != ""; at = l.Next[at] {
		nodes = append(nodes, at)
	}
	if len(nodes) == 0 {
		return []string{""}
	}
	return nodes
}

func median(ds []time.Duration) time.Duration { return slices.Sorted(slices.Values(ds))[len(ds)/2] }
