package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// A fetcher holds one response at a time, and unpacks one partition of it at a
// time. A broker exceeds the first two limits only to send a single batch.
const (
	fetchBytes     = 8 << 20
	partitionBytes = 1 << 20
	// unpackedBytes is how much is decompressed before the rest is left for the
	// next fetch, and maxBatchBytes is the most that one batch may hold.
	unpackedBytes = 32 << 20
	maxBatchBytes = 256 << 20
	// fetchWaitMillis is how long a broker keeps a fetch while it has nothing.
	fetchWaitMillis = 500
)

// cursor is the unread part of a range.
type cursor struct {
	name        string
	id          int32
	leaderEpoch int32
	// next is the position that the caller of Read knows of.
	next, until int64
	// earliest stands in for a next of 0 once retention has removed offset 0.
	earliest int64
}

func (c *cursor) done() bool    { return c.next >= c.until }
func (c *cursor) offset() int64 { return max(c.next, c.earliest) }

// reading is what the fetchers of one call of Read share.
type reading struct {
	*source
	client  *kgo.Client
	topicID [16]byte
	request connectors.ReadRequest
	emit    func(*connectors.Chunk) error
}

// fetcher reads partitions from the broker that leads them.
//
// It sends its own fetch requests because kgo's consumer does not say how far it
// has skipped. A partition may end in aborted records, with their marker beyond
// the last stable offset, and a reader must still arrive at that end.
type fetcher struct {
	*reading
	broker       *kgo.Broker
	decompressor rationedDecompressor
	decoder      *format.JSONDecoder
	// origins has the record behind each row of the present chunk.
	origins []*kgo.Record
}

func newFetcher(r *reading, broker int32) *fetcher {
	return &fetcher{
		reading:      r,
		broker:       r.client.Broker(int(broker)),
		decompressor: rationedDecompressor{Decompressor: r.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)},
		decoder:      format.NewJSONDecoder(r.config.Fields, r.config.Zone, r.decoding),
	}
}

func (f *fetcher) run(ctx context.Context, cursors []*cursor) error {
	byID := make(map[int32]*cursor, len(cursors))
	for _, c := range cursors {
		byID[c.id] = c
	}
	for len(cursors) > 0 {
		resp, err := f.fetchRequest(cursors).RequestWith(ctx, f.broker)
		if err == nil {
			err = kerr.ErrorForCode(resp.ErrorCode)
		}
		if err != nil {
			return setback{err}
		}
		for _, topic := range resp.Topics {
			for i, p := range topic.Partitions {
				if c := byID[p.Partition]; c != nil {
					if err := f.consume(ctx, c, &topic.Partitions[i]); err != nil {
						return err
					}
				}
			}
		}
		// A broker fills its response in order, so partitions take turns to be first.
		cursors = slices.DeleteFunc(append(cursors[1:], cursors[0]), (*cursor).done)
	}
	return nil
}

func (f *fetcher) fetchRequest(cursors []*cursor) *kmsg.FetchRequest {
	topic := kmsg.NewFetchRequestTopic()
	topic.Topic, topic.TopicID = f.topic, f.topicID
	for _, c := range cursors {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch, p.FetchOffset, p.PartitionMaxBytes = c.id, c.leaderEpoch, c.offset(), partitionBytes
		topic.Partitions = append(topic.Partitions, p)
	}
	const readCommitted = 1
	req := kmsg.NewPtrFetchRequest()
	req.Topics, req.IsolationLevel = []kmsg.FetchRequestTopic{topic}, readCommitted
	req.MinBytes, req.MaxBytes, req.MaxWaitMillis = 1, fetchBytes, fetchWaitMillis
	return req
}

// consume emits what a response holds for one partition.
func (f *fetcher) consume(ctx context.Context, c *cursor, p *kmsg.FetchResponseTopicPartition) error {
	switch err := kerr.ErrorForCode(p.ErrorCode); {
	case errors.Is(err, kerr.OffsetOutOfRange):
		return f.outOfRange(ctx, c)
	case err != nil:
		return setback{err}
	}
	f.decompressor.used, f.decompressor.refused = 0, false
	opts := kgo.ProcessFetchPartitionOpts{Offset: c.offset(), IsolationLevel: kgo.ReadCommitted()}
	fetched, end := kgo.ProcessFetchPartition(opts, p, &f.decompressor, nil)
	if fetched.Err != nil && !f.decompressor.refused {
		return sqlerr.New(sqlerr.DataCorrupted, "cannot unpack the Kafka records at %s@%d: %v", c.name, end, fetched.Err)
	}
	end = min(end, c.until)
	n, _ := slices.BinarySearchFunc(fetched.Records, end, func(r *kgo.Record, offset int64) int {
		return cmp.Compare(r.Offset, offset)
	})
	records, most := fetched.Records[:n], max(f.request.MaxRows, 1)
	for ; len(records) > most; records = records[most:] {
		if err := f.emitChunk(ctx, c, records[:most], records[most].Offset); err != nil {
			return err
		}
	}
	if end == c.next {
		return nil
	}
	return f.emitChunk(ctx, c, records, end)
}

func (f *fetcher) emitChunk(ctx context.Context, c *cursor, records []*kgo.Record, next int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	chunk := &connectors.Chunk{
		Partition: c.name,
		Batch:     f.request.NewBatch(),
		Record:    func(row int) connectors.Record { return c.record(f.origins[row]) },
		Next:      connectors.Position{Offset: next},
	}
	for _, r := range records {
		if err := f.decode(r.Value, chunk); err != nil {
			chunk.Malformed = append(chunk.Malformed, connectors.Malformed{Record: c.record(r), Detail: err.Error()})
		} else {
			f.origins = append(f.origins, r)
		}
	}
	err := f.emit(chunk)
	clear(f.origins) // they would keep the whole response in memory
	f.origins = f.origins[:0]
	if err == nil {
		c.next = next
	}
	return err
}

var (
	errTombstone = errors.New("the message is a tombstone: it has no value")
	errEmpty     = errors.New("the message is empty")
)

func (f *fetcher) decode(value []byte, chunk *connectors.Chunk) error {
	switch {
	case value == nil:
		return errTombstone
	case len(value) == 0:
		return errEmpty
	default:
		return f.decoder.Decode(value, chunk.Batch)
	}
}

func (c *cursor) record(r *kgo.Record) connectors.Record {
	return connectors.Record{Position: c.name + "@" + strconv.FormatInt(r.Offset, 10), Payload: r.Value}
}

// outOfRange moves a cursor that has read nothing to the earliest record. For
// any other, records are lost, and it says so.
func (f *fetcher) outOfRange(ctx context.Context, c *cursor) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	starts, err := f.listOffsets(ctx, kadm.NewClient(f.client).ListStartOffsets, int(c.id)+1)
	if err != nil {
		return setback{err}
	}
	const hint = "Drop the source and create it again to read what the topic holds now."
	switch start := starts[c.id]; {
	case c.next == 0 && start > c.earliest:
		c.earliest = start
		return nil
	case c.next == 0:
		return setback{fmt.Errorf("%s@%d: %w", c.name, c.earliest, kerr.OffsetOutOfRange)}
	case start > c.next:
		return sqlerr.New(sqlerr.ObjectNotInRequiredState,
			"Kafka's retention removed offsets %d to %d of %s before they were read", c.next, start-1, c.name).WithHint(hint)
	default:
		return sqlerr.New(sqlerr.ObjectNotInRequiredState,
			"Kafka partition %s ends before offset %d, which it had reached: the topic was created again or has lost data",
			c.name, c.next).WithHint(hint)
	}
}

// rationedDecompressor refuses further batches once it has given unpackedBytes.
type rationedDecompressor struct {
	kgo.Decompressor
	used    int
	refused bool
}

var errRationUsed = errors.New("enough is decompressed for now")

func (d *rationedDecompressor) Decompress(src []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if d.refused = d.used >= unpackedBytes; d.refused {
		return nil, errRationUsed
	}
	out, err := d.Decompressor.Decompress(src, codec)
	d.used += len(out)
	return out, err
}
