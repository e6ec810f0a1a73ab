package udf

import (
	"encoding/binary"
	"math/big"
	"math/bits"
)

// int128 is a two's complement integer whose arithmetic wraps.
type int128 struct {
	lo uint64
	hi int64
}

func int128Of(x int64) int128 { return int128{uint64(x), x >> 63} }

// int128Product returns a*b, which always fits.
func int128Product(a, b int64) int128 {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return int128{lo, int64(hi) - (a>>63)&b - (b>>63)&a}
}

func (x int128) add(y int128) int128 {
	lo, carry := bits.Add64(x.lo, y.lo, 0)
	return int128{lo, x.hi + y.hi + int64(carry)}
}

func (x int128) neg() int128 { return int128{^x.lo, ^x.hi}.add(int128{lo: 1}) }

func (x int128) abs() int128 {
	if x.hi < 0 {
		return x.neg()
	}
	return x
}

func (x int128) isZero() bool { return x == int128{} }

func (x int128) int64() (int64, bool) { return int64(x.lo), x.hi == int64(x.lo)>>63 }

func (x int128) shiftLeft(n uint) int128 {
	if n >= 64 {
		return int128{0, int64(x.lo << (n - 64))}
	}
	return int128{x.lo << n, x.hi<<n | int64(x.lo>>1>>(63-n))}
}

func (x int128) shiftRight(n uint) int128 {
	if n >= 64 {
		return int128{uint64(x.hi >> (n - 64)), x.hi >> 63}
	}
	return int128{x.lo>>n | uint64(x.hi)<<1<<(63-n), x.hi >> n}
}

// bitLen returns the length of x's magnitude.
func (x int128) bitLen() int {
	if x = x.abs(); x.hi != 0 {
		return 64 + bits.Len64(uint64(x.hi))
	}
	return bits.Len64(x.lo)
}

func (x int128) trailingZeros() int {
	if x.lo == 0 {
		return 64 + bits.TrailingZeros64(uint64(x.hi))
	}
	return bits.TrailingZeros64(x.lo)
}

// magnitude returns |x|, big-endian.
func (x int128) magnitude() (b [16]byte) {
	x = x.abs()
	binary.BigEndian.PutUint64(b[:], uint64(x.hi))
	binary.BigEndian.PutUint64(b[8:], x.lo)
	return b
}

// big sets z to x and returns it.
func (x int128) big(z *big.Int) *big.Int {
	b := x.magnitude()
	if z.SetBytes(b[:]); x.hi < 0 {
		z.Neg(z)
	}
	return z
}

// export appends two varints: the low half taken as signed, and what the high
// half adds to that, which is 0 for whatever fits in an int64.
func (x int128) export(dst []byte) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, int64(x.lo)), x.hi-int64(x.lo)>>63)
}
