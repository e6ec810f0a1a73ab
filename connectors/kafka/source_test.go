package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func (c *cluster) source() connectors.Source {
	c.t.Helper()
	s, err := connectors.NewSource(c.config(nil))
	must(c.t, err)
	return s
}

func (c *cluster) produce(client *kgo.Client, partition int32, values ...[]byte) {
	c.t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, v := range values {
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Value: v}
	}
	must(c.t, client.ProduceSync(c.ctx, records...).FirstErr())
}

func messages(ids ...int64) [][]byte {
	values := make([][]byte, len(ids))
	for i, id := range ids {
		values[i] = fmt.Appendf(nil, `{"id":%d,"name":"n%d"}`, id, id)
	}
	return values
}

func request(maxRows int, ranges ...connectors.Range) connectors.ReadRequest {
	return connectors.ReadRequest{
		Ranges: ranges, MaxRows: maxRows,
		NewBatch: func() *column.Batch { return column.NewBatch(types.Of(fields)) },
	}
}

func span(partition int, from, until int64) connectors.Range {
	return connectors.Range{Partition: fmt.Sprint(topic, "/", partition), From: connectors.Position{Offset: from}, Until: until}
}

// harvest is what a Read gave for one partition.
type harvest struct {
	ids       []int64
	positions []string
	malformed []string
	next      int64
}

func (c *cluster) read(ranges ...connectors.Range) (map[string]harvest, error) {
	const maxRows = 2
	var mu sync.Mutex
	got := map[string]harvest{}
	err := c.source().Read(c.ctx, request(maxRows, ranges...), func(chunk *connectors.Chunk) error {
		mu.Lock()
		defer mu.Unlock()
		h := got[chunk.Partition]
		if n := chunk.Batch.Rows + len(chunk.Malformed); n > maxRows || chunk.Next.Offset <= h.next {
			c.t.Errorf("a chunk of %d records leads from %d to %d", n, h.next, chunk.Next.Offset)
		}
		h.ids, h.next = append(h.ids, chunk.Batch.Columns[0].Ints...), chunk.Next.Offset
		for row := range chunk.Batch.Rows {
			h.positions = append(h.positions, chunk.Record(row).Position)
		}
		for _, m := range chunk.Malformed {
			h.malformed = append(h.malformed, fmt.Sprintf("%s %q %s", m.Position, m.Payload, m.Detail))
		}
		got[chunk.Partition] = h
		return nil
	})
	return got, err
}

func (c *cluster) wantRange(r connectors.Range, ids ...int64) harvest {
	c.t.Helper()
	got, err := c.read(r)
	must(c.t, err)
	h := got[r.Partition]
	if !slices.Equal(h.ids, ids) || h.next != r.Until {
		c.t.Fatalf("range %v gave %v up to %d, want %v", r, h.ids, h.next, ids)
	}
	return h
}

func (c *cluster) wantEnds(ends ...int64) {
	c.t.Helper()
	got, err := c.source().Partitions(c.ctx)
	must(c.t, err)
	want := make([]connectors.Partition, len(ends))
	for i, end := range ends {
		want[i] = connectors.Partition{Name: fmt.Sprint(topic, "/", i), End: end}
	}
	if !slices.Equal(got, want) {
		c.t.Fatalf("partitions are %v, want %v", got, want)
	}
}

func TestRangesAreExact(t *testing.T) {
	c := newCluster(t, 3)
	client := c.client()
	c.produce(client, 0, messages(0, 1, 2, 3, 4, 5, 6)...)
	c.produce(client, 2, messages(20, 21)...)
	c.wantEnds(7, 0, 2)
	c.wantRange(span(0, 2, 5), 2, 3, 4)

	got, err := c.read(span(0, 0, 7), span(1, 0, 0), span(2, 0, 2))
	must(t, err)
	if len(got) != 2 || len(got["air/0"].ids) != 7 || !slices.Equal(got["air/2"].positions, []string{"air/2@0", "air/2@1"}) {
		t.Errorf("got %v", got)
	}

	_, err = kadm.NewClient(client).CreatePartitions(c.ctx, 1, topic)
	must(t, err)
	c.wantEnds(7, 0, 2, 0)
}

func TestMalformedMessagesDoNotStopTheStream(t *testing.T) {
	c := newCluster(t, 1)
	c.produce(c.client(), 0, messages(1)[0], []byte(`{"id":"x"}`), nil, []byte{}, []byte(`{"name":"a",`), messages(2)[0])
	h := c.wantRange(span(0, 0, 6), 1, 2)
	if !slices.Equal(h.positions, []string{"air/0@0", "air/0@5"}) || len(h.malformed) != 4 {
		t.Fatalf("got %v", h)
	}
	for i, want := range []string{`"id"`, "tombstone", "empty", "JSON"} {
		if !strings.HasPrefix(h.malformed[i], fmt.Sprint("air/0@", i+1)) || !strings.Contains(h.malformed[i], want) {
			t.Errorf("%s does not mention %s", h.malformed[i], want)
		}
	}
}

func TestReaderPassesMarkersAndAbortedRecords(t *testing.T) {
	c := newCluster(t, 1)
	a, b := c.client(kgo.TransactionalID("a")), c.client(kgo.TransactionalID("b"))
	must(t, a.BeginTransaction())
	c.produce(a, 0, messages(1, 2)...)
	must(t, a.EndTransaction(c.ctx, kgo.TryCommit))
	c.wantEnds(3)
	c.wantRange(span(0, 0, 3), 1, 2)

	// The aborted record is the last stable one. Its marker lies beyond it.
	must(t, a.BeginTransaction())
	c.produce(a, 0, messages(-1)...)
	must(t, b.BeginTransaction())
	c.produce(b, 0, messages(3)...)
	must(t, a.EndTransaction(c.ctx, kgo.TryAbort))
	c.wantEnds(4)
	c.wantRange(span(0, 0, 4), 1, 2)
	c.wantRange(span(0, 3, 4))

	must(t, b.EndTransaction(c.ctx, kgo.TryCommit))
	c.wantEnds(7)
	c.wantRange(span(0, 0, 7), 1, 2, 3)
}

func TestRetention(t *testing.T) {
	c := newCluster(t, 1)
	client := c.client()
	c.produce(client, 0, messages(0, 1, 2, 3, 4)...)
	deleteBefore := func(offset int64) {
		var offsets kadm.Offsets
		offsets.AddOffset(topic, 0, offset, -1)
		_, err := kadm.NewClient(client).DeleteRecords(c.ctx, offsets)
		must(t, err)
	}
	deleteBefore(3)
	c.wantRange(span(0, 0, 5), 3, 4)
	c.wantRange(span(0, 3, 5), 3, 4)
	c.wantRange(span(0, 0, 2))
	_, err := c.read(span(0, 1, connectors.NoEnd))
	wantError(t, err, sqlerr.ObjectNotInRequiredState, "retention removed offsets 1 to 2 of air/0")
	_, err = c.read(span(0, 9, connectors.NoEnd))
	wantError(t, err, sqlerr.ObjectNotInRequiredState, "ends before offset 9")
	deleteBefore(5)
	c.wantEnds(0)
}

func TestReadFollowsNewRecordsAndLeaders(t *testing.T) {
	c := newCluster(t, 1)
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	ids, done, source := make(chan int64, 16), make(chan error, 1), c.source()
	go func() {
		done <- source.Read(ctx, request(1000, span(0, 0, connectors.NoEnd)), func(chunk *connectors.Chunk) error {
			for _, id := range chunk.Batch.Columns[0].Ints {
				ids <- id
			}
			return nil
		})
	}()
	for id := range int64(4) {
		must(t, c.MoveTopicPartition(topic, 0, int32(id%3)))
		c.produce(c.client(), 0, messages(id)...)
		select {
		case got := <-ids:
			if got != id {
				t.Fatalf("got %d, want %d", got, id)
			}
		case err := <-done:
			t.Fatal(err)
		}
	}
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("Read returned %v", err)
	}
}

func TestHighlyCompressedRecordsAreAllRead(t *testing.T) {
	c := newCluster(t, 1)
	client := c.client(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	padding := strings.Repeat("x", 900<<10)
	var ids []int64
	for id := range int64(unpackedBytes/len(padding) + 3) {
		c.produce(client, 0, fmt.Appendf(nil, `{"id":%d,"padding":"%s"}`, id, padding))
		ids = append(ids, id)
	}
	c.wantRange(span(0, 0, int64(len(ids))), ids...)
}

func TestReadReturnsTheErrorOfEmit(t *testing.T) {
	c := newCluster(t, 1)
	c.produce(c.client(), 0, messages(1)...)
	err := c.source().Read(c.ctx, request(1, span(0, 0, connectors.NoEnd)), func(*connectors.Chunk) error { return io.ErrClosedPipe })
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Read returned %v", err)
	}
}

func TestMissingTopicAndBrokers(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 0)
	source, address := c.source(), c.ListenAddrs()[0]
	_, err := source.Partitions(c.ctx)
	wantError(t, err, sqlerr.UndefinedObject, `topic "air" does not exist`)
	_, err = c.read(span(0, 0, 1))
	wantError(t, err, sqlerr.UndefinedObject, `topic "air" does not exist`)
	c.Close()
	_, err = source.Partitions(c.ctx)
	wantError(t, err, sqlerr.ConnectionFailure, address, "refused")
}

func TestReadFailsWhenTheBrokersGo(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1)
	c.produce(c.client(), 0, messages(1)...)
	err := c.source().Read(c.ctx, request(1, span(0, 0, connectors.NoEnd)), func(*connectors.Chunk) error {
		c.Close()
		return nil
	})
	wantError(t, err, sqlerr.ConnectionFailure, "cannot read")
}

func BenchmarkRead(b *testing.B) {
	const n = 200_000
	c := newCluster(b, 1)
	ids := make([]int64, n)
	for i := range ids {
		ids[i] = int64(i)
	}
	c.produce(c.client(), 0, messages(ids...)...)
	source := c.source()
	for b.Loop() {
		must(b, source.Read(c.ctx, request(4096, span(0, 0, n)), func(*connectors.Chunk) error { return nil }))
	}
	b.ReportMetric(float64(b.N)*n/b.Elapsed().Seconds(), "rows/s")
}
