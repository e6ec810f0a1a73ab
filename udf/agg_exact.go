package udf

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"github.com/headwater-sql/headwater/sql/types"
)

// exactSum adds numbers of the form integer × 2^exponent and never rounds, so
// neither order nor retraction can change it.
//
// Its value is window × 2^exponent plus its spill. The window slides to where
// the addends' bits are, and ordinary data never needs more. When an addend is
// too far from what the window holds, that moves to the spill, a big integer,
// and the window starts again at the addend.
type exactSum struct {
	window   int128
	exponent int32
	spill    int32 // in exactSums.spills, or 0
}

const (
	// windowBits is the longest magnitude of which two add without overflow.
	windowBits = 126
	// mantissaBits is the precision of a float8.
	mantissaBits = 53
	// maxExactExponent is beyond that of any square of a float or a numeric.
	maxExactExponent = 1 << 20
)

// wideSum is mantissa × 2^exponent.
type wideSum struct {
	mantissa big.Int
	exponent int
}

// add adds x × 2^exponent, and overwrites x.
func (w *wideSum) add(x *big.Int, exponent int) {
	switch {
	case x.Sign() == 0:
		return
	case w.mantissa.Sign() == 0:
		w.exponent = exponent
	case exponent < w.exponent:
		w.mantissa.Lsh(&w.mantissa, uint(w.exponent-exponent))
		w.exponent = exponent
	default:
		x.Lsh(x, uint(exponent-w.exponent))
	}
	w.mantissa.Add(&w.mantissa, x)
}

// exactSums does the arithmetic of an accumulator's sums, and owns their spills.
type exactSums struct {
	spills arena[wideSum]
	// spillWords is the sum of the capacities of the spills.
	spillWords int

	// Scratch space.
	addend big.Int
	sum    wideSum
}

func (e *exactSums) size() int { return e.spills.size() + e.spillWords*bits.UintSize/8 }

func (e *exactSums) clear(s *exactSum) {
	e.dropSpill(s)
	*s = exactSum{}
}

func (e *exactSums) dropSpill(s *exactSum) {
	if s.spill != 0 {
		e.spillWords -= cap(e.spills.items[s.spill].mantissa.Bits())
		e.spills.release(s.spill)
		s.spill = 0
	}
}

// tryMantissa adds mantissa × 2^exponent if the window need not move for it.
// The mantissa has at most mantissaBits and a sign.
func (s *exactSum) tryMantissa(mantissa int64, exponent int) bool {
	shift := uint(exponent - int(s.exponent))
	if shift > windowBits-mantissaBits || !fitsWindow(s.window) {
		return false
	}
	s.window = s.window.add(int128Of(mantissa).shiftLeft(shift))
	return true
}

// addInteger is add for the exponent 0.
func (e *exactSums) addInteger(s *exactSum, x int128) {
	if s.exponent == 0 && fitsWindow(s.window) && fitsWindow(x) {
		s.window = s.window.add(x)
		return
	}
	e.add(s, x, 0)
}

func fitsWindow(x int128) bool { return uint64(x.hi>>(windowBits-64)+1) <= 1 }

// add adds x × 2^exponent, moving the window if it must.
func (e *exactSums) add(s *exactSum, x int128, exponent int) {
	if x.isZero() {
		return
	}
	lowest, highest := exponent+x.trailingZeros(), exponent+x.bitLen()
	if highest-lowest > windowBits {
		e.addBig(s, x.big(&e.addend), exponent)
		return
	}
	at := int(s.exponent)
	if !s.window.isZero() {
		low, high := min(lowest, at+s.window.trailingZeros()), max(highest, at+s.window.bitLen())
		if high-low <= windowBits {
			lowest, highest = low, high
		} else {
			e.addBig(s, s.window.big(&e.addend), at)
			s.window = int128{}
		}
	}
	if s.window.isZero() {
		at = exponent
	}
	// Move no further than needed, and down to the addend's exponent if there is
	// room, so that more of its like need no move.
	start := min(lowest, max(min(at, exponent), highest-windowBits))
	s.window = realign(s.window, at-start).add(realign(x, exponent-start))
	s.exponent = int32(start)
}

// realign returns x × 2^n, where that is whole and fits.
func realign(x int128, n int) int128 {
	if n < 0 {
		return x.shiftRight(uint(-n))
	}
	return x.shiftLeft(uint(n))
}

// addBig adds x × 2^exponent to the spill, and overwrites x.
func (e *exactSums) addBig(s *exactSum, x *big.Int, exponent int) {
	if s.spill == 0 {
		s.spill = e.spills.take()
	}
	spill := &e.spills.items[s.spill]
	e.spillWords -= cap(spill.mantissa.Bits())
	spill.add(x, exponent)
	e.spillWords += cap(spill.mantissa.Bits())
	if spill.mantissa.Sign() == 0 {
		e.dropSpill(s)
	}
}

// addTo adds the value of s to w.
func (e *exactSums) addTo(w *wideSum, s *exactSum) {
	w.add(s.window.big(&e.addend), int(s.exponent))
	if s.spill != 0 {
		spill := &e.spills.items[s.spill]
		w.add(e.addend.Set(&spill.mantissa), spill.exponent)
	}
}

// value returns s with an odd or zero mantissa, valid until the next call.
func (e *exactSums) value(s *exactSum) *wideSum {
	w := &e.sum
	w.mantissa.SetInt64(0)
	if e.addTo(w, s); w.mantissa.Sign() == 0 {
		w.exponent = 0
	}
	zeros := w.mantissa.TrailingZeroBits()
	w.mantissa.Rsh(&w.mantissa, zeros)
	w.exponent += int(zeros)
	return w
}

// integer sets z to s, which is whole, and returns it.
func (e *exactSums) integer(z *big.Int, s *exactSum) *big.Int {
	w := e.value(s)
	return z.Lsh(&w.mantissa, uint(w.exponent))
}

// float returns the float4 or float8 nearest to s, which may be infinite. s must
// be a sum of such floats, so that it needs no rounding where it is subnormal.
func (e *exactSums) float(s *exactSum, kind types.Kind) float64 {
	// Keep the leading bits, and set the last of them if any that follow is set.
	// They then round as the whole would.
	keep := 63
	if kind == types.Float4 {
		keep = mantissaBits
	}
	var leading int64
	var exponent int
	if s.spill == 0 {
		drop := max(s.window.bitLen()-keep, 0)
		leading, exponent = int64(s.window.shiftRight(uint(drop)).lo), int(s.exponent)+drop
		if s.window.trailingZeros() < drop {
			leading |= 1
		}
	} else {
		w := e.value(s)
		drop := max(w.mantissa.BitLen()-keep, 0)
		leading, exponent = w.mantissa.Rsh(&w.mantissa, uint(drop)).Int64(), w.exponent+drop
		if drop > 0 {
			leading |= 1
		}
	}
	x := math.Ldexp(float64(leading), exponent)
	if kind == types.Float4 {
		return float64(float32(x))
	}
	return x
}

// export appends the magnitude of an odd mantissa as a big-endian byte string,
// and then, unless that is empty, twice the exponent plus 1 if negative.
func (e *exactSums) export(dst []byte, s *exactSum) []byte {
	var exponent, negative int64
	switch {
	case s.spill != 0:
		w := e.value(s)
		if dst = appendStateBytes(dst, w.mantissa.Bytes()); w.mantissa.Sign() == 0 {
			return dst
		}
		exponent, negative = int64(w.exponent), int64(-min(w.mantissa.Sign(), 0))
	case s.window.isZero():
		return appendStateBytes(dst, nil)
	default:
		zeros := s.window.trailingZeros()
		odd := s.window.shiftRight(uint(zeros))
		magnitude := odd.magnitude()
		dst = appendStateBytes(dst, magnitude[len(magnitude)-(odd.bitLen()+7)/8:])
		exponent, negative = int64(s.exponent)+int64(zeros), -(odd.hi >> 63)
	}
	return binary.AppendVarint(dst, 2*exponent+negative)
}

// exportedSum is an exactSum as read from exported state.
type exportedSum struct {
	magnitude []byte
	exponent  int
	negative  bool
}

func (r *stateReader) exactSum() exportedSum {
	magnitude := r.bytes()
	if len(magnitude) == 0 {
		return exportedSum{}
	}
	tail := r.int()
	r.require(-maxExactExponent <= tail>>1 && tail>>1 <= maxExactExponent && len(magnitude) <= maxExactExponent/8)
	return exportedSum{magnitude, int(tail >> 1), tail&1 != 0}
}

func (e *exactSums) merge(s *exactSum, x exportedSum) {
	var b [16]byte
	if n := len(x.magnitude); n > len(b) || n == len(b) && x.magnitude[0] >= 0x80 {
		if e.addend.SetBytes(x.magnitude); x.negative {
			e.addend.Neg(&e.addend)
		}
		e.addBig(s, &e.addend, x.exponent)
		return
	}
	copy(b[len(b)-len(x.magnitude):], x.magnitude)
	mantissa := int128{lo: binary.BigEndian.Uint64(b[8:]), hi: int64(binary.BigEndian.Uint64(b[:]))}
	if x.negative {
		mantissa = mantissa.neg()
	}
	e.add(s, mantissa, x.exponent)
}
