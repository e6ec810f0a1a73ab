package ml

import (
	"math"
	"slices"
	"sync/atomic"
)

// leaf is what a classification tree knows of the rows that end in one place.
type leaf struct {
	// weights are by class. They start at what the parent's split foresaw.
	weights []float64
	// classes describe only the rows that came since.
	classes []classStats
	// pooled describes each number over all classes.
	pooled []gaussian
	// widths bound the categories seen of each categorical feature.
	widths []int
	// rows and weight are those of the rows that came since the split.
	rows   int64
	weight float64
	// bayesLead is the weight by which naive Bayes has beaten the majority class.
	bayesLead float64
	// shared is set once several trees hold the leaf, which then never changes.
	shared atomic.Bool
}

// classStats describes a leaf's rows of one class. It is empty until there is one.
type classStats struct {
	weight     float64
	numbers    []numberStats
	categories []categoryStats
}

type numberStats struct {
	gaussian
	least, greatest float64
}

type categoryStats struct {
	total   float64
	weights []float64 // by category
}

func (s *categoryStats) weight(category int) float64 {
	if category < len(s.weights) {
		return s.weights[category]
	}
	return 0
}

// The sizes of a leaf's parts.
const (
	leafBytes          = 128
	classBytes         = 56
	gaussianBytes      = 24
	numberStatsBytes   = 40
	categoryStatsBytes = 32
)

func (l *leaf) size() int {
	size := leafBytes + 8*len(l.weights) + classBytes*len(l.classes) +
		gaussianBytes*len(l.pooled) + 8*len(l.widths)
	for _, c := range l.classes {
		size += numberStatsBytes*len(c.numbers) + categoryStatsBytes*len(c.categories)
		for _, s := range c.categories {
			size += 8 * len(s.weights)
		}
	}
	return size
}

// extend lengthens *p to n elements of the given size if they fit in *room,
// which it reduces. It reports whether *p is that long.
func extend[T any](p *[]T, n, size int, room *int) bool {
	if more := n - len(*p); more > 0 {
		if more*size > *room {
			return false
		}
		*room -= more * size
		*p = append(*p, make([]T, more)...)
	}
	return true
}

// add takes in as much of a row as fits in room more bytes, and returns the
// bytes that it took.
func (l *leaf) add(s *treeSettings, x []float64, class int, weight float64, room int) int {
	l.rows++
	l.weight += weight
	before := room
	if !extend(&l.weights, class+1, 8, &room) {
		return 0
	}
	l.weights[class] += weight
	if !extend(&l.pooled, len(s.numbers), gaussianBytes, &room) ||
		!extend(&l.widths, len(s.categories), 8, &room) ||
		!extend(&l.classes, class+1, classBytes, &room) {
		return before - room
	}
	c := &l.classes[class]
	if c.weight == 0 {
		need := numberStatsBytes*len(s.numbers) + categoryStatsBytes*len(s.categories)
		if need > room {
			return before - room
		}
		room -= need
		c.numbers, c.categories = make([]numberStats, len(s.numbers)), make([]categoryStats, len(s.categories))
	}
	c.weight += weight
	for i, feature := range s.numbers {
		value, n := x[feature], &c.numbers[i]
		if math.IsNaN(value) {
			continue
		}
		if n.weight == 0 || value < n.least {
			n.least = value
		}
		if n.weight == 0 || value > n.greatest {
			n.greatest = value
		}
		n.add(value, weight)
		l.pooled[i].add(value, weight)
	}
	for i, feature := range s.categories {
		value, stats := x[feature], &c.categories[i]
		if !math.IsNaN(value) && extend(&stats.weights, int(value)+1, 8, &room) {
			stats.weights[int(value)] += weight
			stats.total += weight
			l.widths[i] = max(l.widths[i], len(stats.weights))
		}
	}
	return before - room
}

// judge notes whether naive Bayes or the majority class does better on a row.
func (l *leaf) judge(s *treeSettings, x []float64, class int, weight float64) {
	var few [16]float64
	if len(l.classes) <= len(few) {
		l.judgeIn(few[:len(l.classes)], s, x, class, weight)
		return
	}
	var many [MaxClasses]float64
	l.judgeIn(many[:len(l.classes)], s, x, class, weight)
}

func (l *leaf) judgeIn(scores []float64, s *treeSettings, x []float64, class int, weight float64) {
	if !l.logPosteriors(s, x, scores) {
		return
	}
	if highest(scores) == class {
		l.bayesLead += weight
	}
	if highest(l.weights) == class {
		l.bayesLead -= weight
	}
}

// logPosteriors writes naive Bayes' log probability of each of l.classes, less
// a constant. It reports whether any class is possible.
func (l *leaf) logPosteriors(s *treeSettings, x, scores []float64) bool {
	possible := false
	for class := range scores {
		scores[class] = math.Inf(-1)
		if c := &l.classes[class]; c.weight > 0 {
			if score := l.logJoint(s, c, l.weights[class], x); score > math.Inf(-1) {
				scores[class], possible = score, true
			}
		}
	}
	return possible
}

// logJoint returns the log of the prior times a row's likelihood in one class.
func (l *leaf) logJoint(s *treeSettings, c *classStats, prior float64, x []float64) float64 {
	// Each class's variance is drawn toward that of all classes, with the force
	// of this share of an average row, so that none is zero.
	const smoothing = 0.01
	rowWeight := l.weight / float64(l.rows)
	force := smoothing * rowWeight
	// Logarithms are dear, so the factors are multiplied while that is safe.
	// The product is of squares, which spares a root for each variance.
	sum, product := 0.0, prior*prior
	for i, feature := range s.numbers {
		value, all := x[feature], &l.pooled[i]
		if math.IsNaN(value) || !(all.squares > 1e-150*all.weight) {
			continue
		}
		g := &c.numbers[i].gaussian
		if g.weight == 0 {
			g = all
		}
		precision := (g.weight + force) * all.weight / (g.squares*all.weight + force*all.squares)
		distance := value - g.mean
		sum -= distance * distance * precision
		if product *= precision; product < 1e-100 || product > 1e100 {
			sum, product = sum+math.Log(product), 1
		}
	}
	for i, feature := range s.categories {
		if value := x[feature]; !math.IsNaN(value) {
			stats := &c.categories[i]
			share := (stats.weight(int(value)) + rowWeight) / (stats.total + rowWeight*float64(l.widths[i]+1))
			if product *= share * share; product < 1e-100 {
				sum, product = sum+math.Log(product), 1
			}
		}
	}
	return (sum + math.Log(product)) / 2
}

func (l *leaf) clone() *leaf {
	c := &leaf{
		weights: slices.Clone(l.weights), classes: slices.Clone(l.classes), pooled: slices.Clone(l.pooled),
		widths: slices.Clone(l.widths), rows: l.rows, weight: l.weight, bayesLead: l.bayesLead,
	}
	for i := range c.classes {
		class := &c.classes[i]
		class.numbers, class.categories = slices.Clone(class.numbers), slices.Clone(class.categories)
		for j := range class.categories {
			class.categories[j].weights = slices.Clone(class.categories[j].weights)
		}
	}
	return c
}

func (l *leaf) transfer(c *Codec, s *treeSettings) {
	c.Floats(&l.weights, MaxClasses)
	c.Int64(&l.rows, math.MaxInt64/2)
	c.Float(&l.weight, &l.bayesLead)
	transferLength(c, &l.pooled, len(s.numbers))
	for i := range l.pooled {
		l.pooled[i].transfer(c)
	}
	transferLength(c, &l.widths, len(s.categories))
	for i := range l.widths {
		c.Int(&l.widths[i], MaxCategories)
	}
	transferLength(c, &l.classes, len(l.weights))
	for i := range l.classes {
		class := &l.classes[i]
		c.Float(&class.weight)
		if !c.Require(class.weight >= 0 && len(l.pooled) == len(s.numbers) && len(l.widths) == len(s.categories)) ||
			class.weight == 0 {
			continue
		}
		if c.Decoding() {
			class.numbers = make([]numberStats, len(s.numbers))
			class.categories = make([]categoryStats, len(s.categories))
		}
		for j := range class.numbers {
			n := &class.numbers[j]
			n.transfer(c)
			c.Float(&n.least, &n.greatest)
		}
		for j := range class.categories {
			c.Float(&class.categories[j].total)
			c.Floats(&class.categories[j].weights, MaxCategories)
		}
	}
}
