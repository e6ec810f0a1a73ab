//go:build unix

package synthetic

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/tests/child"
	"github.com/headwater-sql/headwater/tests/sqltest"
)

// drain reports the rate at which the whole server makes a generator's rows, and hands them to a sink that discards them.
func drain(b *testing.B, c *sqltest.Cluster, options string) {
	var rows, seconds float64
	for b.Loop() {
		c.Run("CREATE SOURCE made WITH (connector = 'generator', " + options + ")")
		before := child.OwnCPU()
		c.Run("CREATE SINK drain FROM made WITH (connector = 'blackhole')", "FLUSH")
		seconds += child.OwnCPU() - before
		rows += number(b, c, "SELECT rows FROM hw.sinks")
		c.Run("DROP SOURCE made CASCADE")
	}
	b.ReportMetric(rows/seconds, "rows/cpu-s")
}

func BenchmarkGenerators(b *testing.B) {
	const allOptions = ", drift = 'gradual', skew = 1.2, disorder = '1 second', gaps = 0.01, nulls = 0.01"
	for _, name := range []string{"sensors", "sea", "agrawal", "hyperplane", "rbf", "nexmark/bid", "nexmark/auction", "nexmark/person"} {
		kind, table, _ := strings.Cut(name, "/")
		options := fmt.Sprintf("kind = '%s', rows = 5000000", kind)
		if table != "" {
			options = fmt.Sprintf("kind = 'nexmark', table = '%s', rows = %d", table, map[string]int{"bid": 5e6, "auction": 50e6, "person": 150e6}[table])
		}
		b.Run(name, func(b *testing.B) { drain(b, sqltest.Start(b, sqltest.Config{Workers: 1}), options) })
		b.Run(name+"/options", func(b *testing.B) { drain(b, sqltest.Start(b, sqltest.Config{Workers: 1}), options+allOptions) })
	}
}

func BenchmarkTwins(b *testing.B) {
	for _, algorithm := range []string{"copula", "gan"} {
		b.Run(algorithm, func(b *testing.B) {
			c := startWithWeather(b)
			before := child.OwnCPU()
			c.Run(fmt.Sprintf("CREATE MODEL joint AS SELECT train('%s', %s, rain) FROM weather", algorithm, measurements), "FLUSH")
			learning := number(b, c, "SELECT rows FROM hw.models") / (child.OwnCPU() - before)
			drain(b, c, "kind = 'twin', model = 'joint', rows = 1000000")
			b.ReportMetric(learning, "learned/cpu-s")
		})
	}
}
