package exec

import (
	"slices"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// spareBatches is how many batches a buffer keeps for a while, beyond those it last needed.
const spareBatches = 4

// buffer holds rows for the rest of an epoch, in batches that it reuses.
type buffer struct {
	// held has batches of own, and others that share vectors with an input.
	held []*column.Batch
	own  []*column.Batch
	used int
	rows int
}

func (f *buffer) batches() []*column.Batch { return f.held }

func (f *buffer) reset() {
	keep := f.used + spareBatches
	if f.used < len(f.own) && scratch.Seldom() {
		keep = f.used
	}
	if keep < len(f.own) {
		clear(f.own[keep:])
		f.own = f.own[:keep]
	}
	clear(f.held)
	f.held, f.used, f.rows = f.held[:0], 0, 0
}

// keep copies the given rows of b, or all if rows is nil, into a buffer. Of a large batch, it
// does not copy the vectors that are the input's own.
func (w *worker) keep(f *buffer, b *column.Batch, rows []int32) error {
	if rows == nil && w.reading != nil && 4*b.Rows > w.flow.config.BatchRows {
		f.share(b, w.reading)
		return w.charge(int64(b.Size()))
	}
	return w.charge(f.append(b, rows, w.flow.config.BatchRows))
}

func (f *buffer) share(b, input *column.Batch) {
	own := f.next(b)
	shared := &column.Batch{Columns: slices.Clone(b.Columns), Rows: b.Rows, Weights: slices.Clone(b.Weights)}
	for c, v := range b.Columns {
		if !slices.Contains(input.Columns, v) {
			own.Columns[c].AppendRange(v, 0, b.Rows)
			shared.Columns[c] = own.Columns[c]
		}
	}
	f.held, f.rows = append(f.held, shared), f.rows+b.Rows
}

// next returns an empty batch like b.
func (f *buffer) next(b *column.Batch) *column.Batch {
	if f.used == len(f.own) {
		f.own = append(f.own, b.NewLike())
	}
	f.used++
	f.own[f.used-1].Reset()
	return f.own[f.used-1]
}

// append is keep without the limit. It returns about how many bytes it added.
func (f *buffer) append(b *column.Batch, rows []int32, batchRows int) int64 {
	n := selection{batch: b, rows: rows}.len()
	if f.used == 0 || f.held[len(f.held)-1] != f.own[f.used-1] || f.own[f.used-1].Rows+n > batchRows {
		f.held = append(f.held, f.next(b))
	}
	if rows == nil {
		f.own[f.used-1].Append(b)
	} else {
		f.own[f.used-1].AppendRows(b, rows)
	}
	f.rows += n
	return int64(b.Size()) * int64(n) / int64(b.Rows)
}

// charge counts bytes against the worker's limit for this epoch. The limit is
// there to stop a plan that multiplies rows. A large write, or many windows that
// close at once, must not reach it, so it grows with the input and the state.
func (w *worker) charge(bytes int64) error {
	if w.buffered += bytes; w.buffered <= w.allowed {
		return nil
	}
	const copies = 8 // a row is held once for each exchange that it crosses
	limit := w.flow.config.BufferBytes
	if w.allowed = max(w.allowed, limit+copies*(w.flow.inputBytes+w.stateBytes())); w.buffered <= w.allowed {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientResources, "the query needs more than %d MiB for rows between its steps", limit>>20).
		WithHint("Look for a join that multiplies rows, or raise --memory for a view and --query-memory for a query.")
}

func (w *worker) stateBytes() (bytes int64) {
	for _, s := range w.sites {
		for _, c := range s.caches {
			bytes += c.Usage().Bytes
		}
	}
	return bytes
}

// A holder is an operator of one-shot queries that keeps rows other than in caches.
type holder interface{ ownBytes() int64 }

func (w *worker) heldBytes() int64 {
	bytes := w.stateBytes()
	for _, s := range w.sites {
		if h, ok := s.op.(holder); ok {
			bytes += h.ownBytes()
		}
	}
	return bytes
}

// boundQuery stops a one-shot query whose state, which cannot go to disk, has
// outgrown the limit. It measures that whenever enough rows have flowed.
func (w *worker) boundQuery(flowed *column.Batch) error {
	if w.flow.config.Store != nil {
		return nil
	}
	if w.unmeasured += flowed.Size() + 16*flowed.Rows; w.unmeasured < batchBytes {
		return nil
	}
	w.unmeasured = 0
	limit := w.flow.config.BufferBytes
	if w.heldBytes() <= limit {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientResources, "the query needs more than %d MiB of memory in one worker", limit>>20).
		WithHint("A materialized view keeps its state on disk. Use one, or raise --query-memory.")
}

// netBuffer gathers an operator's changes in an epoch, so that it can emit only
// those that do not cancel, deletions first.
type netBuffer struct {
	// rows is where the operator appends.
	rows *column.Batch
	held buffer
	net  consolidator
}

// spill is called after appending. It keeps rows to the size of a batch.
func (n *netBuffer) spill(w *worker) error {
	if n.rows.Rows < w.flow.config.BatchRows {
		return nil
	}
	defer n.rows.Reset()
	return w.keep(&n.held, n.rows, nil)
}

// drain passes on the net change.
func (n *netBuffer) drain(emit func(*column.Batch) error) error {
	if n.held.rows+n.rows.Rows == 0 {
		return nil
	}
	net := n.net.consolidate(append(slices.Clip(n.held.batches()), n.rows))
	n.held.reset()
	n.rows.Reset()
	if net == nil {
		return nil
	}
	return emit(net[0])
}

// consolidator adds up the weights of equal rows.
type consolidator struct {
	index   state.Index
	weights []int64
	row     []byte
	out     *column.Batch
}

// consolidate returns the net change of some batches, deletions first.
func (c *consolidator) consolidate(batches []*column.Batch) []*column.Batch {
	if len(batches) == 0 {
		return nil
	}
	c.index.Reset()
	c.weights = scratch.Emptied(c.weights)
	for _, b := range batches {
		for i := range b.Rows {
			c.row = column.EncodeRow(c.row[:0], b.Columns, i)
			slot, added := c.index.Add(c.row, state.Hash(c.row))
			if added {
				c.weights = append(c.weights, 0)
			}
			c.weights[slot] += b.Weight(i)
		}
	}
	if c.out == nil {
		c.out = batches[0].NewLike()
	}
	c.out.Reset()
	for _, sign := range []int64{-1, 1} {
		for slot, weight := range c.weights {
			if weight*sign > 0 {
				column.DecodeRow(c.out.Columns, c.index.Key(int32(slot)))
				c.out.EndRow(weight)
			}
		}
	}
	if c.out.Rows == 0 {
		return nil
	}
	return []*column.Batch{c.out}
}
