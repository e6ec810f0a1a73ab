package ml

import (
	"cmp"
	"math"
	"slices"

	"github.com/headwater-sql/headwater/sql/options"
)

func init() {
	Register(Algorithm{Name: "dbstream", Task: Clustering, New: newDBStream})
}

const maxMicroClusters = 1024

// dbstream finds clusters of any number and shape (Hahsler and Bolaños, 2016).
//
// It covers the rows with balls of one radius, the micro-clusters. Each drifts
// to where its rows are densest, and for each pair it counts the rows that fell
// in both. Balls that share enough of their rows are in one cluster. All counts
// fade, and a ball with too few rows belongs to no cluster.
type dbstream struct {
	// reach is the squared radius.
	reach, intersection, minWeight float64
	// fading is what is left of a weight after upkeepRows rows.
	fading   float64
	maxMicro int

	space      space
	rowWeights gauge
	// micro keeps its places: one whose weight is 0 is free.
	micro []microCluster
	// shared is a lower triangle of the weight of the rows in two micro-clusters.
	shared []float64
	// wait is the number of rows until the next upkeep.
	wait int

	// Scratch space for Learn.
	row         centroid
	near        []int
	before      []centroid
	order, todo []int
	taken, seen []bool
}

type microCluster struct {
	centroid
	// cluster is the number of its cluster plus 1, or 0.
	cluster int
}

func newDBStream(features []Feature, opts *options.Reader) Learner {
	radius := opts.Float("radius", 0.4*math.Sqrt(float64(len(features))), 1e-6, 1e6)
	return &dbstream{
		reach:        radius * radius,
		intersection: opts.Float("intersection", 0.3, 0, 1),
		minWeight:    opts.Float("min_weight", 3, 0, 1e9),
		fading:       math.Exp2(-upkeepRows / opts.Float("half_life", 1000, upkeepRows, 1e12)),
		maxMicro:     int(opts.Int("max_micro_clusters", 200, 2, maxMicroClusters)),
		space:        newSpace(features),
		wait:         upkeepRows,
	}
}

// Predict gives the cluster of the nearest micro-cluster that has one.
func (d *dbstream) Predict(x, out []float64) {
	best, least := 0, math.Inf(1)
	for i := range d.micro {
		if m := &d.micro[i]; m.cluster > 0 {
			if distance := d.space.distance(m.at, x); distance < least || best == 0 {
				best, least = m.cluster, distance
			}
		}
	}
	out[0] = clusterNumber(best - 1)
}

func (d *dbstream) sharedBy(i, j int) *float64 { return &d.shared[triangle(max(i, j))+min(i, j)] }

func (d *dbstream) Learn(x []float64, _, weight float64) {
	d.space.add(x)
	d.space.place(&d.row, x, d.rowWeights.relativeWeight(weight))
	d.near = d.near[:0]
	for i := range d.micro {
		m := &d.micro[i]
		if m.weight == 0 {
			continue
		}
		if distance := d.space.distance(m.at, d.row.at); distance < d.reach {
			if len(d.before) == len(d.near) {
				d.before = append(d.before, centroid{})
			}
			d.before[len(d.near)].set(&m.centroid)
			d.near = append(d.near, i)
			// The pull is a Gaussian whose deviation is a third of the radius.
			m.weight += d.row.weight
			d.space.pull(&m.centroid, &d.row, math.Exp(-4.5*distance/d.reach)*min(d.row.weight, 1))
		}
	}
	if len(d.near) == 0 {
		d.micro[d.vacate()].set(&d.row)
	}
	for a, i := range d.near {
		for b, j := range d.near[:a] {
			*d.sharedBy(i, j) += d.row.weight
			// Two that would close in on each other stay where they were.
			if d.space.distance(d.micro[i].at, d.micro[j].at) < d.reach {
				copy(d.micro[i].at, d.before[a].at)
				copy(d.micro[j].at, d.before[b].at)
			}
		}
	}
	if d.wait--; d.wait <= 0 {
		d.upkeep()
	}
}

// vacate returns a free place, which if need be is that of the lightest micro-cluster.
func (d *dbstream) vacate() int {
	lightest := -1
	for i := range d.micro {
		if lightest < 0 || d.micro[i].weight < d.micro[lightest].weight {
			lightest = i
		}
	}
	if len(d.micro) < d.maxMicro && (lightest < 0 || d.micro[lightest].weight > 0) {
		d.micro = append(d.micro, microCluster{})
		d.shared = append(d.shared, make([]float64, len(d.micro))...)
		return len(d.micro) - 1
	}
	for i := range d.micro {
		*d.sharedBy(i, lightest) = 0
	}
	d.micro[lightest].cluster = 0
	return lightest
}

func (d *dbstream) upkeep() {
	// forgotten is the weight below which a micro-cluster, or a share, is dropped.
	const forgotten = 0.5
	for i := range d.micro {
		m := &d.micro[i]
		if m.fade(d.fading); m.weight < forgotten {
			m.weight = 0
		}
		d.space.confine(m.at)
	}
	for i, weight := range d.shared {
		if d.shared[i] = weight * d.fading; weight < forgotten {
			d.shared[i] = 0
		}
	}
	d.connect()
	d.wait = upkeepRows
}

// connect numbers the clusters. Each keeps the number of its heaviest
// micro-cluster, unless a cluster with a heavier one has that.
func (d *dbstream) connect() {
	d.order, d.seen, d.taken = d.order[:0], zeroed(d.seen, len(d.micro)), zeroed(d.taken, d.maxMicro+1)
	for i := range d.micro {
		if m := &d.micro[i]; m.weight > 0 && m.weight >= d.minWeight {
			d.order = append(d.order, i)
		} else {
			m.cluster = 0
		}
	}
	slices.SortStableFunc(d.order, func(i, j int) int { return cmp.Compare(d.micro[j].weight, d.micro[i].weight) })
	for _, first := range d.order {
		if d.seen[first] {
			continue
		}
		cluster := d.micro[first].cluster
		if cluster == 0 || d.taken[cluster] {
			cluster = d.unusedNumber()
		}
		d.taken[cluster], d.seen[first], d.todo = true, true, append(d.todo[:0], first)
		for next := 0; next < len(d.todo); next++ {
			i := d.todo[next]
			d.micro[i].cluster = cluster
			for _, j := range d.order {
				if !d.seen[j] && *d.sharedBy(i, j) > d.intersection*(d.micro[i].weight+d.micro[j].weight)/2 {
					d.seen[j], d.todo = true, append(d.todo, j)
				}
			}
		}
	}
}

// unusedNumber returns the least that no micro-cluster has. As the one that asks
// has none of its own, there is one up to the number of micro-clusters.
func (d *dbstream) unusedNumber() int {
	var used [maxMicroClusters + 1]bool
	for i := range d.micro {
		used[d.micro[i].cluster] = true
	}
	return 1 + slices.Index(used[1:], false)
}

func (d *dbstream) Clone() Learner {
	c := &dbstream{
		reach: d.reach, intersection: d.intersection, minWeight: d.minWeight, fading: d.fading, maxMicro: d.maxMicro,
		space: d.space.clone(), rowWeights: d.rowWeights, micro: slices.Clone(d.micro), shared: slices.Clone(d.shared), wait: d.wait,
	}
	for i, m := range d.micro {
		c.micro[i].centroid = m.clone()
	}
	return c
}

func (d *dbstream) Size() int {
	const fixed = 500
	return fixed + d.space.size() + len(d.micro)*(d.space.centroidBytes()+32) + 8*len(d.shared)
}

func (d *dbstream) Transfer(c *Codec) {
	d.space.transfer(c)
	d.rowWeights.transfer(c)
	c.Int(&d.wait, upkeepRows)
	transferLength(c, &d.micro, d.maxMicro)
	for i := range d.micro {
		d.space.transferCentroid(c, &d.micro[i].centroid)
		c.Int(&d.micro[i].cluster, len(d.micro))
	}
	c.Floats(&d.shared, triangle(len(d.micro)))
	c.Require(len(d.shared) == triangle(len(d.micro)))
}
