package ml

import (
	"testing"

	"github.com/headwater-sql/headwater/tests/child"
)

// BenchmarkLearners is for profiling. It predicts and then learns each row of a
// public stream, without SQL. tests/learning compares speeds with other libraries.
func BenchmarkLearners(b *testing.B) {
	sets := map[Task]string{Classification: "elec2", Regression: "bike_rentals", Clustering: "shuttle", Anomaly: "shuttle", Forecasting: "nab_nyc_taxi"}
	for _, a := range examinees() {
		if sets[a.Task] == "" {
			continue
		}
		b.Run(a.Name+"/"+sets[a.Task], func(b *testing.B) {
			s := referenceStream(b, sets[a.Task], a.Name)
			if a.Task == Forecasting {
				s.Label, s.spec.Features = s.Features[0], nil
			}
			var m *Model
			start := child.OwnCPU()
			for b.Loop() {
				m, _ = testThenTrain(b, s)
			}
			b.ReportMetric(float64(b.N*s.rows())/(child.OwnCPU()-start), "rows/cpu-s")
			b.ReportMetric(float64(m.Size())/1024, "KiB")
		})
	}
}
