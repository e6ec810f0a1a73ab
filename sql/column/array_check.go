package column

import (
	"bytes"

	"github.com/headwater-sql/headwater/sql/types"
)

// DecodableArray reports whether AppendElements can read bytes that came from
// outside as an array of the given elements. It does not check their ranges.
func DecodableArray(element types.Kind, array []byte) bool {
	layout := element.Layout()
	for len(array) > 0 {
		size := 0
		switch tag := int(array[0]); {
		case tag == tagNull:
			size = 1
		case layout == types.FloatLayout && tag == tagFloat:
			size = 9
		case layout == types.BytesLayout && tag == tagBytes:
			size = escapedSize(array)
		case (layout == types.IntLayout || layout == types.BoolLayout) && tagMinusOne-8 <= tag && tag <= tagZero+8:
			size = 1 + max(tag-tagZero, tagMinusOne-tag)
		}
		if size == 0 || size > len(array) {
			return false
		}
		array = array[size:]
	}
	return true
}

// escapedSize returns the length of the byte string that starts src, with its
// tag and its end, or 0 if it is malformed.
func escapedSize(src []byte) int {
	end := bytes.Index(src, []byte{0, 1})
	if end < 0 || bytes.Count(src[:end], []byte{0}) != bytes.Count(src[:end], []byte{0, 0xff}) {
		return 0
	}
	return end + 2
}
