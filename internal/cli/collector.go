package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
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
	// at is the last collection, by which so many bytes had been freed.
	at    time.Time
	freed int64
}

// heap is what the last collection found, in bytes.
type heap struct {
	// Of the live bytes, so many were scanned for pointers. churn is the garbage of one second.
	live, scanned, churn int64
}

func (p *pacer) adjust() {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	h := heap{live: int64(samples[0].Value.Uint64()), scanned: int64(samples[1].Value.Uint64())}
	freed := int64(samples[2].Value.Uint64()) - h.live
	h.churn, p.freed, p.at = int64(float64(freed-p.freed)/max(time.Since(p.at).Seconds(), 0.05)), freed, time.Now()
	percent, limit := pace(p.budget, h)
	if percent != p.percent { // each of these stops the world for a moment
		debug.SetGCPercent(percent)
	}
	if limit != p.limit {
		debug.SetMemoryLimit(limit)
	}
	p.percent, p.limit = percent, limit
	runtime.AddCleanup(new(*int), (*pacer).adjust, p) // which the next collection runs
}

// pace returns the collector's settings. They allow it about five collections a second, if the budget does.
// The limit leaves an eighth of that to Pebble, and gives way where the collector would otherwise never rest.
func pace(budget int64, h heap) (percent int, limit int64) {
	const step, usualLive, overhead = 5, 4 << 20, 32 << 20
	least := min(max(h.churn/5, 16<<20), 128<<20, budget/16)
	garbage := max(least, h.live/10, min(h.scanned, h.live))
	percent = int(100*garbage/max(h.live, usualLive)/step+1) * step
	return percent, max(budget-budget/8, h.live+h.live/4+overhead)
}
