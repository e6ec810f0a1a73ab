package ml

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	for _, name := range []string{"mlp", "adaptive_mlp", "bayesian_mlp"} {
		examinationOptions[name] = map[string]string{"hidden": "8,4", "learning_rate": "0.005"}
	}
}

// requireDerivatives compares a gradient with central differences of a loss.
func requireDerivatives(t *testing.T, weights, gradient []float64, loss func() float64) {
	t.Helper()
	for i, at := range weights {
		const h = 1e-6
		weights[i] = at + h
		above := loss()
		weights[i] = at - h
		want := (above - loss()) / (2 * h)
		if weights[i] = at; !(math.Abs(gradient[i]-want) <= 1e-6*(1+math.Abs(want))) {
			t.Errorf("derivative %d of %d is %v, want %v", i, len(weights), gradient[i], want)
		}
	}
}

func TestNetworkGradientsMatchDifferences(t *testing.T) {
	for _, a := range examinees() {
		learner := generate(a, 0, 0).model(t).learner
		if _, ok := learner.(interface{ borrowPass() *mlpPass }); !ok {
			continue
		}
		t.Run(a.Name, func(t *testing.T) {
			learner := generate(a, 1, 200).set("hidden", "6,5,4").trained(t).learner
			m, ok := learner.(*mlp)
			if !ok {
				m = learner.(posterior).mlp
			}
			labels := []float64{0, 1}
			if m.regressor {
				labels = []float64{0.3, -9} // The second is in the tail of the loss.
			}
			for _, y := range labels {
				x, p := []float64{1e-6, 1e9 - 5e3, 2, 0.9}, m.borrowPass()
				loss := func() float64 {
					if m.kind == bayesianMLP {
						m.draw(p, x) // The same chance each time, so the loss follows the means.
					}
					m.forward(p, x)
					m.differentiate(p, y, 2)
					return 2 * floats.Dot(p.losses, m.votes)
				}
				loss()
				m.backward(p)
				m.addGradients(p, x)
				m.eachActive(x, func(g *weightGroup) {
					requireDerivatives(t, g.weights, g.gradient, loss)
					clear(g.gradient)
				})
			}
		})
	}
}

func TestLogisticStepsDownItsGradient(t *testing.T) {
	s := generate(algorithms["logistic_regression"], 1, 2000).set("learning_rate", "1e-8")
	s.add("third", 0.0, 1e9, "shade 1", 0.0)
	before := s.trained(t).learner.(*logistic)
	x, after := []float64{1e-6, 1e9 - 5e3, 2, 0.9}, before.Clone().(*logistic)
	after.Learn(x, 1, 1)
	for class, slopes := range before.slopes {
		step := floats.SubTo(make([]float64, len(slopes)), slopes, after.slopes[class])
		floats.Scale(1/before.rate, step)
		requireDerivatives(t, slopes, step, func() float64 {
			out := make([]float64, 3)
			before.Predict(x, out)
			return -math.Log(out[1])
		})
	}
}

func TestAdaptiveMLPGoesDeepWhereItMust(t *testing.T) {
	s := newStream("adaptive_mlp", types.Bool, Feature{Name: "a"}, Feature{Name: "b"}, Feature{Name: "c"}, Feature{Name: "d"})
	r := rand.New(rand.NewPCG(1, 1))
	for range 8000 {
		a, b, c, d := r.NormFloat64(), r.NormFloat64(), r.NormFloat64(), r.NormFloat64()
		s.add(a*b*c > 0, a, b, c, d)
	}
	if votes := s.trained(t).learner.(*mlp).votes; votes[0] > 0.2 {
		t.Errorf("the votes are %.2f", votes)
	}
}

// wave returns rows around a curve, with noise that grows from 0.1 to 0.7.
func wave(seed uint64, rows int, shift float64) *stream {
	s, r := newStream("bayesian_mlp", types.Float8, Feature{Name: "x"}, Feature{Name: "z"}), rand.New(rand.NewPCG(seed, 1))
	for range rows {
		x, z := 4*r.Float64()-2, r.NormFloat64()
		s.add(shift+math.Sin(2*x)+z/2+(0.4+0.15*x)*r.NormFloat64(), x, z)
	}
	return s
}

func TestBayesianMLPKnowsWhatItKnows(t *testing.T) {
	m := wave(1, 200, 0).trained(t)
	doubt := func(x ...float64) (noise, model float64) { return m.learner.(Doubter).Uncertainty(x) }
	_, young := doubt(0, 0)
	for _, s := range []*stream{wave(2, 8000, 0), wave(4, 4000, 3)} {
		s.teach(m, 0, s.rows())
	}
	calm, _ := doubt(-1.5, 0)
	rough, _ := doubt(1.5, 0)
	_, near := doubt(0, 0)
	_, far := doubt(7, -6)
	t.Logf("noise %.3f and %.3f; model %.3f when young, then %.3f near the rows and %.3f far from them", calm, rough, young, near, far)
	if math.Abs(calm-0.175) > 0.1 || math.Abs(rough-0.625) > 0.15 || !(2*near < young) || !(3*near < far) {
		t.Error("the two uncertainties are not told apart")
	}
}

func TestNetworksLearnFromCategoriesAlone(t *testing.T) {
	for _, algorithm := range []string{"mlp", "adaptive_mlp", "bayesian_mlp"} {
		s := newStream(algorithm, types.Bool, Feature{Name: "a", Categorical: true}, Feature{Name: "b", Categorical: true})
		r := rand.New(rand.NewPCG(1, 1))
		for range 1500 {
			a, b := r.IntN(3), r.IntN(3)
			s.add(a == b, "xyz"[a:a+1], "xyz"[b:b+1])
		}
		if got := s.predictions(s.trained(t)); !slices.Equal(got.Bools, s.Label.Bools) {
			t.Errorf("%s cannot tell whether two categories are equal", algorithm)
		}
	}
}

func TestNetworksFollowAHugeJump(t *testing.T) {
	for _, algorithm := range []string{"mlp", "bayesian_mlp"} {
		before, after := wave(1, 1000, 0), wave(2, 3000, 1e6)
		before.spec.Algorithm = algorithm
		requireNear(t, after.teach(before.trained(t), 0, after.rows()), 1e6, 5e4, 0.0, 0.0)
	}
}

func TestNetworksRefuseBadShapes(t *testing.T) {
	for _, hidden := range []string{"", "0", "8,x", "2000", "1024,1024,1024"} {
		if err := refusal(generate(algorithms["mlp"], 0, 0).set("hidden", hidden).spec); !sqlerr.Is(err, sqlerr.InvalidParameterValue) {
			t.Errorf("%q gave %v", hidden, err)
		}
	}
}

func TestContributionsAddUpAndRankFeatures(t *testing.T) {
	for _, a := range examinees() {
		if _, ok := generate(a, 0, 0).model(t).learner.(grapher); !ok {
			continue
		}
		learner := generate(a, 1, 3000).trained(t).learner
		x, contributions, out := []float64{1e-6, 1e9 + 1e4, 2, 0.9}, make([]float64, 4), make([]float64, 2)
		sum := learner.(Explainer).Explain(x, 0, contributions) + floats.Sum(contributions)
		if learner.Predict(x, out); a.Name == "logistic_regression" {
			out[0] = math.Log(out[0] / out[1])
		}
		if math.Abs(sum-out[0]) > 1e-9 || contributions[0]*contributions[1] >= 0 {
			t.Errorf("%s: %v with the base make %v, want %v", a.Name, contributions, sum, out[0])
		}
		importance := make([]float64, 4)
		if learner.(Ranker).Importance(importance); importance[0] < 2*importance[1] || slices.Min(importance) != importance[3] {
			t.Errorf("%s: the importance is %v", a.Name, importance)
		}
	}
}

func TestNetworksAverageOnlyWhereUnitsCorrespond(t *testing.T) {
	a := algorithms["mlp"]
	weights := func(m *Model) []float64 { return m.learner.(*mlp).trunk.weights }
	// merged has two places go on from a whole, for some rows and for twice as many.
	merged := func(whole *Model, rows int) (m, longer *Model) {
		longer = generate(a, 3, 2*rows).teach(whole.Part(nil), 0, 2*rows)
		m = generate(a, 2, rows).teach(whole.Part(nil), 0, rows)
		m.Merge(longer)
		return m, longer
	}
	if m, longer := merged(generate(a, 1, 0).model(t), 1000); !slices.Equal(weights(m), weights(longer)) || m.Rows() != 3000 {
		t.Errorf("networks that grew apart from the start were averaged, or have %d rows", m.Rows())
	}
	if m, longer := merged(generate(a, 1, 2000).trained(t), 50); slices.Equal(weights(m), weights(longer)) {
		t.Error("networks that have just parted were not averaged")
	}
}
