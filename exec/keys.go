package exec

import (
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/sql/column"
)

const (
	// A key list remembers about so many keys, or bytes of them.
	rememberedKeys, rememberedBytes = 4096, 256 << 10
	// leastRemembered is the size of a batch below which remembering is not worth its memory.
	leastRemembered = 64
	// stint is the most batches for which it remembers a key. One with a time in it never comes back.
	stint = 128
	// respite is the batches for which a key list remembers nothing, once it has found that few keys repeat.
	respite = 64
)

// keyList is the encoded key and its hash for each row of a batch. Working them
// all out before any is looked up leaves a loop whose cache misses overlap.
//
// While keys repeat, it remembers the latest in a dictionary, and encodes each only once.
// A list serves columns of one set of types.
type keyList struct {
	vectors []*column.Vector
	hashes  []uint64
	// numbers has one below distinct for each row. Rows with one number have one key.
	numbers []int32

	encoded column.Encoded // by number
	known   []uint64       // likewise, their hashes
	recent  dictionary
	// recent has seen so many rows and batches. resting counts the batches that it is yet to sit out.
	rows, batches, resting int
	// most is the greatest number of keys that its memory has held.
	most int
}

// fill computes the keys from some columns of b.
func (k *keyList) fill(b *column.Batch, columns []int) {
	k.vectors = b.Pick(k.vectors[:0], columns)
	k.compute(b.Rows)
}

// fillLeading computes the keys from the first n columns of b.
func (k *keyList) fillLeading(b *column.Batch, n int) {
	k.vectors = append(k.vectors[:0], b.Columns[:n]...)
	k.compute(b.Rows)
}

func (k *keyList) compute(rows int) {
	k.numbers, k.hashes = scratch.Sized(k.numbers, rows), scratch.Sized(k.hashes, rows)
	if k.remembers(rows) {
		k.recent.number(k.vectors, k.numbers)
		k.encoded.AddKeys(k.recent.entries.Columns, k.encoded.Len(), k.recent.len())
		k.rows, k.batches = k.rows+rows, k.batches+1
	} else {
		for i := range k.numbers {
			k.numbers[i] = int32(i)
		}
		k.encoded.AddKeys(k.vectors, 0, rows)
	}
	for n := len(k.known); n < k.encoded.Len(); n++ {
		k.known = append(k.known, state.Hash(k.encoded.Row(n)))
	}
	for i, n := range k.numbers {
		k.hashes[i] = k.known[n]
	}
}

// remembers decides whether a batch goes through the dictionary, and forgets what is not to be kept for it.
func (k *keyList) remembers(rows int) bool {
	full := k.recent.len() >= rememberedKeys || k.encoded.Size() >= rememberedBytes || k.batches >= stint
	if k.rows > 0 && full && 2*k.recent.len() > k.rows {
		k.recent, k.resting = dictionary{}, respite
	}
	k.resting = max(k.resting-1, 0)
	if k.most = max(k.most, k.distinct()); k.batches >= stint && scratch.Roomy(k.most, k.distinct()) {
		k.recent, k.encoded, k.known, k.most = dictionary{}, column.Encoded{}, nil, 0
	}
	if full || k.recent.len() == 0 {
		k.recent.reset()
		k.encoded.Reset()
		k.known, k.rows, k.batches = scratch.Emptied(k.known), 0, 0
	}
	return k.resting == 0 && (rows >= leastRemembered || k.rows > 0)
}

// distinct returns one more than the highest number that a row may have.
func (k *keyList) distinct() int { return len(k.known) }

func (k *keyList) key(i int) []byte { return k.encoded.Row(int(k.numbers[i])) }

// mayHaveNulls is false if hasNull is for every row.
func (k *keyList) mayHaveNulls(skip int) bool {
	for _, v := range k.vectors[skip:] {
		if v.MayHaveNulls() {
			return true
		}
	}
	return false
}

// hasNull reports whether a key has a NULL in a column other than its first few.
func (k *keyList) hasNull(i, skip int) bool {
	for _, v := range k.vectors[skip:] {
		if v.IsNull(i) {
			return true
		}
	}
	return false
}

// memo holds what has been worked out for each key of a list, by its number, so that a hot key costs one look-up.
type memo[T any] struct {
	notes []note[T]
	round uint64
}

type note[T any] struct {
	round uint64
	value T
}

// start forgets everything, and makes room for the keys of a list.
func (m *memo[T]) start(keys *keyList) {
	m.round++ // so old notes may stay
	m.notes = scratch.Sized(m.notes, keys.distinct())
}

func (m *memo[T]) forget() { m.round++ }

func (m *memo[T]) get(number int32) (value T, known bool) {
	note := &m.notes[number]
	return note.value, note.round == m.round
}

func (m *memo[T]) set(number int32, value T) { m.notes[number] = note[T]{m.round, value} }
