package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater-sql/headwater/connectors/crew"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// A fetcher unpacks one partition of a response for each hand of its crew. A
// broker exceeds these limits only to send a single batch.
const (
	fetchBytes     = 4 << 20
	partitionBytes = 1 << 20
)

// fetchWaitMillis is how long a broker keeps a fetch while it has nothing. If that leaves out
// a backlog, which will soon be due again, it is briefWaitMillis.
const fetchWaitMillis, briefWaitMillis = 500, 1

// fetcher reads partitions from the broker that leads them.
//
// It sends its own fetch requests because kgo's consumer does not say how far it
// has skipped. A partition may end in aborted records, with their marker beyond
// the last stable offset, and a reader must still arrive at that end.
type fetcher struct {
	*reading
	broker *kgo.Broker
	// names are those of the partitions.
	names []string
	// cursors say what has been delivered, and their copies in ahead what has been taken.
	cursors, ahead map[int32]*cursor
	// asking has those of ahead that are not done, in the order of the next request.
	asking []*cursor
	// fetched is what is left of the last response.
	fetched []kmsg.FetchResponseTopicPartition
}

func newFetcher(r *reading, broker int32, cursors []*cursor) *fetcher {
	f := &fetcher{
		reading: r,
		broker:  r.client.Broker(int(broker)),
		cursors: make(map[int32]*cursor, len(cursors)),
		ahead:   make(map[int32]*cursor, len(cursors)),
	}
	for _, c := range cursors {
		f.cursors[c.id], f.ahead[c.id] = c, new(*c)
		f.asking, f.names = append(f.asking, f.ahead[c.id]), append(f.names, c.name)
	}
	return f
}

// detour halts the crew, so that something may be done to a cursor once all before is delivered.
type detour struct {
	ahead *cursor
	take  func(context.Context, *cursor) error
}

func (detour) Error() string { return "a partition is not as expected" }

func (f *fetcher) run(ctx context.Context, cores *crew.Cores) error {
	for {
		err := cores.Run(ctx, f.early, func() crew.Hand { return newPiece(f) })
		d, ok := errors.AsType[detour](err)
		if !ok {
			return err
		}
		c := f.cursors[d.ahead.id]
		if err := d.take(ctx, c); err != nil {
			return err
		}
		*d.ahead = *c
	}
}

// early reports whether all the partitions have run ahead of others.
func (f *fetcher) early() bool {
	return !slices.ContainsFunc(f.names, func(name string) bool { return !f.request.IsAhead(name) })
}

// next returns what a response holds for the next partition, and its cursor ahead. That is nil
// once all are done.
func (f *fetcher) next(ctx context.Context) (*cursor, *kmsg.FetchResponseTopicPartition, error) {
	for {
		for len(f.fetched) > 0 {
			p := &f.fetched[0]
			f.fetched = f.fetched[1:]
			if c := f.ahead[p.Partition]; c != nil && !c.done() {
				return c, p, nil
			}
		}
		if f.fetched, f.asking = nil, slices.DeleteFunc(f.asking, (*cursor).done); len(f.asking) == 0 {
			return nil, nil, nil
		}
		resp, err := f.fetchRequest(f.due()).RequestWith(ctx, f.broker)
		if err == nil {
			err = kerr.ErrorForCode(resp.ErrorCode)
		}
		if err != nil {
			return nil, nil, setback{err}
		}
		for _, topic := range resp.Topics {
			f.fetched = append(f.fetched, topic.Partitions...)
		}
		// A broker fills its response in order, so partitions take turns to be first.
		f.asking = append(f.asking[1:], f.asking[0])
	}
}

// due leaves out of asking those that have run ahead of the others.
func (f *fetcher) due() []*cursor {
	due := slices.DeleteFunc(slices.Clone(f.asking), func(c *cursor) bool { return f.request.IsAhead(c.name) })
	if len(due) == 0 {
		return f.asking
	}
	return due
}

func (f *fetcher) fetchRequest(cursors []*cursor) *kmsg.FetchRequest {
	topic := kmsg.NewFetchRequestTopic()
	topic.Topic, topic.TopicID = f.topic, f.id
	for _, c := range cursors {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.CurrentLeaderEpoch, p.FetchOffset, p.PartitionMaxBytes = c.id, f.partitions[c.id].LeaderEpoch, c.offset, partitionBytes
		topic.Partitions = append(topic.Partitions, p)
	}
	req := kmsg.NewPtrFetchRequest()
	req.Topics, req.IsolationLevel = []kmsg.FetchRequestTopic{topic}, readCommitted
	req.MinBytes, req.MaxBytes, req.MaxWaitMillis = 1, fetchBytes, fetchWaitMillis
	if len(cursors) < len(f.asking) {
		req.MaxWaitMillis = briefWaitMillis
	}
	return req
}

// unpack returns the records that a response holds for a cursor ahead, and moves that past them.
// It may also move past records that give nothing.
func (f *fetcher) unpack(c *cursor, p *kmsg.FetchResponseTopicPartition, into *workspace) ([]*kgo.Record, error) {
	switch err := kerr.ErrorForCode(p.ErrorCode); {
	case errors.Is(err, kerr.OffsetOutOfRange):
		return nil, detour{c, f.outOfRange}
	case err != nil:
		return nil, setback{err}
	}
	opts := kgo.ProcessFetchPartitionOpts{Partition: c.id, Offset: c.offset, IsolationLevel: kgo.ReadCommitted(), Pools: []kgo.Pool{into}}
	fetched, end := kgo.ProcessFetchPartition(opts, p, into, nil)
	if fetched.Err != nil && !into.refused {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "cannot unpack the Kafka records at %s@%d: %v", c.name, end, fetched.Err)
	}
	if end == c.offset {
		if !c.endless() && p.HighWatermark < c.until {
			return nil, detour{c, f.fallsShort}
		}
		return nil, nil
	}
	end = min(end, c.until)
	n, _ := slices.BinarySearchFunc(fetched.Records, end, func(r *kgo.Record, offset int64) int {
		return cmp.Compare(r.Offset, offset)
	})
	records, last := fetched.Records[:n], c.moved(end)
	if last.epoch = epochAt(p.RecordBatches, end-1); c.seeking {
		records = f.start.reached(records)
		last.seeking = len(records) == 0
	}
	c.place, c.begun = last, true
	return records, nil
}

// epochAt returns the leader epoch of the batch that holds an offset. kgo tells only
// those of records, and a reader may stand after a marker or an aborted batch.
func epochAt(batches []byte, offset int64) int32 {
	// A batch starts with its first offset (8 bytes), the length of the rest (4), the
	// epoch (4), a version (1), a checksum (4), attributes (2) and its last offset's delta (4).
	const headerBytes, version = 27, 2
	for len(batches) >= headerBytes {
		first, delta := int64(binary.BigEndian.Uint64(batches)), int64(binary.BigEndian.Uint32(batches[23:]))
		if batches[16] == version && first <= offset && offset <= first+delta {
			return int32(binary.BigEndian.Uint32(batches[12:]))
		}
		batches = batches[min(12+int64(binary.BigEndian.Uint32(batches[8:])), int64(len(batches))):]
	}
	return unknownEpoch
}
