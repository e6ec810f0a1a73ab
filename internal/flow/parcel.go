package flow

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// Parcel is the effect of some entries of some lanes, for a span of keys. It names those
// entries, so nodes on the way may merge or join them and need remember nothing.
type Parcel struct {
	Covers []Cover
	// Rows and Letters may be nil.
	Rows, Letters *column.Batch
}

// Cover is the entries of one lane after After, up to Last.
type Cover struct {
	Node        string
	Lane        plan.ID
	After, Last uint64
	// Watermark is that of the last entry, and Born that of the first with rows, or 0.
	Watermark, Born int64
}

// Inlet is one way by which parcels reach an intake.
type Inlet struct {
	// Life ends the inlet. Parcels that are then still queued are dropped.
	Life   context.Context
	Intake plan.ID
	Keys   Span
	// Course is set if the rows are the states that a node has learned in it.
	Course *Course
	// Fail must end Life. It is called if a parcel does not go on from where its lanes stand.
	Fail func(error)
}

type delivery struct {
	*Inlet
	Parcel
	queued time.Time
}

// Receive queues a parcel for an epoch, which takes it whole or not at all.
func (r *Runtime) Receive(in *Inlet, p Parcel) error {
	return send(in.Life, r, r.parcels, delivery{in, p, time.Now()})
}

// FailIntake stops the dataflow behind an intake for good.
func (r *Runtime) FailIntake(ctx context.Context, id plan.ID, cause *sqlerr.Error) error {
	return r.do(ctx, func() error {
		r.failBetween(r.laneOwners()[id], cause)
		return nil
	})
}

// AwaitApplied returns once entries of a node's lanes are in every view. It does not wait for a
// lane that is gone, or that excused says is held up.
func (r *Runtime) AwaitApplied(ctx context.Context, node string, last map[plan.ID]uint64, excused func(plan.ID) bool) error {
	return r.awaitInput(ctx, func() (bool, error) {
		o := r.origins[node]
		for id, entry := range last {
			if o == nil || o.value.Lanes[id].least().Entry >= entry || excused(id) {
				continue
			}
			if d, open := r.laneOwners()[id]; open && (d == nil || d.exec != nil) {
				return false, nil
			}
		}
		return true, nil
	})
}

// takeParcels gives an epoch about as many rows as a source may, so that a fleet which catches up
// does not keep all else waiting.
func (r *Runtime) takeParcels(w *work) error {
	if len(r.parcels) == 0 {
		return nil
	}
	owners := r.laneOwners()
	for left, rows := len(r.parcels), 0; left > 0 && rows < r.usualBatch(); left-- {
		p := <-r.parcels
		d, open := owners[p.Intake]
		if !open || p.Life.Err() != nil {
			continue
		}
		if err := r.checkNext(p); err != nil {
			p.Fail(err)
			continue
		}
		for _, c := range p.Covers {
			lanes := r.origins[c.Node].change().Lanes
			lanes[c.Lane] = lanes[c.Lane].raised(p.Keys, c.Last, c.Watermark)
			w.add(c.Lane)
		}
		if p.Rows != nil {
			rows += p.Rows.Rows
		}
		if p.Letters != nil {
			w.add(catalog.DeadLetters.ID, p.Letters)
		}
		if err := d.receive(w, p); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runtime) checkNext(p delivery) error {
	for _, c := range p.Covers {
		o := r.origins[c.Node]
		if o == nil {
			return fmt.Errorf("rows came of node %q, which has been dropped", c.Node)
		}
		if least, _ := o.value.Lanes[c.Lane].Within(p.Keys); least.Entry != c.After {
			return fmt.Errorf("rows of node %q came out of turn: after entry %d, where the server is at %d", c.Node, c.After, least.Entry)
		}
	}
	return r.checkRevision(p.Course)
}

// receive gives a parcel's rows to an epoch. d is nil for the dead letters.
func (d *dataflow) receive(w *work, p delivery) error {
	rows := p.Rows
	if d != nil {
		if at := slices.IndexFunc(d.inputs, func(in *input) bool { return in.changes() == p.Intake }); at >= 0 {
			rows = d.inputs[at].onTime(w, p.Parcel)
		}
	}
	switch {
	case rows == nil:
	case d == nil || !d.object.Rooted() && p.Course == nil:
		w.add(p.Intake, rows)
		w.arrive(p.Intake, p.queued, rows.Rows)
	case d.exec != nil:
		if err := d.model.Install([]*column.Batch{rows}, false); err != nil {
			return d.fail(err)
		}
	}
	return nil
}
