package pgcatalog

import (
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// inquiry answers whether a role has any privilege in the last argument on the object that begins at argument i.
type inquiry func(c *call, role plan.ID, i int) (bool, error)

func init() {
	for _, object := range nameOrOID {
		inquire("has_table_privilege", onObject((*call).table, catalog.Table.Privileges()), object)
		inquire("has_any_column_privilege", onObject((*call).table, columnPrivileges), object)
		inquire("has_column_privilege", onObject((*call).tableWithColumn, columnPrivileges), object, types.Text)
		inquire("has_column_privilege", onObject((*call).tableWithColumn, columnPrivileges), object, types.Int2)
		inquire("has_schema_privilege", onObject((*call).schema, catalog.Schema.Privileges()), object)
		inquire("has_database_privilege", onObject((*call).database, catalog.Database.Privileges()), object)
		inquire("has_function_privilege", onRoutine, object)
		inquire("has_type_privilege", openToAll("usage", (*scope).findType, (*scope).spellType), object)
		inquire("has_sequence_privilege", onSequence, object)
		inquire("pg_has_role", hasRole, object)
	}
}

// inquire registers a function for the current role, and for one given by name or OID.
func inquire(name string, f inquiry, object ...types.Kind) {
	params := slices.Concat(object, kinds{types.Text})
	asBool.define(name, params, func(c *call) (bool, error) { return f(c, c.Viewpoint.Role, 0) })
	for _, role := range nameOrOID {
		asBool.define(name, slices.Concat(kinds{role}, params), func(c *call) (bool, error) {
			if c.isOID(0) {
				if o := c.kindByOID(catalog.Role, c.oid(0)); o != nil {
					return f(c, o.ID, 1)
				}
			} else if c.text(0) != "public" {
				o, err := c.roleNamed(c.text(0))
				if err != nil {
					return false, err
				}
				return f(c, o.ID, 1)
			}
			return f(c, catalog.Everyone, 1)
		})
	}
}

// anyPrivilege reports whether holds is true of an item in the list that is the last argument.
// holds gets its name in lower case, and whether the right to pass it on is asked for.
func (c *call) anyPrivilege(holds func(name string, grantable bool) (held, known bool)) (bool, error) {
	found := false
	for item := range strings.SplitSeq(c.text(len(c.args)-1), ",") {
		item = strings.TrimSpace(item)
		name, grantable := strings.CutSuffix(strings.ToLower(item), " with grant option")
		name, admin := strings.CutSuffix(name, " with admin option")
		held, known := holds(name, grantable || admin)
		if !known {
			return false, sqlerr.Invalid(`unrecognized privilege type: "%s"`, item)
		}
		found = found || held
	}
	return found, nil
}

func onObject(find func(*call, int) (*catalog.Object, error), valid catalog.Privilege) inquiry {
	return func(c *call, role plan.ID, i int) (bool, error) {
		o, err := find(c, i)
		if err != nil {
			return false, err
		}
		held, mayGrant := c.Held(role, o)
		return c.anyPrivilege(func(name string, grantable bool) (bool, bool) {
			p, _ := catalog.PrivilegeByName(name)
			return pick(grantable, mayGrant, held)&p != 0, valid&p != 0
		})
	}
}

// openToAll is for the objects that everyone may use, and that belong to the system.
func openToAll(privilege string, find func(*scope, string) (uint32, error), spell func(*scope, uint32) string) inquiry {
	return func(c *call, role plan.ID, i int) (bool, error) {
		if !c.isOID(i) {
			if _, err := find(c.scope, c.text(i)); err != nil {
				return false, err
			}
		} else if spell(c.scope, c.oid(i)) == "" {
			return false, errNull
		}
		return c.anyPrivilege(func(name string, grantable bool) (bool, bool) {
			return !grantable || c.IsSuperuser(role), name == privilege
		})
	}
}

func onSequence(c *call, _ plan.ID, i int) (bool, error) {
	o, err := c.relation(i)
	if err != nil {
		return false, err
	}
	return false, sqlerr.New(sqlerr.WrongObjectType, `"%s" is not a sequence`, o.Name)
}

func hasRole(c *call, role plan.ID, i int) (bool, error) {
	group, err := c.global(i, catalog.Role, (*scope).roleNamed)
	if err != nil {
		return false, err
	}
	return c.anyPrivilege(func(name string, grantable bool) (bool, bool) {
		held := !grantable && pick(name == "member", c.IsMember, c.ActsAs)(role, group.ID)
		return held || c.IsSuperuser(role), name == "member" || name == "usage"
	})
}

func (c *call) schema(i int) (*catalog.Object, error) {
	return c.global(i, catalog.Schema, (*scope).schemaNamed)
}

func (c *call) database(i int) (*catalog.Object, error) {
	return c.global(i, catalog.Database, (*scope).databaseNamed)
}

// table is relation, except that an index stands for what it is on.
func (c *call) table(i int) (*catalog.Object, error) {
	o, err := c.relation(i)
	if err == nil && o.Kind == catalog.Index {
		o = c.Get(o.On)
	}
	return o, err
}

// tableWithColumn also demands that the next argument is the name or number of a column.
func (c *call) tableWithColumn(i int) (*catalog.Object, error) {
	o, err := c.table(i)
	switch {
	case err != nil:
		return nil, err
	case c.args[i+1].Type.Kind == types.Text:
		return o, requireColumn(o, c.text(i+1))
	}
	return o, pick(c.int(i+1) < 1 || c.int(i+1) > int64(len(o.Visible())), errNull, nil)
}

func requireColumn(o *catalog.Object, name string) error {
	if slices.ContainsFunc(o.Visible(), func(f types.Field) bool { return f.Name == name }) {
		return nil
	}
	return sqlerr.New(sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, o.Name)
}

// findSignature finds a function that is written as in abs(integer).
func (s *scope) findSignature(text string) (uint32, error) {
	name, list, _ := strings.Cut(text, "(")
	list, closed := strings.CutSuffix(strings.TrimSpace(list), ")")
	if !closed {
		return 0, sqlerr.New(sqlerr.InvalidText, "expected a function's name and its arguments in parentheses")
	}
	var args []*pgType
	for _, typeName := range strings.FieldsFunc(strings.TrimSpace(list), func(r rune) bool { return r == ',' }) {
		oid, err := s.findType(typeName)
		if err != nil {
			return 0, err
		}
		args = append(args, typesByOID[oid])
	}
	found, err := s.routinesNamed(name)
	if err != nil {
		return 0, err
	}
	for _, r := range found {
		if slices.Equal(r.args, args) {
			return r.oid, nil
		}
	}
	return 0, sqlerr.New(sqlerr.UndefinedFunction, `function "%s" does not exist`, text)
}
