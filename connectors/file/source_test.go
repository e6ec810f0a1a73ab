package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// encodings returns the ways in which a file may hold the same text.
func encodings(t testing.TB, text string) map[string]string {
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		check(t, err)
		return encoded
	}
	return map[string]string{
		"plain":            text,
		"BOM":              utf8BOM + text,
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE in gzip": zipped(t, utf16(unicode.BigEndian)),
		"zstd frames":      zstded(t, text[:len(text)/2]) + zstded(t, text[len(text)/2:]),
		"gzip members":     zipped(t, utf8BOM+text[:len(text)/2]) + zipped(t, text[len(text)/2:]),
	}
}

func TestEncodingsReadAlike(t *testing.T) {
	const text = "Title\r\na,b\r\n1,\"é\r\n😀\"\r\n\r\nx,y\r\n2,z"
	for name, content := range encodings(t, text) {
		got, err := readAll(t, config(newHost(t, map[string]string{"f.csv": content}), "f.csv"))
		check(t, err)
		if !slices.Equal(got.rows, []string{"f.csv:3 1|é\r\n😀", "f.csv:7 2|z"}) ||
			len(got.malformed) != 1 || !strings.HasPrefix(got.malformed[0], `f.csv:6 column "a"`) ||
			!slices.Equal(slices.Sorted(slices.Values(got.payloads)), []string{"1,\"é\r\n😀\"", "2,z", "x,y"}) ||
			got.next.Offset != int64(len(text)) || !got.last {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

// messy returns n records, some of them blank, malformed or of several lines.
func messy(name string, n, padding int) string {
	forms := []string{"%d,%s\n", "%d,\"%s\r\né\"\r\n", "\n%d,%s\r", "x%d,%s\n", "%d,\"%s\n", "%d,\"\"\"%s\"\n"}
	text := []byte("sep=,\na,b\n")
	if name == "f.jsonl" {
		forms, text = []string{"{\"a\":%d,\"b\":%q}\n", "\n{\"a\":%d,\"b\":%q}\r\n", "{\"a\":%d,%q\n"}, nil
	}
	for i := range n {
		text = fmt.Appendf(text, forms[i%len(forms)], i, strings.Repeat("p", padding+i%7))
	}
	return strings.TrimRight(string(text), "\r\n")
}

func TestResumingAtAnyChunkEqualsOnePass(t *testing.T) {
	for _, name := range []string{"f.csv", "f.jsonl"} {
		for _, size := range []struct{ records, padding, maxRows int }{{13, 0, 1}, {700, 1000, 200}, {4, bufferSize, 1}} {
			for encoding, content := range encodings(t, messy(name, size.records, size.padding)) {
				t.Run(fmt.Sprint(name, size, encoding), func(t *testing.T) {
					s, err := connectors.NewSource(config(newHost(t, map[string]string{name: content}), name))
					check(t, err)
					chunks, err := readRanges(t, s, size.maxRows, connectors.Range{Partition: name, Until: connectors.NoEnd})
					check(t, err)
					if all := join(chunks); len(all.payloads) != size.records || !all.last {
						t.Fatalf("read %d of %d records; last: %v", len(all.payloads), size.records, all.last)
					}
					same := func(r connectors.Range, want chunk) {
						part, err := readRanges(t, s, 77, r)
						check(t, err)
						if got := join(part); !slices.Equal(got.rows, want.rows) || !slices.Equal(got.malformed, want.malformed) ||
							got.next != want.next || got.last != (r.Until == connectors.NoEnd) {
							t.Fatalf("%+v: got %d rows to %v, want %d to %v", r, len(got.rows), got.next, len(want.rows), want.next)
						}
					}
					for i, c := range chunks {
						same(connectors.Range{Partition: name, Until: c.next.Offset}, join(chunks[:i+1]))
						same(connectors.Range{Partition: name, From: c.next, Until: connectors.NoEnd}, join(append([]chunk{{next: c.next}}, chunks[i+1:]...)))
					}
				})
			}
		}
	}
}

func TestEveryFileEndsWithLast(t *testing.T) {
	files := map[string]string{"in/empty.csv": "", "in/empty.jsonl": "", "in/header.csv": "a,b", "in/empty.csv.gz": zipped(t, "")}
	for i := range 10 {
		files[fmt.Sprintf("in/%d.NDJSON", i)] = `{"a":1}`
	}
	s, err := connectors.NewSource(config(newHost(t, files), "in"))
	check(t, err)
	ranges, err := wholeRanges(t, s)
	check(t, err)
	chunks, err := readRanges(t, s, 10, ranges...)
	check(t, err)
	rows := len(join(chunks).rows)
	if lasts := slices.DeleteFunc(chunks, func(c chunk) bool { return !c.last }); len(lasts) != len(files) || rows != 10 {
		t.Errorf("%d of %d files ended, with %d rows", len(lasts), len(files), rows)
	}
}

func TestShorterFileIsAnError(t *testing.T) {
	const text = "a,b\n1,x\n"
	for _, content := range encodings(t, text) {
		s, err := connectors.NewSource(config(newHost(t, map[string]string{"f.csv": content}), "f.csv"))
		check(t, err)
		beyond := int64(len(text) + 1)
		for _, r := range []connectors.Range{{From: connectors.Position{Offset: beyond}, Until: connectors.NoEnd}, {Until: beyond}} {
			r.Partition = "f.csv"
			_, err = readRanges(t, s, 10, r)
			wantError(t, err, sqlerr.ObjectNotInRequiredState, "f.csv", "shorter")
		}
	}
}

func TestLostFileStopsOrIsSkipped(t *testing.T) {
	for cause, harm := range map[string]func(path string) error{
		"removed": os.Remove,
		"changed": func(path string) error { return os.WriteFile(path, []byte("a,b\n7,x\n2,y\n"), 0o666) },
	} {
		host := newHost(t, map[string]string{"f.csv": "a,b\n1,x\n2,y\n"})
		s, err := connectors.NewSource(config(host, "f.csv"))
		check(t, err)
		req := wholeRequest(t, s, fields)
		chunks, err := readRanges(t, s, 1, req.Ranges...)
		check(t, err)
		check(t, harm(filepath.Join(host.FileRoots[0], "f.csv")))

		req.Ranges[0].From = chunks[0].next
		_, err = readRanges(t, s, 1, req.Ranges...)
		if wantError(t, err, sqlerr.ObjectNotInRequiredState, "f.csv", cause); !errors.As(err, new(*connectors.StopError)) {
			t.Errorf("%v does not stop the source", err)
		}
		var gaps []string
		req.SkipLost = true
		check(t, s.Read(t.Context(), req, func(c *connectors.Chunk) error {
			gaps = append(gaps, fmt.Sprint(c.Batch.Rows, c.Last, c.Malformed[0].Position))
			return nil
		}))
		if !slices.Equal(gaps, []string{"0 truef.csv:3"}) {
			t.Errorf("%s: skipping gave %q", cause, gaps)
		}
	}
}

func TestFileRewrittenDuringTheReadIsNoticed(t *testing.T) {
	host := newHost(t, map[string]string{"f.csv": "a,b\n" + strings.Repeat("1,x\n", bufferSize)})
	s, err := connectors.NewSource(config(host, "f.csv"))
	check(t, err)
	rewrite := sync.OnceValue(func() error {
		return os.WriteFile(filepath.Join(host.FileRoots[0], "f.csv"), []byte("a,b\n"+strings.Repeat("2,y\n", bufferSize)), 0o666)
	})
	err = s.Read(t.Context(), wholeRequest(t, s, fields), func(c *connectors.Chunk) error {
		if slices.Contains(c.Batch.Columns[0].Ints, 2) {
			t.Error("rows of two versions were mixed")
		}
		return rewrite()
	})
	wantError(t, err, sqlerr.ObjectNotInRequiredState, "changed")
}

func TestFileBeingCopiedIsAwaited(t *testing.T) {
	host := newHost(t, map[string]string{"in/g.csv.part": "a,b\n9,", "in/~$f.csv": "lock"})
	file, err := os.Create(filepath.Join(host.FileRoots[0], "in/f.csv"))
	check(t, err)
	defer file.Close()
	_, err = file.WriteString("a,b\n1,ha")
	check(t, err)
	time.AfterFunc(20*time.Millisecond, func() { _, _ = file.WriteString("lf\n") })
	got, err := readAll(t, config(host, "in", "complete_after=1 second"))
	if err != nil || !slices.Equal(got.rows, []string{"in/f.csv:2 1|half"}) {
		t.Errorf("got %q, %v", got.rows, err)
	}
}

func TestNamedEncoding(t *testing.T) {
	for encoding, content := range map[string]string{
		"windows-1251": "a,b\n1,\xcc\xe8\xf0\n",
		"utf-16le":     "a\x00,\x00b\x00\n\x001\x00,\x00\x1c\x04\x38\x04\x40\x04",
		"latin1":       utf8BOM + "a,b\n1,Мир\n",
	} {
		got, err := readAll(t, config(newHost(t, map[string]string{"f.csv": content}), "f.csv", "encoding="+encoding))
		if err != nil || !slices.Equal(got.rows, []string{"f.csv:2 1|Мир"}) {
			t.Errorf("%s: got %+v, %v", encoding, got, err)
		}
	}
}

func TestMetadata(t *testing.T) {
	c := config(newHost(t, map[string]string{"in/f.csv": "a,b\n1,\"x\ny\"\nbad,\n2,z\n"}), "in")
	c.Fields = []types.Field{{Name: "n", Type: fields[0].Type}, fields[0], {Name: "from", Type: fields[1].Type}}
	c.Metadata = map[int]string{0: "line", 2: "file"}
	c.Options.Lookup("connector")
	s, err := newSource(c)
	check(t, err)
	var got []string
	check(t, s.Read(t.Context(), wholeRequest(t, s, c.Fields), func(c *connectors.Chunk) error {
		for row := range c.Batch.Rows {
			v := c.Batch.Columns
			got = append(got, fmt.Sprintf("%s:%d %d", v[2].Bytes(row), v[0].Ints[row], v[1].Ints[row]))
		}
		return nil
	}))
	if want := []string{"in/f.csv:2 1", "in/f.csv:5 2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBrokenGzipGivesWholeRecordsThenAnError(t *testing.T) {
	text := "a,b\n"
	for i := range 500 {
		text += fmt.Sprintf("%d,%d\n", i, i*i)
	}
	whole := zipped(t, text)
	for _, c := range []struct {
		content, cause string
		least          int
	}{
		{whole[:5], "truncated", 0},
		{whole[:20], "truncated", 0},
		{whole[:len(whole)/2], "truncated", 100},
		{whole[:len(whole)-8] + "checksum", "corrupt", 500},
	} {
		got, err := readAll(t, config(newHost(t, map[string]string{"f.csv.gz": c.content}), "f.csv.gz"))
		wantError(t, err, sqlerr.BadFileFormat, "f.csv.gz", c.cause)
		if len(got.rows) < c.least || got.last || got.malformed != nil {
			t.Errorf("%s: %d rows, %q, last: %v", c.cause, len(got.rows), got.malformed, got.last)
		}
		for i, row := range got.rows {
			if want := fmt.Sprintf("f.csv.gz:%d %d|%d", i+2, i, i*i); row != want {
				t.Fatalf("got %q, want %q", row, want)
			}
		}
	}
}

func TestOverlongRecordIsSkipped(t *testing.T) {
	long := strings.Repeat("x", maxRecord)
	const lines = maxRecord/1000 + 10
	for _, c := range []struct {
		name, content, detail, lastRow string
		rows                           int
	}{
		{"f.jsonl", "{\"a\":1}\n" + long + long + "\n{\"a\":2}", "f.jsonl:2 the record is longer than 16 MiB", "f.jsonl:3 2|", 2},
		{"f.jsonl", "{\"a\":1}\n" + long + "x", "f.jsonl:2 the record is longer", "f.jsonl:1 1|", 1},
		{"f.csv", "a,b\n1," + long[3:] + "\n2," + long[2:] + "\n3,z\n", "f.csv:3 the record is longer", "f.csv:4 3|z", 2},
		{"f.csv", "a,b\n1,\"x\n" + strings.Repeat("2,"+long[:997]+"\n", lines) + "3,z", "never closed", fmt.Sprintf("f.csv:%d 3|z", lines+3), lines + 1},
	} {
		got, err := readAll(t, config(newHost(t, map[string]string{c.name: c.content}), c.name))
		check(t, err)
		if len(got.rows) != c.rows || got.rows[c.rows-1] != c.lastRow || !got.last || got.next.Offset != int64(len(c.content)) ||
			len(got.malformed) != 1 || !strings.Contains(got.malformed[0], c.detail) {
			t.Errorf("%s: %d rows, %q", c.detail, len(got.rows), got.malformed)
		}
		if c.name == "f.jsonl" && !slices.Contains(got.payloads, long[:overlongPayload]) {
			t.Errorf("the payloads are %.40q", got.payloads)
		}
	}
}

func TestOtherFormatsAreNamed(t *testing.T) {
	for _, c := range []struct{ name, content, cause string }{
		{"f.csv", "PK\x03\x04...", "zip"},
		{"f.xlsx", "PK\x03\x04...", "spreadsheet"},
		{"f.csv", "\xd0\xcf\x11\xe0...", "Excel"},
		{"f.csv", "\x28\xb5\x2f\xfd...", "zstd stream"},
		{"f.csv", zipped(t, zstded(t, "a,b")), "compressed twice"},
		{"f.csv", "PAR1\x15\x04", "Parquet"},
		{"f.csv", "a\x00,\x00b\x00", "UTF-16 without"},
		{"f.json", zipped(t, "["+strings.Repeat(`{"a":1},`, bufferSize)+"{}]"), "one JSON array"},
		{"f.json", "{\n  \"a\": 1\n}\n", "pretty-printed"},
		{"f.csv", "a,c\n1,2\n", `lacks b; the header found is: "a", "c"`},
	} {
		_, err := readAll(t, config(newHost(t, map[string]string{c.name: c.content}), c.name))
		wantError(t, err, sqlerr.BadFileFormat, c.name, c.cause)
	}
}

func TestSourceOptions(t *testing.T) {
	host := newHost(t, map[string]string{"f.txt": "1:x\n"})
	got, err := readAll(t, config(host, "f.txt", "format=CSV", "header=false", "delimiter=:"))
	if err != nil || !slices.Equal(got.rows, []string{"f.txt:1 1|x"}) {
		t.Errorf("got %q, %v", got.rows, err)
	}
	for _, c := range []struct {
		config connectors.Config
		code   sqlerr.Code
		cause  string
	}{
		{config(host, "f.txt"), sqlerr.InvalidParameterValue, "Set format"},
		{config(host, ""), sqlerr.InvalidParameterValue, `"path" is required`},
		{config(host, "f.txt", "format=xml"), sqlerr.InvalidParameterValue, "csv, json"},
		{config(host, "f.jsonl", "header=true"), sqlerr.InvalidParameterValue, "unknown option"},
		{config(host, "f.csv", "complete_after=soon"), sqlerr.InvalidParameterValue, "a duration"},
		{config(host, "f.csv", "encoding=klingon"), sqlerr.InvalidParameterValue, "windows-1251"},
		{config(host, "**/f.csv"), sqlerr.FeatureNotSupported, "**"},
		{config(host, "[a.csv"), sqlerr.InvalidParameterValue, "not a valid pattern"},
	} {
		_, err := readAll(t, c.config)
		wantError(t, err, c.code, c.cause)
	}
}

func TestReadStops(t *testing.T) {
	s, err := connectors.NewSource(config(newHost(t, map[string]string{"f.csv": "a,b\n1,x\n2,y\n"}), "f.csv"))
	check(t, err)
	req := wholeRequest(t, s, fields)
	req.MaxRows = 1
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	full := errors.New("full")
	for _, c := range []struct {
		emit func() error
		want error
	}{
		{func() error { return full }, full},
		{func() error { cancel(); return nil }, context.Canceled},
	} {
		calls := 0
		err := s.Read(ctx, req, func(*connectors.Chunk) error { calls++; return c.emit() })
		if !errors.Is(err, c.want) || calls != 1 {
			t.Errorf("got %v after %d chunks, want %v", err, calls, c.want)
		}
	}
}

func wholeRequest(t testing.TB, s connectors.Source, fields []types.Field) connectors.ReadRequest {
	ranges, err := wholeRanges(t, s)
	check(t, err)
	return connectors.ReadRequest{Ranges: ranges, MaxRows: 4096, NewBatch: func() *column.Batch { return column.NewBatch(types.Of(fields)) }}
}

func TestBeijingAir(t *testing.T) {
	root, err := filepath.Abs("../../../shared/data/streams")
	check(t, err)
	if _, err := os.Stat(root); err != nil {
		t.Skip("the shared data sets are absent")
	}
	c := config(connectors.Host{FileRoots: []string{root}}, "beijing_air.csv.gz")
	c.Fields = []types.Field{{Name: "ts", Type: types.Timestamp.Type()}, {Name: "station", Type: types.Text.Type()}}
	for _, name := range strings.Fields("pm25 pm10 so2 no2 co o3 temperature pressure dew_point rain wind_speed") {
		c.Fields = append(c.Fields, types.Field{Name: name, Type: types.Float8.Type()})
	}
	s, err := connectors.NewSource(c)
	check(t, err)
	var rows, malformed atomic.Int64
	check(t, s.Read(t.Context(), wholeRequest(t, s, c.Fields), func(c *connectors.Chunk) error {
		rows.Add(int64(c.Batch.Rows))
		malformed.Add(int64(len(c.Malformed)))
		return nil
	}))
	const stations, hours = 12, 35064
	if rows.Load() != stations*hours || malformed.Load() != 0 {
		t.Errorf("%d rows, %d malformed", rows.Load(), malformed.Load())
	}
}

func BenchmarkRead(b *testing.B) {
	var text []byte
	for i := range 100_000 {
		text = fmt.Appendf(text, "{\"a\":%d,\"b\":%q}\n", i, strings.Repeat("w", 50+i%50))
	}
	host := newHost(b, map[string]string{"f.jsonl": string(text), "f.jsonl.gz": zipped(b, string(text))})
	for _, name := range []string{"f.jsonl", "f.jsonl.gz"} {
		b.Run(name, func(b *testing.B) {
			s, err := connectors.NewSource(config(host, name))
			check(b, err)
			req := wholeRequest(b, s, fields)
			batch := req.NewBatch()
			req.NewBatch = func() *column.Batch { batch.Reset(); return batch }
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				check(b, s.Read(b.Context(), req, func(*connectors.Chunk) error { return nil }))
			}
		})
	}
}
