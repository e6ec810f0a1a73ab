package format

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/internal/simd"
)

// portably runs a function with the twins of the kernels.
func portably(run func()) {
	defer func(avx2, avx512 bool) { simd.AVX2, simd.AVX512 = avx2, avx512 }(simd.AVX2, simd.AVX512)
	simd.AVX2, simd.AVX512 = false, false
	run()
}

const mixedSchema = "a:int8 b:text c:int2 t:timestamp f:float8 n.x:int4 a_column_with_a_name_of_over_32_bytes:text"

// mixedLines returns JSON Lines or CSV in which rows mostly follow a habit, and now and then do anything.
func mixedLines(random *rand.Rand, name Name) string {
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	oddity := 1 + random.IntN(200)
	rarely := func(usual string, odd ...string) string {
		if random.IntN(oddity) == 0 {
			return oneOf(odd...)
		}
		return usual
	}
	digits := func(most int) string { return fmt.Sprint(random.Uint64() | 1<<63)[:1+random.IntN(most)] }
	space := func() string { return rarely("", " ", "  ", "\t", "\r", strings.Repeat(" ", 29+random.IntN(5))) }
	keys := []string{"a", "b", "C", "t", "f", "n", "a_column_with_a_name_of_over_32_bytes", "other"}
	var text strings.Builder
	if name == CSV {
		text.WriteString(strings.Replace(strings.Join(keys, ","), ",n,", ",n.x,", 1) + "\n")
	}
	for range 1 + random.IntN(400) {
		values := []string{
			rarely("", "-") + digits(19), `"` + strings.Repeat("w", random.IntN(300)) + `"`, digits(4), `"2024-03-04 12:00:0` + rarely("0", "1", "2.5") + `"`,
			digits(5) + "." + digits(19), rarely(`{"x":`+digits(3)+"}", `{"y":{"x":1}, "X": 2}`), `"x"`, oneOf("true", "false", "null"),
		}
		if name == CSV {
			values[1], values[5] = rarely(strings.Trim(values[1], `"`), values[1], "\"two\nlines\"", `"a,""b"""`, `5" pipe`), digits(3)
		}
		for i := range values {
			values[i] = space() + rarely(values[i], "null", "0", "-0", "01", "-", "1.", "1e3", "1.5E2", "99999", `"7"`, `""`, "", "tru", "falsy", "[1]",
				`"\n\u00e9"`, `"é"`, "\"\xe9\"", `"\u0000"`, `"\x"`, `"`, "0."+strings.Repeat("1", 30+random.IntN(4))) + space()
			if name == JSON {
				key := rarely(keys[i], "A", "c", `\u0061`, "é", "", "k"+digits(3), strings.Repeat("k", 29+random.IntN(5)))
				values[i] = space() + `"` + key + `"` + space() + rarely(":", "", "::", ",") + values[i]
			}
		}
		if name == JSON && (oddity%3 == 0 || rarely("", "shuffled") != "") {
			random.Shuffle(len(values), reflect.Swapper(values))
		}
		line := strings.Join(values, rarely(",", "", ",,", "\n"))
		if name == JSON {
			line = space() + rarely("{", "", "[", ",") + line + rarely("}", "", ",}", "}}", "} x") + space()
		}
		text.WriteString(rarely(line, "", "{}") + rarely("\n", "\r\n"))
	}
	return text.String()
}

// checkWalks takes a walk and its twin through each line, with the scanner's steps between.
func checkWalks(t *testing.T, input string) {
	t.Helper()
	d := newJSONDecoder(layout{declared: schema(mixedSchema)}, 4)
	s := d.scanner
	for rest := []byte(input + "\n"); len(rest) > 0; rest = rest[slices.Index(rest, '\n')+1:] {
		size := strings.LastIndexByte(string(rest[:min(len(rest), 2000)]), '\n') + 1
		s.start(d.prepare(rest, size), d.stops.places, 0)
		s.ends, s.until, s.lineEnd = make([]Extent, s.height), size, '\n'
		for closed := false; !closed && 0 <= s.at && s.at < size; closed = s.step() {
			twin := s.walk
			twin.values, twin.ends = slices.Clone(s.values), slices.Clone(s.ends)
			s.run()
			if twin.runPortable(); !twin.led {
				twin.pending = s.pending
			}
			if !slices.Equal(s.values, twin.values) || !slices.Equal(s.ends, twin.ends) || s.pending != twin.pending || s.led != twin.led ||
				[...]int{s.at, s.stop, s.position, s.row} != [...]int{twin.at, twin.stop, twin.position, twin.row} {
				t.Fatalf("in %q the walk halts at byte %d with %v, and its twin at %d with %v", s.text, s.at, s.values, twin.at, twin.values)
			}
			if s.at == size || s.row == s.height {
				break
			}
			s.end = s.at + slices.Index(s.text[s.at:], '\n')
		}
	}
}

// checkLines relies on decodeAll to compare runs with single records, and kernels with their twins.
func checkLines(t *testing.T, name Name, input string) (rows int) {
	t.Helper()
	if name == JSON {
		checkWalks(t, input)
	}
	outcomes := decodeAll(t, name, schema(mixedSchema), DecodeOptions{}, input, len(input))
	return len(slices.DeleteFunc(outcomes, func(o string) bool { return strings.HasPrefix(o, "!") }))
}

func TestRunsAndKernelsChangeNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []Name{JSON, CSV} {
		rows := 0
		for range 100 {
			rows += checkLines(t, name, mixedLines(random, name))
		}
		if rows < 5000 {
			t.Errorf("only %d rows of %s were valid", rows, name)
		}
	}
}

func FuzzLines(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 20 {
		name := []Name{JSON, CSV}[i%2]
		input := mixedLines(random, name)
		f.Add(input[:min(len(input), 1500)], name == JSON)
	}
	f.Fuzz(func(t *testing.T, input string, json bool) {
		checkLines(t, map[bool]Name{true: JSON, false: CSV}[json], input)
	})
}

func TestManyKeysAndChangingHabits(t *testing.T) {
	var input strings.Builder
	var want []string
	for i := range 8 * maxMembers {
		fmt.Fprintf(&input, []string{`{"a":%[1]d,"key%[1]d":0}`, `{"b":0,"a":%d}`, `{"A":%d}`}[i*3/(8*maxMembers)]+"\n", i)
		want = append(want, fmt.Sprint(i))
	}
	if got := decodeAll(t, JSON, schema("a:int8"), DecodeOptions{}, input.String(), input.Len()); !slices.Equal(got, want) {
		t.Errorf("got %d outcomes, such as %q", len(got), got[:3])
	}
}
