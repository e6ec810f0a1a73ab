package exec

import (
	"bytes"
	"encoding/binary"
	"sync/atomic"

	"github.com/headwater-sql/headwater/exec/state"
)

// rowLists keeps a list of encoded rows, with weights, for each slot.
type rowLists interface {
	state.Contents
	add(slot int32, row []byte, weight int64)
	// first returns the first entry of a slot's list. Entry 0 ends every list.
	first(slot int32) int32
	// entry returns a row, its weight, which may be 0, and the next entry.
	entry(e int32) (row []byte, weight int64, next int32)
}

// rowLog is rowLists for rows that are never retracted, so adding one is a copy
// and no search. Each checkpoint stores a slot's new rows as one record, whose
// suffix is the number of rows before them.
type rowLog struct {
	lists []logList
	loggedRows
	// loan is what the latest checkpoint was lent.
	loan   *logLoan
	record []byte
}

type loggedRows struct {
	entries state.Pages[logEntry] // entry e is at e-1
	rows    state.Arena
}

// logLoan is the rows that a log had at a checkpoint. They never change, so that reads them where they lie.
type logLoan struct {
	loggedRows
	returned atomic.Bool
}

func (l *logLoan) Return() { l.returned.Store(true) }

// AppendValue takes the first entry of a record, and its number of rows.
func (l *logLoan) AppendValue(dst, token []byte) []byte {
	first, n := binary.Uvarint(token)
	rows, _ := binary.Uvarint(token[n:])
	for e := int32(first); rows > 0; rows-- {
		var row []byte
		row, _, e = l.entry(e)
		dst = state.AppendSized(dst, row)
	}
	return dst
}

type logList struct{ newest, length, saved int32 }

type logEntry struct {
	row   state.Ref
	older int32
}

func (l *rowLog) add(slot int32, row []byte, weight int64) {
	list, ref := &l.lists[slot], l.rows.Add(row)
	for range weight {
		l.entries.Append(logEntry{row: ref, older: list.newest})
		list.newest = int32(l.entries.Len())
		list.length++
	}
}

func (l *rowLog) first(slot int32) int32 { return l.lists[slot].newest }

func (l *loggedRows) entry(e int32) ([]byte, int64, int32) {
	entry := l.entries.At(int(e - 1))
	return l.rows.Get(entry.row), 1, entry.older
}

func (l *rowLog) Resize(slots int) {
	if l.lists = resized(l.lists, slots); slots > 0 {
		return
	}
	if l.loan != nil && !l.loan.returned.Load() {
		l.loggedRows = loggedRows{}
	}
	l.loan = nil
	l.entries.Reset()
	l.rows.Reset()
}

func (l *rowLog) Empty(slot int32) bool { return l.lists[slot].length == 0 }

func (l *rowLog) Size() int { return 12*len(l.lists) + 16*l.entries.Len() + l.rows.Size() }

func (l *rowLog) Save(slot int32, w *state.Writer) {
	list := &l.lists[slot]
	if list.saved == list.length {
		return
	}
	if l.loan == nil || l.loan.returned.Load() {
		l.loan = &logLoan{loggedRows: loggedRows{l.entries.View(), l.rows.View()}}
	}
	rows := int(list.length - list.saved)
	l.record = binary.AppendUvarint(l.record[:0], uint64(list.saved))
	suffixLength := len(l.record)
	l.record = binary.AppendUvarint(binary.AppendUvarint(l.record, uint64(list.newest)), uint64(rows))
	w.SetLater(l.record[:suffixLength], l.loan, l.record[suffixLength:], rows*l.rows.Size()/l.entries.Len())
	list.saved = list.length
}

func (l *rowLog) Load(slot int32, _, record []byte) error {
	for len(record) > 0 {
		var row []byte
		row, record, _ = state.CutSized(record)
		l.add(slot, row, 1)
	}
	l.lists[slot].saved = l.lists[slot].length
	return nil
}

// rowSet is rowLists for rows that come and go. Each row is a record: the row is
// its suffix, and its value is the weight and the count of matches. A changed row moves to the front of its
// list, so neither a change nor a checkpoint costs more for a long list.
type rowSet struct {
	heads []int32
	// index finds an entry, less one, by its slot and row.
	index   state.Index
	entries []setEntry
	key     []byte
}

type setEntry struct {
	weight int64
	// matches is the weight of the rows that an outer join pairs this one with.
	matches                  int64
	previous, next           int32
	dirty, stored, recounted bool
}

const slotBytes = 4

func (s *rowSet) add(slot int32, row []byte, weight int64) {
	s.key = append(binary.LittleEndian.AppendUint32(s.key[:0], uint32(slot)), row...)
	at, added := s.index.Add(s.key, state.Hash(s.key))
	s.entries = resized(s.entries, s.index.Slots())
	entry := &s.entries[at]
	if added {
		*entry = setEntry{}
	} else {
		s.unlink(slot, at+1)
	}
	if entry.weight += weight; entry.weight == 0 && !entry.stored {
		s.index.Remove(at)
		return
	}
	s.pushFront(slot, at+1)
}

// slotOf returns the slot whose list has an entry.
func (s *rowSet) slotOf(e int32) int32 { return int32(binary.LittleEndian.Uint32(s.index.Key(e - 1))) }

// remove takes all copies of an entry's row out of its slot.
func (s *rowSet) remove(slot, e int32) {
	s.unlink(slot, e)
	if s.entries[e-1].weight = 0; s.entries[e-1].stored {
		s.pushFront(slot, e)
	} else {
		s.index.Remove(e - 1)
	}
}

// addMatched is add for a row with the given count of matches.
func (s *rowSet) addMatched(slot int32, row []byte, weight, matches int64) {
	if s.add(slot, row, weight); s.heads[slot] != 0 {
		if front, _, _ := s.entry(s.heads[slot]); bytes.Equal(front, row) {
			s.entries[s.heads[slot]-1].matches = matches
		}
	}
}

// touch marks an entry whose matches have changed for the next checkpoint.
func (s *rowSet) touch(slot, e int32) {
	s.unlink(slot, e)
	s.pushFront(slot, e)
	s.entries[e-1].recounted = false
}

func (s *rowSet) pushFront(slot, e int32) {
	entry := &s.entries[e-1]
	entry.previous, entry.next, entry.dirty = 0, s.heads[slot], true
	if entry.next != 0 {
		s.entries[entry.next-1].previous = e
	}
	s.heads[slot] = e
}

func (s *rowSet) unlink(slot, e int32) {
	entry := s.entries[e-1]
	if entry.previous == 0 {
		s.heads[slot] = entry.next
	} else {
		s.entries[entry.previous-1].next = entry.next
	}
	if entry.next != 0 {
		s.entries[entry.next-1].previous = entry.previous
	}
}

func (s *rowSet) first(slot int32) int32 { return s.heads[slot] }

func (s *rowSet) entry(e int32) ([]byte, int64, int32) {
	return s.index.Key(e - 1)[slotBytes:], s.entries[e-1].weight, s.entries[e-1].next
}

// each visits the rows that are present in a slot.
func (s *rowSet) each(slot int32, visit func(e int32, row []byte, weight int64) error) error {
	for e := s.heads[slot]; e != 0; {
		row, weight, next := s.entry(e)
		if weight != 0 {
			if err := visit(e, row, weight); err != nil {
				return err
			}
		}
		e = next
	}
	return nil
}

func (s *rowSet) Resize(slots int) {
	if s.heads = resized(s.heads, slots); slots == 0 {
		s.entries = s.entries[:0]
		s.index.Reset()
	}
}

func (s *rowSet) Empty(slot int32) bool { return s.heads[slot] == 0 }

func (s *rowSet) Size() int { return 4*len(s.heads) + 32*len(s.entries) + s.index.Size() }

func (s *rowSet) Save(slot int32, w *state.Writer) {
	for e := s.heads[slot]; e != 0 && s.entries[e-1].dirty; {
		row, weight, next := s.entry(e)
		if weight == 0 {
			w.Delete(row)
			s.unlink(slot, e)
			s.index.Remove(e - 1)
		} else {
			s.key = binary.AppendVarint(binary.AppendVarint(s.key[:0], weight), s.entries[e-1].matches)
			w.Set(row, s.key)
			s.entries[e-1].dirty, s.entries[e-1].stored = false, true
		}
		e = next
	}
}

func (s *rowSet) Load(slot int32, row, value []byte) error {
	weight, n := binary.Varint(value)
	matches, _ := binary.Varint(value[n:])
	s.addMatched(slot, row, weight, matches)
	entry := &s.entries[s.heads[slot]-1]
	entry.dirty, entry.stored = false, true
	return nil
}
