package engine

import (
	"cmp"
	"context"

	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/session"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// change applies a change to the settings, so that a rollback undoes it. If local is set, so does a commit.
func (s *sqlSession) change(local bool, apply func() error) error {
	b, was := &s.block, s.settings
	b.before, b.lasting = cmp.Or(b.before, was), cmp.Or(b.lasting, was)
	if err := apply(); err != nil || local {
		return err
	}
	now := s.settings
	defer func() { s.settings = now }()
	if b.lasting != was {
		s.settings = b.lasting
		if err := apply(); err != nil {
			return err
		}
	}
	b.lasting = s.settings
	return nil
}

func (s *sqlSession) set(stmt *ast.Set) (*session.Result, error) {
	switch {
	case s.block.explicit:
	case isTransactionMode(stmt.Settings[0].Name):
		s.warn(sqlerr.From(s.requireBlock("SET TRANSACTION")))
	case stmt.Local:
		s.warn(sqlerr.From(s.requireBlock("SET LOCAL")))
	}
	for _, each := range stmt.Settings {
		if each.Name == "hw_max_age" {
			s.glance.Store(nil)
		}
		apply := func() error { return s.assign(each.Name, each.Value) }
		if stmt.Default {
			apply = func() error { return s.restore(each.Name) }
		}
		if err := s.change(stmt.Local || isTransactionMode(each.Name), apply); err != nil {
			return nil, err
		}
	}
	return done("SET"), nil
}

// checkMode keeps the isolation level as it was when the snapshot was taken, and a
// transaction that has read as read-only from beginning to write.
func (s *sqlSession) checkMode(name string, next *settings) error {
	switch {
	case name == transactionIsolation && len(s.block.savepoints) > 0 && next.serializable != s.settings.serializable:
		return sqlerr.New(sqlerr.ActiveTransaction, "SET TRANSACTION ISOLATION LEVEL must not be called in a subtransaction")
	case s.block.txn == nil:
	case name == transactionIsolation && next.value(settingsByName[name]) != s.settings.value(settingsByName[name]):
		return sqlerr.New(sqlerr.ActiveTransaction, "SET TRANSACTION ISOLATION LEVEL must be called before any query")
	case name == transactionReadOnly && s.settings.readOnly && !next.readOnly:
		return sqlerr.New(sqlerr.ActiveTransaction, "transaction read-write mode must be set before any query")
	}
	return nil
}

// restore gives a setting the value with which the session began.
func (s *sqlSession) restore(name string) error {
	known, err := findSetting(name)
	if err != nil {
		return err
	}
	if known.name == queryMemory {
		s.settings, err = s.settings.with(map[string]string{queryMemory: s.initial.values[queryMemory]})
		return err
	}
	return s.assign(name, s.initial.value(known))
}

func (s *sqlSession) reset(stmt *ast.Reset) (*session.Result, error) {
	return done("RESET"), s.change(isTransactionMode(stmt.Name), func() error {
		if stmt.Name != "" {
			return s.restore(stmt.Name)
		}
		changes := map[string]string{}
		for name, value := range s.settings.values {
			if initial := s.initial.values[name]; initial != value && !isTransactionMode(name) && name != roleSetting && name != sessionAuthorization && name != "is_superuser" {
				changes[name] = initial
			}
		}
		next, err := s.settings.with(changes)
		if err == nil {
			s.settings = next
		}
		return err
	})
}

func (s *sqlSession) show(stmt *ast.Show) (*session.Result, error) {
	if stmt.Name == "all" {
		rows := newRows(textFields("name", "setting", "description"))
		for _, known := range knownSettings {
			rows.add(text(known.name), text(known.form.spell(s.settings.value(known))), text(known.description))
		}
		return rows.result("SHOW"), nil
	}
	name, value, err := s.settings.show(stmt.Name)
	if err != nil {
		return nil, err
	}
	rows := newRows(textFields(name))
	rows.add(text(value))
	return rows.result("SHOW"), nil
}

func (s *sqlSession) discard(ctx context.Context, stmt *ast.Discard) (*session.Result, error) {
	result := done("DISCARD " + string(stmt.What))
	switch stmt.What {
	case ast.DiscardAll:
		if err := s.standAlone(ctx, result.Tag); err != nil {
			return nil, err
		}
		s.closeCursors(func(*cursor) bool { return true })
		clear(s.kept)
		s.settings = s.initial
		fallthrough
	case ast.DiscardTemporary:
		return result, s.dropTemporary(ctx)
	case ast.DiscardPlans:
		s.cache = queryCache{}
	}
	return result, nil
}
