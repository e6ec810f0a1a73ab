package exec

import (
	"bytes"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/internal/simd"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// dictionary numbers the distinct rows of some columns, as GROUP BY tells them apart. It never
// encodes a row: it hashes and compares a column at a time, each in the loop for its layout.
//
// A batch is first numbered by its hashes alone. Comparing then finds the rare row that only
// shares a hash with its entry, and that one is looked up again with care.
//
// Its hashes are its own, and are not stored. The zero value is empty.
type dictionary struct {
	// entries has a row for each number. Of equal values, it has the spelling of column.EncodeKey.
	entries column.Batch
	// A bucket is the high half of an entry's hash above its number plus one, or 0.
	buckets []uint64
	seed    uint64

	columns, respelled []*column.Vector
	hashes             []uint64
	words              []int64
	fresh, doubtful    []int32
	key                []byte
}

func (d *dictionary) len() int { return d.entries.Rows }

// number sets numbers[i] to that of row i of the vectors, and adds the rows that are new.
func (d *dictionary) number(vectors []*column.Vector, numbers []int32) {
	if len(vectors) == 0 {
		clear(numbers)
		d.entries.Rows = 1
		return
	}
	if d.buckets == nil {
		d.entries = *(&column.Batch{Columns: vectors}).NewLike()
		d.buckets, d.seed = make([]uint64, 16), rand.Uint64()
	}
	d.respell(vectors, len(numbers))
	d.hash(len(numbers))
	d.guess(numbers)
	d.entries.AppendRows(&column.Batch{Columns: d.columns}, d.fresh)
	d.doubtful = d.doubtful[:0]
	for c, v := range d.columns {
		d.doubtful = appendDiffering(d.doubtful, v, d.entries.Columns[c], numbers)
	}
	for _, row := range d.doubtful {
		numbers[row] = d.findExactly(int(row))
	}
}

// respell leaves in d.columns vectors whose equal values have equal bits.
func (d *dictionary) respell(vectors []*column.Vector, rows int) {
	d.columns, d.respelled = append(d.columns[:0], vectors...), resized(d.respelled, len(vectors))
	for c, v := range vectors {
		if !v.Type.Kind.HasVariants() {
			continue
		}
		if d.respelled[c] == nil {
			d.respelled[c] = column.NewVector(v.Type)
		}
		d.columns[c] = d.respelled[c]
		d.columns[c].Reset()
		for i := range rows {
			d.key = column.EncodeKey(d.key[:0], vectors[c:c+1], i)
			column.DecodeRow(d.columns[c:c+1], d.key)
		}
	}
}

func (d *dictionary) hash(rows int) {
	d.hashes = scratch.Sized(d.hashes, rows)
	fill(d.hashes, d.seed)
	for _, v := range d.columns {
		simd.Mix(d.hashes, d.wordsOf(v, rows))
	}
}

// wordsOf returns a word for each row of v, which is the same for equal rows.
func (d *dictionary) wordsOf(v *column.Vector, rows int) []int64 {
	layout := v.Type.Kind.Layout()
	if layout == types.IntLayout && !v.MayHaveNulls() {
		return v.Ints
	}
	d.words = scratch.Sized(d.words, rows)
	words := d.words
	if layout == types.BytesLayout {
		simd.HashStrings(words, v.Data, v.Offsets, d.seed)
	} else {
		for i := range words {
			words[i] = wordAt(v, i)
		}
	}
	for i := 0; v.MayHaveNulls() && i < rows; i++ {
		if v.IsNull(i) {
			words[i] = math.MinInt64 + 1 // which is as rare a value as any
		}
	}
	return words
}

// wordAt returns the bits of a value of a fixed width.
func wordAt(v *column.Vector, i int) int64 {
	switch {
	case len(v.Ints) > 0:
		return v.Ints[i]
	case len(v.Floats) > 0:
		return int64(math.Float64bits(v.Floats[i]))
	case v.Bools[i]:
		return 1
	}
	return 0
}

const highHalf = math.MaxUint32 << 32

// home returns the bucket at which the search for a hash starts.
func home(hash uint64, buckets []uint64) uint64 {
	at, _ := bits.Mul64(hash&highHalf, uint64(len(buckets)))
	return at
}

// guess gives each row the number of the first entry with its hash, and lists in d.fresh those that get a new one.
func (d *dictionary) guess(numbers []int32) {
	d.fresh = scratch.Emptied(d.fresh)
	buckets := d.buckets
	for i, hash := range d.hashes[:len(numbers)] {
		at := home(hash, buckets)
		b := buckets[at]
		for b != 0 && (b^hash)&highHalf != 0 {
			at = (at + 1) & uint64(len(buckets)-1)
			b = buckets[at]
		}
		if b == 0 {
			b = d.occupy(at, hash, d.len()+len(d.fresh))
			d.fresh, buckets = append(d.fresh, int32(i)), d.buckets
		}
		numbers[i] = int32(b) - 1
	}
}

// occupy fills an empty bucket, and returns what it put there. That may move all of them.
func (d *dictionary) occupy(at, hash uint64, number int) uint64 {
	filled := hash&highHalf | uint64(number+1)
	// A second probe is a mispredicted branch, so a table stays sparser while it fits the cache.
	const sparseUpTo = 1 << 13
	if d.buckets[at] = filled; 3*number < len(d.buckets) && (8*number < len(d.buckets) || len(d.buckets) >= sparseUpTo) {
		return filled
	}
	old := d.buckets
	d.buckets = make([]uint64, 2*len(old))
	for _, b := range old {
		if b != 0 {
			for at = home(b, d.buckets); d.buckets[at] != 0; {
				at = (at + 1) & uint64(len(d.buckets)-1)
			}
			d.buckets[at] = b
		}
	}
	return filled
}

// appendDiffering appends the rows of v that are not the same as their entries.
func appendDiffering(rows []int32, v, entries *column.Vector, numbers []int32) []int32 {
	switch layout, nulls := v.Type.Kind.Layout(), v.MayHaveNulls() || entries.MayHaveNulls(); {
	case layout == types.IntLayout && !nulls:
		values, known := v.Ints[:len(numbers)], entries.Ints
		for i, number := range numbers {
			if values[i] != known[number] {
				rows = append(rows, int32(i))
			}
		}
	case layout == types.BytesLayout && !nulls:
		entries.Data = slices.Grow(entries.Data, simd.Slack)
		rows = simd.AppendDiffering(rows, v.Data, v.Offsets, entries.Data, entries.Offsets, numbers)
	default:
		for i, number := range numbers {
			if !sameBits(v, i, entries, int(number)) {
				rows = append(rows, int32(i))
			}
		}
	}
	return rows
}

func sameBits(a *column.Vector, i int, b *column.Vector, j int) bool {
	switch {
	case a.IsNull(i) || b.IsNull(j):
		return a.IsNull(i) == b.IsNull(j)
	case a.Type.Kind.Layout() == types.BytesLayout:
		return bytes.Equal(a.Bytes(i), b.Bytes(j))
	}
	return wordAt(a, i) == wordAt(b, j)
}

func (d *dictionary) findExactly(row int) int32 {
	hash := d.hashes[row]
	at := home(hash, d.buckets)
	for ; d.buckets[at] != 0; at = (at + 1) & uint64(len(d.buckets)-1) {
		if b := d.buckets[at]; (b^hash)&highHalf == 0 && d.isEntry(row, int(int32(b)-1)) {
			return int32(b) - 1
		}
	}
	d.occupy(at, hash, d.len())
	d.entries.AppendRange(&column.Batch{Columns: d.columns}, row, row+1)
	return int32(d.len() - 1)
}

func (d *dictionary) isEntry(row, number int) bool {
	for c, v := range d.columns {
		if !sameBits(v, row, d.entries.Columns[c], number) {
			return false
		}
	}
	return true
}

// reset forgets every entry. It keeps the memory, unless that is sparse.
func (d *dictionary) reset() {
	if scratch.Sparse(len(d.buckets), d.len()) {
		*d = dictionary{}
		return
	}
	clear(d.buckets)
	d.entries.Reset()
}

// fill sets every element of s to one value.
func fill[T any](s []T, value T) {
	if len(s) == 0 {
		return
	}
	s[0] = value
	for done := 1; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}
