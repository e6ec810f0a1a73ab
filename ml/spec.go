package ml

import (
	"cmp"
	"fmt"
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
	// Type is that of the expression that the model was trained on, if it is known.
	Type types.Type `json:",omitzero"`
}

// reserved are the names that the SQL dialect sets aside for algorithms.
var reserved = []string{
	"adaptive_mlp", "adaptive_random_forest", "auto", "bayesian_mlp", "copula", "dbstream", "gan",
	"half_space_trees", "hoeffding_adaptive_tree", "hoeffding_tree_regressor", "holt_winters",
	"kmeans", "knn", "linucb", "logistic_regression", "mlp", "naive_bayes", "pca",
	"random_projection", "streaming_random_patches", "thompson",
}

// Task returns the kind of question that the model answers, or 0 if the
// algorithm is unknown.
func (s Spec) Task() Task { return s.resolve().Task }

// KeepsRows reports whether the model's state holds rows as they came.
func (s Spec) KeepsRows() bool { return algorithms[s.Algorithm].KeepsRows }

// Averaged reports whether models are merged by averaging their parameters.
func (s Spec) Averaged() bool {
	a := algorithms[s.Algorithm]
	return a.Averaged || a.AveragesCategories && slices.ContainsFunc(s.Features, func(f Feature) bool { return f.Categorical })
}

// SameModel reports whether a model of one spec can stand in for one of the other.
// Features may differ in name.
func (s Spec) SameModel(o Spec) bool {
	return s.Algorithm == o.Algorithm && s.Task() == o.Task() && s.Predicts() == o.Predicts() && maps.Equal(s.Options, o.Options) &&
		slices.EqualFunc(s.Features, o.Features, func(a, b Feature) bool { return a.Categorical == b.Categorical })
}

// String describes the spec for messages.
func (s Spec) String() string {
	var parts []string
	for _, f := range s.Features {
		parts = append(parts, f.describe())
	}
	if s.Label.Kind != types.Unknown {
		parts = append(parts, "label => "+s.Label.Kind.String())
	}
	for _, name := range slices.Sorted(maps.Keys(s.Options)) {
		parts = append(parts, name+" => "+s.Options[name])
	}
	return s.Algorithm + "(" + strings.Join(parts, ", ") + ")"
}

// resolve returns the algorithm in the form that suits the label.
func (s Spec) resolve() Algorithm {
	a := algorithms[s.Algorithm]
	if label := s.Label.Kind; a.NewRegressor != nil && label.IsNumber() && !label.IsInteger() {
		a.Task, a.New = Regression, a.NewRegressor
	}
	return a
}

// ForgoesRegression reports whether the label is an integer that is taken for a class,
// by an algorithm that could also estimate it.
func (s Spec) ForgoesRegression() bool {
	return algorithms[s.Algorithm].NewRegressor != nil && s.Label.Kind.IsInteger()
}

// Predicts returns the kind of a prediction, which is Unknown for a generator.
func (s Spec) Predicts() types.Kind {
	switch s.Task() {
	case Classification:
		return s.Label.Kind
	case Clustering:
		return types.Int4
	case Bandit:
		return types.Text
	case Transform:
		return types.Float8.Array()
	case Generation:
		return types.Unknown
	default:
		return types.Float8
	}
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

// CheckOrder refuses arguments, known by their names, that are the features in another order.
func (s Spec) CheckOrder(names []string) error {
	for i, f := range s.Features {
		isGiven := func(other Feature) bool { return other.Name == names[i] }
		if at := slices.Index(names, f.Name); at >= 0 && at != i && slices.ContainsFunc(s.Features, isGiven) {
			return s.withFeatures(sqlerr.Invalid("feature %d of the model is %s, which is given in place %d", i+1, f.Name, at+1).
				WithHint("Keep the order of train. If the swap is meant, cast one of the columns."))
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
		return a, sqlerr.Invalid("unknown algorithm %q", s.Algorithm).WithHint("%s", available)
	}
	a = s.resolve()
	switch {
	case len(s.Features) > 0 && a.Task == Forecasting:
		return a, sqlerr.Invalid("%s takes no features", a.Name).
			WithHint("Name only the series, as in train('%s', label => c).", a.Name)
	case len(s.Features) == 0 && a.Task != Forecasting && a.Task != Bandit:
		return a, sqlerr.Invalid("%s needs at least one feature", a.Name).
			WithHint("List the features after the algorithm, as in train('%s', a, b).", a.Name)
	case len(s.Features) > MaxFeatures:
		return a, sqlerr.New(sqlerr.ProgramLimitExceeded, "a model can have at most %d features", MaxFeatures)
	}
	return a, a.checkLabel(s.Label.Kind)
}

func (a Algorithm) checkLabel(label types.Kind) error {
	mismatch := func(hint string) error {
		return sqlerr.New(sqlerr.DatatypeMismatch, "%s cannot predict a label of type %s", a.Name, label).WithHint("%s", hint)
	}
	discrete := label == types.Bool || label.IsInteger() || label.IsString()
	switch {
	case label == types.Unknown && a.Task.labelled():
		return sqlerr.Invalid("%s needs a label", a.Name).
			WithHint("Name the value to predict, as in train('%s', a, b, label => c).", a.Name)
	case label == types.Unknown:
		return nil
	case a.Task == Transform || a.Task == Generation || a.Task == Clustering:
		return sqlerr.Invalid("%s takes no label", a.Name).WithHint("Leave it out, or list it among the features.")
	case a.Task == Classification && !discrete:
		return mismatch("Its label must be a boolean, an integer or text. Cast it, or use a regressor such as linear_regression.")
	case (a.Task == Regression || a.Task == Forecasting && label != types.Bool) && !label.IsNumber():
		return mismatch("Its label must be a number. To predict a class, use a classifier such as hoeffding_tree.")
	case a.Task == Bandit && label != types.Bool && !label.IsNumber():
		return mismatch("Its label is the reward, which must be a number or a boolean.")
	case a.Task == Anomaly && label != types.Bool && !label.IsInteger():
		return mismatch("Its label only marks the true anomalies for scoring, and must be a boolean or an integer.")
	}
	return nil
}

// Actions reads the option "actions" of a bandit: distinct names, separated by
// commas. It returns at least one, even if the option is bad.
func Actions(opts *options.Reader) []string {
	opts.Required("actions")
	want := fmt.Sprintf("from 2 to %d different names, separated by commas", MaxClasses)
	return options.Parse(opts, "actions", []string{""}, want, func(text string) ([]string, bool) {
		names := strings.SplitN(text, ",", MaxClasses+1)
		for i, name := range names {
			if names[i] = strings.TrimSpace(name); names[i] == "" || slices.Contains(names[:i], names[i]) {
				return nil, false
			}
		}
		return names, len(names) >= 2 && len(names) <= MaxClasses && len(text) <= MaxNameBytes && validClass(text, types.Text)
	})
}

// New returns a model that has learned nothing, or the error of [Spec.Check].
func New(spec Spec) (*Model, error) {
	a, err := spec.algorithm()
	if err != nil {
		return nil, err
	}
	spec.Features, spec.Options = append([]Feature(nil), spec.Features...), maps.Clone(spec.Options)
	opts := options.NewReader(spec.Options)
	m := &Model{spec: spec, task: a.Task, learner: a.New(spec.Features, opts), categories: make([]dictionary, len(spec.Features))}
	leastRows := int64(1)
	if a.Task == Bandit {
		leastRows = 0
		for _, action := range Actions(opts) {
			m.classes.add([]byte(action), MaxClasses)
		}
	}
	m.minRows = opts.Int("min_rows", leastRows, leastRows, math.MaxInt64)
	m.skip = 1 - opts.Float("sample", 1, 1e-6, 1)
	m.scores = newScorecard(opts.Int("recent_rows", 2000, 2, 1e15))
	for i, f := range spec.Features {
		if f.Categorical {
			m.categorical = append(m.categorical, i)
		}
	}
	m.watch, err = newWatch(a, opts)
	if err = cmp.Or(opts.Err(), err); err != nil {
		return nil, err
	}
	m.declareCategories()
	return m, nil
}
