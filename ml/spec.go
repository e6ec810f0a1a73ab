package ml

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// Spec says what a model learns and how. It is plain data, fit for JSON.
type Spec struct {
	Algorithm string
	Features  []Feature
	// Label has the kind Unknown if none was given.
	Label   types.Type
	Options map[string]string `json:",omitempty"`
}

// Feature is one input of a model: a number, or else a category given as text.
type Feature struct {
	Name        string
	Categorical bool `json:",omitempty"`
}

// reserved are the names that the SQL dialect sets aside for algorithms.
var reserved = []string{
	"adaptive_mlp", "adaptive_random_forest", "auto", "bayesian_mlp", "copula", "dbstream", "gan",
	"half_space_trees", "hoeffding_adaptive_tree", "hoeffding_tree_regressor", "holt_winters",
	"kmeans", "knn", "linucb", "logistic_regression", "mlp", "naive_bayes", "pca",
	"random_projection", "streaming_random_patches", "thompson",
}

// Check reports, in words for the user, why no model can be made from s.
func (s Spec) Check() error {
	_, err := New(s)
	return err
}

// Predicts returns the kind of a prediction: the label's for a classifier, and
// double precision for a regressor.
func (s Spec) Predicts() types.Kind {
	if algorithms[s.Algorithm].Task == Classification {
		return s.Label.Kind
	}
	return types.Float8
}

// CheckFeatures reports whether values of the given kinds can be the features.
// Numeric and Unknown pass for a number, and the caller casts them to float8.
func (s Spec) CheckFeatures(kinds []types.Kind) error {
	if len(kinds) != len(s.Features) {
		noun := "features"
		if len(s.Features) == 1 {
			noun = "feature"
		}
		return s.withFeatures(sqlerr.New(sqlerr.InvalidParameterValue,
			"the model takes %d %s, not %d", len(s.Features), noun, len(kinds)))
	}
	for i, kind := range kinds {
		if f := s.Features[i]; !f.accepts(kind) {
			return s.withFeatures(sqlerr.New(sqlerr.DatatypeMismatch,
				"feature %d of the model is %s, and cannot be of type %s", i+1, f.describe(), kind))
		}
	}
	return nil
}

func (s Spec) withFeatures(err *sqlerr.Error) error {
	names := make([]string, len(s.Features))
	for i, f := range s.Features {
		names[i] = f.describe()
	}
	err.Message += "; its features are: " + strings.Join(names, ", ")
	return err
}

func (f Feature) accepts(kind types.Kind) bool {
	switch {
	case kind == types.Unknown:
		return true
	case f.Categorical:
		return kind.IsString()
	default:
		return kind == types.Numeric || kind.Layout() != types.BytesLayout
	}
}

func (f Feature) describe() string {
	if f.Categorical {
		return f.Name + " (text)"
	}
	return f.Name + " (number)"
}

// algorithm finds the algorithm and checks that the features and label suit it.
func (s Spec) algorithm() (Algorithm, error) {
	a, ok := algorithms[s.Algorithm]
	if !ok {
		available := "Available algorithms are: " + strings.Join(slices.Sorted(maps.Keys(algorithms)), ", ") + "."
		if slices.Contains(reserved, s.Algorithm) {
			return a, sqlerr.Unsupported("algorithm \""+s.Algorithm+"\"", available)
		}
		return a, sqlerr.New(sqlerr.InvalidParameterValue, "unknown algorithm %q", s.Algorithm).WithHint("%s", available)
	}
	label := s.Label.Kind
	switch {
	case len(s.Features) == 0:
		return a, sqlerr.New(sqlerr.InvalidParameterValue, "%s needs at least one feature", a.Name).
			WithHint("List the features after the algorithm, as in train('%s', a, b, label => c).", a.Name)
	case len(s.Features) > MaxFeatures:
		return a, sqlerr.New(sqlerr.ProgramLimitExceeded, "a model can have at most %d features", MaxFeatures)
	case label == types.Unknown:
		return a, sqlerr.New(sqlerr.InvalidParameterValue, "%s needs a label", a.Name).
			WithHint("Name the value to predict, as in train('%s', a, b, label => c).", a.Name)
	case a.Task == Regression && !label.IsNumber():
		return a, sqlerr.New(sqlerr.DatatypeMismatch, "%s cannot predict a label of type %s", a.Name, label).
			WithHint("Its label must be a number. To predict a class, use a classifier such as hoeffding_tree.")
	case a.Task == Classification && label != types.Bool && !label.IsInteger() && !label.IsString():
		return a, sqlerr.New(sqlerr.DatatypeMismatch, "%s cannot predict a label of type %s", a.Name, label).
			WithHint("Its label must be a boolean, an integer or text. Cast it, or use a regressor such as linear_regression.")
	}
	return a, nil
}

// New returns a model that has learned nothing, or the error of [Spec.Check].
func New(spec Spec) (*Model, error) {
	a, err := spec.algorithm()
	if err != nil {
		return nil, err
	}
	spec.Features, spec.Options = slices.Clone(spec.Features), maps.Clone(spec.Options)
	opts := options.NewReader(spec.Options)
	m := &Model{
		spec:       spec,
		task:       a.Task,
		minRows:    opts.Int("min_rows", 1, 1, math.MaxInt64),
		learner:    a.New(spec.Features, opts),
		categories: make([]dictionary, len(spec.Features)),
	}
	if err := opts.Err(); err != nil {
		return nil, err
	}
	return m, nil
}
