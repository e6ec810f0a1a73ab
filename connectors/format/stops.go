package format

import "github.com/headwater-sql/headwater/internal/simd"

// stops are the places in a text at which a scanner must stop and look, with a cursor. Two more
// lie at the end of the text.
type stops struct {
	places []int32
	cursor int
}

// keptText bounds the text for which memory is kept once shorter texts follow.
const keptText = 1 << 20

// find makes stops of a, of b, and of all bytes but printable ASCII.
func (s *stops) find(text []byte, a, b byte) {
	if cap(s.places) > keptText && len(text) < keptText {
		s.places = nil
	}
	s.places, s.cursor = append(simd.AppendStops(s.places[:0], text, a, b), int32(len(text)), int32(len(text))), 0
}

// next moves forward to the first stop at or after i, and returns it.
func (s *stops) next(i int) int {
	k := s.cursor
	for int(s.places[k]) < i {
		k++
	}
	s.cursor = k
	return int(s.places[k])
}
