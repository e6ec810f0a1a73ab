package udf

import (
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	refusal := func(format string, args ...any) error {
		return sqlerr.Invalid(format, args...)
	}
	for _, k := range (kindList{types.JSON, types.JSONB}) {
		for suffix, result := range map[string]types.Kind{"": k, "_text": types.Text} {
			key, value := types.Field{Name: "key", Type: types.Text.Type()}, types.Field{Name: "value", Type: result.Type()}
			elements := jsonExpansion{name: k.Name() + "_array_elements" + suffix, of: types.JSONArray, parse: (*types.JSONParser).Parse}
			each := jsonExpansion{name: k.Name() + "_each" + suffix, of: types.JSONObject, parse: (*types.JSONParser).Parse}
			if result == types.JSON {
				elements.parse = (*types.JSONParser).ParseSyntax
			}
			if k == types.JSON {
				elements.errScalar, elements.errOther = refusal("cannot call %s on a scalar", elements.name), refusal("cannot call %s on a non-array", elements.name)
				each.errScalar, each.errOther = refusal("cannot deconstruct a scalar"), refusal("cannot deconstruct an array as an object")
			} else {
				elements.errScalar, elements.errOther = refusal("cannot extract elements from a scalar"), refusal("cannot extract elements from an object")
				each.errScalar = refusal("cannot call %s on a non-object", each.name)
				each.errOther = each.errScalar
			}
			elements.register(k, value)
			each.register(k, key, value)
		}
		name := k.Name() + "_object_keys"
		jsonExpansion{
			name: name, of: types.JSONObject, parse: (*types.JSONParser).Parse,
			errScalar: refusal("cannot call %s on a scalar", name), errOther: refusal("cannot call %s on an array", name),
		}.register(k, types.Field{Type: types.Text.Type()})
	}
}

// jsonExpansion is a function that gives a row for each element of an array, or
// for each member of an object.
type jsonExpansion struct {
	name  string
	of    types.JSONKind
	parse jsonParse
	// The errors for a scalar, and for the other kind of container.
	errScalar, errOther error
}

func (e jsonExpansion) register(k types.Kind, results ...types.Field) {
	builtinRows(e.name, kindList{k}, results, func() rowsFunc {
		var parser types.JSONParser
		return func(r *kernelRow, out []*column.Vector, added func() bool) error {
			v, err := e.parse(&parser, r.bytes(0))
			switch {
			case err != nil:
				return err
			case v.IsScalar():
				return e.errScalar
			case v.Kind() != e.of:
				return e.errOther
			}
			for _, element := range v.Elements() {
				if appendJSONPart(out[0], element); !added() {
					break
				}
			}
			for key, value := range v.Members() {
				if appendJSONPart(out[0], key); len(out) > 1 {
					appendJSONPart(out[1], value)
				}
				if !added() {
					break
				}
			}
			return nil
		}
	})
}
