package placement

import (
	"cmp"
	"slices"

	"github.com/headwater-sql/headwater/planner/placement/space"
)

// choice is the working memory of choosing a parent.
type choice struct {
	parents []space.Link
	// banned is a node that may not be chosen, or the sink for no ban.
	banned int
	// last is the parent that was chosen most recently, and detour how much longer
	// the way through it was than the direct one.
	last   int
	detour float64
}

// offer is a node's entry in the index: the rows that it can take, and what they
// would cost from there on.
func (f *forest) offer(node int) (room, toll float64) {
	v := &f.vertices[node]
	if v.up == none || f.edges[v.up].share < 1 {
		return 0, 0
	}
	ms := f.latency(node)
	if ms == inf { // beneath an orphan, for the moment
		ms = f.toSink[node]
	}
	return f.room(node), f.weights.Latency*(ms+f.Nodes[node].Coord.Height) + f.price(node, Load{Rows: f.typicalRows})
}

// room is the rows that a node could take from children, for which it must also aggregate its own.
func (f *forest) room(node int) float64 {
	return f.freeRows(node, f.leastRowBytes) - (f.ownLoad(node) - f.vertices[node].ownLoad)
}

func (f *forest) canParent(parent, child int) bool {
	return parent == f.Sink || parent != child && parent != f.choice.banned && f.Nodes[parent].Listens && f.latency(parent) < inf
}

// wayHasRoom reports whether the way from a parent to the sink has room for more private
// keys, which no merge on it will shrink.
func (f *forest) wayHasRoom(parent int, private float64) bool {
	for node := parent; node != f.Sink && private > 0; node = int(f.edges[f.vertices[node].up].to) {
		if f.freeRows(node, f.StateBytes) < private || f.free(node).BytesOut < private*f.StateBytes {
			return false
		}
	}
	return true
}

// candidates lists usable links from a detached node to parents with room: the sink,
// the best by coordinates, and those already probed. The next call reuses the list.
func (f *forest) candidates(node int, room float64) []space.Link {
	f.publish(f.offer)
	links := f.choice.parents[:0]
	links = append(links, space.Link{Peer: f.Sink, RTT: f.toSink[node]})
	anchor := [1]space.Anchor{{Point: f.Nodes[node].Coord.Point, Weight: f.weights.Latency}}
	private := min(f.vertices[node].out.private, room)
	skip := func(parent int) bool {
		return !f.canParent(parent, node) || !f.wayHasRoom(parent, private) || f.Probes != nil && f.Guess(node, parent) == inf
	}
	for _, m := range f.shortlist(space.Query{Anchors: anchor[:], Room: room, Skip: skip}) {
		if ms := f.rtt(node, m.Node); f.Probes == nil {
			links = append(links, space.Link{Peer: m.Node, RTT: ms})
		}
	}
	if f.Probes != nil {
		for _, l := range f.Probes.Links(node) {
			if l.RTT < inf && l.Peer != f.Sink && l.Peer < len(f.Nodes) && f.canParent(l.Peer, node) && f.room(l.Peer) >= room {
				links = append(links, l)
			}
		}
	}
	f.choice.parents = links
	return links
}

// option is one way to attach a node, and the score that results.
type option struct {
	space.Link
	local bool
	score score
}

// best tries each link, sending raw rows and partial results.
func (f *forest) best(node int, links []space.Link) option {
	start, best := f.score, option{score: score{excess: inf}}
	f.trying = true
	for _, local := range f.forms(node) {
		f.setLocal(node, local)
		ready := f.score
		for _, l := range links {
			e := f.link(node, l.Peer, 1, l.RTT)
			if f.score.beats(best.score) {
				best = option{l, local, f.score}
			}
			f.unlink(e)
			f.score = ready
		}
	}
	f.setLocal(node, false)
	f.trying, f.score = false, start
	return best
}

var bothForms = []bool{false, true}

// forms lists the values of local that make a difference to a node.
func (f *forest) forms(node int) []bool {
	if f.receives(node) || f.OwnRate || f.source(node) == nil {
		return bothForms[:1]
	}
	return bothForms
}

func (f *forest) take(node int, o option) {
	f.setLocal(node, o.local || f.receives(node) && f.shrinks(node))
	f.link(node, o.Peer, 1, o.RTT)
	f.choice.last, f.choice.detour = o.Peer, o.RTT+f.latency(o.Peer)-f.toSink[node]
}

// leastRows is the fewest rows that a node can send.
func (f *forest) leastRows(node int) float64 {
	v := &f.vertices[node]
	return min(v.out.rows, v.out.shared+v.out.private)
}

// fit attaches a detached node to one parent, unless that would overload something.
func (f *forest) fit(node int) bool {
	o := f.best(node, f.candidates(node, f.leastRows(node)))
	if o.score.exceeds(f.score) {
		return false
	}
	f.take(node, o)
	return true
}

// place attaches a detached node: within capacity if it can, and else with the least excess.
func (f *forest) place(node int) {
	start := f.score
	o := f.best(node, f.candidates(node, f.leastRows(node)))
	if o.score.exceeds(start) && f.Split && f.isLeaf(node) {
		if f.spread(node); f.score.beats(o.score) {
			return
		}
		f.detach(node)
		f.score = start
	}
	f.take(node, o)
}

// follow attaches a node where the last one went, if that serves it about as well.
// Neighbours placed in a row thereby share one search.
func (f *forest) follow(node int) bool {
	const tolerance = 0.005
	parent, start := f.choice.last, f.score
	if !f.canParent(parent, node) || f.room(parent) < f.leastRows(node) ||
		f.Guess(node, parent)+f.latency(parent) > (1+tolerance)*f.toSink[node]+f.choice.detour {
		return false
	}
	ms := f.rtt(node, parent)
	if ms == inf {
		return false
	}
	f.setLocal(node, f.shrinks(node))
	if f.link(node, parent, 1, ms); f.score.exceeds(start) {
		f.detach(node)
		f.score = start
		return false
	}
	return true
}

// placeNext is place for one of many nodes, where time matters more than the last percent.
func (f *forest) placeNext(node int) {
	if f.thorough() || !f.follow(node) {
		f.place(node)
	}
}

// spread divides a leaf's output among the nearest parents with room, in whole
// shards. What fits nowhere goes to the sink.
func (f *forest) spread(node int) {
	f.setLocal(node, f.shrinks(node) && f.room(node) >= 0)
	shardRows, left := f.vertices[node].out.rows/Shards, Shards
	taken := map[int]int32{}
	for portion := Shards / 8; left > 0 && portion > 0; {
		links := f.candidates(node, shardRows*float64(min(portion, left)))
		slices.SortFunc(links, func(a, b space.Link) int { return cmp.Compare(a.RTT+f.latency(a.Peer), b.RTT+f.latency(b.Peer)) })
		before := left
		for _, l := range links {
			if _, ok := taken[l.Peer]; ok {
				continue
			}
			if e, shards := f.linkMost(node, l, min(portion, left), left); shards > 0 {
				taken[l.Peer], left = e, left-shards
			}
		}
		if left == before {
			portion /= 4
		}
	}
	if left > 0 {
		share := float64(left) / Shards
		if e, ok := taken[f.Sink]; ok {
			share += f.edges[e].share
			f.unlink(e)
		}
		f.link(node, f.Sink, share, f.toSink[node])
	}
}

// linkMost sends a parent as many shards as fit, if that is at least some.
func (f *forest) linkMost(node int, l space.Link, least, most int) (e int32, shards int) {
	start := f.score
	shards = largest(most, func(n int) bool {
		e := f.link(node, l.Peer, float64(n)/Shards, l.RTT)
		fits := !f.score.exceeds(start)
		f.unlink(e)
		f.score = start
		return fits
	})
	if shards == 0 || shards < least {
		return none, 0
	}
	return f.link(node, l.Peer, float64(shards)/Shards, l.RTT), shards
}
