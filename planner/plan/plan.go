// Package plan is the physical plan: plain data that the planner writes, the
// catalog stores, links carry and the executor runs. Its JSON form is part of
// the data directory and of the link protocol.
//
// The package is not offered as a Go API.
package plan

import (
	"encoding/json"
	"slices"

	"github.com/headwater-sql/headwater/sql/types"
)

// Version is the format of plans. An executor refuses a newer one.
const Version = 1

// MaxNodes bounds the operators of one plan.
const MaxNodes = 4095

// ID names a catalog object for good: no two ever share one.
type ID uint32

// Plan is a dataflow from some relations to one result.
type Plan struct {
	Version int
	// Zone is the time zone in which expressions are evaluated.
	Zone   string
	Inputs []Input
	// Nodes come after the nodes that they read. The last gives the result.
	Nodes []Node
	// AppendOnly promises that the result is never retracted.
	AppendOnly bool
	// Timed is set if the result changes as time passes. The plan then needs an
	// epoch soon after each whole second.
	Timed bool `json:",omitempty"`
	// Times has an entry for each column of the result.
	Times []Time `json:",omitempty"`
	// Origins has an entry for each column of a one-shot query's result.
	Origins []Origin `json:"-"`
	// Shares are the views of others that a one-shot plan reads.
	Shares []Share `json:"-"`
	// Noise is set if the plan adds noise to a count or sum.
	Noise *Noise `json:",omitempty"`
}

// Noise is the cost in privacy of a plan's noisy counts and sums.
type Noise struct {
	// Epsilon is the sum over all results that one row of an input takes part in. With Mixes, it may be too low.
	Epsilon float64
	Mixes   bool `json:",omitempty"`
	// Budget, unless it is 0, bounds what may have been spent on each table and source that the plan reads.
	Budget float64 `json:",omitempty"`
}

// Share is a view, and a role that reads it by a grant.
type Share struct{ View, Reader ID }

// Origin is the column of a relation that a result gives unchanged. Column counts
// from 1, and is 0 if there is none.
type Origin struct {
	Relation ID
	Column   int
}

// Fields returns the columns of the result.
func (p *Plan) Fields() []types.Field { return p.Nodes[len(p.Nodes)-1].Fields }

// Reads lists the columns of an input that the plan uses, possibly repeated.
func (p *Plan) Reads(input int) []int {
	var columns []int
	for _, n := range p.Nodes {
		if n.Read != nil && n.Read.Input == input {
			columns = append(columns, n.Read.Columns...)
		}
	}
	return columns
}

// Dependencies lists the relations and models that the plan uses, possibly repeated.
func (p *Plan) Dependencies() []ID {
	var ids []ID
	for _, in := range p.Inputs {
		ids = append(ids, in.Relation)
	}
	for _, in := range p.Inputs {
		if in.Fragment != nil {
			ids = append(ids, in.Fragment.Dependencies()...)
		}
	}
	return p.appendModels(ids)
}

// Models lists the models that the plan's own operators use, possibly repeated.
func (p *Plan) Models() []ID { return p.appendModels(nil) }

// RowForRow reports whether the plan only filters one input, and computes columns from each row alone.
func (p *Plan) RowForRow() bool {
	return len(p.Inputs) == 1 && !slices.ContainsFunc(p.Nodes, func(n Node) bool { return n.Read == nil && n.Map == nil && n.Exchange == nil }) &&
		!slices.ContainsFunc(p.Inputs, func(in Input) bool { return in.Fragment != nil && !in.Fragment.RowForRow() })
}

func (p *Plan) appendModels(ids []ID) []ID {
	for _, n := range p.Nodes {
		if n.Partial != nil && n.Partial.Model != 0 {
			ids = append(ids, n.Partial.Model)
		}
		if n.Predict != nil {
			ids = append(ids, n.Predict.Model)
		} else if n.Recursion != nil {
			ids = n.Recursion.Round.appendModels(ids)
		}
	}
	return ids
}

// Input is a relation whose changes enter the plan.
type Input struct {
	Relation ID
	Name     string
	// Lookup, in a one-shot query, tells which rows are enough. Reading more does no harm.
	Lookup *Lookup `json:",omitempty"`
	// Fragment is set for a source that edge nodes read. Each node runs the
	// fragment over its share, and the input's rows are the fragments' results.
	// The fragment's first input is the source, and any others are looked up.
	Fragment *Plan `json:",omitempty"`
	// SubJoin is set if the fragment's rows are the left side of a join on nodes. The
	// input's rows are then that join's results.
	SubJoin *SubJoin `json:",omitempty"`
	// Whole is set for stored rows that must all be there before any other input's first row.
	Whole bool `json:",omitempty"`
}

// Node is an operator. Exactly one of its pointers is set.
type Node struct {
	// From are the positions in Plan.Nodes of the nodes that this one reads.
	From   []int `json:",omitempty"`
	Fields []types.Field

	Read      *Read      `json:",omitempty"`
	Values    *Values    `json:",omitempty"`
	Map       *Map       `json:",omitempty"`
	Window    *Window    `json:",omitempty"`
	Exchange  *Exchange  `json:",omitempty"`
	Partial   *Partial   `json:",omitempty"`
	Aggregate *Aggregate `json:",omitempty"`
	Join      *Join      `json:",omitempty"`
	Over      *Over      `json:",omitempty"`
	Sequence  *Sequence  `json:",omitempty"`
	Expand    *Expand    `json:",omitempty"`
	Zip       *Zip       `json:",omitempty"`
	Lifetime  *Lifetime  `json:",omitempty"`
	Draw      *Draw      `json:",omitempty"`
	Sieve     *Sieve     `json:",omitempty"`
	Budget    *Budget    `json:",omitempty"`
	Predict   *Predict   `json:",omitempty"`
	Union     *Union     `json:",omitempty"`
	Recursion *Recursion `json:",omitempty"`
	Sort      *Sort      `json:",omitempty"`
	Limit     *Limit     `json:",omitempty"`
}

// Read takes some columns of an input.
type Read struct {
	Input   int
	Columns []int
	// Ordinal adds a last column that numbers the input's rows in each epoch.
	Ordinal bool `json:",omitempty"`
}

// Values gives its rows once, in the first epoch.
type Values struct{ Rows [][]*Expr }

// Map keeps the rows that pass every filter, and computes columns from them.
type Map struct {
	Filters []*Expr `json:",omitempty"`
	Columns []*Expr
}

// Window repeats each row for every window that holds its time, and adds the
// window's start and end. Windows start at Origin plus a multiple of Slide.
// All durations are in microseconds.
type Window struct {
	Time                int
	Size, Slide, Origin int64
	// Step, if set, cuts each window short at every multiple of it as well.
	Step int64 `json:",omitempty"`
}

// Exchange brings rows with equal keys to one worker.
type Exchange struct{ Keys []int }

// Call is one aggregate function over columns.
type Call struct {
	Name      string
	Signature []types.Kind `json:",omitempty"`
	Args      []Argument   `json:",omitempty"`
	// Filter is a boolean column that admits rows, or nil to admit all.
	Filter   *int `json:",omitempty"`
	Distinct bool `json:",omitempty"`
	// Order sorts the rows. Its columns are places in Args.
	Order []SortKey `json:",omitempty"`
	// Fixed are the constants that the function wants to know beforehand.
	Fixed  []*Expr `json:",omitempty"`
	Result types.Type
	Config json.RawMessage `json:",omitempty"`
	// Fold is set for an aggregate that is not built in, whose Name is only for people.
	Fold *Fold `json:",omitempty"`
}

// Argument is a column that an aggregate function reads.
type Argument struct {
	Column int
	Type   types.Type
}

// Grouping is a GROUP BY. The first Keys columns of the input are its keys.
type Grouping struct {
	Keys  int
	Calls []Call `json:",omitempty"`
	// Retracts is set if the rows being aggregated may be retracted.
	Retracts bool `json:",omitempty"`
}

// Partial aggregates the rows at hand and keeps nothing. It gives the keys, the
// net count of rows, and the exported state of each call. A second input, if it has
// one, brings results of that form to be merged in.
type Partial struct {
	Grouping
	// Results makes its one input partial results, and has it give the keys and the result of each call.
	Results bool `json:",omitempty"`
	// Model is the named model that a call of train feeds, if any. Each part starts from its copy.
	// Only [Plan.Feeding] sets it, since a model has no ID yet when it is planned.
	Model ID `json:",omitempty"`
}

// Aggregate maintains groups, and gives the keys and the result of each call.
type Aggregate struct {
	Grouping
	// Merge is set if the input comes from a Partial.
	Merge bool `json:",omitempty"`
	// Expiry names a key whose watermark finishes groups and frees them.
	Expiry *Expiry `json:",omitempty"`
	// Final emits a group once, when it is finished or the input ends, instead
	// of whenever it changes.
	Final bool `json:",omitempty"`
	// Repeat emits a finished group as often as it has rows.
	Repeat bool `json:",omitempty"`
	// Gap, if set, makes each session of a key a group. The last two calls are then the least and the greatest
	// time, and partial results at most Gap microseconds apart merge. Of Expiry only the clock counts.
	Gap int64 `json:",omitempty"`
}

// Expiry says that state whose time lies below a clock is needed no more.
type Expiry struct {
	Time  int
	Clock Clock
}

// Join pairs rows that have equal keys and meet its conditions.
type Join struct {
	Sides [2]JoinSide
	// NullsMatch counts the first keys, in which NULL equals NULL. In the others
	// it matches nothing.
	NullsMatch int     `json:",omitempty"`
	Conditions []*Expr `json:",omitempty"`
	// Mark gives, instead of pairs, each left row and whether it has a match.
	Mark bool `json:",omitempty"`
	// Final gives a row without a match, or a marked one, only once: when it
	// expires or the input ends.
	Final bool `json:",omitempty"`
	// Reach is set if rows can only match when their times are close.
	Reach *Reach `json:",omitempty"`
	// Then is applied to each row: the left columns, then the right or the mark.
	Then Map
}

// JoinSide describes the rows that a join keeps of one input.
type JoinSide struct {
	Keys     []int
	Retracts bool `json:",omitempty"`
	// Outer gives the side's rows that have no match too, padded with NULLs.
	Outer bool `json:",omitempty"`
	// Passing makes the join a look-up. The side's rows are not kept: each meets the other
	// side once, as that stands at the end of its epoch. The join is Final.
	Passing bool `json:",omitempty"`
	// Expiry ends a row's part in the join. The rows are kept in slices of
	// SliceWidth microseconds, which are freed whole.
	Expiry     *Expiry `json:",omitempty"`
	SliceWidth int64   `json:",omitempty"`
}

// Reach bounds the right row's time minus the left row's, both ends included.
type Reach struct{ Lo, Hi int64 }

// Predict adds a column with a named model's prediction.
type Predict struct {
	Model ID
	Name  string
	// Question is the function that asks, such as predict. Features are its arguments.
	Question       string
	Keys, Features []int
	// Ordinal is the column in which Read numbered the rows, if there is one.
	Ordinal *int `json:",omitempty"`
	// OwnStream is set if the rows come from the model's training stream.
	OwnStream bool `json:",omitempty"`
	// Remember keeps each prediction, so that a retraction can withdraw it.
	Remember bool `json:",omitempty"`
}

// Expand repeats each row for every row that a table function gives for it, and
// adds the function's columns and, if Ordinality is set, a count from 1.
type Expand struct {
	TableCall
	Ordinality bool `json:",omitempty"`
	// Unread are columns of the input that are not worth repeating, and come out as NULL.
	Unread []int `json:",omitempty"`
}

// TableCall is a table function over columns.
type TableCall struct {
	Name      string
	Signature []types.Kind
	Args      []int
}

// Zip is Expand for several calls, which advance in step. Those that end sooner
// than the others give NULLs. A call without a name gives its arguments, once.
type Zip struct {
	Calls      []TableCall
	Ordinality bool  `json:",omitempty"`
	Unread     []int `json:",omitempty"`
}

// Lifetime lets a row be present for a span of wall-clock time, widened to whole
// seconds. The span runs from the time in one column to that in another, either
// of which may be absent; or, if TTL is set, for that long from the row's arrival.
type Lifetime struct {
	From, Until *int  `json:",omitempty"`
	TTL         int64 `json:",omitempty"`
}

// Union gives the rows of all its inputs.
type Union struct{}

// Recursion gives the rows of its first input, and then runs Round again and again
// and gives its rows, until it has none. The first input of Round is the rows that
// were given last. Its others are this node's others, whole. Only a one-shot query
// can have a Recursion.
type Recursion struct {
	Round *Plan
	// Distinct drops the rows that have been given before.
	Distinct bool `json:",omitempty"`
}

// Sort orders all rows when the input ends.
type Sort struct {
	Keys []SortKey
	// Keep, if positive, is how many of the first rows are wanted.
	Keep int64 `json:",omitempty"`
}

// SortKey is one column of an ordering.
type SortKey struct {
	Column                 int
	Descending, NullsFirst bool
}

// Limit skips Offset rows and passes Count, or all the rest if Count is negative.
type Limit struct{ Offset, Count int64 }

// Clock returns the clock by which the operator frees state, if it has one.
func (n *Node) Clock() Clock {
	if n.Aggregate != nil && n.Aggregate.Expiry != nil {
		return n.Aggregate.Expiry.Clock
	}
	if n.Over != nil && n.Over.Expiry != nil {
		return n.Over.Expiry.Clock
	}
	if n.Sequence != nil && n.Sequence.Expiry != nil {
		return n.Sequence.Expiry.Clock
	}
	if n.Draw != nil && n.Draw.Expiry != nil {
		return n.Draw.Expiry.Clock
	}
	if n.Sieve != nil && n.Sieve.Expiry != nil {
		return n.Sieve.Expiry.Clock
	}
	if n.Join == nil {
		return nil
	}
	switch left, right := n.Join.Sides[0].Expiry, n.Join.Sides[1].Expiry; {
	case left != nil && right != nil:
		return left.Clock.Least(right.Clock)
	case left != nil:
		return left.Clock
	case right != nil:
		return right.Clock
	}
	return nil
}
