package flow

import (
	"cmp"
	"slices"

	"github.com/headwater-sql/headwater/exec/state"
)

// shares is how Config.Memory is spent. What is left over is for the checkpoints that are
// being written, and for garbage.
type shares struct {
	// cached is for operators' state, unsaved for changes that await a checkpoint, store for Pebble,
	// and epoch for the rows that one epoch handles.
	cached, unsaved, store, epoch int64
}

const (
	// leastEpoch is the bytes that an epoch may handle, however small the budget.
	leastEpoch = 1 << 20
	// measureEvery is the rows after which memory is measured again, unless their bytes have it done sooner.
	measureEvery = 1 << 14
)

func sharesOf(memory int64) shares {
	return shares{cached: memory * 3 / 8, unsaved: memory / 8, store: memory / 6, epoch: max(memory/32, leastEpoch)}
}

// ration sets how many rows the next epoch may take of each input, after one that took at most so many of
// any and so handled some bytes. It starts at a batch for each worker, and at most doubles.
func (r *Runtime) ration(took int, bytes int64) {
	if r.checkpoints.unmeasuredRows += int(bytes * measureEvery / r.shares.epoch); took == 0 {
		return
	}
	affordable := int64(took) * r.shares.epoch / max(bytes, 1)
	r.epochRows = max(int(min(affordable, 2*int64(r.epochRows), int64(r.usualBatch()))), r.config.BatchRows)
}

// startRationing is called when what a row costs is not known.
func (r *Runtime) startRationing() { r.epochRows = r.config.Workers * r.config.BatchRows }

// boundMemory forces a checkpoint when too much is unsaved, and evicts the
// largest caches when they are over their share together.
func (r *Runtime) boundMemory() error {
	defer func() { r.checkpoints.unmeasuredRows = 0 }()
	r.share()
	type measured struct {
		cache state.Cache
		bytes int64
	}
	var caches []measured
	var cached int64
	for _, cache := range r.caches() {
		bytes := cache.Usage().Total()
		caches, cached = append(caches, measured{cache, bytes}), cached+bytes
	}
	if cached > r.shares.cached {
		if err := r.checkpointNow(); err != nil {
			return err
		}
		slices.SortFunc(caches, func(a, b measured) int { return cmp.Compare(b.bytes, a.bytes) })
		for ; len(caches) > 0 && cached > r.shares.cached/2; caches = caches[1:] {
			caches[0].cache.Evict()
			cached -= caches[0].bytes - caches[0].cache.Usage().Total()
		}
		return nil
	}
	if r.dirtyBytes() <= min(r.shares.unsaved, r.store.Room()) {
		return nil
	}
	r.checkpoints.request()
	return r.awaitCheckpoint()
}

// dirtyBytes estimates the size of the next checkpoint.
func (r *Runtime) dirtyBytes() int64 {
	dirty := r.rows.Usage().Dirty
	for _, cache := range r.caches() {
		dirty += cache.Usage().Dirty
	}
	for _, outbox := range r.outboxes() {
		dirty += outbox.Status().Unsaved
	}
	return dirty
}
