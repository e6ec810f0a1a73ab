// Package placement decides which nodes run the operators of an aggregate or a
// join. It is pure: a Topology and a workload go in, and a Plan comes out.
//
// PlaceAggregate and PlaceJoin plan from nothing, or repair Options.Previous.
// Node.Taken is the load of other workloads, which comes out of the capacity
// that this one sees. For topologies too large to read at every change, TrackAggregate
// and TrackJoin keep a plan in memory and repair it one event at a time.
//
// Rates are per second, and latencies are round-trip times in milliseconds. The
// package is not offered as a Go API.
package placement

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/headwater-sql/headwater/planner/placement/space"
)

// Topology is the nodes that a plan may use. A node is known by its place in Nodes.
type Topology struct {
	Nodes []Node
	// Sink is the node that must receive the result. Every node can send to it and
	// receive from it, whether or not either listens.
	Sink int
	// Probes, unless nil, checks the links that coordinates suggest. A plan then uses
	// only links that have answered, and leaves out nodes with none to the sink.
	Probes *space.Probes
}

// Node is a machine.
type Node struct {
	// Name finds the node again in Options.Previous.
	Name  string
	Coord space.Coord
	// Listens says that the node can take rows from nodes other than the sink.
	Listens bool
	// Capacity is the most that the node can bear. A field that is 0 has no limit.
	Capacity Load
	// Taken is what other workloads already use.
	Taken Load
	// Energy is in joules, and Money in any one currency.
	Energy, Money Price
}

// Load is what a node and its link bear each second.
type Load struct {
	// Rows enter the operators on the node, from other nodes or from its own sources.
	// Reading rows only to send them on counts for nothing here.
	Rows              float64
	BytesIn, BytesOut float64
}

// Price is what a node spends on each row that it works on, and each byte that it sends.
type Price struct{ PerRow, PerByte float64 }

// Weights turn an Estimate into one cost. Capacity has no weight: a plan within it
// beats any that is not.
type Weights struct {
	Latency   float64 // for each millisecond of each source
	Bytes     float64 // for each kB/s between two nodes
	SinkBytes float64 // more, for each kB/s into the sink
	Energy    float64 // for each watt
	Money     float64 // for each unit spent in an hour
}

// DefaultWeights accept a millisecond more for one source to keep 1 kB/s out of the sink.
var DefaultWeights = Weights{Latency: 1, Bytes: 0.1, SinkBytes: 1, Energy: 1, Money: 1}

// DefaultDamping is the share of a route's cost that a move must save.
const DefaultDamping = 0.2

// Options steer planning. The zero value is Auto with the defaults.
type Options struct {
	Strategy Strategy
	Weights  Weights
	// Previous is the plan in force, for the same query. Auto keeps its routes, except
	// those that have lost a node, overload one, or cost more than Damping above the best.
	Previous *Plan
	Damping  float64
	// Seed drives the strategies that draw lots. Auto draws none.
	Seed uint64
}

// Strategy is a way to place operators.
type Strategy string

// Auto is the planner. The others are published methods and baselines to compare it
// with: they ignore prices and link capacities, and may overload nodes needlessly.
const (
	Auto Strategy = "auto"
	// Direct sends every row to the sink: top-down for aggregates, sink-based for joins.
	Direct Strategy = "direct"
	// AtSource aggregates on each source (bottom-up), or joins on the fastest one (source-based).
	AtSource Strategy = "source"

	NEMO     Strategy = "nemo"
	NEMOPlus Strategy = "nemo+"
	LEACH    Strategy = "leach"
	LEACHSF  Strategy = "leach-sf"
	MST      Strategy = "mst"
	Chain    Strategy = "chain"
	Optimal  Strategy = "optimal"

	NOVA        Strategy = "nova"
	TopC        Strategy = "top-c"
	Tree        Strategy = "tree"
	Cluster     Strategy = "cl-sf"
	ClusterTree Strategy = "cl-tree-sf"
)

var (
	// ErrResidency means that the query cannot be answered unless raw rows leave a
	// node that must keep them.
	ErrResidency = errors.New("raw rows may not leave their node")
	// ErrTooLarge means that the input is past the limit of the strategy.
	ErrTooLarge = errors.New("too large")
)

// Embed gives every node a coordinate, from Probes.
func (t Topology) Embed(seed uint64) {
	for i, c := range space.Embed(len(t.Nodes), t.Sink, t.Probes, seed) {
		t.Nodes[i].Coord = c
	}
}

func (l Load) plus(m Load, times float64) Load {
	return Load{l.Rows + times*m.Rows, l.BytesIn + times*m.BytesIn, l.BytesOut + times*m.BytesOut}
}

// rtt is the latency of a link that a plan might use, or +Inf if it is unusable.
func (t *Topology) rtt(a, b int) float64 {
	if t.Probes != nil {
		return t.Probes.RTT(a, b)
	}
	return t.Guess(a, b)
}

// Guess is the best estimate of a latency that costs no probe.
func (t *Topology) Guess(a, b int) float64 {
	if a == b {
		return 0
	}
	if t.Probes != nil {
		if ms, ok := t.Probes.Known(a, b); ok {
			return ms
		}
	}
	return t.Nodes[a].Coord.RTT(t.Nodes[b].Coord)
}

// toSink is each node's latency to the sink: +Inf for those that are left out.
func (t *Topology) toSink() []float64 {
	ms := make([]float64, len(t.Nodes))
	for i := range ms {
		ms[i] = t.rtt(i, t.Sink)
	}
	return ms
}

func (t *Topology) coords() []space.Coord {
	coords := make([]space.Coord, len(t.Nodes))
	for i := range t.Nodes {
		coords[i] = t.Nodes[i].Coord
	}
	return coords
}

// byName maps the nodes of an earlier plan to those of t, or to none.
func (t *Topology) byName(earlier *Plan) []int {
	numbers := make(map[string]int, len(t.Nodes))
	for i := range t.Nodes {
		numbers[t.Nodes[i].Name] = i
	}
	now := make([]int, len(earlier.Nodes))
	for i, n := range earlier.Nodes {
		number, ok := numbers[n.Name]
		switch {
		case i < len(t.Nodes) && t.Nodes[i].Name == n.Name:
			now[i] = i
		case ok:
			now[i] = number
		default:
			now[i] = none
		}
	}
	return now
}

func (t *Topology) check() error {
	if err := t.checkNumber(t.Sink); err != nil {
		return fmt.Errorf("the sink: %w", err)
	}
	for i := range t.Nodes {
		if err := t.Nodes[i].check(); err != nil {
			return err
		}
	}
	return nil
}

func (t *Topology) checkNumber(node int) error {
	if node < 0 || node >= len(t.Nodes) {
		return fmt.Errorf("there is no node %d among %d", node, len(t.Nodes))
	}
	return nil
}

func (n *Node) check() error {
	if !n.Coord.Valid() {
		return fmt.Errorf("node %q: its coordinate is not finite, or has a negative height", n.Name)
	}
	if !amounts(n.Capacity.Rows, n.Capacity.BytesIn, n.Capacity.BytesOut, n.Taken.Rows, n.Taken.BytesIn, n.Taken.BytesOut,
		n.Energy.PerRow, n.Energy.PerByte, n.Money.PerRow, n.Money.PerByte) {
		return fmt.Errorf("node %q: capacities, loads and prices %s", n.Name, amountRule)
	}
	return nil
}

// withDefaults checks the options against the strategies that suit the workload.
func (o Options) withDefaults(strategies []Strategy) (Options, error) {
	if o.Strategy == "" {
		o.Strategy = Auto
	}
	if o.Weights == (Weights{}) {
		o.Weights = DefaultWeights
	}
	if o.Damping == 0 {
		o.Damping = DefaultDamping
	}
	if !slices.Contains(strategies, o.Strategy) {
		return o, fmt.Errorf("unknown strategy %q for this workload; choose from %v", o.Strategy, strategies)
	}
	if w := o.Weights; !amounts(w.Latency, w.Bytes, w.SinkBytes, w.Energy, w.Money, o.Damping) || o.Damping >= 1 {
		return o, errors.New("damping must be below 1, and weights " + amountRule)
	}
	return o, nil
}

// The bound on amounts keeps every product of them finite.
const amountRule = "must be from 0 to 1e18"

func amounts(values ...float64) bool {
	for _, v := range values {
		if !(v >= 0 && v <= 1e18) {
			return false
		}
	}
	return true
}

const none = -1

var inf = math.Inf(1)
