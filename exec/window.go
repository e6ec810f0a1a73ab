package exec

import (
	"cmp"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

var errNoWindow = sqlerr.New(sqlerr.DatetimeOverflow, "timestamp out of range: its window has no finite start and end")

// window adds window_start and window_end. A row whose time is NULL lies in no window.
type window struct {
	*site
	// rows has, for each row of the result, the row of the input that it repeats.
	rows []int32
	out  *column.Batch
	view column.Batch
}

func (w *window) push(_ int, b *column.Batch) error {
	spec := w.node.Window
	times := b.Columns[spec.Time]
	starts, ends := w.out.Columns[len(b.Columns)], w.out.Columns[len(b.Columns)+1]
	if start, shared := w.sharedWindow(times); shared {
		starts.Resize(b.Rows)
		ends.Resize(b.Rows)
		fill(starts.Ints, start)
		fill(ends.Ints, start+spec.Size)
		return w.sendWith(b)
	}
	// Times mostly repeat their neighbour's latest window, which saves a division.
	latest, next := plan.End, plan.End
	step, most := cmp.Or(spec.Step, spec.Size), b.Rows
	if w.overlaps() {
		most = w.repeatsOf(b)
	}
	for i, t := range times.Ints {
		if times.IsNull(i) {
			continue
		}
		if t < latest || t >= next {
			latest = plan.Floor(t, spec.Slide, spec.Origin)
			next = plan.Add(latest, spec.Slide)
		}
		if !w.isFinite(latest) {
			if err := w.fail(w.inputFields(0), b, i, errNoWindow); err != nil {
				return err
			}
			continue
		}
		for start := latest; start+spec.Size > t; start -= spec.Slide {
			for end := start + spec.Size; end > t; end -= step {
				w.rows = append(w.rows, int32(i))
				starts.AppendInt(start)
				if ends.AppendInt(end); len(w.rows) < most {
					continue
				}
				if err := w.send(b); err != nil {
					return err
				}
			}
		}
	}
	return w.send(b)
}

// overlaps reports whether a row can lie in several windows.
func (w *window) overlaps() bool {
	return w.node.Window.Size > w.node.Window.Slide || w.node.Window.Step != 0
}

func (w *window) isFinite(start int64) bool {
	size := w.node.Window.Size
	return plan.Add(start, -size) != plan.Beginning && plan.Add(start, size) != plan.End
}

// sharedWindow returns the start of the window that all rows lie in, if they lie in one and no other. Most batches do.
func (w *window) sharedWindow(times *column.Vector) (start int64, shared bool) {
	spec := w.node.Window
	start = plan.Floor(times.Ints[0], spec.Slide, spec.Origin)
	if w.overlaps() || times.MayHaveNulls() || !w.isFinite(start) {
		return 0, false
	}
	for _, t := range times.Ints {
		if uint64(t-start) >= uint64(spec.Size) {
			return 0, false
		}
	}
	return start, true
}

// send emits the rows of b that have been listed.
func (w *window) send(b *column.Batch) error {
	defer func() { w.rows = scratch.Emptied(w.rows) }()
	if !w.overlaps() && len(w.rows) == b.Rows {
		return w.sendWith(b)
	}
	rows := column.Batch{Columns: w.out.Columns[:len(b.Columns)], Weights: w.out.Weights}
	rows.AppendRows(b, w.rows)
	w.out.Weights = rows.Weights
	return w.sendWith(&rows)
}

// sendWith emits rows beside the bounds that have been appended.
func (w *window) sendWith(rows *column.Batch) error {
	defer w.out.Reset()
	columns := append(append(w.view.Columns[:0], rows.Columns...), w.out.Columns[len(rows.Columns):]...)
	w.view = column.Batch{Columns: columns, Rows: rows.Rows, Weights: rows.Weights}
	return w.emit(&w.view)
}

func (*window) finish() error { return nil }
