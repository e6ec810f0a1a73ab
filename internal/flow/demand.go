package flow

import (
	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/exec"
	"github.com/headwater-sql/headwater/planner/plan"
)

// demand is what plans use of a relation: some columns, of the rows that pass a screen.
type demand struct {
	wanted []bool
	screen exec.Screen
}

func demandOf(o *catalog.Object, p *plan.Plan, input int) demand {
	return demand{wanted: wantedColumns(o, p, input), screen: exec.ScreenOf(p, input)}
}

// and returns a demand that covers two.
func (d demand) and(other demand) demand {
	wanted := resizedTo(d.wanted, max(len(d.wanted), len(other.wanted)))
	for c, also := range other.wanted {
		wanted[c] = wanted[c] || also
	}
	return demand{wanted: wanted, screen: d.screen.Or(other.screen)}
}

func resizedTo(marks []bool, n int) []bool {
	resized := make([]bool, n)
	copy(resized, marks)
	return resized
}

// screenFor returns the screen for a source's connector, if there is anything for it to spare.
func (d demand) screenFor(o *catalog.Object) *connectors.Screen {
	// Changes are matched with each other by all their values, and labels shift the connector's columns.
	if len(d.screen) == 0 || len(o.Key) > 0 || o.Connector.Changes || len(o.NodeLabels) > 0 {
		return nil
	}
	s, spares := &connectors.Screen{Reads: make([]bool, len(o.Fields)), NewTest: d.screen.NewTest}, false
	for c, wanted := range d.wanted {
		s.Reads[c] = d.screen.Reads(c)
		spares = spares || wanted && !s.Reads[c] && o.Fields[c].Type.Kind.IsString()
	}
	if !spares {
		return nil
	}
	return s
}
