package planner

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/ml/privacy"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

func isNoisy(name string) bool { return name == udf.NoisyCount || name == udf.NoisySum }

// maxBound keeps a noisy sum finite, and its unit a normal number.
const maxBound = 1e100

// noisyCall is bindAggregate for noisy_count and noisy_sum. c is the context of their arguments. It refuses
// the places in which noise would be drawn again at each read, or the same noise be used twice.
func (b *binder) noisyCall(e *ast.Call, c exprContext, grouping *aggregate) (aggregateCall, types.Type) {
	switch {
	case b.keepsText:
		unsupported(e, e.Name+" in a plain view or a function", "Each read would draw the noise again, so that an average of many gives the true value. Use a materialized view.")
	case len(b.enclosing) > 0:
		unsupported(e, e.Name+" in a subquery expression or a lateral subquery", "Compute it in a derived table, and join that.")
	case e.Distinct || e.OrderBy != nil:
		unsupported(e, e.Name+" with DISTINCT or ORDER BY", "Remove the duplicates in a derived table.")
	}
	noise, args := b.noiseOf(e), b.exprs(e.Args, c)
	if len(args) == 0 && e.Name == udf.NoisyCount {
		args = append(args, truth(true))
	}
	call := b.aggregateOf(e, args)
	if c.clause = "FILTER"; e.Filter != nil { // a row that is left out must still make the noise its group's own
		call.args[0] = when(b.condition(e.Filter, c), call.args[0], plan.Null(call.args[0].Type))
	}
	// A call that is repeated, as in HAVING, is the same draw.
	for _, known := range grouping.calls {
		var earlier udf.Noise
		if known.function == call.function && json.Unmarshal(known.config, &earlier) == nil && known.args[0].Equal(call.args[0]) && movable(call.args[0]) &&
			earlier.Epsilon == noise.Epsilon && earlier.Lower == noise.Lower && earlier.Upper == noise.Upper {
			return known, call.function.Result.Type()
		}
	}
	b.draw(e)
	var err error
	noise.Key = []byte(rand.Text())
	call.config, err = json.Marshal(noise)
	if check(e, err); b.epsilons == nil {
		b.epsilons = map[string]float64{}
	}
	b.epsilons[string(call.config)] = noise.Epsilon
	return call, call.function.Result.Type()
}

// noiseOf reads the named arguments, all of which but budget are required.
func (b *binder) noiseOf(e *ast.Call) (noise udf.Noise) {
	names, targets := []string{"epsilon", "lower", "upper"}, []*float64{&noise.Epsilon, &noise.Lower, &noise.Upper}
	usage := "Write noisy_sum(value, lower => 0, upper => 100, epsilon => 1). Choose the bounds without looking at the data."
	if e.Name == udf.NoisyCount {
		names, usage = names[:1], "Write noisy_count(epsilon => 1), or noisy_count(value, epsilon => 1) to leave out NULLs."
	}
	given := 0
	for _, named := range e.Named {
		at := slices.Index(names, named.Name)
		if at < 0 && named.Name != "budget" {
			refuse(named, sqlerr.New(sqlerr.UndefinedFunction, "%s has no parameter %q", e.Name, named.Name).WithHint("%s", usage))
		}
		refuseParameter(named.Value, named.Name)
		v := b.constant(named.Value, types.Float8, named.Name)
		switch {
		case v.IsNull(0):
			refusef(named, sqlerr.NullValueNotAllowed, "%s cannot be NULL", named.Name)
		case at < 0:
			b.noteBudget(named, v.Floats[0])
		default:
			*targets[at], given = v.Floats[0], given+1
		}
	}
	switch most := max(math.Abs(noise.Lower), math.Abs(noise.Upper)); {
	case given < len(names):
		refuse(e, sqlerr.Invalid("%s needs %s", e.Name, strings.Join(names, ", ")).WithHint("%s", usage))
	case !(noise.Epsilon >= udf.MinEpsilon && noise.Epsilon <= udf.MaxEpsilon):
		refusef(e, sqlerr.InvalidParameterValue, "epsilon must be from %v to %v", udf.MinEpsilon, udf.MaxEpsilon)
	case e.Name == udf.NoisySum && !(noise.Lower < noise.Upper && most >= 1/maxBound && most <= maxBound):
		refusef(e, sqlerr.InvalidParameterValue, "lower must be less than upper, and the larger in size must be from %v to %v", 1/maxBound, maxBound)
	}
	return noise
}

// noteBudget takes in the argument budget of a noisy call. Of several in a statement, the least holds.
func (b *binder) noteBudget(at positioned, budget float64) {
	if !b.charged {
		unsupported(at, "budget outside CREATE", "A query is not charged. Put the call in a materialized view, a sink or CREATE TABLE AS.")
	}
	if !(budget >= udf.MinEpsilon && budget <= privacy.MaxBudget) {
		refusef(at, sqlerr.InvalidParameterValue, "budget must be from %v to %v", udf.MinEpsilon, privacy.MaxBudget)
	}
	b.privacyBudget = min(budget, cmp.Or(b.privacyBudget, budget))
}

// priceNoise returns what the noisy calls of a query cost a row that it reads, or nil if it has none.
func (b *binder) priceNoise(root *node) *plan.Noise {
	if len(b.epsilons) == 0 {
		return nil
	}
	noise, seen := &plan.Noise{Budget: b.privacyBudget}, map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		if seen[n] {
			return
		}
		seen[n] = true
		if op, ok := n.op.(*aggregate); ok {
			for _, call := range op.calls {
				if isNoisy(call.function.Name) {
					copies, known := copiesOfRow(n.inputs[0])
					noise.Epsilon, noise.Mixes = noise.Epsilon+copies*b.epsilons[string(call.config)], noise.Mixes || !known
				}
			}
		}
		for _, input := range n.inputs {
			visit(input)
		}
	}
	if visit(root); noise.Epsilon == 0 {
		return nil
	}
	return noise
}

// copiesOfRow returns how many rows of a step one row of a relation can affect. If that is not known, there may be more.
func copiesOfRow(n *node) (copies float64, known bool) {
	for copies = 1; len(n.inputs) > 0; n = n.inputs[0] {
		switch op := n.op.(type) {
		case *filter, *project:
		case *window:
			copies *= math.Ceil(float64(op.size) / float64(cmp.Or(op.step, op.slide)))
		default:
			return copies, false
		}
	}
	return copies, true
}
