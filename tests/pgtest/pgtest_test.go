package pgtest

import (
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestStartServesWithFixedSettings(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), Start(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	var got string
	err = conn.QueryRow(t.Context(), `
		SELECT concat_ws(' ', pg_encoding_to_char(encoding), datcollate, current_setting('TimeZone'))
		FROM pg_database WHERE datname = current_database()`).Scan(&got)
	if want := "UTF8 C UTC"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
