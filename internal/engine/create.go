package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/session"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// define plans a statement and adds its object. It returns nil if IF NOT EXISTS passed it over.
func (e editor) define(stmt ast.Definition) (*catalog.Object, error) {
	o, err := e.planner(nil).Define(stmt, e.host)
	if err != nil {
		return nil, err
	}
	return e.add(stmt.Head(), o)
}

func (e editor) add(head ast.Create, o *catalog.Object) (*catalog.Object, error) {
	grantDefaults(e.Catalog, o)
	e.madeTemporary = e.madeTemporary || o.Session != 0
	if err := e.Create(o); err != nil {
		return nil, e.unlessExists(head, o, err)
	}
	return o, nil
}

func (e editor) createTable(stmt *ast.CreateTable) error {
	o, err := e.define(stmt)
	if o == nil {
		return err
	}
	return e.noteOnCommit(o, stmt.OnCommit)
}

func (e editor) noteOnCommit(table *catalog.Object, action ast.OnCommit) error {
	if action == ast.PreserveRows {
		return nil
	}
	if table.Session == 0 {
		return sqlerr.New(sqlerr.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables")
	}
	e.onCommit[table.ID] = action
	return nil
}

func (s *sqlSession) createTableAs(ctx context.Context, stmt *ast.CreateTableAs, args []*column.Vector) (*session.Result, error) {
	const command = "CREATE TABLE AS"
	txn, err := s.editing(ctx, command)
	if err != nil {
		return nil, err
	}
	table, query, err := s.planner(args).TableAs(stmt)
	if err != nil {
		return nil, err
	}
	e := editor{s, txn}
	if table, err = e.add(stmt.Create, table); table == nil {
		return done(command), err
	}
	if err := e.noteOnCommit(table, stmt.OnCommit); err != nil || stmt.NoData {
		return done(command), err
	}
	if err := e.chargeNoise(table, query); err != nil {
		return nil, err
	}
	rows, err := s.readAll(ctx, query, nil)
	if err != nil {
		return nil, err
	}
	return done(fmt.Sprint("SELECT ", rows.Rows)), txn.Insert(table, rows)
}

func (e editor) createPlainView(stmt *ast.CreatePlainView) error {
	o, err := e.planner(nil).Define(stmt, e.host)
	if err != nil {
		return err
	}
	if o.Session != 0 && !stmt.Temporary && stmt.Name.Schema == "" {
		e.notice("view %q will be a temporary view", o.Name)
	}
	return e.addOrReplace(stmt.Create, o)
}

// addOrReplace is add for a plain view or a routine, which may take the place of another.
func (e editor) addOrReplace(head ast.Create, o *catalog.Object) error {
	old := e.Catalog.At(o.Address())
	if old == nil || !head.OrReplace {
		_, err := e.add(head, o)
		return err
	}
	if err := cmp.Or(inherit(old, o), e.catalog().RequireOwner(e.role(), old)); err != nil {
		return err
	}
	o.ID, o.Revision = old.ID, old.Revision+1
	return e.Alter(o)
}

func (e editor) createIndex(stmt *ast.CreateIndex) error {
	o, err := e.define(stmt)
	if o != nil {
		e.block.indexes = append(e.block.indexes, o.ID)
	}
	return err
}

func (e editor) createSchema(stmt *ast.CreateSchema) error {
	owner, err := e.namedRole(cmp.Or(stmt.Owner, ast.RoleName{Current: true}))
	if err != nil {
		return err
	}
	o := &catalog.Object{Kind: catalog.Schema, Name: cmp.Or(stmt.Name.Name, owner.Name), Owner: owner.ID}
	if err := cmp.Or(e.Catalog.Require(e.role(), e.Catalog.Get(catalog.DatabaseID), catalog.Create), e.requireMember(owner), checkName(o)); err != nil {
		return err
	}
	_, err = e.add(stmt.Create, o)
	return err
}

// checkName keeps some names of schemas and roles for the system.
func checkName(o *catalog.Object) error {
	reserved := strings.HasPrefix(o.Name, "pg_")
	if o.Kind == catalog.Role {
		reserved = reserved || o.Name == "public" || o.Name == "none"
	} else if o.Kind != catalog.Schema {
		return nil
	}
	if reserved {
		return sqlerr.New(sqlerr.ReservedName, "%s name %q is reserved", o.Kind, o.Name)
	}
	return nil
}
