package engine

import (
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headwater-sql/headwater/connectors"
	_ "github.com/headwater-sql/headwater/connectors/builtin"
	"github.com/headwater-sql/headwater/edge/link"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/internal/offload"
	"github.com/headwater-sql/headwater/internal/steer"
	"github.com/headwater-sql/headwater/internal/tune"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/session"
	"github.com/headwater-sql/headwater/sql/types"
)

// client is a session on an engine of the test's own.
type client struct {
	session.Session
	t      *testing.T
	engine *Engine
}

func newClient(t *testing.T) client {
	t.Parallel()
	host := connectors.Host{DataDir: t.TempDir(), FileRoots: []string{t.TempDir()}}
	runtime, err := flow.Open(flow.Config{Host: host, Workers: 2})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := runtime.Close(); err != nil {
			t.Error(err)
		}
	})
	steering := steer.New(runtime.Decide)
	hub, err := link.NewHub(runtime, link.HubConfig{Token: "token", Planner: steering, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hub.Close)
	jobs, err := offload.Start(runtime, host, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(jobs.Close)
	e, err := New(Config{Jobs: jobs, Runtime: runtime, Hub: hub, Steering: steering, Tuner: tune.New(runtime.Decide), Host: host})
	if err != nil {
		t.Fatal(err)
	}
	return client{t: t, engine: e}.another()
}

var lastClient atomic.Uint32

func clientFor(user string) session.Client {
	return session.Client{ID: lastClient.Add(1), Parameters: map[string]string{"user": user}, Notify: func(session.Notice) {}}
}

func (c client) another() client { return c.as(Name) }

func (c client) as(user string) client {
	s, err := c.engine.Connect(clientFor(user))
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(s.Close)
	c.Session = s
	return c
}

// try runs statements, each as a transaction, and returns the first column of their rows.
func (c client) try(text string) (values []string, err error) {
	statements, err := c.Parse(text)
	if err != nil {
		return nil, err
	}
	for _, stmt := range statements {
		ctx, end := c.Begin(c.t.Context(), stmt, text)
		defer end()
		result, err := c.Run(ctx, stmt)
		if err == nil && result.Rows != nil {
			err = eachBatch(ctx, result.Rows, func(b *column.Batch) error {
				for i := range b.Rows {
					values = append(values, string(b.Columns[0].FormatText(nil, i, time.UTC)))
				}
				return nil
			})
			result.Rows.Close()
		}
		if err == nil {
			err = c.Sync(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (c client) run(text string) string {
	c.t.Helper()
	values, err := c.try(text)
	if err != nil {
		c.t.Fatal(err)
	}
	return strings.Join(values, "\n")
}

func TestConcurrentUpsertsLoseNothing(t *testing.T) {
	c := newClient(t)
	c.run("CREATE TABLE counters (k int PRIMARY KEY, n int)")
	var group errgroup.Group
	for range 5 {
		other := c.another()
		group.Go(func() error {
			_, err := other.try(strings.Repeat("INSERT INTO counters AS c VALUES (1, 1) ON CONFLICT (k) DO UPDATE SET n = c.n + excluded.n;", 10))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	if got := c.run("SELECT n FROM counters"); got != "50" {
		t.Errorf("the counter is %s", got)
	}
}

func TestPrepareDescribesEveryPartOfAnUpsert(t *testing.T) {
	c := newClient(t)
	c.run("CREATE TABLE t (k int PRIMARY KEY, v float8)")
	statements, err := c.Parse("INSERT INTO t VALUES ($1) ON CONFLICT (k) DO UPDATE SET v = $2 WHERE $3 RETURNING k + $4 AS shifted")
	if err != nil {
		t.Fatal(err)
	}
	p, err := c.Prepare(statements[0], "", nil)
	if err != nil {
		t.Fatal(err)
	}
	integer := types.Int4.Type()
	if want := []types.Type{integer, types.Float8.Type(), types.Bool.Type(), integer}; !slices.Equal(p.Parameters, want) {
		t.Errorf("the parameters are %v, want %v", p.Parameters, want)
	}
	if !p.ReturnsRows || !slices.Equal(p.Fields, []types.Field{{Name: "shifted", Type: integer}}) {
		t.Errorf("the result is %v", p.Fields)
	}
}

func TestAnalyzeSaysWhyThereIsNoOutput(t *testing.T) {
	c := newClient(t)
	c.run(`CREATE TABLE t (ts timestamp, v int, WATERMARK FOR ts AS ts - INTERVAL '1 minute');
		CREATE TABLE vacant (v int); CREATE TABLE other (v int); INSERT INTO other VALUES (9);
		CREATE SOURCE far (v int) WITH (connector = 'file', path = 'far.csv', nodes = 'role=gateway');
		INSERT INTO t VALUES ('2025-01-01 00:10', 0), ('2025-01-01 00:10', 1), ('2024-01-01', 2)`)
	for query, wanted := range map[string][]string{
		"SELECT v FROM t WHERE v > 5":           {"A filter has passed none of its 2 rows", "[in 2, out 0]", "has 1 row of t with reason late"},
		"SELECT 1 / v FROM t":                   {"has 1 row of probe with reason error, such as: division by zero"},
		"SELECT v FROM t JOIN vacant USING (v)": {"The table vacant has no rows.", "no rows from its right input"},
		"SELECT v FROM t JOIN other USING (v)":  {"A join has rows on both sides, but has given none"},
		"SELECT v FROM far":                     {"No edge node has sent rows of source far"},
		"SELECT count(*) FROM tumble(t, ts, INTERVAL '1 hour') GROUP BY window_start EMIT ON WINDOW CLOSE": {
			"Open windows wait for the watermark of t.ts, now 2025-01-01 00:09:00.", "watermark 2025-01-01 00:00:00]",
		},
	} {
		got := c.run("CREATE MATERIALIZED VIEW probe AS " + query + "; EXPLAIN ANALYZE VIEW probe; DROP MATERIALIZED VIEW probe")
		for _, want := range wanted {
			if !strings.Contains(got, want) {
				t.Errorf("%s: %q is not in\n%s", query, want, got)
			}
		}
	}
}
