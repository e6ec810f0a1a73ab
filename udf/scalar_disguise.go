package udf

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"unicode/utf8"

	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// pseudonymBytes is the part of an HMAC that a pseudonym keeps.
const pseudonymBytes = 16

// PseudonymKey derives the key of one scope from a secret. Plans hold that, and so never the secret itself.
func PseudonymKey(secret, scope string) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("headwater pseudonym:" + scope))
	return mac.Sum(nil)
}

// Pseudonyms returns a kernel that gives the start of the HMAC-SHA-256 of a text or bytea, in hexadecimal.
func Pseudonyms(key []byte) Kernel {
	mac, sum := hmac.New(sha256.New, key), make([]byte, 0, sha256.Size)
	return perRow(func(r *kernelRow) error {
		mac.Reset()
		mac.Write(r.bytes(0))
		return r.putAppended(hex.AppendEncode(r.out.Data, mac.Sum(sum)[:pseudonymBytes]))
	})()
}

var (
	errClassWidth  = sqlerr.Invalid("the width of generalize must be finite and greater than zero")
	errClassBounds = sqlerr.Invalid("the bounds of generalize_band must be in ascending order, and there must be at least one")
)

func init() {
	for _, kind := range []types.Kind{types.Int4, types.Int8} {
		builtin("generalize", kindList{kind, kind}, kind, perRow(func(r *kernelRow) error {
			x, width := r.int(0), r.int(1)
			if width <= 0 {
				return errClassWidth
			}
			excess := x % width
			if excess < 0 {
				excess += width
			}
			if start := x - excess; start <= x && (kind == types.Int8 || start >= math.MinInt32) {
				return r.putInt(start, nil)
			}
			return sqlerr.New(sqlerr.NumericOutOfRange, "%s out of range", kind)
		}))
	}
	builtin("generalize", kindList{types.Numeric, types.Numeric}, types.Numeric, perRow(func(r *kernelRow) error {
		return r.putDecimal(classStart(r.decimal(0), r.decimal(1)))
	}))
	// As decimals, so that 0.3 falls in the class that starts at 0.3 although 0.3/0.1 is less than 3.
	builtin("generalize", kindList{types.Float8, types.Float8}, types.Float8, perRow(func(r *kernelRow) error {
		start, err := classStart(types.DecimalFromFloat(r.float(0), types.Float8), types.DecimalFromFloat(r.float(1), types.Float8))
		return r.putFloat(start.Float64(), err)
	}))
	builtin("generalize", kindList{types.Text, types.Int4}, types.Text, perRow(func(r *kernelRow) error {
		text, end := r.bytes(0), 0
		if r.int(1) < 0 {
			return sqlerr.Invalid("generalize cannot keep a negative number of characters")
		}
		for n := r.int(1); n > 0 && end < len(text); n-- {
			_, size := utf8.DecodeRune(text[end:])
			end += size
		}
		return r.putAppended(append(append(r.out.Data, text[:end]...), '*'))
	}))
	builtin("generalize_band", kindList{types.Float8, types.Float8.Array()}, types.Text, perRowWithState(func() rowFunc {
		bounds := &preparedArg[*column.Vector]{prepare: ascendingBounds}
		return func(r *kernelRow) error {
			v, err := bounds.get(r, 1)
			if err != nil {
				return err
			}
			return r.putAppended(appendBand(r.out.Data, r.float(0), v))
		}
	}))
}

// classStart returns the greatest multiple of a width that is at most x. It has the scale of the width,
// since that of x would tell something of x.
func classStart(x, width types.Decimal) (types.Decimal, error) {
	if !width.IsFinite() || width.Sign() <= 0 {
		return x, errClassWidth
	}
	if !x.IsFinite() {
		return x, nil
	}
	excess, err := x.Mod(width)
	if err == nil && excess.Sign() < 0 {
		excess, err = excess.Add(width)
	}
	if err == nil {
		x, err = x.Sub(excess)
	}
	return x.Round(width.Scale()), err
}

func ascendingBounds(array []byte) (*column.Vector, error) {
	v := column.NewVector(types.Float8.Type())
	column.AppendElements(v, array)
	for i, x := range v.Floats {
		if v.IsNull(i) || math.IsNaN(x) || i > 0 && x <= v.Floats[i-1] {
			return nil, errClassBounds
		}
	}
	if v.Len() == 0 {
		return nil, errClassBounds
	}
	return v, nil
}

// appendBand spells, as a range, the band between two bounds in which x lies. NaN is above all, as it is in a sort.
func appendBand(dst []byte, x float64, bounds *column.Vector) []byte {
	above := 0
	for above < bounds.Len() && !(x < bounds.Floats[above]) {
		above++
	}
	if above == 0 {
		dst = append(dst, '(')
	} else {
		dst = bounds.FormatText(append(dst, '['), above-1, nil)
	}
	if dst = append(dst, ','); above < bounds.Len() {
		dst = bounds.FormatText(dst, above, nil)
	}
	return append(dst, ')')
}
