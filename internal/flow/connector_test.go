package flow

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/column"
)

// doubles has the source or sink behind each object of connector "test", by UID.
var doubles sync.Map

func init() {
	connectors.RegisterSource("test", findDouble[connectors.Source])
	connectors.RegisterSink("test", findDouble[connectors.Sink])
}

func findDouble[T any](c connectors.Config) (T, error) {
	stored, _ := doubles.Load(c.UID)
	double, ok := stored.(T)
	if !ok {
		return double, errors.New("the test has no connector " + c.UID)
	}
	return double, nil
}

// topic is an unbounded source. Its partitions have equal lengths, and each row
// holds its partition and its offset.
type topic struct {
	partitions, length atomic.Int64
	listings           atomic.Int64
	// beforeChunk, if set, may hold up or fail a read.
	beforeChunk func(context.Context, connectors.Range) error
	// saysMore has chunks tell when they are of a backlog.
	saysMore bool
}

func newTopic(partitions, length int64) *topic {
	s := new(topic)
	s.partitions.Store(partitions)
	s.length.Store(length)
	return s
}

func (*topic) Bounded() bool { return false }

func (s *topic) Partitions(context.Context) (list []connectors.Partition, _ error) {
	for p := range int(s.partitions.Load()) {
		list = append(list, connectors.Partition{Name: strconv.Itoa(p), End: s.length.Load()})
	}
	s.listings.Add(1)
	return list, nil
}

func (s *topic) Read(ctx context.Context, req connectors.ReadRequest, emit func(*connectors.Chunk) error) error {
	ranges := slices.Clone(req.Ranges)
	for len(ranges) > 0 {
		r := ranges[0]
		if err := poll(ctx, func() bool {
			return slices.ContainsFunc(ranges, func(r connectors.Range) bool { return r.From.Offset < s.length.Load() })
		}); err != nil {
			return err
		}
		if s.beforeChunk != nil {
			if err := s.beforeChunk(ctx, r); err != nil {
				return err
			}
		}
		partition, _ := strconv.ParseInt(r.Partition, 10, 64)
		b := req.NewBatch()
		for end := min(r.Until, s.length.Load()); r.From.Offset < end && b.Rows < req.MaxRows; r.From.Offset++ {
			appendPair(b, pair{partition, r.From.Offset})
		}
		more := s.saysMore && r.From.Offset < min(r.Until, s.length.Load())
		if err := emit(&connectors.Chunk{Partition: r.Partition, Batch: b, Next: r.From, More: more}); err != nil {
			return err
		}
		if ranges = ranges[1:]; r.From.Offset < r.Until {
			ranges = append(ranges, r)
		}
	}
	return nil
}

var errBrokerDown = errors.New("the broker is down")

// broker is a sink that keeps the rows that it is given, in order.
type broker struct {
	down atomic.Bool
	// beforeWrite, if set, is called first by each write.
	beforeWrite func()

	mu   sync.Mutex
	last uint64
	rows []pair
}

func (s *broker) Open(context.Context) (uint64, error) {
	if s.down.Load() {
		return 0, errBrokerDown
	}
	return s.last, nil
}

func (s *broker) Write(_ context.Context, last uint64, entries iter.Seq2[*column.Batch, error]) error {
	if s.beforeWrite != nil {
		s.beforeWrite()
	}
	var rows []pair
	for b, err := range entries {
		if err != nil {
			return err
		}
		rows = append(rows, pairs(b)...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last, s.rows = last, append(s.rows, rows...)
	return nil
}

func (*broker) Close() error { return nil }

func (s *broker) received() []pair {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.rows)
}
