package udf

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// Distinct returns an accumulator of a over the distinct rows of its arguments.
// Of rows that are equal but written differently, a sees one that is present.
func Distinct(a *Aggregate, setup Setup) (Accumulator, error) {
	if a.Sequential {
		return nil, sqlerr.Unsupported("DISTINCT in "+a.Name, "Remove the duplicates in a subquery.")
	}
	d := &distinctRows{
		retracts: setup.Retracts,
		variants: slices.ContainsFunc(setup.Args, func(t types.Type) bool { return t.Kind.HasVariants() }),
		seed:     maphash.MakeSeed(),
		chains:   map[uint64]int32{},
		changes:  weightedRows{args: newCellBuffer(setup.Args)},
		merged:   weightedRows{args: newCellBuffer(setup.Args)},
	}
	// Even without retractions, a new spelling may take the place of another.
	setup.Retracts = setup.Retracts || d.variants
	inner, err := a.New(setup)
	if err != nil {
		return nil, err
	}
	d.inner = inner
	return d, nil
}

// distinctRows counts each spelling of each row in a hash table, and tells the
// inner accumulator when a class of equal rows comes or goes. A class is
// represented by the least of its spellings with a positive count.
//
// Its state is a number of entries, each of which is the cells of a row and its
// count. The inner state follows from those and is not exported.
type distinctRows struct {
	inner              Accumulator
	retracts, variants bool

	// slots has the first of a list of entries for each slot.
	slots   []int32
	entries arena[distinctEntry]
	// chains has the first entry for each hash of a slot and a class.
	chains   map[uint64]int32
	seed     maphash.Seed
	keyBytes int

	// Scratch space.
	key             []byte
	changes, merged weightedRows
}

type distinctEntry struct {
	// key is the class followed by the row. Where a class has only one
	// spelling, the row is the class and rowAt is 0.
	key   []byte
	count int64
	rowAt int32
	slot  int32
	// chained is the next entry with the same hash.
	chained int32
	// previous and next link the entries of the slot.
	previous, next int32
}

func (e *distinctEntry) row() []byte { return e.key[e.rowAt:] }

func (e *distinctEntry) class() []byte {
	if e.rowAt == 0 {
		return e.key
	}
	return e.key[:e.rowAt]
}

// weightedRows collects the arguments of a call of Add.
type weightedRows struct {
	slots   []int32
	args    cellBuffer
	weights []int64
}

func (w *weightedRows) append(slot int32, row []byte, weight int64) {
	w.slots, w.weights = append(w.slots, slot), append(w.weights, weight)
	decodeCells(w.args, row)
}

// flush adds the rows to a and forgets them.
func (w *weightedRows) flush(a Accumulator) {
	if len(w.slots) > 0 {
		a.Add(w.slots, w.args, w.weights)
		w.slots, w.weights = w.slots[:0], w.weights[:0]
		w.args.reset()
	}
}

func (d *distinctRows) Add(slots []int32, args []*column.Vector, weights []int64) {
	for row, slot := range slots {
		d.key = d.key[:0]
		if d.variants {
			d.key = column.EncodeKey(d.key, args, row)
		}
		rowAt := int32(len(d.key))
		for _, v := range args {
			d.key = appendCell(d.key, v, row)
		}
		if weight := rowWeight(weights, row); weight != 0 {
			d.add(&distinctEntry{key: d.key, count: weight, rowAt: rowAt, slot: slot})
		}
	}
	d.changes.flush(d.inner)
}

func (d *distinctRows) hash(e *distinctEntry) uint64 {
	return maphash.Bytes(d.seed, e.class()) + uint64(e.slot)
}

func (d *distinctRows) add(change *distinctEntry) {
	hash := d.hash(change)
	// rival is the least of the other spellings that are present.
	var rival []byte
	var same int32
	for id := d.chains[hash]; id != 0; id = d.entries.items[id].chained {
		switch e := &d.entries.items[id]; {
		case e.slot != change.slot:
		case bytes.Equal(e.key, change.key):
			same = id
		case e.count > 0 && bytes.Equal(e.class(), change.class()) && (rival == nil || bytes.Compare(e.row(), rival) < 0):
			rival = e.row()
		}
	}
	if same == 0 {
		same = d.insert(hash, change)
	}
	e := &d.entries.items[same]
	was := e.count > 0
	e.count += change.count
	if is := e.count > 0; is != was && (rival == nil || bytes.Compare(e.row(), rival) < 0) {
		weight := int64(1)
		if was {
			weight = -1
		}
		if d.changes.append(e.slot, e.row(), weight); rival != nil {
			d.changes.append(e.slot, rival, -weight)
		}
	}
	if e.count == 0 {
		d.remove(hash, same)
	}
}

// insert makes an entry with a count of zero for the row of like.
func (d *distinctRows) insert(hash uint64, like *distinctEntry) int32 {
	id, next := d.entries.take(), d.slots[like.slot]
	d.entries.items[id] = distinctEntry{key: bytes.Clone(like.key), rowAt: like.rowAt, slot: like.slot, chained: d.chains[hash], next: next}
	if next != 0 {
		d.entries.items[next].previous = id
	}
	d.chains[hash], d.slots[like.slot] = id, id
	d.keyBytes += cap(d.entries.items[id].key)
	return id
}

func (d *distinctRows) remove(hash uint64, id int32) {
	entries := d.entries.items
	e := &entries[id]
	switch before := d.chains[hash]; {
	case before != id:
		for entries[before].chained != id {
			before = entries[before].chained
		}
		entries[before].chained = e.chained
	case e.chained != 0:
		d.chains[hash] = e.chained
	default:
		delete(d.chains, hash)
	}
	if e.previous != 0 {
		entries[e.previous].next = e.next
	} else {
		d.slots[e.slot] = e.next
	}
	if e.next != 0 {
		entries[e.next].previous = e.previous
	}
	d.keyBytes -= cap(e.key)
	if d.entries.release(id); d.entries.items == nil {
		d.chains = map[uint64]int32{} // A map never shrinks by itself.
	}
}

func (d *distinctRows) forget(slot int32) {
	for d.slots[slot] != 0 {
		id := d.slots[slot]
		d.remove(d.hash(&d.entries.items[id]), id)
	}
}

func (d *distinctRows) Resize(slots int) {
	d.slots = resizeOwning(d.slots, slots, d.forget)
	d.inner.Resize(slots)
}

func (d *distinctRows) Clear(slot int32) {
	d.forget(slot)
	d.inner.Clear(slot)
}

func (d *distinctRows) Export(dst []byte, slot int32) []byte {
	entries := d.entries.items
	var n int64
	for id := d.slots[slot]; id != 0; id = entries[id].next {
		n++
	}
	dst = binary.AppendVarint(dst, n)
	for id := d.slots[slot]; id != 0; id = entries[id].next {
		dst = binary.AppendVarint(append(dst, entries[id].row()...), entries[id].count)
	}
	return dst
}

func (d *distinctRows) Merge(slot int32, state []byte) error {
	r := stateReader{rest: state}
	for n := r.length(); n > 0 && !r.damaged; n-- {
		for _, v := range d.merged.args {
			r.checkCell(v.Type.Kind)
		}
		count := r.int()
		r.require(count > 0 || d.retracts && count < 0)
	}
	if err := r.finish(); err != nil {
		return err
	}
	const batchRows = 1024
	r.rest = state
	for range r.length() {
		row := r.rest
		for _, v := range d.merged.args {
			r.cell(v.Type.Kind)
		}
		if d.merged.append(slot, row, r.int()); len(d.merged.slots) == batchRows {
			d.merged.flush(d)
		}
	}
	d.merged.flush(d)
	return nil
}

func (d *distinctRows) Result(out *column.Vector, slot int32) error { return d.inner.Result(out, slot) }

func (d *distinctRows) Size() int {
	const bytesPerChain = 32
	return slabBytes(d.slots) + d.entries.size() + d.keyBytes + bytesPerChain*len(d.chains) + d.inner.Size()
}
