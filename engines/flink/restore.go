package flink

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// statisticsAge bounds how old a JobManager's word on checkpoints is. By default it repeats that for three seconds.
const statisticsAge = 5 * time.Second

// checkpoints are what Flink says of an attempt's.
type checkpoints struct {
	Latest struct{ Completed, Savepoint checkpoint }
}

type checkpoint struct {
	ID        int64
	Path      string `json:"external_path"`
	Savepoint bool   `json:"is_savepoint"`
	// Began is in milliseconds since 1970, by the JobManager's clock.
	Began int64 `json:"trigger_timestamp"`
	// Took is in milliseconds.
	Took int64 `json:"end_to_end_duration"`
}

func (c checkpoints) latest() checkpoint {
	if c.Latest.Savepoint.ID > c.Latest.Completed.ID {
		return c.Latest.Savepoint
	}
	return c.Latest.Completed
}

// resumption says where an attempt is to start that Flink does not know. It may have run all the
// same, before the JobManager was lost. From any but its last checkpoint it would repeat results.
func (r *runner) resumption() (restore string, err error) {
	if r.place.Folder == "" {
		if r.record.Ran {
			return "", lost("Flink has forgotten the job, and with an exchange in Kafka only Flink knows its last checkpoint")
		}
		return r.record.Restore, nil
	}
	if restore, err = r.lastKept(); restore != "" || err != nil {
		return restore, err
	}
	if restore = r.record.Restore; restore != "" && isComplete(localPath(restore)) {
		return restore, nil
	}
	if begun, err := r.place.HasResults(); err != nil || !begun {
		return "", err
	}
	return "", lost("the job has ended, and its checkpoints are gone from " + r.place.Folder)
}

// lastKept returns the attempt's savepoint or last checkpoint in an exchange that is a folder, or "".
func (r *runner) lastKept() (string, error) {
	if r.place.Folder == "" {
		return "", nil
	}
	for _, folder := range []string{r.savepoints(), r.stateOf(r.job.UID) + "/checkpoints/" + r.id()} {
		if path, err := lastIn(localPath(folder)); path != "" || err != nil {
			return "file://" + path, err
		}
	}
	return "", nil
}

func localPath(address string) string {
	return strings.TrimPrefix(strings.TrimPrefix(address, "file:"), "//")
}

func lost(cause string) error {
	return connectors.Stop(sqlerr.New(sqlerr.ObjectNotInRequiredState, "%s", cause).WithHint("Drop the view, and create it again."))
}

func isComplete(checkpoint string) bool {
	_, err := os.Stat(filepath.Join(checkpoint, "_metadata"))
	return err == nil
}

// lastIn returns the complete checkpoint in a folder that has the greatest number, or "".
func lastIn(folder string) (string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil && !os.IsNotExist(err) {
		return "", fmt.Errorf("looking for the job's checkpoints: %w", err)
	}
	paths := []string{""}
	for _, e := range entries {
		if path := filepath.Join(folder, e.Name()); isComplete(path) {
			paths = append(paths, path)
		}
	}
	return slices.MaxFunc(paths, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }), nil
}
