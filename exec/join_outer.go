package exec

import "github.com/headwater-sql/headwater/sql/column"

// An outer join, and a join that marks rows for EXISTS or IN, keeps with each row
// the weight of its matches. When that leaves zero or returns to it, the row's
// lone form, padded with NULLs or marked, changes.
type matchCounts struct {
	// matches has the count for each row of the pushed batch.
	matches []int64
	// recounted are kept rows whose counts the checkpoint must learn of. Telling it
	// reorders their lists, so that waits until no list is being walked.
	recounted []keptRow
	lone      netBuffer
}

// countMatches records the pairs that have matched.
func (j *join) countMatches(side int, b *column.Batch, matched selection) error {
	for n := range matched.len() {
		i, kept := j.probes[matched.row(n)], j.partners[j.picks[matched.row(n)]]
		row, weight, _ := kept.table.Contents.entry(kept.entry)
		if j.matches[i] += weight; !j.sides[1-side].counted {
			continue
		}
		entry := &kept.table.Contents.(*rowSet).entries[kept.entry-1]
		before := entry.matches
		if entry.matches += b.Weight(int(i)); !entry.recounted {
			entry.recounted, j.recounted = true, append(j.recounted, kept)
		}
		if j.spec.Final || (before == 0) == (entry.matches == 0) {
			continue
		}
		if err := j.sendLone(1-side, row, before, -weight); err != nil {
			return err
		}
		if err := j.sendLone(1-side, row, entry.matches, weight); err != nil {
			return err
		}
	}
	return nil
}

func (j *join) saveMatches() {
	for _, kept := range j.recounted {
		kept.table.Contents.(*rowSet).touch(kept.slot, kept.entry)
		kept.table.Touch(kept.slot)
	}
	j.recounted = j.recounted[:0]
}

// sendLone emits the lone form, if it has one, of a row with the given count of matches.
func (j *join) sendLone(side int, row []byte, matches, weight int64) error {
	if matches != 0 && !j.spec.Mark {
		return nil
	}
	out, own := j.lone.rows, &j.sides[side]
	copies := int64(1)
	if j.spec.Final { // append-only rows have no weights
		copies, weight = weight, 1
	}
	for range copies {
		column.DecodeRow(out.Columns[own.from:own.to], row)
		for c, v := range out.Columns {
			if j.spec.Mark && c == own.to {
				v.AppendBool(matches != 0)
			} else if c < own.from || c >= own.to {
				v.AppendNull()
			}
		}
		out.EndRow(weight)
	}
	if !j.spec.Final {
		return j.lone.spill(j.worker)
	}
	if out.Rows >= j.flow.config.BatchRows {
		return j.drainLone()
	}
	return nil
}

func (j *join) drainLone() error {
	if !j.spec.Final {
		return j.lone.drain(func(b *column.Batch) error { return j.then.push(0, b) })
	}
	if j.lone.rows.Rows == 0 {
		return nil
	}
	defer j.lone.rows.Reset()
	return j.then.push(0, j.lone.rows)
}

// sendExpired emits the lone rows of the slices that are about to be freed.
func (j *join) sendExpired(side int, horizon int64) error {
	for _, table := range j.sides[side].rows.Before(horizon) {
		rows := table.Contents.(*rowSet)
		err := table.Drain(func(slot int32) error {
			return rows.each(slot, func(e int32, row []byte, weight int64) error {
				return j.sendLone(side, row, rows.entries[e-1].matches, weight)
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
