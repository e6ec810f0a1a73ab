package catalog

import "time"

// Tuning has the settings of a view, sink or model that its owner has pinned. Each that is zero is
// tuned automatically.
type Tuning struct {
	// BatchRows is the most rows that one epoch takes of each source.
	BatchRows int `json:",omitempty"`
	// Parallelism is how many workers run at the same time.
	Parallelism int `json:",omitempty"`
	// CheckpointInterval is the time between two checkpoints that nobody waits for.
	CheckpointInterval time.Duration `json:",omitempty"`
	// FlushInterval is the time over which a node gathers rows before it sends them.
	FlushInterval time.Duration `json:",omitempty"`
}

// Tunings is hw.tuning.
var Tunings = systemView(50, "tuning", "view text, max_latency_ms float8, p99_ms float8, met bool, rows_per_second float8, epoch_cost_us float8, row_cost_us float8, "+
	"speedup float8, batch_rows int4, parallelism int4, checkpoint_interval_ms float8, flush_interval_ms float8, pinned text")

// The greatest values of a Tuning.
const (
	MostBatchRows   = 1 << 17
	MostParallelism = 720
	LongestInterval = time.Hour
)

// SharedInterval returns the object's pin on the server's checkpoints, or 0. That of a view on another engine is its job's.
func (o *Object) SharedInterval() time.Duration {
	if o.Job != nil {
		return 0
	}
	return o.Tuning.CheckpointInterval
}

// TuneFeed gives a feed of the view's job those of the view's options that bear on its input.
func (o *Object) TuneFeed(feed *Object) {
	feed.Delivery, feed.Tuning = o.Delivery, Tuning{BatchRows: o.Tuning.BatchRows, FlushInterval: o.Tuning.FlushInterval}
}
