package exec

import (
	"cmp"
	"math"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/sql/column"
)

// prober is the part of a join that pairs a pushed batch with the rows kept of the other side.
// It decodes those once for each key, lists the pairs by number, and copies them a column at a time.
type prober struct {
	// found has kept rows, and partners says where each is kept.
	found      *column.Batch
	partners   []keptRow
	foundBytes int
	// spans has the rows of found that belong to each key.
	spans memo[foundSpan]

	// probes has the pushed row of each pair, and picks its row of found.
	probes, picks []int32
	pairs         *column.Batch
	// mostPairs is how many pairs of the pushed batch's rows make a batch, and
	// pairBytes what the kept rows in the present one take.
	mostPairs, pairBytes int
}

type foundSpan struct{ from, to int32 }

// keptRow is an entry of a join's state.
type keptRow struct {
	table       *joinTable
	slot, entry int32
	bytes       int
	weight      int64
}

// beginProbing readies the join for a batch whose keys it has.
func (j *join) beginProbing(side int, b *column.Batch) {
	j.found = j.sides[1-side].decoded
	j.mostPairs = min(j.repeatsOf(b), cmp.Or(j.condition.most, math.MaxInt))
	j.spans.start(&j.sides[side].keys)
	j.forgetFound()
}

func (j *join) forgetFound() {
	j.found.Reset()
	j.partners, j.foundBytes = scratch.Emptied(j.partners), 0
	j.spans.forget()
}

// probe pairs row i of b with the rows of some tables that have its key. For as long as j.spans
// remembers, those must be the same tables.
func (j *join) probe(side int, b *column.Batch, i int, tables []*joinTable) error {
	keys := &j.sides[side].keys
	if span, known := j.spans.get(keys.numbers[i]); known {
		for pick := span.from; pick < span.to; pick++ {
			if err := j.addPair(side, b, i, pick); err != nil {
				return err
			}
		}
		return nil
	}
	from, round := int32(j.found.Rows), j.spans.round
	for _, table := range tables {
		slot, found, err := table.Find(keys.key(i), keys.hashes[i])
		if found {
			err = j.probeSlot(side, b, i, table, slot)
		}
		if err != nil {
			return err
		}
	}
	if round == j.spans.round { // or else the rows were too many to hold at once
		j.spans.set(keys.numbers[i], foundSpan{from, int32(j.found.Rows)})
	}
	return nil
}

func (j *join) probeSlot(side int, b *column.Batch, i int, table *joinTable, slot int32) error {
	other := &j.sides[1-side]
	for next := table.Contents.first(slot); next != 0; {
		e := next
		row, weight, after := table.Contents.entry(e)
		if next = after; weight == 0 {
			continue
		}
		if j.found.Rows >= j.flow.config.BatchRows || j.foundBytes >= batchBytes {
			if err := j.sendPairs(side, b); err != nil {
				return err
			}
			j.forgetFound()
		}
		pick := j.found.Rows
		column.DecodeRow(j.found.Columns, row)
		if other.Expiry != nil && j.found.Columns[other.Expiry.Time].Ints[pick] < other.horizon {
			// The row has expired, though its slice lives on.
			for _, v := range j.found.Columns {
				v.Truncate(pick)
			}
			continue
		}
		j.found.Rows++
		j.partners, j.foundBytes = append(j.partners, keptRow{table, slot, e, len(row), weight}), j.foundBytes+len(row)
		if err := j.addPair(side, b, i, int32(pick)); err != nil {
			return err
		}
	}
	return nil
}

func (j *join) addPair(side int, b *column.Batch, i int, pick int32) error {
	kept := &j.partners[pick]
	copies, weight := int64(1), kept.weight
	if j.spec.Final { // append-only rows have no weights
		copies, weight = weight, 1
	}
	for range copies {
		j.probes, j.picks, j.pairBytes = append(j.probes, int32(i)), append(j.picks, pick), j.pairBytes+kept.bytes
		if j.pairs.EndRow(weight * b.Weight(i)); j.pairs.Rows < j.mostPairs && j.pairBytes < batchBytes {
			continue
		}
		if err := j.sendPairs(side, b); err != nil {
			return err
		}
	}
	return nil
}

func (j *join) sendPairs(side int, b *column.Batch) error {
	if j.pairs.Rows == 0 {
		return nil
	}
	if err := j.flow.ctx.Err(); err != nil {
		return err
	}
	defer func() {
		j.probes, j.picks, j.pairBytes = scratch.Emptied(j.probes), scratch.Emptied(j.picks), 0
		j.pairs.Reset()
	}()
	for c, v := range b.Columns {
		j.pairs.Columns[j.sides[side].from+c].AppendRows(v, j.probes)
	}
	for c, v := range j.found.Columns {
		j.pairs.Columns[j.sides[1-side].from+c].AppendRows(v, j.picks)
	}
	matched, some := j.condition.sift(j.pairs, nil)
	if err := j.condition.reportFailures(j.pairs); err != nil || !some {
		return err
	}
	if j.sides[0].counted || j.sides[1].counted {
		if err := j.countMatches(side, b, matched); err != nil || j.spec.Mark {
			return err
		}
	}
	return j.then.apply(j.pairs, matched.rows)
}
