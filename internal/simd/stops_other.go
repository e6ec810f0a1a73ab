//go:build (!amd64 && !arm64) || purego

package simd

func findStops(stops []int32, blocks []byte, base int32, a, b byte) int {
	return findStopsPortable(stops, blocks, base, a, b)
}
