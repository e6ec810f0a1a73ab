package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// declare reads columns written as "a:int8 b:numeric(4,2)".
func declare(t testing.TB, text string) (fields []types.Field) {
	for _, word := range strings.Fields(text) {
		name, typeName, _ := strings.Cut(word, ":")
		typ, err := types.ParseType(typeName)
		check(t, err)
		fields = append(fields, types.Field{Name: name, Type: typ})
	}
	return fields
}

func section(file []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(file), 0, int64(len(file)))
}

// write makes a file of rows written as "1|x|∅", each so many times.
func write(t testing.TB, fields []types.Field, compression string, times int, rows ...string) []byte {
	b := column.NewBatch(types.Of(fields))
	for _, row := range rows {
		for i, text := range strings.Split(row, "|") {
			if text == "∅" {
				b.Columns[i].AppendNull()
			} else {
				check(t, b.Columns[i].AppendText([]byte(text), time.UTC))
			}
		}
		b.EndRow(1)
	}
	var file bytes.Buffer
	w, err := newWriter(&file, fields, compression)
	check(t, err)
	for range times {
		check(t, w.Write(b))
	}
	check(t, w.Close())
	return file.Bytes()
}

// read returns each record as a row, or as "!" and its detail. A name that starts with "_." is declared but not read.
func read(file []byte, fields []types.Field, skip int64, limit int) (records []string, err error) {
	fields = slices.Clone(fields)
	b := column.NewBatch(types.Of(fields))
	for i, f := range fields {
		if name, unread := strings.CutPrefix(f.Name, "_."); unread {
			fields[i].Name, b.Columns[i] = name, nil
		}
	}
	r, err := newReader(section(file), fields, time.UTC, format.DecodeOptions{}, skip)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for len(records) < 100_000 {
		b.Reset()
		details := map[int]string{}
		n, err := r.Read(b, limit, func(i int, detail string) { details[i] = "!" + detail })
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return records, err
		}
		for i, row := 0, 0; i < n; i++ {
			if details[i] != "" {
				records = append(records, details[i])
				continue
			}
			var values []string
			for _, v := range b.Columns {
				if v != nil && v.IsNull(row) {
					values = append(values, "∅")
				} else if v != nil {
					values = append(values, string(v.FormatText(nil, row, time.UTC)))
				}
			}
			records, row = append(records, strings.Join(values, "|")), row+1
		}
	}
	return records, nil
}

func wantRecords(t *testing.T, file []byte, columns string, want ...string) {
	t.Helper()
	got, err := read(file, declare(t, columns), 0, 2)
	if err != nil || !slices.EqualFunc(got, want, func(got, want string) bool { return got == want || want[0] == '!' && strings.Contains(got, want[1:]) }) {
		t.Errorf("%s: got %q, %v; want %q", columns, got, err, want)
	}
}

const everyType = "z:bool a:int2 b:int4 c:int8 d:float4 e:float8 f:numeric(6,2) g:numeric(38,3) h:text i:bytea j:date k:time " +
	"l:timestamp m:timestamptz n:uuid o:jsonb p:int8[] q:text[] r:numeric(18,0)"

var everyRow = []string{
	`t|-32768|2147483647|-9223372036854775808|1.5|NaN|-1234.50|-99999999999999999999999999999999999.999|é|\x00ff|2024-02-29|23:59:59.000001|` +
		`1969-12-31 23:59:59.999999|2024-03-04 15:05:00+00|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|{"a": [1, null]}|{1,NULL,3}|{"a b",c}|-999999999999999999`,
	strings.Repeat("∅|", 18) + "∅",
	`f|0|0|0|-Infinity|0|0.00|-0.001||\x|infinity|00:00:00|-infinity|infinity|00000000-0000-0000-0000-000000000000|null|{}|{NULL}|0`,
}

func TestEveryTypeAndCodecComesBack(t *testing.T) {
	fields := declare(t, everyType)
	for _, compression := range slices.Sorted(maps.Keys(codecs)) {
		file := write(t, fields, compression, 1, everyRow...)
		wantRecords(t, file, everyType, everyRow...)
		if schema, err := readSchema(section(file)); err != nil || !slices.Equal(schema, fields) {
			t.Errorf("the schema is %v, %v", schema, err)
		}
	}
}

func TestTypesThatParquetLacksAreStrings(t *testing.T) {
	const columns, row = "a:numeric b:interval c:numeric[] d:varchar(3)", "1.50|1 mon -2 days|{NaN,0.1}|abc"
	file := write(t, declare(t, columns), "none", 1, row)
	wantRecords(t, file, columns, row)
	wantRecords(t, file, "a:text b:text c:text[] d:text", row)

	b := column.NewBatch(types.Of(declare(t, "a:numeric(4,2)")))
	check(t, b.Columns[0].AppendText([]byte("NaN"), nil))
	b.EndRow(1)
	w, err := newWriter(io.Discard, declare(t, "a:numeric(4,2)"), "none")
	check(t, err)
	if err := w.Write(b); !sqlerr.Is(err, sqlerr.NumericOutOfRange) {
		t.Errorf("NaN gave %v", err)
	}
}

func TestManyDistinctStrings(t *testing.T) {
	var rows []string
	for i := range 3000 {
		rows = append(rows, fmt.Sprintf("%0500d|{%0500d}", i, i))
	}
	fields := declare(t, "a:text b:text[]")
	got, err := read(write(t, fields, "snappy", 3, rows...), fields, 0, 1000)
	if err != nil || !slices.Equal(got, slices.Repeat(rows, 3)) {
		t.Errorf("got %d rows, %v", len(got), err)
	}
}

type point struct {
	X    int32    `parquet:"x"`
	Tags []string `parquet:"tags,list"`
}

type foreignRow struct {
	ID     uint64           `parquet:"ID"`
	Old    deprecated.Int96 `parquet:"old"`
	Millis int64            `parquet:"millis,timestamp(millisecond)"`
	Nanos  int64            `parquet:"nanos,timestamp(nanosecond)"`
	Price  int32            `parquet:"price,decimal(2:9)"`
	Word   string           `parquet:"word,delta"`
	At     *point           `parquet:"at,optional"`
	Path   []point          `parquet:"path,list"`
	Bare   []int32          `parquet:"bare"`
	Counts map[int32]string `parquet:"counts"`
}

func foreignFile(t testing.TB, times int) []byte {
	var file bytes.Buffer
	check(t, parquet.Write(&file, slices.Repeat([]foreignRow{
		{
			ID: math.MaxUint64, Old: deprecated.Int96{1500, 0, 2440589}, Millis: 1500, Nanos: -1, Price: -150, Word: "12",
			At: &point{X: 1, Tags: []string{"a", "b"}}, Path: []point{{X: 2}, {X: 3, Tags: []string{"c", "d"}}}, Bare: []int32{4, 5}, Counts: map[int32]string{6: "six"},
		},
		{ID: 7, Old: deprecated.Int96{0, 0, 2440588}, Word: "no\x00"},
	}, times), parquet.MaxRowsPerRowGroup(7), parquet.PageBufferSize(40)))
	return file.Bytes()
}

func TestFileOfAnotherWriter(t *testing.T) {
	file := foreignFile(t, 1)
	schema, err := readSchema(section(file))
	want := declare(t, "ID:numeric(20,0) old:timestamptz millis:timestamptz nanos:timestamptz price:numeric(9,2) word:text at:jsonb path:jsonb bare:int4[] counts:jsonb")
	if err != nil || !slices.Equal(schema, want) {
		t.Errorf("the schema is %v, %v", schema, err)
	}
	wantRecords(t, file, "id:numeric price:float8", "18446744073709551615|-1.5", "7|0")
	wantRecords(t, file, "old:timestamp millis:timestamptz nanos:timestamp",
		"1970-01-02 00:00:00.000001|1970-01-01 00:00:01.5+00|1969-12-31 23:59:59.999999", "1970-01-01 00:00:00|1970-01-01 00:00:00+00|1970-01-01 00:00:00")
	wantRecords(t, file, "at:jsonb AT.X:int8 at.tags:text[]", `{"x": 1, "tags": ["a", "b"]}|1|{a,b}`, "∅|∅|∅")
	wantRecords(t, file, "path:jsonb bare:int8[] counts:jsonb", `[{"x": 2, "tags": []}, {"x": 3, "tags": ["c", "d"]}]|{4,5}|{"6": "six"}`, "[]|{}|{}")

	// Which rows are malformed does not depend on which columns are read.
	wantRecords(t, file, "price:numeric id:int8", `!column "id"`, "0.00|7")
	wantRecords(t, file, "price:numeric _.word:int4", "-1.50", `!column "word"`)

	wantRecords(t, file, "word:bytea _.word:text", `\x3132`, `\x6e6f00`)
	for columns, cause := range map[string]string{"word:text": `row 2 has a value that column "word"`, "path.x:int4": `no column "path.x"`} {
		if _, err := read(file, declare(t, columns), 0, 10); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", columns, err)
		}
	}
}

func TestReadingFromAnyRow(t *testing.T) {
	file, fields := foreignFile(t, 10), declare(t, "id:int8 path:jsonb at.x:int4")
	all, err := read(file, fields, 0, 100)
	if err != nil || len(all) != 20 {
		t.Fatalf("got %d rows, %v", len(all), err)
	}
	for skip := range len(all) + 1 {
		if got, err := read(file, fields, int64(skip), 3); err != nil || !slices.Equal(got, all[skip:]) {
			t.Errorf("after %d rows: got %q, %v", skip, got, err)
		}
	}
}

func TestUnwantedColumnsAreNotDecoded(t *testing.T) {
	file := write(t, declare(t, "a:int8 b:text"), "none", 1, "1|unmistakable")
	file[bytes.Index(file, []byte("unmistakable"))] ^= 1
	wantRecords(t, file, "a:int8 _.b:text", "1")
	if _, err := read(file, declare(t, "b:text"), 0, 1); !sqlerr.Is(err, sqlerr.BadFileFormat) {
		t.Errorf("the damaged page gave %v", err)
	}
}

func TestHalfFloats(t *testing.T) {
	for bits, want := range map[uint16]float64{0x3c00: 1, 0xc100: -2.5, 0x7bff: 65504, 0x0001: 0x1p-24, 0xfc00: math.Inf(-1)} {
		if got := format.HalfFloat(bits); got != want {
			t.Errorf("%#x is %v, want %v", bits, got, want)
		}
	}
}

// readWhatever reads all the columns that a file claims to have. Only faults of the file may come of it.
func readWhatever(t testing.TB, file []byte) (int, error) {
	fields, err := readSchema(section(file))
	var records []string
	if err == nil {
		records, err = read(file, fields, 0, 1000)
	}
	if err != nil && !sqlerr.Is(err, sqlerr.BadFileFormat) && !sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		t.Fatalf("got %v", err)
	}
	return len(records), err
}

func TestDamagedFilesGiveErrors(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, whole := range [][]byte{write(t, declare(t, everyType), "snappy", 2, everyRow...), foreignFile(t, 1)} {
		for range 300 {
			if _, err := readWhatever(t, whole[:random.IntN(len(whole))]); err == nil {
				t.Fatal("a file that is cut short was read")
			}
			file := slices.Clone(whole)
			for range 1 + random.IntN(3) {
				file[random.IntN(len(file))] = byte(random.IntN(256))
			}
			_, _ = readWhatever(t, file)
		}
	}
	deep := append([]byte("PAR1"), bytes.Repeat([]byte{0xfc}, 1<<16)...)
	if _, err := readWhatever(t, append(deep, "\x00\x00\x01\x00PAR1"...)); err == nil || !strings.Contains(err.Error(), "too deeply") {
		t.Errorf("a footer of nested structs gave %v", err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(write(f, declare(f, everyType), "none", 1, everyRow...))
	f.Add(foreignFile(f, 1))
	f.Fuzz(func(t *testing.T, file []byte) { _, _ = readWhatever(t, file) })
}

// TestSamplesOfTheLibrary reads, in place, the files of Spark, Impala, Arrow and others that come with parquet-go.
func TestSamplesOfTheLibrary(t *testing.T) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/parquet-go/parquet-go").Output()
	paths, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "testdata", "*.parquet"))
	if err != nil || len(paths) == 0 {
		t.Skip("the library's samples are absent")
	}
	for _, path := range paths {
		file, err := os.ReadFile(path)
		check(t, err)
		if len(file) > 100<<10 && !strings.Contains(path, "lz4") {
			continue // for speed
		}
		rows, err := readWhatever(t, file)
		if m, _ := readFooter(section(file)); err != nil || int64(rows) < min(m.NumRows, 100_000) {
			t.Errorf("%s: %d rows, %v", filepath.Base(path), rows, err)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	const count = 4096
	fields := declare(b, "ts:timestamptz id:int8 station:text value:float8")
	var rows []string
	for i := range count {
		rows = append(rows, fmt.Sprintf("2024-03-04 15:05:%02d|%d|station %d|%d.5", i%60, i*7919, i%12, i))
	}
	file, batch := write(b, fields, "snappy", 100, rows...), column.NewBatch(types.Of(fields))
	b.ReportAllocs()
	for b.Loop() {
		r, err := newReader(section(file), fields, time.UTC, format.DecodeOptions{}, 0)
		for err == nil {
			batch.Reset()
			_, err = r.Read(batch, count, nil)
		}
		check(b, r.Close())
	}
	b.ReportMetric(float64(b.N)*100*count/b.Elapsed().Seconds(), "rows/s")
}
