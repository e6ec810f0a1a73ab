package pgcatalog

import (
	"regexp"
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/column"
	"github.com/headwater-sql/headwater/sql/sqlerr"
	"github.com/headwater-sql/headwater/sql/types"
	"github.com/headwater-sql/headwater/udf"
)

// privilegeLetters has the letter of each catalog.Privilege, in the order of their bits.
const privilegeLetters = "arwdDxtUCTcX"

// eachPrivilege splits a set.
func eachPrivilege(set catalog.Privilege) []catalog.Privilege {
	var each []catalog.Privilege
	for ; set != 0; set &= set - 1 {
		each = append(each, set&-set)
	}
	return each
}

func (s *scope) ownerOf(o *catalog.Object) plan.ID {
	if o.Kind == catalog.Index {
		return s.Get(o.On).Owner
	}
	return o.Owner
}

func ownerGrant(owner plan.ID, kind catalog.Kind) catalog.Grant {
	return catalog.Grant{To: owner, By: owner, Privileges: kind.Privileges()}
}

// initialGrants returns what PostgreSQL means by an ACL that is NULL.
func initialGrants(owner plan.ID, kind catalog.Kind) []catalog.Grant {
	if kind == catalog.Database {
		return []catalog.Grant{{To: catalog.Everyone, By: owner, Privileges: catalog.Connect | catalog.Temporary}, ownerGrant(owner, kind)}
	}
	if kind.Privileges() == catalog.Execute {
		return []catalog.Grant{{To: catalog.Everyone, By: owner, Privileges: catalog.Execute}, ownerGrant(owner, kind)}
	}
	return []catalog.Grant{ownerGrant(owner, kind)}
}

// grantsOn returns an object's grants together with what its owner holds without any.
func grantsOn(o *catalog.Object) []catalog.Grant {
	grants := filtered(o.Grants, func(g catalog.Grant) bool { return g.To != o.Owner || g.By != o.Owner })
	at := pick((o.Kind == catalog.Database || o.Routine != nil) && len(grants) > 0 && grants[0].To == catalog.Everyone, 1, 0)
	return slices.Insert(grants, at, ownerGrant(o.Owner, o.Kind))
}

// acl returns an object's access control list, which is nil while nothing is granted or revoked.
func (s *scope) acl(o *catalog.Object) []string {
	if grants := grantsOn(o); !slices.Equal(grants, initialGrants(o.Owner, o.Kind)) {
		return mapped(grants, s.aclItem)
	}
	return nil
}

var plainRoleName = regexp.MustCompile(`^\w*$`)

// aclItem spells a grant as in ann=r*w/bob.
func (s *scope) aclItem(g catalog.Grant) string {
	role := func(id plan.ID) string {
		name := s.nameOf(id)
		return pick(plainRoleName.MatchString(name), name, `"`+strings.ReplaceAll(name, `"`, `""`)+`"`)
	}
	var letters []byte
	for bit := range len(privilegeLetters) {
		if g.Privileges>>bit&1 != 0 {
			letters = append(letters, privilegeLetters[bit])
		}
		if g.Grantable>>bit&1 != 0 {
			letters = append(letters, '*')
		}
	}
	return role(g.To) + "=" + string(letters) + "/" + role(g.By)
}

var aclItemSyntax = regexp.MustCompile(`^(\w*|"(?:[^"]|"")*")=((?:[` + privilegeLetters + `]\*?)*)/(\w+|"(?:[^"]|"")+")$`)

// parseACLItem reverses aclItem.
func (s *scope) parseACLItem(text string) (g catalog.Grant, err error) {
	parts := aclItemSyntax.FindStringSubmatch(text)
	if parts == nil {
		return g, sqlerr.New(sqlerr.InvalidText, "invalid input syntax for type aclitem: %q", text)
	}
	for i, id := range []*plan.ID{&g.To, &g.By} {
		name := parts[1+2*i]
		if strings.HasPrefix(name, `"`) {
			name = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		}
		if name != "" {
			role, err := s.roleNamed(name)
			if err != nil {
				return g, err
			}
			*id = role.ID
		}
	}
	var last catalog.Privilege
	for _, letter := range parts[2] {
		if letter == '*' {
			g.Grantable |= last
		} else {
			last = 1 << strings.IndexRune(privilegeLetters, letter)
			g.Privileges |= last
		}
	}
	return g, nil
}

func init() {
	result[[]string]{types.ACLItem.Array(), putTexts}.define("acldefault", kinds{types.Char, types.OID}, defaultACL)
	defineRows("aclexplode", kinds{types.ACLItem.Array()}, "grantor oid, grantee oid, privilege_type text, is_grantable bool", explodeACL)
}

func defaultACL(c *call) ([]string, error) {
	kind, ok := map[string]catalog.Kind{"r": catalog.Table, "n": catalog.Schema, "d": catalog.Database, "f": catalog.Function}[c.text(0)]
	switch {
	case !ok && oneOf(c.text(0), "c s f l L p t F S T"):
		return nil, nil // nothing can be granted on the other kinds
	case !ok:
		return nil, sqlerr.Invalid("unrecognized objtype abbreviation: %s", c.text(0))
	}
	owner := c.kindByOID(catalog.Role, c.oid(1))
	if owner == nil {
		return nil, sqlerr.New(sqlerr.UndefinedObject, "role with OID %d does not exist", c.oid(1))
	}
	return mapped(initialGrants(owner.ID, kind), c.aclItem), nil
}

func explodeACL(call *udf.Call, args []*column.Vector, row int, out []*column.Vector, added func() bool) error {
	s, err := newScope(call.Context, "aclexplode")
	if err != nil {
		return err
	}
	items, err := elementsOf(args[0], row)
	if err != nil {
		return err
	}
	grants := make([]catalog.Grant, items.Len())
	for i := range grants {
		if grants[i], err = s.parseACLItem(string(items.Bytes(i))); err != nil {
			return err
		}
	}
	for _, g := range grants {
		for _, p := range eachPrivilege(g.Privileges) {
			out[0].AppendInt(int64(oidOfID(g.By)))
			out[1].AppendInt(int64(oidOfID(g.To)))
			out[2].AppendString(strings.ToUpper(p.String()))
			out[3].AppendBool(g.Grantable&p != 0)
			if !added() {
				return nil
			}
		}
	}
	return nil
}
