package planner

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/ml"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// opPredict puts the udf.Question in Name to a named model, whose ID is in Column.
// Its arguments are the keys, then the question's. It needs an operator of its own,
// which hoistPredictions gives it.
const opPredict plan.Op = "predict"

// modelArgument is the model that a function is called on.
type modelArgument struct {
	// Either object and keys are set, or value is.
	object *catalog.Object
	keys   []*plan.Expr
	value  *plan.Expr
	// like is a model of the same spec, if that is known.
	like *ml.Model
}

// modelArgument binds the first argument of a call, which is a model's name in quotes or a
// model, and the keys. option is the only other argument that the call may name, if any.
func (b *binder) modelArgument(e *ast.Call, c exprContext, option string) (m modelArgument) {
	if len(e.Args) == 0 {
		refuse(e, sqlerr.New(sqlerr.UndefinedFunction, "%s needs a model", e.Name).WithHint("Write %s('name', ...).", e.Name))
	}
	var keys []ast.NamedArg
	for _, arg := range e.Named {
		if arg.Name == "key" {
			keys = append(keys, arg)
		} else if arg.Name != option {
			refuse(arg, sqlerr.Invalid("unknown option %q", arg.Name).
				WithHint("Valid options are: %s.", strings.TrimPrefix(option+", key", ", ")))
		}
	}
	if name, ok := e.Args[0].(*ast.Literal); ok && name.Kind == ast.StringLiteral {
		m.object = b.model(name)
		m.keys, m.like = b.modelKeys(e, m.object, keys, c), blankOf(e, m.object)
		return m
	}
	switch m.value = b.expr(e.Args[0], c); {
	case m.value.Type.Kind != types.Model:
		refusef(e.Args[0], sqlerr.DatatypeMismatch, "the first argument of %s must be a model's name in quotes or a model, not %s", e.Name, m.value.Type.Kind)
	case len(keys) > 0:
		refusef(keys[0], sqlerr.InvalidParameterValue, "only a named model has keys")
	case m.value.Op == plan.OpConstant && !m.value.Vector().IsNull(0):
		var err error
		m.like, err = ml.Decode(m.value.Vector().Bytes(0))
		check(e.Args[0], err)
	}
	return m
}

// model finds a model that a query may look into.
func (b *binder) model(name *ast.Literal) *catalog.Object {
	o := b.permittedModel(name)
	refusePrivate(name, o)
	return o
}

func (b *binder) permittedModel(name *ast.Literal) *catalog.Object {
	o := b.find(b.quotedName(name.Pos, name.Text))
	if o == nil {
		refusef(name, sqlerr.UndefinedObject, "model %q does not exist", name.Text)
	}
	if o.Kind != catalog.Model {
		refusef(name, sqlerr.WrongObjectType, "%q is a %s, not a model", name.Text, o.Kind)
	}
	check(name, b.Catalog.Require(b.Viewpoint.Role, o, catalog.Select))
	return o
}

// quotedName reads the name of an object that is given as a string, and may have a schema.
func (b *binder) quotedName(at ast.Pos, text string) ast.Name {
	name := ast.Name{Pos: at, Name: text}
	if schema, bare, qualified := strings.Cut(text, "."); qualified && b.find(name) == nil {
		name.Schema, name.Name = schema, bare
	}
	return name
}

// blankOf returns a model like those of a named one, that has learned nothing.
func blankOf(at positioned, model *catalog.Object) *ml.Model {
	var spec ml.Spec
	check(at, json.Unmarshal(model.Training.Calls[0].Config, &spec))
	blank, err := ml.New(spec)
	check(at, err)
	return blank
}

func (b *binder) modelKeys(e *ast.Call, model *catalog.Object, given []ast.NamedArg, c exprContext) (keys []*plan.Expr) {
	if len(given) != model.Training.Keys {
		refuse(e, sqlerr.Invalid("model %q has %d key columns, and %s was given %d", model.Name, model.Training.Keys, e.Name, len(given)).
			WithHint("Write key => once for each column in the model's GROUP BY, in that order."))
	}
	for i, arg := range given {
		key := b.expr(arg.Value, c)
		// Keys are compared by their encoding, which these share.
		if have, want := key.Type.Kind, model.Fields[i].Type.Kind; !have.IsInteger() || !want.IsInteger() {
			key = b.coerce(arg, key, want, "key")
		}
		keys = append(keys, key)
	}
	return keys
}

// ask returns the call that puts a question to the model.
func (m modelArgument) ask(at positioned, q *udf.Question, args []*plan.Expr) *plan.Expr {
	var predicts types.Kind
	if m.like != nil {
		check(at, q.Check(m.like))
		predicts = m.like.Spec().Predicts()
	} else {
		predicts = m.value.Type.Predicts
	}
	call := &plan.Expr{Op: opPredict, Name: q.Name, Type: q.Result.Type()}
	switch q.Result {
	case types.Model:
		call.Type.Predicts = predicts
	case types.Unknown:
		if call.Type = predicts.Type(); predicts == types.Unknown {
			unsupported(at, "predict on a model whose label's type is not known",
				"Use a column that train or export_model gave, or put the value into a named model with ALTER MODEL ... IMPORT.")
		}
	}
	if m.object != nil {
		call.Column, call.Args = int(m.object.ID), slices.Concat(m.keys, args)
	} else {
		call.Op, call.Signature, call.Args = plan.OpCall, udf.Scalars(q.Name)[0].Args, append([]*plan.Expr{m.value}, args...)
	}
	return call
}

// predictCall binds predict('name', features..., key => k), predict(model, features...) and the other questions.
func (b *binder) predictCall(e *ast.Call, q *udf.Question, c exprContext) *plan.Expr {
	option := q.Option
	if q.Name == "predict_proba" {
		option = "class"
	}
	m := b.modelArgument(e, c, option)
	var args []*plan.Expr
	for _, arg := range e.Named {
		switch {
		case arg.Name == "key":
		case args != nil:
			refusef(arg, sqlerr.SyntaxError, "argument name %q used more than once", arg.Name)
		case arg.Name == "class":
			q, args = udf.FindQuestion(udf.ClassProbability), []*plan.Expr{b.class(arg, m, c)}
		default:
			args = []*plan.Expr{b.level(arg)}
		}
	}
	if q.Option == "level" && args == nil {
		args = []*plan.Expr{b.level(ast.NamedArg{Value: &ast.Literal{Kind: ast.StringLiteral, Text: "0.9"}})}
	} else if q.Option != "" && args == nil {
		refusef(e, sqlerr.UndefinedFunction, "%s needs %s =>", e.Name, q.Option)
	}
	var known []ml.Feature
	if m.like != nil {
		known = m.like.Spec().Features
	}
	features, names := b.features(e.Args[1:], c, known)
	call := m.ask(e, q, append(args, features...))
	if q.Bare && len(features) > 0 {
		refusef(e, sqlerr.UndefinedFunction, "%s takes no features", e.Name)
	} else if !q.Bare && m.like != nil {
		check(e, m.like.Spec().CheckFeatures(kindsOf(features)))
		check(e, m.like.Spec().CheckOrder(names))
	}
	return call
}

// class binds a class as the text by which the model knows it.
func (b *binder) class(arg ast.NamedArg, m modelArgument, c exprContext) *plan.Expr {
	class := b.expr(arg.Value, c)
	if m.like != nil && m.like.Spec().Task() == ml.Classification {
		if want := m.like.Spec().Predicts(); !want.IsInteger() || !class.Type.Kind.IsInteger() {
			class = b.coerce(arg, class, want, "class")
		}
	}
	return b.asText(arg, class)
}

func (b *binder) level(arg ast.NamedArg) *plan.Expr {
	refuseParameter(arg.Value, "level")
	level := b.constant(arg.Value, types.Float8, "level")
	if level.IsNull(0) || !(level.Floats[0] > 0 && level.Floats[0] < 1) {
		refusef(arg, sqlerr.InvalidParameterValue, "level must lie between 0 and 1")
	}
	return plan.Constant(level)
}

// modelValueArguments binds the arguments of a function, such as forecast, whose
// first parameter is a model. It turns a name and keys into that value.
func (b *binder) modelValueArguments(e *ast.Call, c exprContext) []*plan.Expr {
	m := b.modelArgument(e, c, "")
	if m.like != nil {
		check(e, udf.CheckModelReport(e.Name, m.like))
	}
	if m.object != nil {
		if b.continuous && !slices.ContainsFunc(m.keys, func(key *plan.Expr) bool { return !readsOnly(key, nil) }) {
			unsupported(e, e.Name+" of a named model in a continuous query, unless its key comes from the rows",
				"Read it with a plain SELECT, or call it on the result of train, which follows the stream.")
		}
		m.value = m.ask(e, udf.FindQuestion(udf.ExportModel), nil)
	}
	return append([]*plan.Expr{m.value}, b.exprs(e.Args[1:], c)...)
}
