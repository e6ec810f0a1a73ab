package flow

import (
	"testing"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/types"
)

// selfJoinOf gives the second columns of each two rows whose first ones are equal.
func selfJoinOf(o *catalog.Object) *plan.Plan {
	p, side, integer := copyOf(o), plan.JoinSide{Keys: []int{0}, Retracts: true}, types.Int8.Type()
	p.Nodes = append(p.Nodes, plan.Node{From: []int{0}, Fields: o.Fields, Exchange: &plan.Exchange{Keys: side.Keys}},
		plan.Node{From: []int{1, 1}, Fields: o.Fields, Join: &plan.Join{
			Sides: [2]plan.JoinSide{side, side}, Then: plan.Map{Columns: []*plan.Expr{plan.Column(1, integer), plan.Column(3, integer)}},
		}})
	return p
}

func (h *harness) wantStoredState(records int) {
	h.t.Helper()
	h.check(h.Checkpoint(h.ctx))
	got := 0
	h.check(h.store.Scan(state.Key{'d'}, func(key, _ []byte) error {
		if key[4] == 's' {
			got++
		}
		return nil
	}))
	if got != records {
		h.t.Fatalf("the store has %d records of state, want %d", got, records)
	}
}

func TestSharedRowsAreStoredOnceAndGoWithTheirLastUser(t *testing.T) {
	h := newHarness(t, Config{})
	table := h.table()
	h.check(h.write(table, nil, pair{1, 10}, pair{2, 20}))
	first, second := h.create(viewOf("first", selfJoinOf(table))), h.create(viewOf("second", selfJoinOf(table)))
	h.wantStoredState(2)

	h.drop(first.ID)
	h.check(h.write(table, []pair{{1, 10}}, pair{1, 11}, pair{3, 30}))
	h.losePower()
	h.check(h.write(table, []pair{{2, 20}}))
	h.wantRows(second, pair{11, 11}, pair{30, 30})
	h.wantStoredState(2)

	h.drop(second.ID)
	h.wantStoredState(0)
}

func TestAViewThatFailsInItsFirstSharedEpochLeavesTheRowsWhole(t *testing.T) {
	h := newHarness(t, Config{})
	left, right := h.table(), h.create(&catalog.Object{Kind: catalog.Table, Name: "u", Fields: pairFields, Key: []int{0}})
	joined := func(name string) *catalog.Object {
		p := selfJoinOf(left)
		read, exchange, join := plan.ReadAll(1, right.Fields), p.Nodes[1], p.Nodes[2]
		exchange.From, join.From = []int{2}, []int{1, 3}
		p.Inputs, p.Nodes = append(p.Inputs, plan.Input{Relation: right.ID}), append(p.Nodes[:2], read, exchange, join)
		return h.create(viewOf(name, p))
	}
	first, second := joined("first"), joined("second")
	h.interrupters.interrupt(first.ID) // as DROP does
	h.check(h.write(left, nil, pair{1, 10}))
	h.check(h.write(right, nil, pair{1, 11}))
	h.wantRows(second, pair{10, 11})
}
