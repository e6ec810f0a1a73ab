package state

import (
	"bytes"
	"slices"
	"sync"
)

// Change is an encoded row, with its key in front, and a weight.
type Change struct {
	Row    []byte
	Weight int64
}

// Net sorts changes by row, adds up those of one row and drops what cancels.
func Net(changes []Change) []Change {
	slices.SortFunc(changes, func(a, b Change) int { return bytes.Compare(a.Row, b.Row) })
	net := changes[:0]
	for _, c := range changes {
		if n := len(net) - 1; n < 0 || !bytes.Equal(net[n].Row, c.Row) {
			net = append(net, c)
		} else if net[n].Weight += c.Weight; net[n].Weight == 0 {
			net = net[:n]
		}
	}
	return net
}

// delta is the changes to one relation between two checkpoints, in order of
// epoch. One goroutine appends to it while others read earlier epochs.
type delta struct {
	mu      sync.Mutex
	arena   Arena
	entries Pages[deltaEntry]
	// deletions counts the entries with negative weights that have come since it was compacted.
	deletions int
	// newest finds, by the hash of a key, the last of the first indexed entries
	// that has it. It is built only if somebody looks a key up.
	newest  map[uint64]int32
	older   []int32
	indexed int
}

type deltaEntry struct {
	row       Ref
	keyLength int32
	weight    int64
	epoch     uint64
}

func (d *delta) add(c Change, keyLength int32, epoch uint64) {
	d.entries.Append(deltaEntry{row: d.arena.Add(c.Row), keyLength: keyLength, weight: c.Weight, epoch: epoch})
	if c.Weight < 0 {
		d.deletions++
	}
}

// A view that keeps updating the same rows piles up changes that cancel. A delta of between so many
// entries is rid of those as it goes. A longer one would hold up an epoch, and is left to its checkpoint.
const leastCompacted, mostCompacted = 1 << 12, 1 << 17

func (d *delta) mostlyCancels() bool {
	n := d.entries.Len()
	return leastCompacted <= n && n <= mostCompacted && 3*d.deletions > n
}

// compactor is scratch space for compacting deltas.
type compactor struct {
	rows Index
	net  []deltaEntry
}

// compact returns a delta with the net changes, as if they had all come in one epoch. That
// has room to grow as far again, since garbage brings on collections, which hold up rows.
func (c *compactor) compact(d *delta, epoch uint64) *delta {
	rows, net := &c.rows, c.net[:0]
	for i := range d.entries.Len() {
		e := *d.entries.At(i)
		row := d.arena.Get(e.row)
		if slot, added := rows.Add(row, Hash(row)); added {
			net = append(net, e)
		} else {
			net[slot].weight += e.weight
		}
	}
	rows.Reset()
	c.net = net
	compacted := new(delta)
	compacted.entries.reserve(d.entries.Len())
	compacted.arena.roomFor(min(d.arena.filled()*9/8, largestChunk))
	for _, e := range net {
		if e.weight != 0 {
			compacted.add(Change{Row: d.arena.Get(e.row), Weight: e.weight}, e.keyLength, epoch)
		}
	}
	compacted.deletions = 0
	return compacted
}

func (d *delta) size() int64 { return int64(d.arena.Size() + 32*d.entries.Len()) }

// appendTo appends the changes up to an epoch whose rows are wanted, or all if wanted is nil.
func (d *delta) appendTo(changes []Change, epoch uint64, wanted func(row []byte) bool) []Change {
	if d == nil {
		return changes
	}
	// Entries and strings never change once written, so the lock need only
	// cover a copy of the headers.
	d.mu.Lock()
	entries, arena := d.entries.View(), d.arena.View()
	d.mu.Unlock()
	if wanted == nil {
		changes = slices.Grow(changes, entries.Len())
	}
	for i := range entries.Len() {
		e := entries.At(i)
		if e.epoch > epoch {
			break
		}
		if row := arena.Get(e.row); wanted == nil || wanted(row) {
			changes = append(changes, Change{Row: row, Weight: e.weight})
		}
	}
	return changes
}

// appendKey appends the changes up to an epoch whose rows have the given key.
func (d *delta) appendKey(changes []Change, epoch uint64, key []byte) []Change {
	if d == nil {
		return changes
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.newest == nil {
		d.newest = map[uint64]int32{}
	}
	for ; d.indexed < d.entries.Len(); d.indexed++ {
		e := d.entries.At(d.indexed)
		hash := Hash(d.arena.Get(e.row)[:e.keyLength])
		d.older = append(d.older, d.newest[hash])
		d.newest[hash] = int32(d.indexed) + 1
	}
	for n := d.newest[Hash(key)]; n > 0; n = d.older[n-1] {
		e := d.entries.At(int(n - 1))
		if row := d.arena.Get(e.row); e.epoch <= epoch && bytes.HasPrefix(row, key) {
			changes = append(changes, Change{Row: row, Weight: e.weight})
		}
	}
	return changes
}
