package udf

import (
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/headwater-sql/headwater/sql/types"
)

func init() {
	volatile := func(name string, result types.Kind, f rowFunc) {
		RegisterScalar(Scalar{Name: name, Result: result, Volatile: true, New: perRow(f)})
	}
	for _, name := range []string{"now", "current_timestamp", "transaction_timestamp"} {
		volatile(name, types.Timestamptz, func(r *kernelRow) error { return r.putInt(r.Now, nil) })
	}
	volatile("current_date", types.Date, func(r *kernelRow) error { return r.putInt(dateAtInstant(r.Now, r.Zone)) })
	volatile("localtimestamp", types.Timestamp, func(r *kernelRow) error { return r.putInt(clockAtInstant(r.Now, r.Zone)) })
	volatile("statement_timestamp", types.Timestamptz, func(r *kernelRow) error { return r.putInt(r.Now, nil) })
	RegisterScalar(Scalar{
		Name: "clock_timestamp", Result: types.Timestamptz, Volatile: true, PerCall: true,
		New: perRow(func(r *kernelRow) error { return r.putInt(time.Now().UnixMicro(), nil) }),
	})
	RegisterScalar(Scalar{
		Name: "random", Result: types.Float8, Volatile: true, PerCall: true,
		New: perRow(func(r *kernelRow) error { return r.putFloat(rand.Float64(), nil) }),
	})

	for name, value := range map[string]string{
		// Drivers read the number to learn which dialect they may speak.
		"version":          "PostgreSQL 15.0 (Headwater) on " + runtime.GOARCH + "-" + runtime.GOOS,
		"current_database": "headwater",
		"current_catalog":  "headwater",
		"current_user":     "headwater",
		"current_role":     "headwater",
		"user":             "headwater",
		"session_user":     "headwater",
		"current_schema":   "public",
	} {
		builtin(name, nil, types.Text, perRow(func(r *kernelRow) error { return r.putAppended(append(r.out.Data, value...)) }))
	}
}
