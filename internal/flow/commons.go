package flow

import (
	"cmp"
	"slices"

	"github.com/headwater-sql/headwater/exec"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
)

// commons is what the dataflows share.
//
// The rows that a join keeps of a table or view are stored at a home of their own, apart from the dataflow's
// other state. A new dataflow fills its own. Once it has caught up, it moves to that of an earlier one which
// keeps the same rows, and a home is erased when nobody lives there.
type commons struct {
	exec.Commons
	// stale is set when a dataflow has come, gone or caught up.
	stale bool
	homes durable[[]plan.ID]
}

var homesKey = state.MetaKey("homes")

// findHomes gives a home to each side of a new dataflow's joins that may come to be shared. That takes a relation whose
// history is the same for all who read it.
func (d *dataflow) findHomes(p *plan.Plan) error {
	r := d.runtime
	d.sides = exec.SharableSides(p)
	if d.progress.value.Started || r.uplink != nil || d.object.FromNow {
		return nil
	}
	for _, side := range d.sides {
		rel := d.inputs[side.Input].relation
		if rel == nil || rel.progress.value.Retained != nil || d.progress.value.Homes[side.Side] != 0 {
			continue
		}
		home, err := r.newID(1)
		if err != nil {
			return err
		}
		if d.progress.value.Homes == nil {
			d.progress.value.Homes = map[exec.Side]plan.ID{}
		}
		d.progress.change().Homes[side.Side] = home
		d.inputs[side.Input].progress().Origin = rel.object.Home()
	}
	return nil
}

// share brings the commons up to date. It is called between epochs, before any use of the dataflows' state.
func (r *Runtime) share() {
	c := &r.commons
	if !c.stale {
		return
	}
	var members []exec.Member
	var inhabited []plan.ID
	// Those that read a view before it was replaced may keep rows that it no longer has.
	type kept struct {
		likeness string
		origin   plan.ID
	}
	earliest := map[kept]plan.ID{}
	for _, d := range r.dataflows {
		if d.exec == nil {
			continue
		}
		homes := d.progress.value.Homes
		for _, side := range d.sides {
			if homes[side.Side] == 0 {
				continue
			}
			if read := d.inputs[side.Input].progress(); read.Live {
				rows := kept{side.Likeness, read.Origin}
				earliest[rows] = cmp.Or(earliest[rows], homes[side.Side])
				d.progress.change().Homes[side.Side] = earliest[rows]
			}
			inhabited = append(inhabited, homes[side.Side])
		}
		members = append(members, exec.Member{Dataflow: d.exec, Homes: homes})
	}
	slices.Sort(inhabited)
	if inhabited = slices.Compact(inhabited); !slices.Equal(inhabited, c.homes.value) {
		for _, home := range c.homes.value {
			if _, found := slices.BinarySearch(inhabited, home); !found {
				r.checkpoints.erased = append(r.checkpoints.erased, home)
			}
		}
		*c.homes.change(), r.checkpoints.dirty = inhabited, true
	}
	c.Commons, c.stale = exec.NewCommons(members), false
}
