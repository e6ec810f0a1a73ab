package state

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble"

	"github.com/headwater-sql/headwater/planner/plan"
)

// Cursor reads rows of a snapshot in the order of their bytes.
type Cursor struct {
	stored *pebble.Iterator
	lender *storedRows
	prefix Key
	// spans are those that the iterator has yet to go to.
	spans []Span
	// consumed is set if the iterator's row has been returned or cancelled.
	consumed bool
	changes  []Change
}

// Scan returns a cursor over the rows of a relation that sort after the given
// one, or over all if that is nil. It must be closed before the snapshot is released.
func (s *Snapshot) Scan(id plan.ID, after []byte) (*Cursor, error) {
	c := &Cursor{prefix: rowsPrefix(id)}
	from := c.prefix
	var wanted func(row []byte) bool
	if after != nil {
		from, wanted = append(c.prefix.with(after...), 0), func(row []byte) bool { return bytes.Compare(row, after) > 0 }
	}
	c.changes = Net(s.layers.open[id].appendTo(s.layers.saving[id].appendTo(nil, s.Epoch, wanted), s.Epoch, wanted))
	return c, c.open(s, from, c.prefix.end())
}

// open reads between two keys or, if the cursor has spans, in those instead.
func (c *Cursor) open(s *Snapshot, from, until Key) (err error) {
	if len(c.spans) > 0 {
		from, until = c.nextSpan()
	}
	c.lender = s.layers.stored
	c.stored, err = c.lender.iterator(from, until)
	return err
}

func (c *Cursor) nextSpan() (from, until Key) {
	span := c.spans[0]
	c.spans = c.spans[1:]
	return slices.Concat(c.prefix, span.From), slices.Concat(c.prefix, span.Through).end()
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
		for len(c.spans) > 0 && !c.stored.Valid() && c.stored.Error() == nil {
			c.stored.SetBounds(c.nextSpan())
			c.stored.First()
		}
		if c.consumed = c.stored.Valid(); c.consumed {
			row.Row = c.stored.Key()[len(c.prefix):]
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
func (c *Cursor) Close() error { return c.lender.giveBack(c.stored) }
