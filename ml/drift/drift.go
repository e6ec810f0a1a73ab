// Package drift holds detectors that tell when the mean of a stream of numbers
// has changed. It is not offered as a Go API.
//
// Every detector skips NaN and the infinities, starts afresh after an alarm, and
// holds a few kilobytes at most.
package drift

import (
	"math"

	"github.com/headwater-sql/headwater/sql/options"
)

// Detector watches one stream of numbers.
type Detector interface {
	// Add takes in the next value and reports whether it raises an alarm.
	Add(x float64) bool
	// Last describes the latest alarm. It is zero before the first.
	Last() Change
	// Clone returns a detector that goes its own way from here.
	Clone() Detector
	// Size returns the bytes that the detector holds.
	Size() int
	// Transfer passes the state, without the settings, through c.
	Transfer(c Codec)
}

// Change holds the means on either side of the point where a detector places a change.
type Change struct{ Before, After float64 }

// Codec carries state to or from bytes. *ml.Codec is one, and describes the methods.
type Codec interface {
	Decoding() bool
	Int(p *int, limit int)
	Float(ps ...*float64)
}

// Names lists the detectors that [New] makes.
var Names = []string{"adwin", "ddm", "eddm", "page_hinkley"}

// DefaultDelta is ADWIN's usual bound on the chance of a false alarm.
const DefaultDelta = 0.002

// New returns the named detector, or nil if [Names] lacks it. It asks opts for
// the detector's settings; the caller reports bad and unknown ones.
func New(name string, opts *options.Reader) Detector {
	warmUp := func() float64 { return float64(opts.Int("warm_up", 30, 1, 1e15)) }
	switch name {
	case "adwin":
		a := NewADWIN(opts.Float("delta", DefaultDelta, 1e-300, 1))
		return &a
	case "ddm":
		return &ddm{warmUp: warmUp(), threshold: opts.Float("threshold", 3, 1, 1000)}
	case "eddm":
		return &eddm{warmUp: warmUp(), threshold: opts.Float("threshold", 0.9, 0, 1)}
	case "page_hinkley":
		return &pageHinkley{
			warmUp:     warmUp(),
			delta:      opts.Float("delta", 0.005, 0, maxMagnitude),
			threshold:  opts.Float("threshold", 50, 0, maxMagnitude),
			forgetting: opts.Float("forgetting", 0.9999, 0, 1),
		}
	}
	return nil
}

// maxMagnitude is where values are cut off, so that sums of squares stay finite.
const maxMagnitude = 1e100

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func bounded(x float64) float64 { return min(max(x, -maxMagnitude), maxMagnitude) }

// tally counts and sums a run of values.
type tally struct{ rows, sum float64 }

func (t *tally) add(x float64) {
	t.rows++
	t.sum += x
}

// mean is 0 if there are no values.
func (t tally) mean() float64 { return t.sum / max(t.rows, 1) }

// since compares an earlier state of t with what came after it.
func (t tally) since(earlier tally) Change {
	return Change{earlier.mean(), tally{t.rows - earlier.rows, t.sum - earlier.sum}.mean()}
}

func (t *tally) transfer(c Codec) { c.Float(&t.rows, &t.sum) }

// alarm remembers the latest change.
type alarm struct{ last Change }

// Last describes the latest alarm.
func (a *alarm) Last() Change { return a.last }

func (a *alarm) transfer(c Codec) { c.Float(&a.last.Before, &a.last.After) }
