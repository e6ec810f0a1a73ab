package pgwire

import (
	"context"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// query runs the statements of a simple query, up to the first that fails.
func (c *conn) query(text string) error {
	ctx, cancel := c.cancellable()
	defer cancel()
	c.text = text
	delete(c.statements, "")
	c.dropPortal("")

	stmts, err := c.session.Parse(text)
	if err != nil {
		return err
	}
	var done pgproto3.BackendMessage = &pgproto3.EmptyQueryResponse{}
	for i, stmt := range stmts {
		if i > 0 {
			c.socket.send(done)
		}
		if done, err = c.runSimple(ctx, stmt); err != nil {
			return err
		}
	}
	// The last statement has not succeeded until its transaction has.
	if err := c.commit(ctx); err != nil {
		return err
	}
	c.socket.send(done)
	return nil
}

// runSimple sends a statement's rows and returns the message that completes it.
func (c *conn) runSimple(ctx context.Context, stmt ast.Statement) (pgproto3.BackendMessage, error) {
	prepared, err := c.prepare(stmt, nil)
	if err != nil {
		return nil, err
	}
	if n := len(prepared.Parameters); n > 0 {
		return nil, sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", n)
	}
	p := &portal{statement: &statement{Prepared: prepared, text: c.text}}
	defer p.release()
	if err := c.open(ctx, p); err != nil {
		return nil, err
	}
	if p.result.Rows != nil && p.result.Copy == nil {
		c.socket.send(rowDescription(p.result.Fields, nil))
	}
	return c.fetch(ctx, p, 0)
}
