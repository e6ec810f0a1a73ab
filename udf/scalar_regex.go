package udf

import (
	"bytes"
	"slices"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	const text, integer = types.Text, types.Int4
	two, three := kindList{text, text}, kindList{text, text, text}
	for suffix, flags := range map[string][]byte{"": nil, "*": []byte("i")} {
		for prefix, wanted := range map[string]bool{"": true, "!": false} {
			for _, k := range matchedKinds {
				builtin(prefix+"~"+suffix, kindList{k, text}, types.Bool, regexSignature{fixedFlags: flags}.kernel(func(r *regexRow) error {
					return r.putBool(r.pattern.occursIn(r.text) == wanted, nil)
				}))
			}
		}
	}

	regexSignature{name: "regexp_like", args: three, flags: 2}.register(2, types.Bool, func(r *regexRow) error {
		return r.putBool(r.pattern.occursIn(r.text), nil)
	})
	regexSignature{name: "regexp_match", args: three, flags: 2}.register(2, text.Array(), regexMatch)
	regexSignature{name: "regexp_split_to_array", args: three, flags: 2}.register(2, text.Array(), regexSplitToArray)
	regexSignature{name: "regexp_count", args: kindList{text, text, integer, text}, start: 2, flags: 3}.register(2, integer, regexCount)
	regexSignature{name: "regexp_substr", args: kindList{text, text, integer, integer, text, integer}, start: 2, nth: 3, flags: 4, group: 5}.
		register(2, text, regexSubstr)
	regexSignature{name: "regexp_replace", args: kindList{text, text, text, text}, flags: 3, allowsGlobal: true}.register(3, text, regexReplace)
	regexSignature{name: "regexp_replace", args: kindList{text, text, text, integer, integer, text}, start: 3, nth: 4, flags: 5, allowsGlobal: true}.
		register(4, text, regexReplace)

	builtin("substring", two, text, regexSignature{}.kernel(regexSubstring))
	builtin("substring", three, text, regexSignature{similar: true}.kernel(regexSubstring))
	for _, args := range []kindList{{text}, two} {
		builtin("similar_to_escape", args, text, perRow(func(r *kernelRow) error {
			data, err := appendSimilarAsRegex(r.out.Data, r.bytes(0), r.optionalBytes(1, []byte(`\`)))
			if err != nil {
				return err
			}
			return r.putBuilt(data)
		}))
	}

	for _, args := range []kindList{two, three} {
		regexSignature{name: "regexp_matches", args: args, flags: 2, allowsGlobal: true}.registerRows(text.Array(), regexMatches)
		regexSignature{name: "regexp_split_to_table", args: args, flags: 2}.registerRows(text, regexSplitToTable)
		RegisterTableFunction(TableFunction{
			Name: "string_to_table", Args: args, Results: []types.Field{{Type: text.Type()}},
			New: func() Expander { return stringToTable },
		})
	}
}

// regexSignature describes a function whose first arguments are a text and a pattern.
type regexSignature struct {
	name string
	args kindList
	// The places of the optional arguments, or 0 for those that it lacks.
	start, nth, flags, group int

	fixedFlags   []byte
	allowsGlobal bool
	// similar is set if the pattern is one of SIMILAR TO, followed by its escape.
	similar bool
}

// regexRow is a row with its arguments checked and its pattern compiled.
type regexRow struct {
	*kernelRow
	text    []byte
	pattern *regexPattern
	from    int   // the offset at which to start, which may be past the end
	nth     int64 // which match is wanted, or 0 for all
	group   int64

	cache      regexCache
	translated []byte
	pieces     *column.Vector
}

func newRegexRow() *regexRow { return &regexRow{pieces: column.NewVector(types.Text.Type())} }

// register adds an overload for each number of arguments from the required ones on.
func (s regexSignature) register(required int, result types.Kind, f func(*regexRow) error) {
	for n := required; n <= len(s.args); n++ {
		builtin(s.name, slices.Clip(s.args[:n]), result, s.kernel(f))
	}
}

func (s regexSignature) kernel(f func(*regexRow) error) func() Kernel {
	return perRowWithState(func() rowFunc {
		row := newRegexRow()
		return func(r *kernelRow) error {
			if err := row.load(r, &s); err != nil {
				return err
			}
			if err := f(row); err != nil || !row.pattern.overspent() {
				return err
			}
			r.out.Truncate(r.i)
			return errRegexTooCostly
		}
	})
}

func (s regexSignature) registerRows(result types.Kind, f func(r *regexRow, added func() bool)) {
	builtinRows(s.name, s.args, []types.Field{{Type: result.Type()}}, func() rowsFunc {
		row := newRegexRow()
		return func(r *kernelRow, _ []*column.Vector, added func() bool) error {
			if err := row.load(r, &s); err != nil {
				return err
			}
			if len(row.text) > longRegexText {
				if err := row.rehearse(&s); err != nil {
					return err
				}
			}
			f(row, added)
			return nil
		}
	})
}

// rehearse goes through the matches in a long text, because a table function
// must fail before its first row.
func (r *regexRow) rehearse(s *regexSignature) error {
	for match := range r.pattern.all(r.text, 0) {
		if groupsSize(match) > maxBuiltValue {
			return errBuiltTooLarge
		}
		if s.allowsGlobal && !r.pattern.global {
			break
		}
	}
	if r.pattern.overspent() {
		return errRegexTooCostly
	}
	return r.pattern.begin(r.text)
}

// optionalBytes reads an argument that some overloads lack. It is never the first.
func (r *kernelRow) optionalBytes(arg int, otherwise []byte) []byte {
	if arg == 0 || arg >= len(r.args) {
		return otherwise
	}
	return r.bytes(arg)
}

// parameter reads an optional integer argument that has a lower limit.
func (r *regexRow) parameter(name string, arg int, least, otherwise int64) (int64, error) {
	switch {
	case arg == 0 || arg >= len(r.args):
		return otherwise, nil
	case r.int(arg) < least:
		return 0, sqlerr.Invalid(`invalid value for parameter "%s": %d`, name, r.int(arg))
	default:
		return r.int(arg), nil
	}
}

func (r *regexRow) load(row *kernelRow, s *regexSignature) error {
	r.kernelRow, r.text = row, row.bytes(0)
	start, err := r.parameter("start", s.start, 1, 1)
	if err != nil {
		return err
	}
	if r.from = types.CharOffset(r.text, start-1); r.from == len(r.text) && start-1 > countChars(r.text) {
		r.from++
	}
	leastNth := int64(1)
	if s.allowsGlobal {
		leastNth = 0
	}
	if r.nth, err = r.parameter("n", s.nth, leastNth, -1); err != nil {
		return err
	}
	if r.group, err = r.parameter("subexpr", s.group, 0, 0); err != nil {
		return err
	}
	pattern := r.bytes(1)
	if s.similar {
		if r.translated, err = appendSimilarAsRegex(r.translated[:0], pattern, r.bytes(2)); err != nil {
			return err
		}
		pattern = r.translated
	}
	switch r.pattern, err = r.cache.get(pattern, r.optionalBytes(s.flags, s.fixedFlags)); {
	case err != nil:
		return err
	case r.pattern.global && !s.allowsGlobal:
		return sqlerr.Invalid(`%s() does not support the "global" option`, s.name)
	case r.nth < 0 && r.pattern.global:
		r.nth = 0
	case r.nth < 0:
		r.nth = 1
	}
	return r.pattern.begin(r.text)
}

// wanted yields the nth match, or all.
func (r *regexRow) wanted(yield func(match []int) bool) {
	n := int64(0)
	for match := range r.pattern.all(r.text, r.from) {
		if n++; n >= r.nth && (!yield(match) || n == r.nth) {
			return
		}
	}
}

// appendGroup adds what a group captured to v, or NULL. Group 0 is the whole match.
func (r *regexRow) appendGroup(v *column.Vector, match []int, group int64) {
	if group >= int64(len(match)/2) || match[2*group] < 0 {
		v.AppendNull()
	} else {
		v.AppendBytes(r.text[match[2*group]:match[2*group+1]])
	}
}

// appendGroups adds the groups to the array under construction, or the whole
// match if there are none.
func (r *regexRow) appendGroups(match []int) {
	r.pieces.Reset()
	for group := min(1, r.pattern.groups()); group <= r.pattern.groups(); group++ {
		r.appendGroup(r.pieces, match, int64(group))
		r.out.AppendElement(r.pieces, r.pieces.Len()-1)
	}
}

// groupsSize returns the bytes that the groups of a match hold, which may overlap.
func groupsSize(match []int) (size int64) {
	for i := 2; i < len(match); i += 2 {
		size += int64(match[i+1] - match[i])
	}
	return size
}

func regexMatch(r *regexRow) error {
	match := r.pattern.find(r.text, 0)
	if match == nil {
		return r.putNoValue()
	}
	if err := checkRoom(r.out, groupsSize(match)); err != nil {
		return err
	}
	r.appendGroups(match)
	return r.putAppended(r.out.Data)
}

func regexMatches(r *regexRow, added func() bool) {
	for match := range r.wanted {
		r.appendGroups(match)
		if r.out.EndBytes(); !added() {
			break
		}
	}
}

func regexSubstring(r *regexRow) error {
	r.appendGroup(r.out, r.pattern.find(r.text, 0), int64(min(1, r.pattern.groups())))
	return nil
}

func regexSubstr(r *regexRow) error {
	if r.group == 1 && r.pattern.groups() == 0 {
		r.group = 0
	}
	var found []int
	for match := range r.wanted {
		found = match
	}
	r.appendGroup(r.out, found, r.group)
	return nil
}

func regexCount(r *regexRow) error {
	var n int64
	for range r.pattern.all(r.text, r.from) {
		n++
	}
	return r.putInt(n, nil)
}

func regexReplace(r *regexRow) error {
	copied := 0
	for match := range r.wanted {
		r.out.Data, copied = append(r.out.Data, r.text[copied:match[0]]...), match[1]
		if err := r.appendReplacement(r.bytes(2), match); err != nil {
			return err
		}
	}
	return r.putBuilt(append(r.out.Data, r.text[copied:]...))
}

// appendReplacement fills in \1 to \9 and \&.
func (r *regexRow) appendReplacement(template []byte, match []int) error {
	for len(template) > 0 {
		piece, size := template[:1], 1
		if template[0] == '\\' && len(template) > 1 {
			if group := bytes.IndexByte([]byte("&123456789"), template[1]); group >= 0 {
				if piece, size = nil, 2; 2*group < len(match) && match[2*group] >= 0 {
					piece = r.text[match[2*group]:match[2*group+1]]
				}
			} else if template[1] == '\\' {
				size = 2
			}
		}
		if err := checkRoom(r.out, int64(len(piece))); err != nil {
			return err
		}
		r.out.Data, template = append(r.out.Data, piece...), template[size:]
	}
	return nil
}

func regexSplitToArray(r *regexRow) error {
	for piece := range r.pattern.split(r.text) {
		r.pieces.Reset()
		r.pieces.AppendBytes(piece)
		r.out.AppendElement(r.pieces, 0)
	}
	return r.putBuilt(r.out.Data)
}

func regexSplitToTable(r *regexRow, added func() bool) {
	for piece := range r.pattern.split(r.text) {
		if r.out.AppendBytes(piece); !added() {
			break
		}
	}
}

// stringToTable splits into characters if the delimiter is NULL, and not at all if it is empty.
func stringToTable(_ *Call, args []*column.Vector, row int, out []*column.Vector, added func() bool) error {
	text, delimiter := args[0].Bytes(row), args[1].Bytes(row)
	if args[0].IsNull(row) || len(text) == 0 {
		return nil
	}
	pieces := bytes.SplitSeq(text, delimiter)
	if args[1].IsNull(row) {
		pieces = bytes.SplitSeq(text, nil)
	} else if len(delimiter) == 0 {
		pieces = slices.Values([][]byte{text})
	}
	for piece := range pieces {
		if len(args) > 2 && !args[2].IsNull(row) && bytes.Equal(piece, args[2].Bytes(row)) {
			out[0].AppendNull()
		} else {
			out[0].AppendBytes(piece)
		}
		if !added() {
			break
		}
	}
	return nil
}
