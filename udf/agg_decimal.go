package udf

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// decimalSummer is sum, avg, variance and standard deviation of numerics, and
// the last two of integers. Values of each scale are summed apart, so that the
// result's scale is the greatest among the values that are still present.
//
// Its state is the number of terms and, for each, its scale, its count, its sum
// and its sum of squares, which is 0 unless the statistic is a spread.
type decimalSummer struct {
	stat statistic
	// heads has the first of each slot's list of terms.
	heads []int32
	terms arena[decimalTerm]
	exact exactSums
	// parts is scratch space for Merge.
	parts []exportedTerm
}

// decimalTerm sums the coefficients of a slot's values of one scale.
type decimalTerm struct {
	scale, next  int32
	count        int64
	sum, squares exactSum
}

// Values that are not finite are counted in terms with these scales.
const (
	nanScale           = -1
	plusInfinityScale  = -2
	minusInfinityScale = -3
)

// term finds or adds a term. The pointer is valid until the next call.
func (a *decimalSummer) term(slot, scale int32) *decimalTerm {
	for id := a.heads[slot]; id != 0; id = a.terms.items[id].next {
		if t := &a.terms.items[id]; t.scale == scale {
			return t
		}
	}
	id := a.terms.take()
	a.terms.items[id] = decimalTerm{scale: scale, next: a.heads[slot]}
	a.heads[slot] = id
	return &a.terms.items[id]
}

func (a *decimalSummer) Add(slots []int32, args []*column.Vector, weights []int64) {
	v := args[0]
	integers := v.Type.Kind.IsInteger()
	for row, slot := range slots {
		switch {
		case v.IsNull(row):
		case integers:
			a.add(slot, types.DecimalFromInt(v.Ints[row]), rowWeight(weights, row))
		default:
			a.add(slot, types.DecodeDecimal(v.Bytes(row)), rowWeight(weights, row))
		}
	}
}

func (a *decimalSummer) add(slot int32, d types.Decimal, weight int64) {
	if coefficient, scale, small := d.Small(); small {
		weighted := int128Product(coefficient, weight)
		if factor, fits := weighted.int64(); fits || !a.stat.spread {
			t := a.term(slot, scale)
			t.count += weight
			a.exact.addInteger(&t.sum, weighted)
			if a.stat.spread {
				a.exact.addInteger(&t.squares, int128Product(coefficient, factor))
			}
			return
		}
	}
	switch {
	case d.IsNaN():
		a.term(slot, nanScale).count += weight
	case d.IsInf() > 0:
		a.term(slot, plusInfinityScale).count += weight
	case d.IsInf() < 0:
		a.term(slot, minusInfinityScale).count += weight
	default:
		coefficient, scale := d.Big()
		weighted := new(big.Int).Mul(coefficient, big.NewInt(weight))
		t := a.term(slot, scale)
		t.count += weight
		if a.stat.spread {
			a.exact.addBig(&t.squares, coefficient.Mul(coefficient, weighted), 0)
		}
		a.exact.addBig(&t.sum, weighted, 0)
	}
}

func (a *decimalSummer) Resize(slots int) { a.heads = resizeOwning(a.heads, slots, a.Clear) }

func (a *decimalSummer) Clear(slot int32) {
	for a.heads[slot] != 0 {
		id := a.heads[slot]
		t := &a.terms.items[id]
		a.heads[slot] = t.next
		a.exact.clear(&t.sum)
		a.exact.clear(&t.squares)
		a.terms.release(id)
	}
}

// each visits a slot's terms, except those in which all has cancelled.
func (a *decimalSummer) each(slot int32, visit func(*decimalTerm)) {
	blank := func(s *exactSum) bool { return s.window.isZero() && s.spill == 0 }
	for id := a.heads[slot]; id != 0; id = a.terms.items[id].next {
		if t := &a.terms.items[id]; t.count != 0 || !blank(&t.sum) || !blank(&t.squares) {
			visit(t)
		}
	}
}

func (a *decimalSummer) Export(dst []byte, slot int32) []byte {
	var terms int64
	a.each(slot, func(*decimalTerm) { terms++ })
	dst = binary.AppendVarint(dst, terms)
	a.each(slot, func(t *decimalTerm) {
		dst = binary.AppendVarint(binary.AppendVarint(dst, int64(t.scale)), t.count)
		dst = a.exact.export(a.exact.export(dst, &t.sum), &t.squares)
	})
	return dst
}

type exportedTerm struct {
	scale, count int64
	sum, squares exportedSum
}

func (a *decimalSummer) Merge(slot int32, state []byte) error {
	r := stateReader{rest: state}
	a.parts = a.parts[:0]
	for n := r.length(); n > 0 && !r.damaged; n-- {
		p := exportedTerm{r.int(), r.int(), r.exactSum(), r.exactSum()}
		r.require(minusInfinityScale <= p.scale && p.scale <= types.MaxDecimalScale)
		r.require(p.sum.exponent >= 0 && p.squares.exponent >= 0)
		a.parts = append(a.parts, p)
	}
	defer clear(a.parts)
	if err := r.finish(); err != nil {
		return err
	}
	for _, p := range a.parts {
		t := a.term(slot, int32(p.scale))
		t.count += p.count
		a.mergeInteger(&t.sum, p.sum)
		a.mergeInteger(&t.squares, p.squares)
	}
	return nil
}

// mergeInteger merges, and brings the window back to the units if it can, where
// adding is quickest.
func (a *decimalSummer) mergeInteger(s *exactSum, x exportedSum) {
	if a.exact.merge(s, x); s.window.bitLen()+int(s.exponent) <= windowBits {
		s.window, s.exponent = s.window.shiftLeft(uint(s.exponent)), 0
	}
}

func (a *decimalSummer) Result(out *column.Vector, slot int32) error {
	var count int64
	var scale int32
	var specials specialCounts
	a.each(slot, func(t *decimalTerm) {
		switch count += t.count; {
		case t.scale == nanScale:
			specials[nanCount] = t.count
		case t.scale == plusInfinityScale:
			specials[plusInfinityCount] = t.count
		case t.scale == minusInfinityScale:
			specials[minusInfinityCount] = t.count
		case t.count > 0:
			scale = max(scale, t.scale)
		}
	})
	switch special := specials.sum(); {
	case a.stat.undefined(count):
		out.AppendNull()
	case math.IsNaN(special), special != 0 && a.stat.spread:
		appendStatistic(out, types.DecimalNaN())
	case special != 0:
		appendStatistic(out, types.DecimalInf(int(math.Copysign(1, special))))
	case a.stat.spread:
		return a.appendSpread(out, slot, count, scale)
	default:
		return appendDecimalSum(out, a.stat, a.sum(slot, scale), count)
	}
	return nil
}

// sum returns the sum of a slot's finite values at the given scale.
func (a *decimalSummer) sum(slot, scale int32) types.Decimal {
	t := &a.terms.items[a.heads[slot]]
	if small, fits := t.sum.window.int64(); fits && t.next == 0 && t.sum.exponent == 0 && t.sum.spill == 0 {
		return types.DecimalFromSmall(small, scale)
	}
	sum, _ := a.totals(slot, scale)
	return types.DecimalFromBig(sum, scale)
}

// totals returns the coefficients of the sum at the given scale, and of the sum
// of squares at twice that.
func (a *decimalSummer) totals(slot, scale int32) (sum, squares *big.Int) {
	sum, squares = new(big.Int), new(big.Int)
	var part big.Int
	a.each(slot, func(t *decimalTerm) {
		if t.scale < 0 || t.scale > scale {
			return
		}
		unit := tenToThe(scale - t.scale)
		sum.Add(sum, part.Mul(a.exact.integer(&part, &t.sum), unit))
		squares.Add(squares, part.Mul(a.exact.integer(&part, &t.squares), unit.Mul(unit, unit)))
	})
	return sum, squares
}

func tenToThe(n int32) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// appendSpread appends (n Σx² - (Σx)²) / (n × degrees), or its root. As in
// PostgreSQL, the root has the quotient's scale, and no spread is a plain 0.
func (a *decimalSummer) appendSpread(out *column.Vector, slot int32, count int64, scale int32) error {
	sum, spread := a.totals(slot, scale)
	spread.Mul(spread, big.NewInt(count))
	if spread.Sub(spread, sum.Mul(sum, sum)).Sign() <= 0 {
		appendStatistic(out, types.Decimal{})
		return nil
	}
	divisor := int128Product(count, a.stat.degrees(count)).big(sum)
	result, err := types.DecimalFromBig(spread, 2*scale).Div(types.DecimalFromBig(divisor, 0))
	if err != nil {
		return err
	}
	if a.stat.root {
		// The nearest whole root of x is (⌊√(4x)⌋ + 1) / 2, rounded down.
		x, scale := result.Big()
		x.Sqrt(x.Lsh(x.Mul(x, tenToThe(scale)), 2))
		result = types.DecimalFromBig(x.Rsh(x.Add(x, big.NewInt(1)), 1), scale)
	}
	appendStatistic(out, result)
	return nil
}

// appendDecimalSum appends the sum of count values, or their mean.
func appendDecimalSum(out *column.Vector, stat statistic, sum types.Decimal, count int64) error {
	err := sum.Check()
	if err == nil && stat.mean {
		sum, err = sum.Div(types.DecimalFromInt(count))
	}
	if err == nil {
		appendStatistic(out, sum)
	}
	return err
}

func appendStatistic(out *column.Vector, d types.Decimal) {
	out.Data = d.Encode(out.Data)
	out.EndBytes()
}

func (a *decimalSummer) Size() int { return slabBytes(a.heads) + a.terms.size() + a.exact.size() }
