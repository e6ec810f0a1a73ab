package edge_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/edge"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/internal/server"
	"github.com/headwater-sql/headwater/tests/child"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = time.Minute

// site is what is there before a program starts its node: a server, and a connection to it.
// Examples have no test to fail, so its faults are panics.
type site struct {
	address, token, root string
	server               *server.Server
	sql                  *pgconn.PgConn
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func startSite(statements ...string) *site {
	s := &site{root: must(os.MkdirTemp("", "site")), address: child.Address()}
	s.resume()
	s.run(statements...)
	return s
}

func (s *site) folder(name string) string { return filepath.Join(s.root, name) }

// resume starts the server, at the address that it had.
func (s *site) resume() {
	host := must(connectors.NewHost("", s.folder("server"), nil))
	s.server = must(server.Start(server.Config{Config: flow.Config{Host: host}, Cluster: s.address}))
	s.token = s.server.JoinToken
	s.sql = must(pgconn.Connect(context.Background(), s.server.URL()))
}

// interrupt stops the server.
func (s *site) interrupt() {
	check(s.sql.Close(context.Background()))
	check(s.server.Close())
}

func (s *site) stop() {
	s.interrupt()
	check(os.RemoveAll(s.root))
}

// run returns the rows of the last statement, a line each.
func (s *site) run(statements ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var lines []string
	for _, sql := range statements {
		results, err := s.sql.Exec(ctx, sql).ReadAll()
		if err != nil {
			panic(fmt.Errorf("%s: %w", sql, err))
		}
		lines = nil
		for _, row := range results[0].Rows {
			lines = append(lines, string(bytes.Join(row, []byte(" "))))
		}
	}
	return strings.Join(lines, "\n")
}

// testSite is a site that ends with its test.
type testSite struct {
	*site
	t   testing.TB
	ctx context.Context
}

func newSite(t testing.TB, statements ...string) testSite {
	s := startSite(statements...)
	t.Cleanup(s.stop)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return testSite{s, t, ctx}
}

// start runs a node that has the labels role=gateway and name.
func (s testSite) start(c edge.Config) *edge.Node {
	c.Server, c.Token, c.DataDir, c.Labels = s.address, s.token, s.folder(c.Name), map[string]string{"role": "gateway", "name": c.Name}
	n := must(edge.Start(c))
	s.t.Cleanup(func() { check(n.Close()) })
	return n
}

func (s testSite) want(sql, want string) {
	s.t.Helper()
	if got := s.run(sql); got != want {
		s.t.Errorf("%s gives\n%s\nwant\n%s", sql, got, want)
	}
}

// await repeats a query until it gives some rows.
func (s testSite) await(sql, want string) {
	s.t.Helper()
	for s.run(sql) != want && s.ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	s.want(sql, want)
}

// flush waits until some nodes are online and have delivered what they hold.
func (s testSite) flush(nodes int) {
	s.t.Helper()
	s.await("SELECT count(*) FROM hw.nodes WHERE status = 'online'", fmt.Sprint(nodes))
	s.run("FLUSH")
}
