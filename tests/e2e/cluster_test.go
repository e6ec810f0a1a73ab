package e2e

import (
	"fmt"
	"os/exec"
	"testing"

	"github.com/headwater-sql/headwater/tests/child"
)

const joinToken = "secret"

// serverProcess is a server that keeps its folders and addresses over restarts.
type serverProcess struct {
	*process
	t                     testing.TB
	data, files           string
	listen, http, cluster string
}

func newServer(t testing.TB) *serverProcess {
	return &serverProcess{
		t: t, data: t.TempDir(), files: t.TempDir(),
		listen: child.Address(), http: child.Address(), cluster: child.Address(),
	}
}

func startServer(t testing.TB) *serverProcess {
	t.Helper()
	s := newServer(t)
	s.start()
	return s
}

// command returns the server's command line. A later flag overrides an earlier one.
func (s *serverProcess) command(flags ...string) *exec.Cmd {
	return command(serverProgram, append([]string{
		"serve", "--data", s.data, "--file-root", s.files, "--join-token", joinToken,
		"--listen", s.listen, "--http", s.http, "--cluster", s.cluster,
	}, flags...)...)
}

func (s *serverProcess) start(flags ...string) {
	s.t.Helper()
	s.process = launch(s.t, s.command(flags...))
	s.awaitOutput("Headwater is ready")
}

func (s *serverProcess) url() string {
	return "postgres://headwater@" + s.listen + "/headwater?sslmode=disable"
}

func (s *serverProcess) connect() *client {
	s.t.Helper()
	return connect(s.t, s.url())
}

// nodeProcess is an edge node with the label role=gateway.
type nodeProcess struct {
	*process
	server            *serverProcess
	name, data, files string
}

func (s *serverProcess) newNode(name string) *nodeProcess {
	return &nodeProcess{server: s, name: name, data: s.t.TempDir(), files: s.t.TempDir()}
}

func (n *nodeProcess) start(flags ...string) *nodeProcess {
	n.server.t.Helper()
	n.process = launch(n.server.t, command(edgeProgram, append([]string{
		"--join", n.server.cluster, "--token", joinToken, "--name", n.name,
		"--data", n.data, "--file-root", n.files, "--label", "role=gateway",
	}, flags...)...))
	return n
}

// startNodes starts gateway-1 and so on, and waits until the server knows them all.
func (s *serverProcess) startNodes(count int) []*nodeProcess {
	s.t.Helper()
	nodes := make([]*nodeProcess, count)
	for i := range nodes {
		nodes[i] = s.newNode(fmt.Sprint("gateway-", i+1)).start()
	}
	s.connect().awaitNodes(count)
	return nodes
}
