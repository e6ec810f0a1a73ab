package planner

import (
	"math"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// Durable is the options of a durable subscription.
type Durable struct {
	After              *uint64
	Log                string
	Snapshot, Progress bool
}

// DurableOptions reads the options of a subscription. It returns nil for one that is not durable.
func DurableOptions(s *ast.Subscribe) (*Durable, error) {
	r := options.NewReader(s.Options)
	durable, after := r.Bool("durable", false), r.Int("after", -1, 0, math.MaxInt64)
	d := &Durable{Log: r.String("log", ""), Snapshot: r.Bool("snapshot", after < 0), Progress: r.Bool("progress", false)}
	switch err := r.Err(); {
	case err != nil:
		return nil, err
	case !durable && (after >= 0 || d.Log != "" || !d.Snapshot || d.Progress):
		return nil, sqlerr.Invalid("the options after, log, progress and snapshot need durable = true")
	case !durable:
		return nil, nil
	case after >= 0 && d.Snapshot:
		return nil, sqlerr.Invalid("a subscription starts either with a snapshot or after an epoch")
	case after >= 0:
		d.After = new(uint64(after))
	}
	return d, nil
}
