package exec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/headwater-sql/headwater/exec/state"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// operator is one worker's instance of a plan node.
type operator interface {
	// push takes changes from one input. The batch is lent and not empty.
	push(input int, b *column.Batch) error
	// finish is called once an epoch, after the last push.
	finish() error
}

// site is an operator's place in a worker's dataflow. All that is common to
// operators, such as counting rows and owning state, happens here.
type site struct {
	*worker
	index int
	node  *plan.Node
	op    operator

	consumers       []consumer
	caches          []state.Cache
	rowsIn, rowsOut int64
	// unwanted is set once limits have all the rows of this site that they need.
	unwanted bool
	// spared is set while its work is borrowed from another dataflow. panes is set for a shared partial aggregate.
	spared bool
	panes  *paneUse
}

type consumer struct {
	site  *site
	input int
}

// emit passes changes to the operators that read this one.
func (s *site) emit(b *column.Batch) error {
	if b.Rows == 0 {
		return nil
	}
	if err := s.flow.ctx.Err(); err != nil {
		return err
	}
	if err := s.boundQuery(b); err != nil {
		return err
	}
	s.rowsOut += int64(b.Rows)
	for _, c := range s.consumers {
		if c.site.rowsIn += int64(b.Rows); len(c.site.caches) > 0 {
			s.stored += int64(b.Size())
		}
		if c.site.spared {
			continue
		}
		if err := c.site.op.push(c.input, b); err != nil {
			return err
		}
	}
	switch {
	case s.index < len(s.sites)-1:
		return nil
	case s.flow.sink != nil:
		return s.flow.sink(b)
	}
	return s.keep(&s.output, b, nil)
}

// wantNoMore marks the site as unwanted, and so those that only unwanted sites read.
func (s *site) wantNoMore() {
	if s.unwanted {
		return
	}
	s.unwanted = true
	for _, from := range s.node.From {
		if !slices.ContainsFunc(s.sites[from].consumers, func(c consumer) bool { return !c.site.unwanted }) {
			s.sites[from].wantNoMore()
		}
	}
}

// flush emits a batch that the operator has filled, and empties it.
func (s *site) flush(b *column.Batch) error {
	defer b.Reset()
	return s.emit(b)
}

// flushIfFull is flush for a batch that may have room for more.
func (s *site) flushIfFull(b *column.Batch) error {
	if b.Rows < s.flow.config.BatchRows {
		return nil
	}
	return s.flush(b)
}

// batchBytes is roughly the most that repeating rows may put in one batch.
const batchBytes = 16 << 20

// rowsOf returns how many rows of the given size make a batch.
func (s *site) rowsOf(bytes int64) int {
	return int(max(1, min(batchBytes/max(bytes, 1), int64(s.flow.config.BatchRows))))
}

// repeatsOf returns how many copies of rows of b make a batch.
func (s *site) repeatsOf(b *column.Batch) int {
	widest := int64(0)
	for _, v := range b.Columns {
		longest := int64(0)
		for i := 1; i < len(v.Offsets); i++ {
			longest = max(longest, v.Offsets[i]-v.Offsets[i-1])
		}
		widest += longest
	}
	return s.rowsOf(widest)
}

// newBatch returns an empty batch of the operator's result.
func (s *site) newBatch() *column.Batch { return column.NewBatch(types.Of(s.node.Fields)) }

// inputFields returns the columns of one of the operator's inputs.
func (s *site) inputFields(input int) []types.Field {
	return s.flow.plan.Nodes[s.node.From[input]].Fields
}

// read returns the time that a clock shows at the end of the current epoch. After
// a query's last, even an empty clock has run out.
func (s *site) read(c plan.Clock) int64 {
	if s.flow.epoch.Last {
		return plan.End
	}
	return c.Read(s.flow.epoch.watermark)
}

// fail deals with a row that has no result. A query stops. A view leaves the
// row out, and reports it unless it is the retraction of one reported before.
func (s *site) fail(fields []types.Field, b *column.Batch, row int, err error) error {
	if _, fatal := errors.AsType[udf.Fatal](err); fatal || s.flow.config.Store == nil {
		return err
	}
	if ended := s.flow.ctx.Err(); ended != nil { // a function has given up, and the row is not at fault
		return ended
	}
	if b.Weight(row) > 0 {
		one := b.NewLike()
		one.AppendRange(b, row, row+1)
		s.failures = append(s.failures, Failure{Err: err, Fields: fields, Row: one})
	}
	return nil
}

// openState opens the operator's share of one of its sets of keyed state.
func openState[C state.Contents](s *site, side int, contents func() C) (*state.Slices[C], error) {
	config := s.flow.config
	prefix := state.OperatorPrefix(config.ID, s.index, side)
	if home, apart := config.Homes[sideOf(s.index, side)]; apart && s.node.Join != nil {
		prefix = state.OperatorPrefix(home, 0, 0)
	}
	opened, err := state.OpenSlices(config.Store, prefix, s.share, contents)
	s.caches = append(s.caches, opened)
	return opened, err
}

func newOperator(s *site) (operator, error) {
	switch n := s.node; {
	case n.Read != nil:
		return newRead(s), nil
	case n.Values != nil:
		return &values{site: s}, nil
	case n.Map != nil:
		return newMap(s, n.Map, s.inputFields(0))
	case n.Window != nil:
		return &window{site: s, out: s.newBatch()}, nil
	case n.Exchange != nil:
		return newExchange(s), nil
	case n.Partial != nil:
		return newPartial(s)
	case n.Aggregate != nil && n.Aggregate.Gap > 0:
		return newSessionAggregate(s)
	case n.Aggregate != nil:
		return newAggregate(s)
	case n.Join != nil:
		return newJoin(s)
	case n.Over != nil:
		return newOver(s)
	case n.Sequence != nil:
		return newSequence(s)
	case n.Expand != nil:
		return newExpand(s)
	case n.Zip != nil:
		return newZip(s)
	case n.Lifetime != nil:
		return newLifetime(s)
	case n.Draw != nil:
		return newDraw(s)
	case n.Sieve != nil:
		return newSieve(s)
	case n.Budget != nil:
		return newBudget(s), nil
	case n.Predict != nil:
		return newPredict(s)
	case n.Union != nil:
		return union{s}, nil
	case n.Recursion != nil:
		return newRecursion(s)
	case n.Sort != nil:
		return &sorter{site: s, rows: s.newBatch()}, nil
	case n.Limit != nil:
		return &limit{site: s, out: s.newBatch()}, nil
	}
	return nil, fmt.Errorf("node %d of the plan is an operator that this program lacks", s.index)
}

type union struct{ *site }

func (u union) push(_ int, b *column.Batch) error { return u.emit(b) }
func (union) finish() error                       { return nil }
