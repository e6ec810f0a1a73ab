package state

import "math/bits"

// filter is a Bloom filter over the hashes of keys, with all of a key's bits in one word.
// It never grows: as it fills, it rules out fewer keys.
type filter []uint64

func newFilter(bytes int64) filter { return make(filter, bytes/8+1) }

func (f filter) place(hash uint64) (word *uint64, mask uint64) {
	at, _ := bits.Mul64(hash<<8, uint64(len(f))) // the first eight are the shard, of which a worker has only some
	return &f[at], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63)
}

func (f filter) add(hash uint64) {
	word, mask := f.place(hash)
	*word |= mask
}

// rulesOut reports whether a key has certainly not been added. A nil filter knows nothing.
func (f filter) rulesOut(hash uint64) bool {
	if f == nil {
		return false
	}
	word, mask := f.place(hash)
	return *word&mask != mask
}

func (f filter) size() int64 { return 8 * int64(len(f)) }
