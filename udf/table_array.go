package udf

import (
	"slices"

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
func oneColumnTable(name string, params kindList, result types.Kind, expand Expander) {
	strict := func(call *Call, args []*column.Vector, row int, out []*column.Vector, added func() bool) error {
		if slices.ContainsFunc(args, func(arg *column.Vector) bool { return arg.IsNull(row) }) {
			return nil
		}
		return expand(call, args, row, out, added)
	}
	RegisterTableFunction(TableFunction{
		Name: name, Args: params, Results: []types.Field{{Type: result.Type()}},
		New: func() Expander { return strict },
	})
}

func unnestArray(_ *Call, args []*column.Vector, row int, out []*column.Vector, added func() bool) error {
	for rest := args[0].Bytes(row); len(rest) > 0; {
		if rest = column.DecodeRow(out, rest); !added() {
			break
		}
	}
	return nil
}

func generateSubscripts(_ *Call, args []*column.Vector, row int, out []*column.Vector, added func() bool) error {
	switch length := int64(column.ArrayLen(args[0].Bytes(row))); {
	case args[1].Ints[row] != 1:
	case len(args) > 2 && args[2].Bools[row]:
		countInts(length, 1, -1, out[0], added)
	default:
		countInts(1, length, 1, out[0], added)
	}
	return nil
}
