package exec

import (
	"slices"
	"testing"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

func TestScreenStopsOnlyWhatEveryWayDrops(t *testing.T) {
	int8Type := types.Int8.Type()
	call := func(name string, result types.Kind, a, b *plan.Expr) *plan.Expr {
		return &plan.Expr{Op: plan.OpCall, Name: name, Type: result.Type(), Signature: []types.Kind{types.Int8, types.Int8}, Args: []*plan.Expr{a, b}}
	}
	number := func(n int64) *plan.Expr { return plan.Constant(&column.Vector{Type: int8Type, Ints: []int64{n}}) }
	x := plan.Column(0, int8Type)
	isTwo, gives2 := call("=", types.Bool, x, number(2)), call("=", types.Bool, call("/", types.Int8, number(6), x), number(2))
	costly := call("=", types.Bool, call("gcd", types.Int8, x, x), x)
	screenOf := func(ways ...[]*plan.Expr) Screen {
		p := &plan.Plan{Nodes: []plan.Node{{Read: &plan.Read{Columns: []int{1}}}}}
		for _, filters := range ways {
			p.Nodes = append(p.Nodes, plan.Node{From: []int{0}, Map: &plan.Map{Filters: filters}})
		}
		return ScreenOf(p, 0)
	}
	type way = []*plan.Expr
	for i, none := range []Screen{screenOf(), screenOf(way{isTwo}, nil), screenOf(way{costly, isTwo}), screenOf(way{isTwo}).Or(nil)} {
		if len(none) > 0 {
			t.Errorf("case %d has a screen", i)
		}
	}

	s := screenOf(way{isTwo, costly}, way{gives2})
	if !s.Equal(screenOf(way{isTwo}).Or(screenOf(way{gives2}, way{isTwo}))) || s.Reads(0) || !s.Reads(1) {
		t.Errorf("the screen is %v", s)
	}
	b := &column.Batch{Columns: []*column.Vector{nil, {Type: int8Type, Ints: []int64{2, 0, 1, 2, 3, 4}}}, Rows: 6}
	stops := make([]bool, 5)
	if s.NewTest()(b, 1, stops); !slices.Equal(stops, []bool{false, true, false, false, true}) {
		t.Errorf("of 0 to 4 it stops %v", stops)
	}
}
