// Package generator registers the source "generator", which makes up rows. Each
// is a pure function of the options, the node's name and the row's number, so
// any range can be read again. It is not offered as a Go API.
package generator

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() { connectors.RegisterSource("generator", newSource) }

const (
	maxRows       = 1_000_000_000_000
	maxPartitions = 64
)

// model is what one kind of generator makes up.
type model interface {
	// series lists the columns on offer, beyond those that every kind has.
	series() []series
	// fill computes the rows with the given numbers. values has a slice for each
	// series, as long as rows. Calls may be concurrent.
	fill(values [][]int64, rows []int64)
}

// kinds make a model from its own options, and add to the settings what those imply.
var kinds = map[string]func(*settings, *options.Reader) model{
	"sensors":    newSensors,
	"nexmark":    newNexmark,
	"sea":        newSEA,
	"agrawal":    newAgrawal,
	"hyperplane": newHyperplane,
	"rbf":        newRBF,
}

// settings are what a model shares with the source around it.
type settings struct {
	schedule
	// seed decides what all nodes have in common, such as the concept to be learned.
	seed uint64
	// site is the node's name, or "server".
	site  string
	drift drift
	// nulls is the share of measurements that are missing.
	nulls float64
}

// The series that every kind has, before its own.
const (
	ts = iota
	seq
	siteName
	concept
	commonSeries
)

type source struct {
	settings
	kind       string
	partitions int64
	model      model
	offered    []series
	columns    []output
	// measured lists the series that may be NULL. someNull[n] is the chance that any of n+1 of them is.
	measured []int
	someNull []float64
	// latest, if set, returns the source whose model and columns are to be used now.
	latest func() (*source, error)
	memo   []byte
	// undeclared is set if the statement leaves the columns to the generator.
	undeclared bool
}

func newSource(c connectors.Config) (connectors.Source, error) {
	names := append(slices.Sorted(maps.Keys(kinds)), twinKind)
	s := &source{kind: c.Options.Choice("kind", "sensors", names...), memo: c.Memo, undeclared: len(c.Fields) == 0}
	if given := c.Options.String("kind", s.kind); !strings.EqualFold(given, s.kind) {
		// Its options would otherwise be reported as unknown.
		return nil, sqlerr.Invalid(`invalid value %q for option "kind": it must be one of: %s`, given, strings.Join(names, ", "))
	}
	s.readOptions(c)
	if s.kind == twinKind {
		return s.replay(c)
	}
	s.model = kinds[s.kind](&s.settings, c.Options)
	return s, cmp.Or(c.Options.Err(), s.check(), s.offer(c))
}

// Prepare gives a source without columns all that are on offer, or those of a twin's model.
func (s *source) Prepare(context.Context) (connectors.Preparation, error) {
	p, offered := connectors.Preparation{Memo: s.memo}, s.offered
	if s.kind == twinKind {
		offered = offered[commonSeries:]
	}
	if s.undeclared {
		p.Fields = fieldsOf(offered...)
	}
	return p, nil
}

// readOptions reads those that every kind has.
func (s *source) readOptions(c connectors.Config) {
	opts := c.Options
	s.seed = uint64(opts.Int("seed", 0, 0, math.MaxInt64))
	s.site = cmp.Or(c.Host.Node, "server")
	if s.stream = xxh3.HashStringSeed("server", s.seed); opts.Bool("per_node", true) {
		s.stream = xxh3.HashStringSeed(s.site, s.seed)
	}
	s.rows = opts.Int("rows", connectors.NoEnd, 0, maxRows)
	s.partitions = opts.Int("partitions", 1, 1, maxPartitions)
	s.turn, s.keys = everyRow, keys{count: 1}

	rate := opts.Float("rate", 0, 0.001, 1e9)
	s.rate, s.paced, s.created = cmp.Or(rate, 1000), opts.Bool("paced", rate > 0), c.Created.Round(0)
	if s.start = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMicro(); s.paced {
		s.start = c.Created.UnixMicro()
	}
	s.start = options.Parse(opts, "start", s.start, "a timestamp before the year 10000, such as '2025-01-01 08:00:00+00'",
		func(text string) (int64, bool) {
			t, err := types.ParseTimestamp([]byte(text), types.Timestamptz, c.Zone)
			return t, err == nil && !types.IsInfinite(t) && t < types.DateOf(10000, 1, 1)*types.MicrosPerDay
		})

	s.disorder = duration(opts, "disorder", 0, 0)
	s.gaps, s.gapLength = opts.Float("gaps", 0, 0, 0.99), duration(opts, "gap_length", 10*types.MicrosPerSecond, 1)
	s.delay = duration(opts, "label_delay", 0, 0)
	s.nulls = opts.Float("nulls", 0, 0, 1)
}

// duration returns an option in microseconds.
func duration(opts *options.Reader, name string, def, least int64) int64 {
	const longestDays = 366
	return options.Parse(opts, name, def, "a duration of up to 366 days, such as '5 seconds'", func(text string) (int64, bool) {
		span, err := types.ParseSpan([]byte(text))
		micros, fixed := span.Fixed()
		return micros, err == nil && fixed && micros >= least && micros <= longestDays*types.MicrosPerDay
	})
}

func (s *source) check() error {
	if !s.Bounded() && !s.paced {
		return sqlerr.Invalid(`a generator needs option "rate" or "rows"`).
			WithHint("Give rate = 1000 for an endless stream, or rows = 1000000 for one that ends. With paced = false it must end.")
	}
	return s.drift.check()
}

// offer matches the declared columns with the model's.
func (s *source) offer(c connectors.Config) (err error) {
	s.offered = append([]series{
		ts:       {name: "ts", class: instant},
		seq:      {name: "seq", class: number, greatest: max(s.rows-1, 0)},
		siteName: {name: "site", class: label, prefix: s.site},
		concept:  {name: "concept", class: number, scale: 3, greatest: 1000},
	}, s.model.series()...)
	s.measured, s.someNull = nil, nil
	for c, offered := range s.offered {
		if offered.measured {
			s.measured = append(s.measured, c)
			s.someNull = append(s.someNull, -math.Expm1(float64(len(s.measured))*math.Log1p(-s.nulls)))
		}
	}
	s.columns, err = matchColumns(c.Fields, s.offered, c.Zone)
	return err
}

func (s *source) Bounded() bool { return s.rows != connectors.NoEnd }

// fill computes every series of some rows.
func (s *source) fill(values [][]int64, rows []int64) {
	copy(values[seq], rows)
	times, concepts := values[ts][:len(rows)], values[concept][:len(rows)]
	for i, row := range rows {
		times[i], concepts[i] = s.time(row), fixed(s.drift.at(row), 1000)
	}
	s.model.fill(values[commonSeries:], rows)
	if s.nulls > 0 {
		s.blank(values, rows)
	}
}

// blank makes some measurements NULL. It draws how many of a row's to pass over, so most rows take one draw.
func (s *source) blank(values [][]int64, rows []int64) {
	for i, row := range rows {
		dice := diceFor(s.stream^saltNulls, row)
		for rest := s.measured; len(rest) > 0; rest = rest[1:] {
			chance := dice.uniform()
			if chance >= s.someNull[len(rest)-1] {
				break
			}
			for n := 0; chance >= s.someNull[n]; n++ {
				rest = rest[1:]
			}
			values[rest[0]][i] = null
		}
	}
}
