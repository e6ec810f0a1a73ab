package format

import (
	"slices"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/connectors"
)

func TestJSONAndArrayColumns(t *testing.T) {
	for _, c := range []struct{ columns, value, want string }{
		{"a:json", `{"b":1,  "a":[2]}`, `{"b":1,  "a":[2]}`},
		{"a:jsonb", `{"b":1,  "a":[2]}`, `{"a": [2], "b": 1}`},
		{"a:jsonb", `"x"`, `"x"`},
		{"a:jsonb", `7`, `7`},
		{"a:jsonb", `null`, "∅"},
		{"a:jsonb", `"\u0000"`, "!Unicode"},
		{"a:_int4", `[ 1 , "2",null ]`, "{1,2,NULL}"},
		{"a:_int4", `[ ]`, "{}"},
		{"a:_int4", `"{1,2}"`, "{1,2}"},
		{"a:_int4", `[1,2.5]`, `!(integer[]) cannot hold "2.5"`},
		{"a:_int4", `[[1]]`, "!needs a text or jsonb column"},
		{"a:_int4", `1`, "!not an array"},
		{"a:_text", `["a\"]",1,[2]]`, `{"a\"]",1,[2]}`},
		{"a:_jsonb", `[{"k":1},"s"]`, `{"{\"k\": 1}","\"s\""}`},
		{"a:_date", `["2024-01-02","2024-01-02"]`, "{2024-01-02,2024-01-02}"},
		{"a:time", `"12:30"`, "12:30:00"},
		{"a:time", `1230`, "!written as a string"},
	} {
		got := decodeAll(t, JSON, schema(c.columns), DecodeOptions{}, `{"a":`+c.value+"}\n", 100)
		if len(got) != 1 || !agrees(got[0], c.want) {
			t.Errorf("%s from %s: got %q, want %s", c.columns, c.value, got, c.want)
		}
	}
}

func TestJSONAndArrayColumnsRoundTrip(t *testing.T) {
	const id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
	fields := schema("j:json b:jsonb f:_float8 z:_timestamptz t:time u:uuid")
	b := newBatch(fields)
	addRow(t, b, 1, "{\"a\":\r\n1}|null|{1.5,NaN,NULL}|{2024-03-04}|12:30|"+id)
	const rest = `|{1.5,NaN,NULL}|{"2024-03-04 00:00:00+00"}|12:30:00|` + id
	for name, want := range map[Name]struct{ written, read string }{
		JSON: {`{"j":{"a":1},"b":null,"f":[1.5,"NaN",null],"z":["2024-03-04T00:00:00Z"],"t":"12:30:00","u":"` + id + `"}`, `{"a":1}|∅` + rest},
		CSV:  {"\"{\"\"a\"\":\r\n1}\"," + `"null","{1.5,NaN,NULL}","{""2024-03-04 00:00:00+00""}",12:30:00,` + id, "{\"a\":\r\n1}|null" + rest},
	} {
		lines := encode(t, connectors.Config{Fields: fields, AppendOnly: true}, EncodeOptions{Format: name}, b)
		if got := lines[len(lines)-1]; got != want.written {
			t.Errorf("wrote %q, want %q", got, want.written)
		}
		if got := decodeAll(t, name, fields, DecodeOptions{}, strings.Join(lines, "\n"), 100); !slices.Equal(got, []string{want.read}) {
			t.Errorf("read %q, want %q", got, want.read)
		}
	}
}
