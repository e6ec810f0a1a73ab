package planner

import (
	"strings"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// leastKeyBytes keeps a pseudonym's key from being guessed, provided that it is random.
const leastKeyBytes = 16

// pseudonym binds pseudonym(value, 'secret' [, 'scope']).
func (b *binder) pseudonym(e *ast.Call, c exprContext) *plan.Expr {
	if len(e.Args) < 2 || len(e.Args) > 3 || e.Named != nil || e.Distinct || e.Filter != nil || e.OrderBy != nil {
		refuse(e, sqlerr.New(sqlerr.UndefinedFunction, "pseudonym takes a value, the name of a secret, and perhaps a scope").WithHint("Write pseudonym(value, 'secret_name')."))
	}
	value := b.typed(b.expr(e.Args[0], c))
	switch k := value.Type.Kind; {
	case k == types.Bytea:
	case k.IsTextual() || k.IsInteger() || k == types.UUID:
		value = b.convert(value, types.Text.Type(), udf.Explicit)
	default: // equal values may be written in several ways, and would not have one pseudonym
		refuse(e.Args[0], sqlerr.New(sqlerr.DatatypeMismatch, "a value of type %s has no pseudonym", k).WithHint("Make text of it, in the same way wherever it occurs."))
	}
	secret, scope := b.keySecret(e.Args[1]), ""
	if len(e.Args) == 3 {
		scope = b.constantText(e.Args[2], "the scope of a pseudonym")
	}
	return &plan.Expr{
		Op: plan.OpFunction, Type: types.Text.Type(), Name: e.Name, Signature: []types.Kind{value.Type.Kind}, Args: []*plan.Expr{value},
		Function: &plan.Function{Language: plan.Pseudonym, Key: udf.PseudonymKey(secret.Value, scope)},
	}
}

func (b *binder) constantText(arg ast.Expr, what string) string {
	refuseParameter(arg, what)
	v := b.constant(arg, types.Text, what)
	if v.IsNull(0) {
		refusef(arg, sqlerr.NullValueNotAllowed, "%s cannot be NULL", what)
	}
	return string(v.Bytes(0))
}

// keySecret returns the secret that an argument names. Its errors do not quote an unknown name, which may be a key given by mistake.
func (b *binder) keySecret(arg ast.Expr) *catalog.Object {
	name := ast.Name{Pos: ast.Pos(arg.Position()), Name: b.constantText(arg, "the name of a secret")}
	if schema, rest, qualified := strings.Cut(name.Name, "."); qualified {
		name.Schema, name.Name = schema, rest
	}
	var o *catalog.Object
	if b.view == nil {
		b.enter(name)
		o = b.Catalog.Resolve(b.Viewpoint, catalog.Secret, name.Schema, name.Name)
	} else if found := b.Catalog.Meant(b.view, catalog.Secret, name.Schema, name.Name); found != nil {
		o = found[0]
	}
	if o == nil {
		refuse(arg, sqlerr.New(sqlerr.UndefinedObject, "the second argument of pseudonym is not the name of a secret").WithHint("Put the key in a secret with CREATE SECRET, and give its name."))
	}
	check(nowhere, b.Catalog.Require(b.Viewpoint.Role, o, catalog.Usage))
	if len(o.Value) < leastKeyBytes {
		refuse(arg, sqlerr.Invalid("secret %q is too short to be a key", o.Name).
			WithHint("It needs at least %d bytes, such as the output of openssl rand -hex 32.", leastKeyBytes))
	}
	b.use(catalog.Use{ID: o.ID, Revision: o.Revision, Space: catalog.Secret, Schema: name.Schema, Name: name.Name})
	return o
}
