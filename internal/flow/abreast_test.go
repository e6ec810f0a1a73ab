package flow

import (
	"slices"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
)

func TestOnlyALeadOverABacklogWaits(t *testing.T) {
	var own, other race
	own.rivals.Store(&[]*race{&own, &other})
	now := time.Now()
	want := func(ahead bool, when string) {
		t.Helper()
		if own.ahead("quick", now) != ahead || own.ahead("slow", now) {
			t.Errorf("%s: the quick one is ahead: %v, and the slow one: %v", when, own.ahead("quick", now), own.ahead("slow", now))
		}
	}
	own.advance("slow", 10, strideRows, true, now)
	own.advance("quick", 20, strideRows, true, now)
	want(false, "one stride ahead")
	own.advance("quick", 30, strideRows, true, now)
	want(true, "two strides ahead")
	own.advance("slow", 20, 1, true, now)
	want(false, "once the other has come within a stride")
	other.advance("theirs", 15, 1, true, now)
	want(true, "ahead of another source")
	now = now.Add(patience)
	want(false, "when that has fallen silent")
	other.advance("theirs", 16, 1, true, now)
	want(true, "when it is back")
	other.advance("theirs", 17, 1, false, now)
	want(false, "when it has caught up")
	other.advance("theirs", 18, 1, true, now)
	own.advance("quick", 40, 1, false, now)
	want(false, "having caught up itself")
}

func TestASourceWaitsOnlyWhereEveryViewGains(t *testing.T) {
	a, b := &source{reader: new(reader)}, &source{reader: new(reader)}
	view := func(timed bool, sources ...*source) *dataflow {
		d, expiry := &dataflow{object: &catalog.Object{Plan: &plan.Plan{Inputs: make([]plan.Input, len(sources))}}}, new(plan.Expiry)
		for i, s := range sources {
			if d.inputs = append(d.inputs, &input{source: s}); timed {
				expiry.Clock = append(expiry.Clock, plan.Term{Input: i})
			}
		}
		d.object.Plan.Nodes = []plan.Node{{Aggregate: &plan.Aggregate{Expiry: expiry}}}
		return d
	}
	for name, c := range map[string]struct {
		views []*dataflow
		// waits is whether a does for a and for b, and then whether b does.
		waits []bool
	}{
		"a plain join":            {[]*dataflow{view(false, a, b)}, []bool{false, false, false, false}},
		"a window join":           {[]*dataflow{view(true, a, b)}, []bool{true, true, true, true}},
		"and a filter on one":     {[]*dataflow{view(true, a, b), view(false, a)}, []bool{true, false, true, true}},
		"windows on each of them": {[]*dataflow{view(true, a), view(true, b)}, []bool{true, false, false, true}},
	} {
		(&Runtime{dataflows: c.views}).enterRaces()
		var waits []bool
		for _, s := range []*source{a, b} {
			rivals := *s.reader.race.rivals.Load()
			waits = append(waits, slices.Contains(rivals, &a.reader.race), slices.Contains(rivals, &b.reader.race))
		}
		if !slices.Equal(waits, c.waits) {
			t.Errorf("%s: got %v, want %v", name, waits, c.waits)
		}
	}
}
