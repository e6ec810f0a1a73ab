//go:build !purego

package simd

import "golang.org/x/sys/cpu"

func findStops(stops []int32, blocks []byte, base int32, a, b byte) int {
	switch {
	case AVX512 && cpu.X86.HasAVX512VBMI2:
		return findStopsAVX512(stops, blocks, base, a, b)
	case AVX2:
		return findStopsAVX2(stops, blocks, base, a, b)
	default:
		return findStopsPortable(stops, blocks, base, a, b)
	}
}

//go:noescape
func findStopsAVX2(stops []int32, blocks []byte, base int32, a, b byte) int

//go:noescape
func findStopsAVX512(stops []int32, blocks []byte, base int32, a, b byte) int
