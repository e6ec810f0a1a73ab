package ml

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// stream is a spec with rows to match.
type stream struct {
	spec Spec
	Examples
}

func newStream(algorithm string, label types.Kind, features ...Feature) *stream {
	s := &stream{spec: Spec{Algorithm: algorithm, Features: features, Label: label.Type()}}
	s.Label = column.NewVector(label.Type())
	for _, f := range features {
		kind := types.Float8
		if f.Categorical {
			kind = types.Text
		}
		s.Features = append(s.Features, column.NewVector(kind.Type()))
	}
	return s
}

// add appends a row: the label, then the features. nil is NULL.
func (s *stream) add(label any, features ...any) {
	appendValue(s.Label, label)
	for i, value := range features {
		appendValue(s.Features[i], value)
	}
}

func appendValue(v *column.Vector, value any) {
	switch value := value.(type) {
	case bool:
		v.AppendBool(value)
	case int:
		v.AppendInt(int64(value))
	case float64:
		v.AppendFloat(value)
	case string:
		v.AppendString(value)
	default:
		v.AppendNull()
	}
}

func (s *stream) rows() int { return s.Label.Len() }

func (s *stream) model(t testing.TB) *Model {
	t.Helper()
	m, err := New(s.spec)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func (s *stream) teach(m *Model, from, to int) *Model {
	for row := from; row < to; row++ {
		m.Learn(&s.Examples, row)
	}
	return m
}

func (s *stream) trained(t testing.TB) *Model {
	t.Helper()
	return s.teach(s.model(t), 0, s.rows())
}

func (s *stream) predictions(m *Model) *column.Vector {
	out := column.NewVector(s.spec.Predicts().Type())
	for row := range s.rows() {
		m.Predict(s.Features, row, out)
	}
	return out
}

// predictOne asks a model about one row.
func predictOne(m *Model, features ...any) *column.Vector {
	s := newStream(m.spec.Algorithm, m.spec.Label.Kind, m.spec.Features...)
	s.add(nil, features...)
	return s.predictions(m)
}

func metric(m *Model, name string) float64 {
	for _, metric := range m.Metrics() {
		if metric.Name == name {
			return metric.Value
		}
	}
	return math.NaN()
}

// generate returns rows that any learner should master: the label follows from
// two numbers of very different scales and a category.
func generate(a Algorithm, seed uint64, rows int) *stream {
	label := types.Float8
	if a.Task == Classification {
		label = types.Text
	}
	s := newStream(a.Name, label, Feature{Name: "small"}, Feature{Name: "large"},
		Feature{Name: "shade", Categorical: true}, Feature{Name: "noise"})
	r := rand.New(rand.NewPCG(seed, 0))
	for range rows {
		u, v, shade := r.NormFloat64(), r.NormFloat64(), r.IntN(4)
		y := 3*u - v + float64(2*shade-3)
		var value any = y
		if a.Task == Classification {
			value = fmt.Sprint(y > 0)
		}
		s.add(value, u*1e-6, 1e9+v*1e4, fmt.Sprint("shade ", shade), r.Float64())
	}
	return s
}
