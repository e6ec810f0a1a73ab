package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/tests/child"
)

const (
	module = "github.com/headwater-sql/headwater"
	// patience bounds every wait. Only a failing test uses it up.
	patience = 2 * time.Minute
)

var (
	seed  = flag.Uint64("seed", 1, "seed of the crash tests")
	kills = flag.Int("kills", 20, "least number of crashes in each crash test")

	serverProgram, edgeProgram string
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "headwater-e2e-")
	if err == nil {
		err = build(dir)
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	os.RemoveAll(dir)
	os.Exit(code)
}

// build makes the programs as the Makefile does, so headwater-edge has no cgo.
func build(dir string) error {
	serverProgram, edgeProgram = filepath.Join(dir, "headwater"), filepath.Join(dir, "headwater-edge")
	return errors.Join(child.Build(serverProgram), child.Build(edgeProgram, "CGO_ENABLED=0"))
}

// noteSources looks at the folders that only the programs use. Since go test
// records that, it does not reuse a cached pass after one of them has changed.
var noteSources = sync.OnceFunc(func() {
	for _, dir := range []string{"cmd/headwater", "cmd/headwater-edge", "edge", "internal/cli", "internal/demo", "internal/shell"} {
		_, _ = os.ReadDir(filepath.Join("../..", dir))
	}
})

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually waits until a condition holds.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func writeLines(t testing.TB, path string, lines []string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

func splitLines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}
