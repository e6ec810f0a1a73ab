package ml

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func requireError(t *testing.T, err error, code sqlerr.Code, text string) {
	t.Helper()
	if !sqlerr.Is(err, code) || !strings.Contains(err.Error()+" "+sqlerr.From(err).Hint, text) {
		t.Errorf("got %#v, want %s with %q", err, code, text)
	}
}

func TestCheck(t *testing.T) {
	x, number := []Feature{{Name: "x"}}, types.Float8.Type()
	for _, c := range []struct {
		spec Spec
		code sqlerr.Code
		text string
	}{
		{Spec{"tree", x, number, nil}, sqlerr.InvalidParameterValue, "linear_regression"},
		{Spec{"linear_regression", nil, number, nil}, sqlerr.InvalidParameterValue, "at least one feature"},
		{Spec{"linear_regression", make([]Feature, MaxFeatures+1), number, nil}, sqlerr.ProgramLimitExceeded, "at most"},
		{Spec{"linear_regression", x, types.Type{}, nil}, sqlerr.InvalidParameterValue, "needs a label"},
		{Spec{"linear_regression", x, types.Text.Type(), nil}, sqlerr.DatatypeMismatch, "must be a number"},
		{Spec{"hoeffding_tree", x, number, nil}, sqlerr.DatatypeMismatch, "double precision"},
		{Spec{"linear_regression", x, number, map[string]string{"speed": "1"}}, sqlerr.InvalidParameterValue, "min_rows"},
		{Spec{"hoeffding_tree", x, types.Bool.Type(), map[string]string{"delta": "2"}}, sqlerr.InvalidParameterValue, `"delta"`},
	} {
		requireError(t, refusal(c.spec), c.code, c.text)
	}
}

func TestCheckFeatures(t *testing.T) {
	spec := Spec{Features: []Feature{{Name: "price"}, {Name: "city", Categorical: true}}}
	const list = "price (number), city (text)"
	requireError(t, spec.CheckFeatures([]types.Kind{types.Int4}), sqlerr.InvalidParameterValue, list)
	requireError(t, spec.CheckFeatures([]types.Kind{types.Int4, types.Int4}), sqlerr.DatatypeMismatch, list)
	requireError(t, spec.CheckFeatures([]types.Kind{types.Interval, types.Text}), sqlerr.DatatypeMismatch, list)
	if err := spec.CheckFeatures([]types.Kind{types.Bool, types.Varchar}); err != nil {
		t.Error(err)
	}
}

func TestSpecSurvivesJSONAndEncoding(t *testing.T) {
	spec := Spec{"linear_regression", []Feature{{"a", true, types.Text.Type()}}, types.Type{Kind: types.Numeric, Limited: true, Precision: 5, Scale: -2},
		map[string]string{"l2": "0.5", "min_rows": "7"}}
	text, _ := json.Marshal(spec)
	var read Spec
	if err := json.Unmarshal(text, &read); err != nil {
		t.Fatal(err)
	}
	m, err := Decode((&stream{spec: read}).model(t).Encode(nil))
	if err != nil || !reflect.DeepEqual(m.Spec(), spec) {
		t.Errorf("got %v, %v", m, err)
	}
}

func TestLabelsKeepTheirKind(t *testing.T) {
	for kind, labels := range map[types.Kind][2]any{
		types.Bool: {true, false}, types.Int8: {-7, math.MaxInt}, types.Varchar: {"", "é"},
	} {
		s := newStream("hoeffding_tree", kind, Feature{Name: "x"})
		for i := range 20 {
			s.add(labels[i%2], float64(i%2))
		}
		if got := s.predictions(s.trained(t)); !reflect.DeepEqual(got, s.Label) {
			t.Errorf("%s: got %v, want %v", kind, got, s.Label)
		}
	}
}

// requireMetrics checks some metrics. NaN stands for one that must be absent.
func requireMetrics(t *testing.T, m *Model, want map[string]float64) {
	t.Helper()
	for name, value := range want {
		if got := metric(m, name); math.IsNaN(got) != math.IsNaN(value) || math.Abs(got-value) > 1e-12 {
			t.Errorf("%s is %v, want %v", name, got, value)
		}
	}
}

func TestClassifierMetrics(t *testing.T) {
	s := newStream("hoeffding_tree", types.Text, Feature{Name: "x"})
	requireMetrics(t, s.model(t), map[string]float64{"rows": 0, "accuracy": math.NaN()})
	for _, label := range "aabbbb" {
		s.add(string(label), nil) // predicted: nothing, a, a, a, a, b
	}
	const chance = 2.0/6*4/6 + 4.0/6*1/6
	requireMetrics(t, s.trained(t), map[string]float64{
		"accuracy": 2.0 / 6, "kappa": (2.0/6 - chance) / (1 - chance),
		"no_change_accuracy": 4.0 / 6, "majority_accuracy": 2.0 / 6, "f1": (2.0/6 + 2.0/5) / 2, "recent_accuracy": 2.0 / 6, "rows": 6,
	})
}

func TestRegressorMetrics(t *testing.T) {
	s := newStream("linear_regression", types.Int4, Feature{Name: "x"})
	s.spec.Options = map[string]string{"drift_rate": "0"}
	for _, label := range []int{2, 4, 9} {
		s.add(label, nil) // predicted: nothing, 2, 3
	}
	requireMetrics(t, s.trained(t), map[string]float64{
		"mae": 4, "rmse": math.Sqrt(20), "r2": 1 - 40/12.5, "no_change_mae": 3.5, "mean_mae": 4, "rows": 3,
	})
}

// refusal returns why no model can be made from a spec.
func refusal(s Spec) error {
	_, err := New(s)
	return err
}
