package types

import (
	"bytes"
	"iter"
	"math"
	"sync"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// MaxJSONDepth is the deepest that arrays and objects may nest.
const MaxJSONDepth = 1000

var (
	errJSONSyntax   = sqlerr.New(sqlerr.InvalidText, "invalid input syntax for type json")
	errJSONTooDeep  = sqlerr.New(sqlerr.StatementTooComplex, "JSON value is nested more than %d levels deep", MaxJSONDepth)
	errJSONTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "JSON value is too large")
)

// JSONKind is what a JSON value is. The kinds are in the order of jsonb.
type JSONKind uint8

// The kinds of JSON value.
const (
	JSONNull JSONKind = iota
	JSONString
	JSONNumber
	JSONBoolean
	JSONArray
	JSONObject
)

// String returns the name that json_typeof gives the kind.
func (k JSONKind) String() string {
	return [...]string{"null", "string", "number", "boolean", "array", "object"}[k]
}

// JSONParser finds the values in a JSON text without copying them. The zero
// value is ready for use, and reuses its memory from one text to the next.
type JSONParser struct {
	text  []byte
	at    int
	nodes []jsonNode
	// badEscape is the first escape that is well formed but spells no character.
	badEscape error
}

// jsonNode is a value or a key. What a value contains comes right after it.
type jsonNode struct {
	start, end int32 // in the text
	next       int32 // the first node that this one does not contain
	count      int32 // of elements or members
}

var jsonParsers = sync.Pool{New: func() any { return new(JSONParser) }}

func borrowJSONParser() *JSONParser {
	p, _ := jsonParsers.Get().(*JSONParser)
	return p
}

func (p *JSONParser) release() {
	p.text = nil
	jsonParsers.Put(p)
}

// CheckJSON reports whether text is a value of type json.
func CheckJSON(text []byte) error {
	if err := CheckText(text); err != nil {
		return err
	}
	p := borrowJSONParser()
	defer p.release()
	_, err := p.ParseSyntax(text)
	return err
}

// Parse returns the value in text, which serves until the parser's next use.
func (p *JSONParser) Parse(text []byte) (JSONValue, error) {
	v, err := p.ParseSyntax(text)
	if err == nil {
		err = p.badEscape
	}
	return v, err
}

// ParseSyntax is Parse for a caller that decodes no string. Like the type json,
// it lets \u0000 and lone surrogates pass.
func (p *JSONParser) ParseSyntax(text []byte) (JSONValue, error) {
	if len(text) > math.MaxInt32/2 {
		return JSONValue{}, errJSONTooLarge
	}
	*p = JSONParser{text: text, nodes: p.nodes[:0]}
	if err := p.value(0); err != nil {
		return JSONValue{}, err
	}
	if p.skipSpace(); p.at < len(text) {
		return JSONValue{}, p.expected("the end of the input")
	}
	return JSONValue{parser: p}, nil
}

func (p *JSONParser) expected(what string) error {
	if p.at >= len(p.text) {
		return errJSONSyntax.WithDetail("The input string ended unexpectedly.")
	}
	return errJSONSyntax.WithDetail("Expected %s at byte %d.", what, p.at+1)
}

// peek returns the next byte, or zero at the end.
func (p *JSONParser) peek() byte {
	if p.at < len(p.text) {
		return p.text[p.at]
	}
	return 0
}

func (p *JSONParser) accept(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

func (p *JSONParser) acceptWord(word string) bool {
	if !bytes.HasPrefix(p.text[p.at:], []byte(word)) {
		return false
	}
	p.at += len(word)
	return true
}

func (p *JSONParser) acceptDigits() bool {
	start := p.at
	for isDigit(p.peek()) {
		p.at++
	}
	return p.at > start
}

func (p *JSONParser) skipSpace() {
	for c := p.peek(); c == ' ' || c == '\n' || c == '\t' || c == '\r'; c = p.peek() {
		p.at++
	}
}

func (p *JSONParser) value(depth int) (err error) {
	p.skipSpace()
	index, node := len(p.nodes), jsonNode{start: int32(p.at)}
	p.nodes = append(p.nodes, node)
	switch {
	case p.accept('"'):
		err = p.string()
	case p.accept('{'):
		node.count, err = p.contents('}', depth+1)
	case p.accept('['):
		node.count, err = p.contents(']', depth+1)
	case p.accept('-'), isDigit(p.peek()):
		err = p.number()
	case !p.acceptWord("true") && !p.acceptWord("false") && !p.acceptWord("null"):
		err = p.expected("a JSON value")
	}
	node.end, node.next = int32(p.at), int32(len(p.nodes))
	p.nodes[index] = node
	return err
}

// contents reads the rest of an array or an object.
func (p *JSONParser) contents(closer byte, depth int) (count int32, err error) {
	if depth > MaxJSONDepth {
		return 0, errJSONTooDeep
	}
	for p.skipSpace(); !p.accept(closer); p.skipSpace() {
		if count > 0 && !p.accept(',') {
			return 0, p.expected(`"," or "` + string(closer) + `"`)
		}
		if closer == '}' {
			if p.skipSpace(); p.peek() != '"' {
				return 0, p.expected("a string")
			}
			if err := p.value(depth); err != nil {
				return 0, err
			}
			if p.skipSpace(); !p.accept(':') {
				return 0, p.expected(`":"`)
			}
		}
		if err := p.value(depth); err != nil {
			return 0, err
		}
		count++
	}
	return count, nil
}

func (p *JSONParser) number() error {
	ok := p.accept('0') || p.acceptDigits()
	if ok && p.accept('.') {
		ok = p.acceptDigits()
	}
	if ok && (p.accept('e') || p.accept('E')) {
		if !p.accept('+') {
			p.accept('-')
		}
		ok = p.acceptDigits()
	}
	if !ok {
		return p.expected("a digit")
	}
	return nil
}

func (p *JSONParser) string() error {
	for {
		switch c := p.peek(); {
		case c == '"':
			p.at++
			return nil
		case c < ' ':
			return p.expected("an escape in place of a control character")
		case c != '\\':
			p.at++
		default:
			_, size, err := decodeJSONEscape(p.text[p.at:])
			if size == 0 {
				return p.expected("a valid escape sequence")
			}
			if p.badEscape == nil {
				p.badEscape = err
			}
			p.at += size
		}
	}
}

// JSONValue is a value, or the key of a member, in a parsed text.
type JSONValue struct {
	parser *JSONParser
	index  int32
}

func (v JSONValue) node() *jsonNode      { return &v.parser.nodes[v.index] }
func (v JSONValue) first() JSONValue     { return JSONValue{v.parser, v.index + 1} }
func (v JSONValue) following() JSONValue { return JSONValue{v.parser, v.node().next} }

// Text returns the value as it is written.
func (v JSONValue) Text() []byte { return v.parser.text[v.node().start:v.node().end] }

// Len returns the number of elements or members, which is 0 for a scalar.
func (v JSONValue) Len() int { return int(v.node().count) }

// IsScalar reports whether v is neither an array nor an object.
func (v JSONValue) IsScalar() bool { return v.Kind() < JSONArray }

// Kind returns what v is.
func (v JSONValue) Kind() JSONKind {
	switch v.parser.text[v.node().start] {
	case '{':
		return JSONObject
	case '[':
		return JSONArray
	case '"':
		return JSONString
	case 't', 'f':
		return JSONBoolean
	case 'n':
		return JSONNull
	default:
		return JSONNumber
	}
}

// Elements yields the positions and elements of an array, and nothing for any other value.
func (v JSONValue) Elements() iter.Seq2[int, JSONValue] {
	return func(yield func(int, JSONValue) bool) {
		if v.Kind() != JSONArray {
			return
		}
		for i, element := 0, v.first(); i < v.Len() && yield(i, element); i++ {
			element = element.following()
		}
	}
}

// Members yields the keys and values of an object, and nothing for any other value.
func (v JSONValue) Members() iter.Seq2[JSONValue, JSONValue] {
	return func(yield func(key, value JSONValue) bool) {
		if v.Kind() != JSONObject {
			return
		}
		for i, key := 0, v.first(); i < v.Len() && yield(key, key.following()); i++ {
			key = key.following().following()
		}
	}
}

// Member returns the last value that an object has for a name.
func (v JSONValue) Member(name []byte) (found JSONValue, ok bool) {
	for key, value := range v.Members() {
		if bytes.Equal(key.Unquoted(), name) {
			found, ok = value, true
		}
	}
	return found, ok
}

// Element returns an element of an array. A negative position counts from the end.
func (v JSONValue) Element(position int64) (JSONValue, bool) {
	if position < 0 {
		position += int64(v.Len())
	}
	for i, element := range v.Elements() {
		if int64(i) == position {
			return element, true
		}
	}
	return JSONValue{}, false
}
