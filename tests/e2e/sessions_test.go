package e2e

import (
	"context"
	"fmt"
	"math"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"golang.org/x/sync/errgroup"

	"github.com/headwater-sql/headwater/tests/pgtest"
)

func TestEveryTypeInBinary(t *testing.T) {
	t.Parallel()
	c := startServer(t).connect()
	numeric := func(text string) (n pgtype.Numeric) {
		must(t, n.Scan(text))
		return n
	}
	moment := time.Date(1969, 7, 20, 20, 17, 40, 123456000, time.UTC)
	for name, tc := range map[string]struct {
		value any
		text  string
	}{
		"bool":        {true, "t"},
		"int2":        {int16(math.MinInt16), "-32768"},
		"int4":        {int32(math.MaxInt32), "2147483647"},
		"int8":        {int64(math.MinInt64), "-9223372036854775808"},
		"float4":      {float32(0.1), "0.1"},
		"float8":      {-1.5e-300, "-1.5e-300"},
		"numeric":     {numeric("-123456789012345678901234567890.012345"), "-123456789012345678901234567890.012345"},
		"text":        {"北京 'air'", "北京 'air'"},
		"varchar":     {"", ""},
		"bytea":       {[]byte{0, 0xff}, `\x00ff`},
		"date":        {moment.Truncate(24 * time.Hour), "1969-07-20"},
		"timestamp":   {moment, "1969-07-20 20:17:40.123456"},
		"timestamptz": {moment.Local(), "1969-07-20 20:17:40.123456+00"},
		"interval":    {pgtype.Interval{Months: 14, Days: -3, Microseconds: 1500, Valid: true}, "1 year 2 mons -3 days +00:00:00.0015"},
	} {
		c.run(fmt.Sprintf("CREATE TABLE t_%s (id int PRIMARY KEY, v %[1]s)", name),
			fmt.Sprintf("CREATE MATERIALIZED VIEW v_%s AS SELECT * FROM t_%[1]s", name))
		_, err := c.Exec(t.Context(), "INSERT INTO t_"+name+" VALUES (1, $1), (2, $2)", tc.value, nil)
		must(t, err)
		c.want("SELECT id, v, v IS NULL FROM v_"+name, "1|"+tc.text+"|f", "2||t")

		rows, err := c.Query(t.Context(), "SELECT v FROM v_"+name+" WHERE v = $1 OR id = $2 ORDER BY id",
			pgx.QueryResultFormats{pgx.BinaryFormatCode}, tc.value, 2)
		must(t, err)
		got, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (any, error) {
			field := row.FieldDescriptions()[0]
			if sent, ok := c.TypeMap().TypeForOID(field.DataTypeOID); !ok || sent.Name != name || field.Format != pgx.BinaryFormatCode {
				t.Errorf("%s is described as %+v", name, field)
			}
			return pgx.RowTo[any](row)
		})
		if want := []any{tc.value, nil}; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %#v (%v), want %#v", name, got, err, want)
		}
	}
}

// inSessions runs a function in so many connections at once.
func inSessions(s *serverProcess, count int, work func(ctx context.Context, c *client, number int) error) error {
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	for i := range count {
		c := s.connect()
		group.Go(func() error { return work(ctx, c, i) })
	}
	return group.Wait()
}

func TestConcurrentUpdatesLoseNothing(t *testing.T) {
	t.Parallel()
	const sessions, updates, update = 12, 25, "UPDATE t SET n = n + 1"
	s := startServer(t)
	c := s.connect()
	c.run("CREATE TABLE t (id int PRIMARY KEY, n int)", "INSERT INTO t VALUES (1, 0), (2, 0)",
		"CREATE MATERIALIZED VIEW total AS SELECT sum(n) FROM t")

	// On its own, a statement never has to be repeated.
	must(t, inSessions(s, sessions, func(ctx context.Context, c *client, number int) error {
		mode := []pgx.QueryExecMode{pgx.QueryExecModeSimpleProtocol, pgx.QueryExecModeCacheStatement}[number%2]
		for range updates {
			if _, err := c.Exec(ctx, update+" WHERE id > $1", mode, 0); err != nil {
				return err
			}
		}
		return nil
	}))
	c.want("SELECT n FROM t", strconv.Itoa(sessions*updates), strconv.Itoa(sessions*updates))

	// A transaction block may lose the race, and is then told so.
	must(t, inSessions(s, sessions/2, func(ctx context.Context, c *client, _ int) error {
		for done := 0; done < updates; {
			switch err := pgx.BeginFunc(ctx, c.Conn, func(tx pgx.Tx) error {
				_, err := tx.Exec(ctx, update)
				return err
			}); {
			case err == nil:
				done++
			case sqlState(err) != "40001":
				return err
			}
		}
		return nil
	}))
	c.want("SELECT * FROM total", strconv.Itoa(2*(sessions+sessions/2)*updates))
}

func TestReadersSeeOneEpoch(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.connect().run("CREATE SOURCE ticks (seq bigint, sensor text) WITH (connector = 'generator', rate = 20000)",
		"CREATE MATERIALIZED VIEW whole AS SELECT count(*) AS n FROM ticks",
		"CREATE MATERIALIZED VIEW parts AS SELECT sensor, count(*) AS n FROM ticks GROUP BY sensor",
		"CREATE MATERIALIZED VIEW summed AS SELECT coalesce(sum(n), 0) AS n FROM parts")
	must(t, inSessions(s, 2, func(ctx context.Context, c *client, number int) error {
		// One session reads the views in a statement, and the other in a transaction.
		read := func() ([]string, error) {
			rows, err := c.try("SELECT w.n, p.n, s.n FROM whole w, (SELECT coalesce(sum(n), 0) AS n FROM parts) p, summed s")
			return strings.Split(strings.Join(rows, "|"), "|"), err
		}
		if number == 1 {
			read = func() (counts []string, err error) {
				for _, sql := range []string{"BEGIN", "SELECT n FROM whole", "SELECT coalesce(sum(n), 0) FROM parts", "SELECT n FROM summed", "COMMIT"} {
					rows, err := c.try(sql)
					if err != nil {
						return nil, err
					}
					counts = append(counts, rows...)
				}
				return counts, nil
			}
		}
		for seen := map[string]bool{}; len(seen) < 100 && ctx.Err() == nil; {
			counts, err := read()
			if err != nil {
				return err
			}
			if len(counts) != 3 || counts[0] != counts[1] || counts[0] != counts[2] {
				return fmt.Errorf("three views count the same rows as %q", counts)
			}
			seen[counts[0]] = true
		}
		return ctx.Err()
	}))
}

// cancelled runs a statement that would take long, and cancels it once begun has returned.
func cancelled(t *testing.T, c *client, sql string, begun func()) {
	t.Helper()
	result := make(chan error, 1)
	go func() {
		_, err := c.try(sql)
		result <- err
	}()
	begun()
	// A request that overtakes its statement is ignored, as in PostgreSQL.
	for {
		select {
		case err := <-result:
			if sqlState(err) != "57014" {
				t.Fatalf("%s ended with %v, want SQLSTATE 57014", sql, err)
			}
			c.want("SELECT 'usable'", "usable")
			return
		case <-time.After(100 * time.Millisecond):
			must(t, c.PgConn().CancelRequest(t.Context()))
		}
	}
}

func TestCancelLongQuery(t *testing.T) {
	t.Parallel()
	c := startServer(t).connect()
	c.run("CREATE SOURCE vast (seq bigint) WITH (connector = 'generator', rows = 1000000000000)",
		"CREATE SOURCE wide (seq bigint) WITH (connector = 'generator', rows = 1000000)")
	cancelled(t, c, "SELECT sum(seq) FROM vast", func() {})
	cancelled(t, c, "SELECT count(*) FROM wide a JOIN wide b ON a.seq + b.seq < 0", func() {})
}

func TestCancelBackfill(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c, watcher := s.connect(), s.connect()
	// The first view reads this history in a moment, and the second needs far longer.
	c.run("CREATE SOURCE history (seq bigint) WITH (connector = 'generator', rows = 5000000)",
		"CREATE MATERIALIZED VIEW quick AS SELECT count(*) FROM history", "FLUSH")
	cancelled(t, c, "CREATE MATERIALIZED VIEW slow AS SELECT sum(seq::numeric / 7) FROM history", func() {
		watcher.await("SELECT status FROM hw.views WHERE view = 'slow'", "backfilling")
		watcher.want("SELECT * FROM quick", "5000000")
	})
	c.want("SELECT view FROM hw.views", "quick")

	s.kill()
	s.start()
	c = s.connect()
	c.want("SELECT view FROM hw.views", "quick")
	c.run("CREATE MATERIALIZED VIEW slow AS SELECT max(seq) FROM history")
	c.want("SELECT * FROM slow", "4999999")
}

func TestSubscribeStreamsInPsql(t *testing.T) {
	t.Parallel()
	program, s := pgtest.Require(t, "psql"), startServer(t)
	c := s.connect()
	c.run("CREATE TABLE t (k text, n int)", "INSERT INTO t VALUES ('a', 1)",
		"CREATE MATERIALIZED VIEW v AS SELECT k, sum(n) FROM t GROUP BY k")
	// Into a pipe psql would buffer its output, which on a terminal it does not.
	p := launch(t, command(pgtest.Require(t, "stdbuf"), "-oL", program, s.url(), "--no-psqlrc", "--command", "COPY (SUBSCRIBE TO v) TO STDOUT"))
	p.awaitOutput("\t1\ta\t1\n")
	c.run("INSERT INTO t VALUES ('a', 2)")
	p.awaitOutput("\t-1\ta\t1\n")
	p.awaitOutput("\t1\ta\t3\n")
	must(t, p.cmd.Process.Signal(os.Interrupt))
	p.wantRefusal("canceling statement")
	c.run("DROP MATERIALIZED VIEW v")
}

func TestSubscribeStreamsToDriver(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	c, subscriber := s.connect(), s.connect()
	c.run("CREATE TABLE t (n int)", "INSERT INTO t VALUES (1)", "CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM t")
	var output transcript
	result := make(chan error, 1)
	go func() {
		_, err := subscriber.PgConn().CopyTo(t.Context(), &output, "COPY (SUBSCRIBE TO v) TO STDOUT")
		result <- err
	}()
	eventually(t, "the present row", func() bool { return strings.Contains(output.String(), "\t1\t1\n") })
	c.run("INSERT INTO t VALUES (2)")
	eventually(t, "the change", func() bool { return len(splitLines(output.String())) == 3 })
	wantText(t, output.String(), "\t-1\t1\n", "\t1\t3\n")
	must(t, subscriber.PgConn().CancelRequest(t.Context()))
	if err := <-result; sqlState(err) != "57014" {
		t.Errorf("the subscription ended with %v, want SQLSTATE 57014", err)
	}
}
