package column

import (
	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/sql/types"
)

// Batch is a set of changes: rows, each with a signed count. An insertion has
// weight +1, a deletion -1, and an update is one of each.
type Batch struct {
	// Columns has Rows values in each vector. A nil vector is a column that
	// nothing reads, and every method passes over it.
	Columns []*Vector
	Rows    int
	// Weights has a weight for each row, or is empty when all are +1.
	Weights []int64
}

// NewBatch returns an empty batch with a column for each type.
func NewBatch(ts []types.Type) *Batch {
	b := &Batch{Columns: make([]*Vector, len(ts))}
	for i, t := range ts {
		b.Columns[i] = NewVector(t)
	}
	return b
}

// NewLike returns an empty batch with b's columns.
func (b *Batch) NewLike() *Batch {
	like := &Batch{Columns: make([]*Vector, len(b.Columns))}
	for i, v := range b.Columns {
		if v != nil {
			like.Columns[i] = NewVector(v.Type)
		}
	}
	return like
}

// Clone returns a copy that shares nothing with b.
func (b *Batch) Clone() *Batch {
	c := b.NewLike()
	c.Append(b)
	return c
}

// Weight returns the weight of row i.
func (b *Batch) Weight(i int) int64 {
	if len(b.Weights) == 0 {
		return 1
	}
	return b.Weights[i]
}

// Size returns the bytes that the rows occupy.
func (b *Batch) Size() int {
	size := 8 * len(b.Weights)
	for _, v := range b.Columns {
		if v != nil {
			size += v.Size()
		}
	}
	return size
}

// Reset empties the batch. It keeps its buffers, as [Vector.Reset] does.
func (b *Batch) Reset() {
	for _, v := range b.Columns {
		if v != nil {
			v.Reset()
		}
	}
	b.Rows, b.Weights = 0, scratch.Emptied(b.Weights)
}

// EndRow counts a row whose values have been appended to every column.
func (b *Batch) EndRow(weight int64) {
	if weight != 1 || len(b.Weights) > 0 {
		b.spellOutWeights()
		b.Weights = append(b.Weights, weight)
	}
	b.Rows++
}

func (b *Batch) spellOutWeights() {
	for len(b.Weights) < b.Rows {
		b.Weights = append(b.Weights, 1)
	}
}

// Append adds every row of src.
func (b *Batch) Append(src *Batch) { b.AppendRange(src, 0, src.Rows) }

// AppendRange adds rows from up to, but not including, to of src.
func (b *Batch) AppendRange(src *Batch, from, to int) {
	for i, v := range b.Columns {
		if v != nil {
			v.AppendRange(src.Columns[i], from, to)
		}
	}
	if len(src.Weights) == 0 && len(b.Weights) == 0 {
		b.Rows += to - from
		return
	}
	for i := from; i < to; i++ {
		b.EndRow(src.Weight(i))
	}
}

// AppendRows adds the given rows of src, in the given order.
func (b *Batch) AppendRows(src *Batch, rows []int32) {
	for i, v := range b.Columns {
		if v != nil {
			v.AppendRows(src.Columns[i], rows)
		}
	}
	if len(src.Weights) == 0 && len(b.Weights) == 0 {
		b.Rows += len(rows)
		return
	}
	for _, row := range rows {
		b.EndRow(src.Weight(int(row)))
	}
}

// Pick appends the vectors of the given columns to dst.
func (b *Batch) Pick(dst []*Vector, columns []int) []*Vector {
	for _, c := range columns {
		dst = append(dst, b.Columns[c])
	}
	return dst
}
