package exec

import (
	"sort"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
)

// edge returns the place at which the frame of the row at a place starts or, if
// end is set, before which it ends. Neither falls as the row's place rises.
func (o ordering) edge(b plan.Bound, place int, end bool) int {
	after := 0
	if end {
		after = 1
	}
	switch b.Kind {
	case plan.Unbounded:
		return after * o.len()
	case plan.ByRows:
		return int(min(max(plan.Add(b.Rows, int64(place+after)), 0), int64(o.len())))
	case plan.ByMarker:
		for place > 0 && o.decoded.Columns[b.Key].IsNull(o.at(place)) {
			place--
		}
		return place
	case plan.ByValue:
		key, limit, row := o.decoded.Columns[b.Key], o.decoded.Columns[b.Limit], o.at(place)
		if limit.IsNull(row) {
			break // the frame of a NULL is the other NULLs
		}
		direction := 1
		if o.keys[0].Descending {
			direction = -1
		}
		return o.search(place, func(other int) bool {
			if key.IsNull(other) {
				return !o.keys[0].NullsFirst
			}
			return direction*column.Compare(key, other, limit, row) >= after
		})
	}
	return o.peers(place, end)
}

// peers returns the start or the end of the rows that sort equal to the one at a place.
func (o ordering) peers(place int, end bool) int {
	row := o.at(place)
	return o.search(place, func(other int) bool {
		order := compareRows(o.decoded, o.keys, other, row)
		return order > 0 || order == 0 && !end
	})
}

// search returns the first place whose decoded row satisfies reached, or the
// length. It gallops out from a nearby place.
func (o ordering) search(near int, reached func(row int) bool) int {
	lo, hi := near, near+1
	for step := 1; lo > 0 && reached(o.at(lo)); step *= 2 {
		lo, hi = max(lo-step, 0), lo
	}
	for step := 1; hi < o.len() && !reached(o.at(hi)); step *= 2 {
		lo, hi = hi, min(hi+step, o.len())
	}
	return lo + sort.Search(hi-lo, func(i int) bool { return reached(o.at(lo + i)) })
}

// untouched returns how many rows at the start and at the end of a partition have
// frames that stay within its first head and its last tail rows.
func (o ordering) untouched(f *plan.WindowFunction, head, tail int) (int, int) {
	n := o.len()
	return sort.Search(head, func(place int) bool { return o.edge(f.End, place, true) > head }),
		sort.Search(tail, func(back int) bool { return o.edge(f.Start, n-1-back, false) < n-tail })
}

// top returns the places between which a partition's kept rows lie.
func (o ordering) top(t *plan.Top) (from, to int) {
	n := int64(o.len())
	if t == nil {
		return 0, int(n)
	}
	if from, to = int(min(t.Offset, n)), int(n); t.Count >= 0 {
		to = int(min(plan.Add(t.Count, t.Offset), n))
	}
	if t.Ties && to > from {
		to = o.peers(to-1, true)
	}
	return from, to
}

// session returns the places between which the session of the row at a place lies.
func (o ordering) session(place int, gap int64) (from, to int) {
	for from = place; from > 0 && o.joined(from, gap); {
		from--
	}
	for to = place + 1; to < o.len() && o.joined(to, gap); {
		to++
	}
	return from, to
}

// joined reports whether the row at a place shares a session with the one before.
func (o ordering) joined(place int, gap int64) bool {
	return o.time(place) <= plan.Add(o.time(place-1), gap)
}

func (o ordering) time(place int) int64 { return o.decoded.Columns[o.keys[0].Column].Ints[o.at(place)] }
