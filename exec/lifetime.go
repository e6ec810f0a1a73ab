package exec

import (
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
)

// second is the step in which wall-clock time passes, and the width of a slice of timers.
const second = 1_000_000

// lifetime makes rows come and go with the wall clock. A change becomes two: one
// at the start of the row's span and its opposite at the end. Those that lie in
// the future wait in the slice of their second, where a retraction cancels them.
type lifetime struct {
	*site
	// waiting has the rows as its keys. Each holds one empty row, for its weight.
	waiting *state.Slices[*rowSet]
	row     []byte
	due     netBuffer
}

func newLifetime(s *site) (*lifetime, error) {
	waiting, err := openState(s, 0, func() *rowSet { return new(rowSet) })
	return &lifetime{site: s, waiting: waiting, due: netBuffer{rows: s.newBatch()}}, err
}

func (l *lifetime) push(_ int, b *column.Batch) error {
	spec := l.node.Lifetime
	timeAt := func(c *int, i int, absent int64) (t int64, known bool) {
		if c == nil {
			return absent, true
		}
		return b.Columns[*c].Ints[i], !b.Columns[*c].IsNull(i)
	}
	latest := plan.End
	if spec.TTL > 0 {
		latest = plan.Add(l.flow.epoch.Now, spec.TTL)
	}
	for i := range b.Rows {
		from, hasFrom := timeAt(spec.From, i, plan.Beginning)
		until, hasUntil := timeAt(spec.Until, i, latest)
		if !hasFrom || !hasUntil || from > until {
			continue
		}
		l.row = column.EncodeRow(l.row[:0], b.Columns, i)
		if err := l.schedule(plan.Floor(from, second, 0), b.Weight(i)); err != nil {
			return err
		}
		if err := l.schedule(plan.Add(plan.Floor(until, second, 0), second), -b.Weight(i)); err != nil {
			return err
		}
	}
	return nil
}

// schedule changes the weight of l.row at a time.
func (l *lifetime) schedule(at, weight int64) error {
	if at <= l.flow.epoch.Now {
		return l.change(l.row, weight)
	}
	if at == plan.End {
		return nil
	}
	table := l.waiting.At(at)
	slot, err := table.Modify(l.row, state.Hash(l.row))
	table.Contents.add(slot, nil, weight)
	return err
}

func (l *lifetime) change(row []byte, weight int64) error {
	column.DecodeRow(l.due.rows.Columns, row)
	l.due.rows.EndRow(weight)
	return l.due.spill(l.worker)
}

func (l *lifetime) finish() error {
	horizon := l.flow.epoch.Now + 1
	for _, table := range l.waiting.Before(horizon) {
		err := table.Drain(func(slot int32) error {
			return table.Contents.each(slot, func(_ int32, _ []byte, weight int64) error { return l.change(table.Key(slot), weight) })
		})
		if err != nil {
			return err
		}
	}
	l.waiting.Expire(horizon)
	return l.due.drain(l.emit)
}
