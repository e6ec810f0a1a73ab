//go:build !purego

package format

import (
	"strings"

	"github.com/headwater-sql/headwater/internal/simd"
)

func (w *walk) run() {
	if simd.AVX2 {
		walkAVX2(w)
	} else {
		w.runPortable()
	}
}

// valueEdges judges the first byte of a value, and then the byte at its end: 1 fits a plain string,
// 0 a positive integer, and 2 neither.
var valueEdges = func() (edges [2][256]byte) { //nolint:unused // the assembly reads it
	for side, ofInteger := range [...]string{"123456789", ", }"} {
		for c := range 256 {
			if c == '"' {
				edges[side][c] = 1
			} else if strings.IndexByte(ofInteger, byte(c)) < 0 {
				edges[side][c] = 2
			}
		}
	}
	return edges
}()

func readDigits(out []int64, text []byte, values []value) int {
	if simd.AVX2 {
		return readDigitsAVX2(out[:len(values)], text, values)
	}
	return readDigitsPortable(out, text, values)
}

func copyTexts(data []byte, offsets []int64, text []byte, values []value) int {
	if simd.AVX2 {
		return copyTextsAVX2(data, offsets[:len(values)], text, values)
	}
	return copyTextsPortable(data, offsets, text, values)
}

//go:noescape
func walkAVX2(w *walk)

//go:noescape
func readDigitsAVX2(out []int64, text []byte, values []value) int

//go:noescape
func copyTextsAVX2(data []byte, offsets []int64, text []byte, values []value) int
