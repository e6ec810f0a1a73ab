package planner

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/headwater-sql/headwater/ml"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// trainCall binds train('algorithm', features..., label => y, weight => w, action => a, option => value).
func (b *binder) trainCall(e *ast.Call, c exprContext) (aggregateCall, types.Type) {
	if len(e.Args) == 0 {
		refuse(e, sqlerr.New(sqlerr.UndefinedFunction, "train needs an algorithm and features").
			WithHint("Write train('linear_regression', x1, x2, label => y)."))
	}
	spec := ml.Spec{Algorithm: b.text(e.Args[0], "the algorithm of train"), Options: map[string]string{}}
	written, named := e.Args[1:], e.Named
	if spec.Task() == ml.Forecasting && len(written) == 1 && !slices.ContainsFunc(named, func(arg ast.NamedArg) bool { return arg.Name == "label" }) {
		written, named = nil, append(slices.Clone(named), ast.NamedArg{Pos: ast.Pos(written[0].Position()), Name: "label", Value: written[0]})
	}
	features, names := b.features(written, c, nil)
	for i, f := range features {
		spec.Features = append(spec.Features, ml.Feature{Name: names[i], Categorical: f.Type.Kind.IsString(), Type: f.Type})
	}
	label, weight, action := plan.Null(types.Float8.Type()), plan.Null(types.Float8.Type()), plan.Null(types.Text.Type())
	given := map[string]bool{}
	for _, arg := range named {
		if given[arg.Name] {
			refusef(arg, sqlerr.SyntaxError, "argument name %q used more than once", arg.Name)
		}
		switch given[arg.Name] = true; {
		case arg.Name == "label":
			label = b.label(arg, c)
			spec.Label = label.Type
		case arg.Name == "weight":
			weight = b.coerce(arg, b.expr(arg.Value, c), types.Float8, "weight")
		case arg.Name == "action" && spec.Task() == ml.Bandit:
			action = b.asText(arg, b.expr(arg.Value, c))
		default:
			spec.Options[arg.Name] = b.text(arg.Value, "option "+arg.Name)
		}
	}
	blank, err := ml.New(spec)
	check(e, err)
	b.checkPrivateCall(e, spec, given["weight"])
	config, err := json.Marshal(spec)
	check(e, err)
	call := aggregateCall{function: udf.Aggregates("train")[0], args: append([]*plan.Expr{label, weight}, features...), config: config, blank: blank}
	if spec.Task() == ml.Bandit {
		if call.args = append(call.args, action); !given["action"] && b.lateLabels == nil {
			refuse(e, sqlerr.Invalid("%s needs to know which action each reward is for", spec.Algorithm).
				WithHint("Name its column with action =>, or let the model remember what it chose: CREATE MODEL m WITH (labels = 'rewards', id = 'id', label_wait = '1 hour')."))
		}
	}
	return call, types.Type{Kind: types.Model, Predicts: spec.Predicts()}
}

// label binds the label of train, which may belong to another relation.
func (b *binder) label(arg ast.NamedArg, c exprContext) *plan.Expr {
	if b.lateLabels != nil {
		c = b.lateLabels.bindRows(b, c)
	}
	label := b.typed(b.expr(arg.Value, c))
	switch kind := label.Type.Kind; {
	case kind == types.Numeric:
		return b.coerce(arg, label, types.Float8, "label")
	case kind.IsTextual() && !kind.IsString():
		return b.asText(arg, label)
	}
	return label
}

func (b *binder) asText(at positioned, e *plan.Expr) *plan.Expr {
	text := b.convert(e, types.Text.Type(), udf.Explicit)
	if text == nil {
		refusef(at, sqlerr.CannotCoerce, "cannot cast type %s to text", e.Type.Kind)
	}
	return text
}

// text returns a constant of any type as text.
func (b *binder) text(arg ast.Expr, what string) string {
	refuseParameter(arg, what)
	v := b.constant(arg, types.Unknown, what)
	if v.IsNull(0) {
		refusef(arg, sqlerr.NullValueNotAllowed, "%s must be a constant that is not NULL", what)
	}
	return string(v.FormatText(nil, 0, b.Zone))
}

// features binds the features of a model, and gives each a name of its own. One
// without a type is a number if it is one among known, and otherwise text.
func (b *binder) features(args []ast.Expr, c exprContext, known []ml.Feature) (features []*plan.Expr, names []string) {
	add := func(f *plan.Expr, name string) {
		for name == "" || slices.Contains(names, name) {
			name += fmt.Sprint("feature ", len(names)+1)
		}
		features, names = append(features, f), append(names, name)
	}
	for _, arg := range args {
		f, name := b.expr(arg, c), ""
		if ref, ok := arg.(*ast.ColumnRef); ok && !slices.Contains(names, ref.Name) {
			name = ref.Name
		}
		switch kind := f.Type.Kind; {
		case kind == types.Numeric || kind == types.Unknown && len(features) < len(known) && !known[len(features)].Categorical:
			add(b.coerce(arg, f, types.Float8, "a model"), name)
		case kind == types.Bool || kind.IsNumber() || kind.IsString():
			add(f, name)
		case kind == types.Unknown || kind.IsTextual():
			add(b.asText(arg, f), name)
		case kind.IsArray() && isPrediction(f):
			model := b.Catalog.Get(plan.ID(f.Column))
			for i := range blankOf(arg, model).Width() {
				add(b.function(arg, "array_subscript", f, integer(types.Int4, int64(i+1))), fmt.Sprintf("%s[%d]", model.Name, i+1))
			}
		case isHashing(f):
			for i, bucket := range b.hashedFeatures(arg, f) {
				add(bucket, fmt.Sprintf("%s[%d]", f.Name, i+1))
			}
		case kind.IsArray():
			refuse(arg, sqlerr.New(sqlerr.DatatypeMismatch, "a feature cannot be an array whose length is not known").
				WithHint("List its elements, as in v[1], v[2], or call hash_features, or predict on a named model, here."))
		default:
			refuse(arg, sqlerr.New(sqlerr.DatatypeMismatch, "a feature must be a number, a boolean or text, not %s", kind).
				WithHint("Derive one from it, as with extract(hour FROM ts)."))
		}
	}
	return features, names
}
