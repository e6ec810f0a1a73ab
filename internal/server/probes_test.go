package server_test

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/headwater-sql/headwater/internal/server"
	"github.com/headwater-sql/headwater/tests/child"
)

// probes gives the statuses of /healthz, /readyz and /metrics.
func probes(url string) string {
	var statuses []string
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		reply, err := http.Get(url + path)
		if err != nil {
			return err.Error()
		}
		reply.Body.Close()
		statuses = append(statuses, reply.Status[:3])
	}
	return strings.Join(statuses, " ")
}

// slowDisk holds recovery up.
type slowDisk struct {
	vfs.FS
	during func()
}

func (d slowDisk) Lock(name string) (io.Closer, error) {
	d.during()
	return d.FS.Lock(name)
}

func TestAliveButNotReadyDuringRecovery(t *testing.T) {
	t.Parallel()
	address, recovering := child.Address(), ""
	url := "http://" + address
	newMachine(t, func(c *server.Config) { c.HTTP, c.FS = address, slowDisk{c.FS, func() { recovering = probes(url) }} })
	if serving := probes(url); recovering != "200 503 503" || serving != "200 200 200" {
		t.Errorf("while recovering: %s; while serving: %s", recovering, serving)
	}
}

func (m *machine) session() *pgconn.PgConn {
	m.Helper()
	conn, err := pgconn.Connect(m.Context(), m.server.URL())
	m.check(err)
	m.Cleanup(func() { conn.Conn().Close() })
	return conn
}

func TestShutdownLetsStatementsFinish(t *testing.T) {
	t.Parallel()
	m := newMachine(t, func(c *server.Config) { c.ShutdownGrace = time.Hour })
	m.run("CREATE TABLE t (n int)")
	idle, subscriber, loader := m.session(), m.session(), m.session()
	subscription := subscriber.Exec(m.Context(), "SUBSCRIBE TO t")
	subscription.NextResult()
	data, feed := io.Pipe()
	loaded := make(chan error, 1)
	go func() {
		_, err := loader.CopyFrom(m.Context(), data, "COPY t FROM STDIN")
		loaded <- err
	}()
	m.await("SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE 'COPY%'", "1")

	var closing sync.WaitGroup
	closing.Go(func() { _ = m.server.Close() }) // m.stop gets the same result
	m.eventually("new sessions to be refused", func() bool { _, err := m.try("SELECT 1"); return codeOf(err) == "57P03" })
	if got := probes(m.server.WebURL()); got != "200 503 503" {
		t.Errorf("while shutting down: %s", got)
	}
	if err := idle.Exec(m.Context(), "INSERT INTO t VALUES (1)").Close(); codeOf(err) != "57P01" {
		t.Errorf("a new statement gets %v", err)
	}
	_, err := io.WriteString(feed, "7\n")
	m.check(err)
	m.check(feed.Close())
	m.check(<-loaded)
	closing.Wait()
	if err := subscription.Close(); codeOf(err) != "57P01" {
		t.Errorf("the subscriber gets %v", err)
	}
	m.stop()
	m.start()
	m.want("SELECT n FROM t", "7")
}

func TestShutdownGraceIsBounded(t *testing.T) {
	t.Parallel()
	m := newMachine(t, func(c *server.Config) { c.ShutdownGrace = 50 * time.Millisecond })
	sleep := m.session().Exec(m.Context(), "SELECT pg_sleep(3600)")
	m.await("SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT pg_sleep%'", "1")
	m.stop()
	if err := sleep.Close(); codeOf(err) != "57P01" {
		t.Errorf("the sleeper gets %v", err)
	}
}
