package udf

import (
	"encoding/binary"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

// cell is one value of a row that an accumulator keeps. Its kind is known from
// its place in the row.
//
// A kept row is its cells one after another, in memory and in exported state. A
// cell is 0 for NULL, or else 1 and then its word or its byte string.
type cell struct {
	null bool
	// word is an integer, a bool as 0 or 1, or a float's floatRank.
	word  int64
	bytes []byte
}

// appendCell appends a row of v as a cell.
func appendCell(dst []byte, v *column.Vector, row int) []byte {
	if v.IsNull(row) {
		return binary.AppendVarint(dst, 0)
	}
	dst = binary.AppendVarint(dst, 1)
	switch v.Type.Kind.Layout() {
	case types.IntLayout:
		return binary.AppendVarint(dst, v.Ints[row])
	case types.FloatLayout:
		return binary.AppendVarint(dst, floatRank(v.Floats[row]))
	case types.BytesLayout:
		return appendStateBytes(dst, v.Bytes(row))
	default:
		if v.Bools[row] {
			return binary.AppendVarint(dst, 1)
		}
		return binary.AppendVarint(dst, 0)
	}
}

func (c cell) appendTo(out *column.Vector) {
	switch layout := out.Type.Kind.Layout(); {
	case c.null:
		out.AppendNull()
	case layout == types.IntLayout:
		out.AppendInt(c.word)
	case layout == types.FloatLayout:
		out.AppendFloat(floatOfRank(c.word))
	case layout == types.BytesLayout:
		out.AppendBytes(c.bytes)
	default:
		out.AppendBool(c.word != 0)
	}
}

// cell reads a cell that is known to be sound.
func (r *stateReader) cell(kind types.Kind) cell {
	switch {
	case r.int() == 0:
		return cell{null: true}
	case kind.Layout() == types.BytesLayout:
		return cell{bytes: r.bytes()}
	default:
		return cell{word: r.int()}
	}
}

// checkCell reads a cell, refuses it unless it is NULL or a value of the kind,
// and reports whether it is a value.
func (r *stateReader) checkCell(kind types.Kind) bool {
	switch tag := r.int(); {
	case tag != 1:
		r.require(tag == 0)
		return false
	case kind.Layout() == types.BytesLayout:
		bytesOrdering{kind: kind}.read(r)
	default:
		wordOrdering{kind: kind}.read(r)
	}
	return true
}

// decodeCells appends one cell of a row to each vector.
func decodeCells(vectors []*column.Vector, row []byte) {
	r := stateReader{rest: row}
	for _, v := range vectors {
		r.cell(v.Type.Kind).appendTo(v)
	}
}

// cellBuffer is scratch space for rows, with a vector for each argument.
type cellBuffer []*column.Vector

func newCellBuffer(args []types.Type) cellBuffer {
	vectors := make(cellBuffer, len(args))
	for i, t := range args {
		vectors[i] = column.NewVector(t)
	}
	return vectors
}

// reset empties the vectors, and gives back the memory of large ones.
func (b cellBuffer) reset() {
	const large = 1 << 20
	for i, v := range b {
		if v.Size() > large {
			b[i] = column.NewVector(v.Type)
		} else {
			v.Reset()
		}
	}
}
