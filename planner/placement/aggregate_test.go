package placement

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func randomSource(random *rand.Rand, node int) Source {
	return Source{Node: node, Rate: 100 * random.Float64(), RowBytes: 100, Keys: sometimes(random, 30) + sometimes(random, 10), Resident: random.IntN(6) == 0}
}

func randomAggregate(random *rand.Rand, t Topology) Aggregate {
	w := Aggregate{StateBytes: 120, Overlap: min(1, 1.5*random.Float64()), Split: random.IntN(2) == 0, OwnRate: random.IntN(4) == 0}
	for _, node := range random.Perm(len(t.Nodes)) {
		if random.IntN(4) > 0 {
			w.Sources = append(w.Sources, randomSource(random, node))
		}
	}
	return w
}

// checkTree adds that all of every source reaches the root once, and that resident rows stay.
func checkTree(t *testing.T, topology Topology, w Aggregate, p *Plan) {
	t.Helper()
	checkPlan(t, topology, p, w.OwnRate)
	shares := make([]float64, len(p.Operators))
	for _, f := range p.Flows {
		shares[f.From] += f.Share
		from, to := p.Operators[f.From], p.Operators[f.To]
		if from.Role == Read && w.Sources[f.From].Resident && from.Node != to.Node || f.Share < 1 && !w.Split || from.Role != Read && to.Role == Partial {
			t.Fatalf("flow %+v from %+v to %+v", f, from, to)
		}
	}
	for i, share := range shares[:len(shares)-1] {
		if leftOut := slices.Contains(p.LeftOut, i); leftOut && share != 0 || !leftOut && !near(share, 1) {
			t.Fatalf("operator %d, %+v, sends %g of its output", i, p.Operators[i], share)
		}
	}
}

func TestEverySourceReachesTheSink(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand) {
		topology := randomTopology(random, 1+random.IntN(30))
		w := randomAggregate(random, topology)
		for _, strategy := range AggregateStrategies() {
			if strategy != Optimal {
				t.Log(strategy)
				checkTree(t, topology, w, must(PlaceAggregate(topology, w, Options{Strategy: strategy}))(t))
			}
		}
	})
}

func TestAutoIsCloseToOptimal(t *testing.T) {
	var missed, dearer int
	eachSeed(t, func(t *testing.T, random *rand.Rand) {
		topology := randomTopology(random, 2+random.IntN(4))
		w := randomAggregate(random, topology)
		w.Split = false
		auto, best := must(PlaceAggregate(topology, w, Options{}))(t), must(PlaceAggregate(topology, w, Options{Strategy: Optimal}))(t)
		checkTree(t, topology, w, best)
		switch {
		case excess(auto) < excess(best)-1e-6:
			t.Errorf("auto has %v, and optimal %v", auto.Shortfalls, best.Shortfalls)
		case best.Shortfalls == nil && auto.Shortfalls != nil:
			missed++
		case best.Shortfalls == nil && auto.Estimate.Cost > 1.05*best.Estimate.Cost:
			dearer++
		}
	})
	if t.Logf("auto missed %d plans within capacity, and cost 5%% more than %d", missed, dearer); missed > seeds/100 || dearer > seeds/30 {
		t.Fail()
	}
}

// If every node can take twice what any sends, a tree within capacity exists.
func TestAutoExceedsNoCapacityThatSuffices(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand) {
		topology := randomTopology(random, 2+random.IntN(60))
		topology.Probes = nil
		w := Aggregate{Overlap: 1, StateBytes: 10}
		for i := range topology.Nodes {
			n := &topology.Nodes[i]
			n.Listens, n.Capacity = true, Load{n.Taken.Rows + 120 + sometimes(random, 100), 200 + sometimes(random, 500), 100}
			w.Sources = append(w.Sources, Source{Node: i, Rate: 10 + 90*random.Float64(), RowBytes: 50, Keys: 1 + 9*random.Float64()})
		}
		p := must(PlaceAggregate(topology, w, Options{}))(t)
		if checkTree(t, topology, w, p); p.Shortfalls != nil {
			t.Error(p.Shortfalls)
		}
	})
}

func fleetAggregate(keys float64) Aggregate {
	w := Aggregate{StateBytes: 100, Overlap: 1}
	for node := 2; node <= 4; node++ {
		w.Sources = append(w.Sources, Source{Node: node, Rate: 1000, RowBytes: 50, Keys: keys})
	}
	return w
}

const (
	viaFog    = "[merge fog>cloud partial a>fog partial b>fog partial c>fog]"
	partials  = "[partial a>cloud partial b>cloud partial c>cloud]"
	rawToSink = "[read a>cloud read b>cloud read c>cloud]"
)

func TestAggregateChoices(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(*Topology, *Aggregate)
		want   string
	}{
		{"shared keys merge on the way", func(*Topology, *Aggregate) {}, viaFog},
		{"private keys gain nothing by merging", func(_ *Topology, w *Aggregate) { w.Overlap = 0 }, partials},
		{"unique keys are not aggregated", func(_ *Topology, w *Aggregate) { *w = fleetAggregate(0) }, rawToSink},
		{"what cannot merge is shipped", func(_ *Topology, w *Aggregate) { w.Holistic = true }, rawToSink},
		{"only a node that listens is a parent", func(t *Topology, _ *Aggregate) { t.Nodes[1].Listens = false }, partials},
		{"a far fog node is not worth it", func(t *Topology, _ *Aggregate) { t.Nodes[1].Coord = at(50, 90) }, partials},
		{"unless the sink's link is thin", func(t *Topology, _ *Aggregate) {
			t.Nodes[1].Coord, t.Nodes[0].Capacity.BytesIn = at(50, 90), 15000
		}, viaFog},
		{"energy has a price", func(t *Topology, _ *Aggregate) { t.Nodes[1].Energy.PerRow = 1 }, partials},
		{"money has a price", func(t *Topology, _ *Aggregate) { t.Nodes[1].Money.PerByte = 1e-5 }, partials},
		{"a weak node's work goes to its neighbour", func(t *Topology, _ *Aggregate) { t.Nodes[2].Capacity.Rows = 500 },
			"[merge fog>cloud partial b>fog partial c>fog read a>fog]"},
		{"resident rows stay, though keys are unique", func(_ *Topology, w *Aggregate) {
			*w = fleetAggregate(0)
			w.Sources[0].Resident = true
		}, "[partial a>cloud read b>cloud read c>cloud]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			topology, w := fleet(), fleetAggregate(100)
			c.change(&topology, &w)
			p := must(PlaceAggregate(topology, w, Options{}))(t)
			if wantRoutes(t, p, c.want); p.Shortfalls != nil {
				t.Error(p.Shortfalls)
			}
		})
	}
}

func TestEstimates(t *testing.T) {
	p := must(PlaceAggregate(fleet(), fleetAggregate(100), Options{}))(t)
	side := math.Hypot(5, 3) + 50
	if e := p.Estimate; !slices.Equal(p.Latency, []float64{side, 55, side}) || e.Bytes != 40_000 || e.SinkBytes != 10_000 || !near(e.Cost, 2*side+55+4+10) {
		t.Errorf("latencies %v, %+v", p.Latency, e)
	}
	if d := p.Direct; d.SinkBytes != 150_000 || d.MaxLatency != math.Hypot(55, 3) || p.Nodes[1].Load != (Load{300, 30_000, 10_000}) {
		t.Errorf("direct %+v, nodes %+v", d, p.Nodes)
	}
}

func TestShortfallIsNamed(t *testing.T) {
	topology, w := fleet(), fleetAggregate(100)
	topology.Nodes[2].Capacity.Rows, w.Sources[0].Resident = 400, true
	p := must(PlaceAggregate(topology, w, Options{}))(t)
	if len(p.Shortfalls) != 1 || p.Shortfalls[0].String() != "node a needs 1000 rows/s and can bear 400" {
		t.Error(p.Shortfalls)
	}
}

func TestWorkloadsShareCapacity(t *testing.T) {
	topology := fleet()
	topology.Nodes[1].Capacity.Rows = 350
	first := must(PlaceAggregate(topology, fleetAggregate(100), Options{}))(t)
	wantRoutes(t, first, viaFog)
	topology.Nodes[1].Taken = first.Nodes[1].Load
	wantRoutes(t, must(PlaceAggregate(topology, fleetAggregate(100), Options{}))(t), partials)
}

func TestBadAggregateIsRefused(t *testing.T) {
	for want, change := range map[string]func(*Topology, *Aggregate, *Options){
		"no node 9":        func(t *Topology, _ *Aggregate, _ *Options) { t.Sink = 9 },
		"no node -1":       func(_ *Topology, w *Aggregate, _ *Options) { w.Sources[0].Node = -1 },
		"two sources":      func(_ *Topology, w *Aggregate, _ *Options) { w.Sources[0].Node = 3 },
		"its rate":         func(_ *Topology, w *Aggregate, _ *Options) { w.Sources[0].Rate = math.NaN() },
		"overlap":          func(_ *Topology, w *Aggregate, _ *Options) { w.Overlap = 2 },
		"coordinate":       func(t *Topology, _ *Aggregate, _ *Options) { t.Nodes[1].Coord = at(math.NaN(), 0) },
		"capacities":       func(t *Topology, _ *Aggregate, _ *Options) { t.Nodes[1].Capacity.Rows = -1 },
		"choose from [aut": func(_ *Topology, _ *Aggregate, o *Options) { o.Strategy = NOVA },
		"damping":          func(_ *Topology, _ *Aggregate, o *Options) { o.Damping = 1.5 },
	} {
		topology, w, o := fleet(), fleetAggregate(1), Options{}
		change(&topology, &w, &o)
		if _, err := PlaceAggregate(topology, w, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	w := fleetAggregate(1)
	w.Holistic, w.Sources[1].Resident = true, true
	if _, err := PlaceAggregate(fleet(), w, Options{}); !errors.Is(err, ErrResidency) {
		t.Errorf("got %v", err)
	}
}
