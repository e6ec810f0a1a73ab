package flow

import (
	"fmt"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/exec"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/column/arrowipc"
	"github.com/headwater-sql/headwater/sql/types"
)

const (
	// EntryBytes is the size at which rows make an entry without waiting for a checkpoint.
	EntryBytes = 1 << 20
	// modelPace is the least time between two copies of a model that is changing.
	modelPace = time.Second
)

// shipment gathers the rows of a lane. Nothing may leave before a checkpoint
// anyway, so they wait for it and go as one entry.
type shipment struct {
	runtime *Runtime
	object  *catalog.Object
	lane    *Lane
	// done holds rows that have been through the whole fragment. raw, which is nil unless the
	// fragment ends in a partial aggregate, holds those that leave that to the next node.
	done, raw *exec.Combiner
	// born is when the first of the held rows came, or 0.
	born int64
	// watermark holds after the rows so far, and sealed after the last entry.
	watermark, sealed int64
	// model is set if the lane carries the states of one.
	model  *exec.ModelFollower
	copied time.Time
	// lost counts the rows that were dropped, and that no dead letter has told of yet.
	lost   durable[int64]
	counts LaneCounts
	// sent is the bytes of the entries so far, by which a sample keeps to its budget.
	sent int64
}

// LaneCounts is what a lane has been given since its process started. Bytes are before compression.
type LaneCounts struct {
	// RawRows have reached the fragment's partial aggregate, if it has one, or else its end.
	RawRows, RawBytes int64 `json:",omitempty"`
	// Combined of those have been aggregated here, in Busy time, and have become Groups.
	Combined, Groups, GroupBytes int64         `json:",omitempty"`
	Busy                         time.Duration `json:",omitempty"`
	// Backfills counts the epochs that gave it history, which comes as fast as it can be read.
	Backfills int64 `json:",omitempty"`
}

func newShipment(r *Runtime, o *catalog.Object, fields []types.Field, tail *plan.Plan) (s *shipment, err error) {
	s = &shipment{runtime: r, object: o, lane: &Lane{Fields: fields, Partial: tail, runtime: r}, watermark: plan.Beginning, sealed: plan.Beginning}
	if s.lane.outbox, err = state.OpenOutbox(r.store, o.ID); err != nil {
		return nil, err
	}
	if err := s.lost.open(r, state.ProgressKey(o.ID, "lost"), 0); err != nil {
		return nil, err
	}
	if tail != nil && !o.Resident && !tail.PinsPartial() {
		s.raw, _ = exec.NewCombiner(tail.Nodes[0].Fields, nil, nil)
	}
	s.done, err = exec.NewCombiner(fields, tail, r.model)
	return s, err
}

// add takes rows of the fragment's head, and the watermark that holds after them.
func (s *shipment) add(batches []*column.Batch, watermark int64) error {
	r, rows := s.runtime, int64(0)
	for _, b := range batches {
		rows, s.counts.RawBytes = rows+int64(b.Rows), s.counts.RawBytes+int64(b.Size())
	}
	s.counts.RawRows += rows
	if rows > 0 && r.config.DropWhenFull && r.spoolIsFull() {
		*s.lost.change() += rows
		*r.uplink.dropped.change() += rows
		return nil
	}
	began := time.Now()
	if s.born == 0 && (rows > 0 || watermark != s.watermark) {
		s.born = began.UnixMicro()
	}
	if rows > 0 {
		into := s.done
		if s.raw != nil && s.lane.offload.Load() {
			into = s.raw
		}
		if err := into.Add(r.life, true, batches...); err != nil {
			return err
		}
		if into == s.done {
			s.counts.Combined, s.counts.Busy = s.counts.Combined+rows, s.counts.Busy+time.Since(began)
		}
		if into.Size() >= EntryBytes {
			if s.raw == nil || s.raw.Empty() || s.done.Empty() { // no other rows are held back
				s.sealed = watermark
			}
			if err := s.append(into, Entry{Watermark: s.sealed}); err != nil {
				return err
			}
		}
	}
	s.watermark = watermark
	return nil
}

// append makes an entry of the rows in a combiner.
func (s *shipment) append(from *exec.Combiner, e Entry) error {
	rows, err := from.Drain(s.runtime.life)
	if err != nil {
		return err
	}
	if e.Raw = from == s.raw; !e.Raw {
		s.counts.Groups, s.counts.GroupBytes = s.counts.Groups+int64(rows.Rows), s.counts.GroupBytes+int64(rows.Size())
	}
	if at := s.object.JoinTime; at != nil && rows.Rows > 0 {
		e.Latest = slices.Max(rows.Columns[*at].Ints)
	}
	e.Born, e.Count = s.born, rows.Rows
	if e.Rows, err = arrowipc.Pack(rows); err == nil {
		s.lane.outbox.Append(e.encode())
		s.sent += int64(entryHeader + len(e.Rows))
	}
	from.GiveBack(rows)
	return err
}

// seal makes entries of all that is held. An urgent one is made even without rows, if earlier
// ones are still on their way.
func (s *shipment) seal(urgent bool) error {
	r := s.runtime
	full := r.spoolIsFull()
	if err := s.copyModel(urgent); err != nil {
		return err
	}
	if lost := s.lost.value; lost > 0 && !full {
		*s.lost.change() = 0
		letters := newBatch(catalog.DeadLetters, nil)
		source := &catalog.Object{Name: s.object.Name}
		r.appendLetter(letters, letter{source: source, Record: connectors.Record{Position: "spool"}, reason: failed, detail: fmt.Sprintf("%d rows were dropped while the spool was full", lost)})
		if err := r.uplink.shipments[catalog.DeadLetters.ID].add([]*column.Batch{letters}, plan.Beginning); err != nil {
			return err
		}
	}
	if s.raw != nil && !s.raw.Empty() {
		if err := s.append(s.raw, Entry{Watermark: s.sealed}); err != nil {
			return err
		}
	}
	if !s.done.Empty() || s.watermark != s.sealed && (!full || !r.config.DropWhenFull) || urgent && !s.lane.settled() {
		if err := s.append(s.done, Entry{Watermark: s.watermark, Urgent: urgent}); err != nil {
			return err
		}
		s.sealed = s.watermark
	}
	s.born = 0
	return nil
}

// copyModel adds the keys that have changed. While the server is away, they only gather in the follower.
func (s *shipment) copyModel(urgent bool) error {
	if s.model == nil || s.model.Behind() == 0 {
		return nil
	}
	if !urgent && (!s.lane.settled() || time.Since(s.copied) < modelPace) {
		return nil
	}
	s.copied = time.Now()
	for s.born = s.copied.UnixMicro(); s.model.Behind() > 0; {
		states, err := s.model.Next(EntryBytes)
		if err == nil && states.Rows > 0 {
			if err = s.done.Add(s.runtime.life, false, states); err == nil {
				err = s.append(s.done, Entry{Watermark: plan.Beginning})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// owes reports whether the shipment has something for the server that a checkpoint would now send.
func (s *shipment) owes() bool {
	return s.model != nil && s.model.Behind() > 0 && s.lane.settled() || s.lost.value > 0 && !s.runtime.spoolIsFull()
}
