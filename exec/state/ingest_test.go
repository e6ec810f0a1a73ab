package state

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"
	"github.com/klauspost/compress/zstd"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// hookedFS calls before ahead of some operations, and fails with its error.
type hookedFS struct {
	vfs.FS
	before func(operation, name string) error
}

func (h hookedFS) MkdirAll(name string, mode os.FileMode) error {
	if err := h.before("mkdir", name); err != nil {
		return err
	}
	return h.FS.MkdirAll(name, mode)
}

func (h hookedFS) Open(name string, opts ...vfs.OpenOption) (vfs.File, error) {
	if err := h.before("open", name); err != nil {
		return nil, err
	}
	return h.FS.Open(name, opts...)
}

// commitTables commits a batch that is large enough to be ingested.
func (s *Store) commitTables() error {
	b := s.NewBatch()
	b.Set(NodePrefix, make([]byte, s.leastIngested()))
	return b.Commit()
}

// Its owner has already forgotten what a failed checkpoint held, so no later one may follow.
func TestAnyFailureToIngestEndsAllCommits(t *testing.T) {
	for _, failing := range []string{"mkdir", "open"} {
		s, err := Open("/data", Options{Log: quiet, FS: hookedFS{vfs.NewMem(), func(operation, name string) error {
			if operation == failing && strings.Contains(name, incomingFolder) {
				return syscall.EMFILE
			}
			return nil
		}}})
		check(t, err)
		for _, err := range []error{s.commitTables(), s.NewBatch().Commit()} {
			if err == nil || sqlerr.From(err).Code != sqlerr.IOError || !strings.Contains(err.Error(), syscall.EMFILE.Error()) {
				t.Errorf("after %s has failed: got %v", failing, err)
			}
		}
		check(t, s.Close())
	}
}

// A snapshot from that moment could lack records, but too seldom for a test to wait for it.
func TestABackupTakesNoSnapshotAmidAnIngest(t *testing.T) {
	var packed bytes.Buffer
	var s *Store
	var once sync.Once
	written := make(chan error, 1)
	s, err := Open("/data", Options{Log: quiet, FS: hookedFS{vfs.NewMem(), func(operation, name string) error {
		if operation == "open" && strings.Contains(name, incomingFolder) {
			once.Do(func() {
				go func() { written <- s.writeRecords(t.Context(), &packed) }()
				time.Sleep(50 * time.Millisecond)
			})
		}
		return nil
	}}})
	check(t, err)
	check(t, s.commitTables())
	check(t, errors.Join(<-written, s.Close()))
	r, err := zstd.NewReader(&packed, zstd.WithDecoderConcurrency(1))
	check(t, err)
	if n, err := io.Copy(io.Discard, r); err != nil || n < int64(s.leastIngested()) {
		t.Errorf("the backup has %d bytes, and so lacks the commit: %v", n, err)
	}
}
