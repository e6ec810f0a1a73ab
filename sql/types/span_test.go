package types

import (
	"testing"

	"pgregory.net/rapid"
)

func TestSpanText(t *testing.T) {
	checkTable(t, map[string]string{
		"0": "00:00:00", "90": "00:01:30", "5 seconds": "00:00:05", "1.5 weeks": "10 days 12:00:00", "1 day 02:03:04.5": "1 day 02:03:04.5",
		"@ 1 mon 2 hours ago": "-1 mons -02:00:00", "-1-2 3 4:05": "-1 years -2 mons +3 days 04:05:00", "1h30m": "01:30:00",
		"P1Y2M3DT4H5M6S": "1 year 2 mons 3 days 04:05:06", "P0000-01-02T03:04": "1 mon 2 days 03:04:00",
		"1 day 1 day": "22007", "day": "22007", "": "22007", "1 2": "22007", "2147483648 days": "22015", "178956971 years": "22008",
	}, func(text []byte) (string, error) {
		s, err := ParseSpan(text)
		return s.String(), err
	})
}

func TestEqualSpansShareACanonicalForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Span{rapid.Int32().Draw(t, "months"), rapid.Int32().Draw(t, "days"), rapid.Int64().Draw(t, "micros")}
		if s.Canonical().Cmp(s) != 0 || DecodeSpan(s.Encode(nil)) != s {
			t.Fatalf("%v has the canonical form %v and decodes as %v", s, s.Canonical(), DecodeSpan(s.Encode(nil)))
		}
		if same, err := s.Add(Span{Months: 1, Days: -29, Micros: -MicrosPerDay}); err == nil && same.Canonical() != s.Canonical() {
			t.Fatalf("%v and %v have different canonical forms", s, same)
		}
	})
}

func TestSpanFixed(t *testing.T) {
	if micros, ok := (Span{Days: 1, Micros: -1}).Fixed(); !ok || micros != MicrosPerDay-1 {
		t.Errorf("got %d, %v", micros, ok)
	}
	for _, s := range []Span{{Months: 1}, {Days: 1 << 30}, {Days: 1, Micros: Infinity}} {
		if _, ok := s.Fixed(); ok {
			t.Errorf("%v has a fixed length", s)
		}
	}
}
