package flow

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/exec"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// Query is a one-shot plan: the same dataflow as a view's, fed from a snapshot
// only as fast as its rows are asked for.
type Query struct {
	snapshot *Snapshot
	dataflow *exec.Dataflow
	scanners []scanner
	epoch    exec.Epoch
	ready    []*column.Batch
	// spare is where used goes after a whole run.
	spare *Spare
	used  Spare
	// ctx is that of the latest call of Next. pull and stop are set for a query that is suspended
	// within an epoch: see suspendable.
	ctx  context.Context
	pull func() (*column.Batch, error, bool)
	stop func()
}

// scanner reads one input of a query.
type scanner interface {
	// next returns more of the input, which is valid until the next call.
	next(ctx context.Context) (in exec.Input, more bool, err error)
	close()
}

// QueryConfig is what a query needs besides its plan. Only Memory has a default.
type QueryConfig struct {
	// Now is the start of the transaction, in microseconds since 1970.
	Now       int64
	Arguments []*column.Vector
	// Given is what the plan reads as catalog.GivenID.
	Given *column.Batch
	// System gives the present rows of a system relation.
	System func(context.Context, *Snapshot, *catalog.Object) (*column.Batch, error)
	// Warn is called from within the query's methods.
	Warn func(*sqlerr.Error)
	// Spare, if set, is the same for every run of one plan.
	Spare *Spare
	// Memory is the bytes that the query may hold.
	Memory int64
}

// Spare keeps what one run of a plan has set up for the next, where the plan and the size of its
// rows allow that. The zero value is ready for use, by one goroutine.
type Spare struct {
	dataflow *exec.Dataflow
	scanner  *storedScanner
}

// mostSpareBytes bounds the rows of a run whose buffers are kept.
const mostSpareBytes = 4 << 10

// QueryMemory returns the default of QueryConfig.Memory.
func (r *Runtime) QueryMemory() int64 { return max(r.config.Memory/4, 256<<20) }

// Query starts a plan over what the transaction sees. It must be closed, and may
// outlive the transaction.
func (t *Transaction) Query(p *plan.Plan, c QueryConfig) (_ *Query, err error) {
	for _, id := range p.Dependencies() {
		if err := t.unusable[id]; err != nil {
			return nil, err
		}
	}
	q := &Query{
		snapshot: &Snapshot{directory: t.directory, rows: t.rows.Clone()},
		epoch:    exec.Epoch{First: true, Inputs: make([]exec.Input, len(p.Inputs))},
	}
	defer func() {
		if err != nil {
			q.Close()
		}
	}()
	if c.Spare != nil && (c.Spare.dataflow != nil || len(p.Inputs) == 1 && exec.Repeatable(p)) {
		q.spare, q.used, *c.Spare = c.Spare, *c.Spare, Spare{}
	}
	config, bulk := t.runtime.execConfig(t.Model), false
	for i, in := range p.Inputs {
		var s scanner
		switch o := t.Catalog.Get(in.Relation); {
		case in.Relation == catalog.GivenID:
			s = systemScanner(func(context.Context) (*column.Batch, error) { return c.Given, nil })
		case o.Stored():
			rows, err := t.open(o, in.Lookup, exec.Scope{Arguments: c.Arguments})
			if err != nil {
				return nil, err
			}
			if q.used.dataflow == nil {
				q.used.scanner = &storedScanner{wanted: wantedColumns(o, p, i), batchRows: config.BatchRows}
			}
			q.used.scanner.start(rows)
			s = q.used.scanner
			if bulk = bulk || in.Lookup == nil; !slices.Contains(t.read, o.ID) {
				t.read = append(t.read, o.ID)
			}
		case o.Kind == catalog.Source:
			s, bulk = scanSource(t.sources[o.ID], demandOf(o, p, i), c.Warn), true
		default:
			s = systemScanner(func(ctx context.Context) (*column.Batch, error) { return c.System(ctx, q.snapshot, o) })
		}
		q.scanners = append(q.scanners, s)
	}
	if q.dataflow = q.used.dataflow; q.dataflow != nil {
		q.dataflow.Repeat(c.Arguments)
		return q, nil
	}
	if !bulk {
		config.Workers = 1 // more would cost more to set up than they save
	}
	config.Now, config.Arguments = c.Now, c.Arguments
	config.BufferBytes = cmp.Or(c.Memory, t.runtime.QueryMemory()) / int64(config.Workers)
	if q.dataflow, err = exec.New(p, config); err != nil {
		return nil, err
	}
	if !bulk && slices.ContainsFunc(p.Nodes, func(n plan.Node) bool { return n.Expand != nil || n.Zip != nil || n.Recursion != nil }) {
		q.suspendable()
	}
	return q, nil
}

// suspendable runs the query as a coroutine. One that generates its rows, as generate_series does,
// gives them all in one epoch, and would otherwise have to hold them.
func (q *Query) suspendable() {
	q.pull, q.stop = iter.Pull2(func(yield func(*column.Batch, error) bool) {
		wanted := true
		q.dataflow.Stream(func(b *column.Batch) context.Context {
			if wanted = wanted && yield(b, nil); !wanted {
				return nil
			}
			return q.ctx
		})
		if _, err := q.next(); wanted {
			yield(nil, err)
		}
	})
}

// Next returns more rows, which are valid until the next call, or io.EOF.
func (q *Query) Next(ctx context.Context) (*column.Batch, error) {
	if q.ctx = ctx; q.pull == nil {
		return q.next()
	}
	if b, err, ok := q.pull(); ok {
		return b, err
	}
	return nil, io.EOF
}

func (q *Query) next() (*column.Batch, error) {
	for len(q.ready) == 0 {
		if q.epoch.Last || q.dataflow.Satisfied() {
			return nil, io.EOF
		}
		if err := q.step(q.ctx); err != nil {
			return nil, err
		}
	}
	b := q.ready[0]
	q.ready = q.ready[1:]
	return b, nil
}

func (q *Query) step(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	q.epoch.Last = true
	for i, s := range q.scanners {
		q.epoch.Inputs[i].Batches = nil
		if s == nil {
			continue
		}
		in, more, err := s.next(ctx)
		if err != nil {
			return err
		}
		if q.epoch.Inputs[i] = in; more {
			q.epoch.Last = false
		} else {
			q.scanners[i] = nil
			defer s.close()
		}
	}
	out, err := q.dataflow.Run(ctx, q.epoch)
	q.ready, q.epoch.First = out.Batches, false
	if err != nil || !q.epoch.Last {
		q.spare = nil
	}
	return err
}

// Close frees the query.
func (q *Query) Close() {
	if q.stop != nil {
		q.stop()
	}
	for _, s := range q.scanners {
		if s != nil {
			s.close()
		}
	}
	if q.spare != nil && q.epoch.Last && q.used.scanner != nil && q.used.scanner.batches[0].Size() <= mostSpareBytes && q.dataflow.Buffered() <= mostSpareBytes {
		*q.spare = Spare{dataflow: q.dataflow, scanner: q.used.scanner}
	}
	q.scanners, q.spare = nil, nil
	q.snapshot.Release()
}
