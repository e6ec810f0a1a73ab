// Package exec runs plans. It is not offered as a Go API.
//
// A Dataflow turns changes to its inputs into changes to its result, an epoch at
// a time. Each worker has its own instance of every operator and owns a share of
// the keys, so operators take no locks. Exchanges cut the plan into stages.
// Within a stage, batches are pushed from operator to operator; between stages
// the workers wait for one another.
//
// Rows keep their order where that has a meaning: workers take consecutive
// blocks of the input, and whatever gathers from workers does so in their order.
package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// parallelRows is the work below which waking other cores costs more than it saves.
const parallelRows = 2048

// Config is how a plan is run. Apart from Now and Arguments, none of it changes a result.
type Config struct {
	// Store and ID say where state is kept. Without a store the dataflow is a
	// one-shot query: its state stays in memory and a failing row stops it.
	Store *state.Store
	ID    plan.ID
	// Homes has the IDs under which some of the [SharableSides] are kept instead.
	Homes map[Side]plan.ID

	Workers, BatchRows int
	// BufferBytes bounds the rows that a worker may hold between operators in one
	// epoch, beyond those that the epoch's input and the state account for.
	BufferBytes int64
	// Now is the start of a query's transaction, in microseconds since 1970.
	Now int64
	// Arguments has a vector of one row for each parameter of a query.
	Arguments []*column.Vector
	// Model finds a model that the plan names, or returns nil.
	Model func(plan.ID) *Model
	// Gate may be nil.
	Gate *Gate
}

// Epoch is one step of a dataflow.
type Epoch struct {
	// Inputs has an entry for each input of the plan.
	Inputs []Input
	// First is set once in a dataflow's life, restarts included.
	First bool
	// Last is set when a one-shot query has read everything.
	Last bool
	// Hold lets partial aggregates stay for a later epoch. They are not state,
	// so an epoch without Hold must come before a checkpoint.
	Hold bool
	// Lasting promises that the inputs stay as they are for as long as the Output is used, which may then share their vectors.
	Lasting bool
	// Now is the time, in microseconds since 1970. It never falls, restarts included.
	Now int64
	// Sent is the bytes that a fragment's result has taken on its link, since the Dataflow was made.
	Sent int64
	// Parallelism is how many workers may run at the same time, or 0 for all. It changes no result.
	Parallelism int
}

// Input is what one input brings to an epoch.
type Input struct {
	Batches []*column.Batch
	// Watermarks has, for each column, the promise that holds after these batches.
	Watermarks []int64
	// Live is set if the batches are the relation's changes in this epoch, rather
	// than its history.
	Live bool
}

func (e *Epoch) watermark(input, col int) int64 {
	if marks := e.Inputs[input].Watermarks; col < len(marks) {
		return marks[col]
	}
	return plan.Beginning
}

// Output is what an epoch gave. It is valid until the next epoch.
type Output struct {
	// Batches holds insertions only if the plan is append-only. Otherwise it is
	// at most one batch: the net change, deletions first.
	Batches  []*column.Batch
	Failures []Failure
	// Bytes is the size of the rows that were held between operators, or given to those that keep state.
	Bytes int64
	Sharing
}

// Sharing is the time of the stages in which workers ran side by side.
type Sharing struct {
	// Elapsed is how long those took, and Worked the sum of the workers' own times.
	Elapsed, Worked time.Duration
}

// Failure is a row that a view left out because it had no result.
type Failure struct {
	Err    error
	Fields []types.Field
	Row    *column.Batch
}

// Dataflow is a running plan. One goroutine at a time may use it.
type Dataflow struct {
	plan    *plan.Plan
	config  Config
	scope   Scope
	workers []*worker
	// stages lists the nodes that finish in each stage.
	stages [][]int
	net    consolidator
	// sink, if set, takes the result as it comes, and Output stays empty.
	sink func(*column.Batch) error
	// streaming is set if that is for Stream, rather than for a round of a recursion.
	streaming bool

	ctx        context.Context // of the current epoch
	epoch      Epoch
	inputBytes int64
	satisfied  bool

	// panes are its shared partial aggregates. sound is set from the good end of an epoch until the commons have settled.
	panes []*paneUse
	sound bool
}

type worker struct {
	flow     *Dataflow
	share    state.Share
	sites    []*site
	output   buffer
	failures []Failure
	// buffered is the bytes that the worker has put in buffers in this epoch.
	buffered int64
	// stored is those that it has given to operators with state.
	stored int64
	// reading is the input batch that is passing through, if the epoch's are lasting.
	reading *column.Batch
	// allowed is how many it may, as last worked out.
	allowed int64
	// unmeasured is the bytes that have flowed since a query's state was measured.
	unmeasured int
}

// New prepares a plan, and finds the state that earlier runs of it stored.
func New(p *plan.Plan, config Config) (_ *Dataflow, err error) {
	defer sqlerr.Contain(&err)
	if p.Version > plan.Version {
		return nil, fmt.Errorf("the plan has version %d, and this program runs up to version %d", p.Version, plan.Version)
	}
	zone, err := types.LoadZone(p.Zone)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(p.Nodes, isRecursion) {
		// With one worker no row waits in an exchange, so a limit can end a recursion that has no end.
		config.Workers, config.BufferBytes = 1, config.BufferBytes*int64(config.Workers)
	}
	d := &Dataflow{plan: p, config: config, scope: Scope{Zone: zone, Now: config.Now, Arguments: slices.Clone(config.Arguments)}, stages: stages(p)}
	d.scope.Context, d.scope.failFast = func() context.Context { return d.ctx }, config.Store == nil
	for i := range config.Workers {
		w := &worker{flow: d, share: state.Share{Worker: i, Workers: config.Workers}}
		for index := range p.Nodes {
			s := &site{worker: w, index: index, node: &p.Nodes[index]}
			if s.op, err = newOperator(s); err != nil {
				return nil, err
			}
			for input, from := range s.node.From {
				w.sites[from].consumers = append(w.sites[from].consumers, consumer{s, input})
			}
			w.sites = append(w.sites, s)
		}
		d.workers = append(d.workers, w)
	}
	return d, nil
}

func stages(p *plan.Plan) [][]int {
	var stages [][]int
	stageOf := make([]int, len(p.Nodes))
	for i, n := range p.Nodes {
		for _, from := range n.From {
			stageOf[i] = max(stageOf[i], stageOf[from])
		}
		if n.Exchange != nil {
			stageOf[i]++
		}
		if stageOf[i] == len(stages) {
			stages = append(stages, nil)
		}
		stages[stageOf[i]] = append(stages[stageOf[i]], i)
	}
	return stages
}

// Run pushes one epoch through the plan. After an error the dataflow's state is
// unfit for use. The error is a *sqlerr.Error unless the store failed or ctx ended.
func (d *Dataflow) Run(ctx context.Context, e Epoch) (Output, error) {
	d.ctx, d.epoch = ctx, e
	rows := 0
	d.inputBytes = 0
	for _, in := range e.Inputs {
		for _, b := range in.Batches {
			rows += b.Rows
			d.inputBytes += int64(b.Size())
		}
	}
	for _, w := range d.workers {
		w.output.reset()
		w.failures, w.buffered, w.stored, w.allowed = nil, 0, 0, d.config.BufferBytes
	}
	d.beginSharing()
	var out Output
	for _, stage := range d.stages {
		err := d.runStage(stage, rows+d.exchanged(stage), &out.Sharing)
		if d.satisfied = errors.Is(err, errSatisfied); d.satisfied {
			break
		}
		if err != nil {
			return Output{}, err
		}
	}
	for _, w := range d.workers {
		out.Batches = append(out.Batches, w.output.batches()...)
		out.Failures, out.Bytes = append(out.Failures, w.failures...), out.Bytes+w.buffered+w.stored
	}
	if !d.plan.AppendOnly {
		out.Batches = d.net.consolidate(out.Batches)
	}
	d.endSharing(out)
	d.sound = true
	return out, nil
}

// exchanged counts the rows that wait for a stage.
func (d *Dataflow) exchanged(stage []int) int {
	rows := 0
	for _, w := range d.workers {
		for _, index := range stage {
			if x, ok := w.sites[index].op.(*exchange); ok {
				rows += x.waiting()
			}
		}
	}
	return rows
}

func (d *Dataflow) runStage(stage []int, rows int, sharing *Sharing) error {
	goroutines := min(cmp.Or(d.epoch.Parallelism, len(d.workers)), len(d.workers))
	if rows < parallelRows || goroutines == 1 {
		for _, w := range d.workers {
			if err := w.finish(stage); err != nil {
				return err
			}
		}
		return nil
	}
	return d.shareStage(stage, goroutines, sharing)
}

// shareStage deals the workers out among some goroutines.
func (d *Dataflow) shareStage(stage []int, goroutines int, sharing *Sharing) error {
	errs, began := make([]error, len(d.workers)), time.Now()
	var worked atomic.Int64
	gate := d.config.Gate
	if gate != nil && goroutines >= runtime.GOMAXPROCS(0) {
		gate.Shut()
	}
	run := func(first int) {
		if gate != nil {
			defer gate.Open()
		}
		began := time.Now()
		for i := first; i < len(d.workers); i += goroutines {
			errs[i] = d.workers[i].finish(stage)
		}
		worked.Add(int64(time.Since(began)))
	}
	var group sync.WaitGroup
	for first := 1; first < goroutines; first++ {
		group.Go(func() { run(first) })
	}
	run(0)
	group.Wait()
	sharing.Elapsed, sharing.Worked = sharing.Elapsed+time.Since(began), sharing.Worked+time.Duration(worked.Load())
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return errs[i]
	}
	return nil
}

func (w *worker) finish(stage []int) (err error) {
	defer sqlerr.Contain(&err)
	for _, index := range stage {
		if err := w.sites[index].op.finish(); err != nil {
			return err
		}
	}
	return nil
}

// Repeatable reports whether a plan keeps nothing from one run to the next, and reads no clock.
// One dataflow can then run it any number of times.
func Repeatable(p *plan.Plan) bool {
	return !slices.ContainsFunc(p.Nodes, func(n plan.Node) bool {
		return n.Read == nil && (n.Map == nil || slices.ContainsFunc(n.Map.Filters, isVolatile) || slices.ContainsFunc(n.Map.Columns, isVolatile))
	})
}

func isVolatile(e *plan.Expr) bool {
	return e.Contains(func(e *plan.Expr) bool { return e.Op == plan.OpCall && udf.FindScalar(e.Name, e.Signature).Volatile })
}

// Buffered returns the bytes that the last epoch put in buffers, its result included.
func (d *Dataflow) Buffered() (bytes int64) {
	for _, w := range d.workers {
		bytes += w.buffered
	}
	return bytes
}

// Repeat readies the dataflow of such a plan for other arguments of the same types.
func (d *Dataflow) Repeat(arguments []*column.Vector) { copy(d.scope.Arguments, arguments) }

// Stream has the result of a query with one worker lent to yield as it comes, rather than
// gathered for the end of the epoch. yield returns the context in which to go on, or nil if no more is wanted.
func (d *Dataflow) Stream(yield func(*column.Batch) context.Context) {
	d.streaming = true
	d.sink = func(b *column.Batch) error {
		ctx := yield(b)
		if ctx == nil {
			return errSatisfied
		}
		d.ctx = ctx
		return nil
	}
}

// errSatisfied ends an epoch early, when the limit on the result has been reached.
var errSatisfied = errors.New("no more rows are wanted")

// Satisfied reports whether further input can no longer change the result.
func (d *Dataflow) Satisfied() bool { return d.satisfied }

// Watermarks returns the promise that holds for each column of the result.
func (d *Dataflow) Watermarks() []int64 {
	marks := make([]int64, len(d.plan.Times))
	for i, t := range d.plan.Times {
		marks[i] = t.Clock.Read(d.epoch.watermark)
	}
	return marks
}

// Caches returns the dataflow's state.
func (d *Dataflow) Caches() []state.Cache {
	var caches []state.Cache
	for _, w := range d.workers {
		for _, s := range w.sites {
			caches = append(caches, s.caches...)
		}
	}
	return caches
}

// OperatorStats is what one node of the plan has done since the process started.
type OperatorStats struct {
	RowsIn, RowsOut int64
	// StateBytes is the state now in memory.
	StateBytes int64
	// Watermark is the time below which the operator frees state. It is
	// plan.Beginning if it never does.
	Watermark int64
}

// Stats returns an entry for each node of the plan.
func (d *Dataflow) Stats() []OperatorStats {
	stats := make([]OperatorStats, len(d.plan.Nodes))
	for i, n := range d.plan.Nodes {
		stats[i].Watermark = plan.Beginning
		if d.epoch.Inputs != nil {
			stats[i].Watermark = n.Clock().Read(d.epoch.watermark)
		}
		for _, w := range d.workers {
			s := w.sites[i]
			stats[i].RowsIn += s.rowsIn
			stats[i].RowsOut += s.rowsOut
			for _, c := range s.caches {
				stats[i].StateBytes += c.Usage().Bytes
			}
		}
	}
	return stats
}
