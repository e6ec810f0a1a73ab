package types

import (
	"testing"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// typeNames gives each name as format_type writes it, or a SQLSTATE.
var typeNames = map[string]string{
	"INT":                            "integer",
	" double   precision ":           "double precision",
	"float(24)[]":                    "real[]",
	"float(25)":                      "double precision",
	"decimal( 5 , -2 )":              "numeric(5,-2)",
	"numeric(5) [3]":                 "numeric(5,0)[]",
	"character varying(3) array":     "character varying(3)[]",
	"timestamp(9) with time zone":    "timestamp(6) with time zone",
	"time(2)[]":                      "time(2) without time zone[]",
	`pg_catalog."uuid"`:              "uuid",
	"_jsonb":                         "jsonb[]",
	"nothing":                        "42704",
	"model[]":                        "42704",
	"text(3)":                        "42601",
	"int; int":                       "42601",
	"varchar(0)":                     "22023",
	"numeric(1001)":                  "22023",
	"timestamp(1,2) with time zone ": "22023",
}

func TestParseType(t *testing.T) {
	for name, want := range typeNames {
		parsed, err := ParseType(name)
		got := parsed.String()
		if err != nil {
			got = string(sqlerr.From(err).Code)
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func FuzzParseType(f *testing.F) {
	for name := range typeNames {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if parsed, err := ParseType(name); err == nil {
			if again, err := ParseType(parsed.String()); err != nil || again != parsed {
				t.Fatalf("%q is %s, which reads back as %s, %v", name, parsed, again, err)
			}
		}
	})
}

func TestArraysHaveTheModifierOfTheirElements(t *testing.T) {
	for _, k := range []Kind{Numeric, Varchar, Time} {
		array := Type{Kind: k.Array(), Limited: true, Precision: 3}
		if got, want := array.Modifier(), array.Element().Modifier(); got != want {
			t.Errorf("%s has the modifier %d, want %d", array, got, want)
		}
	}
}

func TestAppendFloatEndsForAnInexactReal(t *testing.T) {
	const x = 1e20 // lies between two reals
	if got, err := ParseFloat(AppendFloat(nil, x, Float4), Float4); err != nil || float32(got) != x {
		t.Errorf("got %v, %v", got, err)
	}
}
