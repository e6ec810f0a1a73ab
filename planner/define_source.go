package planner

import (
	"slices"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func checkSourceColumn(c ast.ColumnDef) {
	if c.NotNull || c.Default != nil {
		unsupported(c, "NOT NULL or DEFAULT on a source", "Filter out NULLs, or use coalesce, in the view.")
	}
}

func parseIdleAfter(text string) (int64, bool) {
	if text == "never" {
		return 0, true
	}
	micros, ok := ParseDuration(text)
	return micros, ok && micros > 0
}

func (d definition) source(stmt *ast.CreateSource) *catalog.Object {
	d.requireAdmin()
	metadata := map[int]string{}
	for i, c := range stmt.Columns {
		if c.Metadata != "" {
			metadata[i] = c.Metadata
		}
		c.NotNull = c.NotNull && !slices.ContainsFunc(stmt.PrimaryKey, func(key ast.Name) bool { return key.Name == c.Name })
		checkSourceColumn(c)
	}
	d.columns(stmt.Columns)
	d.readNodes()
	d.bindToNodes(stmt.Columns)
	if stmt.Watermark != nil {
		d.options.Lookup("max_future") // both are read once the columns are known
		d.options.Lookup("idle_after")
	}
	stops := d.options.Choice("on_error", "dead_letter", "dead_letter", "stop") == "stop"
	if stops && d.Nodes != nil {
		unsupported(nowhere, "on_error = 'stop' on a source that edge nodes read", "It could not be resumed. Watch hw.dead_letters instead.")
	}
	if d.Region = d.options.String(regionLabel, ""); d.Region != "" && d.Nodes != nil {
		refuse(nowhere, sqlerr.Invalid("a source that edge nodes read has no region of its own").WithHint("Give the nodes the label region."))
	}
	d.connector(stmt.Create, regionLabel, "nodes", "max_future", "idle_after", "on_error", "residency")
	d.Connector.Metadata, d.Connector.StopOnError = metadata, stops

	if declared := len(d.Fields) > len(metadata); declared {
		d.Key = targetColumns(d.Object, stmt.PrimaryKey)
	}
	d.twinSource()
	d.prepareSource()
	if d.Key = targetColumns(d.Object, stmt.PrimaryKey); len(d.Fields) == 0 {
		refusef(stmt.Name, sqlerr.InvalidTableDefinition, "a source needs at least one column")
	}
	if d.watermark(stmt.Watermark); d.EventTime != nil {
		d.EventTime.IdleAfter = options.Parse(d.options, "idle_after", defaultIdleAfter.Microseconds(), "a duration such as '1 minute', or 'never'", parseIdleAfter)
	}
	d.checkStoredSource()
	d.withSource(func(s connectors.FullSource) { d.Connector.Fleeting = s.IsFleeting() })
	return d.Object
}

func (d definition) readNodes() {
	d.Nodes = options.Parse(d.options, "nodes", nil, "labels such as 'role=gateway'", func(text string) (catalog.Labels, bool) {
		labels, err := catalog.ParseLabels(text)
		return labels, err == nil
	})
}

// bindToNodes reads what only a source on edge nodes can have.
func (d definition) bindToNodes(columns []ast.ColumnDef) {
	d.Resident, d.NodeLabels = d.options.Choice("residency", "any", "any", "edge") == "edge", map[int]string{}
	for i, c := range columns {
		if c.NodeLabel == "" {
			continue
		}
		if d.NodeLabels[i] = c.NodeLabel; d.Fields[i].Type != types.Text.Type() {
			refusef(c, sqlerr.DatatypeMismatch, "column %q is FROM NODE LABEL, so it must be of type text", c.Name)
		}
	}
	if _, given := d.given["nodes"]; !given && (d.Resident || len(d.NodeLabels) > 0) {
		refuse(nowhere, sqlerr.New(sqlerr.InvalidObjectDefinition, "residency and FROM NODE LABEL are for a source that edge nodes read").
			WithHint("Add the option nodes, such as nodes = 'role=gateway'."))
	}
}

// withSource lends use a connector for the source as it stands.
func (d definition) withSource(use func(connectors.FullSource)) {
	s, err := connectors.NewSource(d.connectorConfig())
	check(nowhere, err)
	defer s.Close()
	use(s)
}

// prepareSource lets the connector look at the outside world, and puts the columns that it finds
// before those of its metadata.
func (d definition) prepareSource() {
	if d.Prepare == nil || d.Nodes != nil {
		return
	}
	d.withSource(func(s connectors.FullSource) {
		found, err := d.Prepare(s)
		check(nowhere, err)
		if d.Connector.Memo, d.Connector.Changes = found.Memo, found.Changes; len(found.Fields) > maxColumns {
			refusef(nowhere, sqlerr.ProgramLimitExceeded, "a source can have at most %d columns", maxColumns)
		}
		declared, metadata := d.Fields, map[int]string{}
		d.Fields = nil
		for _, f := range slices.Concat(found.Fields, declared) {
			d.addField(nowhere, f)
		}
		for c, name := range d.Connector.Metadata {
			metadata[len(found.Fields)+c] = name
		}
		d.Connector.Metadata = metadata
	})
}

// checkStoredSource refuses what a source cannot have whose rows replace or take back others.
func (d definition) checkStoredSource() {
	switch {
	case !d.Stored():
	case d.EventTime != nil:
		unsupported(nowhere, "a WATERMARK on a source whose rows change", "A change to an old row would break it. Leave it out.")
	case d.Nodes != nil:
		unsupported(nowhere, "a source whose rows change on edge nodes", "Read it at the server.")
	}
}
