package planner

import (
	"slices"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// lateLabels is the relation that brings a model's labels after their rows.
type lateLabels struct {
	name ast.Name
	// rowKey and labelKey name the columns that pair a row with its label.
	rowKey, labelKey string
	wait             int64
	// fallback is the text of default_label, if that is given.
	fallback *string

	// These are set once the label of train has been bound.
	labels item
	ids    []*plan.Expr // of the row and of the label
}

// longestLabelWait keeps deadlines far from the end of time.
const longestLabelWait = 100 * 365 * 24 * 3600e6

// readLateLabels reads the options about late labels. It returns nil if there are none.
func (d definition) readLateLabels(at ast.Pos) *lateLabels {
	name, given := d.options.Lookup("labels")
	l := &lateLabels{rowKey: d.options.String("id", ""), wait: min(d.longDuration("label_wait"), longestLabelWait)}
	l.labelKey = d.options.String("label_id", l.rowKey)
	if text, ok := d.options.Lookup("default_label"); ok {
		l.fallback = &text
	}
	_, waits := d.given["label_wait"]
	switch {
	case !given && (l.labelKey != "" || waits || l.fallback != nil):
		refusef(nowhere, sqlerr.InvalidParameterValue, "the options id, label_id, label_wait and default_label need the option labels")
	case !given:
		return nil
	case l.rowKey == "" || !waits:
		refuse(nowhere, sqlerr.Invalid("the option labels needs the options id and label_wait").
			WithHint("Write WITH (labels = 'chargebacks', id = 'txn_id', label_wait = '2 days')."))
	}
	l.name = d.quotedName(at, name)
	return l
}

// bindRows takes the context of the arguments of train, and returns that of its label.
func (l *lateLabels) bindRows(b *binder, rows exprContext) exprContext {
	if l.ids != nil {
		unsupported(nowhere, "more than one call of train in a model with the option labels", "Move the others to views or models of their own.")
	}
	l.labels = b.tableRef(&ast.TableRef{Name: l.name})
	labels := exprContext{scope: l.labels.scope, clause: "the label of a model"}
	l.ids = []*plan.Expr{b.expr(&ast.ColumnRef{Pos: l.name.Pos, Name: l.rowKey}, rows), b.expr(&ast.ColumnRef{Pos: l.name.Pos, Name: l.labelKey}, labels)}
	b.unify(l.name, "the id of a model's rows and labels", l.ids)
	requireComparable(l.name, l.ids[0])
	return labels
}

// withLateLabels plans a model whose result is the union of its rows and its labels.
func (d definition) withLateLabels(rows *node, keys []computed, call aggregateCall) {
	l := d.lateLabels
	if l.ids == nil {
		refusef(nowhere, sqlerr.InvalidParameterValue, "a model with the option labels needs label => in its call of train")
	}
	label := call.args[0]
	call.args[0] = d.ref(d.newColumn("label", label.Type)) // it shares its column with no other argument
	grouping, columns := (&lowering{binder: d.binder}).grouping(keys, []aggregateCall{call}, stream{})
	spec := &plan.Labels{Wait: l.wait}
	for _, e := range columns {
		spec.Columns = append(spec.Columns, e.Type)
	}
	d.Training.Grouping, d.Training.Labels = grouping, spec

	// Labels go by event time only if the rows do.
	sides, noTime := [2]*node{rows, l.labels.node}, plan.Null(types.Timestamptz.Type())
	var timed []*scan
	var exprs [2][]*plan.Expr
	for side, n := range sides {
		for _, e := range columns {
			switch {
			case side == 1 && e == call.args[0]:
				e = label
			case side == 1 || e == call.args[0]:
				e = plan.Null(e.Type)
			}
			exprs[side] = append(exprs[side], e)
		}
		time := noTime
		if s, column := watermarked(n, n.columns); s != nil && len(timed) == side {
			time, timed = d.ref(s.fields[column]), append(timed, s)
			spec.Clock = append(spec.Clock, plan.Term{Column: column})
		}
		exprs[side] = append(exprs[side], l.ids[side], d.asMicroseconds(time), truth(side == 1))
	}
	var ids []columnID
	var r relation
	for i, e := range exprs[0] {
		name := describe(e, d.fields, d.Zone)
		if i == grouping.Calls[0].Args[0].Column {
			name = describe(label, d.fields, d.Zone)
		} else if i > len(columns) {
			name = []string{"time", "is_label"}[i-len(columns)-1]
		}
		ids = append(ids, d.newColumn(name, e.Type))
		r.outputs = append(r.outputs, output{name: name, id: ids[i]})
	}
	r.node = d.unionOf([]*node{d.define(sides[0], ids, exprs[0]), d.define(sides[1], ids, exprs[1])}, ids)
	d.Plan = d.finish(r)
	d.Plan.Timed = d.Plan.Timed || len(timed) < 2
	for i, s := range timed {
		spec.Clock[i].Input = slices.IndexFunc(d.Plan.Inputs, func(in plan.Input) bool { return in.Relation == s.object.ID })
	}
	if l.fallback != nil {
		v := d.constant(&ast.Literal{Kind: ast.StringLiteral, Text: *l.fallback}, label.Type.Kind, "default_label")
		spec.Default = plan.Constant(v)
	}
}

// asMicroseconds gives a time the type timestamptz, and leaves its number as it is.
func (b *binder) asMicroseconds(time *plan.Expr) *plan.Expr {
	if time.Type.Kind == types.Timestamptz {
		return time
	}
	return b.function(nowhere, "timezone", b.convert(b.literal(&ast.Literal{Kind: ast.StringLiteral, Text: "UTC"}), types.Text.Type(), udf.Implicit), time)
}

// watermarked returns the first scan below n that has a time with a watermark among
// some columns, and that time's place in its relation. The scan is nil if there is none.
func watermarked(n *node, among []columnID) (*scan, int) {
	if s, ok := n.op.(*scan); ok {
		for column, id := range s.fields {
			if slices.Contains(among, id) && isWatermarkedTime(s.object, column) {
				return s, column
			}
		}
	}
	for _, input := range n.inputs {
		if s, column := watermarked(input, among); s != nil {
			return s, column
		}
	}
	return nil, 0
}

func isWatermarkedTime(o *catalog.Object, column int) bool {
	return o.Fields[column].Type.Kind.IsTimestamp() && o.HasWatermark(column)
}
