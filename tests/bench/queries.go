package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/tests/nexmark"
)

// query is one of Nexmark's. Its text is in package nexmark.
type query struct {
	name   string
	tables []string
	// columns are those of its result, as they are compared with those of answer.
	columns string
	answer  func(*market, *digest)
	// updates is set if it takes rows back, so that the number of its changes depends on timing.
	updates bool
}

var (
	onBids   = []string{"bid"}
	onSeller = []string{"person", "auction"}

	queries = []query{
		{name: "q0", tables: onBids, columns: "auction, bidder, price, date_time, extra", answer: everyBid},
		{name: "q1", tables: onBids, columns: "auction, bidder, price, date_time, extra", answer: bidsInEuros},
		{name: "q2", tables: onBids, columns: "auction, price", answer: bidsOnFewAuctions},
		{name: "q3", tables: onSeller, columns: "name, city, state, id", answer: localSellers},
		{name: "q4", tables: []string{"auction", "bid"}, columns: "category, trunc(price)", answer: meanWinningPrices, updates: true},
		{name: "q5", tables: onBids, columns: "auction, n", answer: hotAuctions},
		{name: "q7", tables: onBids, columns: "auction, price, bidder, date_time, extra", answer: highestBids},
		{name: "q8", tables: onSeller, columns: "id, name, window_start", answer: newSellers},
		{name: "q11", tables: onBids, columns: "bidder, bids, window_start, window_end", answer: bidderSessions},
	}
)

func section(name string) nexmark.Section {
	return nexmark.Sections[slices.IndexFunc(nexmark.Sections, func(s nexmark.Section) bool { return s.Name == name })]
}

func (q query) windowed() bool { return section(q.name).Marks == "windowed" }

// sql has a window emitted once, as Flink does.
func (q query) sql() string {
	if q.windowed() {
		return section(q.name).SQL + " EMIT ON WINDOW CLOSE"
	}
	return section(q.name).SQL
}

func (q query) rowsIn(d dataset) (rows int64) {
	for _, table := range q.tables {
		rows += d.rows[table]
	}
	return rows
}

// time gives the best of a query's runs.
func (b *bench) time(ctx context.Context, q query, files layout, events int, l launch) (measurement, error) {
	return b.best(b.timer(ctx, q, files, events, l))
}

// timer measures one run.
type timer func() (measurement, error)

// timer is for a query into a blackhole sink, each time on a new server. Since that sink keeps nothing
// but a count, it first checks the values on the same files and cores. A failure of that is every run's.
func (b *bench) timer(ctx context.Context, q query, files layout, events int, l launch) timer {
	d, failure := b.dataset(ctx, files, events)
	l.flags, l.profile = []string{"--file-root", d.dir}, l.profile+"-"+q.name
	var want digest
	if b.check && failure == nil {
		if want, failure = b.answer(ctx, q, events); failure == nil {
			failure = b.withServer(ctx, launch{cores: l.cores, flags: l.flags}, func(p *process) error { return q.check(ctx, p, want) })
		}
	}
	return func() (m measurement, err error) {
		if err = failure; err == nil {
			err = b.withServer(ctx, l, func(p *process) error {
				m, err = q.discard(ctx, p, d)
				return err
			})
		}
		if err == nil && b.check && !q.updates && m.rowsOut != want.rows {
			err = fmt.Errorf("the sink got %d rows, and not %d", m.rowsOut, want.rows)
		}
		if err != nil {
			err = fmt.Errorf("%s on %s: %w", q.name, d.dir, err)
		}
		return m, err
	}
}

// inTurns takes some kinds of run by turns, and gives the mean times and greatest peak of each. Where a machine's
// speed varies, the best run would favour the shorter kind, or that on fewer cores, since it needs less luck.
func (b *bench) inTurns(kinds ...timer) ([]measurement, error) {
	means := make([]measurement, len(kinds))
	for turn := range len(kinds) * b.runs {
		m, err := kinds[turn%len(kinds)]()
		if err != nil {
			return nil, err
		}
		mean, n := &means[turn%len(kinds)], time.Duration(b.runs)
		mean.rowsIn, mean.wall, mean.cpu, mean.peak = m.rowsIn, mean.wall+m.wall/n, mean.cpu+m.cpu/n, max(mean.peak, m.peak)
	}
	return means, nil
}

func (q query) discard(ctx context.Context, p *process, d dataset) (measurement, error) {
	if err := p.exec(ctx, section("sources").SQL); err != nil {
		return measurement{}, err
	}
	m, err := p.measure(ctx, "CREATE SINK discard WITH (connector = 'blackhole') AS\n"+q.sql(), q.rowsIn(d))
	if err == nil {
		err = p.conn.QueryRow(ctx, "SELECT rows FROM hw.sinks WHERE status = 'running'").Scan(&m.rowsOut)
	}
	return m, err
}

// check stores the result of a windowed query, which is small, and of any other only the digest.
func (q query) check(ctx context.Context, p *process, want digest) error {
	view, read := digestOf(q.columns, "("+q.sql()+") result"), "SELECT * FROM answer"
	if q.windowed() {
		view, read = q.sql(), digestOf(q.columns, "answer")
	}
	for _, sql := range []string{section("sources").SQL, "CREATE MATERIALIZED VIEW answer AS\n" + view, "FLUSH"} {
		if err := p.exec(ctx, sql); err != nil {
			return err
		}
	}
	return p.want(ctx, read, want)
}
