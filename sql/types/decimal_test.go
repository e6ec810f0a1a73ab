package types

import (
	"bytes"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestDecimalText(t *testing.T) {
	checkTable(t, map[string]string{
		"-0.0": "0.0", "1.50e1": "15.0", "12e3": "12000", "-.5e-3": "-0.0005", "nan": "NaN", "-inf": "-Infinity", "0e999999": "0",
		"1e999999999": "22003", "1e131072": "22003", "1e-16384": "22003", "1e": "22P02", "-nan": "22P02", "": "22P02",
		"1e131071": "1" + strings.Repeat("0", 131071),
	}, func(text []byte) (string, error) {
		d, err := ParseDecimal(text)
		return d.String(), err
	})
}

func TestDecimalArithmetic(t *testing.T) {
	operators := map[string]func(a, b Decimal) (Decimal, error){
		"+": Decimal.Add, "-": Decimal.Sub, "*": Decimal.Mul, "/": Decimal.Div, "%": Decimal.Mod, "^": Decimal.Pow, "log": Decimal.Log,
		"sqrt": func(a, _ Decimal) (Decimal, error) { return a.Sqrt() },
		"exp":  func(a, _ Decimal) (Decimal, error) { return a.Exp() },
		"ln":   func(a, _ Decimal) (Decimal, error) { return a.Ln() },
		"fit":  func(a, _ Decimal) (Decimal, error) { return a.Fit(4, 2) },
	}
	checkTable(t, map[string]string{
		"9223372036854775807 + 1": "9223372036854775808", "1.10 - 1.1": "0.00", "inf - inf": "NaN", "1.5 * 2.50": "3.750",
		"1e100000 * 1e100000": "22003", "1 / 3": "0.33333333333333333333", "10 / 4": "2.5000000000000000", "1 / 0": "22012",
		"100000 / 3": "33333.333333333333", "-7.5 % 2": "-1.5", "2 ^ 10": "1024.0000000000000000", "2 ^ 0.5": "1.4142135623730950",
		"10 ^ 2000000000": "22003", "0.5 ^ 2000000000": "0.0000000000000000", "-8 ^ 0.5": "2201F", "100 log 10": "2.0000000000000000",
		"2 sqrt 0": "1.414213562373095", "1 exp 0": "2.7182818284590452", "2 ln 0": "0.6931471805599453", "0 ln 0": "2201E",
		"2 log 1." + strings.Repeat("0", 2000) + "1": "54000",
		"99.994 fit 0": "99.99", "99.995 fit 0": "22003", "1 fit 0": "1.00", "inf fit 0": "22003", "nan fit 0": "NaN",
	}, func(text []byte) (string, error) {
		fields := bytes.Fields(text)
		a, _ := ParseDecimal(fields[0])
		b, _ := ParseDecimal(fields[2])
		d, err := operators[string(fields[1])](a, b)
		return d.String(), err
	})
}

// anyDecimal draws coefficients on both sides of the limit of an int64.
var anyDecimal = rapid.Custom(func(t *rapid.T) Decimal {
	coefficient := big.NewInt(rapid.Int64().Draw(t, "coefficient"))
	factor := rapid.SampledFrom([]int64{1, 1, 1, -1, 1000, 1e18 + 1}).Draw(t, "factor")
	return DecimalFromBig(coefficient.Mul(coefficient, big.NewInt(factor)), rapid.Int32Range(0, 24).Draw(t, "scale"))
})

func rational(d Decimal) *big.Rat {
	coefficient, scale := d.Big()
	return new(big.Rat).SetFrac(coefficient, bigPowerOfTen(scale))
}

func TestDecimalsAgreeWithRationals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := anyDecimal.Draw(t, "a"), anyDecimal.Draw(t, "b")
		x, y := rational(a), rational(b)
		expect := func(exact *big.Rat) func(Decimal, error) {
			return func(got Decimal, err error) {
				want, _ := new(big.Rat).SetString(exact.FloatString(int(got.Scale())))
				if err != nil || rational(got).Cmp(want) != 0 {
					t.Fatalf("got %v, %v; want %v", got, err, want)
				}
			}
		}
		expect(new(big.Rat).Add(x, y))(a.Add(b))
		expect(new(big.Rat).Sub(x, y))(a.Sub(b))
		expect(new(big.Rat).Mul(x, y))(a.Mul(b))
		if b.Sign() != 0 {
			expect(new(big.Rat).Quo(x, y))(a.Div(b))
		}
		expect(x)(a.Round(b.Scale()), nil)
		if a.Cmp(b) != x.Cmp(y) {
			t.Fatalf("Cmp gives %d", a.Cmp(b))
		}
		padded := DecodeDecimal(a.Round(a.Scale() + b.Scale()).Encode(nil))
		if a.Canonical().Cmp(a) != 0 || !bytes.Equal(a.Canonical().Encode(nil), padded.Canonical().Encode(nil)) {
			t.Fatalf("%v and %v have canonical forms %v and %v", a, padded, a.Canonical(), padded.Canonical())
		}
	})
}

func TestDecimalEncodingIsStable(t *testing.T) {
	checkTable(t, map[string]string{
		"-1.5":                  "\x00\x01\x00\xf1\xff\xff\xff\xff\xff\xff\xff",
		"184467440737095516.16": "\x01\x02\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00",
		"-9223372036854775809":  "\x02\x00\x00\x80\x00\x00\x00\x00\x00\x00\x01",
		"nan":                   "\x03", "inf": "\x04", "-inf": "\x05",
	}, func(text []byte) (string, error) {
		d, err := ParseDecimal(text)
		return string(d.Encode(nil)), err
	})
}

func FuzzDecodeDecimal(f *testing.F) {
	for _, seed := range []string{"", "\x03", "\x00\xff\xff1", "\x02\x01\x00123456789"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, damaged []byte) {
		d := DecodeDecimal(damaged)
		if again := DecodeDecimal(d.Encode(nil)); again.String() != d.String() {
			t.Errorf("%v came back as %v", d, again)
		}
	})
}
