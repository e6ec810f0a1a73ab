package flow

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/exec"
	"github.com/headwater-sql/headwater/planner/plan"
)

// Status is what a runtime is doing, at one moment.
type Status struct {
	Sources   []SourceStatus
	Dataflows []DataflowStatus
	Nodes     []NodeStatus
	// Spool is set on an edge node.
	Spool       SpoolStatus
	Checkpoints CheckpointStatus
}

// CheckpointStatus counts the checkpoints since the process started, and tells of the latest.
type CheckpointStatus struct {
	Count uint64
	At    time.Time
	Took  time.Duration
}

// Condition sums up a source or dataflow in a word.
type Condition string

// The conditions.
const (
	Unread      Condition = "unread"      // no dataflow reads the source
	Backfilling Condition = "backfilling" // reading history
	Running     Condition = "running"
	Finished    Condition = "finished" // a bounded source has been read
	Retrying    Condition = "retrying" // a connector has failed, and is being tried again
	Paused      Condition = "paused"   // by ALTER SOURCE, or while the disk, an outbox or the spool is full
	Stopped     Condition = "stopped"  // a connector has met something that trying again cannot cure
	Failed      Condition = "failed"   // stopped for good
)

// SourceStatus is the state of one source that this process reads.
type SourceStatus struct {
	ID        plan.ID `json:",omitempty"`
	Name      string
	Rows      int64
	Watermark int64
	// Lag is the offsets between the place read and the last known end, or -1.
	Lag       int64
	Condition Condition
	Error     string `json:",omitempty"`
	// Rate is the rows a second of late.
	Rate float64 `json:",omitempty"`
	// Queue is how full the queue of decoded rows is, from 0 to 1. At 1, reading waits for the dataflows.
	Queue float64 `json:",omitempty"`
	// Letters counts its dead letters, forgotten ones too.
	Letters int64 `json:",omitempty"`
	// LastFailure is the latest since the process started, whether or not it is over.
	LastFailure *Failure `json:",omitempty"`
}

// Failure is an error, and when it was last seen.
type Failure struct {
	Error string
	At    time.Time
}

// DataflowStatus is the state of one view, sink or model.
type DataflowStatus struct {
	Object    *catalog.Object
	Condition Condition
	Error     string
	// Progress is the share of its history that it has read.
	Progress float64
	// Rows is what a view holds, or how many changes a sink or model has been given.
	Rows int64
	// Backlog is the bytes that a sink has yet to deliver.
	Backlog int64
	// Expired is the rows that it has dropped for their age, since the process started.
	Expired   int64
	Operators []exec.OperatorStats
	// Tuning has the settings in force.
	Tuning catalog.Tuning
	// Inputs has an entry for each input of the plan, unless the dataflow has failed.
	Inputs []InputStatus
}

// InputStatus is the state of what one input of a dataflow reads.
type InputStatus struct {
	Object *catalog.Object
	// Rows is what a table or view holds, or what the server has read of a source.
	Rows int64
	// Error is why a source cannot be read.
	Error string
	// Slowest is the partition or edge node that holds a source's watermark back, if any does.
	Slowest string
	// Watermarks has the promise for each column.
	Watermarks []int64
}

// NodeStatus is the state of one edge node, as the server sees it.
type NodeStatus struct {
	Node
	Drained bool
	// Sources are those that it reads, and Rooted the sinks and models that it runs.
	Sources, Rooted []plan.ID
}

// SpoolStatus is the state of what an edge node has to send.
type SpoolStatus struct {
	Lanes map[plan.ID]LaneStatus
	// Dropped is the rows that have been lost to a full spool.
	Dropped int64 `json:",omitempty"`
}

// LaneStatus is the state of one lane.
type LaneStatus struct {
	LaneCounts
	// Backlog is the bytes that the server has yet to checkpoint, and Kept those that it has
	// and a sub-join may need again.
	Backlog, Kept int64 `json:",omitempty"`
}

// Status returns what the runtime is doing.
func (r *Runtime) Status(ctx context.Context) (status Status, err error) {
	err = r.do(ctx, func() error {
		for _, id := range slices.Sorted(maps.Keys(r.sources)) {
			if s := r.sources[id]; s.connector != nil {
				status.Sources = append(status.Sources, s.status())
			}
		}
		for _, d := range r.dataflows {
			if !d.object.Transient || d.object.Successor {
				status.Dataflows = append(status.Dataflows, d.status())
			}
		}
		status.Checkpoints = r.checkpoints.latest
		if status.Nodes = r.nodeStatuses(); r.uplink != nil {
			status.Spool, status.Dataflows = r.uplink.status(), append(status.Dataflows, r.uplink.unstarted...)
		}
		return nil
	})
	return status, err
}

func (r *Runtime) nodeStatuses() (nodes []NodeStatus) {
	for _, name := range slices.Sorted(maps.Keys(r.origins)) {
		o := r.origins[name]
		node := NodeStatus{Node: o.value.Node, Drained: o.value.Drained, Sources: slices.Sorted(maps.Keys(o.value.Reads))}
		for _, d := range r.dataflows {
			if o.runs(d.object) {
				node.Rooted = append(node.Rooted, d.object.ID)
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func (u *uplink) status() SpoolStatus {
	status := SpoolStatus{Lanes: map[plan.ID]LaneStatus{}, Dropped: u.dropped.value}
	for id, s := range u.shipments {
		status.Lanes[id] = LaneStatus{LaneCounts: s.counts, Backlog: s.lane.backlog(), Kept: s.lane.kept.Load()}
	}
	return status
}

func (s *source) status() SourceStatus {
	progress := s.progress.value
	status := SourceStatus{ID: s.object.ID, Name: s.object.Name, Rows: progress.Rows, Watermark: progress.Watermark, Lag: s.lag(), Condition: Running}
	status.Rate = s.meter.rate(time.Now())
	if s.reader != nil {
		status.Queue = s.reader.fullness()
	}
	status.Letters, status.LastFailure = progress.Letters, s.lastFailure.Load()
	switch err, full := s.reader.err(), s.runtime.full(); {
	case progress.Paused:
		status.Condition = Paused
	case s.object.Pushed() && len(s.runtime.readersOf(s.object.ID)) > 0:
		status.Lag = 0
	case s.ended():
		status.Condition, status.Lag = Finished, 0
	case s.reader == nil:
		status.Condition = Unread
	case full != nil:
		status.Condition, status.Error = Paused, full.Error()
	case isStop(err):
		status.Condition, status.Error = Stopped, err.Error()
	case err != nil:
		status.Condition, status.Error = Retrying, err.Error()
	}
	return status
}

func (s *source) lag() int64 {
	if len(s.ends) == 0 {
		return -1
	}
	lag := int64(0)
	for _, end := range s.ends {
		if end.End == connectors.NoEnd {
			return -1
		}
		lag += max(0, end.End-s.progress.value.Partitions[end.Name].Offset)
	}
	return lag
}

func (d *dataflow) status() DataflowStatus {
	status := DataflowStatus{Object: d.object, Condition: Running, Progress: 1, Rows: d.progress.value.Rows, Tuning: d.inForce()}
	if d.view != nil {
		status.Rows = d.view.held()
	}
	for _, in := range d.inputs {
		status.Progress, status.Inputs = min(status.Progress, in.done()), append(status.Inputs, in.status())
	}
	live, err := d.caughtUp()
	if d.sink != nil {
		status.Backlog, status.Expired = d.sink.outbox.Status().Backlog, d.sink.expired.Load()
		if trouble := d.sink.trouble.Load(); trouble != nil && err == nil {
			err = trouble
		}
	}
	switch {
	case d.exec == nil:
		status.Condition, status.Error = Failed, err.Error()
		return status
	case err != nil && (isStop(err) || d.sink != nil && d.sink.stopped.Load()):
		status.Condition, status.Error = Stopped, err.Error()
	case err != nil:
		status.Condition, status.Error = Retrying, err.Error()
	case !live:
		status.Condition = Backfilling
	}
	if !d.object.Rooted() {
		d.guard(func() { status.Operators = d.exec.Stats() })
	}
	return status
}

func (in *input) status() InputStatus {
	if rel := in.relation; rel != nil {
		return InputStatus{Object: rel.object, Rows: rel.held(), Watermarks: slices.Clone(rel.progress.value.Watermarks)}
	}
	s := in.source
	status := InputStatus{Object: s.object, Rows: s.progress.value.Rows, Watermarks: watermarks(s.object, in.progress().Watermark)}
	if err := s.reader.err(); err != nil {
		status.Error = err.Error()
	}
	least := plan.End
	consider := func(name string, watermark int64) {
		if watermark < least || watermark == least && name < status.Slowest {
			least, status.Slowest = watermark, name
		}
	}
	for name, p := range s.progress.value.Partitions {
		if !p.Ended && !s.idleness.isIdle(name) {
			consider(name, p.Watermark)
		}
	}
	if in.fragment != nil {
		for name, watermark := range in.nodeWatermarks() {
			consider(name, watermark)
		}
	}
	return status
}
