package state

import (
	"bytes"
	"encoding/binary"

	"github.com/cockroachdb/pebble"

	"github.com/headwater-sql/headwater/planner/plan"
)

// Cursor reads rows of a snapshot in the order of their bytes.
type Cursor struct {
	stored       *pebble.Iterator
	prefixLength int
	// consumed is set if the iterator's row has been returned or cancelled.
	consumed bool
	changes  []Change
}

// Scan returns a cursor over the rows of a relation that sort after the given
// one, or over all if that is nil. It must be closed before the snapshot is released.
func (s *Snapshot) Scan(id plan.ID, after []byte) (*Cursor, error) {
	changes := s.layers.saving[id].appendTo(nil, s.Epoch, after)
	changes = s.layers.open[id].appendTo(changes, s.Epoch, after)
	prefix := rowsPrefix(id)
	from := prefix
	if after != nil {
		from = append(prefix.with(after...), 0)
	}
	return s.cursor(len(prefix), from, prefix.end(), changes)
}

// Lookup returns a cursor over the rows of a relation that have the given key.
func (s *Snapshot) Lookup(id plan.ID, key []byte) (*Cursor, error) {
	changes := s.layers.saving[id].appendKey(nil, s.Epoch, key)
	changes = s.layers.open[id].appendKey(changes, s.Epoch, key)
	prefix := rowsPrefix(id)
	from := prefix.with(key...)
	return s.cursor(len(prefix), from, from.end(), changes)
}

func (s *Snapshot) cursor(prefixLength int, from, until Key, changes []Change) (*Cursor, error) {
	it, err := s.layers.stored.snapshot.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: until})
	if err != nil {
		return nil, err
	}
	it.First()
	return &Cursor{stored: it, prefixLength: prefixLength, changes: Net(changes)}, nil
}

// Overlay makes the cursor show further changes, such as a transaction's own.
// It is called before Next.
func (c *Cursor) Overlay(changes []Change) {
	if len(changes) > 0 {
		c.changes = Net(append(c.changes, changes...))
	}
}

// Next returns a row and how often it is present. The row is valid until the
// next call. After the last row, or an error that Close reports, ok is false.
func (c *Cursor) Next() (row Change, ok bool) {
	for {
		if c.consumed {
			c.stored.Next()
		}
		if c.consumed = c.stored.Valid(); c.consumed {
			row.Row = c.stored.Key()[c.prefixLength:]
			row.Weight, _ = binary.Varint(c.stored.Value())
		} else if len(c.changes) == 0 || c.stored.Error() != nil {
			return Change{}, false
		}
		if len(c.changes) > 0 {
			switch order := bytes.Compare(c.changes[0].Row, row.Row); {
			case !c.consumed || order < 0:
				row, c.changes, c.consumed = c.changes[0], c.changes[1:], false
			case order == 0:
				row.Weight += c.changes[0].Weight
				c.changes = c.changes[1:]
			}
		}
		if row.Weight != 0 {
			return row, true
		}
	}
}

// Close frees the cursor and reports any error that ended it.
func (c *Cursor) Close() error { return c.stored.Close() }
