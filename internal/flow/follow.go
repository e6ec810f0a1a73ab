package flow

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/headwater-sql/headwater/connectors"
)

// listEvery is how often an unbounded source is asked for new partitions.
const listEvery = 5 * time.Second

var errReadAgain = errors.New("the read must begin again")

// follower is the shared read of a source.
type follower struct {
	*reader
	at partitions
}

// startFollowing reads the source from its published place until it ends or stops, if it does.
func (s *source) startFollowing(d demand) {
	at, skip, previous := maps.Clone(s.progress.value.Partitions), s.skip, s.retired
	s.skip = false
	s.reader = s.newReader(d, true, func(ctx context.Context, rd *reader) {
		if previous != nil {
			<-previous // a connector may allow only one read at a time
		}
		rd.pardon.granted = skip
		f := &follower{reader: rd, at: at}
		retry(ctx, func() error {
			for {
				if err := f.followKnown(ctx); !errors.Is(err, errReadAgain) {
					return err
				}
			}
		}, rd.report)
	})
}

// followKnown reads until the source's partitions change.
func (f *follower) followKnown(ctx context.Context) error {
	everything := func(string) int64 { return connectors.NoEnd }
	if f.connector.Bounded() && len(f.at) > 0 && !f.pardon.granted {
		return f.read(ctx, f.at, everything)
	}
	known, ends, err := f.source.list(ctx)
	if err != nil {
		return err
	}
	f.trouble.Store(nil)
	f.pardon.listed(ends)
	for name := range known {
		if ours, ok := f.at[name]; ok {
			known[name] = ours
		}
	}
	f.at = known
	if f.connector.Bounded() {
		return f.read(ctx, f.at, everything)
	}
	ctx, restart := context.WithCancelCause(ctx)
	defer restart(nil)
	reading, pardon := maps.Clone(f.at), f.pardon
	f.source.runtime.background.Go(func() { restart(f.watch(ctx, reading, pardon)) })
	if err = f.read(ctx, f.at, everything); err != nil && (ctx.Err() == nil || isStop(err)) {
		return err
	}
	<-ctx.Done() // with nothing left to read, only a new partition brings more
	return context.Cause(ctx)
}

// watch returns when the source has a partition that is not being read, has got past all that
// was pardoned, or cannot be reached.
func (f *follower) watch(ctx context.Context, reading partitions, pardon pardon) error {
	pardoned := pardon.coversLoss(reading)
	for {
		pause := f.source.listingPause()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-f.source.grown:
		case <-time.After(min(pause, cmp.Or(f.connector.ListEvery(), pause))):
		}
		known, _, err := f.source.list(ctx)
		if err != nil {
			return err
		}
		for name := range known {
			if _, ok := reading[name]; !ok || pardoned && !pardon.covers(known) {
				return errReadAgain
			}
		}
	}
}

// list asks for the source's partitions, and returns the places of all that are
// now known. A new one starts at the published watermark. The partitions of a
// bounded source are those that it had when it was first listed. An unbounded one
// forgets those that have ended and are gone.
func (s *source) list(ctx context.Context) (known partitions, ends []connectors.Partition, err error) {
	var before partitions
	err = s.runtime.do(ctx, func() error {
		before = maps.Clone(s.progress.value.Partitions)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	asked := time.Now()
	if ends, err = s.latest.Load().connector.Partitions(ctx); err != nil {
		return nil, nil, err
	}
	err = s.runtime.do(ctx, func() error {
		progress, bounded := &s.progress.value, s.connector.Bounded()
		fixed, listed := bounded && len(progress.Partitions) > 0, make(map[string]bool, len(ends))
		for _, p := range ends {
			listed[p.Name] = true
			if _, ok := progress.Partitions[p.Name]; !ok && !fixed {
				s.progress.change().Partitions[p.Name] = partition{Watermark: progress.Watermark, Start: progress.Watermark}
				signal(s.grown)
			}
		}
		s.passIdle(before, ends, asked)
		for name, p := range before {
			if p.Ended && !bounded && !listed[name] {
				delete(s.progress.change().Partitions, name)
				s.idleness.forget(name)
			}
		}
		s.noteEnds(ends)
		s.ends, known = ends, maps.Clone(progress.Partitions)
		return nil
	})
	return known, ends, err
}

// pardon is RESUME WITH (skip = true): no record stops the read until it has reached the ends
// that the source then had.
type pardon struct {
	// granted is set until the next listing, which gives the ends.
	granted bool
	ends    []connectors.Partition
	// fresh is set for the read that follows that listing. Where a partition was cut short, its
	// place lies beyond its end.
	fresh bool
}

func (p *pardon) listed(ends []connectors.Partition) {
	p.fresh, p.granted = p.granted, false
	if p.fresh {
		p.ends = ends
	}
}

// covers reports whether any of the given places lies before its end.
func (p pardon) covers(at partitions) bool {
	return slices.ContainsFunc(p.ends, func(end connectors.Partition) bool {
		place, ok := at[end.Name]
		return ok && !place.Ended && place.Offset < end.End
	})
}

func (p pardon) coversLoss(at partitions) bool { return p.fresh || p.covers(at) }
