package parquet

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/headwater-sql/headwater/connectors/format"
	"github.com/headwater-sql/headwater/connectors/format/tree"
	"github.com/headwater-sql/headwater/sql/types"
)

// leaf says what the values of one of a file's columns mean.
type leaf struct {
	sqlType types.Type
	// kind is what a value becomes in a tree.
	kind tree.Kind
	// A leaf has one of these. number gives the N of a tree.Value, and add is for what
	// needs text to be made. Without either, the value is its bytes.
	number func(*parquet.Value) int64
	add    func(t *tree.Tree, name []byte, v *parquet.Value)
}

func numberLeaf(k types.Kind, kind tree.Kind, number func(*parquet.Value) int64) leaf {
	return leaf{sqlType: k.Type(), kind: kind, number: number}
}

func floatLeaf(k types.Kind, kind tree.Kind, float func(*parquet.Value) float64) leaf {
	return numberLeaf(k, kind, func(v *parquet.Value) int64 { return int64(math.Float64bits(float(v))) })
}

// newLeaf passes over an annotation that is unknown, or does not suit the physical type.
func newLeaf(e *meta.SchemaElement) leaf {
	logical := logicalType(e)
	if d, ok := logical.(*meta.DecimalType); ok {
		switch e.Type.V {
		case meta.Int32, meta.Int64, meta.ByteArray, meta.FixedLenByteArray:
			return decimalLeaf(e.Type.V, d)
		}
	}
	if _, ok := logical.(*meta.NullType); ok {
		return numberLeaf(types.Text, tree.Null, func(*parquet.Value) int64 { return 0 })
	}
	switch e.Type.V {
	case meta.Boolean:
		return numberLeaf(types.Bool, tree.Bool, func(v *parquet.Value) int64 {
			if v.Boolean() {
				return 1
			}
			return 0
		})
	case meta.Int32:
		return int32Leaf(logical)
	case meta.Int64:
		return int64Leaf(logical)
	case meta.Int96:
		return numberLeaf(types.Timestamptz, tree.Instant, int96Micros)
	case meta.Float:
		return floatLeaf(types.Float4, tree.Float32, func(v *parquet.Value) float64 { return float64(v.Float()) })
	case meta.Double:
		return floatLeaf(types.Float8, tree.Float64, (*parquet.Value).Double)
	}
	return bytesLeaf(e, logical)
}

func unitOf(u meta.TimeUnit) tree.Unit { return tree.Unit(time.Second / u.Value.Duration()) }

func int32Leaf(logical meta.LogicalTypeValue) leaf {
	signed := func(v *parquet.Value) int64 { return int64(v.Int32()) }
	switch l := logical.(type) {
	case *meta.DateType:
		return numberLeaf(types.Date, tree.Date, func(v *parquet.Value) int64 { return widenInfinity(signed(v), math.MaxInt32) })
	case *meta.TimeType:
		return numberLeaf(types.Time, tree.Time, func(v *parquet.Value) int64 { return tree.Millis.InMicros(signed(v)) })
	case *meta.IntType:
		switch {
		case l.BitWidth == 8, l.BitWidth == 16 && l.IsSigned:
			return numberLeaf(types.Int2, tree.Int, signed)
		case l.BitWidth == 32 && !l.IsSigned:
			return numberLeaf(types.Int8, tree.Int, func(v *parquet.Value) int64 { return int64(v.Uint32()) })
		}
	}
	return numberLeaf(types.Int4, tree.Int, signed)
}

func int64Leaf(logical meta.LogicalTypeValue) leaf {
	inMicros := func(u meta.TimeUnit) func(*parquet.Value) int64 {
		unit := unitOf(u)
		return func(v *parquet.Value) int64 {
			if n := widenInfinity(v.Int64(), math.MaxInt64); types.IsInfinite(n) {
				return n
			}
			return unit.InMicros(v.Int64())
		}
	}
	switch l := logical.(type) {
	case *meta.TimeType:
		if l.Unit.Value != nil {
			return numberLeaf(types.Time, tree.Time, inMicros(l.Unit))
		}
	case *meta.TimestampType:
		if l.Unit.Value != nil && l.IsAdjustedToUTC {
			return numberLeaf(types.Timestamptz, tree.Instant, inMicros(l.Unit))
		} else if l.Unit.Value != nil {
			return numberLeaf(types.Timestamp, tree.Timestamp, inMicros(l.Unit))
		}
	case *meta.IntType:
		if !l.IsSigned {
			const digits = 20
			return leaf{
				sqlType: types.Type{Kind: types.Numeric, Limited: true, Precision: digits}, kind: tree.Number,
				add: func(t *tree.Tree, name []byte, v *parquet.Value) { t.AddUint(name, v.Uint64()) },
			}
		}
	}
	return numberLeaf(types.Int8, tree.Int, (*parquet.Value).Int64)
}

// widenInfinity reads the greatest number and its negative as the infinities, as DuckDB writes them.
func widenInfinity(n, greatest int64) int64 {
	switch n {
	case greatest:
		return types.Infinity
	case -greatest:
		return types.NegativeInfinity
	}
	return n
}

// int96Micros reads nanoseconds of the day, and a Julian day.
func int96Micros(v *parquet.Value) int64 {
	const julian1970, secondsPerDay = 2440588, 24 * 60 * 60
	words := v.Int96()
	day := tree.Seconds.InMicros((int64(int32(words[2])) - julian1970) * secondsPerDay)
	if micros, ok := types.AddInts(day, tree.Nanos.InMicros(int64(words[1])<<32|int64(words[0]))); ok && types.TimestampInRange(day) {
		return micros
	}
	return types.MaxTimestamp + 1
}

func decimalLeaf(physical meta.Type, d *meta.DecimalType) leaf {
	const maxPrecision = 1000
	t := types.Numeric.Type()
	if 0 <= d.Scale && d.Scale <= d.Precision && 1 <= d.Precision && d.Precision <= maxPrecision {
		t.Limited, t.Precision, t.Scale = true, d.Precision, d.Scale
	}
	return leaf{sqlType: t, kind: tree.Number, add: func(t *tree.Tree, name []byte, v *parquet.Value) {
		var digits [8]byte
		switch physical {
		case meta.Int32:
			binary.BigEndian.PutUint64(digits[:], uint64(int64(v.Int32())))
		case meta.Int64:
			binary.BigEndian.PutUint64(digits[:], v.Uint64())
		default:
			t.AddDecimal(name, v.ByteArray(), int64(d.Scale))
			return
		}
		t.AddDecimal(name, digits[:], int64(d.Scale))
	}}
}

func bytesLeaf(e *meta.SchemaElement, logical meta.LogicalTypeValue) leaf {
	var size int32
	if e.Type.V == meta.FixedLenByteArray {
		size = e.TypeLength.V
	}
	switch logical.(type) {
	case *meta.StringType, *meta.EnumType:
		return leaf{sqlType: types.Text.Type(), kind: tree.String}
	case *meta.JsonType:
		return leaf{sqlType: types.JSONB.Type(), kind: tree.JSON}
	case *meta.UUIDType:
		if size == types.UUIDSize {
			return leaf{sqlType: types.UUID.Type(), kind: tree.String, add: func(t *tree.Tree, name []byte, v *parquet.Value) {
				t.AddData(name, tree.String, t.Keep(types.AppendUUID(t.Spare(), v.ByteArray())))
			}}
		}
	case *meta.Float16Type:
		if size == 2 {
			return floatLeaf(types.Float4, tree.Float32, func(v *parquet.Value) float64 { return format.HalfFloat(binary.LittleEndian.Uint16(v.ByteArray())) })
		}
	}
	if e.ConvertedType.Valid && e.ConvertedType.V == deprecated.Interval && size == 12 {
		return leaf{sqlType: types.Interval.Type(), kind: tree.String, add: func(t *tree.Tree, name []byte, v *parquet.Value) {
			b, word := v.ByteArray(), binary.LittleEndian.Uint32
			t.AddInterval(name, types.Span{Months: int32(word(b)), Days: int32(word(b[4:])), Micros: int64(word(b[8:])) * 1000})
		}}
	}
	return leaf{sqlType: types.Bytea.Type(), kind: tree.Bytes}
}

// addTo adds a value that is not NULL to a tree, which may outlast its page.
func (l *leaf) addTo(t *tree.Tree, name []byte, v *parquet.Value) {
	switch {
	case l.number != nil:
		t.Add(name, l.kind, l.number(v))
	case l.add != nil:
		l.add(t, name, v)
	default:
		t.AddData(name, l.kind, t.Keep(v.ByteArray()))
	}
}
