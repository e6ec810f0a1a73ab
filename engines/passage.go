package engines

import "time"

// The bounds of a checkpoint interval that nobody has pinned.
const (
	ShortestInterval = 200 * time.Millisecond
	LongestInterval  = time.Minute
)

const (
	// A feed gathers rows for a quarter of max_latency, up to longestGathering. Its rows also wait for
	// a checkpoint of the server, and for the job to find them, which is feedDelay together.
	longestGathering, feedDelay = time.Second, 400 * time.Millisecond
	// These stand in for what a job has yet to show.
	assumedCheckpoint, assumedBusy = 50 * time.Millisecond, 0.6
)

// Passage is what the latency of a job's slowest rows is made of, besides its checkpoint interval.
type Passage struct {
	// Outside is the time in the network and the feeds, and Checkpoint how long one of the job's takes.
	Outside, Checkpoint time.Duration
	// Busy is the share of the time that its busiest step works.
	Busy float64
}

// NewPassage returns that of a job which has not been measured.
func NewPassage(network time.Duration, fed bool, maxLatency time.Duration) Passage {
	p := Passage{Outside: network, Checkpoint: assumedCheckpoint, Busy: assumedBusy}
	if fed {
		p.Outside += feedDelay + min(maxLatency/4, longestGathering)
	}
	return p
}

// Latency is from a row's birth until its result is back. Checkpoints commit results. The row waits
// for one interval and for the work on all the rows of that, and its result may just miss a checkpoint.
func (p Passage) Latency(interval time.Duration) time.Duration {
	return p.Outside + 2*p.Checkpoint + time.Duration((2+p.Busy)*float64(interval))
}

// Interval returns the longest that gives a latency, or else the shortest that makes sense.
func (p Passage) Interval(latency time.Duration) time.Duration {
	longest := time.Duration(float64(latency-p.Latency(0)) / (2 + p.Busy))
	return min(max(longest, p.Checkpoint, ShortestInterval), LongestInterval).Truncate(10 * time.Millisecond)
}
