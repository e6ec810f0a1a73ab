package flink

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/engines"
)

// sighting is when something was first seen that a checkpoint has done. The results that follow from it
// belong to the next checkpoint at the latest, and are committed by the time that one more completes.
// It goes by the JobManager's clock, since what that says of checkpoints may be some seconds old.
type sighting struct {
	at int64
	// next is the first checkpoint that is known to have begun later.
	next int64
}

func (s *sighting) settled(latest checkpoint) bool {
	if s.next == 0 && latest.Began > s.at {
		s.next = latest.ID
	}
	return s.next != 0 && latest.ID > s.next
}

// progress is what has been seen of an attempt.
type progress struct {
	// read is set once it has read all the files of its sources.
	read     *sighting
	receipts map[string]*sighting
	// unread has, for each file of its feeds, a time at which that was not there yet. listed is that for any other.
	unread map[string]time.Time
	listed time.Time
	// counted has the counts of each vertex at the last usage.
	counted map[string]counts
}

// observe fills in the status of an attempt that has not ended.
func (r *runner) observe(ctx context.Context, d details, c checkpoints, status *engines.Status) error {
	failure, at, err := r.lastFailure(ctx)
	latest := c.latest()
	switch {
	case err != nil:
		return err
	case failure != "" && at >= latest.Began:
		status.State, status.Error, r.progress = engines.Retrying, failure, progress{}
		return nil
	case latest.Path == "":
		if slots, err := r.Probe(ctx); err == nil && slots.Free == 0 && slices.ContainsFunc(d.Vertices, func(v vertex) bool { return v.Status == "CREATED" || v.Status == "SCHEDULED" }) {
			status.Error = "the job is waiting for Flink to have free slots"
		}
		return nil
	}
	r.failure, status.State, status.Error = "", engines.Running, ""
	status.Usage, status.Checkpoint = r.progress.usage(d, r.record.Settings.Parallelism), time.Duration(latest.Took)*time.Millisecond
	for feed := range r.folderFeeds() {
		waited, err := r.place.Waited(feed)
		if err != nil {
			return err
		}
		status.Waited = max(status.Waited, waited)
	}
	if r.progress.read == nil && !slices.ContainsFunc(d.Vertices, func(v vertex) bool { return strings.Contains(v.Name, "Source: "+filesPrefix) && v.Status != "FINISHED" }) {
		r.progress.read = &sighting{at: d.clock()}
	}
	if err := r.redeem(d, latest); err != nil {
		return err
	}
	fed, err := r.fedUntil()
	if r.progress.read != nil && r.progress.read.settled(latest) {
		status.Settled = fed
	}
	return err
}

// lastFailure returns what the attempt last failed of and when, or "".
func (r *runner) lastFailure(ctx context.Context) (cause string, at int64, err error) {
	var answer struct {
		History struct {
			Entries []struct {
				Stacktrace string
				Timestamp  int64
			}
		} `json:"exceptionHistory"`
	}
	if err := r.get(ctx, "/jobs/"+r.id()+"/exceptions?maxExceptions=1", &answer); err != nil || len(answer.History.Entries) == 0 {
		return "", 0, err
	}
	return "Flink: " + rootCause(answer.History.Entries[0].Stacktrace), answer.History.Entries[0].Timestamp, nil
}

// folderFeeds counts the feeds that are folders.
func (r *runner) folderFeeds() int {
	if r.place.Folder == "" {
		return 0
	}
	return r.job.Feeds()
}

// redeem deletes the files of feeds that the job is done with.
func (r *runner) redeem(d details, latest checkpoint) error {
	waiting := map[string]*sighting{}
	for feed := range r.folderFeeds() {
		receipts, err := r.place.ReceiptFiles(feed)
		for _, path := range receipts {
			waiting[path] = cmp.Or(r.progress.receipts[path], &sighting{at: d.clock()})
			if err == nil && waiting[path].settled(latest) {
				err = r.place.Redeem(feed, path)
			}
		}
		if err != nil {
			return err
		}
	}
	r.progress.receipts = waiting
	return nil
}

// fedUntil returns a time such that all files that the feeds wrote earlier have been redeemed.
func (r *runner) fedUntil() (time.Time, error) {
	now, unread := time.Now(), map[string]time.Time{}
	until := now
	for feed := range r.folderFeeds() {
		paths, err := r.place.Unread(feed)
		if err != nil {
			return time.Time{}, err
		}
		for _, path := range paths {
			absent, known := r.progress.unread[path]
			if !known {
				absent = r.progress.listed
			}
			if unread[path] = absent; absent.Before(until) {
				until = absent
			}
		}
	}
	r.progress.unread, r.progress.listed = unread, now
	return until, nil
}
