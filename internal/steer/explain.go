package steer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/edge/link"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner"
	"github.com/headwater-sql/headwater/planner/placement"
)

// move is a change that some nodes have in common. action has %s where their names go.
type move struct{ action, reason string }

// explain records how a layout differs from the view's last, and why.
func (r *round) explain(in flow.Intake, v *view, placed *placement.Plan, next link.Layout) {
	moves, before := map[move][]string{}, v.layout
	add := func(who, action, reason string) {
		m := move{action, cmp.Or(reason, saving(placed, r.rate(in.Supplies)))}
		moves[m] = append(moves[m], who)
	}
	for _, s := range in.Supplies {
		from, to := before.First[s.Node], next.First[s.Node]
		if in.Join != nil || !r.Member(s.Node).Online {
			continue
		}
		switch raw := next.Raw[s.Node]; {
		case raw && !before.Raw[s.Node]:
			add(s.Node, "aggregate the rows of %s on "+called(to), r.overload(in, v, s.Node, r.lane(s).rows.rate))
		case !raw && before.Raw[s.Node]:
			add(s.Node, "aggregate on %s again", fmt.Sprintf("it has room for its %s", planner.Amount(r.lane(s).rows.rate, "rows/s")))
		case from != to && to != s.Node:
			add(s.Node, "send from %s to "+called(to), r.whyLeave(in, v, s.Node, from, to))
		}
	}
	for at, to := range next.Next {
		if from, merged := before.Next[at]; from != to || !merged {
			add(at, "merge on %s, and send to "+called(to), r.whyLeave(in, v, at, from, to))
		}
	}
	for label, group := range link.Groups(in) {
		if old, cells := before.Cells[label], next.Cells[label]; !slices.Equal(old, cells) && (old != nil || hosts(cells) != called("")) {
			reason := ""
			for _, c := range old {
				reason = cmp.Or(reason, r.whyLeave(in, v, group[0].Node, c.Host, cells[0].Host))
			}
			add(cmp.Or(label, "all keys"), "join %s on "+hosts(cells), reason)
		}
	}
	for _, m := range slices.SortedFunc(maps.Keys(moves), func(a, b move) int { return cmp.Compare(a.action+a.reason, b.action+b.reason) }) {
		r.decide(flow.Decision{View: in.Label, Action: strings.Replace(m.action, "%s", list(moves[m]), 1), Reason: m.reason})
	}
	short := placed != nil && len(placed.Shortfalls) > 0
	if short && !v.short {
		r.decide(flow.Decision{View: in.Label, Action: "none", Reason: fmt.Sprintf("%s, and no move would help", placed.Shortfalls[0])})
	}
	v.short = short
}

func called(node string) string { return cmp.Or(node, "the server") }

func hosts(cells []link.Cell) string {
	var names []string
	for _, c := range cells {
		names = append(names, called(c.Host))
	}
	return list(names)
}

func list(names []string) string {
	const most = 10
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// whyLeave says what is wrong with sending from a node to where it did, or returns "".
func (r *round) whyLeave(in flow.Intake, v *view, sender, from, to string) string {
	m := r.Member(from)
	switch {
	case from == "":
		return ""
	case m == nil:
		return from + " has been dropped"
	case !m.Online:
		return from + " is offline"
	case m.Drained:
		return from + " is drained"
	case inTrouble(m, r.at):
		return from + " has failed: " + m.Trouble.Error
	}
	neighbours := r.sites[r.number(sender)-1].Neighbours
	was, reached := neighbours[from]
	if !reached && sender != from {
		return from + " is out of reach"
	}
	if reason := r.overload(in, v, from, 0); reason != "" {
		return reason
	}
	if now, known := neighbours[to]; known && 2*now < was {
		return fmt.Sprintf("%s is now nearer than %s: %v against %v", to, from, now.Round(100*time.Microsecond), was.Round(100*time.Microsecond))
	}
	return ""
}

// overload says how a node's load, which is at least the given one, exceeds its capacity, or returns "".
func (r *round) overload(in flow.Intake, v *view, name string, least float64) string {
	n, capacity := r.nodes[name], r.sites[r.number(name)-1].Capacity.Rows
	offered := 0.0
	for _, s := range in.Supplies {
		if l := r.lane(s); slices.Contains(way(v.layout, s), name) && (in.Join != nil || v.layout.Raw[s.Node]) {
			offered += l.rows.rate
		}
	}
	load := max(n.load, offered, least+r.taken(name, func(other *view) bool { return other != v }).Rows)
	if capacity == 0 || load <= capacity {
		return ""
	}
	reason := fmt.Sprintf("%s is overloaded, with %s where it can bear %s", name, planner.Amount(load, "rows/s"), planner.Amount(capacity, "rows/s"))
	if r.at.Before(n.limit.until) {
		reason += ": " + n.limit.why
	}
	return reason
}

// saving gives the reason for a move that nothing forced, while the nodes read so many rows a second.
// Without any, the plan's bytes are those of a trickle that stands in, and say nothing.
func saving(placed *placement.Plan, rate float64) string {
	if placed == nil {
		return "the nodes' reports give nothing to plan by"
	}
	if rate == 0 {
		return "no rows have been measured, so this is a guess from the round trips"
	}
	costs := fmt.Sprintf("%s into the server and a p90 round trip of %.1f ms", planner.Amount(placed.Estimate.SinkBytes, "B/s"), placed.Estimate.P90Latency)
	if placed.Estimate.Cost > placed.Direct.Cost {
		return "it now costs least, given the work that stays on nodes: " + costs
	}
	return fmt.Sprintf("it now costs least: %s, against %s and %.1f ms for all in the cloud", costs, planner.Amount(placed.Direct.SinkBytes, "B/s"), placed.Direct.P90Latency)
}
