package ml

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const tradeBounds = `{"price": [0, 8], "tax": [-4, 5], "count": [0, 20], "town": ["town 3", "town 2", "town 1", "town 0"]}`

func privateTrade(rows int) *stream {
	return trade("copula", rows).set("epsilon", "1").set("bounds", tradeBounds).set("sample_rows", "1000").set("components", "4")
}

// surveyed returns a census whose noise, unlike a release's, can be repeated.
func surveyed(m *Model, seed uint64) (*census, float64) {
	s := survey{rows: m.learner.(*curator), noise: rand.New(rand.NewPCG(seed, 0))}
	return s.take(), s.spent
}

func TestAPrivateTwinIsUseful(t *testing.T) {
	original := privateTrade(20_000)
	m := original.trained(t)
	c, spent := surveyed(m, 1)
	if spent > 1+1e-12 || spent < 0.9 {
		t.Errorf("the census cost %v", spent)
	}
	twin := sampled(m.releaseCensus(c), 3000)
	requireAlike(t, findings(trade("copula", 3000), twin), map[string]float64{"ks_distance": 0.06, "total_variation": 0.04, "null_share": 0.03, "rank_correlation": 0.15})
	if high, low := meanTax(twin, "town 1"), meanTax(twin, "town 2"); high-low < 1.5 {
		t.Errorf("the taxes of two towns are %.2f and %.2f", high, low)
	}
}

// A release must follow from the census alone, and the census from the declared domains.
func TestNothingButTheCensusReachesARelease(t *testing.T) {
	plain, odd := privateTrade(300), privateTrade(7)
	for i := range 2 * MaxCategories {
		odd.add(nil, 1e50, -1e50, 77.0, fmt.Sprint("secret ", i))
	}
	m, err := Decode(odd.trained(t).Encode(nil))
	if err != nil {
		t.Fatal(err)
	}
	c, _ := surveyed(m, 1)
	released := m.releaseCensus(c)
	if !bytes.Equal(released.Encode(nil), plain.trained(t).releaseCensus(c).Encode(nil)) {
		t.Error("two models give different releases from one census")
	}
	twin := sampled(released, 500)
	if prices := twin.Features[0].Floats; slices.Max(prices) > 8 || slices.Min(twin.Features[1].Floats) < -4 || bytes.Contains(m.Encode(nil), []byte("secret")) {
		t.Error("a value beyond the bounds got through")
	}
}

// Whether one row is there or not, no answer may be more than e to the ε times as likely.
func TestOneRowHardlyChangesTheOdds(t *testing.T) {
	const trials, epsilon = 3000, 1.0
	var noticed [2]float64
	for present := range noticed {
		// The window is full, so the row also pushes out one of the other kind.
		s := newUnlabelled("copula", Feature{Name: "ill", Categorical: true}).set("epsilon", "1").set("bounds", `{"ill": ["no", "yes"]}`).set("max_rows", "100")
		for i := range 100 + present {
			s.add(nil, []string{"no", "yes"}[i/100])
		}
		question := survey{rows: s.trained(t).learner.(*curator), noise: rand.New(rand.NewPCG(1, 2))}
		for range trials {
			if counts := question.count(epsilon, 3, func(row []uint16) (int, int64) { return int(row[0]), 1 }); counts[0] <= 99 && counts[1] >= 1 {
				noticed[present]++
			}
		}
	}
	if loss := math.Log(noticed[1] / noticed[0]); math.Abs(loss-epsilon) > 0.15 {
		t.Errorf("the most telling answer came %v times, a loss of %.2f", noticed, loss)
	}
}

func TestReleasesDifferAndNeedNoRows(t *testing.T) {
	s := newUnlabelled("copula", Feature{Name: "x"}).set("epsilon", "0.5").set("bounds", `{"x": [0, 1]}`).set("sample_rows", "100").set("components", "1")
	m := s.model(t)
	if x := sampled(m.Release(), 100).Features[0].Floats; slices.Min(x) < 0 || slices.Max(x) > 1 {
		t.Errorf("an empty twin made %v", x)
	}
	for i := range 5000 {
		s.add(nil, float64(i)/5000)
	}
	if s.teach(m, 0, s.rows()); bytes.Equal(m.Release().Encode(nil), m.Release().Encode(nil)) {
		t.Error("two releases have the same noise")
	}
}

func TestTetrachoric(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, want := range []float64{-0.6, 0, 0.3, 0.97} {
		const n = 50_000
		var first, second, product float64
		for range n {
			z := r.NormFloat64()
			a, b := math.Copysign(1, z-0.5), math.Copysign(1, want*z+math.Sqrt(1-want*want)*r.NormFloat64()-0.2)
			first, second, product = first+a/n, second+b/n, product+a*b/n
		}
		if got := tetrachoric(first, second, product); math.Abs(got-want) > 0.02 {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestBadPrivateOptions(t *testing.T) {
	bounds := func(old, changed string) [2]string {
		return [2]string{"bounds", strings.Replace(tradeBounds, old, changed, 1)}
	}
	for option, want := range map[[2]string]string{
		{"epsilon", "0"}:                 `option "epsilon"`,
		{"budget", "0.5"}:                `option "budget"`,
		{"half_life", "500"}:             `unknown option "half_life"`,
		{"bounds", "price 0 8"}:          "a JSON object",
		bounds(`"price": [0, 8], `, ""):  `greatest value of "price"`,
		bounds(`[0, 8]`, "[8, 0]"):       `greatest value of "price"`,
		bounds(`[0, 20]`, "[0.2, 0.8]"):  `greatest value of "count"`,
		bounds(`"town 3"`, `"town 2"`):   `different values of "town"`,
		bounds(`"town 3"`, `"a\u0000b"`): `different values of "town"`,
		bounds(`{`, `{"age": [0, 1], `):  `"age" is not a feature`,
	} {
		if err := refusal(privateTrade(0).set(option[0], option[1]).spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, want %s", option, err, want)
		}
	}
}
