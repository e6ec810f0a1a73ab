//go:build !purego

package simd

const assembled = true

// The first slice of each is a whole number of blocks, and not empty. The others are no shorter.

//go:noescape
func equalIntsAVX2(out []bool, a, b []int64, opposite bool)

//go:noescape
func lessIntsAVX2(out []bool, a, b []int64, opposite bool)

//go:noescape
func equalFloatsAVX2(out []bool, a, b []float64, opposite bool)

//go:noescape
func lessFloatsAVX2(out []bool, a, b []float64, opposite bool)

//go:noescape
func selectAVX2(admit []bool, places []int32) (found int)

//go:noescape
func mixAVX2(hashes []uint64, words []int64)

//go:noescape
func sumAVX2(values []int64) (high, low int64)

// These two take any number of rows, and return how many they have dealt with. They stop at a string that
// lacks Slack within its slice's capacity, and the first also at one that differs.

//go:noescape
func countSameAVX2(numbers []int32, data []byte, ends []int64, known []byte, knownEnds []int64) int

//go:noescape
func gatherStringsAVX2(rows []int32, out, data []byte, ends []int64) int
