package simd

import (
	"bytes"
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

// someStrings repeat, or differ in one byte. Their data may have no room after it.
func someStrings(random *rand.Rand, n int) (list []string, data []byte, ends []int64) {
	ends = []int64{0}
	for _, length := range drawn(random, n, 0, 1, 8, 15, 16, 17, 32, 33, 64, 127, 128, 200) {
		s := bytes.Repeat([]byte{0}, length)
		if length > 0 && random.IntN(2) == 0 {
			s[[]int{0, length - 1, random.IntN(length)}[random.IntN(3)]] = 1
		}
		list, data = append(list, string(s)), append(data, s...)
		ends = append(ends, int64(len(data)))
	}
	return list, append(data, bytes.Repeat([]byte{7}, Slack)...)[: len(data) : len(data)+random.IntN(Slack+1)], ends
}

func TestStrings(t *testing.T) {
	eachWay(t, func(t *testing.T, random *rand.Rand, n int) {
		known, knownData, knownEnds := someStrings(random, 40)
		list, data, ends := someStrings(random, n)
		numbers, differing := make([]int32, n), []int32{-1}
		gathered, gatheredEnds := "before", make([]int64, n)
		for i, s := range list {
			if numbers[i] = int32(slices.IndexFunc(known, func(k string) bool { return len(k) == len(s) })); numbers[i] < 0 {
				numbers[i] = int32(len(known) - 1)
			}
			if known[numbers[i]] != s {
				differing = append(differing, int32(i))
			}
			gathered += known[numbers[i]]
			gatheredEnds[i] = int64(len(gathered))
		}
		if got := AppendDiffering([]int32{-1}, data, ends, knownData, knownEnds, numbers); !slices.Equal(got, differing) {
			t.Fatalf("rows %v differ, want %v", got, differing)
		}
		outEnds := make([]int64, n)
		if out := GatherStrings([]byte("before"), outEnds, knownData, knownEnds, numbers); string(out) != gathered || !slices.Equal(outEnds, gatheredEnds) {
			t.Fatalf("gathered %q to %v, want %q to %v", out, outEnds, gathered, gatheredEnds)
		}

		words, knownWords, seed := make([]int64, n), make([]int64, len(known)), random.Uint64()
		HashStrings(words, data, ends, seed)
		HashStrings(knownWords, knownData, knownEnds, seed)
		for i, number := range numbers {
			if (words[i] == knownWords[number]) != (list[i] == known[number]) {
				t.Fatalf("%q has the hash %x, and %q has %x", list[i], words[i], known[number], knownWords[number])
			}
		}
	})
}
