package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"runtime/pprof"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/headwater-sql/headwater/internal/server"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

const (
	campaigns, adsPerCampaign = 100, 10
	// The events of one second are held in memory, and read once for each of so many seconds.
	yahooSeconds = 100
	// yahooRows is how many rows that makes for each of -events.
	yahooRows = 20
)

// adSpelling is a choice of types for the identifiers and kinds in an event.
type adSpelling struct {
	name string
	kind types.Kind
	// id spells an identifier, and word one of a list, as text that the type reads.
	id   func(n uint64) string
	word func(i int, list ...string) string
}

// The benchmark's own events have text. Engines that are measured on its shape often get numbers.
var (
	asText = adSpelling{"text", types.Text,
		func(n uint64) string {
			dice := rand.NewPCG(n, 1)
			x := fmt.Sprintf("%016x%016x", dice.Uint64(), dice.Uint64())
			return x[:8] + "-" + x[8:12] + "-" + x[12:16] + "-" + x[16:20] + "-" + x[20:]
		},
		func(i int, list ...string) string { return list[i] }}
	asIntegers = adSpelling{"integers", types.Int8,
		func(n uint64) string { return fmt.Sprint(rand.NewPCG(n, 1).Uint64() >> 1) },
		func(i int, _ ...string) string { return fmt.Sprint(i) }}
)

// yahoo runs the shape of the Yahoo streaming benchmark over batches in memory. The server runs
// within this process, whose whole time counts.
func (b *bench) yahoo(ctx context.Context) error {
	defer debug.FreeOSMemory()
	defer held.Store(nil)
	b.table("Identifiers and kinds", "The connector", "Rows read", "Rows per CPU-second", "Target", "Cores in use")
	for _, s := range []adSpelling{asText, asIntegers} {
		events, want, err := s.events(b.events * yahooRows / yahooSeconds)
		if err != nil {
			return err
		}
		held.Store(new(inBatches(events)))
		for _, manner := range []string{"lends", "copies"} {
			m, err := b.best(func() (m measurement, err error) {
				err = b.withOwnServer(ctx, "yahoo-"+manner+"-"+s.name, func(own session) error {
					if err := own.exec(ctx, s.setup(manner == "copies")); err != nil {
						return err
					}
					if m, err = own.measure(ctx, s.view(), int64(events.Rows)*yahooSeconds); err != nil {
						return err
					}
					return own.want(ctx, digestOf("window_start, campaign_id, views", "campaign_views"), want)
				})
				return m, err
			})
			if err != nil {
				return err
			}
			b.row(s.name, manner, count(m.rowsIn), rate(m.rate()), "at least 30,000,000", ratio(m.cpu.Seconds()/m.wall.Seconds()))
		}
	}
	return nil
}

func inBatches(all *column.Batch) (batches []*column.Batch) {
	const rows = 4096
	for from := 0; from < all.Rows; from += rows {
		b := all.NewLike()
		b.AppendRange(all, from, min(from+rows, all.Rows))
		batches = append(batches, b)
	}
	return batches
}

func (s adSpelling) campaign(ad uint64) string {
	return s.id(campaigns*adsPerCampaign + ad/adsPerCampaign)
}

func (s adSpelling) setup(copies bool) string {
	var ads []string
	for ad := range uint64(campaigns * adsPerCampaign) {
		ads = append(ads, fmt.Sprintf("('%s', '%s')", s.id(ad), s.campaign(ad)))
	}
	return fmt.Sprintf(`
		CREATE SOURCE events (event_time timestamp, user_id %[1]s, page_id %[1]s, ad_id %[1]s, ad_type %[1]s, event_type %[1]s, ip_address %[1]s,
		  WATERMARK FOR event_time AS event_time - INTERVAL '1 second') WITH (connector = 'held', copies = %[3]t);
		CREATE TABLE ads (ad_id %[1]s PRIMARY KEY, campaign_id %[1]s);
		INSERT INTO ads VALUES %[2]s`, s.kind.Type(), strings.Join(ads, ", "), copies)
}

func (s adSpelling) view() string {
	return fmt.Sprintf(`CREATE MATERIALIZED VIEW campaign_views AS
		SELECT window_start, campaign_id, count(*) AS views
		FROM tumble(events, event_time, INTERVAL '10 seconds') e JOIN ads a ON a.ad_id = e.ad_id
		WHERE event_type = '%s'
		GROUP BY window_start, window_end, campaign_id
		EMIT ON WINDOW CLOSE`, s.word(0, "view"))
}

// events makes those of the first second, and works out the view's rows.
func (s adSpelling) events(rows int) (*column.Batch, digest, error) {
	t := s.kind.Type()
	b := column.NewBatch([]types.Type{types.Timestamp.Type(), t, t, t, t, t, t})
	ids := make([]string, campaigns*adsPerCampaign)
	for i := range ids {
		ids[i] = s.id(uint64(i))
	}
	var views [campaigns]int
	var want digest
	dice := rand.New(rand.NewPCG(1, 1))
	for row := range rows {
		ad, kind := dice.IntN(len(ids)), dice.IntN(3)
		if kind == 0 {
			views[ad/adsPerCampaign]++
		}
		b.Columns[0].AppendInt(firstTime + int64(row)*second/int64(rows))
		for i, value := range []string{
			ids[dice.IntN(len(ids))], ids[dice.IntN(len(ids))], ids[ad], s.word(dice.IntN(5), "banner", "modal", "sponsored-search", "mail", "mobile"),
			s.word(kind, "view", "click", "purchase"), s.word(0, "192.0.2.1"),
		} {
			if err := b.Columns[1+i].AppendText([]byte(value), time.UTC); err != nil {
				return nil, want, err
			}
		}
		b.EndRow(1)
	}
	for start := int64(firstTime); start < firstTime+yahooSeconds*second; start += window {
		for campaign, n := range views {
			if n > 0 {
				want.add("%s|%s|%d", stamp(start), s.campaign(uint64(campaign*adsPerCampaign)), n*window/second)
			}
		}
	}
	return b, want, nil
}

// withOwnServer is withServer within this process.
func (b *bench) withOwnServer(ctx context.Context, profile string, use func(session) error) error {
	return b.withFolder(func(data string) (err error) {
		if b.profiles != "" {
			f, err := os.Create(b.profilePath(profile))
			if err != nil {
				return err
			}
			defer f.Close()
			if err := pprof.StartCPUProfile(f); err != nil {
				return err
			}
			defer pprof.StopCPUProfile()
		}
		var config server.Config
		config.Host.DataDir = data
		s, err := server.Start(config)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, s.Close()) }()
		conn, err := pgx.Connect(ctx, s.URL())
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		return use(session{conn, os.Getpid()})
	})
}
