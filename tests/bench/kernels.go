package main

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/headwater-sql/headwater/internal/simd"
)

// kernelViews each lean on one kind of kernel. They read the events of the suite yahoo, and give two columns.
var kernelViews = []struct {
	name     string
	spelling adSpelling
	sql      string
}{
	{"Comparing integers, selecting", asIntegers, "SELECT 0 AS k, count(*) AS v FROM events WHERE user_id < page_id AND event_type = 0"},
	{"Comparing floats, selecting", asIntegers, "SELECT 0 AS k, count(*) AS v FROM events WHERE user_id::float8 < page_id::float8"},
	{"Hashing", asIntegers, "SELECT ad_type + 10 * event_type AS k, count(*) AS v FROM events GROUP BY ad_type, event_type, ip_address"},
	{"Summing", asIntegers, "SELECT sum(user_id) AS k, sum(page_id) AS v FROM events"},
	{"Gathering and comparing strings", asText, "SELECT ad_id AS k, count(*) AS v FROM events WHERE event_type = 'view' GROUP BY ad_id"},
}

// kernels holds whole views with the assembly against the same with its twins, in a server within this process.
func (b *bench) kernels(ctx context.Context) error {
	if !simd.AVX2 {
		b.note("Left out: this processor or build has no AVX2.")
		return nil
	}
	defer debug.FreeOSMemory()
	defer held.Store(nil)
	defer func() { simd.AVX2 = true }()
	b.table("Kernels", "Rows per CPU-second with them", "With their twins", "Ratio")
	for _, v := range kernelViews {
		events, _, err := v.spelling.events(b.events * yahooRows / yahooSeconds)
		if err != nil {
			return err
		}
		held.Store(new(inBatches(events)))
		var want digest // the first result, with which all others must agree
		with := func(assembly bool) timer {
			return func() (m measurement, err error) {
				simd.AVX2 = assembly
				err = b.withOwnServer(ctx, fmt.Sprint("kernels-", assembly), func(own session) error {
					if err := own.exec(ctx, v.spelling.setup(false)); err != nil {
						return err
					}
					if m, err = own.measure(ctx, "CREATE MATERIALIZED VIEW result AS "+v.sql, int64(events.Rows)*yahooSeconds); err != nil {
						return err
					}
					if want.rows == 0 {
						return own.conn.QueryRow(ctx, digestOf("k, v", "result")).Scan(&want.rows, &want.sum)
					}
					return own.want(ctx, digestOf("k, v", "result"), want)
				})
				return m, err
			}
		}
		means, err := b.inTurns(with(false), with(true))
		if err != nil {
			return err
		}
		b.row(v.name, rate(means[1].rate()), rate(means[0].rate()), ratio(means[1].rate()/means[0].rate()))
	}
	return nil
}
