package arrow

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"

	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/connectors/format/tree"
	"github.com/headwater-sql/headwater/sql/types"
)

// rows gives the rows of some batches one at a time.
type rows struct {
	batches *batches
	wanted  format.Wanted
	// members are the wanted columns of the present batch.
	members  []member
	row, end int
}

// adder adds one value of an array to a tree.
type adder func(t *tree.Tree, name []byte, i int)

type member struct {
	name []byte
	add  adder
}

// advance moves to a batch that has rows left, or returns io.EOF.
func (r *rows) advance() error {
	for r.row == r.end {
		record, err := r.batches.next()
		if err != nil {
			return err
		}
		r.members, r.row, r.end = r.members[:0], 0, int(record.NumRows())
		for i, a := range record.Columns() {
			if name := record.ColumnName(i); r.wanted.Has(name) {
				r.members = append(r.members, member{[]byte(name), newAdder(a)})
			}
		}
	}
	return nil
}

// next fills an empty tree, or returns io.EOF.
func (r *rows) next(t *tree.Tree) (err error) {
	defer contain(&err)
	if err := r.advance(); err != nil {
		return err
	}
	addRecord(t, nil, r.members, r.row)
	r.row++
	return nil
}

func (r *rows) skip(n int64) (err error) {
	defer contain(&err)
	for n > 0 {
		if err := r.advance(); err != nil {
			return err
		}
		step := min(n, int64(r.end-r.row))
		r.row, n = r.row+int(step), n-step
	}
	return nil
}

func addRecord(t *tree.Tree, name []byte, members []member, i int) {
	at := t.Open(name, tree.Record)
	for _, m := range members {
		m.add(t, m.name, i)
	}
	t.Close(at)
}

func newAdder(a arrow.Array) adder {
	add := newValueAdder(a)
	return func(t *tree.Tree, name []byte, i int) {
		if a.IsNull(i) {
			t.Add(name, tree.Null, 0)
		} else {
			add(t, name, i)
		}
	}
}

var units = map[arrow.TimeUnit]tree.Unit{
	arrow.Second: tree.Seconds, arrow.Millisecond: tree.Millis, arrow.Microsecond: tree.Micros, arrow.Nanosecond: tree.Nanos,
}

// meaningOf says what the integers of a type stand for.
func meaningOf(t arrow.DataType) tree.Meaning {
	switch t := t.(type) {
	case *arrow.Date32Type, *arrow.Date64Type:
		return tree.Meaning{Kind: tree.Date}
	case *arrow.Time32Type:
		return tree.Meaning{Kind: tree.Time, Unit: unitOf(t.Unit)}
	case *arrow.Time64Type:
		return tree.Meaning{Kind: tree.Time, Unit: unitOf(t.Unit)}
	case *arrow.DurationType:
		return tree.Meaning{Kind: tree.String, Unit: unitOf(t.Unit)}
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return tree.Meaning{Kind: tree.Timestamp, Unit: unitOf(t.Unit)}
		}
		return tree.Meaning{Kind: tree.Instant, Unit: unitOf(t.Unit)}
	}
	return tree.Meaning{}
}

func unitOf(u arrow.TimeUnit) tree.Unit {
	if unit, ok := units[u]; ok {
		return unit
	}
	panic("a unit of time is unknown")
}

func counts[T ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32](a interface {
	Value(int) T
	DataType() arrow.DataType
}) adder {
	m := meaningOf(a.DataType())
	return func(t *tree.Tree, name []byte, i int) { t.AddCount(name, m, int64(a.Value(i))) }
}

func newValueAdder(a arrow.Array) adder {
	switch a := a.(type) {
	case *array.Null:
		return func(t *tree.Tree, name []byte, _ int) { t.Add(name, tree.Null, 0) }
	case *array.Boolean:
		return func(t *tree.Tree, name []byte, i int) {
			var n int64
			if a.Value(i) {
				n = 1
			}
			t.Add(name, tree.Bool, n)
		}
	case *array.Int8:
		return counts(a)
	case *array.Int16:
		return counts(a)
	case *array.Int32:
		return counts(a)
	case *array.Int64:
		return counts(a)
	case *array.Uint8:
		return counts(a)
	case *array.Uint16:
		return counts(a)
	case *array.Uint32:
		return counts(a)
	case *array.Date32:
		return counts(a)
	case *array.Time32:
		return counts(a)
	case *array.Time64:
		return counts(a)
	case *array.Timestamp:
		return counts(a)
	case *array.Duration:
		return counts(a)
	case *array.Uint64:
		return func(t *tree.Tree, name []byte, i int) { t.AddUint(name, a.Value(i)) }
	case *array.Date64:
		return func(t *tree.Tree, name []byte, i int) {
			days, _ := types.FloorDiv(int64(a.Value(i)), types.MicrosPerDay/1000)
			t.Add(name, tree.Date, days)
		}
	case *array.Float16:
		return func(t *tree.Tree, name []byte, i int) {
			t.AddFloat(name, tree.Float32, format.HalfFloat(a.Value(i).Uint16()))
		}
	case *array.Float32:
		return func(t *tree.Tree, name []byte, i int) { t.AddFloat(name, tree.Float32, float64(a.Value(i))) }
	case *array.Float64:
		return func(t *tree.Tree, name []byte, i int) { t.AddFloat(name, tree.Float64, a.Value(i)) }
	case interface{ Value(int) string }:
		return func(t *tree.Tree, name []byte, i int) {
			t.AddData(name, tree.String, t.Keep(append(t.Spare(), a.Value(i)...)))
		}
	case interface{ Value(int) []byte }:
		return func(t *tree.Tree, name []byte, i int) { t.AddData(name, tree.Bytes, a.Value(i)) }
	case *array.Decimal128:
		scale := int64(a.DataType().(*arrow.Decimal128Type).Scale)
		return func(t *tree.Tree, name []byte, i int) {
			addDecimal(t, name, scale, uint64(a.Value(i).HighBits()), a.Value(i).LowBits())
		}
	case *array.Decimal256:
		scale := int64(a.DataType().(*arrow.Decimal256Type).Scale)
		return func(t *tree.Tree, name []byte, i int) {
			words := a.Value(i).Array()
			addDecimal(t, name, scale, words[3], words[2], words[1], words[0])
		}
	case *array.MonthInterval:
		return func(t *tree.Tree, name []byte, i int) { t.AddInterval(name, types.Span{Months: int32(a.Value(i))}) }
	case *array.DayTimeInterval:
		return func(t *tree.Tree, name []byte, i int) {
			t.AddInterval(name, types.Span{Days: a.Value(i).Days, Micros: int64(a.Value(i).Milliseconds) * 1000})
		}
	case *array.MonthDayNanoInterval:
		return func(t *tree.Tree, name []byte, i int) {
			v := a.Value(i)
			t.AddInterval(name, types.Span{Months: v.Months, Days: v.Days, Micros: v.Nanoseconds / 1000})
		}
	default:
		return newNestedAdder(a)
	}
}

// addDecimal takes the words of an integer, the highest first.
func addDecimal(t *tree.Tree, name []byte, scale int64, words ...uint64) {
	var buffer [32]byte
	digits := buffer[:0]
	for _, word := range words {
		digits = binary.BigEndian.AppendUint64(digits, word)
	}
	t.AddDecimal(name, digits, scale)
}

func newNestedAdder(a arrow.Array) adder {
	switch a := a.(type) {
	case *array.Struct:
		members := make([]member, a.NumField())
		for i := range members {
			members[i] = member{[]byte(a.DataType().(*arrow.StructType).Field(i).Name), newAdder(a.Field(i))}
		}
		return func(t *tree.Tree, name []byte, i int) { addRecord(t, name, members, i) }
	case *array.Map:
		key, item := newAdder(a.Keys()), newAdder(a.Items())
		return newListAdder(a, tree.Record, func(t *tree.Tree, _ []byte, i int) {
			at := len(t.Values)
			key(t, nil, i)
			name, err := t.AppendText(t.Spare(), at)
			if t.Values = t.Values[:at]; err != nil {
				t.Fail(err)
			}
			item(t, t.Keep(name), i)
		})
	case array.ListLike:
		return newListAdder(a, tree.List, newAdder(a.ListValues()))
	case *array.Dictionary:
		value := newAdder(a.Dictionary())
		return func(t *tree.Tree, name []byte, i int) { value(t, name, a.GetValueIndex(i)) }
	case *array.RunEndEncoded:
		value := newAdder(a.Values())
		return func(t *tree.Tree, name []byte, i int) { value(t, name, a.GetPhysicalIndex(i)) }
	case array.ExtensionArray:
		return newAdder(a.Storage())
	default:
		return func(t *tree.Tree, name []byte, _ int) {
			t.Fail(fmt.Errorf("field %q has Arrow's type %s, which cannot be read", name, a.DataType().Name()))
			t.Add(name, tree.Null, 0)
		}
	}
}

func newListAdder(a array.ListLike, kind tree.Kind, item adder) adder {
	return func(t *tree.Tree, name []byte, i int) {
		at := t.Open(name, kind)
		for from, to := a.ValueOffsets(i); from < to && t.Err() == nil; from++ {
			item(t, nil, int(from))
		}
		t.Close(at)
	}
}

var columnKinds = map[arrow.Type]types.Kind{
	arrow.BOOL: types.Bool, arrow.INT8: types.Int2, arrow.UINT8: types.Int2, arrow.INT16: types.Int2,
	arrow.UINT16: types.Int4, arrow.INT32: types.Int4, arrow.UINT32: types.Int8, arrow.INT64: types.Int8, arrow.UINT64: types.Numeric,
	arrow.FLOAT16: types.Float4, arrow.FLOAT32: types.Float4, arrow.FLOAT64: types.Float8,
	arrow.NULL: types.Text, arrow.STRING: types.Text, arrow.LARGE_STRING: types.Text, arrow.STRING_VIEW: types.Text,
	arrow.BINARY: types.Bytea, arrow.LARGE_BINARY: types.Bytea, arrow.BINARY_VIEW: types.Bytea, arrow.FIXED_SIZE_BINARY: types.Bytea,
	arrow.INTERVAL_MONTHS: types.Interval, arrow.INTERVAL_DAY_TIME: types.Interval, arrow.INTERVAL_MONTH_DAY_NANO: types.Interval,
	arrow.MAP: types.JSONB,
}

func columnType(t arrow.DataType) types.Type {
	if kind, ok := columnKinds[t.ID()]; ok {
		return kind.Type()
	}
	switch t := t.(type) {
	case arrow.DecimalType:
		return format.DecimalType(int64(t.GetPrecision()), int64(t.GetScale()))
	case arrow.ListLikeType:
		return format.ListType(columnType(t.Elem()))
	case *arrow.DictionaryType:
		return columnType(t.ValueType)
	case *arrow.RunEndEncodedType:
		return columnType(t.Encoded())
	case arrow.ExtensionType:
		return columnType(t.StorageType())
	default:
		return meaningOf(t).Type(types.JSONB)
	}
}

func columnsOf(schema *arrow.Schema) (columns []types.Field, err error) {
	defer contain(&err)
	for _, f := range schema.Fields() {
		columns = append(columns, types.Field{Name: f.Name, Type: columnType(f.Type)})
	}
	return columns, nil
}
