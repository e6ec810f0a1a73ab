package simd

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

// eachWay runs a test with the assembly, if this processor has it, and with its twin, at every length of a few blocks.
func eachWay(t *testing.T, test func(t *testing.T, random *rand.Rand, n int)) {
	available := AVX2
	defer func() { AVX2 = available }()
	for name, assembly := range map[string]bool{"portable": false, "AVX2": true} {
		t.Run(name, func(t *testing.T) {
			if assembly && !available {
				t.Skip("this processor or build has no AVX2")
			}
			AVX2 = assembly
			random := rand.New(rand.NewPCG(1, 2))
			for round := range 4000 {
				test(t, random, round%(5*block))
			}
		})
	}
}

func drawn[T any](random *rand.Rand, n int, from ...T) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = from[random.IntN(len(from))]
	}
	return values
}

func someInts(random *rand.Rand, n int) []int64 {
	return drawn(random, n, 0, 1, -1, 1<<31, 1<<32, -1<<32, math.MinInt64, math.MaxInt64, int64(random.Uint64()), int64(random.Uint64()))
}

func checkComparison[T int64 | float64](t *testing.T, kernel func([]bool, []T, []T, bool), a, b []T, holds func(x, y T) bool) {
	for _, opposite := range []bool{false, true} {
		out := make([]bool, len(a))
		kernel(out, a, b, opposite)
		for i, got := range out {
			if got != (holds(a[i], b[i]) != opposite) {
				t.Fatalf("%v against %v at %d of %d, opposite %v: got %v", a[i], b[i], i, len(a), opposite, got)
			}
		}
	}
}

func TestComparisons(t *testing.T) {
	eachWay(t, func(t *testing.T, random *rand.Rand, n int) {
		a, b := someInts(random, n), someInts(random, n)
		checkComparison(t, EqualInts, a, b, func(x, y int64) bool { return x == y })
		checkComparison(t, LessInts, a, b, func(x, y int64) bool { return x < y })

		floats := []float64{0, math.Copysign(0, -1), 1, -1, math.NaN(), math.Inf(1), math.Inf(-1), math.SmallestNonzeroFloat64}
		x, y := drawn(random, n, floats...), drawn(random, n, floats...)
		checkComparison(t, EqualFloats, x, y, func(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) })
		checkComparison(t, LessFloats, x, y, func(x, y float64) bool { return x < y || !math.IsNaN(x) && math.IsNaN(y) })
	})
}

func TestSelect(t *testing.T) {
	eachWay(t, func(t *testing.T, random *rand.Rand, n int) {
		admit := drawn(random, n, true, random.IntN(2) == 0, random.IntN(2) == 0, random.IntN(2) == 0)
		var want []int32
		for i, admitted := range admit {
			if admitted {
				want = append(want, int32(i))
			}
		}
		room := slices.Repeat([]int32{-1}, n+block)
		if got := Select(room[:0:n], admit); !slices.Equal(got, want) || slices.Max(room[n:]) >= 0 {
			t.Fatalf("%v gave %v, in %v", admit, got, room)
		}
	})
}

func TestMix(t *testing.T) {
	eachWay(t, func(t *testing.T, random *rand.Rand, n int) {
		before, words := drawn(random, n, 0, random.Uint64(), random.Uint64()), someInts(random, n)
		hashes := slices.Clone(before)
		Mix(hashes, words)
		for i, got := range hashes {
			if want := MixWord(before[i], uint64(words[i])); got != want {
				t.Fatalf("%#x into %#x gave %#x, not %#x", words[i], before[i], got, want)
			}
		}
	})
}

func TestSum(t *testing.T) {
	eachWay(t, func(t *testing.T, random *rand.Rand, n int) {
		values, want := someInts(random, n), new(big.Int)
		for _, x := range values {
			want.Add(want, big.NewInt(x))
		}
		hi, lo := Sum(values)
		got := new(big.Int).Lsh(big.NewInt(hi), 64)
		if got.Add(got, new(big.Int).SetUint64(lo)); got.Cmp(want) != 0 {
			t.Fatalf("%v gave %v, not %v", values, got, want)
		}
	})
}
