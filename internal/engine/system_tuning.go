package engine

import (
	"strings"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/internal/tune"
	"github.com/headwater-sql/headwater/sql/column"
)

func (r report) tuning(tuner *tune.Controller) {
	ms := func(d time.Duration) cell { return nullIf(d == 0, float(float64(d)/float64(time.Millisecond))) }
	for _, d := range r.Dataflows {
		o := d.Object
		if o.Rooted() || o.Transient || d.Condition == flow.Failed {
			continue
		}
		s, target := tuner.Status(o.ID), o.Delivery.MaxLatency
		if o.Job != nil {
			job := r.jobs.Report(o.Job)
			s, d.Tuning.Parallelism, d.Tuning.CheckpointInterval = job.Tuning, job.Settings.Parallelism, job.Settings.CheckpointInterval
		}
		met := func(v *column.Vector) { v.AppendBool(s.P99 <= target) }
		r.add(r.name(o), ms(target), ms(s.P99), nullIf(target == 0 || s.P99 == 0, met), float(s.Rate),
			nullIf(s.RowCost == 0 || o.Job != nil, float(s.EpochCost*1e6)), nullIf(s.RowCost == 0, float(s.RowCost*1e6)), nullIf(s.Speedup == 0, float(s.Speedup)),
			integer(int64(d.Tuning.BatchRows)), integer(int64(d.Tuning.Parallelism)), ms(d.Tuning.CheckpointInterval), nullIf(!o.ReadsNodes(), ms(d.Tuning.FlushInterval)),
			optional(pinnedOptions(o.Tuning)))
	}
}

// pinnedOptions lists the options that are set.
func pinnedOptions(t catalog.Tuning) string {
	var names []string
	for i, set := range []bool{t.BatchRows > 0, t.Parallelism > 0, t.CheckpointInterval > 0, t.FlushInterval > 0} {
		if set {
			names = append(names, [...]string{"batch_rows", "parallelism", "checkpoint_interval", "flush_interval"}[i])
		}
	}
	return strings.Join(names, ", ")
}
