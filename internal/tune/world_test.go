package tune

import (
	"cmp"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner/plan"
)

const usualBatch, usualPause = 1 << 17, 200 * time.Millisecond

// world is a server on a simulated clock. Its costs are known, and vary by a fifth from epoch to epoch.
type world struct {
	*Controller
	t         *testing.T
	dice      *rand.Rand
	streams   []*stream
	settings  flow.Settings
	decisions []flow.Decision
	// now is in seconds.
	now float64
	// checkpoint returns how long one takes, and stalls, after a pause.
	checkpoint func(pause time.Duration) (took, stalled time.Duration)
}

// stream is a view on a source of its own.
type stream struct {
	*catalog.Object
	// rate is the rows a second that come. fixed and perRow are seconds, with one worker.
	rate, fixed, perRow float64
	// gain returns the speedup of some goroutines.
	gain func(goroutines int) float64
	sink bool
	// stuck is how long a sink has delivered nothing.
	stuck time.Duration
	// history is set while its rows are that.
	history bool
	// link is the time from its nodes, apart from the gathering, if it has any.
	link time.Duration
	// source, if set, is that of another stream, which it shares.
	source plan.ID

	// reached is the time up to which its rows have been taken.
	reached float64
	// p99 and rows are those of the last second.
	p99  time.Duration
	rows int
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, dice: rand.New(rand.NewPCG(1, 2))}
	w.Controller = New(func(made ...flow.Decision) { w.decisions = append(w.decisions, made...) })
	w.checkpoint = func(time.Duration) (time.Duration, time.Duration) { return 5 * time.Millisecond, time.Millisecond }
	return w
}

func (w *world) add(name string, target time.Duration, s stream) *stream {
	s.Object = &catalog.Object{ID: plan.ID(1000 + 10*len(w.streams)), Name: name, Plan: new(plan.Plan), Delivery: catalog.Delivery{MaxLatency: target}}
	if s.source, s.reached = cmp.Or(s.source, s.ID+1), w.now; s.gain == nil {
		s.gain = func(goroutines int) float64 { return float64(goroutines) }
	}
	w.streams = append(w.streams, &s)
	return &s
}

// tuning returns the settings in force.
func (w *world) tuning(s *stream) catalog.Tuning {
	tuned, known := w.settings.Dataflows[s.ID]
	if !known {
		tuned.BatchRows = w.settings.NewBatchRows
	}
	return catalog.Tuning{
		BatchRows: cmp.Or(s.Tuning.BatchRows, tuned.BatchRows, usualBatch), Parallelism: cmp.Or(s.Tuning.Parallelism, tuned.Parallelism, 4),
		CheckpointInterval: cmp.Or(s.Tuning.CheckpointInterval, w.settings.CheckpointInterval, usualPause),
		FlushInterval:      cmp.Or(s.Tuning.FlushInterval, tuned.FlushInterval, s.Delivery.Pace()),
	}
}

// pass runs some seconds, and returns the decisions of that time.
func (w *world) pass(seconds int) []flow.Decision {
	before := len(w.decisions)
	for range seconds {
		w.settings = w.step(w.second())
	}
	return w.decisions[before:]
}

func (w *world) second() measurement {
	m := measurement{fromNodes: map[plan.ID]*flow.Delays{}}
	m.Workers, m.BatchRows, m.ChunkRows, m.Sources = 4, usualBatch, 4096, map[plan.ID]flow.SourceReading{}
	pause := w.tuning(w.streams[0]).CheckpointInterval
	took, stalled := w.checkpoint(pause)
	count := max(time.Second/(pause+took), 1)
	m.Checkpoints = flow.CheckpointReading{Count: int(count), Took: count * took, Stalled: count * stalled, UsualPause: usualPause}
	for _, s := range w.streams {
		m.Dataflows = append(m.Dataflows, flow.DataflowReading{Object: new(*s.Object), Label: s.Name, Roots: []plan.ID{s.source}, Direct: s.link == 0, Outbox: s.sink, CatchingUp: s.history})
		if s.rows = 0; s.link > 0 {
			m.fromNodes[s.ID] = new(flow.Delays)
			m.fromNodes[s.ID].Add(s.link+w.tuning(s).FlushInterval, 1)
		}
	}
	began := w.now
	for ; w.now < began+1; m.Epochs++ {
		w.epoch(&m, int(8*(w.now-began)), pause+2*took)
	}
	for i, s := range w.streams {
		if s.p99 = m.Dataflows[i].Delays.P99(); s.stuck > 0 {
			m.Dataflows[i].Delays, m.Dataflows[i].Waited = flow.Delays{}, s.stuck
		}
	}
	m.span = seconds(w.now - began)
	return m
}

func (w *world) epoch(m *measurement, spell int, delivery time.Duration) {
	w.now += 0.001
	began, oldest, taken := w.now, make([]float64, len(w.streams)), make([]int, len(w.streams))
	for i, s := range w.streams {
		t, d := w.tuning(s), &m.Dataflows[i]
		waiting := int(math.Min((began-s.reached)*s.rate, 1e9))
		rows := min(waiting, t.BatchRows)
		if rows == 0 {
			continue
		}
		oldest[i], taken[i] = s.reached, rows
		s.reached, s.rows, d.Arrived = s.reached+float64(rows)/s.rate, s.rows+rows, d.Arrived+rows
		worked := float64(rows) * s.perRow * (0.8 + 0.4*w.dice.Float64())
		work := flow.Spell{Epochs: 1, Rows: rows, Busy: seconds(s.fixed + worked)}
		if rows >= 2048 && t.Parallelism > 1 {
			work.Worked, work.Elapsed = seconds(worked), seconds(worked/s.gain(t.Parallelism))
			work.Busy -= work.Worked - work.Elapsed
		}
		if len(d.Spells) <= spell {
			d.Spells = append(d.Spells, flow.Spell{})
		}
		d.Spells[len(d.Spells)-1].Add(work)
		w.now += work.Busy.Seconds()
		if source := m.Sources[s.source]; d.Direct {
			if source.Epochs++; waiting > rows {
				source.Full++
			}
			m.Sources[s.source] = source
		}
	}
	for i, s := range w.streams {
		took := seconds(w.now - oldest[i])
		if s.sink {
			took += delivery
		}
		m.Dataflows[i].Delays.Add(took, taken[i])
	}
}

func (w *world) want(decisions []flow.Decision, view, action, reason string) {
	w.t.Helper()
	for _, d := range decisions {
		if d.View == view && strings.Contains(d.Action, action) && strings.Contains(d.Reason, reason) {
			return
		}
	}
	w.t.Fatalf("no decision for %s with %q and %q among %q", view, action, reason, decisions)
}

func (w *world) wantCalm(seconds int) {
	w.t.Helper()
	if made := w.pass(seconds); len(made) > 0 {
		w.t.Fatalf("nothing changed, and yet: %q", made)
	}
}

func (w *world) wantNear(what string, got, want, share float64) {
	w.t.Helper()
	if math.Abs(got-want) > share*want {
		w.t.Errorf("%s is %g, and should be about %g", what, got, want)
	}
}
