package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/catalog/pgcatalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/edge/link"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/internal/offload"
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
	catalog  *catalog.Catalog
	role     plan.ID
	// online has the connected nodes, with their sources.
	online  map[string][]flow.SourceStatus
	cluster link.Situation
	jobs    *offload.Supervisor
	host    connectors.Host
	// unfiltered also has the sources and dataflows that are hidden from the role.
	unfiltered *flow.Status
}

// systemRows gives the rows of a system relation. In schema hw, a role sees only what concerns
// the objects that it may read.
func (s *sqlSession) systemRows(ctx context.Context, snapshot *flow.Snapshot, o *catalog.Object) (*column.Batch, error) {
	if o.Schema != catalog.SystemSchemaID {
		return pgcatalog.Rows(ctx, o)
	}
	seen, maxAge := s.glance.Load(), s.settings.hwMaxAge
	if seen == nil || time.Since(seen.at) >= maxAge {
		var err error
		if seen, err = s.takeGlance(ctx); err != nil {
			return nil, err
		}
		if s.glance.Store(nil); maxAge > 0 {
			s.glance.Store(seen)
		}
	}
	return s.reportRows(s.newReport(seen, snapshot, s.role()), o)
}

// glance is what only the runtime's loop can tell, and so takes a wait for the end of an epoch or two.
type glance struct {
	status  flow.Status
	cluster link.Situation
	at      time.Time
}

func (e *Engine) takeGlance(ctx context.Context) (*glance, error) {
	status, err := e.runtime.Status(ctx)
	if err != nil {
		return nil, err
	}
	cluster, err := e.hub.Situation(ctx)
	return &glance{status: status, cluster: cluster, at: time.Now()}, err
}

func (e *Engine) newReport(seen *glance, snapshot *flow.Snapshot, role plan.ID) report {
	r := report{Status: seen.status, cluster: seen.cluster, snapshot: snapshot, online: e.hub.Online(), catalog: e.runtime.Catalog(), role: role}
	r.jobs, r.host, r.unfiltered = e.jobs, e.host, &seen.status
	r.Sources = slices.DeleteFunc(slices.Clone(r.Sources), func(source flow.SourceStatus) bool { return r.hidden(r.catalog.Get(source.ID)) })
	r.Dataflows = slices.DeleteFunc(slices.Clone(r.Dataflows), func(d flow.DataflowStatus) bool { return r.hidden(d.Object) })
	return r
}

func (e *Engine) reportRows(r report, o *catalog.Object) (_ *column.Batch, err error) {
	switch r.rows = newRows(o.Fields); o {
	case catalog.Server:
		r.server(e)
	case catalog.Deliveries:
		err = r.deliveries(e.runtime.Ledger())
	case catalog.Sources:
		r.sources()
	case catalog.Views:
		r.views()
	case catalog.Tunings:
		r.tuning(e.tuner)
	case catalog.Engines:
		r.engines(e.runtime.Workers(), e.steering.Sites(r.cluster, 0))
	case catalog.Sinks:
		r.sinks()
	case catalog.Operators:
		r.operators()
	case catalog.Nodes:
		r.nodes(e.steering.Sites(r.cluster, 0))
	case catalog.Placements:
		r.placements()
	case catalog.Links:
		r.links()
	case catalog.PrivacyBudgets:
		r.privacyBudgets()
	case catalog.PrivacySpending:
		r.privacySpending()
	case catalog.Models:
		err = r.eachModel(r.model)
	case catalog.ModelMetrics:
		err = r.eachModel(r.metrics)
	case catalog.DriftEvents:
		err = r.eachModel(r.drifts)
	case catalog.ModelHistory:
		r.modelHistory(&e.history)
	case catalog.ModelFeatures:
		r.modelFeatures()
	}
	return r.batch, err
}

func (r report) hidden(o *catalog.Object) bool {
	return o == nil || concealsCounts(r.catalog, r.role, o) || !r.catalog.Allows(r.role, o, catalog.Select) && !r.catalog.ActsAs(r.role, catalog.MonitorID)
}

func (r report) name(o *catalog.Object) cell { return text(r.catalog.Label(o)) }

func (r report) sources() {
	add := func(o *catalog.Object, node string, s flow.SourceStatus) {
		last := cmp.Or(s.LastFailure, &flow.Failure{})
		r.add(r.name(o), optional(node), integer(s.Rows), nullIf(s.Lag < 0, integer(s.Lag)), watermark(s.Watermark), text(string(s.Condition)), optional(s.Error),
			integer(s.Letters), optional(last.Error), nullIf(s.LastFailure == nil, integer(last.At.UnixMicro())), float(s.Queue))
	}
	unknown := func(o *catalog.Object, node, status string) {
		r.add(r.name(o), optional(node), null, null, null, text(status), null, null, null, null, null)
	}
	for _, s := range r.Sources {
		add(r.catalog.Get(s.ID), link.ServerName, s)
	}
	for _, o := range slices.DeleteFunc(r.catalog.Objects(), r.hidden) {
		readers := r.readers(o.ID)
		if o.Kind == catalog.Source && o.Nodes != nil && len(readers) == 0 {
			unknown(o, "", "no nodes")
		}
		for _, node := range readers {
			reported, online := r.online[node.Name]
			if i := slices.IndexFunc(reported, func(s flow.SourceStatus) bool { return s.ID == o.ID }); i >= 0 {
				add(o, node.Name, reported[i])
			} else if online {
				unknown(o, node.Name, "starting")
			} else {
				unknown(o, node.Name, "offline")
			}
		}
	}
}

// readers returns the nodes that read a source.
func (r report) readers(source plan.ID) []flow.NodeStatus {
	return slices.DeleteFunc(slices.Clone(r.Nodes), func(n flow.NodeStatus) bool { return !slices.Contains(n.Sources, source) })
}

func (r report) views() {
	troubles := troublesOf(r.unfiltered)
	for _, d := range r.Dataflows {
		if d.Object.Kind == catalog.View {
			r.view(d, troubles)
		}
	}
}

func (r report) sinks() {
	for _, d := range r.Dataflows {
		o := d.Object
		if o.Kind != catalog.Sink {
			continue
		}
		if connector := text(o.Connector.Options["connector"]); o.Rooted() {
			r.sinksOnNodes(o, connector)
		} else {
			r.add(r.name(o), connector, text(string(d.Condition)), integer(d.Rows), integer(d.Backlog), optional(d.Error), text(link.ServerName), integer(d.Expired))
		}
	}
}

func (r report) operators() {
	for _, d := range r.Dataflows {
		found := newDiagnosis(d, r.snapshot.Catalog, r.online, time.UTC)
		for i, op := range d.Operators {
			n, reads, fragment := &found.plan.Nodes[i], null, null
			if n.Read != nil {
				in := found.plan.Inputs[n.Read.Input]
				reads, fragment = r.name(d.Inputs[n.Read.Input].Object), nullIf(in.Fragment == nil && in.SubJoin == nil, integer(int64(n.Read.Input+1)))
			}
			inputs := array(types.Int4, len(n.From), func(k int) cell { return integer(int64(n.From[k] + 1)) })
			r.add(r.name(d.Object), text(planner.DescribeOperator(found.plan, i, time.UTC)), text(link.ServerName),
				integer(op.RowsIn), integer(op.RowsOut), integer(op.StateBytes), watermark(op.Watermark), optional(found.waitingFor(i)),
				integer(int64(i+1)), inputs, reads, fragment)
		}
	}
}

// models returns those that the role may see.
func (r report) models() []*catalog.Object {
	return slices.DeleteFunc(r.snapshot.Catalog.Objects(), func(o *catalog.Object) bool { return o.Kind != catalog.Model || r.hidden(o) })
}

// eachModel visits the model of every key, with the key encoded.
func (r report) eachModel(visit func(o *catalog.Object, key []byte, m *ml.Model)) error {
	for _, o := range r.models() {
		if err := r.snapshot.Model(o.ID).Each(func(key []byte, m *ml.Model) { visit(o, key, m) }); err != nil {
			return err
		}
	}
	return nil
}

func decodeKey(model *catalog.Object, encoded []byte) []*column.Vector {
	keys := column.NewBatch(types.Of(model.Fields[:model.Training.Keys]))
	column.DecodeRow(keys.Columns, encoded)
	return keys.Columns
}

// keyCell is NULL for a model without GROUP BY, and the values joined by commas for one with several keys.
func keyCell(model *catalog.Object, encoded []byte) cell {
	key, null := keyText(model, encoded)
	return nullIf(null, text(key))
}

// spelled gives the first value of a vector as text.
func spelled(v *column.Vector) cell {
	if v.IsNull(0) {
		return null
	}
	return text(string(v.FormatText(nil, 0, time.UTC)))
}

// keyText spells an encoded key of a model, and reports whether all of it is NULL.
func keyText(model *catalog.Object, encoded []byte) (key string, null bool) {
	keys := decodeKey(model, encoded)
	parts, null := make([]string, len(keys)), true
	for i, v := range keys {
		if !v.IsNull(0) {
			parts[i], null = string(v.FormatText(nil, 0, time.UTC)), false
		}
	}
	return strings.Join(parts, ", "), null
}

func (r report) model(o *catalog.Object, key []byte, m *ml.Model) {
	var features []string
	for _, f := range m.Spec().Features {
		features = append(features, f.Name)
	}
	status := "learning"
	if o.Training.Paused {
		status = "paused"
	}
	values := decodeKey(o, key)
	r.add(r.name(o), keyCell(o, key), text(m.Spec().Algorithm), text(strings.Join(features, ", ")), integer(m.Rows()), integer(int64(m.Size())), text(m.Serving()), text(status),
		array(types.Text, len(values), func(i int) cell { return spelled(values[i]) }))
}

func (r report) metrics(o *catalog.Object, encoded []byte, m *ml.Model) {
	key := keyCell(o, encoded)
	for _, metric := range m.Metrics() {
		r.add(r.name(o), key, text(metric.Name), float(metric.Value))
	}
}
