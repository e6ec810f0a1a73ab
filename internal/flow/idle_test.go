package flow

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/planner/plan"
)

// journal is an unbounded source whose partitions grow separately. Each row holds its
// offset and a time.
type journal struct {
	mu    sync.Mutex
	times map[string][]int64
	// kept, unless it is 0, is how many of each partition's latest rows can be read.
	kept int
}

func (j *journal) start(times []int64) int64 {
	if j.kept == 0 {
		return 0
	}
	return int64(max(len(times)-j.kept, 0))
}

func (j *journal) add(partition string, times ...int64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.times[partition] = append(j.times[partition], times...)
}

func (j *journal) contents() map[string][]int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return maps.Clone(j.times)
}

func (*journal) Bounded() bool { return false }

func (j *journal) Partitions(context.Context) (list []connectors.Partition, _ error) {
	for name, times := range j.contents() {
		list = append(list, connectors.Partition{Name: name, Start: j.start(times), End: int64(len(times))})
	}
	return list, nil
}

func (j *journal) Read(ctx context.Context, req connectors.ReadRequest, emit func(*connectors.Chunk) error) (err error) {
	ranges := slices.Clone(req.Ranges)
	waited := poll(ctx, func() bool {
		for i := range ranges {
			r, b := &ranges[i], req.NewBatch()
			times := j.contents()[r.Partition]
			for r.From.Offset = max(r.From.Offset, j.start(times)); r.From.Offset < min(r.Until, int64(len(times))); r.From.Offset++ {
				appendPair(b, pair{r.From.Offset, times[r.From.Offset]})
			}
			if b.Rows > 0 && err == nil {
				err = emit(&connectors.Chunk{Partition: r.Partition, Batch: b, Next: r.From, Record: func(int) connectors.Record { return connectors.Record{} }})
			}
		}
		return err != nil || !slices.ContainsFunc(ranges, func(r connectors.Range) bool { return r.From.Offset < r.Until })
	})
	if err != nil {
		return err
	}
	return waited
}

func (h *harness) journalSource(j *journal, idleAfter int64) *catalog.Object {
	o := h.connected(catalog.Source, j, nil)
	o.EventTime = &catalog.EventTime{Column: 1, Start: plan.Beginning, IdleAfter: idleAfter}
	return h.create(o)
}

func (h *harness) wantTimes(o *catalog.Object, want ...int64) {
	h.t.Helper()
	rows, err := h.read(o)
	h.check(err)
	var got []int64
	for _, row := range rows {
		got = append(got, row[1])
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		h.t.Fatalf("%s holds the times %v, want %v", o.Name, got, want)
	}
}

func TestIdlePartitionWakesAtTheWatermarkAndReplaysAlike(t *testing.T) {
	h := newHarness(t, Config{})
	j := &journal{times: map[string][]int64{"busy": {100}, "quiet": {10}, "empty": nil}}
	source := h.journalSource(j, 1000)
	first := h.create(viewOf("first", copyOf(source)))
	h.eventually(func() bool { return h.status().Sources[0].Watermark == 100 })
	j.add("quiet", 50, 120)
	h.check(h.Flush(h.ctx))
	h.losePower()
	j.add("empty", 60, 130)
	h.check(h.Flush(h.ctx))
	for _, o := range []*catalog.Object{first, h.create(viewOf("replayed", copyOf(source))), source} {
		h.wantTimes(o, 10, 100, 120, 130)
	}
}

func TestWakesAreForgottenWithTheirRecords(t *testing.T) {
	h := newHarness(t, Config{})
	j := &journal{times: map[string][]int64{"busy": nil, "quiet": nil}, kept: 4}
	source := h.journalSource(j, 1000)
	h.create(viewOf("first", copyOf(source)))
	for now := int64(100); now <= 800; now += 100 {
		j.add("busy", now)
		h.eventually(func() bool { return h.status().Sources[0].Watermark == now })
		j.add("quiet", now-10, now+10)
		h.check(h.Flush(h.ctx))
	}
	h.check(h.do(h.ctx, func() error {
		if raises := h.sources[source.ID].progress.value.Partitions["quiet"].Raises; len(raises) > 3 {
			t.Errorf("it remembers %v", raises)
		}
		return nil
	}))
	h.wantTimes(source, 500, 600, 700, 710, 800, 810)
}

func TestPartitionThatIsNeverIdleHoldsTimeBack(t *testing.T) {
	h := newHarness(t, Config{})
	j := &journal{times: map[string][]int64{"busy": {100}, "quiet": {10}}}
	view := h.create(viewOf("v", copyOf(h.journalSource(j, 0))))
	for range 3 {
		h.check(h.Flush(h.ctx))
	}
	if in := h.status().Dataflows[0].Inputs[0]; in.Slowest != "quiet" || in.Watermarks[1] != 10 {
		t.Errorf("the input is %+v", in)
	}
	j.add("quiet", 50)
	h.check(h.Flush(h.ctx))
	h.wantTimes(view, 10, 50, 100)
}
