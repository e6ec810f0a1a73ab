package types

import (
	"bytes"
	"cmp"
	"math"
	"slices"
)

// Exponents are written out in jsonb, so a short text can make a long value. It
// may grow by a factor and an allowance, up to a ceiling.
const (
	jsonbGrowthFactor    = 64
	jsonbGrowthAllowance = 1 << 20
	maxJSONBSize         = 256 << 20
)

// NormalizeJSONB appends the JSON in text as a value of type jsonb, which is the
// text that PostgreSQL prints for it. On error it returns dst as it was.
func NormalizeJSONB(dst, text []byte) ([]byte, error) {
	if err := CheckText(text); err != nil {
		return dst, err
	}
	p := borrowJSONParser()
	defer p.release()
	v, err := p.Parse(text)
	if err != nil {
		return dst, err
	}
	room := min(jsonbGrowthFactor*int64(len(text))+jsonbGrowthAllowance, maxJSONBSize)
	out, err := appendJSONB(dst, v, int64(len(dst))+room)
	if err != nil {
		return dst, err
	}
	return out, nil
}

// appendJSONB fails once dst is longer than limit.
func appendJSONB(dst []byte, v JSONValue, limit int64) (_ []byte, err error) {
	switch text := v.Text(); v.Kind() {
	case JSONObject:
		dst, err = appendJSONBObject(dst, v, limit)
	case JSONArray:
		dst = append(dst, '[')
		for i, element := 0, v.first(); i < v.Len() && err == nil; i, element = i+1, element.following() {
			if i > 0 {
				dst = append(dst, ", "...)
			}
			dst, err = appendJSONB(dst, element, limit)
		}
		dst = append(dst, ']')
	case JSONNumber:
		dst, err = appendJSONBNumber(dst, text)
	default:
		if bytes.IndexByte(text, '\\') >= 0 {
			dst = AppendJSONString(dst, v.Unquoted())
		} else {
			dst = append(dst, text...)
		}
	}
	if err == nil && int64(len(dst)) > limit {
		err = errJSONTooLarge
	}
	return dst, err
}

func appendJSONBObject(dst []byte, v JSONValue, limit int64) (_ []byte, err error) {
	type member struct {
		name []byte
		key  int32
	}
	members := make([]member, 0, 16)
	for key := range v.Members() {
		members = append(members, member{key.Unquoted(), key.index})
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Or(CompareJSONBKeys(a.name, b.name), cmp.Compare(b.key, a.key)) })
	members = slices.CompactFunc(members, func(a, b member) bool { return bytes.Equal(a.name, b.name) })
	dst = append(dst, '{')
	for i, m := range members {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = append(AppendJSONString(dst, m.name), ": "...)
		if dst, err = appendJSONB(dst, JSONValue{v.parser, m.key}.following(), limit); err != nil {
			return dst, err
		}
	}
	return append(dst, '}'), nil
}

// CompareJSONBKeys gives the order of an object's members: shorter names first.
func CompareJSONBKeys(a, b []byte) int {
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return bytes.Compare(a, b)
}

// appendJSONBNumber writes a number as numeric does. It only moves digits, so
// the work is in proportion to the result.
func appendJSONBNumber(dst, text []byte) ([]byte, error) {
	s := scanner{text}
	negative := s.sign()
	var buffer [32]byte
	digits := append(buffer[:0], s.take(isDigit)...)
	var scale int64
	if s.accept('.') {
		fraction := s.take(isDigit)
		digits, scale = append(digits, fraction...), int64(len(fraction))
	}
	if s.accept('e') || s.accept('E') {
		shrinks := s.sign()
		exponent, _ := s.number()
		if exponent >= math.MaxInt32/2 {
			return dst, errDecimalOverflow
		}
		if shrinks {
			exponent = -exponent
		}
		scale -= exponent
	}
	if digits = bytes.TrimLeft(digits, "0"); len(digits) == 0 {
		negative, scale = false, max(scale, 0)
	}
	whole := int64(len(digits)) - scale
	if scale > MaxDecimalScale || whole > MaxDecimalDigits {
		return dst, errDecimalOverflow
	}
	if negative {
		dst = append(dst, '-')
	}
	if whole <= 0 {
		dst = append(dst, '0')
	}
	for i := min(whole, 0); i < whole+max(scale, 0); i++ {
		if i == whole {
			dst = append(dst, '.')
		}
		if i >= 0 && i < int64(len(digits)) {
			dst = append(dst, digits[i])
		} else {
			dst = append(dst, '0')
		}
	}
	return dst, nil
}

// CanonicalJSONB appends a jsonb value without the zeros that end its fractions,
// so that equal values give equal bytes.
func CanonicalJSONB(dst, text []byte) []byte {
	quoted := false
	for i := 0; i < len(text); i++ {
		size := 1
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && i+1 < len(text):
			size = 2
		case c == '.' && !quoted:
			for i+size < len(text) && isDigit(text[i+size]) {
				size++
			}
			dst = append(dst, trimFraction(text[i:i+size])...)
			i += size - 1
			continue
		}
		dst = append(dst, text[i:i+size]...)
		i += size - 1
	}
	return dst
}

// trimFraction takes a point and its digits, or nothing.
func trimFraction(fraction []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimRight(fraction, "0"), []byte("."))
}

// CompareJSONB orders two values of type jsonb as PostgreSQL does in the locale C.
func CompareJSONB(a, b []byte) int {
	if bytes.Equal(a, b) {
		return 0
	}
	p, q := borrowJSONParser(), borrowJSONParser()
	defer p.release()
	defer q.release()
	x, errX := p.ParseSyntax(a)
	y, errY := q.ParseSyntax(b)
	switch {
	case errX != nil || errY != nil: // such as what lies under a NULL
		return bytes.Compare(a, b)
	// At the top, and only there, an empty array comes before the scalars.
	case x.Kind() == JSONArray && x.Len() == 0 && y.IsScalar():
		return -1
	case y.Kind() == JSONArray && y.Len() == 0 && x.IsScalar():
		return 1
	}
	return x.Compare(y)
}

// Compare orders two parts of values of type jsonb.
func (v JSONValue) Compare(w JSONValue) int {
	// Nodes are in the order of the text, so values that agree so far keep in step.
	for end := v.node().next; v.index < end; v, w = v.first(), w.first() {
		order := cmp.Or(cmp.Compare(v.Kind(), w.Kind()), cmp.Compare(v.Len(), w.Len()))
		switch {
		case order != 0:
		case v.Kind() == JSONNumber:
			order = comparePlainNumbers(v.Text(), w.Text())
		case v.IsScalar():
			order = bytes.Compare(v.Unquoted(), w.Unquoted())
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// comparePlainNumbers orders numbers as appendJSONBNumber writes them.
func comparePlainNumbers(a, b []byte) int {
	switch {
	case a[0] == '-' && b[0] == '-':
		a, b = b[1:], a[1:]
	case a[0] == '-':
		return -1
	case b[0] == '-':
		return 1
	}
	wholeA, fractionA, _ := bytes.Cut(a, []byte("."))
	wholeB, fractionB, _ := bytes.Cut(b, []byte("."))
	return cmp.Or(cmp.Compare(len(wholeA), len(wholeB)), bytes.Compare(wholeA, wholeB),
		bytes.Compare(bytes.TrimRight(fractionA, "0"), bytes.TrimRight(fractionB, "0")))
}
