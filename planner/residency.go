package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// checkResidency demands that a fragment sends only summaries of its rows.
func (l *lowering) checkResidency(source *catalog.Object, fragment *plan.Plan) {
	why := "Nodes can aggregate only straight after filters, expressions, windows, predict and look-ups, or ahead of a join with tables. Any other join, a union, " +
		"a session with node_wait, now(), state_ttl, placement = 'cloud' or a query without an aggregate needs the rows in the server."
	if last := fragment.Nodes[len(fragment.Nodes)-1]; last.Partial != nil {
		why = cmp.Or(revealing(source, fragment, last.Partial.Grouping), l.singlesOut(fragment))
	}
	if why != "" {
		refuse(nowhere, sqlerr.New(sqlerr.InvalidObjectDefinition, "source %q has residency = 'edge', and the query would take its rows off their nodes", source.Name).
			WithDetail("%s", why).WithHint("Aggregate it first, by window and with functions such as count, sum, avg, min or max. A model with GROUP BY can stay on the nodes with placement = 'edge', and a sink with the option nodes."))
	}
}

// singlesOut says so if most groups of a sample hold one row, and otherwise returns "".
func (l *lowering) singlesOut(fragment *plan.Plan) string {
	if l.Observer == nil || triable(fragment) == 1 {
		return ""
	}
	last := len(fragment.Nodes) - 1
	t := pooled(l.Observer.Try([]*plan.Plan{upTo(fragment, last-1), fragment}), 2)
	if rows, groups := t.Outcomes[0].Rows, t.Outcomes[1].Rows; rows >= convincing && 4*groups > 3*rows {
		return fmt.Sprintf("In a sample, %d rows fall into %d groups, so most groups are one row.", rows, groups)
	}
	return ""
}

// revealing says how the partial results of an aggregate would amount to its rows, or returns "".
func revealing(source *catalog.Object, fragment *plan.Plan, g plan.Grouping) string {
	for _, call := range g.Calls {
		if call.Distinct {
			return fmt.Sprintf("The partial results of %s(DISTINCT ...) hold every value.", call.Name)
		}
		if call.Fold != nil && len(call.Order) > 0 || call.Fold == nil && udf.FindAggregate(call.Name, call.Signature).KeepsValues {
			return fmt.Sprintf("The partial results of %s hold every value.", call.Name)
		}
	}
	kept := map[int]bool{}
	for key := range g.Keys {
		for _, c := range origins(fragment, len(fragment.Nodes)-2, key) {
			kept[c] = true
		}
	}
	if at := source.EventTime; at != nil && kept[at.Column] {
		return fmt.Sprintf("Grouping by %s itself gives a group for each row. Group by a window of a second or more.", source.Fields[at.Column].Name)
	}
	for c := range source.Fields {
		if !kept[c] && source.NodeLabels[c] == "" && source.Connector.Metadata[c] == "" {
			return ""
		}
	}
	return "Grouping by all columns gives a group for each row."
}

// origins returns the columns of a chain's input from which a column of one of its operators is
// computed. A time that has been cut to a second or more comes from none.
func origins(chain *plan.Plan, operator, column int) (columns []int) {
	n := chain.Nodes[operator]
	var from []int
	switch {
	case n.Join != nil:
		// Only the passing side of a look-up is of the source.
		for _, c := range columnsOf(nil, n.Join.Then.Columns[column]) {
			left := len(chain.Nodes[n.From[0]].Fields)
			if n.Join.Sides[0].Passing && c < left {
				columns = append(columns, origins(chain, n.From[0], c)...)
			} else if n.Join.Sides[1].Passing && c >= left {
				columns = append(columns, origins(chain, n.From[1], c-left)...)
			}
		}
	case n.Read != nil && column < len(n.Read.Columns):
		return []int{n.Read.Columns[column]}
	case n.Read != nil:
	case n.Map != nil:
		if e := n.Map.Columns[column]; !cutsTime(e) {
			from = columnsOf(nil, e)
		}
	case column < len(chain.Nodes[n.From[0]].Fields):
		from = []int{column}
	case n.Window == nil:
		from = span(0, len(chain.Nodes[n.From[0]].Fields))
	case cmp.Or(n.Window.Step, n.Window.Slide) < time.Second.Microseconds():
		from = []int{n.Window.Time}
	}
	for _, c := range from {
		columns = append(columns, origins(chain, n.From[0], c)...)
	}
	return columns
}

// cutsTime reports whether an expression is a column of times, cut to a second or more.
func cutsTime(e *plan.Expr) bool {
	isTime := func(arg *plan.Expr) bool { return arg.Op == plan.OpColumn && arg.Type.Kind.IsTimestamp() }
	if e.Op == plan.OpCast {
		return e.Type.Kind == types.Date && isTime(e.Args[0])
	}
	if e.Op != plan.OpCall || len(e.Args) < 2 || e.Args[0].Op != plan.OpConstant || e.Args[0].Vector().IsNull(0) || !isTime(e.Args[1]) {
		return false
	}
	switch unit := e.Args[0].Vector(); e.Name {
	case "date_trunc":
		return slices.Contains([]string{"second", "minute", "hour", "day", "week", "month", "quarter", "year"}, strings.ToLower(string(unit.Bytes(0))))
	case "date_bin":
		width := types.DecodeSpan(unit.Bytes(0))
		return width.Days > 0 || width.Micros >= time.Second.Microseconds()
	}
	return false
}
