package sqltest

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/internal/server"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func TestAnEndlessEpochFailsOnlyItsView(t *testing.T) {
	t.Parallel()
	ctx := context.Background()
	var config server.Config
	config.EpochLimit = 2 * time.Second
	conn := startLimited(t, config)
	_, err := conn.Exec(ctx, `CREATE TABLE g (n bigint);
		CREATE MATERIALIZED VIEW endless AS SELECT count(*) FROM g, generate_series(1, n);
		CREATE MATERIALIZED VIEW brief AS SELECT count(*) FROM g;
		INSERT INTO g VALUES (9000000000000000)`)
	var rows int
	if err == nil {
		err = conn.QueryRow(ctx, "SELECT * FROM brief").Scan(&rows)
	}
	if err != nil || rows != 1 {
		t.Fatalf("the other view counts %d rows: %v", rows, err)
	}
	_, err = conn.Exec(ctx, "SELECT * FROM endless")
	if coded, ok := errors.AsType[*pgconn.PgError](err); !ok || coded.Code != string(sqlerr.ProgramLimitExceeded) {
		t.Errorf("reading the endless view gives %v, want 54000", err)
	}
}

func TestAnEndlessRecursionIsStopped(t *testing.T) {
	t.Parallel()
	ctx := context.Background()
	var config server.Config
	config.QueryMemory = 8 << 20
	conn := startLimited(t, config)
	for _, c := range []struct {
		sql  string
		want sqlerr.Code
	}{
		{"WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r, generate_series(1, 1000)) SELECT count(*) FROM r", sqlerr.InsufficientResources},
		{"WITH RECURSIVE r(n, s) AS (SELECT 1, '' UNION SELECT n + 1, repeat('x', 50000) FROM r) SELECT count(*) FROM r", sqlerr.InsufficientResources},
		{"SET statement_timeout = 100; WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL TABLE r) SELECT count(*) FROM r", sqlerr.QueryCanceled},
	} {
		_, err := conn.Exec(ctx, c.sql)
		if coded, ok := errors.AsType[*pgconn.PgError](err); !ok || coded.Code != string(c.want) {
			t.Errorf("%s gives %v, want %s", c.sql, err, c.want)
		}
	}
}

// startLimited runs a server until the test ends, and connects to it.
func startLimited(t *testing.T, config server.Config) *pgx.Conn {
	t.Helper()
	config.Host = connectors.Host{DataDir: t.TempDir()}
	s, err := server.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	conn, err := pgx.Connect(t.Context(), s.URL())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}
