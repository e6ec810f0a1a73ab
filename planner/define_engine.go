package planner

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/engines"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

const automatic = "auto"

func (d definition) engine(stmt *ast.CreateEngine) *catalog.Object {
	d.requireAdmin()
	if d.Name == engines.NativeName || d.Name == automatic {
		refusef(stmt.Name, sqlerr.InvalidObjectDefinition, "an engine cannot be named %q, which the option engine has a meaning for", d.Name)
	}
	_, _, err := engines.New(d.host, d.given)
	check(nowhere, err)
	d.EngineOptions = maps.Clone(d.given)
	return d.Object
}

// draft is a view's query as another engine would share it with the server.
type draft struct {
	*engines.Cut
	exporter
	relation relation
	root     *node
	job      *plan.Job
}

// draft has an engine compile a view, and is empty if that takes nothing from the server. It binds
// the query anew, since the rewrites for another engine are of no use to the server.
func (d definition) draft(stmt *ast.CreateView, offer Offer, wish engineWish) (_ draft, err error) {
	defer catch(&err)
	switch {
	case offer.Object == nil:
	case d.FromNow || d.ttl > 0 || d.lookups || d.longDuration("retain") > 0:
		unsupported(nowhere, "backfill = false, state_ttl, lookup or retain on another engine", "Use engine = 'native'.")
	case d.Plan.Noise != nil:
		unsupported(nowhere, "a noisy count or sum in a view on another engine", "Add the noise in a native view over it.")
	}
	r := d.typedQuery(stmt.Query)
	r.outputs = renamed(stmt.Name, d.Name, r.outputs, stmt.Columns)
	root := d.splitAggregates(d.rewrite(r))
	pruneColumns(root, r.ids())
	x, uid := exporter{d.binder, map[*engines.Step]*node{}}, strings.ToLower(rand.Text())
	cut, err := offer.Compile(engines.Query{Root: x.export(root), Fields: d.fields, Zone: d.Zone, OnClose: d.onClose, Direct: wish.direct, UID: uid})
	if check(nowhere, err); cut == nil {
		return draft{}, nil
	}
	if d.onClose && !staysAppendOnly(root, x.nodes[cut.Root]) {
		refuse(nowhere, sqlerr.Unsupported("EMIT ON WINDOW CLOSE above what another engine runs", "Leave EMIT out, or use engine = 'native'.").
			WithDetail("No watermark comes back from an engine. %s.", strings.Join(cut.Notes, ". ")))
	}
	return draft{cut, x, r, root, &plan.Job{
		Engine: offer.Object.ID, UID: uid, Program: cut.Program, Reads: readDirectly(cut.Root, cut.Feeds),
		Ends: cut.Ends, Unsettled: cut.Unsettled, Notes: cut.Notes, Budget: wish.budget, Rate: wish.rate,
	}}, nil
}

// adopt gives a view the job of a draft, with its parts, and the plan that is left to the server.
func (d definition) adopt(x draft) {
	top := x.nodes[x.Root]
	results := d.part(catalog.Source, "results", top, x.Results)
	results.ID, results.Connector.Changes = catalog.GivenID, !x.AppendOnly
	parts, onClose := []*catalog.Object{results}, d.onClose
	defer func() { d.onClose = onClose }()
	d.onClose = false // what is fed, and what comes back, is append-only as it is
	for i, step := range x.Feeds {
		n := x.nodes[step]
		feed, rows := d.part(catalog.Sink, fmt.Sprint("feed ", i+1), n, x.FeedOptions[i]), relation{node: n}
		for _, id := range n.columns {
			rows.outputs = append(rows.outputs, output{name: d.fields[id].Name, id: id})
		}
		feed.Plan = d.lower(n, rows)
		d.TuneFeed(feed)
		parts = append(parts, feed)
	}
	d.Catalog = d.Catalog.With(results)
	top.op, top.inputs = &scan{object: results, fields: top.columns}, nil
	d.Plan = d.lower(x.root, x.relation)
	d.Job, d.NewParts = x.job, parts
}

// readDirectly returns the sources that an engine reads by itself for one of its steps.
func readDirectly(step *engines.Step, feeds []*engines.Step) (sources []plan.ID) {
	if slices.Contains(feeds, step) {
		return nil
	}
	if step.Scan != nil {
		return []plan.ID{step.Scan.Source}
	}
	for _, input := range step.Inputs {
		sources = append(sources, readDirectly(input, feeds)...)
	}
	return sources
}

// staysAppendOnly reports whether all steps from n down to top take each row by itself.
func staysAppendOnly(n, top *node) bool {
	switch n.op.(type) {
	case *filter, *project, *window, *expand, *predict:
		return n == top || staysAppendOnly(n.inputs[0], top)
	}
	return n == top
}

// part returns the source or sink by which a step's rows cross from or to the view's engine.
func (d definition) part(kind catalog.Kind, role string, n *node, options map[string]string) *catalog.Object {
	name := fmt.Sprintf("%s (%s)", d.Name, role)
	o := &catalog.Object{
		Kind: kind, Name: name, Part: true, Schema: catalog.SystemSchemaID, Owner: catalog.RootID,
		Connector: &catalog.Connector{Options: options, Name: rand.Text(), Zone: time.UTC.String(), Created: time.Now(), UID: rand.Text()},
	}
	for _, id := range n.columns {
		o.Fields = append(o.Fields, types.Field{Name: d.fields[id].Name, Type: d.fields[id].Type})
	}
	return o
}

// ExplainJob draws what another engine runs for a view, and what the server feeds it. named gives a
// plan with the names that its inputs have now.
func (p *Planner) ExplainJob(view *catalog.Object, named func(*plan.Plan) *plan.Plan) []string {
	if view.Job == nil {
		return nil
	}
	lines := []string{fmt.Sprintf("Job on engine %s, which gives the results", p.Catalog.Label(p.Catalog.Get(view.Job.Engine)))}
	for _, statement := range view.Job.Program {
		lines = append(lines, "  "+statement)
	}
	parts := view.NewParts
	for _, id := range view.Job.Parts {
		parts = append(slices.Clip(parts), p.Catalog.Get(id))
	}
	for i, feed := range parts[1:] {
		drawn := p.Explain(named(feed.Plan), true, nil)
		drawn[0] = fmt.Sprintf("Feed %d, in the %s", i+1, strings.ToLower(drawn[0]))
		lines = append(lines, drawn...)
	}
	return append(lines, view.Job.Notes...)
}

// ExplainEngine returns lines about how a view came by its engine, and what that costs in latency.
func ExplainEngine(view *catalog.Object) (lines []string) {
	if c := view.Choice; c.Action != "" {
		lines = append(lines, fmt.Sprintf("Choice: %s: %s", c.Action, c.Reason))
	}
	if view.Job != nil && view.Job.Way != "" {
		lines = append(lines, "Slowest way, when it was planned: "+view.Job.Way)
	}
	return lines
}
