package flink

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/engines"
	"github.com/headwater-sql/headwater/engines/exchange"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// Each step is translated after its inputs. One that Flink cannot run, or that would gain nothing
// there, is left to the server, whose result then becomes a feed. The job is the step with the most work below it.

type compiler struct {
	*engine
	engines.Query
	best *relation
	// refusals has what keeps each step in the server.
	refusals map[*engines.Step]refusal
	tables   map[plan.ID]*table
	names    int
}

// relation is a step that has become a view in Flink.
type relation struct {
	step *engines.Step
	// name is that of the view, query gives it, and each of columns is one of its own.
	name, query string
	columns     map[int]value
	inputs      []*relation
	// One of table and fed is set for a leaf.
	table *table
	fed   bool

	appendOnly bool
	// ends is set if all that it reads comes to an end, and single if one worker gives all its rows.
	ends, single bool
	// work counts the sources that it reads itself, and its steps that keep state.
	work int
	// time is the column for which the view also has Flink's time attribute, or 0.
	time int
	// windows is set if it also has Flink's window_start and window_end.
	windows *windows
}

// refusal names what Flink cannot do as PostgreSQL would.
type refusal string

func refuse(format string, args ...any) { panic(refusal(fmt.Sprintf(format, args...))) }

// attempt returns what translate does, or else its refusal.
func attempt(translate func() *relation) (r *relation, why refusal) {
	defer func() {
		p := recover()
		if why, _ = p.(refusal); p != nil && why == "" {
			panic(p)
		}
	}()
	return translate(), ""
}

func (e *engine) Compile(q engines.Query) (*engines.Cut, error) {
	c := &compiler{engine: e, Query: q, refusals: map[*engines.Step]refusal{}, tables: map[plan.ID]*table{}}
	c.visit(q.Root)
	var notes []string
	for step, why := range c.refusals {
		notes = append(notes, fmt.Sprintf("The server runs %s, since Flink cannot take %s", step.Name, why))
	}
	if notes = slices.Compact(slices.Sorted(slices.Values(notes))); c.best == nil {
		return nil, sqlerr.Unsupported("running this query on Flink", "Use engine = 'native'.").
			WithDetail("%s.", cmp.Or(strings.Join(notes, ". "), "It has no join, aggregate or ranking, and no source that Flink can read by itself"))
	}
	cut := c.program(c.best)
	cut.Notes = notes
	return cut, nil
}

// visit returns a step as Flink has it, or nil if Flink cannot even be fed its rows.
func (c *compiler) visit(step *engines.Step) *relation {
	var inputs []*relation
	for _, input := range step.Inputs {
		inputs = append(inputs, c.visit(input))
	}
	keepsState := step.Aggregate != nil || step.Join != nil || step.Top != nil
	gains := keepsState || step.Scan != nil && c.Direct || slices.ContainsFunc(inputs, func(in *relation) bool { return in != nil && !in.fed })
	if gains && !slices.Contains(inputs, nil) {
		r, why := attempt(func() *relation { return c.translate(step, inputs) })
		if r != nil {
			if keepsState {
				r.work++
			}
			if len(step.Columns) > 0 && (r.appendOnly || !c.OnClose) && (c.best == nil || r.work >= c.best.work) {
				c.best = r
			}
			return r
		}
		c.refusals[step] = why
	}
	r, why := attempt(func() *relation { return c.feed(step) })
	if r == nil && c.refusals[step] == "" && step != c.Root {
		c.refusals[step] = why
	}
	return r
}

func (c *compiler) translate(step *engines.Step, inputs []*relation) *relation {
	r := &relation{step: step, inputs: inputs, appendOnly: true, ends: true}
	for _, in := range inputs {
		r.work, r.appendOnly, r.ends = r.work+in.work, r.appendOnly && in.appendOnly, r.ends && in.ends
	}
	switch {
	case step.Scan != nil:
		c.scan(r, step.Scan)
	case step.Map != nil:
		c.mapRows(r, inputs[0], step.Map)
	case step.Window != nil:
		c.window(r, inputs[0], step.Window)
	case step.Aggregate != nil:
		c.aggregate(r, inputs[0], step.Aggregate)
	case step.Join != nil:
		c.join(r, step.Join)
	case step.Top != nil:
		c.top(r, inputs[0], step.Top)
	case step.Union != nil:
		c.union(r, step.Union)
	default:
		refuse("it")
	}
	if c.OnClose && !r.appendOnly {
		refuse("EMIT ON WINDOW CLOSE other than straight over the windows of a source that it reads by itself")
	}
	return r
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9_]+`)

// nameOf returns the name of a column in every view. Nothing of the user's text is in it but letters and digits.
// No other name ends in an underscore and a number.
func (c *compiler) nameOf(column int) string {
	stem := strings.TrimLeft(unsafeInName.ReplaceAllString(strings.ToLower(c.Fields[column].Name), "_"), "_0123456789")
	return fmt.Sprintf("%.24s_%d", cmp.Or(stem, "column"), column)
}

// selection makes a relation's columns those of its step. It returns the list that gives them from some
// values, and passes on the attributes of time that the relation has, from the view or alias called of.
func (c *compiler) selection(r *relation, values map[int]value, of string) string {
	var list []string
	r.columns = map[int]value{}
	for _, column := range r.step.Columns {
		v, name := values[column], c.nameOf(column)
		if r.columns[column] = (value{sql: name, typ: v.typ}); v.sql == name {
			list = append(list, name)
		} else {
			list = append(list, cast(v.sql, v.typ)+" AS "+name)
		}
	}
	if r.time != 0 {
		list = append(list, of+rowtime)
	}
	if r.windows != nil {
		list = append(list, of+"window_start", of+"window_end")
	}
	return "SELECT " + cmp.Or(strings.Join(list, ", "), "TRUE AS present")
}

// define gives a relation its query.
func (c *compiler) define(r *relation, parts ...string) {
	c.names++
	r.name, r.query = fmt.Sprint("step_", c.names), strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

// where returns the clause that keeps the rows which meet some conditions, and for which no value fails.
func where(conditions []string, evaluated ...value) string {
	for _, v := range evaluated {
		if v.fails != "" {
			conditions = append(slices.Clip(conditions), v.fails+" IS NOT TRUE")
		}
	}
	if len(conditions) == 0 {
		return ""
	}
	return "WHERE " + strings.Join(conditions, " AND ")
}

func (c *compiler) over(relations ...*relation) scope {
	s := scope{compiler: c, columns: map[int]value{}}
	for _, r := range relations {
		maps.Copy(s.columns, r.columns)
	}
	return s
}

// program returns the statements that write a relation to the exchange.
func (c *compiler) program(root *relation) *engines.Cut {
	place := c.exchange.Of(c.UID)
	cut := &engines.Cut{Root: root.step, AppendOnly: root.appendOnly, Results: place.ResultsOptions(), Ends: root.ends, Unsettled: place.Folder == ""}
	var inserts []string
	declared := map[*table]bool{}
	var declare func(r *relation)
	declare = func(r *relation) {
		for _, in := range r.inputs {
			declare(in)
		}
		switch feed := len(cut.Feeds); {
		case r.fed:
			statements, receipts := c.declareFeed(r, place, feed)
			cut.Program, inserts = append(cut.Program, statements...), append(inserts, receipts...)
			cut.Feeds, cut.FeedOptions = append(cut.Feeds, r.step), append(cut.FeedOptions, place.FeedOptions(feed))
		case r.table != nil && !declared[r.table]:
			cut.Program, declared[r.table] = append(cut.Program, r.table.statement), true
			cut.Unsettled = cut.Unsettled || !r.table.ends
		}
		cut.Program = append(cut.Program, "CREATE TEMPORARY VIEW "+r.name+" AS "+r.query)
	}
	declare(root)

	var fields, values []string
	for i, column := range root.step.Columns {
		v := root.columns[column]
		if v.typ.kind == types.Numeric { // as a number it would lose its trailing zeros
			v = v.as(sqlType{kind: types.Text}, cast(v.sql, sqlType{kind: types.Text}))
		}
		fields, values = append(fields, exchange.Column(i)+" "+v.typ.String()), append(values, v.sql)
	}
	format := "debezium-json"
	if root.appendOnly { // Flink refuses this format for a query that would take rows back
		format = "json"
	}
	insert := "INSERT INTO results SELECT " + strings.Join(values, ", ") + " FROM " + root.name
	if root.ends && place.Folder != "" {
		// A worker whose input ends commits its files without waiting for a checkpoint, and would write them
		// again after a failure. So the input never ends, and the runner ends the job.
		cut.Program = append(cut.Program, createTable("endless", fields, watching(place.Nothing(), "1 h")))
		insert += " UNION ALL SELECT * FROM endless"
	}
	inserts = append(inserts, insert)
	// The stored plan gives each operator the same name at every start, by which it finds its state.
	cut.Program = append(cut.Program, createTable("results", fields, writing(place.Results(), format)),
		"COMPILE AND EXECUTE PLAN "+option(c.stateOf(c.UID)+"/plan.json")+" FOR STATEMENT SET BEGIN "+strings.Join(inserts, "; ")+"; END")
	return cut
}
