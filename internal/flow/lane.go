package flow

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/types"
)

// Lane is one stream from an edge node to the server: a fragment's rows, a model's states or
// the dead letters. Its entries are numbered from 1. A checkpoint holds an entry together with
// the source positions that it came from, so each row is numbered once, whatever crashes.
// Its methods are safe for concurrent use.
type Lane struct {
	// Fields are the columns of its rows. Partial is the tail of a fragment that ends in a partial aggregate.
	Fields  []types.Field
	Partial *plan.Plan

	runtime *Runtime
	outbox  *state.Outbox
	offload atomic.Bool
	pace    atomic.Int64
	// delivered is the last entry that a checkpoint of the server holds. kept is the bytes of the
	// entries up to there that a sub-join may need again.
	delivered atomic.Uint64
	kept      atomic.Int64
}

// SetPace sets the time over which the lane's rows are gathered, as the server has ordered.
func (l *Lane) SetPace(pace time.Duration) { l.pace.Store(int64(pace)) }

// Pace returns that time, or 0 if there is none.
func (l *Lane) Pace() time.Duration { return time.Duration(l.pace.Load()) }

// Entry is some rows of a lane. In the spool it is
//
//	version (1 byte)  flags (1 byte)  Watermark  Latest  Born  Count (8 bytes each)  Rows
type Entry struct {
	// Raw is set if the fragment's partial aggregate has yet to be applied.
	Raw bool
	// Urgent is set if somebody waits for the entry, so that no node should hold it back.
	Urgent bool
	// Watermark is the source's promise after these rows.
	Watermark int64
	// Latest is the greatest time by which a sub-join keeps any of them.
	Latest int64
	// Born is when the node read the first of them, by its own clock.
	Born int64
	// Rows are as arrowipc.Pack gives them, and Count is how many.
	Count int
	Rows  []byte
}

const (
	entryVersion = 1
	entryHeader  = 34

	rawEntry    = 1 << 0
	urgentEntry = 1 << 1
)

func (e Entry) encode() []byte {
	data := append(make([]byte, 0, entryHeader+len(e.Rows)), entryVersion, 0)
	if e.Raw {
		data[1] |= rawEntry
	}
	if e.Urgent {
		data[1] |= urgentEntry
	}
	for _, t := range [...]int64{e.Watermark, e.Latest, e.Born, int64(e.Count)} {
		data = binary.BigEndian.AppendUint64(data, uint64(t))
	}
	return append(data, e.Rows...)
}

func decodeEntry(data []byte) (Entry, error) {
	if len(data) < entryHeader || data[0] != entryVersion {
		return Entry{}, errors.New("it is damaged, or was written by a later version")
	}
	at := func(offset int) int64 { return int64(binary.BigEndian.Uint64(data[offset:])) }
	return Entry{
		Raw: data[1]&rawEntry != 0, Urgent: data[1]&urgentEntry != 0,
		Watermark: at(2), Latest: at(10), Born: at(18), Count: int(at(26)), Rows: data[entryHeader:],
	}, nil
}

// Extent is the entries that a lane holds: those after Released, up to Last.
type Extent struct{ Released, Last uint64 }

// Extent returns the entries that may be sent, which are those that have been synced.
func (l *Lane) Extent() Extent {
	status := l.outbox.Status()
	return Extent{Released: status.Acked, Last: status.Durable}
}

// Await returns the last entry that may be sent, once that is after the given one.
func (l *Lane) Await(ctx context.Context, after uint64) (uint64, error) {
	status, err := l.outbox.Await(ctx, func(s state.OutboxStatus) bool { return s.Durable > after })
	return status.Durable, err
}

// ErrReleased means that an entry is gone, since the server needs it no more.
var ErrReleased = errors.New("the entry has been released")

// Read returns an entry that may be sent.
func (l *Lane) Read(number uint64) (Entry, error) {
	data, err := l.outbox.Read(number)
	if err != nil {
		return Entry{}, err
	}
	if data == nil {
		return Entry{}, ErrReleased
	}
	e, err := decodeEntry(data)
	if err != nil {
		return e, fmt.Errorf("cannot read entry %d of the spool: %w", number, err)
	}
	return e, nil
}

// Offload says whether to leave the fragment's partial aggregate to the next node, from the next entry on.
func (l *Lane) Offload(raw bool) { l.offload.Store(raw) }

// Acknowledgement is what a checkpoint of the server holds of a lane.
type Acknowledgement struct {
	Delivered uint64
	// Horizon is the time below which no sub-join will need the lane's rows again.
	Horizon int64 `json:",omitempty"`
}

// Acknowledge frees the entries that the server needs no more. One goroutine at a time may call it.
func (l *Lane) Acknowledge(a Acknowledgement) error {
	defer l.runtime.wake()
	released := l.outbox.Status().Acked
	for ; released < a.Delivered && a.Horizon != plan.End; released++ {
		e, err := l.Read(released + 1)
		if err != nil && !errors.Is(err, ErrReleased) {
			return err
		}
		if err != nil || e.Latest >= a.Horizon && e.Count > 0 {
			break
		}
	}
	if a.Horizon == plan.End {
		released = a.Delivered
	}
	l.outbox.Ack(released)
	l.delivered.Store(a.Delivered)
	l.kept.Store(l.outbox.BytesThrough(a.Delivered))
	return nil
}

// backlog returns the bytes that the server has yet to checkpoint.
func (l *Lane) backlog() int64 { return max(l.outbox.Status().Backlog-l.kept.Load(), 0) }

// settled reports whether the server has all that the lane has been given.
func (l *Lane) settled() bool {
	status := l.outbox.Status()
	return status.Last <= max(status.Acked, l.delivered.Load())
}
