package sqltest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// witness collects the complaints that would have failed a test.
type witness struct {
	testing.TB
	complaints []string
}

func (w *witness) Errorf(format string, args ...any) {
	w.complaints = append(w.complaints, fmt.Sprintf(format, args...))
}

func parse(t *testing.T, text string) *Script {
	t.Helper()
	s, err := Parse("sample", text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestWrongAnswersAreReported(t *testing.T) {
	for name, text := range map[string]string{
		"value":         "query\nSELECT 1\n----\n2",
		"extra row":     "query\nVALUES (1), (1)\n----\n1",
		"no answer":     "query\nSELECT 1",
		"order":         "query\nVALUES (1), (2) ORDER BY 1 DESC\n----\n1\n2",
		"empty or null": "query\nSELECT ''\n----\nNULL",
		"name":          "query names\nSELECT 1 AS a\n----\nb\n1",
		"type":          "query types\nSELECT 1\n----\nint8\n1",
		"failed query":  "query\nSELECT 1 / 0\n----",
		"notice":        "statement ok\nCOMMIT",
		"no error":      "statement error 22012\nSELECT 1",
		"code":          "statement error 22003\nSELECT 1 / 0",
		"message":       "statement error 22012 overflow\nSELECT 1 / 0",
		"position":      "statement error 42703\nSELECT 1, a\n----\nAT: 1, a",
		"output":        "output *\n----\nline",
	} {
		t.Run(name, func(t *testing.T) {
			w := &witness{TB: t}
			parse(t, "# comment\n"+text).Run(w, Config{})
			if len(w.complaints) != 1 || !strings.Contains(w.complaints[0], "sample:2:") {
				t.Errorf("want one complaint about line 2, got %q", w.complaints)
			}
		})
	}
}

func TestUpdateRewritesOnlyAnswers(t *testing.T) {
	const layout = "# kept\npostgres on\n\nstatement ok\nSELECT 1\n%s\n\nquery\nSELECT 2\n%s\nstatement error 42703\nSELECT a\n----\n%s"
	got := parse(t, fmt.Sprintf(layout, "----\nNOTICE: stale\n", "", "")).Update(t, Config{})
	if want := fmt.Sprintf(layout, "", "----\n2\n", "AT: a\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestParseRefusesMistakes(t *testing.T) {
	for _, text := range []string{"select 1", "query sorted\nSELECT 1", "query", "statement error\nSELECT 1", "restart\nquery\nSELECT 1"} {
		if _, err := Parse("sample", "\n"+text); err == nil || !strings.HasPrefix(err.Error(), "sample:2: ") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestRunStatements(t *testing.T) {
	results := Start(t, Config{}).Run(Split("CREATE TABLE t (s text);  -- a remark\nINSERT INTO t\n  VALUES ('a;b');\n\nSELECT s FROM t;\n-- the end\n")...)
	if len(results) != 3 || results[1].Tag != "INSERT 0 1" || !slices.Equal(results[2].Lines(), []string{"a;b"}) {
		t.Errorf("got %+v", results)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("# comment\nquery rowsort\nSELECT 1\n----\n1\n\nrestart\n\npostgres on\n\nstatement ok\nSELECT 1")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse("sample", text)
		if err != nil {
			return
		}
		var answers [][]string
		for _, r := range s.records {
			answers = append(answers, r.answer)
		}
		for i, r := range parse(t, s.withAnswers(answers)).records {
			if r.body != s.records[i].body || !slices.Equal(r.answer, answers[i]) {
				t.Errorf("record %d changed when it was written back", i)
			}
		}
	})
}
