package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
)

// position is where a record of a batch begins. A later record has a greater one.
type position uint64

func positionOf(chunk, offset int) position { return position(chunk)<<32 | position(offset) }

// place is a record's position, with eight bytes of its key.
type place struct {
	word uint64
	at   position
}

// erasure is a deleted range of keys. It covers the records before a position.
type erasure struct {
	from, until Key
	before      position
}

// ordered is some of a batch in order of key. Its ranges do not overlap, and cover only what the store already has.
type ordered struct {
	batch  *Batch
	places []place
	ranges []erasure
}

// order returns writes with the effect of the batch's own.
func (b *Batch) order() ordered {
	all := ordered{batch: b, places: make([]place, 0, b.count)}
	for c, chunk := range b.records.chunks {
		for rest := chunk; len(rest) > 0; {
			all.places = append(all.places, place{at: positionOf(c, len(chunk)-len(rest))})
			_, _, _, rest = cutRecord(rest)
		}
	}
	b.sort(all.places, 0)

	slices.SortFunc(b.erasures, func(x, y erasure) int { return bytes.Compare(x.from, y.from) })
	for _, e := range b.erasures {
		for _, p := range all.places[all.search(e.from):all.search(e.until)] {
			if p.at < e.before {
				b.record(p.at)[0] = byte(erased)
			}
		}
		if last := len(all.ranges) - 1; last < 0 || bytes.Compare(all.ranges[last].until, e.from) < 0 {
			all.ranges = append(all.ranges, e)
		} else {
			all.ranges[last].until = laterKey(all.ranges[last].until, e.until)
		}
	}
	return all
}

func laterKey(a, b Key) Key {
	if bytes.Compare(a, b) > 0 {
		return a
	}
	return b
}

// search returns how many records lie before a key.
func (o ordered) search(key Key) int {
	n, _ := slices.BinarySearchFunc(o.places, key, func(p place, key Key) int { return bytes.Compare(o.batch.key(p), key) })
	return n
}

// cut returns what lies before a key, and the rest.
func (o ordered) cut(key Key) (before, rest ordered) {
	n := o.search(key)
	before, rest = ordered{batch: o.batch, places: o.places[:n]}, ordered{batch: o.batch, places: o.places[n:]}
	for _, e := range o.ranges {
		switch {
		case bytes.Compare(e.until, key) <= 0:
			before.ranges = append(before.ranges, e)
		case bytes.Compare(e.from, key) >= 0:
			rest.ranges = append(rest.ranges, e)
		default:
			before.ranges, rest.ranges = append(before.ranges, erasure{from: e.from, until: key}), append(rest.ranges, erasure{from: key, until: e.until})
		}
	}
	return before, rest
}

// recorder is Pebble's log, or a table for it.
type recorder interface {
	Set(key, value []byte) error
	Delete(key []byte) error
	DeleteRange(from, until []byte) error
}

// writeTo gives the ranges, and then the last record of each key.
func (o ordered) writeTo(r recorder) (err error) {
	for i := 0; i < len(o.ranges) && err == nil; i++ {
		err = r.DeleteRange(o.ranges[i].from, o.ranges[i].until)
	}
	var made []byte
	for i := 0; i < len(o.places) && err == nil; i++ {
		switch kind, key, value, _ := cutRecord(o.batch.record(o.places[i].at)); {
		case i+1 < len(o.places) && bytes.Equal(key, o.batch.key(o.places[i+1])), kind == erased:
		case kind == deletion:
			err = r.Delete(key)
		case kind == lent:
			loan, n := binary.Uvarint(value)
			made = o.batch.loans[loan].AppendValue(made[:0], value[n:])
			err = r.Set(key, made)
		default:
			err = r.Set(key, value)
		}
	}
	return err
}

// sort orders records by key, and those of one key as they were written. Padded with zeros, the keys are
// equal up to a depth. It compares their next eight bytes, and then sorts each run that those leave equal.
func (b *Batch) sort(places []place, depth int) {
	const few, deepest, worthACore = 8, 128, 1 << 14
	if len(places) <= few || depth >= deepest {
		slices.SortFunc(places, func(p, q place) int { return cmp.Or(bytes.Compare(b.key(p), b.key(q)), cmp.Compare(p.at, q.at)) })
		return
	}
	for i, p := range places {
		var word [8]byte
		key := b.key(p)
		copy(word[:], key[min(depth, len(key)):])
		places[i].word = binary.BigEndian.Uint64(word[:])
	}
	sortWords(places)
	var others sync.WaitGroup
	for from, to := 0, 1; from < len(places); from, to = to, to+1 {
		for to < len(places) && places[to].word == places[from].word {
			to++
		}
		if run := places[from:to]; len(run) >= worthACore {
			others.Go(func() { b.sort(run, depth+8) })
		} else if len(run) > 1 {
			b.sort(run, depth+8)
		}
	}
	others.Wait()
}

// sortWords is a radix sort in place, by the highest eight bits in which the words differ.
func sortWords(places []place) {
	const few = 32
	if len(places) <= few {
		for i := 1; i < len(places); i++ {
			p, at := places[i], i
			for ; at > 0 && places[at-1].word > p.word; at-- {
				places[at] = places[at-1]
			}
			places[at] = p
		}
		return
	}
	var differing uint64
	for _, p := range places {
		differing |= p.word ^ places[0].word
	}
	if differing == 0 {
		return
	}
	shift := max(bits.Len64(differing)-8, 0)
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
			// The swaps of one pass do not wait for one another, as they would in a cycle.
			for i := next[digit]; i < ends[digit]; i++ {
				to := byte(places[i].word >> shift)
				places[i], places[next[to]] = places[next[to]], places[i]
				next[to]++
			}
		}
		if shift > 0 && ends[digit]-from > 1 {
			sortWords(places[from:ends[digit]])
		}
	}
}
