package udf

import (
	"encoding/binary"
	"math/bits"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	for kind, width := range map[types.Kind]int{types.Int2: 16, types.Int4: 32, types.Int8: 64} {
		for name, flip := range map[string]int64{"bit_or": 0, "bit_and": -1} {
			registerUnary(name, kind, kind, func(setup Setup) Accumulator {
				return &bitCounter{width: width, flip: flip, retracts: setup.Retracts}
			})
		}
	}
}

// bitCounter is bit_or and bit_and. A value votes for its ones in bit_or and for
// its zeros in bit_and, and one vote decides a bit.
//
// Its state is the count of values, a mask of the bits whose votes are not zero,
// and those votes from the lowest bit up. Without retractions each is given as 1.
type bitCounter struct {
	width int
	// flip has all bits set for bit_and.
	flip     int64
	retracts bool

	slots []bitSlot
	// votes has width counts for each slot, if there are retractions.
	votes []int64
}

type bitSlot struct {
	count int64
	// voted has the bits whose votes are not zero.
	voted uint64
}

func (a *bitCounter) mask() uint64 { return ^uint64(0) >> (64 - a.width) }

func (a *bitCounter) Add(slots []int32, args []*column.Vector, weights []int64) {
	v, mask := args[0], a.mask()
	for row, slot := range slots {
		if weight := rowWeight(weights, row); weight != 0 && !v.IsNull(row) {
			a.slots[slot].count += weight
			a.vote(slot, uint64(v.Ints[row]^a.flip)&mask, weight)
		}
	}
}

func (a *bitCounter) vote(slot int32, chosen uint64, weight int64) {
	s := &a.slots[slot]
	if s.voted |= chosen; !a.retracts {
		return
	}
	votes := a.votes[int(slot)*a.width:]
	for ; chosen != 0; chosen &= chosen - 1 {
		bit := bits.TrailingZeros64(chosen)
		if votes[bit] += weight; votes[bit] == 0 {
			s.voted &^= 1 << bit
		}
	}
}

func (a *bitCounter) Resize(slots int) {
	if a.slots = resizeSlab(a.slots, slots); a.retracts {
		a.votes = resizeSlab(a.votes, slots*a.width)
	}
}

func (a *bitCounter) Clear(slot int32) {
	if a.slots[slot] = (bitSlot{}); a.retracts {
		clear(a.votes[int(slot)*a.width:][:a.width])
	}
}

func (a *bitCounter) Export(dst []byte, slot int32) []byte {
	s := a.slots[slot]
	dst = binary.AppendVarint(binary.AppendVarint(dst, s.count), int64(s.voted))
	for rest := s.voted; rest != 0; rest &= rest - 1 {
		votes := int64(1)
		if a.retracts {
			votes = a.votes[int(slot)*a.width+bits.TrailingZeros64(rest)]
		}
		dst = binary.AppendVarint(dst, votes)
	}
	return dst
}

func (a *bitCounter) Merge(slot int32, state []byte) error {
	r := stateReader{rest: state}
	count, voted := r.int(), uint64(r.int())
	r.require(voted&^a.mask() == 0)
	var votes [64]int64
	for i := range bits.OnesCount64(voted) {
		votes[i] = r.int()
		r.require(votes[i] > 0 || a.retracts && votes[i] < 0)
	}
	if err := r.finish(); err != nil {
		return err
	}
	a.slots[slot].count += count
	for i := 0; voted != 0; i, voted = i+1, voted&(voted-1) {
		a.vote(slot, voted&-voted, votes[i])
	}
	return nil
}

func (a *bitCounter) Result(out *column.Vector, slot int32) error {
	if s, unused := a.slots[slot], 64-a.width; s.count > 0 {
		out.AppendInt((int64(s.voted) ^ a.flip) << unused >> unused)
	} else {
		out.AppendNull()
	}
	return nil
}

func (a *bitCounter) Size() int { return slabBytes(a.slots) + slabBytes(a.votes) }
