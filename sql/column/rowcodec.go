package column

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/headwater-sql/headwater/sql/types"
)

// The row encoding turns a row into bytes for hash tables and for disk. Each
// value starts with a tag, so a row can be skipped without its schema:
//
//	0x10 bytes 0x00 0x01   bytes, in which 0x00 is written 0x00 0xff
//	0x20 8 bytes           a float's bits, flipped so that they sort
//	0x7f-n, n bytes        a negative integer's low bytes, high byte first
//	0x80+n, n bytes        any other integer, or a bool
//	0xff                   NULL
//
// No row is a prefix of another of the same schema. Integers, floats and text
// sort as they do in SQL.
const (
	tagBytes    = 0x10
	tagFloat    = 0x20
	tagMinusOne = 0x7f
	tagZero     = 0x80
	tagNull     = 0xff
)

// EncodeRow appends row i of the vectors to dst.
func EncodeRow(dst []byte, vectors []*Vector, i int) []byte {
	for _, v := range vectors {
		dst = encodeValue(dst, v, i)
	}
	return dst
}

// EncodeKey is EncodeRow, except that values which SQL holds equal give equal
// bytes. Decoding a key may therefore give another spelling: 1.5 for 1.50.
func EncodeKey(dst []byte, vectors []*Vector, i int) []byte {
	for _, v := range vectors {
		if v.Type.Kind.HasVariants() && !v.IsNull(i) {
			dst = encodeCanonical(dst, v, i)
		} else {
			dst = encodeValue(dst, v, i)
		}
	}
	return dst
}

func encodeValue(dst []byte, v *Vector, i int) []byte {
	if v.IsNull(i) {
		return append(dst, tagNull)
	}
	switch v.Type.Kind.Layout() {
	case types.IntLayout:
		return EncodeInt(dst, v.Ints[i])
	case types.FloatLayout:
		return encodeFloat(dst, v.Floats[i])
	case types.BytesLayout:
		return encodeBytes(dst, v.Bytes(i))
	default:
		if v.Bools[i] {
			return EncodeInt(dst, 1)
		}
		return EncodeInt(dst, 0)
	}
}

func encodeCanonical(dst []byte, v *Vector, i int) []byte {
	if v.Type.Kind.IsArray() {
		return encodeCanonicalArray(dst, v.Type, v.Bytes(i))
	}
	var scratch [32]byte
	switch v.Type.Kind {
	case types.JSONB: // holds no zero byte to escape
		return append(types.CanonicalJSONB(append(dst, tagBytes), v.Bytes(i)), 0, 1)
	case types.Record:
		return encodeCanonicalRecord(dst, v.Bytes(i))
	case types.Bpchar:
		return encodeBytes(dst, types.Unpadded(v.Bytes(i)))
	case types.Numeric:
		return encodeBytes(dst, types.DecodeDecimal(v.Bytes(i)).Canonical().Encode(scratch[:0]))
	case types.Interval:
		return encodeBytes(dst, types.DecodeSpan(v.Bytes(i)).Canonical().Encode(scratch[:0]))
	}
	switch x := v.Floats[i]; {
	case x == 0:
		return encodeFloat(dst, 0)
	case math.IsNaN(x):
		return encodeFloat(dst, math.NaN())
	default:
		return encodeFloat(dst, x)
	}
}

// EncodeInt appends one integer in the row encoding.
func EncodeInt(dst []byte, x int64) []byte {
	sign := x >> 63
	n := (bits.Len64(uint64(x^sign)) + 7) / 8
	end := len(dst) + 1 + n
	dst = append(dst, byte(tagZero+n)^byte(sign))
	return binary.BigEndian.AppendUint64(dst, uint64(x)<<(64-8*n))[:end]
}

func encodeFloat(dst []byte, x float64) []byte {
	u := math.Float64bits(x)
	return binary.BigEndian.AppendUint64(append(dst, tagFloat), u^(uint64(int64(u)>>63)|1<<63))
}

func encodeBytes(dst, value []byte) []byte {
	dst = append(dst, tagBytes)
	for {
		zero := bytes.IndexByte(value, 0)
		if zero < 0 {
			return append(append(dst, value...), 0, 1)
		}
		dst = append(append(dst, value[:zero]...), 0, 0xff)
		value = value[zero+1:]
	}
}

// DecodeRow appends one value of src to each vector, skips one for a nil
// vector, and returns the rest of src. It trusts src to fit the vectors.
func DecodeRow(vectors []*Vector, src []byte) []byte {
	for _, v := range vectors {
		switch {
		case v == nil:
			src = SkipValues(src, 1)
		case src[0] == tagNull:
			v.AppendNull()
			src = src[1:]
		case src[0] == tagFloat:
			u := binary.BigEndian.Uint64(src[1:])
			v.AppendFloat(math.Float64frombits(u ^ (uint64(int64(^u)>>63) | 1<<63)))
			src = src[9:]
		case src[0] == tagBytes:
			src = decodeBytes(v, src[1:])
		default:
			var x int64
			x, src = decodeInt(src)
			if v.Type.Kind == types.Bool {
				v.AppendBool(x != 0)
			} else {
				v.AppendInt(x)
			}
		}
	}
	return src
}

func decodeInt(src []byte) (int64, []byte) {
	x, n := int64(0), int(src[0])-tagZero
	if n < 0 {
		x, n = -1, tagMinusOne-int(src[0])
	}
	if len(src) > 8 { // one load, and no branch on the length
		bits := uint(8 * n)
		return x<<bits | int64(binary.BigEndian.Uint64(src[1:])>>(64-bits)), src[1+n:]
	}
	for _, b := range src[1 : 1+n] {
		x = x<<8 | int64(b)
	}
	return x, src[1+n:]
}

func decodeBytes(v *Vector, src []byte) []byte {
	for {
		zero := bytes.IndexByte(src, 0)
		if src[zero+1] == 1 {
			v.AppendBytes(src[:zero])
			return src[zero+2:]
		}
		v.Data = append(v.Data, src[:zero+1]...)
		src = src[zero+2:]
	}
}

// SkipValues returns what follows the first n values of src.
func SkipValues(src []byte, n int) []byte {
	for range n {
		switch src[0] {
		case tagNull:
			src = src[1:]
		case tagFloat:
			src = src[9:]
		case tagBytes:
			src = src[bytes.Index(src, []byte{0, 1})+2:]
		default:
			_, src = decodeInt(src)
		}
	}
	return src
}

// EncodeBatch appends every row of b, each after its weight.
func EncodeBatch(dst []byte, b *Batch) []byte {
	for i := range b.Rows {
		dst = EncodeRow(EncodeInt(dst, b.Weight(i)), b.Columns, i)
	}
	return dst
}

// DecodeBatch appends to b the rows that EncodeBatch wrote.
func DecodeBatch(b *Batch, src []byte) {
	for len(src) > 0 {
		var weight int64
		weight, src = decodeInt(src)
		src = DecodeRow(b.Columns, src)
		b.EndRow(weight)
	}
}
