package generator

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/zeebo/xxh3"
	"gonum.org/v1/gonum/mat"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

type with = map[string]string

// allFields declares every column of the kind "sensors", in an order that the tests know.
func allFields() []types.Field {
	return append(fieldsOf(series{name: "ts", class: instant}, series{name: "seq"}, series{name: "site", class: label}),
		fieldsOf(sensors{new(settings)}.series()...)...)
}

// The places in allFields.
const (
	temperatureField = 3 + temperature + iota
	_
	vibrationField
	_
	powerField
	faultyField
)

func config(fields []types.Field, opts with) connectors.Config {
	all := with{"connector": "generator", "kind": "sensors"}
	maps.Copy(all, opts)
	return connectors.Config{Fields: fields, Options: options.NewReader(all), Zone: time.UTC, Created: time.Now()}
}

func open(t testing.TB, c connectors.Config) connectors.Source {
	t.Helper()
	s, err := connectors.NewSource(c)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func request(fields []types.Field, from, until int64, maxRows int) connectors.ReadRequest {
	return connectors.ReadRequest{
		Ranges:   []connectors.Range{{Partition: "sensors", From: connectors.Position{Offset: from}, Until: until}},
		MaxRows:  maxRows,
		NewBatch: func() *column.Batch { return column.NewBatch(types.Of(fields)) },
	}
}

// read returns the rows of a range, and whether the source ended with them.
func read(t *testing.T, c connectors.Config, from, until int64, maxRows int) (rows *column.Batch, last bool) {
	t.Helper()
	req := request(c.Fields, from, until, maxRows)
	rows = req.NewBatch()
	err := open(t, c).Read(t.Context(), req, func(chunk *connectors.Chunk) error {
		rows.Append(chunk.Batch)
		last = chunk.Last
		if chunk.Batch.Rows > maxRows || chunk.Next.Offset != from+int64(rows.Rows) {
			t.Errorf("a chunk of %d rows leads to %d", chunk.Batch.Rows, chunk.Next.Offset)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return rows, last
}

func lines(b *column.Batch) []string {
	out := make([]string, b.Rows)
	for row := range out {
		var line []byte
		for _, v := range b.Columns {
			line = append(v.FormatText(line, row, time.UTC), '|')
		}
		out[row] = string(line)
	}
	return out
}

func TestAnyRangeReplays(t *testing.T) {
	c := config(allFields(), with{"rows": "500", "sensors": "7"})
	whole, last := read(t, c, 0, connectors.NoEnd, 1000)
	if whole.Rows != 500 || !last {
		t.Fatalf("read %d rows, last = %v", whole.Rows, last)
	}
	for _, r := range [][3]int64{{0, 1, 1}, {13, 200, 17}, {499, 500, 5}, {500, 900, 5}} {
		part, last := read(t, c, r[0], r[1], int(r[2]))
		if !slices.Equal(lines(part), lines(whole)[r[0]:min(r[1], 500)]) || last != (r[1] >= 500) {
			t.Errorf("range %v differs from the whole", r)
		}
	}
	if got := lines(whole)[9]; !strings.HasPrefix(got, "2025-01-01 00:00:00.009+00|9|server|3|sensor-3|station-3|") {
		t.Errorf("row 9 is %s", got)
	}
}

// Views are built on these rows, and a new view must find the same.
func TestSensorRowsDoNotChange(t *testing.T) {
	rows, _ := read(t, config(allFields(), with{"rows": "5000", "sensors": "7", "seed": "3"}), 0, 5000, 5000)
	if got := xxh3.HashString(strings.Join(lines(rows), "")); got != 0xbef5ab3bcdc39231 {
		t.Errorf("the rows hash to %#x", got)
	}
}

func TestSeedsAndNodesDiffer(t *testing.T) {
	seen := map[string]bool{}
	for _, seed := range []string{"1", "2"} {
		for _, node := range []string{"", "north", "south"} {
			c := config(allFields()[temperatureField:], with{"rows": "3", "seed": seed})
			c.Host.Node = node
			rows, _ := read(t, c, 0, 3, 3)
			seen[strings.Join(lines(rows), "")] = true
		}
	}
	if len(seen) != 6 {
		t.Errorf("six generators gave %d different streams", len(seen))
	}
}

func TestDeclaredTypes(t *testing.T) {
	opts := with{"rows": "1", "start": "2030-06-30 23:30:00.75"}
	natural, _ := read(t, config(allFields(), opts), 0, 1, 1)
	heat := natural.Columns[temperatureField].Floats[0]
	for _, test := range []struct {
		name string
		typ  types.Type
		want string
	}{
		{"TS", types.Timestamptz.Type(), "2030-07-01 04:30:00.75+00"},
		{"ts", types.Type{Kind: types.Timestamp, Limited: true}, "2030-06-30 23:30:01"},
		{"ts", types.Date.Type(), "2030-06-30"},
		{"ts", types.Text.Type(), "2030-06-30 23:30:00.75-05"},
		{"seq", types.Int2.Type(), "0"},
		{"sensor_id", types.Text.Type(), "1"},
		{"sensor", types.Type{Kind: types.Varchar, Limited: true, Precision: 9}, "sensor-1"},
		{"temperature", types.Float4.Type(), strconv.FormatFloat(heat, 'f', -1, 32)},
		{"temperature", types.Numeric.Type(), strconv.FormatFloat(heat, 'f', 2, 64)},
		{"temperature", types.Type{Kind: types.Numeric, Limited: true, Precision: 6, Scale: 4}, strconv.FormatFloat(heat, 'f', 4, 64)},
		{"temperature", types.Int4.Type(), strconv.Itoa(int(math.Round(heat)))},
		{"faulty", types.Int4.Type(), map[bool]string{false: "0", true: "1"}[natural.Columns[faultyField].Bools[0]]},
	} {
		c := config([]types.Field{{Name: test.name, Type: test.typ}}, opts)
		c.Zone = time.FixedZone("", -5*3600)
		if rows, _ := read(t, c, 0, 1, 1); lines(rows)[0] != test.want+"|" {
			t.Errorf("%s %s is %s, want %s", test.name, test.typ, lines(rows)[0], test.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	bounded := with{"rows": "10"}
	for _, test := range []struct {
		name string
		typ  types.Type
		opts with
		want string
	}{
		{"colour", types.Text.Type(), bounded, "on offer are: ts, seq, site, concept, sensor_id"},
		{"sensor", types.Int4.Type(), bounded, "Declare it as text"},
		{"sensor", types.Type{Kind: types.Varchar, Limited: true, Precision: 8}, bounded, "Declare it as text"},
		{"power", types.Type{Kind: types.Numeric, Limited: true, Precision: 3, Scale: 1}, bounded, "double precision"},
		{"seq", types.Int4.Type(), with{"rate": "1"}, "Declare it as bigint"},
		{"seq", types.Int8.Type(), nil, `"rate" or "rows"`},
		{"seq", types.Int8.Type(), with{"rate": "0"}, `option "rate"`},
		{"seq", types.Int8.Type(), with{"rows": "1", "start": "infinity"}, `option "start"`},
		{"seq", types.Int8.Type(), with{"rows": "1", "kind": "clicks"}, "one of: agrawal, hyperplane"},
		{"seq", types.Int8.Type(), with{"rate": "1", "paced": "false"}, `"rate" or "rows"`},
		{"seq", types.Int8.Type(), with{"rows": "1", "drift_at": "1"}, "no meaning with drift = 'none'"},
		{"seq", types.Int8.Type(), with{"rows": "1", "drift": "abrupt", "drift_width": "5"}, "no meaning with drift = 'abrupt'"},
		{"seq", types.Int8.Type(), with{"rows": "1", "kind": "agrawal", "drift": "incremental"}, `option "drift"`},
		{"seq", types.Int8.Type(), with{"rows": "1", "disorder": "-1 second"}, `option "disorder"`},
		{"seq", types.Int8.Type(), with{"rows": "1", "gap_length": "0 seconds"}, `option "gap_length"`},
		{"seq", types.Int8.Type(), with{"rows": "1", "kind": "sea", "sensors": "2"}, "Valid options"},
		{"url", types.Type{Kind: types.Varchar, Limited: true, Precision: 40}, with{"rows": "1", "kind": "nexmark"}, "Declare it as text"},
		{"seq", types.Int8.Type(), with{"row": "1"}, "Valid options"},
	} {
		_, err := connectors.NewSource(config([]types.Field{{Name: test.name, Type: test.typ}}, test.opts))
		if err == nil || !strings.Contains(err.Error()+sqlerr.From(err).Hint, test.want) {
			t.Errorf("%s %s with %v gave %v, want %s", test.name, test.typ, test.opts, err, test.want)
		}
	}
}

// The clock in this test is synctest's.
func TestRowsComeWhenDue(t *testing.T) {
	for _, rate := range []float64{0.5, 30, 100_000} {
		synctest.Test(t, func(t *testing.T) {
			c := config(allFields()[:1], with{"rate": strconv.FormatFloat(rate, 'f', -1, 64)})
			s := open(t, c)
			time.Sleep(2 * time.Second)
			backlog := int64(2*rate) + 1
			if parts, err := s.Partitions(t.Context()); err != nil || s.Bounded() || parts[0].End != backlog {
				t.Fatalf("at rate %v the partitions are %v, %v", rate, parts, err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second+time.Millisecond)
			defer cancel()
			rows, chunks := backlog, 0
			err := s.Read(ctx, request(c.Fields, backlog, connectors.NoEnd, 4096), func(chunk *connectors.Chunk) error {
				rows, chunks = chunk.Next.Offset, chunks+1
				for _, micros := range chunk.Batch.Columns[0].Ints {
					if lag := time.Since(time.UnixMicro(micros)); lag < 0 || lag > tick {
						t.Fatalf("at rate %v a row came %v after its time", rate, lag)
					}
				}
				return nil
			})
			if !errors.Is(err, context.DeadlineExceeded) || rows != int64(6*rate)+1 || chunks > max(400, int(4*rate)/tickRows) {
				t.Errorf("at rate %v: %d rows in %d chunks, then %v", rate, rows, chunks, err)
			}
		})
	}
}

func TestThereIsSomethingToLearn(t *testing.T) {
	const n = 20_000
	rows, _ := read(t, config(allFields(), with{"rows": "20000"}), 0, n, 1000)
	features := mat.NewDense(n, 3, nil)
	var faults, mistakes int
	for i := range n {
		heat, shake := rows.Columns[temperatureField].Floats[i], rows.Columns[vibrationField].Floats[i]
		features.SetRow(i, []float64{1, heat, shake})
		if rows.Columns[faultyField].Bools[i] {
			faults++
		}
		if rows.Columns[faultyField].Bools[i] != (shake+0.15*heat > 6.8) {
			mistakes++
		}
	}
	if faults < n/25 || faults > n/5 || mistakes == 0 || mistakes > faults/4 {
		t.Errorf("%d faults, and a line misjudges %d rows", faults, mistakes)
	}
	var fit mat.VecDense
	if err := fit.SolveVec(features, mat.NewVecDense(n, rows.Columns[powerField].Floats)); err != nil {
		t.Fatal(err)
	}
	if !mat.EqualApprox(&fit, mat.NewVecDense(3, []float64{40, 2.5, 12}), 0.01) {
		t.Errorf("power's coefficients are %v", fit.RawVector().Data)
	}
}

func TestUnreadColumnsAndRecords(t *testing.T) {
	c := config(allFields(), with{"rows": "10"})
	req := request(c.Fields, 4, 10, 3)
	req.NewBatch = func() *column.Batch { return &column.Batch{Columns: make([]*column.Vector, len(c.Fields))} }
	var positions []string
	err := open(t, c).Read(t.Context(), req, func(chunk *connectors.Chunk) error {
		record := chunk.Record(1)
		var row struct{ Seq int }
		err := json.Unmarshal(record.Payload, &row)
		positions = append(positions, record.Position, strconv.Itoa(row.Seq))
		return err
	})
	if err != nil || !slices.Equal(positions, []string{"sensors:5", "5", "sensors:8", "8"}) {
		t.Errorf("got %v, %v", positions, err)
	}
}
