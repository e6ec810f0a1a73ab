package ml

import (
	"math"
	"slices"
	"sync"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/ml/drift"
	"github.com/headwater-sql/headwater/sql/options"
)

func init() {
	for name, patches := range map[string]bool{"adaptive_random_forest": false, "streaming_random_patches": true} {
		Register(Algorithm{
			Name: name, Task: Classification,
			New: treeKind{patches: patches}.ensemble, NewRegressor: treeKind{patches: patches, regression: true}.ensemble,
		})
	}
}

// forest is an ensemble of trees, each of which learns a row a random number of
// times and is replaced when its losses rise (Gomes and others, "Adaptive Random
// Forests for Evolving Data Stream Classification", 2017, and "Streaming Random
// Patches", 2019).
//
// No member depends on another, and their votes are added in a fixed order. So
// the result is the same however rows are batched and members spread over cores.
type forest struct {
	*forestSettings
	members []forestMember
}

type forestSettings struct {
	*treeSettings
	warningDelta float64
	// draws holds the cumulative Poisson distribution of how often a row counts.
	draws []float64
}

// forestMember is a tree and what looks after it.
type forestMember struct {
	tree *hoeffdingTree
	// reserve starts to grow at a warning, and takes over at an alarm. It may be nil.
	reserve        *hoeffdingTree
	warning, alarm drift.ADWIN
	// loss is a fading mean of a classifier's losses.
	loss float64
	dice dice
}

func (k treeKind) ensemble(features []Feature, opts *options.Reader) Learner {
	f := &forest{members: make([]forestMember, opts.Int("trees", 10, 1, 500))}
	s := k.settings(features, opts, 50, 0.01)
	// Every tree may have a reserve.
	trees := int64(2 * len(f.members))
	s.maxBytes = int(opts.Int("max_bytes", min(trees*(2<<20), mostTreeBytes), trees*leastTreeBytes, mostTreeBytes) / trees)
	share := opts.Float("feature_share", 0.6, 0, 1)
	s.subspace = min(max(int(math.Round(share*float64(len(features)))), 2), len(features))
	s.driftDelta = opts.Float("drift_delta", 0.001, 1e-300, 1)
	f.forestSettings = &forestSettings{
		treeSettings: s,
		warningDelta: opts.Float("warning_delta", 0.01, 1e-300, 1),
		draws:        poissonTable(opts.Float("lambda", 6, 0.1, 100)),
	}
	seeds := dice(opts.Int("seed", 1, 0, math.MaxInt64))
	for i := range f.members {
		f.members[i] = forestMember{
			tree: s.plant(seeds.next()), dice: dice(seeds.next()),
			warning: drift.NewADWIN(f.warningDelta), alarm: drift.NewADWIN(s.driftDelta),
		}
	}
	return f
}

// poissonTable returns the chance of each count or less, until that is nearly 1.
func poissonTable(mean float64) (table []float64) {
	for chance, sum := math.Exp(-mean), 0.0; sum < 1-1e-9; chance *= mean / float64(len(table)) {
		sum += chance
		table = append(table, sum)
	}
	return table
}

// say returns the weight of a member's vote. For a class it rises steeply with
// recent accuracy, so the forest follows a change before any tree is replaced.
func (f *forestSettings) say(m *forestMember) float64 {
	const faint = 1e-100
	switch {
	case m.tree.root.weight == 0:
		return faint
	case f.regression:
		return 1
	}
	accuracy := 1 - m.loss
	return accuracy*accuracy*accuracy*accuracy + 1e-9
}

// teach is [hoeffdingTree.step] for a member.
func (f *forestSettings) teach(m *forestMember, row lesson, out []float64) {
	for u := m.dice.uniform(); int(row.times) < len(f.draws) && u >= f.draws[row.times]; {
		row.times++
	}
	loss := m.tree.step(row, out)
	if m.reserve != nil && row.times > 0 {
		m.reserve.step(row, nil)
	}
	if !f.regression {
		const fading = 0.15
		m.loss += (loss - m.loss) * fading
	}
	if worsens(&m.warning, loss) {
		m.reserve = f.plant(m.dice.next())
	}
	if worsens(&m.alarm, loss) {
		if m.tree, m.reserve = m.reserve, nil; m.tree == nil {
			m.tree = f.plant(m.dice.next())
		}
		m.warning.Reset()
	}
}

// ballots hold the members' outputs for some rows, and the weights of their votes.
type ballots struct{ outputs, says []float64 }

var ballotPool = sync.Pool{New: func() any { return new(ballots) }}

func takeBallots(votes, outputs int) *ballots {
	b := ballotPool.Get().(*ballots)
	b.outputs, b.says = zeroed(b.outputs, votes*outputs), scratch.Sized(b.says, votes)
	return b
}

// count writes the weighted mean of one row's votes, of ballots laid out by
// member and then by row.
func (b *ballots) count(row, rows int, out []float64) {
	sum := 0.0
	for vote := row; vote < len(b.says); vote += rows {
		sum += b.says[vote]
		for i, output := range b.outputs[vote*len(out):][:len(out)] {
			out[i] += b.says[vote] * output
		}
	}
	for i := range out {
		out[i] /= sum
	}
}

func (f *forest) Predict(x, out []float64) {
	b := takeBallots(len(f.members), len(out))
	for i := range f.members {
		m := &f.members[i]
		m.tree.Predict(x, b.outputs[i*len(out):][:len(out)])
		b.says[i] = f.say(m)
	}
	b.count(0, 1, out)
	ballotPool.Put(b)
}

func (f *forest) Learn(x []float64, y, weight float64) {
	for i := range f.members {
		f.teach(&f.members[i], lesson{x: x, y: y, weight: weight}, nil)
	}
}

func (f *forest) LearnBatch(batch *Batch) {
	const mostOutputs = 1 << 18
	most := max(mostOutputs/(len(f.members)*batch.Outputs), 1)
	for from := 0; from < len(batch.Y); from += most {
		rows := min(most, len(batch.Y)-from)
		b := takeBallots(len(f.members)*rows, batch.Outputs)
		if rows < leastSharedRows {
			for i := range f.members {
				f.teachRows(i, batch, from, rows, b)
			}
		} else {
			acrossCores(len(f.members), func(i int) { f.teachRows(i, batch, from, rows, b) })
		}
		for row := range rows {
			_, out := batch.Row(from + row)
			b.count(row, rows, out)
		}
		ballotPool.Put(b)
	}
}

// teachRows has one member vote on, and learn, some rows of a batch.
func (f *forest) teachRows(member int, batch *Batch, from, rows int, b *ballots) {
	m := f.members[member] // A copy, so that cores do not write to the same cache line.
	for row := range rows {
		x, _ := batch.Row(from + row)
		vote := member*rows + row
		b.says[vote] = f.say(&m)
		f.teach(&m, lesson{x: x, y: batch.Y[from+row], weight: batch.Weight[from+row]}, b.outputs[vote*batch.Outputs:][:batch.Outputs])
	}
	f.members[member] = m
}

func (f *forest) Explain(x []float64, output int, contributions []float64) (base float64) {
	sum := 0.0
	for i := range f.members {
		sum += f.say(&f.members[i])
	}
	for i := range f.members {
		m := &f.members[i]
		base += m.tree.explain(x, output, f.say(m)/sum, contributions)
	}
	return base
}

func (f *forest) Importance(out []float64) {
	for i := range f.members {
		f.members[i].tree.Importance(out)
	}
}

func (f *forest) Rules(visit func(Rule)) {
	for i := range f.members {
		f.members[i].tree.root.rules(Rule{Tree: i}, visit)
	}
}

func (f *forest) Clone() Learner {
	c := &forest{f.forestSettings, slices.Clone(f.members)}
	for i := range c.members {
		m := &c.members[i]
		m.tree, m.warning, m.alarm = m.tree.clone(), m.warning.Copy(), m.alarm.Copy()
		if m.reserve != nil {
			m.reserve = m.reserve.clone()
		}
	}
	return c
}

func (f *forest) Size() int {
	size := 0
	for i := range f.members {
		m := &f.members[i]
		size += m.tree.bytes + m.warning.Size() + m.alarm.Size()
		if m.reserve != nil {
			size += m.reserve.bytes
		}
	}
	return size
}

func (f *forest) Transfer(c *Codec) {
	for i := range f.members {
		m := &f.members[i]
		m.tree.Transfer(c)
		m.warning.Transfer(c)
		m.alarm.Transfer(c)
		c.Float(&m.loss)
		c.Uint64((*uint64)(&m.dice))
		warned := m.reserve != nil
		if c.Bool(&warned); warned {
			if c.Decoding() {
				m.reserve = f.plant(0)
			}
			m.reserve.Transfer(c)
		}
	}
}
