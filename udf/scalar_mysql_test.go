package udf

import (
	"strings"
	"testing"
	"time"
)

func TestMySQLResults(t *testing.T) {
	// A call is a name and arguments of the form kind:value. For a failure, the SQLSTATE is enough.
	for call, want := range map[string]string{
		"truth|int2:-1":                         "t",
		"truth|numeric:0.00":                    "f",
		"divide|int4:7|int4:2":                  "3.5000000000000000",
		"divide|int8:7|int8:0":                  "NULL",
		"divide|numeric:7|numeric:0.0":          "NULL",
		"divide|float8:1|float8:-0":             "NULL",
		"divide|float8:1e300|float8:1e-300":     "22003",
		"div|int4:-7|int4:2":                    "-3",
		"div|int8:-9223372036854775808|int8:-1": "22003",
		"div|numeric:29999999999999999999|numeric:10000000000000000000": "2",
		"div|float8:7.5|float8:2.5":                                     "3",
		"div|float8:NaN|float8:2":                                       "22003",
		"mod|int4:-7|int4:2":                                            "-1",
		"mod|int4:7|int4:0":                                             "NULL",
		"mod|float8:5.5|float8:2":                                       "1.5",
		"bit_xor|int8:6|int8:3":                                         "5",
		"bit_or|int8:-1|int8:3":                                         "0A000",

		"text|bool:t":                                  "1",
		`text|bytea:\x6869`:                            "hi",
		`text|bytea:\xff`:                              "22021",
		"text|timestamptz:2024-01-01 12:00Z":           "2024-01-01 07:00:00",
		"concat|text:a|text:b":                         "ab",
		"concat|text:a|text:NULL":                      "NULL",
		"substring|text:héllo|int8:-4|int8:2":          "él",
		"substring|text:héllo|int8:0":                  "",
		"substring|text:héllo|int8:-6":                 "",
		"substring|text:héllo|int8:2|int8:-1":          "",
		"right|text:héllo|int8:4":                      "éllo",
		"right|text:héllo|int8:9":                      "héllo",
		"right|text:héllo|int8:-1":                     "",
		"substring_index|text:a::b::c|text:::|int8:2":  "a::b",
		"substring_index|text:a::b::c|text:::|int8:-2": "b::c",
		"substring_index|text:a.b|text:.|int8:-5":      "a.b",
		"locate|text:l|text:hélol|int8:4":              "5",
		"locate|text:l|text:hélol|int8:0":              "0",
		`json_unquote|text:"a\tb"`:                     "a\tb",
		`json_unquote|text:[1]`:                        "[1]",
		`json_unquote|text:"\q"`:                       "22P02",

		"date_format|timestamp:2024-03-02 00:05:09.01|text:%W %D %M %Y, %r.%f":    "Saturday 2nd March 2024, 12:05:09 AM.010000",
		"date_format|timestamp:2024-03-12 07:00|text:%c/%e/%y %k %j %D %%%q%":     "3/12/24 7 072 12th %q%",
		"date_format|timestamp:2021-01-02|text:%U %u %X-%V %x-%v %w":              "00 00 2020-52 2020-53 6",
		"date_format|timestamp:2024-12-30|text:%U %u %X-%V %x-%v":                 "52 53 2024-52 2025-01",
		"date_format|timestamp:2015-01-01|text:%u":                                "01",
		"date_format|timestamp:2016-01-01|text:%u":                                "00",
		"date_format|timestamp:infinity|text:%Y":                                  "22008",
		"timestampdiff|text:month|timestamp:2024-01-31|timestamp:2024-02-29":      "0",
		"timestampdiff|text:year|timestamp:2024-03-01|timestamp:2022-03-01":       "-2",
		"timestampdiff|text:hour|timestamp:2024-01-01 02:30|timestamp:2024-01-01": "-2",
	} {
		fields := strings.Split(call, "|")
		args, kinds := typedArguments(t, fields[1:])
		s := FindScalar("mysql_"+fields[0], kinds)
		if s == nil { // it is variadic, or takes any type
			s = Scalars("mysql_" + fields[0])[0]
		}
		context := &Call{Rows: 1, Zone: time.FixedZone("", -5*3600)}
		if got := kernelOutcomes(t, s.New(), context, args, s.Result.Type())[0]; got != want && !strings.HasPrefix(got, want+": ") {
			t.Errorf("%s: got %s, want %s", call, got, want)
		}
	}
}
