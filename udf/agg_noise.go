package udf

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"

	"github.com/headwater-sql/headwater/ml/privacy"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// The aggregates that add noise.
const (
	NoisyCount = "noisy_count"
	NoisySum   = "noisy_sum"
)

// Noise is the Setup.Config of those aggregates, in JSON.
type Noise struct {
	Epsilon float64
	// Each value of a sum is first moved into these bounds.
	Lower, Upper float64
	// Key is random, and of this call alone. Whoever has it and a group's state can work out the noise.
	Key []byte
}

// The range of Noise.Epsilon. The least keeps the noise of a sum within privacy.MaxScale.
const (
	MinEpsilon = 0.001
	MaxEpsilon = 100
)

// unitBits is the precision of a noisy sum: it counts in whole units, of which its larger bound has up to 2^unitBits.
const unitBits = 24

func init() {
	RegisterAggregate(Aggregate{Name: NoisyCount, Args: kindList{types.Unknown}, Result: types.Int8, New: func(s Setup) (Accumulator, error) { return newNoisyTotals(s, false) }})
	RegisterAggregate(Aggregate{Name: NoisySum, Args: kindList{types.Float8}, Result: types.Float8, New: func(s Setup) (Accumulator, error) { return newNoisyTotals(s, true) }})
}

// noisyTotals adds discrete Laplace noise to exact totals.
//
// A result must follow from the state, because a view works out its old row again to retract it. So
// the randomness is part of the state: every row adds a random number to its group's salt, and the noise
// is drawn from a generator seeded with the key and the salt. Any change gives fresh noise, and nothing else does.
//
// It exports the total, the rows and the salt.
type noisyTotals struct {
	plainSlots[noisyTotal]
	Noise
	sums bool
	// unit is a power of two, and scale that of the noise, in units.
	unit, scale float64

	salts  *rand.Rand
	seeded *rand.ChaCha8
	seed   []byte
}

type noisyTotal struct {
	units      int128
	rows, salt int64
}

func newNoisyTotals(setup Setup, sums bool) (Accumulator, error) {
	a := &noisyTotals{sums: sums, unit: 1, seeded: new(rand.ChaCha8)}
	if err := json.Unmarshal(setup.Config, &a.Noise); err != nil || len(a.Key) == 0 || !(a.Epsilon >= MinEpsilon) {
		return nil, sqlerr.Invalid("a noisy aggregate needs its epsilon")
	}
	sensitivity := 1.0
	if sums {
		most := max(math.Abs(a.Lower), math.Abs(a.Upper))
		_, exponent := math.Frexp(most)
		a.unit = math.Ldexp(1, exponent-unitBits)
		sensitivity = math.Ceil(most / a.unit)
	}
	a.scale = sensitivity / a.Epsilon
	return a, nil
}

func (a *noisyTotals) Add(slots []int32, args []*column.Vector, weights []int64) {
	if a.salts == nil {
		a.salts = privacy.Secret()
	}
	v := args[0]
	for row, slot := range slots {
		s, weight := &a.slots[slot], rowWeight(weights, row)
		s.rows, s.salt = s.rows+weight, s.salt+int64(a.salts.Uint64())
		switch {
		case v.IsNull(row):
		case !a.sums:
			s.units = s.units.add(int128Of(weight))
		case !math.IsNaN(v.Floats[row]):
			units := math.Round(min(max(v.Floats[row], a.Lower), a.Upper) / a.unit)
			s.units = s.units.add(int128Product(int64(units), weight))
		}
	}
}

func (a *noisyTotals) Export(dst []byte, slot int32) []byte {
	s := a.slots[slot]
	return binary.AppendVarint(binary.AppendVarint(s.units.export(dst), s.rows), s.salt)
}

func (a *noisyTotals) Merge(slot int32, state []byte) error {
	r := stateReader{rest: state}
	other := noisyTotal{units: r.int128(), rows: r.int(), salt: r.int()}
	if err := r.finish(); err != nil {
		return err
	}
	s := &a.slots[slot]
	*s = noisyTotal{units: s.units.add(other.units), rows: s.rows + other.rows, salt: s.salt + other.salt}
	return nil
}

func (a *noisyTotals) Result(out *column.Vector, slot int32) error {
	s := a.slots[slot]
	if s.rows == 0 { // an empty group may be cleared at any time, and must then give the same
		s.salt = 0
	}
	a.seed = binary.AppendVarint(append(a.seed[:0], a.Key...), s.salt)
	a.seeded.Seed(sha256.Sum256(a.seed))
	noisy := s.units.add(int128Of(privacy.Laplace(rand.New(a.seeded), a.scale)))
	// From here on only the noisy total is used, so rounding can give nothing away.
	switch small, fits := noisy.int64(); {
	case !a.sums:
		out.AppendInt(small)
	case fits:
		out.AppendFloat(float64(small) * a.unit)
	default:
		large, _ := noisy.big(new(big.Int)).Float64()
		out.AppendFloat(large * a.unit)
	}
	return nil
}
