package catalog

import (
	"slices"

	"github.com/headwater-sql/headwater/planner/plan"
)

// Use is an object that a query named, as it was then. Name and Columns are empty if the
// query reached it only through a plain view.
type Use struct {
	ID       plan.ID
	Revision int      `json:",omitempty"`
	Name     string   `json:",omitempty"`
	Columns  []string `json:",omitempty"`
}

// Use returns the record of a query naming o now.
func (o *Object) Use() Use {
	u := Use{ID: o.ID, Revision: o.Revision, Name: o.Name}
	for _, f := range o.Visible() {
		u.Columns = append(u.Columns, f.Name)
	}
	return u
}

// Dependencies lists the objects that must exist for o to, possibly repeated.
func (o *Object) Dependencies() []plan.ID {
	var ids []plan.ID
	if o.Plan != nil {
		ids = o.Plan.Dependencies()
	}
	for _, u := range o.Uses {
		if u.Name != "" {
			ids = append(ids, u.ID)
		}
	}
	return ids
}

// SeenBy returns the catalog in which a plain view's query is bound. Its objects have
// the names and columns that they had when the view was made.
func (c *Catalog) SeenBy(view *Object) *Catalog {
	seen := &Catalog{byID: c.byID, byName: map[string]*Object{}}
	for _, u := range view.Uses {
		if u.Name == "" {
			continue
		}
		then := *c.byID[u.ID]
		then.Name, then.Fields, then.added = u.Name, slices.Clone(then.Fields), len(then.Visible())-len(u.Columns)
		for i, name := range u.Columns {
			then.Fields[i].Name = name
		}
		seen.byName[u.Name] = &then
	}
	return seen
}
