package exec

import (
	"slices"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/sql/column"
)

// slicer splits a batch by the value of a time column.
type slicer struct {
	times  dictionary
	places []int32
	rows   [][]int32
	part   *column.Batch
}

func (s *slicer) split(b *column.Batch, timeColumn int, visit func(time int64, part *column.Batch) error) error {
	times := b.Columns[timeColumn].Ints
	if !slices.ContainsFunc(times, func(t int64) bool { return t != times[0] }) {
		return visit(times[0], b)
	}
	if s.part == nil {
		s.part = b.NewLike()
	}
	s.places = scratch.Sized(s.places, b.Rows)
	s.times.reset()
	s.times.number(b.Columns[timeColumn:timeColumn+1], s.places)
	s.rows = resized(s.rows, max(len(s.rows), s.times.len()))
	for i, place := range s.places {
		s.rows[place] = append(s.rows[place], int32(i))
	}
	for place, t := range s.times.entries.Columns[0].Ints {
		s.part.Reset()
		s.part.AppendRows(b, s.rows[place])
		s.rows[place] = scratch.Emptied(s.rows[place])
		if err := visit(t, s.part); err != nil {
			return err
		}
	}
	return nil
}
