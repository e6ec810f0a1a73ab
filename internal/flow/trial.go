package flow

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/exec"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
)

// The planner learns what a filter passes, and how far a GROUP BY shrinks its input, by having
// them tried on a sample of the real rows, where those rows are.

const (
	sampleRows  = 4096
	sampleBytes = 4 << 20
	// SamplePatience is how long a source may take to give a sample.
	SamplePatience = time.Second
)

// Try runs plans that read one relation, and keep no state, over a sample of it: its first rows.
func (r *Runtime) Try(ctx context.Context, plans []*plan.Plan) (trial plan.Trial, err error) {
	t, err := r.Begin()
	if err != nil {
		return trial, err
	}
	defer t.Release()
	o := t.Catalog.Get(plans[0].Inputs[0].Relation)
	if o == nil {
		return trial, nil
	}
	trial.Rows, _ = r.Measure(o)
	if e := t.sources[o.ID]; e != nil {
		if trial.Rate = e.source.meter.rate(time.Now()); !o.Stored() {
			trial.Rows = e.source.meter.total()
		}
	} else if rel := t.relations[o.ID]; rel != nil {
		trial.Rate = rel.meter.rate(time.Now())
	}
	sample, whole := t.sample(ctx, o)
	trial.Sampled, trial.Whole, trial.Rows = sample.Rows, whole, max(trial.Rows, int64(sample.Rows))
	if sample.Rows == 0 {
		return trial, ctx.Err()
	}
	for _, p := range plans {
		outcome, err := outcomeOf(ctx, p, sample)
		if err != nil { // a row of the sample has no result, or the plan outgrew its memory
			trial.Outcomes = nil
			break
		}
		if o.Resident {
			outcome.Least, outcome.Greatest = nil, nil
		}
		trial.Outcomes = append(trial.Outcomes, outcome)
	}
	return trial, ctx.Err()
}

// sample returns as many of a relation's first rows as it readily gives, and whether those are all.
func (t *Transaction) sample(ctx context.Context, o *catalog.Object) (_ *column.Batch, whole bool) {
	sample, all := newBatch(o, nil), slices.Repeat([]bool{true}, len(o.Fields))
	var s scanner
	switch e := t.sources[o.ID]; {
	case o.Stored():
		rows, err := t.open(o, nil, exec.Scope{})
		if err != nil {
			return sample, false
		}
		s = &storedScanner{rowReader: rows, wanted: all, batchRows: sampleRows / 8}
	case e != nil && e.connector != nil && !o.Connector.Fleeting:
		s = scanSource(e, demand{wanted: all}, nil)
	default:
		return sample, false
	}
	defer s.close()
	ctx, cancel := context.WithTimeout(ctx, SamplePatience)
	defer cancel()
	for sample.Rows < sampleRows && sample.Size() < sampleBytes {
		in, more, err := s.next(ctx)
		for _, b := range in.Batches {
			sample.AppendRange(b, 0, min(b.Rows, sampleRows-sample.Rows))
		}
		if err != nil || !more {
			return sample, err == nil && sample.Rows < sampleRows && (o.Stored() || t.sources[o.ID].connector.Bounded())
		}
	}
	return sample, false
}

// outcomeOf feeds a plan the sample a little at a time, since one row may become many or wide
// ones. If it has to stop early, it scales what it has seen.
func outcomeOf(ctx context.Context, p *plan.Plan, sample *column.Batch) (o plan.Outcome, err error) {
	const slice = 32
	d, err := exec.New(p, exec.Config{Workers: 1, BatchRows: sampleRows, BufferBytes: 4 * sampleBytes})
	if err != nil {
		return o, err
	}
	began, part, fed := time.Now(), sample.NewLike(), 0
	for last := false; !last; {
		part.Reset()
		part.AppendRange(sample, fed, min(fed+slice, sample.Rows))
		fed += part.Rows
		last = fed == sample.Rows || o.Bytes > sampleBytes || time.Since(began) > SamplePatience/2
		out, err := d.Run(ctx, exec.Epoch{Hold: !last, Last: last, Inputs: []exec.Input{{Batches: []*column.Batch{part}}}})
		if err != nil {
			return o, err
		}
		for _, b := range out.Batches {
			count(&o, b)
		}
	}
	o.Rows, o.Bytes = o.Rows*int64(sample.Rows)/int64(fed), o.Bytes*int64(sample.Rows)/int64(fed)
	return o, nil
}

func count(o *plan.Outcome, b *column.Batch) {
	const longestKey = 256 // of which the start is enough to tell a range
	o.Rows, o.Bytes = o.Rows+int64(b.Rows), o.Bytes+int64(b.Size())
	var key []byte
	for i := 0; i < b.Rows && len(b.Columns) > 0; i++ {
		key = column.EncodeKey(key[:0], b.Columns[:1], i)
		key = key[:min(len(key), longestKey)]
		if o.Least == nil || bytes.Compare(key, o.Least) < 0 {
			o.Least = bytes.Clone(key)
		}
		if bytes.Compare(key, o.Greatest) > 0 {
			o.Greatest = bytes.Clone(key)
		}
	}
}
