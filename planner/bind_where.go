package planner

import (
	"slices"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/types"
)

func isNow(e *plan.Expr) bool {
	return e.Op == plan.OpCall && slices.Contains([]string{"now", "current_timestamp", "transaction_timestamp"}, e.Name)
}

// where binds a WHERE clause. In a continuous query, its comparisons with now()
// become the span of time in which each row is present.
func (b *binder) where(input *node, e ast.Expr, names scope) *node {
	condition := b.condition(e, exprContext{scope: names, clause: "WHERE", timed: true})
	if !b.continuous || !condition.Contains(isNow) {
		return b.filter(input, condition)
	}
	var plain, starts, ends []*plan.Expr
	for _, c := range conjuncts(nil, []*plan.Expr{condition}) {
		if !c.Contains(isNow) {
			plain = append(plain, c)
			continue
		}
		at, before, ok := b.solveForNow(c)
		if !ok {
			unsupported(e, "this use of now() in a continuous query",
				"Write ts > now() - INTERVAL '30 days', or another such comparison, joined to the rest by AND. The interval cannot be in months or years.")
		}
		if plain = append(plain, b.notNull(repeatable(e, at, 2))); before {
			ends = append(ends, at)
		} else {
			starts = append(starts, at)
		}
	}
	op := new(lifetime)
	if starts != nil {
		op.from = b.extreme("greatest", starts)
	}
	if ends != nil {
		op.until = b.extreme("least", ends)
	}
	return b.newNode(op, []*node{filtered(input, plain)})
}

func (b *binder) extreme(name string, times []*plan.Expr) *plan.Expr {
	if len(times) == 1 {
		return times[0]
	}
	return b.function(nowhere, name, times...)
}

// solveForNow restates a comparison as: now() is before, or else after, some time.
func (b *binder) solveForNow(c *plan.Expr) (at *plan.Expr, before, ok bool) {
	if c.Op != plan.OpCall || len(c.Args) != 2 || c.Name == "=" || mirrored[c.Name] == "" {
		return nil, false, false
	}
	moving, at, before := c.Args[0], c.Args[1], c.Name[0] == '<'
	if at.Contains(isNow) {
		moving, at, before = at, moving, !before
	}
	for !isNow(moving) {
		if !isCall(moving, "+") && !isCall(moving, "-") || moving.Args[1].Contains(isNow) || !isFixedSpan(moving.Args[1], at) {
			return nil, false, false
		}
		opposite := map[string]string{"+": "-", "-": "+"}[moving.Name]
		moving, at = moving.Args[0], b.operator(nowhere, opposite, at, moving.Args[1])
	}
	return at, before, !at.Contains(isNow) && at.Type.Kind == types.Timestamptz
}

// isFixedSpan reports whether an operand can change sides in a comparison with
// another: a constant interval without months can, and so can the time in
// now() - ts < interval.
func isFixedSpan(operand, other *plan.Expr) bool {
	if operand.Type.Kind == types.Timestamptz {
		operand = other
	}
	if operand.Op != plan.OpConstant || operand.Type.Kind != types.Interval {
		return false
	}
	return types.DecodeSpan(operand.Vector().Bytes(0)).Months == 0
}
