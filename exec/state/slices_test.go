package state

import (
	"encoding/binary"
	"maps"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// counters keeps one number for each key.
type counters struct{ values []int64 }

func (c *counters) Resize(slots int) {
	c.values = append(c.values, make([]int64, max(0, slots-len(c.values)))...)[:slots]
}

// Load adds, so that a record which is loaded twice shows.
func (c *counters) Load(slot int32, _, value []byte) error {
	n, _ := binary.Varint(value)
	c.values[slot] += n
	return nil
}

func (c *counters) Save(slot int32, w *Writer) {
	if c.Empty(slot) {
		w.Delete([]byte("n"))
	} else {
		w.Set([]byte("n"), binary.AppendVarint(nil, c.values[slot]))
	}
}

func (c *counters) Empty(slot int32) bool { return c.values[slot] == 0 }
func (c *counters) Size() int             { return 8 * len(c.values) }

type cell struct {
	slice int64
	key   string
}

func TestASpareTableIsLetGoAfterABurst(t *testing.T) {
	s := InMemory(Everything, func() *counters { return new(counters) })
	var reserves []int64
	for slice, keys := range []int{10_000, 10, 10, 10} {
		for i := range keys {
			key := []byte(strconv.Itoa(i))
			_, err := s.At(int64(slice)).Modify(key, Hash(key))
			check(t, err)
		}
		s.Expire(int64(slice) + 1)
		reserves = append(reserves, s.Usage().Reserve)
	}
	if last := reserves[len(reserves)-1]; last == 0 || last > reserves[0]/100 {
		t.Errorf("the reserves were %v", reserves)
	}
}

// slicesModel runs the workers' Slices beside a map.
type slicesModel struct {
	*disk
	workers []*Slices[*counters]
	// writing is a checkpoint that has been saved and is not yet durable.
	writing             *Batch
	now, saved, durable map[cell]int64
}

func (m *slicesModel) reopen(workers int) {
	m.workers, m.writing, m.now = nil, nil, maps.Clone(m.durable)
	for i := range workers {
		s, err := OpenSlices(m.Store, OperatorPrefix(1, 0, 0), Share{Worker: i, Workers: workers}, func() *counters { return new(counters) })
		check(m.t, err)
		m.workers = append(m.workers, s)
	}
}

func (m *slicesModel) beginCheckpoint() {
	m.endCheckpoint()
	m.writing, m.saved = m.NewBatch(), maps.Clone(m.now)
	for _, s := range m.workers {
		if s.Save(m.writing); s.Usage().Dirty != 0 {
			m.t.Fatalf("after saving, usage is %+v", s.Usage())
		}
	}
}

func (m *slicesModel) endCheckpoint() {
	if m.writing != nil {
		check(m.t, m.writing.Commit())
		m.writing, m.durable = nil, m.saved
		if records := m.count(ObjectPrefix(1)); records != len(m.durable) {
			m.t.Fatalf("the store has %d records, want %d", records, len(m.durable))
		}
	}
}

func (m *slicesModel) table(c cell) (table *Table[*counters], key []byte, hash uint64) {
	hash = Hash([]byte(c.key))
	return m.workers[Owner(hash, len(m.workers))].At(c.slice), []byte(c.key), hash
}

func (m *slicesModel) add(c cell, n int64) {
	table, key, hash := m.table(c)
	slot, err := table.Modify(key, hash)
	check(m.t, err)
	if table.Contents.values[slot] += n; len(c.key)%2 == 0 {
		table.Release(slot)
	}
	if m.now[c] += n; m.now[c] == 0 {
		delete(m.now, c)
	}
}

func (m *slicesModel) checkCell(c cell) {
	table, key, hash := m.table(c)
	slot, found, err := table.Find(key, hash)
	check(m.t, err)
	if !found && m.now[c] != 0 || found && table.Contents.values[slot] != m.now[c] {
		m.t.Fatalf("%v (found: %v) does not hold %d", c, found, m.now[c])
	}
}

func (m *slicesModel) checkAll() {
	got := map[cell]int64{}
	for _, s := range m.workers {
		for _, table := range s.All() {
			check(m.t, table.Each(func(slot int32) error {
				got[cell{table.Slice, string(table.Key(slot))}] += table.Contents.values[slot]
				return nil
			}))
		}
	}
	if !maps.Equal(got, m.now) {
		m.t.Fatalf("got %v, want %v", got, m.now)
	}
}

func (m *slicesModel) expire(before int64) {
	for _, s := range m.workers {
		for _, table := range s.Before(before) {
			check(m.t, table.Drain(func(slot int32) error {
				c := cell{table.Slice, string(table.Key(slot))}
				if got := table.Contents.values[slot]; got != m.now[c] {
					m.t.Fatalf("%v was drained with %d, want %d", c, got, m.now[c])
				}
				delete(m.now, c)
				return nil
			}))
		}
		s.Expire(before)
	}
	for c := range m.now {
		if c.slice < before {
			m.t.Fatalf("%v was not drained", c)
		}
	}
}

func TestSlicesAgreeWithAMap(t *testing.T) {
	for seed := range uint64(6) {
		rng := rand.New(rand.NewPCG(2, seed))
		m, horizon := &slicesModel{disk: newDisk(t), durable: map[cell]int64{}}, int64(-20)
		m.reopen(1)
		for range 4000 {
			c := cell{slice: horizon + rng.Int64N(3), key: strings.Repeat("\xff", rng.IntN(12))}
			switch n := rng.IntN(100); {
			case n < 35:
				m.add(c, 1+rng.Int64N(5))
			case n < 55:
				m.add(c, -m.now[c])
			case n < 82:
				m.checkCell(c)
			case n < 89:
				m.beginCheckpoint()
			case n < 92:
				m.endCheckpoint()
			case n < 95:
				m.beginCheckpoint()
				m.endCheckpoint()
				m.workers[rng.IntN(len(m.workers))].Evict()
			case n < 98:
				m.checkAll()
			case n < 99:
				horizon += 1 + rng.Int64N(2)
				m.expire(horizon)
			default:
				m.reopen(1 + rng.IntN(7))
			}
		}
		m.checkAll()
		m.expire(math.MaxInt64)
		m.beginCheckpoint()
		m.endCheckpoint()
	}
}

// evictedTable returns a model with so many keys in one table, all of them only on disk.
func evictedTable(t *testing.T, keys int) *slicesModel {
	m := &slicesModel{disk: newDisk(t), durable: map[cell]int64{}}
	m.reopen(1)
	for i := range keys {
		m.add(cell{key: strconv.Itoa(i)}, int64(i+1))
	}
	m.beginCheckpoint()
	m.endCheckpoint()
	m.workers[0].Evict()
	return m
}

func TestDrainingLoadsALittleAtATime(t *testing.T) {
	const keys = 100_000
	m := evictedTable(t, keys)
	m.add(cell{key: "7"}, -8)
	m.add(cell{key: "8"}, 1)
	table := m.workers[0].At(0)
	if m.expire(1); table.reserved > 2*drainBytes {
		t.Errorf("the table held %d bytes at once", table.reserved)
	}
}

func TestNewKeysAreSeldomLookedForOnDisk(t *testing.T) {
	const keys = 10_000
	table, reads := evictedTable(t, keys).workers[0].At(0), 0
	for i := range 2 * keys {
		switch onDisk := table.mayBeOnDisk(Hash([]byte(strconv.Itoa(i)))); {
		case i < keys && !onDisk:
			t.Fatalf("key %d was ruled out", i)
		case i >= keys && onDisk:
			reads++
		}
	}
	if reads > keys/100 {
		t.Errorf("%d of %d new keys would be looked for", reads, keys)
	}
}
