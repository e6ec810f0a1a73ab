package format

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/connectors/format/tree"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// This file has what the formats with schemas share.

// Wanted is the names that some columns mention, alone or as a step of a path.
type Wanted map[string]bool

// WantedBy returns the names that the columns mention.
func WantedBy(fields []types.Field) Wanted {
	w := Wanted{}
	for _, f := range fields {
		name := string(appendFolded(nil, []byte(f.Name)))
		for rest, more := name, true; more; {
			var step string
			w[rest] = true
			step, rest, more = strings.Cut(rest, ".")
			w[step] = true
		}
	}
	return w
}

// Has reports whether a column mentions the name, in any case.
func (w Wanted) Has(name string) bool { return w[string(appendFolded(nil, []byte(name)))] }

// Choose returns the first of a field's names that a column mentions, or else the first.
func (w Wanted) Choose(names ...string) string { return names[max(slices.IndexFunc(names, w.Has), 0)] }

// ListType returns the type of a column for lists of the given type.
func ListType(element types.Type) types.Type {
	if isJSON(element.Kind) || element.Kind.IsArray() || element.Kind.Array() == types.Unknown {
		return types.JSONB.Type()
	}
	element.Kind = element.Kind.Array()
	return element
}

// DecimalType returns the type of a column for a schema's decimals.
func DecimalType(precision, scale int64) types.Type {
	const maxPrecision = 1000
	if precision < 1 || precision > maxPrecision || scale < 0 || scale > precision {
		return types.Numeric.Type()
	}
	return types.Type{Kind: types.Numeric, Limited: true, Precision: int32(precision), Scale: int32(scale)}
}

// ErrNoEventSchema is the error of a schema that should be that of Debezium's change events.
var ErrNoEventSchema = errors.New(`it has no record "after", so it is not that of Debezium's change events`)

// MatchColumns returns, for each field of a sink's schema, its column or -1. Every column
// must have a field.
func MatchColumns(columns []types.Field, fieldNames []string) ([]int, error) {
	fields := make([]types.Field, len(fieldNames))
	for i, name := range fieldNames {
		fields[i].Name = name
	}
	names, matched := newNameIndex(fields), slices.Repeat([]int{noColumn}, len(fields))
	for c, col := range columns {
		i, _ := names.find([]byte(col.Name))
		if i == noColumn || matched[i] != noColumn {
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "the schema has no field for column %q", col.Name).
				WithHint("Its fields are: %s.", joinNames(fields))
		}
		matched[i] = c
	}
	return matched, nil
}

// CheckIdentifiers refuses columns whose names cannot be those of a schema's fields.
func CheckIdentifiers(fields []types.Field) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789"
	for _, f := range fields {
		if f.Name == "" || isDigit(f.Name[0]) || strings.Trim(f.Name, allowed) != "" {
			return sqlerr.New(sqlerr.InvalidName, "column %q cannot be a field of a schema", f.Name).
				WithHint("Rename it with AS. A field's name has only ASCII letters, digits and underscores, and starts with no digit.")
		}
	}
	return nil
}

// Unwritable is the error of a value that a sink's format cannot hold.
func Unwritable(name string, v *column.Vector, row int, cause error) error {
	text := "NULL"
	if !v.IsNull(row) {
		text = quote(AppendPlainText(nil, v, row))
	}
	return sqlerr.Invalid("cannot write %s in column %q: %v", text, name, cause)
}

// maxReadBytes is the size of a batch at which a TreeRecords stops early.
const maxReadBytes = 16 << 20

// TreeRecords is the Read of a ContainerReader whose records are parsed into trees.
type TreeRecords struct {
	Decoder *TreeDecoder
	// Next fills an empty tree with the next record, or returns io.EOF. Its error ends the
	// file, while the tree's own rejects just the record.
	Next func(t *tree.Tree) error

	tree tree.Tree
	err  error
}

// Read implements ContainerReader.
func (r *TreeRecords) Read(b *column.Batch, limit int, reject func(record int, detail string)) (n int, err error) {
	for ; n < limit && r.err == nil && (n == 0 || b.Size() < maxReadBytes); n++ {
		r.tree.Reset()
		if r.err = r.Next(&r.tree); r.err != nil {
			break
		}
		if err = r.tree.Err(); err == nil {
			err = r.Decoder.Decode(&r.tree, 0, b)
		}
		if err != nil {
			reject(n, detailOf(err))
		}
	}
	if n == 0 {
		return 0, r.err
	}
	return n, nil
}

// CutShort turns the end of a file that should go on into an error that says so.
func CutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return sqlerr.New(sqlerr.BadFileFormat, "it is cut short")
	}
	return err
}
