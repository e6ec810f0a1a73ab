package e2e

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater-sql/headwater/tests/pgtest"
)

const partitions = 3

// broker is a Kafka broker in this process, with the topics in, out and totals.
type broker struct {
	address string
	// down makes it hang up on every request.
	down atomic.Bool
}

func startBroker(t testing.TB) *broker {
	t.Helper()
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, "in", "out", "totals"))
	must(t, err)
	t.Cleanup(cluster.Close)
	b := &broker{address: cluster.ListenAddrs()[0]}
	cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		if !b.down.Load() {
			return nil, nil, false
		}
		cluster.KeepControl()
		return nil, errors.New("the broker is down"), true
	})
	return b
}

func (b *broker) options(topic string) string {
	return fmt.Sprintf("connector = 'kafka', brokers = '%s', topic = '%s', format = 'json'", b.address, topic)
}

// message is a record. A tombstone has the value "NULL", as kcat prints it.
type message struct{ key, value string }

const tombstone = "NULL"

// kafkaClient is a user's own producer and consumer.
type kafkaClient interface {
	produce(topic string, partition int, values ...string)
	// consume returns all committed records, in order within each partition.
	consume(topic string) []message
}

// withEachKafkaClient runs a test with kcat, and with a client that needs only Go.
func withEachKafkaClient(t *testing.T, test func(t *testing.T, b *broker, kafka kafkaClient)) {
	t.Run("kcat", func(t *testing.T) {
		program, b := pgtest.Require(t, "kcat"), startBroker(t)
		test(t, b, kcat{t, program, b.address})
	})
	t.Run("franz-go", func(t *testing.T) {
		b := startBroker(t)
		test(t, b, newFranz(t, b))
	})
}

type kcat struct {
	t                testing.TB
	program, address string
}

func (k kcat) run(input string, args ...string) string {
	k.t.Helper()
	cmd := command(k.program, append([]string{"-b", k.address, "-q"}, args...)...)
	cmd.Env = append(cmd.Env, "HOME="+k.t.TempDir()) // where it looks for settings
	cmd.Stdin = strings.NewReader(input)
	return launch(k.t, cmd).wantExit(0).stdout.String()
}

func (k kcat) produce(topic string, partition int, values ...string) {
	k.t.Helper()
	k.run(strings.Join(values, "\n")+"\n", "-P", "-t", topic, "-p", strconv.Itoa(partition))
}

func (k kcat) consume(topic string) (messages []message) {
	k.t.Helper()
	output := k.run("", "-C", "-t", topic, "-o", "beginning", "-e", "-Z", "-f", `%k\t%s\n`,
		"-X", "isolation.level=read_committed", "-X", "fetch.wait.max.ms=20")
	for _, line := range splitLines(output) {
		key, value, _ := strings.Cut(line, "\t")
		messages = append(messages, message{key, value})
	}
	return messages
}

type franz struct {
	t        testing.TB
	address  string
	producer *kgo.Client
}

func newFranz(t testing.TB, b *broker) franz {
	f := franz{t: t, address: b.address}
	f.producer = f.dial(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	return f
}

func (f franz) dial(opts ...kgo.Opt) *kgo.Client {
	f.t.Helper()
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(f.address), kgo.DisableClientMetrics())...)
	must(f.t, err)
	f.t.Cleanup(client.Close)
	return client
}

func (f franz) produce(topic string, partition int, values ...string) {
	f.t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Partition: int32(partition), Value: []byte(value)})
	}
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	defer cancel()
	must(f.t, f.producer.ProduceSync(ctx, records...).FirstErr())
}

func (f franz) consume(topic string) (messages []message) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), patience)
	defer cancel()
	// Transaction markers are kept, since the last offset of a partition is one.
	consumer := f.dial(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer consumer.Close()
	ends, err := kadm.NewClient(consumer).ListCommittedOffsets(ctx, topic)
	must(f.t, errors.Join(err, ends.Error()))
	unread := map[int32]int64{}
	for partition, end := range ends[topic] {
		if end.Offset > 0 {
			unread[partition] = end.Offset
		}
	}
	for len(unread) > 0 {
		fetches := consumer.PollFetches(ctx)
		must(f.t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) {
			if r.Offset+1 >= unread[r.Partition] {
				delete(unread, r.Partition)
			}
			switch {
			case r.Attrs.IsControl():
			case r.Value == nil:
				messages = append(messages, message{string(r.Key), tombstone})
			default:
				messages = append(messages, message{string(r.Key), string(r.Value)})
			}
		})
	}
	return messages
}

func values(messages []message) (values []string) {
	for _, m := range messages {
		values = append(values, m.value)
	}
	return values
}

// compacted returns the last value of each key, unless that is a tombstone.
func compacted(messages []message) (values []string) {
	last := map[string]string{}
	for _, m := range messages {
		last[m.key] = m.value
	}
	for _, value := range last {
		if value != tombstone {
			values = append(values, value)
		}
	}
	return values
}
