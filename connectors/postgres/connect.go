package postgres

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/headwater-sql/headwater/connectors/pgdial"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// server is the database that a sink writes to.
type server struct{ pgdial.Server }

func readServer(r *options.Reader) (server, error) {
	s, err := pgdial.Read(r, pgdial.Server{Port: 5432})
	return server{s}, err
}

func (s server) explain(ctx context.Context, table string, err error) error {
	err = pgdial.Explain(ctx, "write to table "+table+" of PostgreSQL at "+s.Address(), err)
	if sqlerr.Is(err, sqlerr.UniqueViolation) {
		return sqlerr.From(err).WithHint("If the value is only moving from one row to another, make that constraint DEFERRABLE.")
	}
	return err
}

// query runs one statement with parameters and results as text.
func query(ctx context.Context, conn *pgconn.PgConn, sql string, args ...string) ([][][]byte, error) {
	values := make([][]byte, len(args))
	for i, arg := range args {
		values[i] = append([]byte{}, arg...)
	}
	result := conn.ExecParams(ctx, sql, values, nil, nil, nil).Read()
	return result.Rows, result.Err
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
