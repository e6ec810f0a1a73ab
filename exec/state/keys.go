package state

import (
	"encoding/binary"
	"slices"

	"github.com/headwater-sql/headwater/planner/plan"
)

// Key is a key of the store, or a prefix of some. The package comment lists them.
type Key []byte

// The prefixes that belong to no object.
var (
	CatalogPrefix = Key{'c'}
	LogPrefix     = Key{'l'}
	NodePrefix    = Key{'n'}
)

// afterAll is greater than any key.
var afterAll = Key{0xff}

// CatalogKey holds an object's catalog entry.
func CatalogKey(id plan.ID) Key { return binary.BigEndian.AppendUint32(Key{'c'}, uint32(id)) }

// ObjectPrefix starts the keys of all an object's data.
func ObjectPrefix(id plan.ID) Key {
	return binary.BigEndian.AppendUint32(append(make(Key, 0, 8), 'd'), uint32(id)) // with room for the kind of data
}

// ProgressKey holds how far one part of an object has come.
func ProgressKey(id plan.ID, part string) Key { return append(append(ObjectPrefix(id), 'p'), part...) }

// NodeKey holds what the server knows of an edge node.
func NodeKey(name string) Key { return NodePrefix.with([]byte(name)...) }

// OperatorPrefix starts the keys of the state of one side of one operator.
func OperatorPrefix(id plan.ID, operator, side int) Key {
	return append(binary.BigEndian.AppendUint16(append(ObjectPrefix(id), 's'), uint16(operator)), byte(side))
}

// Places in a key of an object's data: after the object, then after the operator, side and slice, and then after the shard.
const kindAt, shardAt, sizedAt = 5, 17, 18

func isOperatorKey(key []byte) bool {
	return len(key) >= shardAt && key[0] == 'd' && key[kindAt] == 's'
}

// familyOf returns the prefix of the keys that are written and dropped along with one: a slice of
// an operator's state, one kind of an object's data, or else all that begin alike.
func familyOf(key Key) Key {
	switch {
	case isOperatorKey(key):
		return key[:shardAt]
	case len(key) > kindAt && key[0] == 'd':
		return key[:kindAt+1]
	}
	return key[:1]
}

// withoutSuffix returns the length of a record's key less its suffix, if it is one of an operator's
// state, and else its whole length. Filters on disk depend on it, so it may not change.
func withoutSuffix(key []byte) int {
	if len(key) > sizedAt && isOperatorKey(key) {
		if _, suffix, ok := CutSized(key[sizedAt:]); ok {
			return len(key) - len(suffix)
		}
	}
	return len(key)
}

// MetaKey holds a setting or counter.
func MetaKey(name string) Key { return append(Key{'m'}, name...) }

func rowsPrefix(id plan.ID) Key   { return append(ObjectPrefix(id), 'r') }
func outboxPrefix(id plan.ID) Key { return append(ObjectPrefix(id), 'o') }

// Numbered returns k followed by a number, in a form that sorts.
func (k Key) Numbered(n uint64) Key { return binary.BigEndian.AppendUint64(slices.Clip(k), n) }

func (k Key) with(more ...byte) Key { return append(slices.Clip(k), more...) }

// end returns the first key after all that start with k.
func (k Key) end() Key {
	end := slices.Clone(k)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}
