// Package kafka registers the source and the sink "kafka". It needs brokers of
// version 2.5 or later. It is not offered as a Go API.
package kafka

import (
	"context"
	"errors"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func init() {
	connectors.RegisterSource("kafka", newSource)
	connectors.RegisterSink("kafka", newSink)
}

const (
	dialTimeout = 2 * time.Second
	// lookupTimeout bounds a question about a topic, retries included.
	lookupTimeout = 5 * time.Second
	// retryPause is the time between attempts at something that a broker says
	// will work later.
	retryPause = 100 * time.Millisecond
)

var (
	topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)
	hostName  = regexp.MustCompile(`^[a-zA-Z0-9._:%-]+$`)
)

// endpoint is a topic and the way to its cluster.
type endpoint struct {
	brokers []string
	topic   string
}

// readEndpoint reads the options that sources and sinks share.
func readEndpoint(r *options.Reader) endpoint {
	r.Required("brokers")
	r.Required("topic")
	return endpoint{
		brokers: options.Parse(r, "brokers", nil, "host:port, or several with commas between them", parseBrokers),
		topic: options.Parse(r, "topic", "", "up to 249 letters, digits, dots, underscores and hyphens",
			func(s string) (string, bool) { return s, topicName.MatchString(s) && s != "." && s != ".." }),
	}
}

func parseBrokers(list string) (brokers []string, ok bool) {
	for address := range strings.SplitSeq(list, ",") {
		address = strings.TrimSpace(address)
		host, port, err := net.SplitHostPort(address)
		if err != nil || !hostName.MatchString(host) {
			return nil, false
		}
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return nil, false
		}
		brokers = append(brokers, address)
	}
	return brokers, true
}

// client returns a client, which connects when it is first used.
func (e endpoint) client(opts ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(e.brokers...),
		kgo.ClientID("headwater"),
		kgo.DialTimeout(dialTimeout),
		kgo.DisableClientMetrics(),
		kgo.RetryTimeoutFn(func(key int16) time.Duration {
			if kmsg.Key(key) == kmsg.Metadata || kmsg.Key(key) == kmsg.ListOffsets {
				return dialTimeout // so that the cause is known before lookupTimeout
			}
			return 20 * time.Second // a coordinator may have to be elected
		}),
	}, opts...)...)
}

// describe asks for the topic's partitions and their leaders.
func (e endpoint) describe(ctx context.Context, client *kgo.Client) (*kmsg.MetadataResponseTopic, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &e.topic}}
	resp, err := req.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	if len(resp.Topics) != 1 {
		return nil, kerr.UnknownTopicOrPartition
	}
	return &resp.Topics[0], kerr.ErrorForCode(resp.Topics[0].ErrorCode)
}

// explain turns a failure to read or write the topic into an error for users.
func (e endpoint) explain(ctx context.Context, verb string, err error) error {
	if _, explained := errors.AsType[*sqlerr.Error](err); explained || err == nil {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	brokers := strings.Join(e.brokers, ", ")
	code, cause := sqlerr.ConnectionFailure, err.Error()
	if _, refused := errors.AsType[*kerr.Error](err); refused {
		code = sqlerr.IOError
	}
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		return sqlerr.New(sqlerr.UndefinedObject, "Kafka topic %q does not exist at %s", e.topic, brokers)
	case errors.Is(err, context.DeadlineExceeded):
		cause = "the brokers did not answer in time"
	}
	return sqlerr.New(code, "cannot %s Kafka topic %q at %s: %s", verb, e.topic, brokers, cause)
}

// retry repeats an attempt for as long as the broker says that it may yet work.
func retry(ctx context.Context, attempt func() error) error {
	for {
		if err := attempt(); !kerr.IsRetriable(err) || !pause(ctx) {
			return err
		}
	}
}

// pause waits before another attempt, and reports false if ctx ends first.
func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(retryPause):
		return true
	}
}
