package exec

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

func TestACallByValueGivesEachRowItsResultOrFailure(t *testing.T) {
	b := column.NewBatch([]types.Type{types.Text.Type()})
	var odd []int32
	for i := range 1000 {
		b.Columns[0].AppendString([]string{"1", "x", "22", "", "y"}[i%5])
		if b.EndRow(1); i%7 == 0 {
			b.Columns[0].SetNull(i)
		}
		if i%2 == 1 {
			odd = append(odd, int32(i))
		}
	}
	cast := &plan.Expr{Op: plan.OpCast, Type: types.Int8.Type(), Args: []*plan.Expr{plan.Column(0, types.Text.Type())}}
	outcome := func(costly bool) (rows []byte, failures []string) {
		ev, err := Scope{Zone: time.UTC}.compile(cast)
		mustSucceed(t, err)
		var failed []udf.Failure
		for i := 0; costly && i < 2; i++ {
			ev.(*byValue).cost.note(time.Second, 1)
		}
		v := ev.eval(selection{batch: b, rows: odd, failures: &failed})
		if used := ev.(*byValue).strings.len() > 0; used != costly {
			t.Fatalf("costly is %v, and the use of the dictionary %v", costly, used)
		}
		for _, f := range failed {
			failures = append(failures, fmt.Sprint(f.Row, f.Err))
		}
		return column.EncodeBatch(nil, &column.Batch{Columns: []*column.Vector{v}, Rows: len(odd)}), failures
	}
	wantRows, wantFailures := outcome(false)
	if rows, failures := outcome(true); !slices.Equal(rows, wantRows) || !slices.Equal(failures, wantFailures) || len(failures) == 0 {
		t.Errorf("got %x and %v, want %x and %v", rows, failures, wantRows, wantFailures)
	}
}

func TestKernelCostOutlivesNoChanceTiming(t *testing.T) {
	var c kernelCost
	long, short, unclear := func() { c.note(time.Millisecond, 4096) }, func() { c.note(time.Microsecond, 4096) }, func() { c.note(time.Microsecond, 3) }
	standsFor := func(timings ...func()) (batches int) {
		for _, note := range timings {
			note()
		}
		for ; c.high() && batches < 1000; batches++ {
			unclear()
		}
		return batches
	}
	got := []int{standsFor(long), standsFor(long), standsFor(long), standsFor(long, long, long, long), standsFor(long, short), standsFor(long)}
	if want := []int{0, 3, 15, 255, 0, 0}; !slices.Equal(got, want) {
		t.Errorf("the verdicts stood for %v batches, want %v", got, want)
	}
}
