package udf

import (
	"time"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// Aggregate is one overload of an aggregate function.
type Aggregate struct {
	// Name is in lower case. count(*) is "count" with no parameters.
	Name string
	// Args are the parameter types. Unknown accepts a value of any type.
	Args []types.Kind
	// Variadic lets the last parameter repeat.
	Variadic bool
	Result   types.Kind
	// Sequential marks an aggregate that must see a group's rows in one place
	// and in order. It is only ever asked to merge into an empty slot. All
	// others may be computed in parts: per core, per pane and per edge node.
	Sequential bool
	// Ordered marks an aggregate whose result depends on an ORDER BY, which it
	// then gets in Setup.Order. Others are not told of one.
	Ordered bool
	// KeepsValues marks an aggregate whose partial results hold the values themselves. It is refused
	// on a source whose rows must stay on their nodes.
	KeepsValues bool
	// Fixed lists the parameters that must be constants, and come in Setup.Fixed
	// as well as in the columns.
	Fixed []int
	// WithinGroup marks an ordered-set aggregate. Its last parameter is the
	// expression of WITHIN GROUP, and it gets that ordering in Setup.Order.
	WithinGroup bool
	// New returns an accumulator with no slots.
	New func(Setup) (Accumulator, error)
}

// Setup describes one use of an aggregate.
type Setup struct {
	// Args are the types of the arguments that Add will get.
	Args []types.Type
	// Retracts is set if Add may get negative weights.
	Retracts bool
	// Config holds what the planner fixed, in a form of the aggregate's choosing.
	Config []byte
	// Order sorts the rows by some of Args. Those that the call's own parameters do
	// not include come after them.
	Order []OrderKey
	// Fixed has a one-row vector for each of Aggregate.Fixed.
	Fixed []*column.Vector
	// Zone is the time zone in which JSON shows a timestamptz. Nil means UTC.
	Zone *time.Location
}

// OrderKey is one argument by which an aggregate's rows are sorted.
type OrderKey struct {
	Arg                    int
	Descending, NullsFirst bool
}

// Accumulator holds the running state of an aggregate for many groups, each in
// a numbered slot. This one contract serves cores, window panes, checkpoints,
// edge nodes and model training.
//
// Unless the aggregate is Sequential, a result depends only on the net weight
// of each input: not on order, nor on how the input was split and merged. A
// part may therefore hold more retractions than insertions.
type Accumulator interface {
	// Resize sets the number of slots. New slots are empty.
	Resize(slots int)
	// Clear empties a slot.
	Clear(slot int32)
	// Add folds row i of args into slots[i]. A negative weight retracts the
	// row. Empty weights mean +1 for all.
	Add(slots []int32, args []*column.Vector, weights []int64)
	// Export appends the state of a slot to dst and leaves the slot as it is.
	// The bytes are stored and sent between nodes, so their format must last.
	Export(dst []byte, slot int32) []byte
	// Merge folds exported state into a slot. Damaged state is an error.
	Merge(slot int32, state []byte) error
	// Result appends the value of a slot to out, or fails and appends nothing.
	Result(out *column.Vector, slot int32) error
	// Size estimates, in constant time, the bytes that the accumulator holds.
	Size() int
}

var aggregates = registry[*Aggregate]{}

func (a *Aggregate) signature() (string, []types.Kind) { return a.Name, a.Args }

// RegisterAggregate adds an overload. It panics if the signature is taken.
func RegisterAggregate(a Aggregate) { aggregates.add("aggregate", &a) }

// Aggregates returns the overloads of an aggregate function.
func Aggregates(name string) []*Aggregate { return aggregates[name] }

// FindAggregate returns the overload with exactly the given parameters, or nil.
func FindAggregate(name string, args []types.Kind) *Aggregate { return aggregates.find(name, args) }
