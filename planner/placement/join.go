package placement

import (
	"errors"
	"fmt"
	"slices"
)

// JoinStrategies lists the strategies that place joins.
func JoinStrategies() []Strategy {
	return []Strategy{Auto, NOVA, Direct, AtSource, TopC, Tree, Cluster, ClusterTree}
}

// PlaceJoin cuts a join into sub-joins by what is known of the sources' keys, and
// finds hosts for them. Each host sends its results straight to the sink.
func PlaceJoin(t Topology, w Join, o Options) (*Plan, error) {
	j, err := newJoiner(t, w, o)
	if err != nil {
		return nil, err
	}
	switch j.options.Strategy {
	case Auto:
		j.auto()
	case NOVA:
		j.nova()
	default:
		if err := j.baseline(); err != nil {
			return nil, err
		}
	}
	return j.plan(), nil
}

// joiner is a checked join workload on a topology, and the pieces placed so far.
type joiner struct {
	ledger
	Join
	options Options
	subs    []subJoin
	// typicalRate is the mean input of a sub-join, and leastRowBytes the size of the
	// smallest row. They size what the index offers.
	typicalRate, leastRowBytes float64
}

// piece is the part of a sub-join that one host runs.
type piece struct {
	host int
	hash Span
	rows [2]Span
	// local says that of one side, stays, the piece takes only the sources on its host.
	local bool
	stays Side
	// part is the piece's share of the sub-join's results.
	part float64
}

func wholePiece(host int) piece {
	return piece{host: host, hash: whole, rows: [2]Span{whole, whole}, part: 1}
}

func newJoiner(t Topology, w Join, o Options) (*joiner, error) {
	o, err := o.withDefaults(JoinStrategies())
	if err != nil {
		return nil, err
	}
	if err := t.check(); err != nil {
		return nil, err
	}
	return openJoin(newLedger(t, o), w, o)
}

// openJoin derives the sub-joins of a workload, and places none.
func openJoin(l ledger, w Join, o Options) (_ *joiner, err error) {
	if !amounts(w.Selectivity, w.ResultBytes, float64(w.Keys)) {
		return nil, errors.New("a join's selectivity, result size and keys " + amountRule)
	}
	j := &joiner{ledger: l, Join: w, options: o, leastRowBytes: inf}
	for _, s := range w.Sources {
		if err := j.checkSource(s); err != nil {
			return nil, err
		}
		j.leastRowBytes = min(j.leastRowBytes, s.RowBytes)
	}
	if j.subs, err = j.matrix(); err != nil {
		return nil, err
	}
	for i := range j.subs {
		j.typicalRate += j.rate(&j.subs[i], wholePiece(none)) / float64(len(j.subs))
		j.bookResults(&j.subs[i], 1)
	}
	for node := range j.Nodes {
		j.touch(node)
	}
	return j, nil
}

func (j *joiner) checkSource(s JoinSource) error {
	if err := j.checkNumber(s.Node); err != nil {
		return fmt.Errorf("a source: %w", err)
	}
	name := j.Nodes[s.Node].Name
	if !amounts(s.Rate, s.RowBytes) {
		return fmt.Errorf("a source on node %q: its rate and row size %s", name, amountRule)
	}
	if s.Side > Right {
		return fmt.Errorf("a source on node %q is on neither side", name)
	}
	if slices.ContainsFunc(s.Keys, func(r KeyRange) bool { return r.Hi != "" && r.Hi <= r.Lo }) {
		return fmt.Errorf("a source on node %q has a key range that ends before it starts", name)
	}
	return nil
}

// accepts reports whether a host can take rows from a node.
func (j *joiner) accepts(host, from int) bool {
	return host == from || host == j.Sink || from == j.Sink || j.Nodes[host].Listens
}

// takes is the share of a source's rows that a piece gets, and false if it gets none.
func (j *joiner) takes(p piece, in input) (float64, bool) {
	s := &j.Sources[in.source]
	if p.local && s.Side == p.stays && s.Node != p.host {
		return 0, false
	}
	return in.share * p.hash.share() * p.rows[s.Side].share(), true
}

// usable reports whether every source of a piece can send to its host. It may probe.
// The sink is always usable, since only sources with a link to it are in a sub-join.
func (j *joiner) usable(sub *subJoin, p piece) bool {
	for _, in := range sub.inputs {
		from := j.Sources[in.source].Node
		if _, ok := j.takes(p, in); ok && p.host != j.Sink && (!j.accepts(p.host, from) || j.rtt(from, p.host) == inf) {
			return false
		}
	}
	return j.present(p.host)
}

// rate is the rows that enter a piece.
func (j *joiner) rate(sub *subJoin, p piece) float64 {
	rows := 0.0
	for _, in := range sub.inputs {
		share, _ := j.takes(p, in)
		rows += share * j.Sources[in.source].Rate
	}
	return rows
}

func (j *joiner) results(sub *subJoin) float64 {
	rows := 0.0
	for _, in := range sub.inputs {
		rows += in.weight * j.Sources[in.source].Rate
	}
	return j.Selectivity * rows
}

// bookResults charges the sink for a sub-join's results, wherever it will run. That
// keeps their room from being given to sub-joins.
func (j *joiner) bookResults(sub *subJoin, sign float64) {
	rows := sign * j.results(sub)
	j.book(j.Sink, Load{Rows: rows, BytesIn: rows * j.ResultBytes})
}

// bookPiece adds a piece's load and cost to the ledger, or with sign -1 takes them back.
func (j *joiner) bookPiece(sub *subJoin, p piece, sign float64) {
	ms := hopDelay
	for _, in := range sub.inputs {
		share, ok := j.takes(p, in)
		if !ok {
			continue
		}
		s := &j.Sources[in.source]
		j.send(s.Node, p.host, sign*share*s.Rate, sign*share*s.Rate*s.RowBytes)
		weight := in.weight * p.part
		if p.local && s.Side == p.stays {
			weight = in.weight
		}
		if route := j.Guess(s.Node, p.host) + j.toSink[p.host]; route < inf {
			ms += weight * route
		}
	}
	j.score.cost += sign * j.weights.Latency * ms
	if rows := sign * p.part * j.results(sub); p.host == j.Sink {
		j.book(j.Sink, Load{Rows: -rows, BytesIn: -rows * j.ResultBytes})
	} else {
		j.book(p.host, Load{BytesOut: rows * j.ResultBytes})
	}
}

// add places a piece.
func (j *joiner) add(sub *subJoin, p piece) {
	j.bookPiece(sub, p, 1)
	sub.pieces = append(sub.pieces, p)
}

// clear takes a sub-join off its hosts, and returns the pieces that it had.
func (j *joiner) clear(sub *subJoin) []piece {
	pieces := sub.pieces
	for _, p := range pieces {
		j.bookPiece(sub, p, -1)
	}
	sub.pieces = nil
	return pieces
}

// set replaces a sub-join's pieces.
func (j *joiner) set(sub *subJoin, pieces []piece) {
	j.clear(sub)
	for _, p := range pieces {
		j.bookPiece(sub, p, 1)
	}
	sub.pieces = pieces
}

func (j *joiner) plan() *Plan {
	// next is where each source's next flow goes, so that flows come out ordered by From.
	next, pieces := make([]int, len(j.Sources)+1), 0
	j.eachPiece(func(sub *subJoin, p piece) {
		pieces++
		for _, in := range sub.inputs {
			if _, ok := j.takes(p, in); ok {
				next[in.source+1]++
			}
		}
	})
	shipments := make([]shipment, len(j.Sources))
	plan := &Plan{Operators: make([]Operator, len(j.Sources), len(j.Sources)+pieces+1)}
	for i, s := range j.Sources {
		next[i+1] += next[i]
		plan.Operators[i], shipments[i] = Operator{Role: Read, Node: s.Node}, shipment{s.Node, s.Rate, s.RowBytes}
	}
	inflows, root := next[len(j.Sources)], len(j.Sources)+pieces
	plan.Flows = make([]Flow, inflows, inflows+pieces)
	cells := make([]Cell, 0, pieces)
	j.eachPiece(func(sub *subJoin, p piece) {
		operator := len(plan.Operators)
		cells = append(cells, j.cell(sub, p))
		plan.Operators = append(plan.Operators, Operator{Role: SubJoin, Node: p.host, Cell: &cells[len(cells)-1]})
		for _, in := range sub.inputs {
			if share, ok := j.takes(p, in); ok {
				s := &j.Sources[in.source]
				plan.Flows[next[in.source]] = Flow{in.source, operator, share, share * s.Rate, share * s.Rate * s.RowBytes}
				next[in.source]++
			}
		}
		rows := p.part * j.results(sub)
		plan.Flows = append(plan.Flows, Flow{operator, root, 1, rows, rows * j.ResultBytes})
	})
	plan.Operators = append(plan.Operators, Operator{Role: Root, Node: j.Sink})
	plan.assess(&j.Topology, j.weights, false)
	plan.compare(&j.ledger, shipments, false)
	return plan
}

func (j *joiner) cell(sub *subJoin, p piece) Cell {
	c := Cell{sub.keys, p.hash, p.rows, p.local, p.stays}
	for _, in := range sub.inputs {
		if s := &j.Sources[in.source]; sub.pin != none && s.Resident {
			c.Local, c.Stays = true, s.Side
		}
	}
	return c
}

func (j *joiner) eachPiece(visit func(*subJoin, piece)) {
	for i := range j.subs {
		for _, p := range j.subs[i].pieces {
			visit(&j.subs[i], p)
		}
	}
}
