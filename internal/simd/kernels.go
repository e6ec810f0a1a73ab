package simd

import (
	"math/bits"

	"github.com/headwater-sql/headwater/internal/scratch"
)

// Each kernel gives the assembly as many whole blocks as there are, and does the rest itself.
// Where there is no assembly, the rest is everything.

// block is the values that the assembly takes in one step.
const block = 8

func inBlocks(n int) int {
	if AVX2 {
		return n &^ (block - 1)
	}
	return 0
}

// EqualInts sets out[i] to whether a[i] equals b[i], or to the opposite.
func EqualInts(out []bool, a, b []int64, opposite bool) {
	a, b = a[:len(out)], b[:len(out)]
	n := inBlocks(len(out))
	if n > 0 {
		equalIntsAVX2(out[:n], a, b, opposite)
	}
	for i := n; i < len(out); i++ {
		out[i] = (a[i] == b[i]) != opposite
	}
}

// LessInts sets out[i] to whether a[i] is less than b[i], or to the opposite.
func LessInts(out []bool, a, b []int64, opposite bool) {
	a, b = a[:len(out)], b[:len(out)]
	n := inBlocks(len(out))
	if n > 0 {
		lessIntsAVX2(out[:n], a, b, opposite)
	}
	for i := n; i < len(out); i++ {
		out[i] = (a[i] < b[i]) != opposite
	}
}

// The float loops test for NaN first. That branch is predictable, and leaves
// the comparison itself without one.

// EqualFloats is EqualInts for floats. As in PostgreSQL, NaN equals NaN.
func EqualFloats(out []bool, a, b []float64, opposite bool) {
	a, b = a[:len(out)], b[:len(out)]
	n := inBlocks(len(out))
	if n > 0 {
		equalFloatsAVX2(out[:n], a, b, opposite)
	}
	for i := n; i < len(out); i++ {
		if a[i] != a[i] {
			out[i] = (b[i] != b[i]) != opposite
		} else {
			out[i] = (a[i] == b[i]) != opposite
		}
	}
}

// LessFloats is LessInts for floats. As in PostgreSQL, NaN is above all others.
func LessFloats(out []bool, a, b []float64, opposite bool) {
	a, b = a[:len(out)], b[:len(out)]
	n := inBlocks(len(out))
	if n > 0 {
		lessFloatsAVX2(out[:n], a, b, opposite)
	}
	for i := n; i < len(out); i++ {
		if b[i] != b[i] {
			out[i] = (a[i] != a[i]) == opposite
		} else {
			out[i] = (a[i] < b[i]) != opposite
		}
	}
}

// Select returns the places at which admit is true, in the memory of places if that is large enough.
func Select(places []int32, admit []bool) []int32 {
	places = scratch.Sized(places, len(admit))
	n, found := inBlocks(len(admit)), 0
	if n > 0 {
		found = selectAVX2(admit[:n], places)
	}
	for i := n; i < len(admit); i++ {
		if places[found] = int32(i); admit[i] {
			found++
		}
	}
	return places[:found]
}

// golden is 2⁶⁴ over the golden ratio. Multiplying by it spreads a run of numbers evenly over the high bits.
const golden = 0x9e3779b97f4a7c15

// MixWord folds a word into a hash, whose high bits are the best.
func MixWord(hash, word uint64) uint64 {
	hash = (hash ^ word) * golden
	return hash ^ hash>>32
}

// Mix folds words[i] into hashes[i], as MixWord does.
func Mix(hashes []uint64, words []int64) {
	words = words[:len(hashes)]
	n := inBlocks(len(hashes))
	if n > 0 {
		mixAVX2(hashes[:n], words)
	}
	for i := n; i < len(hashes); i++ {
		hashes[i] = MixWord(hashes[i], uint64(words[i]))
	}
}

// Sum returns the two halves of the 128-bit sum of fewer than 2³¹ values.
func Sum(values []int64) (hi int64, lo uint64) {
	// The halves of the values are added up apart, so that no sum overflows.
	var high, low int64
	n := inBlocks(len(values))
	if n > 0 {
		high, low = sumAVX2(values[:n])
	}
	for _, x := range values[n:] {
		high, low = high+x>>32, low+int64(uint32(x))
	}
	lo, carry := bits.Add64(uint64(high)<<32, uint64(low), 0)
	return high>>32 + int64(carry), lo
}
