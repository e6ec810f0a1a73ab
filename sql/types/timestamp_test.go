package types

import (
	"archive/zip"
	"go/build"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

func TestTimestampText(t *testing.T) {
	zone, err := LoadZone("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	checkTable(t, map[string]string{
		"2024-01-02T03:04:05.120Z":         "2024-01-01 22:04:05.12-05",
		"2024-01-02 03:04:05.1234567":      "2024-01-02 03:04:05.123457-05",
		"2024-07-02 12:00 +0530":           "2024-07-02 02:30:00-04",
		"2024-07-02 12:00 europe/berlin":   "2024-07-02 06:00:00-04",
		"2024-03-10 02:30:00":              "2024-03-10 03:30:00-04",
		"2024-11-03 01:30:00":              "2024-11-03 01:30:00-05",
		"2024-01-02 24:00:00":              "2024-01-03 00:00:00-05",
		"0044-03-15 BC":                    "0044-03-15 00:00:00-04:56:02 BC",
		"294246-12-31 23:59:59.999999+00":  "294246-12-31 18:59:59.999999-05",
		"epoch":                            "1969-12-31 19:00:00-05",
		"-Infinity":                        "-infinity",
		"294247-01-01 00:00:00+00":         "22008",
		"2023-02-29 00:00:00":              "22008",
		"2024-01-02 03:04:05+16":           "22009",
		"2024-01-02 03:04:05 Mars/Olympus": "22023",
		"2024-01-02 03:04:05 Local":        "22007",
		"2024-01-02-03":                    "22007",
	}, func(text []byte) (string, error) {
		micros, err := ParseTimestamp(text, Timestamptz, zone)
		return string(AppendTimestamp(nil, micros, Timestamptz, zone)), err
	})
}

func TestAmbiguousTimesAreRefusedWithAHint(t *testing.T) {
	for _, text := range []string{"03/04/2024", "03-04-24", "1700000000", "20240304", "1700000000.5", "now"} {
		_, err := ParseTimestamp([]byte(text), Timestamp, nil)
		if !sqlerr.Is(err, sqlerr.InvalidDatetimeFormat) || sqlerr.From(err).Hint == "" {
			t.Errorf("%s: got %#v", text, err)
		}
	}
}

func TestDatesAndTimestampsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		date := rapid.Int64Range(MinDate, MaxDate).Draw(t, "date")
		if got, err := ParseDate(AppendDate(nil, date)); got != date || err != nil {
			t.Fatalf("%s reads as %d, %v", AppendDate(nil, date), got, err)
		}
		zone, _ := LoadZone(rapid.SampledFrom([]string{"UTC", "Asia/Kathmandu", "America/St_Johns"}).Draw(t, "zone"))
		micros := rapid.Int64Range(MinTimestamp, MaxTimestamp).Draw(t, "micros")
		for _, k := range []Kind{Timestamp, Timestamptz} {
			text := AppendTimestamp(nil, micros, k, zone)
			if got, err := ParseTimestamp(text, k, time.UTC); got != micros || err != nil {
				t.Fatalf("%s reads as %d, %v", text, got, err)
			}
		}
	})
}

func FuzzPlainTimestampMatchesTheFullParser(f *testing.F) {
	for _, seed := range []string{"2024-02-29 23:59:59.999999Z", "0001-01-01T00:00:00", "2024-01-02 03:04:05.1-03:30", "2024-01-02 03:04:05.123456789+01"} {
		f.Add(seed)
		for i := range seed {
			for _, c := range []string{"0", "9", "/", ":", "\xb0"} {
				f.Add(seed[:i] + c + seed[i+1:])
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := ParseTimestamp([]byte(text), Timestamptz, nil)
		want, wantErr := ParseTimestamp([]byte(" "+text), Timestamptz, nil) // the space defeats the fast path
		if got != want || outcome("", err) != outcome("", wantErr) {
			t.Errorf("got %d, %v; want %d, %v", got, err, want, wantErr)
		}
	})
}

func TestLoadZone(t *testing.T) {
	checkTable(t, map[string]string{
		"utc": "UTC +00", "europe/BERLIN": "Europe/Berlin +01", "GMT+01:00": "GMT+01:00 -01", "utc-5:30": "UTC-5:30 +05:30",
		"-7": "<-07>+07 -07", "5.5": "<+05:30>-05:30 +05:30", "+02:00": "+02:00 -02",
		"": "22023", "Local": "22023", "../zoneinfo/UTC": "22023", "Europe": "22023", "GMT+200": "22023", "nan": "22023",
	}, func(name []byte) (string, error) {
		zone, err := LoadZone(string(name))
		if err != nil {
			return "", err
		}
		again, err := LoadZone(zone.String())
		return zone.String() + " " + string(appendOffset(nil, ZoneOffset(0, again)/MicrosPerSecond)), err
	})
}

func TestEveryZoneLoadsInLowerCase(t *testing.T) {
	database, err := zip.OpenReader(filepath.Join(build.Default.GOROOT, "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Skipf("Go's list of zones is missing: %v", err)
	}
	defer database.Close()
	for _, file := range database.File {
		if zone, err := LoadZone(strings.ToLower(file.Name)); err != nil || zone.String() != file.Name {
			t.Errorf("%s loads as %v, %v", file.Name, zone, err)
		}
	}
}
