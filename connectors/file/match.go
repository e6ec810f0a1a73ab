package file

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// role is what a file is to a path.
type role uint8

const (
	bystander role = iota // it only shares the folder
	rotated               // the path would match it, but for what rotation adds to a name
	matched
)

// entry is a file in a folder that a path leads to. Its name starts as the path does.
type entry struct {
	name string
	role role
	// info is nil for a bystander, until somebody needs it.
	info fs.FileInfo
}

// match returns, in order, the files that a path stands for: itself, the files
// in a folder, or those that fit its wildcards. There is at least one.
func (s *sandbox) match(ctx context.Context, path string) ([]string, error) {
	entries, err := s.list(ctx, path, false)
	if err != nil && !errors.Is(err, errNoFolder) {
		return nil, err
	}
	var names []string
	for _, e := range entries {
		if e.role == matched {
			names = append(names, e.name)
		}
	}
	if len(names) > 0 {
		return names, nil
	}
	from := s.base
	if filepath.IsAbs(path) {
		p, _ := s.locate(path)
		from = p.root
	}
	return nil, sqlerr.New(sqlerr.UndefinedFile, "no file matches %q below %s", path, from).
		WithHint("A relative path starts from the first --file-root. Folders and wildcards leave out subfolders, names that start with . or _, and unfinished copies such as *.tmp.")
}

var errNoFolder = sqlerr.New(sqlerr.UndefinedFile, "its folder does not exist")

// list returns, in order, the files of the folders that a path leads to. Without
// neighbours, the name of one file leads to that alone.
func (s *sandbox) list(ctx context.Context, path string, neighbours bool) ([]entry, error) {
	pattern := filepath.Clean(path)
	dir, parts := filepath.Dir(pattern), []string{escapeWildcards(filepath.Base(pattern))}
	// A name that exists means itself, even if it has brackets.
	info, err := s.stat(pattern)
	switch {
	case err == nil && info.IsDir():
		dir, parts = pattern, []string{"*"}
	case err == nil && !info.Mode().IsRegular():
		return nil, readError(path, regular(info, nil))
	case err == nil && !neighbours:
		return []entry{{name: pattern, role: matched, info: info}}, nil
	case err != nil && hasWildcard(pattern):
		dir, parts = splitPattern(pattern)
		if _, bad := filepath.Match(filepath.Join(parts...), ""); bad != nil {
			return nil, sqlerr.Invalid("path %q is not a valid pattern", path).
				WithHint("The wildcards are *, ? and [a-z]. A backslash makes one plain.")
		}
	case err != nil && !missing(err):
		return nil, readError(path, err)
	}
	if info, err := s.stat(dir); missing(err) || err == nil && !info.IsDir() {
		return nil, errNoFolder
	}
	return s.listIn(ctx, dir, parts)
}

func hasWildcard(path string) bool { return strings.ContainsAny(path, "*?[") }

var escapeWildcards = strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]", `\`, `\\`).Replace

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// splitPattern cuts a pattern before its first part with a wildcard.
func splitPattern(pattern string) (dir string, parts []string) {
	dir, _ = filepath.Split(pattern[:strings.IndexAny(pattern, "*?[")])
	return filepath.Clean(dir), strings.Split(pattern[len(dir):], string(filepath.Separator))
}

// listIn lists the folders that are reached from dir by all but the last part of a pattern.
func (s *sandbox) listIn(ctx context.Context, dir string, parts []string) ([]entry, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	switch info, err := s.stat(dir); {
	case missing(err), err == nil && !info.IsDir():
		return nil, nil
	case err != nil:
		return nil, readError(dir, err)
	case len(parts) > 1 && !hasWildcard(parts[0]):
		return s.listIn(ctx, filepath.Join(dir, parts[0]), parts[1:])
	}
	folder, err := s.openFolder(dir, false)
	if err != nil {
		return nil, readError(dir, err)
	}
	defer folder.Close()
	children, err := fs.ReadDir(folder.FS(), ".")
	if err != nil {
		return nil, readError(dir, err)
	}
	var entries []entry
	for _, child := range children {
		name := filepath.Join(dir, child.Name())
		if len(parts) == 1 {
			e, isFile, err := s.entryOf(name, child, parts[0])
			if err != nil {
				return nil, readError(name, err)
			}
			if isFile {
				entries = append(entries, e)
			}
			continue
		}
		if child.Type().IsRegular() || !fits(parts[0], child.Name()) {
			continue
		}
		// The data directory often lies in the root, and no wildcard means it.
		if _, err := s.locate(name); child.IsDir() && errors.Is(err, errDataDir) {
			continue
		}
		found, err := s.listIn(ctx, name, parts[1:])
		if err != nil {
			return nil, err
		}
		entries = append(entries, found...)
	}
	return entries, nil
}

// entryOf judges a child of a folder by the last part of a pattern.
func (s *sandbox) entryOf(name string, child fs.DirEntry, part string) (e entry, isFile bool, err error) {
	e.name = name
	switch plain := child.Type().IsRegular(); {
	case child.IsDir():
		return e, false, nil
	case fits(part, child.Name()):
		e.role = matched
	case plain && fits(part, unrotated(child.Name())):
		e.role = rotated
	default:
		return e, plain, nil
	}
	if child.Type().IsRegular() {
		e.info, err = child.Info()
	} else {
		e.info, err = s.stat(name) // which judges where a link leads
	}
	if missing(err) || err == nil && e.info.IsDir() {
		return e, false, nil
	}
	return e, true, regular(e.info, err)
}

// inTransit are the extensions that programs give a file until they have written all of it.
var inTransit = []string{".tmp", ".part", ".partial", ".filepart", ".crdownload", ".inprogress"}

// fits reports whether a name fits one part of a pattern. Temporary files and markers
// fit only a pattern that has the same start or extension.
func fits(part, name string) bool {
	hidden := name[0] == '.' || name[0] == '_' || strings.HasPrefix(name, "~$")
	if hidden && part[0] != name[0] {
		return false
	}
	if extension := filepath.Ext(name); slices.Contains(inTransit, extension) && !strings.HasSuffix(part, extension) {
		return false
	}
	ok, _ := filepath.Match(part, name)
	return ok
}

// unrotated returns a name without what log rotation puts at its end: app.log for
// app.log.2.gz or app.log-20240304.
func unrotated(name string) string {
	name = uncompressed(name)
	kept := strings.TrimRight(name, "0123456789.-_:T")
	if kept == "" || strings.HasSuffix(kept, string(filepath.Separator)) {
		return name
	}
	for i := len(kept); i < len(name); i++ {
		if startsNumbering(name[i:]) {
			return name[:i]
		}
	}
	return name
}

// startsNumbering reports whether text starts like .1 or -2024.
func startsNumbering(text string) bool {
	return len(text) > 1 && strings.IndexByte(".-_", text[0]) >= 0 && '0' <= text[1] && text[1] <= '9'
}

// rotationOf reports whether rotation could give the file called live the other name. The
// number may also stand before the extension, as in app-2024-03-04.log.
func rotationOf(other, live string) bool {
	other, live = uncompressed(other), uncompressed(live)
	if other == live {
		return true
	}
	live = unrotated(live)
	rest, ok := strings.CutPrefix(other, live)
	if extension := filepath.Ext(live); !ok && strings.HasSuffix(other, extension) {
		rest, ok = strings.CutPrefix(other, strings.TrimSuffix(live, extension))
	}
	return ok && startsNumbering(rest)
}
