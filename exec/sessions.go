package exec

import (
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
)

// appendSessions appends the bounds of the sessions of the rows between two places.
func (o *over) appendSessions(rows ordering, from, to int, starts, ends *column.Vector) {
	for from < to {
		first, next := rows.session(from, o.spec.Gap)
		for ; from < min(next, to); from++ {
			starts.AppendInt(rows.time(first))
			ends.AppendInt(plan.Add(rows.time(next-1), o.spec.Gap))
		}
	}
}

// setTimer has the partition of row i looked at when a session that ends with
// that row could close.
func (o *over) setTimer(b *column.Batch, i int) error {
	end := plan.Add(b.Columns[o.spec.Expiry.Time].Ints[i], o.spec.Gap)
	table := o.timers.At(plan.Floor(end, second, 0))
	slot, err := table.Modify(o.keys.key(i), o.keys.hashes[i])
	if table.Contents.Empty(slot) {
		table.Contents.add(slot, nil, 1)
	}
	return err
}

// closeSessions frees the sessions that end before the watermark, and emits them
// if they were held back.
func (o *over) closeSessions(watermark int64) error {
	if watermark == o.sessionsClosed {
		return nil
	}
	o.sessionsClosed = watermark
	table := o.state.At(0)
	for _, timers := range o.timers.Before(watermark) {
		err := timers.Each(func(timer int32) error {
			key := timers.Key(timer)
			slot, found, err := table.Find(key, state.Hash(key))
			if !found {
				return err
			}
			return o.closePartition(partitionRef{table, slot}, watermark)
		})
		if err != nil {
			return err
		}
	}
	table.Contents.tidy()
	o.timers.Expire(plan.Floor(watermark, second, 0))
	return o.flush(o.computed)
}

func (o *over) closePartition(ref partitionRef, watermark int64) error {
	p := ref.table.Contents
	rows := ordering{partitions: p, sortedRows: p.inOrder(ref.slot)}
	closed := 0
	for place := 0; place < rows.len() && plan.Add(rows.time(place), o.spec.Gap) < watermark; place++ {
		if place+1 == rows.len() || !rows.joined(place+1, o.spec.Gap) {
			closed = place + 1
		}
	}
	if closed == 0 {
		return nil
	}
	if o.spec.Final {
		if err := o.send(rows, 0, closed, 1); err != nil {
			return err
		}
	}
	p.remove(ref.slot, 0, closed)
	ref.table.Touch(ref.slot)
	return nil
}
