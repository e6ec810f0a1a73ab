package sqltest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func (c *Cluster) sorted(query string) []string {
	c.t.Helper()
	return slices.Sorted(slices.Values(c.Run(query)[0].Lines()))
}

func (c *Cluster) wantQuery(view, query string) {
	c.t.Helper()
	if got, want := c.sorted("SELECT * FROM "+view), c.sorted(query); !slices.Equal(got, want) {
		c.t.Fatalf("%s, which is %s, has\n%s\nwant\n%s", view, query, indented(got), indented(want))
	}
}

func (c *Cluster) wantInPlan(view, operator string) {
	c.t.Helper()
	if plan := strings.Join(c.Run("EXPLAIN VIEW " + view)[0].Lines(), "\n"); !strings.Contains(plan, operator) {
		c.t.Fatalf("%s has no %q in its plan:\n%s", view, operator, plan)
	}
}

// Views that share joined rows and panes come and go, lenders among them, while their tables change.
func TestViewsThatShareStayExact(t *testing.T) {
	queries := []string{
		"SELECT a.v, b.v AS w FROM a JOIN b USING (k)",
		"SELECT a.v, sum(b.v) FROM a JOIN b USING (k) GROUP BY 1",
		"SELECT a.v, b.v AS w FROM a LEFT JOIN b USING (k)",
		"SELECT a.v, b.v AS w FROM b JOIN a ON a.k = b.k AND a.v < b.v",
		"SELECT x.v, y.v AS w FROM a x JOIN a y USING (k)",
		"SELECT v FROM a WHERE EXISTS (SELECT FROM b WHERE b.k = a.k AND b.v > a.v)",
		"SELECT k, sum(v) FROM a WHERE v > 1 GROUP BY k",
		"SELECT k FROM a WHERE v > 1 GROUP BY k HAVING sum(v) > 9",
		"SELECT window_start, sum(v) FROM hop(a, ts, INTERVAL '2 s', INTERVAL '4 s') GROUP BY 1",
		"SELECT window_end, sum(v) FROM hop(a, ts, INTERVAL '2 s', INTERVAL '6 s') GROUP BY 1",
	}
	for seed, config := range Configs {
		t.Run(config.Name, func(t *testing.T) {
			t.Parallel()
			c, random, views := Start(t, config), rand.New(rand.NewPCG(uint64(seed), 1)), map[string]string{}
			c.steady = true
			c.Run("CREATE TABLE a (k int, v int, ts timestamp)", "CREATE TABLE b (k int, v int, ts timestamp)")
			write := func() string {
				table, k, v := []string{"a", "b"}[random.IntN(2)], random.IntN(5), random.IntN(9)
				return []string{
					fmt.Sprintf("INSERT INTO %s VALUES (nullif(%d, 0), %d, '2025-01-01 00:00:0%[3]d'), (%[2]d, 3, '2025-01-01')", table, k, v),
					fmt.Sprintf("UPDATE %s SET k = %d WHERE v = %d", table, k, v),
					fmt.Sprintf("DELETE FROM %s WHERE k = %d AND v < %d", table, k, v),
				}[random.IntN(3)]
			}
			for step := range 150 {
				switch name, n := fmt.Sprint("v", random.IntN(12)), random.IntN(20); {
				case n < 7:
					views[name] = queries[random.IntN(len(queries))]
					c.Run("CREATE OR REPLACE MATERIALIZED VIEW " + name + " AS " + views[name])
				case n < 9:
					delete(views, name)
					c.Run("DROP MATERIALIZED VIEW IF EXISTS " + name)
				case n < 10:
					c.Restart()
				default:
					c.Run("BEGIN", write(), write(), write(), "COMMIT")
				}
				if step%10 == 9 {
					c.Run("FLUSH")
					for _, name := range slices.Sorted(maps.Keys(views)) {
						c.wantQuery(name, views[name])
					}
				}
			}
		})
	}
}

func TestJoinedRowsAreKeptOnce(t *testing.T) {
	t.Parallel()
	c := Start(t, Configs[0])
	const keepers = "SELECT view FROM hw.operators WHERE operator LIKE '%oin%' AND state_bytes > 10000"
	c.Run(Split(`
		CREATE TABLE a AS SELECT k, k AS v FROM generate_series(1, 1000) k;
		CREATE MATERIALIZED VIEW first AS SELECT sum(x.v - y.v) FROM a x JOIN a y USING (k);
		CREATE MATERIALIZED VIEW second AS SELECT max(x.v + y.v) FROM a x JOIN a y USING (k);
		FLUSH;`)...)
	if got := c.sorted(keepers); !slices.Equal(got, []string{"first"}) {
		t.Errorf("rows are kept by %v", got)
	}
	c.Run("DROP MATERIALIZED VIEW first", "INSERT INTO a VALUES (1000, 1001)")
	if got := c.sorted(keepers); !slices.Equal(got, []string{"second"}) {
		t.Errorf("rows are kept by %v", got)
	}
	c.wantQuery("second", "VALUES (2002)")
}

func TestEachViewHasTheDeadLettersOfASharedPane(t *testing.T) {
	t.Parallel()
	c := Start(t, Configs[0])
	c.Run(Split(`
		CREATE TABLE a (k int, v int);
		CREATE MATERIALIZED VIEW first AS SELECT k, sum(6 / v) FROM a GROUP BY k;
		CREATE MATERIALIZED VIEW second AS SELECT k, sum(6 / v) + 1 AS more FROM a GROUP BY k;
		INSERT INTO a VALUES (1, 0), (1, 2);
		INSERT INTO a VALUES (1, 3), (1, 6);
		FLUSH;`)...)
	c.wantQuery("second", "VALUES (1, 7)")
	c.wantQuery("(SELECT source FROM hw.dead_letters) letters", "VALUES ('first'), ('second')")
	c.wantQuery("(SELECT view, rows_out FROM hw.operators WHERE operator LIKE 'Scan%') scans", "VALUES ('first', 4), ('second', 4)")
}

// A query joins the source's rows one by one, and a view their partial results.
func TestAggregatingBeforeAJoinChangesNoResult(t *testing.T) {
	const calls = "count(*) AS n, count(x), sum(x), sum(big) AS large, avg(x), min(f), max(who)"
	queries := []string{
		"SELECT region, " + calls + " FROM clicks JOIN shops USING (shop) GROUP BY 1",
		"SELECT " + calls + " FROM shops JOIN clicks USING (shop) WHERE x > 7",
		"SELECT who, boss, window_start, count(*) FROM tumble(clicks, ts, INTERVAL '1 minute') LEFT JOIN shops USING (shop) LEFT JOIN regions USING (region) GROUP BY 1, 2, 3",
	}
	for seed, config := range Configs {
		t.Run(config.Name, func(t *testing.T) {
			t.Parallel()
			c, random := Start(t, config), rand.New(rand.NewPCG(uint64(seed), 2))
			text := []string{"ts,who,shop,x,big,f"}
			for i := range 300 {
				text = append(text, fmt.Sprintf("2025-01-01 00:0%d:00,%c,%s,%s,%d,%d.5", i/100, 'a'+random.IntN(3),
					[]string{"1", "2", "3", ""}[random.IntN(4)], []string{"7", "8", ""}[random.IntN(3)], random.Int64(), random.IntN(9)))
			}
			c.WriteFile("", "clicks.csv", strings.Join(text, "\n"))
			c.Run("CREATE SOURCE clicks (ts timestamp, who text, shop int, x int, big bigint, f float8) WITH (connector = 'file', path = 'clicks.csv')",
				"CREATE TABLE shops (shop bigint, region text)", "CREATE TABLE regions (region text, boss text)")
			for i, query := range queries {
				c.Run(fmt.Sprint("CREATE MATERIALIZED VIEW v", i, " AS ", query))
				c.wantInPlan(fmt.Sprint("v", i), "Merge for each epoch")
			}
			for _, write := range []string{
				"FLUSH", "INSERT INTO shops VALUES (1, 'north'), (1, 'north'), (2, 'south'), (NULL, 'south')", "INSERT INTO regions VALUES ('north', 'ann')",
				"UPDATE shops SET shop = 3 WHERE shop = 2", "DELETE FROM shops WHERE region = 'north'",
			} {
				c.Run(write)
				for i, query := range queries {
					c.wantQuery(fmt.Sprint("v", i), query)
				}
			}
		})
	}
}
