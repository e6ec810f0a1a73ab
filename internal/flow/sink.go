package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// bytesPerWrite bounds one transaction or file of a sink, unless one entry is larger.
const bytesPerWrite = 32 << 20

// sink drains an outbox into a connector, outside the epochs.
type sink struct {
	runtime *Runtime
	object  atomic.Pointer[catalog.Object]
	outbox  *state.Outbox
	life    context.Context
	stop    context.CancelCauseFunc
	// replacement has the connector that is to take over, when a secret has changed.
	replacement chan connectors.FullSink
	// offered is the last entry that this data directory may have written. Only the sink's goroutine uses it.
	offered uint64
	// wanted is the entry that FLUSH waits for. nudge tells of a change to that or to replacement.
	wanted atomic.Uint64
	nudge  atomic.Pointer[context.CancelFunc]
	// trouble is the last failure, until a write succeeds again. If stopped is set, none is being tried.
	trouble atomic.Pointer[sqlerr.Error]
	stopped atomic.Bool
	// expired counts the rows that expire_after has dropped since the process started.
	expired atomic.Int64
	transit transit
}

func (r *Runtime) newSinkConnector(o *catalog.Object) connectors.FullSink {
	config, err := r.catalog.ConnectorConfig(o, r.config.Host)
	if err != nil {
		return missingConnector{err}
	}
	connector, err := connectors.NewSink(config)
	if err != nil {
		return missingConnector{err}
	}
	return connector
}

// startSink returns nil for a blackhole, which needs no outbox.
func (r *Runtime) startSink(o *catalog.Object) (_ *sink, err error) {
	connector := r.newSinkConnector(o)
	if connector == connectors.Discard {
		return nil, nil
	}
	s := &sink{runtime: r, replacement: make(chan connectors.FullSink, 1)}
	s.object.Store(o)
	if s.outbox, err = state.OpenOutbox(r.store, o.ID); err != nil {
		return nil, err
	}
	s.offered = s.outbox.Status().Durable
	s.life, s.stop = context.WithCancelCause(r.life)
	r.background.Go(func() {
		retry(s.life, func() (err error) {
			for err == nil {
				select {
				case connector = <-s.replacement:
				default:
				}
				err = s.drain(connector)
			}
			return err
		}, s.report)
	})
	return s, nil
}

func (s *sink) reconnect(connector connectors.FullSink) {
	select {
	case <-s.replacement:
	default:
	}
	s.replacement <- connector
	s.hurry(s.wanted.Load())
}

// hurry has the entries up to a number written without gathering more.
func (s *sink) hurry(entry uint64) {
	s.wanted.Store(entry)
	if nudge := s.nudge.Load(); nudge != nil {
		(*nudge)()
	}
}

func (s *sink) enqueue(batches []*column.Batch) {
	r, o := s.runtime, s.object.Load()
	for _, b := range batches {
		if o.ExpireAfter > 0 {
			b = dated(o, b)
		}
		s.outbox.Append(column.EncodeBatch(nil, b))
	}
	if r.uplink != nil && len(batches) > 0 { // it acts on the spot
		r.checkpoints.dirty = true
		r.checkpoints.request()
	}
}

// drain writes to a connector until that fails, or another is to take over.
func (s *sink) drain(connector connectors.FullSink) (err error) {
	defer func() { err = errors.Join(err, connector.Close()) }()
	recorded, err := connector.Open(s.life)
	if err != nil {
		return err
	}
	written, shift, err := s.reconcile(recorded)
	if err != nil {
		return err
	}
	for {
		s.outbox.Ack(written)
		s.transit.deliver(written)
		s.trouble.Store(nil)
		s.runtime.wake()
		bytes, wait := connector.Gather()
		if o := s.object.Load(); o.Part && o.Delivery.MaxLatency > 0 { // a feed has no option for that
			wait = min(wait, o.Delivery.Pace())
		}
		if s.gather(int64(bytes), wait); len(s.replacement) > 0 || s.life.Err() != nil {
			return context.Cause(s.life)
		}
		first := s.outbox.Status().Acked + 1
		written = s.outbox.Span(cmp.Or(bytes, bytesPerWrite))
		s.offered = max(s.offered, written)
		if err := connector.Write(s.life, written+shift, s.entries(first, written)); err != nil {
			return err
		}
	}
}

// gather returns when there is something to write and no reason to wait for more, or the connector is done with.
func (s *sink) gather(bytes int64, wait time.Duration) {
	await := func(ctx context.Context, ready func(state.OutboxStatus) bool) {
		for ctx.Err() == nil {
			nudged, nudge := context.WithCancel(ctx)
			s.nudge.Store(&nudge)
			_, err := s.outbox.Await(nudged, func(o state.OutboxStatus) bool { return len(s.replacement) > 0 || ready(o) })
			if nudge(); err == nil {
				return
			}
		}
	}
	await(s.life, func(o state.OutboxStatus) bool { return o.Durable > o.Acked })
	patience, cancel := context.WithTimeout(s.life, wait)
	defer cancel()
	await(patience, func(o state.OutboxStatus) bool {
		return o.Backlog-o.Unsaved >= min(bytes, s.runtime.config.OutboxBytes/2) || s.wanted.Load() > o.Acked
	})
}

func (s *sink) entries(first, last uint64) iter.Seq2[*column.Batch, error] {
	return func(yield func(*column.Batch, error) bool) {
		o := s.object.Load()
		b := newBatch(o, nil)
		for number := first; number <= last; number++ {
			entry, err := s.outbox.Read(number)
			b.Reset()
			if o.ExpireAfter > 0 {
				s.expired.Add(int64(decodeFresh(o, b, entry)))
			} else {
				column.DecodeBatch(b, entry)
			}
			if !yield(b, err) {
				return
			}
		}
	}
}

func (s *sink) report(cause error) {
	err := sqlerr.From(fmt.Errorf("sink %q: %w", s.object.Load().Name, connectors.Failure(cause)))
	s.stopped.Store(isStop(cause))
	if previous := s.trouble.Swap(err); previous == nil || previous.Message != err.Message {
		s.runtime.config.Log.Warn("cannot write to a sink", "sink", s.object.Load().Name, "cause", cause, "trying_again", !isStop(cause))
	}
	s.runtime.wake()
}

func (r *Runtime) isFull(o *state.Outbox) bool { return o.Status().Backlog >= r.config.OutboxBytes }

// fullOutbox returns why no input may be taken, if an outbox is full.
func (r *Runtime) fullOutbox() error {
	if r.uplink != nil && !r.config.DropWhenFull && r.spoolIsFull() {
		return errSpoolFull
	}
	for _, d := range r.dataflows {
		if d.sink != nil && r.isFull(d.sink.outbox) {
			return d.sink.fullError()
		}
	}
	return nil
}

func (s *sink) fullError() error {
	return sqlerr.New(sqlerr.InsufficientResources, "no input is taken while the outbox of sink %q is full", s.object.Load().Name).
		WithHint("hw.sinks says what holds it up. Mend that, or drop the sink.")
}
