package kafka

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

const (
	openTimeout = 30 * time.Second
	// transactionTimeout bounds one Write. It is also how long consumers wait on
	// the open transaction of a server that crashed and stays down.
	transactionTimeout = time.Minute
	deliveryTimeout    = 15 * time.Second
	abortTimeout       = 2 * time.Second
	bufferedBytes      = 16 << 20
)

// sink writes each call of Write as one Kafka transaction.
type sink struct {
	endpoint
	// id is the transactional ID, and the group that holds the progress marker.
	id      string
	encoder *format.Encoder
	// onePartition keeps changes in order when no key does.
	onePartition bool

	producer *producer // nil unless the sink is open
}

func newSink(c connectors.Config) (connectors.Sink, error) {
	s := &sink{endpoint: readEndpoint(c.Options), id: "headwater-" + c.UID}
	encoding := format.ReadEncodeOptions(c.Options)
	if err := c.Options.Err(); err != nil {
		return nil, err
	}
	if c.UID == "" {
		return nil, sqlerr.New(sqlerr.Internal, "a Kafka sink needs a UID")
	}
	s.onePartition = !c.AppendOnly && encoding.Key == ""
	var err error
	if s.encoder, err = format.NewEncoder(c, encoding); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *sink) Open(ctx context.Context) (uint64, error) {
	s.disconnect()
	opts := []kgo.Opt{
		kgo.TransactionalID(s.id),
		kgo.TransactionTimeout(transactionTimeout),
		kgo.MaxVersions(fixedEpochVersions()),
		kgo.DefaultProduceTopic(s.topic),
		kgo.RecordDeliveryTimeout(deliveryTimeout),
		kgo.MaxBufferedBytes(bufferedBytes),
	}
	if s.onePartition {
		opts = append(opts, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	}
	client, err := s.client(opts...)
	if err != nil {
		return 0, err
	}
	s.producer = &producer{client: client, name: s.id, topic: s.topic}
	last, err := s.resume(ctx)
	if err != nil {
		s.disconnect()
	}
	return last, s.explain(ctx, "write to", err)
}

func (s *sink) resume(ctx context.Context) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if err := s.ensureTopic(ctx); err != nil {
		return 0, err
	}
	// Until the earlier writer is fenced, it could still move the marker.
	if err := s.producer.fence(ctx); err != nil {
		return 0, err
	}
	return s.producer.readMarker(ctx)
}

// ensureTopic creates a missing topic with the cluster's defaults.
func (s *sink) ensureTopic(ctx context.Context) error {
	client := s.producer.client
	if _, err := s.describe(ctx, client); !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return err
	}
	_, err := kadm.NewClient(client).CreateTopic(ctx, -1, -1, nil, s.topic)
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return sqlerr.New(sqlerr.UndefinedObject, "Kafka topic %q does not exist and cannot be created: %v", s.topic, err)
	}
	return retry(ctx, func() error {
		_, err := s.describe(ctx, client)
		return err
	})
}

func (s *sink) Write(ctx context.Context, last uint64, entries iter.Seq2[*column.Batch, error]) error {
	if s.producer == nil {
		return sqlerr.New(sqlerr.Internal, "the Kafka sink is not open")
	}
	err := s.transact(ctx, last, entries)
	if err != nil {
		s.producer.abort(ctx)
		s.disconnect()
	}
	return err
}

func (s *sink) transact(parent context.Context, last uint64, entries iter.Seq2[*column.Batch, error]) error {
	ctx, cancel := context.WithTimeout(parent, transactionTimeout)
	defer cancel()
	t, err := s.producer.begin()
	if err != nil {
		return s.failure(parent, err)
	}
	send := func(m format.Message) error { return t.send(ctx, m) }
	for batch, err := range entries {
		if err != nil {
			return err
		}
		if err := s.encoder.Encode(batch, send); err != nil {
			return s.failure(parent, err)
		}
	}
	return s.failure(parent, t.commit(ctx, last))
}

func (s *sink) failure(ctx context.Context, err error) error {
	if errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch) {
		return sqlerr.New(sqlerr.ObjectInUse,
			"cannot write to Kafka topic %q: another instance of the sink has taken over, or the transaction timed out", s.topic)
	}
	return s.explain(ctx, "write to", err)
}

func (s *sink) Close() error {
	s.disconnect()
	return nil
}

func (s *sink) disconnect() {
	if s.producer != nil {
		s.producer.client.Close()
		s.producer = nil
	}
}
