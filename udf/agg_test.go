package udf

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// awkwardValues are the values of each kind most likely to trip an aggregate.
var awkwardValues = map[types.Kind][]string{
	types.Bool:   {"true", "false"},
	types.Int2:   {"0", "-1", "32767", "-32768"},
	types.Int4:   {"0", "-1", "2147483647", "-2147483648"},
	types.Int8:   {"0", "-1", "4294967296", "9223372036854775807", "-9223372036854775808"},
	types.Float4: {"0", "-0", "1", "1e-45", "3e38", "-3e38", "16777216", "NaN", "Infinity", "-Infinity"},
	types.Float8: {"0", "-0", "1", "0.1", "1e38", "1e-39", "5e-324", "1.7e308", "-1.7e308", "NaN", "Infinity", "-Infinity"},
	types.Numeric: {
		"0", "0.00", "1", "1.0", "1.00", "-1e-30", "1e40", "-99999999999999999999.5", "9223372036854775807",
		"-9223372036854775808", "NaN", "Infinity", "-Infinity",
	},
	types.Text:         {"", "a", "ab", "B", "é"},
	types.Bytea:        {`\x`, `\x00`, `\xff`},
	types.Date:         {"1969-12-31", "2024-02-29", "infinity", "-infinity"},
	types.Timestamp:    {"1969-12-31 23:59:59.5", "2024-02-29 12:00", "infinity", "-infinity"},
	types.Timestamptz:  {"1969-12-31 23:59:59.5", "2024-02-29 12:00+02", "infinity", "-infinity"},
	types.Interval:     {"0", "1 day", "24 hours", "1 mon", "30 days", "-1 year 2 days 00:00:00.000001", "2000000000 days"},
	types.Varchar:      {"", "a", `"\`, "x y"},
	types.Bpchar:       {"", " ", "a", "a  ", "a b"},
	types.Name:         {"", "a", "B"},
	types.Char:         {"", "a", "r"},
	types.OID:          {"0", "1", "4294967295"},
	types.XID:          {"0", "4294967295"},
	types.ACLItem:      {"=r/a", "b=w/a"},
	types.Regclass:     {"1259", "1247"},
	types.Regtype:      {"23", "25"},
	types.Regproc:      {"1242", "31"},
	types.Regnamespace: {"11", "2200"},
	types.Regrole:      {"10", "16384"},
	types.Timetz:       {"00:00+15", "12:00+00", "13:00+01", "24:00-15"},
	types.Time:         {"00:00", "12:30:00.5", "24:00"},
	types.UUID:         {"00000000-0000-0000-0000-000000000000", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
	types.JSON:         {"null", `{"b": 1,  "a":[]}`, `"x"`, "1.50"},
	types.JSONB:        {"null", `{"b": 1, "a": []}`, `"x"`, "1.50", "1.5", "10", "9", "[1]", "true"},
}

// drawInput returns rows of a kind, among which some are NULL or awkward, or none.
func drawInput(t testing.TB, r *rand.Rand, kind types.Kind, rows int) *column.Vector {
	if kind.IsArray() {
		arrays, elements := column.NewVector(kind.Type()), drawInput(t, r, kind.Element(), 4)
		for range rows {
			if from := r.IntN(5); from == 4 {
				arrays.AppendNull()
			} else {
				arrays.AppendArray(elements, from, from+r.IntN(5-from))
			}
		}
		return arrays
	}
	if kind == types.Record {
		records, numbers, texts := column.NewVector(kind.Type()), drawInput(t, r, types.Numeric, rows), drawInput(t, r, types.Text, rows)
		for row := range rows {
			records.AppendField(numbers, row)
			records.AppendField(texts, row)
			records.EndBytes()
		}
		return records
	}
	awkwardShare, nullShare, reach := float64(r.IntN(3))/3, float64(r.IntN(2))/5, 1+r.IntN(30)
	values := make([]string, rows)
	for i := range values {
		switch pool := awkwardValues[kind]; {
		case r.Float64() < nullShare:
			values[i] = "NULL"
		case !kind.IsNumber() || r.Float64() < awkwardShare:
			values[i] = pool[r.IntN(len(pool))]
		case kind.IsInteger():
			values[i] = fmt.Sprint(r.IntN(200) - 100)
		case kind == types.Numeric:
			values[i] = fmt.Sprintf("%.*f", r.IntN(4), r.NormFloat64()*100)
		default:
			values[i] = fmt.Sprint(r.NormFloat64() * math.Pow(10, float64(r.IntN(reach)-reach/2)))
		}
	}
	return columnOfTexts(t, kind, values...)
}

// aggregateRig drives one aggregate over rows of its arguments.
type aggregateRig struct {
	t testing.TB
	*Aggregate
	// args has a column even for count(*).
	args  []*column.Vector
	order []OrderKey
}

// drawRig returns an aggregate with random arguments, and an order if it takes one.
func drawRig(t testing.TB, r *rand.Rand, a *Aggregate, rows int) aggregateRig {
	g, kinds := aggregateRig{t: t, Aggregate: a}, slices.Clone(a.Args)
	if len(kinds) == 0 || a.Ordered && r.IntN(2) == 0 {
		kinds = append(kinds, types.Int2)
	}
	for i, kind := range kinds {
		if kind == types.Unknown {
			pool := valueKinds()
			if i == 0 && len(a.Args) == 2 { // the name of an object's member
				pool = []types.Kind{types.Text, types.Bool, types.Int4, types.Float8, types.Numeric, types.Timestamptz}
			}
			kind = pool[r.IntN(len(pool))]
		}
		if slices.Contains(a.Fixed, i) {
			pool := fixedValues[kind]
			g.args = append(g.args, columnOfTexts(t, kind, slices.Repeat([]string{pool[r.IntN(len(pool))]}, rows)...))
		} else {
			g.args = append(g.args, drawInput(t, r, kind, rows))
		}
	}
	if last := len(kinds) - 1; a.WithinGroup || a.Ordered && g.args[last].Type.Kind.Comparable() {
		g.order = []OrderKey{{Arg: last, Descending: r.IntN(2) == 0, NullsFirst: r.IntN(2) == 0}}
	}
	return g
}

// fixedValues are the constants for each kind of fixed parameter.
var fixedValues = map[types.Kind][]string{
	types.Int4:           {"1", "2", "5"},
	types.Float8:         {"0", "0.1", "0.5", "0.5", "0.75", "0.99", "1", "NULL"},
	types.Float8.Array(): {"{0.9,0,NULL,0.25,1}", "{0.5,0.5,0.3}", "{0.6}", "{}", "NULL"},
}

// weightedRow sends a row of the input to a slot.
type weightedRow struct {
	row, slot int32
	weight    int64
}

const rigSlots = 3

// passed returns as many of some columns as the aggregate gets.
func (g aggregateRig) passed(columns []*column.Vector) []*column.Vector {
	if len(g.Args) == 0 {
		return nil
	}
	return columns
}

func (g aggregateRig) setup(retracts bool) Setup {
	setup := Setup{Retracts: retracts, Order: g.order}
	for _, v := range g.passed(g.args) {
		setup.Args = append(setup.Args, v.Type)
	}
	for _, arg := range g.Fixed {
		v := column.NewVector(g.args[arg].Type)
		v.AppendRow(g.args[arg], 0)
		setup.Fixed = append(setup.Fixed, v)
	}
	return setup
}

func (g aggregateRig) create(retracts bool) Accumulator {
	g.t.Helper()
	a, err := g.New(g.setup(retracts))
	if err != nil {
		g.t.Fatal(err)
	}
	a.Resize(rigSlots)
	return a
}

func (g aggregateRig) add(a Accumulator, rows []weightedRow) Accumulator {
	var picked, slots []int32
	var weights []int64
	for _, row := range rows {
		picked, slots, weights = append(picked, row.row), append(slots, row.slot), append(weights, row.weight)
	}
	if !slices.ContainsFunc(weights, func(w int64) bool { return w != 1 }) {
		weights = nil
	}
	args := make([]*column.Vector, len(g.args))
	for i, v := range g.args {
		args[i] = column.NewVector(v.Type)
		args[i].AppendRows(v, picked)
	}
	a.Add(slots, g.passed(args), weights)
	return a
}

// everyRow sends each row to slot 0 once.
func (g aggregateRig) everyRow() []weightedRow {
	rows := make([]weightedRow, g.args[0].Len())
	for i := range rows {
		rows[i] = weightedRow{int32(i), 0, 1}
	}
	return rows
}

// result returns a slot's value as text, or its error's SQLSTATE.
func (g aggregateRig) result(a Accumulator, slot int32) string {
	out := column.NewVector(g.Result.Type())
	switch err := a.Result(out, slot); {
	case err != nil && out.Len() == 0:
		return string(sqlerr.From(err).Code)
	case err != nil || out.Len() != 1:
		g.t.Fatalf("Result appended %d rows and returned %v", out.Len(), err)
	case out.IsNull(0):
		return "NULL"
	}
	return string(out.FormatText(nil, 0, time.UTC))
}

func (g aggregateRig) results(a Accumulator) (results [rigSlots]string) {
	for slot := range results {
		results[slot] = g.result(a, int32(slot))
	}
	return results
}

// eachMergeable runs a test for every aggregate that may be computed in parts.
func eachMergeable(t *testing.T, rounds int, test func(g aggregateRig, r *rand.Rand)) {
	for _, name := range slices.Sorted(maps.Keys(aggregates)) {
		for _, a := range aggregates[name] {
			if a.Sequential || name == NoisyCount || name == NoisySum { // whose results do not follow from their rows
				continue
			}
			// Overloads that differ only in their kinds share most of their code.
			rounds := max(min(rounds, 12*rounds/len(aggregates[name])), 1)
			t.Run(fmt.Sprintf("%s%v", name, a.Args), func(t *testing.T) {
				r := rand.New(rand.NewPCG(1, xxh3.HashString(fmt.Sprintf("%s%v", name, a.Args))))
				for range rounds {
					test(drawRig(t, r, a, 1+r.IntN(24)), r)
				}
			})
		}
	}
}

// drawHistory returns a net input, and shuffled changes that add up to it.
func (g aggregateRig) drawHistory(r *rand.Rand, retracts bool) (net, changes []weightedRow) {
	for row := range int32(g.args[0].Len()) {
		slot, weight := r.Int32N(rigSlots), r.Int64N(3)
		for range weight {
			net = append(net, weightedRow{row, slot, 1})
		}
		var extra int64
		if retracts {
			extra = []int64{0, 1, 1, 3, 1 << 40}[r.IntN(5)]
			changes = append(changes, weightedRow{row, slot, -extra})
		}
		changes = append(changes, weightedRow{row, slot, weight + extra})
	}
	r.Shuffle(len(changes), func(i, j int) { changes[i], changes[j] = changes[j], changes[i] })
	return net, changes
}

// inParts adds changes in batches, to accumulators that merge at random.
func (g aggregateRig) inParts(r *rand.Rand, changes []weightedRow, retracts bool) Accumulator {
	a := g.create(retracts)
	for len(changes) > 0 {
		n := 1 + r.IntN(len(changes))
		if r.IntN(2) == 0 {
			g.add(a, changes[:n])
		} else {
			part := g.inParts(r, changes[:n], retracts)
			for slot := range int32(rigSlots) {
				state := part.Export(nil, slot)
				if again := part.Export([]byte{7}, slot); !bytes.Equal(state, again[1:]) {
					g.t.Fatalf("exported %x and then %x", state, again)
				}
				if err := a.Merge(slot, state); err != nil {
					g.t.Fatal(err)
				}
				clear(state)
			}
		}
		g.results(a) // Asking, even in mid-retraction, must change nothing.
		changes = changes[n:]
	}
	return a
}

func TestAggregatesDependOnlyOnTheNetInput(t *testing.T) {
	eachMergeable(t, 60, func(g aggregateRig, r *rand.Rand) {
		retracts := r.IntN(3) > 0
		net, changes := g.drawHistory(r, retracts)
		want := g.results(g.add(g.create(false), net))
		if got := g.results(g.inParts(r, changes, retracts)); got != want {
			g.t.Fatalf("got %q, want %q, after %v", got, want, changes)
		}
	})
}

func TestAggregateSlotsCanBeReused(t *testing.T) {
	eachMergeable(t, 6, func(g aggregateRig, r *rand.Rand) {
		retracts := r.IntN(2) == 0
		net, changes := g.drawHistory(r, retracts)
		a := g.create(retracts)
		empty, full := g.results(a), g.results(g.add(g.create(retracts), net))
		size := 0
		for round := range 6 {
			if got := g.results(g.add(a, changes)); got != full {
				g.t.Fatalf("round %d: got %q, want %q", round, got, full)
			}
			a.Clear(0)
			a.Resize(2)
			a.Resize(rigSlots)
			if got, want := g.results(a), [...]string{empty[0], full[1], empty[2]}; got != want {
				g.t.Fatalf("after Clear and Resize: got %q, want %q", got, want)
			}
			a.Resize(0)
			a.Resize(rigSlots)
			if got := g.results(a); got != empty {
				g.t.Fatalf("after shrinking to nothing: got %q", got)
			}
			if round > 0 && a.Size() != size || a.Size() <= 0 {
				g.t.Fatalf("the size went from %d to %d", size, a.Size())
			}
			size = a.Size()
		}
	})
}

func TestAggregatesRefuseDamagedState(t *testing.T) {
	eachMergeable(t, 4, func(g aggregateRig, r *rand.Rand) {
		retracts := r.IntN(2) == 0
		_, changes := g.drawHistory(r, retracts)
		a := g.add(g.create(retracts), changes)
		state := a.Export(nil, 0)
		for n := range len(state) + 2 {
			if n != len(state) && a.Merge(0, append(bytes.Clone(state), 0)[:n]) == nil {
				g.t.Fatalf("merged %d bytes of %x", n, state)
			}
		}
		if !bytes.Equal(a.Export(nil, 0), state) {
			g.t.Fatal("a failed merge changed the slot")
		}
		for range 20 {
			changed := bytes.Clone(state)
			changed[r.IntN(len(changed))] = byte(r.Uint32())
			g.mergeAnything(retracts, changed)
		}
	})
}

// mergeAnything requires that state is either refused or fit for use.
func (g aggregateRig) mergeAnything(retracts bool, state []byte) {
	a := g.create(retracts)
	if err := a.Merge(0, state); err != nil {
		if !sqlerr.Is(err, sqlerr.DataCorrupted) {
			g.t.Fatalf("merging %x: %v", state, err)
		}
		return
	}
	g.add(a, []weightedRow{{0, 0, 1}}).Export(nil, 0)
	g.result(a, 0)
}

func FuzzAggregateMerge(f *testing.F) {
	var rigs []aggregateRig
	r := rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{"avg", "max", "stddev", "sum", "corr", "bit_and", "jsonb_agg", "array_agg", "percentile_cont", "approx_percentile", "approx_count_distinct"} {
		for _, a := range aggregates[name] {
			g := drawRig(f, r, a, 12)
			_, changes := g.drawHistory(r, true)
			f.Add(uint8(len(rigs)), g.add(g.create(true), changes).Export(nil, 0))
			rigs = append(rigs, g)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, state []byte) {
		g := rigs[int(which)%len(rigs)]
		g.t = t
		g.mergeAnything(true, state)
	})
}

func BenchmarkAggregates(b *testing.B) {
	const rows, groups = 4096, 256
	r := rand.New(rand.NewPCG(1, 1))
	slots, texts := make([]int32, rows), map[types.Kind][]string{}
	for i := range slots {
		slots[i] = r.Int32N(groups)
		texts[types.Int8] = append(texts[types.Int8], fmt.Sprint(r.IntN(1e6)))
		texts[types.Float8] = append(texts[types.Float8], fmt.Sprint(r.NormFloat64()*100))
		texts[types.Numeric] = append(texts[types.Numeric], fmt.Sprintf("%.2f", r.Float64()*100))
	}
	for _, c := range []struct {
		name     string
		kind     types.Kind
		retracts bool
	}{
		{"sum", types.Int8, false}, {"sum", types.Float8, false}, {"sum", types.Numeric, false}, {"stddev", types.Float8, false},
		{"max", types.Float8, false}, {"max", types.Numeric, false}, {"max", types.Float8, true},
		{"approx_count_distinct", types.Int8, false}, {"array_agg", types.Int8, false},
	} {
		b.Run(fmt.Sprintf("%s/%s/retracts=%t", c.name, c.kind.Name(), c.retracts), func(b *testing.B) {
			g := rigFor(b, c.name, columnOfTexts(b, c.kind, texts[c.kind]...))
			a, args := g.create(c.retracts), g.args
			a.Resize(groups)
			for b.Loop() {
				a.Add(slots, args, nil)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
			b.ReportMetric(float64(len(a.Export(nil, 0))), "B/state")
		})
	}
}
