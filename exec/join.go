package exec

import (
	"cmp"
	"math"
	"slices"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// join is a symmetric hash join. A change to one side is paired with the rows
// kept of the other, and then kept itself; a pair's weight is the product of its
// rows' weights. Equi, window and interval joins differ only in which slices of
// the other side a row can reach, and in when slices expire. Pairing is in
// join_probe.go, and what outer, semi and anti joins add is in join_outer.go.
type join struct {
	*site
	spec  *plan.Join
	sides [2]joinSide
	// condition decides which pairs match, and then makes the result.
	condition, then *mapper

	prober
	// homes has, for each row of the pushed batch, the table that is to keep it.
	homes []*joinTable
	slots memo[int32]
	rows  column.Encoded
	matchCounts
	// passing holds the rows of a look-up until the other side has had all its changes.
	passing buffer
}

type joinTable = state.Table[rowLists]

type joinSide struct {
	plan.JoinSide
	rows *state.Slices[rowLists]
	// aside is set if rows are shared with other joins, and has the epoch's changes to them.
	aside *state.Slices[rowLists]
	// counted is set if the side's rows know how many matches they have.
	counted bool
	// retained is set if the rows are for every round of a recursion.
	retained bool
	// from and to are this side's columns in a pair.
	from, to int
	// keys are those of the side's pushed batch, and decoded is room for its kept rows.
	keys    keyList
	decoded *column.Batch
	// horizon is the time below which rows had expired after the last epoch.
	horizon int64
}

func newJoin(s *site) (_ *join, err error) {
	spec, split := s.node.Join, len(s.inputFields(0))
	fields := slices.Concat(s.inputFields(0), s.inputFields(1))
	j := &join{site: s, spec: spec, prober: prober{pairs: column.NewBatch(types.Of(fields))}}
	for i, span := range [2][2]int{{0, split}, {split, len(fields)}} {
		side := &j.sides[i]
		*side = joinSide{JoinSide: spec.Sides[i], from: span[0], to: span[1], horizon: plan.Beginning}
		side.decoded = column.NewBatch(types.Of(s.inputFields(i)))
		side.counted = countsMatches(spec, i)
		side.rows, err = openState(s, i, side.newLists)
		if err != nil {
			return nil, err
		}
	}
	if j.condition, err = newMap(s, &plan.Map{Filters: spec.Conditions}, fields); err != nil {
		return nil, err
	}
	if spec.Mark {
		fields = append(fields[:split:split], types.Field{Name: "exists", Type: types.Bool.Type()})
	}
	j.lone.rows = column.NewBatch(types.Of(fields))
	j.then, err = newMap(s, &spec.Then, fields)
	return j, err
}

func countsMatches(spec *plan.Join, side int) bool {
	return spec.Sides[side].Outer || spec.Mark && side == 0
}

func (s *joinSide) newLists() rowLists {
	if s.Retracts || s.counted {
		return new(rowSet)
	}
	return new(rowLog)
}

// slice returns the slice that holds a time.
func (s *joinSide) slice(time int64) int64 {
	if s.Expiry == nil {
		return 0
	}
	return plan.Floor(time, s.SliceWidth, 0)
}

// route is where the rows of one slice go: the table that keeps them, and the
// tables of the other side that they can reach.
type route struct {
	from, until int64
	home        *joinTable
	reachable   []*joinTable
}

func (j *join) route(side int, time int64) route {
	own, other := &j.sides[side], &j.sides[1-side]
	r := route{from: math.MinInt64, until: math.MaxInt64, home: cmp.Or(own.aside, own.rows).At(own.slice(time)), reachable: other.rows.All()}
	if other.aside != nil {
		r.reachable = slices.Concat(r.reachable, other.aside.All())
	}
	if own.Expiry != nil {
		r.from, r.until = r.home.Slice, plan.Add(r.home.Slice, own.SliceWidth)
	}
	if reach := j.spec.Reach; reach != nil {
		lo, hi := reach.Lo, reach.Hi
		if side == 1 {
			lo, hi = -hi, -lo
		}
		r.reachable = other.rows.Between(other.slice(plan.Add(r.from, lo)), other.slice(plan.Add(r.until-1, hi)))
	}
	return r
}

func (j *join) push(side int, b *column.Batch) error {
	if j.sides[side].Passing {
		return j.keep(&j.passing, b, nil)
	}
	return j.pair(side, b)
}

func (j *join) pair(side int, b *column.Batch) error {
	own := &j.sides[side]
	own.keys.fill(b, own.Keys)
	j.homes, j.matches = resized(scratch.Emptied(j.homes), b.Rows), resized(scratch.Emptied(j.matches), b.Rows)
	j.beginProbing(side, b)
	nulls := own.keys.mayHaveNulls(j.spec.NullsMatch)
	var r route
	for i := range b.Rows {
		if nulls && own.keys.hasNull(i, j.spec.NullsMatch) {
			continue
		}
		time := int64(0)
		if own.Expiry != nil {
			time = b.Columns[own.Expiry.Time].Ints[i]
		}
		if time < r.from || time >= r.until {
			r = j.route(side, time)
			j.spans.forget()
		}
		if !own.Passing {
			j.homes[i] = r.home
		}
		if err := j.probe(side, b, i, r.reachable); err != nil {
			return err
		}
	}
	if err := j.sendPairs(side, b); err != nil {
		return err
	}
	if j.saveMatches(); own.Passing && !own.counted {
		return nil
	}
	j.rows.Reset()
	j.rows.AddRows(b.Columns, 0, b.Rows)
	if r.home != nil {
		r.home.Warm(own.keys.hashes) // most of a batch shares a slice
	}
	return j.keepRows(side, b)
}

// keepRows adds those of b, which j.rows has encoded, to their homes.
func (j *join) keepRows(side int, b *column.Batch) (err error) {
	own := &j.sides[side]
	j.slots.start(&own.keys)
	var last *joinTable
	for i, home := range j.homes {
		row := j.rows.Row(i)
		if own.counted && (home == nil || !j.spec.Final) {
			if err := j.sendLone(side, row, j.matches[i], b.Weight(i)); err != nil {
				return err
			}
		}
		if home == nil {
			continue // its key is NULL or it is passing, so no later row will match it
		}
		if home != last {
			last = home
			j.slots.forget()
		}
		slot, known := j.slots.get(own.keys.numbers[i])
		if !known {
			if slot, err = home.Modify(own.keys.key(i), own.keys.hashes[i]); err != nil {
				return err
			}
			j.slots.set(own.keys.numbers[i], slot)
		}
		if own.counted {
			home.Contents.(*rowSet).addMatched(slot, row, b.Weight(i), j.matches[i])
		} else {
			home.Contents.add(slot, row, b.Weight(i))
		}
	}
	return nil
}

func (j *join) finish() error {
	for i := range j.sides {
		side := &j.sides[i]
		if side.retained {
			continue
		}
		if side.Passing {
			for _, b := range j.passing.batches() {
				if err := j.pair(i, b); err != nil {
					return err
				}
			}
			j.passing.reset()
		}
		horizon := j.read(nil)
		if side.Expiry != nil {
			side.horizon = j.read(side.Expiry.Clock)
			horizon = side.slice(side.horizon)
		}
		if side.counted && j.spec.Final {
			if err := j.sendExpired(i, horizon); err != nil {
				return err
			}
		}
		side.rows.Expire(horizon)
	}
	return j.drainLone()
}
