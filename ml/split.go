package ml

import "math"

const (
	// thresholds is how many evenly spaced cuts of a number are tried.
	thresholds = 10
	// leastBranchShare is the least of a leaf's weight that a branch may get.
	leastBranchShare = 0.01
)

// split is a way to divide a leaf.
type split struct {
	test
	// index is the feature's place among the numbers or among the categories.
	index int
	// gain is the information gained about the class, in bits.
	gain float64
}

// bestSplit returns the split that gains most, and the most that a split on any
// other feature gains.
func (l *leaf) bestSplit(s *treeSettings) (best split, runnerUp float64) {
	var sides [2][MaxClasses]float64
	left, right := sides[0][:len(l.classes)], sides[1][:len(l.classes)]
	consider := func(candidate split) {
		l.divide(&candidate, left, right)
		candidate.gain = informationGain(left, right, l.weight)
		switch {
		case candidate.gain > best.gain && candidate.feature == best.feature:
			best = candidate
		case candidate.gain > best.gain:
			best, runnerUp = candidate, best.gain
		case candidate.gain > runnerUp && candidate.feature != best.feature:
			runnerUp = candidate.gain
		}
	}
	for i, feature := range s.numbers {
		least, greatest := l.span(i)
		for k := 1.0; k <= thresholds && least < greatest; k++ {
			consider(split{test: test{feature: feature, value: least + (greatest-least)*k/(thresholds+1)}, index: i})
		}
	}
	for i, feature := range s.categories {
		for category := range l.widths[i] {
			consider(split{test: test{feature: feature, value: float64(category), categorical: true}, index: i})
		}
	}
	return best, runnerUp
}

// span returns the least and the greatest value seen of a number.
func (l *leaf) span(index int) (least, greatest float64) {
	least, greatest = math.Inf(1), math.Inf(-1)
	for _, c := range l.classes {
		if c.weight > 0 && c.numbers[index].weight > 0 {
			least, greatest = min(least, c.numbers[index].least), max(greatest, c.numbers[index].greatest)
		}
	}
	return least, greatest
}

// divide estimates the weight of each class that a split sends either way.
func (l *leaf) divide(s *split, left, right []float64) {
	for class := range l.classes {
		var below, all float64
		switch c := &l.classes[class]; {
		case c.weight == 0:
		case s.categorical:
			below, all = c.categories[s.index].weight(int(s.value)), c.categories[s.index].total
		default:
			n := &c.numbers[s.index]
			if all = n.weight; s.value >= n.greatest {
				below = all
			} else if s.value >= n.least {
				below = n.below(s.value)
			}
		}
		left[class], right[class] = below, max(all-below, 0)
	}
}

// informationGain returns the bits that a division tells about the class of a
// row of a leaf with the given weight. Rows that lack the feature gain nothing.
func informationGain(left, right []float64, weight float64) float64 {
	leftTotal, rightTotal := total(left), total(right)
	if min(leftTotal, rightTotal) < leastBranchShare*weight {
		return 0
	}
	term := func(w float64) float64 {
		if w <= 0 {
			return 0
		}
		return w / weight * math.Log(w/weight)
	}
	gain := term(leftTotal+rightTotal) - term(leftTotal) - term(rightTotal)
	for class := range left {
		gain += term(left[class]) + term(right[class]) - term(left[class]+right[class])
	}
	const roundingError = 1e-12
	if gain < roundingError {
		return 0
	}
	return gain / math.Ln2
}

func total(weights []float64) float64 {
	sum := 0.0
	for _, w := range weights {
		sum += w
	}
	return sum
}
