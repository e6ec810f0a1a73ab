package udf

import (
	"encoding/binary"

	"github.com/headwater-sql/headwater/sql/sqlerr"
)

var errDamagedState = sqlerr.New(sqlerr.DataCorrupted, "the saved state of an aggregate is damaged")

// stateReader reads exported state, which is made of signed varints and of
// byte strings that follow their length. After damage it reads zeros.
type stateReader struct {
	rest    []byte
	damaged bool
}

func (r *stateReader) require(ok bool) {
	if !ok {
		r.rest, r.damaged = nil, true
	}
}

func (r *stateReader) int() int64 {
	x, n := binary.Varint(r.rest)
	if r.require(n > 0); r.damaged {
		return 0
	}
	r.rest = r.rest[n:]
	return x
}

// length reads how many items follow, each of which takes a byte or more.
func (r *stateReader) length() int {
	n := r.int()
	if r.require(0 <= n && n <= int64(len(r.rest))); r.damaged {
		return 0
	}
	return int(n)
}

func (r *stateReader) bytes() []byte {
	n := r.length()
	value := r.rest[:n]
	r.rest = r.rest[n:]
	return value
}

// int128 reads what int128.export wrote.
func (r *stateReader) int128() int128 {
	low := int128Of(r.int())
	return int128{lo: low.lo, hi: low.hi + r.int()}
}

// finish reports damage, which includes bytes left over.
func (r *stateReader) finish() error {
	if r.damaged || len(r.rest) > 0 {
		return errDamagedState
	}
	return nil
}

func appendStateBytes(dst, value []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(value))), value...)
}
