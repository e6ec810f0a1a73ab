package ml

import (
	"math"

	"github.com/headwater-sql/headwater/sql/column"
)

// maxBatch is the most rows that a BatchLearner gets at once.
const maxBatch = 1024

// Learn scores a row and then learns from it. It skips a row that lacks a label
// which the task needs, or whose weight is not positive and finite.
func (m *Model) Learn(ex *Examples, row int) { m.LearnRows(ex, row, row+1, nil) }

// LearnRows learns the rows from one index up to another, as Learn would. If
// predictions is not nil, it gets what Predict would have given just before each.
func (m *Model) LearnRows(ex *Examples, from, to int, predictions *column.Vector) {
	w := workspaces.Get().(*workspace)
	_, batches := m.learner.(BatchLearner)
	batches = batches && ex.Served == nil && ex.Skip == 0 && m.skip == 0 && m.task != Bandit && m.task != Generation && m.judge() == m
	for row := from; row < to; row++ {
		x := m.read(w, ex.Features, row)
		y, weight := m.target(w, ex, row)
		if batches && weight > 0 && m.familiar(ex, row, x, y) {
			b := &w.batch
			b.X, b.Y, b.Weight, w.labels = append(b.X, x...), append(b.Y, m.taught(y)), append(b.Weight, weight), append(w.labels, y)
			if len(b.Y) == maxBatch {
				m.learnBatch(w, ex, predictions)
			}
			continue
		}
		m.learnBatch(w, ex, predictions)
		var outputs []float64
		if predictions != nil {
			outputs = m.outputs(w, x)
			m.appendPrediction(predictions, outputs)
		}
		if weight > 0 {
			m.learnRow(w, ex, row, x, outputs, y, weight)
		}
	}
	m.learnBatch(w, ex, predictions)
	workspaces.Put(w)
}

// Judge returns the verdict on a row, for [Examples.Served].
func (m *Model) Judge(features []*column.Vector, row int) Verdict {
	w := workspaces.Get().(*workspace)
	v := m.guess(m.outputs(w, m.read(w, features, row)))
	workspaces.Put(w)
	return Verdict{m.nameOf(v.class), v.value}
}

// target returns a row's label and weight. The weight is 0 if the row is to be
// skipped. The label is NaN if there is none, or it is a class without a number.
func (m *Model) target(w *workspace, ex *Examples, row int) (y, weight float64) {
	y, weight = math.NaN(), 1
	if ex.Weight != nil && !ex.Weight.IsNull(row) {
		if weight = ex.Weight.Floats[row]; !(weight > 0 && weight <= math.MaxFloat64) {
			return y, 0
		}
		weight = min(max(weight, 1/MaxWeight), MaxWeight)
	}
	switch {
	case ex.Label == nil || ex.Label.IsNull(row):
	case m.task != Classification:
		y = number(ex.Label, row)
	default:
		if class, ok := m.classes.find(className(w, ex.Label, row)); ok {
			y = float64(class)
		}
		return y, weight
	}
	if math.IsNaN(y) && m.task.labelled() {
		return y, 0
	}
	return y, weight
}

// taught returns the label as the learner gets it. That of an anomaly only serves to score.
func (m *Model) taught(y float64) float64 {
	if m.task.labelled() {
		return y
	}
	return math.NaN()
}

// familiar reports whether a row can join a batch: learning it numbers nothing new.
func (m *Model) familiar(ex *Examples, row int, x []float64, y float64) bool {
	if m.rows == 0 || m.task == Classification && math.IsNaN(y) {
		return false
	}
	for _, i := range m.categorical {
		if math.IsNaN(x[i]) && !ex.Features[i].IsNull(row) {
			return false
		}
	}
	return true
}

// learnBatch learns and empties the batch.
func (m *Model) learnBatch(w *workspace, ex *Examples, predictions *column.Vector) {
	b := &w.batch
	if len(b.Y) == 0 {
		return
	}
	b.Features, b.Outputs = len(m.spec.Features), m.Width()
	b.Out = zeroed(b.Out, len(b.Y)*b.Outputs)
	m.learner.(BatchLearner).LearnBatch(b)
	for i, y := range w.labels {
		_, outputs := b.Row(i)
		if predictions != nil {
			m.appendPrediction(predictions, outputs)
		}
		if m.part != nil {
			m.recall()
			m.part.depth++
		}
		m.score(m.guess(outputs), y, b.Weight[i], ex.Now)
		m.rows++
	}
	b.X, b.Y, b.Weight, w.labels = b.X[:0], b.Y[:0], b.Weight[:0], w.labels[:0]
}

// learnRow scores a row, numbers its new class and categories, and hands it to the learner.
// outputs is nil unless the row has just been predicted.
func (m *Model) learnRow(w *workspace, ex *Examples, row int, x, outputs []float64, y, weight float64) {
	v := m.guess(nil)
	foreign, isForeign := m.foreignVerdict(ex, row)
	if !isForeign && m.task != Bandit && (m.task.labelled() || m.task == Anomaly) {
		if outputs == nil {
			outputs = m.outputs(w, x)
		}
		v = m.guess(outputs)
	}
	learns := m.chooses(ex)
	switch {
	case m.task == Classification && math.IsNaN(y) && ex.Skip < 1:
		var class int
		if class, learns = m.classes.add(className(w, ex.Label, row), MaxClasses); learns {
			y = float64(class)
		}
	case m.task == Bandit:
		action := m.action(ex, row)
		if action == noClass {
			return
		}
		x = append(x, float64(action))
	}
	if isForeign {
		v = guess{m.numberOf(foreign.Class), foreign.Value}
	}
	if m.part != nil {
		m.recall()
	}
	if m.score(v, y, weight, ex.Now); !learns {
		m.unlearned++
		return
	}
	for _, i := range m.categorical {
		if math.IsNaN(x[i]) && !ex.Features[i].IsNull(row) && !m.private() {
			if category, ok := m.addCategory(i, ex.Features[i].Bytes(row)); ok {
				x[i] = float64(category)
			}
		}
	}
	m.learner.Learn(x, m.taught(y), weight)
	if m.rows++; m.part != nil {
		m.part.depth++
	}
}

// foreignVerdict returns the verdict by which a row is scored, if that is not the
// one that the model would give now.
func (m *Model) foreignVerdict(ex *Examples, row int) (Verdict, bool) {
	if ex.Served != nil {
		return ex.Served[row], true
	}
	if judge := m.judge(); judge != m {
		return judge.Judge(ex.Features, row), true
	}
	return Verdict{}, false
}

// chooses reports whether the next row is in the sample that is learned. The
// choice follows from the count of rows, and from no pattern that they could have.
func (m *Model) chooses(ex *Examples) bool {
	if ex.Skip == 0 && m.skip == 0 || m.rows == 0 {
		return ex.Skip < 1
	}
	d := diceAfter(uint64(m.rows + m.unlearned - 1))
	return d.uniform() < (1-ex.Skip)*(1-m.skip)
}

// action returns the action that a row rewards, or noClass.
func (m *Model) action(ex *Examples, row int) int {
	if ex.Action != nil && !ex.Action.IsNull(row) {
		if action, ok := m.classes.find(ex.Action.Bytes(row)); ok {
			return action
		}
	} else if ex.Served != nil {
		return m.numberOf(ex.Served[row].Class)
	}
	return noClass
}

func (m *Model) addCategory(feature int, name []byte) (int, bool) {
	d := &m.categories[feature]
	before := d.size()
	category, ok := d.add(name, MaxCategories)
	m.categoryBytes += d.size() - before
	return category, ok
}
