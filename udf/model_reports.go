package udf

import (
	"github.com/headwater-sql/headwater/ml"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// maxForecast is the most steps that forecast looks ahead.
const maxForecast = 1_000_000

// modelReport is a table function over a model value, which is its first argument.
type modelReport struct {
	more    kindList
	results []types.Field
	// needs describes the models for which suits holds.
	needs string
	suits func(*ml.Model) bool
	rows  func(m *ml.Model, r *kernelRow, out []*column.Vector, added func() bool) error
}

var modelReports = map[string]modelReport{
	"forecast": {
		more: kindList{types.Int8}, results: []types.Field{{Name: "step", Type: types.Int8.Type()}, numberField("value")},
		needs: "a forecaster, such as holt_winters", suits: hasTask(ml.Forecasting), rows: forecastRows,
	},
	"model_rules": {
		results: []types.Field{integerField("tree"), textField("condition"), textField("prediction"), numberField("confidence"), numberField("weight")},
		needs:   "a tree or a forest", suits: ml.Can[ml.RuleLister], rows: ruleRows,
	},
	"feature_importance": {
		results: []types.Field{textField("feature"), numberField("importance")},
		needs:   "a model that ranks its features, such as a tree or a linear model", suits: ml.Can[ml.Ranker], rows: importanceRows,
	},
	"model_weights": {
		results: []types.Field{textField("class"), textField("feature"), textField("category"), numberField("weight")},
		needs:   "a linear model", suits: ml.Can[ml.Weigher], rows: weightRows,
	},
	"network_weights": {
		results: []types.Field{
			integerField("layer"), integerField("unit"), textField("feature"), textField("category"), integerField("to_unit"), textField("output"),
			numberField("weight"), numberField("deviation"), numberField("vote"),
		},
		needs: "a network, such as mlp", suits: ml.Can[ml.Network], rows: linkRows,
	},
	"model_metrics": {
		results: []types.Field{textField("metric"), numberField("value")}, suits: func(*ml.Model) bool { return true }, rows: metricRows,
	},
}

func textField(name string) types.Field    { return types.Field{Name: name, Type: types.Text.Type()} }
func integerField(name string) types.Field { return types.Field{Name: name, Type: types.Int4.Type()} }
func numberField(name string) types.Field  { return types.Field{Name: name, Type: types.Float8.Type()} }

// ExportONNX names the function that gives a model as an ONNX file.
const ExportONNX = "export_onnx"

func init() {
	RegisterScalar(Scalar{Name: ExportONNX, Args: kindList{types.Model}, Result: types.Bytea, New: perRow(exportONNX)})
	for name, report := range modelReports {
		builtinRows(name, append(kindList{types.Model}, report.more...), report.results, func() rowsFunc {
			var cache modelCache
			return func(r *kernelRow, out []*column.Vector, added func() bool) error {
				if cache.load(r.bytes(0)); cache.refusal != nil {
					return cache.refusal
				}
				if err := CheckModelReport(name, cache.model); err != nil {
					return err
				}
				return report.rows(cache.model, r, out, added)
			}
		})
	}
}

func exportONNX(r *kernelRow) error {
	m, err := ml.Decode(r.bytes(0))
	if err != nil {
		return err
	}
	file, err := m.ONNX()
	if err == nil {
		r.out.AppendBytes(file)
	}
	return err
}

// CheckModelReport reports why a table function, such as forecast, does not suit a model.
func CheckModelReport(function string, m *ml.Model) error {
	if report, ok := modelReports[function]; ok && !report.suits(m) {
		return errUnsuited(function, report.needs, m)
	}
	return nil
}

// appendName appends NULL for nil.
func appendName(v *column.Vector, name *string) {
	if name == nil {
		v.AppendNull()
	} else {
		v.AppendString(*name)
	}
}

// appendUnit appends NULL for 0.
func appendUnit(v *column.Vector, unit int) {
	if unit == 0 {
		v.AppendNull()
	} else {
		v.AppendInt(int64(unit))
	}
}

func forecastRows(m *ml.Model, r *kernelRow, out []*column.Vector, added func() bool) error {
	steps := r.int(1)
	if steps < 0 || steps > maxForecast {
		return sqlerr.Invalid("the steps of forecast must be from 0 to %d", maxForecast)
	}
	if !m.Ready() {
		return nil
	}
	values := make([]float64, steps)
	m.Forecast(values)
	for i, value := range values {
		out[0].AppendInt(int64(i + 1))
		if appendNumber(out[1], value); !added() {
			break
		}
	}
	return nil
}

func ruleRows(m *ml.Model, _ *kernelRow, out []*column.Vector, added func() bool) error {
	for _, leaf := range m.Leaves() {
		out[0].AppendInt(int64(leaf.Tree + 1))
		if out[1].AppendString(leaf.Condition); leaf.Predicts {
			out[2].AppendString(leaf.Prediction)
		} else {
			out[2].AppendNull()
		}
		appendNumber(out[3], leaf.Confidence)
		if appendNumber(out[4], leaf.Weight); !added() {
			break
		}
	}
	return nil
}

func importanceRows(m *ml.Model, _ *kernelRow, out []*column.Vector, added func() bool) error {
	for i, share := range m.Importance() {
		out[0].AppendString(m.Spec().Features[i].Name)
		if out[1].AppendFloat(share); !added() {
			break
		}
	}
	return nil
}

func weightRows(m *ml.Model, _ *kernelRow, out []*column.Vector, added func() bool) error {
	for _, term := range m.Terms() {
		for i, name := range []*string{term.Class, term.Feature, term.Category} {
			appendName(out[i], name)
		}
		if appendNumber(out[3], term.Weight); !added() {
			break
		}
	}
	return nil
}

func linkRows(m *ml.Model, _ *kernelRow, out []*column.Vector, added func() bool) error {
	for link := range m.Links() {
		out[0].AppendInt(int64(link.Layer))
		appendUnit(out[1], link.Unit)
		appendName(out[2], link.Feature)
		appendName(out[3], link.Category)
		appendUnit(out[4], link.ToUnit)
		appendName(out[5], link.Output)
		appendNumber(out[6], link.Weight)
		appendNumber(out[7], link.Deviation)
		if appendNumber(out[8], link.Vote); !added() {
			break
		}
	}
	return nil
}

func metricRows(m *ml.Model, _ *kernelRow, out []*column.Vector, added func() bool) error {
	for _, metric := range m.Metrics() {
		out[0].AppendString(metric.Name)
		if out[1].AppendFloat(metric.Value); !added() {
			break
		}
	}
	return nil
}
