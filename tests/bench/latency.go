package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/headwater-sql/headwater/tests/child"
)

const (
	latencyRate, sensors = 100_000, 1000
	// latencyLead is the time in which the statements run, before any row is due.
	latencyLead = time.Second
)

// watched is a view with two numbers in each row, from which a subscriber can tell the source's rows that it shows.
type watched struct {
	name, profile, sql string
	// shows returns those rows, from and up to, given the number of those seen so far. ok is false if the values are wrong.
	shows func(x, y, seen int64) (from, to int64, ok bool)
}

var watchedViews = []watched{
	{"every row", "rows", "CREATE MATERIALIZED VIEW watched AS SELECT seq, 3 * seq + 1 AS y FROM readings",
		func(seq, y, _ int64) (int64, int64, bool) { return seq, seq + 1, y == 3*seq+1 }},
	{"a total over windows", "total", `
		CREATE MATERIALIZED VIEW sensors AS
		  SELECT window_start, sensor_id, count(*) AS n, sum(seq) AS total
		  FROM tumble(readings, ts, INTERVAL '10 seconds') GROUP BY window_start, window_end, sensor_id;
		CREATE MATERIALIZED VIEW watched AS SELECT coalesce(sum(n), 0)::int8 AS n, coalesce(sum(total), 0)::int8 AS total FROM sensors`,
		func(n, total, seen int64) (int64, int64, bool) { return seen, n, n >= seen && total == n*(n-1)/2 }},
}

// feed makes the source "readings", whose rows begin to be due after latencyLead. Once they have
// all come, started tells when the first was due. It must be called, to end the feed.
type feed func(ctx context.Context, p *process, rows int64) (started func() (time.Time, error), err error)

const createReadings = "CREATE SOURCE readings (seq int8, ts timestamptz, sensor_id int4, WATERMARK FOR ts AS ts - INTERVAL '1 second') "

func due(row int64) time.Duration { return time.Duration(row) * time.Second / latencyRate }

func fromGenerator(ctx context.Context, p *process, rows int64) (func() (time.Time, error), error) {
	err := p.exec(ctx, createReadings+fmt.Sprintf("WITH (connector = 'generator', sensors = %d, rate = %d, rows = %d, label_delay = '%d ms')",
		sensors, latencyRate, rows, latencyLead.Milliseconds()))
	return func() (start time.Time, err error) {
		err = p.conn.QueryRow(ctx, "SELECT min(ts) FROM readings").Scan(&start)
		return start, err
	}, err
}

// fromKafka sends the rows that are due, every millisecond.
func fromKafka(ctx context.Context, p *process, rows int64) (func() (time.Time, error), error) {
	broker, err := startBroker(1)
	if err != nil {
		return nil, err
	}
	if err := p.exec(ctx, createReadings+broker.with()); err != nil {
		broker.close()
		return nil, err
	}
	start, ended := time.Now().Add(latencyLead), make(chan error, 1)
	go func() {
		for row := int64(0); row < rows && ctx.Err() == nil; {
			time.Sleep(max(time.Until(start), time.Millisecond))
			for elapsed := time.Since(start); row < rows && due(row) <= elapsed; row++ {
				broker.send(ctx, reading(row, start.Add(due(row))))
			}
		}
		ended <- broker.flush(ctx)
	}()
	return func() (time.Time, error) {
		defer broker.close()
		return start, <-ended
	}, nil
}

// reading does without fmt, since the producer shares the server's cores.
func reading(row int64, at time.Time) []byte {
	text := strconv.AppendInt(append(make([]byte, 0, 80), `{"seq":`...), row, 10)
	text = at.UTC().Truncate(time.Microsecond).AppendFormat(append(text, `,"ts":"`...), time.RFC3339Nano)
	return append(strconv.AppendInt(append(text, `","sensor_id":`...), row%sensors, 10), '}')
}

// latency times every row from when it was due until a subscriber in this process has it. So a
// server that falls behind is charged for the rows that it has not yet read.
func (b *bench) latency(ctx context.Context) error {
	b.table("At "+count(latencyRate)+" rows a second", "Median", "p99", "Target", "p99.9", "Worst", "Cores in use")
	rows := int64(b.latencyFor * latencyRate / time.Second)
	for _, source := range []struct {
		name string
		feed
	}{{"Kafka", fromKafka}, {"Generator", fromGenerator}} {
		for _, w := range watchedViews {
			err := b.withServer(ctx, launch{profile: "latency-" + source.name + "-" + w.profile}, func(p *process) error {
				before := child.CPU(p.pid)
				delays, err := w.delays(ctx, p, source.feed, rows)
				if err != nil {
					return err
				}
				at := func(thousandths int64) string { return millis(delays[(rows-1)*thousandths/1000]) }
				b.row(source.name+", "+w.name, at(500), at(990), "under 10 ms", at(999), at(1000), ratio((child.CPU(p.pid)-before).Seconds()/b.latencyFor.Seconds()))
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// delays returns those of all rows, in rising order.
func (w watched) delays(ctx context.Context, p *process, source feed, rows int64) ([]time.Duration, error) {
	// A lost row would be waited for without end.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute+10*due(rows))
	defer cancel()
	started, err := source(ctx, p, rows)
	if err != nil {
		return nil, err
	}
	var arrivals []int64
	if err = p.exec(ctx, w.sql); err == nil {
		arrivals, err = w.arrivals(ctx, p.URL, rows)
	}
	start, failure := started()
	if err := errors.Join(err, failure); err != nil {
		return nil, err
	}
	delays := make([]time.Duration, rows)
	for row := range rows {
		delays[row] = time.Unix(0, arrivals[row]).Sub(start) - due(row)
	}
	if slices.Sort(delays); delays[0] < 0 {
		return nil, fmt.Errorf("a row came %v before it was due", -delays[0])
	}
	return delays, nil
}

// arrivals subscribes until each of the source's rows has shown, once, and returns when that was, in nanoseconds since 1970.
func (w watched) arrivals(ctx context.Context, url string, rows int64) ([]int64, error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	changes, err := conn.Query(ctx, "SUBSCRIBE TO watched", pgx.QueryExecModeSimpleProtocol)
	if err != nil {
		return nil, err
	}
	arrivals := make([]int64, rows)
	var epoch, diff, x, y int64
	for seen := int64(0); seen < rows; {
		if !changes.Next() {
			return nil, fmt.Errorf("the subscription ended after %d rows of %d: %w", seen, rows, changes.Err())
		}
		now := time.Now().UnixNano()
		if err := changes.Scan(&epoch, &diff, &x, &y); err != nil {
			return nil, err
		}
		if diff < 0 {
			continue
		}
		from, to, ok := w.shows(x, y, seen)
		if !ok || diff != 1 || from < 0 || to > rows || slices.ContainsFunc(arrivals[from:to], func(at int64) bool { return at != 0 }) {
			return nil, fmt.Errorf("wrong result: %d times (%d, %d) after %d rows", diff, x, y, seen)
		}
		for row := from; row < to; row++ {
			arrivals[row] = now
		}
		seen += to - from
	}
	return arrivals, nil
}
