// Package engines says what it takes to run the cloud fragment of a view. There are two engines:
// the server itself, and Apache Flink in package flink. Another registers itself as that does.
// The package is not offered as a Go API.
//
// An engine takes what it can of a query, and the server does the rest with ordinary objects:
//
//	sources, tables, edge nodes ─► feeds (sinks) ─► job ─► results (a source) ─► the view's own plan
//	                 files or Kafka, read directly ─┘
//
// So the server's checkpoints make both crossings exact, and an engine need only be exact itself.
package engines

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// Engine runs cloud fragments.
type Engine interface {
	// Probe asks how much room there is. It fails, rather than waits, if the engine cannot be reached.
	Probe(ctx context.Context) (Slots, error)
	// Compile returns the part of a query that the engine would take from the server. That is nil
	// if the engine is the server. If it can run no part, the error has SQLSTATE 0A000.
	Compile(q Query) (*Cut, error)
}

// Remote is an engine whose Compile gives cuts.
type Remote interface {
	Engine
	// Attach returns the runner of a job, which may be running already. It performs no I/O.
	Attach(job plan.Job, memo Memo) Runner
}

// Slots counts the workers of an engine.
type Slots struct{ All, Free int }

// Cut is the part of a query that an engine takes.
type Cut struct {
	// Root gives its result, and each of Feeds some of its input. Both cross with their steps' columns.
	Root  *Step
	Feeds []*Step
	// AppendOnly promises that no result is taken back.
	AppendOnly bool
	// Results and FeedOptions are the options of the connectors at the server's end.
	Results     map[string]string
	FeedOptions []map[string]string
	// Program, Ends, Unsettled and Notes are as in plan.Job.
	Program         []string
	Ends, Unsettled bool
	Notes           []string
}

// Runner keeps one job running. One goroutine at a time uses it.
type Runner interface {
	// Tend takes the job one step towards running as wanted, and says how it is. However often it
	// fails or the server crashes, there is never a second job. An error of connectors.Stop is final.
	Tend(ctx context.Context, want Settings) (Status, error)
	// Settings returns those with which the job was last started, which are zero if it never was.
	Settings() Settings
	// Halt ends the job. It fails until that has happened.
	Halt(ctx context.Context) error
	// Remove is Halt, and then deletes what the job has left.
	Remove(ctx context.Context) error
}

// Memo is a small value that a runner keeps durably.
type Memo interface {
	Load() []byte
	Store([]byte) error
}

// Settings are what may change while a job runs.
type Settings struct {
	Parallelism        int
	CheckpointInterval time.Duration
}

// State sums up a job in a word.
type State string

// The states.
const (
	Starting  State = "starting"
	Running   State = "running"
	Retrying  State = "retrying"
	Rescaling State = "rescaling"
	Finished  State = "finished"
)

// Status is how a job is.
type Status struct {
	State State
	// ID is the engine's own name for it.
	ID string
	// Error is what it last failed of, until it has got further.
	Error string
	// Settings are those that it runs with.
	Settings Settings
	// Usage is what it has done since the last status that had one. It is nil if there is nothing new.
	Usage *Usage
	// Checkpoint is how long its last one took. Waited is the age of the oldest fed row whose result is not yet written, if that is known.
	Checkpoint, Waited time.Duration
	// Settled is a time such that the results of all that it was fed earlier, and of all its files, have
	// been written. It is zero if there is none.
	Settled time.Time
	// Did says what Tend has done by itself, and Why says why.
	Did, Why string
}

// Usage is a job's work over some seconds.
type Usage struct {
	// Rate is the rows a second that it has read.
	Rate float64
	// Slots is how many of them its busiest step has kept at work. Serial is that for the steps which can use only one.
	Slots, Serial float64
	// Blocked is the greatest share of its time that a step has waited for the next. One hot key can make it high while few slots are at work.
	Blocked float64
}

// Terms are what CREATE ENGINE says of any engine.
type Terms struct {
	Type, Region string
	// Capacity is the rows a second that all its slots can bear together, or 0 if that is not known.
	Capacity float64
	// Price is what a slot costs in an hour.
	Price float64
}

// SlotsFor returns how many of an engine's slots a rate takes, and at least one.
func (t Terms) SlotsFor(rate float64, of Slots) int {
	if t.Capacity == 0 {
		return max(min(of.Free, 2), 1)
	}
	return max(int(math.Ceil(min(rate/t.Capacity, 1)*float64(of.All))), 1)
}

// Factory checks an engine's own options, and performs no I/O but on the host's folders.
type Factory func(host connectors.Host, given *options.Reader) (Remote, error)

var factories = map[string]Factory{}

// Register makes type = 'name' available to CREATE ENGINE. Call it from an init function.
func Register(name string, f Factory) { factories[name] = f }

// IsType reports whether a name is that of a type of engine.
func IsType(name string) bool { return factories[name] != nil }

// New makes an engine from the options of CREATE ENGINE.
func New(host connectors.Host, given map[string]string) (Remote, Terms, error) {
	r := options.NewReader(given)
	t := Terms{
		Type: strings.ToLower(r.String("type", "")), Region: r.String("region", ""),
		Capacity: r.Float("capacity", 0, 0, 1e15), Price: r.Float("price", 0, 0, 1e15),
	}
	if !IsType(t.Type) {
		return nil, t, sqlerr.New(sqlerr.FeatureNotSupported, "there is no type of engine %q", t.Type).
			WithHint("Give the option type, as one of: %s.", strings.Join(slices.Sorted(maps.Keys(factories)), ", "))
	}
	engine, err := factories[t.Type](host, r)
	return engine, t, err
}

// NativeName is that of the server's own engine.
const NativeName = "native"

// Native is the server's own engine. It runs whatever the planner has accepted, inside the server's epochs.
type Native struct{ Workers int }

// Probe implements Engine. Views share the workers, so none is ever taken.
func (n Native) Probe(context.Context) (Slots, error) {
	return Slots{All: n.Workers, Free: n.Workers}, nil
}

// Compile implements Engine.
func (Native) Compile(Query) (*Cut, error) { return nil, nil }
