package flow

import (
	"bytes"
	"sync/atomic"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
)

// relation is a table or view whose rows are stored, each behind a key: a table's
// primary key, a view's own key, an append-only view's count of the rows before, or else nothing.
// In a view with retain, the row's time comes before that.
type relation struct {
	runtime  *Runtime
	object   *catalog.Object
	progress durable[relationProgress]
	// unread is set once nobody can read a transient view's stored rows any more.
	unread        bool
	subscriptions audience
	log           *changeLog
	meter         meter
	// size is for other goroutines.
	size    struct{ rows, bytes atomic.Int64 }
	indexes []*index
	// changedAt is the last epoch in which rows changed, since the process started.
	changedAt uint64
}

type relationProgress struct {
	Rows int64
	// Bytes is the size of the rows that it holds, as they are stored.
	Bytes int64 `json:",omitempty"`
	// Watermarks has the promise made for each column.
	Watermarks []int64
	// Retained is set for a view with retain. Rows includes those that it has forgotten.
	Retained *retained `json:",omitempty"`
	// Copied is set once a replica has been filled.
	Copied bool `json:",omitempty"`
	// Log is set once the relation has had a durable subscription.
	Log *logProgress `json:",omitempty"`
}

func (r *Runtime) startRelation(o *catalog.Object) error {
	rel := &relation{runtime: r, object: o}
	r.relations[o.ID] = rel
	initial := relationProgress{Watermarks: watermarks(o, plan.Beginning)}
	if o.Retain != nil || o.IsJournal() {
		initial.Retained = &retained{Floor: plan.Beginning, Latest: plan.Beginning}
	}
	defer rel.showSize()
	if err := rel.progress.open(r, state.ProgressKey(o.Home(), "rows"), initial); err != nil {
		return err
	}
	return rel.openLog()
}

// promise publishes a view's watermarks.
func (rel *relation) promise(marks []int64) {
	progress := rel.progress.change()
	progress.Watermarks = marks
	if keep := rel.object.Retain; keep != nil && marks[keep.Column] != plan.End {
		progress.Retained.Latest = max(progress.Retained.Latest, marks[keep.Column])
	}
}

// watermarks returns a watermark for each column of a table or source whose
// event time has the given one.
func watermarks(o *catalog.Object, eventTime int64) []int64 {
	marks := make([]int64, len(o.Fields))
	for i := range marks {
		if marks[i] = plan.Beginning; o.HasWatermark(i) {
			marks[i] = eventTime
		}
	}
	return marks
}

// counted reports whether an object's rows are stored in the order in which they came.
func counted(o *catalog.Object) bool { return o.AppendOnly() && len(o.Key) == 0 }

// keyValues returns how many values precede each stored row of an object.
func keyValues(o *catalog.Object) int {
	n := len(o.Key)
	if counted(o) {
		n++
	}
	if o.Retain != nil {
		n++
	}
	return n
}

// encodeTime appends the time by which a view with retain orders a row.
func encodeTime(dst []byte, o *catalog.Object, b *column.Batch, i int) []byte {
	if o.Retain == nil {
		return dst
	}
	return column.EncodeInt(dst, b.Columns[o.Retain.Column].Ints[i])
}

// encodeKeyed appends the stored form of a row of an object that is not counted.
func encodeKeyed(dst []byte, o *catalog.Object, b *column.Batch, i int) (c state.Change, keyLength int) {
	dst = encodeTime(dst, o, b, i)
	for _, k := range o.Key {
		dst = column.EncodeKey(dst, b.Columns[k:k+1], i)
	}
	return state.Change{Row: column.EncodeRow(dst, b.Columns, i), Weight: b.Weight(i)}, len(dst)
}

// apply stores the changes of the current epoch.
func (rel *relation) apply(batches []*column.Batch) {
	if rel.unread {
		return
	}
	progress := rel.progress.change()
	for _, b := range batches {
		if keep := rel.object.Retain; keep != nil {
			b = progress.Retained.admit(b, keep.Column)
		}
		rel.append(b.Rows, func(dst []byte, i int) (state.Change, int) {
			progress.Rows += b.Weight(i)
			if !counted(rel.object) {
				return encodeKeyed(dst, rel.object, b, i)
			}
			key := column.EncodeInt(encodeTime(dst, rel.object, b, i), progress.Rows)
			return state.Change{Row: column.EncodeRow(key, b.Columns, i), Weight: 1}, len(key)
		})
	}
}

// store is apply for rows in their stored form. It leaves the count of rows alone.
func (rel *relation) store(changes []state.Change) {
	r, keys := rel.runtime, keyValues(rel.object)
	rel.append(len(changes), func(dst []byte, i int) (state.Change, int) {
		c := changes[i]
		return state.Change{Row: append(dst, c.Row...), Weight: c.Weight}, len(c.Row) - len(column.SkipValues(c.Row, keys))
	})
	r.checkpoints.unmeasuredRows += len(changes)
}

// append adds n changes to the stored rows and to every index. See state.Rows.Append.
func (rel *relation) append(n int, encode func(dst []byte, i int) (state.Change, int)) {
	r, progress := rel.runtime, rel.progress.change()
	var changes []state.Change
	r.rows.Append(rel.object.Home(), r.epoch, n, func(dst []byte, i int) (state.Change, int) {
		c, keyLength := encode(dst, i)
		if progress.Bytes += c.Weight * int64(len(c.Row)); len(rel.indexes) > 0 {
			changes = append(changes, state.Change{Row: bytes.Clone(c.Row), Weight: c.Weight})
		}
		return c, keyLength
	})
	if rel.showSize(); n > 0 {
		rel.changedAt = r.epoch
	}
	for _, x := range rel.indexes {
		x.mirror(changes)
	}
}

// count adds changes to the relation's rate.
func (rel *relation) count(changes []*column.Batch) {
	for _, b := range changes {
		rel.meter.add(b.Rows, time.Now())
	}
}

func (rel *relation) showSize() {
	rel.size.rows.Store(rel.held())
	rel.size.bytes.Store(max(rel.progress.value.Bytes, 0))
}

// each lends visit the stored rows that sort after the given bytes, until it returns false.
func (rel *relation) each(after []byte, visit func(state.Change) bool) error {
	snapshot := rel.runtime.rows.Snapshot(rel.runtime.epoch)
	defer snapshot.Release()
	cursor, err := snapshot.Scan(rel.object.Home(), after)
	if err != nil {
		return err
	}
	for {
		if c, ok := cursor.Next(); !ok || !visit(c) {
			return cursor.Close()
		}
	}
}

// newBatch returns an empty batch for the rows of an object, with a vector for
// each column that is wanted, or for all if wanted is nil.
func newBatch(o *catalog.Object, wanted []bool) *column.Batch {
	b := &column.Batch{Columns: make([]*column.Vector, len(o.Fields))}
	for i, f := range o.Fields {
		if wanted == nil || wanted[i] {
			b.Columns[i] = column.NewVector(f.Type)
		}
	}
	return b
}

// wantedColumns marks the columns of an object that one input of a plan reads.
func wantedColumns(o *catalog.Object, p *plan.Plan, input int) []bool {
	wanted := make([]bool, len(o.Fields))
	for _, c := range p.Reads(input) {
		wanted[c] = true
	}
	if o.Kind == catalog.Source && o.EventTime != nil {
		wanted[o.EventTime.Column] = true
	}
	return wanted
}

// rowReader turns the rows under a cursor into batches.
type rowReader struct {
	object *catalog.Object
	cursor *state.Cursor
	// indexed counts the values that an index has put before each row.
	indexed int
	// repeat gives a row that is present several times once for each, rather than a weight.
	repeat bool
	// current is the row being given, and how many of it are left.
	current state.Change
}

// more reports whether a row is left, and makes it the current one.
func (rr *rowReader) more() (ok bool) {
	if ok = rr.current.Weight > 0; !ok {
		rr.current, ok = rr.cursor.Next()
	}
	return ok
}

// fill appends up to n rows to b, and reports false when there are no more.
func (rr *rowReader) fill(b *column.Batch, n int) bool {
	skip := rr.indexed + keyValues(rr.object)
	for range n {
		if !rr.more() {
			return false
		}
		weight := rr.current.Weight
		if rr.repeat {
			weight = 1
		}
		column.DecodeRow(b.Columns, column.SkipValues(rr.current.Row, skip))
		b.EndRow(weight)
		rr.current.Weight -= weight
	}
	return true
}
