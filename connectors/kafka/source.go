package kafka

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// source reads the committed records of a topic.
type source struct {
	endpoint
	start    start
	group    string // "" if no offsets are committed
	decoding *format.Decoding
	metadata []metadataColumn

	lister, committer keptClient
}

// memo is what Prepare has found.
type memo struct {
	Decoding []byte `json:",omitempty"`
	Latest   *pin   `json:",omitempty"`
}

func newSource(c connectors.Config) (connectors.Source, error) {
	var remembered memo
	if len(c.Memo) > 0 {
		if err := json.Unmarshal(c.Memo, &remembered); err != nil {
			return nil, sqlerr.New(sqlerr.DataCorrupted, "what the Kafka source has stored cannot be read: %v", err)
		}
	}
	e, badEndpoint := readEndpoint(c.Options)
	s := &source{endpoint: e, start: readStart(c), group: c.Options.String("group", ownName(c.Host, cmp.Or(c.Name, c.UID)))}
	s.start.pinned, c.Memo = remembered.Latest, remembered.Decoding
	s.metadata = metadataColumns(c)
	var badDecoding error
	s.decoding, badDecoding = format.NewDecoding(c, e.topic)
	if err := cmp.Or(badDecoding, badEndpoint); err != nil {
		return nil, err
	}
	return s, nil
}

// Prepare needs the brokers only to pin start = 'latest'. Otherwise they may come later,
// but a login that they refuse fails the statement.
func (s *source) Prepare(ctx context.Context) (connectors.Preparation, error) {
	defer s.lister.disconnect()
	p, err := s.decoding.Prepare(ctx)
	if err != nil {
		return p, err
	}
	found := memo{Decoding: p.Memo}
	if s.start.at == latest {
		if found.Latest, err = s.pinEnds(ctx); err != nil {
			return p, err
		}
	} else if s.login != nil {
		if _, err := s.Partitions(ctx); sqlerr.Is(err, sqlerr.InvalidPassword) || sqlerr.Is(err, sqlerr.InvalidAuthorization) {
			return p, err
		}
	}
	p.Memo, err = json.Marshal(found)
	return p, err
}

func (*source) Bounded() bool { return false }

// Partitions gives each partition's last stable offset as its end.
func (s *source) Partitions(ctx context.Context) (partitions []connectors.Partition, _ error) {
	err := s.lookUp(ctx, func(ctx context.Context, l *layout) error {
		starts, err := l.offsets(ctx, earliest, l.all()...)
		if err != nil {
			return err
		}
		ends, err := l.offsets(ctx, latest, l.all()...)
		if err != nil {
			return err
		}
		for _, id := range l.all() {
			p := connectors.Partition{Name: s.partitionName(id), Start: starts[id]}
			if ends[id] > starts[id] {
				p.End = ends[id]
			}
			partitions = append(partitions, p)
		}
		return nil
	})
	return partitions, s.explain(ctx, "read", err)
}

// lookUp puts a question to the topic's leaders, again if they change meanwhile.
func (s *source) lookUp(ctx context.Context, ask func(context.Context, *layout) error) error {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return s.lister.use(s.endpoint, func(client *kgo.Client) error {
		for {
			l, err := s.describe(ctx, client)
			if err != nil {
				return err
			}
			if err := ask(ctx, l); !kerr.IsRetriable(err) || !pause(ctx) {
				return err
			}
		}
	})
}

func (s *source) Close() error {
	s.lister.close()
	s.committer.close()
	return nil
}
