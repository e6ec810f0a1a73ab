package flink

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/engines"
	"github.com/headwater-sql/headwater/planner/plan"
)

// The tests in tests/e2e run a real cluster. These reach the moments that it cannot be stopped at.

// stage is a JobManager that does nothing by itself, and the memo of one job.
type stage struct {
	*testing.T
	engine *engine
	job    plan.Job
	memo   []byte
	// states has the jobs that it knows, and submitted all that it has been asked to run.
	states    map[string]string
	latest    checkpoint
	submitted []submission
	// deaf loses the answer to a submission.
	deaf bool
	// now is its clock, and any job that has ended did so at 0.
	now time.Duration
}

func (s *stage) Load() []byte { return s.memo }

func (s *stage) Store(memo []byte) error {
	s.memo = memo
	return nil
}

func (s *stage) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func newStage(t *testing.T, ends bool, options map[string]string) *stage {
	s := &stage{T: t, job: plan.Job{UID: "u", Parts: []plan.ID{1}, Ends: ends}, states: map[string]string{}, now: time.Hour}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	options["type"], options["url"] = "flink", server.URL
	made, _, err := engines.New(connectors.Host{FileRoots: []string{t.TempDir()}}, options)
	s.check(err)
	s.engine = made.(*engine)
	return s
}

func (s *stage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	id, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/jobs/"), "/")
	switch {
	case strings.HasSuffix(r.URL.Path, "/run"):
		var run submission
		s.check(json.NewDecoder(r.Body).Decode(&run))
		if s.submitted = append(s.submitted, run); s.deaf {
			http.Error(w, "gateway timeout", http.StatusGatewayTimeout)
		} else {
			s.states[run.JobID] = "RUNNING"
		}
	case strings.HasPrefix(r.URL.Path, "/jars"):
		fmt.Fprint(w, `{"filename":"/tmp/1.jar"}`)
	case s.states[id] == "":
		http.Error(w, `{"errors":["no such job"]}`, http.StatusNotFound)
	case rest == "checkpoints":
		var c checkpoints
		c.Latest.Completed = s.latest
		s.check(json.NewEncoder(w).Encode(c))
	case rest == "stop":
		s.states[id], s.latest = "FINISHED", checkpoint{ID: s.latest.ID + 1, Path: s.write("state/savepoints/" + id + "/savepoint-1/_metadata"), Savepoint: true}
	case r.Method == http.MethodPatch:
		s.states[id] = "CANCELED"
	default:
		fmt.Fprintf(w, `{"state":%q,"now":%d,"end-time":0}`, s.states[id], s.now.Milliseconds())
	}
}

// write makes a file in the job's folder, and returns its folder as Flink would name it.
func (s *stage) write(name string) string {
	path := filepath.Join(s.engine.exchange.Folder, s.job.UID, name)
	s.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("{}\n"), 0o600)))
	return "file://" + filepath.Dir(path)
}

func (s *stage) checkpoint(attempt int, number int64) string {
	s.latest = checkpoint{ID: number, Began: s.now.Milliseconds(), Path: s.write(fmt.Sprintf("state/checkpoints/%s/chk-%d/_metadata", attemptID("u", attempt), number))}
	return s.latest.Path
}

// tend takes each step with a new runner, as if the server had crashed before it.
func (s *stage) tend(steps, parallelism int) (status engines.Status, err error) {
	for range steps {
		status, err = s.engine.Attach(s.job, s).Tend(s.Context(), engines.Settings{Parallelism: parallelism, CheckpointInterval: time.Second})
	}
	return status, err
}

func (s *stage) wantLast(submissions, attempt int, restore string) {
	s.Helper()
	if len(s.submitted) != submissions {
		s.Fatalf("got the submissions %+v, want %d", s.submitted, submissions)
	}
	if last := s.submitted[submissions-1]; last.JobID != attemptID("u", attempt) || last.Restore != restore {
		s.Fatalf("submitted %s from %q, want attempt %d from %q", last.JobID, last.Restore, attempt, restore)
	}
}

func inFolder() map[string]string { return map[string]string{"exchange": "x"} }

func TestASubmissionInDoubtIsRepeatedUnderItsID(t *testing.T) {
	s := newStage(t, false, inFolder())
	s.deaf = true
	if _, err := s.tend(2, 1); err == nil || !strings.Contains(err.Error(), "is not a Flink JobManager") {
		t.Errorf("got %v", err)
	}
	s.deaf = false
	_, err := s.tend(5, 1)
	s.check(err)
	s.wantLast(3, 0, "")
}

func TestAJobGoesOnFromItsLastCheckpoint(t *testing.T) {
	s := newStage(t, false, inFolder())
	_, _ = s.tend(2, 1)
	for attempt, end := range []string{"FAILED", "CANCELED", ""} {
		s.checkpoint(attempt, 9)
		last := s.checkpoint(attempt, 10)
		s.write(fmt.Sprintf("state/checkpoints/%s/chk-11/unfinished", attemptID("u", attempt)))
		s.states[attemptID("u", attempt)] = end
		_, err := s.tend(4, 1)
		s.check(err)
		s.wantLast(attempt+2, attempt+1, last)
	}
}

func TestRescalingSurvivesTheLossOfTheCluster(t *testing.T) {
	for _, lost := range []bool{false, true} {
		s := newStage(t, true, inFolder())
		_, _ = s.tend(2, 1)
		s.checkpoint(0, 1)
		if _, _ = s.tend(1, 4); lost {
			clear(s.states)
		}
		_, err := s.tend(3, 4)
		s.check(err)
		if s.wantLast(2, 1, s.latest.Path); !s.latest.Savepoint || s.submitted[1].Parallelism != 4 {
			t.Errorf("submitted %+v", s.submitted[1])
		}
	}
}

func TestAJobIsNotRunAgainOverItsOwnResults(t *testing.T) {
	for _, c := range []struct {
		ends    bool
		options map[string]string
		want    string
	}{
		{true, inFolder(), "its checkpoints are gone"},
		{false, inFolder(), "its checkpoints are gone"},
		{false, map[string]string{"exchange": "kafka://broker:9092", "state": "s3://bucket"}, "only Flink knows"},
	} {
		s := newStage(t, c.ends, c.options)
		if _, _ = s.tend(2, 1); s.engine.exchange.Folder != "" {
			s.write("results/part-1")
		}
		clear(s.states)
		status, err := s.tend(3, 1)
		_, final := errors.AsType[*connectors.StopError](err)
		if s.wantLast(1, 0, ""); !final || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %+v and %v, want %q", status, err, c.want)
		}
	}
}

// A JobManager repeats what it has said of checkpoints for some seconds.
func TestOldStatisticsAreNotBelieved(t *testing.T) {
	s := newStage(t, true, inFolder())
	_, _ = s.tend(2, 1)
	s.checkpoint(0, 1)
	old := s.latest
	_, _ = s.tend(1, 4)
	savepoint := s.latest.Path
	s.latest = old
	_, err := s.tend(3, 4)
	s.check(err)
	s.wantLast(2, 1, savepoint)

	s = newStage(t, false, map[string]string{"exchange": "kafka://broker:9092", "state": "s3://bucket"})
	_, _ = s.tend(2, 1)
	s.states[attemptID("u", 0)], s.latest, s.now = "FAILED", checkpoint{ID: 1, Path: "s3://bucket/chk-1"}, time.Second
	_, _ = s.tend(3, 1)
	s.latest, s.now = checkpoint{ID: 3, Path: "s3://bucket/chk-3"}, time.Minute
	_, _ = s.tend(3, 1)
	s.wantLast(2, 1, "s3://bucket/chk-3")
}

func TestAJobThatIsStoppedInFlinkGoesOn(t *testing.T) {
	s := newStage(t, false, inFolder())
	_, _ = s.tend(2, 1)
	s.states[attemptID("u", 0)], s.latest = "FINISHED", checkpoint{ID: 2, Path: s.write("elsewhere/_metadata"), Savepoint: true}
	_, err := s.tend(3, 1)
	s.check(err)
	s.wantLast(2, 1, s.latest.Path)
}

// watch returns a function that lets a checkpoint complete, and then tends the job with one runner.
func (s *stage) watch() func() engines.Status {
	_, _ = s.tend(2, 1)
	r := s.engine.Attach(s.job, s)
	return func() engines.Status {
		s.now += time.Hour
		s.checkpoint(0, s.latest.ID+1)
		status, err := r.Tend(s.Context(), r.Settings())
		s.check(err)
		return status
	}
}

func TestAJobSettlesWhileItIsFed(t *testing.T) {
	s := newStage(t, false, inFolder())
	s.job.Parts = []plan.ID{1, 2}
	next := s.watch()
	first := filepath.Join(localPath(s.write("feed-1/00000000000000000001.json")), "00000000000000000001.json")
	fed := time.Now()
	for range 4 {
		if next().Settled.After(fed) {
			t.Fatal("it has settled without a receipt")
		}
	}
	s.check(os.Chtimes(first, fed, fed.Add(-time.Hour)))
	if waited := next().Waited; waited < time.Hour {
		t.Errorf("a file of an hour ago has waited for %v", waited)
	}
	s.write("feed-1/00000000000000000002.json")
	s.check(os.WriteFile(filepath.Join(localPath(s.write("receipts/1/part")), "part"), []byte(`{"receipt":1}`), 0o600))
	for i, want := range []bool{false, false, true} {
		status := next()
		if status.Waited >= time.Hour {
			t.Errorf("a file with a receipt still waits")
		}
		settled := status.Settled.After(fed)
		if _, err := os.Stat(first); settled != want || os.IsNotExist(err) != want {
			t.Errorf("%d checkpoints after the receipt, settled is %v, and the file gives %v", i, settled, err)
		}
	}
}

func TestAJobOverFilesIsEndedOnceItHasSettled(t *testing.T) {
	s := newStage(t, true, inFolder())
	next := s.watch()
	for _, want := range []engines.State{engines.Running, engines.Running, engines.Finished, engines.Finished} {
		if got := next().State; got != want {
			t.Fatalf("it is %s, want %s", got, want)
		}
	}
	if s.wantLast(1, 0, ""); s.states[attemptID("u", 0)] != "CANCELED" || isComplete(localPath(s.latest.Path)) {
		t.Errorf("it still has its slots or its checkpoint: %v", s.states)
	}
}

func TestRootCause(t *testing.T) {
	const trace = "a.b.OuterException: Could not execute application.\n\tat a.b.C.d(C.java:1)\nCaused by: a.MiddleException: no table\n\t... 3 more\nCaused by: java.io.IOError: disk: gone\n"
	for text, want := range map[string]string{trace: "no table: disk: gone", "Not found: /x\nmore": "Not found: /x"} {
		if got := rootCause(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestUsageIsTimedByFlinksOwnCounts(t *testing.T) {
	var p progress
	for i, step := range []struct {
		seconds int
		want    *engines.Usage
	}{{10, nil}, {10, nil}, {11, nil}, {20, &engines.Usage{Rate: 500, Slots: 1.2, Serial: 0.9, Blocked: 0.25}}, {20, nil}, {3, nil}, {13, &engines.Usage{Rate: 500, Slots: 1.2, Serial: 0.9, Blocked: 0.25}}} {
		var d details
		s := step.seconds
		const vertex = `{"id":%q,"name":%[1]q,"status":"RUNNING","parallelism":%d,"metrics":{"read-records":%d,"accumulated-busy-time":%v,"accumulated-idle-time":%d,"accumulated-backpressured-time":%d}}`
		text := fmt.Sprintf(vertex, "Source: feed", 2, 500*s, `"NaN"`, 1500*s, 500*s) + "," + fmt.Sprintf(vertex, "Join", 2, 9000*s, 1200*s, 800*s, 0) + "," + fmt.Sprintf(vertex, "Total", 1, s, 900*s, 100*s, 0)
		if err := json.Unmarshal([]byte(`{"vertices":[`+text+`]}`), &d); err != nil {
			t.Fatal(err)
		}
		if got := p.usage(d, 2); !reflect.DeepEqual(got, step.want) {
			t.Errorf("step %d gave %+v, want %+v", i, got, step.want)
		}
	}
}
