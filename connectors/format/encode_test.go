package format

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// addRow appends a row written as showRow does.
func addRow(t *testing.T, b *column.Batch, weight int64, row string) {
	t.Helper()
	for i, text := range strings.Split(row, "|") {
		if text == "∅" {
			b.Columns[i].AppendNull()
		} else if err := b.Columns[i].AppendText([]byte(text), nil); err != nil {
			t.Fatal(err)
		}
	}
	b.EndRow(weight)
}

// encode returns any header, then the messages as "key value".
func encode(t *testing.T, c connectors.Config, o EncodeOptions, b *column.Batch) []string {
	t.Helper()
	e, err := NewEncoder(c, o)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	if e.Header() != nil {
		lines = append(lines, string(e.Header()))
	}
	err = e.Encode(b, func(m Message) error {
		line := string(m.Value)
		if m.Value == nil {
			line = "tombstone"
		}
		if m.Key != nil {
			line = string(m.Key) + " " + line
		}
		lines = append(lines, line)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return lines
}

func TestEncodedValues(t *testing.T) {
	fields := schema("i:int8 f:float8 n:numeric b:bool s:text z:timestamptz t:timestamp")
	b := newBatch(fields)
	addRow(t, b, 1, "9007199254740993|1e20|1.50|t|a,\"b\"\n\x01|2024-03-04 12:00:00.25+01|2024-03-04")
	addRow(t, b, 1, "∅|-Infinity|NaN|f||infinity|∅")
	addRow(t, b, 1, "∅|∅|∅|∅|∅|∅|∅")
	for name, want := range map[Name][]string{
		JSON: {
			`{"i":9007199254740993,"f":1e+20,"n":1.50,"b":true,"s":"a,\"b\"\n\u0001","z":"2024-03-04T11:00:00.25Z","t":"2024-03-04T00:00:00"}`,
			`{"i":null,"f":"-Infinity","n":"NaN","b":false,"s":"","z":"infinity","t":null}`,
			`{"i":null,"f":null,"n":null,"b":null,"s":null,"z":null,"t":null}`,
		},
		CSV: {
			"i,f,n,b,s,z,t",
			"9007199254740993,1e+20,1.50,true,\"a,\"\"b\"\"\n\x01\",2024-03-04T11:00:00.25Z,2024-03-04T00:00:00",
			`,-Infinity,NaN,false,"",infinity,`,
			"NULL,,,,,,",
		},
	} {
		if got := encode(t, connectors.Config{Fields: fields, AppendOnly: true}, EncodeOptions{Format: name}, b); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func drawValue(t *rapid.T, v *column.Vector) {
	spelled := func(pattern string) {
		if err := v.AppendText([]byte(rapid.StringMatching(pattern).Draw(t, "text")), nil); err != nil {
			t.Fatal(err)
		}
	}
	switch kind := v.Type.Kind; {
	case rapid.IntRange(0, 3).Draw(t, "null") == 0:
		v.AppendNull()
	case kind == types.Bool:
		spelled(`t|f`)
	case kind == types.Int8:
		v.AppendInt(rapid.Int64().Draw(t, "int"))
	case kind == types.Float8:
		v.AppendFloat(math.Float64frombits(rapid.Uint64().Draw(t, "bits")))
	case kind == types.Float4:
		v.AppendFloat(float64(rapid.Float32().Draw(t, "float")))
	case kind == types.Numeric:
		spelled(`-?[0-9]{1,30}\.[0-9]{0,30}|NaN`)
	case kind == types.Date:
		v.AppendInt(rapid.Int64Range(-2e6, 1e7).Draw(t, "days"))
	case kind.IsTimestamp():
		v.AppendInt(rapid.Int64Range(-2e17, 1e18).Draw(t, "micros"))
	case kind == types.Interval:
		spelled(`-?[0-9] months -?[0-9] days -?[0-9]{1,5} seconds`)
	case kind == types.Bytea:
		v.AppendBytes(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
	default:
		spelled(`[ \t\r\n",;\\a\x01é😀]{0,12}|NA|NULL|-`)
	}
}

func TestRoundTrip(t *testing.T) {
	fields := schema(`s:text b:bool i:int8 f:float8 r:float4 n:numeric d:date t:timestamp z:timestamptz v:interval x,"y":bytea`)
	rapid.Check(t, func(rt *rapid.T) {
		b := newBatch(fields)
		var want []string
		for row := range rapid.IntRange(0, 5).Draw(rt, "rows") {
			for _, v := range b.Columns {
				drawValue(rt, v)
			}
			b.EndRow(1)
			want = append(want, showRow(b, row))
		}
		for _, o := range []EncodeOptions{{Format: JSON}, {Format: CSV}, {Format: CSV, Delimiter: '\t', Null: "-"}} {
			lines := encode(t, connectors.Config{Fields: fields, AppendOnly: true}, o, b)
			if o.Format == JSON && slices.ContainsFunc(lines, func(s string) bool { return !json.Valid([]byte(s)) }) {
				rt.Fatalf("invalid JSON in %q", lines)
			}
			if got := decodeAll(t, o.Format, fields, DecodeOptions{Null: o.Null}, strings.Join(lines, "\n"), 50); !slices.Equal(got, want) {
				rt.Fatalf("%q: got %q, want %q", lines, got, want)
			}
		}
	})
}

func TestEnvelopes(t *testing.T) {
	fields := schema("k:int8 v:text")
	rows, changes := newBatch(fields), newBatch(fields)
	addRow(t, rows, 2, "1|a")
	addRow(t, changes, 2, "1|b")
	addRow(t, changes, -1, "1|a")
	addRow(t, changes, -2, "2|c")
	addRow(t, changes, 1, "3|d")
	const a, b, c, d = `{"k":1,"v":"a"}`, `{"k":1,"v":"b"}`, `{"k":2,"v":"c"}`, `{"k":3,"v":"d"}`
	const k1, k2, k3 = `{"k":1} `, `{"k":2} `, `{"k":3} `
	event := func(before, after, op string) string {
		return `{"before":` + before + `,"after":` + after + `,"op":"` + op + `"}`
	}
	create := func(row string) string { return event("null", row, "c") }
	remove := func(row string) string { return event(row, "null", "d") }
	for _, test := range []struct {
		batch   *column.Batch
		options EncodeOptions
		want    []string
	}{
		{rows, EncodeOptions{}, []string{a, a}},
		{rows, EncodeOptions{Key: ` V, "k"`}, slices.Repeat([]string{`{"v":"a","k":1} ` + a}, 2)},
		{rows, EncodeOptions{Debezium: true}, []string{create(a), create(a)}},
		{changes, EncodeOptions{Key: "k"}, []string{k2 + "tombstone", k1 + b, k1 + b, k3 + d}},
		{changes, EncodeOptions{Debezium: true}, []string{remove(a), remove(c), remove(c), create(b), create(b), create(d)}},
		{changes, EncodeOptions{Debezium: true, Key: "k"}, []string{k2 + remove(c), k2 + remove(c), k1 + event(a, b, "u"), k1 + create(b), k3 + create(d)}},
	} {
		config := connectors.Config{Fields: fields, AppendOnly: test.batch == rows}
		if got := encode(t, config, test.options, test.batch); !slices.Equal(got, test.want) {
			t.Errorf("%+v:\n got %q\nwant %q", test.options, got, test.want)
		}
	}
}

func TestEventsAddUpToTheBatch(t *testing.T) {
	fields := schema("k:int8 v:int8")
	rapid.Check(t, func(rt *rapid.T) {
		weights := rapid.MapOf(rapid.StringMatching(`[1-3]\|[1-4]`), rapid.Int64Range(-3, 3)).Draw(rt, "weights")
		b := newBatch(fields)
		for _, row := range slices.Sorted(maps.Keys(weights)) {
			addRow(t, b, weights[row], row)
		}
		for _, line := range encode(t, connectors.Config{Fields: fields}, EncodeOptions{Debezium: true, Key: "k"}, b) {
			var event struct{ Before, After map[string]json.Number }
			if err := json.Unmarshal([]byte(strings.Fields(line)[1]), &event); err != nil {
				rt.Fatal(err)
			}
			weights[string(event.Before["k"]+"|"+event.Before["v"])]++
			weights[string(event.After["k"]+"|"+event.After["v"])]--
		}
		for row, left := range weights {
			if row != "|" && left != 0 {
				rt.Fatalf("row %s is off by %d", row, left)
			}
		}
	})
}

func TestBadSinkOptions(t *testing.T) {
	for want, values := range map[string]map[string]string{
		"key = 'a, b'":            {},
		`"nope" does not exist`:   {"key": "k, nope"},
		"named twice":             {"key": "k,K"},
		"cannot be written as":    {"format": "csv", "envelope": "debezium"},
		"one of: debezium":        {"envelope": "maxwell"},
		`unknown option "null"`:   {"key": "k", "null": "-"},
		"cannot hold the":         {"key": "k", "format": "csv", "null": "a,b"},
		"other than a quote or a": {"key": "k", "format": "csv", "delimiter": `"`},
	} {
		r := options.NewReader(values)
		o := ReadEncodeOptions(r)
		err := r.Err()
		if err == nil {
			_, err = NewEncoder(connectors.Config{Fields: schema("k:int8")}, o)
		}
		if err == nil || !strings.Contains(err.Error()+sqlerr.From(err).Hint, want) {
			t.Errorf("%v: got %v, want %q", values, err, want)
		}
	}
}
