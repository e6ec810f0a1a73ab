package flow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/exec"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// dataflow is the running plan of a view, sink, model or fragment.
type dataflow struct {
	runtime  *Runtime
	object   *catalog.Object
	progress durable[dataflowProgress]
	// life ends if the dataflow is interrupted.
	life context.Context
	// exec is nil once the dataflow has failed or been dropped.
	exec   *exec.Dataflow
	inputs []*input
	sides  []exec.SharableSide
	// primed is set once the operators have been told the watermarks in this process.
	primed     bool
	backfilled bool
	// tuning has its own settings, pinned or tuned. roots are those of a DataflowReading.
	tuning catalog.Tuning
	roots  []plan.ID
	gauge  gauge

	// Where the result goes. A blackhole has none of these.
	view     *relation
	sink     *sink
	model    *exec.Model
	shipment *shipment
	// taps follow a sink.
	taps audience
}

type dataflowProgress struct {
	Inputs []inputProgress
	// Started is set after the first epoch.
	Started bool
	// Rows counts the changes that the plan has given.
	Rows int64
	// Now is the time of the last epoch. It never falls, whatever the wall clock does.
	Now int64 `json:",omitempty"`
	// Copied is set once the copy of a model has been filled.
	Copied bool `json:",omitempty"`
	// Homes says where the sides of its joins are stored that may be shared.
	Homes map[exec.Side]plan.ID `json:",omitempty"`
	// Failure is what stopped the dataflow for good.
	Failure *sqlerr.Error `json:",omitempty"`
}

func (r *Runtime) execConfig(model func(plan.ID) *exec.Model) exec.Config {
	return exec.Config{Workers: r.config.Workers, BatchRows: r.config.BatchRows, BufferBytes: max(r.config.Memory/4, 256<<20), Model: model}
}

func (r *Runtime) startDataflow(o *catalog.Object) (err error) {
	d := &dataflow{runtime: r, object: o, view: r.relations[o.ID], life: r.interrupters.register(r.life, o.ID)}
	r.dataflows = append(r.dataflows, d)
	r.startRationing()
	p, tail := o.Plan, (*plan.Plan)(nil)
	if o.Rooted() {
		p = plan.Idle()
	} else if o.Kind == catalog.Fragment {
		p, tail = p.SplitPartial()
	}
	var initial dataflowProgress
	for i := range p.Inputs {
		in := r.newInput(d, i)
		d.inputs = append(d.inputs, in)
		read := r.catalog.Get(o.Plan.Inputs[i].Relation)
		skipped := read.AppendOnly() && (o.FromNow || read.Connector != nil && read.Connector.Fleeting)
		// Nodes replay their own shares.
		initial.Inputs = append(initial.Inputs, inputProgress{Live: in.fragment != nil || skipped, Watermark: plan.Beginning})
	}
	if err := d.progress.open(r, state.ProgressKey(o.Home(), "dataflow"), initial); err != nil {
		return err
	}
	switch {
	case o.Kind == catalog.Model:
		err = d.startModel()
	case o.Kind == catalog.Fragment:
		d.shipment, err = r.openShipment(o, o.Fields, tail)
	case o.Connector != nil && !o.Rooted():
		d.sink, err = r.startSink(o)
	}
	if err != nil || d.progress.value.Failure != nil {
		d.inputs = nil
		return err
	}
	if err := d.findHomes(p); err != nil {
		return err
	}
	config := r.execConfig(r.model)
	config.Gate = &r.gate
	config.Store, config.ID, config.Homes, r.commons.stale = r.store, o.Home(), d.progress.value.Homes, true
	d.exec, err = exec.New(p, config)
	return err
}

// startModel opens a model. One that a node trains is copied to the server, unless that would
// take rows there which must stay.
func (d *dataflow) startModel() (err error) {
	r, o := d.runtime, d.object
	if d.model, err = exec.OpenModel(r.store, o.ID, *o.Training); err != nil || r.uplink == nil || o.Original != nil {
		return err
	}
	s, err := r.openShipment(o, exec.ModelCopyFields, nil)
	if err == nil && (!o.Resident || !d.model.KeepsRows()) {
		s.model = d.model.Follow()
	}
	return err
}

// takeHistory moves replayed rows into an epoch, and reports whether the
// dataflow needs one whatever else there is.
func (d *dataflow) takeHistory(w *work) bool {
	needed := d.exec != nil && !d.primed || d.overdue(w.now)
	for _, in := range d.inputs {
		if !in.progress().Live {
			needed = in.relation != nil || in.takeReplay(w) || needed
		}
	}
	return needed
}

// run takes the dataflow through an epoch. Only a failure of the store is returned.
func (d *dataflow) run(w *work) error {
	if d.exec == nil || d.primed && !d.overdue(w.now) && !slices.ContainsFunc(d.inputs, func(in *input) bool { return in.active(w) }) {
		return nil
	}
	began := time.Now()
	defer d.gauge.spent(began)
	if d.backfilling() || slices.ContainsFunc(d.inputs, func(in *input) bool { return w.backlogged[in.changes()] }) {
		w.backlogged[d.object.ID], d.gauge.catchingUp = true, true
	}
	progress := d.progress.change()
	progress.Now = max(progress.Now, w.now)
	e := exec.Epoch{First: !progress.Started, Lasting: true, Now: progress.Now, Parallelism: d.tuning.Parallelism}
	if d.shipment != nil {
		e.Sent = d.shipment.sent
	}
	for _, in := range d.inputs {
		feed, err := in.feed(w)
		if err != nil {
			return err
		}
		e.Inputs = append(e.Inputs, feed)
		rows := 0
		for _, b := range feed.Batches {
			rows += b.Rows
		}
		if d.gauge.epoch.Rows += rows; in.source != nil || !feed.Live {
			w.took = max(w.took, rows)
		}
	}
	// Stored rows come in no order of time, and a stream must not close its
	// windows against half a table. So time stands still until they are all in.
	if slices.ContainsFunc(d.inputs, func(in *input) bool { return in.relation != nil && !in.progress().Live }) {
		for i := range e.Inputs {
			e.Inputs[i].Watermarks = nil
		}
	}
	d.runtime.watch(d.object, began)
	out, err := d.exec.Run(d.life, e)
	d.runtime.watch(nil, began)
	if err != nil && d.life.Err() != nil {
		if d.runtime.life.Err() != nil {
			return err
		}
		err = context.Cause(d.life)
	}
	if err != nil {
		return d.fail(err)
	}
	progress.Started, d.primed, w.bytes = true, true, w.bytes+out.Bytes
	d.gauge.epoch.Epochs, d.gauge.epoch.Sharing = 1, out.Sharing
	for _, b := range out.Batches {
		progress.Rows += int64(b.Rows)
	}
	for _, f := range out.Failures {
		record := rowAsRecord(fmt.Sprintf("epoch %d", d.runtime.epoch), f.Fields, f.Row, 0)
		if !d.object.Transient || d.object.Successor {
			d.runtime.appendLetter(w.deadLetters(), letter{source: d.object, Record: record, reason: failed, detail: f.Err.Error()})
		} else if d.exec != nil {
			_ = d.fail(sqlerr.From(f.Err)) // a subscriber is there to be told
		}
	}
	if d.exec == nil {
		return nil
	}
	return d.deliver(w, e, out.Batches)
}

func (d *dataflow) deliver(w *work, e exec.Epoch, batches []*column.Batch) error {
	switch {
	case d.view != nil:
		if d.view.apply(batches); !w.backlogged[d.object.ID] {
			d.view.count(batches)
		}
		marks := d.exec.Watermarks()
		if len(batches) > 0 || !slices.Equal(marks, d.view.progress.value.Watermarks) {
			d.view.promise(marks)
			w.add(d.object.ID, batches...)
		}
	case d.object.Kind == catalog.Sink:
		if d.taps.tell(d.runtime.epoch, batches); d.sink != nil {
			d.followOutput(w, len(batches))
			d.sink.enqueue(batches)
		}
	case d.model != nil:
		d.model.Stage(batches, e)
		if live, _ := d.caughtUp(); live && d.model.HoldsWaits() {
			d.primed = false // the history is in, and one more epoch ends the waits that are over
		}
	case d.shipment != nil:
		if w.backlogged[d.object.ID] && len(batches) > 0 {
			d.shipment.counts.Backfills++
		}
		if err := d.shipment.add(batches, d.inputs[0].progress().Watermark); err != nil {
			return d.fail(err)
		}
	}
	return nil
}

// learn ends an epoch for a model, after all views have used it.
func (d *dataflow) learn() error {
	if d.model == nil || d.exec == nil {
		return nil
	}
	if d.gauge.epoch.Epochs > 0 {
		defer d.gauge.spent(time.Now())
	}
	if err := d.model.Learn(); err != nil {
		return d.fail(err)
	}
	return nil
}

// fail stops the dataflow and those that depend on it, for good, if the fault is
// its own. Its state is half changed, and the same input would fail it again.
// Any other fault is the store's, and is returned.
func (d *dataflow) fail(err error) error {
	if _, own := errors.AsType[*sqlerr.Error](err); !own {
		return err
	}
	r, cause := d.runtime, sqlerr.From(err)
	if !d.object.Transient {
		r.config.Log.Error("a dataflow has failed", "name", d.object.Name, "cause", cause, "detail", cause.Detail)
		cause = sqlerr.From(fmt.Errorf("%s %q has failed: %w", d.object.Kind, d.object.Name, cause))
	}
	for _, o := range append(r.catalog.Dependants(d.object.ID), d.object) {
		victim := r.dataflow(o.ID)
		if victim == nil {
			continue // a plain view
		}
		victim.abandon(cause)
		for _, id := range o.Parts() {
			if feed := r.dataflow(id); feed != nil {
				feed.abandon(cause)
			}
		}
		if victim.view != nil {
			victim.view.endSubscriptions(cause)
		}
	}
	return nil
}

func (d *dataflow) abandon(cause *sqlerr.Error) {
	for _, in := range d.inputs {
		in.stopReplay()
	}
	d.taps.end(cause)
	d.progress.change().Failure = cause
	d.exec, d.inputs, d.runtime.commons.stale = nil, nil, true
}

// halt stops a dataflow that is being dropped.
func (d *dataflow) halt(cause *sqlerr.Error) {
	d.abandon(cause)
	d.runtime.interrupters.interrupt(d.object.ID)
	if d.sink != nil {
		d.sink.stop(cause)
	}
}

// caughtUp reports whether the dataflow has read all history, or why it cannot.
func (d *dataflow) caughtUp() (bool, error) {
	if failure := d.progress.value.Failure; failure != nil {
		return false, failure
	}
	live := d.progress.value.Started
	for _, in := range d.inputs {
		if in.replay != nil && in.replay.reader.err() != nil {
			return false, in.replay.reader.err()
		}
		live = live && in.progress().Live
	}
	return live, nil
}

// usable returns why the dataflow's result cannot be read, if it cannot.
func (d *dataflow) usable() error {
	live, err := d.caughtUp()
	if err == nil && !live {
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s %q is still reading its history", d.object.Kind, d.object.Name).
			WithHint("FLUSH waits for it, and hw.views shows its progress.")
	}
	return err
}

func (d *dataflow) caches() []state.Cache {
	if d.exec == nil {
		return nil
	}
	caches := d.exec.Caches()
	if d.model != nil {
		caches = append(caches, d.model)
	}
	for i, cache := range caches {
		caches[i] = guardedCache{owner: d, cache: cache}
	}
	return caches
}
