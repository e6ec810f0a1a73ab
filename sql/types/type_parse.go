package types

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// typeSyntax captures a name, two modifiers, a zone clause and the mark of an array.
var typeSyntax = regexp.MustCompile(`^(?:pg_catalog ?\. ?)?("\w+"|\w+(?: precision| varying| (?:year|month|day|hour|minute|second)(?: to \w+)?)?) ?` +
	`(?:\( ?(-?\d{1,9}) ?(?:, ?(-?\d{1,9}) ?)?\))? ?(with(?:out)? time zone)? ?((?:\[ ?\d* ?\] ?)+|array(?: ?\[ ?\d+ ?\])?)?$`)

// kindAliases are the names that SQL has and pg_type has not.
var kindAliases = map[string]Kind{
	"boolean": Bool, "smallint": Int2, "int": Int4, "integer": Int4, "bigint": Int8,
	"real": Float4, "float": Float8, "double precision": Float8, "decimal": Numeric, "dec": Numeric,
	"character varying": Varchar, "char varying": Varchar, "character": Bpchar, "char": Bpchar,
	"time without time zone": Time, "time with time zone": Timetz, "timestamp without time zone": Timestamp, "timestamp with time zone": Timestamptz,
}

// ParseType reads a type as SQL names it, such as numeric(5,2) or integer[].
func ParseType(text string) (Type, error) {
	parts := typeSyntax.FindStringSubmatch(strings.Join(strings.Fields(strings.ToLower(text)), " "))
	if parts == nil {
		return Type{}, sqlerr.New(sqlerr.SyntaxError, `invalid type name "%s"`, excerpt([]byte(text)))
	}
	name := strings.TrimSpace(parts[1] + " " + parts[4])
	k, ok := kindAliases[name]
	var numbers []int32
	for mask, fields := range spanRanges {
		if name == "interval"+fields.words && (mask != allFields || parts[2] != "") {
			k, ok, numbers = Interval, true, []int32{mask}
		}
	}
	if !ok {
		k, _ = KindByName(strings.Trim(name, `"`))
	}
	if parts[5] != "" {
		k = k.Array()
	}
	if k == Unknown {
		return Type{}, sqlerr.New(sqlerr.UndefinedObject, `type "%s" does not exist`, excerpt([]byte(text)))
	}
	if parts[2] == "" && (name == "char" || name == "character") {
		parts[2] = "1"
	}
	for _, digits := range parts[2:4] {
		if n, err := strconv.ParseInt(digits, 10, 32); err == nil { // nine digits fit
			numbers = append(numbers, int32(n))
		}
	}
	if name == "float" && len(numbers) == 1 {
		return floatOfBits(Type{Kind: k, Precision: numbers[0]})
	}
	return k.Limit(numbers...)
}

// floatOfBits returns the type that float(p) stands for.
func floatOfBits(t Type) (Type, error) {
	switch {
	case t.Precision < 1 || t.Precision > 53:
		return Type{}, sqlerr.Invalid("precision for type float must be between 1 and 53 bits")
	case t.Precision > 24:
		return t.Kind.Type(), nil
	case t.Kind.IsArray():
		return Float4.Array().Type(), nil
	default:
		return Float4.Type(), nil
	}
}
