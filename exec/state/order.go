package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble"
)

// Pebble has to put a batch's records in order, and does that slowly, on one core. Given them
// in order, it only has to check. So a large batch is sorted first, and copied.

// leastOrdered is the records below which that is not worth a copy.
const leastOrdered = 1 << 12

// written is the records of a Pebble batch.
type written []byte

// place is where a record begins, with eight bytes of its key.
type place struct {
	word uint64
	at   int
}

// read returns the record at a place, and the place of the next. The value of a range deletion is its end.
func (w written) read(at int) (kind pebble.InternalKeyKind, key, value []byte, next int) {
	r := pebble.BatchReader(w[at:])
	kind, key, value, _, _ = r.Next() // which has only just been written
	return kind, key, value, len(w) - len(r)
}

func (w written) key(p place) []byte {
	key, _, _ := CutSized(w[p.at+1:])
	return key
}

// order replaces the batch's records with others in order of key, that have the same effect.
func (b *Batch) order() {
	w, old := written(b.batch.Reader()), b.batch
	points := make([]place, 0, old.Count())
	var ranges []int
	for at := 0; at < len(w); {
		kind, _, _, next := w.read(at)
		if kind == pebble.InternalKeyKindRangeDelete {
			ranges = append(ranges, at)
		} else {
			points = append(points, place{at: at})
		}
		at = next
	}
	w.sort(points, 0)

	// Range deletions go first, so the records that they had come after are left out.
	b.batch = b.store.db.NewBatchWithSize(old.Len() + 64)
	deleted := make([]bool, len(points))
	for _, at := range ranges {
		_, from, until, _ := w.read(at)
		b.DeleteRange(from, until)
		i, _ := slices.BinarySearchFunc(points, from, func(p place, key []byte) int { return bytes.Compare(w.key(p), key) })
		for ; i < len(points) && bytes.Compare(w.key(points[i]), until) < 0; i++ {
			deleted[i] = deleted[i] || points[i].at < at
		}
	}
	for i, p := range points {
		switch kind, key, value, _ := w.read(p.at); {
		case deleted[i]:
		case kind == pebble.InternalKeyKindDelete:
			b.Delete(key)
		default:
			b.Set(key, value)
		}
	}
	b.note(old.Close())
}

// sort orders records by key, and those of one key as they were written. Padded with zeros, the keys are
// equal up to a depth. It compares their next eight bytes, and then sorts each run that those leave equal.
func (w written) sort(places []place, depth int) {
	const few, deepest, worthACore = 8, 128, 1 << 14
	if len(places) <= few || depth >= deepest {
		slices.SortFunc(places, func(a, b place) int { return cmp.Or(bytes.Compare(w.key(a), w.key(b)), a.at-b.at) })
		return
	}
	for i, p := range places {
		var word [8]byte
		key := w.key(p)
		copy(word[:], key[min(depth, len(key)):])
		places[i].word = binary.BigEndian.Uint64(word[:])
	}
	sortWords(places, 56)
	var others sync.WaitGroup
	for from, to := 0, 1; from < len(places); from, to = to, to+1 {
		for to < len(places) && places[to].word == places[from].word {
			to++
		}
		if run := places[from:to]; len(run) >= worthACore {
			others.Go(func() { w.sort(run, depth+8) })
		} else if len(run) > 1 {
			w.sort(run, depth+8)
		}
	}
	others.Wait()
}

// sortWords is a radix sort in place, from the byte at a shift down.
func sortWords(places []place, shift int) {
	const few = 64
	if len(places) <= few {
		slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.word, b.word) })
		return
	}
	var next, ends [256]int
	for _, p := range places {
		ends[byte(p.word>>shift)]++
	}
	for digit, at := 0, 0; digit < len(ends); digit++ {
		next[digit], at = at, at+ends[digit]
		ends[digit] = at
	}
	for digit, from := 0, 0; digit < len(ends); digit, from = digit+1, ends[digit] {
		for next[digit] < ends[digit] {
			to := byte(places[next[digit]].word >> shift)
			places[next[digit]], places[next[to]] = places[next[to]], places[next[digit]]
			next[to]++
		}
		if shift > 0 && ends[digit]-from > 1 {
			sortWords(places[from:ends[digit]], shift-8)
		}
	}
}
