package udf

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// floatSummer is sum, avg, variance and standard deviation of floats. It sums
// exactly and rounds once, in Result.
//
// Its state is the count; the sum; for a spread, the two parts of the sum of
// squares; and 0, or else 1 and the four counts of specialCounts.
type floatSummer struct {
	stat   statistic
	result types.Kind

	slots []floatSum
	// squares parallels slots for a spread. A square has twice the bits of a
	// float, so its low and high halves are summed apart.
	squares  [][2]exactSum
	specials arena[specialCounts]
	exact    exactSums
}

type floatSum struct {
	sum exactSum
	// count includes the special values.
	count    int64
	specials int32 // in floatSummer.specials, or 0
}

// specialCounts counts the values that an exact sum cannot tell of.
type specialCounts [4]int64

const (
	nanCount = iota
	plusInfinityCount
	minusInfinityCount
	minusZeroCount
)

// sum returns what the counted values make of any finite sum, or 0 if they
// leave it as it is.
func (c *specialCounts) sum() float64 {
	switch plus, minus := c[plusInfinityCount] > 0, c[minusInfinityCount] > 0; {
	case c[nanCount] > 0 || plus && minus:
		return math.NaN()
	case plus:
		return math.Inf(1)
	case minus:
		return math.Inf(-1)
	default:
		return 0
	}
}

// splitNormal returns x as mantissa × 2^exponent, unless x is zero, subnormal,
// infinite or NaN.
func splitNormal(x float64) (mantissa int64, exponent int, ok bool) {
	b := math.Float64bits(x)
	biased, sign := int(b>>52&0x7ff), int64(b)>>63
	return (int64(b&(1<<52-1)|1<<52) ^ sign) - sign, biased - 1075, uint(biased-1) < 0x7fe
}

func (a *floatSummer) Add(slots []int32, args []*column.Vector, weights []int64) {
	v := args[0]
	values := v.Floats[:len(slots)]
	if len(weights) > 0 || v.MayHaveNulls() || a.stat.spread {
		for row, slot := range slots {
			if !v.IsNull(row) {
				a.add(slot, values[row], rowWeight(weights, row))
			}
		}
		return
	}
	sums := a.slots
	for row, slot := range slots {
		s := &sums[slot]
		mantissa, exponent, normal := splitNormal(values[row])
		if normal && s.sum.tryMantissa(mantissa, exponent) {
			s.count++
		} else {
			a.add(slot, values[row], 1)
		}
	}
}

func (a *floatSummer) add(slot int32, x float64, weight int64) {
	s := &a.slots[slot]
	s.count += weight
	mantissa, exponent, normal := splitNormal(x)
	if !normal {
		if mantissa, exponent = splitFinite(x); mantissa == 0 {
			if x != 0 || math.Signbit(x) {
				var counts specialCounts
				counts[specialIndex(x)] = weight
				a.addSpecials(s, counts)
			}
			return
		}
	}
	a.exact.addWeighted(&s.sum, mantissa, exponent, weight)
	if a.stat.spread {
		a.exact.addProduct(&a.squares[slot], int128Product(mantissa, mantissa), 2*exponent, weight)
	}
}

// splitFinite is splitNormal for any x. The mantissa of an infinity or NaN is 0.
func splitFinite(x float64) (mantissa int64, exponent int) {
	if mantissa, exponent, normal := splitNormal(x); normal {
		return mantissa, exponent
	}
	if mantissa, exponent, subnormal := splitNormal(x * 0x1p64); subnormal {
		return mantissa, exponent - 64
	}
	return 0, 0
}

func (e *exactSums) addWeighted(s *exactSum, mantissa int64, exponent int, weight int64) {
	if weight != 1 && weight != -1 || !s.tryMantissa(mantissa*weight, exponent) {
		e.add(s, int128Product(mantissa, weight), exponent)
	}
}

// addProduct adds the product of two mantissas to the sums of its low and high halves.
func (e *exactSums) addProduct(halves *[2]exactSum, product int128, exponent int, weight int64) {
	e.addWeighted(&halves[0], int64(product.lo&(1<<mantissaBits-1)), exponent, weight)
	e.addWeighted(&halves[1], int64(product.shiftRight(mantissaBits).lo), exponent+mantissaBits, weight)
}

func specialIndex(x float64) int {
	switch {
	case x > 0:
		return plusInfinityCount
	case x < 0:
		return minusInfinityCount
	case x == 0:
		return minusZeroCount
	default:
		return nanCount
	}
}

func (a *floatSummer) addSpecials(s *floatSum, more specialCounts) {
	if s.specials == 0 {
		s.specials = a.specials.take()
	}
	counts := &a.specials.items[s.specials]
	for i, n := range more {
		counts[i] += n
	}
	if *counts == (specialCounts{}) {
		a.specials.release(s.specials)
		s.specials = 0
	}
}

func (a *floatSummer) Resize(slots int) {
	a.slots = resizeOwning(a.slots, slots, a.Clear)
	if a.stat.spread {
		a.squares = resizeSlab(a.squares, slots)
	}
}

func (a *floatSummer) Clear(slot int32) {
	s := &a.slots[slot]
	if s.specials != 0 {
		a.specials.release(s.specials)
	}
	a.exact.clear(&s.sum)
	*s = floatSum{}
	if a.stat.spread {
		a.exact.clear(&a.squares[slot][0])
		a.exact.clear(&a.squares[slot][1])
	}
}

func (a *floatSummer) Export(dst []byte, slot int32) []byte {
	s := &a.slots[slot]
	dst = a.exact.export(binary.AppendVarint(dst, s.count), &s.sum)
	if a.stat.spread {
		dst = a.exact.export(dst, &a.squares[slot][0])
		dst = a.exact.export(dst, &a.squares[slot][1])
	}
	if s.specials == 0 {
		return binary.AppendVarint(dst, 0)
	}
	dst = binary.AppendVarint(dst, 1)
	for _, n := range a.specials.items[s.specials] {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

func (a *floatSummer) Merge(slot int32, state []byte) error {
	r := stateReader{rest: state}
	count, sum := r.int(), r.exactSum()
	var squares [2]exportedSum
	if a.stat.spread {
		squares = [2]exportedSum{r.exactSum(), r.exactSum()}
	}
	var specials specialCounts
	hasSpecials := r.int()
	if r.require(hasSpecials == 0 || hasSpecials == 1); hasSpecials == 1 {
		specials = specialCounts{r.int(), r.int(), r.int(), r.int()}
	}
	if err := r.finish(); err != nil {
		return err
	}
	s := &a.slots[slot]
	s.count += count
	a.exact.merge(&s.sum, sum)
	if a.stat.spread {
		a.exact.merge(&a.squares[slot][0], squares[0])
		a.exact.merge(&a.squares[slot][1], squares[1])
	}
	if hasSpecials == 1 {
		a.addSpecials(s, specials)
	}
	return nil
}

func (a *floatSummer) Result(out *column.Vector, slot int32) error {
	s := &a.slots[slot]
	if a.stat.undefined(s.count) {
		out.AppendNull()
		return nil
	}
	var specials specialCounts
	if s.specials != 0 {
		specials = a.specials.items[s.specials]
	}
	x := specials.sum()
	if x != 0 {
		if a.stat.spread {
			x = math.NaN()
		}
		out.AppendFloat(x)
		return nil
	}
	switch {
	case a.stat.spread:
		if x = a.variance(slot); a.stat.root {
			x = math.Sqrt(x)
		}
	case a.stat.mean:
		x = a.exact.float(&s.sum, a.result) / float64(s.count)
	case specials[minusZeroCount] == s.count:
		x = math.Copysign(0, -1)
	default:
		x = a.exact.float(&s.sum, a.result)
	}
	if math.IsInf(x, 0) {
		return errResultOverflow
	}
	out.AppendFloat(x)
	return nil
}

// variance returns (n Σx² - (Σx)²) / (n × degrees). The difference is exact, so
// nothing is lost when the values lie close together.
func (a *floatSummer) variance(slot int32) float64 {
	s := &a.slots[slot]
	var spread wideSum
	a.exact.addTo(&spread, &a.squares[slot][0])
	a.exact.addTo(&spread, &a.squares[slot][1])
	spread.mantissa.Mul(&spread.mantissa, big.NewInt(s.count))
	sum := a.exact.value(&s.sum)
	square := new(big.Int).Mul(&sum.mantissa, &sum.mantissa)
	if spread.add(square.Neg(square), 2*sum.exponent); spread.mantissa.Sign() <= 0 {
		return 0
	}
	var dividend, divisor, quotient big.Float
	dividend.SetInt(&spread.mantissa)
	divisor.SetInt(int128Product(s.count, a.stat.degrees(s.count)).big(square))
	quotient.SetPrec(mantissaBits).Quo(&dividend, &divisor)
	x, _ := quotient.SetMantExp(&quotient, spread.exponent).Float64()
	return x
}

func (a *floatSummer) Size() int {
	return slabBytes(a.slots) + slabBytes(a.squares) + a.specials.size() + a.exact.size()
}
