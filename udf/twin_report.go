package udf

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"

	"github.com/headwater-sql/headwater/ml"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// TwinReport is the table function that compares two relations. The planner gives it the rows of
// each as an array of records, and the JSON of an ml.Feature for each field.
const TwinReport = "twin_report"

func init() {
	text, number := types.Text.Type(), types.Float8.Type()
	RegisterTableFunction(TableFunction{
		Name: TwinReport, Args: []types.Kind{types.Unknown, types.Unknown, types.Text},
		Results: []types.Field{
			{Name: "measure", Type: text}, {Name: "feature", Type: text}, {Name: "other", Type: text},
			{Name: "original", Type: number}, {Name: "twin", Type: number}, {Name: "difference", Type: number},
		},
		New: func() Expander { return reportOnTwin },
	})
}

func reportOnTwin(_ *Call, args []*column.Vector, row int, out []*column.Vector, added func() bool) error {
	var c ml.Comparison
	if err := json.Unmarshal(args[2].Bytes(row), &c.Features); err != nil {
		return err
	}
	categories := map[string]float64{}
	c.Original, c.Twin = comparedColumns(args[0], row, len(c.Features), categories), comparedColumns(args[1], row, len(c.Features), categories)
	if len(c.Original[0]) == 0 || len(c.Twin[0]) == 0 {
		return sqlerr.Invalid("%s needs rows in both relations, and they have %d and %d", TwinReport, len(c.Original[0]), len(c.Twin[0]))
	}
	for _, f := range c.Findings() {
		for i, name := range []string{f.Measure, f.Column, f.Other} {
			if name == "" {
				out[i].AppendNull()
			} else {
				out[i].AppendString(name)
			}
		}
		for i, figure := range []float64{f.Original, f.Twin, f.Difference} {
			if math.IsNaN(figure) || math.IsInf(figure, 0) {
				out[3+i].AppendNull()
			} else {
				out[3+i].AppendFloat(figure)
			}
		}
		if !added() {
			break
		}
	}
	return nil
}

// comparedColumns reads an array of records. It sorts them, so that a report does not depend on their order.
func comparedColumns(arrays *column.Vector, row, width int, categories map[string]float64) [][]float64 {
	columns := make([][]float64, width)
	arrays.LendElements(row, func(elements *column.Vector) {
		records := make([][]byte, elements.Len())
		for i := range records {
			records[i] = elements.Bytes(i)
		}
		slices.SortFunc(records, bytes.Compare)
		for _, record := range records {
			for i, field := range column.Fields(record) {
				columns[i] = append(columns[i], comparedValue(field, categories))
			}
		}
	})
	return columns
}

// comparedValue returns a field as a learner would see it.
func comparedValue(field *column.Vector, categories map[string]float64) float64 {
	switch kind := field.Type.Kind; {
	case field.IsNull(0):
		return math.NaN()
	case kind.IsString():
		category, known := categories[string(field.Bytes(0))]
		if !known {
			category = float64(len(categories))
			categories[string(field.Bytes(0))] = category
		}
		return category
	case kind == types.Numeric:
		field = &column.Vector{Type: types.Float8.Type(), Floats: []float64{types.DecodeDecimal(field.Bytes(0)).Float64()}}
	}
	return ml.Number(field, 0)
}
