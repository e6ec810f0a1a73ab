package state

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/cockroachdb/pebble"
)

// weightMerger adds up the changes to a stored row's weight and drops the row
// when they cancel, so that a checkpoint writes rows without reading any.
var weightMerger = &pebble.Merger{
	Name: "headwater.weights",
	Merge: func(_, value []byte) (pebble.ValueMerger, error) {
		sum := new(weightSum)
		return sum, sum.MergeNewer(value)
	},
}

type weightSum struct{ weight int64 }

func (s *weightSum) MergeNewer(value []byte) error {
	weight, n := binary.Varint(value)
	if n <= 0 {
		return errors.New("a stored row has a damaged weight")
	}
	s.weight += weight
	return nil
}

func (s *weightSum) MergeOlder(value []byte) error { return s.MergeNewer(value) }

func (s *weightSum) Finish(bool) ([]byte, io.Closer, error) {
	return binary.AppendVarint(nil, s.weight), nil, nil
}

// DeletableFinish drops a sum of zero. That is right even for a part of the
// changes, since adding nothing leaves the older ones as they were.
func (s *weightSum) DeletableFinish(bool) (value []byte, drop bool, _ io.Closer, _ error) {
	return binary.AppendVarint(nil, s.weight), s.weight == 0, nil, nil
}

func (b *Batch) addWeight(key Key, weight int64) {
	var buf [binary.MaxVarintLen64]byte
	b.note(b.batch.Merge(key, binary.AppendVarint(buf[:0], weight), nil))
}
