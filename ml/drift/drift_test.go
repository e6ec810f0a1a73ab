package drift

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/headwater-sql/headwater/sql/options"
)

func named(name string) Detector { return New(name, options.NewReader(nil)) }

// step returns 10,000 bits whose mean goes from 0.1 to 0.3 halfway, from SplitMix64.
func step(state uint64) []float64 {
	bits := make([]float64, 10000)
	for i := range bits {
		state += 0x9e3779b97f4a7c15
		z := (state ^ state>>30) * 0xbf58476d1ce4e5b9
		z = (z ^ z>>27) * 0x94d049bb133111eb
		if u := float64((z^z>>31)>>11) / (1 << 53); u < 0.1 || i >= 5000 && u < 0.3 {
			bits[i] = 1
		}
	}
	return bits
}

func alarms(d Detector, values []float64) (rows []int) {
	for i, x := range values {
		if d.Add(x) {
			rows = append(rows, i)
		}
	}
	return rows
}

// noise returns normal values whose mean rises by one deviation at row 3,000.
func noise(offset, scale float64) []float64 {
	r := rand.New(rand.NewPCG(1, 1))
	values := make([]float64, 6000)
	for i := range values {
		values[i] = offset + scale*(r.NormFloat64()+float64(i/3000))
	}
	return values
}

func TestADWINNeedsNoScalingAndSurvivesWildValues(t *testing.T) {
	for _, c := range [][2]float64{{0, 1}, {0, 1e-9}, {1e12, 1}, {5, -1e6}} {
		values := noise(c[0], c[1])
		values[0], values[70] = -1e30, 1e30
		values[500], values[501], values[502] = math.NaN(), math.Inf(-1), math.MaxFloat64
		d := named("adwin")
		if rows := alarms(d, values); len(rows) != 1 || rows[0] < 3000 || rows[0] > 3400 {
			t.Errorf("offset and scale %v: alarms at %v", c, rows)
		}
		if rise := (d.Last().After - d.Last().Before) / c[1]; rise < 0.6 || rise > 1.4 {
			t.Errorf("offset and scale %v: the change is %+v", c, d.Last())
		}
	}
}

func TestConstantsRaiseNoAlarmUntilTheyChange(t *testing.T) {
	for _, name := range []string{"adwin", "page_hinkley"} {
		values := make([]float64, 20000)
		for i := range values {
			values[i] = 0.1 + 7*float64(i/10000)
		}
		if rows := alarms(named(name), values); len(rows) != 1 || rows[0] < 10000 || rows[0] > 10064 {
			t.Errorf("%s: alarms at %v", name, rows)
		}
	}
}

func TestADWINStaysSmall(t *testing.T) {
	a := NewADWIN(DefaultDelta)
	for i := range 1 << 22 {
		a.Add(float64(i & 1))
	}
	if a.Rows() != 1<<22 || a.Mean() != 0.5 || a.Size() > 1500 {
		t.Errorf("%v rows with mean %v take %d bytes", a.Rows(), a.Mean(), a.Size())
	}
}

// tape is a Codec that keeps numbers in a queue.
type tape struct {
	values   []float64
	decoding bool
}

func (t *tape) Decoding() bool { return t.decoding }

func (t *tape) Int(p *int, _ int) {
	x := float64(*p)
	t.Float(&x)
	*p = int(x)
}

func (t *tape) Float(ps ...*float64) {
	for _, p := range ps {
		if t.decoding {
			*p, t.values = t.values[0], t.values[1:]
		} else {
			t.values = append(t.values, *p)
		}
	}
}

func TestCopiesCarryOnAlike(t *testing.T) {
	for _, name := range Names {
		original, restored := named(name), named(name)
		for i, x := range step(2) {
			saved := &tape{}
			restored.Transfer(saved)
			restored, saved.decoding = named(name), true
			restored.Transfer(saved)
			original.Clone().Add(1 - x)
			if original.Add(x) != restored.Add(x) || original.Last() != restored.Last() {
				t.Fatalf("%s: the restored detector differs at row %d", name, i)
			}
		}
		if original.Last() == (Change{}) {
			t.Errorf("%s raised no alarm", name)
		}
	}
}

func BenchmarkDetectors(b *testing.B) {
	bits := step(1)
	for _, name := range Names {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				alarms(named(name), bits)
			}
			b.ReportMetric(float64(b.N*len(bits))/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
