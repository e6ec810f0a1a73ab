package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// This file has the views of the soak, whose state is bounded by windows, retention or few keys.

const (
	retained = "30 seconds"
	// checked is the span at the end of the stream whose rows are compared. It lies well within retained.
	checked = 20 * second
)

// stream is a paced source of numbered rows. Its rate divides a second.
type stream struct{ rate, rows int64 }

func (s stream) time(seq int64) int64 { return firstTime + seq*second/s.rate }

// create has the first row come after some time.
func (s stream) create(lead time.Duration) string {
	return fmt.Sprintf(`CREATE SOURCE readings (seq int8, ts timestamp, WATERMARK FOR ts AS ts - INTERVAL '1 second')
		WITH (connector = 'generator', rate = %d, rows = %d, start = '%s+00', label_delay = '%d ms')`,
		s.rate, s.rows, stamp(firstTime-lead.Microseconds()), lead.Milliseconds())
}

// span is how a kind of view gathers rows in time.
type span int

const (
	tumbling span = iota
	// hopping windows start every second.
	hopping
	// perSecond gathers all rows of a second, under one key.
	perSecond
	perRow
	allTime
)

// kind is a query with the columns at, k and v. In it, $input has the columns seq, ts and k,
// $tumble has those in windows of $size, and $rate is the stream's.
type kind struct {
	name, sql string
	span      span
	// value gives v from the numbers of the rows that were gathered, in order.
	value func(seqs []int64) int64
}

const byWindow = " GROUP BY window_start, window_end, k"

var kinds = []kind{
	{"sum", "SELECT window_start AS at, k, sum(seq) AS v FROM $tumble" + byWindow, tumbling, sum},
	{"closed", "SELECT window_start AS at, k, max(seq) AS v FROM $tumble" + byWindow + " EMIT ON WINDOW CLOSE", tumbling, slices.Max[[]int64]},
	{"hop", "SELECT window_start AS at, k, count(*) AS v FROM hop($input, ts, INTERVAL '1 second', $size)" + byWindow, hopping, length},
	{"distinct", "SELECT window_start AS at, k, count(DISTINCT seq % 97) AS v FROM $tumble" + byWindow, tumbling, func(seqs []int64) int64 {
		seen := map[int64]bool{}
		for _, seq := range seqs {
			seen[seq%97] = true
		}
		return int64(len(seen))
	}},
	{"first", `SELECT window_start AS at, k, seq AS v
		FROM (SELECT *, row_number() OVER (PARTITION BY window_start, window_end, k ORDER BY seq) AS place FROM $tumble) ranked
		WHERE place = 1`, tumbling, slices.Min[[]int64]},
	{"window_join", `SELECT a.window_start AS at, a.k, a.total - b.n AS v
		FROM (SELECT window_start, window_end, k, sum(seq) AS total FROM $tumble` + byWindow + `) a
		JOIN (SELECT window_start, window_end, k, count(*) AS n FROM $tumble` + byWindow + `) b
		ON a.window_start = b.window_start AND a.window_end = b.window_end AND a.k = b.k
		EMIT ON WINDOW CLOSE`, tumbling, func(seqs []int64) int64 { return sum(seqs) - length(seqs) }},
	{"session", `SELECT window_start AS at, 0 AS k, sum(seq) AS v, window_end
		FROM session((SELECT *, seq / $rate AS burst FROM $input i), ts, INTERVAL '1 second', partition_by => burst)
		GROUP BY window_start, window_end, burst EMIT ON WINDOW CLOSE`, perSecond, sum},
	{"filter", "SELECT ts AS at, k, seq AS v FROM $input i", perRow, sum},
	{"interval_join", `SELECT a.ts AS at, a.k, b.seq AS v
		FROM $input a JOIN readings b ON b.seq = a.seq + 1 AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '1 second'`,
		perRow, func(seqs []int64) int64 { return seqs[0] + 1 }},
	{"total", "SELECT TIMESTAMP '1970-01-01' AS at, k, sum(seq) AS v FROM $input i GROUP BY k", allTime, sum},
}

func length(seqs []int64) int64 { return int64(len(seqs)) }

func sum(seqs []int64) (total int64) {
	for _, seq := range seqs {
		total += seq
	}
	return total
}

// view is of one kind, over every so many rows, with its own number of keys and size of window.
type view struct {
	kind
	number, every, keys, size int64
}

func variedView(i int) view {
	round := i / len(kinds)
	v := view{kind: kinds[i%len(kinds)], number: int64(i), keys: int64(11 + 10*round), size: int64(2+round%9) * second}
	// Each divides any rate. A view that keeps single rows takes fewer, and never the last.
	if v.every = []int64{1, 2, 5, 10}[round%4]; v.span == perRow {
		v.every *= 10
	}
	return v
}

func (v view) String() string { return fmt.Sprint(v.name, "_", v.number) }

func (v view) create(s stream) string {
	input := fmt.Sprintf("(SELECT seq, ts, seq %% %d AS k FROM readings WHERE seq %% %d = 0)", v.keys, v.every)
	size := fmt.Sprintf("INTERVAL '%d seconds'", v.size/second)
	sql := strings.NewReplacer("$tumble", "tumble("+input+", ts, "+size+")", "$input", input, "$size", size, "$rate", fmt.Sprint(s.rate)).Replace(v.sql)
	if v.span == allTime {
		return fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS %s", v, sql)
	}
	return fmt.Sprintf("CREATE MATERIALIZED VIEW %s WITH (retain = '%s') AS %s", v, retained, sql)
}

// check compares the view's latest rows with those that plain loops give.
func (v view) check(ctx context.Context, p *process, s stream) error {
	first, since := int64(0), int64(0)
	if v.span != allTime {
		since = s.time(s.rows) - checked
		first = max(s.rows-checked/second*s.rate, 0)
	}
	gathered := map[cell][]int64{}
	for seq := first; seq < s.rows; seq += v.every {
		gather := func(start, key int64) {
			if start >= since {
				gathered[cell{start, key}] = append(gathered[cell{start, key}], seq)
			}
		}
		switch at, key := s.time(seq), seq%v.keys; v.span {
		case tumbling:
			gather(floor(at, v.size), key)
		case hopping:
			for start := floor(at, second); start+v.size > at; start -= second {
				gather(start, key)
			}
		case perSecond:
			gather(floor(at, second), 0)
		case perRow:
			gather(at, key)
		case allTime:
			gather(0, key)
		}
	}
	var want digest
	for c, seqs := range gathered {
		want.add("%s|%d|%d", stamp(c.start), c.key, v.value(seqs))
	}
	return p.want(ctx, digestOf("at, k, v", fmt.Sprintf("%s WHERE at >= '%s'", v, stamp(since))), want)
}
