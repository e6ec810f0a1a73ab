package planner

import (
	"math"
	"slices"
	"strings"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/ml"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/options"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// Twin asks for the model that a generator source is to replay.
type Twin struct {
	Model *catalog.Object
	// Blank is a model of the same spec that has learned nothing.
	Blank *ml.Model
	// Key is as hw.models shows it.
	Key string
	// Refresh asks for a new release of a private twin that has one.
	Refresh bool
}

// twinSource gives a generator of the kind "twin" its model, in the memo.
func (d definition) twinSource() {
	if !strings.EqualFold(d.given["connector"], "generator") || !strings.EqualFold(d.given["kind"], "twin") || d.given["model"] == "" {
		return
	}
	uses := d.uses
	model := d.permittedModel(&ast.Literal{Text: d.given["model"]})
	d.uses = uses                      // the source has a copy, and can outlive the model
	opts := options.NewReader(d.given) // the generator reports bad values
	twin := Twin{Model: model, Blank: blankOf(nowhere, model), Refresh: opts.Bool("refresh", false)}
	key, keyed := opts.Lookup("key")
	follows := opts.Bool("follow", false)
	switch twin.Key = key; {
	case twin.Blank.Spec().Task() != ml.Generation:
		refuse(nowhere, sqlerr.New(sqlerr.WrongObjectType, "model %q is a %s, which cannot make up rows", model.Name, twin.Blank.Spec().Algorithm).
			WithHint("Train a copula or a gan."))
	case keyed != (model.Training.Keys > 0):
		refuse(nowhere, sqlerr.Invalid("model %q has %d key columns", model.Name, model.Training.Keys).
			WithHint("Give the option key, as hw.models shows it, for a model with GROUP BY and for no other."))
	case model.Rooted() && slices.ContainsFunc(d.Catalog.Origins(model), func(o *catalog.Object) bool { return o.Resident }):
		refuse(nowhere, sqlerr.New(sqlerr.InvalidObjectDefinition, "model %q holds values of a source with residency = 'edge', and so stays on its nodes", model.Name).
			WithHint("Train the twin on a view that aggregates the source."))
	case follows && model.Privacy != nil:
		unsupported(nowhere, "follow = true with a private twin", "Every update would cost its epsilon. Create another source with refresh = true.")
	case follows && d.Nodes != nil:
		unsupported(nowhere, "follow = true on edge nodes", "Leave it out, and the nodes replay the model as it is now.")
	case d.Release == nil:
		unsupported(nowhere, "a twin's source in this statement", "Use CREATE SOURCE.")
	}
	encodedKey, release, err := d.Release(twin)
	check(nowhere, err)
	if d.Connector.Memo = release; follows {
		d.Connector.Follows, d.Connector.FollowedKey = model.ID, encodedKey
	}
}

// checkPrivateCall refuses a call of train with epsilon whose guarantee could not be kept.
func (b *binder) checkPrivateCall(at positioned, spec ml.Spec, weighted bool) {
	if _, private := spec.Privacy(); !private {
		return
	}
	switch b.privateCalls++; {
	case !b.definingModel:
		unsupported(at, "epsilon outside CREATE MODEL", "Only a named model has a budget.")
	case spec.Options["min_rows"] != "":
		unsupported(at, "min_rows in a private twin", "A refusal to release would tell of the number of rows. Leave it out.")
	case weighted:
		unsupported(at, "weight in a private twin", "Leave it out.")
	case spec.Options["sample"] != "":
		unsupported(at, "sample in a private twin", "It would then depend on one row which others are learned. Leave it out.")
	}
}

// markPrivate makes a model a private twin if its call of train asks for that.
func (d definition) markPrivate(blank *ml.Model) {
	p, private := blank.Spec().Privacy()
	switch {
	case d.privateCalls > 1 || d.privateCalls == 1 && !private:
		unsupported(nowhere, "epsilon in a subquery of a model", "Only a named model has a budget.")
	case !private:
		return
	case d.Training.Keys > 0:
		unsupported(nowhere, "GROUP BY in a private twin", "Its keys would tell of the rows. Make them features, and list their values in bounds.")
	case d.Training.Budget > 0:
		unsupported(nowhere, "overload = 'sample' in a private twin", "It could then depend on one row which others are learned. Leave it out.")
	}
	if d.Privacy = (&catalog.Privacy{Epsilon: p.Epsilon}); !math.IsInf(p.Budget, 1) {
		d.Privacy.Budget = p.Budget
	}
}

// refusePrivate keeps a private twin's state from going anywhere but into a release, and from being replaced.
func refusePrivate(at positioned, model *catalog.Object) {
	if model.Privacy != nil {
		refuse(at, sqlerr.New(sqlerr.WrongObjectType, "model %q is a private twin, which only a generator source can use", model.Name).
			WithHint("Write CREATE SOURCE name WITH (connector = 'generator', kind = 'twin', model = ..., rows = 1000)."))
	}
}
