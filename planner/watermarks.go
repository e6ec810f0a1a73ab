package planner

import (
	"slices"
	"time"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/types"
)

// The functions here work out which columns have watermarks. A column that has
// one is never NULL.

func (l *lowering) newBase() int {
	l.bases++
	return l.bases
}

func (l *lowering) scanTimes(op *scan, input int) map[columnID]plan.Time {
	times, bases := map[columnID]plan.Time{}, map[int]int{}
	for i, id := range op.fields {
		if !op.object.HasWatermark(i) {
			continue
		}
		var t plan.Time
		if op.object.Plan != nil {
			t = op.object.Plan.Times[i]
		}
		if bases[t.Base] == 0 {
			bases[t.Base] = l.newBase()
		}
		t.Clock, t.Base = plan.Clock{{Input: input, Column: i}}, bases[t.Base]
		times[id] = t
	}
	return times
}

func shifted(t plan.Time, by int64) plan.Time {
	if len(t.Clock) > 0 {
		t.Clock, t.Offset = t.Clock.Then(plan.Step{Shift: by}), t.Offset+by
	}
	return t
}

// windowTimes returns the watermarks of a window's bounds: those of the earliest
// window that ends after the watermark of its time.
func (l *lowering) windowTimes(t plan.Time, w *window) (start, end plan.Time) {
	if len(t.Clock) == 0 {
		return start, end
	}
	first := t.Clock.Then(plan.Step{Shift: w.slide - w.size, Every: w.slide, Origin: w.origin})
	start = plan.Time{Clock: first, Base: l.newBase(), Window: true}
	if w.step == 0 {
		return start, shifted(start, w.size)
	}
	// Windows that share a start close one by one, so only their ends can close them.
	start.Window = false
	return start, plan.Time{Clock: t.Clock.Then(plan.Step{Shift: w.step, Every: w.step, Origin: w.origin}), Base: l.newBase(), Window: true}
}

// timeOf returns the watermark of an expression over a stream, if it has one.
func (l *lowering) timeOf(e *plan.Expr, s stream) plan.Time {
	if id, shift := l.shiftedColumn(e); id != 0 {
		return shifted(s.times[id], shift)
	}
	if isCall(e, "timezone") && e.Args[0].Op == plan.OpConstant && e.Args[0].Type.Kind == types.Text {
		return l.zoneTime(e, l.timeOf(e.Args[1], s))
	}
	if !isCall(e, "date_trunc") || e.Args[0].Op != plan.OpConstant || !l.hasEvenDays(e.Type) {
		return plan.Time{}
	}
	name, t := e.Args[0].Vector(), l.timeOf(e.Args[1], s)
	every := map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour}[string(name.Bytes(0))]
	if every == 0 || len(t.Clock) == 0 {
		return plan.Time{}
	}
	return plan.Time{Clock: t.Clock.Then(plan.Step{Every: every.Microseconds()}), Base: l.newBase(), Window: true}
}

// zoneTime returns the watermark of a time converted to or from a zone's clock.
func (l *lowering) zoneTime(e *plan.Expr, t plan.Time) plan.Time {
	name := e.Args[0].Vector()
	if _, err := types.FindZone(name.Bytes(0)); err != nil || name.IsNull(0) || len(t.Clock) == 0 {
		return plan.Time{}
	}
	step := plan.Step{Zone: string(name.Bytes(0)), Local: e.Type.Kind == types.Timestamp}
	return plan.Time{Clock: t.Clock.Then(step), Base: l.newBase(), Window: t.Window}
}

// hasEvenDays reports whether every day of a type's clock starts at a multiple of 24 hours.
func (l *lowering) hasEvenDays(t types.Type) bool {
	return t.Kind == types.Timestamp || t.Kind == types.Timestamptz && l.Zone.String() == "UTC"
}

// shiftedColumn reads an expression as a column plus a constant, or returns column 0.
func (l *lowering) shiftedColumn(e *plan.Expr) (id columnID, shift int64) {
	if e.Op == plan.OpColumn {
		return e.Column, 0
	}
	if !e.Type.Kind.IsTimestamp() || !isCall(e, "+") && !isCall(e, "-") {
		return 0, 0
	}
	at := slices.IndexFunc(e.Args, func(arg *plan.Expr) bool { return arg.Op == plan.OpConstant && arg.Type.Kind == types.Interval })
	if at < 0 || e.Args[at].Vector().IsNull(0) || e.Args[1-at].Type.Kind != e.Type.Kind {
		return 0, 0
	}
	span := types.DecodeSpan(e.Args[at].Vector().Bytes(0))
	micros, fixed := span.Fixed()
	if e.Name == "-" {
		micros = -micros
	}
	id, shift = l.shiftedColumn(e.Args[1-at])
	if !fixed || span.Days != 0 && !l.hasEvenDays(e.Type) || max(micros, -micros, shift, -shift) > maxWindow {
		return 0, 0
	}
	return id, shift + micros
}

// closingColumn returns the place of the column whose watermark should close
// windows, or -1 if none has one.
func closingColumn(ids []columnID, times map[columnID]plan.Time) int {
	if at := slices.IndexFunc(ids, func(id columnID) bool { return times[id].Window }); at >= 0 {
		return at
	}
	return slices.IndexFunc(ids, func(id columnID) bool { return len(times[id].Clock) > 0 })
}

// tiedTo returns the watermarks that follow when only one column's is known:
// those of the columns that differ from it by a constant.
func tiedTo(times map[columnID]plan.Time, known columnID, clock plan.Clock) map[columnID]plan.Time {
	tied := map[columnID]plan.Time{}
	for id, t := range times {
		if len(t.Clock) > 0 && t.Base == times[known].Base {
			t.Clock = clock.Then(plan.Step{Shift: t.Offset - times[known].Offset})
			tied[id] = t
		}
	}
	return tied
}

// unionTimes returns the watermarks of the union of two lists of columns.
func (l *lowering) unionTimes(left, right []plan.Time) []plan.Time {
	type tie struct {
		left, right int
		skew        int64
	}
	times, bases := make([]plan.Time, len(left)), map[tie]int{}
	for c := range times {
		a, b := left[c], right[c]
		if clock := a.Clock.Least(b.Clock); len(clock) > 0 {
			key := tie{a.Base, b.Base, a.Offset - b.Offset}
			if bases[key] == 0 {
				bases[key] = l.newBase()
			}
			times[c] = plan.Time{Clock: clock, Base: bases[key], Offset: a.Offset, Window: a.Window && b.Window}
		}
	}
	return times
}
