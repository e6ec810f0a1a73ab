// Package headwater registers the source "headwater", which follows a table or view of
// another Headwater through a durable subscription. It is not offered as a Go API.
//
// The source has one partition. Its offset is the first upstream epoch that it lacks, or 0 before
// the snapshot. A chunk is one whole epoch, however many rows that has.
package headwater

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/pgdial"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() { connectors.RegisterSource("headwater", newSource) }

const (
	partition   = "log"
	listTimeout = time.Minute
	// mostEpochBytes bounds an epoch or the snapshot, which is gathered in memory.
	mostEpochBytes = 1 << 30
)

type source struct {
	server           pgdial.Server
	schema, relation string
	fields           []types.Field
	memo             memo
}

// memo ties a source to one log of one relation, whatever comes to have its name or address.
// Columns keep their places for as long as a log lasts.
type memo struct {
	Log string
	// Columns has, for each of the source's, its place in the relation.
	Columns []int
}

func newSource(c connectors.Config) (connectors.Source, error) {
	s := &source{relation: c.Options.Required("relation"), schema: c.Options.String("schema", "public"), fields: c.Fields}
	var serverErr error
	s.server, serverErr = pgdial.Read(c.Options, pgdial.Server{Port: 5454, Database: "headwater"})
	switch err := cmp.Or(c.Options.Err(), serverErr); {
	case err != nil:
		return nil, err
	case s.relation == "" || s.schema == "" || strings.ContainsRune(s.relation+s.schema, 0):
		return nil, sqlerr.Invalid(`the options "relation" and "schema" must be names`)
	case len(c.Key) > 0:
		return nil, sqlerr.Unsupported("a PRIMARY KEY on a headwater source", "Leave it out: the source is told of every row that goes. CREATE INDEX makes look-ups fast.")
	case c.Memo == nil:
		return s, nil
	}
	if err := json.Unmarshal(c.Memo, &s.memo); err != nil {
		return nil, err
	}
	if len(s.memo.Columns) != len(s.fields) {
		return nil, sqlerr.Unsupported("adding a column to a headwater source", "Create the source again.")
	}
	return s, nil
}

func (*source) Bounded() bool { return false }

func (s *source) Prepare(ctx context.Context) (connectors.Preparation, error) {
	found := connectors.Preparation{Changes: true}
	sub, err := s.present(ctx)
	if err != nil {
		return found, s.explain(ctx, err)
	}
	m, wanted := memo{Log: sub.log}, s.fields
	if len(wanted) == 0 {
		found.Fields, wanted = sub.fields, sub.fields
	}
	for _, f := range wanted {
		at := slices.IndexFunc(sub.fields, func(theirs types.Field) bool { return theirs.Name == f.Name })
		if at < 0 {
			return found, sqlerr.New(sqlerr.UndefinedColumn, "%s has no column %q", s, f.Name).WithHint("Leave out the list of columns to take them all.")
		}
		switch theirs := sub.fields[at].Type; {
		case theirs.Kind == types.Unknown || theirs.Kind == types.Record:
			return found, sqlerr.Unsupported(fmt.Sprintf("following the type of column %q", f.Name), "List the other columns.")
		case f.Type != theirs && f.Type != theirs.Kind.Type():
			return found, sqlerr.New(sqlerr.DatatypeMismatch, "column %q is of type %s in %s, not %s", f.Name, theirs, s, f.Type).
				WithHint("Declare it so, and cast it in a view.")
		}
		m.Columns = append(m.Columns, at)
	}
	found.Memo, err = json.Marshal(m)
	return found, err
}

func (s *source) String() string {
	return fmt.Sprintf("%s.%s of the Headwater at %s", s.schema, s.relation, s.server.Address())
}

// present returns a closed subscription that has read where the log now ends.
func (s *source) present(ctx context.Context) (*subscription, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	sub, err := s.subscribe(ctx, "snapshot = false")
	if err != nil {
		return nil, err
	}
	defer sub.close()
	return sub, sub.readEpoch(func(int64, [][]byte) error { return errProtocol })
}

func (s *source) Partitions(ctx context.Context) ([]connectors.Partition, error) {
	sub, err := s.present(ctx)
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	return []connectors.Partition{{Name: partition, End: sub.epoch + 1}}, nil
}

func (s *source) Read(ctx context.Context, req connectors.ReadRequest, emit func(*connectors.Chunk) error) error {
	if len(req.Ranges) == 0 {
		return nil
	}
	at, start := req.Ranges[0].From.Offset, "snapshot = true"
	if at > 0 {
		start = fmt.Sprint("after = ", at-1)
	}
	sub, err := s.subscribe(ctx, start)
	if err != nil {
		return s.explain(ctx, err)
	}
	defer sub.close()
	if slices.ContainsFunc(s.memo.Columns, func(c int) bool { return c >= len(sub.fields) }) {
		return s.explain(ctx, errProtocol)
	}
	for at < req.Ranges[0].Until {
		b := req.NewBatch()
		if err := sub.readEpoch(func(weight int64, values [][]byte) error { return s.appendRow(b, weight, values) }); err != nil {
			return s.explain(ctx, err)
		}
		if sub.epoch < at {
			continue // the subscription has only said where it begins
		}
		at = sub.epoch + 1
		record := func(int) connectors.Record { return connectors.Record{Position: fmt.Sprint("epoch ", sub.epoch)} }
		if err := emit(&connectors.Chunk{Partition: partition, Batch: b, Record: record, Next: connectors.Position{Offset: at}}); err != nil {
			return err
		}
	}
	return nil
}

// appendRow cannot make a dead letter of a bad row: the copy would be wrong from then on.
func (s *source) appendRow(b *column.Batch, weight int64, values [][]byte) error {
	for c, v := range b.Columns {
		switch text := values[s.memo.Columns[c]]; {
		case v == nil:
		case text == nil:
			v.AppendNull()
		default:
			if err := v.AppendText(text, time.UTC); err != nil {
				return connectors.Stop(sqlerr.New(sqlerr.BadFileFormat, "cannot follow %s: column %q: %v", s, s.fields[c].Name, err))
			}
		}
	}
	b.EndRow(weight)
	if b.Size() > mostEpochBytes {
		return connectors.Stop(sqlerr.New(sqlerr.ProgramLimitExceeded, "cannot follow %s: its snapshot or one epoch is over %d MiB", s, mostEpochBytes>>20).
			WithHint("Follow fewer columns, or a smaller view."))
	}
	return nil
}

// explain names the origin in an error, and stops the source if its place there is gone.
func (s *source) explain(ctx context.Context, err error) error {
	err = pgdial.Explain(ctx, "follow "+s.String(), err)
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && s.memo.Log != "" {
		switch e.Code {
		case sqlerr.SnapshotTooOld:
			return connectors.Stop(e.WithHint("Drop the source and create it again, which takes a new snapshot."))
		case sqlerr.UndefinedTable:
			return connectors.Stop(e.WithHint("If it was only renamed, give it its name back and run ALTER SOURCE ... RESUME. Otherwise create the source again."))
		}
	}
	return err
}
