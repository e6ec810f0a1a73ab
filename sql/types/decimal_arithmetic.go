package types

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// An inexact result has at least minSignificantDigits, as long as that takes no
// more than maxInexactScale digits after the point.
const (
	minSignificantDigits = 16
	maxInexactScale      = 1000
)

// alignSmall returns both coefficients at the larger scale, if they fit.
func alignSmall(d, e Decimal) (a, b int64, ok bool) {
	a, b, ok = d.small, e.small, d.isSmall() && e.isSmall()
	if ok && d.scale < e.scale {
		a, ok = shiftSmall(a, e.scale-d.scale)
	} else if ok && d.scale > e.scale {
		b, ok = shiftSmall(b, d.scale-e.scale)
	}
	return a, b, ok
}

// alignBig returns copies of both coefficients at the larger scale.
func alignBig(d, e Decimal) (a, b *big.Int) {
	scale := max(d.scale, e.scale)
	return shiftBig(d.coefficient(), scale-d.scale), shiftBig(e.coefficient(), scale-e.scale)
}

// Cmp orders decimals by value. NaN equals itself and is the greatest.
func (d Decimal) Cmp(e Decimal) int {
	if a, b, ok := alignSmall(d, e); ok {
		return cmp.Compare(a, b)
	}
	if !d.IsFinite() || !e.IsFinite() {
		return cmp.Compare(d.class, e.class)
	}
	a, b := alignBig(d, e)
	return a.Cmp(b)
}

// Neg returns -d.
func (d Decimal) Neg() Decimal {
	switch {
	case d.IsNaN():
		return d
	case !d.IsFinite():
		return DecimalInf(-d.IsInf())
	case d.large == nil && d.small != math.MinInt64:
		return Decimal{small: -d.small, scale: d.scale}
	default:
		return adoptBig(new(big.Int).Neg(d.coefficient()), d.scale)
	}
}

// Abs returns d without its sign.
func (d Decimal) Abs() Decimal {
	if d.Sign() < 0 {
		return d.Neg()
	}
	return d
}

// Add returns d+e at the larger of their scales.
func (d Decimal) Add(e Decimal) (Decimal, error) {
	scale := max(d.scale, e.scale)
	if a, b, ok := alignSmall(d, e); ok {
		if sum, ok := AddInts(a, b); ok {
			return Decimal{small: sum, scale: scale}, nil
		}
	}
	switch {
	case d.IsNaN(), e.IsNaN(), d.IsInf()*e.IsInf() < 0:
		return DecimalNaN(), nil
	case !d.IsFinite():
		return d, nil
	case !e.IsFinite():
		return e, nil
	}
	a, b := alignBig(d, e)
	return adoptBig(a.Add(a, b), scale).checked()
}

// Sub returns d-e at the larger of their scales.
func (d Decimal) Sub(e Decimal) (Decimal, error) { return d.Add(e.Neg()) }

// Mul returns d*e at the sum of their scales.
func (d Decimal) Mul(e Decimal) (Decimal, error) {
	scale := d.scale + e.scale
	if d.isSmall() && e.isSmall() && scale <= MaxDecimalScale {
		if product, ok := MulInts(d.small, e.small); ok {
			return Decimal{small: product, scale: scale}, nil
		}
	}
	if !d.IsFinite() || !e.IsFinite() {
		if sign := d.Sign() * e.Sign(); sign != 0 {
			return DecimalInf(sign), nil
		}
		return DecimalNaN(), nil
	}
	product := new(big.Int).Mul(d.coefficient(), e.coefficient())
	return adoptBig(product, scale).Round(min(scale, MaxDecimalScale)).checked()
}

// Div returns d/e with at least 16 significant digits, and no fewer digits
// after the point than either has.
func (d Decimal) Div(e Decimal) (Decimal, error) {
	switch {
	case d.IsNaN(), e.IsNaN(), !d.IsFinite() && !e.IsFinite():
		return DecimalNaN(), nil
	case e.isZero():
		return Decimal{}, ErrDivisionByZero
	case !d.IsFinite():
		return DecimalInf(d.Sign() * e.Sign()), nil
	case !e.IsFinite():
		return Decimal{}, nil
	}
	dWeight, dLead := d.leadingGroup()
	eWeight, eLead := e.leadingGroup()
	weight := dWeight - eWeight
	if dLead <= eLead {
		weight--
	}
	scale := min(max(minSignificantDigits-groupDigits*weight, d.scale, e.scale), maxInexactScale)
	return d.quotient(e, scale).checked()
}

// PostgreSQL stores digits in groups, counted from the point, and the scales of
// its inexact results depend on where the first group lies.
const groupDigits = 4

// leadingGroup returns the position and value of the first group that is not zero.
func (d Decimal) leadingGroup() (weight int32, value int64) {
	if d.isZero() {
		return 0, 0
	}
	position, _ := FloorDiv(int64(d.digits()-d.scale-1), groupDigits)
	weight = int32(position)
	switch below := weight*groupDigits + d.scale; {
	case d.large != nil:
		value = new(big.Int).Quo(d.large, bigPowerOfTen(below)).Int64()
	case below < 0:
		value = d.small * powersOfTen[-below]
	default:
		value = d.small / powersOfTen[below]
	}
	return weight, max(value, -value)
}

// quotient returns d/e rounded to the given scale. Both are finite and e is not zero.
func (d Decimal) quotient(e Decimal, scale int32) Decimal {
	shift := scale - d.scale + e.scale
	if d.isSmall() && e.isSmall() && shift >= 0 {
		if q, ok := smallQuotient(d.small, shift, e.small); ok {
			return Decimal{small: q, scale: scale}
		}
	}
	a, b := shiftBig(d.coefficient(), max(shift, 0)), shiftBig(e.coefficient(), max(-shift, 0))
	return adoptBig(roundedQuotient(a, b), scale)
}

// smallQuotient returns a * 10^shift / b, rounded, if 128 bits are enough.
func smallQuotient(a int64, shift int32, b int64) (int64, bool) {
	first := max(shift-maxSmallDigits, 0)
	a, ok := shiftSmall(a, first)
	high, low := bits.Mul64(magnitude(a), uint64(powersOfTen[shift-first]))
	divisor := magnitude(b)
	if !ok || high >= divisor {
		return 0, false
	}
	q, r := bits.Div64(high, low, divisor)
	if q >= math.MaxInt64 {
		return 0, false
	}
	if r >= divisor-r {
		q++
	}
	if (a < 0) != (b < 0) {
		return -int64(q), true
	}
	return int64(q), true
}

// roundedQuotient returns a new number, a/b with halves rounded away from zero.
func roundedQuotient(a, b *big.Int) *big.Int {
	q, r := new(big.Int).QuoRem(a, b, new(big.Int))
	if r.Lsh(r, 1).CmpAbs(b) >= 0 {
		q.Add(q, big.NewInt(int64(a.Sign()*b.Sign())))
	}
	return q
}

// Mod returns the remainder of d/e, which has the sign of d.
func (d Decimal) Mod(e Decimal) (Decimal, error) {
	switch {
	case d.IsNaN(), e.IsNaN():
		return DecimalNaN(), nil
	case e.isZero():
		return Decimal{}, ErrDivisionByZero
	case !d.IsFinite():
		return DecimalNaN(), nil
	case !e.IsFinite():
		return d, nil
	}
	scale := max(d.scale, e.scale)
	if a, b, ok := alignSmall(d, e); ok {
		return Decimal{small: a % b, scale: scale}, nil
	}
	a, b := alignBig(d, e)
	return adoptBig(a.Rem(a, b), scale), nil
}

// Round returns d with the given number of digits after the point. Halves go
// away from zero. A negative scale rounds to tens, hundreds and so on.
func (d Decimal) Round(scale int32) Decimal { return d.rescale(scale, true) }

// Trunc is like Round, but drops digits without regard to their value.
func (d Decimal) Trunc(scale int32) Decimal { return d.rescale(scale, false) }

func (d Decimal) rescale(scale int32, round bool) Decimal {
	scale = min(max(scale, -MaxDecimalDigits-1), MaxDecimalScale)
	drop := d.scale - scale
	switch {
	case !d.IsFinite(), drop == 0:
		return d
	case drop < 0:
		return d.shifted(-drop, scale)
	case d.large == nil && drop > maxSmallDigits+1:
		return Decimal{scale: max(scale, 0)}
	}
	var kept Decimal
	switch {
	case d.large == nil && drop <= maxSmallDigits:
		unit := powersOfTen[drop]
		kept.small = d.small / unit
		if round {
			kept.small += d.small % unit * 2 / unit
		}
	case round:
		kept = adoptBig(roundedQuotient(d.coefficient(), bigPowerOfTen(drop)), 0)
	default:
		kept = adoptBig(new(big.Int).Quo(d.coefficient(), bigPowerOfTen(drop)), 0)
	}
	return kept.shifted(max(-scale, 0), max(scale, 0))
}

// shifted returns d's coefficient times 10^n, at the given scale.
func (d Decimal) shifted(n, scale int32) Decimal {
	if d.large == nil {
		if small, ok := shiftSmall(d.small, n); ok {
			return Decimal{small: small, scale: scale}
		}
	}
	return adoptBig(shiftBig(d.coefficient(), n), scale)
}

// Fit returns d as a numeric(precision, scale) stores it.
func (d Decimal) Fit(precision, scale int32) (Decimal, error) {
	rounded, whole := d.Round(scale), precision-scale
	if d.IsNaN() || rounded.isZero() || d.IsFinite() && rounded.digits()-rounded.scale <= whole {
		return rounded, nil
	}
	problem := "must round to an absolute value less than 10^" + strconv.Itoa(int(whole))
	if !d.IsFinite() {
		problem = "cannot hold an infinite value"
	} else if whole == 0 {
		problem = "must round to an absolute value less than 1"
	}
	return Decimal{}, sqlerr.New(sqlerr.NumericOutOfRange, "numeric field overflow").
		WithDetail("A field with precision %d, scale %d %s.", precision, scale, problem)
}

// Canonical drops zeros at the end of the fraction, so that equal values encode equally.
func (d Decimal) Canonical() Decimal {
	if d.large != nil && d.scale > 0 {
		digits := d.large.Append(nil, 10)
		scale := d.scale
		for end := len(digits) - 1; scale > 0 && digits[end] == '0'; end-- {
			scale--
		}
		return d.Trunc(scale)
	}
	for d.scale > 0 && d.small%10 == 0 {
		d.small /= 10
		d.scale--
	}
	return d
}
