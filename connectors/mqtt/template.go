package mqtt

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// nothing stands for NULL, and for a topic that would be empty. No text holds a zero byte.
const nothing = "%00"

// template is a topic in which {name} stands for a column's value.
type template struct {
	// texts has the text before each column, and that after the last.
	texts   []string
	columns []int

	topic, value []byte
}

func parseTemplate(text string, fields []types.Field) (*template, error) {
	t := &template{}
	for rest := text; ; {
		before, after, more := strings.Cut(rest, "{")
		if strings.ContainsAny(before, "+#}") || !isString(before) {
			return nil, sqlerr.Invalid("cannot publish to topic %q: it must be plain text without +, # or a lone brace", text)
		}
		if t.texts = append(t.texts, before); !more {
			return t, nil
		}
		name, after, closed := strings.Cut(after, "}")
		if !closed || name == "" || strings.ContainsAny(name, "{,") {
			return nil, sqlerr.Invalid("cannot publish to topic %q: each { must be followed by one column's name and }", text)
		}
		named, err := format.KeyColumns(fields, name)
		if err != nil {
			return nil, unknownColumn(name, fields)
		}
		t.columns, rest = append(t.columns, named[0]), after
	}
}

func unknownColumn(name string, fields []types.Field) error {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return sqlerr.New(sqlerr.UndefinedColumn, "column %q of the topic does not exist", name).WithHint("The columns are: %s.", strings.Join(names, ", "))
}

// takes reports whether the template has just the given columns.
func (t *template) takes(columns []int) bool {
	return slices.Equal(slices.Compact(slices.Sorted(slices.Values(t.columns))), slices.Sorted(slices.Values(columns)))
}

// fill returns the topic of a row.
func (t *template) fill(b *column.Batch, row int) string {
	if len(t.columns) == 0 {
		return t.texts[0]
	}
	t.topic = append(t.topic[:0], t.texts[0]...)
	for i, c := range t.columns {
		if v := b.Columns[c]; v.IsNull(row) {
			t.topic = append(t.topic, nothing...)
		} else {
			t.value = format.AppendPlainText(t.value[:0], v, row)
			t.topic = appendEscaped(t.topic, t.value)
		}
		t.topic = append(t.topic, t.texts[i+1]...)
	}
	if len(t.topic) == 0 {
		return nothing
	}
	return string(t.topic)
}

// appendEscaped writes as in a URL the characters that would change the topic's shape, or
// that brokers refuse. A topic that starts with $ would be one of the broker's own.
func appendEscaped(topic, value []byte) []byte {
	const digits = "0123456789ABCDEF"
	for len(value) > 0 {
		r, n := utf8.DecodeRune(value)
		if strings.ContainsRune("/+#%", r) || r == '$' && len(topic) == 0 || isForbidden(r) || r == utf8.RuneError && n == 1 {
			for _, b := range value[:n] {
				topic = append(topic, '%', digits[b>>4], digits[b&15])
			}
		} else {
			topic = append(topic, value[:n]...)
		}
		value = value[n:]
	}
	return topic
}
