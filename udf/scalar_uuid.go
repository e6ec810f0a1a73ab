package udf

import (
	"crypto/rand"

	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	RegisterScalar(Scalar{Name: "gen_random_uuid", Result: types.UUID, Volatile: true, PerCall: true, New: perRow(randomUUID)})
}

func randomUUID(r *kernelRow) error {
	var id [types.UUIDSize]byte
	_, err := rand.Read(id[:])
	id[6] = id[6]&0x0f | 0x40 // version 4
	id[8] = id[8]&0x3f | 0x80 // the variant of RFC 9562
	return r.putBytes(id[:], err)
}
