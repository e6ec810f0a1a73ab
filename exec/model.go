package exec

import (
	"encoding/json"
	"sync"
	"time"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/ml"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/udf"
)

// Model is a named model: the state of a train aggregate that views and queries
// can look into. It is safe for concurrent use.
//
// An epoch's examples are staged before the views that predict run, and learned
// after them. So during an epoch the model stands still at the previous one.
type Model struct {
	training plan.Training
	spec     ml.Spec

	mu     sync.Mutex
	state  *state.Slices[*groups]
	staged []*column.Batch
	// live is set if the staged examples come from the stream's changes in this epoch.
	live bool
}

// OpenModel opens the stored state of a model.
func OpenModel(store *state.Store, id plan.ID, training plan.Training) (_ *Model, err error) {
	defer sqlerr.Contain(&err)
	m := &Model{training: training}
	if err := json.Unmarshal(training.Calls[0].Config, &m.spec); err != nil {
		return nil, err
	}
	g, err := newGrouping(training.Grouping, time.UTC)
	if err != nil {
		return nil, err
	}
	// Operators are numbered from 0 by the plan; the model takes the last number.
	m.state, err = state.OpenSlices(store, state.OperatorPrefix(id, plan.MaxNodes, 0), state.Everything, g.newGroups)
	return m, err
}

// Stage offers an epoch's examples, which stay lent until Learn returns.
func (m *Model) Stage(examples []*column.Batch, live bool) { m.staged, m.live = examples, live }

// Learn learns the staged examples, in order. A retracted one is not unlearned.
func (m *Model) Learn() (err error) {
	defer sqlerr.Contain(&err)
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.Stage(nil, false)
	table := m.state.At(0)
	var slots []int32
	for _, b := range m.staged {
		slots = resized(slots, b.Rows)
		keys := table.Contents.keysOf(b)
		for i, hash := range keys.hashes {
			if slots[i], err = table.Modify(keys.key(i), hash); err != nil {
				return err
			}
		}
		table.Contents.add(slots, b)
		for _, slot := range slots {
			table.Contents.counts[slot] = 1 // a key's model outlives its rows
		}
	}
	return nil
}

func learnerAt(table *groupTable, slot int32) *ml.Model {
	return table.Contents.accumulators[0].(udf.Trainer).Model(slot)
}

// learner returns the model of a key, or nil. Unless it is a copy, it may only
// be read, and only until the epoch's examples are learned.
func (m *Model) learner(key []byte, copied bool) (*ml.Model, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	table := m.state.At(0)
	slot, found, err := table.Find(key, state.Hash(key))
	if !found {
		return nil, err
	}
	learner := learnerAt(table, slot)
	if learner != nil && copied {
		learner = learner.Clone()
	}
	return learner, nil
}

// Each visits the model of every key. Neither argument outlives the visit.
func (m *Model) Each(visit func(key []byte, learner *ml.Model)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	table := m.state.At(0)
	return table.Each(func(slot int32) error {
		if learner := learnerAt(table, slot); learner != nil {
			visit(table.Key(slot), learner)
		}
		return nil
	})
}

// Save implements state.Cache.
func (m *Model) Save(b *state.Batch) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.Save(b)
}

// Evict implements state.Cache.
func (m *Model) Evict() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.state.Evict()
}

// Usage implements state.Cache.
func (m *Model) Usage() state.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.state.Usage()
}
