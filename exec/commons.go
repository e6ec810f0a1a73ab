package exec

import (
	"encoding/json"
	"slices"

	"github.com/headwater-sql/headwater/planner/plan"
)

// Commons is what the dataflows of one runtime share: the partial results of equal panes (see
// commons_panes.go), and the rows that joins keep of one relation (see commons_rows.go).
// It is made anew whenever they change. The zero value shares nothing.
type Commons struct {
	panes []*sharedPanes
	rows  []*sharedRows
}

// Member is a dataflow with the present homes of its join sides. See [Config.Homes].
type Member struct {
	*Dataflow
	Homes map[Side]plan.ID
}

// NewCommons finds what some dataflows can share. They must have the same number of workers, and be
// between two epochs. Of those that name one home, the first must have been made with it, or have shared it.
func NewCommons(members []Member) Commons {
	return Commons{panes: sharePanes(members), rows: shareRows(members)}
}

// Settle ends an epoch, once every dataflow that had input has run. Only the store can make it fail.
func (c Commons) Settle() error {
	for _, panes := range c.panes {
		panes.forget()
	}
	for _, rows := range c.rows {
		if err := rows.settle(); err != nil {
			return err
		}
	}
	for _, rows := range c.rows {
		for _, user := range rows.users {
			user.sound = false
		}
	}
	return nil
}

// chainTo returns the operators from a Read up to the given one, if each of the others works on
// a row alone, and gives the same for it whenever and wherever it runs.
func chainTo(p *plan.Plan, last int) (chain []int) {
	varies := func(e *plan.Expr) bool {
		return isVolatile(e) || e.Contains(func(e *plan.Expr) bool { return e.Op == plan.OpFunction })
	}
	for at := last; ; at = p.Nodes[at].From[0] {
		chain = slices.Insert(chain, 0, at)
		switch n := p.Nodes[at]; {
		case n.Read != nil && !n.Read.Ordinal && p.Inputs[n.Read.Input].Fragment == nil:
			return chain
		case n.Map != nil && !slices.ContainsFunc(slices.Concat(n.Map.Filters, n.Map.Columns), varies):
		case n.Window == nil && n.Exchange == nil:
			return nil
		}
	}
}

// likeness returns a text that is the same for two chains that give the same rows, and whose ends do the same with them.
func likeness[End plan.Grouping | keptSide](p *plan.Plan, chain []int, end End) string {
	read := p.Nodes[chain[0]].Read
	var steps []plan.Node
	for _, at := range chain[1:] {
		steps = append(steps, plan.Node{Map: p.Nodes[at].Map, Window: p.Nodes[at].Window, Exchange: p.Nodes[at].Exchange})
	}
	text, _ := json.Marshal(struct { // which a plan has been through before
		Zone     string
		Relation plan.ID
		Columns  []int
		Steps    []plan.Node
		End      End
	}{p.Zone, p.Inputs[read.Input].Relation, read.Columns, steps, end})
	return string(text)
}
