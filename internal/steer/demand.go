package steer

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/edge/link"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner"
	"github.com/headwater-sql/headwater/planner/plan"
)

// spurnedAfter is how long work may pass over a node with room for it before it no longer asks for one.
const spurnedAfter = 3 * reviewEvery

// demand is the work that ephemeral fog nodes have, or would take. Amounts are in whole nodes.
type demand struct {
	// online counts those nodes, and room is the most rows a second that any of them has free.
	online int
	room   float64
	// carried is the rows a second that they work on, and homeless those for which none has room.
	carried, homeless float64
	total             float64
	// lumps are the parts of total that one node must take whole.
	lumps []float64
	// late is that of a view that misses its max_latency where more nodes might help.
	late *flow.Intake
}

// chore is a part of a view's work that a fog node could take: one node's raw rows, or keys that the server has.
type chore struct {
	intake plan.ID
	node   string
}

// wait is what has become of a chore.
type wait struct {
	// offered is since when a node has had room for it.
	offered time.Time
	// spurned is its rate when it had stayed away too long, or 0.
	spurned float64
}

// speed returns the rows a second at which a node would be busy all the time, or 0 if that is not known.
func (n *node) speed() float64 {
	if n.load < 1 || n.use == 0 {
		return 0
	}
	return n.load / n.use
}

// lesser returns the lesser of two capacities, of which 0 is none.
func lesser(a, b float64) float64 { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// capacity returns the rows a second that a fog node can bear, or 0 if nothing is known of that.
func (r *round) capacity(site planner.Site) float64 {
	m, speed := r.Member(site.Name), r.nodes[site.Name].speed()
	own := lesser(m.Capacity, speed)
	if m.Ephemeral {
		own = cmp.Or(own, r.pool.capacity) * cmp.Or(r.pool.tight, saturated) / saturated
	}
	return lesser(site.Capacity.Rows, own)
}

func pooled(m *link.Member) bool { return m.Relays() && m.Ephemeral }

// survey learns what an ephemeral node can bear and costs, and what is asked of them all.
func (r *round) survey() (d demand) {
	var capacities, prices, known float64
	for i, site := range r.sites {
		if m, n := &r.Members[i], r.nodes[site.Name]; pooled(m) {
			d.online, d.carried, prices = d.online+1, d.carried+n.load, prices+m.PricePerRow
			if capacity := lesser(m.Capacity, n.speed()); capacity > 0 {
				capacities, known, d.total = capacities+capacity, known+1, d.total+n.load/capacity
			}
			if site.Listens {
				d.room = max(d.room, cmp.Or(r.capacity(site), math.Inf(1))-n.load)
			}
		}
	}
	if known > 0 {
		r.pool.capacity = capacities / known
	}
	if d.online > 0 {
		r.pool.pricePerRow = prices / float64(d.online)
	}
	waits := map[chore]wait{}
	for _, in := range r.Intakes {
		if v := r.views[in.ID]; v != nil && !in.AtServer {
			r.surveyView(&d, in, v, waits)
		}
	}
	r.pool.waits = waits
	return d
}

func (r *round) surveyView(d *demand, in flow.Intake, v *view, waits map[chore]wait) {
	before := d.homeless
	for _, s := range in.Supplies {
		site, rate, to := r.sites[r.number(s.Node)-1], r.rate([]flow.Supply{s}), v.layout.First[s.Node]
		overloaded := site.Capacity.Rows > 0 && site.Load > site.Capacity.Rows && !s.Resident && !in.Owner.Delivery.AtEdge
		switch raw := v.layout.Raw[s.Node]; {
		case raw && pooled(r.Member(to)):
			d.lumps = append(d.lumps, r.pool.inNodes(rate))
		case raw && to == "" || !raw && overloaded && in.Partial != nil && in.Join == nil:
			r.seekHome(d, chore{in.ID, s.Node}, rate, waits)
		}
	}
	if in.InCells() && !r.isRecalled(v) {
		rate := 0.0
		for label, group := range link.Groups(in) {
			if in.Join == nil || !link.Barren(group) {
				rate += r.rate(group) * shareOf(v.layout.Cells[label], "")
			}
		}
		r.seekHome(d, chore{intake: in.ID}, rate, waits)
	}
	for via := range v.lateSince {
		if pooled(r.Member(via)) || via == "" && d.homeless > before {
			d.late = &in
		}
	}
}

// seekHome adds a chore to the demand, unless the planner has shown that it would not use a node
// for it, as when none is within reach. That holds until the chore has doubled.
func (r *round) seekHome(d *demand, c chore, rate float64, waits map[chore]wait) {
	w, whole := r.pool.waits[c], c.node != ""
	if rate < 1 {
		return
	}
	enough := cmp.Or(r.pool.tight, saturated) * r.pool.capacity
	if !whole {
		enough /= 2
	}
	if rate > 2*w.spurned {
		w.spurned = 0
	}
	if w.offered = cmp.Or(w.offered, r.at); w.spurned > 0 || d.room < lesser(rate/saturated, enough) {
		w.offered = time.Time{}
	} else if r.at.Sub(w.offered) >= spurnedAfter {
		w.spurned = rate
	}
	if waits[c] = w; w.spurned > 0 {
		return
	}
	if d.homeless, d.total = d.homeless+rate, d.total+r.pool.inNodes(rate); whole {
		d.lumps = append(d.lumps, r.pool.inNodes(rate))
	}
}

// nodes returns how many bear the demand if each is filled to a share of its capacity. The server
// can as well do what is less than a tenth of that.
func (d demand) nodes(fill float64) int {
	if d.total < fill/10 {
		return 0
	}
	var bins []float64
	rest := d.total
	for _, lump := range slices.Backward(slices.Sorted(slices.Values(d.lumps))) {
		rest -= max(lump-fill, 0) // it fills one node, and no more
		if at := slices.IndexFunc(bins, func(used float64) bool { return used+lump <= fill }); at >= 0 {
			bins[at] += lump
		} else {
			bins = append(bins, lump)
		}
	}
	return max(len(bins), int(math.Ceil(min(rest/fill, mostNodes)-1e-9)), 1)
}
