package flow

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"sort"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// DefaultChangeLogBytes is the default of Config.ChangeLogBytes.
const DefaultChangeLogBytes = 256 << 20

// mostLogEntries bounds the memory in which an outbox counts a log of tiny epochs.
const mostLogEntries = 1 << 22

// changeLog is the latest changes to a relation, kept from its first durable subscription on. It
// is an outbox that waits for no reader: old entries are acknowledged to make room.
// Checkpoints come between epochs, so its durable part always ends with a whole one.
type changeLog struct {
	outbox *state.Outbox
	// life ends, with the reason, when the relation's changes no longer go on in this log.
	life context.Context
	end  context.CancelCauseFunc
	// trimmedAt is the checkpoint after which it was last trimmed.
	trimmedAt uint64
}

// logProgress is the part of a relationProgress that describes its log.
type logProgress struct {
	// ID tells this log from all others, so that an epoch of one is not looked for in another.
	ID string
	// Start is the epoch at which the log began, and Last the latest with changes, or else Start.
	Start, Last uint64
	// First is its first entry. Those before it are of an earlier log.
	First uint64
}

// logEntry is one batch of one epoch. It is stored as three uvarints and the encoded batch.
type logEntry struct {
	// previous is the epoch of the entry before.
	previous, epoch uint64
	// left counts the entries of the epoch after this one.
	left uint64
	rows []byte
}

func (l *changeLog) read(number uint64) (e logEntry, found bool, err error) {
	if e.rows, err = l.outbox.Read(number); e.rows == nil {
		return e, false, err
	}
	for _, field := range [...]*uint64{&e.previous, &e.epoch, &e.left} {
		var size int
		*field, size = binary.Uvarint(e.rows)
		e.rows = e.rows[size:]
	}
	return e, true, nil
}

// openLog opens the log of a relation that has one. What a backup holds of it is given up,
// since readers may know of epochs that came later.
func (rel *relation) openLog() error {
	r, progress := rel.runtime, rel.progress.value.Log
	if progress == nil {
		return nil
	}
	err := rel.attachLog()
	if err == nil && progress.Start < r.restored.Epoch {
		rel.beginLog(r.restored.Epoch)
	}
	return err
}

func (rel *relation) attachLog() error {
	outbox, err := state.OpenOutbox(rel.runtime.store, rel.object.Home())
	if err == nil {
		rel.log = &changeLog{outbox: outbox}
		rel.log.life, rel.log.end = context.WithCancelCause(rel.runtime.life)
	}
	return err
}

func (rel *relation) beginLog(epoch uint64) {
	last := rel.log.outbox.Status().Last
	rel.log.outbox.Ack(last)
	rel.progress.change().Log = &logProgress{ID: rand.Text(), Start: epoch, Last: epoch, First: last + 1}
	rel.runtime.checkpoints.dirty = true
}

// endLog cuts off the durable subscribers of a relation whose rows or columns have changed in a way that they cannot be told.
func (rel *relation) endLog(what string) {
	if old := rel.log; old != nil {
		old.end(expired("%s %q was %s", rel.object.Kind, rel.object.Name, what))
		rel.log = &changeLog{outbox: old.outbox}
		rel.log.life, rel.log.end = context.WithCancelCause(rel.runtime.life)
		rel.beginLog(rel.runtime.epoch)
	}
}

func expired(format string, args ...any) error {
	return sqlerr.New(sqlerr.SnapshotTooOld, format, args...).WithHint("Start again from a snapshot.")
}

// logChanges appends the changes of the current epoch, if the relation has a log.
func (rel *relation) logChanges(batches []*column.Batch) {
	r, l := rel.runtime, rel.log
	if l == nil || len(batches) == 0 {
		return
	}
	if l.trimmedAt != r.checkpoints.durable {
		l.trimmedAt = r.checkpoints.durable
		l.trim(r.config.ChangeLogBytes)
	}
	progress := rel.progress.change().Log
	for i, b := range batches {
		var entry []byte
		for _, field := range [...]uint64{progress.Last, r.epoch, uint64(len(batches) - 1 - i)} {
			entry = binary.AppendUvarint(entry, field)
		}
		l.outbox.Append(column.EncodeBatch(entry, b))
		progress.Last = r.epoch
	}
}

func (l *changeLog) trim(keep int64) {
	status := l.outbox.Status()
	if excess := status.Backlog - status.Unsaved - keep; excess > 0 {
		l.outbox.Ack(l.outbox.Span(int(min(excess, 1<<30))))
	}
	l.outbox.Ack(status.Durable - min(status.Durable, mostLogEntries))
}

// Durable says where a durable subscription begins, and what it gives.
type Durable struct {
	// After is the last epoch that the subscriber has. If it is nil, the subscription begins now.
	After *uint64
	// Log, if it is set, is the log that After is an epoch of.
	Log string
	// Snapshot begins with the relation's rows. Progress ends the beginning, and each epoch, with
	// an update that has no rows.
	Snapshot, Progress bool
}

// logReader is the place of a durable subscription in a log.
type logReader struct {
	*changeLog
	object *catalog.Object
	id     string
	// next is an entry. epoch is that of the one before, and untold is set while the subscriber is
	// owed the word that this epoch is complete.
	next, epoch      uint64
	progress, untold bool
}

// SubscribeDurably follows a table or view through its log, so that no crash takes back what
// it gives. The subscription must be closed.
func (r *Runtime) SubscribeDurably(ctx context.Context, o *catalog.Object, from Durable) (*Subscription, error) {
	s := &Subscription{runtime: r, object: o}
	var log logProgress
	err := r.do(ctx, func() error {
		rel, err := r.subscribable(o)
		if err == nil {
			log, err = rel.logFor(from)
		}
		if err == nil && from.Snapshot {
			s.snapshot, err = r.Snapshot()
		}
		if err == nil {
			s.log = &logReader{
				changeLog: rel.log, object: o, id: log.ID, next: rel.log.outbox.Status().Last + 1, epoch: log.Last,
				progress: from.Progress, untold: from.Progress,
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err = r.Checkpoint(ctx); err == nil && from.After != nil {
		err = s.log.seek(log, *from.After)
	}
	if err == nil && from.Snapshot {
		// No row has changed since the last epoch of the log.
		err = s.beginSnapshot(log.Last)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// logFor returns the relation's log, which it begins if need be, unless that is not the one that is asked for.
func (rel *relation) logFor(from Durable) (logProgress, error) {
	r, o := rel.runtime, rel.object
	if rel.log == nil && from.After == nil && from.Log == "" {
		if err := rel.attachLog(); err != nil {
			return logProgress{}, err
		}
		rel.beginLog(r.epoch)
	}
	const why = "it has been replaced, given a column, made again, or restored from a backup"
	switch log := rel.progress.value.Log; {
	case from.Log != "" && (log == nil || log.ID != from.Log):
		return logProgress{}, expired("%s %q no longer has the log that was being read: %s", o.Kind, o.Name, why)
	case from.After != nil && (log == nil || *from.After < log.Start):
		return logProgress{}, expired("epoch %d is not in the log of %s %q: either that was before its first durable subscription, or %s", *from.After, o.Kind, o.Name, why)
	case from.After != nil && *from.After > r.epoch:
		return logProgress{}, sqlerr.Invalid("epoch %d has not happened yet", *from.After)
	default:
		return *log, nil
	}
}

// seek goes back from the end of the log to the first entry after an epoch.
func (lr *logReader) seek(log logProgress, after uint64) (failure error) {
	lr.epoch = after
	if after >= log.Last {
		return nil
	}
	first := max(log.First, lr.outbox.Status().Acked+1)
	if first >= lr.next {
		return lr.expired()
	}
	lr.next = first + uint64(sort.Search(int(lr.next-1-first), func(i int) bool {
		e, found, err := lr.read(first + uint64(i))
		if err != nil {
			failure = err
		}
		return found && e.epoch > after
	}))
	switch e, found, err := lr.read(lr.next); {
	case err != nil:
		return err
	case failure == nil && (!found || e.previous > after):
		return lr.expired()
	}
	return failure
}

func (lr *logReader) expired() error {
	return sqlerr.New(sqlerr.SnapshotTooOld, "the changes to %s %q after epoch %d have expired from its log", lr.object.Kind, lr.object.Name, lr.epoch).
		WithHint("Start again from a snapshot. --change-log-size says how much is kept.")
}

func (lr *logReader) ready() bool {
	return lr.untold || lr.life.Err() != nil || lr.outbox.Status().Durable >= lr.next
}

// update waits for the next update. If ctx ends first, it has taken nothing.
func (lr *logReader) update(ctx context.Context) (Update, error) {
	if lr.untold {
		lr.untold = false
		return Update{Epoch: lr.epoch}, nil
	}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(lr.life, cancel)()
	_, _ = lr.outbox.Await(waiting, func(s state.OutboxStatus) bool { return s.Durable >= lr.next }) // it fails only as one of the two contexts ends
	if ctx.Err() != nil {
		return Update{}, ctx.Err()
	}
	if lr.life.Err() != nil { // what comes next may belong to another log
		return Update{}, context.Cause(lr.life)
	}
	e, found, err := lr.read(lr.next)
	switch {
	case err != nil:
		return Update{}, fmt.Errorf("reading the log of %q: %w", lr.object.Name, err)
	case !found:
		return Update{}, lr.expired()
	}
	u := Update{Epoch: e.epoch, Rows: newBatch(lr.object, nil)}
	column.DecodeBatch(u.Rows, e.rows)
	lr.next++
	if e.left == 0 {
		lr.epoch, lr.untold = e.epoch, lr.progress
	}
	return u, nil
}
