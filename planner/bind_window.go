package planner

import (
	"slices"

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
	"tumble": "tumble(relation, time_column, size)",
	"hop":    "hop(relation, time_column, slide, size)",
}

// tableFunction binds tumble or hop.
func (b *binder) tableFunction(f *ast.TableFunction) relation {
	call, args := f.Call, f.Call.Args
	usage, known := windowUsage[call.Name]
	if !known {
		unsupported(call, "function "+call.Name+" in FROM", "The table functions are tumble and hop.")
	}
	misuse := func(at positioned) {
		refuse(at, sqlerr.New(sqlerr.UndefinedFunction, "wrong arguments for %s", call.Name).WithHint("Write %s.", usage))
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
	if hop := call.Name == "hop"; hop && len(args) != 3 || !hop && len(args) != 2 {
		misuse(call)
	}
	op := &window{time: scopeOf("", inputName, input.outputs).resolve(name(args[0]))}
	kind := b.fields[op.time].Type.Kind
	if !kind.IsTimestamp() {
		refusef(args[0], sqlerr.DatatypeMismatch, "the time column of %s must be a timestamp or timestamptz, not %s", call.Name, kind)
	}
	op.slide, op.size = b.duration(args[1], "a window's length"), b.duration(args[len(args)-1], "a window's length")
	if op.size/op.slide > maxOverlap {
		refusef(call, sqlerr.ProgramLimitExceeded, "a window's size may be at most %d times its slide", maxOverlap)
	}
	b.windowOptions(op, kind, call.Named)
	op.start, op.end = b.newColumn("window_start", kind.Type()), b.newColumn("window_end", kind.Type())
	// Bounds from an inner window give way to the new ones.
	outputs := slices.DeleteFunc(slices.Clone(input.outputs), func(o output) bool { return o.name == "window_start" || o.name == "window_end" })
	return relation{
		node:    b.newNode(op, []*node{input.node}, op.start, op.end),
		outputs: append(outputs, output{"window_start", op.start}, output{"window_end", op.end}),
	}
}

func (b *binder) windowOptions(op *window, kind types.Kind, options []ast.NamedArg) {
	for _, arg := range options {
		switch arg.Name {
		case "origin":
			v := b.constant(arg.Value, kind, "a window's origin")
			if v.IsNull(0) || types.IsInfinite(v.Ints[0]) {
				refusef(arg, sqlerr.InvalidParameterValue, "a window's origin must be a finite time")
			}
			op.origin = v.Ints[0] - plan.Floor(v.Ints[0], op.slide, 0)
		case "timezone":
			unsupported(arg, "a window that follows a time zone", "For a zone with a fixed offset, give a local midnight as origin =>.")
		default:
			refuse(arg, sqlerr.New(sqlerr.InvalidParameterValue, "unknown option %q", arg.Name).WithHint("The only valid option is origin."))
		}
	}
}

// duration returns a constant, positive interval in microseconds.
func (b *binder) duration(arg ast.Expr, what string) int64 {
	v := b.constant(arg, types.Interval, what)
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
