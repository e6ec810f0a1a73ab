package file

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// match returns, in order, the files that a path stands for: itself, the files
// in a folder, or those that fit its wildcards. The names start as the path does.
func (s *sandbox) match(ctx context.Context, path string) ([]string, error) {
	pattern := filepath.Clean(path)
	var names []string
	// A name that exists means itself, even if it has brackets.
	info, err := s.stat(pattern)
	switch {
	case err == nil && info.IsDir():
		names, err = s.matchIn(ctx, pattern, []string{"*"})
	case err == nil:
		names, err = s.matchIn(ctx, pattern, nil)
	case hasWildcard(pattern):
		dir, parts := splitPattern(pattern)
		if _, bad := filepath.Match(filepath.Join(parts...), ""); bad != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "path %q is not a valid pattern", path).
				WithHint("The wildcards are *, ? and [a-z]. A backslash makes one plain.")
		}
		names, err = s.matchIn(ctx, dir, parts)
	case missing(err):
		err = nil
	default:
		err = readError(path, err)
	}
	if err != nil || len(names) > 0 {
		return names, err
	}
	from := s.base
	if filepath.IsAbs(pattern) {
		p, _ := s.locate(pattern)
		from = p.root
	}
	return nil, sqlerr.New(sqlerr.UndefinedFile, "no file matches %q below %s", path, from).
		WithHint("A relative path starts from the first --file-root. Folders and wildcards leave out subfolders and names that start with . or _.")
}

func hasWildcard(path string) bool { return strings.ContainsAny(path, "*?[") }

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// splitPattern cuts a pattern before its first part with a wildcard.
func splitPattern(pattern string) (dir string, parts []string) {
	dir, _ = filepath.Split(pattern[:strings.IndexAny(pattern, "*?[")])
	return filepath.Clean(dir), strings.Split(pattern[len(dir):], string(filepath.Separator))
}

// matchIn returns the files that are reached from name by the parts of a pattern.
func (s *sandbox) matchIn(ctx context.Context, name string, parts []string) ([]string, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	info, err := s.stat(name)
	switch {
	case missing(err):
		return nil, nil
	case err != nil:
		return nil, readError(name, err)
	case info.IsDir() != (len(parts) > 0):
		return nil, nil
	case len(parts) == 0:
		if err := regular(info, nil); err != nil {
			return nil, readError(name, err)
		}
		return []string{name}, nil
	case !hasWildcard(parts[0]):
		return s.matchIn(ctx, filepath.Join(name, parts[0]), parts[1:])
	}

	folder, err := s.openFolder(name, false)
	if err != nil {
		return nil, readError(name, err)
	}
	entries, err := fs.ReadDir(folder.FS(), ".")
	folder.Close()
	if err != nil {
		return nil, readError(name, err)
	}
	var names []string
	for _, entry := range entries {
		if !fits(parts[0], entry.Name()) {
			continue
		}
		child := filepath.Join(name, entry.Name())
		// The data directory often lies in the root, and no wildcard means it.
		if entry.IsDir() {
			if _, err := s.locate(child); errors.Is(err, errDataDir) {
				continue
			}
		}
		found, err := s.matchIn(ctx, child, parts[1:])
		if err != nil {
			return nil, err
		}
		names = append(names, found...)
	}
	return names, nil
}

// fits reports whether a name fits one part of a pattern. Names that start with
// . or _ are temporary files and markers, which only the same start asks for.
func fits(part, name string) bool {
	if (name[0] == '.' || name[0] == '_') && part[0] != name[0] {
		return false
	}
	ok, _ := filepath.Match(part, name)
	return ok
}
