package generator

import (
	"slices"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// drift says where a stream moves from its first concept to its second.
type drift struct {
	shape driftShape
	// from is the first row that may differ. width is the rows that a gradual or
	// incremental change takes, and that each spell of a recurring one lasts.
	from, width int64
	stream      uint64
	// unused names an option that was given though the shape has no use for it.
	unused string
}

type driftShape uint8

const (
	noDrift driftShape = iota
	abrupt
	// gradual takes each row from either concept, and ever more from the second.
	gradual
	recurring
	// incremental passes through the concepts in between, so not every kind has it.
	incremental
)

var driftNames = []string{noDrift: "none", abrupt: "abrupt", gradual: "gradual", recurring: "recurring", incremental: "incremental"}

// readDrift accepts the shapes up to last.
func (s *settings) readDrift(opts *options.Reader, last driftShape) {
	d := drift{from: 10_000, width: 1000, stream: s.stream ^ saltDrift}
	d.shape = driftShape(slices.Index(driftNames, opts.Choice("drift", "none", driftNames[:last+1]...)))
	if s.rows != connectors.NoEnd {
		if d.from = s.rows / 2; d.shape == recurring {
			d.from = s.rows / 4
		}
	}
	if d.from = opts.Int("drift_at", d.from, 0, maxRows); d.shape == recurring {
		d.width = max(d.from, 1)
	}
	d.width = opts.Int("drift_width", d.width, 1, maxRows)
	if _, given := opts.Lookup("drift_at"); given && d.shape == noDrift {
		d.unused = "drift_at"
	} else if _, given := opts.Lookup("drift_width"); given && d.shape <= abrupt {
		d.unused = "drift_width"
	}
	s.drift = d
}

func (d *drift) check() error {
	if d.unused == "" {
		return nil
	}
	return sqlerr.Invalid("option %q has no meaning with drift = '%s'", d.unused, driftNames[d.shape]).
		WithHint("Choose a drift, such as drift = 'gradual'.")
}

// at returns the concept of a row: 0 for the first and 1 for the second.
func (d *drift) at(row int64) float64 {
	if d.shape == noDrift || row < d.from {
		return 0
	}
	return d.after(row)
}

func (d *drift) after(row int64) float64 {
	progress := min(float64(row-d.from+1)/float64(d.width), 1)
	switch d.shape {
	case incremental:
		return progress
	case recurring:
		return float64(1 - (row-d.from)/d.width%2)
	case gradual:
		if dice := diceFor(d.stream, row); dice.uniform() >= progress {
			return 0
		}
	}
	return 1
}

// blend returns what a parameter is in a concept.
func blend(first, second, concept float64) float64 { return first + (second-first)*concept }
