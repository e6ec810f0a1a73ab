package kafka

import (
	"cmp"
	"crypto/tls"
	"net"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/headwater-sql/headwater/connectors/tlsoptions"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

var (
	topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)
	hostName  = regexp.MustCompile(`^[a-zA-Z0-9._:%-]+$`)
)

// endpoint is a topic and the way to its cluster.
type endpoint struct {
	brokers []string
	topic   string
	tls     *tls.Config    // nil for plain TCP
	login   sasl.Mechanism // nil without SASL
}

// readEndpoint reads the options that sources and sinks share. The reader's own
// error comes before the one that it returns.
func readEndpoint(r *options.Reader) (endpoint, error) {
	r.Required("brokers")
	r.Required("topic")
	e := endpoint{
		brokers: options.Parse(r, "brokers", nil, "host:port, or several with commas between them", parseBrokers),
		topic: options.Parse(r, "topic", "", "up to 249 letters, digits, dots, underscores and hyphens",
			func(s string) (string, bool) { return s, topicName.MatchString(s) && s != "." && s != ".." }),
	}
	var badTLS, badLogin error
	e.tls, badTLS = tlsoptions.Read(r, "")
	e.login, badLogin = readLogin(r)
	return e, cmp.Or(badTLS, badLogin)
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

// readLogin assumes no mechanism, since PLAIN would give the password away.
func readLogin(r *options.Reader) (sasl.Mechanism, error) {
	mechanism := r.Choice("sasl", "", "plain", "scram-sha-256", "scram-sha-512")
	user, password := r.String("username", ""), r.String("password", "")
	switch {
	case mechanism == "" && user == "" && password == "":
		return nil, nil
	case mechanism == "" || user == "" || password == "":
		return nil, sqlerr.Invalid(`options "sasl", "username" and "password" must be given together`).
			WithHint("sasl is one of: plain, scram-sha-256, scram-sha-512.")
	case mechanism == "plain":
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	case mechanism == "scram-sha-256":
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	default:
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	}
}

// client returns a client, which connects when it is first used.
func (e endpoint) client(opts ...kgo.Opt) (*kgo.Client, error) {
	if e.tls != nil {
		opts = append(opts, kgo.DialTLSConfig(e.tls))
	}
	if e.login != nil {
		opts = append(opts, kgo.SASL(e.login))
	}
	return kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(e.brokers...),
		kgo.ClientID("headwater"),
		kgo.DialTimeout(dialTimeout),
		kgo.DisableClientMetrics(),
		kgo.RetryTimeoutFn(func(key int16) time.Duration {
			switch kmsg.Key(key) {
			case kmsg.Metadata, kmsg.ListOffsets, kmsg.OffsetForLeaderEpoch:
				return dialTimeout // so that the cause is known before lookupTimeout
			default:
				return 20 * time.Second // a coordinator may have to be elected
			}
		}),
	}, opts...)...)
}

// keepIdle is how long a keptClient stays connected after its last use.
const keepIdle = 30 * time.Second

// keptClient spares frequent small requests the handshakes of TLS and SASL.
type keptClient struct {
	mu     sync.Mutex
	client *kgo.Client // nil while it is lent
	expiry *time.Timer
	closed bool
}

// use lends a client to f. Calls that overlap get one each, and one that has failed
// is not kept.
func (k *keptClient) use(e endpoint, f func(*kgo.Client) error) (err error) {
	client := k.take()
	if client == nil {
		if client, err = e.client(); err != nil {
			return err
		}
	}
	if err = f(client); err != nil || !k.keep(client) {
		client.Close()
	}
	return err
}

func (k *keptClient) take() *kgo.Client {
	k.mu.Lock()
	defer k.mu.Unlock()
	client := k.client
	if client != nil {
		k.client = nil
		k.expiry.Stop()
	}
	return client
}

func (k *keptClient) keep(client *kgo.Client) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closed || k.client != nil {
		return false
	}
	k.client, k.expiry = client, time.AfterFunc(keepIdle, k.disconnect)
	return true
}

func (k *keptClient) disconnect() {
	if client := k.take(); client != nil {
		client.Close()
	}
}

func (k *keptClient) close() {
	k.mu.Lock()
	k.closed = true
	k.mu.Unlock()
	k.disconnect()
}
