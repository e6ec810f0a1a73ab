package column

import (
	"bytes"
	"cmp"
	"strconv"
	"sync"
	"time"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// An array is held as the row encodings of its elements, one after another. So
// the empty array has no bytes, and arrays are joined by joining their bytes.

// AppendElements appends the elements of an array to dst, which has their kind.
func AppendElements(dst *Vector, array []byte) {
	one := [...]*Vector{dst}
	for len(array) > 0 {
		array = DecodeRow(one[:], array)
	}
}

// AppendArray adds one row to a vector of arrays: the rows of elements from up
// to, but not including, to.
func (v *Vector) AppendArray(elements *Vector, from, to int) {
	for i := from; i < to; i++ {
		v.AppendElement(elements, i)
	}
	v.EndBytes()
}

// AppendElement adds row i of elements to the array under construction, which
// EndBytes ends.
func (v *Vector) AppendElement(elements *Vector, i int) { v.Data = encodeValue(v.Data, elements, i) }

// LendElements calls use with the elements of row i of a vector of arrays. use
// must not keep them.
func (v *Vector) LendElements(i int, use func(elements *Vector)) {
	s := borrowScratch(v.Type, v.Bytes(i))
	defer s.release()
	use(&s.elements)
}

// ArrayLen returns the number of an array's elements.
func ArrayLen(array []byte) int {
	n := 0
	for ; len(array) > 0; n++ {
		array = SkipValues(array, 1)
	}
	return n
}

// CutArray returns the array of the first n elements and that of the others.
// Either may be empty.
func CutArray(array []byte, n int64) (head, tail []byte) {
	for tail = array; n > 0 && len(tail) > 0; n-- {
		tail = SkipValues(tail, 1)
	}
	return array[:len(array)-len(tail)], tail
}

// arrayScratch is working space for one array or record. It is pooled and not kept in the
// vector, because several goroutines may read a vector at once.
type arrayScratch struct {
	elements Vector
	splitter types.ArraySplitter
	key      []byte
}

var arrayScratches = sync.Pool{New: func() any { return &arrayScratch{elements: Vector{Offsets: []int64{0}}} }}

// borrowScratch returns working space that holds the elements of an array of type t.
func borrowScratch(t types.Type, array []byte) *arrayScratch {
	s := arrayScratches.Get().(*arrayScratch)
	t.Kind = t.Kind.AsArray()
	s.elements.Type = t.Element()
	AppendElements(&s.elements, array)
	return s
}

func (s *arrayScratch) release() {
	s.elements.Truncate(0)
	arrayScratches.Put(s)
}

// maxParsedArray bounds what short texts such as 1e100000 can grow into.
const maxParsedArray = 64 << 20

var errArrayTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d MiB)", maxParsedArray>>20)

func (v *Vector) appendArrayText(text []byte, zone *time.Location) error {
	s := borrowScratch(v.Type, nil)
	defer s.release()
	n, err := s.splitter.Split(text)
	if err != nil {
		return err
	}
	for i := range n {
		if element, null := s.splitter.Element(i); null {
			s.elements.AppendNull()
		} else if err := s.elements.AppendText(element, zone); err != nil {
			return err
		}
		if s.elements.Size() > maxParsedArray {
			return errArrayTooLarge
		}
	}
	v.AppendArray(&s.elements, 0, n)
	return nil
}

func formatArray(dst []byte, t types.Type, array []byte, zone *time.Location) []byte {
	s := borrowScratch(t, array)
	defer s.release()
	dst = append(dst, '{')
	for i := range s.elements.Len() {
		if i > 0 {
			dst = append(dst, ',')
		}
		if s.elements.IsNull(i) {
			dst = append(dst, "NULL"...)
		} else {
			dst = types.QuoteElement(s.elements.FormatText(dst, i, zone), len(dst))
		}
	}
	return append(dst, '}')
}

// appendVectorText reads an int2vector or oidvector, which is numbers between spaces.
func (v *Vector) appendVectorText(text []byte) error {
	data, element := v.Data, v.Type.Kind.AsArray().Element().Type()
	for word := range bytes.FieldsSeq(text) {
		n, err := parseInt(word, element, nil)
		if err != nil {
			return err
		}
		data = EncodeInt(data, n)
	}
	v.Data = data
	v.EndBytes()
	return nil
}

func formatVector(dst, vector []byte) []byte {
	for len(vector) > 0 {
		var n int64
		n, vector = decodeInt(vector)
		if dst = strconv.AppendInt(dst, n, 10); len(vector) > 0 {
			dst = append(dst, ' ')
		}
	}
	return dst
}

// CompareArrays orders arrays by their first elements that differ, with NULL
// after every value, and then by length.
func CompareArrays(t types.Type, a, b []byte) int {
	if !t.Kind.HasVariants() {
		return bytes.Compare(a, b) // the encoding of such elements sorts as they do
	}
	s := borrowScratch(t, a)
	defer s.release()
	both := &s.elements
	aLen := both.Len()
	AppendElements(both, b)
	bLen := both.Len() - aLen
	for i := range min(aLen, bLen) {
		order := compareBools(both.IsNull(i), both.IsNull(aLen+i))
		if order == 0 && !both.IsNull(i) {
			order = Compare(both, i, both, aLen+i)
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Compare(aLen, bLen)
}

func encodeCanonicalArray(dst []byte, t types.Type, array []byte) []byte {
	s := borrowScratch(t, array)
	defer s.release()
	s.key = s.key[:0]
	one := [...]*Vector{&s.elements}
	for i := range s.elements.Len() {
		s.key = EncodeKey(s.key, one[:], i)
	}
	return encodeBytes(dst, s.key)
}

// StartsWithNull reports whether the first element of an array is NULL.
func StartsWithNull(array []byte) bool { return len(array) > 0 && array[0] == tagNull }
