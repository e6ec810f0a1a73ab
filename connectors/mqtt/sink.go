package mqtt

import (
	"cmp"
	"context"
	"iter"

	"github.com/eclipse/paho.golang/packets"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// sink publishes each change, and is done with it when the broker has acknowledged it. A
// broker has no place for a progress marker, so a crash repeats the last changes.
type sink struct {
	endpoint
	topic   *template
	retain  bool
	encoder *format.Encoder

	// written is the last entry that was delivered whole. accepted has the digests of the
	// messages after it that the broker has taken, which another attempt does not repeat.
	written  uint64
	accepted []uint64

	publisher *publisher // nil unless the sink is open
}

func newSink(c connectors.Config) (connectors.Sink, error) {
	r, s := c.Options, &sink{}
	var badEndpoint, badTopic, badEncoding error
	s.endpoint, badEndpoint = readEndpoint(c)
	s.topic, badTopic = parseTemplate(r.Required("topic"), c.Fields)
	s.retain = r.Bool("retain", false)
	s.encoder, badEncoding = format.NewMessageEncoder(c, "")
	if err := cmp.Or(badEncoding, badEndpoint, badTopic); err != nil {
		return nil, err
	}
	if !c.AppendOnly && r.Choice("envelope", "", "debezium", "upsert") != "debezium" {
		if key, _ := format.KeyColumns(c.Fields, r.String("key", "")); !s.topic.takes(key) {
			return nil, sqlerr.Invalid("an MQTT message has no key but its topic, so the topic must take the key's columns and no others").
				WithHint("Write them in braces, as in topic = 'plant/{machine}/state', or give envelope = 'debezium'.")
		}
	}
	return s, nil
}

func (s *sink) Open(ctx context.Context) (uint64, error) {
	if err := s.encoder.Open(ctx); err != nil {
		return 0, err
	}
	return s.written, s.explain(ctx, "publish to", s.reconnect(ctx))
}

func (s *sink) reconnect(ctx context.Context) error {
	s.disconnect()
	c, err := s.connect(ctx, &packets.Properties{})
	if err != nil {
		return err
	}
	switch offer := c.welcome.Properties; {
	case offer.MaximumQOS != nil && *offer.MaximumQOS == 0:
		return c.fail(refuse("cannot be used", packets.DisconnectQoSNotSupported, nil))
	case s.retain && offer.RetainAvailable != nil && *offer.RetainAvailable == 0:
		return c.fail(refuse("cannot be used", packets.DisconnectRetainNotSupported, nil))
	}
	s.publisher = newPublisher(c)
	return nil
}

func (s *sink) Write(ctx context.Context, last uint64, entries iter.Seq2[*column.Batch, error]) error {
	if s.publisher == nil || s.publisher.err() != nil { // it may have ended while there was nothing to send
		if err := s.reconnect(ctx); err != nil {
			return s.explain(ctx, "publish to", err)
		}
	}
	p := s.publisher
	defer p.endWith(ctx)()
	p.accepted = p.accepted[:0]
	// Even after a failure, the answers to the messages in flight say how far it came.
	if err := cmp.Or(s.publish(ctx, p, entries), s.explain(ctx, "publish to", p.settle(0))); err != nil {
		s.accepted = append(s.accepted, p.accepted...)
		s.disconnect()
		return err
	}
	s.written, s.accepted = last, nil
	return nil
}

func (s *sink) publish(ctx context.Context, p *publisher, entries iter.Seq2[*column.Batch, error]) error {
	skipped := 0
	for batch, err := range entries {
		if err != nil {
			return err
		}
		err := s.encoder.Encode(batch, func(m format.Message) error {
			topic := s.topic.fill(batch, m.Row)
			if skipped < len(s.accepted) && s.accepted[skipped] == digest(topic, m.Value) {
				skipped++
				return nil
			}
			s.accepted = s.accepted[:skipped]
			// A tombstone is an empty message, which also removes a retained one.
			return s.explain(ctx, "publish to", p.publish(topic, m.Value, s.retain))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *sink) Close() error {
	s.disconnect()
	return nil
}

func (s *sink) disconnect() {
	if s.publisher != nil {
		s.publisher.close()
		s.publisher = nil
	}
}
