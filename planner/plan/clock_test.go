package plan

import (
	"math/big"
	"math/rand/v2"
	"testing"
)

var extremes = []int64{Beginning, Beginning + 1, Beginning + 10, -1 << 62, -11, -10, -1, 0, 1, 9, 10, 1 << 62, End - 10, End - 1, End}

// saturated is what a clock makes of an exact result worked out from the time t.
func saturated(t int64, exact *big.Int) int64 {
	switch {
	case t == Beginning || t == End:
		return t
	case exact.IsInt64():
		return exact.Int64()
	case exact.Sign() < 0:
		return Beginning
	}
	return End
}

func TestAddSaturates(t *testing.T) {
	for _, time := range extremes {
		for _, shift := range extremes {
			if got, want := Add(time, shift), saturated(time, new(big.Int).Add(big.NewInt(time), big.NewInt(shift))); got != want {
				t.Errorf("Add(%d, %d) = %d, want %d", time, shift, got, want)
			}
		}
	}
}

func TestFloorIsExact(t *testing.T) {
	for _, time := range extremes {
		for _, origin := range extremes {
			for _, every := range []int64{1, 2, 7, 10, 1 << 62, End} {
				past := new(big.Int).Sub(big.NewInt(time), big.NewInt(origin))
				past.Mod(past, big.NewInt(every))
				if got, want := Floor(time, every, origin), saturated(time, past.Sub(big.NewInt(time), past)); got != want {
					t.Errorf("Floor(%d, %d, %d) = %d, want %d", time, every, origin, got, want)
				}
			}
		}
	}
}

func TestClockShowsItsLeastTerm(t *testing.T) {
	left, right := Clock{{Input: 0}}, Clock{{Input: 1, Column: 2}}
	windowEnd := left.Then(Step{Every: 10, Origin: 3}).Then(Step{Shift: 10})
	marks := func(input, column int) int64 { return map[[2]int]int64{{0, 0}: 25, {1, 2}: 30}[[2]int{input, column}] }
	for name, c := range map[string]struct {
		clock Clock
		want  int64
	}{
		"input":             {left, 25},
		"window end":        {windowEnd, 33},
		"least":             {windowEnd.Least(right), 30},
		"least of one kind": {windowEnd.Least(left), 25},
		"step on each term": {windowEnd.Least(right).Then(Step{Shift: -5}), 25},
		"no promise":        {left.Least(nil), Beginning},
	} {
		if got := c.clock.Read(marks); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
	if twice := windowEnd.Least(windowEnd); len(twice) != 1 {
		t.Errorf("a repeated term was kept: %v", twice)
	}
}

func TestClockNeverRunsBackwards(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	pick := func() int64 { return extremes[rng.IntN(len(extremes))] }
	for range 2000 {
		c := Clock{{}}
		for range 3 {
			c = c.Then(Step{Shift: pick(), Every: max(0, pick()), Origin: pick()})
		}
		shown := Beginning
		for _, watermark := range extremes {
			next := c.Read(func(int, int) int64 { return watermark })
			if next < shown || watermark == Beginning && next != Beginning || watermark == End && next != End {
				t.Fatalf("%v shows %d at %d, after %d", c, next, watermark, shown)
			}
			shown = next
		}
	}
}
