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
	config.Host, config.EpochLimit = connectors.Host{DataDir: t.TempDir()}, 2*time.Second
	s, err := server.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	conn, err := pgx.Connect(ctx, s.URL())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, `CREATE TABLE g (n bigint);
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
