//go:build !purego

package format

import "github.com/headwater-sql/headwater/internal/simd"

func (w *walk) run() {
	if simd.AVX2 {
		walkAVX2(w)
	} else {
		w.runPortable()
	}
}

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
