package udf

import (
	"bytes"

	"github.com/headwater-sql/headwater/ml"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	RegisterScalar(Scalar{
		Name: "predict", Args: []types.Kind{types.Model, types.Unknown}, Variadic: true,
		Result: types.Unknown, New: func() Kernel { return new(predictor).run },
	})
}

// predictor computes predict on model values. It keeps the last model that it
// decoded, since rows mostly come in long runs with the same one.
type predictor struct {
	encoded []byte
	model   *ml.Model
	// refusal is why encoded is not a model.
	refusal error
	kinds   []types.Kind
}

func (p *predictor) run(call *Call, args []*column.Vector, out *column.Vector) {
	models, features := args[0], args[1:]
	var err error
	checked := false
	for row := range call.Rows {
		if models.IsNull(row) {
			out.AppendNull()
			continue
		}
		if !checked || !models.Constant {
			if changed := p.load(models.Bytes(row)); changed || !checked {
				err, checked = p.check(features, row, out.Type.Kind), true
			}
		}
		if err != nil {
			call.Fail(row, err)
			out.AppendNull()
			continue
		}
		p.model.Predict(features, row, out)
	}
}

// load decodes a model, unless it is the last one, and reports whether it did.
func (p *predictor) load(encoded []byte) bool {
	if (p.model != nil || p.refusal != nil) && bytes.Equal(encoded, p.encoded) {
		return false
	}
	p.encoded = append(p.encoded[:0], encoded...)
	p.model, p.refusal = ml.Decode(encoded)
	return true
}

func (p *predictor) check(features []*column.Vector, row int, result types.Kind) error {
	if p.refusal != nil {
		return p.refusal
	}
	p.kinds = p.kinds[:0]
	for _, v := range features {
		kind := v.Type.Kind
		if kind == types.Unknown && !v.IsNull(row) {
			kind = types.Text // a quoted literal
		}
		p.kinds = append(p.kinds, kind)
	}
	spec := p.model.Spec()
	if predicts := spec.Predicts(); predicts != result {
		return sqlerr.New(sqlerr.DatatypeMismatch, "the model predicts %s, and %s is expected here", predicts, result)
	}
	return checkModelFeatures(spec, p.kinds)
}
