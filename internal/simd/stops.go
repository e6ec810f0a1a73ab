package simd

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// stopBlock is how many bytes the kernels take at a time. They may write that many places too many.
const stopBlock = 64

// AppendStops appends the places in text at which a scanner must stop and look: those of a, of
// b, and of the bytes below a space or beyond ASCII. Both a and b must be ASCII.
func AppendStops(stops []int32, text []byte, a, b byte) []int32 {
	for at := 0; at < len(text); {
		blocks := text[at:][:min((len(text)-at)&^(stopBlock-1), 64*stopBlock)]
		if len(blocks) == 0 {
			var last [stopBlock]byte
			filler := byte('x')
			for filler == a || filler == b {
				filler++
			}
			for i := 0; i < stopBlock; i += 8 {
				binary.LittleEndian.PutUint64(last[i:], uint64(filler)*eachByte)
			}
			copy(last[:], text[at:])
			blocks = last[:]
		}
		stops = slices.Grow(stops, len(blocks)+stopBlock)
		stops = stops[:len(stops)+findStops(stops[len(stops):cap(stops)], blocks, int32(at), a, b)]
		at += len(blocks)
	}
	return stops
}

// Eight copies of a byte b are b * eachByte.
const eachByte = 0x0101010101010101

// findStopsPortable writes the stops in some whole blocks, counting from base, and returns their number.
func findStopsPortable(stops []int32, blocks []byte, base int32, a, b byte) (n int) {
	const highBits, lowBits, gather = 0x80 * eachByte, 0x7f * eachByte, 0x0002040810204081
	as, bs := uint64(a)*eachByte, uint64(b)*eachByte
	eight := func(text []byte) uint64 {
		w := binary.LittleEndian.Uint64(text)
		// Each sum reaches the high bit of a byte that passes its test, and carries no further.
		low := w & lowBits
		passed := (low + (0x80-' ')*eachByte) & (low ^ as + lowBits) & (low ^ bs + lowBits)
		return (w | ^passed) & highBits * gather >> 56
	}
	for ; len(blocks) >= stopBlock; blocks, base = blocks[stopBlock:], base+stopBlock {
		s := (*[stopBlock]byte)(blocks)
		found := eight(s[:]) | eight(s[8:])<<8 | eight(s[16:])<<16 | eight(s[24:])<<24 |
			eight(s[32:])<<32 | eight(s[40:])<<40 | eight(s[48:])<<48 | eight(s[56:])<<56
		for ; found != 0; found &= found - 1 {
			stops[n] = base + int32(bits.TrailingZeros64(found))
			n++
		}
	}
	return n
}
