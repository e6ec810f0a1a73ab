package types

import (
	"math"
	"math/big"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// The errors of roots, logarithms and powers, for floats as for decimals.
var (
	ErrNegativeRoot        = sqlerr.New(sqlerr.InvalidArgumentForPower, "cannot take square root of a negative number")
	ErrLogOfZero           = sqlerr.New(sqlerr.InvalidArgumentForLog, "cannot take logarithm of zero")
	ErrLogOfNegative       = sqlerr.New(sqlerr.InvalidArgumentForLog, "cannot take logarithm of a negative number")
	ErrZeroToNegativePower = sqlerr.New(sqlerr.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	ErrComplexPower        = sqlerr.New(sqlerr.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result")
)

// errBaseNearOne refuses a result of thousands of digits that would take seconds.
var errBaseNearOne = sqlerr.New(sqlerr.ProgramLimitExceeded, "base of logarithm must differ from 1 by at least 1e-%d", maxInexactScale)

// maxExponent is the power of e from which results count as too large.
const maxExponent = 6000

var decimalOne = DecimalFromInt(1)

// inexactScale returns the scale of a result whose first digit lies near 10^weight.
func inexactScale(weight, least int32) int32 {
	return min(max(minSignificantDigits-weight, least), maxInexactScale)
}

// Sqrt returns the square root of d.
func (d Decimal) Sqrt() (Decimal, error) {
	if d.Sign() < 0 {
		return Decimal{}, ErrNegativeRoot
	}
	if !d.IsFinite() {
		return d, nil
	}
	group, _ := d.leadingGroup()
	scale := inexactScale((group+1)*groupDigits/2-1, d.scale)
	square, _ := d.Trunc(2 * (scale + 1)).Big()
	return adoptBig(square.Sqrt(square), scale+1).Round(scale), nil
}

// Exp returns e to the power of d.
func (d Decimal) Exp() (Decimal, error) {
	switch x := d.Float64(); {
	case d.IsInf() < 0:
		return Decimal{}, nil
	case !d.IsFinite():
		return d, nil
	case x >= maxExponent:
		return Decimal{}, errDecimalOverflow
	case x <= -maxExponent:
		return Decimal{scale: maxInexactScale}, nil
	default:
		weight := int32(x * math.Log10E)
		scale := inexactScale(weight, d.scale)
		return roundBigFloat(bigExp(d.bigFloat(weight+scale)), scale), nil
	}
}

func (d Decimal) checkLog() error {
	switch {
	case d.Sign() < 0:
		return ErrLogOfNegative
	case d.isZero():
		return ErrLogOfZero
	default:
		return nil
	}
}

// Ln returns the natural logarithm of d.
func (d Decimal) Ln() (Decimal, error) {
	if err := d.checkLog(); err != nil || !d.IsFinite() {
		return d, err
	}
	scale := inexactScale(d.lnWeight(), d.scale)
	return roundBigFloat(bigLn(d.bigFloat(scale)), scale), nil
}

// Log returns the logarithm of d to the given base.
func (d Decimal) Log(base Decimal) (Decimal, error) {
	switch {
	case d.IsNaN(), base.IsNaN():
		return DecimalNaN(), nil
	case d.IsInf() < 0:
		return Decimal{}, ErrLogOfNegative
	case base.checkLog() != nil:
		return Decimal{}, base.checkLog()
	case d.checkLog() != nil:
		return Decimal{}, d.checkLog()
	case !d.IsFinite() && !base.IsFinite():
		return DecimalNaN(), nil
	case !d.IsFinite():
		return d, nil
	case !base.IsFinite():
		return Decimal{}, nil
	case base.Cmp(decimalOne) == 0:
		return Decimal{}, ErrDivisionByZero
	}
	baseWeight := base.lnWeight()
	if baseWeight < -maxInexactScale {
		return Decimal{}, errBaseNearOne
	}
	scale := inexactScale(d.lnWeight()-baseWeight, max(d.scale, base.scale))
	digits := scale + 2*max(-baseWeight, 0) // a small divisor magnifies the error of both
	ln := bigLn(d.bigFloat(digits))
	return roundBigFloat(ln.Quo(ln, bigLn(base.bigFloat(digits))), scale), nil
}

// lnWeight estimates the position of the first digit of ln(d), for a positive d.
func (d Decimal) lnWeight() int32 {
	excess, _ := d.Sub(decimalOne) // smaller than one of the two
	switch {
	case excess.isZero():
		return 0
	case excess.Abs().Cmp(Decimal{small: 1, scale: 1}) <= 0:
		return excess.digits() - excess.scale - 1
	default:
		return int32(math.Log10(math.Abs(d.roughLn())))
	}
}

// roughLn returns ln|d| for a d that is not zero, even one beyond the range of floats.
func (d Decimal) roughLn() float64 {
	var mantissa big.Float
	exponent := new(big.Float).SetInt(d.coefficient()).MantExp(&mantissa)
	m, _ := mantissa.Float64()
	return math.Log(math.Abs(m)) + float64(exponent)*math.Ln2 - float64(d.scale)*math.Ln10
}

// Pow returns d to the power of e.
func (d Decimal) Pow(e Decimal) (Decimal, error) {
	whole := e.Trunc(0)
	switch integral := whole.Cmp(e) == 0; {
	case d.isZero() && e.Sign() < 0:
		return Decimal{}, ErrZeroToNegativePower
	case d.Sign() < 0 && !integral:
		return Decimal{}, ErrComplexPower
	case integral && d.IsFinite() && whole.isSmall() && fitsInt32(whole.small):
		return d.wholePower(whole.small)
	}
	var result Decimal
	var err error
	if d.IsFinite() && e.IsFinite() {
		result, err = d.Abs().realPower(e)
	} else {
		result = d.limitPower(e)
	}
	if d.Sign() < 0 && whole.coefficient().Bit(0) == 1 {
		result = result.Neg()
	}
	return result, err
}

// limitPower returns |d|^e where one of them is not finite.
func (d Decimal) limitPower(e Decimal) Decimal {
	growth := d.Abs().Cmp(decimalOne) * e.Sign()
	switch {
	case e.isZero(), d.Cmp(decimalOne) == 0:
		return decimalOne
	case d.IsNaN(), e.IsNaN():
		return DecimalNaN()
	case growth > 0:
		return DecimalInf(1)
	case growth < 0:
		return Decimal{}
	default:
		return decimalOne
	}
}

func (d Decimal) wholePower(n int64) (Decimal, error) {
	scale := inexactScale(0, d.scale)
	if n == 0 {
		return decimalOne.Round(scale), nil
	}
	if d.isZero() {
		return Decimal{scale: scale}, nil
	}
	weight := float64(n) * d.roughLn() * math.Log10E
	if weight > MaxDecimalDigits+1 {
		return Decimal{}, errDecimalOverflow
	}
	if weight < float64(-scale-2) {
		return Decimal{scale: scale}, nil
	}
	// Only exact arithmetic rounds halves reliably. It is used while it is cheap.
	const exactDigits = 20_000
	count := max(n, -n)
	if base := d.Canonical(); count*int64(max(base.digits(), base.scale)) <= exactDigits {
		power := adoptBig(new(big.Int).Exp(base.coefficient(), big.NewInt(count), nil), base.scale*int32(count))
		if n < 0 {
			return decimalOne.quotient(power, scale), nil
		}
		return power.Round(scale), nil
	}
	square := d.bigFloat(int32(weight) + scale)
	power := bigOne(square.Prec())
	for ; count > 0; count >>= 1 {
		if count&1 == 1 {
			power.Mul(power, square)
		}
		square.Mul(square, square)
	}
	if n < 0 {
		power.Quo(bigOne(power.Prec()), power)
	}
	return roundBigFloat(power, scale).checked()
}

// realPower returns d^e for a d that is not negative.
func (d Decimal) realPower(e Decimal) (Decimal, error) {
	if d.isZero() {
		return Decimal{scale: minSignificantDigits}, nil
	}
	exponent := func(digits int32) *big.Float {
		product := e.bigFloat(digits)
		return product.Mul(product, bigLn(d.bigFloat(digits+max(-d.lnWeight(), 0))))
	}
	rough, _ := exponent(0).Float64()
	if rough >= maxExponent {
		return Decimal{}, errDecimalOverflow
	}
	if rough <= -maxExponent {
		return Decimal{scale: maxInexactScale}, nil
	}
	// PostgreSQL estimates from a logarithm of about eight digits, which shows
	// in the scale of results that are close to a power of ten.
	lnScale := max(8-d.lnWeight(), 0)
	estimate, _ := roundBigFloat(bigLn(d.bigFloat(lnScale)), lnScale).Mul(e) // below maxExponent
	weight := int32(estimate.Round(lnScale).Float64() * math.Log10E)
	scale := inexactScale(weight, max(d.scale, e.scale))
	return roundBigFloat(bigExp(exponent(weight+scale)), scale), nil
}

// bigFloat returns d with room for the given number of significant digits, and
// enough more to absorb the rounding errors of a series.
func (d Decimal) bigFloat(digits int32) *big.Float {
	const guardBits = 192
	precision := uint(max(digits, 0))*10/3 + guardBits
	x := new(big.Float).SetPrec(precision).SetInt(d.coefficient())
	return x.Quo(x, new(big.Float).SetInt(bigPowerOfTen(d.scale)))
}

func roundBigFloat(x *big.Float, scale int32) Decimal {
	shifted, _ := x.Mul(x, new(big.Float).SetInt(bigPowerOfTen(scale+1))).Int(nil)
	return adoptBig(shifted, scale+1).Round(scale)
}

func bigOne(precision uint) *big.Float { return big.NewFloat(1).SetPrec(precision) }

// seriesStart is how small, in bits, an argument is made before a series is summed.
const seriesStart = 8

func negligible(term *big.Float) bool {
	return term.Sign() == 0 || term.MantExp(nil) < -int(term.Prec())
}

// bigExp halves x until Taylor's series converges quickly, and squares the sum
// as often. It overwrites x.
func bigExp(x *big.Float) *big.Float {
	halvings := max(x.MantExp(nil)+seriesStart, 0)
	x.SetMantExp(x, -halvings)
	sum, term := bigOne(x.Prec()), bigOne(x.Prec())
	for n := 1.0; !negligible(term); n++ {
		term.Mul(term, x).Quo(term, big.NewFloat(n))
		sum.Add(sum, term)
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// bigLn takes roots until x is near 1, where ln(x) = 2 atanh((x-1)/(x+1))
// converges quickly. It overwrites x.
func bigLn(x *big.Float) *big.Float {
	one := bigOne(x.Prec())
	z := new(big.Float).Sub(x, one)
	roots := 0
	for ; z.Sign() != 0 && z.MantExp(nil) > -seriesStart; roots++ {
		z.Sub(x.Sqrt(x), one)
	}
	z.Quo(z, x.Add(x, one))
	square, sum, term := new(big.Float).Mul(z, z), new(big.Float).Set(z), new(big.Float).Set(z)
	for n := 3.0; !negligible(term); n += 2 {
		sum.Add(sum, term.Quo(z.Mul(z, square), big.NewFloat(n)))
	}
	return sum.SetMantExp(sum, roots+1)
}
