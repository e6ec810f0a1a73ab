package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/headwater-sql/headwater/tests/child"
)

// lead is the time in which the statements run, before any row is due.
const lead = time.Second

// outcome is that of one run.
type outcome struct {
	// p99s has that of the rows that were due in each second.
	p99s      []time.Duration
	rows      int64
	wall, cpu time.Duration
	decisions string
}

func (o outcome) throughput() float64 { return float64(o.rows) / o.wall.Seconds() }
func (o outcome) efficiency() float64 { return float64(o.rows) / o.cpu.Seconds() }

func (o outcome) onTime(target time.Duration) float64 {
	met := slices.DeleteFunc(slices.Clone(o.p99s), func(p99 time.Duration) bool { return p99 > target })
	return float64(len(met)) / float64(len(o.p99s))
}

// stream is a paced source. Its rows are due evenly from first on, and show in that order.
type stream struct {
	name       string
	rate, rows int64
	after      time.Duration
	first      time.Time
	// seen has when the subscriber saw each count of them.
	seen []sighting
}

type sighting struct {
	rows int64
	at   time.Time
}

func (s *stream) create() string {
	return fmt.Sprintf(`CREATE SOURCE %s (seq int8, ts timestamptz, sensor_id int4, temperature float8)
		WITH (connector = 'generator', sensors = 10000, skew = 1, rate = %d, rows = %d, label_delay = '%d ms');`, s.name, s.rate, s.rows, s.after.Milliseconds())
}

// script makes a view of the streams and, if there is to be one, a view of a backlog without end.
// A fixed batch is only the backlog's, which is to the advantage of the streams.
func script(c config, s setting, streams []*stream) (sql string) {
	live, bulk := fmt.Sprintf("max_latency = '%d ms'", c.target.Milliseconds()), ""
	if s != (setting{}) {
		live = fmt.Sprintf("parallelism = %d, checkpoint_interval = '%d ms'", s.parallelism, s.checkpoints.Milliseconds())
		if bulk = fmt.Sprintf("WITH (%s, batch_rows = %d)", live, s.batchRows); !c.backlog {
			live += fmt.Sprintf(", batch_rows = %d", s.batchRows)
		}
	}
	sql = streams[0].create() + streams[1].create() + fmt.Sprintf(`
		CREATE MATERIALIZED VIEW sensors WITH (%[1]s) AS
		  SELECT stream, sensor_id, count(*) AS n, sum(seq) AS total, min(ts) AS first, avg(temperature)
		  FROM (SELECT 0 AS stream, * FROM steady UNION ALL SELECT 1, * FROM surge) s GROUP BY stream, sensor_id;
		CREATE MATERIALIZED VIEW counts WITH (%[1]s) AS SELECT stream, sum(n)::int8 AS n FROM sensors GROUP BY stream;`, live)
	if c.backlog {
		sql += fmt.Sprintf(`
		CREATE SOURCE history (seq int8, sensor text, station text, temperature float8, humidity float8)
		  WITH (connector = 'generator', sensors = 1000, rate = 1e9, label_delay = '%d ms');
		CREATE MATERIALIZED VIEW digest %s AS
		  SELECT sensor, count(*) AS n, sum(seq) AS total, avg(temperature), max(md5(station || temperature || humidity))
		  FROM history GROUP BY sensor;`, lead.Milliseconds(), bulk)
	}
	return sql
}

func run(ctx context.Context, c config, s setting) (o outcome, err error) {
	rows := int64(float64(c.rate) * c.phase.Seconds())
	streams := []*stream{
		{name: "steady", rate: int64(c.rate), rows: 3 * rows, after: lead},
		{name: "surge", rate: 9 * int64(c.rate), rows: 9 * rows, after: lead + c.phase},
	}
	ctx, cancel := context.WithTimeout(ctx, 30*c.phase+time.Minute)
	defer cancel()
	data, err := os.MkdirTemp("", "tunebench-")
	if err != nil {
		return o, err
	}
	defer os.RemoveAll(data)
	server, err := child.Serve(c.server, data, child.Cores{})
	if err != nil {
		return o, err
	}
	defer func() {
		err = errors.Join(err, server.Stop())
		o.cpu = server.Cmd.ProcessState.UserTime() + server.Cmd.ProcessState.SystemTime()
	}()
	conn, err := pgx.Connect(ctx, server.URL)
	if err != nil {
		return o, err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, script(c, s, streams)); err != nil {
		return o, err
	}
	if err := watch(ctx, server.URL, streams); err != nil {
		return o, err
	}
	return conclude(ctx, conn, c, streams)
}

// watch subscribes to the counts until all rows show.
func watch(ctx context.Context, url string, streams []*stream) error {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	rows, err := conn.Query(ctx, "SUBSCRIBE TO counts", pgx.QueryExecModeSimpleProtocol)
	for left := len(streams); err == nil && left > 0; {
		var epoch, diff, number, n int64
		if !rows.Next() {
			return fmt.Errorf("the subscription has ended: %w", rows.Err())
		}
		if err = rows.Scan(&epoch, &diff, &number, &n); err == nil && diff > 0 {
			s := streams[number]
			if s.seen = append(s.seen, sighting{n, time.Now()}); n >= s.rows {
				left--
			}
		}
	}
	return err
}

// conclude checks that each row has counted once, and works out the figures.
func conclude(ctx context.Context, conn *pgx.Conn, c config, streams []*stream) (o outcome, err error) {
	const check = "sum(n)::int8, sum(total) = sum(n) * (sum(n) - 1) / 2"
	var n int64
	var exact bool
	if c.backlog {
		if err := conn.QueryRow(ctx, "SELECT "+check+" FROM digest").Scan(&o.rows, &exact); err != nil || !exact {
			return o, cmp.Or(err, fmt.Errorf("the backlog's %d rows have the wrong sum", o.rows))
		}
	}
	ended := time.Now()
	for number, s := range streams {
		err := conn.QueryRow(ctx, "SELECT "+check+", min(first) FROM sensors WHERE stream = $1", number).Scan(&n, &exact, &s.first)
		if err != nil || !exact || n != s.rows {
			return o, cmp.Or(err, fmt.Errorf("%s has %d rows of %d, or the wrong sum", s.name, n, s.rows))
		}
		o.rows += n
	}
	o.wall, o.p99s = ended.Sub(streams[0].first), percentiles(streams, int(3*c.phase/time.Second))
	err = conn.QueryRow(ctx, `SELECT coalesce(string_agg('  ' || at::time || ' ' || view || ': ' || action || ': ' || reason || E'\n', '' ORDER BY at), '')
		FROM hw.decisions`).Scan(&o.decisions)
	return o, err
}

// percentiles returns, for each second, the p99 of the time from a row's being due to the subscriber's seeing it.
func percentiles(streams []*stream, seconds int) []time.Duration {
	delays := make([][]time.Duration, seconds)
	for _, s := range streams {
		row := int64(0)
		for _, seen := range s.seen {
			for ; row < seen.rows; row++ {
				due := s.first.Add(time.Duration(row * int64(time.Second) / s.rate))
				second := min(max(int(due.Sub(streams[0].first)/time.Second), 0), seconds-1)
				delays[second] = append(delays[second], seen.at.Sub(due))
			}
		}
	}
	p99s := make([]time.Duration, seconds)
	for i, all := range delays {
		slices.Sort(all)
		p99s[i] = all[len(all)*99/100].Round(100 * time.Microsecond)
	}
	return p99s
}
