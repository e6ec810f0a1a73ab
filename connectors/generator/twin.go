package generator

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/ml"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// twin makes up rows from a model that has learned real ones. The planner finds that model by
// the options, and leaves its release in the source's memo.
type twin struct {
	stream uint64
	model  *ml.Model
	// follows is set if later models take this one's place.
	follows bool
}

const twinKind = "twin"

// replay completes a source of that kind.
func (s *source) replay(c connectors.Config) (connectors.Source, error) {
	c.Options.Required("model")
	c.Options.Lookup("key")
	c.Options.Bool("refresh", false)
	m := &twin{stream: s.stream, follows: c.Options.Bool("follow", false)}
	if err := cmp.Or(c.Options.Err(), s.check()); err != nil {
		return nil, err
	}
	var err error
	if m.model, err = ml.Decode(c.Memo); err != nil {
		return nil, sqlerr.Invalid("the generator has no model to replay: %v", err)
	}
	if s.model = m; m.follows {
		return newFollower(s, c), s.offer(c)
	}
	return s, s.offer(c)
}

// series takes the bounds of a number from its type. Any others would tell of the real rows.
func (m *twin) series() []series {
	var all []series
	for i, f := range m.model.Spec().Features {
		s := series{name: f.Name, class: float, kind: f.Type.Kind, measured: true}
		switch {
		case f.Categorical:
			names := m.model.Categories(i)
			s.class, s.kind = spelled, types.Text
			s.spell = func(dst []byte, x int64) []byte { return append(dst, names[x]...) }
			for _, name := range names {
				s.greatest = max(s.greatest, int64(utf8.RuneCountInString(name)))
			}
			if m.follows {
				s.greatest = ml.MaxNameBytes
			}
		case s.kind == types.Bool:
			s.class = flag
		case s.kind.IsInteger():
			s.class, s.least, s.greatest = number, -types.MaxInt(s.kind), types.MaxInt(s.kind)
		case s.kind != types.Float4:
			s.kind = types.Float8
		}
		all = append(all, s)
	}
	return all
}

func (m *twin) fill(values [][]int64, rows []int64) {
	var dice random
	r, features := rand.New(&dice), m.model.Spec().Features
	x := make([]float64, len(features))
	for i, row := range rows {
		dice = diceFor(m.stream, row)
		m.model.Sample(r, m.stream+uint64(row), x)
		for j := range features {
			values[j][i] = encode(&features[j], x[j])
		}
	}
}

// encode returns a feature's value as its series holds it.
func encode(f *ml.Feature, x float64) int64 {
	switch kind := f.Type.Kind; {
	case math.IsNaN(x):
		return null
	case f.Categorical:
		return int64(x)
	case kind == types.Bool:
		return flagOf(x >= 0.5)
	case kind.IsInteger():
		limit := min(float64(types.MaxInt(kind)), 1<<63-1024) // the greatest float64 that is an int64
		return int64(min(max(math.Round(x), -limit), limit))
	case x == 0: // -0 has the bits of null
		return 0
	default:
		return int64(math.Float64bits(x))
	}
}

// followEvery is how long a follower uses one state of its model.
const followEvery = 2 * time.Second

// follower is a twin's source that keeps up with the model, and so cannot be read again.
type follower struct {
	*source
	config connectors.Config

	mu      sync.Mutex
	current *source
	checked time.Time
}

func newFollower(s *source, c connectors.Config) *follower {
	f := &follower{source: s, config: c, current: s}
	s.latest = f.latest
	return f
}

func (*follower) Fleeting() {}

func (*follower) Acknowledge(context.Context, map[string]connectors.Position) error { return nil }

// latest returns a source like the first, with the newest model that has learned enough.
func (f *follower) latest() (*source, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.config.Model == nil || time.Since(f.checked) < followEvery {
		return f.current, nil
	}
	model, err := f.config.Model()
	if err != nil {
		return nil, err
	}
	if used := f.current.model.(*twin); model != nil && model.Ready() && model.Rows() != used.model.Rows() {
		next := *f.source
		next.model = &twin{stream: used.stream, model: model.Release(), follows: true}
		if err := next.offer(f.config); err != nil {
			return nil, err
		}
		f.current = &next
	}
	f.checked = time.Now()
	return f.current, nil
}
