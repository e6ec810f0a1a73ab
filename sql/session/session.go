// Package session is what a front door, such as the Postgres protocol, needs
// from the engine. It is not offered as a Go API.
package session

import (
	"context"
	"time"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// Database opens sessions.
type Database interface {
	// Connect takes the startup parameters: user, database and settings. The
	// session calls notify only from within its own methods.
	Connect(parameters map[string]string, notify func(Notice)) (Session, error)
}

// Notice is a message that does not stop the statement.
type Notice struct {
	Severity string // NOTICE or WARNING
	*sqlerr.Error
}

// Status is the state of a session's transaction, as ReadyForQuery spells it.
type Status byte

// The states of a transaction.
const (
	Idle          Status = 'I'
	InTransaction Status = 'T'
	Failed        Status = 'E'
)

// Session is one client's conversation. It is not safe for concurrent use.
//
// Outside BEGIN, the statements between two calls of Sync form one implicit
// transaction.
type Session interface {
	// Parse returns the statements in text, which is in the session's dialect.
	Parse(text string) ([]ast.Statement, error)
	// Prepare checks a statement and infers the types of its parameters. Those
	// that the client did not declare are Unknown in declared, or beyond its end.
	Prepare(stmt ast.Statement, declared []types.Type) (*Prepared, error)
	// Execute runs a statement with a one-row vector for each parameter. ctx
	// covers this call only; each call of Rows.Next has its own.
	Execute(ctx context.Context, p *Prepared, args []*column.Vector) (*Result, error)
	// Sync commits the implicit transaction, if there is one.
	Sync(ctx context.Context) error
	// Abort must follow every error that the client is told of. It rolls back an
	// implicit transaction and fails an explicit one.
	Abort()
	Status() Status
	// Reported returns the settings that the client must be told of.
	Reported() map[string]string
	// Zone is the time zone in which the client reads and writes timestamps.
	Zone() *time.Location
	Close()
}

// Prepared is a checked statement.
type Prepared struct {
	Statement  ast.Statement
	Parameters []types.Type
	// ReturnsRows is set if the result comes as rows of Fields, which COPY's does not.
	ReturnsRows bool
	Fields      []types.Field
}

// Result is the outcome of a statement.
type Result struct {
	// Tag is the command tag. If Counted is set, the number of rows sent is to
	// be added to it, as in "SELECT 3".
	Tag     string
	Counted bool
	// Rows is nil if the statement returns none. Otherwise it must be closed.
	Rows   Rows
	Fields []types.Field
	// Copy is set if the rows are to be sent as COPY data.
	Copy *ast.CopyFormat
}

// Rows is a result that may never end.
type Rows interface {
	// Next waits for more rows. They have no weights and are valid until the
	// next call. At the end it returns io.EOF.
	Next(ctx context.Context) (*column.Batch, error)
	Close()
}
