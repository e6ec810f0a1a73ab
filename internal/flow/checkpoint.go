package flow

import (
	"context"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
)

const (
	// A checkpoint that nobody waits for starts no sooner than this many times
	// the last one's duration after it, which bounds their share of the time.
	pauseFactor = 10
	// longestPause bounds the work that a crash can undo.
	longestPause = 10 * time.Second
)

// checkpointer is the loop's record of checkpoints. They are numbered from 1 in
// each run of the process, and at most one is being written.
type checkpointer struct {
	begun, durable uint64
	// wanted is the checkpoint that somebody waits for.
	wanted uint64
	// defining is the checkpoint that will hold the latest change to the catalog.
	// Table writes wait for it, so that the log never runs ahead of the catalog.
	defining uint64
	done     chan error
	latest   CheckpointStatus

	dirty   bool
	created []*catalog.Object
	// dropped are entries of the catalog to delete, and erased the homes of data.
	dropped, erased []plan.ID

	// interval is the time between two that nobody waits for, or 0 for the usual.
	interval            time.Duration
	started, ended, due time.Time
	// took is how long the last one did, and stalled how long it held up the loop.
	took, stalled  time.Duration
	measured       CheckpointReading
	unmeasuredRows int
}

func (c *checkpointer) writing() bool { return c.begun > c.durable }

// request returns the number of a checkpoint that will hold everything so far.
func (c *checkpointer) request() uint64 {
	if c.dirty {
		c.wanted = c.begun + 1
		return c.wanted
	}
	return c.begun
}

func (c *checkpointer) drop(o *catalog.Object) {
	c.dropped, c.erased = append(c.dropped, o.ID), append(c.erased, o.Home())
}

func (c *checkpointer) noteDefinition(o *catalog.Object) {
	// Nodes run fragments for transient views too.
	if c.dirty = true; !o.Transient && o.Session == 0 || o.ReadsNodes() {
		c.defining = c.request()
	}
}

// Checkpoint returns once everything that readers can now see is durable.
func (r *Runtime) Checkpoint(ctx context.Context) error {
	var number uint64
	requested := false
	return r.await(ctx, func() (bool, error) {
		if !requested {
			number, requested = r.checkpoints.request(), true
		}
		return r.checkpoints.durable >= number, nil
	})
}

// scheduleCheckpoint begins a checkpoint if one is due, or sets the timer for it.
func (r *Runtime) scheduleCheckpoint(timer *time.Timer) error {
	c := &r.checkpoints
	if c.unmeasuredRows >= measureEvery {
		if err := r.boundMemory(); err != nil {
			return err
		}
	}
	c.dirty = c.dirty || r.uplink != nil && r.uplink.owes()
	if c.writing() || !c.dirty && !slices.ContainsFunc(r.outboxes(), func(o *state.Outbox) bool { return o.Status().Dirty }) {
		return nil
	}
	if wait := time.Until(c.due); wait > 0 && c.wanted <= c.begun {
		timer.Reset(wait)
		return nil
	}
	return r.beginCheckpoint(c.wanted > c.begun)
}

// beginCheckpoint copies all that has changed into one batch, and has it written
// while epochs go on.
func (r *Runtime) beginCheckpoint(awaited bool) error {
	c := &r.checkpoints
	c.started = time.Now()
	if r.uplink != nil {
		if err := r.seal(false); err != nil {
			return err
		}
	}
	unfinished, err := r.forget()
	if err != nil {
		return err
	}
	b := r.store.NewBatch()
	r.share()
	for _, o := range c.created {
		b.SetJSON(state.CatalogKey(o.ID), o)
	}
	for _, cache := range r.caches() {
		cache.Save(b) // before progress, which records a failure here
	}
	for _, rel := range r.relations {
		rel.progress.save(b)
	}
	for _, x := range r.indexes {
		x.progress.save(b)
	}
	for _, s := range r.sources {
		s.beginSave(b)
	}
	for _, d := range r.dataflows {
		d.progress.save(b)
	}
	r.commons.homes.save(b)
	r.saveOrigins(b)
	if r.uplink != nil {
		r.uplink.save(b)
	}
	for _, outbox := range r.outboxes() {
		outbox.Save(b)
	}
	r.log.truncate(b)
	saveRows, dropped, erased := r.rows.BeginSave(), c.dropped, c.erased
	c.begun, c.dirty, c.created, c.dropped, c.erased = c.begun+1, unfinished, nil, nil, nil
	c.stalled = time.Since(c.started)
	write := func() {
		saveRows(b)
		for _, id := range dropped {
			b.Delete(state.CatalogKey(id))
		}
		for _, id := range erased {
			b.DeletePrefix(state.ObjectPrefix(id))
		}
		c.done <- b.Commit()
	}
	if awaited {
		r.background.Go(write)
	} else {
		r.background.Go(func() { r.store.GiveWay(write) })
	}
	return nil
}

func (r *Runtime) endCheckpoint(err error) error {
	if err != nil {
		return err
	}
	c := &r.checkpoints
	c.durable = c.begun
	c.ended, c.took = time.Now(), time.Since(c.started)
	c.due = c.ended.Add(r.checkpointPause())
	c.measured.Count, c.measured.Took, c.measured.Stalled = c.measured.Count+1, c.measured.Took+c.took, c.measured.Stalled+c.stalled
	if r.uplink != nil {
		// Nodes whose clocks agree send at the same moments, so a fog node need not hold rows long.
		pace := r.uplink.pace()
		c.due = time.Now().Add(time.Since(c.started)).Truncate(pace).Add(pace)
	}
	c.unmeasuredRows = measureEvery
	r.rows.EndSave()
	c.latest = CheckpointStatus{Count: c.durable, At: time.Now(), Took: time.Since(c.started)}
	for _, s := range r.sources {
		s.endSave()
	}
	for _, outbox := range r.outboxes() {
		outbox.EndSave()
	}
	for _, o := range r.origins {
		o.endSave()
	}
	r.publish()
	r.wake()
	return nil
}

// awaitCheckpoint holds up the loop until no checkpoint is being written.
func (r *Runtime) awaitCheckpoint() error {
	if !r.checkpoints.writing() {
		return nil
	}
	return r.endCheckpoint(<-r.checkpoints.done)
}

// checkpointNow holds up the loop until all that is in memory is durable.
func (r *Runtime) checkpointNow() error {
	if err := r.awaitCheckpoint(); err != nil {
		return err
	}
	if err := r.beginCheckpoint(true); err != nil {
		return err
	}
	return r.awaitCheckpoint()
}

func (r *Runtime) caches() []state.Cache {
	var caches []state.Cache
	for _, d := range r.dataflows {
		caches = append(caches, d.caches()...)
	}
	return caches
}

func (r *Runtime) outboxes() []*state.Outbox {
	var outboxes []*state.Outbox
	if r.uplink != nil {
		for _, s := range r.uplink.shipments {
			outboxes = append(outboxes, s.lane.outbox)
		}
	}
	for _, d := range r.dataflows {
		if d.sink != nil {
			outboxes = append(outboxes, d.sink.outbox)
		}
	}
	for _, rel := range r.relations {
		if rel.log != nil {
			outboxes = append(outboxes, rel.log.outbox)
		}
	}
	return outboxes
}

// durable is a small value that checkpoints save, as JSON, when it has changed.
type durable[T any] struct {
	key     state.Key
	value   T
	changed bool
}

// open reads the saved value. If there is none, initial is the value to save.
func (d *durable[T]) open(r *Runtime, key state.Key, initial T) error {
	*d = durable[T]{key: key, value: initial, changed: true}
	return r.load(key, &d.value)
}

// change returns the value for changing.
func (d *durable[T]) change() *T {
	d.changed = true
	return &d.value
}

func (d *durable[T]) save(b *state.Batch) {
	if d.changed {
		b.SetJSON(d.key, &d.value)
		d.changed = false
	}
}
