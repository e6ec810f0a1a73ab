package state

import "encoding/binary"

// AppendSized appends a byte string after its length, as a uvarint.
func AppendSized(dst, s []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// CutSized undoes AppendSized. It reports false if src is too short.
func CutSized(src []byte) (s, rest []byte, ok bool) {
	length, n := binary.Uvarint(src)
	if n <= 0 || length > uint64(len(src)-n) {
		return nil, nil, false
	}
	return src[n : n+int(length)], src[n+int(length):], true
}
