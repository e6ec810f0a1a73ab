package format

import (
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/internal/simd"
	"github.com/headwater-sql/headwater/sql/column"
)

// runs is what the formats share of Stream.Rows.
type runs struct {
	// reach is how much text is marked at a time. It follows what has just been of use, so little
	// is wasted where many records are malformed or few are asked for.
	reach int
	// ends are those of the records in the table.
	ends   []Extent
	screen *screen
}

func (r *runs) took(bytes int) {
	const most = 16 << 10
	r.reach = 4 * min(bytes, most/4)
}

// convertRun converts the records whose ends have been noted, and returns those that gave rows.
// Stream.Next will say what is wrong with the one after.
func (r *runs) convertRun(t *table, text []byte, b *column.Batch) []Extent {
	var rows int
	switch {
	case len(r.ends) == 0:
	case r.screen.worthTrying():
		rows = r.screen.convert(t, text, len(r.ends), b)
	default:
		rows, _ = t.convert(text, len(r.ends), b)
	}
	if rows > 0 {
		r.took(r.ends[rows-1].Bytes)
	}
	return r.ends[:rows]
}

// screen applies a connectors.Screen.
type screen struct {
	test func(b *column.Batch, first int, stops []bool)
	// places has each field's place among the source's columns, and tested marks those that test reads.
	places  []int
	tested  []bool
	view    column.Batch
	stops   []bool
	stopped []int32
	// resting counts the runs to go without it, since it has lately stopped few rows.
	resting int
}

func (r *runs) Screen(s *connectors.Screen, metadata map[int]string) {
	if s == nil {
		return
	}
	c := &screen{view: column.Batch{Columns: make([]*column.Vector, len(s.Reads))}}
	for place, tested := range s.Reads {
		if _, isMetadata := metadata[place]; !isMetadata {
			c.places, c.tested = append(c.places, place), append(c.tested, tested)
		} else if tested {
			return
		}
	}
	c.test, r.screen = s.NewTest(), c
}

func (s *screen) worthTrying() bool {
	if s == nil {
		return false
	}
	s.resting = max(s.resting-1, 0)
	return s.resting == 0
}

// convert is table.convert, but leaves out the plain texts of the rows that are stopped. All other
// values have to be converted in order to be checked.
func (s *screen) convert(t *table, text []byte, rows int, b *column.Batch) int {
	for i, tested := range s.tested {
		if tested {
			rows, _ = t.convertColumn(i, text, rows, b)
			s.view.Columns[s.places[i]] = b.Columns[i]
		}
	}
	stopped := s.stoppedOf(b.Rows, rows)
	for i, tested := range s.tested {
		if !tested && b.Columns[i] != nil && t.fields[i].class == textClass {
			blank(t.slot(i, t.height), stopped)
		}
		if !tested {
			rows, _ = t.convertColumn(i, text, rows, b)
		}
	}
	t.endRows(b, rows)
	return rows
}

// stoppedOf tests some rows of the view, and returns those that are stopped, counted from the first.
func (s *screen) stoppedOf(first, rows int) []int32 {
	s.stops, s.view.Rows = scratch.Sized(s.stops, rows), first+rows
	if rows > 0 {
		s.test(&s.view, first, s.stops)
	}
	if s.stopped = simd.Select(s.stopped, s.stops); 2*len(s.stopped) < rows {
		s.resting = 64
	}
	return s.stopped
}

func blank(values []value, rows []int32) {
	for _, row := range rows {
		if val := &values[row]; val.form >= plain {
			val.end = val.start
		}
	}
}
