package udf

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	const text, bytea = types.Text, types.Bytea
	for _, k := range (kindList{text, bytea}) {
		builtin("md5", kindList{k}, text, perRow(func(r *kernelRow) error {
			sum := md5.Sum(r.bytes(0))
			return r.putAppended(hex.AppendEncode(r.out.Data, sum[:]))
		}))
	}
	builtin("sha256", kindList{bytea}, bytea, perRow(func(r *kernelRow) error {
		sum := sha256.Sum256(r.bytes(0))
		return r.putBytes(sum[:], nil)
	}))
	builtin("encode", kindList{bytea, text}, text, withByteFormat(func(f byteFormat, r *kernelRow) error {
		return r.putBuilt(f.encode(r.out.Data, r.bytes(0)))
	}))
	builtin("decode", kindList{text, text}, bytea, withByteFormat(func(f byteFormat, r *kernelRow) error {
		data, err := f.decode(r.out.Data, r.bytes(0))
		if err != nil {
			return err
		}
		return r.putAppended(data)
	}))
	builtin("convert_from", kindList{bytea, text}, text, perRowWithState(convertUTF8))
	builtin("convert_to", kindList{text, text}, bytea, perRowWithState(convertUTF8))
}

// byteFormat is a way to write bytes as text. Both functions append.
type byteFormat struct {
	encode func(dst, value []byte) []byte
	decode func(dst, text []byte) ([]byte, error)
}

var byteFormats = map[string]byteFormat{
	"hex":    {hex.AppendEncode, decodeHex},
	"base64": {encodeBase64, decodeBase64},
	"escape": {encodeEscaped, decodeEscaped},
}

func withByteFormat(f func(byteFormat, *kernelRow) error) func() Kernel {
	return perRowWithState(func() rowFunc {
		named := preparedArg[byteFormat]{prepare: func(name []byte) (byteFormat, error) {
			format, ok := byteFormats[strings.ToLower(string(name))]
			if !ok {
				return format, sqlerr.Invalid(`unrecognized encoding: "%s"`, name)
			}
			return format, nil
		}}
		return func(r *kernelRow) error {
			format, err := named.get(r, 1)
			if err != nil {
				return err
			}
			return f(format, r)
		}
	})
}

const encodingSpace = " \t\r\n"

func decodeHex(dst, text []byte) ([]byte, error) {
	for text = bytes.TrimLeft(text, encodingSpace); len(text) > 0; text = bytes.TrimLeft(text[2:], encodingSpace) {
		for i := range 2 {
			if i == len(text) {
				return dst, sqlerr.Invalid("invalid hexadecimal data: odd number of digits")
			}
			if c, _ := utf8.DecodeRune(text[i:]); !strings.ContainsRune("0123456789abcdefABCDEF", c) {
				return dst, sqlerr.Invalid(`invalid hexadecimal digit: "%c"`, c)
			}
		}
		dst, _ = hex.AppendDecode(dst, text[:2]) // checked above
	}
	return dst, nil
}

// encodeBase64 ends each full line of 76 characters.
func encodeBase64(dst, value []byte) []byte {
	const bytesPerLine = 76 / 4 * 3
	for ; len(value) >= bytesPerLine; value = value[bytesPerLine:] {
		dst = append(base64.StdEncoding.AppendEncode(dst, value[:bytesPerLine]), '\n')
	}
	return base64.StdEncoding.AppendEncode(dst, value)
}

func decodeBase64(dst, text []byte) ([]byte, error) {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	var bits, symbols, padding int
	for _, c := range string(text) {
		digit := strings.IndexRune(alphabet, c)
		switch {
		case strings.ContainsRune(encodingSpace, c):
			continue
		case c == '=' && padding == 0 && symbols < 2:
			return dst, sqlerr.Invalid(`unexpected "=" while decoding base64 sequence`)
		case c == '=' && padding == 0:
			padding = 4 - symbols
		case c != '=' && digit < 0:
			return dst, sqlerr.Invalid(`invalid symbol "%c" found while decoding base64 sequence`, c)
		}
		if bits, symbols = bits<<6|max(digit, 0), symbols+1; symbols == 4 {
			dst = append(dst, byte(bits>>16), byte(bits>>8), byte(bits))
			dst, bits, symbols = dst[:len(dst)-padding], 0, 0
		}
	}
	if symbols != 0 {
		return dst, sqlerr.Invalid("invalid base64 end sequence")
	}
	return dst, nil
}

func encodeEscaped(dst, value []byte) []byte {
	for _, c := range value {
		switch {
		case c == 0 || c >= utf8.RuneSelf:
			dst = append(dst, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		case c == '\\':
			dst = append(dst, c, c)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

func decodeEscaped(dst, text []byte) ([]byte, error) {
	if bytes.HasPrefix(text, []byte(`\x`)) { // which the input of bytea would take for hex
		return dst, sqlerr.New(sqlerr.InvalidText, "invalid input syntax for type bytea")
	}
	return types.ParseBytea(dst, text)
}

func convertUTF8() rowFunc {
	isUTF8 := preparedArg[bool]{prepare: func(name []byte) (bool, error) {
		plain := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(string(name)))
		return plain == "utf8" || plain == "unicode", nil
	}}
	return func(r *kernelRow) error {
		if ok, _ := isUTF8.get(r, 1); !ok {
			return sqlerr.Unsupported(fmt.Sprintf("encoding %.40q", r.bytes(1)), "Use UTF8.")
		}
		return r.putBytes(r.bytes(0), types.CheckText(r.bytes(0)))
	}
}
