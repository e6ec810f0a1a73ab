package state

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/headwater-sql/headwater/internal/scratch"
)

// Cache is state in memory that can be checkpointed and then let go.
type Cache interface {
	// Save adds what has changed to a checkpoint. The checkpoint before it must
	// be durable.
	Save(*Batch)
	// Evict frees the memory. All that was saved must be durable, and nothing
	// may have changed since.
	Evict()
	Usage() Usage
}

// Usage is an estimate of the memory that state takes.
type Usage struct {
	Bytes int64
	// Dirty is the part that the next checkpoint must write.
	Dirty int64
	// Reserve is further memory, which is kept for reuse or to spare reads.
	Reserve int64
}

// Total returns all the memory.
func (u Usage) Total() int64 { return u.Bytes + u.Reserve }

// Add adds o to u.
func (u *Usage) Add(o Usage) {
	u.Bytes, u.Dirty, u.Reserve = u.Bytes+o.Bytes, u.Dirty+o.Dirty, u.Reserve+o.Reserve
}

// Slices is one worker's share of an operator's state, cut by time into tables
// so that a watermark can free a whole table at once. State that has no time
// lives in slice 0.
type Slices[C Contents] struct {
	store    *Store
	prefix   Key
	share    Share
	contents func() C

	tables []*Table[C] // in order of time
	spare  *Table[C]
	// The next checkpoint deletes the slices from expiredFrom to expiredTo.
	expiredFrom, expiredTo int64
	expired                bool
}

// OpenSlices finds the slices stored under prefix, and loads none. Without a
// store the state lives in memory only. contents returns empty contents.
func OpenSlices[C Contents](store *Store, prefix Key, share Share, contents func() C) (*Slices[C], error) {
	s := &Slices[C]{store: store, prefix: prefix, share: share, contents: contents}
	for from := prefix; store != nil && from != nil; {
		start := from
		from = nil
		err := scan(store.db, start, prefix.end(), func(key, _ []byte) error {
			t := s.At(int64(binary.BigEndian.Uint64(key[len(prefix):]) ^ 1<<63))
			t.stored, t.partial = true, true
			from = t.prefix().end()
			return errStop
		})
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// InMemory returns empty slices that are never stored.
func InMemory[C Contents](share Share, contents func() C) *Slices[C] {
	return &Slices[C]{share: share, contents: contents}
}

func (s *Slices[C]) slicePrefix(slice int64) Key { return s.prefix.Numbered(uint64(slice) ^ 1<<63) }

func (s *Slices[C]) search(slice int64) (int, bool) {
	return slices.BinarySearchFunc(s.tables, slice, func(t *Table[C], slice int64) int { return cmp.Compare(t.Slice, slice) })
}

// At returns the table of a slice, and makes it if there is none.
func (s *Slices[C]) At(slice int64) *Table[C] {
	i, found := s.search(slice)
	if !found {
		t := s.spare
		if s.spare = nil; t == nil {
			t = &Table[C]{Contents: s.contents(), owner: s}
		}
		t.Slice = slice
		s.tables = slices.Insert(s.tables, i, t)
	}
	return s.tables[i]
}

// Between returns the tables of the slices from lo to hi, both included. The
// list is valid until a table is made or expired.
func (s *Slices[C]) Between(lo, hi int64) []*Table[C] {
	from, _ := s.search(lo)
	to, found := s.search(hi)
	if found {
		to++
	}
	return s.tables[from:max(from, to)]
}

// Before returns the tables of the slices before the given one.
func (s *Slices[C]) Before(slice int64) []*Table[C] {
	n, _ := s.search(slice)
	return s.tables[:n]
}

// All returns every table.
func (s *Slices[C]) All() []*Table[C] { return s.Between(math.MinInt64, math.MaxInt64) }

// Expire drops the slices before the given one. They must never be used again,
// by any worker.
func (s *Slices[C]) Expire(before int64) {
	old := s.Before(before)
	if len(old) == 0 {
		return
	}
	for _, t := range old {
		if t.stored {
			if !s.expired {
				s.expiredFrom = t.Slice
			}
			s.expiredTo, s.expired = t.Slice, true
		}
	}
	s.spare = nil
	if last := old[len(old)-1]; before != math.MaxInt64 && !scratch.Roomy(int(last.reserved), int(last.held())) {
		s.spare = last
		s.spare.reset()
	}
	s.tables = slices.Delete(s.tables, 0, len(old))
}

// Save implements Cache.
func (s *Slices[C]) Save(b *Batch) {
	if s.expired {
		b.DeleteRange(s.slicePrefix(s.expiredFrom), s.slicePrefix(s.expiredTo).end())
		s.expired = false
	}
	for _, t := range s.tables {
		t.save(b)
	}
}

// Evict implements Cache.
func (s *Slices[C]) Evict() {
	s.spare = nil
	for _, t := range s.tables {
		t.evict()
	}
}

// Usage implements Cache.
func (s *Slices[C]) Usage() Usage {
	var u Usage
	for _, t := range s.tables {
		u.Add(t.usage())
	}
	if s.spare != nil {
		u.Reserve += s.spare.reserved
	}
	return u
}
