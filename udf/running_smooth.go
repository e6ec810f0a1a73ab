package udf

import (
	"encoding/binary"
	"math"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// The running functions here follow a value through time.

func init() {
	registerOnNumbers("ewma", "alpha", func(o *options.Reader) (Runners, error) { return prepareExponential(o, false) })
	registerOnNumbers("ewm_stddev", "alpha", func(o *options.Reader) (Runners, error) { return prepareExponential(o, true) })
	registerOnNumbers("rate_of_change", "per", func(o *options.Reader) (Runners, error) {
		per := durationOption(o, "per", 1_000_000)
		return Runners{Timed: true, New: func() Runner { return &changeRate{per: per, value: noNumber} }}, nil
	})
	RegisterRunning(Running{Name: "fill_forward", Args: []types.Kind{types.Unknown}, Positional: []string{"max_gap"},
		Prepare: func(o *options.Reader) (Runners, error) {
			maxGap := durationOption(o, "max_gap", 0)
			return Runners{Timed: maxGap > 0, New: func() Runner { return &carried{maxGap: maxGap} }}, nil
		}})
}

// durationOption reads a positive interval, in microseconds.
func durationOption(o *options.Reader, name string, def int64) int64 {
	return options.Parse(o, name, def, "a positive interval without months, such as '10 minutes'", func(text string) (int64, bool) {
		span, err := types.ParseSpan([]byte(text))
		micros, fixed := span.Fixed()
		return micros, err == nil && fixed && span.Months == 0 && micros > 0
	})
}

// elapsed is the time from one finite time to a later one, which may not fit an int64.
func elapsed(from, to int64) float64 { return float64(uint64(to - from)) }

func prepareExponential(o *options.Reader, spread bool) (Runners, error) {
	alpha, halfLife := o.Float("alpha", 0, 0, 1), durationOption(o, "half_life", 0)
	if (alpha > 0) == (halfLife > 0) {
		return Runners{}, sqlerr.Invalid("an exponential average needs either an alpha above 0 or a half_life").
			WithHint("Write alpha => 0.1 to weigh by rows, or half_life => '1 hour' to weigh by time.")
	}
	return Runners{Timed: halfLife > 0, New: func() Runner { return &exponential{alpha: alpha, halfLife: halfLife, spread: spread} }}, nil
}

// exponential is the weighted mean or standard deviation of values whose weights decay.
type exponential struct {
	alpha    float64
	halfLife int64
	spread   bool

	// weight is that of all values, when the latest came.
	weight, mean, variance float64
	latest                 int64
}

func (e *exponential) Next(row RunningRow, out *column.Vector) {
	if x := row.number(); isReading(x) {
		e.add(x, row.Time)
	}
	switch {
	case e.weight == 0:
		out.AppendNull()
	case e.spread:
		appendNumber(out, math.Sqrt(e.variance))
	default:
		appendNumber(out, e.mean)
	}
}

func (e *exponential) add(x float64, now int64) {
	share := e.alpha
	switch {
	case e.weight == 0:
		e.weight, share = 1, 1
	case e.halfLife > 0:
		e.weight = float64(e.weight*math.Exp2(-elapsed(e.latest, now)/float64(e.halfLife))) + 1
		share = 1 / e.weight
	}
	if e.latest = now; share == 1 {
		e.mean, e.variance = x, 0
		return
	}
	apart := x - e.mean
	e.mean += float64(share * apart)
	e.variance = (1 - share) * (e.variance + float64(share*apart*apart))
}

func (e *exponential) Export(dst []byte) []byte {
	return binary.AppendVarint(appendStateFloats(dst, e.weight, e.mean, e.variance), e.latest)
}

func (e *exponential) Import(state []byte) error {
	r := stateReader{rest: state}
	e.weight, e.mean, e.variance, e.latest = r.float64(), r.float64(), r.float64(), r.int()
	return r.finish()
}

func (*exponential) Size() int { return 64 }

// changeRate is the slope from the latest value to the current one.
type changeRate struct {
	per    int64
	value  float64
	latest int64
}

func (c *changeRate) Next(row RunningRow, out *column.Vector) {
	x := row.number()
	if !isReading(x) {
		out.AppendNull()
		return
	}
	if row.Time == c.latest {
		out.AppendNull()
	} else {
		appendNumber(out, (x-c.value)/(elapsed(c.latest, row.Time)/float64(c.per)))
	}
	c.value, c.latest = x, row.Time
}

func (c *changeRate) Export(dst []byte) []byte {
	return binary.AppendVarint(appendStateFloats(dst, c.value), c.latest)
}

func (c *changeRate) Import(state []byte) error {
	r := stateReader{rest: state}
	c.value, c.latest = r.float64(), r.int()
	return r.finish()
}

func (*changeRate) Size() int { return 24 }

// carried is the latest value that is not NULL.
type carried struct {
	maxGap int64
	// value is in the row encoding, and empty before the first.
	value  []byte
	latest int64
}

func (c *carried) Next(row RunningRow, out *column.Vector) {
	switch {
	case !row.Args[0].IsNull(row.Row):
		c.value, c.latest = column.EncodeRow(c.value[:0], row.Args, row.Row), row.Time
		out.AppendRow(row.Args[0], row.Row)
	case len(c.value) == 0 || uint64(row.Time-c.latest) > uint64(c.maxGap):
		out.AppendNull()
	default:
		column.DecodeRow([]*column.Vector{out}, c.value)
	}
}

func (c *carried) Export(dst []byte) []byte {
	return binary.AppendVarint(appendStateBytes(dst, c.value), c.latest)
}

func (c *carried) Import(state []byte) error {
	r := stateReader{rest: state}
	c.value, c.latest = append(c.value, r.bytes()...), r.int()
	return r.finish()
}

func (c *carried) Size() int { return 48 + cap(c.value) }
