package tune

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/engines"
)

const (
	// A job is given slots so as to be busy for usualFill of its time or, for its target, as little as leastFill.
	// It keeps them while it is from slackAt to strainedAt times as busy as that.
	usualFill, leastFill = 0.6, 0.2
	slackAt, strainedAt  = 1.0 / 3, 4.0 / 3
	// One that is busy for more than overrun of its time has rows waiting.
	overrun = 0.95
	// A change costs a savepoint and a restart, so its reason must have lasted: to mend a missed target, to
	// prevent one, and only to save.
	mendAfter, preventAfter, saveAfter = 15 * time.Second, time.Minute, 10 * time.Minute
	// Without a target, checkpoints are usualInterval apart, or restFactor times as long as they take.
	usualInterval, restFactor = time.Second, 5
)

// Job tunes what another engine runs for one view. One goroutine at a time uses it.
type Job struct {
	tuned engines.Settings
	// target and pins are the view's, as of the last step.
	target time.Duration
	pins   catalog.Tuning

	// cost has the slots that are kept busy, by the rows a second.
	cost  line
	usage engines.Usage
	// offered is the rows a second that come, which are more than it takes in if it is overrun, and fewer while it catches up.
	offered    float64
	fed        int64
	fedAt      time.Time
	checkpoint time.Duration
	latency    time.Duration

	more, fewer, sooner, later, calm, troubled, turning spell
	// slots is what the present spell has called for: on average over its steps if it is for more, and else at most.
	slots, steps float64
	// missed and limited are set while a missed target, or a lack of slots or money, stands reported.
	missed, limited bool
}

// spell is since when something has held, or zero.
type spell struct{ since time.Time }

func (s *spell) lasted(holds bool, now time.Time) time.Duration {
	if s.since = cmp.Or(s.since, now); !holds {
		s.since = time.Time{}
		return 0
	}
	return now.Sub(s.since)
}

// JobReading is what a job is tuned by.
type JobReading struct {
	View *catalog.Object
	At   time.Time
	// Status has zero Settings if the job has never been started.
	engines.Status
	// Fed counts the rows that the server has given it.
	Fed int64
	// First is the slots to begin with, Free those that the engine has left, and Affordable those that the budget pays for.
	First, Free, Affordable int
}

type jobRound struct {
	*Job
	JobReading
	say func(action, reason string)
}

// Step learns from a reading, and returns the settings that are to follow. It tells say of what it does.
func (j *Job) Step(reading JobReading, say func(action, reason string)) engines.Settings {
	r, begun := jobRound{j, reading, say}, j.tuned != engines.Settings{}
	changed := j.target != r.View.Delivery.MaxLatency || j.pins.CheckpointInterval != r.View.Tuning.CheckpointInterval
	j.target, j.pins = r.View.Delivery.MaxLatency, r.View.Tuning
	if !begun {
		j.tuned = cmp.Or(r.Settings, engines.Settings{Parallelism: min(r.First, r.Affordable), CheckpointInterval: r.idealInterval()})
	}
	j.tuned = engines.Settings{Parallelism: cmp.Or(j.pins.Parallelism, j.tuned.Parallelism), CheckpointInterval: cmp.Or(j.pins.CheckpointInterval, j.tuned.CheckpointInterval)}
	if changed && begun {
		j.missed = false
		r.setInterval()
	}
	steady := r.State == engines.Running && r.Settings == j.tuned
	if steady {
		r.learn()
	} else {
		j.usage, j.fedAt = engines.Usage{}, time.Time{}
		j.more, j.fewer, j.sooner, j.later, j.calm = spell{}, spell{}, spell{}, spell{}, spell{}
	}
	if r.judge(steady); steady {
		r.tuneSlots()
		r.tuneInterval()
	}
	return j.tuned
}

// Status returns what is known of the job. Its P99 is an estimate.
func (j *Job) Status() Status {
	return Status{P99: j.latency, Rate: j.usage.Rate, RowCost: j.cost.slope}
}

func (r jobRound) learn() {
	// A checkpoint waits behind any backlog, and then says nothing of what it costs.
	calm := r.calm.lasted(r.keepsUp(), r.At)
	if r.Checkpoint > 0 && calm > r.Checkpoint+r.tuned.CheckpointInterval {
		r.checkpoint = (7*cmp.Or(r.checkpoint, r.Checkpoint) + r.Checkpoint) / 8
	}
	if r.fedAt.IsZero() {
		r.fed, r.fedAt = r.Fed, r.At
	}
	if r.Usage == nil {
		return
	}
	r.usage, r.offered = *r.Usage, r.Usage.Rate
	if span := r.At.Sub(r.fedAt).Seconds(); span > 0 && r.busy() > usable {
		if r.offered = float64(r.Fed-r.fed) / span; len(r.View.Job.Reads) > 0 {
			r.offered = max(r.offered, r.Usage.Rate)
		}
	}
	r.fed, r.fedAt = r.Fed, r.At
	if r.cost.learn(r.usage.Rate, r.usage.Slots); r.usage.Rate >= tellingRows || r.busy() >= leastFill {
		r.cost.fit(r.usage.Rate)
	}
}

// busy returns the share of its time that the busiest step works, of those that use all slots.
func (j *Job) busy() float64 { return j.usage.Slots / float64(j.tuned.Parallelism) }

// keepsUp reports whether the job is known to have time to spare in all of its slots.
func (j *Job) keepsUp() bool {
	const littleBlocked = 0.1
	return j.usage != engines.Usage{} && max(j.busy(), j.usage.Serial) <= usable && j.usage.Blocked < littleBlocked
}

// demand returns the slots that the offered rows would keep busy all the time.
func (j *Job) demand() float64 {
	return max(j.usage.Slots+j.cost.slope*(j.offered-j.usage.Rate), 0)
}

func (r jobRound) passage() engines.Passage {
	p := engines.NewPassage(r.View.Job.Network, r.View.Job.Feeds() > 0, r.target)
	p.Checkpoint = cmp.Or(r.checkpoint, p.Checkpoint)
	return p
}

func (r jobRound) aim() time.Duration { return seconds(tight * r.target.Seconds()) }

// fill returns how busy the job may be. If no number of slots would meet the target, none is spent on it.
func (r jobRound) fill() float64 {
	p, interval := r.passage(), cmp.Or(r.pins.CheckpointInterval, r.passage().Interval(0))
	for _, p.Busy = range [...]float64{usualFill, (usualFill + leastFill) / 2, leastFill} {
		if p.Busy *= strainedAt; p.Latency(interval) <= r.target {
			return p.Busy / strainedAt
		}
	}
	return usualFill
}

func (r jobRound) tuneSlots() {
	present, fill := r.tuned.Parallelism, r.fill()
	strain, needed := r.demand()/float64(present)/fill, r.demand()/fill
	open := r.pins.Parallelism == 0 && r.usage != engines.Usage{}
	more, fewer := r.more.lasted(open && strain > strainedAt, r.At), r.fewer.lasted(open && strain < slackAt && r.keepsUp(), r.At)
	switch {
	case more > 0:
		r.steps++
		r.slots += (needed - r.slots) / r.steps
	case fewer > 0:
		r.slots = max(r.slots, needed)
	default:
		r.slots, r.steps, r.limited = needed, 0, r.limited && strain > strainedAt
	}
	if more < r.patience() && fewer < saveAfter {
		return
	}
	wanted := int(min(max(math.Ceil(r.slots), 1), catalog.MostParallelism))
	r.more, r.fewer = spell{}, spell{}
	reason := fmt.Sprintf("%.0f rows a second keep %.3g slots busy, and each may be so for %.0f%% of the time", r.offered, r.demand(), 100*fill)
	if r.cost.fitted() {
		reason = fmt.Sprintf("a row costs %v, so %s", shown(seconds(r.cost.slope)), reason)
	}
	switch possible := min(wanted, present+r.Free, r.Affordable); {
	case possible > present || fewer > 0 && possible < present:
		r.say(fmt.Sprintf("rescale the job from %d to %d slots", present, possible), reason)
		r.tuned.Parallelism = possible
	case more > 0 && !r.limited:
		bound := fmt.Sprintf("the engine has %d more free", r.Free)
		if r.Affordable <= present {
			bound = fmt.Sprintf("the budget pays for %d", r.Affordable)
		}
		r.say("none", fmt.Sprintf("%s; it needs %d, and %s", reason, wanted, bound))
		r.limited = true
	}
}

func (j *Job) patience() time.Duration {
	if j.missed {
		return mendAfter
	}
	return preventAfter
}

// idealInterval is as long as the target allows, since each checkpoint costs the job time and the exchange files.
func (r jobRound) idealInterval() time.Duration {
	p := r.passage()
	if r.target == 0 {
		return min(max(restFactor*p.Checkpoint.Round(100*time.Millisecond), usualInterval), engines.LongestInterval)
	}
	p.Busy = r.fill()
	return p.Interval(r.aim())
}

func (r jobRound) tuneInterval() {
	present, ideal := r.tuned.CheckpointInterval, r.idealInterval()
	// More checkpoints would only slow down a job that is behind.
	sooner := r.sooner.lasted(ideal < present && r.estimate() > r.target && r.target > 0 && r.keepsUp(), r.At)
	later := r.later.lasted(ideal > 2*present || 2*ideal < present, r.At)
	if sooner >= r.patience() || later >= saveAfter || r.tuned.Parallelism != r.Settings.Parallelism && later > 0 {
		r.setInterval()
	}
}

func (r jobRound) setInterval() {
	ideal := r.idealInterval()
	if r.pins.CheckpointInterval > 0 || ideal == r.tuned.CheckpointInterval {
		return
	}
	p, reason := r.passage(), "it has no max_latency"
	if r.target > 0 {
		reason = fmt.Sprintf("a row spends %v outside the job, and max_latency is %v", shown(p.Outside), r.target)
	}
	r.say(fmt.Sprintf("set the job's checkpoint_interval to %v", ideal), fmt.Sprintf("a checkpoint takes %v; %s", shown(p.Checkpoint), reason))
	r.tuned.CheckpointInterval = ideal
}

// estimate returns the latency that follows from the measurements, while the job keeps up.
func (r jobRound) estimate() time.Duration {
	p := r.passage()
	p.Busy = min(max(r.usage.Slots/float64(max(r.Settings.Parallelism, 1)), r.usage.Serial), 1)
	return p.Latency(r.Settings.CheckpointInterval)
}

// judge reports when the target has been missed for some seconds, and when it is met again.
func (r jobRound) judge(steady bool) {
	halted := r.troubled.lasted(!steady && r.State != engines.Finished, r.At)
	if r.latency = max(r.estimate(), r.Waited, halted); r.State == engines.Finished || r.Settings == (engines.Settings{}) {
		r.latency = 0
	}
	// Nothing tells how long rows wait in a source that the job reads by itself.
	behind := (max(r.busy(), r.usage.Serial) > overrun || r.usage.Blocked > heavyLoad) && len(r.View.Job.Reads) > 0
	late := r.target > 0 && (r.latency > r.target || behind)
	known := late || steady || r.State == engines.Finished
	if r.turning.lasted(known && late != r.missed, r.At) < window*period {
		return
	}
	took := fmt.Sprintf("rows take about %v through the job, and max_latency is %v", shown(r.latency), r.target)
	if r.missed, r.turning = late, (spell{}); !late {
		r.say("target met", took)
		return
	}
	if behind {
		took = fmt.Sprintf("rows wait in its sources, and max_latency is %v", r.target)
	}
	r.say("target missed", took+": "+r.cause(steady))
}

func (r jobRound) cause(steady bool) string {
	switch p := r.passage(); {
	case !steady:
		return fmt.Sprintf("the job is %s", r.State)
	case r.usage.Serial > usable:
		return "a step that can use only one slot is at its limit"
	case r.busy() > usable && r.demand() > usable*float64(r.tuned.Parallelism):
		return fmt.Sprintf("its input comes faster than the %.0f rows a second that its %d slots take in", r.usage.Rate, r.tuned.Parallelism)
	case r.estimate() > r.target:
		return fmt.Sprintf("they spend %v outside it, and wait for its checkpoints, which take %v and come %v apart", shown(p.Outside), shown(p.Checkpoint), r.tuned.CheckpointInterval)
	}
	return "it has a backlog, or a few keys have most of its rows"
}
