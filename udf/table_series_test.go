package udf

import (
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func TestSeriesAndUnnest(t *testing.T) {
	berlin, err := types.LoadZone("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	const wanted = 3 // rows, after which the reader stops
	for call, want := range map[string]string{
		"unnest|_text:{a,NULL,b,c}":                      "a;NULL;b",
		"unnest|_int4:{}":                                "",
		"unnest|_int4:NULL":                              "",
		"generate_subscripts|_bool:{t,f}|int4:1":         "1;2",
		"generate_subscripts|_bool:{t,f}|int4:1|bool:t":  "2;1",
		"generate_subscripts|_bool:{t,f}|int4:2":         "",
		"generate_series|int4:1|int4:9":                  "1;2;3",
		"generate_series|int4:2|int4:1":                  "",
		"generate_series|int4:5|int4:1|int4:-3":          "5;2",
		"generate_series|int4:1|int4:2|int4:0":           "22023",
		"generate_series|int4:2147483647|int4:NULL":      "",
		"generate_series|numeric:1|numeric:2|numeric:.6": "1;1.6",
		"generate_series|numeric:1|numeric:9":            "1;2;3",
		"generate_series|numeric:1|numeric:inf":          "22023",

		"generate_series|int8:9223372036854775806|int8:9223372036854775807":           "9223372036854775806;9223372036854775807",
		"generate_series|int8:-9223372036854775807|int8:-9223372036854775808|int8:-2": "-9223372036854775807",

		"generate_series|timestamp:2023-01-31|timestamp:infinity|interval:1 mon":           "2023-01-31 00:00:00;2023-02-28 00:00:00;2023-03-28 00:00:00",
		"generate_series|timestamp:2023-01-02|timestamp:2023-01-01|interval:-1 day":        "2023-01-02 00:00:00;2023-01-01 00:00:00",
		"generate_series|timestamp:2023-01-02|timestamp:2023-02-01|interval:1 mon -1 day":  "2023-01-02 00:00:00;2023-02-01 00:00:00",
		"generate_series|timestamp:2023-01-02|timestamp:2024-01-01|interval:1 mon -29 day": "0A000",
		"generate_series|timestamp:294246-12-31|timestamp:infinity|interval:1 day":         "294246-12-31 00:00:00",
		"generate_series|timestamp:-infinity|timestamp:2023-01-01|interval:1 day":          "22023",
		"generate_series|timestamptz:2024-03-31 0:00+1|timestamptz:2024-04-01|interval:1d": "2024-03-31 00:00:00+01;2024-04-01 00:00:00+02",
	} {
		name, kinds, args := splitCall(t, call)
		f := FindTableFunction(name, kinds)
		out := column.NewVector(f.Results[0].Type)
		var rows []string
		err := f.New()(&Call{Rows: 1, Zone: berlin}, args, 0, []*column.Vector{out}, func() bool {
			if rows = append(rows, "NULL"); !out.IsNull(0) {
				rows[len(rows)-1] = string(out.FormatText(nil, 0, berlin))
			}
			out.Reset()
			return len(rows) < wanted
		})
		if err != nil {
			rows = append(rows, string(sqlerr.From(err).Code))
		}
		if got := strings.Join(rows, ";"); got != want {
			t.Errorf("%s: got %s, want %s", call, got, want)
		}
	}
}
