package simd

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// checkStops compares each kernel that the processor has with the definition.
func checkStops(t *testing.T, text []byte, a, b byte) {
	t.Helper()
	want := []int32{-1}
	for i, c := range text {
		if c == a || c == b || c < ' ' || c >= 0x80 {
			want = append(want, int32(i))
		}
	}
	defer func(avx512, avx2, neon bool) { AVX512, AVX2, NEON = avx512, avx2, neon }(AVX512, AVX2, NEON)
	for _, retired := range []*bool{new(bool), &AVX512, &AVX2, &NEON} {
		*retired = false
		if got := AppendStops([]int32{-1}, text, a, b); !slices.Equal(got, want) {
			t.Fatalf("%q with AVX512 %v, AVX2 %v, NEON %v: got %v, want %v", text, AVX512, AVX2, NEON, got, want)
		}
	}
}

func TestEveryByteInEveryPlaceOfABlock(t *testing.T) {
	for c := range 256 {
		for at := range stopBlock + 2 {
			text := bytes.Repeat([]byte{' '}, stopBlock+2)
			text[at] = byte(c)
			checkStops(t, text, '"', 'x')
		}
	}
}

func TestStopsOfAnyDensity(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		text, density := bytes.Repeat([]byte{'.'}, random.IntN(10_000)), 1.1*random.Float64()
		for i := range text {
			if random.Float64() < density {
				text[i] = "\x00\n,\"\xff"[random.IntN(5)]
			}
		}
		checkStops(t, text, '"', ',')
	}
}

func FuzzStops(f *testing.F) {
	f.Add([]byte(`{"a":"é\n"}`), byte('"'), byte('\\'))
	f.Fuzz(func(t *testing.T, text []byte, a, b byte) { checkStops(t, text, a&0x7f, b&0x7f) })
}
