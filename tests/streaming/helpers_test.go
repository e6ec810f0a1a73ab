package streaming

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/headwater-sql/headwater/tests/sqltest"
)

// writeInTwo deals lines out to two files in a folder.
func writeInTwo(c *sqltest.Cluster, folder string, lines []string) {
	var files [2]strings.Builder
	for i, line := range lines {
		files[i%2].WriteString(line + "\n")
	}
	for i := range files {
		c.WriteFile("", fmt.Sprintf("%s/%d.jsonl", folder, i), files[i].String())
	}
}

// number runs a query that gives one integer.
func number(t *testing.T, c *sqltest.Cluster, sql string) int {
	t.Helper()
	n, err := strconv.Atoi(c.Run(sql)[0].Rows[0][0])
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func connect(t *testing.T, url string) *pgconn.PgConn {
	t.Helper()
	conn, err := pgconn.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) }) // a cancelled statement has closed it already
	return conn
}

// linesOf runs SQL, and returns the rows of its first result like [sqltest.Result.Lines].
func linesOf(t *testing.T, conn *pgconn.PgConn, sql string) []string {
	t.Helper()
	results, err := conn.Exec(t.Context(), sql).ReadAll()
	if err != nil {
		t.Fatalf("%.500s\n%v", sql, err)
	}
	var lines []string
	for _, row := range results[0].Rows {
		cells := make([]string, len(row))
		for i, value := range row {
			if cells[i] = string(value); value == nil {
				cells[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(cells, " | "))
	}
	return lines
}

// sameRows compares rows in any order. It does not accept an empty answer, which would prove nothing.
func sameRows(t *testing.T, got, want []string) {
	t.Helper()
	if len(want) == 0 {
		t.Fatal("the expected answer has no rows")
	}
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	if slices.Equal(got, want) {
		return
	}
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	next := func(rows []string) string { return strings.Join(rows[same:min(same+3, len(rows))], "\n") }
	t.Errorf("got %d rows, want %d. After %d equal rows, got:\n%s\nwant:\n%s", len(got), len(want), same, next(got), next(want))
}
