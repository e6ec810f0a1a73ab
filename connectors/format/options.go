// Package format turns JSON and CSV text into columns, and changes into the
// messages that sinks send. Every connector uses it, so that a value means the
// same however it arrives.
//
// Decoders and encoders keep buffers between calls: each serves one goroutine.
//
// The package is not offered as a Go API.
package format

import (
	"strings"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/options"
)

// Name is a value of the option "format".
type Name string

// The formats.
const (
	JSON Name = "json"
	CSV  Name = "csv"
)

// ByName finds a format by any of its usual names, in any case.
func ByName(name string) (Name, bool) {
	switch strings.ToLower(name) {
	case "json", "jsonl", "ndjson":
		return JSON, true
	case "csv":
		return CSV, true
	}
	return "", false
}

// ReadName reads the option "format".
func ReadName(r *options.Reader, def Name) Name {
	return options.Parse(r, "format", def, "one of: csv, json, jsonl, ndjson", ByName)
}

// DecodeOptions say how a source's text is written. The zero value holds the defaults.
type DecodeOptions struct {
	// EpochUnit is "s", "ms", "us", "ns" or "excel" if times may be bare numbers.
	EpochUnit string
	// DateOrder settles dates such as 03/04/2024.
	DateOrder DateOrder
	// OnlyUTF8 makes a Stream refuse the records that it would read as Windows-1252.
	OnlyUTF8 bool

	// The rest apply to CSV.

	// NoHeader is set when cells match columns by position.
	NoHeader bool
	// Delimiter separates cells. If it is 0, the header shows which it is.
	Delimiter byte
	// Null is one more spelling of NULL, which counts in text columns too.
	Null string
	// Decimal is the decimal mark, a point or a comma. If it is 0, the first rows show which.
	Decimal byte
	// Grouped is set when the other of the two separates thousands.
	Grouped bool
	// Growing is set for text that may have more rows when it is read again. A record must
	// always give the same row, so none is then taken as evidence about another.
	Growing bool
}

// ReadDecodeOptions reads the options of a format, or of every format if name
// is empty. The reader's Err reports bad values.
func ReadDecodeOptions(r *options.Reader, name Name) DecodeOptions {
	o := DecodeOptions{
		EpochUnit: r.Choice("epoch_unit", "", "s", "ms", "us", "ns", excelUnit),
		DateOrder: DateOrder(r.Choice("date_order", "", string(DayFirst), string(MonthFirst), string(YearFirst))),
	}
	if name == CSV || name == "" {
		o.NoHeader = !r.Bool("header", true)
		o.Delimiter = readDelimiter(r)
		o.Null = r.String("null", "")
		o.Decimal = options.Parse(r, "decimal", 0, "'.' or ','", parseMark)
		thousands := options.Parse(r, "thousands", 0, "'.' or ',', and not the decimal mark (spaces and apostrophes need no option)", func(s string) (byte, bool) {
			mark, ok := parseMark(s)
			return mark, ok && mark != o.Decimal
		})
		if thousands != 0 {
			o.Decimal, o.Grouped = otherMark(thousands), true
		}
	}
	return o
}

func parseMark(s string) (byte, bool) {
	if s != "." && s != "," {
		return 0, false
	}
	return s[0], true
}

// EncodeOptions say how a sink writes changes. The zero value sends rows as JSON.
type EncodeOptions struct {
	Format Name
	// Key is the option "key": column names with commas between them.
	Key string
	// Debezium wraps each change in an object with before, after and op.
	Debezium bool

	// Delimiter separates CSV cells. If it is 0, a comma does.
	Delimiter byte
	// Null is how CSV spells NULL.
	Null string
}

// ReadEncodeOptions reads "format", "key", "envelope" and the format's own
// options. The reader's Err reports bad values.
func ReadEncodeOptions(r *options.Reader) EncodeOptions {
	o := EncodeOptions{
		Format:   ReadName(r, JSON),
		Key:      r.String("key", ""),
		Debezium: r.Choice("envelope", "", "debezium") != "",
	}
	if o.Format == CSV {
		o.Delimiter = readDelimiter(r)
		o.Null = r.String("null", "")
	}
	return o
}

func readDelimiter(r *options.Reader) byte {
	const want = `one ASCII character other than a quote or a line break, or '\t' for a tab`
	return options.Parse(r, "delimiter", 0, want, func(s string) (byte, bool) {
		if s == `\t` || strings.EqualFold(s, "tab") {
			return '\t', true
		}
		if len(s) != 1 {
			return 0, false
		}
		return s[0], canDelimit(s[0])
	})
}

func canDelimit(c byte) bool {
	return c != 0 && c < utf8.RuneSelf && c != '"' && c != '\r' && c != '\n'
}
