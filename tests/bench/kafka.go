package main

import (
	"context"
	"errors"
	"runtime/debug"

	"github.com/headwater-sql/headwater/sql/column"
)

const (
	partitions = 4

	kafkaSource = `CREATE SOURCE bid (
		  auction bigint, bidder bigint, price bigint, channel text, url text, date_time timestamp, extra text,
		  WATERMARK FOR date_time AS date_time - INTERVAL '4 seconds'
		) `
	kafkaView = `CREATE MATERIALIZED VIEW bidding AS
		SELECT window_start, auction, count(*) AS bids, max(price) AS top
		FROM tumble(bid, date_time, INTERVAL '10 seconds') GROUP BY window_start, window_end, auction`
)

// kafka reads Nexmark's bids from a topic into a windowed view. The broker is in this process, whose time does not count.
func (b *bench) kafka(ctx context.Context) error {
	defer debug.FreeOSMemory()
	broker, err := startBroker(partitions)
	if err != nil {
		return err
	}
	defer broker.close()
	var rows int64
	err = eachRow(ctx, bidTable, b.events, func(batch *column.Batch, row int) error {
		broker.send(ctx, bidTable.AppendJSON(make([]byte, 0, 320), batch, row))
		rows++
		return nil
	})
	if err := errors.Join(err, broker.flush(ctx)); err != nil {
		return err
	}
	want, err := b.answer(ctx, query{name: "bidding", answer: bidsByAuction}, b.events)
	if err != nil {
		return err
	}
	m, err := b.best(func() (m measurement, err error) {
		err = b.withServer(ctx, launch{profile: "kafka"}, func(p *process) error {
			if err := p.exec(ctx, kafkaSource+broker.with()); err != nil {
				return err
			}
			if m, err = p.measure(ctx, kafkaView, rows); err != nil {
				return err
			}
			return p.want(ctx, digestOf("window_start, auction, bids, top", "bidding"), want)
		})
		return m, err
	})
	if err != nil {
		return err
	}
	b.table("Measure", "Rows read", "Rows in the view", "Rows per CPU-second", "Target", "Peak memory")
	b.row("Kafka JSON into a windowed view", count(rows), count(want.rows), rate(m.rate()), "at least 1,000,000", mebibytes(m.peak))
	return nil
}

func bidsByAuction(m *market, d *digest) {
	bids, top := map[cell]int64{}, map[cell]int64{}
	m.bids(func(b bid) {
		c := cell{floor(b.time, window), b.auction}
		bids[c], top[c] = bids[c]+1, max(top[c], b.price)
	})
	for c, n := range bids {
		d.add("%s|%d|%d|%d", stamp(c.start), c.key, n, top[c])
	}
}
