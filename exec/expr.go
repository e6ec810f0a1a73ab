package exec

import (
	"context"
	"fmt"
	"time"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/udf"
)

// evaluator computes an expression for selected rows of a batch. The result has
// one row for each selected row, and is valid until the next call.
type evaluator interface {
	eval(in selection) *column.Vector
}

// selection is some rows of a batch.
type selection struct {
	batch *column.Batch
	// rows is in ascending order, or nil for all rows.
	rows []int32
	// failures collects rows without a result, numbered as in the batch.
	failures *[]udf.Failure
}

func (s selection) len() int {
	if s.rows == nil {
		return s.batch.Rows
	}
	return len(s.rows)
}

// row returns the batch's number for the i-th selected row.
func (s selection) row(i int) int32 {
	if s.rows == nil {
		return int32(i)
	}
	return s.rows[i]
}

// narrow selects rows, which are a subset of s and must not be empty.
func (s selection) narrow(rows []int32) selection {
	if len(rows) < s.len() {
		s.rows = rows
	}
	return s
}

// Scope is what an expression may depend on besides its input.
type Scope struct {
	// Context returns that of the work under way. If it is nil, there is none.
	Context func() context.Context
	Zone    *time.Location
	// Now is the start of the transaction, in microseconds since 1970.
	Now int64
	// Arguments has a vector of one row for each parameter.
	Arguments []*column.Vector

	// failFast is set in a query, which the first row without a result stops.
	failFast bool
}

// Evaluate computes an expression that reads no column.
func (s Scope) Evaluate(e *plan.Expr) (*column.Vector, error) {
	if e.Op == plan.OpConstant {
		return e.Vector(), nil
	}
	if e.Op == plan.OpParameter && e.Column < len(s.Arguments) {
		return s.Arguments[e.Column], nil
	}
	ev, err := s.compile(e)
	if err != nil {
		return nil, err
	}
	var failures []udf.Failure
	v := ev.eval(selection{batch: &column.Batch{Rows: 1}, failures: &failures})
	if len(failures) > 0 {
		return nil, failures[0].Err
	}
	return v, nil
}

func (s Scope) compileAll(exprs []*plan.Expr) ([]evaluator, error) {
	evs := make([]evaluator, len(exprs))
	for i, e := range exprs {
		var err error
		if evs[i], err = s.compile(e); err != nil {
			return nil, err
		}
	}
	return evs, nil
}

func (s Scope) compile(e *plan.Expr) (evaluator, error) {
	args, err := s.compileAll(e.Args)
	if err != nil {
		return nil, err
	}
	out := column.NewVector(e.Type)
	switch e.Op {
	case plan.OpColumn:
		return &columnRef{index: e.Column, out: out}, nil
	case plan.OpConstant:
		return &constant{value: e.Vector(), out: out}, nil
	case plan.OpParameter:
		if e.Column >= len(s.Arguments) {
			return nil, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", e.Column+1)
		}
		return &parameter{argument: &s.Arguments[e.Column], constant: constant{out: out}}, nil
	case plan.OpAnd, plan.OpOr:
		return &connective{decisive: e.Op == plan.OpOr, args: args, out: out}, nil
	case plan.OpCase:
		return newCase(args, out), nil
	case plan.OpCoalesce:
		return newCoalesce(args, out), nil
	}
	find := findKernel
	if e.Op == plan.OpFunction {
		find = s.userKernel
	}
	kernel, err := find(e)
	if err != nil {
		return nil, err
	}
	setting := udf.Call{Context: context.Background(), Zone: s.Zone, Now: s.Now, FailFast: s.failFast}
	return withDictionary(&call{kernel: kernel, args: args, out: out, context: s.Context, call: setting}, e), nil
}

func findKernel(e *plan.Expr) (udf.Kernel, error) {
	switch e.Op {
	case plan.OpNot:
		return notKernel, nil
	case plan.OpIsNull:
		return isNullKernel, nil
	case plan.OpTooManyRows:
		return tooManyRowsKernel, nil
	case plan.OpCall:
		if f := udf.FindScalar(e.Name, e.Signature); f != nil {
			return f.New(), nil
		}
	case plan.OpCast, plan.OpAssign:
		asked := udf.Explicit
		if e.Op == plan.OpAssign {
			asked = udf.Assignment
		}
		if newKernel, ok := udf.FindCast(e.Args[0].Type, e.Type, asked); ok {
			return newKernel(), nil
		}
	}
	return nil, fmt.Errorf("the plan needs %s %s%v giving %s, which this program lacks", e.Op, e.Name, e.Signature, e.Type)
}

type columnRef struct {
	index int
	out   *column.Vector
}

func (c *columnRef) eval(in selection) *column.Vector {
	v := in.batch.Columns[c.index]
	if in.rows == nil {
		return v
	}
	c.out.Reset()
	c.out.AppendRows(v, in.rows)
	return c.out
}

type constant struct {
	value, out *column.Vector
	// most is the greatest length that out has had.
	most int
}

func (c *constant) eval(in selection) *column.Vector {
	rows := in.len()
	if c.most = max(c.most, rows); scratch.Surplus(c.most, rows) {
		c.out, c.most = column.NewVector(c.out.Type), rows
	}
	if c.out.Truncate(min(c.out.Len(), rows)); c.out.Len() == 0 && rows > 0 {
		c.out.AppendRow(c.value, 0)
	}
	for have := c.out.Len(); have < rows; have = c.out.Len() {
		c.out.AppendRange(c.out, 0, min(have, rows-have))
	}
	c.out.Constant = true
	return c.out
}

// parameter is a constant that may be another in each run of the plan.
type parameter struct {
	argument **column.Vector
	constant
}

func (p *parameter) eval(in selection) *column.Vector {
	p.value = *p.argument
	p.out.Reset()
	return p.constant.eval(in)
}

type call struct {
	kernel  udf.Kernel
	context func() context.Context
	call    udf.Call
	args    []evaluator
	values  []*column.Vector
	out     *column.Vector
}

func (c *call) eval(in selection) *column.Vector {
	c.values = c.values[:0]
	for _, arg := range c.args {
		c.values = append(c.values, arg.eval(in))
	}
	return c.apply(in)
}

// apply runs the kernel on c.values, which are for the selected rows.
func (c *call) apply(in selection) *column.Vector {
	c.call.Rows, c.call.Failures = in.len(), c.call.Failures[:0]
	if c.context != nil {
		c.call.Context = c.context()
	}
	c.out.Reset()
	c.kernel(&c.call, c.values, c.out)
	for _, f := range c.call.Failures {
		*in.failures = append(*in.failures, udf.Failure{Row: int(in.row(f.Row)), Err: f.Err})
	}
	return c.out
}

func notKernel(call *udf.Call, args []*column.Vector, out *column.Vector) {
	out.Resize(call.Rows)
	for i, x := range args[0].Bools {
		out.Bools[i] = !x
	}
	out.InheritNulls(args[0])
}

func isNullKernel(call *udf.Call, args []*column.Vector, out *column.Vector) {
	out.Resize(call.Rows)
	for i := range out.Bools {
		out.Bools[i] = args[0].IsNull(i)
	}
}

var errTooManyRows = sqlerr.New(sqlerr.CardinalityViolation, "more than one row returned by a subquery used as an expression")

func tooManyRowsKernel(call *udf.Call, _ []*column.Vector, out *column.Vector) {
	for i := range call.Rows {
		call.Fail(i, errTooManyRows)
		out.AppendNull()
	}
}
