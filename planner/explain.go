package planner

import (
	"fmt"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
)

// Explain draws a plan as lines of text: the server's operators, with each result
// above its inputs, and then each fragment that edge nodes run. For a continuous
// plan it warns of state that no watermark frees. nodes is set for a rooted plan.
func (p *Planner) Explain(physical *plan.Plan, continuous bool, nodes catalog.Labels) []string {
	x := explainer{zone: p.Zone, continuous: continuous}
	heading := "Server"
	if nodes != nil {
		heading = "Each edge node with " + nodes.String()
	}
	if continuous && physical.AppendOnly {
		heading += " (append-only)"
	} else if continuous {
		heading += " (updating)"
	}
	x.draw(heading, physical)
	for i, in := range physical.Inputs {
		if j := in.SubJoin; j != nil {
			by := "key"
			if j.Labels[0] != "" {
				by = "the label " + j.Labels[0] + " and by key"
			}
			x.draw(fmt.Sprintf("Join of fragments %d and %d, shared out among nodes by %s", i+1, j.Right+1, by), j.Plan)
		}
		if in.Fragment != nil {
			x.draw(fmt.Sprintf("Fragment %d, on each edge node with %s", i+1, p.Catalog.Get(in.Relation).Nodes), in.Fragment)
		}
	}
	slices.Sort(x.warnings)
	return append(x.lines, slices.Compact(x.warnings)...)
}

type explainer struct {
	zone            *time.Location
	continuous      bool
	lines, warnings []string
	rounds          []*plan.Plan
}

func (x *explainer) draw(heading string, p *plan.Plan) {
	x.lines = append(x.lines, heading)
	readers := make([]int, len(p.Nodes))
	for _, n := range p.Nodes {
		for _, from := range n.From {
			readers[from]++
		}
	}
	var shared []int
	var rounds []*plan.Plan
	var draw func(index int, indent string)
	draw = func(index int, indent string) {
		n, line := p.Nodes[index], indent+DescribeOperator(p, index, x.zone)
		if at := slices.Index(shared, index); at >= 0 {
			x.lines = append(x.lines, fmt.Sprintf("%sShared result %d", indent, at+1))
			return
		}
		if n.Recursion != nil {
			rounds, x.rounds = append(rounds, n.Recursion.Round), append(x.rounds, n.Recursion.Round)
			line += fmt.Sprintf(" [recursion %d]", len(x.rounds))
		}
		if readers[index] > 1 {
			shared = append(shared, index)
			line += fmt.Sprintf(" [shared result %d]", len(shared))
		}
		x.lines = append(x.lines, line)
		x.warn(n)
		for _, from := range n.From {
			draw(from, indent+"  ")
		}
	}
	draw(len(p.Nodes)-1, "  ")
	for _, round := range rounds {
		x.draw("Each round of recursion "+fmt.Sprint(slices.Index(x.rounds, round)+1), round)
	}
}

func (x *explainer) warn(n plan.Node) {
	switch {
	case !x.continuous:
	case n.Aggregate != nil && n.Aggregate.Expiry == nil && n.Aggregate.Keys > 0:
		x.warnings = append(x.warnings, fmt.Sprintf("Warning: state grows with the distinct values of (%s); no watermark frees it",
			names(n.Fields, span(0, n.Aggregate.Keys))))
	case n.Join != nil && (n.Join.Sides[0].Passing || n.Join.Sides[1].Passing):
	case n.Join != nil && n.Clock() == nil:
		x.warnings = append(x.warnings, "Warning: a join keeps every row of both inputs; no watermark frees them")
	case n.Over != nil && n.Over.Expiry == nil && (n.Over.Top == nil || n.Over.Retracts):
		x.warnings = append(x.warnings, "Warning: every row that is ranked or put in a frame or session is kept; no watermark frees them")
	case n.Over != nil && n.Over.Expiry == nil && n.Over.Keys > 0:
		x.warnings = append(x.warnings, fmt.Sprintf("Warning: state grows with the distinct values of (%s); no watermark frees it",
			names(n.Fields, span(0, n.Over.Keys))))
	case n.Sequence != nil && keepsKeys(n.Sequence):
		x.warnings = append(x.warnings, fmt.Sprintf("Warning: state grows with the distinct values of (%s); no watermark frees it",
			names(n.Fields, span(0, n.Sequence.Keys))))
	case n.Draw != nil && n.Draw.Copies && n.Draw.Expiry == nil:
		x.warnings = append(x.warnings, "Warning: a sample keeps a count for every distinct row of its input; no watermark frees them")
	case n.Predict != nil && n.Predict.Remember:
		x.warnings = append(x.warnings, "Warning: predict keeps its result for every row of its changing input")
	}
}
