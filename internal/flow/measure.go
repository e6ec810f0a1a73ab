package flow

import (
	"context"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/exec"
	"github.com/headwater-sql/headwater/planner/plan"
)

// Reading is what the runtime has measured since the last one.
type Reading struct {
	Epochs    int
	Dataflows []DataflowReading
	// Sources has those that the process reads through a connector.
	Sources     map[plan.ID]SourceReading
	Checkpoints CheckpointReading
	// Workers and BatchRows are the greatest parallelism and batch, which are also the usual ones.
	// ChunkRows is the usual size of the pieces in which a source is read.
	Workers, BatchRows, ChunkRows int
}

// DataflowReading is that of one view, sink, model or subscription.
type DataflowReading struct {
	Object *catalog.Object
	Label  string
	// Roots are the tables, sources and intakes that it reads, itself or through other views.
	// Direct is set if it reads a source of Reading.Sources itself.
	Roots       []plan.ID
	Direct      bool
	Backfilling bool
	// CatchingUp is set if some of its rows were history, or the backlog with which a source's read began.
	CatchingUp bool
	// Spells has its work, over consecutive parts of the time.
	Spells []Spell
	// Arrived counts the rows that came to its roots in the epochs in which it worked.
	Arrived int
	// Delays run from a row's arrival until its effect is visible or, for a sink, is delivered.
	Delays Delays
	// Outbox is set for a sink whose output waits for checkpoints. Waited is the age of the oldest that is undelivered.
	Outbox bool
	Waited time.Duration
}

// Spell sums up a dataflow's work in some epochs.
type Spell struct {
	Epochs, Rows int
	Busy         time.Duration
	exec.Sharing
}

// SourceReading is that of one source.
type SourceReading struct {
	// Epochs counts those that took rows of it, and Full those that could take no more.
	Epochs, Full int
	// Outstanding is set for a source that ends, while some of what it held when it was listed is unread.
	Outstanding bool
}

func (s *SourceReading) count(full bool) {
	if s.Epochs++; full {
		s.Full++
	}
}

// CheckpointReading is that of the checkpoints that have ended.
type CheckpointReading struct {
	Count int
	// Took is their time in all, and Stalled the part of it in which no epoch could run.
	Took, Stalled time.Duration
	// UsualPause is the interval that holds when none is set.
	UsualPause time.Duration
}

// A spell lasts for spellLength. The last of mostSpells goes on until it is read.
const spellLength, mostSpells = 125 * time.Millisecond, 16

// gauge is what a dataflow has measured for the next reading.
type gauge struct {
	spells     []Spell
	began      time.Time
	arrived    int
	delays     Delays
	catchingUp bool
	// epoch is its work in the present one.
	epoch Spell
}

// spent adds the time since began to the dataflow's present epoch.
func (g *gauge) spent(began time.Time) { g.epoch.Busy += time.Since(began) }

// account ends an epoch, whose results have just been published, for the dataflows that took part.
func (r *Runtime) account(w *work) {
	now := time.Now()
	r.measuredEpochs++
	for _, d := range r.dataflows {
		if g := &d.gauge; g.epoch.Epochs > 0 {
			g.endEpoch(now)
			d.accountArrivals(w, now)
		}
	}
}

func (g *gauge) endEpoch(now time.Time) {
	if len(g.spells) == 0 || len(g.spells) < mostSpells && now.Sub(g.began) >= spellLength {
		g.spells, g.began = append(g.spells, Spell{}), now
	}
	g.spells[len(g.spells)-1].Add(g.epoch)
	g.epoch = Spell{}
}

// Add adds other epochs.
func (s *Spell) Add(other Spell) {
	s.Epochs, s.Rows, s.Busy = s.Epochs+other.Epochs, s.Rows+other.Rows, s.Busy+other.Busy
	s.Elapsed, s.Worked = s.Elapsed+other.Elapsed, s.Worked+other.Worked
}

func (d *dataflow) accountArrivals(w *work, now time.Time) {
	if d.backfilling() {
		return
	}
	for _, a := range w.arrivals {
		if _, found := slices.BinarySearch(d.roots, a.root); !found {
			continue
		}
		if d.gauge.arrived += a.rows; d.sink == nil {
			d.gauge.delays.Add(now.Sub(a.at), a.rows)
		}
	}
}

func (d *dataflow) backfilling() bool {
	return slices.ContainsFunc(d.inputs, func(in *input) bool { return !in.progress().Live })
}

// followOutput has a sink time the entries that the epoch is about to give it.
func (d *dataflow) followOutput(w *work, entries int) {
	if entries == 0 || d.backfilling() {
		return
	}
	last := d.sink.outbox.Status().Last + uint64(entries)
	for _, a := range w.arrivals {
		if _, found := slices.BinarySearch(d.roots, a.root); found {
			d.sink.transit.enter(last, a)
		}
	}
}

// TakeReading returns one, and begins the next. There can be only one reader.
func (r *Runtime) TakeReading(ctx context.Context) (reading Reading, err error) {
	err = r.do(ctx, func() error {
		reading = Reading{
			Epochs: r.measuredEpochs, Sources: map[plan.ID]SourceReading{}, Checkpoints: r.checkpoints.measured,
			Workers: r.config.Workers, BatchRows: r.usualBatch(), ChunkRows: r.config.BatchRows,
		}
		reading.Checkpoints.UsualPause = r.usualPause()
		r.measuredEpochs, r.checkpoints.measured = 0, CheckpointReading{}
		for id, s := range r.sources {
			if s.reader != nil {
				s.measured.Outstanding = s.connector.Bounded() && !s.reached(s.ends)
				reading.Sources[id], s.measured = s.measured, SourceReading{}
			}
		}
		reading.Dataflows = make([]DataflowReading, 0, len(r.dataflows))
		for _, d := range r.dataflows {
			if d.exec != nil && !d.object.Rooted() {
				reading.Dataflows = append(reading.Dataflows, d.measure())
			}
		}
		return nil
	})
	return reading, err
}

func (d *dataflow) measure() DataflowReading {
	r, g := d.runtime, &d.gauge
	reading := DataflowReading{
		Object: d.object, Label: r.catalog.Label(d.object), Roots: d.roots, Backfilling: d.backfilling(), CatchingUp: g.catchingUp,
		Spells: g.spells, Arrived: g.arrived, Delays: g.delays, Outbox: d.sink != nil,
		Direct: slices.ContainsFunc(d.inputs, func(in *input) bool { s := r.sources[in.changes()]; return s != nil && s.reader != nil }),
	}
	if *g = (gauge{}); d.sink != nil {
		reading.Delays, reading.Waited = d.sink.transit.take()
	}
	return reading
}

// AwaitEpoch returns once an epoch has run since the last reading.
func (r *Runtime) AwaitEpoch(ctx context.Context) error {
	return r.await(ctx, func() (bool, error) { return r.measuredEpochs > 0, nil })
}

// Given counts the changes that some dataflows have given.
func (r *Runtime) Given(ctx context.Context, ids ...plan.ID) (rows int64, err error) {
	err = r.do(ctx, func() error {
		for _, id := range ids {
			if d := r.dataflow(id); d != nil {
				rows += d.progress.value.Rows
			}
		}
		return nil
	})
	return rows, err
}
