package flow

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/vfs"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// pair is a row. Every relation in these tests has two integer columns.
type pair [2]int64

var (
	integer    = types.Int8.Type()
	pairFields = []types.Field{{Name: "a", Type: integer}, {Name: "b", Type: integer}}
)

func appendPair(b *column.Batch, p pair) {
	for c, v := range b.Columns {
		if v != nil {
			v.AppendInt(p[c])
		}
	}
	b.EndRow(1)
}

func batchOf(rows ...pair) *column.Batch {
	b := column.NewBatch(types.Of(pairFields))
	for _, p := range rows {
		appendPair(b, p)
	}
	return b
}

func pairs(b *column.Batch) (rows []pair) {
	for i := range b.Rows {
		rows = append(rows, pair{b.Columns[0].Ints[i], b.Columns[1].Ints[i]})
	}
	return rows
}

// copyOf plans SELECT a, b FROM o.
func copyOf(o *catalog.Object) *plan.Plan {
	return &plan.Plan{
		Zone: "UTC", Inputs: []plan.Input{{Relation: o.ID}}, AppendOnly: o.AppendOnly(), Times: make([]plan.Time, 2),
		Nodes: []plan.Node{{Fields: pairFields, Read: &plan.Read{Columns: []int{0, 1}}}},
	}
}

// groupsOf plans SELECT key, aggregate() FROM o GROUP BY key.
func groupsOf(o *catalog.Object, key int, aggregate string) *plan.Plan {
	p := copyOf(o)
	p.AppendOnly, p.Nodes = false, []plan.Node{
		{Fields: pairFields[:1], Read: &plan.Read{Columns: []int{key}}},
		{From: []int{0}, Fields: pairFields[:1], Exchange: &plan.Exchange{Keys: []int{0}}},
		{From: []int{1}, Fields: pairFields, Aggregate: &plan.Aggregate{Grouping: plan.Grouping{
			Keys: 1, Calls: []plan.Call{{Name: aggregate, Result: integer}}, Retracts: !o.AppendOnly(),
		}}},
	}
	return p
}

func poll(ctx context.Context, done func() bool) error {
	for ctx.Err() == nil && !done() {
		time.Sleep(time.Millisecond)
	}
	return ctx.Err()
}

// harness is a runtime on a file system that can lose power.
type harness struct {
	*Runtime
	t *testing.T
	// ctx turns a hang into a failure.
	ctx context.Context
	fs  *vfs.MemFS
}

func newHarness(t *testing.T, config Config) *harness {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	h := &harness{t: t, ctx: ctx, fs: vfs.NewStrictMem()}
	config.FS, config.Host.DataDir, config.Workers = h.fs, "/data", 2
	h.open(config)
	t.Cleanup(func() { h.check(h.Close()) }) // which reports leaked snapshots and cursors
	return h
}

func (h *harness) open(config Config) {
	r, err := Open(config)
	h.check(err)
	h.Runtime = r
}

// losePower forgets all that was not synced, and recovers with another number of workers.
func (h *harness) losePower() {
	h.fs.SetIgnoreSyncs(true)
	h.end(errClosed)
	h.check(h.release())
	h.fs.ResetToSyncedState()
	h.fs.SetIgnoreSyncs(false)
	config := h.config
	config.Workers++
	h.open(config)
}

func (h *harness) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *harness) wantCode(err error, code sqlerr.Code) {
	h.t.Helper()
	if err == nil || sqlerr.From(err).Code != code {
		h.t.Fatalf("got %v, want SQLSTATE %s", err, code)
	}
}

func (h *harness) eventually(done func() bool) {
	h.t.Helper()
	h.check(poll(h.ctx, done))
}

func (h *harness) status() Status {
	status, err := h.Status(h.ctx)
	h.check(err)
	return status
}

func (h *harness) create(o *catalog.Object) *catalog.Object {
	h.t.Helper()
	_, err := h.Create(h.ctx, o)
	h.check(err)
	return o
}

func (h *harness) table() *catalog.Object {
	return h.create(&catalog.Object{Kind: catalog.Table, Name: "t", Fields: pairFields, Key: []int{0}})
}

func viewOf(name string, p *plan.Plan) *catalog.Object {
	return &catalog.Object{Kind: catalog.View, Name: name, Fields: pairFields, Plan: p}
}

func (h *harness) connected(kind catalog.Kind, double any, p *plan.Plan) *catalog.Object {
	uid := rand.Text()
	doubles.Store(uid, double)
	c := &catalog.Connector{Options: map[string]string{"connector": "test"}, Zone: "UTC", UID: uid}
	return &catalog.Object{Kind: kind, Name: string(kind), Fields: pairFields, Connector: c, Plan: p}
}

func (h *harness) source(s *topic) *catalog.Object {
	return h.create(h.connected(catalog.Source, s, nil))
}

// write replaces some rows of a table by others, in one transaction.
func (h *harness) write(table *catalog.Object, deleted []pair, inserted ...pair) error {
	tx, err := h.Begin()
	if err != nil {
		return err
	}
	defer tx.Release()
	tx.Delete(table, batchOf(deleted...))
	if err := tx.Insert(table, batchOf(inserted...)); err != nil {
		return err
	}
	_, err = tx.Commit(h.ctx)
	return err
}

func (h *harness) read(o *catalog.Object) (rows []pair, err error) {
	tx, err := h.Begin()
	if err != nil {
		return nil, err
	}
	defer tx.Release()
	p := copyOf(o)
	p.AppendOnly = true
	q, err := tx.Query(p, QueryConfig{})
	if err != nil {
		return nil, err
	}
	defer q.Close()
	for {
		b, err := q.Next(h.ctx)
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		rows = append(rows, pairs(b)...)
	}
}

// wantRows takes the rows in their stored order.
func (h *harness) wantRows(o *catalog.Object, want ...pair) {
	h.t.Helper()
	if got, err := h.read(o); err != nil || !slices.Equal(got, want) {
		h.t.Fatalf("%s holds %v, %v; want %v", o.Name, got, err, want)
	}
}

// wantTopic demands every row of a topic once, and each partition in order.
func (h *harness) wantTopic(rows []pair, s *topic) {
	h.t.Helper()
	next := map[int64]int64{}
	for _, row := range rows {
		if row[1] != next[row[0]] {
			h.t.Fatalf("partition %d gave offset %d where %d was due", row[0], row[1], next[row[0]])
		}
		next[row[0]]++
	}
	if want := s.partitions.Load() * s.length.Load(); int64(len(rows)) != want {
		h.t.Fatalf("got %d rows, want %d", len(rows), want)
	}
}

func (h *harness) drop(id plan.ID) {
	tx, err := h.Begin()
	h.check(err)
	defer tx.Release()
	_, err = tx.Drop(true, id)
	h.check(err)
	_, err = tx.Commit(h.ctx)
	h.check(err)
}
