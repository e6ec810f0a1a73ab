// Package nexmark has the Nexmark queries, and spells the rows of the generator as JSON, for tests and
// benchmarks that read them from files. It is not offered as a Go API.
package nexmark

import (
	"context"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/connectors"
	_ "github.com/headwater-sql/headwater/connectors/generator" // registers the source
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/types"
)

// Table is one of Nexmark's.
type Table struct {
	Name   string
	Fields []types.Field
}

// Tables are the three of them.
var Tables = []Table{
	table("person", "id int8, name text, email_address text, credit_card text, city text, state text, date_time timestamp, extra text"),
	table("auction", "id int8, item_name text, description text, initial_bid int8, reserve int8, date_time timestamp, expires timestamp, seller int8, category int8, extra text"),
	table("bid", "auction int8, bidder int8, price int8, channel text, url text, date_time timestamp, extra text"),
}

func table(name, columns string) Table {
	t := Table{Name: name}
	for declaration := range strings.SplitSeq(columns, ", ") {
		name, typeName, _ := strings.Cut(declaration, " ")
		kind, _ := types.KindByName(typeName)
		t.Fields = append(t.Fields, types.Field{Name: name, Type: kind.Type()})
	}
	return t
}

// Read lends visit the table's rows, in order. with has the options of a generator that ends.
func (t Table) Read(ctx context.Context, with map[string]string, visit func(*column.Batch) error) error {
	opts := map[string]string{"connector": "generator", "kind": "nexmark", "table": t.Name, "paced": "false"}
	maps.Copy(opts, with)
	source, err := connectors.NewSource(connectors.Config{Fields: t.Fields, Options: options.NewReader(opts), Zone: time.UTC})
	if err != nil {
		return err
	}
	return source.Read(ctx, connectors.ReadRequest{
		Ranges:   []connectors.Range{{Partition: "nexmark", Until: connectors.NoEnd}},
		MaxRows:  1024,
		NewBatch: func() *column.Batch { return column.NewBatch(types.Of(t.Fields)) },
	}, func(chunk *connectors.Chunk) error { return visit(chunk.Batch) })
}

// AppendJSON appends a row as an object, with times in the form that Flink reads.
func (t Table) AppendJSON(dst []byte, b *column.Batch, row int) []byte {
	for i, v := range b.Columns {
		dst = append(strconv.AppendQuote(append(dst, "{,"[min(i, 1)]), t.Fields[i].Name), ':')
		dst = AppendValue(dst, v, row)
	}
	return append(dst, '}')
}

// AppendValue appends one value of such an object.
func AppendValue(dst []byte, v *column.Vector, row int) []byte {
	switch v.Type.Kind {
	case types.Text: // it has nothing to escape
		return append(append(append(dst, '"'), v.Bytes(row)...), '"')
	case types.Timestamp:
		return time.UnixMicro(v.Ints[row]).UTC().AppendFormat(dst, `"2006-01-02 15:04:05.000"`)
	default:
		return strconv.AppendInt(dst, v.Ints[row], 10)
	}
}
