package udf

import (
	"math"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	RegisterAggregate(Aggregate{
		Name: "approx_percentile", Args: []types.Kind{types.Float8, types.Float8}, Result: types.Float8, Fixed: []int{1},
		New: func(setup Setup) (Accumulator, error) {
			at, err := readFractions(setup.Fixed[0])
			if err != nil {
				return nil, err
			}
			order := bucketOrdering{newWordOrdering(types.Int8, 1)}
			return &percentile[int64]{valueSets: newValueSets[int64](order, 0, setup.Retracts), at: at}, nil
		},
	})
}

const (
	// bucketsPerOctave puts every value within 1/128 of its bucket's middle.
	bucketsPerOctave = 64
	// octaveBias makes the octave of the least float 0.
	octaveBias     = 1073
	infinityBucket = 1 + (octaveBias+1025)*bucketsPerOctave
	nanBucket      = infinityBucket + 1
)

// bucketOrdering gives floats that lie close together one key, which makes
// percentile_disc a sketch with a bounded relative error, as in DDSketch (Masson,
// Rim and Lee, 2019). Each power of two is cut into equal buckets. That needs no
// logarithm, so all processors put a value in the same bucket.
//
// Zero is bucket 0, and a negative value has the negative of its magnitude's.
type bucketOrdering struct{ wordOrdering }

func (bucketOrdering) key(v *column.Vector, row int) int64 {
	x, bucket := v.Floats[row], int64(infinityBucket)
	switch {
	case x == 0:
		return 0
	case math.IsNaN(x):
		return nanBucket
	case !math.IsInf(x, 0):
		fraction, octave := math.Frexp(math.Abs(x))
		bucket = 1 + int64(octave+octaveBias)*bucketsPerOctave + int64(fraction*(2*bucketsPerOctave)) - bucketsPerOctave
	}
	if x < 0 {
		return -bucket
	}
	return bucket
}

func (bucketOrdering) appendValue(out *column.Vector, key int64) {
	var x float64
	switch bucket := max(key, -key); bucket {
	case 0:
	case nanBucket:
		x = math.NaN()
	case infinityBucket:
		x = math.Inf(1)
	default:
		octave, step := (bucket-1)/bucketsPerOctave, (bucket-1)%bucketsPerOctave
		x = math.Ldexp((float64(bucketsPerOctave+step)+0.5)/(2*bucketsPerOctave), int(octave)-octaveBias)
	}
	out.AppendFloat(math.Copysign(x, float64(key)))
}

func (bucketOrdering) read(r *stateReader) int64 {
	key := r.int()
	r.require(-infinityBucket <= key && key <= nanBucket)
	return key
}
