// Package generator registers the source "generator", which makes up rows. Each
// is a pure function of the options, the node's name and the row's number, so
// any range can be read again. It is not offered as a Go API.
package generator

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() { connectors.RegisterSource("generator", newSource) }

const (
	maxRows = 1_000_000_000_000
	// chunkRows keeps the values of a chunk in the processor's cache.
	chunkRows = 4096
	// tick is the least time between two looks at the clock once a reader has
	// caught up.
	tick = 10 * time.Millisecond
)

// model is what one kind of generator makes up.
type model interface {
	// series lists the columns on offer.
	series() []series
	// fill computes consecutive rows from number first on. values has a slice
	// for each series, and they are equally long.
	fill(values [][]int64, first int64)
}

// settings are the options that every kind has.
type settings struct {
	seed uint64
	// site is the node's name, or "server".
	site string
	// rows is NoEnd if they never end.
	rows int64
	// rate is the rows for each second of event time.
	rate float64
	// start is the time of row 0.
	start int64
}

// elapsed returns the microseconds from row 0 to a row.
func (s settings) elapsed(row int64) int64 {
	return int64(min(float64(row)*types.MicrosPerSecond/s.rate, 1<<62))
}

type source struct {
	settings
	kind    string
	model   model
	columns []output
	// paced is set if rows become available as time passes from created.
	paced   bool
	created time.Time
}

func newSource(c connectors.Config) (connectors.Source, error) {
	s := &source{kind: c.Options.Choice("kind", "sensors", "sensors"), created: c.Created.Round(0)}
	s.seed = uint64(c.Options.Int("seed", 0, 0, math.MaxInt64))
	s.site = cmp.Or(c.Host.Node, "server")
	s.rows = c.Options.Int("rows", connectors.NoEnd, 0, maxRows)
	s.rate, s.start = 1000, time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	if rate := c.Options.Float("rate", 0, 0.001, 1e9); rate > 0 {
		s.paced, s.rate, s.start = true, rate, c.Created.UnixMicro()
	}
	s.start = options.Parse(c.Options, "start", s.start, "a timestamp before the year 10000, such as '2025-01-01 08:00:00+00'",
		func(text string) (int64, bool) {
			t, err := types.ParseTimestamp([]byte(text), types.Timestamptz, c.Zone)
			return t, err == nil && !types.IsInfinite(t) && t < types.DateOf(10000, 1, 1)*types.MicrosPerDay
		})
	s.model = newSensors(s.settings, c.Options)
	if err := c.Options.Err(); err != nil {
		return nil, err
	}
	if !s.Bounded() && !s.paced {
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, `a generator needs option "rate" or "rows"`).
			WithHint("Give rate = 1000 for an endless stream, or rows = 1000000 for one that ends.")
	}
	var err error
	if s.columns, err = matchColumns(c.Fields, s.model.series(), c.Zone); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *source) Bounded() bool { return s.rows != connectors.NoEnd }

func (s *source) Partitions(context.Context) ([]connectors.Partition, error) {
	return []connectors.Partition{{Name: s.kind, End: s.due()}}, nil
}

// due returns how many rows are available now.
func (s *source) due() int64 {
	if !s.paced {
		return s.rows
	}
	now := time.Since(s.created).Microseconds()
	// The estimate is corrected, so that it agrees with elapsed however each rounds.
	n := max(int64(min(float64(now)*s.rate/types.MicrosPerSecond, 1<<62))-1, 0)
	for n < s.rows && s.elapsed(n) <= now {
		n++
	}
	return min(n, s.rows)
}

func (s *source) Read(ctx context.Context, req connectors.ReadRequest, emit func(*connectors.Chunk) error) error {
	for _, r := range req.Ranges {
		if r.Partition != s.kind {
			return sqlerr.New(sqlerr.UndefinedObject, "the generator has no partition %q", r.Partition)
		}
		if err := s.readRange(ctx, r, req, emit); err != nil {
			return err
		}
	}
	return nil
}

func (s *source) readRange(ctx context.Context, r connectors.Range, req connectors.ReadRequest, emit func(*connectors.Chunk) error) error {
	next, end := r.From.Offset, min(r.Until, s.rows)
	if next >= s.rows {
		return emit(&connectors.Chunk{Partition: s.kind, Batch: req.NewBatch(), Next: r.From, Last: true})
	}
	most := int64(min(max(req.MaxRows, 1), chunkRows))
	offered := s.model.series()
	values := make([][]int64, len(offered))
	for i := range values {
		values[i] = make([]int64, most)
	}
	record := func(row int) connectors.Record {
		position := s.kind + ":" + strconv.FormatInt(next+int64(row), 10)
		return connectors.Record{Position: position, Payload: payload(offered, values, row)}
	}

	for due := s.due(); next < end; {
		if err := ctx.Err(); err != nil {
			return err
		}
		if next >= due {
			s.waitFor(ctx, next)
			due = s.due()
			continue
		}
		n := min(most, due-next, end-next)
		for i := range values {
			values[i] = values[i][:n]
		}
		s.model.fill(values, next)
		batch := req.NewBatch()
		for i, v := range batch.Columns {
			if v != nil {
				s.columns[i].write(v, values[s.columns[i].series])
			}
		}
		batch.Rows = int(n)
		chunk := &connectors.Chunk{
			Partition: s.kind, Batch: batch, Record: record,
			Next: connectors.Position{Offset: next + n}, Last: next+n == s.rows,
		}
		if err := emit(chunk); err != nil {
			return err
		}
		next += n
	}
	return nil
}

// waitFor sleeps until a row is due and the present tick is over. A reader that
// has fallen behind does not sleep at all.
func (s *source) waitFor(ctx context.Context, row int64) {
	early := time.Duration(s.elapsed(row))*time.Microsecond - time.Since(s.created)
	if early <= -tick {
		return
	}
	select {
	case <-ctx.Done():
	case <-time.After(max(early, tick+min(early, 0))):
	}
}
