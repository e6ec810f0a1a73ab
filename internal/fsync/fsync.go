// Package fsync makes changes to folders durable. It is not offered as a Go API.
package fsync

import "errors"

type file interface {
	Sync() error
	Close() error
}

// Folder syncs and closes a folder. It takes the results of opening that, as in fsync.Folder(os.Open(path)).
func Folder(opened file, err error) error {
	if err != nil {
		return err
	}
	return errors.Join(opened.Sync(), opened.Close())
}
