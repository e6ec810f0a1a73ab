package udf

import (
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/types"
)

// Running is one overload of a running function: a window function that sees the rows of a
// partition once each, in order, and keeps a bounded state of its own. It is called as
//
//	name(arguments, option => constant) OVER (PARTITION BY key ORDER BY time)
type Running struct {
	// Name is in lower case.
	Name string
	// Args are the parameter types. Unknown accepts a value of any type.
	Args []types.Kind
	// Result is Unknown for the type of the first argument.
	Result types.Kind
	// Positional names the options that may also follow the arguments without their names.
	Positional []string
	// Prepare reads the options of one call. The planner calls it too, and reports what
	// the reader has found wrong.
	Prepare func(*options.Reader) (Runners, error)
}

// Runners makes the runners of one call.
type Runners struct {
	// New returns the runner of a partition that has had no row.
	New func() Runner
	// Timed asks for RunningRow.Time. The window must then be in ascending order of a
	// timestamp. A row whose time is NULL or infinite gets NULL, unseen by the runner.
	Timed bool
}

// Runner is the state of a running function in one partition.
type Runner interface {
	// Next takes the next row, and appends its result to out. It deals with NULLs itself.
	Next(row RunningRow, out *column.Vector)
	// Export appends the state to dst. The bytes are stored, so their format must last.
	Export(dst []byte) []byte
	// Import gives a new runner a state, from which it must go on exactly as the runner
	// that exported it would have. It may not keep the bytes. Damaged state is an error.
	Import(state []byte) error
	// Size estimates, in constant time, the bytes that the runner holds.
	Size() int
}

// RunningRow is the arguments of a running function: row Row of each of Args.
type RunningRow struct {
	Args []*column.Vector
	Row  int
	// Time is in microseconds since 1970, and is set for a function that is Timed.
	Time int64
}

var runningFunctions = registry[*Running]{}

func (r *Running) signature() (string, []types.Kind) { return r.Name, r.Args }

// RegisterRunning adds an overload. It panics if the signature is taken.
func RegisterRunning(r Running) { runningFunctions.add("running function", &r) }

// RunningFunctions returns the overloads of a running function.
func RunningFunctions(name string) []*Running { return runningFunctions[name] }

// FindRunning returns the overload with exactly the given parameters, or nil.
func FindRunning(name string, args []types.Kind) *Running { return runningFunctions.find(name, args) }

// With returns the runners of a call with the given options, or what is wrong with those.
func (r *Running) With(given map[string]string) (Runners, error) {
	reader := options.NewReader(given)
	runners, err := r.Prepare(reader)
	if unread := reader.Err(); unread != nil {
		return Runners{}, unread
	}
	return runners, err
}
