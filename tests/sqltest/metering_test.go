package sqltest

import (
	"context"
	"io"
	"testing"
)

// The rest of metering is in the script sharing.slt.
func TestCopyAndSubscriptionsAreMetered(t *testing.T) {
	c := Start(t, Config{Extended: true})
	c.Run(
		"CREATE TABLE t (n int PRIMARY KEY)", "INSERT INTO t SELECT generate_series(1, 10)",
		"CREATE MATERIALIZED VIEW shared AS SELECT n FROM t", "CREATE ROLE reader", "GRANT SELECT ON shared TO reader", "SET ROLE reader",
	)
	conn := c.clients[mainConnection].conn
	wantTotal := func(want string) {
		t.Helper()
		if got := c.Run("SELECT sum(rows) FROM hw.deliveries WHERE view = 'shared' AND role = 'reader'")[0].Rows[0][0]; got != want {
			t.Errorf("%s rows were metered, want %s", got, want)
		}
	}
	_, err := conn.CopyTo(t.Context(), io.Discard, "COPY shared TO STDOUT")
	c.check(err)
	wantTotal("10")

	c.Run("BEGIN", "DECLARE c CURSOR FOR SUBSCRIBE TO (SELECT n FROM shared WHERE n > 5)", "FETCH 1 FROM c", "COMMIT")
	wantTotal("11")

	// The ten rows are followed by one that only tells of progress.
	result := conn.ExecParams(t.Context(), "SUBSCRIBE TO shared WITH (durable, progress)", nil, nil, nil, nil)
	for result.NextRow() && string(result.Values()[1]) != "0" {
	}
	c.check(conn.CancelRequest(context.Background()))
	_, _ = result.Close() // it was cancelled
	wantTotal("21")
}
