package udf

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func rigFor(t testing.TB, name string, args ...*column.Vector) aggregateRig {
	var kinds []types.Kind
	for _, v := range args {
		kinds = append(kinds, v.Type.Kind)
	}
	a := FindAggregate(name, kinds)
	if a == nil {
		a = FindAggregate(name, make([]types.Kind, len(args)))
	}
	return aggregateRig{t: t, Aggregate: a, args: args}
}

func TestAggregateValues(t *testing.T) {
	// Values are separated by commas, and one that follows ~ is retracted.
	for _, c := range []struct {
		name         string
		kind         types.Kind
		values, want string
	}{
		{"count", types.Text, "a,NULL,b,~a", "1"},
		{"count", types.Text, "NULL", "0"},
		{"every", types.Bool, "t,f,NULL", "f"},
		{"bool_and", types.Bool, "t,f,~f", "t"},
		{"bool_or", types.Bool, "t,f", "t"},
		{"bool_or", types.Bool, "t,~t", "NULL"},
		{"min", types.Bool, "t,f", "f"},
		{"max", types.Bool, "t,f", "t"},

		{"sum", types.Int4, "2147483647,1,NULL", "2147483648"},
		{"sum", types.Int4, "5,NULL,~5", "NULL"},
		{"sum", types.Int8, "9223372036854775807,9223372036854775807", "18446744073709551614"},
		{"sum", types.Int8, "-9223372036854775808,-1", "-9223372036854775809"},
		{"avg", types.Int2, "1,2", "1.5000000000000000"},
		{"avg", types.Int4, "1,1", "1.00000000000000000000"},
		{"variance", types.Int4, "1,2,4", "2.3333333333333333"},
		{"var_pop", types.Int8, "9223372036854775807,-9223372036854775808", "85070591730234615856620279821087277056"},
		{"stddev", types.Int4, "1,2,4", "1.5275252316519467"},
		{"stddev", types.Int4, "1", "NULL"},
		{"stddev_pop", types.Int4, "3,3", "0"},

		{"sum", types.Numeric, "1.5,2.25", "3.75"},
		{"sum", types.Numeric, "1.5,2.250,~2.250", "1.5"},
		{"sum", types.Numeric, "1.50,-1.5", "0.00"},
		{"sum", types.Numeric, "1e30,0.1", "1000000000000000000000000000000.1"},
		{"sum", types.Numeric, "1,Infinity", "Infinity"},
		{"sum", types.Numeric, "-Infinity,Infinity", "NaN"},
		{"sum", types.Numeric, "1,NaN,~NaN", "1"},
		{"sum", types.Numeric, "9e131071,9e131071", "22003"},
		{"avg", types.Numeric, "1.5,2.25,7", "3.5833333333333333"},
		{"avg", types.Numeric, "1,-Infinity", "-Infinity"},
		{"var_samp", types.Numeric, "1.5,2.25,7", "8.8958333333333333"},
		{"stddev_pop", types.Numeric, "1.5,2.25,7", "2.4352731993670763"},
		{"var_pop", types.Numeric, "Infinity", "NaN"},
		{"var_samp", types.Numeric, "NaN", "NULL"},

		{"sum", types.Float8, "1,1e38,~1e38", "1"},
		{"sum", types.Float8, "1e-39", "1e-39"},
		{"sum", types.Float8, "5e-324,5e-324", "1e-323"},
		{"sum", types.Float8, "1e308,1,-1e308", "1"},
		{"sum", types.Float8, "9007199254740992,1", "9.007199254740992e+15"},
		{"sum", types.Float8, "9007199254740992,1,1e-300", "9.007199254740994e+15"},
		{"sum", types.Float8, "1e308,1e308", "22003"},
		{"sum", types.Float8, "1e308,1e308,~1e308", "1e+308"},
		{"sum", types.Float8, "Infinity,-Infinity", "NaN"},
		{"sum", types.Float8, "Infinity,-Infinity,NaN,~NaN,~Infinity", "-Infinity"},
		{"sum", types.Float8, "-0,-0", "-0"},
		{"sum", types.Float8, "-0,0", "0"},
		{"sum", types.Float4, "16777216,1,1e-30", "1.6777218e+07"},
		{"sum", types.Float4, "3e38,3e38", "22003"},
		{"avg", types.Float4, "0.1", "0.10000000149011612"},
		{"avg", types.Float8, "1,2,NULL", "1.5"},
		{"var_samp", types.Float8, "1000000001,1000000002,1000000003", "1"},
		{"var_pop", types.Float8, "0.1,0.1,0.1", "0"},
		{"var_pop", types.Float8, "1e200,-1e200", "22003"},
		{"var_pop", types.Float8, "Infinity", "NaN"},
		{"stddev_pop", types.Float8, "2,4,4,4,5,5,7,9,1e300,~1e300", "2"},

		{"sum", types.Interval, "1 mon,1 day,25 hours", "1 mon 1 day 25:00:00"},
		{"sum", types.Interval, "2000000000 days,2000000000 days", "22008"},
		{"avg", types.Interval, "1 mon,1 day", "15 days 12:00:00"},

		{"min", types.Int4, "3,1,1,2,~1", "1"},
		{"min", types.Int4, "3,1,2,~1", "2"},
		{"min", types.Int4, "3,~1", "3"},
		{"max", types.Int8, "-9223372036854775808", "-9223372036854775808"},
		{"max", types.Float8, "1,NaN,Infinity", "NaN"},
		{"min", types.Float8, "NaN,-1,-2", "-2"},
		{"max", types.Numeric, "9.5,10,-11", "10"},
		{"min", types.Numeric, "1.0,1.00,~1.0", "1.00"},
		{"min", types.Text, "a,B,ab", "B"},
		{"max", types.Text, "a,~a", "NULL"},
		{"max", types.Interval, "1 mon,31 days,700 hours", "31 days"},
		{"max", types.Date, "2024-02-29,1969-12-31", "2024-02-29"},
		{"max", types.Time, "09:00,24:00,10:00,~24:00", "10:00:00"},
		{"max", types.Numeric.Array(), "{9.5},{10},{}", "{10}"},

		{"bit_and", types.Int2, "-1,-2,7,~7", "-2"},
		{"bit_or", types.Int8, "1,4,4,2,~4,~2", "5"},
		{"bit_or", types.Int4, "NULL", "NULL"},
		{"array_agg", types.Int4, "3,NULL,1,3,2,~2", "{1,3,3,NULL}"},
		{"json_agg", types.Text, "b,NULL,a", `["a", "b", null]`},
		{"jsonb_agg", types.Float8, "1e3,NaN", `[1000, "NaN"]`},
		{"mode", types.Numeric, "1,1,2.0,2.00,2.000,~2.0,2.00", "2.00"},
		{"approx_count_distinct", types.Numeric, "1,1.0,2,3,NULL,~3", "2"},
	} {
		var rows []weightedRow
		values := strings.Split(c.values, ",")
		for i := range values {
			rows = append(rows, weightedRow{int32(i), 0, 1})
			if value, retracted := strings.CutPrefix(values[i], "~"); retracted {
				values[i], rows[i].weight = value, -1
			}
		}
		g := rigFor(t, c.name, columnOfTexts(t, c.kind, values...))
		if got := g.result(g.add(g.create(strings.Contains(c.values, "~")), rows), 0); got != c.want {
			t.Errorf("%s of %s %s: got %s, want %s", c.name, c.kind, c.values, got, c.want)
		}
	}
}

func TestIntegerSumOverflows(t *testing.T) {
	g := rigFor(t, "sum", columnOfTexts(t, types.Int4, "2147483647"))
	if got := g.result(g.add(g.create(false), []weightedRow{{0, 0, 1 << 40}}), 0); got != "22003" {
		t.Errorf("got %s", got)
	}
}

func TestFloatStatisticsAreCorrectlyRounded(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		input, reach := column.NewVector(types.Float8.Type()), 1<<r.IntN(10)
		var rows []weightedRow
		var count, sum, squares big.Rat
		for row := range 2 + r.Int32N(40) {
			x, weight := math.Ldexp(r.NormFloat64(), r.IntN(reach)-reach/2), 1+r.Int64N(2)*r.Int64N(1<<r.IntN(50))
			input.AppendFloat(x)
			rows = append(rows, weightedRow{row, 0, weight})
			exact, term := new(big.Rat).SetFloat64(x), big.NewRat(weight, 1)
			count.Add(&count, term)
			sum.Add(&sum, term.Mul(term, exact))
			squares.Add(&squares, term.Mul(term, exact))
		}
		mean := new(big.Rat).Quo(&sum, &count)
		variance := squares.Sub(squares.Quo(&squares, &count), mean.Mul(mean, mean))
		for name, exact := range map[string]*big.Rat{"sum": &sum, "var_pop": variance} {
			g := rigFor(t, name, input)
			want, _ := exact.Float64()
			if got := g.result(g.add(g.create(false), rows), 0); got != string(types.AppendFloat(nil, want, types.Float8)) {
				t.Fatalf("%s of %v: got %s, want %v", name, input.Floats, got, want)
			}
		}
	}
}

func TestOrdinaryFloatSumsAreCompact(t *testing.T) {
	const rows = 100000
	r, input := rand.New(rand.NewPCG(3, 3)), column.NewVector(types.Float8.Type())
	for range rows {
		input.AppendFloat(r.ExpFloat64() * 80)
	}
	a := rigFor(t, "sum", input).create(false)
	slots, args, before := make([]int32, rows), []*column.Vector{input}, a.Size()
	allocations := testing.AllocsPerRun(3, func() { a.Add(slots, args, nil) })
	if state := a.Export(nil, 0); allocations > 0 || a.Size() != before || len(state) > 24 {
		t.Errorf("%v allocations, %d more bytes held and %d exported", allocations, a.Size()-before, len(state))
	}
}

func TestCountedExtremeStaysShallowOnSortedInput(t *testing.T) {
	const rows = 1 << 17
	input := column.NewVector(types.Int8.Type())
	for i := range int64(rows) {
		input.AppendInt(i)
	}
	g := rigFor(t, "min", input)
	a := g.create(true).(*countedExtreme[int64])
	a.Add(make([]int32, rows), []*column.Vector{input}, nil)
	var depth func(root int32) int
	depth = func(root int32) int {
		if root == 0 {
			return 0
		}
		children := a.forest.nodes.items[root].children
		return 1 + max(depth(children[0]), depth(children[1]))
	}
	if d := depth(a.slots[0].held); d > 100 {
		t.Errorf("%d keys make a tree of depth %d", rows, d)
	}
	out := column.NewVector(input.Type)
	for row := range int32(rows) {
		if err := a.Result(out, 0); err != nil || out.Ints[row] != int64(row) {
			t.Fatalf("after %d retractions: got %d, %v", row, out.Ints[row], err)
		}
		g.add(a, []weightedRow{{row, 0, -1}})
	}
	if a.Size() > 1024 {
		t.Errorf("%d bytes are held for no values", a.Size())
	}
}

func TestAggregatesOfTwoArguments(t *testing.T) {
	for _, c := range []struct {
		name          string
		left, right   types.Kind
		lefts, rights string
		want          string
	}{
		{"regr_slope", types.Float8, types.Float8, "3,5,7", "1000000001,1000000002,1000000003", "2"},
		{"regr_intercept", types.Float8, types.Float8, "3,5,7", "1000000001,1000000002,1000000003", "-1999999999"},
		{"corr", types.Float8, types.Float8, "1e300,2e300", "2e-320,1e-320", "-1"},
		{"corr", types.Float8, types.Float8, "1,2,3", "0.1,0.1,0.1", "NULL"},
		{"covar_pop", types.Float8, types.Float8, "1e300,-1e300", "1e300,-1e300", "22003"},
		{"covar_samp", types.Float8, types.Float8, "1,2,NULL", "4,8,9", "2"},
		{"regr_count", types.Float8, types.Float8, "1,2,NULL", "NULL,8,9", "1"},
		{"string_agg", types.Text, types.Text, "b,NULL,a,c", "+,-,*,NULL", "a+bc"},
		{"json_object_agg", types.Int4, types.Text, "2,1,1", "x,z,y", `{ "1" : "y", "1" : "z", "2" : "x" }`},
		{"jsonb_object_agg", types.Int4, types.Text, "2,1,1", "x,z,y", `{"1": "z", "2": "x"}`},
		{"percentile_cont", types.Float8, types.Float8, "0.25,0.25,0.25", "10,NULL,20", "12.5"},
		{"percentile_disc", types.Float8, types.Text, "0.5,0.5,0.5,0.5", "d,a,c,b", "b"},
		{"first", types.Text, types.Int8, "a,c,NULL,b,d", "NULL,1,1,1,2", "b"},
		{"last", types.Text, types.Int8, "z,b,NULL,c,d", "NULL,2,2,2,1", "c"},
		{"last", types.Text, types.Int8, "a,NULL", "1,2", "NULL"},
		{"approx_top_k", types.Text, types.Int4, "c,b,c,NULL,a", "2,2,2,2,2", "{c,a}"},
	} {
		g := rigFor(t, c.name, columnOfTexts(t, c.left, strings.Split(c.lefts, ",")...), columnOfTexts(t, c.right, strings.Split(c.rights, ",")...))
		if got := g.result(g.add(g.create(false), g.everyRow()), 0); got != c.want {
			t.Errorf("%s of %s and %s: got %s, want %s", c.name, c.lefts, c.rights, got, c.want)
		}
	}
}

func TestAggregatesRefuseBadSetups(t *testing.T) {
	one := func(kind types.Kind, value string) *column.Vector { return columnOfTexts(t, kind, value) }
	x := one(types.Float8, "1")
	for _, c := range []struct {
		rig  aggregateRig
		want sqlerr.Code
	}{
		{rigFor(t, "percentile_cont", one(types.Float8, "1.5"), x), sqlerr.NumericOutOfRange},
		{rigFor(t, "percentile_disc", one(types.Float8.Array(), "{0,NaN}"), x), sqlerr.NumericOutOfRange},
		{rigFor(t, "approx_percentile", x, one(types.Float8, "-0.1")), sqlerr.NumericOutOfRange},
		{rigFor(t, "approx_top_k", x, one(types.Int4, "0")), sqlerr.InvalidParameterValue},
		{rigFor(t, "approx_top_k", x, one(types.Int4, "1001")), sqlerr.InvalidParameterValue},
		{rigFor(t, "json_object_agg", one(types.JSON, "1"), x), sqlerr.InvalidParameterValue},
	} {
		if _, err := c.rig.New(c.rig.setup(false)); !sqlerr.Is(err, c.want) {
			t.Errorf("%s: got %v, want %s", c.rig.Name, err, c.want)
		}
	}
}

func TestListsHaveALimit(t *testing.T) {
	for _, c := range []struct {
		name, value string
		weight      int64
		want        string
	}{
		{"string_agg", "abc", maxBuiltValue/6 + 2, "54000"},
		{"string_agg", "", 1 << 60, ""},
		{"json_object_agg", "a", 1 << 60, "54000"},
		{"jsonb_object_agg", "a", 1 << 60, `{"a": "a"}`},
	} {
		v := columnOfTexts(t, types.Text, c.value)
		g := rigFor(t, c.name, v, v)
		if got := g.result(g.add(g.create(false), []weightedRow{{0, 0, c.weight}}), 0); got != c.want {
			t.Errorf("%s of %q: got %.40s, want %s", c.name, c.value, got, c.want)
		}
	}
}

func TestJSONAggregatesUseTheZone(t *testing.T) {
	g := rigFor(t, "json_agg", columnOfTexts(t, types.Timestamptz, "2024-01-01 00:00+00"))
	setup := g.setup(false)
	setup.Zone = time.FixedZone("", 2*60*60)
	a, err := g.New(setup)
	if err != nil {
		t.Fatal(err)
	}
	a.Resize(1)
	if got := g.result(g.add(a, g.everyRow()), 0); got != `["2024-01-01T02:00:00+02:00"]` {
		t.Errorf("got %s", got)
	}
}
