package exec

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
)

// sieve passes the rows that are, so far, among those with the least draws of their
// partition. Of n rows that is at most about Keep × (1 + ln(n / Keep)). It keeps
// the draws and not the rows.
type sieve struct {
	*site
	spec   *plan.Sieve
	state  *state.Slices[*leastDraws]
	slicer slicer
	keys   keyList
	slots  []int32
	passed []int32
	out    *column.Batch
}

func newSieve(s *site) (*sieve, error) {
	least, err := openState(s, 0, func() *leastDraws { return new(leastDraws) })
	return &sieve{site: s, spec: s.node.Sieve, state: least, out: s.newBatch()}, err
}

func (s *sieve) push(_ int, b *column.Batch) error {
	if s.spec.Expiry == nil {
		return s.sift(0, b)
	}
	return s.slicer.split(b, s.spec.Expiry.Time, s.sift)
}

// sift takes in the whole batch before it judges any row, so that fewer pass.
func (s *sieve) sift(slice int64, b *column.Batch) (err error) {
	table, draws := s.state.At(slice), b.Columns[s.spec.Draw].Floats
	s.keys.fill(b, s.spec.Keys)
	s.slots, s.passed = resized(s.slots, b.Rows), scratch.Emptied(s.passed)
	for i, hash := range s.keys.hashes {
		if s.slots[i], err = table.Modify(s.keys.key(i), hash); err != nil {
			return err
		}
		table.Contents.offer(s.slots[i], draws[i], s.spec.Keep)
	}
	for i, slot := range s.slots {
		if draws[i] <= table.Contents.heaps[slot][0] {
			s.passed = append(s.passed, int32(i))
		}
	}
	s.out.AppendRows(b, s.passed)
	return s.flush(s.out)
}

func (s *sieve) finish() error {
	s.state.Expire(s.read(s.node.Clock()))
	return nil
}

// leastDraws has the least draws of each partition, as a heap with the greatest
// of them first. On disk a heap is one record of floats.
type leastDraws struct {
	heaps  [][]float64
	draws  int
	record []byte
}

func (l *leastDraws) offer(slot int32, x float64, keep int) {
	heap := l.heaps[slot]
	if len(heap) < keep {
		at := len(heap)
		for heap = append(heap, x); at > 0 && heap[(at-1)/2] < x; at = (at - 1) / 2 {
			heap[at] = heap[(at-1)/2]
		}
		heap[at], l.heaps[slot] = x, heap
		l.draws++
		return
	}
	if x >= heap[0] {
		return
	}
	at := 0
	for child := 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1] > heap[child] {
			child++
		}
		if heap[child] <= x {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = x
}

func (l *leastDraws) Resize(slots int) {
	for _, heap := range l.heaps[min(slots, len(l.heaps)):] {
		l.draws -= len(heap)
	}
	l.heaps = resized(l.heaps, slots)
}

func (l *leastDraws) Empty(slot int32) bool { return len(l.heaps[slot]) == 0 }
func (l *leastDraws) Size() int             { return 24*len(l.heaps) + 8*l.draws }

func (l *leastDraws) Load(slot int32, _, record []byte) error {
	for bits := range slices.Chunk(record, 8) {
		l.heaps[slot] = append(l.heaps[slot], math.Float64frombits(binary.LittleEndian.Uint64(bits)))
		l.draws++
	}
	return nil
}

func (l *leastDraws) Save(slot int32, w *state.Writer) {
	l.record = l.record[:0]
	for _, x := range l.heaps[slot] {
		l.record = binary.LittleEndian.AppendUint64(l.record, math.Float64bits(x))
	}
	w.Set(nil, l.record)
}
