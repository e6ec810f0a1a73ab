package plan

import "time"

// Job is the part of a view that another engine than the server's own runs.
type Job struct {
	Engine ID
	// UID names the job in the engine and in its exchange.
	UID string
	// Program is the statements of the engine's own language.
	Program []string
	// Parts are the source by which the results come back, and then the sinks that feed the job.
	Parts []ID
	// Reads are the sources that the engine reads by itself.
	Reads []ID `json:",omitempty"`
	// Ends is set if all that the job reads comes to an end.
	Ends bool `json:",omitempty"`
	// Unsettled is set if the job cannot tell when it has given the results of all its input so far.
	Unsettled bool `json:",omitempty"`
	// Network is how long its slowest rows were expected to be on the wire, and Way says where.
	Network time.Duration `json:",omitempty"`
	Way     string        `json:",omitempty"`
	// Budget is the most that it may cost in an hour, or 0 for no limit.
	Budget float64 `json:",omitempty"`
	// Rate is the rows a second that were expected of it.
	Rate float64 `json:",omitempty"`
	// Notes say why the rest of the query stays in the server.
	Notes []string `json:",omitempty"`
}

// Feeds returns how many sinks feed the job.
func (j *Job) Feeds() int { return len(j.Parts) - 1 }
