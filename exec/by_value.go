package exec

import (
	"slices"
	"time"

	"github.com/headwater-sql/headwater/internal/scratch"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// costlyRow is the time for a row above which a kernel is dearer than looking a string up.
const costlyRow = 40 * time.Nanosecond

// kernelCost judges a kernel by its timings. A long one may only mean that the thread was put aside, and
// one of a few rows says little. So a verdict needs several that agree, and lapses unless it is confirmed.
type kernelCost struct {
	// streak counts the long timings since the last short one, and credit the others for which the verdict stands.
	streak, credit int
}

func (c *kernelCost) high() bool { return c.credit > 0 }

func (c *kernelCost) note(spent time.Duration, rows int) {
	const reading, longestStreak = time.Microsecond, 4 // calling and timing may take the first, however few the rows
	switch bar := time.Duration(rows) * costlyRow; {
	case spent < bar:
		*c = kernelCost{}
	case spent > bar+reading:
		c.streak, c.credit = min(c.streak+1, longestStreak), 1<<(2*c.streak)-1
	default:
		c.credit = max(c.credit-1, 0)
	}
}

// byValue is a call with one argument that varies, which is a string. While the kernel is costly and the strings repeat,
// as names and labels do, it puts them in a dictionary and computes each once. That changes no result.
type byValue struct {
	*call
	// varying is the place of that argument.
	varying int
	cost    kernelCost
	// resting counts the batches until the dictionary is tried again.
	resting int

	strings  dictionary
	numbers  []int32
	failures []udf.Failure
	spread   *column.Vector
}

// withDictionary returns the evaluator of a call, which is a byValue if it can be.
func withDictionary(c *call, e *plan.Expr) evaluator {
	varies := func(arg *plan.Expr) bool { return arg.Op != plan.OpConstant }
	at := slices.IndexFunc(e.Args, varies)
	if at < 0 || slices.ContainsFunc(e.Args[at+1:], varies) || e.Op == plan.OpCall && udf.FindScalar(e.Name, e.Signature).Volatile {
		return c
	}
	if kind := e.Args[at].Type.Kind; kind.Layout() != types.BytesLayout || kind.HasVariants() {
		return c
	}
	return &byValue{call: c, varying: at}
}

func (v *byValue) eval(in selection) *column.Vector {
	rows := in.len()
	if rows < leastRemembered {
		return v.call.eval(in)
	}
	strings := v.args[v.varying].eval(in)
	if v.resting = max(v.resting-1, 0); v.cost.high() && v.resting == 0 {
		v.numbers = scratch.Sized(v.numbers, rows)
		v.strings.reset()
		if v.strings.number([]*column.Vector{strings}, v.numbers); 2*v.strings.len() <= rows {
			return v.evalEntries(in)
		}
		v.strings, v.resting = dictionary{}, respite
	}
	return v.timed(in, strings)
}

// timed applies the kernel to some strings, and notes what that cost.
func (v *byValue) timed(in selection, strings *column.Vector) *column.Vector {
	v.values = v.values[:0]
	for i, arg := range v.args {
		if i == v.varying {
			v.values = append(v.values, strings)
		} else {
			v.values = append(v.values, arg.eval(in))
		}
	}
	began := time.Now()
	out := v.apply(in)
	v.cost.note(time.Since(began), in.len())
	return out
}

func (v *byValue) evalEntries(in selection) *column.Vector {
	v.failures = v.failures[:0]
	results := v.timed(selection{batch: &v.strings.entries, failures: &v.failures}, v.strings.entries.Columns[0])
	for results.Len() < v.strings.len() { // a query's kernel may stop at its first failure
		results.AppendNull()
	}
	for i := 0; len(v.failures) > 0 && i < len(v.numbers); i++ {
		if at, failed := slices.BinarySearchFunc(v.failures, int(v.numbers[i]), compareFailure); failed {
			*in.failures = append(*in.failures, udf.Failure{Row: int(in.row(i)), Err: v.failures[at].Err})
		}
	}
	if v.spread == nil {
		v.spread = column.NewVector(results.Type)
	}
	v.spread.Reset()
	v.spread.AppendRows(results, v.numbers)
	return v.spread
}

func compareFailure(f udf.Failure, row int) int { return f.Row - row }
