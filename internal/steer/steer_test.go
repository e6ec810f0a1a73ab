package steer

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/edge/link"
	"github.com/headwater-sql/headwater/edge/relay"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner/placement"
	"github.com/headwater-sql/headwater/planner/plan"
)

const (
	intakeID = plan.ID(1001)
	// Each device reads rowRate rows a second, which shrink to groupRate groups that all devices share.
	rowRate, groupRate = 10_000, 100
	near, far          = 2 * time.Millisecond, 30 * time.Millisecond
)

// town is a simulated fleet: devices by two fog nodes, east and west, all far from the server.
type town struct {
	*testing.T
	link.Situation
	controller *Controller
	clock      time.Time
	decisions  []flow.Decision
	// delays is how long rows take by way of each node.
	delays map[string]time.Duration
}

func newTown(t *testing.T, delivery catalog.Delivery) *town {
	w := &town{T: t, clock: time.Unix(1e9, 0), delays: map[string]time.Duration{}}
	w.controller = New(func(d ...flow.Decision) { w.decisions = append(w.decisions, d...) })
	w.controller.now = func() time.Time { return w.clock }
	in := flow.Intake{ID: intakeID, Label: "totals", Owner: &catalog.Object{ID: 1000, Delivery: delivery}, Work: flow.Work{Partial: new(plan.Plan)}}
	for _, name := range []string{"e1", "e2", "e3", "e4", "east", "w1", "w2", "w3", "w4", "west"} {
		m := link.Member{Presence: link.Presence{Online: true, RoundTrip: 100 * time.Millisecond}}
		m.Name, m.Identity = name, name
		m.Report.RoundTrips = map[string]time.Duration{"east": near, "west": far}
		if name[0] == 'w' {
			m.Report.RoundTrips = map[string]time.Duration{"east": far, "west": near}
		}
		if delete(m.Report.RoundTrips, name); len(name) == 2 {
			m.Sources, m.Report.Spool.Lanes = []plan.ID{999}, map[plan.ID]flow.LaneStatus{}
			in.Supplies = append(in.Supplies, flow.Supply{Node: name, Lane: intakeID})
		} else {
			m.Address = name + ":1"
		}
		m.Report.Sent = relay.Sent{Lanes: map[plan.ID]relay.Traffic{}, Tasks: map[plan.ID]relay.Labour{}}
		w.Members = append(w.Members, m)
	}
	w.Intakes = []flow.Intake{in}
	w.pass(20)
	return w
}

func (w *town) layout() link.Layout { return w.Layouts[intakeID] }

// pass has the nodes work by the layout for some seconds, and report.
func (w *town) pass(seconds int) {
	for range seconds {
		w.clock = w.clock.Add(time.Second)
		l, taken := w.layout(), map[string]int64{}
		w.Delays = map[plan.ID]map[string]time.Duration{intakeID: {}}
		for _, s := range w.Intakes[0].Supplies {
			report, sent := &w.Member(s.Node).Report, int64(rowRate)
			lane, traffic := report.Spool.Lanes[intakeID], report.Sent.Lanes[intakeID]
			if lane.RawRows, lane.RawBytes = lane.RawRows+rowRate, lane.RawBytes+40*rowRate; !l.Raw[s.Node] {
				sent, lane.Combined, lane.Groups, lane.GroupBytes = groupRate, lane.Combined+rowRate, lane.Groups+groupRate, lane.GroupBytes+60*groupRate
			}
			report.Spool.Lanes[intakeID], report.Sent.Lanes[intakeID] = lane, relay.Traffic{Rows: traffic.Rows + sent, Bytes: traffic.Bytes + 50*sent}
			taken[l.First[s.Node]] += sent
			w.Delays[intakeID][s.Node] = 100*time.Millisecond + w.delays[l.First[s.Node]]
		}
		for i := range w.Members {
			m := &w.Members[i]
			if m.Report.Clock = w.clock.UnixMicro(); taken[m.Name] > 0 {
				labour := m.Report.Sent.Tasks[intakeID]
				labour.RowsIn, labour.Rows = labour.RowsIn+taken[m.Name], labour.Rows+groupRate
				m.Report.Sent.Tasks[intakeID] = labour
			}
		}
		w.Layouts = w.controller.Lay(w.Situation).ByIntake
	}
}

// want checks where e1 sends, and that w1 has stayed with west.
func (w *town) want(e1 string) {
	w.Helper()
	if l := w.layout(); l.First["e1"] != e1 || l.First["w1"] != "west" {
		w.Fatalf("the layout is %+v, want e1 at %q; after %v", l, e1, w.decisions)
	}
}

func (w *town) wantDecision(action, reason string) {
	w.Helper()
	if !slices.ContainsFunc(w.decisions, func(d flow.Decision) bool {
		return d.View == "totals" && strings.Contains(d.Action, action) && strings.Contains(d.Reason, reason)
	}) {
		w.Errorf("no decision to %q because %q among %v", action, reason, w.decisions)
	}
	w.decisions = nil
}

func TestASteadyFleetDoesNotMove(t *testing.T) {
	w := newTown(t, catalog.Delivery{})
	w.want("east")
	w.wantDecision("send from e1, e2, e3, e4 to east", "costs least")
	for second := range 120 {
		w.Member("e1").Report.RoundTrips["east"] = near + time.Duration(second%3)*time.Millisecond
		w.pass(1)
	}
	if len(w.decisions) > 0 {
		t.Errorf("jitter moved work: %v", w.decisions)
	}
}

func TestASavingIsClaimedOnlyWhereThereIsOne(t *testing.T) {
	direct := placement.Estimate{Cost: 2, SinkBytes: 20}
	for _, c := range []struct {
		cost, rate float64
		want       string
	}{{1, 5, "against 20 B/s"}, {3, 5, "given the work that stays on nodes"}, {1, 0, "no rows have been measured"}} {
		if got := saving(&placement.Plan{Estimate: placement.Estimate{Cost: c.cost}, Direct: direct}, c.rate); !strings.Contains(got, c.want) {
			t.Errorf("a cost of %v at %v rows a second is explained by %q, want %q", c.cost, c.rate, got, c.want)
		}
	}
}

func TestAMovingDeviceHandsOver(t *testing.T) {
	w := newTown(t, catalog.Delivery{})
	w.Member("e1").Report.RoundTrips = map[string]time.Duration{"east": 2 * far, "west": near}
	w.pass(5)
	w.want("west")
	w.wantDecision("send from e1 to west", "west is now nearer than east")
}

func TestWorkLeavesAFogNodeAndReturns(t *testing.T) {
	for reason, change := range map[string]func(*link.Member){
		"east is offline":    func(m *link.Member) { m.Online = false },
		"east is drained":    func(m *link.Member) { m.Drained = true },
		"east is overloaded": func(m *link.Member) { m.Capacity = 10 },
	} {
		t.Run(reason, func(t *testing.T) {
			w := newTown(t, catalog.Delivery{})
			before := *w.Member("east")
			change(w.Member("east"))
			if w.pass(1); slices.Contains(w.layout().Mergers(), "east") {
				t.Fatalf("the layout is still %+v", w.layout())
			}
			w.wantDecision("send from e1", reason)
			*w.Member("east") = before
			w.pass(15)
			w.want("east")
		})
	}
}

func TestMaxLatencyRelievesASlowFogNode(t *testing.T) {
	w := newTown(t, catalog.Delivery{MaxLatency: time.Second})
	w.want("east")
	w.delays["east"] = 3 * time.Second
	w.pass(25)
	if l := w.layout(); strings.Count(fmt.Sprint(l.First), ":east") > 0 {
		t.Fatalf("the layout is still %+v", l)
	}
	w.wantDecision("send from e", "max_latency is 1s")
	w.delays["east"] = 0
	w.pass(2 * int(limitLife.Seconds()))
	w.want("east")
}

func TestATargetThatNoMoveMeetsIsReported(t *testing.T) {
	w := newTown(t, catalog.Delivery{MaxLatency: 10 * time.Millisecond})
	w.pass(20)
	w.wantDecision("none", "no move would help")
}

func TestANodeIsAsBusyAsItsBusiestTaskOrAllItsCores(t *testing.T) {
	for _, c := range []struct {
		cores, tasks int
		want         float64
	}{{8, 1, 0.25}, {8, 4, 0.25}, {2, 4, 0.5}, {1, 4, 1}} {
		n, busy := &node{busy: map[uint64]*gauge{}}, 0.0
		for second := range int64(3) {
			report := link.Report{Clock: second * 1e6, Cores: c.cores, Sent: relay.Sent{Busy: map[uint64]time.Duration{}}}
			for generation := range uint64(c.tasks) {
				report.Sent.Busy[generation] = time.Duration(second) * time.Second / 4
			}
			busy = n.take(report, nil)
		}
		if busy != c.want {
			t.Errorf("%d tasks that each work a quarter of the time keep %d cores busy for %v of it, want %v", c.tasks, c.cores, busy, c.want)
		}
	}
}

// newJoiningTown joins two devices with the two others of their side of the town.
func newJoiningTown(t *testing.T) *town {
	w := newTown(t, catalog.Delivery{})
	in := &w.Intakes[0]
	in.Work = flow.Work{Join: &plan.SubJoin{Labels: [2]string{"region", "region"}}}
	for i := range in.Supplies {
		in.Supplies[i].Side, in.Supplies[i].Label = i%4/2, in.Supplies[i].Node[:1]
	}
	w.controller.views = map[plan.ID]*view{}
	w.pass(20)
	return w
}

func TestAJoinReturnsIfTheServerIsSlower(t *testing.T) {
	for serverRate, returns := range map[int64]bool{100: true, 8 * rowRate: false} {
		w := newJoiningTown(t)
		onServer := func() bool {
			return slices.ContainsFunc(w.layout().Cells["e"], func(c link.Cell) bool { return c.Host == "" })
		}
		left := false
		for range 20 {
			left = left || onServer()
			if onServer() {
				w.Labour = map[plan.ID]relay.Labour{intakeID: {RowsIn: w.Labour[intakeID].RowsIn + serverRate}}
			}
			for _, name := range []string{"east", "west"} {
				if sent := &w.Member(name).Report.Sent; !onServer() {
					sent.Busy = map[uint64]time.Duration{1: sent.Busy[1] + time.Second}
					sent.Tasks[intakeID] = relay.Labour{RowsIn: sent.Tasks[intakeID].RowsIn + 3*rowRate}
				}
			}
			w.pass(1)
		}
		if !left || onServer() == returns {
			t.Errorf("with %d rows/s at the server, the cells are %v, after %v", serverRate, w.layout().Cells, w.decisions)
		}
	}
}

func TestAJoinRestsBetweenMovesUnlessItsHostFails(t *testing.T) {
	w := newJoiningTown(t)
	moves, seconds := 0, 20
	for second := range seconds {
		before := w.layout()
		w.Member("east").Capacity = float64(3*rowRate - 1000*second)
		if w.pass(1); !sameCells(before, w.layout()) {
			moves++
		}
	}
	if most := seconds / int(dwell.Seconds()); moves < 2 || moves > most {
		t.Errorf("a join whose host kept shrinking moved %d times, want 2 to %d", moves, most)
	}
	for _, name := range []string{"east", "west"} {
		w.Member(name).Online = false
		if w.pass(1); strings.Contains(fmt.Sprint(w.layout().Cells), name) {
			t.Errorf("%s is offline, and the cells are %v", name, w.layout().Cells)
		}
	}
}

func TestASurgeIsNotPassedFromOneFogNodeToTheNext(t *testing.T) {
	w := newTown(t, catalog.Delivery{})
	work := func(names ...string) {
		for _, name := range names {
			sent := &w.Member(name).Report.Sent
			sent.Busy = map[uint64]time.Duration{1: sent.Busy[1] + time.Second}
		}
		w.pass(1)
	}
	work("east")
	work("east")
	work("east")
	w.want("east")
	work("east", "west")
	work("east", "west")
	for _, name := range []string{"east", "west"} {
		if until := w.controller.nodes[name].limit.until; until != w.clock.Add(limitLife) {
			t.Errorf("at %v, %s is limited until %v", w.clock, name, until)
		}
	}
}

func TestABackfillIsNotTakenForARate(t *testing.T) {
	n, status := &node{lanes: map[plan.ID]*lane{}}, flow.LaneStatus{}
	for second, rows := range []int64{0, 1e6, 1e6, 100, 100, 100} {
		if status.RawRows += rows; rows > 100 {
			status.Backfills++
		}
		report := link.Report{Clock: int64(second+1) * 1e6}
		report.Spool.Lanes = map[plan.ID]flow.LaneStatus{intakeID: status}
		if n.take(report, nil); n.lanes[intakeID].rows.rate > 100 {
			t.Fatalf("after %d seconds the rate is %v", second, n.lanes[intakeID].rows.rate)
		}
	}
	if got := n.lanes[intakeID].rows; !got.known || got.rate != 100 {
		t.Errorf("the rate is %+v, want 100", got)
	}
}
