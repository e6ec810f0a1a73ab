package flow

import (
	"context"
	"slices"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// mostRewrittenBytes bounds the rows that ADD COLUMN or a replacement goes through in
// memory, while no epoch runs.
const mostRewrittenBytes = 512 << 20

// Widen durably turns a table or source into next, which has its ID and more columns.
func (r *Runtime) Widen(ctx context.Context, old, next *catalog.Object) error {
	err := r.do(ctx, func() error {
		if r.catalog.Get(old.ID) != old {
			return changedMeanwhile(old)
		}
		if err := r.store.Full(); err != nil {
			return err
		}
		err := r.widen(old, next)
		if err == nil {
			r.redefine(next)
			r.changedCatalog()
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.Checkpoint(context.Background())
}

func changedMeanwhile(o *catalog.Object) error {
	return sqlerr.New(sqlerr.SerializationFailure, "%s %q has just been changed by another session", o.Kind, o.Name).
		WithHint("Run the statement or transaction again.")
}

// redefine puts an object in the place of the one with its ID, in the catalog and in
// everything that runs.
func (r *Runtime) redefine(o *catalog.Object) {
	old := r.catalog.Get(o.ID)
	if r.record(o); old != nil && old.Value != o.Value {
		r.reconnect(o.ID)
	}
	if rel := r.relations[o.ID]; rel != nil {
		rel.object = o
	}
	if x := r.indexes[o.ID]; x != nil {
		x.object = o
	}
	if s := r.sources[o.ID]; s != nil {
		s.stopReading()
		s.become(o, s.connector)
	}
	if d := r.dataflow(o.ID); d != nil {
		if d.object = o; d.sink != nil {
			d.sink.object.Store(o)
		}
		d.configureModel()
	}
	for _, in := range r.readersOf(o.ID) {
		in.wanted = resizedTo(in.wanted, len(o.Fields))
	}
	place := map[plan.ID]int{}
	for i, each := range r.catalog.Objects() {
		place[each.ID] = i
	}
	slices.SortFunc(r.dataflows, func(a, b *dataflow) int { return place[a.object.ID] - place[b.object.ID] })
}

// readersOf returns the inputs through which running dataflows read a relation.
func (r *Runtime) readersOf(id plan.ID) []*input {
	var readers []*input
	for _, d := range r.dataflows {
		for _, in := range d.inputs {
			if in.changes() == id {
				readers = append(readers, in)
			}
		}
	}
	return readers
}

// checkSettled demands that nothing is halfway through the history of a relation.
func (r *Runtime) checkSettled(o *catalog.Object) error {
	for _, in := range r.readersOf(o.ID) {
		if reader := in.dataflow.object; !in.progress().Live {
			return sqlerr.New(sqlerr.ObjectInUse, "%s %q is still reading the history of %q", reader.Kind, reader.Name, o.Name).
				WithHint("FLUSH waits for it.")
		}
	}
	return nil
}

// checkAcyclic demands that next, which is to take the place of an object, does not need that object.
func checkAcyclic(c *catalog.Catalog, id plan.ID, next *catalog.Object) error {
	for _, o := range append(c.Dependants(id), c.Get(id)) {
		if slices.Contains(next.Dependencies(), o.ID) {
			return sqlerr.New(sqlerr.InvalidObjectDefinition, "%s %q would depend on itself", next.Kind, next.Name)
		}
	}
	return nil
}

// widen readies a table or source for its added columns.
func (r *Runtime) widen(old, next *catalog.Object) error {
	if err := r.checkSettled(old); err != nil {
		return err
	}
	if s := r.sources[old.ID]; s != nil {
		connector, err := r.newConnector(next)
		if err != nil {
			return err
		}
		s.connect(next)
		return connector.Close()
	}
	for _, in := range r.readersOf(old.ID) {
		if old.RowNumbers && in.wanted[old.Key[0]] {
			return sqlerr.Unsupported("adding a column to a table whose rows a view tells apart by their numbers", "Drop "+in.dataflow.object.Name+" first.")
		}
	}
	return r.relations[old.ID].widen(next)
}

// widen stores every row of a table again with the defaults of its new columns, in an
// epoch that no dataflow hears of. One checkpoint then holds the rows and the new
// definition, and drops the log of the narrower writes.
func (rel *relation) widen(next *catalog.Object) (err error) {
	r, old := rel.runtime, rel.object
	var added []byte
	for c := len(old.Visible()); c < len(next.Visible()); c++ {
		value := next.Rules[c].Default
		if value == nil {
			value = plan.Null(next.Fields[c].Type)
		}
		if next.Rules[c].NotNull && value.Vector().IsNull(0) && rel.held() > 0 {
			return sqlerr.New(sqlerr.NotNullViolation, "column %q of relation %q contains null values", next.Fields[c].Name, next.Name)
		}
		added = append(added, value.Value...)
	}
	var changes []state.Change
	size := 0
	err = rel.each(nil, func(c state.Change) bool {
		at := len(c.Row) - len(column.SkipValues(c.Row, len(old.Key)+len(old.Visible())))
		wide := slices.Concat(c.Row[:at], added, c.Row[at:])
		changes = append(changes, state.Change{Row: slices.Clone(c.Row), Weight: -1}, state.Change{Row: wide, Weight: 1})
		size += len(c.Row) + len(wide)
		return size <= mostRewrittenBytes
	})
	if err != nil {
		return err
	}
	if size > mostRewrittenBytes {
		return sqlerr.Unsupported("adding a column to a table of more than about 256 MiB", "Keep the new column in another table with the same key.")
	}
	if r.epoch, err = r.epochs.Take(1); err != nil {
		return err
	}
	rel.store(changes)
	rel.endLog("given a column")
	watermark := plan.Beginning
	if old.EventTime != nil {
		watermark = rel.progress.value.Watermarks[old.EventTime.Column]
	}
	rel.progress.change().Watermarks = watermarks(next, watermark)
	return nil
}
