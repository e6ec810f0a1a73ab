package udf

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// The arguments of a statistic of pairs: the dependent variable comes first.
const (
	axisY = iota
	axisX
)

// pairStatistic computes a statistic of one or more pairs, if they have it.
type pairStatistic func(m pairMoments) (x float64, defined bool, err error)

func init() {
	pair := []types.Kind{types.Float8, types.Float8}
	RegisterAggregate(Aggregate{
		Name: "regr_count", Args: pair, Result: types.Int8,
		New: func(Setup) (Accumulator, error) { return new(pairCounter), nil },
	})
	for name, stat := range map[string]pairStatistic{
		"regr_avgx":      func(m pairMoments) (float64, bool, error) { return m.mean(axisX) },
		"regr_avgy":      func(m pairMoments) (float64, bool, error) { return m.mean(axisY) },
		"regr_sxx":       func(m pairMoments) (float64, bool, error) { return m.covariance(axisX, axisX, 1) },
		"regr_syy":       func(m pairMoments) (float64, bool, error) { return m.covariance(axisY, axisY, 1) },
		"regr_sxy":       func(m pairMoments) (float64, bool, error) { return m.covariance(axisX, axisY, 1) },
		"covar_pop":      func(m pairMoments) (float64, bool, error) { return m.covariance(axisX, axisY, m.count) },
		"covar_samp":     func(m pairMoments) (float64, bool, error) { return m.covariance(axisX, axisY, m.count-1) },
		"corr":           pairMoments.correlation,
		"regr_r2":        pairMoments.determination,
		"regr_slope":     pairMoments.slope,
		"regr_intercept": pairMoments.intercept,
	} {
		RegisterAggregate(Aggregate{
			Name: name, Args: pair, Result: types.Float8,
			New: func(Setup) (Accumulator, error) { return &pairSummer{stat: stat}, nil },
		})
	}
}

// pairCounter is regr_count.
type pairCounter struct{ rowCounter }

func (c *pairCounter) Add(slots []int32, args []*column.Vector, weights []int64) {
	for row, slot := range slots {
		if !args[axisY].IsNull(row) && !args[axisX].IsNull(row) {
			c.slots[slot] += rowWeight(weights, row)
		}
	}
}

// pairSummer is covariance, correlation and linear regression. It sums exactly
// and rounds once, in Result.
//
// Its state is the count, the sums in the order of pairSums.all, and the counts
// of NaN, Infinity and -Infinity for y and then for x.
type pairSummer struct {
	stat  pairStatistic
	slots []pairSums
	exact exactSums
}

type pairSums struct {
	count int64
	sums  [2]exactSum
	// products has the halves of Σy², Σxy and Σx², each at the sum of its axes.
	products [3][2]exactSum
	specials [2]specialCounts
}

func (s *pairSums) all() [8]*exactSum {
	p := &s.products
	return [...]*exactSum{&s.sums[0], &s.sums[1], &p[0][0], &p[0][1], &p[1][0], &p[1][1], &p[2][0], &p[2][1]}
}

func (a *pairSummer) Add(slots []int32, args []*column.Vector, weights []int64) {
	for row, slot := range slots {
		if args[axisY].IsNull(row) || args[axisX].IsNull(row) {
			continue
		}
		s, weight := &a.slots[slot], rowWeight(weights, row)
		s.count += weight
		var mantissas [2]int64
		var exponents [2]int
		for i := range mantissas {
			x := args[i].Floats[row]
			if mantissas[i], exponents[i] = splitFinite(x); mantissas[i] == 0 {
				if x != 0 {
					s.specials[i][specialIndex(x)] += weight
				}
				continue
			}
			a.exact.addWeighted(&s.sums[i], mantissas[i], exponents[i], weight)
			for j := range i + 1 {
				a.exact.addProduct(&s.products[i+j], int128Product(mantissas[i], mantissas[j]), exponents[i]+exponents[j], weight)
			}
		}
	}
}

func (a *pairSummer) Resize(slots int) { a.slots = resizeOwning(a.slots, slots, a.Clear) }

func (a *pairSummer) Clear(slot int32) {
	for _, sum := range a.slots[slot].all() {
		a.exact.clear(sum)
	}
	a.slots[slot] = pairSums{}
}

func (a *pairSummer) Export(dst []byte, slot int32) []byte {
	s := &a.slots[slot]
	dst = binary.AppendVarint(dst, s.count)
	for _, sum := range s.all() {
		dst = a.exact.export(dst, sum)
	}
	for _, counts := range s.specials {
		for _, n := range counts[:minusZeroCount] {
			dst = binary.AppendVarint(dst, n)
		}
	}
	return dst
}

func (a *pairSummer) Merge(slot int32, state []byte) error {
	r := stateReader{rest: state}
	count := r.int()
	var sums [8]exportedSum
	for i := range sums {
		sums[i] = r.exactSum()
	}
	specials := [2]specialCounts{{r.int(), r.int(), r.int()}, {r.int(), r.int(), r.int()}}
	if err := r.finish(); err != nil {
		return err
	}
	s := &a.slots[slot]
	s.count += count
	for i, sum := range s.all() {
		a.exact.merge(sum, sums[i])
	}
	for axis, counts := range specials {
		for i, n := range counts {
			s.specials[axis][i] += n
		}
	}
	return nil
}

func (a *pairSummer) Result(out *column.Vector, slot int32) error {
	s := &a.slots[slot]
	if s.count <= 0 {
		out.AppendNull()
		return nil
	}
	return pairMoments{s, &a.exact}.appendStat(out, a.stat)
}

func (a *pairSummer) Size() int { return slabBytes(a.slots) + a.exact.size() }

// pairMoments derives statistics from the sums of one slot.
type pairMoments struct {
	*pairSums
	exact *exactSums
}

// appendStat appends NULL for a statistic that is not defined.
func (m pairMoments) appendStat(out *column.Vector, stat func(pairMoments) (float64, bool, error)) error {
	switch x, defined, err := stat(m); {
	case err != nil:
		return err
	case defined:
		out.AppendFloat(x)
	default:
		out.AppendNull()
	}
	return nil
}

func wideOf(n int64) *wideSum {
	w := new(wideSum)
	w.mantissa.SetInt64(n)
	return w
}

func (w *wideSum) times(v *wideSum) *wideSum {
	product := &wideSum{exponent: w.exponent + v.exponent}
	product.mantissa.Mul(&w.mantissa, &v.mantissa)
	return product
}

// minus subtracts v from w, and overwrites v.
func (w *wideSum) minus(v *wideSum) *wideSum {
	w.add(v.mantissa.Neg(&v.mantissa), v.exponent)
	return w
}

// over returns w / v to the given number of bits. v is not zero.
func (w *wideSum) over(v *wideSum, precision uint) *big.Float {
	var dividend, divisor big.Float
	quotient := new(big.Float).SetPrec(precision).Quo(dividend.SetInt(&w.mantissa), divisor.SetInt(&v.mantissa))
	return quotient.SetMantExp(quotient, w.exponent-v.exponent)
}

// roundedQuotient returns dividend / divisor as the result of a pairStatistic.
func roundedQuotient(dividend, divisor *wideSum) (float64, bool, error) {
	x, _ := dividend.over(divisor, mantissaBits).Float64()
	if math.IsInf(x, 0) {
		return 0, false, errResultOverflow
	}
	return x, true, nil
}

func (m pairMoments) sum(axis int) *wideSum {
	w := new(wideSum)
	m.exact.addTo(w, &m.sums[axis])
	return w
}

func (m pairMoments) product(u, v int) *wideSum {
	w := new(wideSum)
	m.exact.addTo(w, &m.products[u+v][0])
	m.exact.addTo(w, &m.products[u+v][1])
	return w
}

// spread returns n Σuv - Σu Σv, which is n² times the covariance of two axes.
func (m pairMoments) spread(u, v int) *wideSum {
	return m.product(u, v).times(wideOf(m.count)).minus(m.sum(u).times(m.sum(v)))
}

func (m pairMoments) finite(u, v int) bool {
	return m.specials[u].sum() == 0 && m.specials[v].sum() == 0
}

// constant reports whether all values of an axis are one finite number.
func (m pairMoments) constant(axis int) bool {
	return m.finite(axis, axis) && m.spread(axis, axis).mantissa.Sign() <= 0
}

func (m pairMoments) mean(axis int) (float64, bool, error) {
	if !m.finite(axis, axis) {
		return m.specials[axis].sum(), true, nil
	}
	return roundedQuotient(m.sum(axis), wideOf(m.count))
}

// covariance returns the sum of the products of the deviations, over degrees.
func (m pairMoments) covariance(u, v int, degrees int64) (float64, bool, error) {
	if degrees == 0 || !m.finite(u, v) {
		return math.NaN(), degrees != 0, nil
	}
	return roundedQuotient(m.spread(u, v), wideOf(m.count).times(wideOf(degrees)))
}

func (m pairMoments) correlation() (float64, bool, error) {
	if flat := m.constant(axisX) || m.constant(axisY); flat || !m.finite(axisX, axisY) {
		return math.NaN(), !flat, nil
	}
	xy := m.spread(axisX, axisY)
	square := xy.times(xy).over(m.spread(axisX, axisX).times(m.spread(axisY, axisY)), 2*mantissaBits)
	x, _ := square.Sqrt(square).Float64()
	return x * float64(xy.mantissa.Sign()), true, nil
}

func (m pairMoments) determination() (float64, bool, error) {
	switch {
	case m.constant(axisX):
		return 0, false, nil
	case m.constant(axisY):
		return 1, true, nil
	case !m.finite(axisX, axisY):
		return math.NaN(), true, nil
	}
	xy := m.spread(axisX, axisY)
	return roundedQuotient(xy.times(xy), m.spread(axisX, axisX).times(m.spread(axisY, axisY)))
}

func (m pairMoments) slope() (float64, bool, error) { return m.coefficient(m.spread(axisX, axisY)) }

func (m pairMoments) intercept() (float64, bool, error) {
	return m.coefficient(m.sum(axisY).times(m.product(axisX, axisX)).minus(m.sum(axisX).times(m.product(axisX, axisY))))
}

// coefficient returns a coefficient of the fitted line, given its numerator in
// Cramer's rule.
func (m pairMoments) coefficient(numerator *wideSum) (float64, bool, error) {
	if upright := m.constant(axisX); upright || !m.finite(axisX, axisY) {
		return math.NaN(), !upright, nil
	}
	return roundedQuotient(numerator, m.spread(axisX, axisX))
}
