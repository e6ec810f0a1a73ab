package exec

import (
	"slices"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// Screen has the first filters on each way that the rows of an input take, in terms of the input's
// columns. A row that they stop on every way is dropped whatever its other columns hold, so a
// source need not decode those. An empty Screen stops nothing.
type Screen [][]*plan.Expr

// mostWays bounds a Screen, whose filters are computed once more by the plans.
const mostWays = 4

// ScreenOf returns the screen of one input of a plan.
func ScreenOf(p *plan.Plan, input int) (s Screen) {
	reads := func(node int) bool { return p.Nodes[node].Read != nil && p.Nodes[node].Read.Input == input }
	if reads(len(p.Nodes) - 1) {
		return nil
	}
	for _, n := range p.Nodes {
		if !slices.ContainsFunc(n.From, reads) {
			continue
		}
		if n.Map == nil || p.Nodes[n.From[0]].Read.Ordinal {
			return nil
		}
		var way []*plan.Expr
		for _, filter := range n.Map.Filters {
			if filter.Contains(isCostly) {
				break
			}
			way = append(way, filter.Replace(func(e *plan.Expr) *plan.Expr {
				if e.Op != plan.OpColumn {
					return nil
				}
				return plan.Column(p.Nodes[n.From[0]].Read.Columns[e.Column], e.Type)
			}))
		}
		if len(way) == 0 {
			return nil
		}
		s = append(s, way)
	}
	return s.Or(s)
}

// isCostly is false for what takes less than copying a text, and depends on no time or zone.
func isCostly(e *plan.Expr) bool {
	isWord := func(e *plan.Expr) bool { return e.Type.Kind.IsInteger() || e.Type.Kind.Layout() == types.FloatLayout }
	onWords := isWord(e) && !slices.ContainsFunc(e.Args, func(arg *plan.Expr) bool { return !isWord(arg) })
	switch e.Op {
	case plan.OpColumn, plan.OpAnd, plan.OpOr, plan.OpNot, plan.OpIsNull:
		return false
	case plan.OpConstant:
		return len(e.Value) > 256
	case plan.OpCast, plan.OpAssign:
		return !onWords
	case plan.OpCall:
		switch e.Name {
		case "=", "<>", "<", "<=", ">", ">=":
			return e.Args[0].Type.Kind != e.Args[1].Type.Kind && (!isWord(e.Args[0]) || !isWord(e.Args[1]))
		case "+", "-", "*", "/", "%", "mod":
			return !onWords
		}
	}
	return true
}

func sameWay(a, b []*plan.Expr) bool { return slices.EqualFunc(a, b, (*plan.Expr).Equal) }

// Equal reports whether two screens have the same form.
func (s Screen) Equal(other Screen) bool { return slices.EqualFunc(s, other, sameWay) }

// Or returns a screen that stops no row which either lets through.
func (s Screen) Or(other Screen) (both Screen) {
	for _, way := range slices.Concat(s, other) {
		if !slices.ContainsFunc(both, func(known []*plan.Expr) bool { return sameWay(known, way) }) {
			both = append(both, way)
		}
	}
	if len(s) == 0 || len(other) == 0 || len(both) > mostWays {
		return nil
	}
	return both
}

// Reads reports whether the filters read a column.
func (s Screen) Reads(column int) bool {
	return slices.ContainsFunc(slices.Concat(s...), func(filter *plan.Expr) bool {
		return filter.Contains(func(e *plan.Expr) bool { return e.Op == plan.OpColumn && e.Column == column })
	})
}

// NewTest returns a function for one goroutine. It stores in stops whether the screen stops each
// row of b from first on. A row on which a filter fails goes through, to become a dead letter.
func (s Screen) NewTest() func(b *column.Batch, first int, stops []bool) {
	ways := make([]mapper, len(s))
	for i, way := range s {
		// Without the filters every row passes, and the plan itself reports what it lacks.
		ways[i].filters, _ = Scope{}.compileAll(way)
	}
	var rows []int32
	return func(b *column.Batch, first int, stops []bool) {
		rows = scratch.Sized(rows, len(stops))
		for i := range rows {
			rows[i], stops[i] = int32(first+i), true
		}
		for i := range ways {
			if in, some := ways[i].sift(b, rows); some {
				for _, row := range in.rows {
					stops[int(row)-first] = false
				}
			}
			for _, failure := range ways[i].failed {
				stops[failure.Row-first] = false
			}
		}
	}
}
