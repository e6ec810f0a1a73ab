package format

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

const sampleRows = 2000

// sample is generated text with the columns that read it.
type sample struct {
	name   string
	format Name
	fields []types.Field
	text   []byte
}

func samples() []sample {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(least, most int) string { return strings.Repeat("w", least+random.IntN(most-least)) }
	at := func(step time.Duration, i int) string {
		return time.Unix(1.7e9, 0).UTC().Add(step * time.Duration(i)).Format("2006-01-02 15:04:05.000")
	}
	var orders, ragged []byte
	readings := []byte("ts,station,a,b,c,n,note\n")
	for i := range sampleRows {
		orders = fmt.Appendf(orders, `{"item":%d,"customer":%d,"cents":%d,"shop":%q,"link":%q,"ordered":%q,"remark":%q}`+"\n",
			1000+i, 1000+random.IntN(9000), random.IntN(1e7), word(5, 13), word(55, 85), at(20*time.Microsecond, i), word(40, 75))
		if random.IntN(2) == 0 {
			ragged = fmt.Appendf(ragged, `{"ID": "%d", "tags": [1, {"a": null}], "note": "caf\u00e9\n", "price": %d.25}`+"\n", i, i)
		} else {
			ragged = fmt.Appendf(ragged, `{"x%d": true, "ts": %q, "id": %d.0, "share": %v}`+"\n", i, at(time.Second, i), i, random.Float64())
		}
		readings = fmt.Appendf(readings, "%s,%s,%.1f,%.2f,NA,%d,\"a \"\"b\"\"\"\n", at(time.Second, i/10), word(5, 13), random.Float64()*100, random.NormFloat64(), i)
	}
	return []sample{
		{"regular JSON", JSON, schema("item:int8 customer:int8 cents:int8 shop:text link:text ordered:timestamp remark:text"), orders},
		{"ragged JSON", JSON, schema("id:int4 tags:text note:text price:numeric ts:timestamptz share:float8"), ragged},
		{"CSV", CSV, schema("ts:timestamptz station:text a:float8 b:numeric c:float8 n:int4 note:text"), readings},
	}
}

// decoder returns a function that fills b from the sample.
func (s sample) decoder(t testing.TB, b *column.Batch) func() {
	stream := NewStream(s.format, s.fields, nil, DecodeOptions{})
	preamble, err := stream.Begin(s.text, true)
	if err != nil {
		t.Fatal(err)
	}
	return func() {
		b.Reset()
		for text := s.text[preamble.Bytes:]; len(text) > 0; {
			if run := stream.Rows(text, len(text), sampleRows, b); len(run) > 0 {
				text = text[run[len(run)-1].Bytes:]
				continue
			}
			extent, err := stream.Next(text, true, b)
			if err != nil {
				t.Fatal(err)
			}
			text = text[extent.Bytes:]
		}
	}
}

// encoder returns a function that encodes the sample's rows.
func (s sample) encoder(t testing.TB, o EncodeOptions) func() {
	b := newBatch(s.fields)
	s.decoder(t, b)()
	for row := 0; o.Key != "" && row < b.Rows; row++ {
		b.Weights = append(b.Weights, int64(row%2*2-1))
	}
	e, err := NewEncoder(connectors.Config{Fields: s.fields, AppendOnly: o.Key == ""}, o)
	if err != nil {
		t.Fatal(err)
	}
	return func() {
		if err := e.Encode(b, func(Message) error { return nil }); err != nil {
			t.Fatal(err)
		}
	}
}

func TestRowsDoNotAllocate(t *testing.T) {
	for _, s := range samples() {
		for name, run := range map[string]func(){
			"decoding":        s.decoder(t, newBatch(s.fields)),
			"checking":        s.decoder(t, unreadBatch(s.fields)),
			"encoding":        s.encoder(t, EncodeOptions{Format: s.format}),
			"encoding events": s.encoder(t, EncodeOptions{Debezium: true, Key: s.fields[0].Name}),
		} {
			if n := testing.AllocsPerRun(3, run); n > 0 {
				t.Errorf("%s %s: %v allocations for %d rows", name, s.name, n, sampleRows)
			}
		}
	}
}

func benchmark(b *testing.B, s sample, run func()) {
	b.Run(s.name, func(b *testing.B) {
		b.SetBytes(int64(len(s.text)))
		for b.Loop() {
			run()
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/sampleRows, "ns/row")
	})
}

func BenchmarkDecode(b *testing.B) {
	for _, s := range samples() {
		benchmark(b, s, s.decoder(b, newBatch(s.fields)))
	}
}

func BenchmarkEncode(b *testing.B) {
	for _, s := range samples() {
		benchmark(b, s, s.encoder(b, EncodeOptions{Format: s.format}))
	}
}
