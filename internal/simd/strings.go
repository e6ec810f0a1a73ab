package simd

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"
)

// These take strings as Arrow lays them out: string i is data[ends[i]:ends[i+1]]. Most keys are
// so short that a call for each would cost more than the work, so they are read as pairs of words.

// pair is the bytes of two words, and longString the length from which a call is cheaper.
const pair, longString = 16, 128

func pairAt(s []byte) (first, second uint64) {
	p := (*[pair]byte)(s)
	return binary.LittleEndian.Uint64(p[:8]), binary.LittleEndian.Uint64(p[8:])
}

// shortPair returns the n bytes at the start of s, which are fewer than a pair, padded with zeros.
func shortPair(s []byte, n int) (first, second uint64) {
	if len(s) < pair {
		var padded [pair]byte
		copy(padded[:], s)
		s = padded[:]
	}
	first, second = pairAt(s)
	return first & (1<<(8*uint(n)) - 1), second & (1<<(8*uint(max(n-8, 0))) - 1)
}

// HashStrings sets each word to a hash of its string. Without the seed, nobody can choose strings that collide.
func HashStrings(words []int64, data []byte, ends []int64, seed uint64) {
	other := bits.RotateLeft64(seed*golden, 32)
	start, ends := ends[0], ends[1:len(words)+1]
	for i, end := range ends {
		s := data[start:end]
		var first, second uint64
		hash := other + uint64(len(s))*seed
		switch {
		case len(s) < pair:
			first, second = shortPair(data[start:], len(s))
		case len(s) < longString:
			first, second = pairAt(s[len(s)-pair:])
			for ; len(s) > pair; s = s[pair:] {
				a, b := pairAt(s)
				hi, lo := bits.Mul64(a^seed, b^hash)
				hash = hi ^ lo
			}
		default:
			first = xxh3.HashSeed(s, seed)
		}
		hi, lo := bits.Mul64(first^seed, second^hash)
		words[i], start = int64(hi^lo), end
	}
}

// Slack is the room that the assembly needs after a string, since it moves so many bytes at a time.
const Slack = 32

// AppendDiffering appends each i for which string i is not the known string that numbers[i] names.
func AppendDiffering(rows []int32, data []byte, ends []int64, known []byte, knownEnds []int64, numbers []int32) []int32 {
	ends = ends[:len(numbers)+1]
	for i := 0; i < len(numbers); i++ {
		if AVX2 {
			if i += countSameAVX2(numbers[i:], data, ends[i:], known, knownEnds); i == len(numbers) {
				break
			}
		}
		if number := numbers[i]; !bytes.Equal(data[ends[i]:ends[i+1]], known[knownEnds[number]:knownEnds[number+1]]) {
			rows = append(rows, int32(i))
		}
	}
	return rows
}

// GatherStrings appends the given strings to out, and stores in outEnds where each then ends.
func GatherStrings(out []byte, outEnds []int64, data []byte, ends []int64, rows []int32) []byte {
	outEnds = outEnds[:len(rows)]
	at, end := int64(len(out)), int64(len(out))
	for i, row := range rows {
		end += ends[row+1] - ends[row]
		outEnds[i] = end
	}
	out = slices.Grow(out, int(end-at)+Slack)[:end+Slack]
	for i := 0; i < len(rows); i++ {
		if AVX2 {
			if n := gatherStringsAVX2(rows[i:], out[at:], data, ends); n > 0 {
				if i += n; i == len(rows) {
					break
				}
				at = outEnds[i-1]
			}
		}
		start, n := ends[rows[i]], outEnds[i]-at
		if n <= pair && start+pair <= int64(len(data)) { // what is copied beyond the value is overwritten or cut off
			*(*[pair]byte)(out[at:]) = [pair]byte(data[start:])
		} else {
			copy(out[at:], data[start:start+n])
		}
		at += n
	}
	return out[:end]
}
