package flow

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
)

// source is read once for all the dataflows on it, for as long as there are any. One whose
// rows are stored is always read.
type source struct {
	runtime *Runtime
	// edition is the present one. Other goroutines than the loop find it in latest.
	*edition
	latest   atomic.Pointer[edition]
	idleness idleness
	meter    meter
	progress durable[sourceProgress]
	reader   *reader
	// retired is closed once the last reader that was stopped has returned.
	retired <-chan struct{}
	// grown tells the reader that a listing has found a new partition.
	grown chan struct{}
	// skip tells the next reader to get past what stopped the last.
	skip bool
	// saving has the positions in the checkpoint that is being written.
	saving      map[string]connectors.Position
	lastFailure atomic.Pointer[Failure]
	// ends has each partition's end when it was last listed.
	ends []connectors.Partition
	owed listing
	// backlog is where an unbounded source ended when its read began. The rows before that came
	// earlier, and so tell nothing of its rate. It is nil until the source has been listed.
	backlog map[string]int64
	// batchRows is the most that an epoch takes, in chunks of at most chunkRows.
	batchRows int
	chunkRows atomic.Int64
	measured  SourceReading
}

// edition is a source's definition between two ALTERs. It never changes.
type edition struct {
	source *source
	object *catalog.Object
	// connector is nil if edge nodes read the source.
	connector *connection
}

func (s *source) become(o *catalog.Object, connector *connection) {
	s.edition = &edition{source: s, object: o, connector: connector}
	s.latest.Store(s.edition)
}

type sourceProgress struct {
	Partitions partitions
	// Watermark is the promise that has been published. It never falls.
	Watermark int64
	Rows      int64
	// Letters counts its dead letters.
	Letters int64 `json:",omitempty"`
	Paused  bool  `json:",omitempty"`
}

func (r *Runtime) startSource(o *catalog.Object) error {
	s := &source{runtime: r, idleness: idleness{heard: map[string]time.Time{}, idle: map[string]bool{}, starts: map[string]int64{}}, grown: make(chan struct{}, 1)}
	r.sources[o.ID] = s
	s.chunkRows.Store(int64(r.config.BatchRows))
	initial := sourceProgress{Partitions: partitions{}, Watermark: plan.Beginning}
	if o.EventTime != nil {
		initial.Watermark = o.EventTime.Start
	}
	err := s.progress.open(r, state.ProgressKey(o.ID, "source"), initial)
	s.idleness.promised = s.progress.value.Watermark
	s.connect(o)
	return err
}

// failure names the source in an error of its connector.
func (e *edition) failure(err error) error {
	return fmt.Errorf("source %q: %w", e.object.Name, connectors.Failure(err))
}

// adjustReaders makes every source read the columns that its dataflows need.
func (r *Runtime) adjustReaders() {
	r.retune()
	needs := map[*source]demand{}
	for _, d := range r.dataflows {
		for _, in := range d.inputs {
			if in.source == nil || in.source.connector == nil {
				continue
			}
			if others, shared := needs[in.source]; shared {
				needs[in.source] = others.and(in.demand)
			} else {
				needs[in.source] = in.demand
			}
		}
	}
	for _, s := range r.sources {
		need, needed := needs[s]
		if o := s.object; o.Stored() || needed && o.Connector.Fleeting {
			need, needed = demand{wanted: slices.Repeat([]bool{true}, len(o.Fields))}, true
		}
		needed = needed && !s.progress.value.Paused && !s.object.Pushed()
		if s.reader != nil && needed && slices.Equal(s.reader.wanted, need.wanted) && s.reader.screen.Equal(need.screen) {
			continue
		}
		// Queued chunks go with the reader, and the next reads them again.
		if s.stopReading(); needed {
			s.startFollowing(need)
		} else {
			s.backlog = nil
		}
	}
	r.enterRaces()
}

func (s *source) stopReading() {
	if s.reader != nil {
		s.reader.stop()
		s.reader, s.retired = nil, s.reader.done
	}
}

// take moves the chunks that are ready into an epoch.
func (s *source) take(w *work) error {
	if s.reader == nil || s.heldByReplay() {
		return nil
	}
	r, o := s.runtime, s.object
	_, full := s.reader.drain(min(s.batchRows, r.epochRows), func(c chunk) {
		progress := s.progress.change()
		if progress.Partitions[c.partition].Offset < s.backlog[c.partition] {
			w.backlogged[o.ID] = true
			s.meter.skip(c.batch.Rows)
		} else {
			s.meter.add(c.batch.Rows, time.Now())
		}
		progress.Partitions[c.partition] = c.reached
		progress.Rows += int64(c.batch.Rows)
		progress.Letters += int64(len(c.letters))
		w.add(o.ID, c.batch)
		w.arrive(o.ID, s.arrivalOf(c), c.batch.Rows)
		w.borrowed = append(w.borrowed, c)
		for _, l := range c.letters {
			r.appendLetter(w.deadLetters(), l)
		}
	})
	if w.moved[o.ID] {
		s.measured.count(full)
	}
	if w.moved[o.ID] && s.ended() {
		s.meter.stop()
	}
	if w.moved[o.ID] && o.Connector.Fleeting {
		r.checkpoints.dirty = true
		r.checkpoints.request() // its origin sends only so much before it is acknowledged
	}
	if w.moved[o.ID] || s.idleness.stale() {
		w.add(o.ID)
		s.promise(s.idleness.watermark(s.progress.value.Partitions.watermark(s.connector.Bounded())))
	}
	if batches := w.changes[o.ID]; o.Connector.Changes && len(o.Key) == 0 && len(batches) > 0 {
		delete(w.changes, o.ID)
		w.add(o.ID, netChange(o, batches))
	}
	if len(o.Key) == 0 || len(w.changes[o.ID]) == 0 {
		return nil
	}
	changes, err := r.upsert(o, w.changes[o.ID])
	if delete(w.changes, o.ID); err == nil {
		w.add(o.ID, changes)
	}
	return err
}

// promise raises the published watermark.
func (s *source) promise(watermark int64) {
	if watermark > s.progress.value.Watermark {
		s.progress.change().Watermark = watermark
	}
}

func (s *source) heldByReplay() bool {
	return slices.ContainsFunc(s.runtime.dataflows, func(d *dataflow) bool {
		return slices.ContainsFunc(d.inputs, func(in *input) bool { return in.source == s && in.replay.holding() })
	})
}

// reached reports whether the source has been read up to the given ends.
func (s *source) reached(ends []connectors.Partition) bool {
	for _, end := range ends {
		if p, known := s.progress.value.Partitions[end.Name]; known && !p.Ended && p.Offset < end.End {
			return false
		}
	}
	return true
}

// ended reports whether the source has been read for good.
func (s *source) ended() bool {
	for _, p := range s.progress.value.Partitions {
		if !p.Ended {
			return false
		}
	}
	return len(s.progress.value.Partitions) > 0 && s.connector.Bounded()
}
