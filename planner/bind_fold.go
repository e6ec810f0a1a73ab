package planner

import (
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// anyAggregateOf is aggregateOf for a call that the statement makes, which may mean an aggregate of the catalog.
func (b *binder) anyAggregateOf(e *ast.Call, args []*plan.Expr) aggregateCall {
	if b.routines(e) == nil {
		return b.aggregateOf(e, args)
	}
	o, args := b.resolveRoutine(e, args, candidates(udf.Aggregates(e.Name), len(args), func(f *udf.Aggregate) ([]types.Kind, bool) { return f.Args, f.Variadic }))
	if o == nil {
		return b.aggregateOf(e, args)
	}
	call, known := b.folds[o.ID]
	if !known {
		r := o.Routine
		call.function = &udf.Aggregate{Name: o.Name, Args: r.Kinds(), Result: r.Result, Sequential: r.Fold.Combine.Name == "", Ordered: true}
		b.inside(e, o, nil, func() { call.fold = b.foldOf(r) })
		if b.folds == nil {
			b.folds = map[plan.ID]aggregateCall{}
		}
		b.folds[o.ID] = call
	}
	call.args = args
	return call
}

// foldOf binds the parts of an aggregate.
func (b *binder) foldOf(r *catalog.Routine) *plan.Fold {
	state := r.Fold.State.Type()
	f := &plan.Fold{Initial: plan.Null(state), Final: plan.Column(0, state)}
	if text := r.Fold.Initial; text != nil {
		v := column.NewVector(state)
		check(nowhere, v.AppendText([]byte(*text), b.Zone))
		f.Initial = plan.Constant(v)
	}
	requireState := func(role string, name catalog.FunctionName, e *plan.Expr) {
		if e.Type.Kind != state.Kind {
			refusef(nowhere, sqlerr.DatatypeMismatch, "return type of %s function %s is not %s", role, name.Name, state.Kind)
		}
	}
	f.Step, f.StrictStep = b.foldPart(r.Fold.Step, append([]types.Kind{state.Kind}, r.Kinds()...))
	requireState("transition", r.Fold.Step, f.Step)
	if f.StrictStep && r.Fold.Initial == nil && (len(r.Parameters) == 0 || r.Parameters[0].Kind != state.Kind) {
		refusef(nowhere, sqlerr.InvalidFunctionDefinition,
			"must not omit initial value when transition function is strict and transition type is not compatible with input type")
	}
	if r.Fold.Combine.Name != "" {
		f.Combine, f.StrictCombine = b.foldPart(r.Fold.Combine, []types.Kind{state.Kind, state.Kind})
		requireState("combine", r.Fold.Combine, f.Combine)
	}
	if r.Fold.Final.Name != "" {
		f.Final, _ = b.foldPart(r.Fold.Final, []types.Kind{state.Kind})
	}
	return f
}

// foldPart binds a call of a function over a column of each of some types.
func (b *binder) foldPart(name catalog.FunctionName, kinds []types.Kind) (part *plan.Expr, strict bool) {
	e, parameters := &ast.Call{Schema: name.Schema, Name: name.Name}, make([]catalog.Parameter, len(kinds))
	for i, k := range kinds {
		parameters[i].Kind, e.Args = k, append(e.Args, &ast.ColumnRef{Name: parameterName(i + 1)})
	}
	f := b.newFrame("", parameters, nil)
	c := exprContext{scope: f.scope, clause: "an aggregate"}
	var o *catalog.Object
	args := b.exprs(e.Args, c)
	if b.routines(e) != nil && !b.isAggregate(e) || e.Schema != "" {
		o, args = b.resolveFunction(e, c)
	}
	switch symbol := operatorNamed(e.Name); {
	case o != nil && (o.Routine.Set || o.Kind == catalog.Aggregate):
		refusef(nowhere, sqlerr.DatatypeMismatch, "%s %s does not give one value for each row", o.Kind, o.Name)
	case o != nil:
		part, strict = b.invoke(e, o, args, c), o.Routine.Strict
	case len(args) == 2 && (symbol == "greatest" || symbol == "least"):
		part, strict = b.function(e, symbol, args...), true
	case len(args) == 2 && symbol != "":
		part, strict = b.operator(e, symbol, args...), true
	default:
		part, strict = b.function(e, e.Name, args...), !slices.Contains([]string{"array_append", "array_prepend", "array_cat", "concat"}, e.Name)
	}
	if !standsAlone(part) {
		unsupported(nowhere, "an aggregate whose function "+e.Name+" has a query, or a result that does not follow from its arguments,", "Pass what it needs as an argument.")
	}
	return f.template(part), strict
}

// operatorNamed returns the operator behind one of PostgreSQL's functions such as float8pl, of which
// aggregates are often made, or "".
func operatorNamed(function string) string {
	for _, prefix := range []string{"int2", "int4", "int8", "float4", "float8", "numeric_", "interval_", "text_", "text"} {
		if word, ok := strings.CutPrefix(function, prefix); ok {
			return map[string]string{
				"pl": "+", "add": "+", "mi": "-", "sub": "-", "mul": "*", "div": "/", "cat": "||", "larger": "greatest", "smaller": "least",
			}[word]
		}
	}
	return ""
}
