package format

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/types"
)

// noColumn is the index of a name that no column has.
const noColumn = -1

// nameIndex finds columns by name, ignoring case unless that tells two apart.
type nameIndex struct {
	exact, folded map[string]int
	buf           []byte
}

func newNameIndex(fields []types.Field) *nameIndex {
	x := &nameIndex{exact: map[string]int{}, folded: map[string]int{}}
	for i := len(fields) - 1; i >= 0; i-- {
		x.exact[fields[i].Name] = i
		x.folded[string(appendFolded(nil, []byte(fields[i].Name)))] = i
	}
	return x
}

// find returns the column with the given name, and whether its case is the same.
func (x *nameIndex) find(name []byte) (column int, exact bool) {
	if i, ok := x.exact[string(name)]; ok {
		return i, true
	}
	x.buf = appendFolded(x.buf[:0], name)
	if i, ok := x.folded[string(x.buf)]; ok {
		return i, false
	}
	return noColumn, false
}

func appendFolded(dst, name []byte) []byte {
	for len(name) > 0 {
		r, size := utf8.DecodeRune(name)
		dst, name = utf8.AppendRune(dst, unicode.ToLower(unicode.ToUpper(r))), name[size:]
	}
	return dst
}

func joinNames(fields []types.Field) string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return strings.Join(names, ", ")
}
