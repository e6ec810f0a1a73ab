package udf

import (
	"fmt"
	"slices"

	"github.com/headwater-sql/headwater/sql/types"
)

// registered is a pointer to one overload of a function.
type registered interface {
	signature() (name string, args []types.Kind)
}

// registry has the overloads of one kind of function, by name.
type registry[F registered] map[string][]F

// add panics if the signature is taken. kind names that of the function.
func (r registry[F]) add(kind string, f F) {
	name, args := f.signature()
	if r.index(name, args) >= 0 {
		panic(fmt.Sprintf("udf: %s %s%v is registered twice", kind, name, args))
	}
	r[name] = append(r[name], f)
}

// find returns the overload with exactly the given parameters, or nil.
func (r registry[F]) find(name string, args []types.Kind) (f F) {
	if at := r.index(name, args); at >= 0 {
		f = r[name][at]
	}
	return f
}

func (r registry[F]) index(name string, args []types.Kind) int {
	return slices.IndexFunc(r[name], func(f F) bool {
		_, has := f.signature()
		return slices.Equal(has, args)
	})
}
