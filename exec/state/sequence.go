package state

import (
	"encoding/binary"
	"sync"
)

// Sequence hands out increasing numbers, and never one twice, even across a
// crash. It reserves them in blocks, so a restart skips some.
type Sequence struct {
	store *Store
	key   Key
	block uint64

	mu          sync.Mutex
	last, limit uint64
}

// OpenSequence opens the sequence of the given name. Its first number is 1.
func OpenSequence(store *Store, name string, block uint64) (*Sequence, error) {
	s := &Sequence{store: store, key: MetaKey(name), block: block}
	value, err := store.Get(s.key)
	s.limit, _ = binary.Uvarint(value)
	s.last = s.limit
	return s, err
}

// Take returns the first of n consecutive numbers.
func (s *Sequence) Take(n uint64) (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last+n > s.limit {
		limit := s.last + n + s.block
		b := s.store.NewBatch()
		b.Set(s.key, binary.AppendUvarint(nil, limit))
		if err := b.Commit(); err != nil {
			return 0, err
		}
		s.limit = limit
	}
	s.last += n
	return s.last - n + 1, nil
}
