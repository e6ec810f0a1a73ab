package udf

import (
	"slices"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// splitWords is splitSamples for lists whose items hold bars. ¶ is a newline.
func splitWords(list string) []string {
	return strings.Split(strings.NewReplacer("\n\t\t", "", "¶", "\n").Replace(list), "·")
}

var (
	regexTextSamples = splitWords(`·a·abc·abcabc·ABC·aab·a b  c·abc01234xyz·a¶b¶·foo.bar@x.org·k=v; id=7 ;z·<a><b>·a,b,,c·a]-\b{·héllo É·foobar`)
	regexSamples     = splitWords(`·a·b*·^a·c$·^·$·^.*$·.·a.b·a|ab|abc·(a)(x)?(b)·(a|b)+·(?:ab)+c·[^a]+·[a-c]{2}·a{1,2}·a{2,}?·a{,2}·\d+·\D\d·\s+·\s*·\w+·\W·[\w.]+@(\w+)·
		[\D]+·[^\W\d]·[[:alpha:]]+·[[:upper:][:digit:]]·[[:punct:]]·[]a]·[a-]·[\]\\]·\.·\x61·\u00e9·\n·\Aa·c\Z·é·(?i)B·(?n)^b$·(?x) a b # c·***=.·***:a+·a(?#b)b·
		<.*?>·<(.+?)>·(.*?)(\d+)(.*)·(.*)(\d+?)(.*)·^(.*?)(,|$)·(\w+?)=(.*?)\s*;·a.*?·.*?b+·(a+?)(b|bc)·a??·(.*?)$·
		(·)·[a·*a·a**·^*·a{2,1}·a{256}·a{1·\·\q·[b-a]·[a-c-e]·[[:foo:]]·(?z)a`)
	regexFlagSamples = splitWords(`·····i·g·g·gi·n·p·w·x·q·ic·z`)
	similarSamples   = splitWords(`·%·a%·_b_·%(b|d)%·[a-c]+·[%_]%·[^a]%·a{2}b·a.c·a\%·%#"o_b#"%·%#"b%#"c%·#"a%·%\"[0-9]+\"%·#"#"#"·^a$·[[:alpha:]]*`)
	jsonPathSamples  = splitWords(`{}·{a}·{b}·{z}·{0}·{1}·{-1}·{5}·{-5}·{a,b}·{a,z}·{a,b,1}·{a,b,1,a}·{a,b,-9}·{ab,0}·{0,a}·{0,1}·{z,z}·{a,NULL}·{NULL}·{a,c,ab}·{" 1"}`)
	formatSamples    = splitWords(`·a·%s·%s and %L·%I.%I·%%·%·%2$s %1$s %s·%5s|%-5s|·%*s|·%-*2$s|·%1$*1$s·%3$s·%0$s·%d·%1·%*1s·%1$·%99999999999s·é%3L`)
	encodedSamples   = splitWords(`·00ff·DE AD·0·zz·YWJj·YQ==·YWI=·YQ·Y=·YW¶Jj·a\\b·\001·\·\x00·é`)

	timeTemplateSamples = splitWords(`·YYYY-MM-DD HH24:MI:SS.US·FMDay, FMDDth FMMonth YYYY·Day Month|DAY MONTH|day month·Dy DY dy Mon MON mon·HH12:MI AM pm a.m. P.M.·
		HH FMHH FMMI FMSS MS FF1 FF3 FF6 SSSS FMMS·Y,YYY YYY YY Y FMYY CC BC ad B.C.·IYYY-IW-ID IDDD IYY IY I·DDD D W WW Q J·RM rm FMRM·TZ tz OF FMOF TZH:TZM·
		yyyy-mm-dd"T"hh24:mi:ss·"Year \"x\"" YYYY \" \x é·DDTH MMth YYYYth·TMMonth TMDay TMMon·Hello World·FXDD DDSP`)
	spanTemplateSamples = splitWords(`·HH24:MI:SS·YYYY-MM-DD HH12 AM·FMHH24 FMMI MS US SSSS·YY Y·DD "days"·Mon·TZ`)
	numberTemplates     = splitWords(`·9·999·0·000·0999·9099·999.99·990.99·000.00·.99·9.·FM999·FM000·FM999.99·FM990.00·FM999.09·FM0.999·FM.99·FM9.·9,999,999.99·FM9G999G990D00·0,000·
		S999.9·999.9S·FMS990·999S·999MI·MI999·FM999.9MI·SG999·$999.99·990%·"n="99 "x"·99999999999999999999.99999·9.9.9·fm99d9`)
	numberSamples = splitWords(`0·1·-1·0.5·-0.5·0.04·-0.004·12·-12.345·99.999·100·1234.5·-1234567.891·0.1·1e12·123456`)

	scanTemplateSamples = splitWords(`·YYYY-MM-DD·YYYYMMDD·DD/MM/YYYY·MM/DD/YY·DD Mon YYYY·Month DDth, YYYY·YYYY-MM-DD HH24:MI:SS·YYYY-MM-DD HH:MI:SS.MS·
		YYYY-MM-DD"T"HH24:MI:SS.USTZH:TZM·YYYY-MM-DD HH24:MI:SS.FF2 TZH·YYYY-MM-DD HH12:MI AM·Dy, DD Mon YYYY·YYYY DDD·YYYY-MM-DD BC·YYYYMMDDHH24MISS·YYYY MM MM·HH24:MI`)
	scannedSamples = splitWords(`·2024-02-29·2023-02-29·20240131·2024131·31/12/1999·12/31/99·1/2/03·05 Dec 2000·5 dec 2000·March 3rd, 2021·2024-03-10 02:30:00·2024-11-03 01:30:59.25·
		2024-01-02 13:04:05.678·2024-01-02T03:04:05.123456-05:30·2024-01-02 03:04:05.999 -08·2024-01-02 12:04 am·2024-01-02 3:04 PM·Tue, 02 Jan 2024·2024 366·
		0044-03-15 BC·20240102030405·  2024  /  1 - 2·2024·2024-13-01·23:59·abc·99999999999`)
)

// vocabulary is argumentChoices for the functions of JSON, patterns and formats.
func vocabulary(s *Scalar, i int) []string {
	k, isRegex := s.Args[i], isRegexFunction(s)
	switch {
	case s.Args[0] == types.JSON || s.Args[0] == types.JSONB:
		return map[types.Kind][]string{
			types.Text: splitSamples("a|a|b|ab|0|1|-1|z|"), types.Int4: splitSamples("0|1|2|-1|-2|9|-9"), types.Text.Array(): jsonPathSamples,
		}[k]
	case s.Name == "similar_to_escape":
		return [][]string{similarSamples, splitSamples(`#|#|\||ab`)}[i]
	case isRegex && s.Name == "substring" && len(s.Args) == 3:
		return [][]string{regexTextSamples, similarSamples, splitSamples(`#|#|\|`)}[i]
	case isRegex && i < 2:
		return [][]string{regexTextSamples, regexSamples}[i]
	case isRegex && k == types.Int4:
		return splitSamples("0|1|1|1|1|2|2|3|4|40")
	case s.Name == "regexp_replace" && i == 2:
		return splitSamples(`|X|<\&>|\2\1|\\1|\q\|$1`)
	case isRegex:
		return regexFlagSamples
	case s.Name == "format" && i == 0:
		return slices.DeleteFunc(slices.Clone(formatSamples), func(f string) bool { return strings.Contains(f, "*") }) // any integer is too wide
	case s.Name == "decode" && i == 0:
		return encodedSamples
	case (s.Name == "encode" || s.Name == "decode") && i == 1:
		return splitSamples("hex|base64|escape|HEX|rot13")
	case (s.Name == "lpad" || s.Name == "rpad") && i == 1:
		return splitSamples("-1|0|1|2|5|8|2147483647")
	case s.Name == "overlay" && k == types.Int4, s.Result == types.Bytea && k == types.Int4:
		return splitSamples("-1|0|1|1|2|3|9|2147483647")
	case s.Name == "chr":
		return splitSamples("-1|0|65|233|55296|128512|1114112")
	case s.Name == "width_bucket" && k == types.Numeric: // PostgreSQL rounds a quotient that is close to a bound
		return append(splitSamples("NaN|inf|-inf"), numberSamples...)
	case s.Name == "width_bucket" && i == 3:
		return splitSamples("0|1|5|10|1000")
	case s.Name == "to_char" && s.Args[0].IsNumber():
		return [][]string{numberSamples, numberTemplates}[i]
	case s.Name == "to_char" && i == 1:
		return either(s.Args[0] == types.Interval, spanTemplateSamples, timeTemplateSamples)
	case (s.Name == "to_date" || s.Name == "to_timestamp") && k == types.Text:
		return [][]string{scannedSamples, scanTemplateSamples}[i]
	case s.Name == "make_interval":
		return splitSamples("0|1|-1|13|100000|1.5|-0.0000015|NaN")
	case s.Name == "make_date", strings.HasPrefix(s.Name, "make_timestamp"):
		return [][]string{
			splitSamples("2024|2024|1999|-44|0"), splitSamples("1|2|3|11|12|13"), splitSamples("1|3|10|29|31"), splitSamples("0|1|2|23|24"),
			splitSamples("0|0|30|59|60"), splitSamples("0|0|1.5|59.9999999|60|61"), splitSamples("UTC|europe/berlin|pst|+05:30|-3|2|Nowhere"),
		}[i]
	default:
		return nil
	}
}

func isRegexFunction(s *Scalar) bool {
	return len(s.Args) > 1 && s.Args[1] == types.Text &&
		(strings.HasPrefix(s.Name, "regexp_") || slices.Contains([]string{"~", "~*", "!~", "!~*", "substring"}, s.Name))
}

// testVocabularies tries every pair from two vocabularies, where random rows would miss most.
func (o *scalarOracle) testVocabularies(t *testing.T) {
	const text = types.Text
	jsonValues := slices.DeleteFunc(slices.Clone(jsonValueSamples), func(s string) bool { return types.CheckJSON([]byte(s)) != nil })
	collation := either(o.unicodeCollation == "", "", ` COLLATE "`+o.unicodeCollation+`"`)
	texts := slices.DeleteFunc(slices.Clone(regexTextSamples), func(s string) bool { return collation == "" && strings.Contains(s, "é") })
	type pairs struct {
		name        string
		args        kindList
		left, right []string
		more        []string
	}
	all := []pairs{
		{"regexp_match", kindList{text, text}, texts, regexSamples, nil},
		{"regexp_replace", kindList{text, text, text, text}, texts, regexSamples, []string{`<\&>`, "g"}},
		{"regexp_split_to_array", kindList{text, text, text}, texts, regexSamples, []string{"in"}},
		{"regexp_count", kindList{text, text}, regexTextSamples[:12], splitWords(`\y·\Y·\ya\w*\y·\mb·c\M·\m\w+\M`), nil},
		{"substring", kindList{text, text, text}, texts, similarSamples, []string{"#"}},
		{"jsonb_contains", kindList{types.JSONB, types.JSONB}, jsonValues, jsonValues, nil},
		{"jsonb_set", kindList{types.JSONB, text.Array(), types.JSONB}, jsonValues, jsonPathSamples, []string{"[7]"}},
		{"jsonb_delete_path", kindList{types.JSONB, text.Array()}, jsonValues, jsonPathSamples, nil},
		{"to_timestamp", kindList{text, text}, scannedSamples, scanTemplateSamples, nil},
		{"to_char", kindList{types.Numeric, text}, numberSamples, numberTemplates, nil},
		{"to_char", kindList{types.Float4, text}, numberSamples, numberTemplates, nil},
		{"format", kindList{text, types.Unknown}, formatSamples, splitSamples("4|-4|x|NULL"), []string{"3"}},
		{"quote_ident", kindList{text}, o.query(t, "SELECT word FROM pg_get_keywords()"), []string{""}, nil},
	}
	operators := map[string]string{"jsonb_contains": "@>", "jsonb_delete_path": "#-"}
	for _, p := range all {
		values := make([][]string, 2+len(p.more))
		for _, left := range p.left {
			for _, right := range p.right {
				for i, value := range append([]string{left, right}, p.more...) {
					values[i] = append(values[i], value)
				}
			}
		}
		args := make([]*column.Vector, len(p.args), len(values))
		if p.name == "format" {
			args = args[:len(values)]
		}
		for i := range args {
			k := p.args[min(i, len(p.args)-1)]
			args[i] = columnOfTexts(t, either(k == types.Unknown, text, k), values[i]...)
		}
		s := FindScalar(either(operators[p.name] == "", p.name, operators[p.name]), p.args)
		o.check(t, s.Name, s.New(), args, s.Result.Type(), func(literals []string) string {
			literals[0] += either(isRegexFunction(s), collation, "")
			return "pg_catalog." + p.name + "(" + strings.Join(literals, ", ") + ")"
		})
	}
}

// excusedRefusal lists where a function of this file may fail otherwise than in PostgreSQL 15.
func excusedRefusal(name, got, want string) bool {
	switch {
	case name == "age": // PostgreSQL takes infinity for a date
		return got == "22008: timestamp out of range" && strings.Contains(want, " years")
	case name == "make_date": // its message miscounts the years BC
		return strings.HasPrefix(got, "22008") && strings.HasPrefix(want, "22008")
	case strings.HasPrefix(name, "regexp_"): // of two mistakes, either may be reported
		return strings.HasPrefix(got, "220") && strings.HasPrefix(want, "22023")
	default:
		return false
	}
}
