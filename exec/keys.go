package exec

import (
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/sql/column"
)

// keyList is the encoded key and its hash for each row of a batch. Working them
// all out before any is looked up leaves a loop whose cache misses overlap.
type keyList struct {
	vectors []*column.Vector
	data    []byte
	ends    []int
	hashes  []uint64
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
	k.data, k.ends, k.hashes = k.data[:0], append(k.ends[:0], 0), k.hashes[:0]
	for i := range rows {
		k.data = column.EncodeKey(k.data, k.vectors, i)
		k.ends = append(k.ends, len(k.data))
	}
	for i := range rows {
		k.hashes = append(k.hashes, state.Hash(k.key(i)))
	}
}

func (k *keyList) key(i int) []byte { return k.data[k.ends[i]:k.ends[i+1]] }

// hasNull reports whether a key has a NULL in a column other than its first few.
func (k *keyList) hasNull(i, skip int) bool {
	for _, v := range k.vectors[skip:] {
		if v.IsNull(i) {
			return true
		}
	}
	return false
}
