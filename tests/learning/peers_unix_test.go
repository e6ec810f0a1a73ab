//go:build unix

package learning

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/tests/child"
	"github.com/headwater-sql/headwater/tests/sqltest"
)

var (
	python  = flag.String("python", "", "a Python with river 0.13.0, vowpalwabbit 9.10 and scikit-learn")
	seconds = flag.Float64("seconds", 3, "the CPU time for which each side repeats a stream")
)

// BenchmarkPeers times each learner through SQL, right after River has run on the
// same stream. Reading the stream into a blackhole is timed too, and taken off.
func BenchmarkPeers(b *testing.B) {
	if *python == "" {
		b.Skip("-python is not set")
	}
	for _, c := range []struct {
		set        string
		algorithms []string
	}{
		{"elec2", classifiers[:7]}, {"weather", classifiers[:1]}, {"segments", slices.Concat(classifiers[:7], []string{"kmeans", "dbstream"})},
		{"bike_rentals", regressors}, {"trump_approval", regressors[:1]},
		{"shuttle", []string{"half_space_trees"}}, {"nab_nyc_taxi", []string{"holt_winters"}},
	} {
		for _, algorithm := range c.algorithms {
			b.Run(c.set+"/"+algorithm, func(b *testing.B) { compare(b, load(b, c.set), algorithm) })
		}
	}
}

func compare(b *testing.B, d dataSet, algorithm string) {
	task := "classes"
	if slices.Contains(quantities, d.label()) {
		task = "numbers"
	}
	river := timePeer(b, d.name, algorithm, task)
	learning, whole := timeOurs(b, d, algorithm)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(learning, "rows/cpu-s")
	b.ReportMetric(learning/river, "times-river")
	b.ReportMetric(whole/river, "times-river-with-decoding")
	if algorithm == "linear_regression" || algorithm == "logistic_regression" {
		b.ReportMetric(whole/timePeer(b, d.name, "vowpal_wabbit", task), "times-vw")
	}
}

func timePeer(b *testing.B, set, algorithm, task string) float64 {
	cmd := exec.CommandContext(b.Context(), *python, "testdata/time_peer.py", *shared, set, algorithm, task, fmt.Sprint(*seconds))
	cmd.Stderr, cmd.Env = os.Stderr, append(os.Environ(), "OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1")
	out, err := cmd.Output()
	if err != nil {
		b.Fatal(err)
	}
	rate, err := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	if err != nil {
		b.Fatal(err)
	}
	return rate
}

// timeOurs returns the rows per CPU-second of the whole server, without and with the
// decoding. It lengthens the stream until the run is long enough.
func timeOurs(b *testing.B, d dataSet, algorithm string) (learning, whole float64) {
	c := sqltest.Start(b, sqltest.Config{})
	for copies := 1 + 20_000/d.rows(); ; {
		c.WriteFile("", "stream.csv", d.header()+strings.Repeat(d.body, copies))
		spent := cpuTime(c, d, "CREATE MODEL m AS SELECT "+d.train(algorithm)+" FROM stream")
		if spent < 0.8**seconds {
			copies = int(float64(copies)*min(*seconds/spent, 30)) + 1
			continue
		}
		decoding := cpuTime(c, d, "CREATE SINK s WITH (connector = 'blackhole') AS SELECT "+d.features()+", "+d.label()+" FROM stream")
		rows := float64(copies * d.rows())
		return rows / (spent - decoding), rows / spent
	}
}

// cpuTime returns the seconds that this process takes to put the stream through a new object.
func cpuTime(c *sqltest.Cluster, d dataSet, create string) float64 {
	c.Run(d.source("stream", ""))
	before := child.OwnCPU()
	c.Run(create, "FLUSH")
	defer c.Run("DROP SOURCE stream CASCADE")
	return child.OwnCPU() - before
}
