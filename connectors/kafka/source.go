package kafka

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// maxSetbacks is how often in quick succession Read looks for new leaders
// before it reports the failure.
const maxSetbacks = 20

// source reads the committed records of a topic.
type source struct {
	endpoint
	config   connectors.Config
	decoding format.DecodeOptions
}

func newSource(c connectors.Config) (connectors.Source, error) {
	s := &source{endpoint: readEndpoint(c.Options), config: c}
	c.Options.Choice("format", "json", "json")
	s.decoding = format.ReadDecodeOptions(c.Options, format.JSON)
	if err := c.Options.Err(); err != nil {
		return nil, err
	}
	return s, nil
}

func (*source) Bounded() bool { return false }

func (s *source) partitionName(id int32) string { return s.topic + "/" + strconv.Itoa(int(id)) }

// Partitions gives each partition's last stable offset as its end.
func (s *source) Partitions(ctx context.Context) ([]connectors.Partition, error) {
	client, err := s.client()
	if err != nil {
		return nil, err
	}
	defer client.Close()
	partitions, err := s.listPartitions(ctx, client)
	return partitions, s.explain(ctx, "read", err)
}

func (s *source) listPartitions(ctx context.Context, client *kgo.Client) ([]connectors.Partition, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	topic, err := s.describe(ctx, client)
	if err != nil {
		return nil, err
	}
	starts, err := s.listOffsets(ctx, kadm.NewClient(client).ListStartOffsets, len(topic.Partitions))
	if err != nil {
		return nil, err
	}
	ends, err := s.listOffsets(ctx, kadm.NewClient(client).ListCommittedOffsets, len(topic.Partitions))
	if err != nil {
		return nil, err
	}
	partitions := make([]connectors.Partition, len(topic.Partitions))
	for id := range partitions {
		partitions[id].Name = s.partitionName(int32(id))
		if ends[id] > starts[id] {
			partitions[id].End = ends[id]
		}
	}
	return partitions, nil
}

type offsetLister func(ctx context.Context, topics ...string) (kadm.ListedOffsets, error)

// listOffsets returns an offset for each of the first n partitions.
func (s *source) listOffsets(ctx context.Context, list offsetLister, n int) ([]int64, error) {
	listed, err := list(ctx, s.topic)
	if err != nil {
		return nil, err
	}
	offsets := make([]int64, n)
	for id := range offsets {
		found, ok := listed.Lookup(s.topic, int32(id))
		if !ok {
			return nil, kerr.LeaderNotAvailable
		}
		if found.Err != nil {
			return nil, found.Err
		}
		offsets[id] = found.Offset
	}
	return offsets, nil
}

// Read rides out a change of leaders, and fails if the trouble lasts.
func (s *source) Read(ctx context.Context, req connectors.ReadRequest, emit func(*connectors.Chunk) error) error {
	cursors, err := s.cursors(req.Ranges)
	if err != nil {
		return err
	}
	client, err := s.client(kgo.MaxDecompressBatchBytes(maxBatchBytes))
	if err != nil {
		return err
	}
	defer client.Close()

	for setbacks, last := 0, time.Now(); ; setbacks, last = setbacks+1, time.Now() {
		topic, err := s.describe(ctx, client)
		if err != nil {
			return s.explain(ctx, "read", err)
		}
		err = s.readFromLeaders(ctx, &reading{s, client, topic.TopicID, req, emit}, topic.Partitions, cursors)
		var setback setback
		if !errors.As(err, &setback) {
			return err
		}
		if time.Since(last) > time.Minute {
			setbacks = 0
		}
		if setbacks == maxSetbacks || !pause(ctx) {
			return s.explain(ctx, "read", setback.error)
		}
	}
}

// setback is a failure that asking another broker, or asking again, may cure.
type setback struct{ error }

func (s *source) cursors(ranges []connectors.Range) ([]*cursor, error) {
	cursors := make([]*cursor, len(ranges))
	for i, r := range ranges {
		number, ours := strings.CutPrefix(r.Partition, s.topic+"/")
		id, err := strconv.ParseUint(number, 10, 31)
		if !ours || err != nil {
			return nil, s.noPartition(r.Partition)
		}
		cursors[i] = &cursor{name: r.Partition, id: int32(id), next: r.From.Offset, until: r.Until}
	}
	return cursors, nil
}

func (s *source) noPartition(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, "Kafka topic %q has no partition %q", s.topic, name)
}

// readFromLeaders runs a fetcher for each broker that leads some partitions.
func (s *source) readFromLeaders(ctx context.Context, r *reading, partitions []kmsg.MetadataResponseTopicPartition, cursors []*cursor) error {
	leaders := make(map[int32]kmsg.MetadataResponseTopicPartition, len(partitions))
	for _, p := range partitions {
		leaders[p.Partition] = p
	}
	led := map[int32][]*cursor{}
	for _, c := range cursors {
		switch p, exists := leaders[c.id]; {
		case c.done():
		case !exists:
			return setback{s.noPartition(c.name)} // the broker may not have heard of it yet
		case p.Leader < 0:
			return setback{kerr.LeaderNotAvailable}
		default:
			c.leaderEpoch = p.LeaderEpoch
			led[p.Leader] = append(led[p.Leader], c)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for broker, cursors := range led {
		group.Go(func() error { return newFetcher(r, broker).run(ctx, cursors) })
	}
	return group.Wait()
}
