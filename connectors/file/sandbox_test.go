//go:build unix

package file

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func TestPathsMatch(t *testing.T) {
	files := map[string]string{}
	for _, name := range []string{"air/a.csv", "air/b.csv", "air/.c.csv", "air/_SUCCESS", "air/old/a.csv", "sea/a.csv", "_tmp/a.csv", "data/a.csv", "x[1].csv", "../more/a.csv"} {
		files[name] = ""
	}
	host := newHost(t, files)
	root := host.FileRoots[0]
	host.FileRoots = append(host.FileRoots, filepath.Join(root, "../more"))
	check(t, os.Symlink(filepath.Join(root, "../more/a.csv"), filepath.Join(root, "sea/link.csv")))
	for path, want := range map[string][]string{
		"./air/a.csv":     {"air/a.csv"},
		"air/":            {"air/a.csv", "air/b.csv"},
		"air/*":           {"air/a.csv", "air/b.csv"},
		"air/[b-z].cs?":   {"air/b.csv"},
		"air/_*":          {"air/_SUCCESS"},
		"air/.c.csv":      {"air/.c.csv"},
		"*/a.csv":         {"air/a.csv", "sea/a.csv"},
		"x[1].csv":        {"x[1].csv"},
		"sea":             {"sea/a.csv", "sea/link.csv"},
		"../more":         {"../more/a.csv"},
		root + "/air/a.*": {root + "/air/a.csv"},
	} {
		s, err := connectors.NewSource(config(host, path))
		check(t, err)
		partitions, err := s.Partitions(t.Context())
		named := func(p connectors.Partition, name string) bool { return p.Name == name && p.End == connectors.NoEnd }
		if err != nil || !slices.EqualFunc(partitions, want, named) {
			t.Errorf("%s: got %v, %v; want %v", path, partitions, err, want)
		}
	}
	for _, path := range []string{"none.csv", "air/*.json", "none/*.csv", "air/a.csv/x"} {
		_, err := readAll(t, config(host, path))
		wantError(t, err, sqlerr.UndefinedFile, path, root)
	}
}

func TestPathsStayInsideTheRoots(t *testing.T) {
	host := newHost(t, map[string]string{"../outside/f.csv": "a,b\n", "../root2/f.csv": "a,b\n", "data/f.csv": "a,b\n"})
	root := host.FileRoots[0]
	for link, target := range map[string]string{
		"out": "../outside", "out.csv": root + "/../outside/f.csv", "state": "data", "state.csv": "data/f.csv",
		"new-out": "../outside/new", "new-state": "data/new", "loop": "loop",
	} {
		check(t, os.Symlink(target, filepath.Join(root, link)))
	}
	for _, path := range []string{
		"..", "../outside/f.csv", "../outside/absent.csv", "../root2/f.csv", root + "/../outside", "../*/f.csv",
		"out", "out/f.csv", "out/*.csv", "out.csv", "new-out",
		"data", "data/f.csv", "data/*.csv", "x/../data/new", "state/f.csv", "state.csv", "new-state",
	} {
		s, err := connectors.NewSource(config(host, path))
		check(t, err)
		_, err = s.Partitions(t.Context())
		wantError(t, err, sqlerr.InsufficientPrivilege, "--file-root")
		_, err = readRanges(t, s, 1, connectors.Range{Partition: path, Until: connectors.NoEnd})
		wantError(t, err, sqlerr.InsufficientPrivilege, "--file-root")

		sink, err := connectors.NewSink(config(host, path))
		check(t, err)
		_, err = sink.Open(t.Context())
		wantError(t, err, sqlerr.InsufficientPrivilege, "--file-root")
	}
	_, err := readAll(t, config(host, "o*.csv"))
	wantError(t, err, sqlerr.InsufficientPrivilege, "out.csv")
	_, err = readAll(t, config(host, "loop"))
	wantError(t, err, sqlerr.IOError, "symbolic links")
	_, err = readAll(t, config(connectors.Host{}, "f.csv"))
	wantError(t, err, sqlerr.InsufficientPrivilege, "--file-root")
}

func TestPipeIsRefused(t *testing.T) {
	host := newHost(t, nil)
	check(t, syscall.Mkfifo(filepath.Join(host.FileRoots[0], "pipe.csv"), 0o666))
	s, err := connectors.NewSource(config(host, "*.csv"))
	check(t, err)
	_, err = s.Partitions(t.Context())
	wantError(t, err, sqlerr.WrongObjectType, "named pipe")
	_, err = readRanges(t, s, 1, connectors.Range{Partition: "pipe.csv", Until: connectors.NoEnd})
	wantError(t, err, sqlerr.WrongObjectType, "named pipe")

	sink, err := connectors.NewSink(config(host, "pipe.csv"))
	check(t, err)
	_, err = sink.Open(t.Context())
	wantError(t, err, sqlerr.WrongObjectType, "not a folder")
}
