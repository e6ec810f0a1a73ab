package exec

import (
	"bytes"
	"slices"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
)

// partitions is the state of an over operator: a set of rows for each slot. Their
// order is not stored. It is worked out when first needed, and then kept up.
type partitions struct {
	rowSet
	keys []plan.SortKey
	// decoded has the rows of the sorted partitions, and of some that have gone.
	decoded *column.Batch
	live    int
	sorted  []*sortedRows // by slot
	left    []byte
	right   []byte
}

// sortedRows is one partition in order.
type sortedRows struct {
	// order lists rows of partitions.decoded. One that is present twice is listed twice.
	order []int32
	// pending are the epoch's changes, which order does not show yet.
	pending []rowChange
	// resumes has, for each function that sums up all rows so far, its state after
	// every resumeEvery rows.
	resumes [][][]byte
}

type rowChange struct {
	row    int32
	weight int64
}

func (p *partitions) Resize(slots int) {
	p.rowSet.Resize(slots)
	if p.sorted = resized(p.sorted, slots); slots == 0 {
		p.forgetOrder()
	}
}

// Load forgets the slot's order, which is that of the emptied partition that last had it.
func (p *partitions) Load(slot int32, row, value []byte) error {
	p.sorted[slot] = nil
	return p.rowSet.Load(slot, row, value)
}

func (p *partitions) Size() int {
	return p.rowSet.Size() + p.decoded.Size() + 8*len(p.sorted) + 32*p.live
}

func (p *partitions) forgetOrder() {
	clear(p.sorted[:cap(p.sorted)])
	p.decoded, p.live = p.decoded.NewLike(), 0
}

// tidy starts afresh once most decoded rows have gone. No change may be pending.
func (p *partitions) tidy() {
	if p.decoded.Rows > 2*p.live+1024 {
		p.forgetOrder()
	}
}

// compare orders decoded rows by the sort keys, and equal ones by their bytes, so
// that ties fall the same way however the rows arrived.
func (p *partitions) compare(i, j int32) int {
	if order := compareRows(p.decoded, p.keys, int(i), int(j)); order != 0 || i == j {
		return order
	}
	p.left = column.EncodeRow(p.left[:0], p.decoded.Columns, int(i))
	p.right = column.EncodeRow(p.right[:0], p.decoded.Columns, int(j))
	return bytes.Compare(p.left, p.right)
}

func (p *partitions) decode(row []byte) int32 {
	column.DecodeRow(p.decoded.Columns, row)
	p.decoded.EndRow(1)
	return int32(p.decoded.Rows - 1)
}

// inOrder returns the rows of a slot in order.
func (p *partitions) inOrder(slot int32) *sortedRows {
	if p.sorted[slot] == nil {
		s := new(sortedRows)
		_ = p.each(slot, func(_ int32, row []byte, weight int64) error { // which cannot fail
			s.order = append(s.order, slices.Repeat([]int32{p.decode(row)}, int(weight))...)
			return nil
		})
		slices.SortFunc(s.order, p.compare)
		p.sorted[slot], p.live = s, p.live+len(s.order)
	}
	return p.sorted[slot]
}

// netPending returns a partition's pending changes in order, one for each row.
func (p *partitions) netPending(s *sortedRows) []rowChange {
	slices.SortFunc(s.pending, func(a, b rowChange) int { return p.compare(a.row, b.row) })
	net := s.pending[:0]
	for _, c := range s.pending {
		if n := len(net) - 1; n < 0 || p.compare(net[n].row, c.row) != 0 {
			net = append(net, c)
		} else if net[n].weight += c.weight; net[n].weight == 0 {
			net = net[:n]
		}
	}
	s.pending = nil
	return net
}

// splice is a change to a partition: the rows from one place on were old, and
// their successors now end at another.
type splice struct {
	from, to int
	old      []int32
}

// apply makes the first few of some sorted changes, and returns the others. It
// stops before one that lies more than maxGap rows beyond the last.
func (p *partitions) apply(s *sortedRows, changes []rowChange, maxGap int) (splice, []rowChange) {
	from, _ := slices.BinarySearchFunc(s.order, changes[0].row, p.compare)
	var fresh []int32
	at := from
	for ; len(changes) > 0; changes = changes[1:] {
		c := changes[0]
		gap, _ := slices.BinarySearchFunc(s.order[at:], c.row, p.compare)
		if gap > maxGap {
			break
		}
		fresh, at = append(fresh, s.order[at:at+gap]...), at+gap
		for range c.weight {
			fresh = append(fresh, c.row)
		}
		at += int(max(0, -c.weight))
		p.live += int(c.weight)
	}
	change := splice{from: from, to: from + len(fresh), old: slices.Clone(s.order[from:at])}
	s.order = slices.Replace(s.order, from, at, fresh...)
	s.forgetResumes(from)
	return change, changes
}

func (s *sortedRows) forgetResumes(from int) {
	for f, states := range s.resumes {
		s.resumes[f] = states[:min(len(states), from/resumeEvery)]
	}
}

// remove takes the rows between two places out of a partition for good.
func (p *partitions) remove(slot int32, from, to int) {
	s := p.sorted[slot]
	for _, row := range s.order[from:to] {
		p.left = column.EncodeRow(p.left[:0], p.decoded.Columns, int(row))
		p.add(slot, p.left, -1)
	}
	s.order, p.live = slices.Delete(s.order, from, to), p.live-(to-from)
	s.forgetResumes(from)
}

// ordering is the rows of a partition, as they are or as they were before a splice.
type ordering struct {
	*partitions
	*sortedRows
	undone *splice
}

func (o ordering) len() int {
	if o.undone == nil {
		return len(o.order)
	}
	return len(o.order) - (o.undone.to - o.undone.from) + len(o.undone.old)
}

// at returns the decoded row at a place.
func (o ordering) at(place int) int {
	switch u := o.undone; {
	case u == nil || place < u.from:
		return int(o.order[place])
	case place < u.from+len(u.old):
		return int(u.old[place-u.from])
	default:
		return int(o.order[place-len(u.old)+u.to-u.from])
	}
}
