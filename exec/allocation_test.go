package exec

import (
	"testing"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// Each epoch fills one window with a row for each key and tick, and then closes it.
func TestHotOperatorsDoNotAllocatePerRow(t *testing.T) {
	const keys, ticks = 512, 8
	integer := types.Int8.Type()
	fields := func(n int) (fs []types.Field) {
		for range n {
			fs = append(fs, types.Field{Type: integer})
		}
		return fs
	}
	col := func(i int) *plan.Expr { return plan.Column(i, integer) }
	compare := func(name string, a, b *plan.Expr) []*plan.Expr {
		return []*plan.Expr{{Op: plan.OpCall, Name: name, Signature: []types.Kind{types.Int8, types.Int8}, Args: []*plan.Expr{a, b}, Type: types.Bool.Type()}}
	}
	read := plan.Node{Fields: fields(3), Read: &plan.Read{Columns: []int{0, 1, 2}}} // key, time, key+time%2
	clock := plan.Clock{{Column: 1}}
	grouping := plan.Grouping{Keys: 2, Calls: []plan.Call{{Name: "count", Result: integer}}}
	side := plan.JoinSide{Keys: []int{0}, Expiry: &plan.Expiry{Time: 1, Clock: clock}, SliceWidth: ticks}
	exchange := func(from int, fs []types.Field) plan.Node {
		return plan.Node{From: []int{from}, Fields: fs, Exchange: &plan.Exchange{Keys: []int{0}}}
	}
	partials := append(fields(3), types.Field{Type: types.Bytea.Type()})
	for name, c := range map[string]struct {
		nodes []plan.Node
		rows  int
	}{
		"filter": {rows: keys * ticks / 2, nodes: []plan.Node{
			read,
			{From: []int{0}, Fields: fields(1), Map: &plan.Map{Filters: compare("<", col(0), col(2)), Columns: []*plan.Expr{col(1)}}},
		}},
		"window aggregate": {rows: keys, nodes: []plan.Node{
			read,
			{From: []int{0}, Fields: fields(5), Window: &plan.Window{Time: 1, Size: ticks, Slide: ticks}},
			{From: []int{1}, Fields: fields(2), Map: &plan.Map{Columns: []*plan.Expr{col(0), col(3)}}},
			{From: []int{2}, Fields: partials, Partial: &plan.Partial{Grouping: grouping}},
			exchange(3, partials),
			{From: []int{4}, Fields: fields(3), Aggregate: &plan.Aggregate{
				Grouping: grouping, Merge: true, Final: true, Expiry: &plan.Expiry{Time: 1, Clock: clock.Then(plan.Step{Every: ticks})},
			}},
		}},
		"join": {rows: keys * ticks, nodes: []plan.Node{
			read,
			exchange(0, fields(3)),
			{From: []int{1, 1}, Fields: fields(2), Join: &plan.Join{
				Sides: [2]plan.JoinSide{side, side}, Reach: &plan.Reach{},
				Then: plan.Map{Filters: compare("=", col(1), col(4)), Columns: []*plan.Expr{col(0), col(5)}},
			}},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			p := &plan.Plan{Zone: "UTC", Inputs: make([]plan.Input, 1), Nodes: c.nodes, AppendOnly: true}
			d, err := New(p, Config{Store: memoryStore(t), ID: 1, Workers: 2, BatchRows: 1024, BufferBytes: 1 << 30})
			mustSucceed(t, err)
			b, marks := column.NewBatch(types.Of(read.Fields)), make([]int64, 3)
			epoch := Epoch{Inputs: []Input{{Batches: []*column.Batch{b}, Watermarks: marks, Live: true}}}
			run := func() {
				b.Reset()
				for i := range int64(keys * ticks) {
					key, time := i%keys, marks[1]+i/keys
					b.Columns[0].AppendInt(key)
					b.Columns[1].AppendInt(time)
					b.Columns[2].AppendInt(key + time%2)
					b.EndRow(1)
				}
				marks[1] += ticks
				out, err := d.Run(t.Context(), epoch)
				mustSucceed(t, err)
				rows := 0
				for _, b := range out.Batches {
					rows += b.Rows
				}
				if rows != c.rows {
					t.Fatalf("the epoch gave %d rows, want %d", rows, c.rows)
				}
			}
			run()
			allocations := testing.AllocsPerRun(10, run)
			t.Logf("%v allocations for %d rows", allocations, b.Rows)
			if allocations > keys/8 {
				t.Error("that is more than an epoch's own needs")
			}
		})
	}
}
