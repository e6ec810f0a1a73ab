package planner

import (
	"slices"
	"time"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

const (
	// maxOverlap bounds the windows that hold one row.
	maxOverlap = 10_000
	// maxWindow is a thousand years, which keeps the arithmetic far from overflow.
	maxWindow = 1000 * 366 * 86_400_000_000
)

var windowUsage = map[string]string{
	"tumble":   "tumble(relation, time_column, size)",
	"hop":      "hop(relation, time_column, slide, size)",
	"cumulate": "cumulate(relation, time_column, step, size)",
	"session":  "session(relation, time_column, gap, partition_by => column)",

	"resample":    "resample(relation, time_column, step, partition_by => column, fill => 'linear')",
	"profile":     "profile(relation) or profile(relation, time_column, size, partition_by => column)",
	"deduplicate": "deduplicate(relation, time_column, within, partition_by => column)",
}

// windowTable binds a function that takes a relation, such as tumble.
func (b *binder) windowTable(f *ast.TableFunction) relation {
	call, args := f.Call, f.Call.Args
	misuse := func(at positioned) {
		refuse(at, sqlerr.New(sqlerr.UndefinedFunction, "wrong arguments for %s", call.Name).WithHint("Write %s.", windowUsage[call.Name]))
	}
	name := func(arg ast.Expr) *ast.ColumnRef {
		ref, ok := arg.(*ast.ColumnRef)
		if !ok {
			misuse(arg)
		}
		return ref
	}
	var input relation
	inputName := ""
	if f.Input != nil {
		input = b.typedQuery(f.Input)
	} else if len(args) > 0 {
		ref := name(args[0])
		input, inputName, args = b.relation(ast.Name{Pos: ref.Pos, Schema: ref.Relation, Name: ref.Name}), ref.Name, args[1:]
	}
	names := scopeOf("", inputName, input.outputs)
	if call.Name == "profile" && input.node != nil && len(args) == 0 && !f.Ordinality {
		return b.profile(&preparation{Call: call, input: input, names: names})
	}
	if two := call.Name == "hop" || call.Name == "cumulate"; two && len(args) != 3 || !two && len(args) != 2 || f.Ordinality {
		misuse(call)
	}
	at := names.resolve(name(args[0]))
	if kind := b.fields[at].Type.Kind; !kind.IsTimestamp() {
		refusef(args[0], sqlerr.DatatypeMismatch, "the time column of %s must be a timestamp or timestamptz, not %s", call.Name, kind)
	}
	switch p := (&preparation{Call: call, input: input, names: names, time: at}); call.Name {
	case "resample":
		p.span = b.duration(args[1], "the step of resample")
		return b.resample(p)
	case "profile":
		p.span = b.duration(args[1], "a window's length")
		return b.profile(p)
	case "deduplicate":
		p.span = b.duration(args[1], "the time bound of deduplicate")
		return b.deduplicate(p)
	}
	first, last := b.duration(args[1], "a window's length"), b.duration(args[len(args)-1], "a window's length")
	if last/first > maxOverlap && !b.Describing {
		refusef(call, sqlerr.ProgramLimitExceeded, "a window's size may be at most %d times its slide or step", maxOverlap)
	}
	var n *node
	var bounds []columnID
	switch op := (&window{time: at, slide: first, size: last}); call.Name {
	case "session":
		n, bounds = b.sessions(input.node, at, first, call.Named, names)
	case "cumulate":
		if op.slide, op.step = last, first; last%first != 0 && !b.Describing {
			refusef(call, sqlerr.InvalidParameterValue, "the size of cumulate must be a multiple of its step")
		}
		fallthrough
	default:
		n, bounds = b.gridWindows(input.node, op, call.Named)
	}
	// Bounds from an inner window give way to the new ones.
	outputs := slices.DeleteFunc(slices.Clone(input.outputs), func(o output) bool { return slices.Contains(boundNames, o.name) })
	return relation{node: n, outputs: append(outputs, output{boundNames[0], bounds[0]}, output{boundNames[1], bounds[1]})}
}

var boundNames = []string{"window_start", "window_end"}

func (b *binder) newBounds(at columnID) (start, end columnID) {
	t := b.fields[at].Type.Kind.Type()
	return b.newColumn(boundNames[0], t), b.newColumn(boundNames[1], t)
}

func (b *binder) sessions(input *node, at columnID, gap int64, options []ast.NamedArg, names scope) (*node, []columnID) {
	op := &over{order: []sortKey{{column: b.ref(at)}}, gap: gap}
	for _, arg := range options {
		if arg.Name != "partition_by" {
			refuse(arg, sqlerr.Invalid("unknown option %q", arg.Name).WithHint("The only valid option is partition_by."))
		}
		key := b.typed(b.expr(arg.Value, exprContext{scope: names, clause: "partition_by"}))
		requireComparable(arg, key)
		op.partition = append(op.partition, key)
	}
	op.start, op.end = b.newBounds(at)
	return b.newNode(op, []*node{b.filter(input, b.notNull(b.ref(at)))}, op.start, op.end), []columnID{op.start, op.end}
}

// gridWindows adds windows that start at regular times. Those in a time zone are
// made on its local clock and converted back, so that a day may have 23 or 25 hours.
func (b *binder) gridWindows(input *node, op *window, options []ast.NamedArg) (*node, []columnID) {
	var origin ast.Expr
	var zone *plan.Expr
	for _, arg := range options {
		switch refuseParameter(arg.Value, "a window's "+arg.Name); arg.Name {
		case "origin":
			origin = arg.Value
		case "timezone":
			zone = b.windowZone(arg, op)
		default:
			refuse(arg, sqlerr.Invalid("unknown option %q", arg.Name).WithHint("Valid options are: origin, timezone."))
		}
	}
	instants := op.time
	if zone != nil {
		var ids []columnID
		input, ids = b.project(input, []string{"local time"}, []*plan.Expr{b.function(nowhere, "timezone", zone, b.ref(instants))})
		op.time = ids[0]
	}
	if origin != nil {
		v := b.constant(origin, b.fields[op.time].Type.Kind, "a window's origin")
		if v.IsNull(0) || types.IsInfinite(v.Ints[0]) {
			refusef(origin, sqlerr.InvalidParameterValue, "a window's origin must be a finite time")
		}
		op.origin = v.Ints[0] - plan.Floor(v.Ints[0], op.slide, 0)
	}
	op.start, op.end = b.newBounds(op.time)
	n := b.newNode(op, []*node{input}, op.start, op.end)
	if op.time == instants {
		return n, []columnID{op.start, op.end}
	}
	return b.project(n, boundNames, []*plan.Expr{b.function(nowhere, "timezone", zone, b.ref(op.start)), b.function(nowhere, "timezone", zone, b.ref(op.end))})
}

// windowZone returns the zone on whose clock to make windows. Windows that fit
// evenly into an hour lie the same on every day, so for them it only moves the
// origin, and returns nil: the hour that autumn repeats is then two hours.
func (b *binder) windowZone(arg ast.NamedArg, op *window) *plan.Expr {
	const hour = 3_600_000_000
	name := b.constant(arg.Value, types.Text, "a window's time zone")
	if name.IsNull(0) || b.fields[op.time].Type.Kind != types.Timestamptz {
		refusef(arg, sqlerr.InvalidParameterValue, "timezone needs the name of a zone, and a time column of type timestamptz")
	}
	zone, err := types.FindZone(name.Bytes(0))
	check(arg, err)
	if hour%op.slide != 0 {
		return plan.Constant(name)
	}
	_, seconds := time.Date(2025, time.January, 1, 0, 0, 0, 0, zone).Zone()
	op.origin = -int64(seconds) * 1_000_000 % op.slide
	return nil
}

// duration returns a constant, positive interval in microseconds.
func (b *binder) duration(arg ast.Expr, what string) int64 {
	v := b.constant(arg, types.Interval, what)
	if v.IsNull(0) && b.Describing {
		return 1 // a parameter, whose value has no bearing on any type
	}
	if v.IsNull(0) {
		refusef(arg, sqlerr.NullValueNotAllowed, "%s must be a constant that is not NULL", what)
	}
	span := types.DecodeSpan(v.Bytes(0))
	if span.Months != 0 {
		unsupported(arg, what+" in months or years", "Their length varies. Use days, or GROUP BY date_trunc('month', ts).")
	}
	micros, ok := span.Fixed()
	if !ok || micros <= 0 || micros > maxWindow {
		refusef(arg, sqlerr.InvalidParameterValue, "%s must be greater than zero, and at most 1000 years", what)
	}
	return micros
}
