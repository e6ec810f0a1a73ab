package tune

import (
	"slices"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner/plan"
)

const ms = time.Millisecond

// backlog has more rows than can ever be taken. With four workers, its usual epoch takes a third of a second.
var backlog = stream{rate: 1e7, fixed: 0.0005, perRow: 1e-5}

func TestNothingChangesWithoutATarget(t *testing.T) {
	w := newWorld(t)
	w.add("bulk", 0, backlog)
	w.add("lame", 0, stream{rate: 20_000, perRow: 1e-6, sink: true, gain: func(int) float64 { return 1 }})
	if w.wantCalm(60); !same(w.settings, flow.Settings{}) {
		t.Errorf("the settings are %+v", w.settings)
	}
}

func TestCostsAreLearned(t *testing.T) {
	w := newWorld(t)
	v := w.add("v", 0, stream{fixed: 0.02, perRow: 8e-6})
	for second := range 20 {
		v.rate = []float64{150_000, 350_000}[second%2]
		w.pass(1)
	}
	s := w.Status(v.ID)
	w.wantNear("the cost of a row", s.RowCost, 2e-6, 0.15)
	w.wantNear("the cost of an epoch", s.EpochCost, 0.02, 0.15)
	w.wantNear("the speedup", s.Speedup, 4, 0.05)
	w.wantNear("the rate", s.Rate, 350_000, 0.1)

	v.perRow /= 4
	w.pass(20)
	s = w.Status(v.ID)
	w.wantNear("a cheaper epoch of 10,000 rows", s.EpochCost+1e4*s.RowCost, 0.025, 0.15)
}

func TestABacklogYieldsToATargetAsTheRateSteps(t *testing.T) {
	w := newWorld(t)
	live := w.add("live", 100*ms, stream{rate: 20_000, fixed: 0.0002, perRow: 8e-6})
	w.pass(1)
	bulk := w.add("bulk", 0, backlog)
	late, rows := 0, 0
	for _, live.rate = range []float64{20_000, 200_000, 20_000} {
		for range 30 {
			if w.pass(1); live.p99 > 100*ms {
				late++
			}
			rows += live.rows + bulk.rows
		}
		w.wantCalm(30)
	}
	w.want(w.decisions, "bulk", "set batch_rows", "the max_latency of live, 100ms")
	if late > 0 || len(w.decisions) > 12 {
		t.Errorf("%d of 90 seconds were late, after %q", late, w.decisions)
	}
	if most := 90 * 400_000; rows < most*85/100 {
		t.Errorf("%d rows were taken, and epochs without a fixed cost would take %d", rows, most)
	}

	live.Delivery.MaxLatency = 0
	w.want(w.pass(1), "bulk", "set batch_rows to 131072", "no view has a max_latency")
	if !same(w.settings, flow.Settings{}) {
		t.Errorf("the settings are still %+v", w.settings)
	}
}

func TestANewViewBeginsWithSmallBatches(t *testing.T) {
	w := newWorld(t)
	live := w.add("live", 100*ms, stream{rate: 1000, perRow: 1e-6})
	w.pass(2)
	w.add("bulk", 0, backlog)
	if w.pass(1); live.p99 > 100*ms {
		t.Errorf("p99 is %v", live.p99)
	}
}

func TestViewsOfOneSourceShareTheirTime(t *testing.T) {
	alone, shared := newWorld(t), newWorld(t)
	for _, w := range []*world{alone, shared} {
		w.add("live", 400*ms, stream{rate: 1000, perRow: 1e-6})
		w.add("bulk", 0, backlog)
	}
	twin := backlog
	twin.source = shared.streams[1].source
	shared.add("twin", 0, twin)
	alone.pass(20)
	shared.pass(20)
	shared.wantNear("the batch", float64(shared.tuning(shared.streams[1]).BatchRows), float64(alone.tuning(alone.streams[1]).BatchRows)/2, 0.35)
}

func TestBatchesStayLargeWhenTheFixedCostMissesTheTarget(t *testing.T) {
	w := newWorld(t)
	w.add("live", 40*ms, stream{rate: 1000, perRow: 1e-6})
	slow := w.add("slow", 0, stream{rate: 1e7, fixed: 0.05, perRow: 4e-6})
	w.want(w.pass(30), "live", "target missed", "slow works for")
	if w.wantCalm(60); w.tuning(slow).BatchRows < 4096 {
		t.Errorf("batches have shrunk to %d rows, for nothing", w.tuning(slow).BatchRows)
	}
}

func TestAPinHoldsOneSettingAndTheMissIsReportedOnce(t *testing.T) {
	w := newWorld(t)
	live := w.add("live", 100*ms, stream{rate: 1000, perRow: 1e-6})
	bulk, other := w.add("bulk", 0, backlog), w.add("other", 0, backlog)
	bulk.Tuning.BatchRows = 100_000
	w.want(w.pass(20), "live", "target missed", "bulk works for")
	w.want(w.decisions, "other", "set batch_rows", "")
	if w.wantCalm(60); w.settings.Dataflows[bulk.ID].BatchRows != 0 || w.tuning(other).BatchRows > 8192 || w.Status(live.ID).P99 < 250*ms {
		t.Errorf("p99 is %v with %+v", w.Status(live.ID).P99, w.settings)
	}
	bulk.Tuning.BatchRows = 0
	w.want(w.pass(10), "live", "target met", "max_latency is 100ms")
}

func TestOverloadIsReported(t *testing.T) {
	w := newWorld(t)
	v := w.add("v", 200*ms, backlog)
	w.want(w.pass(10), "v", "target missed", "its input comes faster")
	if w.wantCalm(60); v.rows < 380_000 {
		t.Errorf("it takes %d rows a second, and could take 400,000", v.rows)
	}
}

func TestIdleWorkersAreRestedAndCalledBack(t *testing.T) {
	w := newWorld(t)
	v := w.add("v", time.Second, stream{rate: 3e6, perRow: 1e-7, gain: func(int) float64 { return 1 }})
	w.want(w.pass(20), "v", "set parallelism to 1", "only 1.00 times as fast")
	w.wantCalm(60)
	v.gain, v.perRow = func(n int) float64 { return float64(n) }, 8e-7
	w.want(w.pass(40), "v", "set parallelism to 4", "of the time")
	if w.pass(120); v.p99 > time.Second {
		t.Errorf("p99 is %v", v.p99)
	}
	w.wantCalm(60)
}

func TestTheTightestSinkRulesTheCheckpoints(t *testing.T) {
	w := newWorld(t)
	lax := w.add("lax", time.Minute, stream{rate: 1000, perRow: 1e-6, sink: true})
	w.pass(5)
	if w.settings.CheckpointInterval != 0 {
		t.Errorf("the interval is %v", w.settings.CheckpointInterval)
	}
	alerts := w.add("alerts", 80*ms, stream{rate: 1000, perRow: 1e-6, sink: true})
	w.want(w.pass(20), "alerts", "set checkpoint_interval", "waits for checkpoints")
	if w.wantCalm(60); alerts.p99 > 80*ms || w.settings.CheckpointInterval < 20*ms {
		t.Errorf("p99 is %v, and the interval %v", alerts.p99, w.settings.CheckpointInterval)
	}
	lax.Tuning.CheckpointInterval = time.Second
	w.want(w.pass(5), "alerts", "target missed", "come 1s apart")
	lax.Tuning.CheckpointInterval = 0
	w.want(w.pass(10), "alerts", "target met", "")
	alerts.Delivery.MaxLatency = time.Minute
	w.want(w.pass(5), "lax", "reset checkpoint_interval", "")
}

func TestCheckpointsComeSoonerOnlyIfThatShortensTheStall(t *testing.T) {
	for _, helps := range []bool{true, false} {
		w := newWorld(t)
		w.add("v", 40*ms, stream{rate: 1000, perRow: 1e-6})
		w.checkpoint = func(pause time.Duration) (time.Duration, time.Duration) {
			if helps {
				return pause / 8, pause / 8
			}
			return 20 * ms, 20 * ms
		}
		w.want(w.pass(20), "v", "set checkpoint_interval to 100ms", "holds up the epochs")
		if w.wantCalm(30); helps && w.settings.CheckpointInterval != 50*ms || !helps && w.settings.CheckpointInterval != 0 {
			t.Errorf("with helps = %v, the interval is %v after %q", helps, w.settings.CheckpointInterval, w.decisions)
		}
	}
}

func TestNodesGatherForAsLongAsTheTargetAllows(t *testing.T) {
	w := newWorld(t)
	v := w.add("v", time.Second, stream{rate: 1000, perRow: 1e-6, link: 10 * ms})
	w.want(w.pass(40), "v", "set flush_interval to 375ms", "max_latency is 1s")
	w.wantCalm(60)
	v.link = 700 * ms
	if w.pass(10); v.link+w.tuning(v).FlushInterval > 800*ms {
		t.Errorf("the interval is %v", w.tuning(v).FlushInterval)
	}
	v.link = 2 * time.Second
	w.want(w.pass(10), "v", "target missed", "to come from its nodes")
	w.wantCalm(60)
}

func TestSpareFollowsCostAndLoad(t *testing.T) {
	w := newWorld(t)
	light, heavy := &plan.Plan{Nodes: []plan.Node{{Map: new(plan.Map)}}}, &plan.Plan{Nodes: []plan.Node{{Join: new(plan.Join)}}}
	v := w.add("v", 0, stream{rate: 10, perRow: 1e-6})
	v.Plan = light
	w.pass(5)
	if _, known := w.Spare(light); known {
		t.Error("a trickle has taught what a row costs")
	}
	v.rate = 300_000
	w.pass(20)
	spare, _ := w.Spare(light)
	w.wantNear("the spare rate beside a load of 30%", spare, 500_000, 0.1)
	if dear, _ := w.Spare(heavy); dear > spare/2 {
		t.Errorf("%.0f rows a second are spare for a join, and %.0f for a filter", dear, spare)
	}
	w.add("bulk", 0, backlog)
	w.pass(10)
	if spare, known := w.Spare(light); spare != 0 || !known {
		t.Errorf("a full server has %.0f to spare", spare)
	}
}

func TestABackfillLeavesTheServerItsRoom(t *testing.T) {
	w := newWorld(t)
	v := w.add("bulk", 0, backlog)
	v.history = true
	w.pass(10)
	if spare, known := w.Spare(v.Plan); spare == 0 || !known {
		t.Errorf("while a view reads its history, %.0f rows a second are spare", spare)
	}
}

func TestTheHeaviestViewThatMayLeaveOutgrowsTheServer(t *testing.T) {
	w := newWorld(t)
	w.outgrown = make(chan Outgrowth, 10)
	light, heavy := w.add("light", 0, stream{rate: 30_000, perRow: 4e-6}), w.add("heavy", 0, stream{rate: 100_000, perRow: 4e-6})
	light.AutoEngine, heavy.AutoEngine = true, true
	want := func(seconds int, views ...plan.ID) {
		t.Helper()
		var got []plan.ID
		for w.pass(seconds); len(w.outgrown) > 0; {
			got = append(got, (<-w.outgrown).View)
		}
		if !slices.Equal(got, views) {
			t.Fatalf("%v have outgrown the server, want %v", got, views)
		}
	}
	want(200)
	heavy.rate, heavy.history = 1e7, true
	want(200)
	heavy.history = false
	want(50)
	want(30, heavy.ID)
	want(500) // it has stayed, and the other is too light to matter
	want(150, heavy.ID)
	heavy.AutoEngine = false
	want(1000)
}

func TestASinkWhoseDestinationIsDownSlowsNobody(t *testing.T) {
	w := newWorld(t)
	sink := w.add("sink", 300*time.Millisecond, stream{rate: 1000, perRow: 1e-6, sink: true})
	w.add("bulk", 0, backlog)
	w.pass(60)
	sink.stuck = time.Minute
	if made := w.pass(60); len(made) != 1 {
		t.Errorf("want only the miss to be reported, got %q", made)
	} else {
		w.want(made, "sink", "target missed", "delivered nothing")
	}
}
