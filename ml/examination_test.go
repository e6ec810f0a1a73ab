package ml

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"reflect"
	"sync"
	"testing"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// TestExamination holds every registered algorithm to the same promises.
func TestExamination(t *testing.T) {
	for name, a := range algorithms {
		for subject, examine := range map[string]func(*testing.T, Algorithm){
			"learns": examineLearning, "resumes": examineResuming, "clones": examineCloning,
			"predicts without change": examinePredicting, "survives bad values": examineBadValues,
			"skips rows": examineSkipping, "waits for min_rows": examineMinRows,
			"allocates nothing": examineAllocation, "bounds memory": examineMemory, "refuses damage": examineDamage,
		} {
			t.Run(name+"/"+subject, func(t *testing.T) { examine(t, a) })
		}
	}
}

// requireMastery fails unless m does well on fresh generated rows.
func requireMastery(t *testing.T, a Algorithm, m *Model) {
	t.Helper()
	s := generate(a, 99, 1000)
	out, loss := s.predictions(m), 0.0
	for row := range s.rows() {
		switch {
		case out.IsNull(row):
			t.Fatalf("no prediction for row %d", row)
		case a.Task == Regression:
			loss += math.Abs(out.Floats[row] - s.Label.Floats[row])
		case !bytes.Equal(out.Bytes(row), s.Label.Bytes(row)):
			loss++
		}
	}
	if loss /= float64(s.rows()); !(loss < 0.12) {
		t.Errorf("the mean loss is %g", loss)
	}
}

func examineLearning(t *testing.T, a Algorithm) {
	requireMastery(t, a, generate(a, 1, 5000).trained(t))
}

// spoiled returns generated rows with some of every awkward value among them.
func spoiled(a Algorithm, rows int) *stream {
	s, r := generate(a, 2, rows), rand.New(rand.NewPCG(2, 2))
	awkward := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64, -1e200, 5e-324, 0}
	s.Weight = column.NewVector(types.Float8.Type())
	for range rows {
		s.Weight.AppendFloat(0.5 + r.Float64())
	}
	for _, v := range append([]*column.Vector{s.Label, s.Weight}, s.Features...) {
		for range rows / 50 {
			if v.SetNull(r.IntN(rows)); v.Floats != nil {
				v.Floats[r.IntN(rows)] = awkward[r.IntN(len(awkward))]
			}
		}
	}
	return s
}

func examineResuming(t *testing.T, a Algorithm) {
	for _, s := range []*stream{generate(a, 3, 5000), spoiled(a, 5000)} {
		straight, resumed := s.trained(t), s.model(t)
		for from := 0; from < s.rows(); {
			var err error
			if resumed, err = Decode(resumed.Encode(nil)); err != nil {
				t.Fatalf("after %d rows: %v", from, err)
			}
			to := min(from+1+from/4, s.rows())
			s.teach(resumed, from, to)
			from = to
		}
		if !bytes.Equal(straight.Encode(nil), resumed.Encode([]byte("prefix"))[len("prefix"):]) {
			t.Error("a model that was saved and loaded differs from one that never was")
		}
		if straight.Size() != resumed.Size() || !reflect.DeepEqual(resumed.Spec(), s.spec) {
			t.Errorf("size %d and spec %v, want %d and %v", resumed.Size(), resumed.Spec(), straight.Size(), s.spec)
		}
	}
}

func examineCloning(t *testing.T, a Algorithm) {
	s, other := generate(a, 4, 6000), spoiled(a, 1000)
	for _, rows := range []int{0, 1, 4000} {
		original := s.teach(s.model(t), 0, rows)
		before := original.Encode(nil)
		kept, follower := original.Clone(), original.Clone()
		var wg sync.WaitGroup
		wg.Go(func() { other.teach(original, 0, other.rows()) })
		wg.Go(func() { s.teach(follower, rows, s.rows()) })
		wg.Wait()
		if !bytes.Equal(kept.Encode(nil), before) {
			t.Errorf("a clone at %d rows changed with its original", rows)
		}
		if !bytes.Equal(follower.Encode(nil), s.trained(t).Encode(nil)) {
			t.Errorf("a clone at %d rows learned differently", rows)
		}
	}
}

func examinePredicting(t *testing.T, a Algorithm) {
	m, s := generate(a, 5, 4000).trained(t), spoiled(a, 500)
	s.add(nil, 0.0, 1e9, "never seen", 0.0)
	before, want := m.Encode(nil), s.predictions(m)
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			if !reflect.DeepEqual(s.predictions(m), want) || !bytes.Equal(m.Clone().Encode(nil), before) {
				t.Error("concurrent readers disagree")
			}
		})
	}
	wg.Wait()
	if !bytes.Equal(m.Encode(nil), before) {
		t.Error("predicting changed the model")
	}
}

func examineBadValues(t *testing.T, a Algorithm) {
	s := spoiled(a, 300)
	s.Weight = nil
	requireMastery(t, a, generate(a, 6, 30000).teach(s.trained(t), 0, 30000))
}

func examineSkipping(t *testing.T, a Algorithm) {
	s := generate(a, 7, 106)
	m := s.teach(s.model(t), 6, 106)
	before := m.Encode(nil)
	s.Weight = &column.Vector{Type: types.Float8.Type(), Floats: []float64{0, -1, math.NaN(), math.Inf(1), 1, 0}}
	s.Label.SetNull(4)
	if !bytes.Equal(s.teach(m, 0, 5).Encode(nil), before) {
		t.Error("a row without a label or a proper weight changed the model")
	}
	if s.Weight.SetNull(5); s.teach(m, 5, 6).Rows() != 101 {
		t.Errorf("a NULL weight left the model at %d rows", m.Rows())
	}
}

func examineMinRows(t *testing.T, a Algorithm) {
	s := generate(a, 8, 3)
	if !s.predictions(s.model(t)).IsNull(0) || s.predictions(s.teach(s.model(t), 0, 1)).IsNull(0) {
		t.Error("by default predictions should start after one row")
	}
	s.spec.Options = map[string]string{"min_rows": "3"}
	if !s.predictions(s.teach(s.model(t), 0, 2)).IsNull(0) || s.predictions(s.trained(t)).IsNull(0) {
		t.Error("predictions should start after min_rows rows")
	}
}

func examineAllocation(t *testing.T, a Algorithm) {
	s := generate(a, 9, 2001)
	m, row := s.teach(s.model(t), 0, 1000), 1000
	out := s.predictions(m)
	out.Reset()
	if n := testing.AllocsPerRun(1000, func() {
		m.Predict(s.Features, row, out)
		m.Learn(&s.Examples, row)
		row++
	}); n > 0 {
		t.Errorf("%v allocations per row", n)
	}
}

func examineMemory(t *testing.T, a Algorithm) {
	like := generate(a, 0, 0).spec
	s := newStream(a.Name, like.Label.Kind, like.Features...)
	for i := range 20000 {
		var label any = float64(i)
		if a.Task == Classification {
			label = fmt.Sprint(i)
		}
		s.add(label, float64(i), 0.0, fmt.Sprint(i), 0.0)
	}
	m := s.teach(s.model(t), 0, 10000)
	if before := m.Size(); s.teach(m, 10000, 20000).Size() > before {
		t.Errorf("ever new categories and classes took the size from %d to %d", before, m.Size())
	}
}

func examineDamage(t *testing.T, a Algorithm) {
	encoded := generate(a, 10, 4000).trained(t).Encode(nil)
	for i := range encoded {
		flipped := bytes.Clone(encoded)
		flipped[i] ^= 1 << (i % 8)
		for _, damaged := range [][]byte{encoded[:i], flipped} {
			if _, err := Decode(damaged); err == nil {
				t.Fatalf("damage at byte %d went unnoticed", i)
			}
		}
		useIfSound(t, flipped[:len(flipped)-crc32.Size])
	}
	encoded[len(magic)]++
	if _, err := Decode(encoded); !sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		t.Errorf("a newer version gave %v", err)
	}
}

// useIfSound gives bytes a right checksum and, if they then decode, uses the model.
func useIfSound(t *testing.T, body []byte) {
	m, err := Decode(binary.LittleEndian.AppendUint32(bytes.Clone(body), crc32.Checksum(body, castagnoli)))
	if err != nil {
		return
	}
	if _, err := Decode(m.Encode(nil)); err != nil {
		t.Fatalf("a decoded model does not survive encoding: %v", err)
	}
	label := types.Float8
	if m.spec.Label.Kind.IsString() {
		label = types.Text
	}
	s := newStream(m.spec.Algorithm, label, m.spec.Features...)
	for i := range 210 {
		for _, v := range append([]*column.Vector{s.Label}, s.Features...) {
			if v.Type.Kind == types.Text {
				v.AppendString([]string{"true", "shade 1", "new"}[i%3])
			} else {
				v.AppendFloat(float64(i % 7))
			}
		}
	}
	out := column.NewVector(m.spec.Predicts().Type())
	m.Predict(s.Features, 0, out)
	s.teach(m.Clone(), 0, s.rows()).Predict(s.Features, 1, out)
	if out.Len() != 2 || len(m.Metrics()) == 0 {
		t.Fatalf("%d predictions and metrics %v", out.Len(), m.Metrics())
	}
}

func FuzzDecode(f *testing.F) {
	for _, a := range algorithms {
		for _, rows := range []int{0, 20, 4000} {
			encoded := generate(a, 11, rows).trained(f).Encode(nil)
			f.Add(encoded[:len(encoded)-crc32.Size])
		}
	}
	f.Fuzz(useIfSound)
}
