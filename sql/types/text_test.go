package types

import (
	"flag"
	"math"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// The comparison with a running PostgreSQL is in package udf, whose casts reach
// every function here.

// The properties run on the same values every time, unless -rapid.seed says otherwise.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// outcome returns a value's text, or the SQLSTATE of the error in its place.
func outcome(text string, err error) string {
	if err != nil {
		return string(sqlerr.From(err).Code)
	}
	return text
}

// checkTable compares what read makes of each key with the value.
func checkTable(t *testing.T, table map[string]string, read func(text []byte) (string, error)) {
	t.Helper()
	for text, want := range table {
		if got := outcome(read([]byte(text))); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestParseBool(t *testing.T) {
	checkTable(t, map[string]string{
		"t": "true", "\tYES\n": "true", "on": "true", "of": "false", "0": "false", "o": "22P02", "": "22P02", "truer": "22P02",
	}, func(text []byte) (string, error) {
		x, err := ParseBool(text)
		return strconv.FormatBool(x), err
	})
}

func TestParseInt(t *testing.T) {
	for k, table := range map[Kind]map[string]string{
		Int2: {"-32768": "-32768", "32768": "22003", "\t+7\n": "7", "1.0": "22P02", "-": "22P02"},
		Int8: {"-9223372036854775808": "-9223372036854775808", "9223372036854775808": "22003", "18446744073709551617": "22003"},
	} {
		checkTable(t, table, func(text []byte) (string, error) {
			x, err := ParseInt(text, k)
			return strconv.FormatInt(x, 10), err
		})
	}
}

func TestFloatText(t *testing.T) {
	for k, table := range map[Kind]map[string]string{
		Float4: {"0.1": "0.1", "123456": "123456", "1234567": "1.234567e+06", "0.0001": "0.0001", "1e39": "22003", "1e-46": "22003"},
		Float8: {
			"-0": "-0", "1e14": "100000000000000", "1e15": "1e+15", ".00001": "1e-05", "1e23": "9.999999999999999e+22", "5e-324": "5e-324",
			"-INF": "-Infinity", "nan": "NaN", "0x10": "16", "1e-400": "22003", "0e-400": "0", "1_0": "22P02", ".": "22P02",
		},
	} {
		checkTable(t, table, func(text []byte) (string, error) {
			x, err := ParseFloat(text, k)
			return string(AppendFloat(nil, x, k)), err
		})
	}
}

func TestShortFloatsRoundCorrectly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?[0-9]{1,9}\.[0-9]{0,11}`).Draw(t, "text")
		for _, k := range []Kind{Float4, Float8} {
			want, _ := strconv.ParseFloat(text, floatBits(k))
			if got, err := ParseFloat([]byte(text), k); err != nil || math.Float64bits(got) != math.Float64bits(want) {
				t.Fatalf("%s: got %v, %v; want %v", k, got, err, want)
			}
		}
	})
}

func TestCheckTextNamesTheBadBytes(t *testing.T) {
	if err := CheckText([]byte("naïve \uFFFD")); err != nil {
		t.Error(err)
	}
	for text, want := range map[string]string{"a\x00": ": 0x00", "\uFFFD\xc3(": ": 0xc3 0x28", "\xe2\x82": ": 0xe2 0x82"} {
		if err := CheckText([]byte(text)); !sqlerr.Is(err, sqlerr.InvalidEncoding) || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%q: got %v, want ...%s", text, err, want)
		}
	}
}

var commonParses = map[string]func() error{
	"int":         parseOf("1234567", func(b []byte) (int64, error) { return ParseInt(b, Int8) }),
	"float":       parseOf("-123.456", func(b []byte) (float64, error) { return ParseFloat(b, Float8) }),
	"long float":  parseOf("1.2345678901234567e-05", func(b []byte) (float64, error) { return ParseFloat(b, Float8) }),
	"numeric":     parseOf("19999.99", ParseDecimal),
	"interval":    parseOf("1 day 02:03:04", ParseSpan),
	"date":        parseOf("2024-03-04", ParseDate),
	"timestamp":   parseOf("2024-03-04 05:06:07.891", func(b []byte) (int64, error) { return ParseTimestamp(b, Timestamptz, nil) }),
	"with offset": parseOf("2024-03-04T05:06:07.891+01:00", func(b []byte) (int64, error) { return ParseTimestamp(b, Timestamptz, nil) }),
}

func parseOf[T any](text string, parse func([]byte) (T, error)) func() error {
	input := []byte(text)
	return func() error {
		_, err := parse(input)
		return err
	}
}

func TestCommonParsesDoNotAllocate(t *testing.T) {
	for name, parse := range commonParses {
		var err error
		if n := testing.AllocsPerRun(10, func() { err = parse() }); n != 0 || err != nil {
			t.Errorf("%s: %v allocations, error %v", name, n, err)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for name, parse := range commonParses {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := parse(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
