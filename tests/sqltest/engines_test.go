package sqltest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater-sql/headwater/tests/flinktest"
)

// These tests are of the server's side. Their JobManager accepts every job and runs none; tests/e2e has a real one.

func withEngines(t *testing.T) (f fleet, create func(name, options string) string) {
	t.Parallel()
	f, url := fleet{t, Start(t, Config{})}, flinktest.IdleManager(t)
	f.Cluster.Run("CREATE TABLE t (k text, v int, j jsonb)")
	return f, func(name, options string) string {
		return fmt.Sprintf("CREATE ENGINE %s WITH (type = 'flink', url = '%s', %s)", name, url, options)
	}
}

func TestEnginesAreObjects(t *testing.T) {
	f, create := withEngines(t)
	const view = "CREATE MATERIALIZED VIEW v WITH (%s) AS SELECT k, sum(v) FROM t GROUP BY k"
	notFlink := httptest.NewServer(http.NotFoundHandler())
	defer notFlink.Close()
	for _, step := range [][2]string{
		{fmt.Sprintf(view, "engine = 'flink'"), "there is no engine of type flink.*42704"},
		{fmt.Sprintf(view, "engine = 'big'"), `engine "big" does not exist`},
		{"CREATE ENGINE e WITH (type = 'spark')", `no type of engine "spark".*0A000`},
		{"CREATE ENGINE e WITH (type = 'flink', url = 'ftp://h', exchange = 'x')", `option "url" must be`},
		{create("e", "exchange = 'x', colour = 'red'"), `unknown option "colour"`},
		{create("e", "exchange = '../..'"), "outside the folders"},
		{create("e", "exchange = 's3://bucket'"), "neither a folder nor Kafka.*0A000"},
		{create("e", "exchange = 'kafka://broker:9092'"), `option "state" goes with`},
		{create("native", "exchange = 'x'"), `cannot be named "native"`},
		{fmt.Sprintf("CREATE ENGINE away WITH (type = 'flink', url = '%s', exchange = 'x')", notFlink.URL), "^WARNING: .*is not a Flink JobManager"},
		{fmt.Sprintf(view, "engine = 'flink'"), "is not a Flink JobManager.*08006"},
		{create("big", "exchange = 'x', price = 2"), "^$"},
		{create("big", "exchange = 'x'"), "already exists"},
		{"SELECT engine, type, status, slots FROM hw.engines WHERE type = 'flink' ORDER BY 1", `^away \| flink \| offline \| NULL\nbig \| flink \| online \| 10$`},

		{"CREATE MATERIALIZED VIEW v WITH (engine = 'big') AS SELECT k FROM t", "0A000.*no join, aggregate or ranking"},
		{"CREATE MATERIALIZED VIEW v WITH (engine = 'big') AS SELECT j, count(*) FROM t GROUP BY j", "0A000.*the type jsonb"},
		{fmt.Sprintf(view, "engine = 'big', state_ttl = '1 hour'"), "state_ttl.*0A000"},
		{fmt.Sprintf(view, "engine = 'big', retain = '1 hour'"), "retain.*0A000"},
		{fmt.Sprintf(view, "engine = 'big', region = 'eu'"), `engine "big" is not in region "eu"`},
		{"CREATE MATERIALIZED VIEW v WITH (engine = 'big') AS SELECT 1 FROM (SELECT count(*) FROM t) AS one", "0A000.*an aggregate of which nothing is used"},
		{fmt.Sprintf(view, "engine = 'big', budget = 1"), "would cost 4 an hour"},
		{"CREATE SINK s WITH (connector = 'blackhole', engine = 'big') AS SELECT count(*) FROM t", "another engine for a sink"},
		{"CREATE SOURCE s (n int) WITH (connector = 'engine results', folder = 'x')", "there is no source connector"},
		{"EXPLAIN (COSTS OFF) " + fmt.Sprintf(view, "engine = 'big'"), `^Server \(updating\)\n.*Scan v \(results\).*Job on engine big.*SUM\(.*Feed 1, in the server \(updating\)\n +Scan t \(k, v\)$`},

		{"CREATE ROLE guest", "^$"}, {"GRANT SELECT ON t TO guest", "^$"}, {"GRANT CREATE ON SCHEMA public TO guest", "^$"}, {"SET ROLE guest", "^$"},
		{create("mine", "exchange = 'x'"), "42501"},
		{fmt.Sprintf(view, "engine = 'big'"), "42501"},
		{"SELECT engine FROM hw.engines", "^native$"},
		{"RESET ROLE", "^$"}, {"GRANT USAGE ON ENGINE big TO guest", "^$"}, {"SET ROLE guest", "^$"},
		{fmt.Sprintf(view, "engine = 'flink'"), "^$"},
		{"RESET ROLE", "^$"},
		{"SELECT view, engine, status, length(job) FROM hw.views", `^v \| big \| starting \| 32$`},
		{"SELECT relname FROM pg_class WHERE relname LIKE 'v%' AND relnamespace = 'public'::regnamespace OR relname LIKE '%(%'", "^v$"},
		{"DROP TABLE t", `depend on it: materialized view v \(`},
		{"DROP ENGINE big", `depend on it: materialized view v \(`},
	} {
		f.want(step[0], step[1])
	}
	f.Restart()
	f.want("SELECT sink FROM hw.sinks UNION ALL SELECT source FROM hw.sources ORDER BY 1", `^v \(feed 1\)\nv \(results\)$`)
	f.want("DROP TABLE t CASCADE", "^NOTICE: drop cascades to materialized view v$")
	f.Restart()
	f.want("SELECT sink FROM hw.sinks UNION ALL SELECT source FROM hw.sources", "^$")
}

func TestPartsAreNamedAfterTheirView(t *testing.T) {
	f, create := withEngines(t)
	const view = "CREATE MATERIALIZED VIEW %s WITH (engine = 'big') AS SELECT k, sum(v) FROM t GROUP BY k"
	f.Cluster.Run(create("big", "exchange = 'x'"), "CREATE SCHEMA s", fmt.Sprintf(view, "v"), fmt.Sprintf(view, "s.v"), "ALTER MATERIALIZED VIEW v RENAME TO w")
	f.want("SELECT view, job_reads[1] FROM hw.views ORDER BY 1", `^s.v \| s.v \(feed 1\)\nw \| w \(feed 1\)$`)
	f.want("SELECT source FROM hw.sources ORDER BY 1", `^s.v \(results\)\nw \(results\)$`)
}

func TestTheCheapestEngineThatWillDoIsChosen(t *testing.T) {
	f, create := withEngines(t)
	f.Cluster.Run(create("small", "exchange = 'x', capacity = 1000, price = 1, region = 'eu'"), create("large", "exchange = 'x', capacity = 1e12, price = 100, region = 'us'"))
	for i, c := range [][2]string{
		{"engine = 'flink', expected_rate = 100", "small.*at 1 an hour"},
		{"engine = 'flink', expected_rate = 100, region = 'us'", "large"},
		{"engine = 'auto', expected_rate = 100", "native.*at 0 an hour"},
	} {
		f.Cluster.Run(fmt.Sprintf("CREATE MATERIALIZED VIEW v%d WITH (%s) AS SELECT count(*) FROM t", i, c[0]))
		f.await(fmt.Sprintf("SELECT action, reason FROM hw.decisions WHERE view = 'v%d' AND action LIKE 'run on%%'", i), "^run on engine "+c[1])
	}
}

func TestAnEngineHasAPlaceAmongTheNodes(t *testing.T) {
	f, url := newFleet(t, nil), flinktest.IdleManager(t)
	for _, region := range []string{"north", "nowhere"} {
		f.Cluster.Run(fmt.Sprintf("CREATE ENGINE %s WITH (type = 'flink', url = '%s', exchange = 'x', region = '%[1]s')", region, url))
	}
	f.await(`SELECT engine, coordinate[1] <> 0, abs(sqrt(coordinate[1]^2 + coordinate[2]^2 + coordinate[3]^2) + coordinate[4] - rtt_ms) < 1e-6
		FROM hw.engines WHERE type = 'flink' ORDER BY 1`, `^north \| t \| t\nnowhere \| f \| t$`)
	f.want("EXPLAIN CREATE MATERIALIZED VIEW v WITH (engine = 'north') AS SELECT station, count(*) FROM a GROUP BY 1", `ms from node \w+ through the server to engine north`)
	f.want("CREATE SOURCE s (seq bigint) WITH (connector = 'generator', nodes = 'role=gateway', region = 'north')", "no region of its own")
}

func TestAReplacementThatNeverCatchesUpLeavesTheOldView(t *testing.T) {
	f, create := withEngines(t)
	const parts = "SELECT sink FROM hw.sinks UNION ALL SELECT source FROM hw.sources"
	f.Cluster.Run(create("big", "exchange = 'x'"), "INSERT INTO t VALUES ('a', 1)", "CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM t", "SET statement_timeout = '1 s'")
	f.want("CREATE OR REPLACE MATERIALIZED VIEW v WITH (engine = 'big') AS SELECT count(*) FROM t", "57014")
	f.Cluster.Run("RESET statement_timeout")
	f.want("TABLE v", "^1$")
	f.want(parts, "^$")
}

func TestNoiseOverAJobIsChargedToWhatThatReads(t *testing.T) {
	f, create := withEngines(t)
	f.Cluster.Run(create("big", "exchange = 'x'"), "CREATE MATERIALIZED VIEW v WITH (engine = 'big') AS SELECT k, sum(v) FROM t GROUP BY k")
	const release = "CREATE TABLE %s AS SELECT noisy_count(epsilon => 1, budget => 1.5) FROM %s"
	f.want(fmt.Sprintf(release, "once", "v"), "one original row may affect several")
	f.want(fmt.Sprintf(release, "twice", "t"), "1 of its budget of 1.5 is spent")
}

func TestKafkaAsTheExchange(t *testing.T) {
	f, create := withEngines(t)
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.AllowAutoTopicCreation(), kfake.DefaultNumPartitions(1), kfake.SeedTopics(1, "bids"))
	f.check(err)
	t.Cleanup(broker.Close)
	address := broker.ListenAddrs()[0]
	f.Cluster.Run(create("big", "exchange = 'kafka://"+address+"', state = 's3://bucket/hw'"), "INSERT INTO t VALUES ('a', 1)",
		"CREATE SOURCE bids (ts timestamp, k text, WATERMARK FOR ts AS ts - INTERVAL '4 seconds') WITH (connector = 'kafka', brokers = '"+address+"', topic = 'bids')",
		"CREATE MATERIALIZED VIEW v WITH (engine = 'big') AS SELECT k, sum(v) FROM bids JOIN t USING (k) GROUP BY k", "DELETE FROM t")
	plan := f.run("EXPLAIN (COSTS OFF) VIEW v")
	f.want("EXPLAIN (COSTS OFF) VIEW v", `WATERMARK FOR rowtime AS \(rowtime - INTERVAL '0 00:00:04.002'.*'properties.isolation.level' = 'read_committed'.*'topic' = 'bids'`+
		`.*'format' = 'debezium-json'.*'sink.delivery-guarantee' = 'exactly-once'.*PLAN 's3://bucket/hw/`)
	topic := regexp.MustCompile(`'topic' = '(headwater-\w+)-results'`).FindStringSubmatch(plan)[1]

	// The test stands in for the job.
	job, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.AllowAutoTopicCreation(), kgo.ConsumeTopics(topic+"-feed-1"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	f.check(err)
	defer job.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var fed []string
	for len(fed) < 2 && ctx.Err() == nil {
		job.PollFetches(ctx).EachRecord(func(r *kgo.Record) { fed = append(fed, string(r.Value)) })
	}
	if got := strings.Join(fed, " "); got != `{"c1":"a","c2":1,"weight":1} {"c1":"a","c2":1,"weight":-1}` {
		t.Errorf("the feed has %s", got)
	}
	for _, line := range []string{`{"before":null,"after":{"c1":"a","c2":1},"op":"c"}`, `{"before":{"c1":"a","c2":1},"after":null,"op":"d"}`, `{"before":null,"after":{"c1":"a","c2":2},"op":"c"}`} {
		f.check(job.ProduceSync(ctx, &kgo.Record{Topic: topic + "-results", Value: []byte(line)}).FirstErr())
	}
	f.await("SELECT * FROM v", `^a \| 2$`)
	f.check(job.ProduceSync(ctx, &kgo.Record{Topic: topic + "-results", Value: []byte(`{"op":"u"}`)}).FirstErr())
	f.await("SELECT error FROM hw.views", "the engine's result at .*-results/0@3 cannot be read")
}
