package exec

import (
	"bytes"
	"slices"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// sequence puts the rows of each key through a machine, once each and in order.
//
// A row waits until the watermark has passed it, since until then an earlier one may come,
// or it may be retracted. What a machine gives depends only on its rows: a timer makes it
// give sooner what its next row, or the end of the input, would have made it give anyway.
// So a view and a query agree, however the input is cut into epochs.
type sequence struct {
	*site
	spec       *plan.Sequence
	newMachine func() machine
	machines   *state.Slices[*machines]
	// waiting has rows. timers has an empty one for each key that wants to see a watermark.
	waiting, timers *waitingRoom
	// due has the rows that the machines are to take at the end of this epoch.
	due *column.Batch
	// out is where the machines append.
	out *column.Batch

	keys        keyList
	row, other  []byte
	rows        []int32
	inOrder     *column.Batch
	touched     []int32
	hasFinished bool
}

func newSequence(s *site) (_ *sequence, err error) {
	q := &sequence{site: s, spec: s.node.Sequence, out: s.newBatch(), due: column.NewBatch(types.Of(s.inputFields(0)))}
	q.inOrder = q.due.NewLike()
	switch {
	case q.spec.Deduplicate != nil:
		q.newMachine = func() machine { return &deduplicator{sequence: q} }
	case q.spec.Resample != nil:
		q.newMachine = newResampling(q).newMachine
	case q.spec.Match != nil:
		q.newMachine, err = newMatching(q)
	default:
		q.newMachine, err = newRunning(q)
	}
	if err != nil {
		return nil, err
	}
	if q.machines, err = openState(s, 0, func() *machines { return &machines{newMachine: q.newMachine} }); err != nil {
		return nil, err
	}
	if q.waiting, err = openWaitingRoom(s, 1); err != nil {
		return nil, err
	}
	q.timers, err = openWaitingRoom(s, 2)
	return q, err
}

func (q *sequence) ownBytes() int64 { return int64(q.due.Size()) }

// time returns the first sort key of a row, which must be a timestamp.
func (q *sequence) time(rows *column.Batch, i int) int64 {
	return rows.Columns[q.spec.Order[0].Column].Ints[i]
}

// holdsAll reports whether this is a query that has no watermark to go by, as yet.
func (q *sequence) holdsAll(watermark int64) bool {
	return watermark == plan.Beginning && q.flow.config.Store == nil
}

func (q *sequence) push(_ int, b *column.Batch) error {
	watermark := q.read(q.node.Clock())
	if q.holdsAll(watermark) || watermark == plan.End && !q.spec.Retracts {
		q.due.Append(b)
		return q.boundQuery(b)
	}
	q.rows = q.rows[:0]
	for i := range b.Rows {
		if !q.spec.Retracts && passed(q.time(b, i), watermark) {
			q.rows = append(q.rows, int32(i))
		} else if err := q.wait(b, i); err != nil {
			return err
		}
	}
	q.due.AppendRows(b, q.rows)
	if q.flow.config.Store == nil {
		return q.boundQuery(b)
	}
	return nil
}

func (q *sequence) wait(b *column.Batch, i int) error {
	q.other = column.EncodeKey(q.other[:0], b.Columns[:q.spec.Keys], i)
	q.row = column.EncodeRow(q.row[:0], b.Columns, i)
	return q.waiting.add(q.other, state.Hash(q.other), q.time(b, i), q.row, b.Weight(i))
}

func (q *sequence) finish() error {
	watermark := q.read(q.node.Clock())
	if q.holdsAll(watermark) {
		return nil
	}
	if q.flow.config.Store == nil && watermark != plan.End {
		if err := q.stopHolding(); err != nil {
			return err
		}
	}
	err := q.waiting.release(watermark, func(_, row []byte, weight int64) error {
		column.DecodeRow(q.due.Columns, row)
		q.due.EndRow(weight)
		return nil
	})
	if err != nil {
		return err
	}
	if err := q.takeDue(); err != nil {
		return err
	}
	if watermark == plan.End {
		err = q.endAll()
	} else {
		err = q.advance(watermark)
	}
	if err != nil {
		return err
	}
	q.waiting.expire(watermark)
	q.timers.expire(watermark)
	return q.flush(q.out)
}

// stopHolding sorts out the rows that a query held before its first watermark.
func (q *sequence) stopHolding() error {
	if q.hasFinished {
		return nil
	}
	held := q.due
	q.due, q.hasFinished = held.NewLike(), true
	if held.Rows == 0 {
		return nil
	}
	return q.push(0, held)
}

// takeDue gives the due rows to their machines, in the order of the sort keys across all keys.
func (q *sequence) takeDue() error {
	q.sortDue()
	table := q.machines.At(0)
	for rest := q.rows; len(rest) > 0; {
		n := min(len(rest), q.flow.config.BatchRows)
		for n < len(rest) && q.arePeers(q.due, int(rest[n-1]), int(rest[n])) {
			n++
		}
		rows := q.inOrder
		rows.Reset()
		rows.AppendRows(q.due, rest[:n])
		rows.Weights, rest = rows.Weights[:0], rest[n:]
		q.keys.fillLeading(rows, q.spec.Keys)
		for from, to := 0, 1; from < n; from, to = to, to+1 {
			for to < n && q.keys.hashes[to] == q.keys.hashes[from] && q.arePeers(rows, from, to) {
				to++
			}
			if err := q.take(table, rows, from, to); err != nil {
				return err
			}
		}
		if err := q.flow.ctx.Err(); err != nil {
			return err
		}
	}
	if q.due.Reset(); cap(q.rows) > 256*q.flow.config.BatchRows {
		q.due, q.rows = q.due.NewLike(), nil // a backlog has passed, and its memory can go
	}
	return nil
}

// arePeers reports whether two rows have one key and sort equal.
func (q *sequence) arePeers(b *column.Batch, i, j int) bool {
	return compareRows(b, q.spec.Order, i, j) == 0 && q.compareEncoded(column.EncodeKey, b.Columns[:q.spec.Keys], i, j) == 0
}

func (q *sequence) compareEncoded(encode func([]byte, []*column.Vector, int) []byte, columns []*column.Vector, i, j int) int {
	q.row, q.other = encode(q.row[:0], columns, i), encode(q.other[:0], columns, j)
	return bytes.Compare(q.row, q.other)
}

// sortDue lists the due rows in q.rows, each as often as it is present, with peers together.
func (q *sequence) sortDue() {
	due := q.due
	q.rows = q.rows[:0]
	for i := range due.Rows {
		for range due.Weight(i) {
			q.rows = append(q.rows, int32(i))
		}
	}
	q.keys.fillLeading(due, q.spec.Keys)
	slices.SortFunc(q.rows, func(i, j int32) int {
		if order := compareRows(due, q.spec.Order, int(i), int(j)); order != 0 {
			return order
		}
		if order := bytes.Compare(q.keys.key(int(i)), q.keys.key(int(j))); order != 0 {
			return order
		}
		return q.compareEncoded(column.EncodeRow, due.Columns, int(i), int(j))
	})
}

func (q *sequence) take(table *state.Table[*machines], rows *column.Batch, from, to int) error {
	slot, err := table.Modify(q.keys.key(from), q.keys.hashes[from])
	if err != nil {
		return err
	}
	k := q.touch(table, slot)
	if q.spec.Forget > 0 {
		if k.machine != nil && q.forgetsAt(k) < q.time(rows, from) {
			if err := q.end(k); err != nil {
				return err
			}
		}
		k.latest = q.time(rows, from)
	}
	if k.machine == nil {
		k.machine = q.newMachine()
	}
	if err := k.take(rows, from, to); err != nil {
		return err
	}
	table.Contents.measure(slot)
	return q.flushIfFull(q.out)
}

func (q *sequence) touch(table *state.Table[*machines], slot int32) *keyState {
	k := &table.Contents.keys[slot]
	if !k.touched {
		k.touched, q.touched = true, append(q.touched, slot)
	}
	return k
}

func (q *sequence) forgetsAt(k *keyState) int64 {
	if q.spec.Forget == 0 {
		return plan.End
	}
	return plan.Add(k.latest, q.spec.Forget)
}

// end tells a key's machine that it will have no more rows, and drops it.
func (q *sequence) end(k *keyState) error {
	err := k.advance(plan.End)
	k.machine = nil
	return err
}

func (q *sequence) endAll() error {
	table := q.machines.At(0)
	err := table.Drain(func(slot int32) error {
		if err := q.end(&table.Contents.keys[slot]); err != nil {
			return err
		}
		return q.flushIfFull(q.out)
	})
	q.touched = scratch.Emptied(q.touched)
	q.machines.Expire(plan.End)
	return err
}

// advance shows the watermark to the machines that have had rows or have asked for it.
func (q *sequence) advance(watermark int64) error {
	table := q.machines.At(0)
	err := q.timers.release(watermark, func(key, _ []byte, _ int64) error {
		slot, err := table.Modify(key, state.Hash(key))
		q.touch(table, slot)
		return err
	})
	for _, slot := range q.touched {
		if err == nil {
			err = q.settle(table, slot, watermark)
		}
	}
	q.touched = scratch.Emptied(q.touched)
	return err
}

// settle brings a key up to the watermark, and sets its next timer.
func (q *sequence) settle(table *state.Table[*machines], slot int32, watermark int64) error {
	defer table.Contents.measure(slot)
	k := &table.Contents.keys[slot]
	if k.touched = false; k.machine == nil {
		return nil
	}
	var err error
	if q.forgetsAt(k) < watermark {
		err = q.end(k)
	} else if k.deadline() < watermark {
		err = k.advance(watermark)
	}
	if err != nil {
		return err
	}
	if k.machine == nil || k.spent() {
		*k = keyState{bytes: k.bytes}
		return q.flushIfFull(q.out)
	}
	// A timer that goes off too soon only sets the next, so a key that is busy sets few.
	if wake := min(k.deadline(), q.forgetsAt(k)); wake != plan.End && (!k.hasTimer || k.timer < watermark || wake < k.timer) {
		k.timer, k.hasTimer = wake, true
		if err := q.timers.add(table.Key(slot), state.Hash(table.Key(slot)), wake, nil, 1); err != nil {
			return err
		}
	}
	return q.flushIfFull(q.out)
}

// pass appends a row's own columns to the result. The caller appends the others, and ends the row.
func (q *sequence) pass(rows *column.Batch, i int) {
	for c, v := range rows.Columns {
		q.out.Columns[c].AppendRow(v, i)
	}
}
