package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// Replace builds a view beside an old one, and then gives it that one's ID and name, in
// one epoch and one checkpoint. Whatever reads the old view is sent the difference.
// Until then the new one is transient, so a crash or a failure leaves the old.
//
// await is called before the switch. It returns once the new view has the history that
// its edge nodes, or its job, must give it.
func (r *Runtime) Replace(ctx context.Context, old, next *catalog.Object, await func() error) (backfilled bool, err error) {
	next.Transient, next.Successor = true, true
	if err := r.do(ctx, func() error { return r.checkSuccessor(old, next) }); err != nil {
		return false, err
	}
	if backfilled, err = r.Create(ctx, next); err != nil {
		return false, err
	}
	if next.ReadsNodes() || next.Job != nil {
		if err = r.Checkpoint(ctx); err == nil { // nodes and engines hear only of what is durable
			err = await()
		}
	}
	if err == nil {
		err = r.do(ctx, func() error { return r.succeed(old, next) })
	}
	if err != nil {
		return false, errors.Join(err, r.Abandon(next.ID))
	}
	return backfilled, r.Checkpoint(context.Background())
}

// CheckSeamless demands what a replacement needs that nobody has asked for. No durable subscriber
// may lose its place, and the new view's feeds, so far as they exist, must have found all history.
func (r *Runtime) CheckSeamless(ctx context.Context, old, next *catalog.Object) error {
	return r.do(ctx, func() error {
		if rel := r.relations[old.ID]; rel != nil && rel.log != nil {
			return sqlerr.New(sqlerr.ObjectInUse, "its durable subscribers would have to start again")
		}
		for _, d := range r.dataflows {
			for _, in := range d.inputs {
				if in.lost > 0 && slices.Contains(next.Parts(), d.object.ID) {
					return sqlerr.New(sqlerr.ObjectNotInRequiredState, "source %q no longer has %d of the rows that were read of it", in.source.object.Name, in.lost)
				}
			}
		}
		return nil
	})
}

func cannotReplace(old, dependant *catalog.Object, format string, args ...any) error {
	return sqlerr.New(sqlerr.DependentObjectsExist, "cannot replace %q: %s %q %s", old.Name, dependant.Kind, dependant.Name, fmt.Sprintf(format, args...)).
		WithHint("Drop what depends on the view and create it again afterwards, or give the new view another name.")
}

func keepsColumns(old, next *catalog.Object) bool {
	return len(next.Fields) >= len(old.Fields) && slices.Equal(types.Of(old.Fields), types.Of(next.Fields[:len(old.Fields)]))
}

// checkSuccessor demands that a new view's plan promises all that the old one's dependants were planned on.
func (r *Runtime) checkSuccessor(old, next *catalog.Object) error {
	if r.catalog.Get(old.ID) != old {
		return changedMeanwhile(old)
	}
	if dependants := r.catalog.Dependants(old.ID); len(dependants) > 0 && !keepsColumns(old, next) {
		return cannotReplace(old, dependants[0], "needs its columns to stay first, with the same types")
	}
	for _, o := range r.catalog.Dependants(old.ID) {
		if o.Rooted() && r.catalog.FedByNodes(old) && slices.ContainsFunc(o.Uses, func(u catalog.Use) bool { return u.ID == old.ID }) {
			return cannotReplace(old, o, "runs its query on edge nodes")
		}
	}
	for _, in := range r.readersOf(old.ID) {
		reader := in.dataflow.object
		if old.AppendOnly() && !next.AppendOnly() {
			return cannotReplace(old, reader, "needs it to stay append-only")
		}
		for c, read := range in.wanted {
			if read && old.HasWatermark(c) && !keepsTime(old.Plan.Times, next.Plan.Times, c) {
				return cannotReplace(old, reader, "needs the watermark of column %q", old.Fields[c].Name)
			}
		}
	}
	return checkAcyclic(r.catalog, old.ID, next)
}

// keepsTime reports whether a column still has a watermark, and lies as far as before
// from the columns that it was tied to.
func keepsTime(old, next []plan.Time, c int) bool {
	for other, t := range old {
		tied := len(t.Clock) > 0 && t.Base == old[c].Base
		if tied && (next[other].Base != next[c].Base || next[other].Offset-next[c].Offset != t.Offset-old[c].Offset) {
			return false
		}
	}
	return len(next[c].Clock) > 0
}

// succeed makes the switch. The new view's rows and state stay where they were built.
func (r *Runtime) succeed(old, built *catalog.Object) error {
	d, outgoing := r.dataflow(built.ID), r.relations[old.ID]
	if d == nil {
		return sqlerr.New(sqlerr.UndefinedTable, "a relation that the query reads has just been dropped")
	}
	for _, err := range []error{d.usable(), r.checkSuccessor(old, built)} {
		if err != nil {
			return err
		}
	}
	difference, err := r.handover(outgoing, d.view)
	if err != nil {
		return err
	}
	next := *built
	next.ID, next.Place, next.Revision, next.Transient, next.Successor = old.ID, built.ID, old.Revision+1, false, false
	outgoing.endLog("replaced")
	if keepsColumns(old, built) {
		d.view.subscriptions, outgoing.subscriptions = outgoing.subscriptions, nil
	}
	outgoing.endSubscriptions(sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s %q was replaced by one with other columns", old.Kind, old.Name))
	r.halt(old)
	for _, in := range r.readersOf(old.ID) {
		in.relation = d.view
	}
	r.interrupters.interrupt(built.ID)
	delete(r.relations, built.ID)
	d.object, d.life, r.relations[old.ID] = &next, r.interrupters.register(r.life, old.ID), d.view
	r.catalog = r.catalog.Without(built.ID)
	r.checkpoints.dropped = append(r.checkpoints.dropped, built.ID)
	r.checkpoints.erased = append(r.checkpoints.erased, old.Home())
	r.redefine(&next)
	r.removeParts(old)
	w := newWork()
	w.replaced = old.ID
	w.add(old.ID, difference...)
	if err := cmp.Or(r.rebuildIndexes(old.ID), r.runEpoch(w)); err != nil {
		r.stop(err)
		return err
	}
	r.changedCatalog()
	return nil
}

// handover returns the changes that take the readers of one view to the rows of
// another, unless that would break a promise on which they have acted.
func (r *Runtime) handover(from, to *relation) (difference []*column.Batch, err error) {
	old, next, readers := from.object, to.object, r.readersOf(from.object.ID)
	if len(readers) == 0 && (len(from.subscriptions) == 0 || !keepsColumns(old, next)) {
		return nil, nil
	}
	if err := r.checkSettled(old); err != nil {
		return nil, err
	}
	// A stream that starts from now simply goes on where the old one stops.
	if !next.FromNow || !old.AppendOnly() {
		if difference, err = from.differenceTo(to); err != nil {
			return nil, err
		}
	}
	for _, in := range readers {
		reader := in.dataflow.object
		if old.AppendOnly() && len(difference) > 0 && difference[0].Weight(0) < 0 {
			return nil, cannotReplace(old, reader, "cannot take back rows, and the new query lacks some of the old ones")
		}
		if keep := old.Retain; keep != nil && !next.AppendOnly() && to.progress.value.Watermarks[keep.Column] < from.progress.value.Retained.Floor {
			return nil, cannotReplace(old, reader, "holds forgotten rows of times that the new query may still change")
		}
		for c, promised := range from.progress.value.Watermarks {
			if !r.actsOn(in, c) {
				continue
			}
			early := func(b *column.Batch) bool { return slices.Min(b.Columns[c].Ints) < promised }
			if to.progress.value.Watermarks[c] < promised || slices.ContainsFunc(difference, early) {
				return nil, cannotReplace(old, reader, "has closed times of column %q in which the new query differs", old.Fields[c].Name)
			}
		}
	}
	return difference, nil
}

// actsOn reports whether an input's dataflow, or one downstream, frees state or forgets
// rows by the watermark of one of the input's columns.
func (r *Runtime) actsOn(in *input, col int) bool {
	o := in.dataflow.object
	follows := func(clock plan.Clock) bool {
		return slices.ContainsFunc(clock, func(t plan.Term) bool { return t.Input == in.index && t.Column == col })
	}
	for c, t := range o.Plan.Times {
		downstream := func(next *input) bool { return r.actsOn(next, c) }
		if follows(t.Clock) && (o.Retain != nil && o.Retain.Column == c || slices.ContainsFunc(r.readersOf(o.ID), downstream)) {
			return true
		}
	}
	return slices.ContainsFunc(o.Plan.Nodes, func(n plan.Node) bool { return follows(n.Clock()) })
}

// differenceTo returns the changes, deletions first and in this view's columns, that
// turn its rows into another's. Times that either has forgotten are left alone.
func (rel *relation) differenceTo(other *relation) ([]*column.Batch, error) {
	width := len(rel.object.Fields)
	if keep := other.object.Retain; keep != nil && keep.Column >= width {
		return nil, sqlerr.Unsupported("retain by a new column of a view that is being read", "Replace the view twice: first add the column, then the option.")
	}
	var changes []state.Change
	size := 0
	for sign, side := range map[int64]*relation{-1: rel, 1: other} {
		err := side.each(nil, func(c state.Change) bool {
			row := column.SkipValues(c.Row, keyValues(side.object))
			if !rel.hasForgotten(row) && !other.hasForgotten(row) {
				row = slices.Clone(row[:len(row)-len(column.SkipValues(row, width))])
				changes, size = append(changes, state.Change{Row: row, Weight: sign * c.Weight}), size+len(row)
			}
			return size <= mostRewrittenBytes
		})
		if err != nil {
			return nil, err
		}
	}
	if size > mostRewrittenBytes {
		return nil, sqlerr.Unsupported("replacing a view of more than about 256 MiB while it is being read", "Drop what depends on it first.")
	}
	return rel.asBatches(changes), nil
}

// asBatches returns the net of some changes to rows without keys, deletions first.
func (rel *relation) asBatches(changes []state.Change) []*column.Batch {
	changes = state.Net(changes)
	slices.SortStableFunc(changes, func(a, b state.Change) int { return int(min(max(a.Weight, -1), 1) - min(max(b.Weight, -1), 1)) })
	var batches []*column.Batch
	for _, c := range changes {
		copies, weight := int64(1), c.Weight
		if rel.object.AppendOnly() && weight > 0 {
			copies, weight = weight, 1
		}
		for range copies {
			if len(batches) == 0 || batches[len(batches)-1].Rows >= rel.runtime.config.BatchRows {
				batches = append(batches, newBatch(rel.object, nil))
			}
			b := batches[len(batches)-1]
			column.DecodeRow(b.Columns, c.Row)
			b.EndRow(weight)
		}
	}
	return batches
}
