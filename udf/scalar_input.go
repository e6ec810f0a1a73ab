package udf

import (
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	builtin("pg_input_is_valid", kindList{types.Text, types.Text}, types.Bool, perRowWithState(inputIsValid))
}

func inputIsValid() rowFunc {
	target := preparedArg[*column.Vector]{prepare: func(name []byte) (*column.Vector, error) {
		t, err := types.ParseType(string(name))
		return column.NewVector(t), err
	}}
	return func(r *kernelRow) error {
		v, err := target.get(r, 1)
		if err != nil {
			return err
		}
		v.Reset()
		// What PostgreSQL could hold and Headwater cannot is neither valid nor invalid.
		if err = v.AppendText(r.bytes(0), r.Zone); err != nil && sqlerr.Is(err, sqlerr.FeatureNotSupported) {
			return err
		}
		return r.putBool(err == nil, nil)
	}
}
