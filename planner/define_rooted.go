package planner

import (
	"slices"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// A sink or model is rooted on nodes if each of them runs its whole plan, over its own rows.

// rootOn has the rest of the definition planned for the nodes with some labels.
func (d definition) rootOn(nodes catalog.Labels) {
	d.Nodes, d.onNodes, d.inCloud, d.lookups = nodes, true, false, d.options.Bool("lookup", true)
}

// rootModel roots a model on the nodes of its source, if each of its keys lives on one of
// them: because the user says so, or because a key is a label
// that no two nodes share. input is the rows that it learns from.
func (d definition) rootModel(input *node, keys []computed) {
	var source *scan
	foreign := input.contains(func(n *node) bool {
		s, ok := n.op.(*scan)
		if ok && s.object.Kind == catalog.Source && s.object.Nodes != nil {
			source = s
			return false
		}
		return ok && (!s.object.Stored() || s.object.AppendOnly() || d.Catalog.FedByNodes(s.object))
	})
	if source == nil || foreign || len(keys) == 0 || d.inCloud {
		return
	}
	if d.Delivery.AtEdge || slices.ContainsFunc(keys, func(key computed) bool { return d.tellsNodesApart(source, key.expr) }) {
		d.rootOn(source.object.Nodes)
	}
}

func (d definition) tellsNodesApart(source *scan, key *plan.Expr) bool {
	label := source.object.NodeLabels[slices.Index(source.fields, key.Column)]
	if key.Op != plan.OpColumn || label == "" || d.Observer == nil {
		return false
	}
	sites, seen := d.Observer.Sites(0), map[string]bool{}
	readers := readersOf(source.object, sites)
	for _, i := range readers {
		seen[sites[i].Labels[label]] = true
	}
	return len(readers) > 1 && len(seen) == len(readers)
}

// onOwnRows binds a materialized view that edge nodes feed as each of them would compute it alone.
func (b *binder) onOwnRows(name ast.Name, view *catalog.Object) relation {
	stream := statementOf(name, view)
	if _, expires := stream.Options["state_ttl"]; expires || view.Plan.Zone != b.Zone.String() {
		unsupported(name, "running on nodes a view with state_ttl or of another time zone", "Write its query out in CREATE SINK ... AS SELECT.")
	}
	b.onClose = b.onClose || stream.EmitOnClose
	return b.inlineQuery(name, view, stream.Query)
}

// checkRooted refuses a source that a rooted plan could not read.
func (l *lowering) checkRooted(source *catalog.Object) {
	if source.Nodes == nil {
		refuse(nowhere, sqlerr.New(sqlerr.InvalidObjectDefinition, "source %q is read by the server, so edge nodes have none of its rows", source.Name).
			WithHint("Give the source the option nodes too, or leave it out here."))
	}
}

// eventTime returns the column of n that says when its row happened, or 0: a source's
// event time, or the end of the window that was aggregated.
func eventTime(n *node) columnID {
	switch op := n.op.(type) {
	case *scan:
		if o := op.object; o.AppendOnly() && o.EventTime != nil {
			return op.fields[o.EventTime.Column]
		}
	case *aggregate:
		for _, key := range op.keys {
			ends := func(n *node) bool { w, ok := n.op.(*window); return ok && w.end == key.expr.Column }
			if key.expr.Op == plan.OpColumn && n.contains(ends) {
				return key.id
			}
		}
	default:
		for _, input := range n.inputs {
			if id := eventTime(input); slices.Contains(n.columns, id) {
				return id
			}
		}
	}
	return 0
}
