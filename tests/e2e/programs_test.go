package e2e

import (
	"debug/buildinfo"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/tests/child"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	cmd := command(serverProgram, "demo", "--for", "6s")
	scratch := t.TempDir()
	cmd.Env = append(cmd.Env, "TMPDIR="+scratch)
	output := launch(t, cmd).wantExit(0).stdout.String()
	wantText(t, output, "3 edge nodes", "CREATE SOURCE", "CREATE MATERIALIZED VIEW", "tumble(", " JOIN ", "CREATE MODEL", "SUBSCRIBE TO")
	for what, pattern := range map[string]string{
		"how to connect": `psql postgres://headwater@127\.0\.0\.1:\d+/headwater`,
		"the console":    `Console: http://127\.0\.0\.1:\d+\n`,
		"a result row":   `(?m)^\d{4}-\d\d-\d\d \S+ +Porto +[1-9]\d* +\d+\.\d `,
		"bytes saved":    `Bytes saved: [1-9]\d* `,
	} {
		if !regexp.MustCompile(pattern).MatchString(output) {
			t.Errorf("the demo did not print %s:\n%s", what, output)
		}
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v behind (%v)", left, err)
	}
}

func TestVariablesStandInForFlags(t *testing.T) {
	t.Parallel()
	s, overridden := newServer(t), child.Address()
	writeLines(t, filepath.Join(s.files, "n.csv"), []string{"n", "1", "2"})
	cmd := command(serverProgram, "serve", "--listen", s.listen)
	cmd.Env = append(cmd.Env, "HEADWATER_DATA="+s.data, "HEADWATER_LISTEN="+overridden, "HEADWATER_HTTP="+s.http,
		"HEADWATER_CLUSTER="+s.cluster, "HEADWATER_JOIN_TOKEN=other", "HEADWATER_FILE_ROOT="+s.files,
		"HEADWATER_WORKERS=3", "HEADWATER_MEMORY=64MiB")
	s.process = launch(t, cmd)
	s.awaitOutput("Headwater is ready")
	wantText(t, s.stdout.String(), s.listen, s.http, s.cluster)

	cmd = command(edgeProgram)
	cmd.Env = append(cmd.Env, "HEADWATER_JOIN="+s.cluster, "HEADWATER_TOKEN=other", "HEADWATER_NAME=pump",
		"HEADWATER_DATA="+t.TempDir(), "HEADWATER_LABEL=role=pump")
	launch(t, cmd)

	c := s.connect()
	c.await("SELECT name, status, labels FROM hw.nodes", "pump|online|role=pump")
	c.run("CREATE SOURCE numbers (n int) WITH (connector = 'file', path = 'n.csv')")
	c.want("SELECT sum(n) FROM numbers", "3")
	for _, path := range []string{"/healthz", "/readyz"} {
		response, err := http.Get("http://" + s.http + path)
		must(t, err)
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.Errorf("%s: %s", path, response.Status)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	launch(t, s.command("--memory", "plenty")).wantRefusal("--memory", "512MiB")
	launch(t, s.command("--workers", "-1")).wantRefusal("--workers")
	launch(t, s.command("--colour")).wantRefusal("unknown flag", "--colour")
	launch(t, s.command("--file-root", filepath.Join(s.files, "absent"))).wantRefusal("absent", "not a folder")
	launch(t, s.command("--data", "")).wantRefusal("--data")
	cmd := s.command()
	cmd.Env = append(cmd.Env, "HEADWATER_WORKERS=many")
	launch(t, cmd).wantRefusal("HEADWATER_WORKERS")
	launch(t, command(edgeProgram, "--join", s.cluster)).wantRefusal("required", "name", "data")
}

func TestOnlyLoopbackIsServedWithoutPassword(t *testing.T) {
	t.Parallel()
	// While we hold the port, a server that tried to bind it would fail for that reason instead.
	held, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer held.Close()
	everywhere := fmt.Sprint("0.0.0.0:", held.Addr().(*net.TCPAddr).Port)
	for _, flag := range []string{"--listen", "--http"} {
		launch(t, newServer(t).command(flag, everywhere)).wantRefusal(flag+" "+everywhere, "loopback")
	}
}

func TestWrongDataDirectoriesAreRefused(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.connect().run("CREATE TABLE t (n int)", "INSERT INTO t VALUES (7)")
	launch(t, newServer(t).command("--data", s.data)).wantRefusal(s.data, "another Headwater process")

	node := s.startNodes(1)[0]
	node.terminate()
	launch(t, newServer(t).command("--data", node.data)).wantRefusal(node.data, `edge node "gateway-1"`)
	node.start("--name", "renamed").wantRefusal(node.data, `edge node "gateway-1"`)

	s.terminate()
	node.start("--data", s.data).wantRefusal(s.data, "a server")

	path := filepath.Join(s.data, "FORMAT")
	original, err := os.ReadFile(path)
	must(t, err)
	writeLines(t, path, []string{fmt.Sprint("headwater data format ", state.FormatVersion+1)})
	launch(t, s.command()).wantRefusal(s.data, fmt.Sprint("format version ", state.FormatVersion+1))

	// No refusal has harmed the directory.
	must(t, os.WriteFile(path, original, 0o600))
	s.start()
	s.connect().want("SELECT n FROM t", "7")
}

func TestTerminateExitsCleanly(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	node := s.startNodes(1)[0]
	c := s.connect()
	c.run("CREATE SOURCE endless (seq bigint) WITH (connector = 'generator', rate = 5000, nodes = 'role=gateway')",
		"CREATE MATERIALIZED VIEW seen AS SELECT count(*) AS n, max(seq) AS last FROM endless")
	c.await("SELECT n > 0 FROM seen", "t")
	before := c.number("SELECT n FROM seen")

	// Neither an open transaction nor a subscriber holds the server up.
	s.connect().run("BEGIN", "SELECT * FROM seen")
	subscriber := s.connect()
	subscriber.PgConn().Exec(t.Context(), "SUBSCRIBE TO seen").NextResult()
	s.terminate()
	node.terminate()
	if log := s.stderr.String() + node.stderr.String(); strings.Contains(log, "level=ERROR") {
		t.Errorf("a clean exit logged an error:\n%s", log)
	}

	s.start()
	s.connect().want(fmt.Sprintf("SELECT n >= %d, n = last + 1 FROM seen", before), "t|t")
}

func TestEdgeProgramIsLean(t *testing.T) {
	t.Parallel()
	output, err := exec.Command("go", "list", "-deps", module+"/cmd/headwater-edge").Output()
	must(t, err)
	wantText(t, string(output), module+"/edge\n", module+"/exec\n")
	heavy := regexp.MustCompile(`/sql/(parser|ast)$|/pgwire$|/planner$|pg_query|go-pgquery|/pgx/`)
	for _, name := range splitLines(string(output)) {
		if heavy.MatchString(name) {
			t.Errorf("headwater-edge links %s", name)
		}
	}
	info, err := buildinfo.ReadFile(edgeProgram)
	must(t, err)
	if !slices.Contains(info.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}) {
		t.Errorf("headwater-edge was built with cgo: %v", info.Settings)
	}
}
