package flow

import (
	"context"
	"iter"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/column"
)

// missingConnector stands in for one that this process cannot make, though it
// could be made when its object was created. The object reports the cause, and
// everything else runs.
type missingConnector struct{ err error }

func (missingConnector) Bounded() bool { return false }

func (m missingConnector) Partitions(context.Context) ([]connectors.Partition, error) {
	return nil, m.err
}

func (m missingConnector) Read(context.Context, connectors.ReadRequest, func(*connectors.Chunk) error) error {
	return m.err
}

func (m missingConnector) Open(context.Context) (uint64, error) { return 0, m.err }

func (m missingConnector) Write(context.Context, uint64, iter.Seq2[*column.Batch, error]) error {
	return m.err
}

func (missingConnector) Close() error { return nil }
