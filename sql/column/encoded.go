package column

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/sql/types"
)

// Encoded is a list of rows in the row encoding. The zero value is empty.
type Encoded struct {
	data []byte
	ends []int
	// ints has the values of each vector that is being added, if they are all integers.
	ints [][]int64
}

// Len returns the number of rows.
func (e *Encoded) Len() int { return len(e.ends) }

// Size returns the bytes that they take.
func (e *Encoded) Size() int { return len(e.data) + 8*len(e.ends) }

// Row returns row i, which is valid until the next Reset.
func (e *Encoded) Row(i int) []byte {
	if i == 0 {
		return e.data[:e.ends[0]]
	}
	return e.data[e.ends[i-1]:e.ends[i]]
}

// Reset empties the list, for reuse.
func (e *Encoded) Reset() { e.data, e.ends = scratch.Emptied(e.data), scratch.Emptied(e.ends) }

// AddRows adds what [EncodeRow] gives for the rows from one up to, but not including, another.
func (e *Encoded) AddRows(vectors []*Vector, from, to int) { e.add(vectors, from, to, false) }

// AddKeys is AddRows for [EncodeKey].
func (e *Encoded) AddKeys(vectors []*Vector, from, to int) { e.add(vectors, from, to, true) }

func (e *Encoded) add(vectors []*Vector, from, to int, asKeys bool) {
	e.ints = e.ints[:0]
	for _, v := range vectors {
		if v.Type.Kind.Layout() == types.IntLayout && !v.MayHaveNulls() {
			e.ints = append(e.ints, v.Ints)
		} else {
			e.ints = append(e.ints, nil)
		}
	}
	data, ends := e.data, slices.Grow(e.ends, to-from)
	for i := from; i < to; i++ {
		for c, ints := range e.ints {
			switch at := len(data); {
			case ints != nil && cap(data)-at >= 9: // this is EncodeInt, which is too long to be inlined
				x := ints[i]
				sign := x >> 63
				n := (bits.Len64(uint64(x^sign)) + 7) >> 3
				room := data[at : at+9]
				room[0] = byte(tagZero+n) ^ byte(sign)
				binary.BigEndian.PutUint64(room[1:], uint64(x)<<((64-8*n)&63))
				data = data[:at+1+n]
			case asKeys:
				data = EncodeKey(data, vectors[c:c+1], i)
			default:
				data = encodeValue(data, vectors[c], i)
			}
		}
		ends = append(ends, len(data))
	}
	e.data, e.ends = data, ends
}
