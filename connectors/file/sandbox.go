package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/internal/fsync"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// sandbox confines paths to the file roots, less the data directory. A path is
// judged by where its symbolic links lead, and then opened through an os.Root,
// so that a link made in between cannot lead out of the root either.
type sandbox struct {
	// base is where relative paths start.
	base string
	// roots and dataDir have their links resolved.
	roots   []string
	dataDir string
}

// place is a path that may be used, as a root and the way from there.
type place struct{ root, path string }

var errDataDir = sqlerr.New(sqlerr.InsufficientPrivilege, "it is within Headwater's data directory").
	WithHint("Keep files below a --file-root, and outside the data directory.")

func newSandbox(host connectors.Host) (*sandbox, error) {
	if len(host.FileRoots) == 0 {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "this process may not use files").
			WithHint("Start it with --file-root.")
	}
	s := &sandbox{base: host.FileRoots[0]}
	for _, root := range host.FileRoots {
		resolved, err := resolve(root)
		if err != nil {
			return nil, readError(root, err)
		}
		s.roots = append(s.roots, resolved)
	}
	if host.DataDir != "" {
		var err error
		if s.dataDir, err = resolve(host.DataDir); err != nil {
			return nil, readError(host.DataDir, err)
		}
	}
	return s, nil
}

// resolve makes a path absolute and follows its symbolic links, also those that
// lead to nothing yet. What is missing or unreadable is left as it is written,
// so that a refusal tells nothing about what exists outside the roots.
func resolve(name string) (string, error) {
	const maxDanglingLinks = 40
	path, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	rest := ""
	for links := 0; links < maxDanglingLinks; {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Join(target, rest), nil
		}
		parent := filepath.Dir(path)
		if parent == path {
			return filepath.Join(path, rest), nil
		}
		target, err := os.Readlink(path)
		if err != nil {
			path, rest = parent, filepath.Join(filepath.Base(path), rest)
			continue
		}
		if links++; !filepath.IsAbs(target) {
			if parent, err = filepath.EvalSymlinks(parent); err != nil {
				return "", err
			}
			target = filepath.Join(parent, target)
		}
		path = filepath.Clean(target)
	}
	return "", syscall.ELOOP
}

// below returns the way from dir to path, if path is dir or lies within it.
func below(dir, path string) (string, bool) {
	way, err := filepath.Rel(dir, path)
	return way, err == nil && filepath.IsLocal(way)
}

// locate judges a path as the user wrote it. The path need not exist.
func (s *sandbox) locate(name string) (place, error) {
	const maxPath = 4096
	if len(name) > maxPath {
		return place{}, syscall.ENAMETOOLONG
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(s.base, name)
	}
	path, err := resolve(name)
	if err != nil {
		return place{}, err
	}
	if s.inDataDir(path) {
		return place{}, errDataDir
	}
	for _, root := range s.roots {
		if way, ok := below(root, path); ok {
			return place{root: root, path: way}, nil
		}
	}
	return place{}, sqlerr.New(sqlerr.InsufficientPrivilege, "it is outside the folders that files may be used in").
		WithHint("Use a path below %s, or start the process with another --file-root.", strings.Join(s.roots, " or "))
}

func (s *sandbox) inDataDir(path string) bool {
	if s.dataDir == "" {
		return false
	}
	if _, ok := below(s.dataDir, path); ok {
		return true
	}
	// A folder has other names where case is ignored, or it is mounted twice.
	data, err := os.Stat(s.dataDir)
	for ; err == nil && path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, data) {
			return true
		}
	}
	return false
}

// enter opens the root that a path lies in, and returns the way from there.
func (s *sandbox) enter(name string) (*os.Root, string, error) {
	p, err := s.locate(name)
	if err != nil {
		return nil, "", err
	}
	root, err := os.OpenRoot(p.root)
	return root, p.path, err
}

func (s *sandbox) stat(name string) (fs.FileInfo, error) {
	root, path, err := s.enter(name)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.Stat(path)
}

// openFile opens a regular file for reading.
func (s *sandbox) openFile(name string) (*os.File, fs.FileInfo, error) {
	root, path, err := s.enter(name)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	// Merely opening a device can have effects, so look first. Should the file
	// be swapped for a pipe after that, O_NONBLOCK keeps the open from waiting.
	if err := regular(root.Stat(path)); err != nil {
		return nil, nil, err
	}
	file, err := root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err := regular(info, err); err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

func regular(info fs.FileInfo, err error) error {
	if err != nil || info.Mode().IsRegular() {
		return err
	}
	what := "a device or a socket"
	switch {
	case info.IsDir():
		what = "a folder"
	case info.Mode()&fs.ModeNamedPipe != 0:
		what = "a named pipe"
	}
	return sqlerr.New(sqlerr.WrongObjectType, "it is %s, not a regular file", what)
}

// openFolder opens a folder, which with create is first made, durably, if it is missing.
func (s *sandbox) openFolder(name string, create bool) (*os.Root, error) {
	root, path, err := s.enter(name)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	info, err := root.Stat(path)
	switch {
	case create && errors.Is(err, fs.ErrNotExist):
		err = root.MkdirAll(path, 0o777)
		for dir := path; err == nil && dir != "."; {
			dir = filepath.Dir(dir)
			err = fsync.Folder(root.Open(dir))
		}
	case err == nil && !info.IsDir():
		err = sqlerr.New(sqlerr.WrongObjectType, "it is not a folder")
	}
	if err != nil {
		return nil, err
	}
	return root.OpenRoot(path)
}
