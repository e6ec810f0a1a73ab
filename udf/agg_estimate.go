package udf

import (
	"math"
	"slices"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// The aggregates here estimate a count, sum or average from a sample in which a row of
// weight w had the probability 1/w, and no two rows' fates are correlated. Counts and
// sums are Horvitz and Thompson's estimates, and an average is their ratio.

var errSampleWeight = sqlerr.Invalid("the weight of a sampled row must be finite and at least 1").
	WithHint("Pass sample_weight, which is one over the row's probability, after the value.")

type estimand uint8

const (
	ofCount estimand = iota
	ofSum
	ofAverage
)

func init() {
	for of, name := range []string{ofCount: "estimate_count", ofSum: "estimate_sum", ofAverage: "estimate_avg"} {
		args := kindList{types.Float8, types.Float8}
		if estimand(of) == ofCount {
			args = args[:1]
		}
		RegisterAggregate(Aggregate{Name: name, Args: args, Result: types.Float8, New: func(Setup) (Accumulator, error) {
			return &estimator{of: estimand(of)}, nil
		}})
		margin := Aggregate{Name: name + "_margin", Args: args, Result: types.Float8, New: func(setup Setup) (Accumulator, error) {
			deviations, err := standardErrors(setup.Fixed)
			return &estimator{of: estimand(of), isMargin: true, deviations: deviations}, err
		}}
		RegisterAggregate(margin)
		margin.Args, margin.Fixed = slices.Concat(args, kindList{types.Float8}), []int{len(args)}
		RegisterAggregate(margin)
	}
}

// standardErrors returns how many of them a margin spans, at the confidence in fixed or else at
// 95%. For NULL it returns NaN.
func standardErrors(fixed []*column.Vector) (float64, error) {
	confidence := 0.95
	if len(fixed) > 0 {
		if fixed[0].IsNull(0) {
			return math.NaN(), nil
		}
		if confidence = fixed[0].Floats[0]; !(0 <= confidence && confidence <= 1) {
			return 0, sqlerr.Invalid("the confidence of a margin must lie between 0 and 1, such as 0.95")
		}
	}
	return math.Sqrt2 * math.Erfinv(confidence), nil
}

// estimator keeps the exact sums of a pairSummer, with another meaning. For values y and
// weights w, the sums are Σwy and Σw, and the products are those of the pairs (sy, s) with
// s² = w(w-1). A bad weight counts as a NaN on the axis x.
type estimator struct {
	pairSummer
	of estimand
	// isMargin asks for so many standard errors, rather than for the estimate.
	isMargin   bool
	deviations float64
}

func (e *estimator) Add(slots []int32, args []*column.Vector, weights []int64) {
	values, inverses := args[0], args[0]
	if e.of != ofCount {
		inverses = args[1]
	}
	for row, slot := range slots {
		if values.IsNull(row) || inverses.IsNull(row) {
			continue
		}
		y := 1.0
		if e.of != ofCount {
			y = values.Floats[row]
		}
		e.add(&e.slots[slot], y, inverses.Floats[row], rowWeight(weights, row))
	}
}

func (e *estimator) add(s *pairSums, y, w float64, times int64) {
	s.count += times
	scaled := float64(w * y) // rounded here, so that every processor sums the same number
	switch {
	case !(1 <= w && w <= math.MaxFloat64):
		s.specials[axisX][nanCount] += times
		return
	case math.IsInf(scaled, 0) || math.IsNaN(scaled):
		s.specials[axisY][specialIndex(scaled)] += times
		return
	}
	for axis, x := range [2]float64{scaled, w} {
		if mantissa, exponent := splitFinite(x); mantissa != 0 {
			e.exact.addWeighted(&s.sums[axis], mantissa, exponent, times)
		}
	}
	if !e.isMargin {
		return
	}
	spread := w * math.Sqrt(1-1/w)
	var mantissas [2]int64
	var exponents [2]int
	for i, x := range [2]float64{spread * y, spread} {
		mantissas[i], exponents[i] = splitFinite(x)
		for j := range i + 1 {
			if mantissas[i] != 0 && mantissas[j] != 0 {
				e.exact.addProduct(&s.products[i+j], int128Product(mantissas[i], mantissas[j]), exponents[i]+exponents[j], times)
			}
		}
	}
}

func (e *estimator) Result(out *column.Vector, slot int32) error {
	s := &e.slots[slot]
	if s.specials[axisX][nanCount] > 0 {
		return errSampleWeight
	}
	compute := e.estimate
	if e.isMargin {
		compute = e.margin
	}
	return pairMoments{s, &e.exact}.appendStat(out, compute)
}

func (e *estimator) estimate(m pairMoments) (float64, bool, error) {
	switch {
	case m.count <= 0:
		return 0, e.of == ofCount, nil
	case !m.finite(axisY, axisY):
		return m.specials[axisY].sum(), true, nil
	case e.of != ofAverage:
		return roundedQuotient(m.sum(axisY), wideOf(1))
	case m.sum(axisX).mantissa.Sign() == 0:
		return 0, false, nil
	}
	return roundedQuotient(m.sum(axisY), m.sum(axisX))
}

func (e *estimator) margin(m pairMoments) (float64, bool, error) {
	switch {
	case m.count <= 0 || math.IsNaN(e.deviations):
		return 0, false, nil
	case !m.finite(axisY, axisY):
		return math.NaN(), true, nil
	case m.product(axisX, axisX).mantissa.Sign() == 0: // every row was certain to be taken
		return 0, true, nil
	}
	variance, divisor := m.product(axisY, axisY), wideOf(1)
	if e.of == ofAverage {
		// Σs²(y - a)² / (Σw)² × n/(n-1) for the average a = Σwy / Σw, with the fractions cleared.
		y, w := m.sum(axisY), m.sum(axisX)
		cross := m.product(axisX, axisY).times(w).times(wideOf(2)).minus(m.product(axisX, axisX).times(y))
		variance = variance.times(w).times(w).minus(cross.times(y)).times(wideOf(m.count))
		divisor = w.times(w).times(w).times(w).times(wideOf(m.count - 1))
	}
	if divisor.mantissa.Sign() == 0 || variance.mantissa.Sign() < 0 {
		return 0, false, nil
	}
	root := variance.over(divisor, mantissaBits)
	x, _ := root.Sqrt(root).Float64()
	return x * e.deviations, true, nil
}
