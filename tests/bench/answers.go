package main

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/tests/nexmark"
)

// This file works out Nexmark's answers in plain loops over the generator's rows. It shares no
// decoder, planner or operator with the server.

// window is the length of all windows, and the gap of sessions.
const window = 10 * second

type question struct {
	query  string
	events int
}

func (b *bench) answer(ctx context.Context, q query, events int) (digest, error) {
	d, known := b.answers[question{q.name, events}]
	if !known {
		m := market{ctx: ctx, events: events}
		if q.answer(&m, &d); m.err != nil {
			return d, m.err
		}
		b.answers[question{q.name, events}] = d
	}
	return d, nil
}

// market lends the rows of Nexmark's tables, in order of time. It keeps any failure in err.
type market struct {
	ctx    context.Context
	events int
	err    error
}

type person struct {
	id, time          int64
	name, city, state string
}

type auction struct{ id, time, expires, seller, category int64 }

type bid struct {
	auction, bidder, price, time int64
	extra                        []byte
}

var personTable, auctionTable, bidTable = nexmark.Tables[0], nexmark.Tables[1], nexmark.Tables[2]

func (m *market) read(table nexmark.Table, visit func(c []*column.Vector, i int)) {
	m.err = errors.Join(m.err, eachRow(m.ctx, table, m.events, func(b *column.Batch, row int) error {
		visit(b.Columns, row)
		return nil
	}))
}

func (m *market) people(visit func(person)) {
	m.read(personTable, func(c []*column.Vector, i int) {
		visit(person{c[0].Ints[i], c[6].Ints[i], string(c[1].Bytes(i)), string(c[4].Bytes(i)), string(c[5].Bytes(i))})
	})
}

func (m *market) auctions(visit func(auction)) {
	m.read(auctionTable, func(c []*column.Vector, i int) {
		visit(auction{c[0].Ints[i], c[5].Ints[i], c[6].Ints[i], c[7].Ints[i], c[8].Ints[i]})
	})
}

func (m *market) bids(visit func(bid)) {
	m.read(bidTable, func(c []*column.Vector, i int) {
		visit(bid{c[0].Ints[i], c[1].Ints[i], c[2].Ints[i], c[5].Ints[i], c[6].Bytes(i)})
	})
}

// cell is a key within the window that starts at a time.
type cell struct{ start, key int64 }

func floor(time, size int64) int64 { return time - time%size }

func everyBid(m *market, d *digest) {
	m.bids(func(b bid) { d.add("%d|%d|%d|%s|%s", b.auction, b.bidder, b.price, stamp(b.time), b.extra) })
}

func bidsInEuros(m *market, d *digest) {
	m.bids(func(b bid) {
		d.add("%d|%d|%d.%03d|%s|%s", b.auction, b.bidder, b.price*908/1000, b.price*908%1000, stamp(b.time), b.extra)
	})
}

func bidsOnFewAuctions(m *market, d *digest) {
	m.bids(func(b bid) {
		if b.auction%123 == 0 {
			d.add("%d|%d", b.auction, b.price)
		}
	})
}

func localSellers(m *market, d *digest) {
	local := map[int64]person{}
	m.people(func(p person) {
		if p.state == "CA" || p.state == "ID" || p.state == "OR" {
			local[p.id] = p
		}
	})
	m.auctions(func(a auction) {
		if p, found := local[a.seller]; found && a.category == 10 {
			d.add("%s|%s|%s|%d", p.name, p.city, p.state, a.id)
		}
	})
}

// meanWinningPrices gives their whole parts, which is all that Flink keeps of a mean of integers.
func meanWinningPrices(m *market, d *digest) {
	auctions, top := map[int64]auction{}, map[int64]int64{}
	m.auctions(func(a auction) { auctions[a.id] = a })
	m.bids(func(b bid) {
		if a, found := auctions[b.auction]; found && a.time <= b.time && b.time <= a.expires {
			top[a.id] = max(top[a.id], b.price)
		}
	})
	sums, counts := map[int64]int64{}, map[int64]int64{}
	for id, price := range top {
		sums[auctions[id].category] += price
		counts[auctions[id].category]++
	}
	for category, sum := range sums {
		d.add("%d|%d", category, sum/counts[category])
	}
}

func hotAuctions(m *market, d *digest) {
	const slide = 2 * second
	windows := map[int64]map[int64]int64{}
	m.bids(func(b bid) {
		for start := floor(b.time, slide); start+window > b.time; start -= slide {
			if windows[start] == nil {
				windows[start] = map[int64]int64{}
			}
			windows[start][b.auction]++
		}
	})
	for _, counts := range windows {
		most := slices.Max(slices.Collect(maps.Values(counts)))
		for auction, n := range counts {
			if n == most {
				d.add("%d|%d", auction, n)
			}
		}
	}
}

func highestBids(m *market, d *digest) {
	top := map[int64]int64{}
	m.bids(func(b bid) { top[floor(b.time, window)] = max(top[floor(b.time, window)], b.price) })
	m.bids(func(b bid) {
		// A bid at the very end of a window may match that one too.
		for start := floor(b.time, window); start+window >= b.time; start -= window {
			if price, found := top[start]; found && price == b.price {
				d.add("%d|%d|%d|%s|%s", b.auction, b.price, b.bidder, stamp(b.time), b.extra)
			}
		}
	})
}

func newSellers(m *market, d *digest) {
	sold := map[cell]bool{}
	m.auctions(func(a auction) { sold[cell{floor(a.time, window), a.seller}] = true })
	m.people(func(p person) {
		if start := floor(p.time, window); sold[cell{start, p.id}] {
			d.add("%d|%s|%s", p.id, p.name, stamp(start))
		}
	})
}

func bidderSessions(m *market, d *digest) {
	type visit struct{ bids, first, last int64 }
	open := map[int64]visit{}
	end := func(bidder int64, v visit) {
		d.add("%d|%d|%s|%s", bidder, v.bids, stamp(v.first), stamp(v.last+window))
	}
	m.bids(func(b bid) {
		v, found := open[b.bidder]
		if found && b.time-v.last <= window {
			open[b.bidder] = visit{v.bids + 1, v.first, b.time}
			return
		}
		if found {
			end(b.bidder, v)
		}
		open[b.bidder] = visit{1, b.time, b.time}
	})
	for bidder, v := range open {
		end(bidder, v)
	}
}
