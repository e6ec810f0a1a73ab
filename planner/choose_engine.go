package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/engines"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/sqlerr"
)

// Market is what the planner can find out about the engines.
type Market interface {
	// Offer asks an engine how it is now. nil stands for the server's own, and p is the plan that it would run.
	Offer(engine *catalog.Object, p *plan.Plan) Offer
	// RoundTrip returns the last that was measured to an engine, or 0 if it does not answer.
	RoundTrip(engine *catalog.Object) time.Duration
}

// Offer is what an engine can do for a new view.
type Offer struct {
	// Object is nil for the server's own.
	Object *catalog.Object
	engines.Engine
	engines.Terms
	engines.Slots
	// Spare is the rows a second that it could still take, or infinity if nothing is known against it.
	Spare float64
	// Err says why it cannot be reached.
	Err error
}

func (o Offer) name() string { return cmp.Or(o.Object, &catalog.Object{Name: engines.NativeName}).Name }

// cost returns the money that a rate takes in an hour.
func (o Offer) cost(rate float64) float64 { return o.Price * float64(o.SlotsFor(rate, o.Slots)) }

// engineWish is what a view's options ask of its engine.
type engineWish struct {
	name, region string
	budget, rate float64
	direct       bool
}

func (d definition) readEngineWish() engineWish {
	return engineWish{
		name: d.options.String("engine", engines.NativeName), region: d.options.String("region", ""), direct: d.options.Bool("direct", true),
		budget: d.options.Float("budget", 0, 0, 1e15), rate: d.options.Float("expected_rate", 0, 0, 1e15),
	}
}

// bid is an offer that will do. Its draft is empty for the server.
type bid struct {
	Offer
	draft draft
	way   way
}

// chooseEngine is given a view that has been planned for the server, and may plan it again for another
// engine: the cheapest that will do, and of those the one that its rows take the shortest way through.
func (d definition) chooseEngine(stmt *ast.CreateView, wish engineWish) {
	d.AutoEngine = wish.name == automatic
	offers, origins := d.offers(wish), d.Catalog.Origins(d.Object)
	if wish.rate == 0 {
		wish.rate = d.inputRate(d.Plan)
	}
	slices.SortStableFunc(offers, func(a, b Offer) int { return cmp.Compare(a.cost(wish.rate), b.cost(wish.rate)) })
	places := d.atlas(origins)
	var best *bid
	var passed []string
	var first error
	for _, offer := range offers {
		if best != nil && (best.Object == nil || offer.cost(wish.rate) > best.cost(wish.rate)) {
			break
		}
		c, err := bid{Offer: offer}, cmp.Or(offer.Err, d.shortfall(offer, wish))
		if err == nil {
			if c.draft, err = d.draft(stmt, offer, wish); c.draft.job != nil {
				c.way = places.slowestWay(origins, offer.Object, c.draft.job.Reads)
				err = d.tooSlow(c)
			}
		}
		switch {
		case err != nil:
			first, passed = cmp.Or(first, err), append(passed, offer.name()+": "+sqlerr.From(err).Message)
		case best == nil:
			best = &c
		default:
			if c.way.time < best.way.time {
				c, *best = *best, c
			}
			passed = append(passed, fmt.Sprintf("%s: it is no cheaper, and rows take %s", c.name(), c.way.description))
		}
	}
	switch {
	case best != nil:
		passed = append(passed, fmt.Sprintf("it is the cheapest that can take %s, at %.4g an hour", Amount(wish.rate, "rows/s"), best.cost(wish.rate)))
		if d.choose(wish, "run on engine "+best.name(), passed); best.draft.job != nil {
			best.draft.job.Network, best.draft.job.Way = best.way.time, best.way.description
			d.adopt(best.draft)
		}
	case d.leaving:
		refusef(nowhere, sqlerr.InsufficientResources, "no other engine will do: %s", cmp.Or(strings.Join(passed, "; "), "there is none that its owner may use"))
	case d.AutoEngine:
		d.choose(wish, "run on engine native, which may fall behind", passed)
	default:
		refuse(nowhere, first)
	}
}

// tooSlow says if no setting lets a bid meet max_latency. That does not bind an engine which was asked for.
func (d definition) tooSlow(c bid) error {
	target := d.Delivery.MaxLatency
	least := engines.NewPassage(c.way.time, len(c.draft.Feeds) > 0, target).Latency(cmp.Or(d.Tuning.CheckpointInterval, engines.ShortestInterval))
	if !d.AutoEngine || target == 0 || least <= target {
		return nil
	}
	return sqlerr.New(sqlerr.InsufficientResources, "a row would take %v, with %s, and max_latency is %v", least.Round(time.Millisecond), c.way.description, target)
}

func (d definition) choose(wish engineWish, action string, reasons []string) {
	if wish.name == automatic || engines.IsType(wish.name) {
		d.Choice = catalog.Choice{Action: action, Reason: strings.Join(reasons, "; ")}
	}
}

// offers returns those of the engines that a wish allows, and that the role may use.
func (d definition) offers(wish engineWish) (offers []Offer) {
	if d.Market == nil {
		unsupported(nowhere, "choosing an engine here", "Leave the option engine out.")
	}
	if wish.name == automatic && !d.leaving {
		offers = append(offers, d.Market.Offer(nil, d.Plan))
	} else if wish.name != automatic && !engines.IsType(wish.name) {
		schema, name, _ := strings.Cut(wish.name, ".")
		if name == "" {
			schema, name = "", schema
		}
		o := d.named(catalog.Engine, ast.Name{Schema: schema, Name: name})
		check(nowhere, d.Catalog.Require(d.Viewpoint.Role, o, catalog.Usage))
		if wish.region != "" && o.EngineOptions["region"] != wish.region {
			refusef(nowhere, sqlerr.InvalidParameterValue, "engine %q is not in region %q", o.Name, wish.region)
		}
		return []Offer{d.Market.Offer(o, d.Plan)}
	}
	for _, o := range d.Catalog.Objects() {
		given := o.EngineOptions
		if o.Kind == catalog.Engine && d.Catalog.Allows(d.Viewpoint.Role, o, catalog.Usage) &&
			(wish.name == automatic || strings.EqualFold(given["type"], wish.name)) && (wish.region == "" || given["region"] == wish.region) {
			offers = append(offers, d.Market.Offer(o, d.Plan))
		}
	}
	if len(offers) == 0 && !d.leaving {
		refuse(nowhere, sqlerr.New(sqlerr.UndefinedObject, "there is no engine of type %s%s that you may use", wish.name, map[bool]string{true: " in that region"}[wish.region != ""]).
			WithHint("CREATE ENGINE name WITH (type = '%s', url = '...', exchange = '...') makes one, and GRANT USAGE ON ENGINE shares it.", wish.name))
	}
	return offers
}

// shortfall says how an offer fails a wish, or returns nil. Only the budget binds an engine that was asked for.
func (d definition) shortfall(o Offer, wish engineWish) error {
	const rounding = 1e-9
	fails := func(format string, args ...any) error {
		return sqlerr.New(sqlerr.InsufficientResources, format, args...)
	}
	switch {
	case wish.budget > 0 && o.cost(wish.rate) > wish.budget*(1+rounding):
		return fails("engine %s would cost %.4g an hour, and the budget is %.4g", o.name(), o.cost(wish.rate), wish.budget)
	case wish.name != automatic:
	case o.Spare < wish.rate:
		return fails("it has room for %s", Amount(max(o.Spare, 0), "rows/s"))
	case o.Free == 0:
		return fails("it has no free slot")
	}
	return nil
}

// inputRate returns the rows a second of the relations that a plan reads, as far as they have been measured.
func (p *Planner) inputRate(physical *plan.Plan) (rate float64) {
	for _, in := range physical.Inputs {
		if p.Observer != nil {
			count := &plan.Plan{Version: plan.Version, Zone: physical.Zone, Inputs: []plan.Input{{Relation: in.Relation, Name: in.Name}}}
			count.Nodes = []plan.Node{plan.ReadAll(0, p.Catalog.Get(in.Relation).Fields[:1])}
			rate += pooled(p.Observer.Try([]*plan.Plan{count}), 1).Rate
		}
	}
	return cmp.Or(rate, AssumedRate)
}
