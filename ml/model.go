package ml

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// Examples are rows to learn from. A feature that is a number, and the label of
// a regressor, have the bool, int or float layout; a category is text. NULL,
// NaN and the infinities are missing values.
type Examples struct {
	Features []*column.Vector
	Label    *column.Vector
	// Weight is of type float8. It may be nil; that and NULL count as 1.
	Weight *column.Vector
}

// Model is a learner with all that surrounds it. Learn needs the model to
// itself; the other methods may be called from several goroutines at once.
type Model struct {
	spec    Spec
	task    Task
	minRows int64

	rows       int64
	learner    Learner
	categories []dictionary // by feature; empty for a number
	classes    dictionary
	// categoryBytes is the sum of the sizes of categories.
	categoryBytes int

	// Only the score of the model's task is in use.
	classification classScore
	regression     numberScore
}

// workspace holds one row on its way through a learner.
type workspace struct {
	x   [MaxFeatures]float64
	out [MaxClasses]float64
	key [8]byte
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// Spec returns what the model was made from. The caller must not change it.
func (m *Model) Spec() Spec { return m.spec }

// Rows returns the number of rows learned.
func (m *Model) Rows() int64 { return m.rows }

// Size estimates, in constant time, the bytes that the model holds.
func (m *Model) Size() int {
	const fixed, perFeature, perClass = 320, 40, 16
	return fixed + perFeature*len(m.categories) + m.categoryBytes +
		perClass*m.classes.len() + m.classes.size() + m.learner.Size()
}

// Clone returns a model that goes its own way from here. The two share their
// bulky parts until one of them changes those.
func (m *Model) Clone() *Model {
	c := *m
	c.learner = m.learner.Clone()
	c.categories = make([]dictionary, len(m.categories))
	for i, d := range m.categories {
		c.categories[i] = d.clone()
	}
	c.classes = m.classes.clone()
	c.classification = m.classification.clone()
	return &c
}

// Learn scores a row and then learns from it. It skips a row whose label is
// missing or whose weight is not positive and finite.
func (m *Model) Learn(ex *Examples, row int) {
	weight := 1.0
	if ex.Weight != nil && !ex.Weight.IsNull(row) {
		if weight = ex.Weight.Floats[row]; !(weight > 0 && weight <= math.MaxFloat64) {
			return
		}
		weight = min(max(weight, 1/MaxWeight), MaxWeight)
	}
	if ex.Label.IsNull(row) {
		return
	}
	w := workspaces.Get().(*workspace)
	if m.task == Classification {
		m.learnClass(w, ex, row, weight)
	} else {
		m.learnNumber(w, ex, row, weight)
	}
	workspaces.Put(w)
}

func (m *Model) learnClass(w *workspace, ex *Examples, row int, weight float64) {
	x := m.read(w, ex.Features, row)
	predicted := m.predictClass(w, x)
	name := className(w, ex.Label, row)
	class, ok := m.classes.find(name)
	if !ok {
		class, ok = m.classes.add(name, MaxClasses)
	}
	if !ok {
		m.classification.addUnknown(predicted, weight)
		return
	}
	m.classification.add(predicted, class, weight)
	m.learn(ex.Features, row, x, float64(class), weight)
}

func (m *Model) learnNumber(w *workspace, ex *Examples, row int, weight float64) {
	y := number(ex.Label, row)
	if math.IsNaN(y) {
		return
	}
	x := m.read(w, ex.Features, row)
	m.regression.add(m.predictNumber(w, x), y, weight)
	m.learn(ex.Features, row, x, y, weight)
}

// learn numbers the row's new categories, which were missing values when the
// row was scored, and hands it to the learner.
func (m *Model) learn(features []*column.Vector, row int, x []float64, y, weight float64) {
	for i, value := range x {
		if !math.IsNaN(value) || !m.spec.Features[i].Categorical || features[i].IsNull(row) {
			continue
		}
		d := &m.categories[i]
		before := d.size()
		if category, ok := d.add(features[i].Bytes(row), MaxCategories); ok {
			x[i] = float64(category)
			m.categoryBytes += d.size() - before
		}
	}
	m.learner.Learn(x, y, weight)
	m.rows++
}

// Predict appends the prediction for a row to out, whose kind is that of
// [Spec.Predicts]. It is NULL until the model has learned min_rows rows. The
// features must have passed [Spec.CheckFeatures].
func (m *Model) Predict(features []*column.Vector, row int, out *column.Vector) {
	if m.rows < m.minRows {
		out.AppendNull()
		return
	}
	w := workspaces.Get().(*workspace)
	x := m.read(w, features, row)
	if m.task == Classification {
		appendClass(out, m.classes.names[m.predictClass(w, x)])
	} else if y := m.predictNumber(w, x); math.IsNaN(y) {
		out.AppendNull()
	} else {
		out.AppendFloat(y)
	}
	workspaces.Put(w)
}

// noClass is the prediction of a classifier that has seen no class.
const noClass = -1

// predictClass returns the class with the highest score; of equals, the oldest.
func (m *Model) predictClass(w *workspace, x []float64) int {
	if m.rows == 0 {
		return noClass
	}
	scores := w.out[:m.classes.len()]
	clear(scores)
	m.learner.Predict(x, scores)
	return highest(scores)
}

// predictNumber returns NaN if there is no estimate.
func (m *Model) predictNumber(w *workspace, x []float64) float64 {
	if m.rows == 0 {
		return math.NaN()
	}
	w.out[0] = 0
	m.learner.Predict(x, w.out[:1])
	return bounded(w.out[0])
}

// highest returns the index of the first of the greatest scores, or 0.
func highest(scores []float64) int {
	best := 0
	for i, score := range scores {
		if score > scores[best] {
			best = i
		}
	}
	return best
}

// read turns a row into numbers. A category never seen is missing.
func (m *Model) read(w *workspace, features []*column.Vector, row int) []float64 {
	x := w.x[:len(m.spec.Features)]
	for i, v := range features[:len(x)] {
		switch {
		case v.IsNull(row):
			x[i] = math.NaN()
		case !m.spec.Features[i].Categorical:
			x[i] = number(v, row)
		default:
			x[i] = math.NaN()
			if category, ok := m.categories[i].find(v.Bytes(row)); ok {
				x[i] = float64(category)
			}
		}
	}
	return x
}

// number returns a value that is not NULL as a float, or NaN if it is missing.
func number(v *column.Vector, row int) float64 {
	switch v.Type.Kind.Layout() {
	case types.FloatLayout:
		return bounded(v.Floats[row])
	case types.IntLayout:
		return float64(v.Ints[row])
	case types.BoolLayout:
		if v.Bools[row] {
			return 1
		}
		return 0
	default:
		return math.NaN()
	}
}

// bounded cuts x off at MaxMagnitude, and turns the infinities into NaN.
func bounded(x float64) float64 {
	switch magnitude := math.Abs(x); {
	case magnitude <= MaxMagnitude:
		return x
	case magnitude <= math.MaxFloat64:
		return math.Copysign(MaxMagnitude, x)
	default:
		return math.NaN()
	}
}

// className returns the bytes by which a label is known: text as it is, and an
// integer or a boolean as eight bytes, little-endian.
func className(w *workspace, label *column.Vector, row int) []byte {
	switch label.Type.Kind.Layout() {
	case types.BytesLayout:
		return label.Bytes(row)
	case types.IntLayout:
		binary.LittleEndian.PutUint64(w.key[:], uint64(label.Ints[row]))
	default:
		binary.LittleEndian.PutUint64(w.key[:], uint64(int64(number(label, row))))
	}
	return w.key[:]
}

func classInteger(name string) int64 { return int64(binary.LittleEndian.Uint64([]byte(name))) }

func appendClass(out *column.Vector, name string) {
	switch out.Type.Kind.Layout() {
	case types.BytesLayout:
		out.AppendString(name)
	case types.IntLayout:
		out.AppendInt(classInteger(name))
	default:
		out.AppendBool(classInteger(name) != 0)
	}
}
