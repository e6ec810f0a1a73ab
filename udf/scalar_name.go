package udf

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// encodings are PostgreSQL's, by number. Headwater itself speaks only UTF8.
var encodings = strings.Fields(`SQL_ASCII EUC_JP EUC_CN EUC_KR EUC_TW EUC_JIS_2004 UTF8 MULE_INTERNAL
	LATIN1 LATIN2 LATIN3 LATIN4 LATIN5 LATIN6 LATIN7 LATIN8 LATIN9 LATIN10 WIN1256 WIN1258 WIN866 WIN874 KOI8R
	WIN1251 WIN1252 ISO_8859_5 ISO_8859_6 ISO_8859_7 ISO_8859_8 WIN1250 WIN1253 WIN1254 WIN1255 WIN1257 KOI8U
	SJIS BIG5 GBK UHC GB18030 JOHAB SHIFT_JIS_2004`)

func init() {
	builtin("parse_ident", kindList{types.Text}, types.Text.Array(), perRowWithState(parseIdentifiers))
	builtin("parse_ident", kindList{types.Text, types.Bool}, types.Text.Array(), perRowWithState(parseIdentifiers))

	builtin("pg_encoding_to_char", kindList{types.Int4}, types.Name, perRow(func(r *kernelRow) error {
		if n := r.int(0); n >= 0 && n < int64(len(encodings)) {
			r.out.Data = append(r.out.Data, encodings[n]...)
		}
		return r.putAppended(r.out.Data)
	}))
	builtin("pg_char_to_encoding", kindList{types.Name}, types.Int4, perRow(func(r *kernelRow) error {
		sought := encodingKey(string(r.bytes(0)))
		return r.putInt(int64(slices.IndexFunc(encodings, func(name string) bool { return encodingKey(name) == sought })), nil)
	}))
}

var encodingSpellings = strings.NewReplacer("-", "", "_", "", " ", "", "UNICODE", "UTF8", "WINDOWS", "WIN")

// encodingKey is the same for the usual spellings of an encoding's name.
func encodingKey(name string) string { return encodingSpellings.Replace(strings.ToUpper(name)) }

// parseIdentifiers splits a qualified name. Unless a second argument is false, nothing may follow it.
func parseIdentifiers() rowFunc {
	name := column.NewVector(types.Text.Type())
	return func(r *kernelRow) error {
		strict := len(r.args) == 1 || r.args[1].Bools[r.i]
		for rest, more := r.bytes(0), true; more; {
			name.Reset()
			if name.Data, rest = cutIdentifier(name.Data, bytes.TrimLeft(rest, " \t\n\r\f")); len(name.Data) > 0 {
				rest, more = bytes.CutPrefix(bytes.TrimLeft(rest, " \t\n\r\f"), []byte("."))
			}
			if len(name.Data) == 0 || !more && strict && len(rest) > 0 {
				return sqlerr.Invalid(`string is not a valid identifier: "%.256s"`, r.bytes(0))
			}
			name.EndBytes()
			r.out.AppendElement(name, 0)
		}
		return r.endArray()
	}
}

// cutIdentifier appends the identifier that starts text to an empty dst, and returns
// what follows. It appends nothing if there is none.
func cutIdentifier(dst, text []byte) (name, rest []byte) {
	if rest, quoted := bytes.CutPrefix(text, []byte(`"`)); quoted {
		for {
			part, after, closed := bytes.Cut(rest, []byte(`"`))
			if !closed {
				return dst[:0], text
			}
			dst = append(dst, part...)
			if rest, quoted = bytes.CutPrefix(after, []byte(`"`)); !quoted {
				return dst, rest
			}
			dst = append(dst, '"')
		}
	}
	for i, c := range text {
		switch {
		case c-'A' < 26:
			dst = append(dst, c-'A'+'a')
		case c-'a' < 26, c == '_', c >= utf8.RuneSelf, i > 0 && (c == '$' || isASCIIDigit(c)):
			dst = append(dst, c)
		default:
			return dst, text[i:]
		}
	}
	return dst, nil
}
