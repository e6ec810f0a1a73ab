package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

type with = map[string]string

var fields = []types.Field{{Name: "id", Type: types.Int8.Type()}, {Name: "name", Type: types.Text.Type()}}

// cluster is some brokers and a topic that no other test uses.
type cluster struct {
	// Cluster is nil for brokers that the tests did not start.
	*kfake.Cluster
	t       testing.TB
	ctx     context.Context
	brokers []string
	topic   string
	// maxRows, if set, is the size of the chunks that read asks for.
	maxRows int
}

// newCluster uses the brokers in HEADWATER_TEST_KAFKA, or else starts some. It makes the
// topic unless partitions is 0.
func newCluster(t testing.TB, partitions int32) *cluster {
	t.Helper()
	brokers := os.Getenv("HEADWATER_TEST_KAFKA")
	if brokers == "" {
		return newFake(t, partitions)
	}
	c := &cluster{t: t, ctx: patient(t), brokers: strings.Split(brokers, ","), topic: "headwater-test-" + rand.Text()}
	admin := c.admin()
	t.Cleanup(func() { _, _ = admin.DeleteTopic(context.Background(), c.topic) })
	if partitions > 0 {
		c.createTopic(partitions)
	}
	return c
}

// newFake starts three brokers on loopback, for a test that must control them.
func newFake(t testing.TB, partitions int32, opts ...kfake.Opt) *cluster {
	t.Helper()
	const topic = "air"
	opts = append(opts, kfake.NumBrokers(3), kfake.DefaultNumPartitions(3))
	if partitions > 0 {
		opts = append(opts, kfake.SeedTopics(partitions, topic))
	}
	fake, err := kfake.NewCluster(opts...)
	must(t, err)
	t.Cleanup(fake.Close)
	return &cluster{fake, t, patient(t), fake.ListenAddrs(), topic, 0}
}

func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func (c *cluster) admin() *kadm.Client { return kadm.NewClient(c.client()) }

func (c *cluster) createTopic(partitions int32) {
	c.t.Helper()
	admin := c.admin()
	c.eventually(func() error { // one of the same name may still be going
		_, err := admin.CreateTopic(c.ctx, partitions, -1, nil, c.topic)
		return err
	})
	c.awaitPartitions(int(partitions))
}

func (c *cluster) awaitPartitions(n int) {
	c.t.Helper()
	source := c.source(nil)
	c.eventually(func() error {
		partitions, err := source.Partitions(c.ctx)
		if len(partitions) != n {
			return fmt.Errorf("the topic has %d partitions: %w", len(partitions), err)
		}
		return nil
	})
}

func (c *cluster) eventually(attempt func() error) {
	c.t.Helper()
	for err := attempt(); err != nil; err = attempt() {
		if !pause(c.ctx) {
			c.t.Fatal(err)
		}
	}
}

// config has the option "connector" already read, as it is when a factory is called.
func (c *cluster) config(extra with) connectors.Config {
	all := with{"connector": "kafka", "brokers": strings.Join(c.brokers, ", "), "topic": c.topic}
	maps.Copy(all, extra)
	r := options.NewReader(all)
	r.Lookup("connector")
	return connectors.Config{Fields: fields, Options: r, Zone: time.UTC, Created: time.Now(), Name: c.topic, UID: "uid-" + c.topic, AppendOnly: true}
}

func (c *cluster) client(opts ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(c.brokers...), kgo.DefaultProduceTopic(c.topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableClientMetrics())...)
	must(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, code sqlerr.Code, texts ...string) {
	t.Helper()
	if !sqlerr.Is(err, code) {
		t.Fatalf("got error %v, want SQLSTATE %s", err, code)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("error %q does not mention %q", err, text)
		}
	}
}

func wantStop(t *testing.T, err error, code sqlerr.Code, texts ...string) {
	t.Helper()
	wantError(t, err, code, texts...)
	if _, stopped := errors.AsType[*connectors.StopError](err); !stopped {
		t.Errorf("error %q is no Stop", err)
	}
}

func TestBadOptions(t *testing.T) {
	for _, test := range []struct{ name, value, want string }{
		{"brokers", "", `"brokers" is required`},
		{"brokers", "127.0.0.1:1,", "host:port"},
		{"brokers", ":1", "host:port"},
		{"brokers", "127.0.0.1:99999", "host:port"},
		{"brokers", "kafka://127.0.0.1:1", "host:port"},
		{"topic", "", `"topic" is required`},
		{"topic", "a/b", "letters, digits"},
		{"format", "xml", "json"},
		{"sasl", "kerberos", "scram-sha-512"},
		{"sasl", "plain", "together"},
		{"password", "x", "together"},
		{"tls_ca", "ca.pem", "no certificate"},
		{"topics", "air", `unknown option "topics"`},
	} {
		with := with{"connector": "kafka", "brokers": "127.0.0.1:1", "topic": "air"}
		with[test.name] = test.value
		_, err := connectors.NewSource(connectors.Config{Fields: fields, Options: options.NewReader(with)})
		wantError(t, err, sqlerr.InvalidParameterValue, test.want)
		_, err = connectors.NewSink(connectors.Config{Fields: fields, Options: options.NewReader(with), UID: "u", AppendOnly: true})
		wantError(t, err, sqlerr.InvalidParameterValue, test.want)
	}
}
