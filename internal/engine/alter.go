package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// find returns the object of a kind that a statement names, or nil if IF EXISTS passes it over.
func (s *sqlSession) find(kind ast.ObjectKind, name ast.Name, ifExists, lenient bool) (*catalog.Object, error) {
	o, err := s.planner(nil).Named(catalog.Kind(kind), name)
	switch {
	case err != nil && ifExists && !sqlerr.Is(err, sqlerr.InsufficientPrivilege):
		s.notice("%v, skipping", err)
		return nil, nil
	case err != nil:
		return nil, err
	case !isKind(o, kind, lenient) && !o.IsSystem():
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not %s", o.Name, withArticle(string(kind))).
			WithHint("It is %s.", withArticle(string(o.Kind))).At(name.Position())
	}
	return o, nil
}

func withArticle(kind string) string {
	if kind == string(catalog.Index) || kind == string(catalog.Aggregate) {
		return "an " + kind
	}
	return "a " + kind
}

// owned is find for a statement that changes the object.
func (s *sqlSession) owned(kind ast.ObjectKind, name ast.Name, ifExists bool) (*catalog.Object, error) {
	o, err := s.find(kind, name, ifExists, true)
	if o == nil {
		return nil, err
	}
	if err := s.requireControl(o); err != nil {
		return nil, err
	}
	return o, nil
}

// requireControl demands that the session may change or drop an object.
func (s *sqlSession) requireControl(o *catalog.Object) error {
	if o.Kind == catalog.Role && !o.IsSystem() {
		return s.requireRoleAdmin(o)
	}
	return s.catalog().RequireOwner(s.role(), o)
}

// amend changes a copy of an object. The slices and maps in it are still the original's.
func (e editor) amend(o *catalog.Object, change func(next *catalog.Object)) error {
	next := *e.Catalog.Get(o.ID)
	change(&next)
	return e.Alter(&next)
}

// amendWithIndexes is amend for what indexes share with their relation.
func (e editor) amendWithIndexes(o *catalog.Object, change func(next *catalog.Object)) error {
	if o.Kind == catalog.Index {
		return sqlerr.New(sqlerr.WrongObjectType, "index %q has the schema and owner of its relation", o.Name)
	}
	for _, each := range append(e.Catalog.Indexes(o.ID), o) {
		if err := e.amend(each, change); err != nil {
			return err
		}
	}
	return nil
}

func (e editor) rename(stmt *ast.Rename) error {
	o, err := e.owned(stmt.Kind, stmt.Name, stmt.IfExists)
	if o == nil {
		return err
	}
	switch {
	case stmt.Column.Name == "" && stmt.To == o.Name:
		return o.Duplicate()
	case o.ID == catalog.RootID || o.ID == catalog.DatabaseID:
		return sqlerr.Unsupported("renaming "+string(o.Kind)+" "+o.Name, "Clients and flags know it by that name.")
	}
	next, err := e.planner(nil).Rename(o, stmt)
	if err != nil {
		return err
	}
	if err := checkName(next); err != nil {
		return err
	}
	return e.Alter(next)
}

func (e editor) setSchema(stmt *ast.SetSchema) error {
	o, err := e.owned(stmt.Kind, stmt.Name, stmt.IfExists)
	if o == nil {
		return err
	}
	home, err := e.planner(nil).Home(ast.Name{Schema: stmt.To})
	if err != nil {
		return err
	}
	if o.Session != 0 || home == catalog.TempID {
		return sqlerr.Unsupported("moving an object into or out of the temporary schema", "Copy it with CREATE TABLE AS.")
	}
	return e.amendWithIndexes(o, func(next *catalog.Object) { next.Schema = home })
}

func (e editor) setOptions(stmt *ast.SetOptions) error {
	o, err := e.owned(stmt.Kind, stmt.Name, stmt.IfExists)
	if o == nil {
		return err
	}
	next, err := planner.SetOptions(o, stmt)
	if err == nil && next.SharedInterval() != o.SharedInterval() {
		err = e.mayPin(next)
	}
	for i := 1; i < len(o.Parts()) && err == nil; i++ {
		err = e.amend(e.Catalog.Get(o.Parts()[i]), next.TuneFeed)
	}
	if err != nil {
		return err
	}
	return e.Alter(next)
}

func (e editor) comment(stmt *ast.Comment) error {
	o, err := e.owned(cmp.Or(stmt.Kind, ast.TableObject), stmt.Name, false)
	if err != nil {
		return err
	}
	at := 0
	if stmt.Column != "" {
		if at = 1 + slices.IndexFunc(o.Visible(), func(f types.Field) bool { return f.Name == stmt.Column }); at == 0 {
			return sqlerr.New(sqlerr.UndefinedColumn, "column %q of relation %q does not exist", stmt.Column, o.Name)
		}
	}
	return e.amend(o, func(next *catalog.Object) {
		next.Comments = map[int]string{}
		maps.Copy(next.Comments, o.Comments)
		if next.Comments[at] = stmt.Text; stmt.Text == "" {
			delete(next.Comments, at)
		}
	})
}

func (e editor) alterSecret(stmt *ast.AlterSecret) error {
	o, err := e.owned(ast.SecretObject, stmt.Name, false)
	if err != nil {
		return err
	}
	if err := requireNotKey(e.Catalog, o); err != nil {
		return err
	}
	return e.amend(o, func(next *catalog.Object) { next.Value = stmt.Value })
}

// addColumns rewrites the stored rows at once, and so cannot be rolled back.
func (s *sqlSession) addColumns(ctx context.Context, stmt *ast.AddColumns) error {
	const command = "ADD COLUMN"
	if err := cmp.Or(s.requireWritable(command), s.standAlone(ctx, command)); err != nil {
		return err
	}
	o, err := s.find(stmt.Kind, stmt.Name, stmt.IfExists, false)
	if o == nil {
		return err
	}
	if err := s.requireControl(o); err != nil {
		return err
	}
	next, skipped, err := s.planner(nil).AddColumns(o, stmt.Columns)
	for _, name := range skipped {
		s.notice("column %q of relation %q already exists, skipping", name, o.Name)
	}
	if err != nil || len(skipped) == len(stmt.Columns) {
		return err
	}
	return s.runtime.Widen(ctx, o, next)
}

func (s *sqlSession) pause(ctx context.Context, stmt *ast.PauseSource) error {
	const command = "ALTER SOURCE"
	if err := cmp.Or(s.requireWritable(command), s.standAlone(ctx, command)); err != nil {
		return err
	}
	o, err := s.owned(ast.SourceObject, stmt.Name, false)
	if err != nil {
		return err
	}
	given := options.NewReader(stmt.Options)
	skip := stmt.Resume && given.Bool("skip", false)
	switch {
	case given.Err() != nil:
		return given.Err()
	case o.Nodes != nil:
		return sqlerr.Unsupported("pausing or resuming a source that edge nodes read", "Stop or restart the nodes.")
	case stmt.Resume:
		return s.runtime.Resume(ctx, o.ID, skip)
	}
	return s.runtime.Pause(ctx, o.ID)
}
