package streaming

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

const (
	// Of each 50 events one is a person, three are auctions and the rest are bids, as in Nexmark.
	eventCount, eventsPerPerson, auctionsPerPerson = 3000, 50, 3
	// eventGap gives each event a time of its own, and puts some on the edges of windows.
	eventGap = 40 * time.Millisecond
	// greatestDelay is below the delay of the watermarks, so that no event is late.
	greatestDelay = 3 * time.Second
	firstID       = 1000
)

// spellStarts are the beginnings of three spells of trade, which between them
// cross midnight and reach each of q14's times of day.
var spellStarts = []time.Time{
	time.Date(2025, time.March, 1, 18, 59, 40, 0, time.UTC),
	time.Date(2025, time.March, 1, 23, 59, 40, 0, time.UTC),
	time.Date(2025, time.March, 2, 7, 59, 40, 0, time.UTC),
}

type event struct {
	table   string
	arrives time.Time
	fields  map[string]any
}

// market makes up people, their auctions, and bids on those.
type market struct {
	*rand.Rand
	people, auctions int
}

// auctionEvents returns the JSON objects of each table, in the order of their arrival.
func auctionEvents(t *testing.T) map[string][]string {
	t.Helper()
	m := market{Rand: rand.New(rand.NewPCG(1, 2))}
	events, perSpell := make([]event, eventCount), eventCount/len(spellStarts)
	for i := range events {
		at := spellStarts[i/perSpell].Add(time.Duration(i%perSpell) * eventGap)
		e := &events[i]
		switch turn := i % eventsPerPerson; {
		case turn == 0:
			e.table, e.fields = "person", m.person()
		case turn <= auctionsPerPerson:
			e.table, e.fields = "auction", m.auction(at)
		default:
			e.table, e.fields = "bid", m.bid()
		}
		e.fields["date_time"], e.fields["extra"] = timestamp(at), m.word()
		e.arrives = at.Add(time.Duration(m.Int64N(int64(greatestDelay))))
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.arrives.Compare(b.arrives) })
	tables := map[string][]string{}
	for _, e := range events {
		line, err := json.Marshal(e.fields)
		if err != nil {
			t.Fatal(err)
		}
		tables[e.table] = append(tables[e.table], string(line))
	}
	return tables
}

func timestamp(t time.Time) string { return t.Format("2006-01-02 15:04:05.000") }

func (m *market) person() map[string]any {
	m.people++
	return map[string]any{
		"id": firstID + m.people, "name": m.word(), "email_address": m.word() + "@example.com",
		"credit_card": fmt.Sprintf("%016d", m.Int64N(1e16)), "city": m.word(), "state": m.pick("AZ", "CA", "ID", "OR", "WA", "WY"),
	}
}

func (m *market) auction(at time.Time) map[string]any {
	m.auctions++
	seller := m.recent(m.people, 8)
	if m.IntN(3) == 0 {
		seller = firstID + 1 // who sells more than a frame of q6 holds
	}
	return map[string]any{
		"id": firstID + m.auctions, "item_name": m.word(), "description": m.word() + " " + m.word(),
		"initial_bid": m.price(), "reserve": m.price(), "expires": timestamp(at.Add(time.Duration(1+m.IntN(12)) * time.Second)),
		"seller": seller, "category": 10 + m.IntN(5),
	}
}

func (m *market) bid() map[string]any {
	// The ranges reach ahead, so some bids come before their auction, and a few never get one.
	auction, bidder := m.recent(m.auctions+2, 20), m.recent(m.people+1, 6)
	if m.IntN(8) == 0 {
		bidder = m.recent(m.people, m.people) // who returns after a pause
	}
	url := fmt.Sprintf("https://example.com/%s/%s/%s/item.htm?query=1", m.word(), m.word(), m.word())
	if m.IntN(4) > 0 {
		url += fmt.Sprint("&channel_id=", m.IntN(1000), m.pick("", "&page=2"))
	}
	return map[string]any{
		"auction": auction, "bidder": bidder, "price": m.price(), "url": url,
		"channel": cmp.Or(m.pick("Apple", "Google", "Facebook", "Baidu", "", ""), fmt.Sprint("channel-", m.IntN(20))),
	}
}

// recent returns one of the last few of the first count IDs.
func (m *market) recent(count, few int) int { return firstID + count - m.IntN(min(count, few)) }

// price lies between 100 and 100 million, with few enough values that there are ties.
func (m *market) price() int { return int(math.Pow(10, 2+float64(m.IntN(121))/20)) }

func (m *market) pick(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m *market) word() string {
	letters := make([]byte, 3+m.IntN(6))
	for i := range letters {
		letters[i] = 'a' + byte(m.IntN(8))
	}
	return string(letters)
}
