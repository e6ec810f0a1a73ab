package exec

import (
	"slices"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
)

// sharedPanes is a partial aggregate that several dataflows have. In each epoch the first to run it lends
// the results, and others with the same input leave out the operators that would give them again.
// Nothing outlasts the epoch, so nothing durable depends on who shares.
type sharedPanes struct {
	// input is the batches from which the results were made, once they are whole.
	input []*column.Batch
	// results has each worker's, and counts the rows that each operator of the chain gave there.
	results []buffer
	counts  [][]int64
}

// paneUse is one dataflow's part in that.
type paneUse struct {
	*sharedPanes
	// chain ends with the partial aggregate.
	chain          []int
	lends, borrows bool
}

func sharePanes(members []Member) (shared []*sharedPanes) {
	alike := map[string][]*paneUse{}
	for _, m := range members {
		m.panes = nil
		for at, n := range m.plan.Nodes {
			if chain := paneChain(m.plan, at); chain != nil {
				use, text := &paneUse{chain: append(chain, at)}, likeness(m.plan, chain, n.Partial.Grouping)
				m.panes, alike[text] = append(m.panes, use), append(alike[text], use)
			}
		}
	}
	for _, uses := range alike {
		if len(uses) > 1 {
			workers := len(members[0].workers)
			panes := &sharedPanes{results: make([]buffer, workers), counts: make([][]int64, workers)}
			for _, use := range uses {
				use.sharedPanes = panes
			}
			shared = append(shared, panes)
		}
	}
	for _, m := range members {
		m.panes = slices.DeleteFunc(m.panes, func(use *paneUse) bool { return use.sharedPanes == nil })
		m.markSpared()
	}
	return shared
}

// paneChain returns what leads to an operator, if that is a partial aggregate that can be shared.
func paneChain(p *plan.Plan, at int) []int {
	n := p.Nodes[at]
	if n.Partial == nil || n.Partial.Results || len(n.From) > 1 || n.Partial.Model != 0 ||
		slices.ContainsFunc(n.Partial.Calls, func(c plan.Call) bool { return c.Fold != nil || c.Config != nil }) {
		return nil
	}
	return chainTo(p, n.From[0])
}

func (s *sharedPanes) forget() {
	s.input = nil
	for i := range s.results {
		s.results[i].reset()
	}
}

func (d *Dataflow) inputOf(use *paneUse) Input {
	return d.epoch.Inputs[d.plan.Nodes[use.chain[0]].Read.Input]
}

// beginSharing decides, for each shared aggregate, whether this epoch lends or borrows it.
func (d *Dataflow) beginSharing() {
	if len(d.panes) == 0 {
		return
	}
	for i, use := range d.panes {
		input := d.inputOf(use)
		use.borrows = use.input != nil && slices.Equal(input.Batches, use.input)
		use.lends = use.input == nil && input.Live && len(input.Batches) > 0 &&
			!slices.ContainsFunc(d.panes[:i], func(other *paneUse) bool { return other.sharedPanes == use.sharedPanes })
		if !use.lends {
			continue
		}
		use.forget()
		for i, w := range d.workers {
			use.counts[i] = use.counts[i][:0]
			for _, at := range use.chain {
				use.counts[i] = append(use.counts[i], -w.sites[at].rowsOut)
			}
		}
	}
	d.markSpared()
}

// markSpared tells the partial aggregates their parts, and marks the operators that only borrowed ones read.
func (d *Dataflow) markSpared() {
	for _, w := range d.workers {
		for _, s := range w.sites {
			s.panes, s.spared = nil, false
		}
		for _, use := range d.panes {
			s := w.sites[use.chain[len(use.chain)-1]]
			s.panes, s.spared = use, use.borrows
		}
		for _, s := range slices.Backward(w.sites) {
			if len(s.consumers) > 0 && s.panes == nil {
				s.spared = !slices.ContainsFunc(s.consumers, func(c consumer) bool { return !c.site.spared })
			}
		}
	}
}

// endSharing offers what the epoch has made. A row that failed must become a dead letter of every view, so then nothing is offered.
func (d *Dataflow) endSharing(out Output) {
	for _, use := range d.panes {
		for i, w := range d.workers {
			for step, at := range use.chain {
				switch s := w.sites[at]; {
				case use.lends:
					use.counts[i][step] += s.rowsOut
				case use.borrows && s.spared && s.panes == nil && s.consumers[0].site.index == use.chain[step+1]:
					// Its statistics are as if it had run.
					s.rowsOut += use.counts[i][step]
					for _, c := range s.consumers {
						c.site.rowsIn += use.counts[i][step]
					}
				}
			}
		}
		if use.lends && len(out.Failures) == 0 {
			use.input = d.inputOf(use).Batches
		}
	}
}
