package udf

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/ml"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func lineTrainer(t *testing.T, feature string) *Trainer {
	t.Helper()
	number := types.Float8.Type()
	config, _ := json.Marshal(ml.Spec{Algorithm: "linear_regression", Features: []ml.Feature{{Name: feature}}, Label: number})
	a, err := Aggregates("train")[0].New(Setup{Args: []types.Type{number, number, number}, Config: config})
	if err != nil {
		t.Fatal(err)
	}
	a.Resize(3)
	return a.(*Trainer)
}

// teachLines teaches slot 0 that y = x and slot 1 that y = 2x.
func teachLines(t *testing.T, a *Trainer, from, to int) *Trainer {
	for x := float64(from); x < float64(to); x++ {
		labels := &column.Vector{Type: types.Float8.Type(), Floats: []float64{x, 2 * x}}
		features := &column.Vector{Type: types.Float8.Type(), Floats: []float64{x, x}}
		a.Add([]int32{0, 1}, []*column.Vector{labels, columnOfTexts(t, types.Float8, "NULL", "1"), features}, nil)
	}
	return a
}

func trainedModels(t *testing.T, a *Trainer, slots ...int32) *column.Vector {
	t.Helper()
	out := column.NewVector(types.Model.Type())
	for _, slot := range slots {
		if err := a.Result(out, slot); err != nil {
			t.Fatal(err)
		}
	}
	return out
}

func TestTrainHeedsBatchWeights(t *testing.T) {
	a := lineTrainer(t, "x")
	labels, ones := columnOfTexts(t, types.Float8, "1", "1", "1", "NULL"), columnOfTexts(t, types.Float8, "1", "1", "1", "1")
	a.Add([]int32{0, 0, 1, 2}, []*column.Vector{labels, ones, ones}, []int64{3, -1, -1, 1})
	if rows := a.Model(0).Rows(); rows != 3 {
		t.Errorf("learned %d rows, want 3", rows)
	}
	if out := trainedModels(t, a, 1, 2); !out.IsNull(0) || !out.IsNull(1) {
		t.Error("a slot that learned nothing has a model")
	}
}

func TestTrainResumesFromExportedState(t *testing.T) {
	first, second := teachLines(t, lineTrainer(t, "x"), 0, 40), lineTrainer(t, "x")
	blank := second.Size()
	for slot := range int32(3) {
		if err := second.Merge(slot, first.Export(nil, slot)); err != nil {
			t.Fatal(err)
		}
	}
	teachLines(t, first, 40, 80)
	teachLines(t, second, 40, 80)
	if !bytes.Equal(trainedModels(t, first, 0, 1, 2).Data, trainedModels(t, second, 0, 1, 2).Data) || first.Size() != second.Size() {
		t.Error("the resumed models differ")
	}
	state := first.Export(nil, 0)
	if second.Merge(2, state[1:]) == nil || lineTrainer(t, "other").Merge(0, state) == nil {
		t.Error("merged from damaged state or from another query")
	}
	second.Clear(0)
	second.Resize(1)
	if second.Resize(3); second.Model(0) != nil || second.Model(1) != nil || second.Size() != blank {
		t.Errorf("emptied slots hold %d bytes", second.Size()-blank)
	}
}

func runPredict(result types.Kind, args ...*column.Vector) (*column.Vector, []Failure) {
	call, out := &Call{Rows: args[0].Len()}, column.NewVector(result.Type())
	Scalars("predict")[0].New()(call, args, out)
	return out, call.Failures
}

func TestPredictUsesEachRowsModel(t *testing.T) {
	models := trainedModels(t, teachLines(t, lineTrainer(t, "x"), 0, 50), 0, 0, 2, 1)
	models.AppendString("not a model")
	models.AppendRow(models, 0)
	out, failures := runPredict(types.Float8, models, columnOfTexts(t, types.Int4, "1", "2", "3", "4", "5", "6"))
	for row, want := range map[int]float64{0: 1, 1: 2, 3: 8, 5: 6} {
		if out.IsNull(row) || math.Abs(out.Floats[row]-want) > 1e-3 {
			t.Errorf("row %d: got %v, want %v", row, out.Floats[row], want)
		}
	}
	if !out.IsNull(2) || !out.IsNull(4) || len(failures) != 1 || failures[0].Row != 4 {
		t.Errorf("got failures %v", failures)
	}
}

func TestPredictChecksFeaturesAndResult(t *testing.T) {
	models, one := trainedModels(t, teachLines(t, lineTrainer(t, "x"), 0, 5), 0), columnOfTexts(t, types.Int4, "1")
	for _, c := range []struct {
		result   types.Kind
		features []*column.Vector
		want     string
	}{
		{types.Float8, []*column.Vector{one, one}, "x (number)"},
		{types.Float8, []*column.Vector{columnOfTexts(t, types.Text, "a")}, "x (number)"},
		{types.Bool, []*column.Vector{one}, "predicts double precision"},
	} {
		out, failures := runPredict(c.result, append([]*column.Vector{models}, c.features...)...)
		if !out.IsNull(0) || len(failures) != 1 || !strings.Contains(sqlerr.From(failures[0].Err).Message, c.want) {
			t.Errorf("got %v, want a failure with %q", failures, c.want)
		}
	}
}
