package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// PaceCollector fits Go's garbage collector to a process that may use so many bytes, unless GOGC or GOMEMLIMIT is set.
//
// By default a heap may double between two collections. Ours is mostly slabs without pointers, which cost next to nothing
// to collect, so after each collection this allows only as much garbage as makes the next one worth its cost.
func PaceCollector(budget int64) {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		(&pacer{budget: budget}).adjust()
	}
}

type pacer struct {
	budget, limit int64
	percent       int
}

func (p *pacer) adjust() {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(samples)
	percent, limit := pace(p.budget, int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64()))
	if percent != p.percent { // each of these stops the world for a moment
		debug.SetGCPercent(percent)
	}
	if limit != p.limit {
		debug.SetMemoryLimit(limit)
	}
	p.percent, p.limit = percent, limit
	runtime.AddCleanup(new(*int), (*pacer).adjust, p) // which the next collection runs
}

// pace returns the collector's settings for a heap of which so many bytes are live, and so many of those hold pointers.
// The limit leaves an eighth of the budget to Pebble, and gives way where the collector would otherwise never rest.
func pace(budget, live, scanned int64) (percent int, limit int64) {
	const step, usualLive, overhead = 5, 4 << 20, 32 << 20
	garbage := max(min(budget/16, 16<<20), live/10, min(scanned, live))
	percent = int(100*garbage/max(live, usualLive)/step+1) * step
	return percent, max(budget-budget/8, live+live/4+overhead)
}
