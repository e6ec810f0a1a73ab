package state

import (
	"bytes"

	"github.com/zeebo/xxh3"

	"github.com/headwater-sql/headwater/internal/scratch"
)

// Shards is the number of parts into which keys hash. Stored keys name their
// shard, so neither this number nor Hash may change.
const Shards = 256

// Hash returns the hash of an encoded key.
func Hash(key []byte) uint64 { return xxh3.Hash(key) }

func shardOf(hash uint64) byte { return byte(hash >> 56) }

// Owner returns which of some workers owns the key with the given hash.
func Owner(hash uint64, workers int) int { return int(shardOf(hash)) * workers / Shards }

// Share is the shards that one of several workers owns.
type Share struct{ Worker, Workers int }

// Everything is the share of a lone worker.
var Everything = Share{Worker: 0, Workers: 1}

// Owns reports whether the key with the given hash is in the share.
func (s Share) Owns(hash uint64) bool { return Owner(hash, s.Workers) == s.Worker }

// bounds returns the first and last shard of the share.
func (s Share) bounds() (first, last byte) {
	start := func(worker int) int { return (worker*Shards + s.Workers - 1) / s.Workers }
	return byte(start(s.Worker)), byte(start(s.Worker+1) - 1)
}

// Index numbers distinct keys with small slots, so that what belongs to a key
// can live in plain slices. It is a hash table with linear probing. The zero
// value is empty.
type Index struct {
	// A bucket is the low half of a key's hash above its slot plus one, or 0.
	buckets []uint64
	keys    []Ref
	arena   Arena
	free    []int32
	garbage int
}

// vacant marks the key of a slot that is on the free list.
var vacant = Ref{chunk: ^uint32(0)}

// Slots returns one more than the highest slot that has been handed out.
func (x *Index) Slots() int { return len(x.keys) }

// Len returns the number of keys.
func (x *Index) Len() int { return len(x.keys) - len(x.free) }

// Holds reports whether a slot below Slots has a key.
func (x *Index) Holds(slot int32) bool { return x.keys[slot] != vacant }

// Key returns the key of a slot. It is valid until the next Remove or Reset.
func (x *Index) Key(slot int32) []byte { return x.arena.Get(x.keys[slot]) }

// Size returns the bytes in use.
func (x *Index) Size() int { return 8*len(x.buckets) + 12*len(x.keys) + x.arena.Size() }

// Find returns the slot of a key.
func (x *Index) Find(key []byte, hash uint64) (slot int32, found bool) {
	if len(x.buckets) == 0 {
		return 0, false
	}
	b := x.buckets[x.probe(key, hash)]
	return int32(uint32(b)) - 1, b != 0
}

// warm reads the bucket of each hash, and the key that it leads to.
func (x *Index) warm(hashes []uint64) (sum uint64) {
	const fitsInCache = 1 << 12
	if len(x.buckets) <= fitsInCache {
		return 0
	}
	mask := uint32(len(x.buckets) - 1)
	for _, hash := range hashes {
		sum += x.buckets[uint32(hash)&mask]
	}
	for _, hash := range hashes {
		if b := x.buckets[uint32(hash)&mask]; b != 0 && uint32(b>>32) == uint32(hash) {
			if key := x.Key(int32(uint32(b)) - 1); len(key) > 0 {
				sum += uint64(key[0])
			}
		}
	}
	return sum
}

// probe returns the bucket that holds key, or the empty one where it belongs.
func (x *Index) probe(key []byte, hash uint64) uint32 {
	mask := uint32(len(x.buckets) - 1)
	for at := uint32(hash) & mask; ; at = (at + 1) & mask {
		b := x.buckets[at]
		if b == 0 || uint32(b>>32) == uint32(hash) && bytes.Equal(x.Key(int32(uint32(b))-1), key) {
			return at
		}
	}
}

// Add returns the slot of a key, and gives it one if it is new.
func (x *Index) Add(key []byte, hash uint64) (slot int32, added bool) {
	if 2*x.Len() >= len(x.buckets) {
		x.grow()
	}
	at := x.probe(key, hash)
	if b := x.buckets[at]; b != 0 {
		return int32(uint32(b)) - 1, false
	}
	if n := len(x.free); n > 0 {
		slot, x.free = x.free[n-1], x.free[:n-1]
		x.keys[slot] = x.arena.Add(key)
	} else {
		slot = int32(len(x.keys))
		x.keys = append(x.keys, x.arena.Add(key))
	}
	x.buckets[at] = hash<<32 | uint64(slot+1)
	return slot, true
}

func (x *Index) grow() {
	old := x.buckets
	x.buckets = make([]uint64, max(8, 2*len(old)))
	mask := uint32(len(x.buckets) - 1)
	for _, b := range old {
		if b == 0 {
			continue
		}
		at := uint32(b>>32) & mask
		for x.buckets[at] != 0 {
			at = (at + 1) & mask
		}
		x.buckets[at] = b
	}
}

// Remove forgets the key of a slot, which a later key may then take.
func (x *Index) Remove(slot int32) {
	key := x.Key(slot)
	mask := uint32(len(x.buckets) - 1)
	// Close the gap with each later key whose probe would pass over it.
	gap := x.probe(key, Hash(key))
	for at := (gap + 1) & mask; x.buckets[at] != 0; at = (at + 1) & mask {
		if home := uint32(x.buckets[at] >> 32); (at-home)&mask >= (at-gap)&mask {
			x.buckets[gap], gap = x.buckets[at], at
		}
	}
	x.buckets[gap] = 0
	x.keys[slot] = vacant
	x.free = append(x.free, slot)
	if x.garbage += len(key); x.garbage > x.arena.Size()/2+len(x.keys) {
		x.compact()
	}
}

func (x *Index) compact() {
	var fresh Arena
	for slot, ref := range x.keys {
		if ref != vacant {
			x.keys[slot] = fresh.Add(x.arena.Get(ref))
		}
	}
	x.arena, x.garbage = fresh, 0
}

// Reset forgets every key. It keeps the memory, unless that is sparse or surplus.
func (x *Index) Reset() {
	if scratch.Sparse(len(x.buckets), len(x.keys)) || scratch.Surplus(cap(x.keys), len(x.keys)) {
		*x = Index{}
		return
	}
	clear(x.buckets)
	x.arena.Reset()
	x.keys, x.free, x.garbage = x.keys[:0], x.free[:0], 0
}
