package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/planner"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/types"
)

// diagnosis works out from a dataflow's status why it gives no rows, or no more.
type diagnosis struct {
	flow.DataflowStatus
	plan   *plan.Plan
	online map[string][]flow.SourceStatus
	zone   *time.Location
}

func newDiagnosis(status flow.DataflowStatus, c *catalog.Catalog, online map[string][]flow.SourceStatus, zone *time.Location) diagnosis {
	return diagnosis{DataflowStatus: status, plan: withPresentNames(status.Object.Plan, c), online: online, zone: zone}
}

func countRows(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprint(n, " rows")
}

// findings returns sentences about whatever keeps rows back, from the inputs upwards.
func (d diagnosis) findings() (sentences []string) {
	say := func(format string, args ...any) {
		if sentence := fmt.Sprintf(format, args...); !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
	}
	switch {
	case d.Condition == flow.Failed:
		say("It has stopped for good: %s.", d.Error)
	case d.Error != "":
		say("It keeps trying after a failure: %s.", d.Error)
	case d.Condition == flow.Backfilling:
		say("It is still reading its history, and is %.0f%% through.", 100*d.Progress)
	}
	for _, in := range d.Inputs {
		if in.Error != "" {
			say("Reading fails, and is being tried again: %s.", in.Error)
		}
	}
	for i, op := range d.Operators {
		n := &d.plan.Nodes[i]
		wait := d.waitingFor(i)
		switch {
		case n.Read != nil && wait != "":
			in := d.Inputs[n.Read.Input].Object
			if in.Nodes != nil {
				say("No edge node has sent rows of source %s since the server started.", in.Name)
			} else {
				say("The %s %s has no rows.", in.Kind, in.Name)
			}
		case n.Map != nil && len(n.Map.Filters) > 0 && op.RowsIn > 0 && op.RowsOut == 0:
			say("A filter has passed none of its %s: %s.", countRows(op.RowsIn), planner.DescribeOperator(d.plan, i, d.zone))
		case n.Join != nil && op.RowsIn > 0 && op.RowsOut == 0 && d.emptySide(n) != "":
			say("A join has given nothing, and has had no rows from its %s input since the server started.", d.emptySide(n))
		case n.Join != nil && op.RowsIn > 0 && op.RowsOut == 0:
			say("A join has rows on both sides, but has given none: %s.", planner.DescribeOperator(d.plan, i, d.zone))
		case wait != "" && n.Aggregate != nil:
			say("Open windows wait for %s.", wait)
		case wait != "" && n.Join == nil:
			say("Rows are held for %s.", wait)
		}
	}
	return sentences
}

// waitingFor names what an operator needs in order to give rows, or returns "".
func (d diagnosis) waitingFor(index int) string {
	op, n := d.Operators[index], &d.plan.Nodes[index]
	switch {
	case n.Read != nil:
		if in := d.Inputs[n.Read.Input]; op.RowsOut == 0 && in.Rows == 0 {
			return "rows of " + in.Object.Name
		}
	case n.Join != nil && op.RowsIn == 0 && d.Rows > 0:
		// The counts began after its rows came.
	case n.Join != nil:
		if side := d.emptySide(n); op.RowsOut == 0 && side != "" {
			return "rows from the " + side + " input"
		} else if op.RowsOut == 0 {
			return "rows that match"
		}
	case n.Aggregate != nil && !n.Aggregate.Final:
	case op.Watermark != plan.End:
		if term, ok := d.slowest(n.Clock()); ok {
			return d.describeWatermark(term)
		}
	}
	return ""
}

func (d diagnosis) emptySide(join *plan.Node) string {
	for i, side := range [...]string{"left", "right"} {
		if d.Operators[join.From[i]].RowsOut == 0 {
			return side
		}
	}
	return ""
}

// slowest returns the term that decides what a clock shows.
func (d diagnosis) slowest(clock plan.Clock) (slowest plan.Term, ok bool) {
	least := plan.End
	for _, term := range clock {
		if t := (plan.Clock{term}).Read(d.watermark); !ok || t < least {
			slowest, least, ok = term, t, true
		}
	}
	return slowest, ok
}

func (d diagnosis) watermark(input, column int) int64 { return d.Inputs[input].Watermarks[column] }

func (d diagnosis) describeWatermark(term plan.Term) string {
	in := d.Inputs[term.Input]
	text := fmt.Sprintf("the watermark of %s.%s, now %s", in.Object.Name, in.Object.Fields[term.Column].Name, d.time(term, in.Watermarks[term.Column]))
	switch _, online := d.online[in.Slowest]; {
	case in.Slowest == "":
		return text
	case in.Object.Nodes == nil:
		return text + ", which partition " + in.Slowest + " holds back"
	case online:
		return text + ", which node " + in.Slowest + " holds back"
	}
	return text + ", which offline node " + in.Slowest + " holds back"
}

// time writes a watermark in the type of the column that a term follows.
func (d diagnosis) time(term plan.Term, t int64) string {
	if t == plan.Beginning {
		return "unset"
	}
	return string(types.AppendTimestamp(nil, t, d.Inputs[term.Input].Object.Fields[term.Column].Type.Kind, d.zone))
}
