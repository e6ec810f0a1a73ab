package flow

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// reason is why a row became a dead letter.
type reason string

const (
	malformed reason = "malformed"
	late      reason = "late"
	future    reason = "future"
	failed    reason = "error"
)

// letter is a row of hw.dead_letters.
type letter struct {
	source *catalog.Object
	connectors.Record
	reason reason
	detail string
}

func (w *work) deadLetters() *column.Batch {
	if w.letters == nil {
		w.letters = newBatch(catalog.DeadLetters, nil)
	}
	return w.letters
}

// discreet returns a letter without its record's values, if those must stay on their node.
func (l letter) discreet() letter {
	if l.source.Resident {
		l.Payload, l.detail = nil, "withheld, since the source has residency = 'edge'"
	}
	return l
}

func (r *Runtime) appendLetter(b *column.Batch, l letter) {
	r.appendNamedLetter(b, r.catalog.Label(l.source), l)
}

// appendNamedLetter may be called outside the loop.
func (r *Runtime) appendNamedLetter(b *column.Batch, name string, l letter) {
	l = l.discreet()
	for i, text := range [...]string{name, l.Position, string(l.reason), l.detail, string(l.Payload)} {
		b.Columns[i].AppendBytes(printable([]byte(text)))
	}
	b.Columns[5].AppendInt(time.Now().UnixMicro())
	if node := r.config.Host.Node; node != "" {
		b.Columns[6].AppendString(node)
	} else {
		b.Columns[6].AppendNull()
	}
	b.EndRow(1)
}

// printable returns bytes as valid text. Those that text cannot hold are written \xNN.
func printable(raw []byte) []byte {
	if types.CheckText(raw) == nil {
		return raw
	}
	var text []byte
	for _, char := range bytes.Split(raw, nil) {
		if types.CheckText(char) == nil {
			text = append(text, char...)
		} else {
			text = fmt.Appendf(text, `\x%02x`, char[0])
		}
	}
	return text
}

// rowAsRecord stands in for the original of a row that arrived as no text.
func rowAsRecord(position string, fields []types.Field, b *column.Batch, row int) connectors.Record {
	return connectors.Record{Position: position, Payload: format.RowAsJSON(fields, b, row)}
}

// judge decides, row by row, which rows of one partition are on time.
type judge struct {
	*catalog.EventTime
	// arrival is the time at which the rows arrived.
	arrival   int64
	watermark int64
}

// admit reports whether a row is on time, and if so lets it move the watermark.
func (j *judge) admit(times *column.Vector, row int) bool {
	return j.admitUpTo(times, row, row+1) > row
}

// admitUpTo admits rows from one up to another, and returns the first that it has not admitted.
func (j *judge) admitUpTo(times *column.Vector, from, to int) int {
	horizon, nulls := plan.Add(j.arrival, j.MaxFuture), times.MayHaveNulls()
	// A time below oldest would overflow when the delay is taken off, and moves no watermark.
	watermark, delay, oldest := j.watermark, j.Delay, plan.Beginning+j.Delay
	row := from
	for _, t := range times.Ints[from:to] {
		if t < watermark || t > horizon || t == plan.Beginning || nulls && times.IsNull(row) {
			break
		}
		watermark, row = max(watermark, max(t, oldest)-delay), row+1
	}
	j.watermark = watermark
	return row
}

// explain says why admit has just refused a row.
func (j *judge) explain(name string, times *column.Vector, row int) (reason, string) {
	text := func(t int64) []byte { return types.AppendTimestamp(nil, t, times.Type.Kind, time.UTC) }
	switch t := times.Ints[row]; {
	case times.IsNull(row):
		return malformed, fmt.Sprintf("column %q holds the event time, and has no value", name)
	case t == plan.Beginning:
		return malformed, fmt.Sprintf("column %q holds the event time, and is not finite", name)
	case t < j.watermark:
		return late, fmt.Sprintf("%s %s is below the watermark %s", name, text(t), text(j.watermark))
	default:
		return future, fmt.Sprintf("%s %s is more than max_future ahead of its arrival at %s", name, text(t), text(j.arrival))
	}
}

// sift returns the rows of b that are on time, and passes the others to reject.
func (j *judge) sift(o *catalog.Object, b *column.Batch, reject func(row int, why reason, detail string)) *column.Batch {
	times, name := b.Columns[j.Column], o.Fields[j.Column].Name
	kept, from := b, 0
	for row := j.admitUpTo(times, 0, b.Rows); row < b.Rows; row = j.admitUpTo(times, row+1, b.Rows) {
		if kept == b {
			kept = b.NewLike()
		}
		kept.AppendRange(b, from, row)
		from = row + 1
		why, detail := j.explain(name, times, row)
		reject(row, why, detail)
	}
	if kept != b {
		kept.AppendRange(b, from, b.Rows)
	}
	return kept
}

// DefaultDeadLetterBytes is the default of Config.DeadLetterBytes.
const DefaultDeadLetterBytes = 256 << 20

// forgetOldest takes away the oldest rows of a journal, while they are more than may be kept. It reports
// whether it left some for later.
func (r *Runtime) forgetOldest(journal *catalog.Object, keep int64) (more bool, err error) {
	rel := r.relations[journal.ID]
	excess, past := rel.progress.value.Bytes-keep, rel.progress.value.Retained
	if excess <= 0 {
		return false, nil
	}
	var changes []state.Change
	size := int64(0)
	err = rel.each(column.EncodeInt(nil, past.Rows), func(c state.Change) bool {
		changes, size = append(changes, state.Change{Row: slices.Clone(c.Row), Weight: -c.Weight}), size+int64(len(c.Row))
		return size < min(excess, mostForgottenBytes)
	})
	if err != nil {
		return false, err
	}
	if r.epoch, err = r.epochs.Take(1); err == nil {
		past.Rows += int64(len(changes))
		rel.store(changes)
	}
	return size < excess && len(changes) > 0, err
}
