package sqltest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// patience bounds every wait, so that a hang fails at the record that caused it.
const patience = time.Minute

// Result is all that a server said to one statement.
type Result struct {
	// Names and Types describe the columns.
	Names, Types []string
	// Rows are in text form, with NULL for a null and (empty) for an empty string.
	Rows [][]string
	Tag  string
	// Notices look like "WARNING: there is no transaction in progress".
	Notices []string
	// Err is nil if the statement succeeded.
	Err *pgconn.PgError
}

// Lines returns each row as a script shows it.
func (r Result) Lines() []string {
	lines := make([]string, len(r.Rows))
	for i, row := range r.Rows {
		lines[i] = joinCells(row)
	}
	return lines
}

func joinCells(cells []string) string { return strings.Join(cells, " | ") }

func cellsOf(values [][]byte) []string {
	cells := make([]string, len(values))
	for i, v := range values {
		switch {
		case v == nil:
			cells[i] = "NULL"
		case len(v) == 0:
			cells[i] = "(empty)"
		default:
			cells[i] = strings.ReplaceAll(string(v), "\n", `\n`)
		}
	}
	return cells
}

// client is one connection.
type client struct {
	conn     *pgconn.PgConn
	extended bool
	notices  []string
}

func dial(t testing.TB, url string, settings map[string]string, extended bool) *client {
	t.Helper()
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		t.Fatal(err)
	}
	c := &client{extended: extended}
	config.RuntimeParams = settings
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { c.notices = append(c.notices, n.Severity+": "+n.Message) }
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if c.conn, err = pgconn.ConnectConfig(ctx, config); err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *client) close() {
	_ = c.conn.Close(context.Background()) // the server may have gone first
}

// send starts a statement. The reader is nil if it gave no result. Calling finish
// ends the exchange, and reports any failure.
func (c *client) send(ctx context.Context, sql string) (reader *pgconn.ResultReader, finish func() error) {
	if c.extended {
		reader = c.conn.ExecParams(ctx, sql, nil, nil, nil, nil)
		return reader, func() error {
			_, err := reader.Close()
			return err
		}
	}
	results := c.conn.Exec(ctx, sql)
	if results.NextResult() {
		reader = results.ResultReader()
	}
	return reader, results.Close
}

// exec runs a statement. It fails the test only if the connection does.
func (c *client) exec(t testing.TB, sql string) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var r Result
	reader, finish := c.send(ctx, sql)
	if reader != nil {
		for _, field := range reader.FieldDescriptions() {
			r.Names, r.Types = append(r.Names, field.Name), append(r.Types, typeName(field.DataTypeOID))
		}
		for reader.NextRow() {
			r.Rows = append(r.Rows, cellsOf(reader.Values()))
		}
		tag, _ := reader.Close() // finish gives the same error
		r.Tag = tag.String()
	}
	if err := finish(); err != nil && !errors.As(err, &r.Err) {
		t.Fatalf("%s\n%v", sql, err)
	}
	r.Notices, c.notices = c.notices, nil
	return r
}

var knownTypes = pgtype.NewMap()

func typeName(oid uint32) string {
	if known, ok := knownTypes.TypeForOID(oid); ok {
		return known.Name
	}
	return fmt.Sprint("oid ", oid)
}

func sorted(lines []string) []string { return slices.Sorted(slices.Values(lines)) }
