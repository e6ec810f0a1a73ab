package flow

import (
	"slices"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/exec"
	"github.com/headwater-sql/headwater/planner/plan"
)

// input connects one input of a plan to the relation that it reads.
type input struct {
	dataflow *dataflow
	index    int
	// One of source and relation is set.
	source   *source
	relation *relation
	// fragment is set if edge nodes read the source.
	fragment *catalog.Object
	demand
	replay *replay
	// lost counts the rows that the shared read has had, and that a replay in this process did not find.
	lost int64
	// absent has the nodes that node_wait is running out for.
	absent map[string]absence
}

// inputProgress is how far an input has come.
type inputProgress struct {
	// Live is set once the input has caught up with its relation's history.
	Live bool `json:",omitempty"`
	// Replayed is how far a source's history has been read again.
	Replayed partitions `json:",omitempty"`
	// Scanned is the last stored row that the backfill of a relation has read.
	Scanned []byte `json:",omitempty"`
	// Rows counts the rows of history so far.
	Rows int64 `json:",omitempty"`
	// Origin is, for an input whose joined rows may be shared, the home of the relation whose history it read.
	Origin plan.ID `json:",omitempty"`
	// Watermark is the promise that the dataflow has been given about a source.
	Watermark int64
}

func (r *Runtime) newInput(d *dataflow, index int) *input {
	spec := d.object.Plan.Inputs[index]
	in := &input{dataflow: d, index: index, absent: map[string]absence{}, source: r.sources[spec.Relation], relation: r.relations[spec.Relation]}
	if in.relation != nil {
		in.source = nil
	}
	if in.fragment = d.object.Fragment(index); in.fragment == nil {
		in.demand = demandOf(r.catalog.Get(spec.Relation), d.object.Plan, index)
	}
	return in
}

func (in *input) progress() *inputProgress { return &in.dataflow.progress.value.Inputs[in.index] }

// changes returns the ID under which an epoch's work has the input's batches.
func (in *input) changes() plan.ID {
	if in.fragment != nil {
		return in.fragment.ID
	}
	return in.dataflow.object.Plan.Inputs[in.index].Relation
}

// active reports whether an epoch brings anything to the input.
func (in *input) active(w *work) bool {
	if in.progress().Live {
		return w.moved[in.changes()]
	}
	_, replaying := w.history[in]
	return replaying || in.relation != nil
}

// feed returns what an epoch brings to the input.
func (in *input) feed(w *work) (exec.Input, error) {
	progress := in.progress()
	feed := exec.Input{Batches: w.changes[in.changes()], Live: progress.Live}
	if in.relation != nil {
		var err error
		if !progress.Live {
			feed.Batches, err = in.backfill(feed.Batches)
			if commons := &in.dataflow.runtime.commons; progress.Live {
				commons.stale = true
			}
		}
		feed.Watermarks = slices.Clone(in.relation.progress.value.Watermarks)
		return feed, err
	}
	watermark := in.source.progress.value.Watermark
	switch {
	case in.fragment != nil:
		watermark = in.nodesWatermark()
		in.source.promise(watermark)
	case !progress.Live:
		feed.Batches, watermark = w.history[in], min(watermark, in.replayedWatermark())
	}
	progress.Watermark = max(progress.Watermark, watermark)
	feed.Watermarks = watermarks(in.source.object, progress.Watermark)
	return feed, nil
}

// done returns the share of its history that the input has read.
func (in *input) done() float64 {
	progress, total := in.progress(), int64(0)
	switch {
	case progress.Live:
		return 1
	case in.relation != nil:
		total = in.relation.held()
	default:
		total = in.source.progress.value.Rows
	}
	return min(float64(progress.Rows)/float64(max(total, 1)), 1)
}
