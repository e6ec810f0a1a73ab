package state

import "slices"

// Contents is what an operator keeps for each key of a table, by slot. On disk
// a key has any number of records, told apart by a suffix.
type Contents interface {
	// Resize sets the number of slots. New slots are empty.
	Resize(slots int)
	// Load adds a stored record to a slot.
	Load(slot int32, suffix, value []byte) error
	// Save writes what has changed in a slot since it was loaded or saved.
	Save(slot int32, w *Writer)
	// Empty reports whether a slot is as good as new.
	Empty(slot int32) bool
	// Size estimates the bytes in use, in constant time.
	Size() int
}

// Writer writes the records of one key into a checkpoint.
type Writer struct {
	batch *Batch
	key   Key
}

// Set writes a record.
func (w *Writer) Set(suffix, value []byte) { w.batch.Set(w.suffixed(suffix), value) }

// SetLater writes a record whose value, of about so many bytes, a loan gives for a token.
func (w *Writer) SetLater(suffix []byte, from Loan, token []byte, bytes int) {
	w.batch.setLater(w.suffixed(suffix), from, token, bytes)
}

// Delete removes a record.
func (w *Writer) Delete(suffix []byte) { w.batch.Delete(w.suffixed(suffix)) }

func (w *Writer) suffixed(suffix []byte) Key {
	full := append(w.key, suffix...) //nolint:gocritic // the buffer is kept for the next record
	w.key = full[:len(w.key)]
	return full
}

// Table is one time slice of an operator's state: a write-back cache of keys
// and their contents. It belongs to one goroutine at a time.
type Table[C Contents] struct {
	Contents C
	// Slice is the time that the table stands for.
	Slice int64

	owner *Slices[C]
	index Index
	// stored is set once the store may hold records of this table.
	stored bool
	// partial is set if the store may hold keys that memory lacks. While it is
	// not, a miss costs no read.
	partial bool
	// evicted, if it is not nil, has every such key, so that a new one still costs none.
	evicted filter
	// reserved is the memory that the table has kept from an earlier use.
	reserved int64
	// drained is what Drain has forgotten. It counts as in use, since what it gave is.
	drained int64
	marks   []slotMarks
	dirty   []int32
	// emptied are the slots that the last checkpoint saved as empty. They stay
	// until it is durable, or a miss would load what it is about to delete.
	emptied []int32
	// warmth keeps the compiler from dropping the reads of Warm.
	warmth uint64
}

type slotMarks uint8

const (
	// A listed slot is among the dirty ones.
	listed slotMarks = 1 << iota
	// The store has nothing under the key of an unstored one.
	unstored
)

// Key returns the key of a slot.
func (t *Table[C]) Key(slot int32) []byte { return t.index.Key(slot) }

// Warm brings the places of some keys into the processor's cache. Reads that do
// not depend on one another overlap, as the look-ups themselves cannot.
func (t *Table[C]) Warm(hashes []uint64) { t.warmth += t.index.warm(hashes) }

// Find returns the slot of a key, for reading. The slot may be empty.
func (t *Table[C]) Find(key []byte, hash uint64) (slot int32, found bool, err error) {
	if !t.mayBeOnDisk(hash) {
		slot, found = t.index.Find(key, hash)
		return slot, found, nil
	}
	slot, err = t.fetch(key, hash)
	return slot, err == nil, err
}

// Modify returns the slot of a key, new or not, and marks it for the next checkpoint.
func (t *Table[C]) Modify(key []byte, hash uint64) (int32, error) {
	slot, err := t.fetch(key, hash)
	t.Touch(slot)
	return slot, err
}

// Touch marks a slot that was found for reading for the next checkpoint.
func (t *Table[C]) Touch(slot int32) {
	if t.marks[slot]&listed == 0 {
		t.marks[slot] |= listed
		t.dirty = append(t.dirty, slot)
	}
}

// Release frees a slot at once if it is empty and was never stored. Any other empty one stays until
// a checkpoint has deleted its records. The table's keys may move.
func (t *Table[C]) Release(slot int32) {
	if t.marks[slot]&unstored != 0 && t.Contents.Empty(slot) {
		t.marks[slot] &^= unstored
		t.index.Remove(slot)
	}
}

func (t *Table[C]) mayBeOnDisk(hash uint64) bool { return t.partial && !t.evicted.rulesOut(hash) }

func (t *Table[C]) fetch(key []byte, hash uint64) (int32, error) {
	slot, added := t.add(key, hash)
	if !added {
		return slot, nil
	}
	if !t.mayBeOnDisk(hash) {
		t.marks[slot] |= unstored
		return slot, nil
	}
	return slot, t.owner.store.load(appendKey(t.prefix(), key, hash), func(suffix, value []byte) error {
		return t.Contents.Load(slot, suffix, value)
	})
}

func (t *Table[C]) add(key []byte, hash uint64) (slot int32, added bool) {
	slot, added = t.index.Add(key, hash)
	if n := len(t.marks); int(slot) == n {
		more := 4 + min(n/4, 1024)
		t.marks = slices.Grow(t.marks, more)[:n+more]
		clear(t.marks[n:])
		t.Contents.Resize(n + more)
	}
	return slot, added
}

func (t *Table[C]) prefix() Key { return t.owner.slicePrefix(t.Slice) }

func appendKey(prefix Key, key []byte, hash uint64) Key {
	return AppendSized(append(prefix, shardOf(hash)), key)
}

// Each visits every slot that is not empty, loading those that are only on disk.
func (t *Table[C]) Each(visit func(slot int32) error) error {
	if err := t.LoadAll(); err != nil {
		return err
	}
	return t.eachInMemory(visit)
}

func (t *Table[C]) eachInMemory(visit func(slot int32) error) error {
	for slot := range int32(t.index.Slots()) {
		if t.index.Holds(slot) && !t.Contents.Empty(slot) {
			if err := visit(slot); err != nil {
				return err
			}
		}
	}
	return nil
}

// drainBytes is about how much of a table Drain loads at a time.
const drainBytes = 1 << 20

// Drain is Each for a table that is then to expire. It forgets what it has visited, so
// the table may be larger than memory.
func (t *Table[C]) Drain(visit func(slot int32) error) error {
	if err := t.eachInMemory(visit); err != nil || !t.partial {
		return err
	}
	visited := t.index
	t.drained, t.index = t.held(), Index{}
	t.forget()
	// What the contents keep from before, and still count, is no part of a load.
	limit := int64(t.Contents.Size()) + drainBytes
	err := t.eachStored(func(key []byte, hash uint64, suffix, value []byte) error {
		if _, found := visited.Find(key, hash); found {
			return nil
		}
		if _, found := t.index.Find(key, hash); !found && t.held() >= limit {
			if err := t.eachInMemory(visit); err != nil {
				return err
			}
			t.drained += drainBytes
			t.forget()
		}
		slot, _ := t.add(key, hash)
		return t.Contents.Load(slot, suffix, value)
	})
	if err != nil {
		return err
	}
	return t.eachInMemory(visit)
}

// LoadAll loads the keys that are only on disk.
func (t *Table[C]) LoadAll() error {
	if !t.partial {
		return nil
	}
	loading := int32(-1)
	err := t.eachStored(func(key []byte, hash uint64, suffix, value []byte) error {
		slot, added := t.add(key, hash)
		if added {
			loading = slot
		}
		if slot != loading {
			return nil // memory is at least as new as the store
		}
		return t.Contents.Load(slot, suffix, value)
	})
	t.partial, t.evicted = err != nil, nil
	return err
}

// eachStored lends visit the records of the table's share, each key's together.
func (t *Table[C]) eachStored(visit func(key []byte, hash uint64, suffix, value []byte) error) error {
	prefix := t.prefix()
	first, last := t.owner.share.bounds()
	return scan(t.owner.store.db, prefix.with(first), prefix.with(last).end(), func(full, value []byte) error {
		key, suffix, _ := CutSized(full[len(prefix)+1:])
		return visit(key, Hash(key), suffix, value)
	})
}

func (t *Table[C]) save(b *Batch) {
	for _, slot := range t.emptied {
		if t.marks[slot]&listed == 0 {
			t.index.Remove(slot)
		}
	}
	t.emptied = t.emptied[:0]
	if len(t.dirty) == 0 {
		return
	}
	w := Writer{batch: b, key: t.prefix()}
	prefixLength := len(w.key)
	for _, slot := range t.dirty {
		if t.marks[slot] = 0; !t.index.Holds(slot) {
			continue
		}
		key := t.index.Key(slot)
		w.key = appendKey(w.key[:prefixLength], key, Hash(key))
		t.Contents.Save(slot, &w)
		if t.Contents.Empty(slot) {
			t.emptied = append(t.emptied, slot)
		}
	}
	t.dirty, t.stored = t.dirty[:0], true
}

// held returns the bytes that keys and their contents take.
func (t *Table[C]) held() int64 {
	return int64(t.index.Size() + t.Contents.Size() + len(t.marks) + 4*cap(t.dirty))
}

func (t *Table[C]) usage() Usage {
	held := t.held()
	return Usage{Bytes: held + t.drained, Dirty: held * int64(len(t.dirty)) / int64(max(1, len(t.dirty), t.index.Len())), Reserve: max(t.reserved-held, 0) + t.evicted.size()}
}

// evict frees the table's memory, but for a filter of its keys. That is at first a quarter
// of their size, which leaves room for some twenty times as many. It goes too once it is the greater part.
func (t *Table[C]) evict() {
	evicted := t.evicted
	if !t.partial && t.stored {
		evicted = newFilter(t.held() / 4)
	} else if evicted.size() > t.held() {
		evicted = nil
	}
	for slot := int32(0); evicted != nil && int(slot) < t.index.Slots(); slot++ {
		if t.index.Holds(slot) && !t.Contents.Empty(slot) {
			evicted.add(Hash(t.index.Key(slot)))
		}
	}
	*t = Table[C]{Contents: t.owner.contents(), Slice: t.Slice, owner: t.owner, stored: t.stored, partial: t.stored, evicted: evicted}
}

// forget empties the table in memory, and keeps that memory.
func (t *Table[C]) forget() {
	t.reserved = max(t.reserved, t.held())
	t.index.Reset()
	t.Contents.Resize(0)
	t.marks, t.dirty, t.emptied = t.marks[:0], t.dirty[:0], t.emptied[:0]
}

// reset makes the table new, and keeps its memory.
func (t *Table[C]) reset() {
	t.forget()
	t.stored, t.partial, t.evicted, t.drained = false, false, nil, 0
}
