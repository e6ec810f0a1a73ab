package browser

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/headwater-sql/headwater/edge"
	"github.com/headwater-sql/headwater/internal/server"
	"github.com/headwater-sql/headwater/tests/child"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 2 * time.Minute

const token = "token"

// TestMain runs an edge node instead of the tests, if it is asked to, so that a test can kill one.
func TestMain(m *testing.M) {
	if len(os.Args) != 5 || os.Args[1] != "node" {
		os.Exit(m.Run())
	}
	_, err := edge.Start(edge.Config{Server: os.Args[2], Token: token, Name: os.Args[3], DataDir: os.Args[4], Labels: map[string]string{"role": "gateway"}})
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	_, _ = io.Copy(io.Discard, os.Stdin) // until the tests have gone
}

// site is a server, and a superuser's connection to it.
type site struct {
	*testing.T
	*server.Server
	config server.Config
	conn   *pgx.Conn
}

func newSite(t *testing.T, config server.Config) *site {
	s := &site{T: t, config: config}
	s.config.Host.DataDir, s.config.JoinToken, s.config.HTTP = t.TempDir(), token, child.Address()
	s.start()
	t.Cleanup(func() { s.check(s.Close()) })
	return s
}

func (s *site) start() {
	var err error
	s.Server, err = server.Start(s.config)
	s.check(err)
	config, err := pgx.ParseConfig(s.URL())
	s.check(err)
	config.Password, config.DefaultQueryExecMode = s.config.Password, pgx.QueryExecModeSimpleProtocol
	s.conn, err = pgx.ConnectConfig(s.Context(), config)
	s.check(err)
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) sql(statements string) {
	s.Helper()
	_, err := s.conn.Exec(context.Background(), statements)
	s.check(err)
}

// await waits until a query gives true.
func (s *site) await(query string) {
	s.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		var holds bool
		if s.check(s.conn.QueryRow(s.Context(), query).Scan(&holds)); holds {
			return
		}
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting for %s", query)
		}
	}
}

// startNode returns a function that kills it.
func (s *site) startNode(name string) (kill func()) {
	cmd := exec.Command(os.Args[0], "node", s.Cluster.String(), name, s.TempDir())
	cmd.Stderr = os.Stderr
	_, err := cmd.StdinPipe()
	s.check(err)
	s.check(cmd.Start())
	kill = func() {
		_ = cmd.Process.Kill() // it may be dead already
		_ = cmd.Wait()
	}
	s.Cleanup(kill)
	return kill
}
