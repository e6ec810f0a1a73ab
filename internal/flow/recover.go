package flow

import (
	"crypto/rand"
	"encoding/json"
	"fmt"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
)

// recover brings memory to the last checkpoint, and then repeats the table
// writes that were logged after it.
func (r *Runtime) recover() (err error) {
	if err := r.openIdentity(); err != nil {
		return err
	}
	if err := r.load(restorationKey, &r.restored); err != nil {
		return err
	}
	if r.ids, err = state.OpenSequence(r.store, "ids", 1<<6); err != nil {
		return err
	}
	if r.epochs, err = state.OpenSequence(r.store, "epochs", 1<<16); err != nil {
		return err
	}
	if r.rowNumbers, err = state.OpenSequence(r.store, "rows", 1<<20); err != nil {
		return err
	}
	if err := r.clearScratch(); err != nil {
		return err
	}
	if r.config.Host.Node != "" {
		if err := r.openUplink(); err != nil {
			return err
		}
	}
	if err := r.openOrigins(); err != nil {
		return err
	}
	r.commons.stale = true
	if err := r.commons.homes.open(r, homesKey, nil); err != nil {
		return err
	}
	if err := r.openObjects(); err != nil {
		return err
	}
	// An empty epoch tells every operator the watermarks, and publishes the rows.
	if err := r.runEpoch(newWork()); err != nil {
		return err
	}
	if err := r.replayLog(); err != nil {
		return err
	}
	r.adjustReaders()
	return nil
}

// openIdentity names a new directory, and refuses one made for another role.
func (r *Runtime) openIdentity() error {
	type identity struct{ ID, Node string }
	key, stored := state.MetaKey("identity"), identity{Node: r.config.Host.Node}
	if err := r.load(key, &stored); err != nil {
		return err
	}
	if stored.Node != r.config.Host.Node {
		owner := "a server"
		if stored.Node != "" {
			owner = fmt.Sprintf("edge node %q", stored.Node)
		}
		return fmt.Errorf("data directory %s belongs to %s", r.config.Host.DataDir, owner)
	}
	if stored.ID != "" {
		return nil
	}
	b := r.store.NewBatch()
	b.SetJSON(key, identity{ID: rand.Text(), Node: stored.Node})
	return b.Commit()
}

func (r *Runtime) openObjects() error {
	var objects []*catalog.Object
	var orphans []plan.ID
	err := r.store.Scan(state.CatalogPrefix, func(_, value []byte) error {
		o := new(catalog.Object)
		if err := json.Unmarshal(value, o); err != nil {
			return fmt.Errorf("reading the catalog: %w", err)
		}
		if r.uplink == nil && o.IsRelation() && o.Schema == 0 { // stored before there were schemas and roles
			o.Schema, o.Owner = catalog.PublicID, catalog.RootID
		}
		if o.Transient || o.Session != 0 {
			r.checkpoints.drop(o)
			orphans = append(orphans, o.Parts()...)
		} else {
			objects = append(objects, o)
		}
		return nil
	})
	if err != nil {
		return err
	}
	r.catalog = r.catalog.With(objects...)
	for _, id := range orphans {
		r.checkpoints.drop(r.catalog.Get(id))
	}
	r.catalog = r.catalog.Without(orphans...)
	if r.uplink == nil && r.catalog.Get(catalog.RootID) == nil {
		for _, o := range catalog.Initial() {
			r.record(o)
		}
	}
	for _, o := range append([]*catalog.Object{catalog.DeadLetters, catalog.Decisions, catalog.PushKeys}, r.catalog.Objects()...) {
		if err := r.start(o); err != nil {
			return fmt.Errorf("starting %s %q: %w", o.Kind, o.Name, err)
		}
	}
	return nil
}

// load reads a JSON value, and leaves target as it is if there is none.
func (r *Runtime) load(key state.Key, target any) error { return loadFrom(r.store, key, target) }

func loadFrom(store *state.Store, key state.Key, target any) error {
	value, err := store.Get(key)
	if value == nil {
		return err
	}
	return json.Unmarshal(value, target)
}
