package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/edge/link"
	"github.com/headwater-sql/headwater/edge/relay"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner"
	"github.com/headwater-sql/headwater/planner/placement/space"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

var null = nullIf(true, nil)

func milliseconds(d time.Duration) cell { return nullIf(d == 0, float(d.Seconds()*1000)) }

func nodeName(name string) cell { return text(cmp.Or(name, link.ServerName)) }

func (r report) nodes(sites []planner.Site) {
	for i, m := range r.cluster.Members {
		status, spool, heard := "offline", int64(0), m.Report.Clock != 0
		if m.Online {
			status = "online"
		}
		for _, lane := range m.Report.Spool.Lanes {
			spool += lane.Backlog + lane.Kept
		}
		site := sites[i]
		r.add(text(m.Name), text(status), text(m.Labels.String()), nullIf(site.Capacity.Rows == 0, float(site.Capacity.Rows)), float(site.Load),
			coordinate(site.Coord), optional(m.Address), func(v *column.Vector) { v.AppendBool(m.Drained) },
			nullIf(!heard, integer(spool)), nullIf(!heard, integer(m.Report.Spool.Dropped)),
			nullIf(m.Version == 0, integer(int64(m.Version))), nullIf(m.Expires.IsZero(), integer(m.Expires.UnixMicro())))
	}
}

// coordinate gives a place in the latency space, and then the height.
func coordinate(c space.Coord) cell {
	parts := slices.Concat(c.Point[:], []float64{c.Height})
	return nullIf(c == space.Coord{}, array(types.Float8, len(parts), func(i int) cell { return float(parts[i]) }))
}

// reportOf returns what a node last said of one of its dataflows.
func reportOf(m *link.Member, id plan.ID) (link.DataflowReport, bool) {
	at := slices.IndexFunc(m.Report.Dataflows, func(d link.DataflowReport) bool { return d.ID == id })
	if at < 0 {
		return link.DataflowReport{}, false
	}
	return m.Report.Dataflows[at], true
}

// failureOnNodes says why some node gives an object none of its rows, or returns "".
func failureOnNodes(cluster *link.Situation, o *catalog.Object) string {
	for _, in := range cluster.Intakes {
		for _, s := range in.Supplies {
			if in.Owner.ID != o.ID {
				break
			}
			if d, _ := reportOf(cluster.Member(s.Node), s.Lane); d.Condition == flow.Failed {
				return fmt.Sprintf("on node %q, %s", s.Node, d.Error)
			}
		}
	}
	return ""
}

// runners returns the nodes that run a rooted object.
func (r report) runners(o *catalog.Object) []link.Member {
	return slices.DeleteFunc(slices.Clone(r.cluster.Members), func(m link.Member) bool { return !slices.Contains(m.Rooted, o.ID) })
}

func (r report) sinksOnNodes(o *catalog.Object, connector cell) {
	runners := r.runners(o)
	if len(runners) == 0 {
		r.add(r.name(o), connector, text("no nodes"), null, null, null, null, null)
	}
	for _, m := range runners {
		d, known := reportOf(&m, o.ID)
		status := cmp.Or(string(d.Condition), "starting")
		if !m.Online {
			status = "offline"
		}
		r.add(r.name(o), connector, text(status), nullIf(!known, integer(d.Rows)), nullIf(!known, integer(d.Backlog)), optional(d.Error), text(m.Name), nullIf(!known, integer(d.Expired)))
	}
}

// placed is a row of hw.placements. Parent and sent are nil for a root.
type placed struct {
	fragment   int
	role, node string
	parent     *string
	sent       *relay.Traffic
	keys       string
	delay      time.Duration
	failure    string
	// backlog is the bytes that wait in a source's lane.
	backlog *int64
}

func (r report) place(o *catalog.Object, p placed) {
	sent := cmp.Or(p.sent, &relay.Traffic{})
	r.add(r.name(o), integer(int64(p.fragment)), text(p.role), nodeName(p.node), nullIf(p.parent == nil, nodeName(*cmp.Or(p.parent, new("")))),
		nullIf(p.sent == nil, integer(sent.Bytes)), nullIf(p.sent == nil, integer(sent.Rows)), optional(p.keys), milliseconds(p.delay), optional(p.failure),
		nullIf(p.backlog == nil, integer(*cmp.Or(p.backlog, new(int64)))))
}

func (r report) placements() {
	for _, d := range r.Dataflows {
		o := d.Object
		if !o.Rooted() {
			r.place(o, placed{role: "root", failure: d.Error})
		}
		for _, m := range r.runners(o) {
			there, _ := reportOf(&m, o.ID)
			r.place(o, placed{role: "root", node: m.Name, failure: there.Error})
		}
		for _, in := range r.cluster.Intakes {
			if in.Owner.ID == o.ID && in.Input >= 0 {
				r.placeIntake(in, r.cluster.Feasible(in, r.cluster.Layouts[in.ID]))
			}
		}
	}
}

func (r report) placeIntake(in flow.Intake, l link.Layout) {
	task := func(role, node, parent, keys string) {
		p := placed{fragment: in.Input + 1, role: role, node: node, parent: &parent, keys: keys}
		if m := r.cluster.Member(node); m != nil {
			p.sent = new(m.Report.Sent.Tasks[in.ID].Traffic)
		}
		r.place(in.Owner, p)
	}
	for _, node := range l.Mergers() {
		task("merge", node, l.Next[node], "")
	}
	for _, label := range slices.Sorted(maps.Keys(l.Cells)) {
		for _, c := range l.Cells[label] {
			if in.Join != nil {
				task("join", c.Host, "", describeCell(label, c))
			} else if c.Host != "" {
				task("train", c.Host, "", describeCell(label, c))
			}
		}
	}
	for _, s := range in.Supplies {
		m := r.cluster.Member(s.Node)
		there, _ := reportOf(m, s.Lane)
		p := placed{
			fragment: int(s.Lane - in.Owner.Home()), role: "source", node: s.Node, parent: new(l.First[s.Node]),
			sent: new(m.Report.Sent.Lanes[s.Lane]), delay: r.cluster.Delays[in.ID][s.Node], failure: there.Error,
			backlog: new(m.Report.Spool.Lanes[s.Lane].Backlog),
		}
		if !in.InCells() {
			if in.Partial != nil && !l.Raw[s.Node] {
				p.role = "partial"
			}
			r.place(in.Owner, p)
		}
		for _, c := range l.Cells[s.Label] {
			p.parent, p.keys = &c.Host, describeCell(s.Label, c)
			r.place(in.Owner, p)
			p.sent, p.backlog = nil, nil // they are counted for all cells together
		}
	}
}

func describeCell(label string, c link.Cell) string {
	switch shards := fmt.Sprintf("shards %d to %d", c.Keys.Lo, c.Keys.Hi-1); {
	case c.Keys == flow.AllKeys:
		return label
	case label == "":
		return shards
	default:
		return label + ", " + shards
	}
}

// links has a row for each node's link to the server, and for each fog node that it probes or has lately sent to.
func (r report) links() {
	backlogs := map[[2]string]int64{}
	for _, in := range r.cluster.Intakes {
		l := r.cluster.Layouts[in.ID]
		for _, s := range in.Supplies {
			to := l.First[s.Node]
			if cells := l.Cells[s.Label]; len(cells) > 0 {
				to = cells[0].Host
			}
			if to == s.Node {
				to = l.Next[to]
			}
			backlogs[[2]string{s.Node, cmp.Or(to, link.ServerName)}] += r.cluster.Member(s.Node).Report.Spool.Lanes[s.Lane].Backlog
		}
	}
	for _, m := range r.cluster.Members {
		roundTrips := map[string]time.Duration{link.ServerName: m.RoundTrip}
		for name := range m.Report.Sent.Links {
			if r.cluster.Member(name) != nil {
				roundTrips[name] += 0
			}
		}
		maps.Copy(roundTrips, m.Report.RoundTrips)
		for _, to := range slices.Sorted(maps.Keys(roundTrips)) {
			sent := m.Report.Sent.Links[to]
			r.add(text(m.Name), text(to), integer(sent.Bytes), integer(sent.Rows), nullIf(!m.Online, milliseconds(roundTrips[to])), integer(backlogs[[2]string{m.Name, to}]))
		}
	}
}
