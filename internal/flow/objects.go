package flow

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// Create gives an object its ID and adds it. It returns once the object has
// caught up with the history of its inputs and, unless it is transient, is
// durable. If it fails or ctx ends, the object is dropped again.
//
// backfilled reports whether there was any history.
func (r *Runtime) Create(ctx context.Context, o *catalog.Object) (backfilled bool, err error) {
	if err := r.store.Full(); err != nil {
		return false, err
	}
	all, err := r.number(o)
	if err != nil {
		return false, err
	}
	var started []*dataflow
	if err := r.do(ctx, func() (err error) { started, err = r.addAll(all); return err }); err != nil {
		return false, err
	}
	for i := 0; i < len(started) && err == nil; i++ {
		d := started[i]
		spare := context.AfterFunc(ctx, func() { r.interrupters.interrupt(d.object.ID) })
		err = r.awaitInput(ctx, func() (bool, error) {
			backfilled = backfilled || d.backfilled
			return d.caughtUp()
		})
		if !spare() {
			err = ctx.Err()
		}
	}
	if err != nil {
		return false, errors.Join(err, r.Abandon(o.ID))
	}
	if o.Transient {
		return backfilled, nil
	}
	return backfilled, r.Checkpoint(context.Background())
}

// number gives IDs to a new object and to its parts, and returns them all, the parts first.
func (r *Runtime) number(o *catalog.Object) (all []*catalog.Object, err error) {
	all, o.NewParts = append(o.NewParts, o), nil //nolint:gocritic // the parts move
	for _, next := range all {
		if next.ID, err = r.newID(next.IDs()); err != nil {
			return nil, err
		}
		if next != o {
			o.Job.Parts = append(o.Job.Parts, next.ID)
		}
	}
	for i := 0; o.Job != nil && i < len(o.Plan.Inputs); i++ {
		if in := &o.Plan.Inputs[i]; in.Relation == catalog.GivenID {
			in.Relation = o.Job.Parts[0]
		}
	}
	return all, nil
}

// addAll adds some new objects, or none, and returns their dataflows.
func (r *Runtime) addAll(objects []*catalog.Object) (started []*dataflow, err error) {
	defer r.changedCatalog()
	for i, o := range objects {
		if err = r.checkNew(o); err == nil {
			err = r.add(o)
		}
		if err != nil {
			for _, added := range objects[:i] {
				r.remove(added)
			}
			return nil, err
		}
		if d := r.dataflow(o.ID); d != nil {
			started = append(started, d)
		}
	}
	return started, nil
}

// newID returns the first of n IDs that no object has had.
func (r *Runtime) newID(n int) (plan.ID, error) {
	first, err := r.ids.Take(uint64(n))
	return catalog.FirstUserID + plan.ID(first), err
}

func (r *Runtime) checkNew(o *catalog.Object) error {
	if o.Named() && r.catalog.At(o.Address()) != nil {
		return o.Duplicate()
	}
	if r.catalog.Lacks(o) {
		return sqlerr.New(sqlerr.UndefinedTable, "something that the statement names has been dropped, or is not yet committed")
	}
	if err := checkUses(r.catalog, o); err != nil || o.Plan == nil {
		return err
	}
	for _, id := range o.Plan.Dependencies() {
		if d := r.dataflow(id); d != nil {
			if err := d.usable(); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkUses demands that nothing that an object was planned on has been changed since.
func checkUses(c *catalog.Catalog, o *catalog.Object) error {
	for _, u := range o.Uses {
		if used := c.Get(u.ID); used != nil && used.Revision > u.Revision {
			return changedMeanwhile(used)
		}
	}
	return nil
}

// Abandon removes an object that Create has made, if it still exists, with all that depends on it.
func (r *Runtime) Abandon(id plan.ID) error {
	durable := false
	defer time.AfterFunc(dropPatience, func() { r.interrupters.interrupt(id) }).Stop()
	err := r.do(context.Background(), func() error {
		if o := r.catalog.Get(id); o != nil {
			for _, doomed := range append(r.catalog.Dependants(id), o) {
				if doomed.Part {
					continue // it goes with its view
				}
				durable = durable || !doomed.Transient
				r.remove(doomed)
				r.removeParts(doomed)
			}
			r.changedCatalog()
		}
		return nil
	})
	if err != nil || !durable {
		return err
	}
	return r.Checkpoint(context.Background())
}

func (r *Runtime) add(o *catalog.Object) error {
	if err := r.start(o); err != nil {
		r.halt(o)
		return err
	}
	r.record(o)
	return nil
}

// record puts an object in the catalog, and in the next checkpoint.
func (r *Runtime) record(o *catalog.Object) {
	r.catalog = r.catalog.With(o)
	r.checkpoints.created = append(r.checkpoints.created, o)
	r.checkpoints.noteDefinition(o)
}

func (r *Runtime) remove(o *catalog.Object) {
	r.halt(o)
	r.catalog = r.catalog.Without(o.ID)
	r.checkpoints.drop(o)
	r.checkpoints.noteDefinition(o)
}

// removeParts removes those that a view, which is gone, has left.
func (r *Runtime) removeParts(view *catalog.Object) {
	for _, id := range view.Parts() {
		if part := r.catalog.Get(id); part != nil {
			r.remove(part)
		}
	}
}

func (r *Runtime) changedCatalog() {
	r.enlistOrigins()
	r.adjustReaders()
	r.publish()
}

// start makes the running form of an object, from whatever the store has of it.
func (r *Runtime) start(o *catalog.Object) error {
	if o.Stored() || o == catalog.PushKeys {
		if err := r.startRelation(o); err != nil {
			return err
		}
	}
	switch {
	case o.Kind == catalog.Source:
		return r.startSource(o)
	case o.Kind == catalog.Index:
		return r.startIndex(o)
	case o.Plan != nil:
		return r.startDataflow(o)
	}
	return nil
}

// halt undoes start.
func (r *Runtime) halt(o *catalog.Object) {
	gone := sqlerr.New(sqlerr.UndefinedTable, "%s %q was dropped", o.Kind, o.Name)
	if o.Transient {
		gone = sqlerr.New(sqlerr.UndefinedTable, "a relation that the subscription reads was dropped")
	}
	if s := r.sources[o.ID]; s != nil {
		s.disconnect()
	}
	if d := r.dataflow(o.ID); d != nil {
		d.halt(gone)
	}
	if rel := r.relations[o.ID]; rel != nil {
		rel.endSubscriptions(gone)
	}
	if r.uplink != nil {
		r.uplink.close(o.ID)
	}
	r.haltIndex(o.ID)
	delete(r.sources, o.ID)
	delete(r.relations, o.ID)
	r.dataflows = slices.DeleteFunc(r.dataflows, func(d *dataflow) bool { return d.object.ID == o.ID })
}

// dataflow returns the running plan of an object, or nil.
func (r *Runtime) dataflow(id plan.ID) *dataflow {
	if i := slices.IndexFunc(r.dataflows, func(d *dataflow) bool { return d.object.ID == id }); i >= 0 {
		return r.dataflows[i]
	}
	return nil
}

// Fail stops a view for good.
func (r *Runtime) Fail(ctx context.Context, id plan.ID, cause *sqlerr.Error) error {
	return r.do(ctx, func() error {
		r.failBetween(r.dataflow(id), cause)
		return nil
	})
}

// Failure returns what has stopped a view for good, or nil.
func (r *Runtime) Failure(ctx context.Context, id plan.ID) (cause *sqlerr.Error, err error) {
	err = r.do(ctx, func() error {
		if d := r.dataflow(id); d != nil {
			cause = d.progress.value.Failure
		}
		return nil
	})
	return cause, err
}

// failBetween stops a dataflow, if it runs, outside an epoch.
func (r *Runtime) failBetween(d *dataflow, cause *sqlerr.Error) {
	if d != nil && d.exec != nil {
		_ = d.fail(cause) // the fault is the dataflow's own
		r.checkpoints.dirty = true
		r.publish()
	}
}
