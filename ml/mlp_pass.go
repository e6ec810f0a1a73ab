package ml

import (
	"math"
	"math/rand/v2"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/ml/nn"
)

// mlpPass holds one row on its way through an mlp and back.
type mlpPass struct {
	// values has the standardized numbers and then each hidden layer, and deltas
	// the derivatives of the loss by the layers before they were rectified.
	values, deltas [][]float64
	// outputs has each head's outputs, and misses the derivatives by its scores.
	outputs, misses [][]float64
	losses          []float64 // by head
	// drawn says to use each group's drawn weights.
	drawn bool

	source rand.PCG
	random *rand.Rand
}

var mlpPasses = sync.Pool{New: func() any {
	p := new(mlpPass)
	p.random = rand.New(&p.source)
	return p
}}

func (m *mlp) borrowPass() *mlpPass {
	p := mlpPasses.Get().(*mlpPass)
	p.values, p.deltas = scratch.Sized(p.values, len(m.layers)+1), scratch.Sized(p.deltas, len(m.layers)+1)
	p.values[0] = scratch.Sized(p.values[0], m.layers[0].In)
	for i, l := range m.layers {
		p.values[i+1], p.deltas[i+1] = scratch.Sized(p.values[i+1], l.Out), scratch.Sized(p.deltas[i+1], l.Out)
	}
	p.outputs, p.misses = scratch.Sized(p.outputs, len(m.heads)), scratch.Sized(p.misses, len(m.heads))
	for h := range m.heads {
		p.outputs[h], p.misses[h] = scratch.Sized(p.outputs[h], len(m.outputs)), scratch.Sized(p.misses[h], len(m.outputs))
	}
	p.losses, p.drawn = scratch.Sized(p.losses, len(m.heads)), false
	return p
}

func (p *mlpPass) weights(g *weightGroup) []float64 {
	if p.drawn {
		return g.drawn
	}
	return g.weights
}

// under returns the index in a pass's values of the layer that a head reads.
func (m *mlp) under(head int) int { return len(m.layers) - len(m.heads) + head + 1 }

// forward sets the values and the outputs, which for classes are probabilities.
func (m *mlp) forward(p *mlpPass, x []float64) {
	m.scaler.standardize(x, p.values[0])
	for i, l := range m.layers {
		l.Forward(p.weights(&m.trunk), p.values[i], p.values[i+1])
		if i == 0 {
			for j := range m.embeddings {
				if e := m.embedding(x, j); e != nil {
					floats.Add(p.values[1], p.weights(e))
				}
			}
		}
		nn.Rectify(p.values[i+1], rectifierLeak)
	}
	for h, head := range m.heads {
		for i := range m.outputs {
			weights := p.weights(&m.outputs[i])
			p.outputs[h][i] = floats.Dot(head.Matrix(weights), p.values[m.under(h)]) + head.Biases(weights)[0]
		}
		if !m.regressor && len(m.outputs) > 0 {
			nn.Softmax(p.outputs[h])
		}
	}
}

// differentiate sets the losses, and the misses for their sum weighted by the
// votes. y is a class or a standardized number.
func (m *mlp) differentiate(p *mlpPass, y, weight float64) {
	for h, outputs := range p.outputs {
		misses := p.misses[h]
		switch {
		case !m.regressor:
			copy(misses, outputs)
			misses[int(y)]--
			p.losses[h] = -math.Log(outputs[int(y)] + 1e-300)
		case m.kind == bayesianMLP:
			p.losses[h], misses[0], misses[1] = gaussianLoss(outputs[0]-y, outputs[1])
		default:
			p.losses[h], misses[0] = huberLoss(outputs[0] - y)
		}
		floats.Scale(weight*m.votes[h], misses)
	}
}

// huberLoss is half the squared error up to 3, and grows in a straight line
// from there, which bounds the pull of an outlier.
func huberLoss(miss float64) (loss, derivative float64) {
	derivative = min(max(miss, -3), 3)
	return derivative * (miss - derivative/2), derivative
}

// backward sets the deltas from the misses.
func (m *mlp) backward(p *mlpPass) {
	for _, deltas := range p.deltas[1:] {
		clear(deltas)
	}
	for h, head := range m.heads {
		for i, miss := range p.misses[h] {
			floats.AddScaled(p.deltas[m.under(h)], miss, head.Matrix(p.weights(&m.outputs[i])))
		}
	}
	for i := len(m.layers); i > 0; i-- {
		if nn.RectifyBackward(p.values[i], p.deltas[i], rectifierLeak); i > 1 {
			m.layers[i-1].Backward(p.weights(&m.trunk), p.deltas[i], p.deltas[i-1])
		}
	}
}

// addGradients turns the deltas and misses into derivatives by the weights.
func (m *mlp) addGradients(p *mlpPass, x []float64) {
	for i, l := range m.layers {
		l.AddGradient(m.trunk.gradient, p.values[i], p.deltas[i+1])
	}
	for i := range m.embeddings {
		if e := m.embedding(x, i); e != nil {
			floats.Add(e.gradient, p.deltas[1])
		}
	}
	for h, head := range m.heads {
		for i, miss := range p.misses[h] {
			gradient := m.outputs[i].gradient
			floats.AddScaled(head.Matrix(gradient), miss, p.values[m.under(h)])
			head.Biases(gradient)[0] += miss
		}
	}
}

// noteSaliency records by how much, to first order, the row's loss would change
// if each feature were missing.
func (m *mlp) noteSaliency(p *mlpPass, x []float64) {
	rate := max(1/m.rows, 1.0/settlingRows)
	note := func(feature int, change float64) {
		m.saliency[feature] += rate * (math.Abs(change) - m.saliency[feature])
	}
	for i, feature := range m.scaler.numbers {
		note(feature, p.values[0][i]*floats.Dot(m.layers[0].Row(m.trunk.weights, i), p.deltas[1]))
	}
	for i, feature := range m.scaler.categories {
		if e := m.embedding(x, i); e != nil {
			note(feature, floats.Dot(e.weights, p.deltas[1]))
		} else {
			note(feature, 0)
		}
	}
}
