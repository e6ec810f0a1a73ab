//go:build !purego

package simd

import "golang.org/x/sys/cpu"

func init() { NEON = !portable && cpu.ARM64.HasASIMD }

func findStops(stops []int32, blocks []byte, base int32, a, b byte) int {
	if NEON {
		return findStopsNEON(stops, blocks, base, a, b)
	}
	return findStopsPortable(stops, blocks, base, a, b)
}

//go:noescape
func findStopsNEON(stops []int32, blocks []byte, base int32, a, b byte) int
