package exec

import (
	"fmt"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/udf"
)

// expand applies a table function to each row.
type expand struct {
	*site
	expander udf.Expander
	args     []*column.Vector
	// rows has, for each row of out, the row of the input that it repeats.
	rows []int32
	out  *column.Batch
	// repeated is the input, with blanks in place of its unread columns.
	repeated column.Batch
	blanks   map[int]*column.Vector
}

func newExpand(s *site) (*expand, error) {
	f, err := tableFunction(s.node.Expand.TableCall)
	if err != nil {
		return nil, err
	}
	return &expand{site: s, expander: f.New(), out: s.newBatch(), blanks: blanksFor(s, s.node.Expand.Unread)}, nil
}

func blanksFor(s *site, unread []int) map[int]*column.Vector {
	blanks := map[int]*column.Vector{}
	for _, i := range unread {
		blanks[i] = column.NewVector(s.node.Fields[i].Type)
	}
	return blanks
}

// repeat makes b the batch whose rows are repeated, and returns how many copies may be sent at once.
func (x *expand) repeat(b *column.Batch) (most int) {
	x.repeated = column.Batch{Rows: b.Rows, Weights: b.Weights, Columns: append(x.repeated.Columns[:0], b.Columns...)}
	for i, blank := range x.blanks {
		blank.Reset()
		for range b.Rows {
			blank.AppendNull()
		}
		x.repeated.Columns[i] = blank
	}
	return x.repeatsOf(&x.repeated)
}

func tableFunction(call plan.TableCall) (*udf.TableFunction, error) {
	if f := udf.FindTableFunction(call.Name, call.Signature); f != nil {
		return f, nil
	}
	return nil, fmt.Errorf("the plan needs the table function %s%v, which this program lacks", call.Name, call.Signature)
}

func (x *expand) push(_ int, b *column.Batch) error {
	spec := x.node.Expand
	x.args = b.Pick(x.args[:0], spec.Args)
	results := x.out.Columns[len(b.Columns):]
	var ordinals *column.Vector
	if spec.Ordinality {
		results, ordinals = results[:len(results)-1], results[len(results)-1]
	}
	call := udf.Call{Context: x.flow.ctx, Rows: b.Rows, Zone: x.flow.scope.Zone, Now: x.flow.scope.Now}
	most := x.repeat(b)
	var row int
	var ordinal int64
	var err error
	added := func() bool {
		if ordinal++; ordinals != nil {
			ordinals.AppendInt(ordinal)
		}
		if x.rows = append(x.rows, int32(row)); len(x.rows) >= most || len(results[0].Data) >= batchBytes {
			err = x.send()
		}
		return err == nil
	}
	for row = 0; row < b.Rows && err == nil; row++ {
		ordinal = 0
		if cause := x.expander(&call, x.args, row, results, added); cause != nil && err == nil {
			err = x.fail(x.inputFields(0), b, row, cause)
		}
	}
	if err != nil {
		return err
	}
	return x.send()
}

func (x *expand) send() error {
	passed := column.Batch{Columns: x.out.Columns[:len(x.repeated.Columns)], Weights: x.out.Weights}
	passed.AppendRows(&x.repeated, x.rows)
	x.out.Rows, x.out.Weights, x.rows = passed.Rows, passed.Weights, scratch.Emptied(x.rows)
	return x.flush(x.out)
}

func (*expand) finish() error { return nil }
