// Package udf is the registry of functions: operators, casts, scalar functions
// and aggregates. Built-in functions register as any other does.
//
// RegisterFunc1 and its like register a plain Go function in one line, in the
// programs that are to run it. SQL then declares it with LANGUAGE go.
//
// RegisterScalar and RegisterAggregate, with the types they take, are offered too.
// They work on whole columns, and add to the built-in functions. Call them from an
// init function, in the server and in every edge node.
package udf

import (
	"context"
	"time"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// Scalar is one overload of a function or operator that maps rows to values.
type Scalar struct {
	// Name is in lower case. An operator's is its symbol, such as "+" or "~~".
	Name string
	// Args are the parameter types. Unknown accepts a value of any type.
	Args []types.Kind
	// Variadic lets the last parameter repeat.
	Variadic bool
	// Result is Unknown only for functions that the planner alone calls, and gives a type.
	Result types.Kind
	// Volatile marks a function whose result does not follow from its
	// arguments and the time zone, such as now. Views refuse these.
	Volatile bool
	// PerCall marks a volatile function that may answer each call differently,
	// such as random. The planner never repeats, merges or moves such a call.
	PerCall bool
	// New returns a kernel for use by one goroutine, so it may keep scratch space.
	New func() Kernel
}

// Kernel computes a function over whole columns. Each argument has call.Rows
// rows. The kernel fills out, which arrives empty and has the result's type,
// with as many. It deals with NULLs itself.
type Kernel func(call *Call, args []*column.Vector, out *column.Vector)

// Call is the context of one invocation of a kernel.
type Call struct {
	// Context ends when the result is no longer wanted. In a query, it also leads to the session.
	Context context.Context
	Rows    int
	// Zone is the time zone of the session that wrote the query.
	Zone *time.Location
	// Now is the start of the transaction, in microseconds since 1970.
	Now int64
	// FailFast is set if the first failure ends the work. A kernel need not compute the rows after it.
	FailFast bool
	// Failures are the rows that have no result, in ascending order.
	Failures []Failure
}

// Failure is a row for which a function has no result.
type Failure struct {
	Row int
	Err error
}

// Fatal is the error of a row that is not itself at fault. It stops a view as well as a query.
type Fatal struct{ Err error }

func (f Fatal) Error() string { return f.Err.Error() }
func (f Fatal) Unwrap() error { return f.Err }

// Fail records that a row has no result. The kernel gives that row NULL and
// goes on: a query then stops, and a view sends the row to the dead letters.
func (c *Call) Fail(row int, err error) {
	c.Failures = append(c.Failures, Failure{Row: row, Err: err})
}

var scalars = registry[*Scalar]{}

func (s *Scalar) signature() (string, []types.Kind) { return s.Name, s.Args }

// RegisterScalar adds an overload. It panics if the signature is taken.
func RegisterScalar(s Scalar) { scalars.add("function", &s) }

// Scalars returns the overloads of a function or operator.
func Scalars(name string) []*Scalar { return scalars[name] }

// FindScalar returns the overload with exactly the given parameters, or nil.
func FindScalar(name string, args []types.Kind) *Scalar { return scalars.find(name, args) }
