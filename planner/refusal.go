package planner

import (
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// refusal is the panic with which planning stops. The first fault in a statement
// is the only one reported, and nothing needs undoing, so passing it up by hand
// through every recursive step would only bury the rules. It never leaves the package.
type refusal struct{ err *sqlerr.Error }

// catch is deferred by each exported function.
func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case refusal:
		*err = cause.err
	default:
		panic(cause)
	}
}

// positioned is any part of the syntax tree that knows its place.
type positioned interface{ Position() int }

// nowhere is the position of a fault that lies in no one place.
const nowhere = ast.Pos(0)

func refuse(at positioned, err error) { panic(refusal{sqlerr.From(err).At(at.Position())}) }

func refusef(at positioned, code sqlerr.Code, format string, args ...any) {
	refuse(at, sqlerr.New(code, format, args...))
}

func unsupported(at positioned, what, hint string) { refuse(at, sqlerr.Unsupported(what, hint)) }

func check(at positioned, err error) {
	if err != nil {
		refuse(at, err)
	}
}
