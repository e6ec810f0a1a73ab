package udf

import (
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// castElements casts arrays by casting their elements. An array fails with the
// first of its elements that does.
func castElements(newCast func() Kernel, from, to types.Kind) func() Kernel {
	return perRowWithState(func() rowFunc {
		cast := newCast()
		before, after := []*column.Vector{column.NewVector(from.Type())}, column.NewVector(to.Type())
		var elements Call
		return func(r *kernelRow) error {
			before[0].Reset()
			after.Reset()
			column.AppendElements(before[0], r.bytes(0))
			elements = Call{Rows: before[0].Len(), Zone: r.Zone}
			if cast(&elements, before, after); len(elements.Failures) > 0 {
				return elements.Failures[0].Err
			}
			r.out.AppendArray(after, 0, elements.Rows)
			return nil
		}
	})
}
