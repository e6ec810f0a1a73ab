package sqltest

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/tests/pgtest"
)

var update = flag.Bool("update", false, "rewrite the answers in the scripts")

// eachScript runs a subtest for every script in testdata.
func eachScript(t *testing.T, test func(t *testing.T, s *Script)) {
	paths, err := filepath.Glob("testdata/*.slt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no scripts: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".slt"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			s, err := Parse(path, string(text))
			if err != nil {
				t.Fatal(err)
			}
			test(t, s)
		})
	}
}

func TestScripts(t *testing.T) {
	eachScript(t, func(t *testing.T, s *Script) {
		if *update {
			if err := os.WriteFile(s.name, []byte(s.Update(t, Configs[0])), 0o644); err != nil {
				t.Fatal(err)
			}
			return
		}
		for _, config := range Configs {
			t.Run(config.Name, func(t *testing.T) { s.Run(t, config) })
		}
	})
}

func TestScriptsOnPostgres(t *testing.T) {
	url := pgtest.Start(t)
	eachScript(t, func(t *testing.T, s *Script) {
		if s.UsesPostgres() {
			s.Prove(t, url)
		}
	})
}
