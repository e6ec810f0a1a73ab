package tune

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/engines"
	"github.com/headwater-sql/headwater/planner/plan"
)

// cluster runs one fed job on a simulated clock. A row costs it 10 µs, and a restart three seconds.
// Its checkpoints wait behind its backlog.
type cluster struct {
	*testing.T
	job Job
	JobReading
	took            time.Duration
	serial, blocked float64
	backlog         float64
	down            int
	said            []string
}

func newCluster(t *testing.T, target time.Duration) *cluster {
	view := &catalog.Object{Job: &plan.Job{Parts: []plan.ID{1, 2}, Network: 100 * time.Millisecond}, Delivery: catalog.Delivery{MaxLatency: target}}
	return &cluster{T: t, JobReading: JobReading{View: view, At: time.Unix(0, 0), First: 2, Affordable: 12}, took: 50 * time.Millisecond}
}

// pass demands the settings after some time at a rate, and that the decisions of that time match a pattern.
func (c *cluster) pass(rate float64, length time.Duration, slots int, interval time.Duration, pattern string) {
	c.Helper()
	const perRow = 1e-5
	c.said = nil
	for end := c.At.Add(length); c.At.Before(end); c.At = c.At.Add(time.Second) {
		want := c.job.Step(c.JobReading, func(action, reason string) { c.said = append(c.said, action+": "+reason) })
		if c.Fed, c.backlog, c.Free = c.Fed+int64(rate), c.backlog+rate, 16-want.Parallelism; want != c.Settings {
			c.down = 3
		}
		if c.Status = (engines.Status{State: engines.Rescaling, Settings: want}); c.down > 0 {
			c.down--
			continue
		}
		taken := min(c.backlog, float64(want.Parallelism)/perRow)
		c.backlog -= taken
		c.State, c.Checkpoint, c.Waited = engines.Running, c.took+seconds(c.backlog/taken), seconds(c.backlog/rate)
		c.Usage = &engines.Usage{Rate: taken, Slots: taken * perRow, Serial: c.serial, Blocked: c.blocked}
	}
	said := strings.Join(c.said, "\n")
	if want := (engines.Settings{Parallelism: slots, CheckpointInterval: interval}); c.Settings != want || !regexp.MustCompile(pattern).MatchString(said) {
		c.Fatalf("at %v rows a second it has %+v, want %+v and %s after\n%s", rate, c.Settings, want, pattern, said)
	}
}

func TestAJobIsSizedByItsLearnedCost(t *testing.T) {
	c := newCluster(t, 0)
	c.pass(100_000, time.Hour, 2, time.Second, "^$")
	c.pass(220_000, 20*time.Second, 2, time.Second, "^$")
	c.pass(100_000, time.Minute, 2, time.Second, "^$")
	// It can take in only 200,000, and yet finds its size in one step.
	c.pass(590_000, 70*time.Second, 10, time.Second, "^rescale the job from 2 to 10 slots: a row costs 10µs, so 590000 rows a second keep 5.9 slots busy.*$")
	c.backlog = 0
	c.pass(1_100_000, time.Hour, 12, time.Second, "^rescale the job from 10 to 12.*\nnone: .*it needs 19, and the budget pays for 12$")
	c.pass(100_000, 5*time.Minute, 12, time.Second, "^$")
	c.pass(100_000, time.Hour, 2, time.Second, "^rescale the job from 12 to 2.*$")
	c.took = time.Second
	c.pass(100_000, time.Hour, 2, 5*time.Second, "^set the job's checkpoint_interval to 5s: a checkpoint takes 1s.*$")
	c.View.Tuning = catalog.Tuning{Parallelism: 5, CheckpointInterval: time.Hour}
	c.pass(900_000, time.Hour, 5, time.Hour, "^$")
}

func TestAJobKeepsToItsTarget(t *testing.T) {
	const target = 10 * time.Second
	c := newCluster(t, target)
	c.pass(100_000, time.Hour, 2, 2460*time.Millisecond, "^$")
	c.took = 1500 * time.Millisecond
	c.pass(100_000, time.Hour, 2, 1460*time.Millisecond, "^target missed: .*checkpoints, which take.*\nset the job's checkpoint_interval.*\ntarget met.*$")
}

func TestASurgeIsMendedSoonerOnceTheTargetIsMissed(t *testing.T) {
	c := newCluster(t, 5*time.Second)
	c.pass(100_000, time.Minute, 2, 920*time.Millisecond, "^$")
	c.pass(590_000, 25*time.Second, 10, 920*time.Millisecond, "^target missed: .*faster than the 200000 rows a second.*\nrescale the job from 2 to 10.*$")
	c.pass(590_000, time.Hour, 10, 920*time.Millisecond, "^target met.*$")
	if s := c.job.Status(); s.P99 > 5*time.Second || s.P99 < 3*time.Second || s.Rate != 590_000 {
		t.Errorf("its status is %+v", s)
	}
}

func TestAHotKeyIsNotTakenForIdlenessOrCostlyCheckpoints(t *testing.T) {
	c := newCluster(t, 0)
	c.First, c.blocked, c.took = 10, 0.6, 20*time.Second
	c.pass(100_000, time.Hour, 10, time.Second, "^$")
}

func TestAJobFollowsItsOptions(t *testing.T) {
	c := newCluster(t, 10*time.Second)
	c.pass(100_000, time.Minute, 2, 2460*time.Millisecond, "^$")
	c.View.Delivery.MaxLatency = 500 * time.Millisecond
	c.pass(100_000, time.Hour, 2, engines.ShortestInterval, "^set the job's checkpoint_interval to 200ms.*\ntarget missed: .*they spend 625ms outside it.*$")
	c.View.Delivery.MaxLatency, c.View.Tuning.CheckpointInterval = 10*time.Second, 3400*time.Millisecond
	// With the interval pinned, only more slots can shorten the wait.
	c.pass(95_000, time.Hour, 5, 3400*time.Millisecond, "^target missed.*\nrescale the job from 2 to 5 .*20% of the time\ntarget met.*$")
	c.View.Tuning.CheckpointInterval = 0
	c.pass(100_000, time.Minute, 5, 2460*time.Millisecond, "^set the job's checkpoint_interval to 2.46s.*$")

	c.job, c.First = Job{}, 9 // the server restarts
	c.pass(100_000, time.Minute, 5, 2460*time.Millisecond, "^$")
	c.View.Job.Reads, c.serial = []plan.ID{3}, 1
	c.pass(100_000, time.Minute, 5, 2460*time.Millisecond, "^target missed: rows wait in its sources.*only one slot.*$")
}
