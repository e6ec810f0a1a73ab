package plan

import (
	"math"
	"slices"

	"github.com/headwater-sql/headwater/sql/types"
)

// The watermarks of a stream that has promised nothing, and of one that has ended.
const (
	Beginning int64 = math.MinInt64
	End       int64 = math.MaxInt64
)

// Clock is the watermark of a column inside a plan: the promise that no later
// change has a smaller value there. It is the least of some terms, each worked
// out from one input's watermark, so operators need not pass watermarks along.
// An empty clock promises nothing.
type Clock []Term

// Time is what is known about a column that has a watermark. The zero value is a
// column without one.
type Time struct {
	Clock Clock `json:",omitempty"`
	// Columns with one Base differ, in every row, by the difference of their Offsets.
	Base   int   `json:",omitempty"`
	Offset int64 `json:",omitempty"`
	// Window is set if the column is a window's bound, so that many rows share a value.
	Window bool `json:",omitempty"`
}

// Term is the watermark of an input's column, put through some steps.
type Term struct {
	Input, Column int
	Steps         []Step `json:",omitempty"`
}

// Step adds Shift, and then, if Every is set, rounds down to Origin plus a
// multiple of Every.
type Step struct {
	Shift  int64 `json:",omitempty"`
	Every  int64 `json:",omitempty"`
	Origin int64 `json:",omitempty"`
	// Zone, if set, makes the step convert to that zone's clock if Local is set,
	// and otherwise from it.
	Zone  string `json:",omitempty"`
	Local bool   `json:",omitempty"`
}

// convert returns the least value that any time from t on has after conversion.
// Where the clocks are about to change, that is not t's own.
func (s Step) convert(t int64) int64 {
	const longestChange = 3 * 3_600_000_000
	zone, err := types.FindZone([]byte(s.Zone))
	if err != nil {
		return Beginning
	}
	if t == Beginning || t == End {
		return t
	}
	soon := Add(t, longestChange)
	if s.Local {
		return Add(t, min(types.ZoneOffset(t, zone), types.ZoneOffset(soon, zone)))
	}
	return Add(t, -max(types.LocalOffset(t, zone), types.LocalOffset(soon, zone)))
}

// Then returns c with one more step.
func (c Clock) Then(step Step) Clock {
	if step == (Step{}) {
		return c
	}
	var next Clock
	for _, t := range c {
		t.Steps = append(slices.Clone(t.Steps), step)
		next = append(next, t)
	}
	return next
}

// Least returns the clock that shows the lesser of c and o.
func (c Clock) Least(o Clock) Clock {
	if len(c) == 0 || len(o) == 0 {
		return nil
	}
	least := slices.Clone(c)
	for _, t := range o {
		if !slices.ContainsFunc(least, t.equal) {
			least = append(least, t)
		}
	}
	return least
}

func (t Term) equal(o Term) bool {
	return t.Input == o.Input && t.Column == o.Column && slices.Equal(t.Steps, o.Steps)
}

// Read returns the time that c shows when the inputs have the given watermarks.
func (c Clock) Read(watermark func(input, column int) int64) int64 {
	if len(c) == 0 {
		return Beginning
	}
	least := End
	for _, term := range c {
		t := watermark(term.Input, term.Column)
		for _, step := range term.Steps {
			if t = Add(t, step.Shift); step.Zone != "" {
				t = step.convert(t)
			}
			if step.Every > 0 {
				t = Floor(t, step.Every, step.Origin)
			}
		}
		least = min(least, t)
	}
	return least
}

// Add shifts a time. Beginning and End stay as they are, and absorb overflow.
func Add(t, shift int64) int64 {
	sum := t + shift
	switch {
	case t == Beginning || t == End:
		return t
	case shift > 0 && sum < t:
		return End
	case shift < 0 && sum > t:
		return Beginning
	}
	return sum
}

// Floor returns the greatest time up to t that is origin plus a multiple of every.
func Floor(t, every, origin int64) int64 {
	return Add(t, -mod(mod(t, every)-mod(origin, every), every))
}

func mod(a, n int64) int64 {
	m := a % n
	if m < 0 {
		m += n
	}
	return m
}

// TimedInputs marks the inputs whose watermarks free state.
func (p *Plan) TimedInputs() []bool {
	timed := make([]bool, len(p.Inputs))
	for i := range p.Nodes {
		for _, term := range p.Nodes[i].Clock() {
			timed[term.Input] = true
		}
	}
	return timed
}
