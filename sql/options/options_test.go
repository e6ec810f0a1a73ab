package options

import (
	"math"
	"strings"
	"testing"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

type settings struct {
	path, format, note string
	header             bool
	rows               int64
	rate               float64
}

func read(values map[string]string) (settings, error) {
	r := NewReader(values)
	return settings{
		path: r.Required("path"), format: r.Choice("format", "csv", "csv", "json"), note: r.String("note", "none"),
		header: r.Bool("header", true), rows: r.Int("rows", 7, 1, math.MaxInt64), rate: r.Float("rate", 0.5, 0, 1),
	}, r.Err()
}

var defaults = settings{path: "p", format: "csv", note: "none", header: true, rows: 7, rate: 0.5}

func TestValuesAndDefaults(t *testing.T) {
	if got, err := read(map[string]string{"path": "p"}); got != defaults || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	got, err := read(map[string]string{"path": "P", "format": "JSON", "note": "", "header": "Off", "rows": "1", "rate": "1e0"})
	if want := (settings{path: "P", format: "json", rows: 1, rate: 1}); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBadValueGivesTheDefaultAndSaysWhatIsWanted(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"format", "xml", "one of: csv, json"},
		{"header", "", "true or false"},
		{"rows", "0", "a whole number from 1"},
		{"rows", "1.5", "a whole number from 1"},
		{"rows", "9223372036854775808", "a whole number from 1"},
		{"rate", "1.01", "a number from 0 to 1"},
		{"rate", "NaN", "a number from 0 to 1"},
	} {
		got, err := read(map[string]string{"path": "p", c.name: c.value})
		if got != defaults || err == nil {
			t.Fatalf("%s = %q: got %+v, %v", c.name, c.value, got, err)
		}
		if e := sqlerr.From(err); e.Code != sqlerr.InvalidParameterValue || !strings.Contains(e.Message, c.name) || !strings.HasSuffix(e.Message, c.want) {
			t.Errorf("%s = %q: %v", c.name, c.value, err)
		}
	}
}

func TestMisspeltOptionIsReportedBeforeTheMissingOne(t *testing.T) {
	if _, err := read(nil); err == nil || !strings.Contains(err.Error(), `"path" is required`) {
		t.Errorf("without options: %v", err)
	}
	_, err := read(map[string]string{"pth": "p"})
	if err == nil {
		t.Fatal("an unknown option was accepted")
	}
	if e := sqlerr.From(err); !strings.Contains(e.Message, `unknown option "pth"`) || !strings.Contains(e.Hint, "format, header, note, path, rate, rows") {
		t.Errorf("got %+v", e)
	}
}
