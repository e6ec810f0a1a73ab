package flow

import (
	"context"
	"io"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/exec"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
)

// Query is a one-shot plan: the same dataflow as a view's, fed from a snapshot
// only as fast as its rows are asked for.
type Query struct {
	snapshot *Snapshot
	dataflow *exec.Dataflow
	scanners []scanner
	epoch    exec.Epoch
	ready    []*column.Batch
}

// scanner reads one input of a query.
type scanner interface {
	// next returns more of the input, which is valid until the next call.
	next(ctx context.Context) (in exec.Input, more bool, err error)
	close()
}

// SystemRows gives the present rows of a relation of schema hw.
type SystemRows func(context.Context, *Snapshot, *catalog.Object) (*column.Batch, error)

// Query starts a plan over what the transaction sees. It must be closed, and may
// outlive the transaction.
func (t *Transaction) Query(p *plan.Plan, now int64, system SystemRows) (*Query, error) {
	return t.QueryOver(p, nil, now, system)
}

// QueryOver is Query for a plan that reads the given rows as catalog.GivenID.
func (t *Transaction) QueryOver(p *plan.Plan, given *column.Batch, now int64, system SystemRows) (_ *Query, err error) {
	for _, id := range p.Dependencies() {
		if err := t.unusable[id]; err != nil {
			return nil, err
		}
	}
	config := t.runtime.execConfig(t.Model)
	config.Now = now
	q := &Query{
		snapshot: &Snapshot{directory: t.directory, rows: t.rows.Clone()},
		epoch:    exec.Epoch{First: true, Inputs: make([]exec.Input, len(p.Inputs))},
	}
	defer func() {
		if err != nil {
			q.Close()
		}
	}()
	for i, in := range p.Inputs {
		if in.Relation == catalog.GivenID {
			q.scanners = append(q.scanners, systemScanner(func(context.Context) (*column.Batch, error) { return given, nil }))
			continue
		}
		o := t.Catalog.Get(in.Relation)
		var s scanner
		switch wanted := wantedColumns(o, p, i); {
		case o.Kind == catalog.Source:
			s = scanSource(t.sources[o.ID], wanted)
		case o.Kind == catalog.System && o != catalog.DeadLetters:
			s = systemScanner(func(ctx context.Context) (*column.Batch, error) { return system(ctx, q.snapshot, o) })
		default:
			if s, err = t.scanStored(o, in.Key, wanted); err != nil {
				return nil, err
			}
		}
		q.scanners = append(q.scanners, s)
	}
	q.dataflow, err = exec.New(p, config)
	return q, err
}

// Next returns more rows, which are valid until the next call, or io.EOF.
func (q *Query) Next(ctx context.Context) (*column.Batch, error) {
	for len(q.ready) == 0 {
		if q.epoch.Last || q.dataflow.Satisfied() {
			return nil, io.EOF
		}
		if err := q.step(ctx); err != nil {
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
	return err
}

// Close frees the query.
func (q *Query) Close() {
	for _, s := range q.scanners {
		if s != nil {
			s.close()
		}
	}
	q.scanners = nil
	q.snapshot.Release()
}
