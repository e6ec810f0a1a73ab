// Package catalog says what exists: tables, sources, views, sinks and models,
// and the relations of schema hw. It is not offered as a Go API.
package catalog

import (
	"maps"
	"slices"

	"github.com/headwater-sql/headwater/planner/plan"
)

// Catalog is the objects at one moment. It never changes; With and Without make
// new ones. The zero value has only the system relations.
type Catalog struct {
	byID   map[plan.ID]*Object
	byName map[string]*Object
}

// With returns a catalog that also has the given objects, in place of any with their IDs.
func (c *Catalog) With(objects ...*Object) *Catalog {
	return build(append(slices.Collect(maps.Values(c.byID)), objects...))
}

// Without returns a catalog that lacks one object.
func (c *Catalog) Without(id plan.ID) *Catalog {
	return build(slices.DeleteFunc(slices.Collect(maps.Values(c.byID)), func(o *Object) bool { return o.ID == id }))
}

func build(objects []*Object) *Catalog {
	c := &Catalog{byID: map[plan.ID]*Object{}, byName: map[string]*Object{}}
	for _, o := range objects {
		c.byID[o.ID] = o
	}
	for _, o := range c.byID {
		if o.Named() {
			c.byName[o.Name] = o
		}
	}
	return c
}

// Get returns the object with an ID, or nil.
func (c *Catalog) Get(id plan.ID) *Object {
	if i := slices.IndexFunc(system, func(o *Object) bool { return o.ID == id }); i >= 0 {
		return system[i]
	}
	return c.byID[id]
}

// Find returns the object with a name, or nil. An empty schema means public.
func (c *Catalog) Find(schema, name string) *Object {
	if schema == "" || schema == PublicSchema {
		return c.byName[name]
	}
	if i := slices.IndexFunc(system, func(o *Object) bool { return o.Name == name }); i >= 0 && schema == SystemSchema {
		return system[i]
	}
	return nil
}

// Objects returns the users' objects, each after those that it depends on.
func (c *Catalog) Objects() []*Object {
	ordered, placed := make([]*Object, 0, len(c.byID)), map[plan.ID]bool{}
	var place func(ids []plan.ID)
	place = func(ids []plan.ID) {
		for _, id := range ids {
			if o := c.byID[id]; o != nil && !placed[id] {
				placed[id] = true
				place(o.Dependencies())
				ordered = append(ordered, o)
			}
		}
	}
	place(slices.Sorted(maps.Keys(c.byID)))
	return ordered
}

// Dependants returns the objects that depend on any of the given ones, directly
// or not, and are not among them. Each comes after those that it depends on.
func (c *Catalog) Dependants(ids ...plan.ID) []*Object {
	var dependants []*Object
	affected := map[plan.ID]bool{}
	for _, id := range ids {
		affected[id] = true
	}
	for _, o := range c.Objects() {
		if !affected[o.ID] && slices.ContainsFunc(o.Dependencies(), func(id plan.ID) bool { return affected[id] }) {
			affected[o.ID] = true
			dependants = append(dependants, o)
		}
	}
	return dependants
}

// Target returns what an edge node may send rows to under an ID, which is a
// fragment or the dead letters, or else nil.
func (c *Catalog) Target(id plan.ID) *Object {
	if id == DeadLetters.ID {
		return DeadLetters
	}
	for _, o := range c.byID {
		if o.Home() < id && id < o.Home()+plan.ID(o.IDs()) {
			return o.Fragment(int(id - o.Home() - 1))
		}
	}
	return nil
}
