package relay

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/exec"
	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/internal/backoff"
	"github.com/headwater-sql/headwater/internal/flow"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/column/arrowipc"
	"github.com/headwater-sql/headwater/sql/types"
)

const (
	firstRetry, longestRetry = 20 * time.Millisecond, time.Second
	// mostMerged bounds the entries of one frame, so that catching up shows progress.
	mostMerged = 1024
	// largeEntry is the packed size from which rows compress no better in the company of more.
	largeEntry = 16 << 10
)

// feed is a running route.
type feed struct {
	Route
	station *Station
	lane    *flow.Lane
	end     context.CancelFunc
}

func (s *Station) startFeed(route Route, lane *flow.Lane) *feed {
	ctx, end := context.WithCancel(context.Background())
	f := &feed{Route: route, station: s, lane: lane, end: end}
	s.running.Go(func() { f.keepRunning(ctx) })
	return f
}

// keepRunning opens the stream again whenever it breaks. If that keeps happening, or the fault is
// the node's own, it says so, and the server orders a new branch.
func (f *feed) keepRunning(ctx context.Context) {
	for pauses := (backoff.Pauses{First: firstRetry, Longest: longestRetry}); ; {
		err := f.run(ctx)
		if !pauses.Wait(ctx) {
			return
		}
		if _, broke := errors.AsType[*LinkError](err); !broke || pauses.Exhausted() {
			f.station.failed(f.Generation, err)
		}
	}
}

// sender is one stream of a feed.
type sender struct {
	*feed
	ctx      context.Context
	stream   Stream
	combiner *exec.Combiner
	// after is the last entry that has been sent.
	after uint64
}

// run sends the lane until the stream breaks. The task says where to begin.
func (f *feed) run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &sender{feed: f}
	if s.combiner, err = exec.NewCombiner(f.lane.Fields, f.lane.Partial, nil); err != nil {
		return err
	}
	var resume frame
	if s.ctx, s.stream, resume, err = f.station.open(ctx, f.Next, Attach{f.Generation, f.Lane}, nil); err != nil {
		return err
	}
	if s.after = resume.covers[0].After; resume.flags.has(old) && f.Cell != nil {
		err = s.rebuild()
	}
	for sent := (time.Time{}); err == nil; sent = time.Now() {
		var last uint64
		if last, err = s.await(sent); err == nil {
			err = s.sendThrough(last, 0)
		}
	}
	return cmp.Or(context.Cause(s.ctx), err)
}

// rebuild sends a sub-join the rows that it may need and whose results the server has.
func (s *sender) rebuild() error {
	least, last := s.Cell.Frontier.Within(s.Cell.Keys)
	if err := s.sendThrough(last, old); err != nil {
		return err
	}
	done := frame{flags: old | lastOld, covers: []flow.Cover{{Node: s.station.self.Name, Lane: s.Lane, After: s.after, Last: s.after}}}
	s.after = least.Entry
	return s.send(done, 0)
}

// await returns the last entry to send, once there is one and the pace allows.
func (s *sender) await(sent time.Time) (last uint64, err error) {
	if last, err = s.lane.Await(s.ctx, s.after); err != nil {
		return 0, err
	}
	// A little less than the pace, or checkpoints at that same pace would just miss their turn.
	left := func() time.Duration { return time.Until(sent.Add(s.lane.Pace() * 3 / 4)) }
	for seen, bytes := s.after, 0; left() > 0 && s.ctx.Err() == nil; {
		for ; seen < last; seen++ {
			e, err := s.lane.Read(seen + 1)
			if bytes += len(e.Rows); err != nil || e.Urgent || bytes >= flow.EntryBytes/8 {
				return last, err
			}
		}
		patience, cancel := context.WithTimeout(s.ctx, min(left(), time.Second)) // the pace may change
		if more, err := s.lane.Await(patience, last); err == nil {
			last = more
		}
		cancel()
	}
	return last, nil
}

// sendThrough sends the entries up to last, in as few frames as is sensible.
func (s *sender) sendThrough(last uint64, phase flags) error {
	for s.after < last {
		f, rows, err := s.gather(last, phase)
		if err == nil {
			f.flags |= flagIf(f.covers[0].Last < s.lane.Extent().Last, more)
			err = s.send(f, rows)
		}
		if err != nil {
			return err
		}
		s.after = f.covers[0].Last
	}
	return nil
}

func (s *sender) send(f frame, rows int) error {
	sent, err := s.station.send(s.stream, s.Next, f, rows)
	s.station.count(func(all *Sent) { all.Lanes[s.Lane] = all.Lanes[s.Lane].plus(sent) })
	return err
}

// gather makes a frame of the next entries.
func (s *sender) gather(last uint64, phase flags) (f frame, rows int, err error) {
	c := flow.Cover{Node: s.station.self.Name, Lane: s.Lane, After: s.after, Last: s.after}
	if f.flags = phase; phase.has(old) {
		c.Last = min(max(c.Last, s.lane.Extent().Released), last)
	}
	for n := 0; c.Last < last && n < mostMerged && s.combiner.Size() < flow.EntryBytes; n++ {
		e, err := s.lane.Read(c.Last + 1)
		if phase.has(old) && (errors.Is(err, flow.ErrReleased) || err == nil && e.Latest < s.Cell.Horizon) {
			c.Last++
			continue
		}
		if err != nil {
			return f, 0, err
		}
		// An entry goes as it is if merging it would gain little, or is the next node's work.
		large := len(e.Rows) >= largeEntry && s.lane.Partial == nil
		alone := s.Cell.takesAll(c.Last+1, phase.has(old)) && (e.Raw && s.Raw || large || n == 0 && c.Last+1 == last)
		if alone && n > 0 {
			break
		}
		c.Last, c.Watermark, c.Born = c.Last+1, e.Watermark, cmp.Or(c.Born, e.Born)
		if f.flags |= flagIf(e.Urgent, urgent); alone {
			return frame{flags: f.flags | flagIf(e.Raw, raw), covers: []flow.Cover{c}, rows: e.Rows}, e.Count, nil
		}
		if err := s.add(e, c.Last, phase); err != nil {
			return f, 0, err
		}
	}
	b, err := s.combiner.Drain(s.ctx)
	if f.covers = []flow.Cover{c}; err == nil {
		f.rows, err = arrowipc.Pack(b)
	}
	return f, b.Rows, err
}

func (s *sender) add(e flow.Entry, number uint64, phase flags) error {
	fields := s.lane.Fields
	if e.Raw {
		fields = s.lane.Partial.Nodes[0].Fields
	}
	if e.Count == 0 || s.Cell != nil && len(s.Cell.Columns) == 0 {
		return nil
	}
	b, err := arrowipc.Unpack(e.Rows, types.Of(fields))
	if err != nil {
		return err
	}
	if s.Cell != nil {
		b = s.Cell.pick(b, number, phase.has(old))
	}
	return s.combiner.Add(s.ctx, e.Raw, b)
}

// shards marks those whose rows in an entry are old, or new, to the cell.
func (c *Cell) shards(entry uint64, wantOld bool) (wanted [state.Shards]bool) {
	for shard := c.Keys.Lo; shard < c.Keys.Hi; shard++ {
		wanted[shard] = (entry <= c.Frontier.Entry(shard)) == wantOld
	}
	return wanted
}

// takesAll reports whether pick would leave no row out. The cell may be nil.
func (c *Cell) takesAll(entry uint64, wantOld bool) bool {
	if c == nil {
		return true
	}
	wanted := c.shards(entry, wantOld)
	return len(c.Columns) > 0 && !slices.Contains(wanted[:], false)
}

// pick returns the old or the new rows that an entry has for the cell.
func (c *Cell) pick(b *column.Batch, entry uint64, wantOld bool) *column.Batch {
	if c.takesAll(entry, wantOld) {
		return b
	}
	wanted := c.shards(entry, wantOld)
	var rows []int32
	var key []byte
	keys := b.Pick(nil, c.Columns)
	for row := range b.Rows {
		if key = column.EncodeKey(key[:0], keys, row); wanted[state.Owner(state.Hash(key), state.Shards)] {
			rows = append(rows, int32(row))
		}
	}
	picked := b.NewLike()
	if len(rows) > 0 {
		picked.AppendRows(b, rows)
	}
	return picked
}
