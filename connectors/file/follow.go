package file

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/crew"
)

// follower is a source with follow = true. Each file is a partition from its first whole
// record until it is removed, whatever names it has in between.
type follower struct {
	*source
	tracker *tracker
}

var _ connectors.Lister = (*follower)(nil)

func newFollower(s *source) *follower {
	return &follower{source: s, tracker: &tracker{source: s, timing: defaultTiming, tracks: map[string]*track{}}}
}

// Recall takes up the partitions of an earlier run, so that their files are not taken for new ones.
func (f *follower) Recall(known map[string]connectors.Position) {
	for partition, at := range known {
		f.tracker.recall(partition, at)
	}
}

func (f *follower) Bounded() bool { return false }

// ListEvery says how soon a new file is worth looking for.
func (f *follower) ListEvery() time.Duration { return 2 * f.tracker.pause() }

func (f *follower) Partitions(ctx context.Context) (partitions []connectors.Partition, err error) {
	err = f.tracker.look(ctx, 0, func(tracks map[string]*track) {
		for _, tr := range tracks {
			if tr.followed || tr.astray.IsZero() {
				end := tr.end.records
				if tr.changed != nil {
					end++ // whoever waits for the end must hear of the change
				}
				partitions = append(partitions, connectors.Partition{Name: tr.partition, End: end})
			}
		}
	})
	slices.SortFunc(partitions, func(a, b connectors.Partition) int { return strings.Compare(a.Name, b.Name) })
	return partitions, err
}

// task is a range that has something to do, with its file as the last scan saw it.
type task struct {
	out *output
	track
	done bool
}

func (f *follower) Read(ctx context.Context, req connectors.ReadRequest, emit func(*connectors.Chunk) error) error {
	open := map[string]*output{}
	for _, r := range req.Ranges {
		open[r.Partition] = f.newOutput(r, identityOf(r.Partition).origin, req, emit)
		if r.Until == connectors.NoEnd {
			f.tracker.recall(r.Partition, r.From)
		}
	}
	for {
		pause := f.tracker.pause()
		// The generations of one log are read one after the other, oldest first.
		logs := map[string][]*task{}
		err := f.tracker.look(ctx, pause, func(tracks map[string]*track) {
			for partition, out := range open {
				tr := tracks[partition]
				if tr == nil {
					tr = &track{partition: partition, astray: time.Unix(0, 0)}
				}
				if !tr.astray.IsZero() || out.Until != connectors.NoEnd || out.From.Offset < tr.end.records {
					log := unrotated(out.name)
					logs[log] = append(logs[log], &task{out: out, track: *tr})
				}
			}
		})
		if err == nil && len(logs) > 0 {
			err = f.perform(ctx, logs)
		}
		if err != nil {
			return err
		}
		for _, tasks := range logs {
			for _, t := range tasks {
				if t.done {
					delete(open, t.partition)
				}
			}
		}
		if len(open) == 0 {
			return nil
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (f *follower) perform(ctx context.Context, logs map[string][]*task) error {
	box, err := newSandbox(f.config.Host)
	if err != nil {
		return err
	}
	var cores crew.Cores
	return inParallel(ctx, slices.Sorted(maps.Keys(logs)), func(ctx context.Context, log string) (err error) {
		tasks := logs[log]
		slices.SortFunc(tasks, func(a, b *task) int { return cmp.Compare(a.born, b.born) })
		for _, t := range tasks {
			if t.astray.IsZero() {
				err = f.catchUp(ctx, &cores, box, t)
			} else {
				err = f.miss(t)
			}
			if err != nil {
				return err
			}
			if t.done && t.out.Until == connectors.NoEnd {
				f.tracker.forget(t.partition)
			}
		}
		return nil
	})
}

// catchUp reads what a file was seen to hold. If the file has moved on meanwhile, the next
// scan finds out where to.
func (f *follower) catchUp(ctx context.Context, cores *crew.Cores, box *sandbox, t *task) error {
	out, until := t.out, min(t.out.Until, t.end.records)
	if out.From.Offset < until {
		c, err := f.openTracked(ctx, box, &t.track)
		if missing(err) || isLost(err) {
			f.tracker.distrust(t.partition)
			return nil
		} else if err != nil {
			return readError(t.name, err)
		}
		defer c.close()
		out.annotate = func(next *token) {
			next.inode, next.more = t.stamp.inode, next.records < t.end.records
			if next.mark == t.end && t.trusted && t.unfinished == nil {
				next.version = t.stamp.version
			}
		}
		switch err := c.read(ctx, cores, out, until); {
		case isLost(err) && t.trusted && c.hasStamp(t.stamp):
			t.done = true
			return out.lose(err)
		case isLost(err):
			out.discard()
			f.tracker.distrust(t.partition)
			return nil
		case err != nil:
			return err
		}
	}
	if t.done = out.Until != connectors.NoEnd; t.done && out.From.Offset < out.Until {
		return out.end() // rotation left a copy that is shorter than what was read
	}
	return nil
}

// openTracked opens a file, and fails with errChanged unless it still holds all that the scan saw.
func (s *source) openTracked(ctx context.Context, box *sandbox, tr *track) (*content, error) {
	c, err := s.open(box, tr.name, tr.origin)
	if err != nil {
		return nil, err
	}
	switch now := stampOf(c.info); {
	case !c.startsWith(tr.head):
		err = errChanged
	case now == tr.stamp:
	case c.text.in.start == notSeekable:
		if now.inode != tr.stamp.inode {
			err = errChanged
		}
	default:
		w := newWindow(c.file, decoded{Reader: &steadyReader{file: c.file, offset: c.text.in.start}, start: c.text.in.start})
		err = w.reach(ctx, tr.end)
		buffers.Put(w.pooled)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// miss deals with a file that the scan did not find.
func (f *follower) miss(t *task) error {
	out, missed := t.out, time.Since(t.astray)
	unread := out.From.Offset == 0 || out.From.Offset < t.end.records || tokenOf(out.From).more
	switch {
	case missed < f.tracker.moving:
		return nil
	case out.Until != connectors.NoEnd && out.From.Offset == 0:
		// History is what the folder still has.
	case t.changed != nil || unread || out.Until != connectors.NoEnd:
		t.done = true
		return out.lose(readError(out.name, cmp.Or(t.changed, errRemoved)))
	case missed < f.tracker.stalled:
		return nil // should it come back, it is not read twice
	case t.unfinished != nil:
		out.reject(out.From.Line, t.unfinished, "the file was removed before this line was finished")
	}
	t.done = true
	return out.end()
}
