package placement

import (
	"fmt"
	"math"
	"slices"
)

// Plan says what runs where, and what that is expected to cost.
type Plan struct {
	// Operators starts with the Read of each source, in the workload's order, and ends
	// with the Root. Every operator comes before those that it sends to.
	Operators []Operator
	// Flows is ordered by From. Flows within one node are listed too.
	Flows []Flow
	// Latency is each source's delay to the sink, averaged over its routes. It is NaN
	// for a source that sends nothing: one that is left out, or has nothing to join with.
	Latency []float64
	// Nodes is what this plan alone puts on each node of the topology.
	Nodes []NodeLoad
	// Estimate is for this plan, and Direct for sending every row to the sink.
	Estimate, Direct Estimate
	// Shortfalls is empty unless the plan exceeds a capacity. The plan is complete even so.
	Shortfalls []Shortfall
	// LeftOut lists the sources whose nodes have no link to the sink.
	LeftOut []int
}

// Role is what an operator does.
type Role uint8

// The roles. A node has at most one Partial or Merge.
const (
	// Read gives the raw rows of a source.
	Read Role = iota
	// Partial turns raw rows into partial results.
	Partial
	// Merge combines partial results, and adds to them any raw rows that it receives.
	Merge
	// SubJoin joins the rows of one Cell.
	SubJoin
	// Root finishes the aggregate, or gathers the join's results, on the sink.
	Root
)

func (r Role) String() string { return [...]string{"read", "partial", "merge", "join", "root"}[r] }

// Operator is one step of a plan on one node.
type Operator struct {
	Role Role
	Node int
	// Parent is the operator that receives the output. It is -1 if there is none, or
	// more than one: see Flows.
	Parent int
	// Cell is set for a SubJoin.
	Cell *Cell
}

// Cell selects the rows that a sub-join takes from the sources that flow to it. Each
// pair of rows with equal keys is in exactly one sub-join of a plan.
type Cell struct {
	// Keys must contain the row's key.
	Keys []KeyRange
	// Hash must contain the hash of its key.
	Hash Span
	// Rows, for the row's Side, must contain any number that is fixed for the row and
	// spreads rows evenly. Both spans are whole unless the join is partitioned by a grid.
	Rows [2]Span
	// Local says that the rows of the side Stays are joined where they arise, and that
	// the other side is copied to them.
	Local bool
	Stays Side
}

// Shards is the number of values that a hash is reduced to for a Span.
const Shards = 256

// Span is the shards from Lo up to but not including Hi.
type Span struct{ Lo, Hi int }

var whole = Span{0, Shards}

// Contains reports whether a shard is in the span.
func (s Span) Contains(shard int) bool { return shard >= s.Lo && shard < s.Hi }

func (s Span) share() float64 { return float64(s.Hi-s.Lo) / Shards }

// Flow is a stream from one operator to another. It has raw rows if From is a Read.
type Flow struct {
	From, To int
	// Share is the part of From's output that it carries. A join that copies rows has
	// shares that add up to more than 1.
	Share       float64
	Rows, Bytes float64
}

// NodeLoad is a plan's use of one node.
type NodeLoad struct {
	Name string
	Load
}

// Estimate sums up a plan.
type Estimate struct {
	MeanLatency, P90Latency, MaxLatency float64
	// Bytes cross between nodes each second, and SinkBytes of them enter the sink.
	Bytes, SinkBytes float64
	Watts            float64
	MoneyPerHour     float64
	// Cost is the sum under the Weights.
	Cost float64
	// Overloaded is the number of nodes with a Shortfall.
	Overloaded int
}

// Resource is one of the limits of a node.
type Resource uint8

// The resources, as in Load.
const (
	Rows Resource = iota
	BytesIn
	BytesOut
)

func (r Resource) String() string { return [...]string{"rows/s", "bytes/s in", "bytes/s out"}[r] }

func (l Load) byResource() [3]float64 { return [...]float64{l.Rows, l.BytesIn, l.BytesOut} }

// Shortfall is a capacity that a plan exceeds. Need includes what other workloads take.
type Shortfall struct {
	Node           int
	Name           string
	Resource       Resource
	Need, Capacity float64
}

func (s Shortfall) String() string {
	return fmt.Sprintf("node %s needs %.6g %s and can bear %.6g", s.Name, s.Need, s.Resource, s.Capacity)
}

// Latencies is Plan.Latency under other round-trip times, such as the true ones.
func (p *Plan) Latencies(rtt func(a, b int) float64) []float64 {
	ms := make([]float64, len(p.Operators))
	shares := make([]float64, len(p.Operators))
	for _, f := range slices.Backward(p.Flows) {
		route := 0.0
		if shares[f.To] > 0 {
			route = ms[f.To] / shares[f.To]
		}
		if from, to := p.Operators[f.From].Node, p.Operators[f.To].Node; from != to {
			route += rtt(from, to)
		}
		ms[f.From] += f.Share * route
		shares[f.From] += f.Share
	}
	sources := slices.IndexFunc(p.Operators, func(o Operator) bool { return o.Role != Read })
	for i := range sources {
		ms[i] /= shares[i]
	}
	return ms[:sources:sources]
}

// Summary is the mean, 90th percentile and maximum of the latencies that are not NaN.
// The percentile interpolates between ranks.
func Summary(latencies []float64) (mean, p90, most float64) {
	sorted := slices.DeleteFunc(slices.Clone(latencies), math.IsNaN)
	if len(sorted) == 0 {
		return 0, 0, 0
	}
	slices.Sort(sorted)
	for _, ms := range sorted {
		mean += ms
	}
	rank, part := math.Modf(0.9 * float64(len(sorted)-1))
	p90 = sorted[int(rank)]
	if part > 0 {
		p90 = (1-part)*p90 + part*sorted[int(rank)+1]
	}
	return mean / float64(len(sorted)), p90, sorted[len(sorted)-1]
}

// assess derives all else from the operators and flows. Every strategy is judged by
// it, and none by its own accounts. With freeOwnRows, a node's own rows are no load.
func (p *Plan) assess(t *Topology, w Weights, freeOwnRows bool) {
	p.Nodes = make([]NodeLoad, len(t.Nodes))
	e := &p.Estimate
	for i := range p.Operators {
		p.Operators[i].Parent = none
	}
	for i, f := range p.Flows {
		if (i == 0 || p.Flows[i-1].From != f.From) && (i+1 == len(p.Flows) || p.Flows[i+1].From != f.From) {
			p.Operators[f.From].Parent = f.To
		}
		from, to := p.Operators[f.From].Node, p.Operators[f.To].Node
		if from != to || p.Operators[f.From].Role == Read && !freeOwnRows {
			p.Nodes[to].Rows += f.Rows
		}
		if from != to {
			p.Nodes[from].BytesOut += f.Bytes
			p.Nodes[to].BytesIn += f.Bytes
		}
	}
	for i := range t.Nodes {
		node, load := &t.Nodes[i], p.Nodes[i].Load
		p.Nodes[i].Name = node.Name
		e.Bytes += load.BytesOut
		e.Watts += node.Energy.of(load)
		e.MoneyPerHour += secondsPerHour * node.Money.of(load)
		before := len(p.Shortfalls)
		own, taken := load.byResource(), node.Taken.byResource()
		for r, capacity := range node.Capacity.byResource() {
			if need := own[r] + taken[r]; own[r] > 0 && capacity > 0 && need > capacity*(1+2*slack) {
				p.Shortfalls = append(p.Shortfalls, Shortfall{i, node.Name, Resource(r), need, capacity})
			}
		}
		if len(p.Shortfalls) > before {
			e.Overloaded++
		}
	}
	e.SinkBytes = p.Nodes[t.Sink].BytesIn
	p.Latency = p.Latencies(t.Guess)
	e.MeanLatency, e.P90Latency, e.MaxLatency = Summary(p.Latency)
	e.Cost = (w.Bytes*e.Bytes+w.SinkBytes*e.SinkBytes)/kilo + w.Energy*e.Watts + w.Money*e.MoneyPerHour
	for _, ms := range p.Latency {
		if !math.IsNaN(ms) {
			e.Cost += w.Latency * ms
		}
	}
}

func (p Price) of(l Load) float64 { return p.PerRow*l.Rows + p.PerByte*l.BytesOut }

const (
	kilo           = 1000
	secondsPerHour = 3600
	// slack is the share by which rounding may take a load past its capacity.
	slack = 1e-9
)
