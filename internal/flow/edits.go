package flow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// A transaction changes the catalog as it does a table: in private, until it commits. That
// serves every object that runs nothing, and the dropping or renaming of any. What has
// history to read is made by Runtime.Create.

// edit is the change to one object. Either side may be nil.
type edit struct{ old, next *catalog.Object }

// Create gives an object its ID, and adds it to the transaction's catalog.
func (t *Transaction) Create(o *catalog.Object) (err error) {
	if err := t.runtime.store.Full(); err != nil {
		return err
	}
	if o.ID, err = t.runtime.newID(o.IDs()); err != nil {
		return err
	}
	return t.Alter(o)
}

// Alter puts an object in the place of the one with its ID. Its columns may differ in name only,
// unless it is a plain view.
func (t *Transaction) Alter(next *catalog.Object) error {
	if other := t.Catalog.At(next.Address()); other != nil && other.ID != next.ID {
		return next.Duplicate()
	}
	if old := t.Catalog.Get(next.ID); old != nil && old.Revision != next.Revision {
		if err := checkNewQuery(t.Catalog, next); err != nil {
			return err
		}
	}
	t.Catalog, t.edited = t.Catalog.With(next), append(t.edited, next.ID)
	return nil
}

// Drop removes objects with their indexes, and returns the others that went with them. Unless
// cascade is set, those prevent it.
func (t *Transaction) Drop(cascade bool, ids ...plan.ID) (others []*catalog.Object, err error) {
	var names []string
	for _, o := range t.Catalog.Dependants(ids...) {
		if o.Transient {
			continue // the commit ends those that run by then
		}
		ids = append(slices.Clip(ids), o.ID)
		if o.Kind != catalog.Index && !o.Part {
			others, names = append(others, o), append(names, string(o.Kind)+" "+t.Catalog.Label(o))
		}
	}
	if len(others) > 0 && !cascade {
		return nil, sqlerr.New(sqlerr.DependentObjectsExist, "cannot drop because other objects depend on it: %s", strings.Join(names, ", ")).
			WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
	}
	for _, id := range ids {
		ids = append(slices.Clip(ids), t.Catalog.Get(id).Parts()...)
	}
	t.Catalog, t.edited = t.Catalog.Without(ids...), append(t.edited, ids...)
	return others, nil
}

// edits returns the transaction's net changes to the catalog, in order of ID.
func (t *Transaction) edits() []edit {
	var edits []edit
	for _, id := range slices.Compact(slices.Sorted(slices.Values(t.edited))) {
		if e := (edit{old: t.Snapshot.Catalog.Get(id), next: t.Catalog.Get(id)}); e.old != e.next {
			edits = append(edits, e)
		}
	}
	return edits
}

// durable reports whether the change must outlive the process.
func (e edit) durable() bool { return cmp.Or(e.old, e.next).Session == 0 }

// checkNewQuery decides whether a plain view or a routine may be replaced. A running plan has the
// old query built in, and would silently go on with it.
func checkNewQuery(c *catalog.Catalog, view *catalog.Object) error {
	for _, o := range c.Dependants(view.ID) {
		if view.Routine != nil && (o.Plan != nil || o.Kind == catalog.Table) {
			return sqlerr.New(sqlerr.DependentObjectsExist, "cannot replace %s %s while %s %q has it built in", view.Kind, c.Label(view), o.Kind, o.Name).
				WithHint("Create the %s under another name, and move a view to it with CREATE OR REPLACE MATERIALIZED VIEW.", view.Kind)
		}
		if o.Plan != nil {
			return sqlerr.New(sqlerr.DependentObjectsExist, "cannot replace view %q while %s %q runs its query", view.Name, o.Kind, o.Name).
				WithHint("Create the view under another name, and move what reads it there with CREATE OR REPLACE MATERIALIZED VIEW.")
		}
	}
	return checkAcyclic(c, view.ID, view)
}

// checkEdits demands that what others have done to the catalog meanwhile leaves the edits possible.
func (r *Runtime) checkEdits(edits []edit) error {
	var gone []plan.ID
	var written []*catalog.Object
	for _, e := range edits {
		if e.old != nil {
			if now := r.catalog.Get(e.old.ID); now != e.old && (now != nil || e.next != nil) {
				return changedMeanwhile(e.old)
			}
			gone = append(gone, e.old.ID)
		}
		if e.next != nil {
			written = append(written, e.next)
		}
	}
	untouched := r.catalog.Without(gone...)
	result := untouched.With(written...)
	for _, e := range edits {
		var err error
		switch requeried := e.old != nil && e.next != nil && e.old.Revision != e.next.Revision; {
		case e.next == nil:
		case untouched.At(e.next.Address()) != nil:
			err = e.next.Duplicate()
		case e.next.Kind == catalog.Role && slices.ContainsFunc(e.next.Attributes.MemberOf, func(group plan.ID) bool { return result.IsMember(group, e.next.ID) }):
			err = changedMeanwhile(e.next)
		case requeried:
			err = cmp.Or(checkUses(r.catalog, e.next), checkNewQuery(result, e.next))
		case e.old == nil:
			err = checkUses(r.catalog, e.next)
		}
		if err != nil {
			return err
		}
	}
	for _, o := range result.Objects() {
		if !o.Transient && result.Lacks(o) {
			return changedMeanwhile(o)
		}
		if on := result.Get(o.On); o.Kind == catalog.Index && (on.Schema != o.Schema || on.Owner != o.Owner) {
			return changedMeanwhile(on)
		}
	}
	return nil
}

// applyEdits makes edits that have passed checkEdits. The next epoch publishes them.
func (r *Runtime) applyEdits(edits []edit) error {
	for _, e := range edits {
		if e.next == nil {
			r.removeTransients(e.old.ID)
		}
	}
	for _, e := range edits {
		switch {
		case e.old == nil:
			if err := r.add(e.next); err != nil {
				return err
			}
		case e.next != nil:
			r.redefine(e.next)
		case r.catalog.Get(e.old.ID) != nil:
			r.remove(e.old)
		}
	}
	r.enlistOrigins()
	r.adjustReaders()
	return nil
}

func (r *Runtime) removeTransients(reading plan.ID) {
	for _, o := range r.catalog.Dependants(reading) {
		if o.Transient {
			r.remove(o)
			r.removeParts(o)
		}
	}
}
