package udf

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// maxContainmentSteps bounds @>, which may try every pair of two arrays' elements.
const maxContainmentSteps = 1 << 26

var errContainmentTooCostly = sqlerr.New(sqlerr.ProgramLimitExceeded, "jsonb arrays are too large to test for containment")

func init() {
	const text, jsonb = types.Text, types.JSONB
	texts := text.Array()
	for _, k := range (kindList{types.JSON, jsonb}) {
		for _, form := range []struct {
			arrow, suffix string
			result        types.Kind
		}{{">", "", k}, {">>", "_text", text}} {
			builtin("-"+form.arrow, kindList{k, text}, form.result, onJSON(jsonMember))
			builtin("-"+form.arrow, kindList{k, types.Int4}, form.result, onJSON(jsonElement))
			builtin("#"+form.arrow, kindList{k, texts}, form.result, onJSON(jsonAtPath))
			RegisterScalar(Scalar{
				Name: k.Name() + "_extract_path" + form.suffix, Args: kindList{k, text}, Variadic: true,
				Result: form.result, New: onJSON(jsonAtPath),
			})
		}
		builtin(k.Name()+"_typeof", kindList{k}, text, onJSONSyntax(func(r *jsonRow) error {
			return r.putAppended(append(r.out.Data, r.value.Kind().String()...))
		}))
		builtin(k.Name()+"_array_length", kindList{k}, types.Int4, onJSONSyntax(jsonArrayLength))
	}
	builtin("@>", kindList{jsonb, jsonb}, types.Bool, onJSON(jsonContains))
	builtin("<@", kindList{jsonb, jsonb}, types.Bool, swapOperands(onJSON(jsonContains)))
	builtin("?", kindList{jsonb, text}, types.Bool, onJSON(jsonHasNames(true)))
	builtin("?|", kindList{jsonb, texts}, types.Bool, onJSON(jsonHasNames(false)))
	builtin("?&", kindList{jsonb, texts}, types.Bool, onJSON(jsonHasNames(true)))
}

// jsonRow is a row whose first argument is JSON, with working space.
type jsonRow struct {
	*kernelRow
	value types.JSONValue

	parser, otherParser types.JSONParser
	names               *column.Vector
	sortedNames         [][]byte
	text                []byte
}

func onJSON(f func(*jsonRow) error) func() Kernel { return parsingJSON((*types.JSONParser).Parse, f) }

func onJSONSyntax(f func(*jsonRow) error) func() Kernel {
	return parsingJSON((*types.JSONParser).ParseSyntax, f)
}

type jsonParse func(*types.JSONParser, []byte) (types.JSONValue, error)

func parsingJSON(parse jsonParse, f func(*jsonRow) error) func() Kernel {
	return perRowWithState(func() rowFunc {
		j := &jsonRow{names: column.NewVector(types.Text.Type())}
		return func(r *kernelRow) (err error) {
			j.kernelRow = r
			if j.value, err = parse(&j.parser, r.bytes(0)); err != nil {
				return err
			}
			return f(j)
		}
	})
}

// loadNames fills r.names from the second argument if it is an array, and
// otherwise from all arguments but the first.
func (r *jsonRow) loadNames() {
	r.names.Reset()
	if r.args[1].Type.Kind.IsArray() {
		column.AppendElements(r.names, r.bytes(1))
		return
	}
	for _, arg := range r.args[1:] {
		r.names.AppendRow(arg, r.i)
	}
}

// loadNameSet is loadNames for findName. It leaves out NULLs and repeats.
func (r *jsonRow) loadNameSet() {
	r.loadNames()
	r.sortedNames = r.sortedNames[:0]
	for i := range r.names.Len() {
		if !r.names.IsNull(i) {
			r.sortedNames = append(r.sortedNames, r.names.Bytes(i))
		}
	}
	slices.SortFunc(r.sortedNames, bytes.Compare)
	r.sortedNames = slices.CompactFunc(r.sortedNames, bytes.Equal)
}

// findName looks for a string in r.sortedNames.
func (r *jsonRow) findName(v types.JSONValue) (place int, found bool) {
	if v.Kind() != types.JSONString {
		return 0, false
	}
	return slices.BinarySearchFunc(r.sortedNames, v.Unquoted(), bytes.Compare)
}

// appendJSONPart adds a part of a value to a vector of its own type, or of text.
func appendJSONPart(out *column.Vector, v types.JSONValue) {
	switch {
	case out.Type.Kind != types.Text:
		out.AppendBytes(v.Text())
	case v.Kind() == types.JSONNull:
		out.AppendNull()
	default:
		out.Data = v.AppendUnquoted(out.Data)
		out.EndBytes()
	}
}

func (r *jsonRow) putPart(v types.JSONValue, found bool) error {
	if !found {
		return r.putNoValue()
	}
	appendJSONPart(r.out, v)
	return nil
}

func jsonMember(r *jsonRow) error { return r.putPart(r.value.Member(r.bytes(1))) }

func jsonElement(r *jsonRow) error {
	if r.args[0].Type.Kind == types.JSONB && r.value.IsScalar() { // PostgreSQL holds it as an array of one
		return r.putPart(r.value, r.int(1) == 0 || r.int(1) == -1)
	}
	return r.putPart(r.value.Element(r.int(1)))
}

func jsonAtPath(r *jsonRow) error {
	if r.loadNames(); r.names.MayHaveNulls() {
		return r.putNoValue()
	}
	return r.putPart(followJSONPath(r.value, r.names, 0))
}

// followJSONPath gives the last value at a path, of which json may have several.
func followJSONPath(v types.JSONValue, path *column.Vector, level int) (found types.JSONValue, ok bool) {
	if level == path.Len() {
		return v, true
	}
	step := path.Bytes(level)
	if v.Kind() == types.JSONArray {
		position, isNumber := jsonPathPosition(step)
		if element, exists := v.Element(position); isNumber && exists {
			return followJSONPath(element, path, level+1)
		}
	}
	for key, value := range v.Members() {
		if bytes.Equal(key.Unquoted(), step) {
			if end, exists := followJSONPath(value, path, level+1); exists {
				found, ok = end, true
			}
		}
	}
	return found, ok
}

func jsonPathPosition(step []byte) (int64, bool) {
	position, err := strconv.ParseInt(string(bytes.TrimLeft(step, " \t\n\v\f\r")), 10, 32)
	return position, err == nil
}

func jsonArrayLength(r *jsonRow) error {
	switch r.value.Kind() {
	case types.JSONArray:
		return r.putInt(int64(r.value.Len()), nil)
	case types.JSONObject:
		return sqlerr.Invalid("cannot get array length of a non-array")
	default:
		return sqlerr.Invalid("cannot get array length of a scalar")
	}
}

// jsonHasNames tests for all, or any, of some names among an object's keys or an array's strings.
func jsonHasNames(all bool) func(*jsonRow) error {
	return func(r *jsonRow) error {
		r.loadNameSet()
		r.text = append(r.text[:0], make([]byte, len(r.sortedNames))...)
		seen := r.text
		mark := func(v types.JSONValue) {
			if place, found := r.findName(v); found {
				seen[place] = 1
			}
		}
		mark(r.value)
		for key := range r.value.Members() {
			mark(key)
		}
		for _, element := range r.value.Elements() {
			mark(element)
		}
		if all {
			return r.putBool(!slices.Contains(seen, 0), nil)
		}
		return r.putBool(slices.Contains(seen, 1), nil)
	}
}

func jsonContains(r *jsonRow) error {
	part, err := r.otherParser.Parse(r.bytes(1))
	if err != nil {
		return err
	}
	c := jsonContainment{stepsLeft: maxContainmentSteps}
	contained := c.contains(r.value, part) || part.IsScalar() && c.hasElement(r.value, part)
	if c.stepsLeft < 0 {
		return errContainmentTooCostly
	}
	return r.putBool(contained, nil)
}

// jsonContainment is one test of @>. Its answers mean nothing once the steps run out.
type jsonContainment struct{ stepsLeft int }

func (c *jsonContainment) contains(whole, part types.JSONValue) bool {
	if c.stepsLeft--; c.stepsLeft < 0 || whole.Kind() != part.Kind() {
		return false
	}
	if part.IsScalar() {
		c.stepsLeft -= (len(whole.Text()) + len(part.Text())) / 64
		return whole.Compare(part) == 0
	}
	for _, element := range part.Elements() {
		if !c.hasElement(whole, element) {
			return false
		}
	}
	for key, value := range part.Members() {
		c.stepsLeft -= whole.Len()
		if member, ok := whole.Member(key.Unquoted()); !ok || !c.contains(member, value) {
			return false
		}
	}
	return true
}

func (c *jsonContainment) hasElement(array, part types.JSONValue) bool {
	for _, element := range array.Elements() {
		if c.contains(element, part) {
			return true
		}
	}
	return false
}
