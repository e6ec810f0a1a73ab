package udf

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

func intsOf(kind types.Kind, values []int64) *column.Vector {
	v := column.NewVector(kind.Type())
	v.Ints = values
	return v
}

func floatsOf(values []float64) *column.Vector {
	v := column.NewVector(types.Float8.Type())
	v.Floats = values
	return v
}

func consecutiveInts(from int64, n int) *column.Vector {
	values := make([]int64, n)
	for i := range values {
		values[i] = from + int64(i)
	}
	return intsOf(types.Int8, values)
}

func (g aggregateRig) number(a Accumulator) float64 {
	x, err := strconv.ParseFloat(g.result(a, 0), 64)
	if err != nil {
		g.t.Fatal(err)
	}
	return x
}

func TestApproxCountDistinctIsAccurateAndBounded(t *testing.T) {
	var squares, runs float64
	for _, n := range []int{1, 10, 100, 2000, 3000, 20000, 50000, 300000} {
		for run := range int64(4) {
			g := rigFor(t, "approx_count_distinct", consecutiveInts(run<<32, n))
			a := g.create(false)
			a.Add(make([]int32, n), g.args, nil)
			miss := g.number(a)/float64(n) - 1
			if state := a.Export(nil, 0); math.Abs(miss) > 0.025 || a.Size() > min(17<<10, 256+8*n) || len(state) > min(17<<10, 4+8*n) {
				t.Errorf("%d values: off by %.4f, with %d bytes held and %d exported", n, miss, a.Size(), len(state))
			}
			squares, runs = squares+miss*miss, runs+1
		}
	}
	if typical := math.Sqrt(squares / runs); typical > 0.01 {
		t.Errorf("the typical error is %.4f", typical)
	}
}

func TestLargeSketchesDependOnlyOnTheNetInput(t *testing.T) {
	const rows = 30000
	r := rand.New(rand.NewPCG(5, 5))
	for _, g := range []aggregateRig{
		rigFor(t, "approx_count_distinct", consecutiveInts(0, rows)),
		rigFor(t, "approx_percentile", drawInput(t, r, types.Float8, rows), floatsOf(slices.Repeat([]float64{0.7}, rows))),
	} {
		for _, retracts := range []bool{false, true} {
			net, changes := g.drawHistory(r, retracts)
			if got, want := g.results(g.inParts(r, changes, retracts)), g.results(g.add(g.create(false), net)); got != want {
				t.Errorf("%s: got %q, want %q", g.Name, got, want)
			}
		}
	}
}

func TestApproxPercentileIsWithinOnePercent(t *testing.T) {
	const rows = 20000
	r := rand.New(rand.NewPCG(6, 6))
	for name, c := range map[string]struct {
		draw      func() float64
		stateSize int
	}{
		"latencies":  {func() float64 { return math.Exp(r.NormFloat64()) }, 4 << 10},
		"both signs": {func() float64 { return math.Round(r.NormFloat64() * 1000) }, 6 << 10},
		"any size":   {func() float64 { return math.Ldexp(r.Float64()-0.5, r.IntN(2000)-1000) }, 4 * rows},
	} {
		values := make([]float64, rows)
		for i := range values {
			values[i] = c.draw()
		}
		sorted := slices.Sorted(slices.Values(values))
		for _, fraction := range []float64{0, 0.01, 0.5, 0.9, 0.999, 1} {
			g := rigFor(t, "approx_percentile", floatsOf(values), floatsOf(slices.Repeat([]float64{fraction}, rows)))
			a := g.add(g.create(false), g.everyRow())
			got, want := g.number(a), sorted[max(int(math.Ceil(fraction*rows))-1, 0)]
			if state := a.Export(nil, 0); math.Abs(got-want) > 0.008*math.Abs(want) || len(state) > c.stateSize {
				t.Errorf("%s at %v: got %v, want %v, with %d bytes of state", name, fraction, got, want, len(state))
			}
		}
	}
	for _, x := range []float64{0, math.SmallestNonzeroFloat64, -math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN()} {
		g := rigFor(t, "approx_percentile", floatsOf([]float64{x}), floatsOf([]float64{0.5}))
		if got := g.number(g.add(g.create(false), g.everyRow())); types.CompareFloats(got, x) != 0 && !(math.Abs(got/x-1) < 0.008) {
			t.Errorf("got %v for %v", got, x)
		}
	}
}

func TestApproxTopKFindsFrequentValuesAmongMany(t *testing.T) {
	const rows, k = 100000, 5
	r := rand.New(rand.NewPCG(7, 7))
	// Value -i is in (i+1)/500 of the rows, and every other value is in one.
	values := consecutiveInts(0, rows).Ints
	for i, row := 1, 0; i <= k; i++ {
		row += copy(values[row:], slices.Repeat([]int64{int64(-i)}, (i+1)*rows/500))
	}
	g := rigFor(t, "approx_top_k", intsOf(types.Int8, values), intsOf(types.Int4, slices.Repeat([]int64{k}, rows)))
	changes := g.everyRow()
	for round := range 3 {
		a := g.inParts(r, changes, false)
		if got := g.result(a, 0); got != "{-5,-4,-3,-2,-1}" || a.Size() > 256<<10 {
			t.Errorf("round %d: got %s, with %d bytes held", round, got, a.Size())
		}
		r.Shuffle(rows, func(i, j int) { changes[i], changes[j] = changes[j], changes[i] })
	}
	unique := g.everyRow()[rows-summaryValues-1:]
	if got := g.result(g.add(g.create(false), unique), 0); strings.Count(got, ",") != k-1 {
		t.Errorf("values that occur once each gave %s", got)
	}
}

func TestPercentilesFollowChanges(t *testing.T) {
	const rows = 300
	r := rand.New(rand.NewPCG(8, 8))
	g := rigFor(t, "percentile_disc", floatsOf(slices.Repeat([]float64{0.5}, rows)), consecutiveInts(0, rows))
	a := g.create(true)
	var present []int32
	for range 3000 {
		if len(present) > 1 && r.IntN(5) < 2 {
			at := r.IntN(len(present))
			g.add(a, []weightedRow{{present[at], 0, -1}})
			present = slices.Delete(present, at, at+1)
		} else {
			present = append(present, r.Int32N(rows))
			g.add(a, []weightedRow{{present[len(present)-1], 0, 1}})
			slices.Sort(present)
		}
		if got, want := g.number(a), present[(len(present)-1)/2]; got != float64(want) {
			t.Fatalf("the median of %d values: got %v, want %d", len(present), got, want)
		}
	}
}
