package planner

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/parser"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// Move is the plan for a view that has outgrown the server.
type Move struct {
	// View is to take its place.
	View *catalog.Object
	// Obstacle, unless it is empty, says why the two might differ in their rows.
	Obstacle string
	// Instead and Beside are what its owner could run: to replace it, and to make a second view.
	Instead, Beside string
}

// statementOf parses the definition of a materialized view.
func statementOf(at positioned, view *catalog.Object) *ast.CreateView {
	parse := parser.Parse
	if view.MySQL {
		parse = parser.ParseMySQL
	}
	statements, err := parse(view.Definition)
	check(at, err)
	return statements[0].(*ast.CreateView)
}

// Move plans a view again, with its owner's rights and the names that it knew, for the cheapest other engine
// that can take a rate. The server is to feed that, since only the server reads a source exactly as the server does.
func (p *Planner) Move(view *catalog.Object, rate float64, host connectors.Host) (m Move, err error) {
	defer catch(&err)
	p.Zone, err = types.LoadZone(view.Plan.Zone)
	check(nowhere, err)
	p.Viewpoint, p.view, p.Replacing, p.leaving = catalog.Viewpoint{Role: view.Owner}, view, view.ID, true
	stmt := *statementOf(nowhere, view)
	stmt.Name, stmt.Columns = ast.Name{Schema: p.Catalog.Get(view.Schema).Name, Name: view.Name}, nil
	for _, f := range view.Fields {
		stmt.Columns = append(stmt.Columns, f.Name)
	}
	given := presentOptions(view, stmt.Options)
	given["expected_rate"] = strconv.FormatFloat(max(rate, 1), 'f', 0, 64)
	stmt.Options = maps.Clone(given)
	stmt.Options["direct"] = "false"
	m.Obstacle = p.obstacle(view)
	if m.View, err = p.Define(&stmt, host); err != nil {
		return m, err
	}
	if !slices.Equal(types.Of(m.View.Fields), types.Of(view.Fields)) {
		return m, sqlerr.New(sqlerr.ObjectNotInRequiredState, "what it reads has gained columns, which its query would now give")
	}
	engine := p.Catalog.Get(m.View.Job.Engine)
	if m.Obstacle == "" && m.View.Job.Unsettled {
		m.Obstacle = fmt.Sprintf("nothing tells when a job on engine %s has caught up", engine.Name)
	}
	given["engine"] = p.Catalog.Label(engine)
	m.Instead, m.Beside = spell("CREATE OR REPLACE", view.Name, &stmt, view, given), spell("CREATE", view.Name+"_on_"+engine.Name, &stmt, view, given)
	return m, nil
}

// presentOptions returns those of a view's statement, as ALTER has left them.
func presentOptions(view *catalog.Object, written ast.Options) ast.Options {
	given, t := maps.Clone(written), view.Tuning
	maps.DeleteFunc(given, func(name, _ string) bool { return slices.Contains(tuningOptions, name) })
	for name, length := range map[string]time.Duration{"max_latency": view.Delivery.MaxLatency, "checkpoint_interval": t.CheckpointInterval, "flush_interval": t.FlushInterval} {
		if length > 0 {
			given[name] = strconv.FormatFloat(inMilliseconds(length), 'f', -1, 64) + " ms"
		}
	}
	for name, n := range map[string]int{"batch_rows": t.BatchRows, "parallelism": t.Parallelism} {
		if n > 0 {
			given[name] = strconv.Itoa(n)
		}
	}
	return given
}

// obstacle says why a view that is built now might not get the rows that one has, or returns "".
func (p *Planner) obstacle(view *catalog.Object) string {
	for _, id := range view.Plan.Dependencies() {
		switch o := p.Catalog.Get(id); {
		case o.Kind == catalog.Model:
			return fmt.Sprintf("model %s would judge its old rows anew", o.Name)
		case o.Nodes != nil:
			return fmt.Sprintf("only the nodes know whether they still have all of source %s", o.Name)
		case o.Retain != nil || o.IsJournal():
			return fmt.Sprintf("%s forgets old rows", o.Name)
		case o.Kind == catalog.Source && o.Connector.Fleeting && !o.Stored():
			return fmt.Sprintf("the history of source %s cannot be read again", o.Name)
		}
	}
	if view.AppendOnly() || slices.ContainsFunc(view.Plan.Times, func(t plan.Time) bool { return len(t.Clock) > 0 }) {
		for _, o := range p.Catalog.Dependants(view.ID) {
			if o.Plan != nil {
				return fmt.Sprintf("%s %s may count on its watermark, or on its never taking a row back", o.Kind, o.Name)
			}
		}
	}
	return ""
}

func enclose(mark, text string) string {
	return mark + strings.ReplaceAll(text, mark, mark+mark) + mark
}

// spell writes a view's statement with another name and other options.
func spell(verb, name string, stmt *ast.CreateView, view *catalog.Object, given ast.Options) string {
	mark, query := `"`, parser.QueryText(view.Definition)
	if view.MySQL {
		mark, query = "`", "..."
	}
	var columns, list []string
	for _, c := range stmt.Columns {
		columns = append(columns, enclose(mark, c))
	}
	for _, option := range slices.Sorted(maps.Keys(given)) {
		list = append(list, option+" = "+enclose("'", given[option]))
	}
	return fmt.Sprintf("%s MATERIALIZED VIEW %s.%s (%s) WITH (%s) AS %s", verb, enclose(mark, stmt.Name.Schema), enclose(mark, name),
		strings.Join(columns, ", "), strings.Join(list, ", "), query)
}
