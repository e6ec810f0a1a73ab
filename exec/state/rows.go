package state

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble"

	"github.com/headwater-sql/headwater/planner/plan"
)

// Rows holds the rows of all tables and views, versioned by epoch. A relation
// is what the last durable checkpoint stored, plus the changes that the
// checkpoint under way is storing, plus the changes since.
//
// One goroutine calls its methods. Any may use a Snapshot, and none of them
// ever waits for an epoch or a checkpoint.
type Rows struct {
	store   *Store
	current *generation
	scratch compactor
}

// generation is the three layers between two steps of a checkpoint. Its maps
// never change, though the open deltas grow.
type generation struct {
	stored       *storedRows
	saving, open map[plan.ID]*delta
}

type storedRows struct {
	snapshot *pebble.Snapshot
	refs     atomic.Int64
	// spare has iterators that look-ups have finished with. Moving one costs half as much as making one.
	spare chan *pebble.Iterator
}

const spareIterators = 16

// iterator returns one that stands at the first key between two. It must be given back.
func (s *storedRows) iterator(from, until Key) (it *pebble.Iterator, err error) {
	select {
	case it = <-s.spare:
		it.SetBounds(from, until)
	default:
		if it, err = s.snapshot.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: until}); err != nil {
			return nil, err
		}
	}
	s.refs.Add(1)
	it.First()
	return it, nil
}

// giveBack returns the error that ended an iterator, if any did.
func (s *storedRows) giveBack(it *pebble.Iterator) error {
	defer s.release()
	if it.Error() == nil {
		select {
		case s.spare <- it:
			return nil
		default:
		}
	}
	return it.Close()
}

func (s *Store) storedRows() *storedRows {
	stored := &storedRows{snapshot: s.db.NewSnapshot(), spare: make(chan *pebble.Iterator, spareIterators)}
	stored.refs.Store(1)
	return stored
}

func (s *storedRows) release() {
	if s.refs.Add(-1) == 0 {
		for range len(s.spare) {
			_ = (<-s.spare).Close() // it had no error
		}
		_ = s.snapshot.Close() // it always returns nil
	}
}

// OpenRows returns the rows of the last checkpoint.
func OpenRows(store *Store) *Rows {
	return &Rows{store: store, current: &generation{stored: store.storedRows()}}
}

// Close lets go of the store.
func (r *Rows) Close() { r.current.stored.release() }

// Append records n changes to a relation, in an epoch that no snapshot shows
// yet. For each it calls encode, which appends a key and then a row to dst and
// returns the key's length.
func (r *Rows) Append(id plan.ID, epoch uint64, n int, encode func(dst []byte, i int) (c Change, keyLength int)) {
	d := r.current.open[id]
	if d == nil {
		d = r.open(id, new(delta))
	} else if d.mostlyCancels() { // snapshots of earlier epochs keep the one that they have
		d = r.open(id, r.scratch.compact(d, epoch))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	var buf []byte
	for i := range n {
		c, keyLength := encode(buf[:0], i)
		d.add(c, int32(keyLength), epoch)
		buf = c.Row
	}
}

// open makes a delta the one to which a relation's changes go.
func (r *Rows) open(id plan.ID, d *delta) *delta {
	next := *r.current
	next.open = make(map[plan.ID]*delta, len(r.current.open)+1)
	maps.Copy(next.open, r.current.open)
	next.open[id], r.current = d, &next
	return d
}

// Usage returns the memory that unsaved changes take.
func (r *Rows) Usage() Usage {
	var u Usage
	for _, d := range r.current.open {
		u.Add(Usage{Bytes: d.size(), Dirty: d.size()})
	}
	for _, d := range r.current.saving {
		u.Bytes += d.size()
	}
	return u
}

// BeginSave sets the changes so far aside for a checkpoint. The function that it
// returns adds them to a batch, and may run on another goroutine.
func (r *Rows) BeginSave() func(*Batch) {
	layers := &generation{stored: r.current.stored, saving: r.current.open}
	r.current = layers
	return func(b *Batch) {
		for id, d := range layers.saving {
			b.note(layers.stored.update(b, id, Net(d.appendTo(nil, math.MaxUint64, nil))))
		}
	}
}

// update adds sorted changes to the weights of a relation's stored rows.
//
// A merge operator would save the reads, but Pebble 1.1 panics in a compaction when
// merges that cancel are followed by a deleted key.
func (s *storedRows) update(b *Batch, id plan.ID, changes []Change) error {
	prefix := rowsPrefix(id)
	it, err := s.snapshot.NewIter(&pebble.IterOptions{LowerBound: prefix, UpperBound: prefix.end()})
	if err != nil {
		return err
	}
	key, more := prefix.with(), it.First()
	var value []byte
	for _, c := range changes {
		key = append(key[:len(prefix)], c.Row...)
		if more && bytes.Compare(it.Key(), key) < 0 {
			more = it.SeekGE(key)
		}
		if more && bytes.Equal(it.Key(), key) {
			stored, _ := binary.Varint(it.Value())
			c.Weight += stored
		}
		if value = binary.AppendVarint(value[:0], c.Weight); c.Weight == 0 {
			b.Delete(key)
		} else {
			b.Set(key, value)
		}
	}
	return it.Close()
}

// EndSave is called when the checkpoint is durable.
func (r *Rows) EndSave() {
	r.current.stored.release()
	r.current = &generation{stored: r.store.storedRows(), open: r.current.open}
}

// Snapshot returns the rows as of an epoch, which must be the latest.
func (r *Rows) Snapshot(epoch uint64) *Snapshot {
	return (&Snapshot{Epoch: epoch, layers: r.current}).Clone()
}

// Snapshot is every relation as of one epoch. It must be released.
type Snapshot struct {
	Epoch   uint64
	layers  *generation
	release sync.Once
}

// Clone returns another handle on a snapshot that has not been released.
func (s *Snapshot) Clone() *Snapshot {
	s.layers.stored.refs.Add(1)
	return &Snapshot{Epoch: s.Epoch, layers: s.layers}
}

// Release lets the store forget what only this snapshot needs.
func (s *Snapshot) Release() { s.release.Do(s.layers.stored.release) }
