package udf

import (
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// TableFunction is one overload of a function that maps a row to any number of
// rows, such as unnest. The rows must follow from the arguments and the time zone.
type TableFunction struct {
	Name string
	// Args are the parameter types. Unknown accepts a value of any type.
	Args []types.Kind
	// Results are the columns. A lone one without a name is named after the function.
	Results []types.Field
	// New returns an expander for use by one goroutine.
	New func() Expander
}

// Expander appends the rows that one row of args gives to out, which has a vector
// for each result, and calls added after each. added may empty the vectors, and
// returns false if no more rows are wanted. An expander deals with NULLs itself,
// and returns an error, if it must, before it adds any row.
type Expander func(call *Call, args []*column.Vector, row int, out []*column.Vector, added func() bool) error

var tableFunctions = registry[*TableFunction]{}

func (f *TableFunction) signature() (string, []types.Kind) { return f.Name, f.Args }

// RegisterTableFunction adds an overload. It panics if the signature is taken.
func RegisterTableFunction(f TableFunction) { tableFunctions.add("table function", &f) }

// TableFunctions returns the overloads of a table function.
func TableFunctions(name string) []*TableFunction { return tableFunctions[name] }

// FindTableFunction returns the overload with exactly the given parameters, or nil.
func FindTableFunction(name string, args []types.Kind) *TableFunction {
	return tableFunctions.find(name, args)
}
