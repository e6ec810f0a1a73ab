package format

import (
	"bytes"
	"encoding/json"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"
)

var jsonCases = []struct{ schema, unit, record, want string }{
	{"a:int8 b:text", "", `{"a":1,"b":"x"}`, "1|x"},
	{"a:int8 b:text", "", " {\n\"b\" :\t\"x\" , \"z\":[{\"a\":2}], \"A\": -1 }\r\n", "-1|x"},
	{"a:int8 b:text", "", `{"b":null}`, "∅|∅"},
	{"a:int8 b:text", "", `{}`, "∅|∅"},
	{"a:int8", "", `{"a":"bad","a":2}`, "2"},
	{"a:int8", "", `{"a":1,"a":null}`, "∅"},
	{"a:int8", "", `{"a":1,"A":2}`, "1"},
	{"a:int8 A:int8", "", `{"A":1,"a":2}`, "2|1"},
	{"größe:int8", "", `{"GR\u00d6ßE":1}`, "1"},

	{"a:int8 b:int8", "", `{"a":9223372036854775807,"b":-9223372036854775808}`, "9223372036854775807|-9223372036854775808"},
	{"a:int8", "", `{"a":9223372036854775808}`, "!out of range"},
	{"a:int2", "", `{"a":32768}`, "!out of range"},
	{"a:int8 b:int8 c:int8 d:int8", "", `{"a":3.0,"b":"4","c":12e2,"d":9007199254740993.0}`, "3|4|1200|9007199254740993"},
	{"b:text a:int8", "", `{"b":"x","a":3.5}`, `!column "a" (bigint) cannot hold "3.5": it is not a whole number`},
	{"a:int8", "", `{"a":1e999999999999}`, `!column "a"`},
	{"a:int8", "", `{"a":true}`, "!it is a boolean"},
	{"a:int8", "", `{"a":[1]}`, "!needs a text or jsonb column"},
	{"a:float8 b:float8 c:float4", "", `{"a":-1.5e3,"b":"NaN","c":0.1}`, "-1500|NaN|0.1"},
	{"a:float4", "", `{"a":1e39}`, "!out of range"},
	{"a:numeric", "", `{"a":12345678901234567890.123456789012345678900}`, "12345678901234567890.123456789012345678900"},
	{"a:numeric(4,2)", "", `{"a":1.005}`, "1.01"},
	{"a:numeric(4,2)", "", `{"a":100}`, "!overflow"},
	{"a:bool b:bool c:bool", "", `{"a":true,"b":"no","c":1}`, "t|f|t"},
	{"a:interval", "", `{"a":5}`, "!written as a string"},

	{"a:text b:text c:text", "", `{"a":1.50,"b":false,"c":{"x": [1, "\n"]}}`, `1.50|false|{"x": [1, "\n"]}`},
	{"a:text", "", `{"a":"\"\\\/\t\u00e9\ud83d\ude00é"}`, "\"\\/\té😀é"},
	{"a:text", "", `{"a":"\ud83dx"}`, "!surrogate"},
	{"a:text", "", `{"a":"\ude00\ud83d"}`, "!surrogate"},
	{"a:text", "", `{"a":"\u0000"}`, "!0x00"},
	{"a:text", "", "{\"a\":\"\xff\",\"more\":0}", "!0xff"},
	{"a:text", "", "{\"a\":[\"\xff\"]}", "!0xff"},
	{"a:int8", "", "{\"a\":1,\"extra\":\"\xff\\ud83d\\u0000\"}", "1"},
	{"a:varchar(3)", "", `{"a":"abcd"}`, "!too long"},

	{"a:timestamptz b:timestamp", "", `{"a":"2024-03-04 12:00:00","b":"2024-03-04T12:00:00.5"}`, "2024-03-04 11:00:00+00|2024-03-04 12:00:00.5"},
	{"a:timestamp", "", `{"a":""}`, "!invalid input syntax"},
	{"a:timestamp", "", `{"a":"03/04/2024"}`, "!date_order"},
	{"a:timestamp", "", `{"a":1700000000}`, "!epoch_unit"},
	{"a:timestamp", "", `{"a":"1700000000"}`, "!epoch_unit"},
	{"a:timestamptz", "s", `{"a":1700000000.25}`, "2023-11-14 22:13:20.25+00"},
	{"a:timestamp b:date", "ms", `{"a":"-1","b":-1}`, "1969-12-31 23:59:59.999|1969-12-31"},
	{"a:timestamp(0)", "us", `{"a":1600000}`, "1970-01-01 00:00:02"},
	{"a:timestamp", "ns", `{"a":63072000000000000}`, "1972-01-01 00:00:00"},
	{"a:timestamp", "s", `{"a":1700000000000}`, "!outside the years"},

	{"a:int8", "", ``, "!empty"},
	{"a:int8", "", `[{"a":1}]`, "!not a JSON object"},
	{"a:int8", "", `{"a":1`, "!ends before"},
	{"a:int8", "", `{"a":01}`, "!invalid JSON at byte 7"},
	{"a:int8", "", `{"a":1,}`, "!invalid JSON at byte 8"},
	{"a:int8", "", `{"a":1}{"a":2}`, "!text follows"},
	{"a:int8", "", `{"z":"\x"}`, "!invalid JSON"},
	{"a:int8", "", "{\"z\":\"a\tb\"}", "!invalid JSON"},
	{"a:int8", "", `{"z":` + strings.Repeat("[", maxDepth-1) + strings.Repeat("]", maxDepth-1) + "}", "∅"},
	{"a:int8", "", `{"z":` + strings.Repeat("[", maxDepth), "!levels deep"},
}

func TestJSON(t *testing.T) {
	for _, c := range jsonCases {
		fields := schema(c.schema)
		d := NewJSONDecoder(fields, time.FixedZone("", 3600), DecodeOptions{EpochUnit: c.unit})
		b := newBatch(fields)
		// The second round meets remembered keys and times.
		for range 2 {
			rows := b.Rows
			got := outcome(t, b, rows, d.Decode([]byte(c.record), b), d.Decode([]byte(c.record), unreadBatch(fields)))
			if !agrees(got, c.want) {
				t.Errorf("%.80s into %s: got %q, want %q", c.record, c.schema, got, c.want)
			}
		}
	}
}

func TestJSONLines(t *testing.T) {
	for input, want := range map[string][]string{
		"{\"a\":1}\r\n\n \n{\"a\":2}":     {"1", "2"},
		"{\"a\":1}\r{\"a\":2}\r":          {"1", "2"},
		"{\"a\":\n{\"a\":2}\n{}":          {"!ends before", "2", "∅"},
		"[1]\n{\"a\":2}\n":                {"!not a JSON object", "2"},
		"[INFO] start\n{\"a\":2}\n":       {"!not a JSON object", "2"},
		"[{\"a\":1},{\"a\":2}]\n":         {"!!one JSON array"},
		"[\n{\"a\":1},\n{\"a\":2}\n]":     {"!!one JSON array"},
		"{\n \"a\": 1\n}\n{\n \"a\":2\n}": {"!!pretty-printed"},
		"":                                nil,
	} {
		if got := decodeAll(t, JSON, schema("a:int8"), DecodeOptions{}, input, 1); !slices.EqualFunc(got, want, agrees) {
			t.Errorf("%q: got %q, want %q", input, got, want)
		}
	}
}

func TestArrayLongerThanTheHeadIsNamed(t *testing.T) {
	head := []byte(`[{"a":1},{"a":false},{"a":"\u00e9"}`)
	for n := 1; n <= len(head); n++ {
		if _, err := NewStream(JSON, nil, nil, DecodeOptions{}).Begin(head[:n], false); err == nil {
			t.Errorf("%s was taken for JSON Lines", head[:n])
		}
	}
}

// FuzzJSON decodes two records, since the first shapes what the decoder expects.
func FuzzJSON(f *testing.F) {
	for i, c := range jsonCases {
		f.Add([]byte(jsonCases[max(i-1, 0)].record), []byte(c.record))
	}
	typed, texts := schema("a:int4 b:timestamptz c:numeric d:float8 e:varchar(3)"), schema("a:text A:text")
	f.Fuzz(func(t *testing.T, first, record []byte) {
		decode := func(d *JSONDecoder) string {
			b := newBatch(typed)
			return outcome(t, b, 0, d.Decode(record, b), d.Decode(record, unreadBatch(typed)))
		}
		primed := NewJSONDecoder(typed, nil, DecodeOptions{EpochUnit: "ms"})
		_ = primed.Decode(first, newBatch(typed))
		if got, want := decode(primed), decode(NewJSONDecoder(typed, nil, DecodeOptions{EpochUnit: "ms"})); got != want {
			t.Fatalf("after another record %q, alone %q", got, want)
		}

		d := NewJSONDecoder(nil, nil, DecodeOptions{})
		_ = d.Decode(first, newBatch(nil))
		err := d.Decode(record, newBatch(nil))
		valid := json.Valid(record) && bytes.TrimSpace(record)[0] == '{'
		if (err == nil) != valid && skipValue(record, skipSpace(record, 0), 0) != tooDeep {
			t.Fatalf("encoding/json finds it valid: %v; we say %v", valid, err)
		}

		b := newBatch(texts)
		if NewJSONDecoder(texts, nil, DecodeOptions{}).Decode(record, b) != nil {
			return
		}
		var object map[string]json.RawMessage
		if err := json.Unmarshal(record, &object); err != nil {
			t.Fatal(err)
		}
		want := string(object["a"])
		if strings.HasPrefix(want, `"`) {
			_ = json.Unmarshal(object["a"], &want)
		}
		if got := b.Columns[0].Bytes(0); !utf8.Valid(got) || string(got) != want && !b.Columns[0].IsNull(0) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestDamagedJSONIsJudgedAsEncodingJSONDoes(t *testing.T) {
	const alphabet = "{}[]\":,\\ \t\n\x00\x1f\x7f\xff019-+.eEutn"
	originals := []string{
		`{"id":1234567,"name":"some plain text","n":0,"big":123456789012,"last":10}`,
		`{ "a" : [1, -0.5e+3, {"b": null}, []], "c": "\u00e9\n\\", "d": true, "e": {} }`,
	}
	random := rand.New(rand.NewPCG(1, 2))
	d, b := NewJSONDecoder(nil, nil, DecodeOptions{}), newBatch(nil)
	for i := range 200_000 {
		record := []byte(originals[i/100%len(originals)])
		for range 1 + random.IntN(2) {
			at, from := random.IntN(len(record)), random.IntN(len(alphabet))
			record = slices.Replace(record, at, at+random.IntN(2), []byte(alphabet[from:from+random.IntN(2)])...)
		}
		if err := d.Decode(record, b); (err == nil) != (json.Valid(record) && bytes.TrimSpace(record)[0] == '{') {
			t.Fatalf("%q: got %v", record, err)
		}
	}
}

func TestSkipPlainFindsEveryStop(t *testing.T) {
	for c := range 256 {
		for at := range 20 {
			for _, filler := range []byte{' ', '!', '#', ']', 0x7f, 0x80, 0xff} {
				s := bytes.Repeat([]byte{filler}, 20)
				s[at] = byte(c)
				want := len(s)
				if c < ' ' || c == '"' || c == '\\' {
					want = at
				}
				wantASCII := !slices.ContainsFunc(s[:want], func(c byte) bool { return c >= utf8.RuneSelf })
				if end, ascii := skipPlain(s, 0); end != want || ascii != wantASCII {
					t.Fatalf("%q: got %d, %v", s, end, ascii)
				}
			}
		}
	}
}

func TestDigitsOfEveryLength(t *testing.T) {
	const padding, digits = "9999999999999999", "9081726354453627"
	check := func() {
		for count := 1; count <= len(digits); count++ {
			for c := range 256 {
				text := []byte(padding + digits[:count])
				text[len(padding)+c%count] = byte(c)
				val := value{start: int32(len(padding)), end: int32(len(text)), form: plain}
				want, err := strconv.ParseUint(string(text[val.start:]), 10, 64)
				out := make([]int64, 2)
				if n := readDigits(out, text, []value{val, val}); (n == 2) != (err == nil) || n == 2 && (out[0] != int64(want) || out[1] != out[0]) {
					t.Fatalf("%q: got %v", text[val.start:], out[:n])
				}
			}
		}
	}
	check()
	portably(check)
}

func TestScaleNumberIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?([0-9]{1,21}|922337203685477580[6-9])(\.[0-9]{1,3}|\.0+)?(e-?[0-9]{1,2})?`).Draw(t, "text")
		x, _ := new(big.Rat).SetString(text)
		want := new(big.Int).Div(x.Num(), x.Denom())
		got, exact, ok := scaleNumber([]byte(text), 0)
		if ok != want.IsInt64() || ok && (got != want.Int64() || exact != x.IsInt()) {
			t.Fatalf("got %d, %v, %v; want %v", got, exact, ok, want)
		}
	})
}
