package flink

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"time"

	"github.com/headwater-sql/headwater/engines"
	"github.com/headwater-sql/headwater/engines/exchange"
	"github.com/headwater-sql/headwater/planner/plan"
)

// A job runs as a series of attempts, each a job of Flink's whose ID follows from its number. Flink
// refuses an ID that it knows, so submitting again is harmless. The next attempt is recorded only
// when Flink says that this one has ended, or has forgotten it, and goes on from its last checkpoint.

// record is what a runner keeps durably.
type record struct {
	Attempt  int
	Settings engines.Settings
	// Restore is the checkpoint or savepoint from which the attempt starts, if any.
	Restore string `json:",omitempty"`
	// Ran is set once Flink has been seen to have the attempt.
	Ran bool `json:",omitempty"`
	// Finished is set once that has written all the results that there will be, and Halted once it has then ended.
	Finished, Halted bool `json:",omitempty"`
	// Stopping is set from before the attempt is stopped with a savepoint.
	Stopping bool `json:",omitempty"`
}

type runner struct {
	*engine
	job    plan.Job
	place  exchange.Place
	memo   engines.Memo
	record record
	// failure is what the last attempt ended of, and stopAsked when this one was last told to stop.
	failure   string
	stopAsked time.Time
	progress  progress
}

func (e *engine) Attach(job plan.Job, memo engines.Memo) engines.Runner {
	r := &runner{engine: e, job: job, place: e.exchange.Of(job.UID), memo: memo}
	_ = json.Unmarshal(memo.Load(), &r.record) // a new job has none
	return r
}

func (r *runner) store(next record) error {
	data, err := json.Marshal(next)
	if err == nil {
		if err = r.memo.Store(data); err == nil {
			r.record = next
		}
	}
	return err
}

func (r *runner) Settings() engines.Settings { return r.record.Settings }

func (r *runner) id() string { return attemptID(r.job.UID, r.record.Attempt) }

func attemptID(uid string, attempt int) string {
	sum := sha256.Sum256(fmt.Append(nil, uid, "/", attempt))
	return fmt.Sprintf("%x", sum[:16])
}

// details are those of an attempt.
type details struct {
	State    string
	Vertices []vertex
	// Now and Ended are in milliseconds since 1970, by the JobManager's clock.
	Now   int64
	Ended int64 `json:"end-time"`
	// asked is when they were asked for.
	asked time.Time
}

// clock returns a time that the JobManager's clock has not passed.
func (d details) clock() int64 { return d.Now + time.Since(d.asked).Milliseconds() + 1 }

type vertex struct {
	ID, Name, Status string
	Parallelism      int
	Metrics          counts
}

func (d details) ended() bool {
	return d.State == "FINISHED" || d.State == "FAILED" || d.State == "CANCELED"
}

func (r *runner) Tend(ctx context.Context, want engines.Settings) (engines.Status, error) {
	status := engines.Status{State: engines.Starting, ID: r.id(), Error: r.failure, Settings: r.record.Settings}
	if r.record.Finished {
		return status, r.finish(ctx, &status)
	}
	d := details{asked: time.Now()}
	var c checkpoints
	err := r.get(ctx, "/jobs/"+r.id(), &d)
	if errors.Is(err, errNotFound) {
		return status, r.start(ctx, want, &status)
	}
	if err == nil && !r.record.Ran {
		next := r.record
		next.Ran = true
		err = r.store(next)
	}
	if err != nil || d.State == "INITIALIZING" {
		return status, err
	}
	// An attempt that could not start has none.
	if err := r.get(ctx, "/jobs/"+r.id()+"/checkpoints", &c); err != nil && (!errors.Is(err, errNotFound) || !d.ended()) {
		return status, err
	}
	if d.ended() {
		return status, r.succeed(ctx, d, c, &status)
	}
	switch err := r.observe(ctx, d, c, &status); {
	case err != nil:
		return status, err
	case r.job.Ends && !status.Settled.IsZero():
		return status, r.finish(ctx, &status)
	case want == r.record.Settings && !r.record.Stopping:
		return status, nil
	}
	status.State, status.Settled = engines.Rescaling, time.Time{}
	return status, r.stop(ctx, d, c)
}

// finish frees the slots and the checkpoints of a job that has written all its results.
func (r *runner) finish(ctx context.Context, status *engines.Status) error {
	next := r.record
	if !next.Finished {
		next.Finished = true
		if err := r.store(next); err != nil {
			return err
		}
	}
	// The view is complete, so it is no trouble of its own if the rest has to be tried again.
	status.State, status.Settled, status.Error = engines.Finished, time.Now(), ""
	if next.Halted || r.Halt(ctx) != nil {
		return nil //nolint:nilerr // see above
	}
	if r.place.Folder != "" {
		if err := os.RemoveAll(localPath(r.stateOf(r.job.UID))); err != nil {
			return err
		}
	}
	next.Halted = true
	return r.store(next)
}

// start submits an attempt that Flink does not know, or no longer.
func (r *runner) start(ctx context.Context, want engines.Settings, status *engines.Status) (err error) {
	next := r.record
	if next.Restore, err = r.resumption(); err != nil {
		return err
	}
	if next.Ran {
		next.Attempt, next.Ran = next.Attempt+1, false
	}
	next.Settings, next.Stopping, r.progress = want, false, progress{}
	if err := r.store(next); err != nil {
		return err
	}
	var watched []exchange.Place
	for feed := range r.folderFeeds() {
		watched = append(watched, r.place.Feed(feed))
	}
	if r.job.Ends && r.place.Folder != "" {
		watched = append(watched, r.place.Nothing())
	}
	for _, p := range watched {
		if err := os.MkdirAll(p.Folder, 0o777); err != nil {
			return err
		}
	}
	if err := r.submit(ctx, r.submission()); err != nil {
		return err
	}
	if status.ID, status.Settings = r.id(), want; next.Attempt > 0 {
		status.Did, status.Why = fmt.Sprintf("start job %s with parallelism %d", r.id(), want.Parallelism), "it goes on from "+next.Restore
		if next.Restore == "" {
			status.Why = "it had taken no checkpoint, and so begins again"
		}
	}
	return nil
}

func (r *runner) submission() submission {
	state, interval := r.stateOf(r.job.UID), r.record.Settings.CheckpointInterval
	s := submission{JobID: r.id(), Statements: r.job.Program, Parallelism: r.record.Settings.Parallelism, Restore: r.record.Restore, Configuration: map[string]string{
		"pipeline.name": "headwater-" + r.job.UID, "pipeline.max-parallelism": "720", "parallelism.default": strconv.Itoa(r.record.Settings.Parallelism),
		"table.local-time-zone": "UTC", "table.exec.state.ttl": "0 ms", "table.exec.legacy-cast-behaviour": "DISABLED",
		// Without these, an aggregate writes two changes for each row that it reads.
		"table.exec.mini-batch.enabled": "true", "table.exec.mini-batch.allow-latency": milliseconds(interval / 2), "table.exec.mini-batch.size": "50000",
		"execution.checkpointing.interval": milliseconds(interval), "execution.checkpointing.mode": "EXACTLY_ONCE",
		// Receipts count on each feed being read once, and on aligned checkpoints, one at a time, with files closed in between.
		"execution.checkpointing.min-pause":                        milliseconds(rollEvery * 6 / 5),
		"table.optimizer.reuse-optimize-block-with-digest-enabled": "true",
		"execution.checkpointing.unaligned.enabled":                "false", "execution.checkpointing.max-concurrent-checkpoints": "1",
		"execution.checkpointing.storage": "filesystem", "execution.checkpointing.dir": state + "/checkpoints",
		"execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
		"restart-strategy.type": "exponential-delay", "restart-strategy.exponential-delay.max-backoff": "30 s",
	}}
	if s.Restore != "" {
		s.ClaimMode = "CLAIM" // Flink then deletes it when it has a later one, and nothing stale is left to restore
	}
	return s
}

// succeed records what is to follow an attempt that has ended.
func (r *runner) succeed(ctx context.Context, d details, c checkpoints, status *engines.Status) (err error) {
	next, latest := r.record, c.latest()
	stopped, kept := d.State == "FINISHED" && latest.Savepoint, ""
	switch status.State = engines.Retrying; {
	case d.State == "FAILED":
		r.failure, _, err = r.lastFailure(ctx)
	case next.Stopping:
		status.State = engines.Rescaling
	case stopped || d.State == "CANCELED":
		r.failure = "the job was ended in Flink; DROP the view to end it for good"
	default:
		status.State = engines.Running
	}
	if status.Error = r.failure; err != nil || !stopped && d.Now-d.Ended < statisticsAge.Milliseconds() {
		return err
	}
	if !stopped {
		if kept, err = r.lastKept(); err != nil {
			return err
		}
		if d.State == "FINISHED" && (kept == "" || !next.Stopping) {
			return r.finish(ctx, status)
		}
	}
	next.Attempt, next.Ran, next.Stopping, next.Restore = next.Attempt+1, false, false, cmp.Or(kept, latest.Path, next.Restore)
	return r.store(next)
}

// stop has the attempt take a savepoint and end. If that comes to nothing, it is asked again.
func (r *runner) stop(ctx context.Context, d details, c checkpoints) error {
	const again = 30 * time.Second
	if time.Since(r.stopAsked) < again && r.record.Stopping {
		return nil
	}
	next := r.record
	next.Stopping, r.stopAsked = true, time.Now()
	if err := r.store(next); err != nil {
		return err
	}
	if d.State != "RUNNING" || c.latest().Path == "" {
		// It may be waiting for more slots than there are. Its last checkpoint will do.
		return r.cancel(ctx)
	}
	request := map[string]string{"targetDirectory": r.savepoints()}
	return r.call(ctx, askPatience, http.MethodPost, "/jobs/"+r.id()+"/stop", request, nil)
}

func (r *runner) cancel(ctx context.Context) error {
	return r.call(ctx, askPatience, http.MethodPatch, "/jobs/"+r.id()+"?mode=cancel", nil, nil)
}

func (r *runner) savepoints() string { return r.stateOf(r.job.UID) + "/savepoints/" + r.id() }

func (r *runner) Halt(ctx context.Context) error {
	var d details
	switch err := r.get(ctx, "/jobs/"+r.id(), &d); {
	case errors.Is(err, errNotFound), err == nil && d.ended():
		return nil
	case err != nil:
		return err
	}
	return errors.Join(r.cancel(ctx), errors.New("the job is still ending"))
}

func (r *runner) Remove(ctx context.Context) error {
	if err := r.Halt(ctx); err != nil || r.place.Folder == "" {
		return err
	}
	return os.RemoveAll(r.place.Folder)
}
