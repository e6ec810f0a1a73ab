// Package catalog says what exists: schemas, roles and the objects in them, and who
// may use each. It is not offered as a Go API.
package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/planner/plan"
)

// Catalog is the objects at one moment. It never changes; With and Without make
// new ones. The zero value has only the system's own objects.
type Catalog struct {
	byID   map[plan.ID]*Object
	byName map[Address]*Object
	// routines has the overloads of each name in all schemas, oldest first.
	routines map[string][]*Object
}

// Address is what no two objects share.
type Address struct {
	// Space is Schema, Role, Database, Secret, Engine or Function for objects of those kinds. It is Table for
	// all the rest, which share their names as relations do in PostgreSQL.
	Space  Kind
	Schema plan.ID
	// Session is set in the temporary schema, of which each session has its own.
	Session uint32
	Name    string
	// Signature tells the overloads of a routine apart.
	Signature string
}

// Address returns where the object is found by name.
func (o *Object) Address() Address {
	a := Address{Space: o.Kind, Schema: o.Schema, Session: o.Session, Name: o.Name}
	if o.IsRelation() {
		a.Space = Table
	} else if o.Routine != nil {
		a.Space, a.Signature = Function, o.signature()
	}
	return a
}

// With returns a catalog that also has the given objects, in place of any with their IDs.
func (c *Catalog) With(objects ...*Object) *Catalog {
	return build(append(slices.Collect(maps.Values(c.byID)), objects...))
}

// Without returns a catalog that lacks some objects.
func (c *Catalog) Without(ids ...plan.ID) *Catalog {
	kept := maps.Clone(c.byID)
	for _, id := range ids {
		delete(kept, id)
	}
	return build(slices.Collect(maps.Values(kept)))
}

func build(objects []*Object) *Catalog {
	c := &Catalog{byID: make(map[plan.ID]*Object, len(objects)), byName: make(map[Address]*Object, len(objects)), routines: map[string][]*Object{}}
	for _, o := range objects {
		c.byID[o.ID] = o
	}
	for _, o := range c.byID {
		if o.Named() {
			c.byName[o.Address()] = o
		}
		if o.Routine != nil {
			c.routines[o.Name] = append(c.routines[o.Name], o)
			slices.SortFunc(c.routines[o.Name], byID)
		}
	}
	return c
}

// Get returns the object with an ID, or nil.
func (c *Catalog) Get(id plan.ID) *Object {
	if o := c.byID[id]; o != nil {
		return o
	}
	return system.byID[id]
}

// At returns the object at an address, or nil.
func (c *Catalog) At(a Address) *Object {
	if o := c.byName[a]; o != nil {
		return o
	}
	return system.byName[a]
}

// Schema returns the schema with a name, or nil.
func (c *Catalog) Schema(name string) *Object { return c.At(Address{Space: Schema, Name: name}) }

// Role returns the role with a name, or nil.
func (c *Catalog) Role(name string) *Object { return c.At(Address{Space: Role, Name: name}) }

// SchemaName returns the name of the schema that o lies in, or "" if that is gone.
func (c *Catalog) SchemaName(o *Object) string {
	if schema := c.Get(o.Schema); schema != nil {
		return schema.Name
	}
	return ""
}

// Label returns an object's name, after its schema's unless that is public. It is how the
// relations of schema hw name it.
func (c *Catalog) Label(o *Object) string {
	if o.Part {
		return c.labelOfPart(o)
	}
	if schema := c.Get(o.Schema); schema != nil && schema.Name != PublicSchema {
		return schema.Name + "." + o.Name + o.signature()
	}
	return o.Name + o.signature()
}

// labelOfPart follows that of the part's view, which has a schema and may have been renamed.
func (c *Catalog) labelOfPart(part *Object) string {
	for _, o := range c.byID {
		if slices.Contains(o.Parts(), part.ID) {
			return c.Label(o) + part.Name[strings.LastIndex(part.Name, " ("):]
		}
	}
	return part.Name
}

// Objects returns all but the system's own objects, each after those that it depends on.
func (c *Catalog) Objects() []*Object {
	ordered, placed := make([]*Object, 0, len(c.byID)), map[plan.ID]bool{}
	var place func(ids []plan.ID)
	place = func(ids []plan.ID) {
		for _, id := range ids {
			if o := c.byID[id]; o != nil && !placed[id] {
				placed[id] = true
				place(append(o.Dependencies(), o.Schema))
				ordered = append(ordered, o)
			}
		}
	}
	place(slices.Sorted(maps.Keys(c.byID)))
	return ordered
}

// Indexes returns the indexes on a relation, oldest first.
func (c *Catalog) Indexes(on plan.ID) []*Object {
	var indexes []*Object
	for _, o := range c.byID {
		if o.Kind == Index && o.On == on {
			indexes = append(indexes, o)
		}
	}
	slices.SortFunc(indexes, byID)
	return indexes
}

func byID(a, b *Object) int { return int(a.ID) - int(b.ID) }

// Dependants returns the objects that depend on any of the given ones or lie in them,
// directly or not, and are not among them. Each comes after those that it depends on.
func (c *Catalog) Dependants(ids ...plan.ID) []*Object {
	var dependants []*Object
	affected := map[plan.ID]bool{}
	for _, id := range ids {
		affected[id] = true
	}
	for _, o := range c.Objects() {
		if !affected[o.ID] && (affected[o.Schema] || slices.ContainsFunc(o.Dependencies(), func(id plan.ID) bool { return affected[id] })) {
			affected[o.ID] = true
			dependants = append(dependants, o)
		}
	}
	return dependants
}

// Lacks reports whether an object refers to one that is not in the catalog.
func (c *Catalog) Lacks(o *Object) bool {
	needed := append(o.Dependencies(), o.Roles()...)
	if o.Schema != 0 {
		needed = append(needed, o.Schema)
	}
	return slices.ContainsFunc(needed, func(id plan.ID) bool { return c.Get(id) == nil })
}
