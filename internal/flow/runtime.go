// Package flow keeps a process's dataflows running: it reads sources, drives
// epochs through every view, publishes them, takes checkpoints and feeds sinks.
// The server and edge nodes run the same Runtime; it is given plans, never SQL.
//
// One goroutine, the loop, owns all mutable state. Others reach it through do and
// await, through bounded queues, and through the snapshot that it publishes.
//
// The package is not offered as a Go API.
package flow

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/exec"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/internal/backoff"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// Config configures a runtime. Zero values mean the defaults.
type Config struct {
	// Host.Node is set on an edge node, whose output all goes to the server.
	Host connectors.Host
	// Workers defaults to the number of cores.
	Workers int
	// Memory is the bytes that state, epochs and checkpoints may take together.
	Memory int64
	// BatchRows is the usual size of a batch.
	BatchRows int
	// CheckpointPause is the least time between two checkpoints that nobody waits for.
	CheckpointPause time.Duration
	// EpochLimit is how long one dataflow may work on one epoch before it fails.
	EpochLimit time.Duration
	// OutboxBytes is the undelivered output at which an outbox is full.
	OutboxBytes int64
	// DropWhenFull has an edge node go on reading when its spool, which is all its outboxes to
	// the server, is full, and drop what it would send.
	DropWhenFull bool
	// DeadLetterBytes is how much of the latest dead letters is kept.
	DeadLetterBytes int64
	// ChangeLogBytes is how much of a relation's latest changes is kept for durable subscriptions.
	ChangeLogBytes int64
	// FS replaces the file system of the data directory, to simulate faults.
	FS  vfs.FS
	Log *slog.Logger
}

func (c Config) withDefaults() Config {
	c.Workers = min(cmp.Or(c.Workers, runtime.GOMAXPROCS(0)), state.Shards)
	c.Memory = cmp.Or(c.Memory, 4<<30)
	c.BatchRows = cmp.Or(c.BatchRows, 4096)
	c.CheckpointPause = cmp.Or(c.CheckpointPause, 200*time.Millisecond)
	c.EpochLimit = cmp.Or(c.EpochLimit, DefaultEpochLimit)
	c.OutboxBytes = cmp.Or(c.OutboxBytes, 1<<30)
	c.DeadLetterBytes = cmp.Or(c.DeadLetterBytes, DefaultDeadLetterBytes)
	c.ChangeLogBytes = cmp.Or(c.ChangeLogBytes, DefaultChangeLogBytes)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	return c
}

// leastNodeReserve leaves room for a compaction.
const leastNodeReserve = 64 << 20

var errClosed = sqlerr.New(sqlerr.AdminShutdown, "the server is shutting down")

// Runtime is an open data directory with its dataflows running. Its methods are
// safe for concurrent use.
type Runtime struct {
	config                  Config
	shares                  shares
	store                   *state.Store
	ids, epochs, rowNumbers *state.Sequence
	restored                restoration
	// uplink is set on an edge node.
	uplink *uplink

	// life ends when the runtime is closed or fails, with the reason as its cause.
	life context.Context
	end  context.CancelCauseFunc
	// stopped is closed once the loop has returned.
	stopped      chan struct{}
	background   sync.WaitGroup
	requests     chan func()
	wakeups      chan struct{}
	commits      chan *commit
	parcels      chan delivery
	decisions    decisions
	scratches    atomic.Uint32
	interrupters interrupters
	watchdog     watchdog
	ledger       Ledger
	// gate holds up the decoding of backlogs.
	gate exec.Gate

	publishedMu sync.Mutex
	published   *Snapshot

	// The rest belongs to the loop.
	epoch       uint64
	catalog     *catalog.Catalog
	rows        *state.Rows
	relations   map[plan.ID]*relation
	indexes     map[plan.ID]*index
	sources     map[plan.ID]*source
	dataflows   []*dataflow // each after those that it reads
	commons     commons
	origins     map[string]*origin
	revoked     durable[[]revocation]
	departed    []string // nodes that the next checkpoint deletes
	log         writeLog
	checkpoints checkpointer
	waiters     []waiter
	// directoryStale is set when readers need a new directory for the same catalog.
	directoryStale bool
	settings       Settings
	measuredEpochs int
	// epochRows is the most that memory lets an epoch take of one input.
	epochRows int
}

// Open opens or creates the data directory config.Host.DataDir, recovers from the
// last checkpoint, and starts everything that it holds.
func Open(config Config) (*Runtime, error) {
	config = config.withDefaults()
	shares := sharesOf(config.Memory)
	options := state.Options{FS: config.FS, Memory: shares.store, Log: config.Log}
	if config.Host.Node != "" {
		// A node takes no transactions, so its memory bounds what it writes at once.
		options.Reserve = max(config.Memory, leastNodeReserve)
	}
	store, err := state.Open(config.Host.DataDir, options)
	if err != nil {
		return nil, err
	}
	r := &Runtime{
		config: config, shares: shares, store: store, rows: state.OpenRows(store), catalog: new(catalog.Catalog),
		stopped: make(chan struct{}), requests: make(chan func()), wakeups: make(chan struct{}, 1),
		commits: make(chan *commit, 1024), parcels: make(chan delivery, 64),
		relations: map[plan.ID]*relation{}, indexes: map[plan.ID]*index{}, sources: map[plan.ID]*source{}, origins: map[string]*origin{},
		checkpoints: checkpointer{done: make(chan error, 1)},
	}
	r.startRationing()
	r.ledger.store, r.ledger.log = store, config.Log
	r.life, r.end = context.WithCancelCause(context.Background())
	if err := r.recover(); err != nil {
		r.end(err)
		return nil, errors.Join(err, r.release())
	}
	store.Watch(r.wake)
	context.AfterFunc(r.life, store.StopWaiting)
	r.background.Go(r.loop)
	return r, nil
}

// Close takes a last checkpoint and stops. Snapshots must have been released.
func (r *Runtime) Close() error {
	defer r.StopSoon().Stop()
	err := r.do(context.Background(), func() error {
		defer r.end(errClosed)
		return r.checkpointNow()
	})
	if errors.Is(err, errClosed) { // StopSoon has ended the wait
		r.config.Log.Warn("stopping without a last checkpoint, which took too long; the next start recovers")
		err = nil
	}
	return errors.Join(err, r.release())
}

func (r *Runtime) release() error {
	r.background.Wait()
	r.publishedMu.Lock()
	defer r.publishedMu.Unlock()
	if r.published != nil {
		r.published.Release()
	}
	r.rows.Close()
	return errors.Join(r.ledger.close(), r.store.Close())
}

// Done is closed when the runtime has stopped, which it does by itself if the
// data directory fails. Close then returns the cause.
func (r *Runtime) Done() <-chan struct{} { return r.life.Done() }

// Workers returns how many each dataflow has.
func (r *Runtime) Workers() int { return r.config.Workers }

func (r *Runtime) loop() {
	defer close(r.stopped)
	timer, tick := time.NewTimer(0), time.NewTimer(0)
	for r.life.Err() == nil {
		var err error
		select {
		case <-r.life.Done():
		case <-r.wakeups:
		case <-timer.C:
		case <-tick.C:
		case request := <-r.requests:
			request()
		case err = <-r.checkpoints.done:
			err = r.endCheckpoint(err)
		}
		if err == nil {
			err = r.serveWaiting()
		}
		if err == nil && r.life.Err() == nil {
			r.scheduleTick(tick) // first, so that a second which begins during the step is not missed
			err = r.step(timer)
		}
		if err != nil && r.life.Err() == nil {
			r.stop(err)
		}
	}
}

// serveWaiting takes the requests and the checkpoint that are ready, so that under
// load none waits for more than one epoch.
func (r *Runtime) serveWaiting() error {
	const most = 256 // lest requests starve the epochs
	for n := 0; n < most && r.life.Err() == nil; n++ {
		select {
		case request := <-r.requests:
			request()
		case err := <-r.checkpoints.done:
			return r.endCheckpoint(err)
		default:
			return nil
		}
	}
	return nil
}

func (r *Runtime) step(timer *time.Timer) error {
	work, err := r.gather()
	if err != nil {
		return err
	}
	if work != nil {
		if err := r.runEpoch(work); err != nil {
			return err
		}
		r.wake() // more may be waiting
	}
	if err := r.buildIndexes(); err != nil {
		return err
	}
	r.waiters = slices.DeleteFunc(r.waiters, waiter.settle)
	return r.scheduleCheckpoint(timer)
}

// stop ends the runtime after a failure of the store. Memory may no longer agree
// with it, and only recovery can put that right.
func (r *Runtime) stop(cause error) {
	r.config.Log.Error("stopping after a storage failure", "cause", cause)
	r.end(sqlerr.New(sqlerr.IOError, "the server has stopped after a storage failure: %v", cause))
}

// wake makes the loop look for work.
func (r *Runtime) wake() { signal(r.wakeups) }

// signal leaves word in a channel that has room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// send puts a value in one of the loop's queues.
func send[T any](ctx context.Context, r *Runtime, queue chan<- T, value T) error {
	select {
	case queue <- value:
		r.wake()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-r.life.Done():
		return context.Cause(r.life)
	}
}

// do runs f on the loop, between two epochs. If f has begun, do waits for it.
func (r *Runtime) do(ctx context.Context, f func() error) error {
	result := make(chan error, 1)
	if err := send(ctx, r, r.requests, func() { result <- f() }); err != nil {
		return err
	}
	return <-result
}

type waiter struct {
	ctx    context.Context
	ready  func() (bool, error)
	result chan error
}

func (w waiter) settle() bool {
	if w.ctx.Err() != nil {
		return true
	}
	ready, err := w.ready()
	if ready || err != nil {
		w.result <- err
	}
	return ready || err != nil
}

// await calls ready on the loop after every step, until it is true or fails.
func (r *Runtime) await(ctx context.Context, ready func() (bool, error)) error {
	w := waiter{ctx: ctx, ready: ready, result: make(chan error, 1)}
	if err := send(ctx, r, r.requests, func() { r.waiters = append(r.waiters, w) }); err != nil {
		return err
	}
	select {
	case err := <-w.result:
		return err
	case <-ctx.Done():
		// Let the loop pass once more, so that ready is not running when the
		// caller goes on.
		if r.do(context.Background(), func() error { return nil }) != nil {
			<-r.stopped
		}
		return ctx.Err()
	case <-r.stopped:
		return context.Cause(r.life)
	}
}

// retry calls attempt until it succeeds, stops for good or ctx ends, with growing pauses, and
// tells report of each failure.
func retry(ctx context.Context, attempt func() error, report func(error)) {
	for pauses := (backoff.Pauses{First: 100 * time.Millisecond, Longest: 5 * time.Second}); ; {
		err := attempt()
		if err == nil || ctx.Err() != nil {
			return
		}
		if report(err); isStop(err) || !pauses.Wait(ctx) {
			return
		}
	}
}

func isStop(err error) bool {
	_, ok := errors.AsType[*connectors.StopError](err)
	return ok
}
