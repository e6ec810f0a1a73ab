package exec

import (
	"maps"
	"slices"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
)

// Side names one side of one join of a plan.
type Side int

func sideOf(node, side int) Side { return Side(2*node + side) }

// SharableSide is a side of a join whose kept rows follow from one input's rows alone.
type SharableSide struct {
	Side  Side
	Input int
	// Likeness is the same for sides that keep the same rows, once both have had all of the relation.
	Likeness string
}

// keptSide is what decides which of its rows a side keeps, and how.
type keptSide struct {
	Keys       []int
	NullsMatch int
	Retracts   bool
}

// SharableSides lists those of a plan. A side whose rows expire, or count their matches, depends on the other side too.
func SharableSides(p *plan.Plan) (sides []SharableSide) {
	for at, n := range p.Nodes {
		if n.Join == nil || n.Join.Final {
			continue
		}
		for i, side := range n.Join.Sides {
			if chain := chainTo(p, n.From[i]); chain != nil && side.Expiry == nil && !countsMatches(n.Join, i) {
				text := likeness(p, chain, keptSide{side.Keys, n.Join.NullsMatch, side.Retracts})
				sides = append(sides, SharableSide{sideOf(at, i), p.Nodes[chain[0]].Read.Input, text})
			}
		}
	}
	return sides
}

// sharedRows is the rows that several joins keep in one place. They stay as they are during an epoch, in which
// each join keeps the changes aside, and probes both. Afterwards one join's changes are added for all.
type sharedRows struct{ users []sideUse }

type sideUse struct {
	*Dataflow
	side Side
}

func (u sideUse) in(w *worker) (*join, *joinSide) {
	j := w.sites[u.side/2].op.(*join)
	return j, &j.sides[u.side%2]
}

func shareRows(members []Member) (shared []*sharedRows) {
	byHome := map[plan.ID]*sharedRows{}
	for _, m := range members {
		for _, side := range slices.Sorted(maps.Keys(m.Homes)) {
			home := m.Homes[side]
			if byHome[home] == nil {
				byHome[home] = new(sharedRows)
			}
			byHome[home].users = append(byHome[home].users, sideUse{m.Dataflow, side})
		}
	}
	for _, rows := range byHome {
		if rows.link(); len(rows.users) > 1 {
			shared = append(shared, rows)
		}
	}
	return shared
}

// link gives every user the first one's rows. Only that one lists them among its caches.
func (r *sharedRows) link() {
	for n, user := range r.users {
		user.sound = false // no Settle has cleared it, if the dataflow shared nothing before
		for i, w := range user.workers {
			_, first := r.users[0].in(r.users[0].workers[i])
			j, side := user.in(w)
			side.rows, side.aside = first.rows, nil
			if j.caches[user.side%2] = side.rows; len(r.users) > 1 {
				side.aside = state.InMemory(w.share, side.newLists)
			}
			if n > 0 {
				j.caches[user.side%2] = side.aside
			}
		}
	}
}

func (r *sharedRows) settle() error {
	added := false
	for _, user := range r.users {
		for _, w := range user.workers {
			_, side := user.in(w)
			for _, changes := range side.aside.All() {
				if !added && user.sound {
					if err := addAll(side.rows.At(0), changes); err != nil {
						return err
					}
				}
			}
			side.aside.Expire(1)
		}
		added = added || user.sound
	}
	return nil
}

func addAll(to, changes *joinTable) error {
	return changes.Each(func(from int32) error {
		key := changes.Key(from)
		slot, err := to.Modify(key, state.Hash(key))
		for e := changes.Contents.first(from); e != 0 && err == nil; {
			row, weight, next := changes.Contents.entry(e)
			to.Contents.add(slot, row, weight)
			e = next
		}
		return err
	})
}
