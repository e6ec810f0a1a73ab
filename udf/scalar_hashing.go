package udf

import (
	"strconv"

	"github.com/twmb/murmur3"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

const (
	// HashFeatures takes a number of buckets and then values, each a float8, a text or a text[]. It gives
	// the sum in each bucket, as scikit-learn's FeatureHasher does if the values are named 1, 2 and so on.
	HashFeatures = "hash_features"
	// HashedFeature takes a bucket's number, from 0, before those, and gives its sum alone. Only the planner calls it.
	HashedFeature = "hashed feature"

	maxHashBuckets = 4096
)

func init() {
	RegisterScalar(Scalar{Name: HashFeatures, Args: kindList{types.Int4, types.Unknown}, Variadic: true, Result: types.Float8.Array(), New: func() Kernel {
		h, sums := newFeatureHasher(), column.NewVector(types.Float8.Type())
		return func(call *Call, args []*column.Vector, out *column.Vector) {
			for row := range call.Rows {
				if err := CheckHashBuckets(args[0], row); err != nil {
					failRow(call, out, err)
					continue
				}
				sums.Resize(int(args[0].Ints[row]))
				clear(sums.Floats)
				for _, term := range h.hash(args, row) {
					sums.Floats[term.bucket] += term.value
				}
				out.AppendArray(sums, 0, sums.Len())
			}
		}
	}})
	RegisterScalar(Scalar{Name: HashedFeature, Args: kindList{types.Unknown}, Variadic: true, Result: types.Unknown, New: func() Kernel {
		h := newFeatureHasher()
		return func(call *Call, args []*column.Vector, out *column.Vector) {
			for row := range call.Rows {
				sum := 0.0
				for _, term := range h.hash(args[1:], row) {
					if term.bucket == args[0].Ints[row] {
						sum += term.value
					}
				}
				out.AppendFloat(sum)
			}
		}
	}})
}

// CheckHashBuckets demands that a value can be the first argument of HashFeatures.
func CheckHashBuckets(v *column.Vector, row int) error {
	if v.IsNull(row) || v.Ints[row] < 1 || v.Ints[row] > maxHashBuckets {
		return sqlerr.Invalid("the number of buckets of %s must be from 1 to %d", HashFeatures, maxHashBuckets)
	}
	return nil
}

// hashedTerm is what one value adds to a bucket.
type hashedTerm struct {
	bucket int64
	value  float64
}

type featureHasher struct {
	terms []hashedTerm
	name  []byte
	words *column.Vector
}

func newFeatureHasher() *featureHasher {
	return &featureHasher{words: column.NewVector(types.Text.Type())}
}

// hash returns the terms of one row of the arguments of HashFeatures. They are valid until the next call.
func (h *featureHasher) hash(args []*column.Vector, row int) []hashedTerm {
	h.terms = h.terms[:0]
	buckets := args[0].Ints[row]
	for i, v := range args[1:] {
		if v.IsNull(row) {
			continue
		}
		switch h.name = strconv.AppendInt(h.name[:0], int64(i+1), 10); {
		case v.Type.Kind.IsArray():
			h.words.Reset()
			column.AppendElements(h.words, v.Bytes(row))
			for w := range h.words.Len() {
				if !h.words.IsNull(w) {
					h.addWord(buckets, h.words.Bytes(w))
				}
			}
		case v.Type.Kind != types.Float8:
			h.addWord(buckets, v.Bytes(row))
		case isReading(v.Floats[row]):
			h.add(buckets, v.Floats[row])
		}
	}
	return h.terms
}

func (h *featureHasher) addWord(buckets int64, word []byte) {
	place := len(h.name)
	h.name = append(append(h.name, '='), word...)
	h.add(buckets, 1)
	h.name = h.name[:place]
}

// add gives a value the sign of its name's hash, so that collisions cancel on average.
func (h *featureHasher) add(buckets int64, value float64) {
	hash := int64(int32(murmur3.Sum32(h.name)))
	if hash < 0 {
		hash, value = -hash, -value
	}
	h.terms = append(h.terms, hashedTerm{hash % buckets, value})
}
