package udf

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

var (
	errFormatUnterminated = sqlerr.Invalid("unterminated format() type specifier").
				WithHint(`For a single "%%" use "%%%%".`)
	errFormatArguments = sqlerr.Invalid("too few arguments for format()")
	errFormatZero      = sqlerr.Invalid("format specifies argument 0, but arguments are numbered from 1")
	errFormatWidth     = sqlerr.Invalid(`width argument position must be ended by "$"`)
	errFormatNumber    = sqlerr.New(sqlerr.NumericOutOfRange, "number is out of range")
	errNullIdentifier  = sqlerr.New(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
)

func init() {
	const text = types.Text
	format := perRowWithNulls(func() rowFunc { return new(formatter).format })
	builtin("format", kindList{text}, text, format)
	RegisterScalar(Scalar{Name: "format", Args: kindList{text, types.Unknown}, Variadic: true, Result: text, New: format})

	builtin("quote_ident", kindList{text}, text, perRow(func(r *kernelRow) error { return r.putBuilt(appendIdentifier(r.out.Data, r.bytes(0))) }))
	quote := func() rowFunc {
		var value []byte
		return func(r *kernelRow) error {
			if r.hasNull() {
				return r.putAppended(append(r.out.Data, "NULL"...))
			}
			value = r.appendAsText(value[:0], 0)
			return r.putBuilt(appendLiteral(r.out.Data, value))
		}
	}
	for _, k := range (kindList{text, types.Unknown}) {
		builtin("quote_literal", kindList{k}, text, perRowWithState(quote))
		builtin("quote_nullable", kindList{k}, text, perRowWithNulls(quote))
	}
}

// quotedKeywords are the keywords that cannot be a name everywhere, in order.
var quotedKeywords = strings.Fields(`all analyse analyze and any array as asc asymmetric authorization between bigint binary bit
	boolean both case cast char character check coalesce collate collation column concurrently constraint create cross
	current_catalog current_date current_role current_schema current_time current_timestamp current_user dec decimal default
	deferrable desc distinct do else end except exists extract false fetch float for foreign freeze from full grant greatest
	group grouping having ilike in initially inner inout int integer intersect interval into is isnull join lateral leading
	least left like limit localtime localtimestamp national natural nchar none normalize not notnull null nullif numeric offset
	on only or order out outer overlaps overlay placing position precision primary real references returning right row select
	session_user setof similar smallint some substring symmetric table tablesample then time timestamp to trailing treat trim
	true union unique user using values varchar variadic verbose when where window with xmlattributes xmlconcat xmlelement
	xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable`)

func appendIdentifier(dst, name []byte) []byte {
	plain := len(name) > 0 && !isASCIIDigit(name[0]) &&
		!slices.ContainsFunc(name, func(c byte) bool { return c != '_' && !isASCIIDigit(c) && (c < 'a' || c > 'z') })
	if _, keyword := slices.BinarySearch(quotedKeywords, string(name)); plain && !keyword {
		return append(dst, name...)
	}
	return appendInQuotes(dst, name, `"`)
}

func appendLiteral(dst, text []byte) []byte {
	if bytes.IndexByte(text, '\\') >= 0 {
		dst = append(dst, 'E')
	}
	return appendInQuotes(dst, text, `'\`)
}

// appendInQuotes doubles the special characters, of which the first is the quote.
func appendInQuotes(dst, text []byte, special string) []byte {
	dst = append(dst, special[0])
	for _, c := range text {
		if dst = append(dst, c); strings.IndexByte(special, c) >= 0 {
			dst = append(dst, c)
		}
	}
	return append(dst, special[0])
}

// formatter is the state of the function format.
type formatter struct {
	*kernelRow
	rest          []byte
	lastArg       int
	value, quoted []byte
}

func (f *formatter) format(r *kernelRow) error {
	if r.args[0].IsNull(r.i) {
		return r.putNoValue()
	}
	f.kernelRow, f.rest, f.lastArg = r, r.bytes(0), 0
	for {
		plain, rest, found := bytes.Cut(f.rest, []byte("%"))
		switch r.out.Data, f.rest = append(r.out.Data, plain...), rest; {
		case !found:
			return r.putBuilt(r.out.Data)
		case f.accept('%'):
			r.out.Data = append(r.out.Data, '%')
		default:
			if err := f.specifier(); err != nil {
				return err
			}
		}
	}
}

func (f *formatter) accept(c byte) bool {
	if len(f.rest) == 0 || f.rest[0] != c {
		return false
	}
	f.rest = f.rest[1:]
	return true
}

// number reads digits, and returns -1 if there are none. Something must follow.
func (f *formatter) number() (int64, error) {
	n := int64(-1)
	for ; len(f.rest) > 0 && isASCIIDigit(f.rest[0]); f.rest = f.rest[1:] {
		if n = max(n, 0)*10 + int64(f.rest[0]-'0'); n > math.MaxInt32 {
			return 0, errFormatNumber
		}
	}
	if len(f.rest) == 0 {
		return 0, errFormatUnterminated
	}
	return n, nil
}

// formatSpecifier is %[position$][-][width]verb. What is left out is -1.
type formatSpecifier struct {
	position, width, widthPosition int64
	left, widthFromArg             bool
	verb                           rune
}

func (f *formatter) readSpecifier() (s formatSpecifier, err error) {
	if s.width, err = f.number(); err != nil {
		return s, err
	}
	if s.position = -1; s.width < 0 || f.accept('$') {
		if s.position = s.width; s.position == 0 {
			return s, errFormatZero
		}
		for f.accept('-') {
			s.left = true
		}
		s.widthFromArg = f.accept('*')
		if s.width, err = f.number(); err != nil {
			return s, err
		}
	}
	if s.widthFromArg {
		switch s.widthPosition, s.width = s.width, -1; {
		case s.widthPosition >= 0 && !f.accept('$'):
			return s, errFormatWidth
		case s.widthPosition == 0:
			return s, errFormatZero
		case len(f.rest) == 0:
			return s, errFormatUnterminated
		}
	}
	if s.verb, _ = utf8.DecodeRune(f.rest); !strings.ContainsRune("sIL", s.verb) {
		return s, sqlerr.Invalid(`unrecognized format() type specifier "%c"`, s.verb)
	}
	f.rest = f.rest[1:]
	return s, nil
}

// argument puts the text of an argument, or of the next one, in f.value.
func (f *formatter) argument(position int64) (null bool, err error) {
	if position < 0 {
		position = int64(f.lastArg) + 1
	}
	if position >= int64(len(f.args)) {
		return false, errFormatArguments
	}
	f.lastArg, f.value = int(position), f.value[:0]
	if null = f.args[position].IsNull(f.i); !null {
		f.value = f.args[position].FormatText(f.value, f.i, f.Zone)
	}
	return null, nil
}

func (f *formatter) specifier() error {
	s, err := f.readSpecifier()
	if err != nil {
		return err
	}
	if s.widthFromArg {
		null, err := f.argument(s.widthPosition)
		if err == nil && !null {
			s.width, err = types.ParseInt(f.value, types.Int4)
			s.width, s.left = max(s.width, -s.width), s.left || s.width < 0
		}
		if err != nil {
			return err
		}
	}
	switch null, err := f.argument(s.position); {
	case err != nil:
		return err
	case s.verb == 's':
		f.quoted = append(f.quoted[:0], f.value...)
	case s.verb == 'I' && null:
		return errNullIdentifier
	case s.verb == 'I':
		f.quoted = appendIdentifier(f.quoted[:0], f.value)
	case null:
		f.quoted = append(f.quoted[:0], "NULL"...)
	default:
		f.quoted = appendLiteral(f.quoted[:0], f.value)
	}
	padding := max(s.width-countChars(f.quoted), 0)
	if err := checkRoom(f.out, padding+int64(len(f.quoted))); err != nil {
		return err
	}
	if s.left {
		f.out.Data = appendRepeated(append(f.out.Data, f.quoted...), ' ', int(padding))
	} else {
		f.out.Data = append(appendRepeated(f.out.Data, ' ', int(padding)), f.quoted...)
	}
	return nil
}
