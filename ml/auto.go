package ml

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/sql/options"
)

func init() {
	Register(Algorithm{
		Name: "auto", Task: Classification, KeepsRows: true,
		New:          func(features []Feature, opts *options.Reader) Learner { return newRace(Classification, features, opts) },
		NewRegressor: func(features []Feature, opts *options.Reader) Learner { return newRace(Regression, features, opts) },
	})
}

// noChange is the name under which repeating the last label takes part in a race.
const noChange = "no_change"

// entrants are the algorithms that race unless the user names others. Of those
// that do equally well the first leads, so the quick starters come first.
var entrants = map[Task][]string{
	Classification: {"logistic_regression", "naive_bayes", "knn", "hoeffding_adaptive_tree", "mlp", "adaptive_random_forest", "streaming_random_patches", noChange},
	Regression:     {noChange, "linear_regression", "knn", "hoeffding_tree_regressor", "hoeffding_adaptive_tree", "mlp", "adaptive_random_forest", "streaming_random_patches"},
}

// race teaches every row to several learners, and answers with the one whose
// recent mistakes, or absolute errors, are least.
type race struct {
	task    Task
	runners []runner
	leader  int
	// fade is what is left of the losses after a row.
	fade float64
	// outputs is 0 before the first row, and then the number of classes, or 1.
	outputs int
	// one is scratch space for Learn.
	one Batch
}

type runner struct {
	name    string
	learner Learner
	loss    float64
	// batch is scratch space for the runner's own predictions.
	batch Batch
}

func newRace(task Task, features []Feature, opts *options.Reader) Learner {
	r := &race{task: task, fade: 1 - 1/float64(opts.Int("horizon", 1000, 10, 1e9))}
	settings := map[string]string{"seed": strconv.FormatInt(opts.Int("seed", 1, 0, math.MaxInt64), 10)}
	enter := func(name string) bool {
		a := algorithms[name]
		if task == Regression && a.NewRegressor != nil {
			a.Task, a.New = Regression, a.NewRegressor
		}
		switch {
		case slices.ContainsFunc(r.runners, func(other runner) bool { return other.name == name }):
			return false
		case name == noChange:
			r.runners = append(r.runners, runner{name: name, learner: &lastLabel{classes: task == Classification}})
		case a.Task != task || name == "auto":
			return false
		default:
			r.runners = append(r.runners, runner{name: name, learner: a.New(features, options.NewReader(settings))})
		}
		return true
	}
	want := "names of different algorithms that suit the label, separated by commas, as in '" + strings.Join(entrants[task][:3], ", ") + "'"
	options.Parse(opts, "algorithms", true, want, func(list string) (bool, bool) {
		return true, !slices.ContainsFunc(strings.Split(list, ","), func(name string) bool { return !enter(strings.TrimSpace(name)) })
	})
	if len(r.runners) == 0 {
		for _, name := range entrants[task] {
			enter(name)
		}
	}
	return r
}

func (r *race) Predict(x, out []float64) { r.runners[r.leader].learner.Predict(x, out) }

func (r *race) Learn(x []float64, y, weight float64) {
	if r.outputs > 0 {
		r.one.Out = zeroed(r.one.Out, r.outputs)
		for i := range r.runners {
			clear(r.one.Out)
			r.runners[i].learner.Predict(x, r.one.Out)
			r.charge(&r.runners[i], r.one.Out, y, weight)
		}
		r.elect()
	}
	for _, runner := range r.runners {
		runner.learner.Learn(x, y, weight)
	}
	if r.outputs = max(r.outputs, 1); r.task == Classification {
		r.outputs = max(r.outputs, int(y)+1)
	}
}

// LearnBatch lets the runners go through the batch side by side, and then replays the lead.
func (r *race) LearnBatch(b *Batch) {
	if len(b.Y) < leastSharedRows {
		for i := range r.runners {
			r.runners[i].run(b)
		}
	} else {
		acrossCores(len(r.runners), func(i int) { r.runners[i].run(b) })
	}
	for row, y := range b.Y {
		_, out := b.Row(row)
		for i := range r.runners {
			_, own := r.runners[i].batch.Row(row)
			if r.charge(&r.runners[i], own, y, b.Weight[row]); i == r.leader {
				copy(out, own)
			}
		}
		r.elect()
	}
}

func (r *runner) run(b *Batch) {
	out := zeroed(r.batch.Out, len(b.Out))
	r.batch = *b
	r.batch.Out = out
	if batcher, ok := r.learner.(BatchLearner); ok {
		batcher.LearnBatch(&r.batch)
		return
	}
	for row, y := range b.Y {
		x, out := r.batch.Row(row)
		r.learner.Predict(x, out)
		r.learner.Learn(x, y, b.Weight[row])
	}
}

// zeroed returns n zeros, in xs if they fit.
func zeroed[T any](xs []T, n int) []T {
	xs = scratch.Sized(xs, n)
	clear(xs)
	return xs
}

// charge adds to a runner's loss. No error counts for more than all of the leader's
// recent ones, so one wild estimate does not rule a runner out for long.
func (r *race) charge(runner *runner, out []float64, y, weight float64) {
	loss := 0.0
	if r.task == Regression {
		if loss = weight * math.Abs(y-out[0]); !(loss <= MaxMagnitude) {
			loss = MaxMagnitude
		}
		if limit := r.runners[r.leader].loss; limit > 0 {
			loss = min(loss, limit)
		}
	} else if highest(out) != int(y) {
		loss = weight
	}
	runner.loss = r.fade*runner.loss + loss
}

func (r *race) elect() {
	for i := range r.runners {
		if r.runners[i].loss < r.runners[r.leader].loss {
			r.leader = i
		}
	}
}

func (r *race) Clone() Learner {
	c := *r
	c.runners, c.one = make([]runner, len(r.runners)), Batch{}
	for i, each := range r.runners {
		c.runners[i] = runner{name: each.name, learner: each.learner.Clone(), loss: each.loss}
	}
	return &c
}

func (r *race) Size() int {
	size := 200
	for i := range r.runners {
		size += 160 + r.runners[i].learner.Size()
	}
	return size
}

func (r *race) Transfer(c *Codec) {
	c.Int(&r.leader, len(r.runners)-1)
	c.Int(&r.outputs, MaxClasses)
	for i := range r.runners {
		name := r.runners[i].name
		c.Text(&name)
		c.Require(name == r.runners[i].name)
		c.Float(&r.runners[i].loss)
		r.runners[i].learner.Transfer(c)
	}
}

// lastLabel predicts that nothing changes.
type lastLabel struct {
	classes bool
	y       float64
}

func (l *lastLabel) Learn(_ []float64, y, _ float64) { l.y = y }

func (l *lastLabel) Predict(_, out []float64) {
	if !l.classes {
		out[0] = l.y
	} else if l.y >= 0 && l.y < float64(len(out)) {
		out[int(l.y)] = 1
	}
}

func (l *lastLabel) Clone() Learner    { return new(*l) }
func (l *lastLabel) Size() int         { return 16 }
func (l *lastLabel) Transfer(c *Codec) { c.Float(&l.y) }
