package udf

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/tests/pgtest"
)

func TestAggregatesMatchPostgres(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), pgtest.Start(t))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	eachMergeable(t, 25, func(g aggregateRig, _ *rand.Rand) {
		kind, extreme := g.input.Type.Kind, g.Name == "min" || g.Name == "max"
		if len(g.Args) == 0 || extreme && (kind == types.Bool || kind == types.Bytea) {
			return // PostgreSQL spells these otherwise, or lacks them.
		}
		var rows []weightedRow
		values, largest := make([]*string, g.input.Len()), 0.0
		for row := range values {
			rows = append(rows, weightedRow{int32(row), 0, 1})
			if g.input.IsNull(row) {
				continue
			}
			values[row] = new(string(g.input.FormatText(nil, row, time.UTC)))
			if kind.Layout() == types.FloatLayout && math.Abs(g.input.Floats[row]) <= math.MaxFloat64 {
				largest = max(largest, math.Abs(g.input.Floats[row]))
			}
		}
		if largest > 1e38 && !extreme {
			return // Whether PostgreSQL overflows depends on the order.
		}
		got := g.result(g.add(g.create(false), rows), 0)

		// Of equal values that are written differently, min and max may pick any.
		query := fmt.Sprintf(`SELECT CASE WHEN r IS NULL THEN 'NULL' WHEN $3 AND r = $2::text::%[3]s THEN $2 ELSE format('%%s', r) END,
			pg_typeof(r)::text FROM (SELECT %[1]s(v::%[2]s) AS r FROM unnest($1::text[]) v) a`, g.Name, kind, g.Result)
		var want, result string
		var ours *string
		if extreme && got != "NULL" {
			ours = &got
		}
		err := conn.QueryRow(g.t.Context(), query, values, ours, kind.HasVariants()).Scan(&want, &result)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && kind == types.Interval && refusal.Code == "22008" {
			return // So does this.
		}
		if err != nil || result != g.Result.String() {
			g.t.Fatalf("PostgreSQL gave the type %q and the error %v", result, err)
		}
		if got != want && !(kind.Layout() == types.FloatLayout && withinRounding(g, got, want, largest)) {
			g.t.Fatalf("got %s, want %s, for %v", got, want, g.input)
		}
	})
}

// withinRounding allows for PostgreSQL's rounding after every addition.
func withinRounding(g aggregateRig, got, want string, largest float64) bool {
	a, errA := strconv.ParseFloat(got, 64)
	b, errB := strconv.ParseFloat(want, 64)
	tolerance := 1e-12 * largest
	if g.Result == types.Float4 {
		tolerance = 1e-5 * largest
	} else if g.Name[:3] == "var" {
		tolerance *= largest
	}
	return errA == nil && errB == nil && math.Abs(a-b) <= tolerance
}
