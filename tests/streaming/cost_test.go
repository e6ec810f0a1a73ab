package streaming

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/tests/sqltest"
)

const (
	ordersPerCustomer = 10
	revenue           = `SELECT c.region, count(*) AS orders, sum(o.amount) AS revenue, max(o.amount) AS largest
		FROM orders o JOIN customers c ON c.id = o.customer GROUP BY c.region`
)

// startShop runs a server with a view that joins orders to customers and sums them
// in ten regions. So the groups grow with the tables, and a customer's orders do not.
func startShop(t testing.TB, orders int) *sqltest.Cluster {
	t.Helper()
	const ordersPerInsert = 100_000
	c := sqltest.Start(t, sqltest.Config{Workers: 2})
	c.Run(
		"CREATE TABLE customers (id int PRIMARY KEY, region int)",
		"CREATE TABLE orders (id int PRIMARY KEY, customer int, amount bigint)",
		"CREATE MATERIALIZED VIEW revenue AS "+revenue,
		fmt.Sprintf("INSERT INTO customers SELECT n, n %% 10 FROM generate_series(0, %d) AS n", orders/ordersPerCustomer-1),
	)
	for from := 0; from < orders; from += ordersPerInsert {
		c.Run(fmt.Sprintf("INSERT INTO orders SELECT n, n / %d, n FROM generate_series(%d, %d) AS n",
			ordersPerCustomer, from, min(from+ordersPerInsert, orders)-1))
	}
	c.Run("FLUSH")
	return c
}

// rowsHandled returns how many rows have entered and left the view's operators.
func rowsHandled(t *testing.T, c *sqltest.Cluster) int {
	t.Helper()
	c.Run("FLUSH")
	return number(t, c, "SELECT sum(rows_in + rows_out) FROM hw.operators WHERE view = 'revenue'")
}

func TestWorkFollowsTheChange(t *testing.T) {
	const few, many = 1000, 10_000
	shops := []*sqltest.Cluster{startShop(t, few), startShop(t, many)}
	for _, change := range []string{
		"UPDATE orders SET amount = amount + 1 WHERE id = 123",
		"UPDATE orders SET customer = 7 WHERE id = 456",
		"UPDATE customers SET region = 3 WHERE id = 21",
		"INSERT INTO orders VALUES (-1, 5, 1000000)",
		"DELETE FROM orders WHERE id = -1", // the largest of its region
	} {
		var work [2]int
		for i, c := range shops {
			before := rowsHandled(t, c)
			c.Run(change)
			work[i] = rowsHandled(t, c) - before
		}
		if work[0] != work[1] || work[0] == 0 || work[0] >= few {
			t.Errorf("%s\noperators handled %d rows with %d stored, and %d with %d", change, work[0], few, work[1], many)
		}
		t.Logf("%d rows for %s", work[0], change)
	}
	for _, c := range shops {
		sameRows(t, c.Run("SELECT * FROM revenue")[0].Lines(), c.Run(revenue)[0].Lines())
	}
}

// BenchmarkChangeOneRow times an UPDATE of a random order, from the client, until
// the view has changed. The two sizes take turns, so that a busy machine slows
// both alike. Their disks are in memory, so that no wait for one hides the work.
func BenchmarkChangeOneRow(b *testing.B) {
	sizes := [2]int{100_000, 1_000_000}
	shops := [2]*sqltest.Cluster{startShop(b, sizes[0]), startShop(b, sizes[1])}
	random := rand.New(rand.NewPCG(1, 2))
	var times [2][]time.Duration
	for b.Loop() {
		for i, c := range shops {
			update := fmt.Sprint("UPDATE orders SET amount = amount + 1 WHERE id = ", random.IntN(sizes[i]))
			start := time.Now()
			result := c.Exec(update)
			times[i] = append(times[i], time.Since(start))
			if result.Tag != "UPDATE 1" {
				b.Fatalf("%s: %q, %v", update, result.Tag, result.Err)
			}
		}
	}
	b.ReportMetric(0, "ns/op") // it would be the sum of the two
	for name, statistic := range map[string]func([]time.Duration) time.Duration{"mean": mean, "median": median} {
		small, large := statistic(times[0]).Seconds(), statistic(times[1]).Seconds()
		b.ReportMetric(small*1e6, name+"-µs-100k")
		b.ReportMetric(large*1e6, name+"-µs-1M")
		b.ReportMetric(large/small, name+"-ratio")
	}
}

func mean(times []time.Duration) time.Duration {
	var sum time.Duration
	for _, t := range times {
		sum += t
	}
	return sum / time.Duration(len(times))
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
