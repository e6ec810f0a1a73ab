package state

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"syscall"

	"github.com/cockroachdb/pebble"
)

// Batch is a set of writes that take effect together. Adding one is only a copy: all else is left to Commit.
type Batch struct {
	store *Store
	// records has each write's kind, and then its key and value after their lengths.
	records Arena
	// count is their number, and size about their bytes once all values are made.
	count, size int
	erasures    []erasure
	loans       []Loan
	scratch     []byte

	prefixes []Key // those of DeletePrefix
	err      error
}

type recordKind byte

const (
	setting recordKind = iota
	deletion
	// The value of a lent record is the number of its loan, and a token.
	lent
	// An erased record lies in a range that was deleted after it.
	erased
)

// Loan is memory that a batch reads only when it is committed, which spares a checkpoint the copy.
type Loan interface {
	// AppendValue appends the value that a token stands for. Several goroutines may call it at once.
	AppendValue(dst, token []byte) []byte
	// Return is called once the batch has ended.
	Return()
}

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch { return &Batch{store: s} }

// Set gives a key a value.
func (b *Batch) Set(key Key, value []byte) { b.add(setting, key, value) }

// SetJSON gives a key a value in JSON.
func (b *Batch) SetJSON(key Key, value any) {
	text, err := json.Marshal(value)
	b.note(err)
	b.Set(key, text)
}

func (b *Batch) setLater(key Key, from Loan, token []byte, bytes int) {
	if len(b.loans) == 0 || b.loans[len(b.loans)-1] != from {
		b.loans = append(b.loans, from)
	}
	b.scratch = append(binary.AppendUvarint(b.scratch[:0], uint64(len(b.loans)-1)), token...)
	b.add(lent, key, b.scratch)
	b.size += bytes
}

// Delete removes a key.
func (b *Batch) Delete(key Key) { b.add(deletion, key, nil) }

// DeleteRange removes the keys from one up to, but not including, another.
func (b *Batch) DeleteRange(from, until Key) {
	if bytes.Compare(from, until) >= 0 {
		return
	}
	last := b.records.roomFor(0)
	b.erasures = append(b.erasures, erasure{from: slices.Clone(from), until: slices.Clone(until), before: positionOf(b.records.used-1, len(*last))})
}

// DeletePrefix removes the keys that start with prefix.
func (b *Batch) DeletePrefix(prefix Key) {
	b.DeleteRange(prefix, prefix.end())
	b.prefixes = append(b.prefixes, slices.Clone(prefix))
}

func (b *Batch) add(kind recordKind, key Key, value []byte) {
	chunk := b.records.roomFor(1 + 2*binary.MaxVarintLen32 + len(key) + len(value))
	*chunk = AppendSized(AppendSized(append(*chunk, byte(kind)), key), value)
	b.count, b.size = b.count+1, b.size+len(key)+len(value)
}

// record returns the bytes from a position on.
func (b *Batch) record(at position) []byte { return b.records.chunks[at>>32][uint32(at):] }

func (b *Batch) key(p place) Key {
	key, _, _ := CutSized(b.record(p.at)[1:])
	return key
}

func cutRecord(src []byte) (kind recordKind, key, value, rest []byte) {
	key, rest, _ = CutSized(src[1:])
	value, rest, _ = CutSized(rest)
	return recordKind(src[0]), key, value, rest
}

func (b *Batch) note(err error) {
	if b.err == nil {
		b.err = err
	}
}

// Commit applies the writes, returns once they are on disk, and ends the batch. On a disk
// without any room it waits. Once it has failed to write, so does every later one.
func (b *Batch) Commit() error {
	s := b.store
	if b.note(s.disk.err()); b.err == nil {
		err := s.write(b.order())
		b.note(s.disk.err()) // which says more
		b.note(err)
	}
	for _, loan := range b.loans {
		loan.Return()
	}
	s.disk.space.wrote(b.size)
	if b.err == nil && s.disk.space.full.Load() {
		s.erasedMu.Lock()
		s.erased = append(s.erased, b.prefixes...)
		s.erasedMu.Unlock()
	}
	return b.err
}

// write stores a large batch as tables. A small one goes to the log, as does any while the disk is
// short of room, for only the log can wait.
func (s *Store) write(all ordered) error {
	if size, space := all.batch.size, s.disk.space; size >= s.leastIngested() && !space.full.Load() && space.has(int64(size)+space.reserve) {
		if err := s.ingest(all); !isNoSpace(err) {
			return err
		}
	}
	const overhead, largest = 8, 3 << 30 // of a record in the log, and of a batch that Pebble is sure to take
	if int64(all.batch.size)+overhead*int64(all.batch.count) > largest {
		s.disk.sever(fmt.Errorf("there is no room for a checkpoint of %d MiB: %w", all.batch.size>>20, syscall.ENOSPC))
		return errSevered
	}
	log := logBatch{s.db.NewBatchWithSize(all.batch.size + overhead*all.batch.count)}
	defer log.Close()
	if err := all.writeTo(log); err != nil {
		return err
	}
	return log.Commit(pebble.Sync)
}

type logBatch struct{ *pebble.Batch }

func (l logBatch) Set(key, value []byte) error          { return l.Batch.Set(key, value, nil) }
func (l logBatch) Delete(key []byte) error              { return l.Batch.Delete(key, nil) }
func (l logBatch) DeleteRange(from, until []byte) error { return l.Batch.DeleteRange(from, until, nil) }
