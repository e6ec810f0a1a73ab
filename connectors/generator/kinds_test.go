package generator

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/tests/child"
)

var everyKind = []with{
	{"kind": "sensors"}, {"kind": "sea"}, {"kind": "agrawal"}, {"kind": "hyperplane"}, {"kind": "rbf"},
	{"kind": "nexmark", "table": "person"}, {"kind": "nexmark", "table": "auction"}, {"kind": "nexmark", "table": "bid"},
}

func merged(all ...with) with {
	opts := with{}
	for _, w := range all {
		maps.Copy(opts, w)
	}
	return opts
}

// whole is a source with every column on offer.
type whole struct {
	*source
	fields []types.Field
}

func openWhole(t testing.TB, node string, opts ...with) whole {
	t.Helper()
	c := config(nil, merged(opts...))
	c.Host.Node = node
	c.Options.Lookup("connector")
	made, err := newSource(c)
	if err != nil {
		t.Fatal(err)
	}
	w := whole{source: made.(*source)}
	w.fields = fieldsOf(w.offered...)
	if w.columns, err = matchColumns(w.fields, w.offered, time.UTC); err != nil {
		t.Fatal(err)
	}
	return w
}

// table is rows with named columns.
type table struct {
	*column.Batch
	fields []types.Field
}

func (b table) column(name string) *column.Vector {
	return b.Columns[slices.IndexFunc(b.fields, func(f types.Field) bool { return f.Name == name })]
}

// readAll returns the rows of one partition after another. It stops and resumes after every 700 slots.
func (w whole) readAll(t testing.TB) table {
	t.Helper()
	parts, _ := w.Partitions(t.Context())
	req := request(w.fields, 0, 0, 300)
	rows := req.NewBatch()
	for _, p := range parts {
		for at, last := (connectors.Position{}), false; !last; {
			req.Ranges = []connectors.Range{{Partition: p.Name, From: at, Until: at.Offset + 700}}
			err := w.Read(t.Context(), req, func(chunk *connectors.Chunk) error {
				rows.Append(chunk.Batch)
				if at, last = chunk.Next, chunk.Last; chunk.Batch.Rows > 0 && !json.Valid(chunk.Record(0).Payload) {
					t.Errorf("the payload %s is not JSON", chunk.Record(0).Payload)
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	return table{rows, w.fields}
}

func generate(t testing.TB, opts ...with) table { return openWhole(t, "", opts...).readAll(t) }

func sorted(b table) []string { return slices.Sorted(slices.Values(lines(b.Batch))) }

func share[T any](values []T, holds func(T) bool) float64 {
	n := 0
	for _, x := range values {
		n += int(flagOf(holds(x)))
	}
	return float64(n) / float64(len(values))
}

func isTrue(x bool) bool { return x }

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestPartitionsAndDisorderKeepTheRows(t *testing.T) {
	for _, kind := range everyKind {
		base := merged(kind, with{"rows": "2017", "drift": "gradual", "skew": "1", "gaps": "0.2", "gap_length": "50 ms", "nulls": "0.1"})
		want := sorted(generate(t, base))
		for _, other := range []with{{"partitions": "3"}, {"disorder": "300 ms"}, {"partitions": "64", "disorder": "1 day"}} {
			if got := sorted(generate(t, base, other)); len(got) == 0 || !slices.Equal(got, want) {
				t.Errorf("%v with %v gives %d rows, which differ from the %d without", kind, other, len(got), len(want))
			}
		}
	}
}

func TestDisorderIsBounded(t *testing.T) {
	for _, kind := range everyKind {
		var newest, worst int64
		for _, at := range generate(t, kind, with{"rows": "5000", "disorder": "500 ms"}).column("ts").Ints {
			newest = max(newest, at)
			worst = max(worst, newest-at)
		}
		if worst < 400_000 || worst > 500_000 {
			t.Errorf("%v: the latest row is %d µs behind", kind, worst)
		}
	}
}

func TestValuesStayInBounds(t *testing.T) {
	rows := make([]int64, 20_000)
	for _, kind := range everyKind {
		w := openWhole(t, "", kind, with{"rows": "1000100", "drift": "abrupt"})
		for i := range rows {
			rows[i] = w.turn.row(int64(i) * (w.slots() / int64(len(rows))))
		}
		values := make([][]int64, len(w.offered))
		for i := range values {
			values[i] = make([]int64, len(rows))
		}
		w.fill(values, rows)
		for i, s := range w.offered {
			if lo, hi := slices.Min(values[i]), slices.Max(values[i]); s.class == number && (lo < s.least || hi > s.greatest) {
				t.Errorf("%v: %s runs from %d to %d", kind, s.name, lo, hi)
			}
			if s.class == spelled && slices.ContainsFunc(values[i], func(x int64) bool { return int64(len(s.spell(nil, x))) > s.greatest }) {
				t.Errorf("%v: %s is longer than %d", kind, s.name, s.greatest)
			}
		}
	}
}

func TestNodesHaveTheirOwnRowsUnlessTold(t *testing.T) {
	for _, kind := range everyKind {
		at := func(node, own string) []string {
			rows := openWhole(t, node, kind, with{"rows": "200", "per_node": own}).readAll(t)
			rows.Columns = rows.Columns[commonSeries:]
			return lines(rows.Batch)
		}
		if slices.Equal(at("north", "true"), at("south", "true")) || !slices.Equal(at("north", "false"), at("", "true")) {
			t.Errorf("%v does not heed per_node", kind)
		}
	}
}

func TestSkewGapsAndNulls(t *testing.T) {
	size := with{"rows": "20000"}
	for skew, want := range map[string]float64{"0": 0.1, "1": math.Log(2) / math.Log(11), "2": 0.55} {
		ids := generate(t, size, with{"skew": skew}).column("sensor_id").Ints
		near(t, "the share of sensor 1 at skew "+skew, share(ids, func(id int64) bool { return id == 1 }), want, 0.01)
	}

	// Each of two sensors has 10 rows in a spell, and gives all or none.
	rows := generate(t, size, with{"sensors": "2", "gaps": "0.3", "gap_length": "20 ms", "nulls": "0.25"})
	near(t, "the rows outside gaps", float64(rows.Rows), 14_000, 600)
	spells, missing, pairs := map[[2]int64]int{}, 0, 0
	for i, n := range rows.column("seq").Ints {
		spells[[2]int64{n / 20, n % 2}]++
		missing += int(flagOf(rows.column("pm25").IsNull(i)))
		pairs += int(flagOf(rows.column("temperature").IsNull(i) && rows.column("power").IsNull(i)))
	}
	if len(spells)*10 != rows.Rows || rows.column("faulty").MayHaveNulls() {
		t.Errorf("%d rows lie in %d spells, or a label is missing", rows.Rows, len(spells))
	}
	near(t, "the share of NULLs", float64(missing)/float64(rows.Rows), 0.25, 0.02)
	near(t, "the share of rows with two given NULLs", float64(pairs)/float64(rows.Rows), 0.25*0.25, 0.01)
}

func TestLabels(t *testing.T) {
	sea := with{"kind": "sea", "rows": "10000"}
	rows, noisy := generate(t, sea), generate(t, sea, with{"noise": "0.1"})
	var flipped float64
	for i, positive := range rows.column("label").Bools {
		if positive != (rows.column("x1").Floats[i]+rows.column("x2").Floats[i] <= 8) {
			t.Fatalf("row %d has the wrong label", i)
		}
		flipped += float64(flagOf(positive != noisy.column("label").Bools[i]))
	}
	near(t, "the labels that noise flips", flipped, 1000, 100)
	near(t, "the imbalanced share", share(generate(t, sea, with{"imbalance": "0.9"}).column("label").Bools, isTrue), 0.032/0.712, 0.01)

	// Each function of sea drifts to another.
	for _, function := range []string{"1", "2", "3", "4"} {
		before, after := generate(t, sea, with{"function": function}), generate(t, sea, with{"function": function, "drift": "abrupt"})
		if slices.Equal(before.column("label").Bools, after.column("label").Bools) {
			t.Errorf("the drift of function %s changes no label", function)
		}
	}

	// The shares of group A follow from the ranges of the features.
	for function, want := range map[string]float64{"1": 41.0 / 61, "2": 5.0 / 13, "3": (20*2 + 41*3) / 305.0, "4": 5.0 / 13, "5": 0.4} {
		labels := generate(t, sea, with{"kind": "agrawal", "function": function}).column("label").Bools
		near(t, "the share of function "+function, share(labels, isTrue), want, 0.02)
	}
}

func TestShapesOfDrift(t *testing.T) {
	for shape, want := range map[string][4]float64{"gradual": {0, 0.25, 0.75, 1}, "incremental": {0, 0.25, 0.75, 1}, "recurring": {0, 1, 1, 0}} {
		concepts := generate(t, with{"kind": "sea", "rows": "4000", "drift": shape, "drift_at": "1000", "drift_width": "2000"}).column("concept").Floats
		for part, want := range want {
			var sum float64
			for _, x := range concepts[part*1000:][:1000] {
				sum += x
			}
			near(t, shape+" in quarter "+strconv.Itoa(part), sum/1000, want, 0.05)
		}
	}
}

func TestNexmarkTablesAgree(t *testing.T) {
	market := with{"kind": "nexmark", "rows": "20010"}
	person, auction, bid := generate(t, market, with{"table": "person"}), generate(t, market, with{"table": "auction"}), generate(t, market)
	if person.Rows != 401 || auction.Rows != 1203 || bid.Rows != 18406 {
		t.Fatalf("%d people, %d auctions and %d bids", person.Rows, auction.Rows, bid.Rows)
	}
	opened, hot, known := auction.column("date_time").Ints, 0, 0
	for i, id := range bid.column("auction").Ints {
		hot += int(flagOf(id%hotSpell == 0))
		if at := int(id - firstID); at < auction.Rows && auction.column("id").Ints[at] == id && opened[at] <= bid.column("date_time").Ints[i] {
			known++
		}
	}
	near(t, "the share of hot bids", float64(hot)/float64(bid.Rows), 0.5, 0.02)
	near(t, "the share of bids that follow their auction", float64(known)/float64(bid.Rows), 0.95, 0.02)
	near(t, "the share of the hot seller", share(auction.column("seller").Ints, func(id int64) bool { return id%hotSpell == 0 }), 0.75, 0.05)
}

// The clock in this test is synctest's.
func TestLabelsComeLateAndNoRowEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := openWhole(t, "", with{"kind": "sea", "rate": "100", "rows": "500", "partitions": "2", "label_delay": "1 minute", "disorder": "1 second"})
		req := request(w.fields, 0, 0, 100)
		req.Ranges = []connectors.Range{{Partition: "sea/0", Until: connectors.NoEnd}, {Partition: "sea/1", Until: connectors.NoEnd}}
		var mu sync.Mutex
		rows := 0
		err := w.Read(t.Context(), req, func(chunk *connectors.Chunk) error {
			mu.Lock()
			defer mu.Unlock()
			for i, micros := range chunk.Batch.Columns[ts].Ints {
				at, original := time.UnixMicro(micros), time.Duration(chunk.Batch.Columns[seq].Ints[i])*10*time.Millisecond
				if rows++; at.Sub(w.created) != original+time.Minute || time.Since(at) < 0 || time.Since(at) > 2*time.Second+tick {
					t.Errorf("the row of %v has the time %v, and came %v later", original, at, time.Since(at))
				}
			}
			return nil
		})
		if err != nil || rows != 500 {
			t.Errorf("%d rows, then %v", rows, err)
		}
	})
}

// readInto returns a function that reads the source into one batch again and again.
func (w whole) readInto(t testing.TB) func() {
	req := request(w.fields, 0, connectors.NoEnd, 4096)
	req.Ranges[0].Partition = w.kind
	batch := req.NewBatch()
	req.NewBatch = func() *column.Batch {
		batch.Reset()
		return batch
	}
	return func() {
		if err := w.Read(t.Context(), req, func(*connectors.Chunk) error { return nil }); err != nil {
			t.Fatal(err)
		}
	}
}

var everyOption = with{"drift": "gradual", "skew": "1.2", "disorder": "1 second", "gaps": "0.01", "nulls": "0.01"}

func TestNoAllocationPerRow(t *testing.T) {
	for _, kind := range everyKind {
		w := openWhole(t, "", kind, everyOption, with{"rows": "10000"})
		w.fields = append(w.fields,
			types.Field{Name: "concept", Type: types.Type{Kind: types.Numeric, Limited: true, Precision: 5, Scale: 1}},
			types.Field{Name: "concept", Type: types.Text.Type()},
			types.Field{Name: "ts", Type: types.Text.Type()})
		w.columns, _ = matchColumns(w.fields, w.offered, time.UTC)
		if allocs := testing.AllocsPerRun(2, w.readInto(t)); allocs > 60 {
			t.Errorf("%v took %v allocations", kind, allocs)
		}
	}
}

func (w whole) benchmark(b *testing.B) {
	run, before := w.readInto(b), child.OwnCPU()
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(b.N)*float64(w.slots())/(child.OwnCPU()-before), "rows/cpu-s")
}

func BenchmarkAllColumns(b *testing.B) {
	for _, kind := range everyKind {
		size := with{"rows": cmp.Or(map[string]string{"auction": "30000000", "person": "100000000"}[kind["table"]], "2000000")}
		b.Run(kind["kind"]+kind["table"], openWhole(b, "", kind, size).benchmark)
		b.Run(kind["kind"]+kind["table"]+"/options", openWhole(b, "", kind, size, everyOption).benchmark)
	}
}
