package steer

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/edge/link"
	"github.com/headwater-sql/headwater/edge/relay"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner/plan"
)

const podCapacity = 1000

// cloud is a simulated fleet: four devices, and pods that an autoscaler starts and stops.
type cloud struct {
	*testing.T
	link.Situation
	*rand.Rand
	controller *Controller
	clock      time.Time
	decisions  []flow.Decision
	// rate is each device's rows a second, give or take a fifth.
	rate float64
	// pod is what each new one declares. perRow and perState are how long it takes for a row and, each second, for states.
	pod              flow.Resources
	perRow, perState time.Duration
	// Rows through a host with more than slowAbove a second take three seconds.
	slowAbove float64
	walledOff bool
	started   int
}

var (
	training    = flow.Work{Course: new(flow.Course)}
	aggregating = flow.Work{Partial: new(plan.Plan)}
)

func newCloud(t *testing.T, work flow.Work, bounds Bounds) *cloud {
	c := &cloud{T: t, Rand: rand.New(rand.NewPCG(1, 2)), clock: time.Unix(1e9, 0), pod: flow.Resources{Capacity: podCapacity}, slowAbove: math.Inf(1)}
	in := flow.Intake{ID: intakeID, Label: "work", Owner: &catalog.Object{ID: 1000, Delivery: catalog.Delivery{MaxLatency: time.Second}}, Work: work}
	for _, name := range []string{"d1", "d2", "d3", "d4"} {
		m := c.join(name)
		m.Sources, m.Capacity, m.Report.Spool.Lanes = []plan.ID{999}, 100, map[plan.ID]flow.LaneStatus{}
		in.Supplies = append(in.Supplies, flow.Supply{Node: name, Lane: intakeID})
	}
	c.Intakes = []flow.Intake{in}
	bounds.Cooldown = time.Minute
	c.restart(bounds)
	return c
}

func (c *cloud) restart(bounds Bounds) {
	c.controller = New(func(d ...flow.Decision) { c.decisions = append(c.decisions, d...) })
	c.controller.now = func() time.Time { return c.clock }
	c.controller.Bound(bounds)
}

func (c *cloud) join(name string) *link.Member {
	m := link.Member{Presence: link.Presence{Online: true, RoundTrip: 20 * time.Millisecond}}
	m.Name, m.Identity = name, name
	m.Report.Sent = relay.Sent{Lanes: map[plan.ID]relay.Traffic{}, Tasks: map[plan.ID]relay.Labour{}}
	c.Members = append(c.Members, m)
	return &c.Members[len(c.Members)-1]
}

// pass has the nodes work and report for some seconds. Every fifth, the pods become as many as are wanted.
func (c *cloud) pass(seconds int) {
	for range seconds {
		c.clock = c.clock.Add(time.Second)
		c.work()
		laid := c.controller.Lay(c.Situation)
		c.Layouts = laid.ByIntake
		for i := range c.Members {
			m := &c.Members[i]
			probed := laid.Probes[m.Name]
			for _, cell := range c.Layouts[intakeID].Cells[""] {
				probed = append(probed, cell.Host)
			}
			m.Report.RoundTrips = map[string]time.Duration{}
			for _, name := range probed {
				if !c.walledOff && name != "" {
					m.Report.RoundTrips[name] = near
				}
			}
		}
		if wanted := 4 + c.controller.Pool().Wanted; c.clock.Unix()%5 == 0 {
			for c.Members = c.Members[:min(wanted, len(c.Members))]; len(c.Members) < wanted; c.started++ {
				m := c.join(fmt.Sprintf("pod-%03d", c.started))
				m.Address, m.Ephemeral, m.Resources = m.Name+":1", true, c.pod
			}
		}
	}
}

func (c *cloud) work() {
	in, l, taken := c.Intakes[0], c.Layouts[intakeID], map[string]float64{}
	for _, s := range in.Supplies {
		report, rows := &c.Member(s.Node).Report, int64(c.rate*(0.8+0.4*c.Float64()))
		lane := report.Spool.Lanes[intakeID]
		if lane.RawRows, lane.RawBytes = lane.RawRows+rows, lane.RawBytes+400*rows; l.Raw[s.Node] {
			taken[l.First[s.Node]] += float64(rows)
		} else {
			lane.Combined += rows
		}
		for _, cell := range l.Cells[""] {
			taken[cell.Host] += float64(rows) * share(cell)
		}
		report.Spool.Lanes[intakeID] = lane
	}
	delays := map[string][]time.Duration{}
	for _, cell := range l.Cells[""] {
		if delays[cell.Host] = []time.Duration{100 * time.Millisecond}; taken[cell.Host] > c.slowAbove {
			delays[cell.Host][0] = 3 * time.Second
		}
	}
	c.CellDelays = map[plan.ID]map[string][]time.Duration{intakeID: delays}
	for i := range c.Members {
		m := &c.Members[i]
		labour, rows := m.Report.Sent.Tasks[intakeID], taken[m.Name]
		labour.RowsIn, labour.Learning, labour.Encoding = labour.RowsIn+int64(rows), labour.Learning+time.Duration(rows)*c.perRow, labour.Encoding+c.perState
		m.Report.Sent.Busy = map[uint64]time.Duration{1: labour.Learning + labour.Encoding}
		if m.Report.Clock, m.Report.Sent.Tasks[intakeID] = c.clock.UnixMicro(), labour; rows == 0 {
			delete(m.Report.Sent.Tasks, intakeID)
		}
	}
}

// settle runs at a rate until the pods should have followed. Their number must then stay, within a range.
func (c *cloud) settle(rate float64, least, most int) {
	c.Helper()
	c.rate = rate
	c.pass(200)
	from := len(c.decisions)
	c.pass(200)
	flapped := slices.ContainsFunc(c.decisions[from:], func(d flow.Decision) bool { return d.View == "" })
	if p := c.controller.Pool(); p.Wanted < least || p.Wanted > most || p.Online != p.Wanted || flapped {
		c.Fatalf("at %v rows/s the pool is %+v, want from %d to %d and no change in %v; before, %v", rate, p, least, most, c.decisions[from:], c.decisions[:from])
	}
}

func (c *cloud) wantDecision(action, reason string) {
	c.Helper()
	if !slices.ContainsFunc(c.decisions, func(d flow.Decision) bool {
		return strings.Contains(d.Action, action) && strings.Contains(d.Reason, reason)
	}) {
		c.Errorf("no decision to %q because %q among %v", action, reason, c.decisions)
	}
}

// wantOnPods checks that the server is left no rows to aggregate or learn.
func (c *cloud) wantOnPods() {
	c.Helper()
	for _, s := range c.Intakes[0].Supplies {
		if l := c.Layouts[intakeID]; slices.Contains(way(l, s), "") {
			c.Fatalf("the layout is %+v, after %v", l, c.decisions)
		}
	}
}

func TestPodsFollowTheLoadOfTraining(t *testing.T) {
	c := newCloud(t, training, Bounds{Max: 50})
	c.settle(0, 0, 0)
	c.settle(100, 1, 1)
	c.wantOnPods()
	c.settle(1000, 5, 6)
	c.wantOnPods()
	c.wantDecision("want", "could move to them; one is to bear 80% of 1k rows/s")
	moves := len(c.decisions)
	if c.pass(300); len(c.decisions) > moves {
		t.Errorf("noise moved work: %v", c.decisions[moves:])
	}
	c.settle(4000, 20, 23) // more than any device measures at once
	c.wantOnPods()
	c.settle(100, 1, 1)
	c.wantOnPods()
	c.settle(1, 0, 0)
}

func TestPodsTakeTheRowsOfOverloadedDevices(t *testing.T) {
	c := newCloud(t, aggregating, Bounds{Max: 50})
	c.settle(50, 0, 0)
	c.settle(550, 4, 4) // no two fit on one
	c.wantOnPods()
	c.settle(5000, 0, 0) // nor does one fit now
	c.settle(20, 0, 0)
}

func TestCapacityIsFoundOut(t *testing.T) {
	c := newCloud(t, training, Bounds{Max: 50})
	c.pod, c.perRow = flow.Resources{}, time.Second/podCapacity
	c.settle(1000, 5, 7)
	c.wantOnPods()
	c.settle(1, 0, 0)
}

func TestABurstWantsNoNodeAndALullFreesNone(t *testing.T) {
	c := newCloud(t, training, Bounds{Max: 50})
	c.settle(300, 2, 2)
	from := len(c.decisions)
	for range 5 {
		for _, phase := range []struct{ rate, seconds int }{{650, 1}, {0, 40}, {300, 30}} {
			c.rate = float64(phase.rate)
			c.pass(phase.seconds)
		}
	}
	if slices.ContainsFunc(c.decisions[from:], func(d flow.Decision) bool { return d.View == "" }) {
		t.Errorf("the number changed: %v", c.decisions[from:])
	}
}

func TestBoundsAndBudgetHold(t *testing.T) {
	c := newCloud(t, training, Bounds{Min: 1, Max: 4})
	c.settle(0, 1, 1)
	c.settle(2000, 4, 4)
	c.wantDecision("none", "--fog-max is 4")

	c = newCloud(t, training, Bounds{Max: 50, Price: 0.1, Budget: 0.3})
	c.settle(2000, 3, 3)
	c.wantDecision("none", "the budget of 0.3 an hour pays for 3")

	c = newCloud(t, training, Bounds{Max: 50, Price: 1, Budget: 10})
	c.pod.PricePerRow = 1e-6 // 3.6 an hour for a full node
	if c.settle(2000, 2, 2); math.Abs(c.controller.Pool().Cost-9.2) > 1e-6 {
		t.Errorf("the pool is %+v", c.controller.Pool())
	}

	c = newCloud(t, training, Bounds{})
	if c.settle(2000, 0, 0); len(c.decisions) > 0 {
		t.Errorf("without --fog-max: %v", c.decisions)
	}
	for _, b := range []Bounds{{Min: -1}, {Min: 2, Max: 1}, {Max: 1e6}, {Price: math.NaN()}, {Budget: -1}, {Cooldown: -1}, {Min: 2, Max: 2, Price: 1, Budget: 1.5}} {
		if b.Check() == nil {
			t.Errorf("%+v passes", b)
		}
	}
}

func TestARestartKeepsThePods(t *testing.T) {
	c := newCloud(t, training, Bounds{Max: 50})
	c.settle(1000, 5, 6)
	started := c.started
	c.restart(c.controller.pool.Bounds)
	if c.settle(1000, 5, 7); c.started > started+1 {
		t.Errorf("%d pods were started anew", c.started-started)
	}
}

func TestAMissedMaxLatencyAddsPods(t *testing.T) {
	c := newCloud(t, training, Bounds{Max: 50})
	c.slowAbove = 450
	c.settle(350, 4, 7)
	c.wantDecision("want", "work missed its max_latency")
	c.wantOnPods()
	for host, delays := range c.CellDelays[intakeID] {
		if delays[0] > time.Second {
			t.Errorf("rows through %s still take %v", host, delays)
		}
	}

	c = newCloud(t, training, Bounds{Max: 50})
	c.slowAbove = -1 // no number of pods would help
	c.rate = 350
	for range 100 {
		if c.pass(10); c.controller.Pool().Wanted > 10 {
			t.Fatalf("the pool has grown to %+v", c.controller.Pool())
		}
	}
}

func TestPodsOutOfReachAreNotKept(t *testing.T) {
	c := newCloud(t, training, Bounds{Max: 50})
	c.walledOff = true
	c.settle(1000, 0, 0)
	c.walledOff = false
	c.settle(2500, 13, 15)
}

func TestAModelWhoseStatesCostMoreStaysInTheServer(t *testing.T) {
	c := newCloud(t, training, Bounds{Min: 1, Max: 1})
	c.rate, c.perRow, c.perState = 100, time.Microsecond, 100*time.Millisecond
	c.pass(60)
	c.wantDecision("train on the server", "cost the server more than learning would")
	if cells := c.Layouts[intakeID].Cells[""]; hosts(cells) != "the server" {
		t.Errorf("the cells are %v", cells)
	}
	c.perState = 0
	c.pass(int(recallLife.Seconds()))
	c.wantOnPods()
}

func TestPodsGoAfterOneCooldown(t *testing.T) {
	c := newCloud(t, training, Bounds{Max: 50})
	c.settle(2000, 10, 12)
	c.rate = 100
	c.pass(85)
	if p := c.controller.Pool(); p.Wanted != 1 {
		t.Errorf("25 seconds after the cooldown the pool is %+v", p)
	}
}

func TestATrickleDoesNotMakeNodesLookSmall(t *testing.T) {
	c := newCloud(t, training, Bounds{Min: 1, Max: 500})
	c.pod, c.perRow, c.perState = flow.Resources{}, 10*time.Microsecond, 5*time.Millisecond
	c.settle(2, 1, 1)
	c.rate = 10_000 // which one pod bears
	for range 60 {
		if c.pass(1); c.controller.Pool().Wanted > 2 {
			t.Fatalf("the pool has grown to %+v: %v", c.controller.Pool(), c.decisions)
		}
	}
}

func TestPodsForATargetGoWithIt(t *testing.T) {
	c := newCloud(t, training, Bounds{Max: 50})
	c.slowAbove = 450
	c.settle(350, 4, 7)
	c.Intakes[0].Owner.Delivery.MaxLatency = 0
	c.settle(350, 2, 3)
}
