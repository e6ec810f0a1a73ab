package e2e

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/headwater-sql/headwater/tests/pgtest"
)

// client is a connection whose errors fail the test. Its rows are text as psql
// prints it unaligned: values joined by "|", and nothing for NULL.
type client struct {
	*pgx.Conn
	t testing.TB
}

func connect(t testing.TB, url string) *client {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { conn.Close(context.Background()) })
	return &client{conn, t}
}

// try runs SQL, and returns the rows of its last statement.
func (c *client) try(sql string) ([]string, error) {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	results, err := c.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, err
	}
	var rows []string
	for _, row := range results[len(results)-1].Rows {
		rows = append(rows, string(bytes.Join(row, []byte("|"))))
	}
	return rows, nil
}

// run runs statements one by one, and returns the rows of the last.
func (c *client) run(statements ...string) (rows []string) {
	c.t.Helper()
	for _, sql := range statements {
		var err error
		if rows, err = c.try(sql); err != nil {
			c.t.Fatalf("%s: %v", sql, err)
		}
	}
	return rows
}

func (c *client) number(sql string) int {
	c.t.Helper()
	n, err := strconv.Atoi(strings.Join(c.run(sql), "\n"))
	must(c.t, err)
	return n
}

// want checks a query's rows, in any order.
func (c *client) want(sql string, rows ...string) {
	c.t.Helper()
	wantRows(c.t, sql, c.run(sql), rows)
}

// await repeats a query until it gives the rows.
func (c *client) await(sql string, rows ...string) {
	c.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		got := c.run(sql)
		if slices.Equal(got, rows) {
			return
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("%s still gives %q, want %q", sql, got, rows)
		}
	}
}

func (c *client) awaitNodes(count int) {
	c.t.Helper()
	c.await("SELECT count(*) FROM hw.nodes WHERE status = 'online'", strconv.Itoa(count))
}

// drain waits until every source has ended, and all its rows are in views and sinks.
func (c *client) drain() {
	c.t.Helper()
	c.await("SELECT source, node, status, error FROM hw.sources WHERE status <> 'finished'")
	c.run("FLUSH")
}

// sqlState returns the code of an error that the server sent, and otherwise "".
func sqlState(err error) string {
	if sent, ok := errors.AsType[*pgconn.PgError](err); ok {
		return sent.Code
	}
	return ""
}

// psql runs statements in the real psql, and returns the rows that it prints.
func psql(t testing.TB, url string, statements ...string) []string {
	t.Helper()
	args := []string{url, "--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set", "ON_ERROR_STOP=1"}
	for _, sql := range statements {
		args = append(args, "--command", sql)
	}
	return splitLines(launch(t, command(pgtest.Require(t, "psql"), args...)).wantExit(0).stdout.String())
}

// wantRows compares two bags of rows exactly.
func wantRows(t testing.TB, what string, got, want []string) {
	t.Helper()
	compareRows(t, what, got, want, func(a, b string) bool { return a == b })
}

// wantCloseRows lets numbers differ by 1e-9 of their size. Each row must start
// with a key that is exact.
func wantCloseRows(t testing.TB, what string, got, want []string) {
	t.Helper()
	compareRows(t, what, got, want, func(a, b string) bool {
		return slices.EqualFunc(strings.Split(a, "|"), strings.Split(b, "|"), func(a, b string) bool {
			x, errX := strconv.ParseFloat(a, 64)
			y, errY := strconv.ParseFloat(b, 64)
			return a == b || errX == nil && errY == nil && math.Abs(x-y) <= 1e-9*max(1, math.Abs(y))
		})
	})
}

func compareRows(t testing.TB, what string, got, want []string, equal func(a, b string) bool) {
	t.Helper()
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	same := 0
	for same < min(len(got), len(want)) && equal(got[same], want[same]) {
		same++
	}
	if same < max(len(got), len(want)) {
		t.Errorf("%s: got %d rows, want %d; after %d that agree,\n got %q\nwant %q", what, len(got), len(want), same,
			got[same:min(same+3, len(got))], want[same:min(same+3, len(want))])
	}
}
