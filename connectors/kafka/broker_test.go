package kafka

import (
	"context"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

const topic = "air"

var fields = []types.Field{{Name: "id", Type: types.Int8.Type()}, {Name: "name", Type: types.Text.Type()}}

// cluster is three brokers on loopback.
type cluster struct {
	*kfake.Cluster
	t   testing.TB
	ctx context.Context
}

// newCluster starts a cluster, with the topic unless partitions is 0.
func newCluster(t testing.TB, partitions int32) *cluster {
	t.Helper()
	opts := []kfake.Opt{kfake.NumBrokers(3), kfake.DefaultNumPartitions(3)}
	if partitions > 0 {
		opts = append(opts, kfake.SeedTopics(partitions, topic))
	}
	fake, err := kfake.NewCluster(opts...)
	must(t, err)
	t.Cleanup(fake.Close)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return &cluster{fake, t, ctx}
}

func (c *cluster) config(extra map[string]string) connectors.Config {
	with := map[string]string{"connector": "kafka", "brokers": strings.Join(c.ListenAddrs(), ", "), "topic": topic}
	maps.Copy(with, extra)
	return connectors.Config{Fields: fields, Options: options.NewReader(with), Zone: time.UTC, UID: "uid-1", AppendOnly: true}
}

func (c *cluster) client(opts ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	client, err := kgo.NewClient(append(opts,
		kgo.SeedBrokers(c.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableClientMetrics())...)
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
		{"topics", "air", `unknown option "topics"`},
	} {
		with := map[string]string{"connector": "kafka", "brokers": "127.0.0.1:1", "topic": topic}
		with[test.name] = test.value
		_, err := connectors.NewSource(connectors.Config{Fields: fields, Options: options.NewReader(with)})
		wantError(t, err, sqlerr.InvalidParameterValue, test.want)
		_, err = connectors.NewSink(connectors.Config{Fields: fields, Options: options.NewReader(with), UID: "u"})
		wantError(t, err, sqlerr.InvalidParameterValue, test.want)
	}
}
