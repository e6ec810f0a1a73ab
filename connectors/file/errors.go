package file

import (
	"errors"
	"io/fs"
	"syscall"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func readError(name string, err error) error  { return failure("read", name, err) }
func writeError(name string, err error) error { return failure("write to", name, err) }

// failure reports a failed action on a path, spelled as the user knows it.
func failure(action, name string, err error) error {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		named := sqlerr.New(e.Code, "cannot %s %q: %s", action, name, e.Message)
		named.Hint = e.Hint
		return named
	}
	code := sqlerr.IOError
	switch {
	case errors.Is(err, fs.ErrNotExist):
		code = sqlerr.UndefinedFile
	case errors.Is(err, fs.ErrPermission):
		code = sqlerr.InsufficientPrivilege
	case errors.Is(err, syscall.ENOSPC):
		code = sqlerr.InsufficientResources
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	return sqlerr.New(code, "cannot %s %q: %v", action, name, err)
}
