package planner

import (
	"slices"

	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/types"
)

// unnestSubqueries turns each subquery in an expression into a join below the
// step that uses it, so that it is maintained as joins are.
func (b *binder) unnestSubqueries(n *node) *node {
	for i, input := range n.inputs {
		n.inputs[i] = b.unnestSubqueries(input)
	}
	hasSubquery := func(e *plan.Expr) bool { return e.Contains(isSubquery) }
	if !slices.ContainsFunc(n.op.expressions(), func(e **plan.Expr) bool { return hasSubquery(*e) }) {
		return n
	}
	f, isFilter := n.op.(*filter)
	if isFilter { // the other conditions first, so that subqueries see fewer rows
		all := conjuncts(nil, f.conditions)
		n.inputs[0] = filtered(n.inputs[0], slices.DeleteFunc(slices.Clone(all), hasSubquery))
		f.conditions = slices.DeleteFunc(all, func(e *plan.Expr) bool { return !hasSubquery(e) })
	}
	bare := slices.Clone(n.inputs)
	var done []unnested
	var unnest func(e *plan.Expr) *plan.Expr
	unnest = func(e *plan.Expr) *plan.Expr {
		if !isSubquery(e) {
			return nil
		}
		if i := slices.IndexFunc(done, func(u unnested) bool { return u.call.Equal(e) }); i >= 0 {
			return done[i].value
		}
		args := make([]*plan.Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = arg.Replace(unnest)
		}
		side, sub := inputFor(n, args, "a subquery"), b.subqueries[e.Column]
		c := b.correlate(n.inputs[side], sub, args)
		if !slices.ContainsFunc(e.Args[:len(sub.params)], hasSubquery) {
			c.source = bare[side] // without the joins of the step's other subqueries
		}
		// As a whole condition, NULL is as good as false.
		value := c.attach(sub, isFilter && slices.Contains(f.conditions, e))
		n.inputs[side], done = c.input, append(done, unnested{e, value})
		return value
	}
	for _, place := range n.op.expressions() {
		*place = (*place).Replace(unnest)
	}
	return n
}

type unnested struct{ call, value *plan.Expr }

// attach joins a subquery to the input, and returns its value.
func (c *correlation) attach(sub *subquery, nullIsFalse bool) *plan.Expr {
	body := func() *node { return c.unnestSubqueries(c.clone(sub.body.node)) }
	switch sub.kind {
	case ast.ExistsSubquery:
		return c.exists(body(), nil)
	case ast.ScalarSubquery:
		return c.single(body(), sub.body.outputs[0].id)
	}
	var tests, possible []*plan.Expr
	for i, test := range sub.tests {
		operand := c.ref(c.argColumns[len(c.params)+i])
		test = test.Replace(func(e *plan.Expr) *plan.Expr {
			if e.Op == plan.OpColumn && e.Column == sub.left[i] {
				return operand
			}
			return nil
		})
		tests, possible = append(tests, test), append(possible, c.boolean(plan.OpCoalesce, test, truth(true)))
	}
	found := c.exists(body(), tests)
	if nullIsFalse {
		return found
	}
	// Without a match, the result is NULL if some row might have been one.
	var unsure *plan.Expr
	if len(tests) > 1 {
		unsure = c.exists(body(), possible)
	} else {
		item, operand := c.ref(sub.body.outputs[0].id), c.ref(c.argColumns[len(c.params)])
		nullItem := c.exists(c.filter(body(), c.boolean(plan.OpIsNull, item)), nil)
		unsure = c.boolean(plan.OpOr, nullItem, c.boolean(plan.OpAnd, c.boolean(plan.OpIsNull, operand), c.exists(body(), nil)))
	}
	return when(found, truth(true), when(unsure, plan.Null(types.Bool.Type()), truth(false)))
}

// exists marks the input's rows for which the body has a row that passes some tests.
func (c *correlation) exists(body *node, tests []*plan.Expr) *plan.Expr {
	op, own := &join{mark: c.newColumn("exists", types.Bool.Type())}, c
	// Where only the body's last filter reads the outer query, its conditions are the join's.
	if inner, conditions, ok := c.liftFilter(body, tests); ok {
		body, tests, own = inner, conditions, &correlation{binder: c.binder}
	}
	// Only distinct rows count, so a change that adds a duplicate costs nothing.
	distinct := new(aggregate)
	for _, id := range own.params {
		distinct.keys = append(distinct.keys, computed{id: id, expr: c.ref(id)})
	}
	inner := slices.Clone(body.columns)
	for _, test := range tests {
		op.conditions = append(op.conditions, test.Replace(func(e *plan.Expr) *plan.Expr {
			if len(columnsOf(nil, e)) == 0 || !readsOnly(e, inner) {
				return nil
			}
			return c.spelling(distinct, c.addKey(distinct, "key", e))
		}))
	}
	if len(distinct.keys) == 0 {
		c.addKey(distinct, "any", truth(true))
	}
	c.input = c.joinCorrelated(c.input, own, op, c.aggregateNode(own.decorrelate(body), distinct), []columnID{op.mark})
	return c.ref(op.mark)
}

// liftFilter splits a body of the form SELECT ... WHERE conditions, in which nothing
// else reads a parameter, into the rest and the conditions that do. Those, and the
// tests, it restates over the rest and the outer query.
func (c *correlation) liftFilter(body *node, tests []*plan.Expr) (rest *node, conditions []*plan.Expr, ok bool) {
	for {
		p, isProject := body.op.(*project)
		if !isProject {
			break
		}
		moved, left := through(tests, p.computed, slices.Concat(body.inputs[0].columns, c.input.columns, c.params))
		if len(left) > 0 {
			return nil, nil, false
		}
		body, tests = body.inputs[0], moved
	}
	var plain []*plan.Expr
	for {
		f, isFilter := body.op.(*filter)
		if !isFilter {
			break
		}
		for _, condition := range conjuncts(nil, f.conditions) {
			if c.reads(condition) {
				tests = append(slices.Clip(tests), condition)
			} else {
				plain = append(plain, condition)
			}
		}
		body = body.inputs[0]
	}
	for _, test := range tests {
		conditions = append(conditions, test.Replace(func(e *plan.Expr) *plan.Expr {
			if at := slices.Index(c.params, e.Column); e.Op == plan.OpColumn && at >= 0 {
				return c.ref(c.argColumns[at])
			}
			return nil
		}))
	}
	return filtered(body, plain), conditions, !c.readsAnywhere(body) && !slices.ContainsFunc(conditions, immovable)
}

// single joins a scalar subquery.
func (c *correlation) single(body *node, result columnID) *plan.Expr {
	value := c.newColumn(c.fields[result].Name, c.fields[result].Type)
	ids, exprs, sure := []columnID{value}, []*plan.Expr{c.ref(result)}, atMostOneRow(body)
	if !sure { // two rows are as bad as more
		count := windowCall{name: "count", start: frameBound{kind: plan.Unbounded}, end: frameBound{kind: plan.Unbounded}}
		count.aggregateCall = c.aggregateOf(&ast.Call{Name: "count"}, nil)
		count.id = c.newColumn("rows", types.Int8.Type())
		body = c.newNode(&over{top: &plan.Top{Limit: plan.Limit{Count: 2}}}, []*node{body})
		body = c.newNode(&over{functions: []windowCall{count}, top: &plan.Top{Limit: plan.Limit{Count: 1}}}, []*node{body}, count.id)
		ids, exprs = append(ids, c.newColumn("rows", types.Int8.Type())), append(exprs, c.ref(count.id))
	}
	c.input = c.joinCorrelated(c.input, c, &join{outer: [2]bool{true, false}}, c.decorrelate(c.define(body, ids, exprs)), ids)
	if sure {
		return c.ref(value)
	}
	several := c.operator(nowhere, ">", c.ref(ids[1]), integer(types.Int8, 1))
	return when(several, &plan.Expr{Op: plan.OpTooManyRows, Type: c.fields[value].Type}, c.ref(value))
}

func atMostOneRow(n *node) bool {
	switch op := n.op.(type) {
	case *project, *filter:
		return atMostOneRow(n.inputs[0])
	case *aggregate:
		return len(op.keys) == 0
	case *values:
		return len(op.rows) == 1
	case *over:
		return len(op.partition) == 0 && op.top != nil && !op.top.Ties && op.top.Count >= 0 && op.top.Count <= 1
	}
	return false
}
