package engine

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/scram"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
)

// namedRole returns the role that a statement names, which must not be PUBLIC.
func (s *sqlSession) namedRole(name ast.RoleName) (*catalog.Object, error) {
	c := s.catalog()
	o := c.Role(name.Name)
	switch {
	case name.Current:
		o, name.Name = c.Get(s.role()), "current_user"
	case name.Session:
		o, name.Name = c.Get(s.settings.sessionRole), "session_user"
	case name.Public:
		o, name.Name = nil, "public"
	}
	if o == nil {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", name.Name).At(name.Position())
	}
	return o, nil
}

func (s *sqlSession) namedRoles(names []ast.RoleName) (roles []*catalog.Object, err error) {
	for _, name := range names {
		o, err := s.namedRole(name)
		if err != nil {
			return nil, err
		}
		roles = append(roles, o)
	}
	return roles, nil
}

func denied(format string, args ...any) error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, format, args...)
}

// requireMember demands that the session could become a role.
func (s *sqlSession) requireMember(role *catalog.Object) error {
	if c := s.catalog(); !c.IsSuperuser(s.role()) && !c.IsMember(s.role(), role.ID) {
		return denied("must be member of role %q", role.Name)
	}
	return nil
}

// requireRoleAdmin demands that the session may create, change, drop or grant a role. CREATEROLE
// does not reach a role that leads to a superuser or to the system's roles, or it would lead there too.
func (s *sqlSession) requireRoleAdmin(role *catalog.Object) error {
	c := s.catalog()
	switch self := c.Get(s.role()); {
	case c.IsSuperuser(s.role()):
		return nil
	case self == nil || !self.Attributes.CreateRole:
		return denied("permission denied to manage role %q", role.Name)
	case role.Attributes.Superuser || c.IsMember(role.ID, catalog.MonitorID) || slices.ContainsFunc(c.Objects(), func(o *catalog.Object) bool {
		return c.IsSuperuser(o.ID) && c.IsMember(role.ID, o.ID)
	}):
		return denied("must be superuser to manage the privileged role %q", role.Name)
	}
	return nil
}

// amendRole changes a copy of a role's attributes.
func (e editor) amendRole(role *catalog.Object, change func(*catalog.Attributes)) error {
	if role.IsSystem() {
		return e.Catalog.RequireOwner(e.role(), role)
	}
	return e.amend(role, func(next *catalog.Object) {
		a := *next.Attributes
		a.MemberOf, a.Settings, a.Defaults = slices.Clone(a.MemberOf), maps.Clone(a.Settings), slices.Clone(a.Defaults)
		change(&a)
		next.Attributes = &a
	})
}

// withOptions returns a role as some options leave it.
func (e editor) withOptions(role *catalog.Object, given ast.RoleOptions) (*catalog.Object, error) {
	next, a := *role, *role.Attributes
	next.Attributes = &a
	a.Login, a.Superuser, a.Inherit = *cmp.Or(given.Login, &a.Login), *cmp.Or(given.Superuser, &a.Superuser), *cmp.Or(given.Inherit, &a.Inherit)
	a.CreateRole, a.CreateDatabase = *cmp.Or(given.CreateRole, &a.CreateRole), *cmp.Or(given.CreateDatabase, &a.CreateDatabase)
	if a.ConnectionLimit = *cmp.Or(given.ConnectionLimit, &a.ConnectionLimit); a.ConnectionLimit < -1 {
		return nil, sqlerr.Invalid("invalid connection limit: %d", a.ConnectionLimit)
	}
	if given.ValidUntil != nil {
		until := column.NewVector(types.Timestamptz.Type())
		if err := until.AppendText([]byte(*given.ValidUntil), e.settings.zone); err != nil {
			return nil, err
		}
		const earliest, latest = 0, 253402300799e6 // the years that JSON can hold
		if a.ValidUntil = time.UnixMicro(max(until.Ints[0], earliest)).UTC(); until.Ints[0] > latest {
			a.ValidUntil = time.Time{}
		}
	}
	if given.Password == nil {
		return &next, nil
	}
	switch a.Password = *given.Password; {
	case md5Password.MatchString(a.Password):
		return nil, sqlerr.Unsupported("an MD5 password", "Give the password itself, or its SCRAM-SHA-256 verifier.")
	case a.Password != "" && !scram.IsVerifier(a.Password):
		a.Password = scram.NewVerifier(a.Password)
	}
	return &next, nil
}

var md5Password = regexp.MustCompile(`^md5[0-9a-f]{32}$`)

func (e editor) createRole(stmt *ast.CreateRole) error {
	blank := &catalog.Object{Kind: catalog.Role, Name: stmt.Name.Name, Attributes: &catalog.Attributes{Inherit: true, ConnectionLimit: -1}}
	role, err := e.withOptions(blank, stmt.RoleOptions)
	if err != nil {
		return err
	}
	if err := cmp.Or(e.requireRoleAdmin(role), checkName(role)); err != nil {
		return err
	}
	if err := e.Create(role); err != nil {
		return err
	}
	self := []ast.RoleName{{Name: role.Name}}
	if err := e.grantRoles(&ast.GrantRole{Roles: stmt.In, Members: self}); err != nil {
		return err
	}
	return e.grantRoles(&ast.GrantRole{Roles: self, Members: stmt.Members})
}

func (e editor) alterRole(stmt *ast.AlterRole) error {
	role, err := e.namedRole(stmt.Role)
	if err != nil {
		return err
	}
	next, err := e.withOptions(role, stmt.RoleOptions)
	if err != nil {
		return err
	}
	if ownPassword := role.ID == e.role() && stmt.RoleOptions == (ast.RoleOptions{Password: stmt.Password}); !ownPassword || role.IsSystem() {
		if err := cmp.Or(e.requireControl(role), e.requireRoleAdmin(next)); err != nil {
			return err
		}
	}
	if role.ID == catalog.RootID {
		if a := next.Attributes; !a.Superuser || !a.Login || !a.ValidUntil.IsZero() {
			return denied("role %q must remain a superuser that can log in", role.Name)
		}
		if stmt.Password != nil && e.rootVerifier != "" {
			e.warn(sqlerr.New(sqlerr.Warning, "the password of %s is that of --password-file for as long as the server is given that flag", Name))
		}
	}
	return e.Alter(next)
}

func (e editor) alterRoleSettings(stmt *ast.AlterRoleSet) error {
	role, err := e.namedRole(stmt.Role)
	if err != nil {
		return err
	}
	if role.ID != e.role() {
		if err := e.requireControl(role); err != nil {
			return err
		}
	}
	var change ast.Setting
	removed := true
	switch inner := stmt.Change.(type) {
	case *ast.Set:
		change, removed = inner.Settings[0], inner.Default
	case *ast.Reset:
		if change.Name = inner.Name; inner.Name == "" {
			return e.amendRole(role, func(a *catalog.Attributes) { a.Settings = nil })
		}
	}
	known, err := findSetting(change.Name)
	if err != nil {
		return err
	}
	if removed {
		return e.amendRole(role, func(a *catalog.Attributes) { delete(a.Settings, known.name) })
	}
	if _, err := known.accept(change.Value); err != nil {
		return err
	}
	return e.amendRole(role, func(a *catalog.Attributes) {
		if a.Settings == nil {
			a.Settings = map[string]string{}
		}
		a.Settings[known.name] = change.Value
	})
}

func (e editor) grantRoles(stmt *ast.GrantRole) error {
	groups, err := e.namedRoles(stmt.Roles)
	if err != nil {
		return err
	}
	members, err := e.namedRoles(stmt.Members)
	if err != nil {
		return err
	}
	for _, group := range groups {
		for _, member := range members {
			if err := e.requireRoleAdmin(group); err != nil {
				return err
			}
			if err := e.setMembership(member, group, !stmt.Revoke); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e editor) setMembership(member, group *catalog.Object, wanted bool) error {
	switch is := slices.Contains(e.Catalog.Get(member.ID).Attributes.MemberOf, group.ID); {
	case is && wanted:
		e.notice("role %q is already a member of role %q", member.Name, group.Name)
		return nil
	case !is && !wanted:
		e.warn(sqlerr.New(sqlerr.Warning, "role %q is not a member of role %q", member.Name, group.Name))
		return nil
	case wanted && e.Catalog.IsMember(group.ID, member.ID):
		return sqlerr.New(sqlerr.InvalidGrantOperation, "role %q is a member of role %q", group.Name, member.Name)
	}
	return e.amendRole(member, func(a *catalog.Attributes) {
		if a.MemberOf = slices.DeleteFunc(a.MemberOf, func(id plan.ID) bool { return id == group.ID }); wanted {
			a.MemberOf = append(a.MemberOf, group.ID)
		}
	})
}

// retireRole readies a role for being dropped.
func (e editor) retireRole(role *catalog.Object) error {
	if role.ID == e.role() || role.ID == e.settings.sessionRole || role.ID == catalog.RootID {
		return sqlerr.New(sqlerr.ObjectInUse, "role %q cannot be dropped because it is the current or the first user", role.Name)
	}
	var obstacles []string
	for _, o := range e.Catalog.Objects() {
		switch {
		case o.ID == role.ID || o.Kind == catalog.Index || o.Transient:
		case o.Owner == role.ID:
			obstacles = append(obstacles, fmt.Sprintf("owner of %s %s", o.Kind, e.Catalog.Label(o)))
		case slices.Contains(o.Roles(), role.ID):
			obstacles = append(obstacles, fmt.Sprintf("privileges for %s %s", o.Kind, e.Catalog.Label(o)))
		}
		if o.Kind == catalog.Role && slices.Contains(o.Attributes.MemberOf, role.ID) {
			if err := e.setMembership(o, role, false); err != nil {
				return err
			}
		}
	}
	if len(obstacles) > 0 {
		return sqlerr.New(sqlerr.DependentObjectsExist, "role %q cannot be dropped because some objects depend on it", role.Name).
			WithDetail("%s", strings.Join(obstacles, "\n")).WithHint("REASSIGN OWNED and DROP OWNED clear the way.")
	}
	return nil
}
