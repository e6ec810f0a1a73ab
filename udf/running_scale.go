package udf

import (
	"math"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/types"
)

// The running functions here impute, scale and clip a number by the values before it.

// Limits on the option rows. Keeping values in order costs a copy that grows with their number.
const (
	maxSummedRows     = 1_000_000
	maxSortedRows     = 10_000
	defaultSortedRows = 1000
)

func init() {
	for name, result := range map[string]func(*summaries, float64) float64{
		"impute_mean": imputeMean, "standardize": standardize, "standardise": standardize, "min_max_scale": minMaxScale,
	} {
		registerOnNumbers(name, "rows", func(o *options.Reader) (Runners, error) { return bySummaries(o, result), nil })
	}
	registerOnNumbers("impute_median", "rows", func(o *options.Reader) (Runners, error) { return byQuantiles(o, imputeMedian), nil })
	registerOnNumbers("clip_outliers", "factor", prepareClip)
}

func registerOnNumbers(name, positional string, prepare func(*options.Reader) (Runners, error)) {
	RegisterRunning(Running{Name: name, Args: []types.Kind{types.Float8}, Result: types.Float8, Positional: []string{positional}, Prepare: prepare})
}

// noNumber stands for NULL in the arguments and results of these functions.
var noNumber = math.NaN()

// number returns the first argument, which is a float8.
func (r RunningRow) number() float64 {
	if r.Args[0].IsNull(r.Row) {
		return noNumber
	}
	return r.Args[0].Floats[r.Row]
}

// MaxReading is the greatest size of a number that statistics take in. Sums of squares then stay finite.
const MaxReading = 1e100

// isReading reports whether x is fit to remember. One NaN, infinity or overflow would spoil all later results.
func isReading(x float64) bool { return math.Abs(x) <= MaxReading }

// appendNumber appends NULL for NaN.
func appendNumber(out *column.Vector, x float64) {
	if math.IsNaN(x) {
		out.AppendNull()
	} else {
		out.AppendFloat(x)
	}
}

// historian is the Runner of a function that needs only a history.
type historian[H history] struct {
	history H
	// result adds x to the history if it sees fit.
	result func(history H, x float64) float64
}

func (h *historian[H]) Next(row RunningRow, out *column.Vector) {
	appendNumber(out, h.result(h.history, row.number()))
}

func (h *historian[H]) Export(dst []byte) []byte  { return h.history.Export(dst) }
func (h *historian[H]) Import(state []byte) error { return h.history.Import(state) }
func (h *historian[H]) Size() int                 { return h.history.Size() }

func bySummaries(o *options.Reader, result func(*summaries, float64) float64) Runners {
	limit := int(o.Int("rows", 0, 1, maxSummedRows))
	return Runners{New: func() Runner { return &historian[*summaries]{&summaries{limit: limit}, result} }}
}

func byQuantiles(o *options.Reader, result func(*quantiles, float64) float64) Runners {
	limit := int(o.Int("rows", defaultSortedRows, 1, maxSortedRows))
	return Runners{New: func() Runner { return &historian[*quantiles]{&quantiles{limit: limit}, result} }}
}

func imputeMean(h *summaries, x float64) float64 {
	if isReading(x) {
		h.add(x)
		return x
	}
	if s := h.summary(); s.count > 0 {
		return s.mean
	}
	return noNumber
}

func imputeMedian(h *quantiles, x float64) float64 {
	if isReading(x) {
		h.add(x)
		return x
	}
	if len(h.sorted) > 0 {
		return h.at(0.5)
	}
	return noNumber
}

func standardize(h *summaries, x float64) float64 {
	if !isReading(x) {
		return noNumber
	}
	h.add(x)
	if s := h.summary(); s.squares > 0 {
		return (x - s.mean) / s.deviation()
	}
	return 0
}

func minMaxScale(h *summaries, x float64) float64 {
	if !isReading(x) {
		return noNumber
	}
	h.add(x)
	if s := h.summary(); s.most > s.least {
		return (x - s.least) / (s.most - s.least)
	}
	return 0
}

// prepareClip prepares clip_outliers. The history has the values as they came, so that
// the bounds follow a lasting change.
func prepareClip(o *options.Reader) (Runners, error) {
	const warmUp = 10
	byQuartiles := o.Choice("method", "stddev", "stddev", "iqr") == "iqr"
	factor := 3.0
	if byQuartiles {
		factor = 1.5
	}
	factor = o.Float("factor", factor, 0, 1e6)
	rows := o.Int("rows", maxSummedRows, 2, maxSummedRows)
	enough := int(o.Int("min_rows", min(warmUp, rows), 2, rows))
	if byQuartiles {
		if _, given := o.Lookup("rows"); !given {
			o.Int("min_rows", warmUp, 2, defaultSortedRows)
		}
		return byQuantiles(o, func(h *quantiles, x float64) float64 {
			if len(h.sorted) < enough {
				return clip(h, x, math.Inf(-1), math.Inf(1))
			}
			low, high := h.at(0.25), h.at(0.75)
			margin := float64(factor * (high - low))
			return clip(h, x, low-margin, high+margin)
		}), nil
	}
	return bySummaries(o, func(h *summaries, x float64) float64 {
		s := h.summary()
		if s.count < float64(enough) {
			return clip(h, x, math.Inf(-1), math.Inf(1))
		}
		margin := float64(factor * s.deviation())
		return clip(h, x, s.mean-margin, s.mean+margin)
	}), nil
}

func clip(h history, x, low, high float64) float64 {
	if isReading(x) {
		h.add(x)
	}
	switch {
	case x < low:
		return low
	case x > high:
		return high
	}
	return x
}
