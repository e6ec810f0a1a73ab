package types

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func TestNormalizeJSONB(t *testing.T) {
	for text, want := range map[string]string{
		`{ "bb":1,"a":[ ],"c":{},"bb":[true,null] }`: `{"a": [], "c": {}, "bb": [true, null]}`,
		`[1.50,-0,-0.0,1e2,1.5E-3,0e9,-12.5e1]`:      `[1.50, 0, 0.0, 100, 0.0015, 0, -125]`,
		`"\u00e9\/\ud83d\ude00\u0001\n"`:             `"é/😀\u0001\n"`,

		``: "22P02", `01`: "22P02", `[1,]`: "22P02", `{"a"}`: "22P02", `"\x"`: "22P02", `"\ud83d"`: "22P02",
		`"\u0000"`: "22P05", `1e200000`: "22003", `1e99999999999999999999`: "22003", "\"\xff\"": "22021",
		strings.Repeat("[", MaxJSONDepth+1):            "54001",
		"[" + strings.Repeat("1e100000,", 1000) + "1]": "54000",
	} {
		got, err := NormalizeJSONB(nil, []byte(text))
		if err != nil {
			got = []byte(sqlerr.From(err).Code)
		}
		if string(got) != want {
			t.Errorf("%.60s gives %.60s, want %s", text, got, want)
		}
	}
}

func TestJSONBOrder(t *testing.T) {
	ascending := []string{`[]`, `null`, `"\n"`, `"A"`, `-10`, `-9.5`, `0`, `0.05`, `2`, `10`, `false`, `true`,
		`[null]`, `[[]]`, `[1, 2]`, `{}`, `{"aa": 1}`, `{"b": 0}`, `{"b": 1}`, `{"a": 1, "b": 1}`}
	for i, a := range ascending {
		for j, b := range ascending {
			if got := CompareJSONB([]byte(a), []byte(b)); got != cmp.Compare(i, j) {
				t.Errorf("CompareJSONB(%s, %s) = %d", a, b, got)
			}
		}
	}
}

func FuzzJSON(f *testing.F) {
	f.Add([]byte(`{"b":[1.0,"1.0\"",1e-2],"a":"\ud83d\ude00"}`), []byte(`{"a":"😀","b":[1,"1.0\"",0.010]}`))
	f.Add([]byte(`"1.0"`), []byte(`"1"`))
	f.Fuzz(func(t *testing.T, a, b []byte) {
		if err := CheckJSON(a); (err == nil) != json.Valid(a) && CheckText(a) == nil && len(a) < MaxJSONDepth {
			t.Fatalf("CheckJSON(%q) = %v, unlike encoding/json", a, err)
		}
		x, errX := NormalizeJSONB(nil, a)
		y, errY := NormalizeJSONB(nil, b)
		if errX != nil || errY != nil {
			return
		}
		if again, err := NormalizeJSONB(nil, x); err != nil || !bytes.Equal(again, x) {
			t.Fatalf("%s changes to %s, %v", x, again, err)
		}
		order := CompareJSONB(x, y)
		if order != -CompareJSONB(y, x) || (order == 0) != bytes.Equal(CanonicalJSONB(nil, x), CanonicalJSONB(nil, y)) {
			t.Fatalf("the order %d of %s and %s is inconsistent", order, x, y)
		}
	})
}
