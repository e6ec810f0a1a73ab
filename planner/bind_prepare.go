package planner

import (
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// The bounds on the gaps that resample fills, in steps.
const (
	defaultGapSteps = 100
	maxGapSteps     = 10_000
)

// preparation is a call of a table function that takes a relation, a time and a duration.
type preparation struct {
	*ast.Call
	input relation
	names scope
	time  columnID
	span  int64
	// partition has the columns that partition_by names, and options the other named arguments.
	partition []columnID
	options   map[string]ast.NamedArg
}

// readOptions takes the named arguments. valid lists those other than partition_by.
func (p *preparation) readOptions(b *binder, valid ...string) {
	p.options = map[string]ast.NamedArg{}
	for _, arg := range p.Named {
		_, repeated := p.options[arg.Name]
		ref, isColumn := arg.Value.(*ast.ColumnRef)
		switch {
		case arg.Name == "partition_by" && !isColumn:
			refuse(arg, sqlerr.Invalid("partition_by of %s must name a column", p.Name).
				WithHint("Repeat partition_by for each column. Compute any other key in a query, and pass that as the relation."))
		case arg.Name == "partition_by":
			id := p.names.resolve(ref)
			if requireComparable(arg, b.ref(id)); !slices.Contains(p.partition, id) {
				p.partition = append(p.partition, id)
			}
		case !slices.Contains(valid, arg.Name):
			refuse(arg, sqlerr.Invalid("unknown option %q", arg.Name).
				WithHint("Valid options are: %s.", strings.Join(slices.Sorted(slices.Values(append(valid, "partition_by"))), ", ")))
		case repeated:
			refusef(arg, sqlerr.SyntaxError, "argument name %q used more than once", arg.Name)
		default:
			p.options[arg.Name] = arg
		}
	}
	if slices.Contains(p.partition, p.time) {
		refusef(p, sqlerr.InvalidParameterValue, "the time column of %s cannot be in partition_by", p.Name)
	}
}

// choice returns an option that must be one of some words. The first is the default.
func (p *preparation) choice(b *binder, name string, words ...string) string {
	arg, given := p.options[name]
	if !given {
		return words[0]
	}
	word := strings.ToLower(b.text(arg.Value, "option "+name))
	if !slices.Contains(words, word) {
		refusef(arg, sqlerr.InvalidParameterValue, "invalid value %q for option %q: it must be one of: %s", word, name, strings.Join(words, ", "))
	}
	return word
}

// inOrder returns a step that takes the rows of each partition in order of time.
func (p *preparation) inOrder(b *binder, m machine) *over {
	op := &over{order: []sortKey{{column: b.ref(p.time)}}, machine: m}
	for _, id := range p.partition {
		op.partition = append(op.partition, b.ref(id))
	}
	return op
}

// deduplicate binds deduplicate(relation, time, within, partition_by => column).
func (b *binder) deduplicate(p *preparation) relation {
	if p.readOptions(b); p.partition == nil {
		for _, o := range p.input.outputs {
			if o.id != p.time {
				requireComparable(p, b.ref(o.id))
				p.partition = append(p.partition, o.id)
			}
		}
	}
	timed := b.filter(p.input.node, b.notNull(b.ref(p.time)))
	return relation{node: b.newNode(p.inOrder(b, deduplication{p.Pos, p.span}), []*node{timed}), outputs: p.input.outputs}
}

type deduplication struct {
	ast.Pos
	within int64
}

func (deduplication) name() string               { return "deduplicate" }
func (deduplication) expressions() []**plan.Expr { return nil }
func (d deduplication) clone() machine           { return d }
func (deduplication) prune(func(columnID) bool)  {}

func (d deduplication) lower(_ *lowering, q *sequencing) {
	q.Deduplicate = &plan.Deduplicate{Within: d.within}
}

// resample binds resample(relation, time, step, partition_by => column, fill => 'linear').
func (b *binder) resample(p *preparation) relation {
	p.readOptions(b, "fill", "max_gap", "origin")
	grid := plan.Resample{Step: p.span, MaxGap: min(p.span, maxWindow/defaultGapSteps) * defaultGapSteps}
	if arg, given := p.options["max_gap"]; given {
		if grid.MaxGap = b.duration(arg.Value, "max_gap"); grid.MaxGap/grid.Step > maxGapSteps && !b.Describing {
			refusef(arg, sqlerr.ProgramLimitExceeded, "max_gap may be at most %d times the step of resample", maxGapSteps)
		}
	}
	timeType := b.fields[p.time].Type.Kind
	if arg, given := p.options["origin"]; given {
		refuseParameter(arg.Value, "the origin of resample")
		v := b.constant(arg.Value, timeType, "the origin of resample")
		if v.IsNull(0) || types.IsInfinite(v.Ints[0]) {
			refusef(arg, sqlerr.InvalidParameterValue, "the origin of resample must be a finite time")
		}
		grid.Origin = v.Ints[0] - plan.Floor(v.Ints[0], grid.Step, 0)
	}
	m := &resampling{Pos: p.Pos, grid: grid, fill: p.choice(b, "fill", "previous", "linear", "none")}
	outputs, ids := slices.Clone(p.input.outputs), slices.Clone(p.partition)
	for i, o := range outputs {
		value := b.ref(o.id)
		switch {
		case slices.Contains(p.partition, o.id):
			continue
		case o.id == p.time:
			m.time = b.newColumn(o.name, timeType.Type())
			outputs[i].id = m.time
		default:
			if m.fill == "linear" && value.Type.Kind.IsNumber() {
				value = b.convert(value, types.Float8.Type(), udf.Implicit)
			}
			outputs[i].id = b.newColumn(o.name, value.Type)
			m.values = append(m.values, computed{id: outputs[i].id, expr: value})
		}
		ids = append(ids, outputs[i].id)
	}
	n := b.newNode(p.inOrder(b, m), []*node{b.filter(p.input.node, b.function(nowhere, "isfinite", b.ref(p.time)))})
	n.columns = ids
	return relation{node: n, outputs: outputs}
}

type resampling struct {
	ast.Pos
	grid   plan.Resample
	fill   string
	time   columnID
	values []computed
}

func (*resampling) name() string                 { return "resample" }
func (r *resampling) expressions() []**plan.Expr { return (&project{computed: r.values}).expressions() }

func (r *resampling) clone() machine {
	c := *r
	c.values = slices.Clone(r.values)
	return &c
}

func (r *resampling) prune(unneeded func(columnID) bool) {
	r.values = slices.DeleteFunc(r.values, func(c computed) bool { return unneeded(c.id) })
}

func (r *resampling) lower(l *lowering, q *sequencing) {
	q.Resample, q.keysOnly, q.added = new(r.grid), true, []columnID{r.time}
	for _, c := range r.values {
		filled := plan.Filled{Column: q.columns.place(c.expr), Reach: r.grid.MaxGap}
		if r.fill == "none" {
			filled.Reach = min(r.grid.Step-1, r.grid.MaxGap)
		} else if r.fill == "linear" && c.expr.Type.Kind == types.Float8 {
			filled.Linear, filled.Reach = true, 0
		}
		q.Resample.Columns, q.added = append(q.Resample.Columns, filled), append(q.added, c.id)
	}
	if len(q.clock) > 0 {
		q.times[r.time] = plan.Time{Clock: q.clock.Then(plan.Step{Shift: -r.grid.MaxGap}), Base: l.newBase()}
	}
}
