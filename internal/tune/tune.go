// Package tune sets how the runtime works, so that views keep to their max_latency. Once a second it
// reads what each has measured, learns its cost, and adjusts batches, parallelism, and the intervals of
// checkpoints and of nodes. It does the same for jobs on other engines, and tells when a view needs one.
// No setting can change a result. It is not offered as a Go API.
package tune

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/edge/link"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner/plan"
)

// period is the time between two rounds, which are the controller's only clock.
const period = time.Second

// Controller tunes one runtime. It is safe for concurrent use.
type Controller struct {
	// OutgrowAfter is how long the server must lack room before a view is to leave it. It may be set before Run.
	OutgrowAfter time.Duration

	decide   func(...flow.Decision)
	outgrown chan Outgrowth

	mu     sync.Mutex
	rounds int
	views  map[plan.ID]*view
	// busy is the share of the time in which the loop has lately been at work that will not pass by itself.
	busy float64
	// prices has the seconds that a row costs, by the weight of its plan.
	prices      line
	checkpoints checkpoints
}

// New returns a controller that tells decide of what it does.
func New(decide func(...flow.Decision)) *Controller {
	return &Controller{OutgrowAfter: DefaultOutgrowAfter, decide: decide, outgrown: make(chan Outgrowth), views: map[plan.ID]*view{}}
}

// Run tunes until the context ends or the runtime stops. While no epoch runs, neither does it.
func (c *Controller) Run(ctx context.Context, runtime *flow.Runtime, hub *link.Hub) {
	var applied flow.Settings
	for last := time.Now(); ; {
		select {
		case <-time.After(period):
		case <-ctx.Done():
			return
		}
		m, err := measure(ctx, runtime, hub)
		if err != nil {
			return
		}
		m.span, last = time.Since(last), time.Now()
		if next := c.step(m); !same(next, applied) {
			applied, err = next, runtime.Tune(ctx, next)
		}
		if err == nil && m.idle() {
			err, last = runtime.AwaitEpoch(ctx), time.Now()
		}
		if err != nil {
			return
		}
	}
}

func same(a, b flow.Settings) bool {
	return a.NewBatchRows == b.NewBatchRows && a.CheckpointInterval == b.CheckpointInterval && maps.Equal(a.Dataflows, b.Dataflows)
}

// measurement is what has happened in a span of time.
type measurement struct {
	flow.Reading
	span time.Duration
	// fromNodes has, for each view, how long the rows of its nodes took to reach the server.
	fromNodes map[plan.ID]*flow.Delays
}

func (m *measurement) idle() bool {
	return m.Epochs == 0 && !slices.ContainsFunc(m.Dataflows, func(d flow.DataflowReading) bool { return d.Waited > 0 })
}

func measure(ctx context.Context, runtime *flow.Runtime, hub *link.Hub) (m measurement, err error) {
	if m.Reading, err = runtime.TakeReading(ctx); err != nil {
		return m, err
	}
	if !slices.ContainsFunc(m.Dataflows, func(d flow.DataflowReading) bool { return d.Object.ReadsNodes() && d.Arrived > 0 }) {
		return m, nil
	}
	s, err := hub.Situation(ctx)
	m.fromNodes = map[plan.ID]*flow.Delays{}
	for _, in := range s.Intakes {
		for _, took := range s.Delays[in.ID] {
			if m.fromNodes[in.Owner.ID] == nil {
				m.fromNodes[in.Owner.ID] = new(flow.Delays)
			}
			m.fromNodes[in.Owner.ID].Add(took, 1)
		}
	}
	return m, err
}

// round is one step of the controller.
type round struct {
	*Controller
	measurement
	// all has the views in the runtime's order, and targeted those of them with a max_latency.
	all, targeted []*view
}

// step learns from a measurement, and returns the settings that are to follow.
func (c *Controller) step(m measurement) flow.Settings {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rounds++
	r := &round{Controller: c, measurement: m}
	r.observe()
	for _, v := range r.all {
		r.judge(v)
		r.tuneParallelism(v)
		r.tuneFlush(v)
	}
	newBatch := r.tuneBatches()
	r.tuneCheckpoints()
	r.watchRoom()
	s := flow.Settings{Dataflows: map[plan.ID]catalog.Tuning{}, NewBatchRows: newBatch, CheckpointInterval: c.checkpoints.interval}
	for _, v := range r.all {
		if v.tuned != (catalog.Tuning{}) || newBatch > 0 {
			s.Dataflows[v.object.ID] = v.tuned
		}
	}
	return s
}

func (r *round) observe() {
	views, busy := make(map[plan.ID]*view, len(r.Dataflows)), r.Checkpoints.Stalled.Seconds()/r.span.Seconds()
	for i := range r.Dataflows {
		d := &r.Dataflows[i]
		v := r.views[d.Object.ID]
		if v == nil || v.object.Home() != d.Object.Home() {
			v = &view{allowance: 1}
		}
		v.observe(d, &r.measurement)
		if v.work.Rows > 0 && v.cost.fitted() {
			r.price(v)
		}
		if views[d.Object.ID], r.all = v, append(r.all, v); !v.passing {
			busy += v.load
		}
		if v.target() > 0 {
			r.targeted = append(r.targeted, v)
		}
	}
	if r.views, r.busy = views, (r.busy+busy)/2; r.idle() {
		r.busy = 0 // there may be no other round for long
	}
}

func (r *round) say(v *view, action, reason string) {
	r.decide(flow.Decision{View: v.label, Action: action, Reason: reason})
}

// Status is what is known of one view, sink or model. What is not known is zero.
type Status struct {
	// P99 is over the last few seconds in which it had rows.
	P99 time.Duration
	// Rate is the rows a second that it takes in.
	Rate float64
	// EpochCost and RowCost are seconds. Speedup is what its workers gain by running side by side.
	EpochCost, RowCost, Speedup float64
}

// Status returns what is known of an object, as of the last round.
func (c *Controller) Status(id plan.ID) (s Status) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if v := c.views[id]; v != nil {
		if s = (Status{P99: v.p99(), Rate: v.rate, Speedup: v.speedup()}); v.cost.fitted() {
			s.EpochCost, s.RowCost = v.cost.fixed, v.cost.slope
		}
	}
	return s
}

// shown rounds a time for a person.
func shown(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
