// Package ml holds online learners. They read columns and know no SQL.
//
// A [Model] does what all learners need: it turns text into numbered categories
// and labels into numbered classes, scores each row before learning from it,
// and saves itself in a versioned format. The [Learner] inside sees only
// numbers.
//
// [Register], with the types it takes, is offered. Register from an init
// function, in the server and in every edge node.
package ml

import (
	"fmt"

	"github.com/headwater-sql/headwater/sql/options"
)

// The bounds that every model keeps.
const (
	// MaxFeatures is the most features that a model may have.
	MaxFeatures = 256
	// MaxCategories is the most categories that a feature remembers. Those that
	// first appear later are missing values.
	MaxCategories = 1024
	// MaxClasses is the most classes that a classifier tells apart. A row of a
	// class that first appears later is scored as a mistake and not learned.
	MaxClasses = 256
	// MaxNameBytes bounds the total length of one feature's categories, and of
	// the classes. A name that does not fit is treated as one too many.
	MaxNameBytes = 256 << 10
	// MaxMagnitude is where numbers are cut off, so that sums of their squares
	// stay finite.
	MaxMagnitude = 1e100
	// MaxWeight and its reciprocal are where weights are cut off.
	MaxWeight = 1e30
)

// Task is the kind of question that an algorithm answers.
type Task uint8

// The tasks.
const (
	// Classification predicts a boolean, an integer or a text label.
	Classification Task = iota + 1
	// Regression predicts a number.
	Regression
)

// Algorithm is a named way to learn.
type Algorithm struct {
	// Name is in lower case.
	Name string
	Task Task
	// New returns a learner that has seen nothing. It asks opts for every
	// option that it knows; the caller reports bad and unknown ones.
	New func(features []Feature, opts *options.Reader) Learner
}

// Learner is the state of one algorithm.
//
// A row x has a number for each feature, or NaN where it is missing. Categories
// and classes are numbered from 0 in order of first appearance. The slices that
// methods get are lent. The same calls must lead to the same state, and memory
// must be bounded however many there are.
type Learner interface {
	// Learn takes in a row whose label y is a number or a class.
	Learn(x []float64, y, weight float64)
	// Predict fills out, which arrives zeroed. A regressor writes its estimate
	// to out[0], and a classifier a score for each class so far, in proportion
	// to its probability. Predict changes nothing, so calls may be concurrent.
	Predict(x, out []float64)
	// Clone returns a learner that goes its own way from here. It may be
	// concurrent with Predict and with itself.
	Clone() Learner
	// Size estimates, in constant time, the bytes that the learner holds.
	Size() int
	// Transfer passes all that was learned through c. When c is decoding, the
	// learner is new, and must refuse state that would make it panic or hang.
	Transfer(c *Codec)
}

var algorithms = map[string]Algorithm{}

// Register adds an algorithm. It panics if the name is taken or there is no task.
func Register(a Algorithm) {
	if _, taken := algorithms[a.Name]; taken {
		panic(fmt.Sprintf("ml: algorithm %s is registered twice", a.Name))
	}
	if a.Task != Classification && a.Task != Regression {
		panic(fmt.Sprintf("ml: algorithm %s has no task", a.Name))
	}
	algorithms[a.Name] = a
}
