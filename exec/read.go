package exec

import (
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// read emits the worker's block of an input's batches.
type read struct {
	*site
	view     column.Batch
	ordinals *column.Vector
}

func newRead(s *site) *read { return &read{site: s, ordinals: column.NewVector(types.Int8.Type())} }

func (*read) push(int, *column.Batch) error { return nil }

func (r *read) finish() error {
	if r.spared {
		return nil
	}
	spec := r.node.Read
	batches := r.flow.epoch.Inputs[spec.Input].Batches
	ordinal := int64(0)
	defer func() { r.reading = nil }()
	for i, b := range batches {
		first := ordinal
		ordinal += int64(b.Rows)
		if i*r.share.Workers/len(batches) != r.share.Worker {
			continue
		}
		r.view = column.Batch{Columns: b.Pick(r.view.Columns[:0], spec.Columns), Rows: b.Rows, Weights: b.Weights}
		if spec.Ordinal {
			r.ordinals.Resize(b.Rows)
			for row := range r.ordinals.Ints {
				r.ordinals.Ints[row] = first + int64(row)
			}
			r.view.Columns = append(r.view.Columns, r.ordinals)
		}
		if r.flow.epoch.Lasting {
			r.reading = b
		}
		if err := r.emit(&r.view); err != nil {
			return err
		}
	}
	return nil
}

// values emits its rows in the first epoch, from the first worker.
type values struct{ *site }

func (*values) push(int, *column.Batch) error { return nil }

func (v *values) finish() error {
	if !v.flow.epoch.First || v.share.Worker != 0 {
		return nil
	}
	out := v.newBatch()
	for _, row := range v.node.Values.Rows {
		for i, e := range row {
			value, err := v.flow.scope.Evaluate(e)
			if err != nil {
				return err
			}
			out.Columns[i].AppendRow(value, 0)
		}
		out.EndRow(1)
		if err := v.flushIfFull(out); err != nil {
			return err
		}
	}
	return v.flush(out)
}
