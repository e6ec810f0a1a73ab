package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater-sql/headwater/connectors"
	_ "github.com/headwater-sql/headwater/connectors/format/avro"
	"github.com/headwater-sql/headwater/connectors/format/formattest"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func (c *cluster) source(options with) *source { return c.sourceOf(c.config(options)) }

func (c *cluster) sourceOf(config connectors.Config) *source {
	c.t.Helper()
	s, err := newSource(config)
	must(c.t, err)
	c.t.Cleanup(func() { s.(*source).Close() })
	return s.(*source)
}

func (c *cluster) produce(client *kgo.Client, partition int32, values ...[]byte) {
	c.t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, v := range values {
		records[i] = &kgo.Record{Partition: partition, Value: v}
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

func (c *cluster) partition(id int) string { return fmt.Sprint(c.topic, "/", id) }

func (c *cluster) span(partition int, from, until int64) connectors.Range {
	return connectors.Range{Partition: c.partition(partition), From: connectors.Position{Offset: from}, Until: until}
}

// harvest is what a Read gave for one partition.
type harvest struct {
	ids       []int64
	positions []string
	malformed []string
	next      int64
}

func (c *cluster) read(ranges ...connectors.Range) (map[string]harvest, error) {
	maxRows := cmp.Or(c.maxRows, 2)
	var mu sync.Mutex
	got := map[string]harvest{}
	err := c.source(nil).Read(c.ctx, request(maxRows, ranges...), func(chunk *connectors.Chunk) error {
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
	want := make([]connectors.Partition, len(ends))
	for i, end := range ends {
		want[i] = connectors.Partition{Name: c.partition(i), End: end}
	}
	c.wantPartitions(want...)
}

func (c *cluster) wantPartitions(want ...connectors.Partition) {
	c.t.Helper()
	source := c.source(nil)
	c.eventually(func() error { // markers are written after a transaction has ended
		got, err := source.Partitions(c.ctx)
		if err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("partitions are %v, want %v", got, want)
		}
		return err
	})
}

func TestRangesAreExact(t *testing.T) {
	c := newCluster(t, 3)
	client := c.client()
	c.produce(client, 0, messages(0, 1, 2, 3, 4, 5, 6)...)
	c.produce(client, 2, messages(20, 21)...)
	c.wantEnds(7, 0, 2)
	c.wantRange(c.span(0, 2, 5), 2, 3, 4)

	got, err := c.read(c.span(0, 0, 7), c.span(1, 0, 0), c.span(2, 0, 2))
	must(t, err)
	if len(got) != 2 || len(got[c.partition(0)].ids) != 7 || !slices.Equal(got[c.partition(2)].positions, []string{c.topic + "/2@0", c.topic + "/2@1"}) {
		t.Errorf("got %v", got)
	}

	_, err = kadm.NewClient(client).CreatePartitions(c.ctx, 1, c.topic)
	must(t, err)
	c.awaitPartitions(4)
	c.wantEnds(7, 0, 2, 0)
}

func TestMalformedMessagesDoNotStopTheStream(t *testing.T) {
	c := newCluster(t, 1)
	c.produce(c.client(), 0, messages(1)[0], []byte(`{"id":"x"}`), nil, []byte{}, []byte(`{"name":"a",`), messages(2)[0])
	h := c.wantRange(c.span(0, 0, 6), 1, 2)
	if !slices.Equal(h.positions, []string{c.topic + "/0@0", c.topic + "/0@5"}) || len(h.malformed) != 4 {
		t.Fatalf("got %v", h)
	}
	for i, want := range []string{`"id"`, "tombstone", "empty", "JSON"} {
		if !strings.HasPrefix(h.malformed[i], fmt.Sprint(c.topic+"/0@", i+1)) || !strings.Contains(h.malformed[i], want) {
			t.Errorf("%s does not mention %s", h.malformed[i], want)
		}
	}
}

func TestReaderPassesMarkersAndAbortedRecords(t *testing.T) {
	c := newCluster(t, 1)
	a, b := c.client(kgo.TransactionalID(c.topic+"a")), c.client(kgo.TransactionalID(c.topic+"b"))
	must(t, a.BeginTransaction())
	c.produce(a, 0, messages(1, 2)...)
	must(t, a.EndTransaction(c.ctx, kgo.TryCommit))
	c.wantEnds(3)
	c.wantRange(c.span(0, 0, 3), 1, 2)

	// The aborted record is the last stable one. Its marker lies beyond it.
	must(t, a.BeginTransaction())
	c.produce(a, 0, messages(-1)...)
	must(t, b.BeginTransaction())
	c.produce(b, 0, messages(3)...)
	must(t, a.EndTransaction(c.ctx, kgo.TryAbort))
	c.wantEnds(4)
	c.wantRange(c.span(0, 0, 4), 1, 2)
	c.wantRange(c.span(0, 3, 4))

	must(t, b.EndTransaction(c.ctx, kgo.TryCommit))
	c.wantEnds(7)
	c.wantRange(c.span(0, 0, 7), 1, 2, 3)
}

func TestReadFollowsNewRecordsAndLeaders(t *testing.T) {
	c := newFake(t, 1)
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	ids, done, source := make(chan int64, 16), make(chan error, 1), c.source(nil)
	go func() {
		done <- source.Read(ctx, request(1000, c.span(0, 0, connectors.NoEnd)), func(chunk *connectors.Chunk) error {
			for _, id := range chunk.Batch.Columns[0].Ints {
				ids <- id
			}
			return nil
		})
	}()
	for id := range int64(4) {
		must(t, c.MoveTopicPartition(c.topic, 0, int32(id%3)))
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
	c.wantRange(c.span(0, 0, int64(len(ids))), ids...)
}

func TestReadReturnsTheErrorOfEmit(t *testing.T) {
	c := newCluster(t, 1)
	c.produce(c.client(), 0, messages(1)...)
	err := c.source(nil).Read(c.ctx, request(1, c.span(0, 0, connectors.NoEnd)), func(*connectors.Chunk) error { return io.ErrClosedPipe })
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Read returned %v", err)
	}
}

func TestMissingTopicAndBrokers(t *testing.T) {
	t.Parallel()
	c := newFake(t, 0)
	source, address := c.source(nil), c.ListenAddrs()[0]
	_, err := source.Partitions(c.ctx)
	wantError(t, err, sqlerr.UndefinedObject, `topic "air" does not exist`)
	_, err = c.read(c.span(0, 0, 1))
	wantError(t, err, sqlerr.UndefinedObject, `topic "air" does not exist`)
	c.Close()
	_, err = source.Partitions(c.ctx)
	wantError(t, err, sqlerr.ConnectionFailure, address, "refused")
}

func TestReadFailsWhenTheBrokersGo(t *testing.T) {
	t.Parallel()
	c := newFake(t, 1)
	c.produce(c.client(), 0, messages(1)...)
	err := c.source(nil).Read(c.ctx, request(1, c.span(0, 0, connectors.NoEnd)), func(*connectors.Chunk) error {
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
	source := c.source(nil)
	for b.Loop() {
		must(b, source.Read(c.ctx, request(4096, c.span(0, 0, n)), func(*connectors.Chunk) error { return nil }))
	}
	b.ReportMetric(float64(b.N)*n/b.Elapsed().Seconds(), "rows/s")
}

func TestMetadataColumns(t *testing.T) {
	c := newCluster(t, 2)
	at := time.Now().Truncate(time.Millisecond)
	headers := []kgo.RecordHeader{{Key: "a", Value: []byte("old")}, {Key: "a", Value: []byte(`"x"`)}, {Key: "b", Value: []byte{0, 255}}, {Key: "c"}}
	must(t, c.client().ProduceSync(c.ctx,
		&kgo.Record{Partition: 1, Timestamp: at, Key: []byte("k"), Value: []byte("1\n2"), Headers: headers},
		&kgo.Record{Partition: 1, Timestamp: at, Key: []byte{255}, Value: []byte("3")},
		&kgo.Record{Partition: 1, Timestamp: at, Value: []byte("x")},
		&kgo.Record{Partition: 1, Timestamp: at, Value: []byte("4")},
	).FirstErr())

	config := c.config(with{"format": "csv"})
	config.Fields, config.Metadata = fields[:1:1], map[int]string{}
	for _, name := range []string{"key", "topic", "partition", "offset", "timestamp", "headers"} {
		config.Metadata[len(config.Fields)] = name
		config.Fields = append(config.Fields, types.Field{Name: name, Type: metadataByName[name].kinds[0].Type()})
	}
	f := c.follow(config)
	must(t, f.catchUp())
	stamp := string(types.AppendTimestamp(nil, at.UnixMicro(), types.Timestamptz, time.UTC))
	first := "|k|" + c.topic + "|1|0|" + stamp + `|{"a": "\"x\"", "b": "\\x00ff", "c": null}`
	f.want("1"+first, "2"+first, "4|NULL|"+c.topic+"|1|3|"+stamp+"|{}")
	f.wantLetters("key is not text", `"x"`)
}

func TestBadMetadata(t *testing.T) {
	c := &cluster{brokers: []string{"127.0.0.1:1"}, topic: "air"}
	for name, code := range map[string]sqlerr.Code{"colour": sqlerr.InvalidParameterValue, "offset": sqlerr.DatatypeMismatch} {
		config := c.config(nil)
		config.Metadata = map[int]string{1: name}
		_, err := connectors.NewSource(config)
		wantError(t, err, code, name)
	}
}

func TestEnvelopes(t *testing.T) {
	for _, envelope := range []string{"upsert", "debezium"} {
		c := newCluster(t, 1)
		must(t, c.open(with{"key": "id", "envelope": envelope}, 0).Write(c.ctx, 1, entries(
			batchOf(change{1, "a", 1}, change{2, "b", 1}),
			batchOf(change{1, "a", -1}, change{1, "c", 1}, change{2, "b", -1}),
		)))
		c.wantEnds(5)
		config := c.config(with{"envelope": envelope})
		config.Key = []int{0}
		f := c.follow(config)
		must(t, f.catchUp())
		f.want("1|a", "2|b", "delete 2", "1|c")
	}
}

func TestOffsetsReachTheGroup(t *testing.T) {
	c := newCluster(t, 2)
	c.produce(c.client(), 1, messages(1, 2, 3)...)
	f := c.follow(c.config(nil))
	must(t, f.catchUp())
	must(t, f.source.Acknowledge(c.ctx, f.at))
	offsets, err := c.admin().FetchOffsets(c.ctx, "headwater-"+c.topic)
	must(t, err)
	if offset, _ := offsets.Lookup(c.topic, 1); offset.At != 3 {
		t.Errorf("the group has %v", offsets)
	}

	consumer := c.client(kgo.ConsumerGroup(c.topic), kgo.ConsumeTopics(c.topic))
	must(t, consumer.PollFetches(c.ctx).Err())
	wantError(t, c.source(with{"group": c.topic}).Acknowledge(c.ctx, f.at), sqlerr.ObjectInUse, "other consumers")
}

func TestRecordWaitsForItsSchema(t *testing.T) {
	c, registry := newCluster(t, 1), formattest.NewRegistry(t)
	avro := with{"format": "avro", "registry": registry.URL}
	c.produce(c.client(), 0, []byte("no Avro"))
	must(t, c.open(with{"format": "avro", "registry": registry.URL, "key": "id"}, 0).Write(c.ctx, 1, insertion(1)))
	c.wantEnds(3)
	f := c.follow(c.prepared(avro))

	registry.Intercept.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { formattest.Refuse(w, 50001, "down") })))
	if err := f.catchUp(); err == nil || !strings.Contains(err.Error(), c.partition(0)+"@1") {
		t.Fatalf("Read returned %v", err)
	}
	registry.Intercept.Store(nil)
	must(t, f.catchUp())
	f.want("1|a")
	f.wantLetters("@0")
}

func TestOnePartitionOnSeveralCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	c := newCluster(t, 1)
	var values [][]byte
	var want harvest
	for i := range int64(12_000) {
		value := fmt.Sprintf(`{"id":%d,"name":"%0400d"}`, i, i)
		// Messages are decoded in runs, whose seams must not show.
		switch i % 101 {
		case 10:
			value = "\n" + strings.Replace(value, ",", ",\n", 1) + "\r\n"
		case 30, 31, 50, 70, 71, 90:
			value = map[int64]string{30: value + "\x00" + value, 31: value + "\n" + value, 50: "", 70: `{"id":`, 71: "1}", 90: `{"id":"x"}`}[i%101]
			values, want.malformed = append(values, []byte(value)), append(want.malformed, fmt.Sprintf("%s@%d %q", c.partition(0), i, value))
			continue
		}
		values, want.ids, want.positions = append(values, []byte(value)), append(want.ids, i), append(want.positions, fmt.Sprint(c.partition(0), "@", i))
	}
	c.produce(c.client(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(100<<10)), 0, values...)
	for _, c.maxRows = range []int{7, 1000} {
		got := c.wantRange(c.span(0, 0, int64(len(values))), want.ids...)
		if !slices.Equal(got.positions, want.positions) || !slices.EqualFunc(got.malformed, want.malformed, strings.HasPrefix) {
			t.Errorf("in chunks of %d: %d rows and %d malformed messages, or in other places", c.maxRows, len(got.positions), len(got.malformed))
		}
	}
}

func TestAPartitionThatIsAheadWaitsAndSaysWhenItHasMore(t *testing.T) {
	c := newCluster(t, 2)
	for partition := range int32(2) {
		c.produce(c.client(), partition, messages(1, 2, 3, 4, 5)...)
	}
	var mu sync.Mutex
	var got []string
	req := request(2, c.span(0, 0, 5), c.span(1, 0, 5))
	req.Ahead = func(name string) bool {
		mu.Lock()
		defer mu.Unlock()
		return name == c.partition(0) && len(got) < 3
	}
	must(t, c.source(nil).Read(c.ctx, req, func(chunk *connectors.Chunk) error {
		mu.Lock()
		defer mu.Unlock()
		got = append(got, fmt.Sprint(strings.TrimPrefix(chunk.Partition, c.topic), "@", chunk.Next.Offset, " ", chunk.More))
		return nil
	}))
	if want := []string{"/1@2 true", "/1@4 true", "/1@5 false", "/0@2 true", "/0@4 true", "/0@5 false"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNoBacklogWaitsOutAFetchOfIdlePartitions(t *testing.T) {
	c := newCluster(t, 2)
	backlog, idle, ahead := &cursor{name: "backlog"}, &cursor{name: "idle", id: 1}, true
	f := &fetcher{reading: &reading{source: c.source(nil), layout: &layout{partitions: make([]kmsg.MetadataResponseTopicPartition, 2)}}, asking: []*cursor{backlog, idle}}
	f.request.Ahead = func(name string) bool { return ahead && name == backlog.name }
	for _, want := range [][2]int{{1, briefWaitMillis}, {2, fetchWaitMillis}} {
		req := f.fetchRequest(f.due())
		if got := [2]int{len(req.Topics[0].Partitions), int(req.MaxWaitMillis)}; got != want {
			t.Errorf("ahead is %v: got partitions and wait %v, want %v", ahead, got, want)
		}
		ahead = false
	}
}
