package kafka

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/connectors/crew"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// maxSetbacks is how often in quick succession Read looks for new leaders
// before it reports the failure.
const maxSetbacks = 20

// setback is a failure that asking another broker, or asking again, may cure.
type setback struct{ error }

// Read rides out a change of leaders, and fails if the trouble lasts.
func (s *source) Read(ctx context.Context, req connectors.ReadRequest, emit func(*connectors.Chunk) error) error {
	cursors, err := s.cursors(req.Ranges)
	if err != nil {
		return err
	}
	client, err := s.client(kgo.MaxDecompressBatchBytes(maxBatchBytes), kgo.WithPools(spareBatches))
	if err != nil {
		return err
	}
	defer client.Close()

	for setbacks, last := 0, time.Now(); ; setbacks, last = setbacks+1, time.Now() {
		layout, err := s.describe(ctx, client)
		if err != nil {
			return s.explain(ctx, "read", err)
		}
		err = (&reading{s, layout, req, emit}).run(ctx, cursors)
		setback, curable := errors.AsType[setback](err)
		if !curable {
			return err
		}
		if time.Since(last) > time.Minute {
			setbacks = 0
		}
		if setbacks == maxSetbacks || !pause(ctx) {
			return s.explain(ctx, "read", setback.error)
		}
	}
}

func (s *source) cursors(ranges []connectors.Range) ([]*cursor, error) {
	cursors := make([]*cursor, len(ranges))
	for i, r := range ranges {
		id, err := s.partitionID(r.Partition)
		if err != nil {
			return nil, err
		}
		cursors[i] = &cursor{name: r.Partition, id: id, place: placeAt(r.From), until: r.Until, begun: r.From != connectors.Position{}}
	}
	return cursors, nil
}

func (s *source) partitionName(id int32) string { return s.topic + "/" + strconv.Itoa(int(id)) }

func (s *source) partitionID(name string) (int32, error) {
	number, ours := strings.CutPrefix(name, s.topic+"/")
	id, err := strconv.ParseUint(number, 10, 31)
	if !ours || err != nil {
		return 0, s.unknownPartition(name)
	}
	return int32(id), nil
}

func (s *source) unknownPartition(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, "Kafka topic %q has no partition %q", s.topic, name)
}

// reading is a call of Read for as long as the leaders stay the same.
type reading struct {
	*source
	*layout
	request connectors.ReadRequest
	emit    func(*connectors.Chunk) error
}

// run starts a fetcher for each broker that leads some of the partitions.
func (r *reading) run(ctx context.Context, cursors []*cursor) error {
	var ids []int32
	byID := make(map[int32]*cursor, len(cursors))
	for _, c := range cursors {
		if c.done() {
			continue
		}
		if int(c.id) >= len(r.partitions) {
			return r.noPartition(c)
		}
		ids, byID[c.id] = append(ids, c.id), c
	}
	led, err := r.byLeader(ids)
	if err != nil {
		return setback{err}
	}
	if err := r.settle(ctx, ids, byID); err != nil {
		return err
	}
	var cores crew.Cores
	group, ctx := errgroup.WithContext(ctx)
	for broker, ids := range led {
		cursors := make([]*cursor, len(ids))
		for i, id := range ids {
			cursors[i] = byID[id]
		}
		group.Go(func() (err error) {
			defer sqlerr.Contain(&err)
			return newFetcher(r, broker, cursors).run(ctx, &cores)
		})
	}
	return group.Wait()
}

// settle verifies the cursors that have a place, and then finds one for the others.
func (r *reading) settle(ctx context.Context, ids []int32, cursors map[int32]*cursor) error {
	var fresh []int32
	for _, id := range ids {
		if c := cursors[id]; !c.begun {
			fresh = append(fresh, id)
		} else if err := r.verify(ctx, c); err != nil {
			return err
		}
	}
	places, err := r.start.places(ctx, r.layout, fresh...)
	if err != nil {
		return setback{err}
	}
	for _, id := range fresh {
		if err := r.begin(ctx, cursors[id], places[id]); err != nil {
			return err
		}
	}
	return nil
}

// begin puts a cursor at its first place. One that follows the partition says so at
// once: whatever arrives from now on must be read, or be reported lost.
func (r *reading) begin(ctx context.Context, c *cursor, first place) error {
	if c.endless() || first.offset >= c.until {
		return r.advance(ctx, c, first)
	}
	c.place = first
	return nil
}

// advance moves a cursor with a chunk that has no rows.
func (r *reading) advance(ctx context.Context, c *cursor, to place, losses ...connectors.Malformed) error {
	to.offset = min(to.offset, c.until)
	return r.deliver(ctx, c, &connectors.Chunk{Batch: r.request.NewBatch(), Malformed: losses}, to)
}

func (r *reading) deliver(ctx context.Context, c *cursor, chunk *connectors.Chunk, next place) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	chunk.Partition, chunk.Next = c.name, next.position()
	if err := r.emit(chunk); err != nil {
		return err
	}
	c.place, c.begun = next, true
	return nil
}
