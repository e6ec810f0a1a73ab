package udf

import "slices"

// resizeSlab sets the length of a slice of slots. New slots are zero.
func resizeSlab[T any](slab []T, slots int) []T {
	if slots <= len(slab) {
		clear(slab[slots:])
		return slab[:slots]
	}
	return slices.Grow(slab, slots-len(slab))[:slots]
}

// rowWeight returns the weight of a row of a batch.
func rowWeight(weights []int64, row int) int64 {
	if len(weights) == 0 {
		return 1
	}
	return weights[row]
}
