package planner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/types"
)

// DescribeOperator says in one line what a node of a plan does.
func DescribeOperator(p *plan.Plan, index int, zone *time.Location) string {
	n := p.Nodes[index]
	var input []types.Field
	for _, from := range n.From {
		input = append(input, p.Nodes[from].Fields...)
	}
	switch {
	case n.Read != nil:
		return describeRead(p, n)
	case n.Values != nil:
		return fmt.Sprintf("Values: %d rows", len(n.Values.Rows))
	case n.Map != nil:
		return "Project " + describeMap(*n.Map, input, zone)
	case n.Over != nil:
		return describeOver(n.Over, input)
	case n.Sequence != nil:
		return describeSequence(n.Sequence, input)
	case n.Expand != nil:
		return fmt.Sprintf("Expand %s(%s)", n.Expand.Name, names(input, n.Expand.Args))
	case n.Zip != nil:
		var calls []string
		for _, call := range n.Zip.Calls {
			calls = append(calls, fmt.Sprintf("%s(%s)", call.Name, names(input, call.Args)))
		}
		return "Expand in step " + strings.Join(calls, ", ")
	case n.Draw != nil || n.Sieve != nil || n.Budget != nil:
		return describeSample(n, input)
	case n.Lifetime != nil:
		return describeLifetime(n.Lifetime, input)
	case n.Window != nil && n.Window.Step > 0:
		return fmt.Sprintf("Cumulate on %s, step %s, size %s", input[n.Window.Time].Name, duration(n.Window.Step), duration(n.Window.Size))
	case n.Window != nil && n.Window.Size == n.Window.Slide:
		return fmt.Sprintf("Tumble on %s, size %s", input[n.Window.Time].Name, duration(n.Window.Size))
	case n.Window != nil:
		return fmt.Sprintf("Hop on %s, slide %s, size %s", input[n.Window.Time].Name, duration(n.Window.Slide), duration(n.Window.Size))
	case n.Exchange != nil && len(n.Exchange.Keys) == 0:
		return "Gather"
	case n.Exchange != nil:
		return "Exchange by (" + names(input, n.Exchange.Keys) + ")"
	case n.Partial != nil && n.Partial.Results:
		return "Merge for each epoch" + describeGrouping(n.Partial.Grouping, input, true)
	case n.Partial != nil:
		return "Partial aggregate" + describeGrouping(n.Partial.Grouping, input, false)
	case n.Aggregate != nil:
		return describeAggregate(n, input)
	case n.Join != nil:
		return describeJoin(n.Join, input, len(p.Nodes[n.From[0]].Fields), zone)
	case n.Predict != nil:
		return fmt.Sprintf("%s with %s from (%s)", strings.ToUpper(n.Predict.Question[:1])+n.Predict.Question[1:], n.Predict.Name, names(input, n.Predict.Features))
	case n.Recursion != nil && n.Recursion.Distinct:
		return "Recurse until no row is new"
	case n.Recursion != nil:
		return "Recurse"
	case n.Sort != nil:
		return describeSort(n.Sort, input)
	case n.Limit != nil && n.Limit.Count < 0:
		return fmt.Sprintf("Offset %d", n.Limit.Offset)
	case n.Limit != nil:
		return fmt.Sprintf("Limit %d offset %d", n.Limit.Count, n.Limit.Offset)
	}
	return "Union"
}

func describeRead(p *plan.Plan, n plan.Node) string {
	in, columns := p.Inputs[n.Read.Input], names(n.Fields, span(0, len(n.Fields)))
	switch {
	case in.SubJoin != nil:
		return fmt.Sprintf("Receive (%s) from the join of fragments %d and %d", columns, n.Read.Input+1, in.SubJoin.Right+1)
	case in.Fragment != nil:
		return fmt.Sprintf("Receive (%s) from fragment %d", columns, n.Read.Input+1)
	case in.Lookup != nil:
		return fmt.Sprintf("Look up %s (%s) by %s", in.Name, columns, in.Lookup.By)
	}
	return fmt.Sprintf("Scan %s (%s)", in.Name, columns)
}

func describeAll(exprs []*plan.Expr, separator string, input []types.Field, zone *time.Location) string {
	return describer{}.list(exprs, separator, func(e *plan.Expr) string { return describe(e, input, zone) })
}

func describeMap(m plan.Map, input []types.Field, zone *time.Location) string {
	text := "(" + describeAll(m.Columns, ", ", input, zone) + ")"
	if len(m.Filters) > 0 {
		text += " where " + describeAll(m.Filters, " AND ", input, zone)
	}
	return text
}

func describeGrouping(g plan.Grouping, input []types.Field, merged bool) string {
	var calls []string
	for _, call := range g.Calls {
		var args []int
		for _, arg := range call.Args {
			args = append(args, arg.Column)
		}
		switch {
		case merged:
			calls = append(calls, call.Name)
		case call.Filter != nil:
			calls = append(calls, fmt.Sprintf("%s(%s) filter %s", call.Name, names(input, args), input[*call.Filter].Name))
		default:
			calls = append(calls, fmt.Sprintf("%s(%s)", call.Name, names(input, args)))
		}
	}
	text := ""
	if len(calls) > 0 {
		text = " " + strings.Join(calls, ", ")
	}
	if g.Keys > 0 {
		text += " by (" + names(input, span(0, g.Keys)) + ")"
	}
	return text
}

func describeAggregate(n plan.Node, input []types.Field) string {
	a, text := n.Aggregate, "Aggregate"
	if a.Gap > 0 {
		text = "Merge sessions" + describeGrouping(a.Grouping, input, true)
		return text + describeExpiry(a.Expiry, a.Final, []types.Field{{Name: "their ends"}})
	}
	if a.Repeat {
		text = "Hold"
	} else if a.Merge {
		text = "Merge"
	}
	return text + describeGrouping(a.Grouping, input, a.Merge) + describeExpiry(a.Expiry, a.Final, input)
}

func describeExpiry(expiry *plan.Expiry, final bool, input []types.Field) string {
	switch {
	case expiry == nil:
		return ""
	case final:
		return ", emitted by the watermark of " + input[expiry.Time].Name
	}
	return ", freed by the watermark of " + input[expiry.Time].Name
}

func describeJoin(j *plan.Join, input []types.Field, split int, zone *time.Location) string {
	// A name that both sides have says which side it is of.
	for i := range split {
		for k := split; k < len(input); k++ {
			if name := input[k].Name; name == input[i].Name {
				input[i].Name, input[k].Name = "l."+name, "r."+name
			}
		}
	}
	left, right := input[:split], input[split:]
	text := "Join"
	switch {
	case j.Sides[0].Passing || j.Sides[1].Passing:
		text = "Look-up join"
	case j.Reach != nil && j.Reach.Lo == j.Reach.Hi:
		text = "Window join"
	case j.Reach != nil:
		text = "Interval join"
	}
	text += map[[3]bool]string{
		{true, false, false}: " (left)", {false, true, false}: " (right)", {true, true, false}: " (full)", {false, false, true}: " (exists)",
	}[[3]bool{j.Sides[0].Outer, j.Sides[1].Outer, j.Mark}]
	if j.Reach != nil && j.Reach.Lo != j.Reach.Hi {
		text += fmt.Sprintf(", %s - %s within [%s, %s],", right[j.Sides[1].Expiry.Time].Name, left[j.Sides[0].Expiry.Time].Name,
			duration(j.Reach.Lo), duration(j.Reach.Hi))
	}
	if len(j.Sides[0].Keys) > 0 {
		text += fmt.Sprintf(" on (%s) = (%s),", names(left, j.Sides[0].Keys), names(right, j.Sides[1].Keys))
	}
	if len(j.Conditions) > 0 {
		text += " if " + describeAll(j.Conditions, " AND ", input, zone) + ","
	}
	if j.Mark {
		input = slices.Concat(left, []types.Field{{Name: "exists"}})
	}
	return text + " giving " + describeMap(j.Then, input, zone)
}

func describeOver(o *plan.Over, input []types.Field) string {
	parts := functionNames(o.Functions)
	if o.Top != nil {
		parts = append(parts, fmt.Sprintf("top %d offset %d", o.Top.Count, o.Top.Offset))
	}
	if o.Gap > 0 {
		parts = append(parts, "sessions with gap "+duration(o.Gap))
	}
	text := "Over: " + strings.Join(parts, ", ")
	if o.Keys > 0 {
		text += " for each (" + names(input, span(0, o.Keys)) + ")"
	}
	if len(o.Order) > 0 {
		text += " by " + describeOrder(o.Order, input)
	}
	return text + describeExpiry(o.Expiry, o.Final, input)
}

func describeLifetime(l *plan.Lifetime, input []types.Field) string {
	text := "Keep"
	if l.TTL > 0 {
		text += " for " + duration(l.TTL)
	}
	if l.From != nil {
		text += " from " + input[*l.From].Name
	}
	if l.Until != nil {
		text += " until " + input[*l.Until].Name
	}
	return text
}

func describeSort(s *plan.Sort, input []types.Field) string {
	text := "Sort by " + describeOrder(s.Keys, input)
	if s.Keep > 0 {
		text += fmt.Sprintf(", keeping %d", s.Keep)
	}
	return text
}

func describeOrder(order []plan.SortKey, input []types.Field) string {
	var keys []string
	for _, key := range order {
		if keys = append(keys, input[key.Column].Name); key.Descending {
			keys[len(keys)-1] += " DESC"
		}
	}
	return "(" + strings.Join(keys, ", ") + ")"
}

func names(fields []types.Field, columns []int) string {
	list := make([]string, len(columns))
	for i, c := range columns {
		list[i] = fields[c].Name
	}
	return strings.Join(list, ", ")
}

func duration(micros int64) string { return types.Span{Micros: micros}.String() }
