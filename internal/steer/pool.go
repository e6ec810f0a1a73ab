package steer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/edge/link"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner"
)

const (
	// DefaultCooldown is that of Bounds.
	DefaultCooldown = 5 * time.Minute
	mostNodes       = 10_000
	// A node that was added for max_latency gets settling to show its worth.
	settling = 20 * time.Second
	// For max_latency, nodes may be filled to as little as leastFill. That is believed for fillLife.
	leastFill, fillLife = 0.2, time.Hour
)

// Bounds are what the operator allows of ephemeral fog nodes. The zero value wants none.
type Bounds struct {
	Min, Max int
	// Price is what one node costs an hour, besides its price per row. Budget is the most that all
	// may cost an hour, or 0 for no limit.
	Price, Budget float64
	// Cooldown is how long fewer nodes must have been enough before fewer are wanted.
	Cooldown time.Duration
}

// Check refuses bounds that cannot be kept.
func (b Bounds) Check() error {
	switch {
	case b.Min < 0 || b.Min > b.Max || b.Max > mostNodes:
		return fmt.Errorf("--fog-min must be from 0 to --fog-max, and that at most %d", mostNodes)
	case !(b.Price >= 0 && b.Price <= 1e15 && b.Budget >= 0 && b.Budget <= 1e15) || b.Cooldown < 0:
		return errors.New("--fog-price and --fog-budget must be from 0 to 1e15, and --fog-cooldown not negative")
	case !b.affords(float64(b.Min) * b.Price):
		return fmt.Errorf("--fog-budget %v does not pay for the %d nodes of --fog-min at --fog-price %v", b.Budget, b.Min, b.Price)
	}
	return nil
}

func (b Bounds) affords(cost float64) bool { return b.Budget == 0 || cost <= b.Budget*(1+1e-9) }

// PoolStatus is the state of the ephemeral fog nodes.
type PoolStatus struct {
	// Online take work now. Needed would bear the demand, and Wanted is that within the bounds.
	Online, Needed, Wanted int
	// Cost is that of the wanted ones, for an hour.
	Cost float64
}

// pool decides how many ephemeral fog nodes there should be. Something else starts and stops them.
type pool struct {
	Bounds
	PoolStatus
	// capacity and pricePerRow are those of a typical node, and outlast the nodes. capacity is 0 until one has told or shown it.
	capacity, pricePerRow float64
	waits                 map[chore]wait
	// tight, unless it is 0, is the fill to which a missed max_latency has led.
	tight       float64
	tightenedAt time.Time
	tightFor    *flow.Intake
	tightTarget time.Duration
	// resized is when Online last changed, and late since when max_latency has been missed.
	resized, late time.Time
	more          streak
	// peaks has what has been ample within the cooldown: the most first, and then the most since each.
	peaks []peak
	// short is the bound that stands reported as too low.
	short string
}

// streak is a time throughout which more nodes have been called for.
type streak struct {
	since time.Time
	// gap is the least by which that has differed from the present one.
	gap int
}

// peak is the last time at which a number of nodes was not too many.
type peak struct {
	nodes int
	at    time.Time
}

// Bound sets the bounds, before the first Lay.
func (c *Controller) Bound(b Bounds) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pool.Bounds, c.pool.Wanted = b, b.Min
}

// Pool returns how many ephemeral fog nodes there are, and should be.
func (c *Controller) Pool() PoolStatus {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pool.PoolStatus
}

// inNodes converts rows a second. While capacity is not known, any work asks for one node, which will show it.
func (p *pool) inNodes(rate float64) float64 {
	if p.capacity == 0 {
		return leastFill / 2
	}
	return rate / p.capacity
}

// size follows the demand: upwards after patience, and downwards after the cooldown and only to a margin.
func (r *round) size() {
	p, d := &r.pool, r.survey()
	if p.resized.IsZero() { // a restart of the server is no reason to stop any node
		p.Needed = len(slices.DeleteFunc(slices.Clone(r.Members), func(m link.Member) bool { return !m.Ephemeral }))
		p.Wanted, _ = p.allowed(p.Needed, d)
		p.peaks = []peak{{p.Needed, r.at}}
	}
	if p.Online != d.online || p.resized.IsZero() {
		p.Online, p.resized = d.online, r.at
	}
	fill := p.fill(d, r.Intakes, r.at)
	enough, ample := d.nodes(fill), d.nodes(fill*easy/saturated)
	if p.capacity == 0 {
		enough, ample = min(enough, 1), min(ample, 1)
	}
	p.Needed += p.more.step(enough-p.Needed, r.at, patience)
	p.Needed = min(p.Needed, p.highest(ample, r.at))
	wanted, short := p.allowed(p.Needed, d)
	// A cost that moves with the rows must not make the number flap.
	if wanted > p.Wanted && p.short != "" && !p.affords(p.cost(wanted, (d.carried+d.homeless)/saturated)) {
		wanted, short = p.Wanted, p.short
	}
	if wanted != p.Wanted {
		r.decide(flow.Decision{Action: fmt.Sprintf("want %s in place of %d", counted(wanted), p.Wanted), Reason: p.describe(d, fill)})
	}
	if short != "" && short != p.short && p.Max > 0 {
		r.decide(flow.Decision{Action: "none", Reason: fmt.Sprintf("the load needs %s, and %s", counted(p.Needed), short)})
	}
	p.Wanted, p.short, p.Cost = wanted, short, p.cost(wanted, d.carried+d.homeless)
}

// highest notes how many nodes are ample now, and returns the most that have been within the cooldown.
func (p *pool) highest(ample int, now time.Time) int {
	p.peaks = slices.DeleteFunc(p.peaks, func(old peak) bool { return old.nodes <= ample || now.Sub(old.at) >= p.Cooldown })
	p.peaks = append(p.peaks, peak{ample, now})
	return p.peaks[0].nodes
}

// step returns the least gap of a streak that has now lasted long enough, and otherwise 0.
func (s *streak) step(gap int, now time.Time, long time.Duration) int {
	if gap > 0 {
		*s = streak{cmp.Or(s.since, now), min(cmp.Or(s.gap, gap), gap)}
		if gap = s.gap; now.Sub(s.since) < long {
			return 0
		}
	}
	*s = streak{}
	return max(gap, 0)
}

// fill returns the share of its capacity up to which a node is to be used. While max_latency is
// missed with all wanted nodes at work, it is lowered so as to need one more, for as long as that target stands.
func (p *pool) fill(d demand, intakes []flow.Intake, now time.Time) float64 {
	stands := func(in flow.Intake) bool {
		return in.Owner.ID == p.tightFor.Owner.ID && in.Owner.Delivery.MaxLatency == p.tightTarget
	}
	if p.tight > 0 && (now.Sub(p.tightenedAt) > fillLife || !slices.ContainsFunc(intakes, stands)) {
		p.tight = 0
	}
	if p.late = cmp.Or(p.late, now); d.late == nil {
		p.late = time.Time{}
	} else if now.Sub(p.late) >= patience && now.Sub(p.resized) >= settling && d.online >= p.Needed && p.capacity > 0 {
		// Half a node of margin keeps noise from asking for two more, or none.
		if fill := d.total / (float64(d.online) + 0.5); fill >= leastFill && fill < cmp.Or(p.tight, saturated) {
			p.tight, p.tightenedAt, p.tightFor, p.tightTarget = fill, now, d.late, d.late.Owner.Delivery.MaxLatency
		}
	}
	return cmp.Or(p.tight, saturated)
}

// cost returns what some nodes cost an hour, if they take what they can of so many rows a second.
func (p *pool) cost(nodes int, rows float64) float64 {
	return float64(nodes)*p.Price + p.pricePerRow*time.Hour.Seconds()*min(rows, float64(nodes)*p.capacity)
}

// allowed brings a number of nodes within the bounds, and says which of those is too low, if any.
func (p *pool) allowed(needed int, d demand) (nodes int, short string) {
	if nodes = min(max(needed, p.Min), p.Max); nodes < needed {
		short = fmt.Sprintf("--fog-max is %d", p.Max)
	}
	for nodes > p.Min && !p.affords(p.cost(nodes, d.carried+d.homeless)) {
		nodes--
		short = fmt.Sprintf("the budget of %v an hour pays for %d", p.Budget, nodes)
	}
	return nodes, short
}

func (p *pool) describe(d demand, fill float64) string {
	reason := fmt.Sprintf("they carry %s, and %s more could move to them", planner.Amount(d.carried, "rows/s"), planner.Amount(d.homeless, "rows/s"))
	if p.capacity > 0 {
		reason += fmt.Sprintf("; one is to bear %.0f%% of %s", 100*fill, planner.Amount(p.capacity, "rows/s"))
	}
	if p.tight > 0 {
		reason += fmt.Sprintf(", since %s missed its max_latency", p.tightFor.Label)
	}
	return reason
}

func counted(nodes int) string {
	if nodes == 1 {
		return "1 fog node"
	}
	return fmt.Sprint(nodes, " fog nodes")
}
