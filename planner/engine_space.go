package planner

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/placement"
	"github.com/headwater-sql/headwater/planner/placement/space"
	"github.com/headwater-sql/headwater/planner/plan"
)

// Only the server can measure its round trip to an engine. That gives the engine's distance, and the
// nodes that share its region give the direction.

const (
	regionLabel = "region"
	// withinRegion stands in for the round trip between two places of one region.
	withinRegion = time.Millisecond
)

func inMilliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func (s Site) isIn(region string) bool {
	return region != "" && s.Labels[regionLabel] == region && s.RoundTrip > 0
}

// Locate returns the site of something in a region, which may be "", at a round trip from the server.
// Without a node of that region it has only a height, so that every way to it passes the server.
func Locate(name, region string, roundTrip time.Duration, nodes []Site) Site {
	var anchors []space.Anchor
	for _, n := range nodes {
		if n.isIn(region) && n.Coord != (space.Coord{}) {
			anchors = append(anchors, space.Anchor{Point: n.Coord.Point, Weight: 1})
		}
	}
	var server space.Point
	c, distance := space.Coord{Point: space.Median(anchors)}, inMilliseconds(roundTrip)
	if c.Height = distance - c.Point.Distance(server); c.Height < 0 {
		c = space.Coord{Point: server.Toward(c.Point, distance/c.Point.Distance(server))}
	}
	return Site{Node: placement.Node{Name: name, Coord: c}, Labels: catalog.Labels{regionLabel: region}, RoundTrip: roundTrip}
}

// atlas is the topology of the server, the nodes, the engines, and the regions in which sources lie.
type atlas struct {
	placement.Topology
	sites []Site
}

func engineSite(engine *catalog.Object) string { return fmt.Sprint("engine ", engine.ID) }

func (p *Planner) atlas(origins []*catalog.Object) atlas {
	var nodes []Site
	if p.Observer != nil {
		nodes = p.Observer.Sites(0)
	}
	sites := slices.Clone(nodes)
	for _, o := range p.Catalog.Objects() {
		if o.Kind == catalog.Engine {
			sites = append(sites, Locate(engineSite(o), o.EngineOptions[regionLabel], p.Market.RoundTrip(o), nodes))
		}
	}
	measured := sites
	for _, o := range origins {
		// A region is as near as the nearest that is known in it.
		nearest, neighbours := time.Duration(math.MaxInt64), map[string]time.Duration{}
		for i, s := range measured {
			if s.isIn(o.Region) {
				if nearest = min(nearest, s.RoundTrip); i >= len(nodes) {
					neighbours[s.Name] = withinRegion
				}
			}
		}
		if nearest < math.MaxInt64 {
			region := Locate("region "+o.Region, o.Region, nearest, nodes)
			region.Neighbours = neighbours
			sites = append(sites, region)
		}
	}
	return atlas{Topology(sites), sites}
}

// number returns a site's place in the topology, or else the server's.
func (a atlas) number(name string) int {
	return 1 + slices.IndexFunc(a.sites, func(s Site) bool { return s.Name == name })
}

// oneWay returns how long a row takes between two places. No estimate may contradict their round trips to the server.
func (a atlas) oneWay(from, to int) time.Duration {
	x, y := a.Guess(from, a.Sink), a.Guess(to, a.Sink)
	roundTrip := min(max(a.Guess(from, to), math.Abs(x-y)), x+y)
	if math.IsInf(x+y, 1) {
		return 0
	}
	return time.Duration(roundTrip / 2 * float64(time.Millisecond))
}

// way is that of a view's rows through the network.
type way struct {
	time        time.Duration
	description string
}

// slowestWay follows the rows of each origin to an engine and back. Those that the engine does not read
// by itself pass the server first, as all rows of edge nodes do.
func (a atlas) slowestWay(origins []*catalog.Object, engine *catalog.Object, reads []plan.ID) (slowest way) {
	at := a.number(engineSite(engine))
	back := a.oneWay(at, a.Sink)
	follow := func(born int, place string, direct bool) {
		there, via := a.oneWay(born, at), ""
		if !direct && born != a.Sink {
			there, via = a.oneWay(born, a.Sink)+back, " through the server"
		}
		if there+back >= slowest.time {
			slowest = way{there + back, fmt.Sprintf("%.1f ms from %s%s to engine %s, and %.1f ms from there to the server",
				inMilliseconds(there), place, via, engine.Name, inMilliseconds(back))}
		}
	}
	for _, o := range origins {
		if region := "region " + o.Region; a.number(region) != a.Sink {
			follow(a.number(region), region, slices.Contains(reads, o.ID))
		} else {
			follow(a.Sink, "the server", false)
		}
		for _, i := range readersOf(o, a.sites) {
			if a.sites[i].RoundTrip > 0 {
				follow(i+1, "node "+a.sites[i].Name, false)
			}
		}
	}
	return slowest
}
