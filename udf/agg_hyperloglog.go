package udf

import (
	"encoding/binary"
	"maps"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	registerUnary("approx_count_distinct", types.Unknown, types.Int8, func(setup Setup) Accumulator {
		return &hyperLogLog{retracts: setup.Retracts}
	})
}

const (
	// registerBits gives a standard error of 1.04 / √registerCount, or 0.8%.
	registerBits  = 14
	registerCount = 1 << registerBits
	maxHashRank   = 64 - registerBits + 1
	hashRankBits  = 6
	// maxSparseMarks is where a list of registers has half the size of them all.
	maxSparseMarks = registerCount / 8

	// The first number of exported state.
	markedState, denseState = 0, 1
)

// hashMark is what a sketch keeps of a value's hash: the register that its
// first bits choose, and its rank, the place of the first 1 among the others.
type hashMark uint32

func makeHashMark(register int, rank uint8) hashMark {
	return hashMark(register)<<hashRankBits | hashMark(rank)
}

func (m hashMark) register() int { return int(m >> hashRankBits) }
func (m hashMark) rank() uint8   { return uint8(m & (1<<hashRankBits - 1)) }

// hyperLogLog is approx_count_distinct. A register holds the greatest rank that
// is present, so the sketch depends only on the set of values.
//
// Its state is denseState and a byte string of all registers; or markedState and
// a number of entries, each of which is the step from the mark before and a count.
// The hash, XXH3 of column.EncodeKey, is part of that format.
type hyperLogLog struct {
	retracts bool
	slots    []hashSketch
	// heapBytes is what the sketches hold beyond the slab.
	heapBytes int
	key       []byte // scratch space
}

type hashSketch struct {
	// sparse lists in order the registers that are not zero, until dense holds all.
	sparse []hashMark
	dense  *denseRegisters
	// counts has the net weight of each mark, if there are retractions.
	counts map[hashMark]int64
}

type denseRegisters struct {
	ranks [registerCount]uint8
	// histogram counts the registers of each rank. Its first element is not used.
	histogram rankHistogram
}

type rankHistogram [maxHashRank + 1]int32

func (s *hashSketch) heapBytes() int {
	const bytesPerCount = 32
	size := slabBytes(s.sparse) + bytesPerCount*len(s.counts)
	if s.dense != nil {
		size += int(unsafe.Sizeof(*s.dense))
	}
	return size
}

// find returns the rank in a register, and its place in a sparse sketch.
func (s *hashSketch) find(register int) (rank uint8, at int) {
	if s.dense != nil {
		return s.dense.ranks[register], 0
	}
	at, _ = slices.BinarySearch(s.sparse, makeHashMark(register, 0))
	if at < len(s.sparse) && s.sparse[at].register() == register {
		return s.sparse[at].rank(), at
	}
	return 0, at
}

// set changes the rank in a register to a different one.
func (s *hashSketch) set(mark hashMark) {
	switch old, at := s.find(mark.register()); {
	case s.dense != nil:
		s.dense.ranks[mark.register()] = mark.rank()
		s.dense.histogram[old]--
		s.dense.histogram[mark.rank()]++
	case mark.rank() == 0:
		s.sparse = slices.Delete(s.sparse, at, at+1)
	case old != 0:
		s.sparse[at] = mark
	case len(s.sparse) < maxSparseMarks:
		s.sparse = slices.Insert(s.sparse, at, mark)
	default:
		s.dense = new(denseRegisters)
		for _, m := range s.sparse {
			s.set(m)
		}
		s.set(mark)
		s.sparse = nil
	}
}

// count changes the weight of a mark, and the register if that follows.
func (s *hashSketch) count(mark hashMark, weight int64) {
	if s.counts == nil {
		s.counts = map[hashMark]int64{}
	}
	count := s.counts[mark] + weight
	if count != 0 {
		s.counts[mark] = count
	} else if delete(s.counts, mark); len(s.counts) == 0 {
		*s = hashSketch{}
		return
	}
	switch rank, _ := s.find(mark.register()); {
	case count > 0 && mark.rank() > rank:
		s.set(mark)
	case count <= 0 && mark.rank() == rank:
		for mark.rank() > 0 && s.counts[mark] <= 0 {
			mark--
		}
		s.set(mark)
	}
}

func (a *hyperLogLog) Add(slots []int32, args []*column.Vector, weights []int64) {
	for row, slot := range slots {
		if weight := rowWeight(weights, row); weight != 0 && !args[0].IsNull(row) {
			a.key = column.EncodeKey(a.key[:0], args[:1], row)
			hash := xxh3.Hash(a.key)
			rank := min(bits.LeadingZeros64(hash<<registerBits)+1, maxHashRank)
			a.add(slot, makeHashMark(int(hash>>(64-registerBits)), uint8(rank)), weight)
		}
	}
}

func (a *hyperLogLog) add(slot int32, mark hashMark, weight int64) {
	s := &a.slots[slot]
	a.heapBytes -= s.heapBytes()
	if a.retracts {
		s.count(mark, weight)
	} else if rank, _ := s.find(mark.register()); mark.rank() > rank {
		s.set(mark)
	}
	a.heapBytes += s.heapBytes()
}

func (a *hyperLogLog) Resize(slots int) { a.slots = resizeOwning(a.slots, slots, a.Clear) }

func (a *hyperLogLog) Clear(slot int32) {
	a.heapBytes -= a.slots[slot].heapBytes()
	a.slots[slot] = hashSketch{}
}

func (a *hyperLogLog) Export(dst []byte, slot int32) []byte {
	s := &a.slots[slot]
	marks := s.sparse
	if a.retracts {
		marks = slices.Sorted(maps.Keys(s.counts))
	} else if s.dense != nil {
		return appendStateBytes(binary.AppendVarint(dst, denseState), s.dense.ranks[:])
	}
	dst = binary.AppendVarint(binary.AppendVarint(dst, markedState), int64(len(marks)))
	var before hashMark
	for _, mark := range marks {
		count := int64(1)
		if a.retracts {
			count = s.counts[mark]
		}
		dst, before = binary.AppendVarint(binary.AppendVarint(dst, int64(mark-before)), count), mark
	}
	return dst
}

func (a *hyperLogLog) Merge(slot int32, state []byte) error {
	if err := a.readMarks(state, func(hashMark, int64) {}); err != nil {
		return err
	}
	return a.readMarks(state, func(mark hashMark, count int64) { a.add(slot, mark, count) })
}

// readMarks hands each mark of exported state to use, damaged or not.
func (a *hyperLogLog) readMarks(state []byte, use func(mark hashMark, count int64)) error {
	r := stateReader{rest: state}
	form := r.int()
	if form == denseState {
		ranks := r.bytes()
		r.require(len(ranks) == registerCount && slices.Max(ranks) <= maxHashRank)
		for register, rank := range ranks {
			if rank > 0 {
				use(makeHashMark(register, rank), 1)
			}
		}
		return r.finish()
	}
	r.require(form == markedState)
	var mark hashMark
	for n := r.length(); n > 0 && !r.damaged; n-- {
		step, count := r.int(), r.int()
		mark += hashMark(step)
		r.require(0 < step && step < registerCount<<hashRankBits && mark.register() < registerCount)
		r.require(1 <= mark.rank() && mark.rank() <= maxHashRank && (count > 0 || a.retracts && count < 0))
		use(mark, count)
	}
	return r.finish()
}

func (a *hyperLogLog) Result(out *column.Vector, slot int32) error {
	s := &a.slots[slot]
	var histogram rankHistogram
	if s.dense != nil {
		histogram = s.dense.histogram
	}
	for _, mark := range s.sparse {
		histogram[mark.rank()]++
	}
	out.AppendInt(histogram.estimate())
	return nil
}

// estimate is the improved estimator of Ertl's "New cardinality estimation
// algorithms for HyperLogLog sketches" (2017), which has no bias to correct at any
// size. The conversions keep every processor from fusing operations.
func (h *rankHistogram) estimate() int64 {
	var sum float64
	empty := int32(registerCount)
	for rank := maxHashRank; rank > 0; rank-- {
		sum = float64((sum + float64(h[rank])) / 2)
		empty -= h[rank]
	}
	if empty == registerCount {
		return 0
	}
	// The empty registers weigh x + Σ 2^(k-1) x^(2^k), where x is their share.
	power := float64(empty) / registerCount
	sigma := power
	for factor := 1.0; power > 0; factor *= 2 {
		power = float64(power * power)
		sigma += float64(power * factor)
	}
	estimate := registerCount * registerCount / (2 * math.Ln2) / (sum + float64(registerCount*sigma))
	return int64(min(math.Round(estimate), 1<<62))
}

func (a *hyperLogLog) Size() int { return slabBytes(a.slots) + a.heapBytes }
