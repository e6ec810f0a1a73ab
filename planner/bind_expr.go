package planner

import (
	"slices"
	"strconv"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// exprContext is where an expression stands.
type exprContext struct {
	scope
	// clause names the place in messages.
	clause string
	// grouping collects aggregate calls. It is nil where they are not allowed.
	grouping *aggregate
	// late collects window functions and table functions, where they are allowed.
	late *lateCalls
	// timed allows now() in a continuous query.
	timed bool
	// navigator is set in the DEFINE and MEASURES of MATCH_RECOGNIZE.
	navigator *navigator
}

// maxRepeated bounds the expression that shorthand such as IN may expand to.
const maxRepeated = 1 << 20

func (b *binder) expr(e ast.Expr, c exprContext) *plan.Expr {
	b.spend(1, b.exprEffort)
	if c.navigator != nil {
		if bound := c.navigator.bind(e, c); bound != nil {
			return bound
		}
	}
	switch e := e.(type) {
	case *ast.Literal:
		return b.at(e.Pos, b.literal(e))
	case *ast.Parameter:
		if b.frame != nil {
			return b.numbered(e, c)
		}
		return b.parameter(e)
	case *ast.ColumnRef:
		if star := b.rowNamed(e, c.scope); star != nil {
			return b.wholeRow(star, c.scope)
		}
		if oid := b.tableOID(e, c.scope); oid != nil {
			return oid
		}
		return b.column(e, c.scope, len(b.enclosing))
	case *ast.Operator:
		return b.operation(e, c)
	case *ast.Logic:
		return b.logic(e, c)
	case *ast.IsNull:
		return b.isNull(e, c)
	case *ast.IsDistinct:
		return b.isDistinct(e, c)
	case *ast.In:
		return b.in(e, c)
	case *ast.Case:
		return b.caseExpr(e, c)
	case *ast.Cast:
		return b.cast(e, c)
	case *ast.Call:
		return b.call(e, c)
	case *ast.SubqueryExpr:
		return b.subqueryExpr(e, c)
	case *ast.Quantified:
		return b.quantified(e, c)
	case *ast.Array:
		return b.array(e, c)
	case *ast.Subscript:
		return b.subscript(e, c)
	case *ast.GroupingCall:
		return b.groupingCall(e, c)
	case *ast.Star:
		return b.wholeRow(e, c.scope)
	case *ast.Row:
		return b.record(e, nil, b.rowEntries(e, c))
	case *ast.Field:
		return b.field(e, c)
	case *ast.Fields:
		unsupported(e, `row expansion via "*" here`, "Leave out the star, or name a field.")
	}
	refusef(e, sqlerr.SyntaxError, "DEFAULT is not allowed in this context")
	return nil
}

func (b *binder) exprs(list []ast.Expr, c exprContext) []*plan.Expr {
	bound := make([]*plan.Expr, len(list))
	for i, e := range list {
		bound[i] = b.expr(e, c)
	}
	return bound
}

func (b *binder) condition(e ast.Expr, c exprContext) *plan.Expr {
	return b.coerce(e, b.expr(e, c), types.Bool, c.clause)
}

// at remembers where an expression was written, for faults that show later.
func (b *binder) at(pos ast.Pos, e *plan.Expr) *plan.Expr {
	if e.Op == plan.OpColumn || e.Type.Kind == types.Unknown {
		b.positions[e] = pos
	}
	return e
}

func (b *binder) literal(e *ast.Literal) *plan.Expr {
	kind := types.Unknown
	switch e.Kind {
	case ast.NullLiteral:
		return plan.Null(kind.Type())
	case ast.BoolLiteral:
		kind = types.Bool
	case ast.NumberLiteral:
		kind = NumberKind(e.Text)
	}
	v := column.NewVector(kind.Type())
	check(e, v.AppendText([]byte(e.Text), b.Zone))
	return plan.Constant(v)
}

// NumberKind returns the type of a number as it is written in a statement.
func NumberKind(text string) types.Kind {
	switch n, err := strconv.ParseInt(text, 10, 64); {
	case err != nil:
		return types.Numeric
	case n == int64(int32(n)):
		return types.Int4
	}
	return types.Int8
}

// parameter binds $n as its value, or as a NULL while the statement is described.
func (b *binder) parameter(e *ast.Parameter) *plan.Expr {
	if b.continuous {
		unsupported(e, "a parameter in a continuous query", "Write the value into the statement.")
	}
	if b.open {
		return &plan.Expr{Op: plan.OpParameter, Type: b.Parameters[e.Number-1], Column: e.Number - 1}
	}
	if !b.Describing {
		if e.Number > len(b.Arguments) {
			refusef(e, sqlerr.UndefinedParameter, "there is no parameter $%d", e.Number)
		}
		return b.argument(plan.Constant(b.Arguments[e.Number-1]))
	}
	for len(b.Parameters) < e.Number {
		b.Parameters = append(b.Parameters, types.Type{})
	}
	null := plan.Null(b.Parameters[e.Number-1])
	if null.Type.Kind == types.Unknown {
		b.parameters[null] = e.Number
	}
	return null
}

func (b *binder) boolean(op plan.Op, args ...*plan.Expr) *plan.Expr {
	return b.fold(&plan.Expr{Op: op, Type: types.Bool.Type(), Args: args})
}

func (b *binder) notNull(e *plan.Expr) *plan.Expr {
	return b.boolean(plan.OpNot, b.boolean(plan.OpIsNull, e))
}

// when is CASE WHEN condition THEN yes ELSE no END.
func when(condition, yes, no *plan.Expr) *plan.Expr {
	return &plan.Expr{Op: plan.OpCase, Type: yes.Type, Args: []*plan.Expr{condition, yes, no}}
}

// integer is a constant of an integer kind.
func integer(kind types.Kind, n int64) *plan.Expr {
	v := column.NewVector(kind.Type())
	v.AppendInt(n)
	return plan.Constant(v)
}

func microseconds(n int64) *plan.Expr {
	v := column.NewVector(types.Interval.Type())
	v.AppendBytes(types.Span{Micros: n}.Encode(nil))
	return plan.Constant(v)
}

func truth(value bool) *plan.Expr {
	v := column.NewVector(types.Bool.Type())
	v.AppendBool(value)
	return plan.Constant(v)
}

func (b *binder) operation(e *ast.Operator, c exprContext) *plan.Expr {
	if e.Left == nil {
		return b.operator(e, e.Symbol, b.expr(e.Right, c))
	}
	if slices.Contains(comparisons, e.Symbol) {
		if lefts, rights := b.rowPairs(e, e.Left, e.Right, c); lefts != nil {
			return b.compareRows(e, lefts, rights)
		}
	}
	return b.operator(e, e.Symbol, b.expr(e.Left, c), b.expr(e.Right, c))
}

func (b *binder) logic(e *ast.Logic, c exprContext) *plan.Expr {
	op, word := plan.OpNot, "NOT"
	switch e.Op {
	case ast.And:
		op, word = plan.OpAnd, "AND"
	case ast.Or:
		op, word = plan.OpOr, "OR"
	}
	args := make([]*plan.Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = b.coerce(arg, b.expr(arg, c), types.Bool, word)
	}
	return b.boolean(op, args...)
}

// repeatable checks that an operand may be computed several times over.
func repeatable(at positioned, e *plan.Expr, times int) *plan.Expr {
	if limit := maxRepeated / times; size(e, limit) >= limit {
		refusef(at, sqlerr.StatementTooComplex, "the expression is too large")
	}
	if e.Contains(isPerCall) {
		refuseRepeatedDraw(at)
	}
	return e
}

func refuseRepeatedDraw(at positioned) {
	unsupported(at, "using one result of a function such as random() in several places", "Store the values in a table first, or compute them in a derived table that is read once.")
}

func (b *binder) isDistinct(e *ast.IsDistinct, c exprContext) *plan.Expr {
	lefts, rights := b.rowPairs(e, e.Left, e.Right, c)
	if lefts == nil {
		return b.differ(e, b.expr(e.Left, c), b.expr(e.Right, c))
	}
	for i := range lefts {
		lefts[i] = b.differ(e, lefts[i], rights[i])
	}
	if len(lefts) == 1 {
		return lefts[0]
	}
	return b.boolean(plan.OpOr, lefts...)
}

func (b *binder) differ(e *ast.IsDistinct, left, right *plan.Expr) *plan.Expr {
	left, right = repeatable(e, left, 2), repeatable(e, right, 2)
	differ := b.operator(e, "<>", left, right)
	oneNull := b.operator(e, "<>", b.boolean(plan.OpIsNull, b.typed(left)), b.boolean(plan.OpIsNull, b.typed(right)))
	return b.boolean(plan.OpCoalesce, differ, oneNull)
}

func (b *binder) in(e *ast.In, c exprContext) *plan.Expr {
	arg, list := repeatable(e, b.expr(e.Arg, c), len(e.List)), b.exprs(e.List, c)
	b.unifyList(e, arg, list)
	for i, item := range list {
		if arg.Type.Kind.IsReg() && item.Type.Kind == types.Unknown { // a name, where = would read an OID
			item = b.convert(item, arg.Type, udf.Implicit)
		}
		list[i] = b.operator(e, "=", arg, item)
	}
	if len(list) == 1 {
		return list[0]
	}
	return b.boolean(plan.OpOr, list...)
}

// unifyList gives the items of IN that read no column their common type with the argument, if there
// are several, as PostgreSQL does. That changes the outcome only for a real, which = would compare
// as a double, and for a char(n), whose padding counts as text.
func (b *binder) unifyList(at positioned, arg *plan.Expr, list []*plan.Expr) {
	if kind := arg.Type.Kind; kind != types.Float4 && kind != types.Bpchar {
		return
	}
	var places []int
	all := []*plan.Expr{arg}
	for i, item := range list {
		if kind := item.Type.Kind; readsOnly(item, nil) {
			if kind != types.Unknown && category(kind) != category(arg.Type.Kind) {
				return
			}
			places, all = append(places, i), append(all, item)
		}
	}
	if len(places) < 2 {
		return
	}
	b.unify(at, "IN", all)
	for n, i := range places {
		list[i] = all[n+1]
	}
}

func (b *binder) caseExpr(e *ast.Case, c exprContext) *plan.Expr {
	var conditions []*plan.Expr
	results := []*plan.Expr{plan.Null(types.Type{})} // ELSE has the first say in the type
	for _, when := range e.Whens {
		conditions = append(conditions, b.coerce(when.Condition, b.expr(when.Condition, c), types.Bool, "CASE/WHEN"))
		results = append(results, b.expr(when.Result, c))
	}
	if e.Else != nil {
		results[0] = b.expr(e.Else, c)
	}
	bound := &plan.Expr{Op: plan.OpCase, Type: b.unify(e, "CASE", results)}
	for i, condition := range conditions {
		bound.Args = append(bound.Args, condition, results[i+1])
	}
	bound.Args = append(bound.Args, results[0])
	return b.fold(bound)
}

func (b *binder) cast(e *ast.Cast, c exprContext) *plan.Expr {
	to := resolveType(e.Type)
	if array, ok := e.Arg.(*ast.Array); ok && to.Kind.IsArray() {
		return b.castArray(array, e.Type, c)
	}
	arg := b.expr(e.Arg, c)
	if to.Kind == arg.Type.Kind && (to.Kind == types.Model || to.Kind.Element() == types.Record) {
		return arg
	}
	cast := b.convert(arg, to, udf.Explicit)
	if cast == nil {
		refusef(e, sqlerr.CannotCoerce, "cannot cast type %s to %s", arg.Type.Kind, to.Kind)
	}
	return cast
}
