package functions

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/tests/child"
	"github.com/headwater-sql/headwater/udf"
)

func TestWasm(t *testing.T) {
	s, module := startServer(t), buildModule(t)
	s.startNode(t)
	s.Run(
		"CREATE FUNCTION dew_point(celsius float8, humidity float8) RETURNS float8 STRICT LANGUAGE wasm AS "+module,
		"CREATE FUNCTION initials(text) RETURNS text LANGUAGE wasm AS "+module,
		"CREATE FUNCTION divisor(int8, int8) RETURNS int8 STRICT LANGUAGE wasm AS "+module+", 'gcd'",
		"CREATE FUNCTION misbehave(text) RETURNS text STRICT LANGUAGE wasm SET time_limit = '1 minute' SET memory_limit = '16MB' AS "+module,
		"CREATE FUNCTION hasty(text) RETURNS text STRICT LANGUAGE wasm SET time_limit = '100 ms' AS "+module+", 'misbehave'",
		"CREATE AGGREGATE common_divisor(int8) (SFUNC = divisor, COMBINEFUNC = divisor, STYPE = int8)",
	)
	const loops, grabs = "function hasty ran for longer than its limit of 100ms", "function misbehave needs more memory than its limit of 16 MiB"
	const panics = "function misbehave trapped: unreachable (panic: out of cheese)"

	t.Run("values", func(t *testing.T) {
		s.expect(t, "SELECT round(dew_point(20, 50)::numeric, 2), dew_point(NULL, 50) IS NULL, initials('Émile du Châtelet'), initials(NULL), initials('')", "9.26|t|ÉdC|?|(empty)")
		s.expect(t, "SELECT count(*) FROM generate_series(1, 5000) n WHERE divisor(nullif(n % 100, 7), 360) IS DISTINCT FROM gcd(nullif(n % 100, 7), 360)", "0")
		s.expect(t, "SELECT sum(length(misbehave(repeat('x', 10000 * n)))) FROM generate_series(1, 20) n", "2100000")
		s.expect(t, "SELECT misbehave('look')", "nothing")
	})

	t.Run("a fault ends its query", func(t *testing.T) {
		s.expectError(t, "SELECT hasty('loop') FROM generate_series(1, 1000)", "54000", loops)
		s.expectError(t, "SELECT misbehave('grab')", "53200", grabs)
		s.expectError(t, "SELECT misbehave('panic')", "38000", panics)
		s.expectError(t, "SELECT misbehave('garble')", "22021", "function misbehave: invalid byte sequence")
		s.expectError(t, "SELECT misbehave('skip')", "38000", "without setting a result")
		s.expectError(t, "SELECT dew_point(1, 0)", "38000", "function dew_point: the humidity is not a percentage")
		s.expect(t, "SELECT misbehave('well')", "well")
	})

	t.Run("a fault on a node costs its row", func(t *testing.T) {
		s.WriteFile(nodeName, "words.csv", "n,word\n12,a\n1,loop\n18,b\n2,panic\n3,grab\n30,c\n")
		s.Run(
			"CREATE SOURCE words (n int8, word text) WITH (connector = 'file', path = 'words.csv', nodes = 'role=far')",
			"CREATE MATERIALIZED VIEW bystander AS SELECT count(*) FROM words",
			"CREATE MATERIALIZED VIEW survivors WITH (placement = 'edge') AS SELECT common_divisor(n), count(*), max(initials(word)) FROM words "+
				"WHERE word = CASE word WHEN 'loop' THEN hasty(word) ELSE misbehave(word) END",
			"FLUSH",
		)
		s.expect(t, "SELECT * FROM survivors, bystander", "6|3|c|6")
		s.expect(t, "SELECT node, detail FROM hw.dead_letters ORDER BY detail", "far|"+loops+";far|"+grabs+";far|"+panics)
		s.expect(t, "SELECT node FROM hw.placements WHERE view = 'survivors' AND role = 'partial'", "far")
		if plan := s.rows(t, "EXPLAIN VIEW survivors"); len(plan) > 2500 || !strings.Contains(plan, "misbehave(word)") {
			t.Errorf("the plan is %.3000s", plan)
		}
	})

	t.Run("a module is checked", func(t *testing.T) {
		const create = "CREATE FUNCTION bad(int8) RETURNS int8 LANGUAGE wasm "
		s.expectError(t, create+"AS "+module, "42P13", `exports no function named "bad"`)
		s.expectError(t, create+"AS "+module+", 'gcd'", "42P13", "must take 3 parameters")
		s.expectError(t, create+"SET memory_limit = '1MB' AS "+module+", 'initials'", "42P13", "needs more memory than its limit of 1 MiB")
		s.expectError(t, create+"AS 'example.wasm'", "42P13", "must give the module itself")
		s.expectError(t, create+`AS '\x0061736d01000000'`, "42P13", "exports no memory")
		s.expectError(t, create+"SET time_limit = '1 hour' AS ''", "22023", "time_limit")
		s.expectError(t, create+"VOLATILE AS ''", "0A000", "VOLATILE")
	})
}

func TestGoFunctionsThatOnlyTheNodeHas(t *testing.T) {
	s := startServer(t)
	s.startNode(t)
	levels := "name,level\n"
	for n := 1; n <= 1000; n++ {
		levels += fmt.Sprintf("n%d,%d\n", n, n%102)
	}
	s.WriteFile(nodeName, "levels.csv", levels)
	s.Run(
		"CREATE FUNCTION padded(text, int8) RETURNS text LANGUAGE go",
		"CREATE FUNCTION sane(float8) RETURNS float8 LANGUAGE go AS 'checked'",
		"CREATE FUNCTION add_square(float8, float8) RETURNS float8 STRICT LANGUAGE go",
		"CREATE AGGREGATE energy(float8) (SFUNC = add_square, COMBINEFUNC = float8pl, STYPE = float8, INITCOND = '0')",
		"CREATE SOURCE levels (name text, level float8) WITH (connector = 'file', path = 'levels.csv', nodes = 'role=far')",
		"CREATE MATERIALIZED VIEW total AS SELECT count(*), energy(sane(level)), min(padded('ab', 2)) FROM levels",
		"FLUSH",
		// The rows grow a hundredfold, so the cheapest cut would lie before the call.
		"CREATE MATERIALIZED VIEW wide AS SELECT padded(name, 100) FROM levels",
		"CREATE MATERIALIZED VIEW joined AS SELECT * FROM (SELECT name, padded(name, 2) AS twice FROM levels) AS l JOIN (VALUES ('n7')) AS v (name) USING (name)",
		"FLUSH",
	)
	s.expect(t, "SELECT * FROM total", "991|3232315|abab")
	s.expect(t, "SELECT count(*), min(detail) FROM hw.dead_letters", "9|function checked: too high")
	s.expect(t, "SELECT count(*), max(length(padded)) FROM wide", "1000|500")
	s.expect(t, "SELECT * FROM joined", "n7|n7n7")

	const lacking = "the Go function padded(text, bigint) returning text is not registered in this program"
	s.expectError(t, "SELECT padded('a', 2)", "42883", lacking)
	s.expectError(t, "CREATE MATERIALIZED VIEW late AS SELECT padded(max(name), 2) FROM levels", "42883", lacking)
	s.expectError(t, "SELECT energy(1)", "42883", "add_square")

	// The server cannot know what a node has. It tells of a node that lacks a function when it waits for it.
	s.Run("CREATE FUNCTION checked(int4) RETURNS int4 LANGUAGE go", "CREATE MATERIALIZED VIEW stuck AS SELECT checked(level::int4) FROM levels")
	if err := s.Exec("FLUSH").Err; err == nil || !strings.Contains(err.Error(), "the Go function checked(integer) returning integer is not registered") {
		t.Errorf("FLUSH gave %v", err)
	}
	s.Run("DROP MATERIALIZED VIEW stuck", "FLUSH")
}

func init() {
	udf.RegisterFunc2("dew_in_go", func(t, percent float64) float64 {
		gamma := math.Log(percent/100) + 17.62*t/(243.12+t)
		return 243.12 * gamma / (17.62 - gamma)
	})
}

// BenchmarkLanguages computes one formula in each language, and one sum with an aggregate of each kind.
func BenchmarkLanguages(b *testing.B) {
	const rows = 200_000
	s := startServer(b)
	s.Run(
		"CREATE FUNCTION gamma_of(t float8, percent float8) RETURNS float8 RETURN ln(percent / 100) + 17.62 * t / (243.12 + t)",
		"CREATE FUNCTION dew_in_sql(t float8, percent float8) RETURNS float8 RETURN 243.12 * gamma_of(t, percent) / (17.62 - gamma_of(t, percent))",
		"CREATE FUNCTION dew_in_go(float8, float8) RETURNS float8 LANGUAGE go",
		"CREATE FUNCTION dew_in_wasm(float8, float8) RETURNS float8 STRICT LANGUAGE wasm AS "+buildModule(b)+", 'dew_point'",
		"CREATE AGGREGATE total(float8) (SFUNC = float8pl, COMBINEFUNC = float8pl, STYPE = float8)",
	)
	for _, c := range [][2]string{
		{"none", "max(x)"}, {"sql", "max(dew_in_sql(x, 50 + x))"}, {"go", "max(dew_in_go(x, 50 + x))"}, {"wasm", "max(dew_in_wasm(x, 50 + x))"}, {"aggregate", "total(x)"},
	} {
		b.Run(c[0], func(b *testing.B) {
			before := child.OwnCPU()
			for b.Loop() {
				s.Run(fmt.Sprintf("SELECT %s FROM (SELECT (n %% 40)::float8 AS x FROM generate_series(1, %d) n) AS xs", c[1], rows))
			}
			b.ReportMetric(1e9*(child.OwnCPU()-before)/float64(b.N*rows), "cpu-ns/row")
		})
	}
}
