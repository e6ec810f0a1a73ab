package udf

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// splitCall reads a name and arguments of the form kind:value, with | between them.
func splitCall(t *testing.T, call string) (name string, kinds kindList, args []*column.Vector) {
	t.Helper()
	fields := strings.Split(call, "|")
	for _, field := range fields[1:] {
		kind, text, _ := strings.Cut(field, ":")
		k, _ := types.KindByName(kind)
		args, kinds = append(args, columnOfTexts(t, k, text)), append(kinds, k)
	}
	return fields[0], kinds, args
}

func TestArrayTimeAndInputFunctions(t *testing.T) {
	for call, want := range map[string]string{
		"array|int4:NULL":                               "{NULL}",
		"array_subscript|_text:{a,b}|int4:2":            "b",
		"array_subscript|_text:{a,b}|int4:0":            "NULL",
		"array_slice|_int4:{1,2,3}|int4:2|int4:9":       "{2,3}",
		"array_slice|_int4:{1,2,3}|int4:3|int4:2":       "{}",
		"array_length|_int4:{}|int4:1":                  "NULL",
		"cardinality|_int4:{}":                          "0",
		"array_append|_int4:NULL|int4:1":                "{1}",
		"array_prepend|int4:NULL|_int4:{1}":             "{NULL,1}",
		"array_cat|_int4:NULL|_int4:NULL":               "NULL",
		"array_position|_numeric:{2,1.0}|numeric:1":     "2",
		"array_positions|_text:{NULL,a,NULL}|text:NULL": "{1,3}",
		"array_remove|_int4:{1,2,1}|int4:1":             "{2}",
		"array_replace|_int4:{1,2}|int4:1|int4:NULL":    "{NULL,2}",
		"array_to_string|_bool:{t,NULL,f}|text:-":       "t-f",
		"string_to_array|text:a,,b|text:,|text:":        "{a,NULL,b}",
		"string_to_array|text:hé|text:NULL":             "{h,é}",
		"trim_array|_int4:{1}|int4:2":                   "2202E",
		"@>|_int4:{1,NULL}|_int4:{NULL}":                "f",
		"&&|_int4:{1,2}|_int4:{2,3}":                    "t",
		"any =|int4:1|_int4:{NULL,1}":                   "t",
		"any =|int4:2|_int4:{NULL,1}":                   "NULL",
		"any =|int4:NULL|_int4:{}":                      "f",
		"all <|int4:1|_int4:{NULL,0}":                   "f",
		"all <|int4:NULL|_int4:{}":                      "t",
		"any ~~*|text:Abc|_text:{x%,a%}":                "t",

		"+|time:23:00|interval:1 day 2 hours": "01:00:00",
		"-|time:01:00|time:03:30":             "-02:30:00",
		"+|date:2024-02-28|time:24:00":        "2024-02-29 00:00:00",
		"extract|text:epoch|time:00:01:01.5":  "61.500000",
		"extract|text:day|time:00:01":         "0A000",
		"make_time|int4:24|int4:0|float8:1":   "22008",

		"pg_input_is_valid|text:42|text:integer":          "t",
		"pg_input_is_valid|text:40000|text:smallint":      "f",
		"pg_input_is_valid|text:{100}|text:decimal(2)[]":  "f",
		"pg_input_is_valid|text:abcd|text:varchar(3)":     "f",
		"pg_input_is_valid|text:{{1}}|text:int[]":         "0A000",
		"pg_input_is_valid|text:1|text:nothing_like_this": "42704",
	} {
		name, kinds, args := splitCall(t, call)
		s := FindScalar(name, kinds)
		if got := kernelOutcomes(t, s.New(), &Call{Rows: 1}, args, s.Result.Type())[0]; got != want && !strings.HasPrefix(got, want+": ") {
			t.Errorf("%s: got %s, want %s", call, got, want)
		}
	}
}

// A long array that repeats is indexed, and the index must not outlive it.
func TestMembershipInLongArrays(t *testing.T) {
	const length = 50
	var values, arrays, want []string
	for _, divisor := range []int{2, 3} {
		var multiples []string
		for n := 0; n < length*divisor; n += divisor {
			multiples = append(multiples, fmt.Sprint(n, ".00"))
		}
		for n := range length {
			values, arrays = append(values, fmt.Sprint(n)), append(arrays, "{"+strings.Join(multiples, ",")+"}")
			want = append(want, fmt.Sprint(n%divisor == 0)[:1])
		}
	}
	kinds := kindList{types.Numeric, types.Numeric.Array()}
	args := []*column.Vector{columnOfTexts(t, kinds[0], values...), columnOfTexts(t, kinds[1], arrays...)}
	if got := kernelOutcomes(t, FindScalar("any =", kinds).New(), &Call{Rows: len(want)}, args, types.Bool.Type()); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLongArraysCastWholeOrNotAtAll(t *testing.T) {
	ones := "{" + strings.Repeat("1,", 600)
	from, to := types.Text.Array(), types.Int2.Array().Type()
	newKernel, _ := FindCast(from.Type(), to, Explicit)
	got := kernelOutcomes(t, newKernel(), &Call{Rows: 2}, []*column.Vector{columnOfTexts(t, from, ones+"x}", ones+"2}")}, to)
	if !strings.HasPrefix(got[0], "22P02") || got[1] != ones+"2}" {
		t.Errorf("got %.60q", got)
	}
}

func TestRandomUUIDsDifferAndHaveVersion4(t *testing.T) {
	form := regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)
	seen := map[string]bool{}
	for _, id := range kernelOutcomes(t, FindScalar("gen_random_uuid", nil).New(), &Call{Rows: 50}, nil, types.UUID.Type()) {
		if seen[id] || !form.MatchString(id) {
			t.Errorf("%s is repeated or malformed", id)
		}
		seen[id] = true
	}
}
