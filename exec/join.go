package exec

import (
	"math"
	"slices"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// join is a symmetric hash join. A change to one side is paired with the rows
// kept of the other, and then kept itself; a pair's weight is the product of its
// rows' weights. Equi, window and interval joins differ only in which slices of
// the other side a row can reach, and in when slices expire.
type join struct {
	*site
	sides [2]joinSide
	then  *mapper

	keys keyList
	row  []byte
	// probes has, for each pair found, the row of the pushed batch.
	probes []int32
	pairs  *column.Batch
}

type joinSide struct {
	plan.JoinSide
	rows *state.Slices[rowLists]
	// columns is this side's part of join.pairs.
	columns []*column.Vector
	// horizon is the time below which rows had expired after the last epoch.
	horizon int64
}

func newJoin(s *site) (*join, error) {
	spec := s.node.Join
	fields := slices.Concat(s.inputFields(0), s.inputFields(1))
	j := &join{site: s, pairs: column.NewBatch(types.Of(fields))}
	split := len(s.inputFields(0))
	for i, columns := range [2][]*column.Vector{j.pairs.Columns[:split], j.pairs.Columns[split:]} {
		rows, err := openState(s, i, func() rowLists {
			if spec.Sides[i].Retracts {
				return new(rowSet)
			}
			return new(rowLog)
		})
		if err != nil {
			return nil, err
		}
		j.sides[i] = joinSide{JoinSide: spec.Sides[i], rows: rows, columns: columns, horizon: plan.Beginning}
	}
	var err error
	j.then, err = newMap(s, &spec.Then, fields)
	return j, err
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
	home        *state.Table[rowLists]
	reachable   []*state.Table[rowLists]
}

func (j *join) route(side int, time int64) route {
	own, other := &j.sides[side], &j.sides[1-side]
	r := route{from: math.MinInt64, until: math.MaxInt64, home: own.rows.At(own.slice(time)), reachable: other.rows.All()}
	if own.Expiry != nil {
		r.from, r.until = r.home.Slice, plan.Add(r.home.Slice, own.SliceWidth)
	}
	if reach := j.node.Join.Reach; reach != nil {
		lo, hi := reach.Lo, reach.Hi
		if side == 1 {
			lo, hi = -hi, -lo
		}
		r.reachable = other.rows.Between(other.slice(plan.Add(r.from, lo)), other.slice(plan.Add(r.until-1, hi)))
	}
	return r
}

func (j *join) push(side int, b *column.Batch) error {
	own := &j.sides[side]
	j.keys.fill(b, own.Keys)
	var r route
	for i, hash := range j.keys.hashes {
		if j.keys.hasNull(i) {
			continue
		}
		time := int64(0)
		if own.Expiry != nil {
			time = b.Columns[own.Expiry.Time].Ints[i]
		}
		if time < r.from || time >= r.until {
			first := r.home == nil
			if r = j.route(side, time); first { // most of a batch shares a slice
				r.home.Warm(j.keys.hashes)
			}
		}
		for _, table := range r.reachable {
			if err := j.probe(side, b, i, table); err != nil {
				return err
			}
		}
		slot, err := r.home.Modify(j.keys.key(i), hash)
		if err != nil {
			return err
		}
		j.row = column.EncodeRow(j.row[:0], b.Columns, i)
		r.home.Contents.add(slot, j.row, b.Weight(i))
	}
	return j.sendPairs(side, b)
}

// probe pairs row i of b with the rows of a table that have its key.
func (j *join) probe(side int, b *column.Batch, i int, table *state.Table[rowLists]) error {
	slot, found, err := table.Find(j.keys.key(i), j.keys.hashes[i])
	if !found {
		return err
	}
	other := &j.sides[1-side]
	for e := table.Contents.first(slot); e != 0; {
		row, weight, next := table.Contents.entry(e)
		if e = next; weight == 0 {
			continue
		}
		column.DecodeRow(other.columns, row)
		if other.Expiry != nil && other.columns[other.Expiry.Time].Ints[j.pairs.Rows] < other.horizon {
			// The row has expired, though its slice lives on.
			for _, v := range other.columns {
				v.Truncate(j.pairs.Rows)
			}
			continue
		}
		j.probes = append(j.probes, int32(i))
		if j.pairs.EndRow(weight * b.Weight(i)); j.pairs.Rows >= j.flow.config.BatchRows {
			if err := j.sendPairs(side, b); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *join) sendPairs(side int, b *column.Batch) error {
	if j.pairs.Rows == 0 {
		return nil
	}
	if err := j.flow.ctx.Err(); err != nil {
		return err
	}
	for c, v := range j.sides[side].columns {
		v.AppendRows(b.Columns[c], j.probes)
	}
	j.probes = j.probes[:0]
	defer j.pairs.Reset()
	return j.then.push(0, j.pairs)
}

func (j *join) finish() error {
	for i := range j.sides {
		if side := &j.sides[i]; side.Expiry != nil {
			side.horizon = j.read(side.Expiry.Clock)
			side.rows.Expire(side.slice(side.horizon))
		}
	}
	return nil
}
