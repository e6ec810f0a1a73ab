package pgwire

import (
	"fmt"
	"math"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/session"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// statement is a prepared statement. An empty query has a nil Statement.
type statement struct {
	*session.Prepared
	text string
	// oids are the types of the parameters as the client knows them.
	oids []uint32
}

func (c *conn) parse(msg *pgproto3.Parse) error {
	c.text = msg.Query
	if msg.Name == "" {
		delete(c.statements, "")
	} else if c.statements[msg.Name] != nil {
		return sqlerr.New(sqlerr.DuplicateStatement, "prepared statement %q already exists", msg.Name)
	}
	declared, err := declaredTypes(msg.ParameterOIDs)
	if err != nil {
		return err
	}
	stmts, err := c.session.Parse(msg.Query)
	if err != nil {
		return err
	}
	if len(stmts) > 1 {
		return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	s := &statement{Prepared: &session.Prepared{Parameters: declared}, text: msg.Query}
	if len(stmts) == 1 {
		if s.Prepared, err = c.prepare(stmts[0], declared); err != nil {
			return err
		}
	}
	// Drivers insist on hearing back the types that they declared.
	s.oids = make([]uint32, max(len(s.Parameters), len(declared)))
	for i := range s.oids {
		switch {
		case i < len(declared) && declared[i].Kind != types.Unknown:
			s.oids[i] = msg.ParameterOIDs[i]
		case i < len(s.Parameters):
			s.oids[i] = wireKind(s.Parameters[i].Kind).OID()
		default:
			s.oids[i] = types.Text.OID()
		}
	}
	c.statements[msg.Name] = s
	c.socket.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *conn) prepare(stmt ast.Statement, declared []types.Type) (*session.Prepared, error) {
	if _, ours := stmt.(*ast.Deallocate); ours {
		return &session.Prepared{Statement: stmt, Parameters: declared}, nil
	}
	prepared, err := c.session.Prepare(stmt, declared)
	if err != nil {
		return nil, err
	}
	c.sendNotices()
	if len(prepared.Parameters) > math.MaxUint16 || len(prepared.Fields) > math.MaxInt16 {
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded,
			"a statement can have at most %d parameters and %d columns", math.MaxUint16, math.MaxInt16)
	}
	return prepared, nil
}

func (c *conn) bind(msg *pgproto3.Bind) error {
	s, err := c.findStatement(msg.PreparedStatement)
	if err != nil {
		return err
	}
	if msg.DestinationPortal == "" {
		c.dropPortal("")
	} else if c.portals[msg.DestinationPortal] != nil {
		return sqlerr.New(sqlerr.DuplicateCursor, "cursor %q already exists", msg.DestinationPortal)
	}
	if len(msg.Parameters) != len(s.oids) {
		return sqlerr.New(sqlerr.ProtocolViolation, "bind message supplies %d parameters, but prepared statement %q requires %d",
			len(msg.Parameters), msg.PreparedStatement, len(s.oids))
	}
	in := formats(msg.ParameterFormatCodes)
	if err := in.check(len(s.oids), "parameters"); err != nil {
		return err
	}
	p := &portal{statement: s, formats: msg.ResultFormatCodes, args: make([]*column.Vector, len(s.Parameters))}
	if s.ReturnsRows {
		if err := p.formats.check(len(s.Fields), "columns"); err != nil {
			return err
		}
	}
	for i, t := range s.Parameters {
		p.args[i] = column.NewVector(t)
		if err := decodeParameter(p.args[i], msg.Parameters[i], in.of(i), c.session.Zone()); err != nil {
			return fmt.Errorf("%w (parameter $%d)", err, i+1)
		}
	}
	c.portals[msg.DestinationPortal] = p
	c.socket.send(&pgproto3.BindComplete{})
	return nil
}

func (c *conn) describe(msg *pgproto3.Describe) error {
	switch msg.ObjectType {
	case 'S':
		s, err := c.findStatement(msg.Name)
		if err != nil {
			return err
		}
		c.socket.send(&pgproto3.ParameterDescription{ParameterOIDs: s.oids})
		c.socket.send(s.description(nil))
	case 'P':
		p, err := c.findPortal(msg.Name)
		if err != nil {
			return err
		}
		c.socket.send(p.description(p.formats))
	default:
		return sqlerr.New(sqlerr.ProtocolViolation, "invalid DESCRIBE message subtype %d", msg.ObjectType)
	}
	return nil
}

func (s *statement) description(f formats) pgproto3.BackendMessage {
	if !s.ReturnsRows {
		return &pgproto3.NoData{}
	}
	return rowDescription(s.Fields, f)
}

// describes reports whether a client that went by the description can read r.
func (s *statement) describes(r *session.Result) bool {
	if r.Rows == nil || r.Copy != nil {
		return true
	}
	return s.ReturnsRows && slices.EqualFunc(s.Fields, r.Fields, func(a, b types.Field) bool {
		return wireKind(a.Type.Kind) == wireKind(b.Type.Kind)
	})
}

func (c *conn) execute(msg *pgproto3.Execute) error {
	p, err := c.findPortal(msg.Portal)
	if err != nil {
		return err
	}
	c.text = p.text
	ctx, cancel := c.cancellable()
	defer cancel()

	switch {
	case p.Statement == nil:
		c.socket.send(&pgproto3.EmptyQueryResponse{})
		return nil
	case p.failed:
		return errFailedTransaction
	case p.result == nil:
		if err := c.open(ctx, p); err != nil {
			return err
		}
		if !p.describes(p.result) {
			return sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type").
				WithHint("Prepare the statement again.")
		}
	case !p.ReturnsRows:
		return sqlerr.New(sqlerr.ObjectNotInRequiredState, "portal %q cannot be run", msg.Portal)
	}
	done, err := c.fetch(ctx, p, int64(int32(msg.MaxRows)))
	if err != nil {
		return err
	}
	c.socket.send(done)
	return nil
}

func (c *conn) close(msg *pgproto3.Close) error {
	switch msg.ObjectType {
	case 'S':
		delete(c.statements, msg.Name)
	case 'P':
		c.dropPortal(msg.Name)
	default:
		return sqlerr.New(sqlerr.ProtocolViolation, "invalid CLOSE message subtype %d", msg.ObjectType)
	}
	c.socket.send(&pgproto3.CloseComplete{})
	return nil
}

func (c *conn) sync() error {
	ctx, cancel := c.cancellable()
	defer cancel()
	return c.commit(ctx)
}

func (c *conn) deallocate(stmt *ast.Deallocate) (*session.Result, error) {
	if c.session.Status() == session.Failed {
		return nil, errFailedTransaction
	}
	if stmt.Name == "" {
		for name := range c.statements {
			if name != "" {
				delete(c.statements, name)
			}
		}
		return &session.Result{Tag: "DEALLOCATE ALL"}, nil
	}
	if _, err := c.findStatement(stmt.Name); err != nil {
		return nil, err
	}
	delete(c.statements, stmt.Name)
	return &session.Result{Tag: "DEALLOCATE"}, nil
}

func (c *conn) findStatement(name string) (*statement, error) {
	if s := c.statements[name]; s != nil {
		return s, nil
	}
	if name == "" {
		return nil, sqlerr.New(sqlerr.InvalidStatementName, "unnamed prepared statement does not exist")
	}
	return nil, sqlerr.New(sqlerr.InvalidStatementName, "prepared statement %q does not exist", name)
}
