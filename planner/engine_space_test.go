package planner_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headwater-sql/headwater/catalog"
	"github.com/headwater-sql/headwater/connectors"
	_ "github.com/headwater-sql/headwater/connectors/builtin"
	"github.com/headwater-sql/headwater/engines"
	_ "github.com/headwater-sql/headwater/engines/flink"
	"github.com/headwater-sql/headwater/planner"
	"github.com/headwater-sql/headwater/planner/placement"
	"github.com/headwater-sql/headwater/planner/placement/space"
	"github.com/headwater-sql/headwater/planner/plan"
	"github.com/headwater-sql/headwater/sql/ast"
	"github.com/headwater-sql/headwater/sql/parser"
)

// globe has a node in each of three regions, and engines that nobody connects to. Its server has no room.
type globe struct {
	host  connectors.Host
	nodes []planner.Site
}

func nodeAt(region string, at space.Point) planner.Site {
	return planner.Site{
		Node: placement.Node{Name: region + "-1", Coord: space.Coord{Point: at, Height: 2}}, Labels: catalog.Labels{"region": region},
		RoundTrip: time.Duration(at.Distance(space.Point{})+2) * time.Millisecond,
	}
}

func (*globe) Try([]*plan.Plan) map[string]plan.Trial { return nil }
func (*globe) Size(*catalog.Object) int64             { return 0 }
func (g *globe) Sites(plan.ID) []planner.Site         { return slices.Clone(g.nodes) }

func (*globe) RoundTrip(o *catalog.Object) time.Duration {
	return map[string]time.Duration{"eu": 90, "us": 20}[o.Name] * time.Millisecond
}

func (g *globe) Offer(o *catalog.Object, _ *plan.Plan) planner.Offer {
	offer := planner.Offer{Object: o, Engine: engines.Native{}, Slots: engines.Slots{All: 4, Free: 4}}
	if o != nil {
		offer.Engine, offer.Terms, offer.Err = engines.New(g.host, o.EngineOptions)
		offer.Spare = 1e6
	}
	return offer
}

func TestAnEngineStandsAmongTheNodesOfItsRegion(t *testing.T) {
	nodes := []planner.Site{nodeAt("eu", space.Point{60, 80}), nodeAt("us", space.Point{-20})}
	for roundTrip, want := range map[time.Duration]space.Coord{110: {Point: space.Point{60, 80}, Height: 10}, 50: {Point: space.Point{30, 40}}} {
		if got := planner.Locate("e", "eu", roundTrip*time.Millisecond, nodes).Coord; got != want {
			t.Errorf("at %d ms it stands at %v, want %v", roundTrip, got, want)
		}
	}
	if got := planner.Locate("e", "mars", time.Second, nodes).Coord; got != (space.Coord{Height: 1000}) {
		t.Errorf("in a region without nodes it stands at %v", got)
	}
}

func TestTheChoiceOfAnEngineFollowsTheRows(t *testing.T) {
	g := &globe{host: connectors.Host{FileRoots: []string{t.TempDir()}}}
	g.nodes = []planner.Site{nodeAt("eu", space.Point{88}), nodeAt("us", space.Point{-18}), nodeAt("asia", space.Point{198})}
	c, id := new(catalog.Catalog).With(catalog.Initial()...), catalog.FirstUserID
	define := func(sql string) *catalog.Object {
		statements, err := parser.Parse(sql)
		if err != nil {
			t.Fatal(err)
		}
		p := planner.Planner{Catalog: c, Viewpoint: catalog.Viewpoint{Role: catalog.RootID, Path: []string{catalog.PublicSchema}}, Zone: time.UTC, Observer: g, Market: g}
		o, err := p.Define(statements[0].(ast.Definition), g.host)
		if err != nil {
			t.Fatal(err)
		}
		return o
	}
	const engine, topic = " WITH (type = 'flink', url = 'http://flink.invalid', exchange = 'x', region = ", " (n int) WITH (connector = 'kafka', brokers = 'kafka.invalid:9092', topic = 't'"
	for _, sql := range []string{
		"ENGINE eu" + engine + "'eu')", "ENGINE us" + engine + "'us')", "SOURCE here" + topic + ")", "SOURCE european" + topic + ", region = 'eu')",
		"SOURCE asian" + topic + ", region = 'asia')", "SOURCE sensed (seq bigint) WITH (connector = 'generator', rate = 1, nodes = 'region=asia')",
	} {
		o := define("CREATE " + sql)
		o.ID, id = id, id+10
		if c = c.With(o); o.Nodes != nil {
			g.nodes[2].Sources = []plan.ID{o.ID}
		}
	}
	for _, test := range [][3]string{
		{"here", "", "^Choice: run on engine us: .*eu: it is no cheaper.*\n.*10.0 ms from the server to engine us, and 10.0 ms from there"},
		{"european", "", "^Choice: run on engine eu: .*us: .* 55.0 ms from region eu to engine us.*\n.* 0.5 ms from region eu to engine eu, and 45.0 ms from there"},
		{"european", ", direct = false", "engine us.*\n.* 55.0 ms from region eu through the server to engine us"},
		{"asian", "", "engine eu.*\n.* 57.0 ms from region asia to engine eu"},
		{"sensed", "", "engine us.*\n.* 110.0 ms from node asia-1 through the server to engine us"},
		{"here", ", max_latency = '700 ms'", "^Choice: run on engine us"},
		{"asian", ", max_latency = '700 ms'", "^Choice: run on engine native, which may fall behind: .*eu: a row would take 722ms"},
	} {
		view := define("CREATE MATERIALIZED VIEW v WITH (engine = 'auto'" + test[1] + ") AS SELECT count(*) FROM " + test[0])
		if got := strings.Join(planner.ExplainEngine(view), "\n"); !regexp.MustCompile(test[2]).MatchString(got) {
			t.Errorf("a view on %s%s gives\n%s\nwhich does not match %s", test[0], test[1], got, test[2])
		}
	}
}
