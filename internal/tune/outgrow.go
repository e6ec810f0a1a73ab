package tune

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/planner/plan"
)

const (
	// DefaultOutgrowAfter is that of a Controller.
	DefaultOutgrowAfter = time.Minute
	// A view that takes less than worthMoving of the loop's time would relieve nobody by leaving.
	worthMoving = 0.1
	// One that is still here is named again after so many times OutgrowAfter.
	askAgain = 10
	// unseenRate is how many times its present rate is assumed to be coming to a view that is behind.
	unseenRate = 2
)

// Outgrowth tells of a view with engine = 'auto' for which the server has lacked room for some time.
type Outgrowth struct {
	View plan.ID
	// Rate is the rows a second that another engine must take, and RowCost the seconds that one costs here.
	Rate, RowCost float64
	Reason        string
}

// Outgrown gives one view at a time, and only to a receiver that is waiting.
func (c *Controller) Outgrown() <-chan Outgrowth { return c.outgrown }

// watchRoom names the heaviest view that may leave, once the server has been full for long, or that view
// has missed its target by its own work. What passes by itself, as a backfill does, counts for nothing.
func (r *round) watchRoom() {
	replacing := slices.ContainsFunc(r.all, func(v *view) bool { return v.object.Successor })
	var due []*view
	for _, v := range r.all {
		cramped := r.busy > usable || v.missed && v.load > heavyLoad
		v.cramped, v.rest = v.cramped+r.span, max(v.rest-r.span, 0)
		if !cramped || replacing || !v.object.AutoEngine || v.object.Job != nil || v.passing {
			v.cramped = 0
		} else if v.cramped >= r.OutgrowAfter && v.rest == 0 && v.load >= worthMoving && v.cost.fitted() {
			due = append(due, v)
		}
	}
	if len(due) == 0 {
		return
	}
	v := slices.MaxFunc(due, func(a, b *view) int { return cmp.Compare(a.load, b.load) })
	o := Outgrowth{View: v.object.ID, Rate: v.rate, RowCost: v.cost.at(v.cost.x) / v.cost.x}
	if v.behind {
		o.Rate *= unseenRate
	}
	o.Reason = fmt.Sprintf("at %v a row it takes %.0f%% of the server's time, which has been short for %v", shown(seconds(o.RowCost)), 100*min(v.load, 1), v.cramped.Round(time.Second))
	select {
	case r.outgrown <- o:
		v.rest = askAgain * r.OutgrowAfter
		for _, other := range r.all {
			other.cramped = 0
		}
	default:
	}
}
