package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const topic = "rows"

// broker is a kfake with one topic, in this process, and a producer for it.
type broker struct {
	cluster *kfake.Cluster
	client  *kgo.Client
	sent    *kgo.FirstErrPromise
}

// startBroker has records dealt to the partitions in turn, without compression, which is Kafka's default too.
func startBroker(partitions int32) (*broker, error) {
	// A segment is one slice of bytes, and the broker stands still while it copies that to a larger one.
	segments := kfake.BrokerConfigs(map[string]string{"log.segment.bytes": "2097152"})
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, topic), segments)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic(topic), kgo.DisableClientMetrics(),
		kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0))
	if err != nil {
		cluster.Close()
		return nil, err
	}
	return &broker{cluster, client, kgo.AbortingFirstErrPromise(client)}, nil
}

// with is the clause of a source that reads the topic.
func (b *broker) with() string {
	return fmt.Sprintf("WITH (connector = 'kafka', brokers = '%s', topic = '%s', format = 'json')", b.cluster.ListenAddrs()[0], topic)
}

// send keeps value. flush reports any failure.
func (b *broker) send(ctx context.Context, value []byte) {
	b.client.Produce(ctx, &kgo.Record{Value: value}, b.sent.Promise())
}

func (b *broker) flush(ctx context.Context) error {
	return errors.Join(b.client.Flush(ctx), b.sent.Err())
}

func (b *broker) close() {
	b.client.Close()
	b.cluster.Close()
}
