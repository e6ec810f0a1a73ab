package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/edge/link"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/ml"
	"github.com/headwater-sql/headwater/planner"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// report writes the rows of one relation of schema hw.
type report struct {
	*rows
	flow.Status
	snapshot *flow.Snapshot
	// online has the connected nodes, with their sources.
	online map[string][]flow.SourceStatus
}

// systemRows implements flow.SystemRows.
func (e *Engine) systemRows(ctx context.Context, snapshot *flow.Snapshot, o *catalog.Object) (*column.Batch, error) {
	status, err := e.runtime.Status(ctx)
	if err != nil {
		return nil, err
	}
	r := report{rows: newRows(o.Fields), Status: status, snapshot: snapshot, online: e.hub.Online()}
	switch o {
	case catalog.Sources:
		r.sources()
	case catalog.Views:
		r.views()
	case catalog.Sinks:
		r.sinks()
	case catalog.Operators:
		r.operators()
	case catalog.Nodes:
		r.nodes()
	case catalog.Placements:
		r.placements()
	case catalog.Links:
		r.links()
	case catalog.Models:
		err = r.eachModel(r.model)
	case catalog.ModelMetrics:
		err = r.eachModel(r.metrics)
	}
	return r.batch, err
}

func (r report) sources() {
	add := func(node string, s flow.SourceStatus) {
		r.add(text(s.Name), optional(node), integer(s.Rows), nullIf(s.Lag < 0, integer(s.Lag)), watermark(s.Watermark), text(string(s.Condition)), optional(s.Error))
	}
	unknown := func(source, node, status string) {
		null := nullIf(true, nil)
		r.add(text(source), optional(node), null, null, null, text(status), null)
	}
	for _, s := range r.Sources {
		add(link.ServerName, s)
	}
	for _, o := range r.snapshot.Catalog.Objects() {
		readers := r.readers(o.ID)
		if o.Nodes != nil && len(readers) == 0 {
			unknown(o.Name, "", "no nodes")
		}
		for _, node := range readers {
			reported, online := r.online[node.Name]
			if i := slices.IndexFunc(reported, func(s flow.SourceStatus) bool { return s.Name == o.Name }); i >= 0 {
				add(node.Name, reported[i])
			} else if online {
				unknown(o.Name, node.Name, "starting")
			} else {
				unknown(o.Name, node.Name, "offline")
			}
		}
	}
}

// readers returns the nodes that read a source.
func (r report) readers(source plan.ID) []flow.NodeStatus {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(n flow.NodeStatus) bool { return !slices.Contains(n.Sources, source) })
}

func (r report) views() {
	for _, d := range r.Dataflows {
		if d.Object.Kind == catalog.View {
			r.add(text(d.Object.Name), text("native"), text(string(d.Condition)), float(d.Progress), integer(d.Rows), optional(d.Error))
		}
	}
}

func (r report) sinks() {
	for _, d := range r.Dataflows {
		if o := d.Object; o.Kind == catalog.Sink {
			r.add(text(o.Name), text(o.Connector.Options["connector"]), text(string(d.Condition)), integer(d.Rows), integer(d.Backlog), optional(d.Error))
		}
	}
}

func (r report) operators() {
	for _, d := range r.Dataflows {
		found := newDiagnosis(d, r.snapshot.Catalog, r.online, time.UTC)
		for i, op := range d.Operators {
			r.add(text(d.Object.Name), text(planner.DescribeOperator(found.plan, i, time.UTC)), text(link.ServerName),
				integer(op.RowsIn), integer(op.RowsOut), integer(op.StateBytes), watermark(op.Watermark), optional(found.waitingFor(i)))
		}
	}
}

func (r report) nodes() {
	for _, node := range r.Nodes {
		status := "offline"
		if _, ok := r.online[node.Name]; ok {
			status = "online"
		}
		r.add(text(node.Name), text(status), text(node.Labels.String()))
	}
}

func (r report) placements() {
	null := nullIf(true, nil)
	for _, d := range r.Dataflows {
		r.add(text(d.Object.Name), integer(0), text("root"), text(link.ServerName), null, null, null)
		for i, in := range d.Object.Plan.Inputs {
			for _, node := range r.readers(in.Relation) {
				role, sent := "source", node.Traffic[d.Object.Fragment(i).ID]
				if slices.ContainsFunc(in.Fragment.Nodes, func(n plan.Node) bool { return n.Partial != nil }) {
					role = "partial"
				}
				r.add(text(d.Object.Name), integer(int64(i+1)), text(role), text(node.Name), text(link.ServerName), integer(sent.Bytes), integer(sent.Rows))
			}
		}
	}
}

func (r report) links() {
	for _, node := range r.Nodes {
		var total flow.Traffic
		for sent := range maps.Values(node.Traffic) {
			total.Bytes, total.Rows = total.Bytes+sent.Bytes, total.Rows+sent.Rows
		}
		r.add(text(node.Name), text(link.ServerName), integer(total.Bytes), integer(total.Rows))
	}
}

// eachModel visits the model of every key. The key is NULL for a model without
// GROUP BY, and the values joined by commas for one with several keys.
func (r report) eachModel(visit func(name, key cell, m *ml.Model)) error {
	for _, o := range r.snapshot.Catalog.Objects() {
		if o.Kind != catalog.Model {
			continue
		}
		keys := column.NewBatch(types.Of(o.Fields[:o.Training.Keys]))
		err := r.snapshot.Model(o.ID).Each(func(encoded []byte, m *ml.Model) {
			keys.Reset()
			column.DecodeRow(keys.Columns, encoded)
			parts, null := make([]string, len(keys.Columns)), true
			for i, v := range keys.Columns {
				if !v.IsNull(0) {
					parts[i], null = string(v.FormatText(nil, 0, time.UTC)), false
				}
			}
			visit(text(o.Name), nullIf(null, text(strings.Join(parts, ", "))), m)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r report) model(name, key cell, m *ml.Model) {
	var features []string
	for _, f := range m.Spec().Features {
		features = append(features, f.Name)
	}
	r.add(name, key, text(m.Spec().Algorithm), text(strings.Join(features, ", ")), integer(m.Rows()), integer(int64(m.Size())))
}

func (r report) metrics(name, key cell, m *ml.Model) {
	for _, metric := range m.Metrics() {
		r.add(name, key, text(metric.Name), float(metric.Value))
	}
}
