package types

import (
	"encoding/hex"
	"strings"
)

// UUIDSize is the length of a UUID in bytes.
const UUIDSize = 16

// ParseUUID appends the bytes that 32 hexadecimal digits spell. They may stand
// in braces, and a hyphen may follow any group of four but the last. On error it
// returns dst at its old length.
func ParseUUID(dst, text []byte) ([]byte, error) {
	s := scanner{text}
	braced := s.accept('{')
	var id [UUIDSize]byte
	for i := range 2 * UUIDSize {
		if i > 0 && i%4 == 0 {
			s.accept('-')
		}
		nibble := strings.IndexByte("0123456789abcdef", toLower(s.peek()))
		if nibble < 0 {
			return dst, errSyntax(UUID, text)
		}
		id[i/2], s.rest = id[i/2]<<4|byte(nibble), s.rest[1:]
	}
	if braced && !s.accept('}') || !s.done() {
		return dst, errSyntax(UUID, text)
	}
	return append(dst, id[:]...), nil
}

// AppendUUID appends a UUID in its standard form.
func AppendUUID(dst, id []byte) []byte {
	for i := range id {
		if i == 4 || i == 6 || i == 8 || i == 10 {
			dst = append(dst, '-')
		}
		dst = hex.AppendEncode(dst, id[i:i+1])
	}
	return dst
}
