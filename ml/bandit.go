package ml

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/sql/options"
)

func init() {
	for name, samples := range map[string]bool{"linucb": false, "thompson": true} {
		Register(Algorithm{Name: name, Task: Bandit, New: func(features []Feature, opts *options.Reader) Learner {
			return newBandit(samples, features, opts)
		}})
	}
}

// maxBanditColumns bounds the numbers and one-hot categories of a bandit together.
const maxBanditColumns = MaxFeatures

// bandit fits, for each action, a ridge regression of the reward on the row. An
// action's score is its expected reward plus some multiple of that estimate's
// standard error: a fixed one for LinUCB (Li and others, 2010), and a normal
// deviate for Thompson sampling (Agrawal and Goyal, 2013).
//
// The fits are to the latest rows of all actions together, in blocks as in
// [linear]. So an action that is long passed over becomes uncertain again, and
// gets another try.
type bandit struct {
	samples     bool
	seed        uint64
	exploration float64
	maxRows     int
	// slots is the number of one-hot columns of each text feature.
	slots int

	scaler             scaler
	reward, rowWeights gauge
	arms               []arm
	// rows counts all that were learned, and filled those in the block, which ends at length.
	rows           uint64
	filled, length int

	row []float64 // scratch space for Learn
}

// arm is what is known of one action.
type arm struct {
	// The columns are the numbers, the one-hot categories and the reward.
	full, filling moments
	// fit is both blocks at the last fit, with the Cholesky factor of the columns
	// times scales in place of the products.
	fit            moments
	slopes, scales []float64
	// wait is the number of the action's rows until the next fit.
	wait int
}

func newBandit(samples bool, features []Feature, opts *options.Reader) *bandit {
	b := &bandit{
		samples:     samples,
		exploration: opts.Float("exploration", 1, 0, 1000),
		maxRows:     int(opts.Int("max_rows", 10000, 2*firstBlock, 1e9)),
		slots:       int(opts.Int("max_categories", 16, 1, maxBanditColumns)),
		scaler:      newScaler(features),
		arms:        make([]arm, len(Actions(opts))),
	}
	if samples {
		b.seed = uint64(opts.Int("seed", 1, 0, math.MaxInt64))
	}
	b.length = min(16*firstBlock, b.maxRows/2)
	b.slots = min(b.slots, (maxBanditColumns-len(b.scaler.numbers))/max(len(b.scaler.categories), 1))
	return b
}

func (b *bandit) columns() int { return len(b.scaler.numbers) + b.slots*len(b.scaler.categories) }

// load fills row with the columns of x. A missing number stands at its mean, and
// a category without a slot is missing.
func (b *bandit) load(x, row []float64) {
	clear(row)
	for i, feature := range b.scaler.numbers {
		g := &b.scaler.gauges[i]
		if row[i] = g.limit(x[feature], outlierDeviations); math.IsNaN(row[i]) {
			row[i] = g.center
		}
	}
	for i, feature := range b.scaler.categories {
		if x[feature] < float64(b.slots) {
			row[len(b.scaler.numbers)+i*b.slots+int(x[feature])] = 1
		}
	}
}

func (b *bandit) Predict(x, out []float64) {
	var rowBuffer, solvedBuffer [maxBanditColumns]float64
	row, solved := rowBuffer[:b.columns()], solvedBuffer[:b.columns()]
	b.load(x, row)
	deviation := b.reward.deviation()
	if deviation == 0 {
		deviation = 1 // All rewards were the same, so only the doubts differ.
	}
	// Predicting cannot advance a generator, so chance comes from the row and the count of rows.
	var source rand.PCG
	source.Seed(b.seed, b.rows)
	for _, value := range row {
		source.Seed(source.Uint64(), math.Float64bits(value))
	}
	for i := range min(len(out), len(b.arms)) {
		errors := 2.0
		if b.samples {
			errors = math.Sqrt2 * math.Erfinv((float64(source.Uint64()>>12)+0.5)/(1<<51)-1)
		}
		mean, variance := b.arms[i].estimate(row, solved, b.reward.center)
		out[i] = mean + b.exploration*errors*deviation*math.Sqrt(variance)
	}
}

// estimate returns the expected reward, and its variance as a multiple of that
// of one reward. The prior is one row with the usual reward.
func (a *arm) estimate(row, solved []float64, usual float64) (mean, variance float64) {
	weight := a.fit.weight
	if !(weight > 0) {
		return usual, float64(1 + len(row))
	}
	mean = between(usual, a.fit.means[len(row)], weight/(weight+1))
	leverage := 0.0
	for i, value := range row {
		distance, factor := value-a.fit.means[i], a.fit.products[triangle(i):][:i+1]
		mean += a.slopes[i] * distance
		distance *= a.scales[i]
		for j, known := range solved[:i] {
			distance -= factor[j] * known
		}
		solved[i] = distance / factor[i]
		leverage += solved[i] * solved[i]
	}
	return mean, 1/(weight+1) + leverage/weight
}

func (b *bandit) Learn(x []float64, y, weight float64) {
	b.scaler.add(x)
	b.row = scratch.Sized(b.row, b.columns()+1)
	b.load(x, b.row)
	b.row[b.columns()] = b.reward.add(y)
	a := &b.arms[int(x[len(x)-1])]
	if a.slopes == nil {
		a.allocate(b.columns())
	}
	a.filling.add(b.row, b.rowWeights.relativeWeight(weight))
	if a.wait--; a.wait <= 0 {
		b.refit(a)
	}
	b.rows++
	if b.filled++; b.filled < b.length {
		return
	}
	b.filled, b.length = 0, min(2*b.length, b.maxRows/2)
	for i := range b.arms {
		if a := &b.arms[i]; a.slopes != nil {
			a.full, a.filling = a.filling, a.full
			a.filling.reset()
			b.refit(a)
		}
	}
}

func (a *arm) allocate(columns int) {
	a.full, a.filling, a.fit = newMoments(columns+1), newMoments(columns+1), newMoments(columns+1)
	a.slopes, a.scales = make([]float64, columns), make([]float64, columns+1)
}

// refit solves for the slopes, with a prior that is worth one row.
func (b *bandit) refit(a *arm) {
	a.wait = min(max(int(a.full.rows+a.filling.rows)/32, 0), 32)
	if !(a.full.weight+a.filling.weight > 0) {
		a.fit.reset()
		return
	}
	a.fit.combine(&a.full, &a.filling)
	for i := range a.scales {
		a.scales[i] = 1
	}
	for i := range b.scaler.gauges {
		a.scales[i] = b.scaler.gauges[i].scale
	}
	a.fit.solve(a.slopes, a.scales, 1/a.fit.weight)
}

func (b *bandit) Clone() Learner {
	c := *b
	c.scaler, c.arms, c.row = b.scaler.clone(), slices.Clone(b.arms), nil
	for i, a := range b.arms {
		c.arms[i] = arm{a.full.clone(), a.filling.clone(), a.fit.clone(), slices.Clone(a.slopes), slices.Clone(a.scales), a.wait}
	}
	return &c
}

// Size counts every action as tried.
func (b *bandit) Size() int {
	const fixed, perArm = 450, 250
	columns := b.columns() + 1
	return fixed + b.scaler.size() + len(b.arms)*(perArm+8*(3*triangle(columns)+5*columns))
}

func (b *bandit) Transfer(c *Codec) {
	b.scaler.transfer(c)
	b.reward.transfer(c)
	b.rowWeights.transfer(c)
	c.Uint64(&b.rows)
	c.Int(&b.length, b.maxRows)
	c.Int(&b.filled, b.length)
	for i := range b.arms {
		a := &b.arms[i]
		tried := a.slopes != nil
		if c.Bool(&tried); !tried {
			continue
		}
		if c.Decoding() {
			a.allocate(b.columns())
		}
		a.full.transfer(c)
		a.filling.transfer(c)
		a.fit.transfer(c)
		c.Array(a.slopes)
		c.Array(a.scales)
		c.Int(&a.wait, 32)
	}
}
