package udf

import (
	"bytes"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// These functions write their result to jsonRow.text in any order and layout,
// and leave it to putJSON to make jsonb of it.

var (
	errDeleteFromScalar = sqlerr.Invalid("cannot delete from scalar")
	errDeleteByPosition = sqlerr.Invalid("cannot delete from object using integer index")
	errDeleteInScalar   = sqlerr.Invalid("cannot delete path in scalar")
	errSetInScalar      = sqlerr.Invalid("cannot set path in scalar")
)

func init() {
	const jsonb = types.JSONB
	texts := types.Text.Array()
	editor := func(name string, args kindList, edit func(*jsonRow) error) {
		builtin(name, args, jsonb, onJSON(func(r *jsonRow) error {
			r.text = r.text[:0]
			if err := edit(r); err != nil {
				return err
			}
			return r.putJSON(r.text)
		}))
	}
	editor("||", kindList{jsonb, jsonb}, joinJSON)
	editor("-", kindList{jsonb, types.Text}, deleteJSONNames)
	editor("-", kindList{jsonb, texts}, deleteJSONNames)
	editor("-", kindList{jsonb, types.Int4}, deleteJSONElement)
	editor("#-", kindList{jsonb, texts}, deleteJSONPath)
	editor("jsonb_set", kindList{jsonb, texts, jsonb}, setJSONPath)
	editor("jsonb_set", kindList{jsonb, texts, jsonb, types.Bool}, setJSONPath)
	editor("jsonb_strip_nulls", kindList{jsonb}, func(r *jsonRow) error {
		r.writeWithoutNulls(r.value)
		return nil
	})
	builtin("jsonb_pretty", kindList{jsonb}, types.Text, perRow(prettyJSON))
}

// write appends a value or a key, after a comma if it needs one.
func (r *jsonRow) write(text []byte) {
	if n := len(r.text); n > 0 && r.text[n-1] != '[' && r.text[n-1] != '{' && r.text[n-1] != ':' {
		r.text = append(r.text, ',')
	}
	r.text = append(r.text, text...)
}

func (r *jsonRow) writeKey(key types.JSONValue) {
	r.write(key.Text())
	r.text = append(r.text, ':')
}

// open and close write the brackets of an array or an object.
func (r *jsonRow) open(v types.JSONValue)  { r.write(v.Text()[:1]) }
func (r *jsonRow) close(v types.JSONValue) { r.text = append(r.text, v.Text()[len(v.Text())-1]) }

func joinJSON(r *jsonRow) error {
	other, err := r.otherParser.Parse(r.bytes(1))
	if err != nil {
		return err
	}
	kind, brackets := types.JSONArray, "[]"
	if r.value.Kind() == types.JSONObject && other.Kind() == types.JSONObject {
		kind, brackets = types.JSONObject, "{}"
	}
	r.text = append(r.text, brackets[0])
	for _, v := range [...]types.JSONValue{r.value, other} {
		if text := v.Text(); v.Kind() != kind {
			r.write(text)
		} else if v.Len() > 0 {
			r.write(text[1 : len(text)-1])
		}
	}
	r.text = append(r.text, brackets[1])
	return nil
}

func deleteJSONNames(r *jsonRow) error {
	if r.value.IsScalar() {
		return errDeleteFromScalar
	}
	r.loadNameSet()
	r.open(r.value)
	for key, value := range r.value.Members() {
		if _, found := r.findName(key); !found {
			r.writeKey(key)
			r.write(value.Text())
		}
	}
	for _, element := range r.value.Elements() {
		if _, found := r.findName(element); !found {
			r.write(element.Text())
		}
	}
	r.close(r.value)
	return nil
}

func deleteJSONElement(r *jsonRow) error {
	switch {
	case r.value.IsScalar():
		return errDeleteFromScalar
	case r.value.Kind() == types.JSONObject:
		return errDeleteByPosition
	}
	unwanted, _ := r.value.Element(r.int(1))
	r.open(r.value)
	for _, element := range r.value.Elements() {
		if element != unwanted {
			r.write(element.Text())
		}
	}
	r.close(r.value)
	return nil
}

func deleteJSONPath(r *jsonRow) error {
	if r.value.IsScalar() {
		return errDeleteInScalar
	}
	return jsonPathEdit{jsonRow: r}.apply()
}

func setJSONPath(r *jsonRow) error {
	if r.value.IsScalar() {
		return errSetInScalar
	}
	return jsonPathEdit{jsonRow: r, replacement: r.bytes(2), create: len(r.args) < 4 || r.args[3].Bools[r.i]}.apply()
}

// jsonPathEdit changes what is at the path in the second argument.
type jsonPathEdit struct {
	*jsonRow
	replacement []byte // nil to delete
	create      bool   // whether a missing last step is added
}

func (e jsonPathEdit) apply() error {
	if e.loadNames(); e.names.Len() == 0 || e.value.Len() == 0 && !e.create {
		e.write(e.value.Text())
		return nil
	}
	return e.edit(e.value, 0)
}

func (e jsonPathEdit) edit(v types.JSONValue, level int) error {
	switch {
	case level == e.names.Len():
		e.write(e.replacement)
	case e.names.IsNull(level):
		return sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", level+1)
	case v.Kind() == types.JSONObject:
		return e.editObject(v, level)
	case v.Kind() == types.JSONArray:
		return e.editArray(v, level)
	default:
		e.write(v.Text())
	}
	return nil
}

func (e jsonPathEdit) editObject(v types.JSONValue, level int) error {
	step, last := e.names.Bytes(level), level == e.names.Len()-1
	e.open(v)
	for key, value := range v.Members() {
		switch {
		case !bytes.Equal(key.Unquoted(), step):
			e.writeKey(key)
			e.write(value.Text())
		case !last || e.replacement != nil:
			e.writeKey(key)
			if err := e.edit(value, level+1); err != nil {
				return err
			}
		}
	}
	if _, exists := v.Member(step); !exists && last && e.create {
		e.write(nil)
		e.text = append(types.AppendJSONString(e.text, step), ':')
		e.write(e.replacement)
	}
	e.close(v)
	return nil
}

func (e jsonPathEdit) editArray(v types.JSONValue, level int) error {
	step, last := e.names.Bytes(level), level == e.names.Len()-1
	position, ok := jsonPathPosition(step)
	if !ok {
		return sqlerr.New(sqlerr.InvalidText, `path element at position %d is not an integer: "%s"`, level+1, step)
	}
	target, exists := v.Element(position)
	adds := !exists && last && e.create
	if e.open(v); adds && position < 0 {
		e.write(e.replacement)
	}
	for _, element := range v.Elements() {
		switch {
		case element != target:
			e.write(element.Text())
		case !last || e.replacement != nil:
			if err := e.edit(element, level+1); err != nil {
				return err
			}
		}
	}
	if adds && position >= 0 {
		e.write(e.replacement)
	}
	e.close(v)
	return nil
}

func (r *jsonRow) writeWithoutNulls(v types.JSONValue) {
	if v.IsScalar() {
		r.write(v.Text())
		return
	}
	r.open(v)
	for key, value := range v.Members() {
		if value.Kind() != types.JSONNull {
			r.writeKey(key)
			r.writeWithoutNulls(value)
		}
	}
	for _, element := range v.Elements() {
		r.writeWithoutNulls(element)
	}
	r.close(v)
}

// prettyJSON needs no parser, because jsonb has just one layout.
func prettyJSON(r *kernelRow) error {
	text, data, depth, quoted := r.bytes(0), r.out.Data, 0, false
	newLine := func() {
		data = appendRepeated(append(data, '\n'), ' ', 4*depth)
	}
	for i := 0; i < len(text) && len(data)-len(r.out.Data) <= maxBuiltValue; i++ {
		c := text[i]
		if !quoted && (c == ']' || c == '}') {
			depth--
			newLine()
		}
		switch data = append(data, c); {
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
			data = append(data, text[i])
		case quoted:
		case c == ',':
			i++
			newLine()
		case c == '[' || c == '{':
			if depth++; text[i+1] != ']' && text[i+1] != '}' {
				newLine()
			}
		}
	}
	return r.putBuilt(data)
}

func appendRepeated(dst []byte, c byte, n int) []byte {
	for range n {
		dst = append(dst, c)
	}
	return dst
}
