package ml

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/headwater-sql/headwater/internal/scratch"
)

const (
	// priorPrecision is the reciprocal of a weight's variance before any rows.
	priorPrecision = 1
	// temperature narrows the draws that rows are learned at. At the full width,
	// independent weights drown a small network's signal, and it underfits.
	temperature = 0.003
	// leastNoise is the least noise, in deviations of the label.
	leastNoise = 0.01
)

// posterior is an mlp whose weights are independent Gaussians, fitted by
// variational inference with natural gradients (Vadam: Khan and others, 2018).
// Each row is learned at weights drawn from them. The means are the mlp's
// weights. A weight's precision is the prior's plus, for each row, its mean
// squared gradient, which Adam keeps anyway.
//
// Rows count only up to the size of the population (McInerney and others, 2015).
// So the posterior stops narrowing, and older rows give way to newer ones.
//
// A regressor has a second output, from which it gets the noise at each row.
type posterior struct{ *mlp }

// evidence returns the number of rows that the posterior of g counts.
func (m *mlp) evidence(g *weightGroup) float64 { return min(g.adam.Steps, m.population) }

func (m *mlp) variances(g *weightGroup) variances {
	return variances{g.adam.Squares, m.evidence(g) / g.adam.SquaresBias()}
}

// variances has those of the weights of one group.
type variances struct {
	squares []float64
	rows    float64
}

func (v variances) of(i int) float64 { return 1 / (priorPrecision + v.rows*v.squares[i]) }

// draw samples the weights that take part in a row, and has p use them.
func (m *mlp) draw(p *mlpPass, x []float64) {
	p.source.Seed(m.seed, math.Float64bits(m.rows))
	p.drawn = true
	m.eachActive(x, func(g *weightGroup) {
		g.drawn = scratch.Sized(g.drawn, len(g.weights))
		variances := m.variances(g)
		for i, mean := range g.weights {
			g.drawn[i] = mean + p.random.NormFloat64()*math.Sqrt(temperature*variances.of(i))
		}
	})
}

// addPrior adds one row's share of the divergence from the prior to the
// gradient. The share is never more than that of one in settlingRows, or the
// prior would flatten the network before it had learned anything.
func (m *mlp) addPrior(g *weightGroup) {
	floats.AddScaled(g.gradient, priorPrecision/max(m.evidence(g), settlingRows), g.weights)
}

// noiseOf turns the second output into a deviation, and returns its derivative too.
func noiseOf(output float64) (noise, derivative float64) {
	if output > 0 {
		return leastNoise + 1 + output, 1
	}
	derivative = math.Exp(output)
	return leastNoise + derivative, derivative
}

// gaussianLoss is the negative log-likelihood of a miss. Beyond 3 deviations it
// grows only as a logarithm, so that no outlier has a large derivative.
func gaussianLoss(miss, noiseOutput float64) (loss, byMiss, byNoiseOutput float64) {
	noise, slope := noiseOf(noiseOutput)
	z := miss / noise
	loss, pull := z*z/2, z
	if math.Abs(z) > 3 {
		loss, pull = 4.5+9*math.Log(math.Abs(z)/3), 9/z
	}
	return loss + math.Log(noise), pull / noise, (1 - pull*z) / noise * slope
}

// Uncertainty carries the variances of the weights to the prediction, to first order.
func (b posterior) Uncertainty(x []float64) (noise, model float64) {
	if len(b.outputs) == 0 {
		return 0, 0
	}
	p := b.borrowPass()
	defer mlpPasses.Put(p)
	b.forward(p, x)
	outputs, misses := p.outputs[0], p.misses[0]
	if b.regressor {
		misses[0], misses[1] = 1, 0
		// Each row was new when its error was learned, so that error includes the model's own.
		total, _ := noiseOf(outputs[1])
		variance := b.spread(p, x)
		noise = math.Sqrt(max(total*total-variance, total*total/4))
		return noise * b.label.deviation(), math.Sqrt(variance) * b.label.deviation()
	}
	best := highest(outputs)
	for i, probability := range outputs {
		misses[i] = -outputs[best] * probability
	}
	misses[best] += outputs[best]
	// No probability with this mean can vary more than the outcome does.
	noise = math.Sqrt(outputs[best] * (1 - outputs[best]))
	return noise, min(math.Sqrt(b.spread(p, x)), noise)
}

// spread returns the variance of a number whose derivatives by the scores are p's misses.
func (b posterior) spread(p *mlpPass, x []float64) float64 {
	b.backward(p)
	sum := 0.0
	// add counts the weights of g from start on, whose derivatives are factor × each of by.
	add := func(g *weightGroup, start int, factor float64, by []float64) {
		variances := b.variances(g)
		for i, derivative := range by {
			derivative *= factor
			sum += derivative * derivative * variances.of(start+i)
		}
	}
	for i, l := range b.layers {
		for j, value := range p.values[i] {
			add(&b.trunk, l.Start+j*l.Out, value, p.deltas[i+1])
		}
		add(&b.trunk, l.End()-l.Out, 1, p.deltas[i+1])
	}
	for i := range b.embeddings {
		if e := b.embedding(x, i); e != nil {
			add(e, 0, 1, p.deltas[1])
		}
	}
	last := p.values[len(b.layers)]
	for i, miss := range p.misses[0] {
		add(&b.outputs[i], 0, miss, last)
		sum += miss * miss * b.variances(&b.outputs[i]).of(len(last))
	}
	return sum
}

func (b posterior) Clone() Learner { return posterior{b.mlp.Clone().(*mlp)} }

func (b posterior) Merge(other Learner, how Merging) { b.mlp.Merge(other.(posterior).mlp, how) }
