package ml

import (
	"math"
	"slices"

	"github.com/headwater-sql/headwater/sql/options"
)

func init() {
	Register(Algorithm{Name: "hoeffding_tree", Task: Classification, New: newHoeffdingTree})
}

// hoeffdingTree is a decision tree that splits a leaf once Hoeffding's bound
// shows that more rows would not change which feature is best (Domingos and
// Hulten, "Mining High-Speed Data Streams", 2000).
//
// It stops splitting at half of max_bytes, which leaves the leaves room to fill.
// At max_bytes they take in no further classes or categories.
type hoeffdingTree struct {
	*treeSettings
	// nodes has the root first, and every node before its children.
	nodes []node
	// bytes is the sum of the sizes of the nodes and leaves.
	bytes int
}

type treeSettings struct {
	features            []Feature
	numbers, categories []int // indexes of features
	gracePeriod         int
	delta, tieThreshold float64
	maxDepth, maxBytes  int
	// leafPrediction is "adaptive", "naive_bayes" or "majority".
	leafPrediction string
}

// node is a leaf, or else a test with its children at left and left+1.
type node struct {
	leaf *leaf
	test
	left int
}

const nodeBytes = 48

// test sends left a number up to value, or the category that is value.
type test struct {
	feature     int
	value       float64
	categorical bool
	// missingLeft is set if most of the weight went left.
	missingLeft bool
}

func (t *test) goesLeft(x []float64) bool {
	switch value := x[t.feature]; {
	case math.IsNaN(value):
		return t.missingLeft
	case t.categorical:
		return value == t.value
	default:
		return value <= t.value
	}
}

func newHoeffdingTree(features []Feature, opts *options.Reader) Learner {
	s := &treeSettings{
		features:       features,
		gracePeriod:    int(opts.Int("grace_period", 200, 1, 1e9)),
		delta:          opts.Float("delta", 1e-7, 1e-300, 1),
		tieThreshold:   opts.Float("tie_threshold", 0.05, 0, 1),
		maxDepth:       int(opts.Int("max_depth", 64, 0, 1000)),
		maxBytes:       int(opts.Int("max_bytes", 32<<20, 64<<10, 1<<30)),
		leafPrediction: opts.Choice("leaf_prediction", "adaptive", "adaptive", "naive_bayes", "majority"),
	}
	s.numbers, s.categories = splitFeatures(features)
	root := &leaf{}
	return &hoeffdingTree{treeSettings: s, nodes: []node{{leaf: root}}, bytes: nodeBytes + root.size()}
}

// find returns the node of the leaf that a row reaches, and its depth.
func (t *hoeffdingTree) find(x []float64) (at, depth int) {
	for n := &t.nodes[0]; n.leaf == nil; n = &t.nodes[at] {
		if at = n.left; !n.goesLeft(x) {
			at++
		}
		depth++
	}
	return at, depth
}

func (t *hoeffdingTree) Predict(x, out []float64) {
	at, _ := t.find(x)
	l := t.nodes[at].leaf
	bayes := t.leafPrediction == "naive_bayes" || t.leafPrediction == "adaptive" && l.bayesLead >= 0
	if !bayes || len(l.classes) > len(out) {
		copy(out, l.weights)
		return
	}
	scores := out[:len(l.classes)]
	if !l.logPosteriors(t.treeSettings, x, scores) {
		clear(scores)
		copy(out, l.weights)
		return
	}
	top := scores[highest(scores)]
	for class, score := range scores {
		scores[class] = math.Exp(score - top)
	}
}

func (t *hoeffdingTree) Learn(x []float64, y, weight float64) {
	at, depth := t.find(x)
	l := t.nodes[at].leaf
	if l.shared.Load() {
		l = l.clone()
		t.nodes[at].leaf = l
	}
	class := int(y)
	if t.leafPrediction == "adaptive" {
		l.judge(t.treeSettings, x, class, weight)
	}
	t.bytes += l.add(t.treeSettings, x, class, weight, t.maxBytes-t.bytes)
	if l.rows%int64(t.gracePeriod) == 0 && depth < t.maxDepth && t.bytes < t.maxBytes/2 {
		t.trySplit(at)
	}
}

func (t *hoeffdingTree) trySplit(at int) {
	l := t.nodes[at].leaf
	classes := 0
	for i := range l.classes {
		if l.classes[i].weight > 0 {
			classes++
		}
	}
	if classes < 2 {
		return
	}
	best, runnerUp := l.bestSplit(t.treeSettings)
	// The bound counts rows, not weight: a heavy row is still one observation.
	bound := math.Log2(float64(classes)) * math.Sqrt(-math.Log(t.delta)/(2*float64(l.rows)))
	if best.gain <= 0 || best.gain-runnerUp <= bound && bound >= t.tieThreshold {
		return
	}
	left := &leaf{weights: make([]float64, len(l.classes))}
	right := &leaf{weights: make([]float64, len(l.classes))}
	l.divide(&best, left.weights, right.weights)
	best.missingLeft = total(left.weights) >= total(right.weights)
	t.nodes[at] = node{test: best.test, left: len(t.nodes)}
	t.nodes = append(t.nodes, node{leaf: left}, node{leaf: right})
	t.bytes += 2*nodeBytes + left.size() + right.size() - l.size()
}

// Clone shares the leaves. Whichever tree next changes one copies it first.
func (t *hoeffdingTree) Clone() Learner {
	for _, n := range t.nodes {
		if n.leaf != nil && !n.leaf.shared.Load() {
			n.leaf.shared.Store(true)
		}
	}
	return &hoeffdingTree{t.treeSettings, slices.Clone(t.nodes), t.bytes}
}

func (t *hoeffdingTree) Size() int { return t.bytes }

func (t *hoeffdingTree) Transfer(c *Codec) {
	transferLength(c, &t.nodes, t.maxBytes/nodeBytes)
	c.Require(len(t.nodes) > 0)
	bytes := nodeBytes * len(t.nodes)
	for i := range t.nodes {
		n := &t.nodes[i]
		c.Int(&n.left, max(len(t.nodes)-2, 0))
		if n.left == 0 {
			if c.Decoding() {
				n.leaf = &leaf{}
			}
			n.leaf.transfer(c, t.treeSettings)
			bytes += n.leaf.size()
		} else {
			c.Int(&n.feature, len(t.features)-1)
			c.Float(&n.value)
			c.Bool(&n.categorical)
			c.Bool(&n.missingLeft)
		}
		if !c.Require((n.left == 0 || n.left > i) && bytes <= t.maxBytes) {
			return
		}
	}
	if c.Decoding() {
		t.bytes = bytes
	}
}
