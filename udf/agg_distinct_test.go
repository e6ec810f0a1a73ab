package udf

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/headwater-sql/headwater/sql/types"
)

// distinctOf returns a over distinct rows.
func distinctOf(a *Aggregate) *Aggregate {
	d := *a
	d.New = func(setup Setup) (Accumulator, error) { return Distinct(a, setup) }
	return &d
}

func TestDistinctDependsOnlyOnTheNetInput(t *testing.T) {
	eachMergeable(t, 10, func(g aggregateRig, r *rand.Rand) {
		g.Aggregate = distinctOf(g.Aggregate)
		retracts := r.IntN(3) > 0
		net, changes := g.drawHistory(r, retracts)
		want := g.results(g.add(g.create(false), net))
		if got := g.results(g.inParts(r, changes, retracts)); got != want {
			g.t.Fatalf("got %q, want %q, after %v", got, want, changes)
		}
	})
}

func TestDistinctShowsASpellingThatIsPresent(t *testing.T) {
	g := rigFor(t, "sum", columnOfTexts(t, types.Numeric, "1.0", "1.00", "2"))
	g.Aggregate = distinctOf(g.Aggregate)
	a := g.add(g.create(true), []weightedRow{{0, 0, 2}, {1, 0, 1}, {2, 0, 3}})
	for _, step := range []struct {
		change weightedRow
		want   string
	}{{weightedRow{0, 0, -2}, "3.00"}, {weightedRow{1, 0, -1}, "2"}, {weightedRow{0, 0, 1}, "3.0"}} {
		if got := g.result(g.add(a, []weightedRow{step.change}), 0); got != step.want {
			t.Errorf("after %v: got %s, want %s", step.change, got, step.want)
		}
	}
}

func TestDistinctStateIsCheckedAndFreed(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for _, a := range aggregates["array_agg"] {
		g := drawRig(t, r, distinctOf(a), 24)
		full := g.add(g.create(true), g.everyRow())
		state, want := full.Export(nil, 0), g.result(full, 0)
		for n := range len(state) {
			if full.Merge(0, state[:n]) == nil {
				t.Fatalf("merged %d bytes of %x", n, state)
			}
			changed := bytes.Clone(state)
			changed[n] = byte(r.Uint32())
			g.mergeAnything(true, changed)
		}
		if full.Clear(0); g.result(full, 0) != "NULL" || len(full.(*distinctRows).chains) > 0 {
			t.Fatalf("%v: Clear left rows behind", a.Args)
		}
		if err := full.Merge(0, state); err != nil || g.result(full, 0) != want {
			t.Fatalf("%v: got %s and %v, want %s", a.Args, g.result(full, 0), err, want)
		}
	}
}
