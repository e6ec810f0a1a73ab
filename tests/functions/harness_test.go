// Package functions tests functions in WebAssembly and in Go with a server and an edge node that share
// nothing but their link: the node is another process. It is not offered as a Go API.
package functions

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/edge"
	"github.com/headwater-sql/headwater/tests/sqltest"
	"github.com/headwater-sql/headwater/udf"
)

// nodeVariable makes the test program a node, and holds its edge.Config.
const nodeVariable = "HEADWATER_TEST_NODE"

const nodeName = "far"

func TestMain(m *testing.M) {
	if text := os.Getenv(nodeVariable); text != "" {
		if err := runNode(text); err != nil {
			log.Fatal(err)
		}
		return
	}
	os.Exit(m.Run())
}

// runNode is a program that embeds a node, until its input ends.
func runNode(text string) error {
	var c edge.Config
	if err := json.Unmarshal([]byte(text), &c); err != nil {
		return err
	}
	udf.RegisterFunc2("padded", strings.Repeat)
	udf.RegisterFunc2("add_square", func(sum float64, x float64) float64 { return sum + x*x })
	udf.RegisterFallible1("checked", func(x float64) (float64, error) {
		if x > 100 {
			return 0, errors.New("too high")
		}
		return x, nil
	})
	node, err := edge.Start(c)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, os.Stdin)
	return errors.Join(err, node.Close())
}

// site is a server in this process, and a node in another.
type site struct{ *sqltest.Cluster }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startServer(t testing.TB) site { return site{sqltest.Start(t, sqltest.Config{Extended: true})} }

func (s site) startNode(t testing.TB) {
	config, err := json.Marshal(s.NodeConfig(nodeName, map[string]string{"role": "far"}))
	must(t, err)
	program, err := os.Executable()
	must(t, err)
	node := exec.Command(program)
	node.Env, node.Stderr = append(os.Environ(), nodeVariable+"="+string(config)), os.Stderr
	input, err := node.StdinPipe()
	must(t, err)
	must(t, node.Start())
	t.Cleanup(func() { must(t, errors.Join(input.Close(), node.Wait())) })
	s.AwaitNode(nodeName, "online")
}

// rows returns those of a statement, with | between values and ; between rows.
func (s site) rows(t *testing.T, sql string) string {
	t.Helper()
	result := s.Exec(sql)
	if result.Err != nil {
		t.Fatalf("%.200s: %v", sql, result.Err)
	}
	var rows []string
	for _, row := range result.Rows {
		rows = append(rows, strings.Join(row, "|"))
	}
	return strings.Join(rows, ";")
}

func (s site) expect(t *testing.T, sql, want string) {
	t.Helper()
	if got := s.rows(t, sql); got != want {
		t.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

func (s site) expectError(t *testing.T, sql, code, text string) {
	t.Helper()
	if fault := s.Exec(sql).Err; fault == nil || fault.Code != code || !strings.Contains(fault.Message+fault.Detail, text) {
		t.Errorf("%.200s\n got %v\nwant %s %s", sql, fault, code, text)
	}
}

// buildModule returns the example module, with its faults, as a string constant.
func buildModule(t testing.TB) string {
	path := filepath.Join(t.TempDir(), "example.wasm")
	build := exec.Command("go", "build", "-buildmode=c-shared", "-ldflags=-s", "-tags=faults", "-o", path, "../../udf/guest/example")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the module: %v\n%s", err, output)
	}
	code, err := os.ReadFile(path)
	must(t, err)
	return fmt.Sprintf("'%s'", base64.StdEncoding.EncodeToString(code))
}
