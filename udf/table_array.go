package udf

import (
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	for _, k := range types.Elements() {
		oneColumnTable("unnest", kindList{k.Array()}, k, unnestArray)
		oneColumnTable("generate_subscripts", kindList{k.Array(), types.Int4}, types.Int4, generateSubscripts)
		oneColumnTable("generate_subscripts", kindList{k.Array(), types.Int4, types.Bool}, types.Int4, generateSubscripts)
	}
}

// oneColumnTable registers a function that keeps no state and gives no rows
// where an argument is NULL.
func oneColumnTable(name string, params kindList, result types.Kind, expand rowsFunc) {
	builtinRows(name, params, []types.Field{{Type: result.Type()}}, func() rowsFunc { return expand })
}

func unnestArray(r *kernelRow, out []*column.Vector, added func() bool) error {
	for rest := r.bytes(0); len(rest) > 0; {
		if rest = column.DecodeRow(out, rest); !added() {
			break
		}
	}
	return nil
}

func generateSubscripts(r *kernelRow, out []*column.Vector, added func() bool) error {
	switch length := r.arrayLen(); {
	case r.int(1) != 1:
	case len(r.args) > 2 && r.args[2].Bools[r.i]:
		countInts(length, 1, -1, out[0], added)
	default:
		countInts(1, length, 1, out[0], added)
	}
	return nil
}
