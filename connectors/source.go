package connectors

import (
	"context"
	"math"

	"github.com/headwater-sql/headwater/sql/column"
)

// Source is a stream of rows in ordered partitions that can be read again from
// any position. It holds no connection between calls, and calls may overlap.
type Source interface {
	// Bounded reports whether the partitions are fixed and each comes to an end.
	Bounded() bool
	// Partitions lists the partitions with their present ends. It fails, rather
	// than waits, when the source cannot be reached.
	Partitions(ctx context.Context) ([]Partition, error)
	// Read passes chunks to emit, in order within each partition, until every
	// range is read, emit fails or ctx ends. It may call emit from several
	// goroutines at once. After a failure the caller may call Read again.
	Read(ctx context.Context, req ReadRequest, emit func(*Chunk) error) error
}

// NoEnd is an offset beyond all others.
const NoEnd = math.MaxInt64

// Partition is an ordered part of a source: a file, or a Kafka partition.
type Partition struct {
	Name string
	// End is the offset after the last record now present, or NoEnd if only
	// reading to the last chunk will tell. It is 0 if there is nothing to read.
	End int64
	// Start, if it is not 0, promises that no record before that offset can be read again.
	Start int64
}

// Position is the place between two records at which reading can resume. The
// zero value is the start of a partition.
type Position struct {
	// Offset grows along the partition: a byte, a Kafka offset, a row number. It falls only
	// in a chunk that, with SkipLost, reports a partition that was cut short or begun again.
	Offset int64
	// Line is the number of lines before the position, where that has a meaning.
	Line int64 `json:",omitempty"`
	// Token is whatever else the source needs in order to resume. Keep it short.
	Token string `json:",omitempty"`
}

// Range is the records of a partition that start at or after From and before Until.
type Range struct {
	Partition string
	From      Position
	// Until is NoEnd, an End that Partitions gave, or the offset of a Chunk.Next.
	Until int64
}

// ReadRequest says what to read.
type ReadRequest struct {
	Ranges []Range
	// MaxRows bounds the records in one chunk.
	MaxRows int
	// NewBatch returns an empty batch for one chunk, with the source's columns.
	// A nil vector is a column that no query reads. Its values are checked all
	// the same, so that which rows are malformed does not depend on the queries.
	NewBatch func() *column.Batch
	// SkipLost is set when the user has chosen to go on past records that are lost. The
	// source then reports each gap as one Malformed, where it would have returned Stop.
	SkipLost bool
	// Screen, unless it is nil, can tell rows that every query will drop. A source may ignore it.
	Screen *Screen
	// Ahead, unless it is nil, reports whether a partition has run ahead of other backlogs in event time. Its rows would
	// then only wait in memory, so a source should read its other partitions, or pause and ask again. It may ignore this too.
	Ahead func(partition string) bool
}

// IsAhead is Ahead, or false if that is nil.
func (r ReadRequest) IsAhead(partition string) bool { return r.Ahead != nil && r.Ahead(partition) }

// Screen spares a source work on rows that no query keeps. Such a row must still be checked
// and be in its batch, where it is counted and moves the watermark. But its strings may be left
// empty, other than those that the screen reads.
type Screen struct {
	// Reads marks the columns that a test needs.
	Reads []bool
	// NewTest returns a function for one goroutine. It is given a batch in which those columns are
	// filled, and stores in stops[i] whether no query keeps row first+i.
	NewTest func() func(b *column.Batch, first int, stops []bool)
}

// Chunk is consecutive records of one partition.
type Chunk struct {
	Partition string
	// Batch comes from NewBatch and belongs to the receiver. It may be empty.
	Batch *column.Batch
	// Lent spares a source that holds columns in memory the copy. An entry that is not nil stands for
	// that column of Batch, which is left empty. It has Batch.Rows values, and must never change.
	Lent []*column.Vector
	// Malformed are the records that gave no row.
	Malformed []Malformed
	// Record returns where a row of Batch came from. It is valid, like the
	// chunk itself, only until emit returns.
	Record func(row int) Record
	// Next is the position after the chunk. When a range with an end has been
	// read, the last chunk's Next.Offset is at least Until, or Last is set.
	Next Position
	// Last is set when the partition has ended for good.
	Last bool
	// More is set if further records are there to be read at once. The receiver may then wait a little for
	// those, which makes a backlog cheaper. Only such a partition is ever Ahead.
	More bool
}

// Record is a piece of input as it arrived.
type Record struct {
	// Position lets a person find the record: "air/march.csv:17", "air/0@42".
	Position string
	Payload  []byte
}

// Malformed is a record that could not be decoded.
type Malformed struct {
	Record
	// Detail names the cause, with the column and value where there is one.
	Detail string
}
