package connectors

import (
	"context"
	"iter"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// containedSource and containedSink report a connector's panics as errors. They
// cannot reach goroutines that the connector starts.
type (
	containedSource struct {
		source  Source
		bounded bool
	}
	containedSink struct{ sink Sink }
)

func (s containedSource) Bounded() bool { return s.bounded }

func (s containedSource) Partitions(ctx context.Context) (_ []Partition, err error) {
	defer sqlerr.Contain(&err)
	return s.source.Partitions(ctx)
}

func (s containedSource) Read(ctx context.Context, req ReadRequest, emit func(*Chunk) error) (err error) {
	defer sqlerr.Contain(&err)
	return s.source.Read(ctx, req, func(c *Chunk) (err error) {
		defer sqlerr.Contain(&err)
		return emit(c)
	})
}

func (s containedSink) Open(ctx context.Context) (_ uint64, err error) {
	defer sqlerr.Contain(&err)
	return s.sink.Open(ctx)
}

func (s containedSink) Write(ctx context.Context, last uint64, entries iter.Seq2[*column.Batch, error]) (err error) {
	defer sqlerr.Contain(&err)
	return s.sink.Write(ctx, last, entries)
}

func (s containedSink) Close() (err error) {
	defer sqlerr.Contain(&err)
	return s.sink.Close()
}
